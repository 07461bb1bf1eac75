"""Verdicts on networks, subnets, routers and interfaces, by the blockers that a teardown obeys. Pure."""

from __future__ import annotations

from collections.abc import Collection, Mapping, Sequence
from dataclasses import replace

from ..._kinds.network.record import Network, Subnet
from ..._kinds.network.topology import topology_blockers
from ..._kinds.port.record import Port
from ..._kinds.router.record import NETWORKING, Interface
from ..._kinds.server.record import Server
from ..._model.blocker import Blocker
from ..._model.resource import Resource
from ..._model.state import CloudState
from ..evidence import Evidence, Unknown, is_interface
from ..wording import unproven

_SPARED = Blocker("excluded", "is not selected")


def lent(resource: Resource, evidence: Evidence) -> Blocker | None:
    """Why a living project may count on it, though nothing of theirs is on it now."""
    network_id = resource.network_id if isinstance(resource, (Subnet, Interface)) else resource.id
    network = evidence.candidates.get(network_id)
    if isinstance(evidence.shared_ids, Unknown):
        return unproven("may be shared with another project", evidence.shared_ids)
    if isinstance(network, Network) and (network.shared or network.external or network_id in evidence.shared_ids):
        subject = "is" if network is resource else f"is on {network}, which is"
        return Blocker("shared", f"{subject} shared with another project")
    for key in (network_id, *([resource.router_id] if isinstance(resource, Interface) else [])):
        if key not in evidence.candidates or not evidence.is_ownerless(evidence.candidates[key]):
            return Blocker("other_project", f"is part of a network or router of another project ({key})")
    return None


def networking_blockers(
    evidence: Evidence, nominated: Sequence[Resource], blockers: Mapping[str, Blocker]
) -> dict[str, Blocker]:
    """Given the blockers so far. One of these kinds that has one, or is not nominated, keeps all that it needs."""
    candidates = {resource.id for resource in nominated if isinstance(resource, NETWORKING)}
    if not candidates:
        return {}
    known = {r.id: _SPARED for r in evidence.owned if isinstance(r, NETWORKING) and r.id not in candidates}
    known |= {key: blockers[key] for key in candidates & blockers.keys()}
    going = {resource.id for resource in nominated} - blockers.keys()
    return topology_blockers(state_of(evidence, {*going, *known}), known)


def state_of(evidence: Evidence, leaving: Collection[str]) -> CloudState:
    """With each router's port as an interface, and with the servers that were asked for one by one."""
    interfaces = (Interface.of(port) for port in evidence.all(Port) if is_interface(port))
    elsewhere = (found for found in evidence.unlisted_servers.values() if isinstance(found, Server))
    return replace(evidence.having([*elsewhere, *interfaces]), leaving=leaving)
