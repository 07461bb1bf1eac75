"""Which ports an import takes: the servers' own with their trunks and floating IPs, and the VIPs beside them."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence
from ipaddress import ip_address

from ..._importing.contents import ProjectContents
from ..._model.state import CloudState
from ..floating_ip.record import FloatingIp
from ..load_balancer.record import LoadBalancer
from ..network.record import Subnet
from ..router.record import Router
from ..security_group.record import SecurityGroup
from ..server.record import Server
from ..trunk.record import Trunk
from .record import Port
from .uses import Vips


def nics_of(seen: CloudState, server: Server) -> list[Port]:
    """Oldest first, since the cloud does not show their order."""
    ports = (port for port in seen.on(Port, server.id) if port.is_unclaimed or (port.mark and not port.mark.instance))
    return sorted(ports, key=lambda port: (port.created, port.name, port.id))


class TakenPorts:
    def __init__(self, project: ProjectContents, servers: Sequence[Server]) -> None:
        self._project, seen = project, project.seen
        self._subnets = {subnet.id: subnet for subnet in project.subnets}
        self._named_addresses = set(_named_addresses(project))
        nics = [nic for server in servers for nic in nics_of(seen, server) if project.is_free(nic)]
        # By the ID of its parent, each trunk with its subports by VLAN.
        self.trunks = {trunk.port_id: (trunk, subports) for nic in nics for trunk, subports in self._trunks_on(nic)}
        subports = [port for _, by_vlan in self.trunks.values() for port in by_vlan.values()]
        self.port_ids = {port.id for port in (*nics, *subports)}
        self.managed = sorted(self._vips(nics), key=lambda port: (port.name, port.id))
        self.port_ids.update(port.id for port in self.managed)
        # By the ID of their port.
        self.floating_ips = {port.id: self._addresses_on(port) for port in (*nics, *self.managed)}
        for address in (address for port in subports for address in seen.on(FloatingIp, port.id)):
            project.may_take(address, "a subport takes no floating IP in a declaration; keep it in your own code")
        self.ids = {
            *self.port_ids,
            *(trunk.id for trunk, _ in self.trunks.values()),
            *(address.id for addresses in self.floating_ips.values() for address in addresses),
        }

    def primary_first(self, server: Server) -> list[Port]:
        """The first port that has a floating IP is the primary one."""
        nics = nics_of(self._project.seen, server)
        primary = next((nic for nic in nics if self.floating_ips.get(nic.id)), nics[0])
        subports = (port for nic in nics if nic.id in self.trunks for port in self.trunks[nic.id][1].values())
        return [primary, *nics, *subports]

    def first_address(self, port: Port) -> FloatingIp | None:
        return next(iter(self.floating_ips.get(port.id, ())), None)

    def _trunks_on(self, nic: Port) -> Iterator[tuple[Trunk, dict[int, Port]]]:
        project = self._project
        for trunk in project.seen.on(Trunk, nic.id):
            vlans = sorted(
                (s for s in trunk.subports if s.segmentation_type == "vlan"), key=lambda s: s.segmentation_id
            )
            ports = {s.segmentation_id: project.seen.get(Port, s.port_id) for s in vlans}
            usable = {vlan: port for vlan, port in ports.items() if port and project.is_free(port)}
            others = [s.port_id for s in trunk.subports if s.segmentation_id not in usable]
            if project.may_take(
                trunk, f"its subport {others[0]} is on no VLAN, or not ours to take" if others else None
            ):
                yield trunk, usable

    def _vips(self, nics: Sequence[Port]) -> Iterator[Port]:
        """The ports without a device that were put there on purpose."""
        project, seen = self._project, self._project.seen
        in_trunks = {key for trunk in seen.all(Trunk) for key in trunk.port_ids}
        balancers = {balancer.vip_port_id: balancer for balancer in seen.all(LoadBalancer)}
        vips, networks = Vips([*seen.all(Port), *project.neighbours]), {nic.network_id for nic in nics}
        for port in (port for port in seen.all(Port) if not (port.device_id or port.device_owner)):
            listers = [other for pairing in vips.pairings(port) if pairing.is_exact for other in pairing.listers]
            is_meant = seen.on(FloatingIp, port.id) or self.has_chosen_address(port)
            is_wanted = any(other.id in self.port_ids for other in listers) or port.id in project.included
            obstacle = "it is in a trunk that is not managed" if port.id in in_trunks else None
            obstacle = f"it is the VIP of {balancers[port.id]}" if port.id in balancers else obstacle
            others = (f"{other} lists it as an allowed pair" for other in listers if other.id not in self.port_ids)
            is_wanted = is_wanted or bool(project.is_whole and is_meant and port.network_id in networks)
            if (is_wanted or obstacle) and project.may_take(port, obstacle, next(others, None)):
                yield port

    def _addresses_on(self, port: Port) -> list[FloatingIp]:
        forwards = "it forwards ports, which a declaration cannot describe"
        found = (
            a
            for a in self._project.seen.on(FloatingIp, port.id)
            if self._project.may_take(a, forwards * a.forwards_ports)
        )
        return sorted(found, key=lambda address: (ip_address(address.fixed_address or "0.0.0.0"), address.name))

    def has_chosen_address(self, port: Port) -> bool:
        """Neutron would not have given it, or something else counts on it."""
        for subnet_id, address in port.fixed_ips:
            subnet = self._subnets.get(subnet_id)
            if subnet and not subnet.automatic:
                is_named = address in self._named_addresses and subnet.project_id == port.project_id
                pools = (
                    map(ip_address, (pool["start"], address, pool["end"]))
                    for pool in subnet.settings.get("allocation_pools", ())
                )
                if is_named or not any(int(start) <= int(own) <= int(end) for start, own, end in pools):
                    return True
        return False


def _named_addresses(project: ProjectContents) -> Iterator[str]:
    seen = project.seen
    yield from (route.nexthop for router in seen.all(Router) for route in router.routes)
    for settings in (subnet.settings for subnet in seen.all(Subnet)):
        yield from (settings.get("gateway_ip") or "", *settings.get("dns_nameservers", ()))
        yield from (route["nexthop"] for route in settings.get("host_routes", ()))
    pairs = (pair.ip_address for port in seen.all(Port) for pair in port.address_pairs)
    remotes = (rule.remote_ip_prefix or "" for group in seen.all(SecurityGroup) for rule in group.rules)
    yield from (re.sub(r"/(32|128)$", "", prefix) for prefix in (*pairs, *remotes))
