"""From a project as it is, to the declaration whose adoption writes nothing but marks."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from typing import Any

from .._base.errors import InputError
from .._base.words import did_you_mean, glob
from .._model.infrastructure import Interface
from .._model.labels import description_as_tags
from .._model.marks import BOOT_VOLUME, MAX_INSTANCE_LENGTH, MAX_TAGS, PREFIX
from .._model.observation import Observation
from .._model.project import Declaration, Entry, ImportRequest, Project, stacks_by_resource
from .._model.records import FloatingIp, Json, Resource, Server, Trunk, Volume
from .._model.spec import ADOPT_ALL
from .groups import Groups
from .naming import References, free_name, given, is_sayable, said, said_verbatim, users_tags
from .networks import Networks
from .ports import Ports, nics_of, trunk_of

MAX_VOLUME_NAME = 60
_NOT_READ = (
    "The cloud does not show user data, scheduler hints, device tags or the order of a server's ports. Add what a new "
    "server would need before you adopt: what is declared then is taken to be what the server has."
)
_NO_STACKS = "Heat does not show this user its stacks. Take out whatever belongs to one, or two tools would manage it."


def declare(request: ImportRequest, project: Project, problems_of: Callable[[Json], Sequence[str]]) -> Declaration:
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


def _not_adoptable(project: Project) -> Iterator[tuple[str, str]]:
    for resource in project.seen.resources:
        # One more tag backs the mark up.
        tags = len(resource.tags) + len(description_as_tags(resource.description)) + 1
        if tags > MAX_TAGS and not isinstance(resource, (Server, Volume)):
            yield resource.id, "its tags have no room for its description, which the mark would replace"
    for key, stack in stacks_by_resource(project.stacks or ()).items():
        yield key, f"it belongs to Heat stack {stack}"


def _draft(request: ImportRequest, project: Project) -> tuple[Declaration, dict[str, Json]]:
    """With, by ID, the options that declare each server and each shared thing on its own."""
    seen, mark = project.seen, request.mark
    declaration = Declaration(mark.deployment, notes=[_NOT_READ, *([_NO_STACKS] if project.stacks is None else [])])
    servers = _chosen(request, project, declaration.notes)
    nics = [nic for server in servers for nic in nics_of(seen, server) if project.is_free(nic)]
    port_ids = {port.id for nic in nics for port in (nic, *(sub for _, sub in trunk_of(project, nic)[1]))}
    groups, networks = Groups(project, mark, port_ids), Networks(project, mark, port_ids)
    parts: dict[str, Json] = {}
    describer = _Servers(project, Ports(project, groups, networks))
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


def _used_by(seen: Observation, servers: Sequence[Server]) -> list[Resource]:
    ports = [port for server in servers for port in nics_of(seen, server)]
    ids = {key for server in servers for key in server.volume_ids}
    for port in ports:
        ids |= {port.id, port.network_id, *port.security_groups, *(fixed.subnet_id for fixed in port.fixed_ips)}
        ids |= {held.id for held in (*seen.on(FloatingIp, port.id), *seen.on(Trunk, port.id))}
    ids |= {interface.router_id for interface in seen.all(Interface) if interface.network_id in ids}
    return sorted((resource for resource in seen.resources if resource.id in ids), key=str)


def _chosen(request: ImportRequest, project: Project, notes: list[str]) -> list[Server]:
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


class _Servers:
    def __init__(self, project: Project, ports: Ports) -> None:
        self._project, self._seen, self._ports = project, project.seen, ports
        self._images, self._volumes = References(project.images), References(project.seen.all(Volume))
        groups = References(project.server_groups)
        self._server_groups = {key: groups[group.id] for group in project.server_groups for key in group.members}

    def entry(self, server: Server, name: str, *, by_id: bool) -> Entry:
        root = self._seen.root_volume(server)
        image_id = server.image_id or (root.image_id if root else "")
        attached = sorted(
            filter(None, (self._seen.get(Volume, key) for key in server.volume_ids)), key=lambda v: (v.device, v.id)
        )
        taken = {BOOT_VOLUME}
        options = {
            "name": name,
            "id": server.id if by_id else None,
            "image": self._images[image_id] if image_id else None,
            "flavor": said(server.flavor_name),
            "key_name": said(server.key_name or ""),
            "availability_zone": said(server.pinned_zone or ""),
            "server_group": self._server_groups.get(server.id),
            "config_drive": server.config_drive or None,
            "description": said_verbatim(server.description),
            "metadata": _metadata(server) or None,
            "tags": users_tags(server),
            **self._ports.of(server, name),
            "boot_volume": root and self._volume(root, name, attached, None),
            "volumes": [self._volume(volume, name, attached, taken) for volume in attached if volume != root] or None,
        }
        return Entry(given(options), list(self._notes(server, name, image_id, attached)))

    def _volume(self, volume: Volume, instance: str, attached: Sequence[Volume], taken: set[str] | None) -> Json:
        """`taken` has the names of the instance's other volumes, and is None for its boot volume."""
        if not self._project.is_free(volume) or len(volume.server_ids) > 1:
            return {"existing": self._volumes[volume.id]}
        name = (
            BOOT_VOLUME
            if taken is None
            else free_name(volume.name.removeprefix(f"{instance}-"), taken, MAX_VOLUME_NAME, "data")
        )
        # Adoption takes the root volume for boot_volume, whatever it is called.
        identity = (
            {} if taken is None and not volume.name else References(attached).identify(volume, f"{instance}-{name}")
        )
        contents = {
            "size": volume.size,
            "type": said(volume.type),
            "description": said(volume.description),
            "keep": True,
        }
        return given({"name": None if taken is None else name, **identity, **contents})

    def _notes(self, server: Server, name: str, image_id: str, attached: Sequence[Volume]) -> Iterator[str]:
        if name != server.name:
            yield f"In the cloud it stays {server.name!r}, which is taken or cannot be an instance's name."
        if image_id and not any(image.id == image_id for image in self._project.images):
            yield "Its image is deleted or hidden. A new server would need another."
        for volume in attached:
            if volume.id in server.transient_volume_ids:
                yield f"Nova would delete {volume} with the server, so teardown refuses while it has keep: true."


def _metadata(server: Server) -> dict[str, str]:
    """Any other key stays on the server undeclared, as someone else's."""
    keys = (k for k in server.metadata if is_sayable(k) and re.fullmatch(r"[\w:. -]+", k, re.ASCII))
    return {key: server.metadata[key] for key in sorted(keys) if not key.lower().startswith(PREFIX)}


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
