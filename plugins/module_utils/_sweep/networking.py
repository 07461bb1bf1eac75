"""Verdicts on networks, subnets, routers and interfaces, by the holds that a teardown obeys. Pure."""

from __future__ import annotations

from collections.abc import Collection, Mapping

from .._kinds.fabric import fabric_holds
from .._model.infrastructure import Interface, Network, Subnet
from .._model.records import Resource, Server
from .._model.snapshot import Hold, Snapshot
from .evidence import Evidence, Unknown, is_interface
from .wording import unproven


def lent(resource: Resource, evidence: Evidence) -> Hold | None:
    """Why a living project may count on it, though nothing of theirs is on it now."""
    network_id = resource.network_id if isinstance(resource, (Subnet, Interface)) else resource.id
    network = evidence.resources.get(network_id)
    if isinstance(evidence.shared_ids, Unknown):
        return unproven("may be shared with another project", evidence.shared_ids)
    if isinstance(network, Network) and (network.shared or network.external or network_id in evidence.shared_ids):
        subject = "is" if network is resource else f"is on {network}, which is"
        return Hold("shared", f"{subject} shared with another project")
    for key in (network_id, *([resource.router_id] if isinstance(resource, Interface) else [])):
        if key not in evidence.resources or not evidence.is_ownerless(evidence.resources[key]):
            return Hold("other_project", f"is part of a network or router of another project ({key})")
    return None


def networking_holds(
    evidence: Evidence, candidates: Collection[str], going: Collection[str], known: Mapping[str, Hold]
) -> dict[str, Hold]:
    """`known` are the grounds for keeping some of these kinds, which keep all that they need."""
    return fabric_holds(snapshot_of(evidence, {*going, *candidates, *known}), known)


def snapshot_of(evidence: Evidence, leaving: Collection[str]) -> Snapshot:
    interfaces = {port.id: Interface.of(port) for port in evidence.ports if is_interface(port)}
    elsewhere = {key: found for key, found in evidence.unlisted_servers.items() if isinstance(found, Server)}
    records = {**evidence.listed_servers, **elsewhere, **evidence.resources, **interfaces}
    return Snapshot(project_id=evidence.project_id, records=records, leaving=leaving)
