"""What forbids deleting a resource, whoever wants it gone. Reads the cloud, and never writes."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass
from ipaddress import ip_address, ip_network

from ._cloud.client import Cloud
from ._cloud.records import FloatingIp, Port, Resource, SecurityGroup, Server, Trunk, Volume
from ._errors import CloudError
from ._parallel import each, together

MAX_HOLDERS_NAMED = 5
SUBPORT_OWNER = "trunk:subport"


@dataclass(frozen=True)
class Hold:
    """Why a resource stays: a stable code, a clause that can follow its name, and what holds it."""

    reason: str
    detail: str
    holders: tuple[Resource, ...] = ()


class HoldFinder:
    """Judges resources of one kind by fresh reads. A failed read raises, or holds: it never frees."""

    def __init__(self, cloud: Cloud, *, serving: Collection[str] = ()) -> None:
        """`serving` names the ports whose floating IP or trunk may go although a server uses them."""
        self._cloud = cloud
        self._serving = serving
        # Servers that count as gone: by Nova's 404, or on the caller's word.
        self.gone_servers: set[str] = set()

    def find(self, resources: Sequence[Resource], leaving: Collection[str]) -> dict[str, Hold]:
        """`leaving` holds the IDs of what is gone or about to go, which holds nothing."""
        return {
            **dict(self._floating_ips([r for r in resources if isinstance(r, FloatingIp)], leaving)),
            **dict(self._trunks([r for r in resources if isinstance(r, Trunk)])),
            **dict(self._ports([r for r in resources if isinstance(r, Port)], leaving)),
            **dict(self._volumes([r for r in resources if isinstance(r, Volume)])),
            **self._groups([r for r in resources if isinstance(r, SecurityGroup)], leaving),
        }

    def _devices(self, ports: Sequence[Port]) -> dict[str, Hold]:
        """The ports that some device may still use."""
        server_ids = list({port.server_id for port in ports if port.server_id} - self.gone_servers)
        servers = dict(zip(server_ids, each(self._server_hold, server_ids, self._cloud.concurrency), strict=True))
        holds = {}
        for port in ports:
            device = f"{port.device_owner} {port.device_id}".strip()
            if port.server_id:
                if hold := servers.get(port.server_id):
                    holds[port.id] = hold
            elif device and not port.bound_by_nova and port.device_owner != SUBPORT_OWNER:
                holds[port.id] = Hold("infrastructure", f"is used by the device {device}")
        return holds

    def _server_hold(self, server_id: str) -> Hold | None:
        try:
            server = self._cloud.nova.server(server_id)
        except CloudError as error:
            return Hold("server_unproven", f"names server {server_id}, which may still exist: {error}")
        if server is None:
            self.gone_servers.add(server_id)
            return None
        return Hold("server_exists", f"is attached to {server}, which is {server.status}", (server,))

    def _floating_ips(self, addresses: Sequence[FloatingIp], leaving: Collection[str]) -> Iterator[tuple[str, Hold]]:
        port_ids = [
            address.port_id for address in addresses if address.port_id and address.port_id not in self._serving
        ]
        ports = {port.id: port for port in self._cloud.neutron.ports.visible(id=port_ids)}
        devices = self._devices(list(ports.values()))
        idle = [port for port in ports.values() if port.id not in devices and port.id not in leaving]
        neighbours = self._cloud.neutron.ports.visible(network_id=[port.network_id for port in idle])
        for address in addresses:
            if address.forwards_ports:
                yield address.id, Hold("in_use", "forwards ports")
            if address.port_id not in port_ids:
                continue
            port = ports.get(address.port_id or "")
            if port is None:
                yield address.id, Hold("in_use", f"points at port {address.port_id}, which cannot be seen")
            elif port.id in devices:
                yield address.id, Hold("in_use", f"points at {port}, which {devices[port.id].detail}", (port,))
            elif port in idle and (
                not address.mark or any(other.id not in leaving and pairs_with(other, port) for other in neighbours)
            ):
                yield address.id, Hold("in_use", f"points at {port}, which stays", (port,))

    def _trunks(self, trunks: Sequence[Trunk]) -> Iterator[tuple[str, Hold]]:
        parent_ids = [trunk.port_id for trunk in trunks if trunk.port_id not in self._serving]
        devices = self._devices(self._cloud.neutron.ports.visible(id=parent_ids))
        for trunk in trunks:
            if hold := devices.get(trunk.port_id):
                yield trunk.id, Hold(hold.reason, f"has a parent port that {hold.detail}", hold.holders)

    def _ports(self, ports: Sequence[Port], leaving: Collection[str]) -> Iterator[tuple[str, Hold]]:
        if not ports:
            return
        trunks = self._cloud.neutron.trunks.owned()
        staying = {port_id: trunk for trunk in trunks if trunk.id not in leaving for port_id in trunk.port_ids}
        for port in ports:
            if trunk := staying.get(port.id):
                yield port.id, Hold("in_trunk", f"belongs to {trunk}", (trunk,))
        yield from self._devices(ports).items()

    def _volumes(self, volumes: Sequence[Volume]) -> Iterator[tuple[str, Hold]]:
        for volume in volumes:
            if others := sorted(set(volume.server_ids) - self.gone_servers):
                yield volume.id, Hold("in_use", f"is attached to server {', '.join(others)}")

    def _groups(self, groups: Sequence[SecurityGroup], leaving: Collection[str]) -> dict[str, Hold]:
        if not groups:
            return {}
        neutron = self._cloud.neutron
        ids = [group.id for group in groups]
        ports, rules, shared = together(
            lambda: neutron.ports_in_groups(ids),
            lambda: neutron.rules.visible(remote_group_id=ids),
            lambda: neutron.groups_shared_with_others(ids),
        )
        holders: dict[str, list[Resource]] = defaultdict(list)
        for port in ports:
            if port.id not in leaving:
                for group_id in port.security_groups:
                    holders[group_id].append(port)
        # Neutron would delete the group all the same, and silently take the rules that name it.
        naming = {(rule.security_group_id, rule.remote_group_id) for rule in rules}
        known = {group.id: group for group in groups}
        strangers = [owner for owner, _ in naming if owner not in known and owner not in leaving]
        known |= {group.id: group for group in neutron.groups.visible(id=strangers)}
        staying = {*strangers, *shared, *holders}
        while reached := {(owner, named) for owner, named in naming if owner in staying}:
            naming -= reached
            for owner, named in sorted(reached):
                if owner != named:
                    holders[named].append(known.get(owner) or SecurityGroup(id=owner))
                    staying.add(named)
        holds = {group_id: Hold("shared", "is shared with another project") for group_id in shared}
        return holds | {group_id: self._group_hold(holders[group_id]) for group_id in ids if holders[group_id]}

    def _group_hold(self, holders: Sequence[Resource]) -> Hold:
        named = [self._describe_holder(holder) for holder in holders[:MAX_HOLDERS_NAMED]]
        if len(holders) > MAX_HOLDERS_NAMED:
            named.append(f"{len(holders) - MAX_HOLDERS_NAMED} more")
        reason = "in_use" if isinstance(holders[0], Port) else "named_by_rule"
        return Hold(reason, "is held by " + ", ".join(named), tuple(holders))

    def _describe_holder(self, holder: Resource) -> str:
        if not isinstance(holder, Port):
            return f"a rule of {holder}"
        if not holder.server_id:
            return str(holder)
        hold = self._server_hold(holder.server_id)
        return f"{holder} of {hold.holders[0] if hold and hold.holders else Server(id=holder.server_id)}"


def pairs_with(port: Port, vip: Port) -> bool:
    """Whether `port` lists an address of `vip` as an allowed pair, alone or within a prefix."""
    return port.id != vip.id and _covers((pair.ip_address for pair in port.address_pairs), vip)


def _covers(prefixes: Iterable[str], port: Port) -> bool:
    return any(
        ip_address(fixed.ip_address) in ip_network(prefix, strict=False)
        for prefix in prefixes
        for fixed in port.fixed_ips
    )
