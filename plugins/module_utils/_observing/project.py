"""Reads a whole project for an import, with one listing of each kind."""

from __future__ import annotations

from dataclasses import replace
from typing import Any

from .._base.errors import CloudError
from .._base.parallel import together
from .._cloud.client import Cloud
from .._model.infrastructure import NETWORKING, Network
from .._model.project import Project
from .._model.records import SecurityGroup, Server, Stack
from .instances import observe
from .scope import Scope


def read_project(cloud: Cloud) -> Project:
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
        "stacks": lambda: read_stacks(cloud),
    }
    found = dict(zip(readers, together(*readers.values()), strict=True))
    seen = found["seen"]
    if len(found.pop("zones")) > 1:
        pinned = {server.id: server.pinned_zone for server in cloud.nova.showing_placement().servers()}
        seen = found["seen"] = seen.having(replace(s, pinned_zone=pinned.get(s.id)) for s in seen.all(Server))
    networks = [network.id for network in seen.all(Network)]
    shared = neutron.groups_shared_with_others([*networks, *(group.id for group in seen.all(SecurityGroup))])
    return Project(**found, neighbours=neutron.ports.visible(network_id=networks), shared_ids=frozenset(shared))


def read_stacks(cloud: Cloud) -> list[Stack] | None:
    """None if policy keeps Heat from this user, as it does on some clouds."""
    try:
        return cloud.heat.stacks() or []
    except CloudError as error:
        if error.status != 403:
            raise
        return None
