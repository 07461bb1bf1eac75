"""Reads what `holds` needs to judge one batch. It never writes, and a read that fails raises or holds."""

from __future__ import annotations

from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from itertools import islice

from .._budget import pause
from .._cloud.client import Cloud
from .._cloud.records import FloatingIp, Port, Resource, Rule, SecurityGroup, Server, Trunk, Volume
from .._errors import CloudError
from .._marks import Mark
from .._parallel import Once, each, together
from .._polling import POLL_SECONDS
from .doomed import Doomed
from .holds import MAX_HOLDERS_NAMED
from .snapshot import Snapshot

_SETTLED_VOLUME = {"available", "error", "error_deleting", "error_extending", "error_restoring"}
_VOLUME_RELEASE_POLLS = 60


@dataclass
class Lookout:
    cloud: Cloud
    leaving: set[str]
    seen_going: set[str]
    unknown_to_nova: set[str]
    # For check mode: records as the run would have changed them by now.
    foreseen: Mapping[str, Resource] = field(default_factory=dict)

    def __post_init__(self) -> None:
        # Once is enough, since Cinder itself refuses a volume that has a newer one.
        self._volume_snapshots = Once(self.cloud.cinder.snapshots)

    def reread(self, resources: Sequence[Resource]) -> list[Resource]:
        """Those that still exist. All are of one kind."""
        cloud, ids = self.cloud, [resource.id for resource in resources]
        found: Sequence[Resource | None]
        if isinstance(resources[0], Server):
            found = each(cloud.nova.server, ids, cloud.concurrency)
        elif isinstance(resources[0], Volume):
            found = each(self._released_volume, ids, cloud.concurrency)
        else:
            found = cloud.neutron.table_of(resources[0]).visible(id=ids)
        return [resource for resource in found if resource and resource.id in ids]

    def around(self, doomed: Sequence[Doomed], records: Sequence[Resource]) -> Snapshot:
        """`records` are the doomed, as they are now."""
        ids = [record.id for record in records]
        rules: list[Rule] = []
        shared: Collection[str] = ()
        if isinstance(records[0], SecurityGroup):
            neutron = self.cloud.neutron
            users, rules, shared = together(
                lambda: neutron.ports_in_groups(ids),
                lambda: neutron.rules.visible(remote_group_id=ids),
                lambda: neutron.groups_shared_with_others(ids),
            )
            rules = [rule for rule in rules if self._would_stay(rule)]
            owners = {rule.security_group_id for rule in rules} - self.leaving
            named = islice((port for port in users if port.id not in self.leaving), MAX_HOLDERS_NAMED)
            users += [*neutron.groups.visible(id=sorted(owners)), *self._servers_of(named)]
        else:
            users = self._users(records, {key for item in doomed for key in item.why.serving})
        volume_ids = (getattr(r, "volume_ids", [r.id] if isinstance(r, Volume) else []) for r in records)
        has_volumes = any(self.leaving.intersection(some) for some in volume_ids)
        everything = (*self._kin(doomed), *users, *records)
        return Snapshot(
            project_id=self.cloud.project_id,
            now=self.cloud.nova.now(),
            records={found.id: self.foreseen.get(found.id, found) for found in everything},
            leaving=self.leaving,
            unknown_to_nova=self.unknown_to_nova,
            seen_going=self.seen_going,
            rules=rules,
            shared_group_ids=shared,
            volume_snapshots=self._volume_snapshots() if has_volumes else {},
        )

    def _would_stay(self, rule: Rule) -> bool:
        group = self.foreseen.get(rule.security_group_id)
        return not isinstance(group, SecurityGroup) or any(other.id == rule.id for other in group.rules)

    def _users(self, records: Sequence[Resource], serving: Collection[str]) -> list[Resource]:
        neutron = self.cloud.neutron
        if servers := [record for record in records if isinstance(record, Server)]:
            transient = [key for server in servers for key in server.transient_volume_ids]
            return list(filter(None, each(self.cloud.cinder.volume, transient, self.cloud.concurrency)))
        if ports := [record for record in records if isinstance(record, Port)]:
            return [*neutron.trunks.owned(), *self._servers_of(ports)]
        beneath = {record.port_id for record in records if isinstance(record, (FloatingIp, Trunk)) and record.port_id}
        ports = neutron.ports.visible(id=sorted(beneath.difference(serving)))
        idle = [port for port in ports if port.id not in self.leaving and isinstance(records[0], FloatingIp)]
        return [*neutron.ports.visible(network_id=[port.network_id for port in idle]), *ports, *self._servers_of(ports)]

    def _servers_of(self, ports: Iterable[Port]) -> list[Server]:
        ids = {port.server_id for port in ports if port.server_id} - self.seen_going - self.unknown_to_nova
        return list(filter(None, each(self._server, sorted(ids), self.cloud.concurrency)))

    def _server(self, server_id: str) -> Server | None:
        try:
            server = self.cloud.nova.server(server_id)
        except CloudError as error:
            return Server(id=server_id, status="UNKNOWN", fault=str(error))
        if server is None:
            self.unknown_to_nova.add(server_id)
        return server

    def _kin(self, doomed: Sequence[Doomed]) -> list[Server]:
        """The deployment's servers: those of the doomed's own instances whole, and the others by name."""
        nova = self.cloud.nova
        marks = {item.resource.mark for item in doomed if item.why.needs_servers and item.resource.mark}
        listed = [
            Server(id=key, name=name, mark=replace(shared, instance=name))
            for shared in {Mark(mark.deployment) for mark in marks}
            for key, name in nova.names(shared).items()
            if key not in self.leaving
        ]
        return list(filter(None, (nova.server(server.id) if server.mark in marks else server for server in listed)))

    def _released_volume(self, volume_id: str) -> Volume | None:
        """Cinder refuses to delete a volume that is being made, or that a deleted server has yet to let go of."""
        polls = 0
        while (volume := self.cloud.cinder.volume(volume_id)) and volume.status not in _SETTLED_VOLUME:
            if volume.status not in {"creating", "downloading", "deleting"}:
                polls += 1
                if polls > _VOLUME_RELEASE_POLLS or set(volume.server_ids) - self.seen_going - self.unknown_to_nova:
                    break
            pause(POLL_SECONDS, f"waiting for {volume}, which is {volume.status}")
        return volume
