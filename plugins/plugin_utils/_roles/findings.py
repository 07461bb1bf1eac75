# mypy: allow-untyped-calls
"""Collects what is wrong with the hosts' variables, and fails a role's task so that each cause is printed once."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from functools import partial

from ansible.errors import AnsibleActionFail, AnsibleError

from ...module_utils._base.errors import Problems, some_of

hosts_label = partial(some_of, "host")


class Findings:
    """Errors and warnings, each with the hosts that it is about."""

    def __init__(self, *, names_hosts: bool) -> None:
        def label(hosts: Sequence[str]) -> str:
            return f"{hosts_label(hosts)}: " if hosts and names_hosts else ""

        self.errors, self.warnings = Problems(label), Problems(label)

    @contextmanager
    def catching(self, host: str | None = None) -> Iterator[None]:
        """Note what the block raises as an error of this host."""
        try:
            yield
        except (AnsibleError, ValueError) as cause:
            self.errors.add(host, str(cause))


class TaskFailure(AnsibleActionFail):
    """Since 2.19 Ansible prints the text that an error was made with, and then the result, which has its `message`."""

    def __init__(self, headline: str, cause: str, **result: object) -> None:
        self._headline, self._cause, self._values = headline, cause, result
        super().__init__(headline, result=result)
        # Older releases copy both into the result at once, with a traceback.
        self.result["msg"] = cause
        self.result.pop("exception", None)

    def with_cause(self, cause: str) -> TaskFailure:
        return TaskFailure(self._headline, cause, **self._values)

    @property
    def message(self) -> str:
        return self._cause

    @message.setter
    def message(self, _headline: str) -> None:
        pass


class Refusal(TaskFailure):
    """A role stops before it has asked the cloud anything."""

    def __init__(self, cause: str) -> None:
        super().__init__("nothing was done", cause, refused=True)
