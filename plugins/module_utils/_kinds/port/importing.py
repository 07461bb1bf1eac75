"""Declares a server's ports."""

from __future__ import annotations

import re
from collections import Counter, defaultdict
from collections.abc import Sequence

from ..._importing.contents import ProjectContents
from ..._importing.naming import References, given, said, short, users_tags
from ..._model.resource import Json
from ..._model.state import CloudState
from ..floating_ip.record import FloatingIp
from ..network.importing import NetworkEntries
from ..network.record import Subnet
from ..security_group.importing import GroupEntries
from ..server.record import Server
from ..trunk.record import Trunk
from .matching import in_order
from .record import Port


def nics_of(seen: CloudState, server: Server) -> list[Port]:
    """Oldest first, since the cloud does not show their order."""
    ports = (port for port in seen.on(Port, server.id) if port.is_unclaimed or (port.mark and not port.mark.instance))
    return sorted(ports, key=lambda port: (port.created, port.name, port.id))


def trunk_of(project: ProjectContents, port: Port) -> tuple[Trunk | None, list[tuple[int, Port]]]:
    """With each subport and its VLAN, unless there is something in it that we could not own."""
    seen = project.seen
    for trunk in seen.on(Trunk, port.id):
        subports = [
            (s.segmentation_id, seen.get(Port, s.port_id)) for s in trunk.subports if s.segmentation_type == "vlan"
        ]
        usable = [(vlan, subport) for vlan, subport in sorted(subports) if subport and project.is_free(subport)]
        if project.is_free(trunk) and project.is_free(port) and len(usable) == len(trunk.subports):
            return trunk, usable
    return None, []


class PortEntries:
    def __init__(self, project: ProjectContents, groups: GroupEntries, networks: NetworkEntries) -> None:
        self._project, self._seen, self._groups = project, project.seen, groups
        self._networks, self._qos = networks.networks, References(project.qos_policies)
        self._network_names = {network.id: network.name for network in project.networks}
        self._unsecured = {network.id for network in project.networks if not network.port_security_enabled}
        self._subnet_names = networks.subnets
        self._ports = References(project.seen.all(Port))
        self._subnets: dict[str, list[Subnet]] = defaultdict(list)
        for subnet in project.subnets:
            self._subnets[subnet.network_id].append(subnet)

    def of(self, server: Server, name: str) -> Json:
        """The instance's options. What all its ports have in common is said once."""
        nics, is_free = nics_of(self._seen, server), self._project.is_free
        everything = [port for nic in nics for port in (nic, *(sub for _, sub in trunk_of(self._project, nic)[1]))]
        lists = {port.security_groups for port in everything if is_free(port) and port.port_security_enabled}
        common = sorted(self._groups[key] for key in lists.pop()) if len(lists) == 1 else None
        twins = Counter(port.network_id for port in nics)
        names = Counter(port.name for port in everything)

        def declared(port: Port, vlan: int | None = None) -> Json:
            default = "-".join(filter(None, (name, self._network_names.get(port.network_id), str(vlan or ""))))
            is_named = port.name != default and names[port.name] == 1
            groups = sorted(self._groups[key] for key in port.security_groups)
            return given(
                {
                    "network": self._networks[port.network_id],
                    "segmentation_id": vlan,
                    "name": said(port.name) if is_named else None,
                    **self._addresses(port, pinned=not vlan and twins[port.network_id] > 1),
                    "security_groups": groups if port.port_security_enabled and groups != common else None,
                    **self._attributes(port, server),
                }
            )

        entries: list[Json] = [declared(nic) if is_free(nic) else {"existing": self._ports[nic.id]} for nic in nics]
        for nic, entry in zip(nics, entries, strict=True):
            trunk, subports = trunk_of(self._project, nic)
            if trunk:
                cloud_name = said(trunk.name) if trunk.name != nic.name else None
                entry["trunk"] = given({"cloud_name": cloud_name, "subports": [declared(p, n) for n, p in subports]})
        address = self._floating_ips(nics, entries)
        return {
            "ports": [short(entry, "network") for entry in entries],
            "floating_ip": address,
            "security_groups": common,
        }

    def _floating_ips(self, nics: Sequence[Port], entries: Sequence[Json]) -> Json | str | None:
        """The first port that has one is the primary port, and its floating IP is returned for the instance."""
        first = None
        for index, (nic, entry) in enumerate(zip(nics, entries, strict=True)):
            addresses = [address for address in self._seen.on(FloatingIp, nic.id) if self._project.is_free(address)]
            if addresses and self._project.is_free(nic):
                source = short({"network": self._networks[addresses[0].network_id]}, "network")
                entry.update({"floating_ip": source} if first else {"primary": True} if index else {})
                first = first or source
        return first

    def _addresses(self, port: Port, *, pinned: bool) -> Json:
        """No more than it takes to tell the port from the server's others, and to make its like again."""
        subnets = {subnet.id: subnet for subnet in self._subnets[port.network_id]}
        if not all(fixed.subnet_id in subnets for fixed in port.fixed_ips):
            return {}
        chosen = [fixed for fixed in in_order(port.fixed_ips) if not subnets[fixed.subnet_id].automatic]
        offered = [subnet for subnet in subnets.values() if not subnet.automatic]
        is_given_unasked = len({":" in subnet.cidr for subnet in offered}) == len(offered) == len(chosen)
        if not chosen or (is_given_unasked and not pinned):
            return {}
        if len(chosen) > 1:
            return {"fixed_ips": [fixed.ip_address for fixed in chosen]}
        if pinned:
            return {"ip_address": chosen[0].ip_address}
        return {"subnet": self._subnet_names[chosen[0].subnet_id]}

    def _attributes(self, port: Port, server: Server) -> Json:
        pairs = [
            pair.ip_address if pair.mac_address == port.mac_address else pair._asdict() for pair in port.address_pairs
        ]
        dhcp = [option._asdict() for option in port.dhcp_options] or None
        is_novas = re.sub(r"[^a-z0-9]", "", server.name.lower()).startswith(re.sub(r"[^a-z0-9]", "", port.dns_name))
        is_as_usual = port.port_security_enabled and port.network_id not in self._unsecured
        return {
            "port_security_enabled": None if is_as_usual else port.port_security_enabled,
            "allowed_address_pairs": pairs or None,
            "vnic_type": None if port.vnic_type == "normal" else port.vnic_type,
            "qos_policy": port.qos_policy_id and self._qos[port.qos_policy_id],
            "dns_name": None if is_novas or port.dns_name.startswith("server-") else port.dns_name,
            "dns_domain": port.dns_domain or None,
            "admin_state_up": None if port.admin_state_up else False,
            "extra_dhcp_opts": dhcp if all(option["opt_value"].strip() for option in dhcp or ()) else None,
            "tags": users_tags(port),
        }
