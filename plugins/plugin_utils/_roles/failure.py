# mypy: allow-untyped-calls
"""Fails a role's task so that its cause is printed once."""

from __future__ import annotations

from ansible.errors import AnsibleActionFail


class TaskFailure(AnsibleActionFail):
    """Since 2.19 Ansible prints the text that an error was made with, and then the result, which has its `message`."""

    def __init__(self, headline: str, cause: str, **result: object) -> None:
        self._cause = cause
        super().__init__(headline, result=result)
        # Older releases copy both into the result at once, with a traceback.
        self.result["msg"] = cause
        self.result.pop("exception", None)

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
