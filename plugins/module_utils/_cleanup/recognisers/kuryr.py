"""Kuryr-Kubernetes. Nothing that it makes names its cluster, so any sign of Kuryr in the project spares it all."""

from __future__ import annotations

import re
from functools import cached_property

from ..._kinds.floating_ip.record import FloatingIp
from ..._kinds.network.record import Network
from ..._kinds.port.record import Port
from ..._kinds.security_group.record import SecurityGroup
from ..._kinds.trunk.record import Trunk
from ..._model.deletion import Blocker
from ..._model.resource import Resource
from .base import UUID, Recogniser, alive

_KURYR = "a Kuryr cluster"
_OWNER = "compute:kuryr"
_POOL_PORT = "kuryr-pool-port"
_ADDRESS = "kuryr_lb"
_POLICY = r"Kuryr-Kubernetes (?:NetPolicy|Network Policy \S+) SG"
_NAMESPACE_NETWORK = rf"ns/[a-z0-9-]+-net|{UUID}/[a-z0-9-]+"


class Kuryr(Recogniser):
    @staticmethod
    def made(resource: Resource, port: Port | None) -> bool:
        """Its ports always stay, as infrastructure. They are nominated so that a plan shows what keeps the rest."""
        if isinstance(resource, Port):
            return resource.device_owner == _OWNER or resource.name == _POOL_PORT
        if isinstance(resource, SecurityGroup):
            return resource.name.startswith(("sg-", "sg/")) and bool(re.fullmatch(_POLICY, resource.description))
        return isinstance(resource, FloatingIp) and resource.description == _ADDRESS

    @classmethod
    def manages(cls, resource: Resource) -> bool:
        is_namespace = isinstance(resource, Network) and re.fullmatch(_NAMESPACE_NETWORK, resource.name)
        return bool(is_namespace) or cls.made(resource, None)

    def blocker(self, resource: Resource) -> Blocker | None:
        return self._life if _installation(resource) else None

    @cached_property
    def _life(self) -> Blocker | None:
        pods = (r for r in self.evidence.owned if isinstance(r, Port) and self.made(r, None))
        witness = self.needed_ports_by(_installation).get(_KURYR) or next(pods, None)
        namespace = min((name for name in self.network_names if re.fullmatch(_NAMESPACE_NETWORK, name)), default=None)
        return alive(_KURYR, witness) or self._node_blocker() or self.network_blocker(_KURYR, namespace)

    def _node_blocker(self) -> Blocker | None:
        """On a node that is a server, a pod's port is a subport, with no name and Neutron's own device owner."""
        for trunk in self.evidence.all(Trunk):
            parent = self.evidence.port_of(trunk)
            if trunk.project_id == self.evidence.project_id and trunk.subports and parent and self.is_needed(parent):
                return Blocker("installation_alive", f"belongs to {_KURYR}, whose pods may be on {trunk}", (trunk,))
        return None


def _installation(resource: Resource) -> str | None:
    if isinstance(resource, SecurityGroup) and re.match(_POLICY, resource.description):
        return _KURYR
    return _KURYR if isinstance(resource, FloatingIp) and resource.description == _ADDRESS else None
