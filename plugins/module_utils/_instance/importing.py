"""From a project as it is, to the declaration whose adoption writes nothing but marks."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from typing import Any

from .._base.errors import InputError
from .._base.parallel import together
from .._base.words import did_you_mean, glob
from .._cloud.client import Cloud
from .._cloud.heat import stacks_by_resource
from .._importing.contents import Declaration, ImportRequest, ProjectContents
from .._importing.naming import free_name
from .._kinds.floating_ip.record import FloatingIp
from .._kinds.network.importing import NetworkEntries
from .._kinds.network.record import Network
from .._kinds.port.importing import PortEntries, nics_of, trunk_of
from .._kinds.router.record import NETWORKING, Interface
from .._kinds.security_group.importing import GroupEntries
from .._kinds.security_group.record import SecurityGroup
from .._kinds.server.importing import ServerEntries
from .._kinds.server.record import Server
from .._kinds.trunk.record import Trunk
from .._kinds.volume.record import Volume
from .._model.labels import description_as_tags
from .._model.marks import MAX_INSTANCE_LENGTH, MAX_TAGS
from .._model.resource import Json, Resource
from .._model.state import CloudState
from .._planning.request import ADOPT_ALL
from .reading.observe import Scope, observe

_NOT_READ = (
    "The cloud does not show user data, scheduler hints, device tags or the order of a server's ports. Add what a new "
    "server would need before you adopt: what is declared then is taken to be what the server has."
)
_NO_STACKS = "Heat does not show this user its stacks. Take out whatever belongs to one, or two tools would manage it."


def read_project(cloud: Cloud) -> ProjectContents:
    neutron = cloud.neutron
    readers: dict[str, Any] = {
        "seen": lambda: observe(cloud, Scope(None, extra=NETWORKING)),
        "networks": neutron.networks.visible,
        "subnets": neutron.subnets.visible,
        "images": cloud.glance.images,
        "qos_policies": neutron.qos_policies.visible,
        "server_groups": cloud.nova.server_groups,
        "zones": cloud.nova.zones,
        "default_rules": neutron.default_rules,
        "stacks": cloud.heat.stacks_if_allowed,
    }
    found = dict(zip(readers, together(*readers.values()), strict=True))
    seen = found["seen"]
    if len(found.pop("zones")) > 1:
        pinned = {server.id: server.pinned_zone for server in cloud.nova.showing_placement().servers()}
        seen = found["seen"] = seen.having(replace(s, pinned_zone=pinned.get(s.id)) for s in seen.all(Server))
    networks = [network.id for network in seen.all(Network)]
    shared = neutron.groups_shared_with_others([*networks, *(group.id for group in seen.all(SecurityGroup))])
    return ProjectContents(**found, neighbours=neutron.ports.visible(network_id=networks), shared_ids=frozenset(shared))


def describe_project(
    request: ImportRequest, project: ProjectContents, problems_of: Callable[[Json], Sequence[str]]
) -> Declaration:
    """`problems_of` is the parser of provision's options. What it would refuse is borrowed or left out."""
    withheld = dict(_not_adoptable(project))
    while True:
        declaration, parts = _draft(request, replace(project, withheld=withheld))
        refused = {key: problems[0] for key, options in parts.items() if (problems := problems_of(options))}
        if not refused:
            break
        # What is withheld is in no later draft, so this ends.
        withheld |= {key: f"provision would refuse it ({problem})" for key, problem in refused.items()}
    declaration.defaults = {"adopt": ADOPT_ALL, **_hoist([entry.options for entry in declaration.instances])}
    return declaration


def _not_adoptable(project: ProjectContents) -> Iterator[tuple[str, str]]:
    for resource in project.seen.resources:
        # One more tag backs the mark up.
        tags = len(resource.tags) + len(description_as_tags(resource.description)) + 1
        if tags > MAX_TAGS and not isinstance(resource, (Server, Volume)):
            yield resource.id, "its tags have no room for its description, which the mark would replace"
    for key, stack in stacks_by_resource(project.stacks or ()).items():
        yield key, f"it belongs to Heat stack {stack}"


