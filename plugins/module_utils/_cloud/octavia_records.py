"""Octavia's JSON as our records, and back."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import replace
from ipaddress import ip_address
from typing import TypeVar

from .._kinds.load_balancer.record import HealthMonitor, Listener, LoadBalancer, OctaviaResource, Pool
from .._kinds.member.record import Member
from .._model.marks import Mark
from .._model.resource import Json
from .neutron import common_fields

Part = TypeVar("Part", bound=OctaviaResource)
_UP = {"ONLINE", "DEGRADED"}
_LISTENER_SETTINGS = ("default_tls_container_ref", "connection_limit", "timeout_client_data", "timeout_member_data")
_MONITOR_SETTINGS = ("type", "delay", "timeout", "max_retries", "max_retries_down", "url_path", "expected_codes")
# A request for several members resets these unless it has them.
_MEMBER_SETTINGS = ("backup", "monitor_address", "monitor_port")


def relabelled(resource: Part, raw: Json) -> Part:
    """With the labels and the state that the JSON has."""
    read = replace(resource, **common_fields(raw), status=raw["provisioning_status"])
    if read.has_description:
        return read
    marked = (replace(read, description=tag, mark=mark) for tag in read.tags if (mark := Mark.parse(tag)))
    for candidate in marked:
        standing_for_it = replace(candidate, tags=()).stored_tags()
        if set(standing_for_it) <= set(read.tags):
            return replace(candidate, tags=tuple(tag for tag in read.tags if tag not in standing_for_it))
    return read


def _settings(raw: Json, keys: Iterable[str]) -> Json:
    return {key: raw[key] for key in keys if raw.get(key) is not None}


def _balancer_id(raw: Json) -> str:
    return next((balancer["id"] for balancer in raw["loadbalancers"]), "")


def read_balancer(raw: Json) -> LoadBalancer:
    address = raw["vip_address"] and str(ip_address(raw["vip_address"]))
    balancer = LoadBalancer(
        id=raw["id"],
        balancer_id=raw["id"],
        vip_port_id=raw["vip_port_id"] or "",
        network_id=raw["vip_network_id"] or "",
        subnet_id=raw["vip_subnet_id"] or "",
        address=address or "",
        ip_version=6 if address and ":" in address else 4,
        provider=raw["provider"],
        is_online=raw["operating_status"] in _UP,
        part_ids=frozenset(part["id"] for part in (*raw["listeners"], *raw["pools"])),
        settings=_settings(raw, ("flavor_id", "availability_zone", "additional_vips")),
    )
    return relabelled(balancer, raw)


def read_listener(raw: Json) -> Listener:
    listener = Listener(
        id=raw["id"],
        balancer_id=_balancer_id(raw),
        protocol=raw["protocol"],
        port=raw["protocol_port"],
        pool_id=raw["default_pool_id"] or "",
        has_policies=bool(raw["l7policies"]),
        settings=_settings(raw, _LISTENER_SETTINGS) | {"allowed_cidrs": sorted(raw.get("allowed_cidrs") or ())},
    )
    return relabelled(listener, raw)


def read_pool(raw: Json) -> Pool:
    pool = Pool(
        id=raw["id"],
        balancer_id=_balancer_id(raw),
        protocol=raw["protocol"],
        listener_ids=tuple(listener["id"] for listener in raw["listeners"]),
        member_count=len(raw["members"]),
        is_healthy=bool(raw["members"] and raw.get("healthmonitor_id")) and raw["operating_status"] in _UP,
        settings=_settings(raw, ["lb_algorithm"]),
    )
    return relabelled(pool, raw)


def read_monitor(raw: Json, pool: Pool) -> HealthMonitor:
    settings = _settings(raw, _MONITOR_SETTINGS)
    return relabelled(
        HealthMonitor(id=raw["id"], balancer_id=pool.balancer_id, pool_id=pool.id, settings=settings), raw
    )


def read_member(raw: Json, like: Member) -> Member:
    """`like` is any of its pool."""
    member = Member(
        id=raw["id"],
        balancer_id=like.balancer_id,
        pool_id=like.pool_id,
        address=str(ip_address(raw["address"])),
        port=raw["protocol_port"],
        subnet_id=raw["subnet_id"] or "",
        weight=raw["weight"],
        enabled=raw["admin_state_up"],
        health=raw["operating_status"],
        settings=_settings(raw, _MEMBER_SETTINGS),
    )
    return relabelled(member, raw)


def member_body(member: Member) -> Json:
    return {
        "name": member.name,
        "address": member.address,
        "protocol_port": member.port,
        "weight": member.weight,
        "admin_state_up": member.enabled,
        "tags": member.stored_tags(),
        **({"subnet_id": member.subnet_id} if member.subnet_id else {}),
        **member.settings,
    }
