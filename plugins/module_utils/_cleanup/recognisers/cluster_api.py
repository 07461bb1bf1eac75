"""Cluster API's OpenStack provider. A cluster's key is NAMESPACE-NAME; from v0.11, ports carry the name alone."""

from __future__ import annotations

import re
from collections.abc import Iterator

from ..._kinds.floating_ip.record import FloatingIp
from ..._kinds.port.record import Port
from ..._kinds.security_group.record import SecurityGroup
from ..._kinds.server.record import Server
from ..._kinds.trunk.record import Trunk
from ..._model.deletion import Blocker
from ..._model.resource import Resource
from ..._orphans.evidence import held_by_server
from .base import Recogniser, alive, stems

_CREATED = "Created by cluster-api-provider-openstack "
_DESCRIPTION = _CREATED + r"cluster(?: (?P<key>\S*))?"
_POOL = _CREATED + "OpenStackFloatingIPPool "
_GROUP = r"k8s-cluster-(?P<key>.+)-secgroup-(?:controlplane|worker|bastion|all|lbaas)"
_GROUP_DESCRIPTION = "Cluster API managed group"


class ClusterApi(Recogniser):
    @staticmethod
    def made(resource: Resource, port: Port | None) -> bool:
        if isinstance(resource, SecurityGroup):
            return resource.description == _GROUP_DESCRIPTION and bool(_key(resource))
        if isinstance(resource, Trunk) and not resource.description and port:
            resource = port
        return bool(re.fullmatch(_DESCRIPTION, resource.description))

    @classmethod
    def manages(cls, resource: Resource) -> bool:
        return resource.description.startswith(_CREATED) or cls.made(resource, None)

    def blocker(self, resource: Resource) -> Blocker | None:
        if isinstance(resource, Port):
            # Nova unbinds a failed server's ports, and then only the name ties them to it.
            server = self._machine(resource.name) if self.made(resource, None) and not resource.server_id else None
            return held_by_server("was made for", server) if server else None
        if resource.description.startswith(_POOL):
            return Blocker("installation_alive", "belongs to a Cluster API pool, whose addresses wait detached")
        if isinstance(resource, (SecurityGroup, FloatingIp)) and (key := _key(resource)):
            cluster = f"Cluster API cluster {key}"
            witnesses = (self.needed_ports_by(_key).get(name) or self.servers_by_stem.get(name) for name in _tails(key))
            witness = next(filter(None, witnesses), None)
            return alive(cluster, witness) or self.network_blocker(cluster, f"k8s-clusterapi-cluster-{key}")
        return None

    def _machine(self, port_name: str) -> Server | None:
        names = list(stems(port_name))
        # v0.10 puts the namespace before the name of a bastion's port.
        names += [tail for name in names if name.endswith("-bastion") for tail in _tails(name)]
        return next(filter(None, map(self.servers_by_name.get, names)), None)


def _key(resource: Resource) -> str | None:
    is_group = isinstance(resource, SecurityGroup)
    found = re.fullmatch(_GROUP, resource.name) if is_group else re.fullmatch(_DESCRIPTION, resource.description)
    return found["key"] if found else None


def _tails(key: str) -> Iterator[str]:
    """Both parts of a key may hold hyphens, so any ending may be the cluster's name."""
    return (stem[::-1] for stem in stems(key[::-1]))
