"""What the cloud's own services keep in a project. Nothing nominates by these tables: they only spare."""

from __future__ import annotations

import re

from ..._kinds.port.record import Port
from ..._kinds.security_group.record import SecurityGroup
from ..._model.blocker import Blocker
from ..._model.resource import Resource
from .base import UUID

# By the beginning of the device owner. These only word the reason: an owner that is not listed is kept as well.
_OWNERS = {
    "network:dhcp": "DHCP",
    "network:distributed": "the metadata service",
    "network:floatingip": "a floating IP",
    "network:": "a router",
    "Octavia": "a load balancer",
    "ovn-lb": "a load balancer",
    "manila": "a share",
    "baremetal": "a bare metal node",
    "compute:": "a container",
}
# These may have no owner, or a server that lives in a service's project.
_NAMES = (
    (Port, re.compile(r"(?:octavia-lb|ovn-lb-vip|ovn-lb-hm|octavia-health-manager)-.+"), "a load balancer"),
    (Port, re.compile(rf"trove-{UUID}"), "a Trove database"),
    (Port, re.compile(r"(?:.*[-/])?kuryr-pool-port"), "a Kuryr pool"),
    (SecurityGroup, re.compile(rf"lb-{UUID}"), "a load balancer"),
    (SecurityGroup, re.compile(rf"trove_sg-{UUID}"), "a Trove database"),
    (SecurityGroup, re.compile(r"manila-service.*"), "a share"),
)


def foreign_device_blocker(port: Port) -> Blocker:
    user = next((user for owner, user in _OWNERS.items() if port.device_owner.startswith(owner)), "an unknown device")
    device = f"{port.device_owner} {port.device_id}".strip()
    return Blocker("infrastructure", f"is used by {user} ({device})")


def service_blocker(resource: Resource) -> Blocker | None:
    for kind, name, user in _NAMES:
        if isinstance(resource, kind) and name.fullmatch(resource.name):
            return Blocker("infrastructure", f"is named as the cloud names a part of {user}")
    return None
