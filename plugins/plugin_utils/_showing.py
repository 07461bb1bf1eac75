"""Prints a role's closing text."""

from __future__ import annotations

from collections.abc import Iterable
from typing import Any

from ansible import constants
from ansible.utils.display import Display


def show(task: Any, parts: Iterable[str | None]) -> None:
    if (text := "\n\n".join(filter(None, parts))) and not task.no_log:
        # Another callback's standard output may be JSON.
        is_for_programs = "json" in constants.DEFAULT_STDOUT_CALLBACK  # type: ignore[attr-defined]
        Display().display(f"\n{text}\n\n", stderr=is_for_programs)
