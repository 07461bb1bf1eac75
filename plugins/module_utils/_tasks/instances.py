"""What provision and teardown share: predict, let the guards refuse, apply, and report."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from contextlib import suppress

from .._base.budget import time_budget
from .._base.errors import PortkeeperError
from .._engine.gate import Gate
from .._instance.declaration import declaration_of
from .._instance.reading.observe import network_names
from .._model.resource import Json
from .._model.result import RunResult
from .._planning.request import Request
from .._report.plan_text import in_words
from .._report.report import Report
from .._report.task import task_report
from .module import Task

NAMING_SECONDS = 30


def gate_of(request: Request) -> Gate:
    approval = request.guards.approval
    return Gate(approval, declaration_of(request) if approval else "", in_words)


def carry_out(
    task: Task,
    request: Request,
    gate: Gate,
    begin: Callable[[], RunResult],
    work: Callable[[RunResult, bool], None],
    *,
    predicts_first: bool = False,
) -> RunResult:
    """`work` fills the result, and only predicts if told to. Nowhere else does check mode part from a run."""
    run_result = begin()
    if task.check_mode or run_result.is_refused or request.guards.approval or predicts_first:
        work(run_result, True)
        gate.review(task.cloud.transport.login.place(), run_result)
        if task.check_mode or run_result.is_refused:
            return run_result
        run_result = begin()
    work(run_result, False)
    return run_result


def conclude(task: Task, request: Request, run_result: RunResult, names: Sequence[str], extra: Json) -> Report:
    # Only the names of borrowed ports' networks are at stake, which is no reason to lose the result.
    with time_budget(NAMING_SECONDS), suppress(PortkeeperError):
        run_result.names = network_names(task.cloud, run_result.state, run_result.names)
    place = task.cloud.transport.login.place()
    report = task_report(request, run_result, place, names, predicted=task.check_mode or run_result.is_refused)
    report.values |= extra
    return report
