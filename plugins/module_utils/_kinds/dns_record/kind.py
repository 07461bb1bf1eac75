"""How DNS records are listed, edited and deleted."""

from __future__ import annotations

from collections.abc import Collection, Iterator, Sequence
from contextlib import suppress

from ..._base.errors import Conflict
from ..._cloud.client import Cloud
from ..._engine.kind import Blockers, Reader, Reasons, Users
from ..._model.deletion import Blocker
from ..._model.labels import Labels
from ..._model.notice import has_room_for_a_notice, with_notice
from ..._model.resource import Json, Resource
from ..._model.state import CloudState
from ..._orphans.evidence import Evidence
from ..._orphans.swept_kind import SweptKind
from ..._planning.draft import Draft
from ..._planning.publishing_kind import PublishingKind
from ..._planning.request import InstanceSpec
from ..._schema.sections import repeated
from ..port.record import Port, PortSpec
from .options import DNS_RECORDS, with_names
from .orphans import held_in_its_project, read_needs
from .plan import plan_records
from .record import DESCRIPTION_LENGTH, TYPES, DnsRecord, DnsRecordSpec
from .restoring import RecordRestorer


class DnsRecords(PublishingKind[DnsRecord], SweptKind[DnsRecord]):
    record = DnsRecord
    option, result = DNS_RECORDS, "dns_records"
    must_be_named = True
    restorer = RecordRestorer()

    def listed(self, cloud: Cloud, deployment: str | None, marks: list[str] | None) -> list[DnsRecord]:
        return [record for record in cloud.designate.records(deployment) if record.mark]

    def reread(self, reader: Reader, ids: list[str]) -> list[DnsRecord]:
        return reader.cloud.designate.records()

    def read_users(self, reader: Reader, resources: Sequence[DnsRecord], reasons: Reasons) -> Users:
        return Users()

    def blockers(self, resources: Sequence[DnsRecord], reasons: Reasons, state: CloudState) -> Blockers:
        return iter(())

    def read_when_named(self, cloud: Cloud) -> Sequence[Resource]:
        return cloud.designate.records()

    def read_needs(self, cloud: Cloud, resources: Sequence[DnsRecord]) -> dict[str, Blocker | None]:
        return read_needs(cloud, resources)

    def is_candidate(self, resource: DnsRecord, named: Collection[str]) -> bool:
        return bool(resource.mark) or resource.kind in named

    def is_selectable(self, resource: DnsRecord, keys: Collection[str], *, server_gone: bool) -> bool:
        is_meant = resource.type not in {"SOA", "NS"} if "project_gone" in keys else resource.type in TYPES.values()
        return bool(resource.mark) or ("kind" in keys and is_meant)

    def orphan_blockers(self, resources: Sequence[DnsRecord], evidence: Evidence) -> Blockers:
        others = [record for record in resources if not record.mark]
        if evidence.project_gone:
            return held_in_its_project(others, evidence)
        return ((record.id, evidence.need_of(record)) for record in others)

    def notice_obstacle(self, resource: DnsRecord, evidence: Evidence) -> str | None:
        if not (resource.mark or evidence.is_admins):
            return "may be meant for another project's address, which only an admin sees"
        has_room = has_room_for_a_notice(resource.stored_description(), DESCRIPTION_LENGTH)
        return None if has_room else "has no room for a notice in its description"

    def put_notice(self, cloud: Cloud, resource: DnsRecord, old: Collection[str], new: str | None) -> None:
        now = cloud.designate.record(resource)
        cloud.designate.update(now, description=with_notice(now.stored_description(), new) or None)

    def why_unused(self, resource: DnsRecord, port: Port | None) -> tuple[str, str]:
        return "dangling", "names an address of the cloud that the project does not hold"

    def particulars(self, resource: DnsRecord, evidence: Evidence) -> str:
        return f"{resource.type} {', '.join(resource.values)}"

    def create(self, cloud: Cloud, body: Json) -> DnsRecord:
        return cloud.designate.create(DnsRecord(id="", **body))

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
