"""Removes instances, then what they shared, and verifies that nothing is left."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field

from .._ansible import Task
from .._budget import grace
from .._cloud.records import FloatingIp, Port, Resource, SecurityGroup, Server, Volume
from .._errors import CloudError, NotFound, PortkeeperError
from .._marks import Mark
from .._removal.doomed import DEPLOYMENT_IN_USE, RENEWED, Dismissed, Doomed, Expired, Ground, LastUserGone
from .._removal.holds import KEPT, PROTECTED
from .._removal.removal import Outcome, Removal
from .floating_ips import unlink
from .observation import Observation
from .observe import Scope, observe
from .plan import Change
from .plan_instance import CELL_DOWN
from .run import Run
from .spec import Guards
from .volumes import set_keep
from .witnesses import doubt_about, lost_mark

# For the rest of the work, once a server has used up the task's time.
GRACE_SECONDS = 120


@dataclass
class Teardown:
    """Its changes and errors are by instance, with None for what the deployment shares."""

    task: Task
    mark: Mark
    observation: Observation
    guards: Guards
    changes: dict[str | None, list[Change]] = field(default_factory=lambda: defaultdict(list))
    errors: dict[str | None, list[str]] = field(default_factory=lambda: defaultdict(list))
    warnings: list[str] = field(default_factory=list)
    removed: list[Resource] = field(default_factory=list)
    # For check mode: records as the run would have changed them by now.
    foreseen: Mapping[str, Resource] = field(default_factory=dict)
    _leaving: set[Mark] = field(default_factory=set)

    def doomed(self, name: str, ground: type[Ground]) -> list[Doomed]:
        """What removing this instance would delete."""
        seen, mark = self.observation, Mark(self.mark.deployment, name)
        serving = {
            port.id
            for server in seen.marked(mark, Server)
            for port in seen.on(Port, server.id)
            if port.mark == mark or port.id in server.manifest.ports
        }
        why = ground(serving=serving, unprotected=name in self.guards.unprotect)
        vetoed = self._vetoed_volumes(mark)
        return [Doomed(resource, why) for resource in self._belongings(mark) if resource not in vetoed]

    def remove_instances(self, names: Sequence[str], ground: type[Ground]) -> None:
        marks = [Mark(self.mark.deployment, name) for name in names]
        self._leaving.update(marks)
        marks = [mark for mark in marks if self._is_ready_to_go(mark)]
        bundles = [self.doomed(mark.instance or "", ground) for mark in marks]
        if not any(bundles):
            return
        vetoed = {volume.id for mark in marks for volume in self._vetoed_volumes(mark)}
        outcome = self._carry_out(bundles)
        spared = self._note_what_is_spared(outcome, expiring=ground is Expired)
        # Only a listing of every server shows one that has lost its tag and its name.
        servers = (item.resource for bundle in bundles for item in bundle if isinstance(item.resource, Server))
        with grace(GRACE_SECONDS):
            self._look_again(names, thorough=any(self.mark.server_tag not in server.tags for server in servers))
        for mark in marks:
            if mark not in spared:
                self._verify(mark.instance, [r for r in self._belongings(mark) if r.id not in vetoed], outcome)

    def remove_what_was_shared(self, *, managed_ports: bool) -> None:
        """Managed groups go with the last instance or managed port."""
        seen = self.observation
        servers = (s for mark in seen.marks(self.mark.deployment) for s in seen.marked(mark, Server))
        if seen.cell_down or any(server.status != "SOFT_DELETED" for server in servers):
            return
        doubts = [doubt_about(resource) for resource in seen.doubts(self.mark)]
        if managed_ports and doubts:
            self.errors[None] += doubts
        elif managed_ports:
            self.remove_shared(seen.everything(self.mark), Dismissed)
        elif not seen.marked(self.mark, Port):
            self.warnings += doubts
            self.remove_shared(seen.marked(self.mark, SecurityGroup), LastUserGone, unless_in_use=True)

    def remove_shared(
        self, resources: Sequence[Resource], ground: type[Ground], *, unless_in_use: bool = False
    ) -> None:
        """With `unless_in_use`, it is no error when other instances of the deployment still need them."""
        for resource in resources:
            if (server := self.observation.awaited_ports.get(resource.id)) and server not in self.removed:
                self.errors[None].append(f"{resource} was given to {server}, which is being built")
                return
        if not resources:
            return
        # A floating IP may be taken off a managed port that stays. That of one that is to go shares its fate.
        why = ground(serving={port.id for port in self.observation.marked(self.mark, Port) if port not in resources})
        doomed = [Doomed(resource, why) for resource in resources]
        with grace(GRACE_SECONDS):
            if unless_in_use and self._is_needed(self._removal([doomed]).predict(self.foreseen)):
                return
            outcome = self._carry_out([doomed])
            self._look_again(())
        if not (unless_in_use and self._is_needed(outcome)):
            left = filter(None, (self.observation.get(Resource, resource.id) for resource in resources))
            self._verify(None, list(left), outcome)

    def _is_needed(self, outcome: Outcome) -> bool:
        holders = {holder.mark for _, hold in outcome.held for holder in hold.holders} - self._leaving
        return any(hold.reason == DEPLOYMENT_IN_USE for _, hold in outcome.held) or any(
            mark and mark.instance and mark.shared == self.mark for mark in holders
        )

    def _belongings(self, mark: Mark) -> list[Resource]:
        return [r for r in self.observation.everything(mark) if not (isinstance(r, Volume) and r.keep)]

    def _vetoed_volumes(self, mark: Mark) -> list[Volume]:
        """Those that are declared with keep, and do not say so yet."""
        kept = {volume.name for volume in self.guards.declared(mark.instance or "").all_volumes if volume.keep}
        recorded = {k: v for server in self.observation.marked(mark, Server) for k, v in server.manifest.own.items()}
        volumes = (volume for volume in self.observation.marked(mark, Volume) if not volume.keep)
        return [volume for volume in volumes if kept & {volume.declared_name, recorded.get(volume.id)}]

    def _is_ready_to_go(self, mark: Mark) -> bool:
        seen, errors = self.observation, []
        servers = seen.marked(mark, Server)
        if seen.cell_down and not servers:
            errors.append(CELL_DOWN)
        for resource in seen.doubts(mark):
            # Once the server has gone, nothing would tell the next cleanup that it is not ours.
            is_at_risk = not isinstance(resource, Server) and not (isinstance(resource, Volume) and resource.keep)
            (errors if is_at_risk else self.warnings).append(doubt_about(resource))
        recorded = filter(None, (seen.get(Resource, key) for server in servers for key in server.manifest.own))
        self.warnings += [lost_mark(resource, mark) for resource in recorded if resource.mark != mark]
        for volume in () if errors else self._vetoed_volumes(mark):
            try:
                if not self.task.check_mode:
                    set_keep(volume, Run(self.task.cloud, mark), keep=True)
                self.changes[mark.instance].append(Change.update(volume, {"keep": False}, {"keep": True}))
            except PortkeeperError as error:
                errors.append(f"keep could not be stored on {volume}: {error}")
        if errors:
            self.errors[mark.instance] += errors
        return not errors

    def _removal(self, bundles: Sequence[Sequence[Doomed]]) -> Removal:
        task, unknown = self.task, self.observation.gone_servers
        return Removal(
            task.cloud, bundles, gone=self.removed, unknown_to_nova=unknown, let_go=self._let_go, progress=task.progress
        )

    def _carry_out(self, bundles: Sequence[Sequence[Doomed]]) -> Outcome:
        removal = self._removal(bundles)
        outcome = removal.predict(self.foreseen) if self.task.check_mode else removal.run()
        for gone in outcome.removed:
            resource = gone.resource
            # Nova deletes these by itself, as whoever attached them asked it to.
            transient = resource.transient_volume_ids if isinstance(resource, Server) else ()
            volumes = (self.observation.get(Volume, key) or Volume(id=key) for key in transient)
            lost = [gone, *(Doomed(volume, gone.why) for volume in volumes if not volume.mark)]
            self.removed += [item.resource for item in lost]
            self.changes[resource.mark.instance if resource.mark else None] += map(Change.deletion, lost)
        return outcome

    def _note_what_is_spared(self, outcome: Outcome, *, expiring: bool) -> set[Mark | None]:
        """Return the instances whose staying is no failure."""
        spared = set()
        for resource, hold in outcome.held:
            if hold is KEPT or (expiring and hold is PROTECTED):
                self.warnings.append(f"{resource} stays: it {hold.detail}")
            if hold.reason == RENEWED or (expiring and hold is PROTECTED):
                spared.add(resource.mark)
        for server in outcome.soft_deleted:
            self.warnings.append(f"the cloud keeps {server} as SOFT_DELETED for a while; its ports were deleted")
        return spared

    def _let_go(self, server: Server) -> None:
        """Take borrowed addresses off ports that stay, while the server's manifest still says that we put them on."""
        seen = self.observation
        for address in filter(None, (seen.get(FloatingIp, key) for key in server.manifest.floating_ips)):
            port = seen.get(Port, address.port_id)
            if server.mark and port and port.id in server.manifest.ports and port.mark != server.mark:
                try:
                    if not self.task.check_mode:
                        with suppress(NotFound):
                            unlink(address, Run(self.task.cloud, server.mark))
                except PortkeeperError as error:
                    raise CloudError(f"{address} could not be released: {error}") from None
                self.changes[server.mark.instance].append(Change.update(address, {"port": port.name}, {"port": None}))

    def _look_again(self, names: Sequence[str], *, thorough: bool = False) -> None:
        if not self.task.check_mode:
            try:
                scope = Scope(self.mark.deployment, set(names), volumes=bool(names), thorough=thorough)
                self.observation = observe(self.task.cloud, scope)
                return
            except PortkeeperError as error:
                self.errors[None].append(f"the removal could not be verified: {error}")
        self.observation = self.observation.without(self.removed)

    def _verify(self, instance: str | None, left: Sequence[Resource], outcome: Outcome) -> None:
        """The fresh listing decides what is left. The outcome only says why."""
        causes = outcome.causes()
        for resource in left:
            if resource.id in causes or not (isinstance(resource, Server) and resource.status == "SOFT_DELETED"):
                self.errors[instance].append(f"{resource} {causes.get(resource.id, 'is still there')}")
