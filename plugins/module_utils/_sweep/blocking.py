"""Answers `blocking`: what will still stand in the way once the plans are carried out. Pure."""

from __future__ import annotations

from collections.abc import Collection, Sequence
from dataclasses import replace
from typing import Any

from .._kinds.fabric import held_by, holders_of
from .._model.infrastructure import Subnet
from .._model.records import FloatingIp, Resource, SecurityGroup, Server
from .._model.snapshot import Hold
from .evidence import Evidence, Unknown
from .networking import snapshot_of
from .ties import Ties

_FREE = Hold("asked_about", "is what blocking asks about, and nothing that stays holds it")


def answer(blocked: Resource, seen: Sequence[Evidence], gone: set[str]) -> Hold:
    evidence = _joined(seen)
    if not isinstance(blocked, SecurityGroup):
        return _explain(blocked, evidence, gone)
    users = Ties(evidence).explain_group(blocked, Hold("in_use", ""), gone)
    return users if users.holders else _FREE


def _joined(seen: Sequence[Evidence]) -> Evidence:
    def all_of(field: str) -> list[Any]:
        listings = (getattr(evidence, field) for evidence in seen)
        return [*{item.id: item for some in listings if not isinstance(some, Unknown) for item in some}.values()]

    fields = ("ports", "floating_ips", "groups", "fabric", "servers", "naming_rules")
    servers: dict[str, Server | Unknown | None] = {k: v for one in seen for k, v in one.unlisted_servers.items()}
    lists: dict[str, Any] = {field: all_of(field) for field in fields}
    return replace(seen[0], unlisted_servers=servers, **lists)


def _explain(blocked: Resource, evidence: Evidence, going: Collection[str]) -> Hold:
    snapshot = snapshot_of(evidence, going)
    # A network takes its subnets along.
    holders = [holder for holder in holders_of(blocked, snapshot) if not isinstance(holder, Subnet)]
    addresses = [address for address in snapshot.staying(FloatingIp) if _is_drawn_from(address, blocked)]
    if addresses:
        holders = [*addresses, *(h for h in holders if getattr(h, "device_owner", "") != "network:floatingip")]
    return held_by(holders, snapshot) if holders else _FREE


def _is_drawn_from(address: FloatingIp, blocked: Resource) -> bool:
    if isinstance(blocked, Subnet):
        return address.network_id == blocked.network_id and blocked.covers(address.name)
    return address.network_id == blocked.id
