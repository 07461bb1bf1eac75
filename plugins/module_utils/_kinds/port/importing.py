"""Declares a server's ports, and the managed ones."""

from __future__ import annotations

import re
from collections import Counter, defaultdict
from collections.abc import Iterator

from ..._importing.contents import ProjectContents
from ..._importing.naming import MAX_NAME, References, Shared, free_name, given, said, short, users_tags
from ..._model.marks import Mark
from ..._model.resource import Json
from ..dns_record.importing import RecordEntries
from ..network.importing import NetworkEntries
from ..network.record import Subnet
from ..security_group.importing import GroupEntries
from ..server.record import Server
from .matching import in_order, leading_address
from .record import PORT_GROUPS, PORT_PAIRS, Port
from .taken import TakenPorts, nics_of

_USUAL_MAC = "fa:16:3e"


class PortEntries:
    def __init__(
        self, project: ProjectContents, taken: TakenPorts, groups: GroupEntries, networks: NetworkEntries
    ) -> None:
        self._project, self._seen, self._taken, self._groups = project, project.seen, taken, groups
        self._networks, self._qos = networks.networks, References(project.qos_policies)
        self._network_names = {network.id: network.name for network in project.networks}
        self._unsecured = {network.id for network in project.networks if not network.port_security_enabled}
        self._subnet_names = networks.subnets
        self._ports = References(project.seen.all(Port))
        self._subnets: dict[str, list[Subnet]] = defaultdict(list)
        for subnet in project.subnets:
            self._subnets[subnet.network_id].append(subnet)
        # Neutron's own ports show how the addresses that it chooses begin.
        own = (port for port in project.neighbours if port.device_owner.startswith("network:"))
        self._usual_macs = (_USUAL_MAC, *{port.mac_address[: len(_USUAL_MAC)] for port in own})

    def declared(self, records: RecordEntries, mark: Mark) -> Iterator[Shared]:
        names = {port.name for port in self._seen.all(Port)}
        for port in self._taken.managed:
            identity = {"name": port.name}
            if not self._ports.has_name(port.id):
                identity = {"name": free_name(port.name or "vip", names, MAX_NAME, "vip"), "id": port.id}
            entry = {
                **identity,
                "network": self._networks[port.network_id],
                **self._addresses(port, pinned=True),
                "security_groups": self._groups_of(port),
                **self._attributes(port, ""),
                **self._floating_ips(port),
                "dns_records": records.of(mark, identity["name"], port, self._taken.first_address(port)),
            }
            yield Shared("managed_ports", port, given(entry))

    def of(self, server: Server, name: str) -> Json:
        """The instance's options. What all its ports have in common is said once."""
        nics, trunks = nics_of(self._seen, server), self._taken.trunks
        everything = [port for nic in nics for port in (nic, *(trunks[nic.id][1].values() if nic.id in trunks else ()))]
        lists = [
            self._groups_of(port)
            for port in everything
            if port.id in self._taken.port_ids and port.port_security_enabled
        ]
        common = lists[0] if lists and lists.count(lists[0]) == len(lists) else None
        twins = Counter(port.network_id for port in nics)
        names = Counter(port.name for port in everything)

        def declared(port: Port, vlan: int | None = None) -> Json:
            default = "-".join(filter(None, (name, self._network_names.get(port.network_id), str(vlan or ""))))
            is_named = port.name != default and names[port.name] == 1
            is_pinned = (not vlan and twins[port.network_id] > 1) or self._taken.has_chosen_address(port)
            return given(
                {
                    "network": self._networks[port.network_id],
                    "segmentation_id": vlan,
                    "name": said(port.name) if is_named else None,
                    **self._addresses(port, pinned=is_pinned),
                    "security_groups": groups if (groups := self._groups_of(port)) != common else None,
                    **self._attributes(port, server.name),
                    **self._floating_ips(port),
                }
            )

        entries: list[Json] = [
            declared(nic) if nic.id in self._taken.port_ids else {"existing": self._ports[nic.id]} for nic in nics
        ]
        for nic, entry in zip(nics, entries, strict=True):
            if nic.id in trunks:
                trunk, subports = trunks[nic.id]
                cloud_name = said(trunk.name) if trunk.name != nic.name else None
                entry["trunk"] = given(
                    {"cloud_name": cloud_name, "subports": [declared(p, n) for n, p in subports.items()]}
                )
        primary = entries[nics.index(self._taken.primary_first(server)[0])]
        primary |= {} if primary is entries[0] else {"primary": True}
        address = primary.pop("floating_ip", None)
        return {
            "ports": [short(entry, "network") for entry in entries],
            "floating_ip": address,
            "security_groups": common,
        }

    def _groups_of(self, port: Port) -> list[str] | None:
        groups = (key for key in port.security_groups if key not in self._project.kubernetes_ids)
        return sorted(self._groups[key] for key in groups) if port.port_security_enabled else None

    def _floating_ips(self, port: Port) -> Json:
        entries = [
            given(
                {
                    "network": self._networks[address.network_id],
                    "fixed_ip_address": address.fixed_address
                    if address.fixed_address != leading_address(port)
                    else None,
                    "keep": True,
                }
            )
            for address in self._taken.floating_ips.get(port.id, ())
        ]
        return {"floating_ips": entries} if len(entries) > 1 else {"floating_ip": next(iter(entries), None)}

    def _addresses(self, port: Port, *, pinned: bool) -> Json:
        """No more than it takes to tell the port from the server's others, and to make its like again."""
        subnets = {subnet.id: subnet for subnet in self._subnets[port.network_id]}
        if not all(fixed.subnet_id in subnets for fixed in port.fixed_ips):
            return {}
        chosen = [fixed for fixed in in_order(port.fixed_ips) if not subnets[fixed.subnet_id].automatic]
        offered = [subnet for subnet in subnets.values() if not subnet.automatic]
        if offered and not (port.fixed_ips or port.awaits_address):
            return {"fixed_ips": []}
        has_one_of_each = sorted(subnet.id for subnet in offered) == sorted(fixed.subnet_id for fixed in chosen)
        is_given_unasked = has_one_of_each and len({subnet.is_ipv6 for subnet in offered}) == len(offered)
        if not chosen or (is_given_unasked and not pinned):
            return {}
        if len(chosen) > 1:
            return {"fixed_ips": [fixed.ip_address for fixed in chosen]}
        if pinned:
            return {"ip_address": chosen[0].ip_address}
        return {"subnet": self._subnet_names[chosen[0].subnet_id]}

    def _attributes(self, port: Port, server_name: str) -> Json:
        own_pairs = [pair for pair in port.address_pairs if not self._project.is_pod_range(pair.ip_address, port)]
        pairs = [pair.ip_address if pair.mac_address == port.mac_address else pair._asdict() for pair in own_pairs]
        dhcp = [option._asdict() for option in port.dhcp_options] or None
        is_novas = re.sub(r"[^a-z0-9]", "", server_name.lower()).startswith(re.sub(r"[^a-z0-9]", "", port.dns_name))
        is_as_usual = port.port_security_enabled and port.network_id not in self._unsecured
        edited_by_kubernetes = {
            PORT_GROUPS: any(key in self._project.kubernetes_ids for key in port.security_groups),
            PORT_PAIRS: len(own_pairs) < len(port.address_pairs),
        }
        has_chosen_mac = port.vnic_type == "normal" and not port.mac_address.startswith(self._usual_macs)
        return {
            "mac_address": port.mac_address if has_chosen_mac else None,
            "port_security_enabled": None if is_as_usual else port.port_security_enabled,
            "allowed_address_pairs": pairs or None,
            "vnic_type": None if port.vnic_type == "normal" else port.vnic_type,
            "qos_policy": port.qos_policy_id and self._qos[port.qos_policy_id],
            "dns_name": None if is_novas or port.dns_name.startswith("server-") else port.dns_name,
            "dns_domain": port.dns_domain or None,
            "admin_state_up": None if port.admin_state_up else False,
            "extra_dhcp_opts": dhcp if all(option["opt_value"].strip() for option in dhcp or ()) else None,
            "tags": users_tags(port),
            "ignore_changes": [option for option, is_edited in edited_by_kubernetes.items() if is_edited] or None,
        }
