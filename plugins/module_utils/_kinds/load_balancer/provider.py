"""Which provider a load balancer gets, and what that cannot do."""

from __future__ import annotations

from collections.abc import Iterator
from ipaddress import ip_network

from ..._model.resource import Named
from ..._planning.draft import Draft
from ..._planning.questions import OFFERED_BY_OCTAVIA
from .record import OVN, LoadBalancer, LoadBalancerSpec

OPTION = "managed_load_balancers"
_AMPHORA = "amphora"
OVN_ALGORITHM = "SOURCE_IP_PORT"


def offered(plan: Draft, noun: str, key: str, reference: str) -> str:
    """The ID of one of Octavia's providers, flavors or zones. What policy hides is taken on trust."""
    if (listed := plan.catalog.facts[OFFERED_BY_OCTAVIA.about(key)]) is not None:
        with plan.problems.blaming(None, OPTION):
            return plan.catalog.find(f"load balancer {noun}", reference, listed, Named).id
    return reference


def provider_of(plan: Draft, spec: LoadBalancerSpec) -> str:
    """For a new one. Empty text leaves it to the cloud, which does not show its default."""
    if spec.provider:
        return offered(plan, "provider", "providers", spec.provider)
    names = {provider.name for provider in plan.catalog.facts[OFFERED_BY_OCTAVIA.about("providers")] or ()}
    if spec.flavor or OVN not in names:
        return ""
    return _AMPHORA if _AMPHORA in names else OVN if len(names) == 1 else ""


def check_features(plan: Draft, spec: LoadBalancerSpec, balancer: LoadBalancer) -> None:
    lacking = _lacking_in_ovn(spec) if balancer.provider == OVN else _lacking_in_amphora(spec, balancer.provider)
    for feature in lacking:
        plan.complain(OPTION, f"{spec.name}: the provider {balancer.provider or _AMPHORA} has no {feature}")
    for listener in spec.listeners or ():
        for prefix in listener.settings.get("allowed_cidrs", ()):
            if ip_network(prefix).version != balancer.ip_version and not balancer.settings.get("additional_vips"):
                cause = f"{prefix} cannot reach its IPv{balancer.ip_version} address"
                plan.complain(OPTION, f"listener {listener.name}: allowed_cidrs: {cause}")


def _lacking_in_amphora(spec: LoadBalancerSpec, provider: str) -> Iterator[str]:
    if provider in {"", _AMPHORA} and any(listener.algorithm == OVN_ALGORITHM for listener in spec.listeners or ()):
        yield f"algorithm {OVN_ALGORITHM.lower()}"


def _lacking_in_ovn(spec: LoadBalancerSpec) -> Iterator[str]:
    yield from (option for option in ("flavor", "availability_zone") if getattr(spec, option))
    for listener in spec.listeners or ():
        if listener.protocol not in {"TCP", "UDP"}:
            yield f"protocol {listener.protocol.lower()}"
        if listener.algorithm not in {None, OVN_ALGORITHM}:
            yield f"algorithm {str(listener.algorithm).lower()}"
        if listener.monitor and listener.monitor["type"] not in {"TCP", "UDP-CONNECT"}:
            yield f"health_check of type {listener.monitor['type'].lower()}"
        options = {
            "allowed_cidrs": "allowed_cidrs",
            "connection_limit": "connection_limit",
            "idle_timeout": "timeout_client_data",
        }
        yield from (option for option, key in options.items() if listener.settings.get(key))
