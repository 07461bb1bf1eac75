"""Collects what is wrong with a request, and says it once for all the instances that share it."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import contextmanager

from .errors import Unusable
from .words import some

NAMES_SHOWN = 3


def instances_label(names: Sequence[str]) -> str:
    return f"instance{'s' * (len(names) > 1)} {some(names, NAMES_SHOWN)}: " if names else ""


class Problems:
    def __init__(self) -> None:
        self._names: dict[str, dict[str, None]] = defaultdict(dict)
        self._by_instance: dict[str | None, list[str]] = defaultdict(list)

    def add(self, instance: str | None, message: str) -> None:
        self._names[message].update({instance: None} if instance else {})
        self._by_instance[instance].append(message)

    def extend(self, other: Problems) -> None:
        for instance, messages in other._by_instance.items():
            for message in messages:
                self.add(instance, message)

    @contextmanager
    def blaming(self, instance: str | None, option: str) -> Iterator[None]:
        try:
            yield
        except Unusable as cause:
            self.add(instance, f"{option}: {cause}")

    def of(self, instance: str | None) -> str | None:
        return "; ".join(dict.fromkeys(self._by_instance.get(instance, ()))) or None

    def messages(self) -> list[str]:
        return [instances_label(list(names)) + message for message, names in self._names.items()]
