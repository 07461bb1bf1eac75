"""The one exception family. Each message is fit to show to a user as it is."""

from __future__ import annotations

from collections.abc import Iterable

MAX_PROBLEMS_SHOWN = 30


class PortkeeperError(Exception):
    pass


class InputError(PortkeeperError):
    """Mistakes found before the first write, reported together."""

    def __init__(self, problems: Iterable[str]) -> None:
        super().__init__(bulleted(problems))


class Unusable(ValueError):
    """Something that an option names cannot be used. The message is the cause."""


class Stopped(PortkeeperError):
    """The time budget ran out, or a signal asked the run to stop."""


class CloudError(PortkeeperError):
    service = ""

    def __init__(self, message: str, status: int | None = None) -> None:
        super().__init__(message)
        self.status = status


class NotFound(CloudError):
    """The service's own 404. One from a proxy in front of it proves nothing, and is a plain CloudError."""


class Conflict(CloudError):
    """The resource is not in the state that the request assumed."""


class NoAnswer(CloudError):
    """No usable reply came, so a write may or may not have happened."""


def bulleted(messages: Iterable[str]) -> str:
    distinct = list(dict.fromkeys(messages))
    if len(distinct) == 1:
        return distinct[0]
    lines = [f"{len(distinct)} problems:", *(f"- {message}" for message in distinct[:MAX_PROBLEMS_SHOWN])]
    if len(distinct) > MAX_PROBLEMS_SHOWN:
        lines.append(f"- and {len(distinct) - MAX_PROBLEMS_SHOWN} more")
    return "\n".join(lines)
