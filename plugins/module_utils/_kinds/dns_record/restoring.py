"""Makes a deleted record set again, unless it would lead to a stranger."""

from __future__ import annotations

from collections.abc import Sequence

from ..._base.errors import NotFound
from ..._cloud.client import Cloud
from ..._model.resource import Json
from ..._orphans.evidence import Evidence
from ..._orphans.restorer import Definition, NotRestored, Restored, Restorer
from .orphans import public_holders
from .record import TYPES, DnsRecord


class RecordRestorer(Restorer[DnsRecord]):
    def body(self, resource: DnsRecord, evidence: Evidence) -> Json:
        return {
            "name": resource.name,
            "zone_id": resource.zone_id,
            "type": resource.type,
            "values": list(resource.values),
            "ttl": resource.ttl,
            "description": resource.stored_description(),
        }

    def _namesakes(self, cloud: Cloud, body: Json) -> list[DnsRecord]:
        try:
            records = cloud.designate.records_in(body["zone_id"], name=body["name"] + ".", type=body["type"])
        except NotFound:
            raise NotRestored("place_gone", f"was in zone {body['zone_id']}, which no longer exists") from None
        return [record for record in records if record.name == body["name"]]

    def find(self, cloud: Cloud, definition: Definition, restored: Restored) -> Sequence[DnsRecord]:
        found = self._namesakes(cloud, definition.body)
        return [one for one in found if one.id == definition.id or list(one.values) == definition.body["values"]]

    def request(self, cloud: Cloud, definition: Definition, restored: Restored) -> Json:
        body = definition.body
        for rival in self._namesakes(cloud, body):
            raise NotRestored("taken", f"has been written again, and now names {', '.join(rival.values)}")
        for value in restored.lost.intersection(body["values"]):
            raise NotRestored("taken", f"names {value}, which is not back")
        for value, holder in public_holders(cloud, body["values"] if body["type"] in TYPES.values() else ()).items():
            if holder and holder.project_id != definition.project_id:
                raise NotRestored("taken", f"names {value}, which {holder} of another project has now")
        return body
