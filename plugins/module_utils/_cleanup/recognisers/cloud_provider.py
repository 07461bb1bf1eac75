"""Kubernetes' OpenStack cloud provider and its ingress controller. Their descriptions end with the cluster's name."""

from __future__ import annotations

import re
from functools import cached_property

from ..._kinds.floating_ip.record import FloatingIp
from ..._kinds.load_balancer.record import KUBERNETES_NAMES, LoadBalancer
from ..._kinds.port.record import Port
from ..._kinds.security_group.record import SecurityGroup
from ..._kinds.server.record import Server
from ..._kinds.volume.record import Volume, VolumeSnapshot
from ..._model.deletion import Blocker
from ..._model.resource import Resource
from .base import UUID, Recogniser, alive

_SERVICE_GROUP = rf"lb-sg-{UUID}-.+"
_SERVICE = r"Security Group for \S+/\S+ Service LoadBalancer in cluster (?P<cluster>\S+)"
_INGRESS_GROUP = "kube_ingress_"
_INGRESS = r"Security group created for Ingress \S+/\S+ from cluster (?P<cluster>\S+)"
# Not anchored at the end: an owner who keeps an address may add a note to it.
_ADDRESS = r"Floating IP for Kubernetes (?:external service|ingress) .+? from cluster (?P<cluster>[\w.-]*\w)"
_CSI_DESCRIPTION = "Created by OpenStack Cinder CSI driver"
_CSI_KEY = "cinder.csi.openstack.org/cluster"
# From the driver that Kubernetes had built in.
_OLD_KEY = "kubernetes.io/created-for/pv/name"
_DEFAULT = "kubernetes"
# The default, and what Magnum passes. Neither says which servers are the cluster's.
_ANONYMOUS = rf"{_DEFAULT}|{UUID}"


class CloudProvider(Recogniser):
    @staticmethod
    def made(resource: Resource, port: Port | None) -> bool:
        """Never an address: `keep-floatingip` leaves one exactly as a leak does, and it may outlive its cluster."""
        if not isinstance(resource, SecurityGroup):
            return not isinstance(resource, FloatingIp) and bool(_cluster(resource))
        if resource.name.startswith(_INGRESS_GROUP):
            return bool(re.fullmatch(_INGRESS, resource.description))
        return bool(re.fullmatch(_SERVICE_GROUP, resource.name) and re.fullmatch(_SERVICE, resource.description))

    @classmethod
    def manages(cls, resource: Resource) -> bool:
        return bool(_cluster(resource))

    def blocker(self, resource: Resource) -> Blocker | None:
        name = _cluster(resource)
        if not name:
            return None
        cluster = f"Kubernetes cluster {name}"
        port = self.needed_ports_by(_cluster).get(name)
        witness = port or self._attached.get(name) or self.servers_by_stem.get(name) or self._servers_by_value.get(name)
        if not witness and re.fullmatch(_ANONYMOUS, name) and self.evidence.listed_servers:
            server = next(iter(self.evidence.listed_servers.values()))
            return Blocker("installation_alive", f"belongs to {cluster}, of which {server} may be a node", (server,))
        return alive(cluster, witness) or self.network_blocker(cluster, name)

    @cached_property
    def _attached(self) -> dict[str | None, Volume]:
        return {_cluster(volume): volume for volume in self.evidence.all(Volume) if volume.server_ids}

    @cached_property
    def _servers_by_value(self) -> dict[str, Server]:
        return {value: server for server in self.evidence.listed_servers.values() for value in server.metadata.values()}


def _cluster(resource: Resource) -> str | None:
    found = None
    if isinstance(resource, (Volume, VolumeSnapshot)):
        is_unnamed = resource.description == _CSI_DESCRIPTION or not {_CSI_KEY, _OLD_KEY}.isdisjoint(resource.metadata)
        return resource.metadata.get(_CSI_KEY) or (_DEFAULT if is_unnamed else None)
    if isinstance(resource, LoadBalancer) and resource.name.startswith(KUBERNETES_NAMES):
        return resource.cluster or _DEFAULT
    if isinstance(resource, FloatingIp):
        found = re.match(_ADDRESS, resource.description)
    elif isinstance(resource, SecurityGroup):
        found = re.match(_SERVICE, resource.description) or re.match(_INGRESS, resource.description)
    return found["cluster"] if found else None
