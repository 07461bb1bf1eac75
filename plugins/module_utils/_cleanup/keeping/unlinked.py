"""Users that a resource does not name: a server that is hidden or has no link to it yet, or a service of the cloud."""

from __future__ import annotations

import re

from ..._kinds.floating_ip.record import FloatingIp
from ..._kinds.network.record import Network
from ..._kinds.port.record import Port
from ..._kinds.security_group.record import SecurityGroup
from ..._kinds.server.record import Server
from ..._kinds.volume.record import Volume
from ..._model.deletion import Blocker
from ..._model.resource import Resource
from ..._orphans.evidence import Evidence, held_by_server
from ..recognisers.base import UUID, stems

# How far Nova's clock may be behind Neutron's.
_CLOCK_SKEW = 5
# What the cloud's own services keep in a project. These may have no owner, or a server that lives elsewhere.
_SERVICES_NAMES = (
    (Port, r"(?:octavia-lb|ovn-lb-vip|ovn-lb-hm|octavia-health-manager)-.+", "a load balancer"),
    (Port, rf"trove-{UUID}", "a Trove database"),
    (Port, r"(?:.*[-/])?kuryr-pool-port", "a Kuryr pool"),
    (SecurityGroup, rf"lb-{UUID}", "a load balancer"),
    (SecurityGroup, rf"trove_sg-{UUID}", "a Trove database"),
    (SecurityGroup, r"manila-service.*", "a share"),
    (Server, rf"amphora-{UUID}", "a load balancer"),
    (Volume, rf"amphora-volume-{UUID}", "a load balancer"),
    (Volume, rf"(?:trove|datastore)-{UUID}", "a Trove database"),
    (Volume, rf"manila-share-{UUID}", "a share"),
    (Network, r"manila_service_network|HA network tenant .+", "a share or a router"),
)


class UnlinkedServers:
    def __init__(self, evidence: Evidence) -> None:
        self._evidence = evidence
        self._claims = {
            claimed: server
            for server in evidence.listed_servers.values()
            for claimed in (*server.manifest.ports, *server.manifest.floating_ips, *server.volume_ids)
        }
        unrecorded = [server for server in evidence.portless_servers if not server.manifest.ports]
        self._portless = {server.name: server for server in unrecorded if server.name}
        building = (server for server in unrecorded if server.status == "BUILD")
        self._newest_build = max(building, key=lambda server: server.created, default=None)

    def claimant(self, resource: Resource) -> Blocker | None:
        server = self._claims.get(resource.id) or (isinstance(resource, FloatingIp) and self._claims.get(resource.name))
        return held_by_server("was given to", server) if server else None

    def hidden(self) -> Blocker | None:
        if servers := self._evidence.unknown(Server):
            return Blocker("server_unproven", f"may belong to a server: {servers.cause}")
        if self._evidence.cell_down:
            return Blocker("server_unproven", "may belong to a server in a cell of Nova that is down")
        return None

    def portless(self, resource: Resource) -> Blocker | None:
        """A server that is building or has failed may have no link to what it was given."""
        unbound, server = isinstance(resource, Port) and not resource.server_id, self._newest_build
        names = stems(resource.name, "-_.") if unbound and self._portless else ()
        if namesake := next(filter(None, map(self._portless.get, names)), None):
            return held_by_server("is named after the portless", namesake)
        may_be_meant = unbound or isinstance(resource, (SecurityGroup, Network))
        if server and may_be_meant and resource.created <= server.created + _CLOCK_SKEW:
            cause = f"may be meant for {server}, which is in BUILD with no port yet"
            return Blocker("server_building", cause, (server,))
        return None


def service_blocker(resource: Resource) -> Blocker | None:
    for kind, name, user in _SERVICES_NAMES:
        if isinstance(resource, kind) and re.fullmatch(name, resource.name):
            return Blocker("infrastructure", f"is named as the cloud names a part of {user}")
    return None
