"""Prints a role's text, and words its failures for Ansible to print."""

from __future__ import annotations

from collections.abc import Iterable

from ansible.utils.display import Display

from .._ansible import RunningTask, setting
from .findings import TaskFailure


def show(task: RunningTask, parts: Iterable[str | None]) -> None:
    """Print these paragraphs as plain text."""
    if (text := "\n\n".join(filter(None, parts))) and not task.no_log:
        # Another callback's standard output may be JSON.
        Display().display(f"\n{text}\n\n", stderr="json" in setting("DEFAULT_STDOUT_CALLBACK"))


def readable(task: RunningTask, failure: TaskFailure) -> TaskFailure:
    """Ansible prints a failure as JSON, in which several lines are hard to read."""
    task.hide_source()
    if "\n" not in failure.message or task.is_rescued:
        return failure
    show(task, [failure.message])
    return failure.with_cause("for the causes that are listed above")
