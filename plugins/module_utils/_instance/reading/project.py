"""Reads a whole project for an import, with one listing of each kind."""

from __future__ import annotations

from dataclasses import replace
from typing import Any

from ..._base.parallel import together
from ..._cloud.client import Cloud
from ..._importing.contents import ProjectContents
from ..._kinds.network.record import Network
from ..._kinds.router.record import NETWORKING
from ..._kinds.security_group.record import SecurityGroup
from ..._kinds.server.record import Server
from .observe import observe
from .scope import Scope


def read_project(cloud: Cloud) -> ProjectContents:
    neutron = cloud.neutron
    readers: dict[str, Any] = {
        "seen": lambda: observe(cloud, Scope(None, extra=NETWORKING)),
        "networks": neutron.networks.visible,
        "subnets": neutron.subnets.visible,
        "images": cloud.glance.images,
        "qos_policies": neutron.qos_policies.visible,
        "server_groups": cloud.nova.server_groups,
        "zones": cloud.nova.zones,
        "default_rules": neutron.default_rules,
        "stacks": cloud.heat.stacks_if_allowed,
    }
    found = dict(zip(readers, together(*readers.values()), strict=True))
    seen = found["seen"]
    if len(found.pop("zones")) > 1:
        pinned = {server.id: server.pinned_zone for server in cloud.nova.showing_placement().servers()}
        seen = found["seen"] = seen.having(replace(s, pinned_zone=pinned.get(s.id)) for s in seen.all(Server))
    networks = [network.id for network in seen.all(Network)]
    shared = neutron.groups_shared_with_others([*networks, *(group.id for group in seen.all(SecurityGroup))])
    return ProjectContents(**found, neighbours=neutron.ports.visible(network_id=networks), shared_ids=frozenset(shared))
