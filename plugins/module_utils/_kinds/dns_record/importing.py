"""Declares the names that hold nothing but the addresses of one imported server, port or load balancer."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Collection, Sequence
from dataclasses import replace

from ..._importing.contents import ProjectContents
from ..._importing.naming import given, short
from ..._model.labels import description_as_tags
from ..._model.marks import Mark
from ..._model.resource import Json
from ..floating_ip.record import FloatingIp
from ..port.matching import leading_fixed_ip
from ..port.record import Port
from .record import DESCRIPTION_LENGTH, TYPES, DnsRecord


class RecordEntries:
    def __init__(self, project: ProjectContents) -> None:
        self._project, self._zones = project, {zone.id: zone for zone in project.dns_zones if zone.is_primary}
        self._by_value: dict[str, list[DnsRecord]] = defaultdict(list)
        for record in project.seen.all(DnsRecord):
            for value in record.values:
                self._by_value[value].append(record)
        # Of those that the entries so far manage.
        self.ids: set[str] = set()

    def of(
        self, mark: Mark, owner: str, port: Port, floating: FloatingIp | None, *, typed: bool = True
    ) -> list[Json | str] | None:
        """`floating` is the one that the declaration gives the port."""
        v4, v6 = (fixed and fixed.ip_address for fixed in (leading_fixed_ip(port.fixed_ips, v) for v in (4, 6)))
        floating = floating or next(iter(self._project.seen.on(FloatingIp, port.id)), None)
        held = {address for address in (v4, v6, floating and floating.name) if isinstance(address, str)}
        entries: list[Json | str] = []
        for name in sorted({record.name for address in held for record in self._by_value.get(address, ())}):
            sets = [one for one in self._project.seen.called(DnsRecord, name) if one.type in TYPES.values()]
            if not (sets and all([self._may_take(mark, one, sets, held) for one in sets])):  # noqa: C419 - each notes why
                continue
            self.ids.update(one.id for one in sets)
            zone, ttls = self._zones[sets[0].zone_id].name, {one.ttl for one in sets}
            label = "@" if name == zone else name.removesuffix(f".{zone}")
            kinds = "both" if len(sets) > 1 else sets[0].type
            entry = {
                "zone": zone,
                "name": None
                if label == owner and "." not in label
                else name
                if "." in label.removeprefix("*.")
                else label,
                "address": "primary" if floating and any(one.values == (v4,) for one in sets) else None,
                "type": kinds if typed and kinds != "A" else None,
                "ttl": ttls.pop() or None if len(ttls) == 1 else None,
            }
            entries.append(short(given(entry), "zone"))
        return entries or None

    def _may_take(self, mark: Mark, record: DnsRecord, namesakes: Sequence[DnsRecord], held: Collection[str]) -> bool:
        marked = replace(record, mark=mark, description=str(mark), tags=tuple(description_as_tags(record.description)))
        obstacle = None
        if any(len(one.values) != 1 or one.values[0] not in held or one.id in self.ids for one in namesakes):
            obstacle = (
                "its name also leads elsewhere, and a declaration gives a name one owner; keep it in your own code"
            )
        elif not all(self._project.is_free(one) and one.zone_id == record.zone_id in self._zones for one in namesakes):
            obstacle = "its name or its zone is not ours to take"
        elif len(marked.stored_description()) > DESCRIPTION_LENGTH:
            obstacle = "its description has no room for our mark; shorten it"
        return self._project.may_take(record, obstacle)