def _draft(request: ImportRequest, project: ProjectContents) -> tuple[Declaration, dict[str, Json]]:
    """With, by ID, the options that declare each server and each shared thing on its own."""
    seen, mark = project.seen, request.mark
    declaration = Declaration(mark.deployment, notes=[_NOT_READ, *([_NO_STACKS] if project.stacks is None else [])])
    servers = _chosen(request, project, declaration.notes)
    nics = [nic for server in servers for nic in nics_of(seen, server) if project.is_free(nic)]
    port_ids = {port.id for nic in nics for port in (nic, *(sub for _, sub in trunk_of(project, nic)[1]))}
    groups, networks = GroupEntries(project, mark, port_ids), NetworkEntries(project, mark, port_ids)
    parts: dict[str, Json] = {}
    describer = ServerEntries(project, PortEntries(project, groups, networks))
    uses = Counter(server.name for server in seen.all(Server) if server.is_unclaimed)
    own = set(seen.instance_names(mark.deployment))
    taken, used = own | uses.keys(), set(own)
    for server in servers:
        if server.name not in used:
            taken.discard(server.name)
        name = free_name(server.name, taken, MAX_INSTANCE_LENGTH, "server")
        taken.add(server.name)
        used.add(server.name)
        declaration.instances.append(describer.entry(server, name, by_id=name != server.name or uses[name] > 1))
        parts[server.id] = {"adopt": ADOPT_ALL, "instances": [declaration.instances[-1].options]}
    for option, resource, entry in (*networks.declared(), *groups.declared()):
        declaration.shared.setdefault(option, []).append(entry)
        parts[resource.id] = {"adopt": ADOPT_ALL, option: [entry]}
    declaration.notes += [
        f"{resource} is not adopted, since {project.withheld[resource.id]}."
        for resource in _used_by(seen, servers)
        if resource.is_unclaimed and resource.id in project.withheld
    ]
    return declaration, parts


def _used_by(seen: CloudState, servers: Sequence[Server]) -> list[Resource]:
    ports = [port for server in servers for port in nics_of(seen, server)]
    ids = {key for server in servers for key in server.volume_ids}
    for port in ports:
        ids |= {port.id, *port.place_ids}
        ids |= {held.id for held in (*seen.on(FloatingIp, port.id), *seen.on(Trunk, port.id))}
    ids |= {interface.router_id for interface in seen.all(Interface) if interface.network_id in ids}
    return sorted((resource for resource in seen.resources if resource.id in ids), key=str)


def _chosen(request: ImportRequest, project: ProjectContents, notes: list[str]) -> list[Server]:
    seen = project.seen
    if seen.cell_down:
        raise InputError(["a cell of Nova is down, so it cannot be told what the project's servers share"])
    everything = sorted(seen.all(Server), key=lambda server: (server.name, server.created, server.id))
    matches = {
        p: [s for s in everything if p in {s.id, s.name} or glob(p).match(s.name)] for p in request.servers or ()
    }
    if unmatched := [pattern for pattern, found in matches.items() if not found]:
        names = [server.name for server in everything]
        raise InputError(f"servers: {p!r} matches no server{did_you_mean(p, names)}" for p in unmatched)
    asked = {server.id for found in matches.values() for server in found}
    servers, left_out = [], []
    for server in (s for s in everything if s.id in asked or (request.servers is None and s.is_unclaimed)):
        if not server.is_unclaimed:
            left_out.append(f"{server} is left out, since it is managed already.")
        elif server.id in project.withheld:
            left_out.append(f"{server} is left out, since {project.withheld[server.id]}.")
        elif server.unmarkable:
            left_out.append(f"{server} is left out, since it cannot be adopted while it is {server.unmarkable}.")
        elif not nics_of(seen, server):
            left_out.append(f"{server} is left out, since it has no port of this project.")
        else:
            servers.append(server)
    if not servers:
        raise InputError([f"servers: there is none to import. {' '.join(left_out[:3])}".strip()])
    notes += left_out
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
