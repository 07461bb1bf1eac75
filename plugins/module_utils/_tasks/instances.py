"""What provision and teardown share: predict, let the guards refuse, apply, and report."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Iterable
from contextlib import suppress
from typing import Any

from .._base.budget import time_budget
from .._base.errors import PortkeeperError
from .._engine.gate import Gate
from .._instance.reading.observe import network_names
from .._instance.removal.remover import Remover
from .._model.marks import Mark
from .._model.result import Report, RunResult
from .._model.state import CloudState
from .._planning.request import Request
from .._report.plan_text import in_words
from .._report.saved_plan import declaration_of
from .._report.task import task_report
from .module import Task

NAMING_SECONDS = 30


class InstancesTask(ABC):
    """One task of instance_with_ports. It plans as it is made, and `run` does the rest."""

    def __init__(self, task: Task, request: Request) -> None:
        self.task, self.cloud, self.request = task, task.cloud, request
        approval = request.guards.approval
        self.gate = Gate(approval, declaration_of(request) if approval else "", in_words)

    @abstractmethod
    def run(self) -> Report: ...

    @abstractmethod
    def begin(self) -> RunResult:
        """A fresh result, with the warnings and what the guards have against the plan."""

    @abstractmethod
    def work(self, run_result: RunResult, predicts: bool) -> None:
        """Fill the result, and only predict if told to."""

    def carry_out(self, *, predicts_first: bool = False) -> RunResult:
        """Nowhere else does check mode part from a run."""
        run_result, check_mode = self.begin(), self.task.check_mode
        if check_mode or run_result.is_refused or self.request.guards.approval or predicts_first:
            self.work(run_result, True)
            self.gate.review(self.cloud.transport.login.place(), run_result)
            if check_mode or run_result.is_refused:
                return run_result
            run_result = self.begin()
        self.work(run_result, False)
        return run_result

    def remover(self, seen: CloudState, run_result: RunResult, predicts: bool) -> Remover:
        return Remover(self.cloud, self.task.progress, self.request, seen, run_result, self.gate, predicts)

    def conclude(self, run_result: RunResult, marks: Iterable[Mark], **extra: Any) -> Report:
        # Only the names of borrowed ports' networks are at stake, which is no reason to lose the result.
        with time_budget(NAMING_SECONDS), suppress(PortkeeperError):
            run_result.names = network_names(self.cloud, run_result.state, run_result.names)
        place, names = self.cloud.transport.login.place(), [mark.instance or "" for mark in marks]
        predicted = self.task.check_mode or run_result.is_refused
        report = task_report(self.request, run_result, place, names, predicted=predicted)
        report.values |= extra
        return report
