"""The one exception family, and a collector of mistakes. Each message is fit to show to a user as it is."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager

from .words import some

MAX_PROBLEMS_SHOWN = 30
NAMES_SHOWN = 3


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


@contextmanager
def tolerating(*statuses: int) -> Iterator[None]:
    """Go on after the block if the cloud answers with one of these, as it does for what it keeps from a member."""
    try:
        yield
    except CloudError as error:
        if error.status not in statuses:
            raise


def some_of(noun: str, names: Sequence[str]) -> str:
    return f"{noun}{'s' * (len(names) > 1)} {some(names, NAMES_SHOWN)}"


def instances_label(names: Sequence[str]) -> str:
    return f"{some_of('instance', names)}: " if names else ""


class Problems:
    def __init__(self, label: Callable[[Sequence[str]], str] = instances_label) -> None:
        self._label = label
        self._names: dict[str, dict[str, None]] = defaultdict(dict)
        self._by_instance: dict[str | None, list[str]] = defaultdict(list)

    def add(self, instance: str | None, *messages: str) -> None:
        for message in messages:
            self._names[message].update({instance: None} if instance else {})
            self._by_instance[instance].append(message)

    def extend(self, other: Problems) -> None:
        for instance, messages in other._by_instance.items():
            self.add(instance, *messages)

    @contextmanager
    def blaming(self, instance: str | None, option: str) -> Iterator[None]:
        try:
            yield
        except Unusable as cause:
            self.add(instance, f"{option}: {cause}")

    def of(self, instance: str | None) -> str | None:
        return "; ".join(dict.fromkeys(self._by_instance.get(instance, ()))) or None

    @property
    def blamed(self) -> list[str]:
        return [name for name, messages in self._by_instance.items() if name and messages]

    def messages(self) -> list[str]:
        return [self._label(list(names)) + message for message, names in self._names.items()]
