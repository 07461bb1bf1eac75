"""Puts the declaration of an import together from the kinds' entries."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from itertools import chain
from typing import Any

from ..._base.errors import InputError
from ..._importing.contents import Declaration, ImportRequest, ProjectContents
from ..._importing.naming import free_name, given
from ..._kinds.dns_record.importing import RecordEntries
from ..._kinds.load_balancer.importing import TakenBalancers
from ..._kinds.network.importing import NetworkEntries
from ..._kinds.port.importing import PortEntries
from ..._kinds.port.taken import TakenPorts, nics_of
from ..._kinds.security_group.importing import GroupEntries
from ..._kinds.server.importing import ServerEntries
from ..._kinds.server.record import Server
from ..._model.marks import MAX_INSTANCE_LENGTH, Mark
from ..._model.resource import Json
from ..._model.state import CloudState
from ..._planning.request import ADOPT_ALL
from .reading import matching
from .skipped import skipped, why_skipped

_NOT_READ = (
    "The cloud does not show user data, scheduler hints, device tags or the order of a server's ports. Add what a new "
    "server would need before you adopt: what is declared then is taken to be what the server has."
)
_NO_STACKS = "Heat does not show this user its stacks. Take out whatever belongs to one, or two tools would manage it."


def describe_project(
    request: ImportRequest, project: ProjectContents, problems_of: Callable[[Json], Sequence[str]]
) -> Declaration:
    """`problems_of` is the parser of provision's options. What it would refuse is borrowed or left out."""
    withheld = dict(project.withheld)
    while True:
        declaration, parts = _draft(request, replace(project, withheld=withheld, passed_over={}))
        refused = {key: problems[0] for key, options in parts.items() if (problems := problems_of(options))}
        if not refused:
            break
        # What is withheld is in no later draft, so this ends.
        withheld |= {key: f"provision would refuse it ({problem})" for key, problem in refused.items()}
    declaration.defaults = {"adopt": ADOPT_ALL, **_hoist([entry.options for entry in declaration.instances])}
    return declaration


def _draft(request: ImportRequest, project: ProjectContents) -> tuple[Declaration, dict[str, Json]]:
    """With, by ID, the options that declare each server and each shared thing on its own."""
    seen, mark = project.seen, request.mark
    declaration = Declaration(mark.deployment, notes=[_NOT_READ, *([_NO_STACKS] if project.stacks is None else [])])
    servers = _chosen(request, project)
    taken = TakenPorts(project, servers)
    nics = {server.id: taken.primary_first(server) for server in servers}
    balancers, records = TakenBalancers(project, mark, nics), RecordEntries(project)
    groups = GroupEntries(project, mark, taken.port_ids)
    networks = NetworkEntries(project, mark, taken.port_ids | balancers.port_ids)
    ports = PortEntries(project, taken, groups, networks)
    describer = ServerEntries(project, ports)
    parts: dict[str, Json] = {}
    for server, name, by_id in _named(seen, mark, servers):
        declaration.instances.append(instance := describer.entry(server, name, by_id=by_id))
        primary = nics[server.id][0]
        names = records.of(mark.of(name), name, primary, taken.first_address(primary))
        instance.options.update(given({"member_of": balancers.member_of(server), "dns_records": names}))
        parts[server.id] = {"adopt": ADOPT_ALL, "instances": [instance.options]}
    in_front = (*ports.declared(records, mark), *balancers.declared(networks, records, mark))
    for option, resource, entry in (*networks.declared(), *groups.declared(), *in_front):
        declaration.shared.setdefault(option, []).append(entry)
        parts[resource.id] = {"adopt": ADOPT_ALL, option: [entry]}
    within = (taken.ids, networks.part_ids, describer.volume_ids, balancers.part_ids, records.ids)
    declaration.skipped = skipped(project, {*parts, *chain(*within)})
    return declaration, parts


def _named(seen: CloudState, mark: Mark, servers: Sequence[Server]) -> Iterator[tuple[Server, str, bool]]:
    """Each with its instance's name, and whether that is not enough to find it."""
    uses = Counter(server.name for server in seen.all(Server) if server.is_unclaimed)
    own = set(seen.instance_names(mark.deployment))
    taken, used = own | uses.keys(), set(own)
    for server in servers:
        if server.name not in used:
            taken.discard(server.name)
        name = free_name(server.name, taken, MAX_INSTANCE_LENGTH, "server")
        taken.add(server.name)
        used.add(server.name)
        yield server, name, name != server.name or uses[name] > 1


def _chosen(request: ImportRequest, project: ProjectContents) -> list[Server]:
    seen = project.seen
    everything = sorted(seen.all(Server), key=lambda server: (server.name, server.created, server.id))
    named = matching("servers", "server", request.servers or (), everything)
    asked = [server for server in everything if request.servers is None or server.id in named]
    servers = []
    for server in asked:
        obstacle = server.unmarkable and f"it cannot be adopted while it is {server.unmarkable}; import it after that"
        if project.may_take(server, obstacle or (None if nics_of(seen, server) else "it has no port of this project")):
            servers.append(server)
    if not servers:
        causes = (f"{server}: {why_skipped(project, server)}." for server in asked[:3])
        raise InputError([f"servers: there is none to import. {' '.join(causes)}".strip()])
    return servers


def _hoist(entries: Sequence[Json]) -> Json:
    """Take out of the entries what most of them say. An entry cannot take a default back, so all must have one."""
    defaults: Json = {}
    common: Any
    for option in (key for key in list(entries[0]) if key not in {"name", "id"} and all(key in e for e in entries)):
        values = [entry[option] for entry in entries]
        if option == "metadata":
            common = {k: v for k, v in values[0].items() if all(other.get(k) == v for other in values)}
            rests = [{k: v for k, v in value.items() if k not in common} or None for value in values]
        else:
            text, uses = Counter(map(repr, values)).most_common(1)[0]
            common = next(value for value in values if repr(value) == text) if uses > 1 else None
            rests = [None if value == common else value for value in values]
        if common not in (None, {}) and len(entries) > 1:
            defaults[option] = common
            for entry, rest in zip(entries, rests, strict=True):
                entry[option] = rest
                if rest is None:
                    del entry[option]
    return defaults
