"""Finds the addresses that a plan gives to a port while another port still has them, which Neutron would refuse."""

from __future__ import annotations

from collections.abc import Sequence
from ipaddress import ip_interface

from ..._engine.facts import Facts, Question
from ..._model.naming import managed_ref
from ..._model.resource import Resource
from ..._planning.draft import Claim, Draft
from ..._planning.questions import PORTS_WITH_IPS, PORTS_WITH_MACS
from ..network.record import Network
from .record import ROUTER_OWNERS, Port, PortSpec

_OVN_METADATA_OWNER = "network:distributed"


def addresses_of(port: Port) -> set[tuple[str, str]]:
    return {(port.network_id, address) for address in (port.mac_address, *(f.ip_address for f in port.fixed_ips))}


def claim_addresses(
    plan: Draft, option: str, network_id: str, addresses: Sequence[str | None], *, router_id: str = ""
) -> None:
    """What an earlier step of the same plan gives up is free."""
    wanted = (address for address in addresses if address and (network_id, address) not in plan.freed)
    plan.claims += [Claim(option, network_id, address, router_id=router_id) for address in wanted]


def claim_pairs(plan: Draft, spec: PortSpec, network_id: str) -> None:
    pairs = (ip_interface(pair.ip_address) for pair in spec.allowed_address_pairs or () if pair.ip_address)
    single = (str(pair.ip) for pair in pairs if pair.network.num_addresses == 1)
    plan.claims += [Claim(f"{spec.ref}.allowed_address_pairs", network_id, address, paired=True) for address in single]


def clash_questions(plans: Sequence[Draft]) -> list[Question[list[Port]]]:
    claims = (c for plan in plans for c in plan.claims if c.network_id not in plan.catalog.unresolved)
    # A network that is yet to be made has no port.
    claimed = {claim.address for claim in claims if not claim.network_id.startswith(managed_ref(Network, ""))}
    macs = frozenset(address for address in claimed if address.count(":") == 5 and "::" not in address)
    return [PORTS_WITH_IPS.about(frozenset(claimed - macs)), PORTS_WITH_MACS.about(macs)] if claimed else []


def refuse_clashes(facts: Facts, plans: Sequence[Draft]) -> None:
    """The first plan is that for what is shared. It is carried out first, and the others side by side."""
    holders = {
        key: port for question in clash_questions(plans) for port in facts[question] for key in addresses_of(port)
    }
    unhindered = [p for p in plans if not p.error and not any(c[1:3] in holders for c in p.claims if not c.paired)]
    freed = {key for plan in unhindered for key in plan.freed}
    for plan in plans:
        for option, network_id, address, paired, router_id in plan.claims:
            holder = holders.get((network_id, address))
            if holder and paired and holder.device_owner == _OVN_METADATA_OWNER:
                plan.complain(option, f"{address} is the address of the network's metadata port, which OVN refuses")
            if not holder or paired or (plan.mark.instance and (network_id, address) in freed):
                continue
            # One that a simultaneous run has just made for the same purpose is settled between the runs.
            is_same = holder.mark == plan.mark or (router_id and _has_just_joined(plan, holder, router_id))
            if not is_same or plan.state.get(Port, holder.id):
                plan.complain(option, f"{address} is taken by {holder}; have that give it up in an earlier run")


def _has_just_joined(plan: Draft, port: Port, router_id: str) -> bool:
    """That router, or what may be its twin. The state has all of the project's, so what it lacks is newer."""
    is_interface = port.device_owner in ROUTER_OWNERS and port.project_id == plan.catalog.facts.project_id
    may_be_that_router = port.device_id == router_id or not plan.state.get(Resource, port.device_id)
    return is_interface and may_be_that_router and not (port.description or plan.state.get(Resource, port.id))
