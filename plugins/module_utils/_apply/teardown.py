"""Removes instances, then what they shared, and verifies that nothing is left."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any

from .._base.budget import grace
from .._base.errors import CloudError, NotFound, PortkeeperError
from .._base.parallel import Once
from .._base.polling import despite_lag
from .._base.progress import Progress
from .._cloud.client import Cloud
from .._model.doomed import (
    DEPLOYMENT_IN_USE,
    RENEWED,
    Dismissed,
    Doomed,
    Expired,
    Ground,
    LastUserGone,
    Replaced,
    Undeclared,
)
from .._model.ledger import Ledger
from .._model.marks import Mark
from .._model.observation import Observation
from .._model.operations import SetKeep, UnlinkAddress
from .._model.outcome import Outcome
from .._model.plan import Change, Departure, Plan, Step
from .._model.records import FloatingIp, Port, Resource, SecurityGroup, Server, Volume
from .._model.snapshot import KEPT, PROTECTED
from .._model.spec import Request
from .._model.witnesses import doubt_about
from .._observing.instances import observe
from .._observing.scope import Scope
from .._planning.guards import is_unprotected
from .._planning.release import release_steps
from .._planning.teardown import belongings, shared_belongings
from .._removal.removal import Removal
from .gate import Gate
from .perform import perform
from .run import Run

# For the rest of the work, once a server has used up the task's time.
GRACE_SECONDS = 120


@dataclass
class Teardown:
    """When it `predicts` it only reads, and enters in the ledger what it would do."""

    cloud: Cloud
    progress: Progress
    request: Request
    observation: Observation
    ledger: Ledger
    gate: Gate
    predicts: bool
    removed: list[Resource] = field(default_factory=list)
    # Records as the run would have changed them by now.
    foreseen: dict[str, Resource] = field(default_factory=dict)
    _doomed: dict[str, Doomed] = field(default_factory=dict)
    _leaving: set[Mark] = field(default_factory=set)

    def __post_init__(self) -> None:
        self.mark, self._first = self.request.mark, self.observation
        self._volume_snapshots = Once(self.cloud.cinder.snapshots)

    def foresee(self, plans: Sequence[Plan]) -> None:
        """Predict these plans, with what their steps would fail to delete."""
        ledger = self.ledger
        self.foreseen = {key: record for plan in plans for key, record in plan.foreseen.items()}
        for plan in plans:
            ledger.predict(plan)
            name = plan.mark.instance
            for subject, doomed in plan.removals:
                outcome = self._removal([doomed]).predict(self.foreseen)
                self.removed += [gone.resource for gone in outcome.removed]
                if causes := outcome.causes():
                    cause = f"{subject}: {'; '.join(outcome.remains())}"
                    ledger.errors[name].append(cause)
                    if is_final(doomed):
                        ledger.refusals.add(name, cause)
                    ledger.changes[name] = [
                        c for c in ledger.changes[name] if c.action != "delete" or c.id not in causes
                    ]

    def remove_instances(self, departures: Sequence[Departure]) -> None:
        names = [departure.mark.instance or "" for departure in departures]
        self._leaving.update(departure.mark for departure in departures)
        departures = list(filter(self._make_ready, departures))
        doomed = [item.resource for departure in departures for item in departure.doomed]
        if not doomed:
            return
        outcome = self._carry_out([departure.doomed for departure in departures])
        spared = self._note_what_is_spared(outcome, expiring=isinstance(departures[0].why, Expired))
        # Only a listing of every server shows one that has lost its tag and its name.
        untagged = any(isinstance(r, Server) and self.mark.server_tag not in r.tags for r in doomed)
        with grace(GRACE_SECONDS):
            self._look_again(names, outcome, thorough=untagged)
        for departure in departures:
            if (mark := departure.mark) not in spared:
                vetoed = {resource.id for resource in departure.vetoed}
                self._verify(
                    mark.instance, [r for r in belongings(self.observation, mark) if r.id not in vetoed], outcome
                )

    def remove_what_was_shared(self, *, managed_ports: bool) -> None:
        """Managed groups go with the last instance or managed port."""
        seen = self.observation
        servers = (s for mark in seen.marks(self.mark.deployment) for s in seen.marked(mark, Server))
        if seen.cell_down or any(server.status != "SOFT_DELETED" for server in servers):
            return
        doubts = [doubt_about(resource) for resource in seen.doubts(self.mark)]
        if managed_ports and doubts:
            self.ledger.errors[None] += doubts
        elif managed_ports:
            self.remove_shared(shared_belongings(self.request, seen), Dismissed)
        elif not seen.marked(self.mark, Port):
            self._warn(*doubts)
            groups = [g for g in seen.marked(self.mark, SecurityGroup) if not g.protected or self._is_unprotected(g)]
            self.remove_shared(groups, LastUserGone, unless_in_use=True)

    def _is_unprotected(self, shared: Resource) -> bool:
        return is_unprotected(self.request, self._first, shared)

    def remove_shared(
        self, resources: Sequence[Resource], ground: type[Ground], *, unless_in_use: bool = False
    ) -> None:
        """With `unless_in_use`, it is no error when other instances of the deployment still need them."""
        for resource in resources:
            if (server := self.observation.awaited_ports.get(resource.id)) and server not in self.removed:
                self.ledger.errors[None].append(f"{resource} was given to {server}, which is being built")
                return
        if not resources:
            return
        # A floating IP may be taken off a managed port that stays. That of one that is to go shares its fate.
        why = ground(serving={port.id for port in self.observation.marked(self.mark, Port) if port not in resources})
        doomed = [Doomed(one, replace(why, unprotected=self._is_unprotected(one))) for one in resources]
        with grace(GRACE_SECONDS):
            if unless_in_use and self._is_needed(self._removal([doomed]).predict(self.foreseen)):
                return
            outcome = self._carry_out([doomed])
            self._look_again((), outcome)
        if not (unless_in_use and self._is_needed(outcome)):
            left = filter(None, (self.observation.get(Resource, resource.id) for resource in resources))
            self._verify(None, list(left), outcome)

    def _is_needed(self, outcome: Outcome) -> bool:
        holders = {holder.mark for _, hold in outcome.held for holder in hold.holders} - self._leaving
        return any(hold.reason == DEPLOYMENT_IN_USE for _, hold in outcome.held) or any(
            mark and mark.instance and mark.shared == self.mark for mark in holders
        )

    def _make_ready(self, departure: Departure) -> bool:
        ledger, name, errors = self.ledger, departure.mark.instance, list(departure.errors)
        self._warn(*departure.warnings)
        for resource in () if errors else departure.vetoed:
            try:
                for step in _keeping_steps(resource):
                    self._edit(departure.mark, step.operation, *step.changes)
            except PortkeeperError as error:
                errors.append(f"keep could not be stored on {resource}: {error}")
        if errors:
            ledger.errors[name] += errors
        else:
            ledger.kept[name] = list(departure.kept)
        return not errors

    def _warn(self, *warnings: str) -> None:
        for warning in warnings:
            self.ledger.warnings.add(None, warning)

    def _edit(self, mark: Mark, operation: tuple[Any, ...], *changes: Change) -> None:
        if not self.predicts:
            self.gate.admit(mark.instance, changes)
            run = Run(self.cloud, mark)
            run.observation = self.observation
            perform(operation, run)
        self.ledger.changes[mark.instance] += changes

    def _removal(self, bundles: Sequence[Sequence[Doomed]]) -> Removal:
        unknown = self.observation.gone_servers
        return Removal(
            self.cloud,
            bundles,
            gone=self.removed,
            unknown_to_nova=unknown,
            let_go=self._let_go,
            admit=self._admit,
            progress=self.progress,
        )

    def _carry_out(self, bundles: Sequence[Sequence[Doomed]]) -> Outcome:
        self._doomed |= {item.resource.id: item for bundle in bundles for item in bundle}
        removal = self._removal(bundles)
        outcome = removal.predict(self.foreseen) if self.predicts else removal.run()
        self._enter(outcome.removed)
        for server, cause in outcome.unrestored:
            self.ledger.errors[self._doomed[server.id].instance].append(cause)
        return outcome

    def _enter(self, removed: Iterable[Doomed]) -> None:
        for gone in removed:
            lost = self._lost_with(gone)
            self.removed += [item.resource for item in lost]
            self.ledger.changes[gone.instance] += map(Change.deletion, lost)

    def _admit(self, doomed: Doomed) -> None:
        self.gate.admit(doomed.instance, map(Change.deletion, self._lost_with(doomed)))

    def _lost_with(self, doomed: Doomed) -> list[Doomed]:
        """Nova deletes some volumes by itself, as whoever attached them asked it to."""
        transient = doomed.resource.transient_volume_ids if isinstance(doomed.resource, Server) else ()
        volumes = (self.observation.get(Volume, key) or Volume(id=key) for key in transient)
        lost = [doomed]
        for volume in (volume for volume in volumes if not volume.mark):
            if snapshot := self._volume_snapshots().get(volume.id):
                self._warn(
                    f"{volume} outlasts {doomed.resource} since it has the snapshot {snapshot}; it is yours to delete"
                )
            else:
                lost.append(Doomed(volume, doomed.why))
        return lost

    def _note_what_is_spared(self, outcome: Outcome, *, expiring: bool) -> set[Mark | None]:
        """Return the instances whose staying is no failure."""
        spared = set()
        for resource, hold in outcome.held:
            if hold is KEPT or (expiring and hold is PROTECTED):
                self._warn(f"{resource} stays: it {hold.detail}")
            if hold is KEPT and resource.mark:
                self.ledger.kept[resource.mark.instance].append(resource)
            if hold.reason == RENEWED or (expiring and hold is PROTECTED):
                spared.add(resource.mark)
        for server in outcome.soft_deleted:
            self._warn(f"the cloud keeps {server} as SOFT_DELETED for a while; its ports were deleted")
        return spared

    def _let_go(self, server: Server) -> None:
        """Take borrowed addresses off ports that stay, while the server's manifest still says that we put them on."""
        seen = self.observation
        for address in filter(None, (seen.get(FloatingIp, key) for key in server.manifest.floating_ips)):
            port = seen.get(Port, address.port_id)
            if server.mark and port and port.id in server.manifest.ports and port.mark != server.mark:
                change = Change.update(address, {"port": port.name}, {"port": None})
                try:
                    with suppress(NotFound):
                        self._edit(server.mark, UnlinkAddress(address), change)
                except PortkeeperError as error:
                    raise CloudError(f"{address} could not be released: {error}") from None

    def _look_again(self, names: Sequence[str], outcome: Outcome, *, thorough: bool = False) -> None:
        if not self.predicts:
            try:
                unread = self.observation.volumes_unread
                without = () if names and not unread else [Volume]
                known = (*self.observation.resources, *self.observation.doubted)
                extra = {type(r) for r in known if r.mark == self.mark}
                scope = Scope(
                    self.mark.deployment,
                    set(names),
                    without=without,
                    thorough=thorough,
                    volumes_optional=bool(unread),
                    extra=extra,
                )
                gone = [item.resource.id for item in outcome.removed]
                seen = despite_lag(partial(observe, self.cloud, scope), lambda seen: _still_shows(seen, gone))
                self.observation = replace(seen, volumes_unread=unread)
                # A deletion whose reply was lost may have happened all the same.
                self._enter(self._doomed[r.id] for r, _ in outcome.failed if not self.observation.get(Resource, r.id))
                return
            except PortkeeperError as error:
                self.ledger.errors[None].append(f"the removal could not be verified: {error}")
        self.observation = self.observation.without(self.removed)

    def _verify(self, instance: str | None, left: Sequence[Resource], outcome: Outcome) -> None:
        """The fresh listing decides what is left. The outcome only says why."""
        causes = outcome.causes()
        for resource in left:
            if resource.id in causes or not (isinstance(resource, Server) and resource.status == "SOFT_DELETED"):
                self.ledger.errors[instance].append(f"{resource} {causes.get(resource.id, 'is still there')}")


def is_final(doomed: Sequence[Doomed]) -> bool:
    """Whether the removal follows other work. What clears an earlier attempt comes first, and may be a rival's."""
    return any(isinstance(item.why, (Undeclared, Replaced)) for item in doomed)


def _keeping_steps(resource: Resource) -> list[Step]:
    """So that no cleanup takes it either. Only a volume can say `keep`: anything else becomes the user's."""
    if not isinstance(resource, Volume):
        return release_steps(resource, lasting=True)
    return [Step("keep", SetKeep(resource, True), [Change.update(resource, {"keep": False}, {"keep": True})])]


def _still_shows(seen: Observation, removed_ids: Iterable[str]) -> bool:
    shown = filter(None, (seen.get(Resource, key) for key in removed_ids))
    return any(not (isinstance(resource, Server) and resource.status == "SOFT_DELETED") for resource in shown)
