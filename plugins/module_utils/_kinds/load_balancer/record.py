"""What a load balancer and its parts are, in the cloud and in a declaration."""

from __future__ import annotations

import re
from collections.abc import Mapping, Sequence
from dataclasses import field
from typing import Any, ClassVar

from ..._base.frozen import Frozen
from ..._model.marks import Mark
from ..._model.naming import SharedSpec
from ..._model.resource import Json, Resource
from ..._model.state import CloudState
from ..port.record import Port, PortSpec

ACTIVE, ERROR, CREATING, DELETING = "ACTIVE", "ERROR", "PENDING_CREATE", "PENDING_DELETE"
OVN = "ovn"
KUBERNETES_NAMES = ("kube_service_", "kube_ingress_")
_OF_KUBERNETES = re.compile(
    r"Kubernetes (?:external service|ingress) .+? from cluster (?P<cluster>[\w.-]*\w)", re.IGNORECASE
)


class OctaviaResource(Resource, kw_only=True):
    """Any change to one locks its whole load balancer."""

    # Octavia's word for it.
    key: ClassVar[str]
    # If not, `description` stands for the tag that has the mark.
    has_description: ClassVar[bool] = True
    balancer_id: str = ""
    status: str = ACTIVE
    # Octavia's attributes that can be declared.
    settings: Mapping[str, Any] = field(default_factory=dict)

    @property
    def collection(self) -> str:
        return f"/lbaas/{self.key}s"

    @property
    def is_pending(self) -> bool:
        return self.status.startswith("PENDING_")

    def stored_tags(self) -> list[str]:
        return [*self.tags, *([self.description] if self.description and not self.has_description else [])]


class LoadBalancer(OctaviaResource, kw_only=True):
    kind: ClassVar[str] = "load_balancer"
    key: ClassVar[str] = "loadbalancer"
    vip_port_id: str = ""
    network_id: str = ""
    subnet_id: str = ""
    address: str = ""
    ip_version: int = 4
    provider: str = ""
    # By Octavia's own watch, which goes on in ERROR.
    is_online: bool = False
    # Of its listeners and pools.
    part_ids: frozenset[str] = frozenset()

    @property
    def cluster(self) -> str | None:
        """The Kubernetes cluster that made it."""
        found = _OF_KUBERNETES.match(self.description) if self.name.startswith(KUBERNETES_NAMES) else None
        return found["cluster"] if found else None

    @property
    def own_port_id(self) -> str:
        return self.vip_port_id

    @property
    def attached_to(self) -> str:
        return self.vip_port_id

    @property
    def addresses(self) -> tuple[str, ...]:
        return (self.address,)

    @property
    def contents(self) -> Json:
        return {"address": self.address}


class Listener(OctaviaResource, kw_only=True):
    kind: ClassVar[str] = "listener"
    key: ClassVar[str] = "listener"
    protocol: str = ""
    port: int = 0
    pool_id: str = ""
    has_policies: bool = False

    @property
    def attached_to(self) -> str:
        return self.balancer_id


class Pool(OctaviaResource, kw_only=True):
    kind: ClassVar[str] = "pool"
    key: ClassVar[str] = "pool"
    protocol: str = ""
    listener_ids: tuple[str, ...] = ()
    member_count: int = 0
    # A health check finds one of them up.
    is_healthy: bool = False

    @property
    def attached_to(self) -> str:
        return self.balancer_id


class HealthMonitor(OctaviaResource, kw_only=True):
    kind: ClassVar[str] = "health_monitor"
    key: ClassVar[str] = "healthmonitor"
    has_description: ClassVar[bool] = False
    pool_id: str = ""

    @property
    def attached_to(self) -> str:
        return self.pool_id

    @property
    def seconds_to_notice(self) -> int:
        """That a member is down."""
        return int(self.settings["delay"] * self.settings["max_retries_down"] + self.settings["timeout"])


PARTS: tuple[type[OctaviaResource], ...] = (Listener, Pool, HealthMonitor)


class ListenerSpec(Frozen, kw_only=True):
    name: str
    protocol: str
    port: int
    # Octavia's attributes of the listener, as far as they are declared, and all those of its monitor, if it has one.
    settings: Mapping[str, Any]
    monitor: Mapping[str, Any] | None
    algorithm: str | None = None


class LoadBalancerSpec(SharedSpec, kw_only=True):
    # Of its address. It is named once the deployment is known.
    port: PortSpec
    provider: str | None = None
    flavor: str | None = None
    availability_zone: str | None = None
    listeners: tuple[ListenerSpec, ...] | None = None

    @property
    def part_names(self) -> Sequence[str]:
        return [listener.name for listener in self.listeners or ()]


def is_octavias(port: Port) -> bool:
    """Whether a VIP's port goes with its load balancer. One that Octavia was given has no device."""
    return bool(port.device_id or port.device_owner) or port.name.startswith("ovn-lb-vip-")


def listener_tag(mark: Mark, name: str) -> str:
    """The one that a declared listener, its pool and its monitor have."""
    return mark.shared.name_tag(mark.group_name(name))


def tree_of(state: CloudState, balancer_id: str) -> list[OctaviaResource]:
    """Its listeners, pools and monitors."""
    parts = state.on(OctaviaResource, balancer_id)
    return [*parts, *(monitor for part in parts for monitor in state.on(HealthMonitor, part.id))]


def never_ran(state: CloudState, balancer: LoadBalancer) -> bool:
    """Octavia leaves the listeners of one that it could not build as they were requested."""
    listeners = state.on(Listener, balancer.id)
    return balancer.status == ERROR and all(listener.status == CREATING for listener in listeners)
