"""Reads what `holds` needs to judge one batch."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace

from .._kinds.lookout import Lookout
from .._kinds.port_uses import read_uses
from .._kinds.registry import KINDS
from .._model.doomed import Doomed, Leftover, MadeByThisRun, Orphan
from .._model.records import Port, Resource, Server
from .._model.snapshot import Hold, Snapshot


def reread(look: Lookout, resources: Sequence[Resource]) -> list[Resource]:
    """Those that still exist. All are of one kind."""
    ids = [resource.id for resource in resources]
    return [found for found in KINDS[type(resources[0])].reread(look, ids) if found and found.id in ids]


def look_around(look: Lookout, doomed: Sequence[Doomed], records: Sequence[Resource]) -> Snapshot:
    """`records` are the doomed, as they are now."""
    serving = {key for item in doomed for key in item.why.serving}
    around = KINDS[type(records[0])].surroundings(look, records, serving)
    marks = sorted({str(item.resource.mark) for item in doomed if isinstance(item.why, Leftover)})
    everything = (*_kin(look, doomed), *look.cloud.neutron.ports.owned(description=marks), *around.users, *records)
    return Snapshot(
        project_id=look.cloud.project_id,
        now=look.cloud.nova.now(),
        records={found.id: look.foreseen.get(found.id, found) for found in everything},
        leaving=look.leaving,
        unknown_to_nova=look.unknown_to_nova,
        seen_going=look.seen_going,
        rules=around.rules,
        shared_group_ids=around.shared_group_ids,
        volume_snapshots=around.volume_snapshots or {},
        port_uses=_port_uses(look, doomed, (*around.users, *records)),
    )


def _port_uses(look: Lookout, doomed: Sequence[Doomed], records: Sequence[Resource]) -> dict[str, Hold]:
    """Of the doomed ports and those beneath the doomed, but for what goes with its instance or is rolled back."""
    at_stake = {
        getattr(item.resource, "port_id", item.resource.id)
        for item in doomed
        if isinstance(item.why, Orphan) or not (item.instance or isinstance(item.why, MadeByThisRun))
    }
    ports = [record for record in records if isinstance(record, Port) and record.id in at_stake]
    project = look.cloud.neutron.other
    return read_uses(look.cloud, ports, [project.id] if project and project.is_gone else [])


def _kin(look: Lookout, doomed: Sequence[Doomed]) -> list[Server]:
    """The servers of the doomed's own instances, or for what a deployment shares, all of its servers."""
    nova = look.cloud.nova
    marks = {item.resource.mark for item in doomed if item.why.needs_servers and item.resource.mark}
    kin: list[Server] = []
    for shared in {mark.shared for mark in marks}:
        names = {key: name for key, name in nova.names(shared).items() if key not in look.leaving}
        if names and shared in marks:
            kin += [replace(s, mark=shared.of(s.name)) for s in nova.servers(shared.server_tag) if s.id in names]
        else:
            kin += filter(None, (nova.server(key) for key, name in names.items() if shared.of(name) in marks))
    return kin
