"""Allocates a released address again. By default, Neutron lets only an admin choose one."""

from __future__ import annotations

from collections.abc import Collection, Iterable, Sequence

from ..._cloud.client import Cloud
from ..._model.resource import Json
from ..._orphans.evidence import Evidence
from ..._orphans.restorer import Definition, NotRestored, Restored, Restorer, labels_of, request_of
from .record import FloatingIp


class AddressRestorer(Restorer[FloatingIp]):
    def body(self, resource: FloatingIp, evidence: Evidence) -> Json:
        return {
            "floating_ip_address": resource.name,
            "floating_network_id": resource.network_id,
            "port_id": resource.port_id,
            "fixed_ip_address": resource.fixed_address,
            **resource.settings,
            **labels_of(resource),
        }

    def is_possible(self, resource: FloatingIp, evidence: Evidence, going: Collection[str]) -> bool:
        return evidence.is_admins

    def needs(self, body: Json) -> list[str]:
        return [body["port_id"]] if body["port_id"] else []

    def addresses(self, body: Json) -> Iterable[str]:
        return [body["floating_ip_address"]]

    def _holders(self, cloud: Cloud, body: Json) -> list[FloatingIp]:
        return cloud.neutron.floating_ips.visible(
            **{key: body[key] for key in ("floating_ip_address", "floating_network_id")}
        )

    def find(self, cloud: Cloud, definition: Definition, restored: Restored) -> Sequence[FloatingIp]:
        body = definition.body
        same = (one for one in self._holders(cloud, body) if one.project_id == definition.project_id)
        return [one for one in same if one.id == definition.id or one.description == body["description"]]

    def request(self, cloud: Cloud, definition: Definition, restored: Restored) -> Json:
        body = definition.body
        for rival in self._holders(cloud, body):
            raise NotRestored("taken", f"has been allocated again, as {rival.id} of project {rival.project_id}")
        ports = restored.present(cloud.neutron.ports, self.needs(body))
        if ports:
            return request_of(definition) | {"port_id": ports[body["port_id"]]}
        if body["port_id"]:
            restored.warnings.append(f"{definition} comes back on no port, since {body['port_id']} is not back")
        return request_of(definition, "port_id", "fixed_ip_address")
