"""The reasons for keeping one resource that do not depend on what else stays. Pure."""

from __future__ import annotations

from collections.abc import Collection, Iterator

from ..._base.words import span
from ..._kinds.floating_ip.record import FloatingIp
from ..._kinds.port.kind import bare_metal_blocker, plugged_in
from ..._kinds.port.record import SUBPORT_OWNER, Port
from ..._kinds.port.vips import vips_of
from ..._kinds.router.record import NETWORKING
from ..._kinds.security_group.kind import SHARED_GROUP
from ..._kinds.security_group.record import SecurityGroup
from ..._kinds.server.record import Server
from ..._kinds.trunk.record import Trunk
from ..._kinds.volume.record import Volume
from ..._model.blocker import Blocker
from ..._model.marks import is_other_version
from ..._model.resource import Resource
from ..evidence import Evidence, Unknown
from ..recognisers.base import stems
from ..recognisers.registry import RECOGNISERS, is_made_by
from ..recognisers.services import foreign_device_blocker, service_blocker
from ..request import CleanupRequest
from ..wording import held_by_server, unproven
from .networking import lent
from .ours import Ours

# How far Nova's clock may be behind Neutron's.
_CLOCK_SKEW = 5
KEEP_TAG, TAGGED_KEEP = "keep", "tagged_keep"


def keep_tag_blocker(resource: Resource) -> Blocker | None:
    """Cinder has no tags, so on a volume it is a key of the metadata."""
    noun, tags = ("metadata key", resource.metadata) if isinstance(resource, Volume) else ("tag", resource.tags)
    if KEEP_TAG not in {tag.lower() for tag in tags}:
        return None
    return Blocker(TAGGED_KEEP, f"has the {noun} {KEEP_TAG}")


