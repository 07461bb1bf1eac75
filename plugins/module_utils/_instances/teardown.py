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
from .._holds import Hold
from .._marks import Mark
from .._removal import Outcome, Removal, Veto
from .floating_ips import unlink
from .observe import Observation, Scope, observe
from .plan import Change
from .plan_instance import CELL_DOWN
from .run import Run

# For the rest of the work, once a server has used up the task's time.
GRACE_SECONDS = 120
_RENEWED = "renewed"


@dataclass
class Teardown:
    """Its changes and errors are by instance, with None for what the deployment shares."""

    task: Task
    mark: Mark
    observation: Observation
    changes: dict[str | None, list[Change]] = field(default_factory=lambda: defaultdict(list))
    errors: dict[str | None, list[str]] = field(default_factory=lambda: defaultdict(list))
    warnings: list[str] = field(default_factory=list)
    removed: list[Resource] = field(default_factory=list)
    _leaving: set[Mark] = field(default_factory=set)

    def remove_instances(self, names: Sequence[str], *, only_expired: bool = False) -> None:
        marks = [Mark(self.mark.deployment, name) for name in names]
        self._leaving.update(marks)
        if self.observation.cell_down:
            unproven = {mark for mark in marks if not self.observation.marked(mark, Server)}
            for mark in unproven:
                self.errors[mark.instance].append(CELL_DOWN)
            marks = [mark for mark in marks if mark not in unproven]
        bundles = [self._belongings(mark) for mark in marks]
        if not any(bundles):
            return
        servers = [server for mark in marks for server in self.observation.marked(mark, Server)]
        serving = [port.id for server in servers for port in self.observation.on(Port, server.id)]
        veto = self._spare_the_renewed if only_expired else None
        outcome = self._carry_out(bundles, serving, veto)
        renewed = {server.mark for server, hold in outcome.held if hold.reason == _RENEWED}
        with grace(GRACE_SECONDS):
            self._look_again(names)
        for mark in marks:
            if mark not in renewed:
                self._verify(mark.instance, self._belongings(mark), outcome)
        for server in outcome.soft_deleted:
            self.warnings.append(f"the cloud keeps {server} as SOFT_DELETED for a while; its ports were deleted")

    def remove_what_was_shared(self, *, managed_ports: bool) -> None:
        """Managed groups go with the last instance or managed port."""
        observation = self.observation
        servers = (s for mark in observation.marks(self.mark.deployment) for s in observation.marked(mark, Server))
        if observation.cell_down or any(server.status != "SOFT_DELETED" for server in servers):
            return
        if managed_ports:
            self.remove_shared(observation.everything(self.mark))
        elif not observation.marked(self.mark, Port):
            self.remove_shared(observation.marked(self.mark, SecurityGroup), unless_in_use=True)

    def remove_shared(self, resources: Sequence[Resource], *, unless_in_use: bool = False) -> None:
        """With `unless_in_use`, it is no error when other instances of the deployment still need them."""
        for resource in resources:
            if (server := self.observation.awaited_ports.get(resource.id)) and server not in self.removed:
                self.errors[None].append(f"{resource} was given to {server}, which is being built")
                return
        if not resources:
            return
        with grace(GRACE_SECONDS):
            if unless_in_use:
                held = Removal(self.task.cloud, [resources], gone=self.removed).predict().held
                holders = {holder.mark for _, hold in held for holder in hold.holders} - self._leaving
                if any(mark and mark.instance and mark.shared == self.mark for mark in holders):
                    return
            # A floating IP may be taken off a managed port that stays. That of one that is to go shares its fate.
            serving = [port.id for port in self.observation.marked(self.mark, Port) if port not in resources]
            outcome = self._carry_out([resources], serving)
            self._look_again(())
        self._verify(None, [r for r in resources if self.observation.get(Resource, r.id)], outcome)

    def _belongings(self, mark: Mark) -> list[Resource]:
        return [r for r in self.observation.everything(mark) if not (isinstance(r, Volume) and r.keep)]

    def _carry_out(
        self, bundles: Sequence[Sequence[Resource]], serving: Sequence[str], veto: Veto | None = None
    ) -> Outcome:
        task = self.task
        removal = Removal(
            task.cloud,
            bundles,
            serving=serving,
            gone=self.removed,
            veto=veto,
            let_go=self._release_floating_ips,
            progress=task.progress,
        )
        outcome = removal.predict() if task.check_mode else removal.run()
        self.removed += outcome.removed
        for resource in outcome.removed:
            self.changes[resource.mark.instance if resource.mark else None].append(Change.deletion(resource))
        return outcome

    def _spare_the_renewed(self, resources: Sequence[Resource]) -> Mapping[str, Hold]:
        now = self.task.cloud.nova.now()
        servers = (resource for resource in resources if isinstance(resource, Server))
        return {server.id: Hold(_RENEWED, "has a new lease") for server in servers if not server.has_expired(now)}

    def _release_floating_ips(self, server: Server) -> None:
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

    def _look_again(self, names: Sequence[str]) -> None:
        if not self.task.check_mode:
            try:
                self.observation = observe(
                    self.task.cloud, Scope(self.mark.deployment, set(names), volumes=bool(names))
                )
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
