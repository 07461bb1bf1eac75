"""Plans managed networks and their subnets."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from ipaddress import ip_network

from ..._model.naming import managed_ref
from ..._model.resource import Json
from ..._planning.draft import Draft
from ..._planning.named import find_named, plan_creation, plan_identity, plan_taking_over, plan_update
from ..._planning.request import Request
from ..port.record import Port
from ..router.record import Interface
from .record import Network, NetworkSpec, Subnet, SubnetSpec

OPTION = "managed_networks"
_EXTENSIONS = {"mtu": "net-mtu-writable", "port_security_enabled": "port-security", "dns_domain": "dns-integration"}
_FIXED = ("cidr", "subnetpool_id", "ipv6_address_mode", "ipv6_ra_mode")
_NEVER = "only a new subnet could have it"


def plan_networks(plan: Draft, request: Request) -> None:
    seen = plan.state
    used = {*(port.network_id for port in seen.all(Port)), *(subnet.network_id for subnet in seen.all(Subnet))}
    for spec in request.managed_networks or ():
        ref = managed_ref(Network, spec.name)
        plan.surplus += find_named(
            plan, Network, ref, spec, request.managed_networks or (), option=OPTION, in_use=lambda twin: twin.id in used
        )
        network = _plan_network(plan, ref, spec)
        for subnet in spec.subnets or ():
            _plan_subnet(plan, subnet, network, request.managed_subnets)
        for other in seen.all(Subnet):
            if other.network_id == network.id:
                plan.catalog.provide(other)
        if request.prunes_shared and spec.subnets is not None:
            plan.surplus += [s for s in plan.unclaimed(Subnet) if s.network_id == network.id and s not in plan.surplus]
    if request.prunes_shared and request.managed_networks is not None:
        plan.surplus += plan.unclaimed(Network)
        going = {resource.id for resource in plan.surplus}
        plan.surplus += [subnet for subnet in plan.unclaimed(Subnet) if subnet.network_id in going]


def _plan_network(plan: Draft, ref: str, spec: NetworkSpec) -> Network:
    for key in spec.settings.keys() & _EXTENSIONS.keys():
        plan.require_extension(OPTION, _EXTENSIONS[key], key)
    network = plan.find(Network, ref) or Network(id="", name=plan.labels[ref])
    if not network.id:
        plan_creation(plan, Network, ref, spec, dict(spec.settings), dict(spec.settings))
    with plan.editing(network) as draft:
        network = plan_taking_over(draft, ref, spec, network)
        if network.id:
            plan_update(draft, ref, network, network.settings, spec.settings)
        plan_identity(draft, ref, spec, network)
    secured = spec.settings.get("port_security_enabled", network.port_security_enabled)
    network = replace(network, id=network.id or ref, name=plan.labels[ref], port_security_enabled=secured)
    plan.catalog.provide(network, ref, spec.name)
    return network


def _plan_subnet(plan: Draft, spec: SubnetSpec, network: Network, declared: Sequence[SubnetSpec]) -> None:
    ref, seen, settings = managed_ref(Subnet, spec.name), plan.state, dict(spec.settings)
    users: list[Port | Interface] = [*seen.all(Port), *seen.all(Interface)]
    used = {fixed.subnet_id for user in users for fixed in user.fixed_ips}
    plan.surplus += find_named(plan, Subnet, ref, spec, declared, option=OPTION, in_use=lambda twin: twin.id in used)
    version: int = ip_network(settings["cidr"]).version if "cidr" in settings else 4
    if spec.subnet_pool:
        with plan.problems.blaming(None, f"{OPTION}: subnet_pool"):
            pool = plan.catalog.subnet_pool(spec.subnet_pool)
            settings["subnetpool_id"], version = pool.id, pool.ip_version
    subnet = plan.find(Subnet, ref)
    if not subnet:
        subnet = Subnet(
            id="", name=plan.labels[ref], network_id=network.id, cidr=settings.get("cidr", ""), settings=settings
        )
        refuse_overlap(
            plan, OPTION, subnet, [s for s in seen.all(Subnet) if s.network_id == network.id], "of its network"
        )
        shown = {
            "network": network.name,
            **spec.settings,
            **({"subnet_pool": spec.subnet_pool} if spec.subnet_pool else {}),
        }
        plan_creation(plan, Subnet, ref, spec, {**settings, "network_id": network.id, "ip_version": version}, shown)
    with plan.editing(subnet) as draft:
        subnet = plan_taking_over(draft, ref, spec, subnet)
        if subnet.id:
            plan_update(draft, ref, subnet, subnet.settings, _editable(draft, spec.name, subnet, network, settings))
        plan_identity(draft, ref, spec, subnet)
    planned = replace(
        subnet,
        id=subnet.id or ref,
        name=plan.labels[ref],
        settings={"ip_version": version, **subnet.settings, **settings},
    )
    plan.catalog.provide(planned, ref, spec.name)


def _editable(plan: Draft, name: str, subnet: Subnet, network: Network, settings: Json) -> Json:
    """Of the declared settings, those that can be applied. Any other that differs is drift."""

    def drift(key: str, declared: object, actual: object, why: str = _NEVER) -> None:
        if declared != actual:
            plan.report_drift(f"subnet {name}: {key}", declared, actual, why=why)

    known = len(plan.drift)
    drift("network", plan.label(network.id), plan.label(subnet.network_id))
    drift("prefix_length", settings.get("prefixlen", length := ip_network(subnet.cidr).prefixlen), length)
    for key in (key for key in _FIXED if key in settings):
        drift(key.replace("subnetpool_id", "subnet_pool"), settings[key], subnet.settings.get(key))
    editable = {key: value for key, value in settings.items() if key not in {*_FIXED, "prefixlen"}}
    if len(plan.drift) > known:
        return {key: value for key, value in editable.items() if key not in {"gateway_ip", "allocation_pools"}}
    if "gateway_ip" in editable and any(subnet.id in i.subnet_ids for i in plan.state.all(Interface)):
        drift("gateway_ip", editable.pop("gateway_ip"), subnet.settings.get("gateway_ip"), "a router has that address")
    return editable


def refuse_overlap(plan: Draft, option: str, subnet: Subnet, others: Sequence[Subnet], whose: str) -> None:
    for other in (other for other in others if other.id != subnet.id and other.cidr and subnet.cidr):
        if ip_network(subnet.cidr).overlaps(ip_network(other.cidr)):
            cause = f"subnet {subnet.name}, {subnet.cidr}, overlaps {other.name or other.id} {whose}, {other.cidr}"
            plan.complain(option, cause)
