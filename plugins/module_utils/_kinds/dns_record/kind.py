"""How DNS records are listed, edited and deleted."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from contextlib import suppress

from ..._base.errors import Conflict
from ..._cloud.client import Cloud
from ..._engine.kind import Blockers, Reader, Reasons, Users
from ..._model.labels import Labels
from ..._model.resource import Json
from ..._model.state import CloudState
from ..._orphans.swept_kind import SweptKind
from ..._planning.draft import Draft
from ..._planning.publishing_kind import PublishingKind
from ..._planning.request import InstanceSpec
from ..._schema.sections import repeated
from ..port.record import PortSpec
from .options import DNS_RECORDS, with_names
from .plan import plan_records
from .record import DnsRecord, DnsRecordSpec


class DnsRecords(PublishingKind[DnsRecord], SweptKind[DnsRecord]):
    record = DnsRecord
    option, result = DNS_RECORDS, "dns_records"

    def listed(self, cloud: Cloud, deployment: str | None, marks: list[str] | None) -> list[DnsRecord]:
        return [record for record in cloud.designate.records(deployment) if record.mark]

    def reread(self, reader: Reader, ids: list[str]) -> list[DnsRecord]:
        return reader.cloud.designate.records()

    def read_users(self, reader: Reader, resources: Sequence[DnsRecord], reasons: Reasons) -> Users:
        return Users()

    def blockers(self, resources: Sequence[DnsRecord], reasons: Reasons, state: CloudState) -> Blockers:
        return iter(())

    def delete(self, cloud: Cloud, resource: DnsRecord) -> None:
        cloud.designate.remove(resource)
        cloud.designate.await_name_servers(resource.zone_id)

    def restore(self, cloud: Cloud, resource: DnsRecord) -> None:
        with suppress(Conflict):
            cloud.designate.create(resource)

    def relabel(self, cloud: Cloud, resource: DnsRecord, labels: Labels) -> DnsRecord:
        """Its tags are stored only with a mark."""
        after = labels.applied_to(resource)
        if labels.description is None:
            return after
        return cloud.designate.update(resource, description=after.stored_description() or None)

    def completed(self, entries: tuple[DnsRecordSpec, ...], owner: str) -> tuple[DnsRecordSpec, ...]:
        return with_names(entries, owner)

    def conflicts(self, entries: Sequence[DnsRecordSpec]) -> Iterator[str]:
        for name in repeated(entry.name for entry in entries):
            yield f"{name} is given more than once, and a name has one owner; type: both gives it A and AAAA"

    def plan(self, plan: Draft, owner: InstanceSpec | PortSpec) -> None:
        plan_records(plan, self.entries(owner), owner.primary if isinstance(owner, InstanceSpec) else owner)

    def describe(self, resource: DnsRecord) -> Json:
        return {"type": resource.type, "addresses": list(resource.values)}
