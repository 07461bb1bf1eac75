"""Makes a deleted port again, with its MAC and addresses, and without the server that it once named."""

from __future__ import annotations

from collections.abc import Collection, Iterable, Sequence

from ..._cloud.client import Cloud
from ..._model.resource import Json
from ..._orphans.evidence import Evidence
from ..._orphans.restorer import Definition, NotRestored, Restored, Restorer, labels_of, request_of
from .record import PORT_GROUPS, PORT_IPS, FixedIp, Port, port_attributes


class PortRestorer(Restorer[Port]):
    def body(self, resource: Port, evidence: Evidence) -> Json:
        attributes = {key: value for key, value in port_attributes(resource).items() if key != "binding:profile"}
        return attributes | labels_of(resource) | {"network_id": resource.network_id}

    def is_possible(self, resource: Port, evidence: Evidence, going: Collection[str]) -> bool:
        return resource.network_id not in going

    def needs(self, body: Json) -> Iterable[str]:
        return list(body[PORT_GROUPS])

    def addresses(self, body: Json) -> Iterable[str]:
        return [fixed["ip_address"] for fixed in body[PORT_IPS]]

    def find(self, cloud: Cloud, definition: Definition, restored: Restored) -> Sequence[Port]:
        ports, body = cloud.neutron.ports, definition.body
        return ports.visible(id=[definition.id]) or ports.owned(
            network_id=body["network_id"], mac_address=body["mac_address"]
        )

    def request(self, cloud: Cloud, definition: Definition, restored: Restored) -> Json:
        neutron, body = cloud.neutron, definition.body
        network_id, wanted = body["network_id"], [FixedIp(**fixed) for fixed in body[PORT_IPS]]
        if not neutron.networks.visible(id=[network_id]):
            raise NotRestored("place_gone", f"was on network {network_id}, which no longer exists")
        subnets = {one.id: one for one in neutron.subnets.visible(id=[fixed.subnet_id for fixed in wanted])}
        rivals = neutron.ports.visible(network_id=network_id, fixed_ips=[f"ip_address={f.ip_address}" for f in wanted])
        for fixed in wanted:
            if fixed.subnet_id not in subnets:
                raise NotRestored("place_gone", f"was on subnet {fixed.subnet_id}, which no longer exists")
            if rival := next((port for port in rivals if fixed in port.fixed_ips), None):
                raise NotRestored("taken", f"had the address {fixed.ip_address}, which {rival} has now")
        groups = restored.present(neutron.groups, body[PORT_GROUPS])
        for key in (key for key in body[PORT_GROUPS] if key not in groups):
            restored.warnings.append(f"{definition} comes back without security group {key}, which no longer exists")
        # Neutron derives a SLAAC address from the MAC, and refuses to be given it.
        addresses = [{"subnet_id": f.subnet_id} if subnets[f.subnet_id].automatic else f._asdict() for f in wanted]
        with_groups = {PORT_GROUPS: list(groups.values())} if neutron.supports("security-group") else {}
        return request_of(definition) | {PORT_IPS: addresses} | with_groups
