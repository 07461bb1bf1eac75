"""Makes a deleted trunk again, on the ports that are there."""

from __future__ import annotations

from collections.abc import Collection, Sequence

from ..._cloud.client import Cloud
from ..._model.resource import Json
from ..._orphans.evidence import Evidence
from ..._orphans.restorer import Definition, NotRestored, Restored, Restorer, labels_of, request_of
from .record import Trunk


class TrunkRestorer(Restorer[Trunk]):
    def body(self, resource: Trunk, evidence: Evidence) -> Json:
        subports = [subport._asdict() for subport in resource.subports]
        return {"name": resource.name, "port_id": resource.port_id, "sub_ports": subports, **labels_of(resource)}

    def is_possible(self, resource: Trunk, evidence: Evidence, going: Collection[str]) -> bool:
        return not ((parent := evidence.port_of(resource)) and parent.network_id in going)

    def needs(self, body: Json) -> list[str]:
        return [body["port_id"], *(subport["port_id"] for subport in body["sub_ports"])]

    def find(self, cloud: Cloud, definition: Definition, restored: Restored) -> Sequence[Trunk]:
        parent = restored.ids.get(definition.body["port_id"], definition.body["port_id"])
        return cloud.neutron.trunks.visible(port_id=parent)

    def request(self, cloud: Cloud, definition: Definition, restored: Restored) -> Json:
        body = definition.body
        ports = restored.present(cloud.neutron.ports, self.needs(body))
        if body["port_id"] not in ports:
            raise NotRestored("place_gone", f"was on port {body['port_id']}, which is not back")
        for key in (key for key in self.needs(body) if key not in ports):
            restored.warnings.append(f"{definition} comes back without subport {key}, which is not back")
        subports = [one | {"port_id": ports[one["port_id"]]} for one in body["sub_ports"] if one["port_id"] in ports]
        return request_of(definition) | {"port_id": ports[body["port_id"]], "sub_ports": subports}
