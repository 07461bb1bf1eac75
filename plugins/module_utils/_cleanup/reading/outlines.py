"""For a survey, which deletes nothing: active servers in outline, and with details only where a verdict needs them.

Details cost Nova about ten times as much. An outline has a server's ID, name and project.
"""

from __future__ import annotations

from collections.abc import Collection, Mapping, Sequence
from itertools import chain

from ..._base.parallel import each, together
from ..._base.polling import LAG_SECONDS
from ..._cloud.client import Cloud
from ..._cloud.nova import Nova
from ..._kinds.port.record import Port
from ..._kinds.router.record import NETWORKING
from ..._kinds.server.record import Server
from ..._model.connection import EVERY_PROJECT, Project
from ..._model.resource import Resource
from ..._orphans.evidence import Evidence

# Beyond so many projects or single servers, all servers are listed with details.
MOST_LOOKUPS = 20


class ServerOutlines:
    """Lists the servers while the ports are being listed."""

    def __init__(self, nova: Nova, began: float) -> None:
        """`began` is the time by Neutron's clock."""
        self._nova, self._began = nova, began
        self._listed, self._inactive = together(nova.server_names, nova.inactive_servers)

    def completed(self, ports: Sequence[Port]) -> list[Server]:
        """Nova gives a server only ports of its own project. One that came after the listing has changed its ports."""
        names, known = self._listed.names, {server.id for server in self._inactive}
        owners = {port.device_id: port.project_id for port in ports}
        recent = {port.server_id for port in ports if port.server_id and port.updated >= self._began - LAG_SECONDS}
        unknown = ((names.keys() - owners.keys()) | (recent - names.keys())) - known
        if self._listed.cell_down or len(unknown) > MOST_LOOKUPS:
            return self._nova.servers()
        active = (key for key in names if key in owners and key not in known)
        outlines = (Server(id=key, name=names[key], project_id=owners[key]) for key in active)
        found = filter(None, each(self._nova.server, unknown))
        return [*self._inactive, *(server for server in found if server.status != "SOFT_DELETED"), *outlines]


def needs_details(share: Evidence, nominated: Collection[Resource]) -> bool:
    """A port that names a server, and a network with its parts, are judged alike whatever a server's metadata says."""

    def is_plain(resource: Resource) -> bool:
        return isinstance(resource, NETWORKING) or (isinstance(resource, Port) and bool(resource.server_id))

    has_outlines = any(not server.created for server in share.listed_servers.values())
    return has_outlines and (
        share.project_gone or any(resource.mark for resource in share.owned) or not all(map(is_plain, nominated))
    )


def detailed_servers(cloud: Cloud, projects: Sequence[Project]) -> Mapping[str, list[Server]]:
    """By the ID of each of these projects."""
    asked = projects if len(projects) <= MOST_LOOKUPS else [EVERY_PROJECT]
    found: dict[str, list[Server]] = {project.id: [] for project in projects}
    for server in chain(*each(lambda project: cloud.looking_at(project).nova.servers(), asked, cloud.concurrency)):
        found.get(server.project_id, []).append(server)
    return found