class KeepRules:
    """Says what keeps one nominated resource, whatever else stays."""

    def __init__(self, request: CleanupRequest, evidence: Evidence, nominated_ids: Collection[str]) -> None:
        self._evidence = evidence
        self._request = request
        self._ours = Ours(evidence, request.own_min_age)
        # A port that is not at stake must not make what we put on it wait as long as others' resources do.
        beneath_ours = filter(None, (evidence.port_of(resource) for resource in evidence.owned if resource.mark))
        self._borrowed = {port.id for port in beneath_ours if port.id not in nominated_ids}
        # A stack or a network is no sign of life in a deleted project. A server is.
        tools = () if evidence.project_gone and not evidence.listed_servers else RECOGNISERS.values()
        self._tools = [recogniser(evidence, self.is_needed) for recogniser in tools]
        self._heat_is_missing = evidence.stacks is None and any(s.made_by == "heat" for s in request.select or ())
        self._claims = {
            claimed: server
            for server in evidence.listed_servers.values()
            for claimed in (*server.manifest.ports, *server.manifest.floating_ips, *server.volume_ids)
        }
        unrecorded = [server for server in evidence.portless_servers if not server.manifest.ports]
        self._portless = {server.name: server for server in unrecorded if server.name}
        building = (server for server in unrecorded if server.status == "BUILD")
        self._newest_build = max(building, key=lambda server: server.created, default=None)
        self._found: dict[str, Blocker | None] = {}

    def blocker(self, resource: Resource) -> Blocker | None:
        if resource.id not in self._found:
            self._found[resource.id] = next(filter(None, self._blockers(resource)), None)
        return self._found[resource.id]

    def is_needed(self, port: Port) -> bool:
        return self.blocker(port) is not None

    def _blockers(self, resource: Resource) -> Iterator[Blocker | None]:
        """The most telling reason comes first, and one that time alone removes comes last."""
        yield self._ownership(resource)
        yield keep_tag_blocker(resource)
        if isinstance(resource, Port):
            yield self._device(resource)
        if resource.mark:
            yield self._ours.blocker(resource, resource.mark)
        else:
            yield service_blocker(resource)
        if server := self._claims.get(resource.id) or (
            isinstance(resource, FloatingIp) and self._claims.get(resource.name)
        ):
            yield held_by_server("was given to", server)
        yield self._ours.reserved.get(resource.id)
        yield self._use(resource)
        yield self._hidden_server(resource)
        if not resource.mark:
            yield from (tool.blocker(resource) for tool in self._tools)
            yield self._unlinked_server(resource)
            if self._heat_is_missing and is_made_by("heat", resource, None):
                yield Blocker("unproven", "is named as Heat would name it, but the catalog has no Heat to ask")
        min_age = self._request.own_min_age if resource.id in self._borrowed else self._request.min_age_of(resource)
        if (age := self._evidence.age(resource)) < min_age:
            yield Blocker("too_young", f"changed {span(age)} ago, and min_age is {span(min_age)}")
        if resource.mark:
            yield self._ours.youth(resource, resource.mark)

    def _ownership(self, resource: Resource) -> Blocker | None:
        if resource.project_id != self._evidence.project_id:
            return Blocker("other_project", f"belongs to another project ({resource.project_id or 'none is named'})")
        if is_other_version(resource.description):
            return Blocker("unknown_mark", "carries a mark that this release of the collection cannot read")
        return None

    def _device(self, port: Port) -> Blocker | None:
        if port.server_id:
            server = self._evidence.server(port.server_id)
            if isinstance(server, Unknown):
                return Blocker(
                    "server_unproven", f"names server {port.server_id}, which may still exist: {server.cause}"
                )
            if server:
                return held_by_server("is attached to", server)
            return plugged_in(port)
        if (port.device_id or port.device_owner) and not port.bound_by_nova and port.device_owner != SUBPORT_OWNER:
            return foreign_device_blocker(port)
        # Only an admin sees the host. Without it, a port of ours is judged by its instance.
        if (port.host or not port.mark) and (blocker := bare_metal_blocker(port)):
            return blocker
        is_plugged = port.status == "ACTIVE" and port.device_owner != SUBPORT_OWNER
        return Blocker("in_use", "is ACTIVE, so something is plugged in") if is_plugged else None

    def _use(self, resource: Resource) -> Blocker | None:
        if isinstance(resource, Port):
            return self._vip(resource) or self._evidence.uses.get(resource.id)
        if isinstance(resource, SecurityGroup):
            return self._group(resource)
        if isinstance(resource, NETWORKING):
            return lent(resource, self._evidence)
        if isinstance(resource, FloatingIp) and resource.forwards_ports:
            return Blocker("in_use", "forwards ports")
        if isinstance(resource, (FloatingIp, Trunk)) and resource.port_id and not self._evidence.port_of(resource):
            return Blocker("in_use", f"is on port {resource.port_id}, which cannot be seen")
        return None

    def _vip(self, port: Port) -> Blocker | None:
        """By an exact pair. A range counts only while its port stays, which `Ties` sees to."""
        for pairing in self._evidence.derived(vips_of).pairings(port):
            if pairing.is_exact and (other := next((one for one in pairing.listers if one.id != port.id), None)):
                return Blocker("vip", f"has the address {pairing.address}, an allowed pair of {other}", (other,))
        return None

    def _group(self, group: SecurityGroup) -> Blocker | None:
        shared, rules = self._evidence.shared_ids, self._evidence.naming_rules
        if group.name == "default" and not self._evidence.project_gone:
            return Blocker("default_group", "is the project's default group")
        if isinstance(shared, Unknown):
            return unproven("may be shared with another project", shared)
        if group.shared or group.id in shared:
            return SHARED_GROUP
        return unproven("may be named by a rule", rules) if isinstance(rules, Unknown) else None

    def _hidden_server(self, resource: Resource) -> Blocker | None:
        if servers := self._evidence.unknown(Server):
            return Blocker("server_unproven", f"may belong to a server: {servers.cause}")
        if self._evidence.cell_down:
            return Blocker("server_unproven", "may belong to a server in a cell of Nova that is down")
        return None

    def _unlinked_server(self, resource: Resource) -> Blocker | None:
        """A server that is building or has failed may have no link to what it was given."""
        unbound = isinstance(resource, Port) and not resource.server_id
        if unbound and (namesake := self._namesake(resource)):
            return held_by_server("is named after the portless", namesake)
        server = self._newest_build
        if (
            server
            and (unbound or isinstance(resource, SecurityGroup))
            and resource.created <= server.created + _CLOCK_SKEW
        ):
            return Blocker(
                "server_building", f"may be meant for {server}, which is in BUILD with no port yet", (server,)
            )
        return None

    def _namesake(self, resource: Resource) -> Server | None:
        if not self._portless:
            return None
        return next(filter(None, map(self._portless.get, stems(resource.name, "-_."))), None)
