"""Hands the plans of one cleanup to the Deleter."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Sequence
from functools import partial

from .._base.progress import Progress
from .._cloud.client import Cloud
from .._engine.deleter import Deleter
from .._engine.kind import by_kind, kind_of
from .._model.deletion import Deletion, DeletionResult, Orphan
from .._model.resource import Resource
from .._orphans.evidence import Evidence
from .reading.proof import JudgedOrphan, Neighbours, Proof
from .request import CleanupRequest
from .undo import UndoLog
from .verdicts import Verdicts


class Sweeper:
    def __init__(self, undo: UndoLog, is_refused: bool) -> None:
        self.undo, self.is_refused = undo, is_refused
        # By the transport, since one token sees the same ports from every project.
        self._neighbours: dict[object, Neighbours] = defaultdict(Neighbours)

    def predict(self, cloud: Cloud, request: CleanupRequest, plan: Verdicts) -> DeletionResult:
        """The verdicts have asked the same blockers. Another look for each project would cost more than the survey."""
        deletions = [Deletion(resource, Orphan()) for resource in plan.going]
        if self.is_refused or not deletions or request.is_across_projects:
            return DeletionResult(deletions)
        early, rest = _stages([resource for resource in plan.going if resource.id not in plan.parts])
        bundles = [*([resource] for stage in early for resource in stage), rest]
        outcome = Deleter(
            cloud, [[Deletion(r, Orphan()) for r in bundle] for bundle in bundles], gone=_gone(plan.evidence)
        ).predict()
        outcome.removed += [one for one in deletions if one.resource.id in plan.parts]
        return outcome

    def delete(self, cloud: Cloud, request: CleanupRequest, plan: Verdicts, progress: Progress) -> DeletionResult:
        """A stage at a time. The next is judged on what the last has really taken."""
        if self.is_refused:
            return DeletionResult([Deletion(resource, Orphan()) for resource in plan.going])
        outcome, seen, (early, rest) = DeletionResult(), plan.evidence, _stages(plan.going)
        naming = {type(resource) for resource in seen.owned if resource.targets and resource.mark}
        why = JudgedOrphan(proof=Proof(cloud, request, plan, self._neighbours[cloud.transport]))
        for stage in filter(None, (*early, rest)):
            deletions = [Deletion(resource, why) for resource in stage]
            done = Deleter(
                cloud,
                # Of the earlier stages, one that stays must not keep the others.
                [deletions] if stage is rest else [[one] for one in deletions],
                removed=[one.resource for one in outcome.removed],
                gone=_gone(seen),
                admit=partial(self.undo.record, seen),
                progress=progress,
                naming=naming,
            ).run()
            outcome.removed += done.removed
            outcome.held += done.held
            outcome.failed += done.failed
            if stage is not rest:
                why.proof.go_on_after(stage, [one.resource for one in done.removed])
        return outcome


def _stages(going: Sequence[Resource]) -> tuple[list[list[Resource]], list[Resource]]:
    """Kind by kind what goes early, and then the rest. What is ours and names an address goes with that, if it can."""
    has_slow = any(kind_of(type(resource)).slow_deletion for resource in going)

    def is_early(resource: Resource) -> bool:
        kind = kind_of(type(resource))
        return bool(kind.slow_deletion or (kind.names_addresses and (has_slow or not resource.mark)))

    return by_kind(filter(is_early, going)), [resource for resource in going if not is_early(resource)]


def _gone(evidence: Evidence) -> list[str]:
    return [key for key, server in evidence.unlisted_servers.items() if server is None]
