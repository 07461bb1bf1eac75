"""Gardener. A shoot's technical ID, shoot--PROJECT--NAME, names its group and network and begins its servers' names."""

from __future__ import annotations

import re
from functools import cached_property

from ..._kinds.floating_ip.record import FloatingIp
from ..._kinds.network.record import Network, Subnet
from ..._kinds.port.record import Port
from ..._kinds.router.record import Router
from ..._kinds.security_group.record import SecurityGroup
from ..._kinds.server.record import Server
from ..._model.deletion import Blocker
from ..._model.labels import metadata_of
from ..._model.resource import Resource
from ..._orphans.evidence import held_by_server
from .base import Recogniser, alive

_CLUSTER_KEY = "kubernetes.io-cluster-"
_ROLE_KEY = "kubernetes.io-role-"
_PORT = r"shoot--(?=[a-z0-9-]+--)[a-z0-9-]+-z\d+-[a-z0-9]{1,10}-[a-z0-9]{5}"
_SHOOT = r"shoot-[a-z0-9-]+"
_GROUP_DESCRIPTION = "Cluster Nodes"
_BASTION = r"(?P<server>shoot-[a-z0-9-]{1,27}-bastion-[0-9a-f]{5})(?:-sg)?"


class Gardener(Recogniser):
    @staticmethod
    def made(resource: Resource, port: Port | None) -> bool:
        if isinstance(resource, Port):
            tagged = _has_tag(resource, _CLUSTER_KEY + "shoot-") and _has_tag(resource, _ROLE_KEY)
            return tagged or (not resource.description and bool(re.fullmatch(_PORT, resource.name)))
        if isinstance(resource, SecurityGroup) and resource.description == _GROUP_DESCRIPTION:
            return bool(re.fullmatch(_SHOOT, resource.name))
        described = isinstance(resource, FloatingIp) or resource.description == resource.name
        return described and bool(_bastion(resource))

    @classmethod
    def manages(cls, resource: Resource) -> bool:
        if isinstance(resource, (Network, Subnet, Router)):
            return resource.name.startswith("shoot--")
        return any(key.startswith(_CLUSTER_KEY + "shoot-") for key in metadata_of(resource)) or cls.made(resource, None)

    def blocker(self, resource: Resource) -> Blocker | None:
        if isinstance(resource, Port):
            looks_like = resource.name.startswith("shoot-") or _has_tag(resource, _CLUSTER_KEY)
            server = self.servers_by_name.get(resource.name) if looks_like and not resource.server_id else None
            return held_by_server("was made for", server) if server else None
        if bastion := _bastion(resource):
            server = self.servers_by_name.get(bastion)
            return held_by_server("was made for", server) if server else None
        if isinstance(resource, SecurityGroup) and re.fullmatch(_SHOOT, resource.name):
            shoot = f"Gardener shoot {resource.name}"
            server = self._servers_by_key.get(_CLUSTER_KEY + resource.name) or self.servers_by_stem.get(resource.name)
            return alive(shoot, server) or self.network_blocker(shoot, resource.name)
        return None

    @cached_property
    def _servers_by_key(self) -> dict[str, Server]:
        return {key: server for server in self.evidence.listed_servers.values() for key in server.metadata}


def _has_tag(port: Port, beginning: str) -> bool:
    return any(tag.startswith(beginning) for tag in port.tags)


def _bastion(resource: Resource) -> str | None:
    """The name of the bastion server that a group or floating IP was made for."""
    if not isinstance(resource, (SecurityGroup, FloatingIp)):
        return None
    found = re.fullmatch(_BASTION, resource.description if isinstance(resource, FloatingIp) else resource.name)
    return found["server"] if found else None
