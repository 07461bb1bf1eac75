"""Designate: zones, and the record sets in them."""

from __future__ import annotations

import re
import time
from collections.abc import Collection
from ipaddress import ip_address

from .._kinds.dns_record.record import TYPES, DnsRecord, Zone, quota_name
from .._model.marks import Mark
from .._model.notice import split_notices
from .._model.resource import Json, Quota, timestamp
from .service import Query, Service

# A zone that others keep changing is never at rest.
PUBLISHING_SECONDS = 60


class Designate(Service):
    title = "Designate"
    catalog_type = "dns"
    version_path = "/v2"

    def headers(self) -> dict[str, str]:
        if not self.other:
            return {}
        return {"X-Auth-Sudo-Project-ID": self.other.id} if self.other.id else {"X-Auth-All-Projects": "true"}

    def zones(self) -> list[Zone]:
        """The project's, and those that are shared with it."""
        return [
            Zone(
                id=raw["id"],
                name=_plain(raw["name"]),
                project_id=raw["project_id"],
                is_primary=raw["type"] == "PRIMARY",
                is_pending=raw["status"] == "PENDING",
            )
            for raw in (self.listing("/zones", "zones", {"limit": "max"}) if self.available else ())
        ]

    def records(self, deployment: str | None = None) -> list[DnsRecord]:
        """The project's, or at least those of one deployment."""
        # In a filter, other characters may be wildcards or escapes.
        query = {"description": str(Mark(re.sub(r"[^\w.-]", "*", deployment))) + "*"} if deployment else {}
        return self._records("/recordsets", query) if self.available else []

    def records_in(self, zone_id: str, **filters: str) -> list[DnsRecord]:
        """Of any project."""
        return self._records(f"/zones/{zone_id}/recordsets", filters)

    def _records(self, path: str, query: Query) -> list[DnsRecord]:
        listed = self.listing(path, "recordsets", {**query, "limit": "max"})
        return [_record(raw) for raw in listed if raw.get("action") != "DELETE"]

    def record(self, seen: DnsRecord) -> DnsRecord:
        return _record(self.request("GET", _path(seen)))

    def create(self, record: DnsRecord) -> DnsRecord:
        body = {"name": record.name + ".", "type": record.type, "description": record.stored_description() or None}
        path = f"/zones/{record.zone_id}/recordsets"
        return _record(self.request("POST", path, body | {"records": record.values, "ttl": record.ttl}))

    def update(self, record: DnsRecord, **fields: object) -> DnsRecord:
        return _record(self.request("PUT", _path(record), fields))

    def remove(self, record: DnsRecord) -> None:
        self.delete(_path(record))

    def await_name_servers(self, zone_id: str) -> None:
        """Designate shows a change before they know of it."""
        ends = time.monotonic() + PUBLISHING_SECONDS
        for zones in self.shared_poll("zones", lambda _: self.zones()).listings("waiting for the name servers"):
            if time.monotonic() > ends or not any(zone.id == zone_id and zone.is_pending for zone in zones):
                return

    def quotas(self, names: Collection[str]) -> dict[str, Quota]:
        """A zone's limits are its owner's, and Designate shows no use."""
        if not any(name.startswith(quota_name(Zone(id="", name=""))) for name in names):
            return {}
        limits, quotas = self.request("GET", f"/quotas/{self.project_id}"), {}
        for zone in (z for z in self.zones() if quota_name(z) in names and z.project_id == self.project_id):
            sets = self.records_in(zone.id)
            records = sum(len(one.values) for one in sets if not one.comes_with_a_zone([zone.name]))
            both = (Quota(len(sets), limits["zone_recordsets"]), Quota(records, limits["zone_records"]))
            quotas[quota_name(zone)] = min(both, key=lambda quota: (quota.limit < 0, quota.limit - quota.used))
        return quotas


def _path(record: DnsRecord) -> str:
    return f"/zones/{record.zone_id}/recordsets/{record.id}"


def _plain(name: str) -> str:
    return name.lower().removesuffix(".")


def _record(raw: Json) -> DnsRecord:
    is_address, (description, notices) = raw["type"] in TYPES.values(), split_notices(raw["description"] or "")
    record = DnsRecord(
        id=raw["id"],
        name=_plain(raw["name"]),
        project_id=raw["project_id"],
        created=timestamp(raw["created_at"]),
        updated=timestamp(raw["updated_at"] or raw["created_at"]),
        zone_id=raw["zone_id"],
        type=raw["type"],
        values=tuple(sorted(str(ip_address(value)) if is_address else value for value in raw["records"])),
        ttl=raw["ttl"],
        status=raw["status"],
        described_notices=notices,
    )
    return record.described_as(description)
