"""What provision and teardown share: predict, let the guards refuse, apply, and report."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from contextlib import suppress

from .._apply.gate import Gate
from .._base.budget import time_budget
from .._base.errors import PortkeeperError
from .._model.ledger import Ledger
from .._model.records import Json
from .._model.spec import Request
from .._observing.instances import network_names
from .._report.report import Report
from .._report.task import task_report
from .module import Task

NAMING_SECONDS = 30


def carry_out(
    task: Task,
    request: Request,
    gate: Gate,
    begin: Callable[[], Ledger],
    work: Callable[[Ledger, bool], None],
    *,
    predicts_first: bool = False,
) -> Ledger:
    """`work` fills a ledger, and only predicts if told to. This is the one place where check mode parts from a run."""
    ledger = begin()
    if task.check_mode or ledger.is_refused or request.guards.approval or predicts_first:
        work(ledger, True)
        gate.review(task.cloud.transport.login.place(), ledger)
        if task.check_mode or ledger.is_refused:
            return ledger
        ledger = begin()
    work(ledger, False)
    return ledger


def conclude(task: Task, request: Request, ledger: Ledger, names: Sequence[str], extra: Json) -> Report:
    # Only the names of borrowed ports' networks are at stake, which is no reason to lose the result.
    with time_budget(NAMING_SECONDS), suppress(PortkeeperError):
        ledger.names = network_names(task.cloud, ledger.observation, ledger.names)
    place = task.cloud.transport.login.place()
    report = task_report(request, ledger, place, names, predicted=task.check_mode or ledger.is_refused)
    report.values |= extra
    return report
