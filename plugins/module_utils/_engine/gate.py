"""Holds a run to its approved plan. Without one, it lets everything through."""

from __future__ import annotations

from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from functools import partial

from .._base.errors import PortkeeperError
from .._base.words import some
from .._model.approval import Approval, as_action
from .._model.connection import Place
from .._model.plan import Change
from .._model.resource import Json
from .._model.result import RunResult

_ADVICE = "plan again, and approve that"


class Gate:
    def __init__(self, approval: Approval | None, declaration: str, in_words: Callable[[Json], str]) -> None:
        """`declaration` is the digest of this run's, and `in_words` describes an action."""
        self._approval, self._declaration, self._in_words = approval, declaration, in_words
        self._is_closed = False

    def review(self, place: Place, run_result: RunResult) -> None:
        """Before the first write: refuse the predicted run, unless the plan is its own and holds all of it."""
        approval, refuse = self._approval, partial(run_result.refusals.add, None)
        if approval is None:
            return
        bound = approval.place if approval.declaration else place
        if bound.project_id != place.project_id:
            projects = f"{bound.project} ({bound.project_id}), and not for {place.project} ({place.project_id})"
            refuse(f"approved_plan: it is for another project, {projects}; check the credentials")
        elif bound.region != place.region:
            refuse(f"approved_plan: it is for another region, {bound.region}, and not {place.region}; set region_name")
        else:
            excess = self._excess(run_result.changes)
            if approval.declaration not in {"", self._declaration}:
                needs = f", which also needs: {excess}" if excess else ""
                refuse(f"approved_plan: it is for another declaration than this run's{needs}; {_ADVICE}")
            elif excess:
                cause = "the cloud has changed" if approval.declaration else "it is empty"
                refuse(f"approved_plan: {cause}, and the run would also need to: {excess}; {_ADVICE}")

    def admit(self, instance: str | None, changes: Iterable[Change], own: Collection[str] = ()) -> None:
        """Before each fresh plan is carried out. What the run has made itself is its own to finish or undo."""
        self.check_open()
        if excess := self._excess({instance: [change for change in changes if change.id not in own]}):
            self._is_closed = True
            raise PortkeeperError(
                f"approved_plan: the cloud changed during the run, which would need to: {excess}; {_ADVICE}"
            )

    def check_open(self) -> None:
        if self._is_closed:
            raise PortkeeperError("approved_plan: stopped, since the plan no longer holds")

    def deletable(self, made: Iterable[str] = ()) -> Json:
        """The result's word on what a cleanup after this run may delete."""
        if self._approval is None:
            return {}
        return {"may_delete": sorted({*made, *(() if self._is_closed else self._approval.deleted_ids)})}

    def _excess(self, changes: Mapping[str | None, Sequence[Change]]) -> str:
        if self._approval is None:
            return ""
        actions = (as_action(instance, change) for instance, its in changes.items() for change in its)
        return some(list(map(self._in_words, self._approval.beyond(actions))))
