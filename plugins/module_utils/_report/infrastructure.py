"""Managed networks, routers, key pairs and server groups, as results give them."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from typing import Any

from .._model.infrastructure import Interface, KeyPair, Network, Router, ServerGroup, Subnet
from .._model.marks import Mark
from .._model.observation import Observation
from .._model.plan import Change
from .._model.records import Resource

Result = dict[str, Any]


def infrastructure(seen: Observation, marks: Iterable[Mark], planned: Sequence[Change] = ()) -> dict[str, list[Result]]:
    """`planned` adds what is yet to be made, of which only the name is known."""
    ours = [resource for mark in marks for resource in seen.everything(mark)]
    results = {}
    for kind in (Network, Router, KeyPair, ServerGroup):
        found = sorted(
            (resource for resource in ours if isinstance(resource, kind)), key=lambda one: (one.name, one.id)
        )
        new = [
            kind(id=c.id or "", name=c.name) for c in planned if c.kind == kind.kind and c.action in {"create", "adopt"}
        ]
        results[f"managed_{kind.kind}s"] = [_describe(resource, seen) for resource in (*found, *new)]
    return results


def _describe(resource: Resource, seen: Observation) -> Result:
    result: Result = {
        "cloud_name": resource.name,
        "id": resource.id or None,
        "deployment": resource.mark and resource.mark.deployment,
    }
    if isinstance(resource, Network):
        subnets = sorted((s for s in seen.all(Subnet) if s.network_id == resource.id), key=lambda s: (s.name, s.id))
        result["subnets"] = [
            {"cloud_name": s.name, "id": s.id, "cidr": s.cidr, "gateway_ip": s.settings.get("gateway_ip")}
            for s in subnets
        ]
    elif isinstance(resource, Router):
        interfaces = (i for i in seen.all(Interface) if resource.id and i.router_id == resource.id)
        result["external_addresses"] = list(resource.external_addresses)
        result["subnet_ids"] = sorted(key for interface in interfaces for key in interface.subnet_ids)
    elif isinstance(resource, ServerGroup):
        result |= {"policy": resource.settings.get("policy"), "members": sorted(resource.members)}
    return result
