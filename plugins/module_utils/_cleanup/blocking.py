"""Answers `blocking`: what will still stand in the way once the plans are carried out. Pure."""

from __future__ import annotations

from collections.abc import Collection, Sequence
from dataclasses import replace

from .._kinds.floating_ip.record import FloatingIp
from .._kinds.network.record import Subnet
from .._kinds.network.topology import held_by, holders_of
from .._kinds.security_group.record import SecurityGroup
from .._model.blocker import Blocker
from .._model.resource import Resource
from .evidence import Evidence, Unknown
from .keeping.networking import state_of
from .keeping.ties import Ties

_FREE = Blocker("asked_about", "is what blocking asks about, and nothing that stays holds it")


def answer(blocked: Resource, seen: Sequence[Evidence], gone: set[str]) -> Blocker:
    evidence = _joined(seen)
    if not isinstance(blocked, SecurityGroup):
        return _explain(blocked, evidence, gone)
    users = Ties(evidence).explain(blocked, Blocker("in_use", ""), gone)
    return users if users.holders else _FREE


def _joined(seen: Sequence[Evidence]) -> Evidence:
    rules = [rule for one in seen if not isinstance(one.naming_rules, Unknown) for rule in one.naming_rules]
    servers = {key: answer for one in seen for key, answer in one.unlisted_servers.items()}
    whole = seen[0].having(resource for one in seen for resource in one.resources)
    return replace(whole, unlisted_servers=servers, naming_rules=rules)


def _explain(blocked: Resource, evidence: Evidence, going: Collection[str]) -> Blocker:
    state = state_of(evidence, going)
    # A network takes its subnets along.
    holders = [holder for holder in holders_of(blocked, state) if not isinstance(holder, Subnet)]
    addresses = [address for address in state.staying(FloatingIp) if _is_drawn_from(address, blocked)]
    if addresses:
        holders = [*addresses, *(h for h in holders if getattr(h, "device_owner", "") != "network:floatingip")]
    return held_by(holders, state) if holders else _FREE


def _is_drawn_from(address: FloatingIp, blocked: Resource) -> bool:
    if isinstance(blocked, Subnet):
        return address.network_id == blocked.network_id and blocked.covers(address.name)
    return address.network_id == blocked.id
