"""What a task knows of the cloud beside its own resources, such as flavors. Each is read once, if at all."""

from __future__ import annotations

from collections.abc import Callable, Hashable
from functools import partial
from typing import Any, Generic, TypeVar, cast

from .._base.frozen import Frozen
from .._base.parallel import Once, each
from .._cloud.client import Cloud

T = TypeVar("T")


class Question(Frozen, Generic[T]):
    """Something to read from the cloud. `read` gets the subject, and a frozenset as a sorted list."""

    read: Callable[[Cloud, Any], T]
    subject: Hashable = None

    def about(self, subject: Hashable) -> Question[T]:
        return Question(self.read, subject)

    def ask(self, cloud: Cloud) -> T:
        return self.read(cloud, sorted(self.subject) if isinstance(self.subject, frozenset) else self.subject)


class Facts:
    """Remembers the answer to each question."""

    def __init__(self, project_id: str, answer: Callable[[Question[Any]], Any]) -> None:
        self.project_id, self._answer = project_id, answer
        self._answers: dict[Question[Any], Once[Any]] = {}

    @staticmethod
    def of(cloud: Cloud) -> Facts:
        return Facts(cloud.project_id, lambda question: question.ask(cloud))

    def require(self, *questions: Question[Any]) -> None:
        """Read them side by side."""
        each(self.__getitem__, [question for question in dict.fromkeys(questions) if question not in self._answers])

    def __getitem__(self, question: Question[T]) -> T:
        if question not in self._answers:
            self._answers.setdefault(question, Once(partial(self._answer, question)))
        return cast(T, self._answers[question]())
