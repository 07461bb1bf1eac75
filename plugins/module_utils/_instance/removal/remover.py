"""Removes instances, then what they shared, and verifies that nothing is left."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import partial

from ..._base.budget import grace
from ..._base.errors import CloudError, NotFound, PortkeeperError
from ..._base.parallel import Once
from ..._base.polling import despite_lag
from ..._base.progress import Progress
from ..._cloud.client import Cloud
from ..._engine.deleter import Deleter
from ..._engine.gate import Gate
from ..._engine.kind import naming_kinds
from ..._engine.operations import Relabel
from ..._engine.run import Run
from ..._kinds.floating_ip.kind import KEPT_ADDRESS
from ..._kinds.floating_ip.operations import UnlinkAddress
from ..._kinds.floating_ip.record import FloatingIp
from ..._kinds.port.record import Port
from ..._kinds.router.record import StaticRoute
from ..._kinds.router.routes import routes_through
from ..._kinds.security_group.record import SecurityGroup
from ..._kinds.server.lookups import awaited_ports
from ..._kinds.server.record import Server
from ..._kinds.volume.kind import KEPT
from ..._kinds.volume.record import Volume
from ..._model.deletion import PROTECTED, DeleteReason, Deletion, DeletionResult, Requested, Undeclared
from ..._model.labels import Labels
from ..._model.marks import KEEP_KEY, Mark, flag
from ..._model.plan import Change, InstanceRemoval, Operation, Plan, Step
from ..._model.resource import Resource
from ..._model.result import RunResult
from ..._model.state import CloudState
from ..._planning.adoption import release_steps
from ..._planning.doubts import doubt_about
from ..._planning.request import Request
from ..guards.limits import is_unprotected
from ..reading.observe import Scope, observe
from .plan import addresses_by_keep, shared_belongings
from .reasons import DEPLOYMENT_IN_USE, RENEWED, Expired, LastUserGone, Replaced

# For the rest of the work, once a server has used up the task's time.
GRACE_SECONDS = 120


@dataclass
class Remover:
    """When it `predicts` it only reads, and enters in `run_result` what it would do."""

    cloud: Cloud
    progress: Progress
    request: Request
    state: CloudState
    run_result: RunResult
    gate: Gate
    predicts: bool
    removed: list[Resource] = field(default_factory=list)
    # Records as the run would have changed them by now.
    foreseen: dict[str, Resource] = field(default_factory=dict)
    _deletions: dict[str, Deletion] = field(default_factory=dict)
    _leaving: set[Mark] = field(default_factory=set)

    def __post_init__(self) -> None:
        self.mark, self._first = self.request.mark, self.state
        self._warn = partial(self.run_result.warnings.add, None)
        self._volume_snapshots = Once(self.cloud.cinder.snapshots)

    def foresee(self, plans: Sequence[Plan]) -> None:
        """Predict these plans, with what their steps would fail to delete."""
        run_result = self.run_result
        self.foreseen = {key: record for plan in plans for key, record in plan.foreseen.items()}
        for plan in plans:
            run_result.predict(plan)
            name = plan.mark.instance
            for subject, deletions in plan.removals:
                outcome = self._deleter([deletions]).predict(self.foreseen)
                self.removed += [gone.resource for gone in outcome.removed]
                if causes := outcome.causes():
                    cause = f"{subject}: {'; '.join(outcome.remains())}"
                    run_result.errors[name].append(cause)
                    if is_final(deletions):
                        run_result.refusals.add(name, cause)
                    run_result.changes[name] = [
                        c for c in run_result.changes[name] if c.action != "delete" or c.id not in causes
                    ]

    def remove_what_is_in_front(self, removals: Sequence[InstanceRemoval]) -> None:
        """Before the instances of a deployment that goes whole: what answers for them, with all that it takes along.

        What stays here is tried again with the rest, and told of then.
        """
        seen, shared = self.state, shared_belongings(self.request, self.state)
        if seen.cell_down or seen.doubts(self.mark) or any(removal.errors for removal in removals):
            return
        bundles = []
        for front in (resource for resource in shared if resource.own_port_id):
            parts = seen.on(Resource, front.id)
            within = {front.id, *(part.id for part in parts)}
            own = (r for r in shared if r is front or r.attached_to in within or {*r.targets} & {*front.addresses})
            why = Requested(unprotected=self._is_unprotected(front))
            theirs = (item for removal in removals for item in removal.deletions if item.resource.attached_to in within)
            bundles.append([*(Deletion(resource, why) for resource in own), *theirs])
        if bundles:
            self._carry_out(bundles)
            self.state = seen.without(self.removed)

    def remove_instances(self, removals: Sequence[InstanceRemoval]) -> None:
        names, removed = [removal.mark.instance or "" for removal in removals], {r.id for r in self.removed}
        removals = [
            replace(one, deletions=[d for d in one.deletions if d.resource.id not in removed]) for one in removals
        ]
        self._leaving.update(removal.mark for removal in removals)
        removals = list(filter(self._make_ready, removals))
        deletions = [item.resource for removal in removals for item in removal.deletions]
        if not deletions:
            return
        outcome = self._carry_out([removal.deletions for removal in removals])
        spared = self._note_what_is_spared(outcome, expiring=isinstance(removals[0].why, Expired))
        # Only a listing of every server shows one that has lost its tag and its name.
        untagged = any(isinstance(r, Server) and self.mark.server_tag not in r.tags for r in deletions)
        with grace(GRACE_SECONDS):
            self._look_again(names, outcome, thorough=untagged)
        for removal in removals:
            if (mark := removal.mark) not in spared:
                vetoed = {resource.id for resource in removal.vetoed}
                left = (r for r in self.state.everything(mark) if not r.keep or self._was_given_up(r))
                self._verify(mark.instance, [r for r in left if r.id not in vetoed], outcome)

    def _was_given_up(self, kept: Resource) -> bool:
        return kept.id in self._deletions and self._deletions[kept.id].resource.keep

    def remove_what_was_shared(self, *, managed_ports: bool) -> None:
        """Managed groups go with the last instance or managed port."""
        seen = self.state
        servers = (s for mark in seen.marks(self.mark.deployment) for s in seen.marked(mark, Server))
        if seen.cell_down or any(server.status != "SOFT_DELETED" for server in servers):
            return
        doubts = [doubt_about(resource) for resource in seen.doubts(self.mark)]
        if managed_ports and doubts:
            self.run_result.errors[None] += doubts
        elif managed_ports:
            for address in addresses_by_keep(seen, self.mark, self.request.guards.address_keeps)[0]:
                self._keep(self.mark, address)
            self.remove_shared(shared_belongings(self.request, seen), Requested)
        elif not seen.marked(self.mark, Port):
            self._warn(*doubts)
            groups = [g for g in seen.marked(self.mark, SecurityGroup) if not g.protected or self._is_unprotected(g)]
            self.remove_shared(groups, LastUserGone, unless_in_use=True)

    def _is_unprotected(self, shared: Resource) -> bool:
        return is_unprotected(self.request, self._first, shared)

    def remove_shared(
        self, resources: Sequence[Resource], reason: type[DeleteReason], *, unless_in_use: bool = False
    ) -> None:
        """With `unless_in_use`, it is no error when other instances of the deployment still need them."""
        for resource in resources:
            if (server := self.state.derived(awaited_ports).get(resource.id)) and server not in self.removed:
                self.run_result.errors[None].append(f"{resource} was given to {server}, which is being built")
                return
        if not resources:
            return
        # A floating IP may be taken off a managed port that stays. That of one that is to go shares its fate.
        staying = (r for r in self.state.everything(self.mark) if r not in resources)
        why = reason(serving={r.own_port_id or r.id for r in staying if r.own_port_id or isinstance(r, Port)})
        going = (*resources, *routes_through(self._first, resources))
        deletions = [Deletion(one, replace(why, unprotected=self._is_unprotected(one))) for one in going]
        with grace(GRACE_SECONDS):
            if unless_in_use and self._is_needed(self._deleter([deletions]).predict(self.foreseen)):
                return
            outcome = self._carry_out([deletions])
            self._look_again((), outcome)
        if not (unless_in_use and self._is_needed(outcome)):
            left = filter(None, (self.state.get(Resource, resource.id) for resource in resources))
            self._verify(None, list(left), outcome)

    def _is_needed(self, outcome: DeletionResult) -> bool:
        holders = {holder.mark for _, blocker in outcome.held for holder in blocker.holders} - self._leaving
        return any(blocker.reason == DEPLOYMENT_IN_USE for _, blocker in outcome.held) or any(
            mark and mark.instance and mark.shared == self.mark for mark in holders
        )

    def _make_ready(self, removal: InstanceRemoval) -> bool:
        self._warn(*removal.warnings)
        if removal.errors:
            self.run_result.errors[removal.mark.instance] += removal.errors
            return False
        if is_ready := all(self._keep(removal.mark, resource) for resource in removal.vetoed):
            self.run_result.kept[removal.mark.instance] = list(removal.kept)
        return is_ready

    def _keep(self, mark: Mark, resource: Resource) -> bool:
        """Store a veto, so that no cleanup takes the resource either. What is named as the user's own becomes that."""
        borrowed = self.request.guards.borrowed & {resource.id, resource.name}
        try:
            for step in (
                release_steps(resource, lasting=True)
                if borrowed and not isinstance(resource, Volume)
                else [_keeping(resource)]
            ):
                self._edit(mark, step.operation, *step.changes)
        except PortkeeperError as error:
            self.run_result.errors[mark.instance].append(f"keep could not be stored on {resource}: {error}")
            return False
        return True

    def _edit(self, mark: Mark, operation: Operation, *changes: Change) -> None:
        if not self.predicts:
            self.gate.admit(mark.instance, changes)
            run = Run(self.cloud, mark)
            run.state = self.state
            operation.apply(run)
        self.run_result.changes[mark.instance] += changes

    def _deleter(self, bundles: Sequence[Sequence[Deletion]]) -> Deleter:
        return Deleter(
            self.cloud,
            bundles,
            self.removed,
            self.state.gone,
            self._admit,
            self._let_go,
            self.progress,
            self._first.derived(naming_kinds),
        )

    def _carry_out(self, bundles: Sequence[Sequence[Deletion]]) -> DeletionResult:
        self._deletions |= {item.resource.id: item for bundle in bundles for item in bundle}
        deleter = self._deleter(bundles)
        outcome = deleter.predict(self.foreseen) if self.predicts else deleter.run()
        self._enter(outcome.removed)
        for server, cause in outcome.unrestored:
            self.run_result.errors[self._deletions[server.id].instance].append(cause)
        return outcome

    def _enter(self, removed: Iterable[Deletion]) -> None:
        for gone in removed:
            lost = self._lost_with(gone)
            self.removed += [item.resource for item in lost]
            self.run_result.changes[gone.instance] += map(Change.deletion, lost)

    def _admit(self, deletion: Deletion) -> None:
        self.gate.admit(deletion.instance, map(Change.deletion, self._lost_with(deletion)))

    def _lost_with(self, deletion: Deletion) -> list[Deletion]:
        """Nova deletes some volumes by itself, as whoever attached them asked it to."""
        transient = deletion.resource.transient_volume_ids if isinstance(deletion.resource, Server) else ()
        volumes = (self.state.get(Volume, key) or Volume(id=key) for key in transient)
        lost = [deletion]
        for volume in (volume for volume in volumes if not volume.mark):
            if snapshot := self._volume_snapshots().get(volume.id):
                self._warn(
                    f"{volume} outlasts {deletion.resource} since it has the snapshot {snapshot}; it is yours to delete"
                )
            else:
                lost.append(Deletion(volume, deletion.why))
        return lost

    def _note_what_is_spared(self, outcome: DeletionResult, *, expiring: bool) -> set[Mark | None]:
        """Return the instances whose staying is no failure."""
        spared = set()
        for resource, blocker in outcome.held:
            is_kept = blocker in (KEPT, KEPT_ADDRESS)
            if is_kept or (expiring and blocker is PROTECTED):
                self._warn(f"{resource} stays: it {blocker.detail}")
            if is_kept and resource.mark:
                self.run_result.kept[resource.mark.instance].append(resource)
            if blocker.reason == RENEWED or (expiring and blocker is PROTECTED):
                spared.add(resource.mark)
        for server in outcome.soft_deleted:
            self._warn(f"the cloud keeps {server} as SOFT_DELETED for a while; its ports were deleted")
        return spared

    def _let_go(self, server: Resource) -> None:
        """Take borrowed and kept addresses off ports that stay, while the manifest still says that we put them on."""
        if not isinstance(server, Server):
            return
        seen = self.state
        staying = [a.id for a in seen.marked(server.mark or self.mark, FloatingIp) if a.id not in self._deletions]
        for address in filter(None, (seen.get(FloatingIp, key) for key in (*server.manifest.floating_ips, *staying))):
            port = seen.get(Port, address.port_id)
            if server.mark and port and port.id in server.manifest.ports and port.mark != server.mark:
                change = Change.update(address, {"port": port.name}, {"port": None})
                try:
                    with suppress(NotFound):
                        self._edit(server.mark, UnlinkAddress(address), change)
                except PortkeeperError as error:
                    raise CloudError(f"{address} could not be released: {error}") from None

    def _look_again(self, names: Sequence[str], outcome: DeletionResult, *, thorough: bool = False) -> None:
        if not self.predicts:
            try:
                unread = self.state.unread
                without = () if names and Volume not in unread else [Volume]
                known = (*self.state.resources, *self.state.doubted)
                extra = {
                    type(r)
                    for r in known
                    if r.mark == self.mark
                    or isinstance(r, StaticRoute)
                    or (r.targets and r.mark and r.mark.shared == self.mark)
                }
                scope = Scope(
                    self.mark.deployment,
                    set(names),
                    without=[*without, *(record for record in unread if record is not Volume)],
                    thorough=thorough,
                    volumes_optional=Volume in unread,
                    extra=extra,
                )
                gone = [item.resource.id for item in outcome.removed]
                seen = despite_lag(partial(observe, self.cloud, scope), lambda seen: _still_shows(seen, gone))
                self.state = replace(seen, unread=unread)
                # A deletion whose reply was lost may have happened all the same.
                self._enter(self._deletions[r.id] for r, _ in outcome.failed if not self.state.get(Resource, r.id))
                return
            except PortkeeperError as error:
                self.run_result.errors[None].append(f"the removal could not be verified: {error}")
        self.state = self.state.without(self.removed)

    def _verify(self, instance: str | None, left: Sequence[Resource], outcome: DeletionResult) -> None:
        """The fresh listing decides what is left. The outcome only says why."""
        causes = outcome.causes()
        for resource in left:
            if resource.id in causes or not (isinstance(resource, Server) and resource.status == "SOFT_DELETED"):
                self.run_result.errors[instance].append(f"{resource} {causes.get(resource.id, 'is still there')}")


def is_final(deletions: Sequence[Deletion]) -> bool:
    """Whether the removal follows other work. What clears an earlier attempt comes first, and may be a rival's."""
    return any(isinstance(item.why, (Undeclared, Replaced)) for item in deletions)


def _keeping(resource: Resource) -> Step:
    labels = Labels(metadata={KEEP_KEY: flag(True)}) if isinstance(resource, Volume) else Labels(add_tags=[KEEP_KEY])
    change = Change.update(resource, {"keep": False}, {"keep": True})
    return Step("keep", Relabel(resource.id, labels, lasting=True), [change])


def _still_shows(seen: CloudState, removed_ids: Iterable[str]) -> bool:
    shown = filter(None, (seen.get(Resource, key) for key in removed_ids))
    return any(not (isinstance(resource, Server) and resource.status == "SOFT_DELETED") for resource in shown)
