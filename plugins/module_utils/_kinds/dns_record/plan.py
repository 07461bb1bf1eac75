"""Plans and writes the records of an instance or of a managed port."""

from __future__ import annotations

from collections.abc import Collection, Sequence
from dataclasses import replace
from functools import partial
from typing import NamedTuple

from ..._base.errors import Conflict, Unusable
from ..._engine.run import Run
from ..._model.plan import Change
from ..._model.resource import Json, Resource
from ..._planning.adoption import plan_adoption
from ..._planning.draft import Draft
from ..._planning.questions import DNS_ZONES, HAS_DESIGNATE, RECORDS_IN_ZONE
from ..port.record import PortSpec
from ..port.targets import Target, fixed_target, floating_target
from .record import DESCRIPTION_LENGTH, TYPES, DnsRecord, DnsRecordSpec, Zone, quota_name

OPTION = "dns_records"


def plan_records(plan: Draft, entries: Sequence[DnsRecordSpec], port: PortSpec) -> None:
    if entries and not plan.catalog.facts[HAS_DESIGNATE]:
        plan.complain(OPTION, "the cloud has no Designate")
        return
    for entry in entries:
        with plan.problems.blaming(plan.mark.instance, OPTION):
            zone, targets = _zone(plan, entry), [_target(plan, entry, port, one) for one in entry.versions or [None]]
            blank = DnsRecord(id="", name=entry.name or "", zone_id=zone.id, ttl=entry.ttl, mark=plan.mark)
            for target in targets:
                wanted = replace(blank, type=TYPES[target.version], description=str(plan.mark))
                _plan_record(plan, wanted, target, zone, {TYPES[other.version] for other in targets})


def _zone(plan: Draft, entry: DnsRecordSpec) -> Zone:
    zones = plan.catalog.facts[DNS_ZONES]
    zone = plan.catalog.find("zone", entry.zone, zones, Zone)
    if not zone.is_primary:
        raise Unusable(f"{zone.name} is a secondary zone, which takes no record")
    for other in zones:
        if len(other.name) > len(zone.name) and f".{entry.name}".endswith(f".{other.name}"):
            raise Unusable(f"{entry.name} is in the zone {other.name}; give that")
    return zone


def _target(plan: Draft, entry: DnsRecordSpec, port: PortSpec, version: int | None) -> Target:
    floating = floating_target(plan, port) if entry.address == "access" and version != 6 else None
    if not (target := floating or fixed_target(plan, port, version)):
        raise Unusable(
            f"{entry.name} needs an {f'IPv{version} ' * bool(version)}address, and the primary port has none"
        )
    return target


def _plan_record(plan: Draft, wanted: DnsRecord, target: Target, zone: Zone, types: Collection[str]) -> None:
    ref, subject = f"DNS record {wanted.name} {wanted.type}", f"DNS record {wanted.name}"
    _check_room(wanted)
    own = (r for r in plan.remaining(plan.marked(DnsRecord)) if r.zone_id == zone.id)
    found = next((record for record in own if (record.name, record.type) == (wanted.name, wanted.type)), None)
    found = found or _adopted(plan, ref, wanted, target, types)
    # An approval goes by these words, which must not change once the address is known.
    is_floating = target.floating_ref or (target.address and not target.subnet_id)
    after: Json = {"address": "the floating IP" if is_floating else "the fixed address"}
    if not found:
        plan.needs[quota_name(zone)] += 1
        shown = {"type": wanted.type, **after, **({"ttl": wanted.ttl} if wanted.ttl else {})}
        plan.add(subject, SetRecord(ref, wanted, target), Change.creation(DnsRecord, wanted.name, shown))
        return
    plan.existing.setdefault(ref, found)
    after = {} if found.values == (target.address,) else after
    after |= {"ttl": wanted.ttl} if wanted.ttl not in {None, found.ttl} else {}
    if after:
        before = {"address": ", ".join(found.values), "ttl": found.ttl}
        change = Change.update(found, {key: before[key] for key in after}, after)
        plan.foresee(found, values=(target.address,))
        plan.add(subject, SetRecord(ref, replace(found, ttl=wanted.ttl or found.ttl), target), change)
    elif found.status == "ERROR":
        plan.warnings.append(f"Designate has yet to get {found} to its name servers; ask the cloud's operator")


def _check_room(record: DnsRecord) -> None:
    if (excess := len(record.stored_description()) - DESCRIPTION_LENGTH) > 0:
        advice = "shorten the description that it has" if record.tags else "give the instance a shorter name"
        raise Unusable(f"the description of {record.name} is {excess} characters too short for our mark; {advice}")


def _adopted(plan: Draft, ref: str, wanted: DnsRecord, target: Target, types: Collection[str]) -> DnsRecord | None:
    """For one that we lack. Raises unless its name is free, or `adopt: all` takes it. Return it as it will be."""
    is_unresolved = wanted.zone_id in plan.catalog.unresolved
    listed = [] if is_unresolved else plan.catalog.facts[RECORDS_IN_ZONE.about(wanted.zone_id)]
    namesakes = (plan.state.get(DnsRecord, record.id) or record for record in listed if record.name == wanted.name)
    found = None
    for other in (r for r in namesakes if r.type in {*TYPES.values(), "CNAME"} and r.mark != plan.mark):
        if other.mark:
            owner = f"instance {other.mark.instance} of " * bool(other.mark.instance) + other.mark.deployment
            raise Unusable(f"{other} belongs to {owner}; take it off there in an earlier run")
        is_takeable = other.is_unclaimed and other.type in types and other.project_id == plan.catalog.facts.project_id
        if not (is_takeable and plan.adopts_all):
            advice = "adopt: all takes it over" if is_takeable else "delete it, or give another name"
            raise Unusable(f"{other}, of type {other.type}, exists and is not ours; {advice}")
        found = other if other.type == wanted.type else found
    if not found:
        return None
    if found.values != (target.address,):
        raise Unusable(f"adoption changes no record, and {found} holds {', '.join(found.values)}; delete it first")
    plan.existing[ref] = found
    _check_room(adopted := plan_adoption(plan, ref, found))
    return adopted


class SetRecord(NamedTuple):
    ref: str
    # Without an ID it is made.
    wanted: DnsRecord
    target: Target

    def apply(self, run: Run) -> None:
        designate = run.cloud.designate
        wanted = replace(self.wanted, values=(self.target.resolved(run).ip_address,))
        if wanted.id:
            if (old := designate.record(wanted)).mark != run.mark:
                raise Conflict("it has changed hands since it was examined")
            run.undo.append(partial(_set_back, run, old))
            run.resources[self.ref] = designate.update(wanted, records=wanted.values, ttl=wanted.ttl)
        else:
            with run.creating(DnsRecord):
                run.record(self.ref, designate.create(wanted))
        # Another run may have looked for records just before this one was written, and released the address.
        self.target.resolved(run)
        if wanted.id:
            with run.idle():
                designate.await_name_servers(wanted.zone_id)


def _set_back(run: Run, old: DnsRecord) -> None:
    """But not to an address that the run has released since."""
    designate, deleted = run.cloud.designate, filter(None, (run.state.get(Resource, key) for key in run.deleted))
    if any({*old.values} & {*resource.addresses} for resource in deleted):
        designate.remove(old)
    else:
        designate.update(old, records=old.values, ttl=old.ttl)
    designate.await_name_servers(old.zone_id)
