"""Finds the addresses that a plan gives to a port while another port still has them, which Neutron would refuse."""

from __future__ import annotations

from collections.abc import Sequence

from .._cloud.client import Cloud
from .._cloud.records import Port
from .._parallel import together
from .plan import Claim, Plan


def addresses_of(port: Port) -> set[tuple[str, str]]:
    return {(port.network_id, address) for address in (port.mac_address, *(f.ip_address for f in port.fixed_ips))}


def claim_addresses(plan: Plan, option: str, network_id: str, addresses: Sequence[str | None]) -> None:
    """What an earlier step of the same plan gives up is free."""
    plan.claims += [Claim(option, network_id, a) for a in addresses if a and (network_id, a) not in plan.freed]


def refuse_clashes(cloud: Cloud, plans: Sequence[Plan]) -> None:
    """The first plan is that for what is shared. It is carried out first, and the others side by side."""
    claims = [claim for plan in plans for claim in plan.claims if claim.network_id not in plan.catalog.unresolved]
    if not claims:
        return
    ports, macs = (
        cloud.neutron.ports,
        {c.address for c in claims if c.address.count(":") == 5 and "::" not in c.address},
    )
    by_ip, by_mac = together(
        lambda: ports.visible(fixed_ips=sorted({f"ip_address={c.address}" for c in claims if c.address not in macs})),
        lambda: ports.visible(mac_address=sorted(macs)),
    )
    holders = {key: port for port in (*by_ip, *by_mac) for key in addresses_of(port)}
    unhindered = [p for p in plans if not p.error and not any(claim[1:] in holders for claim in p.claims)]
    freed = {key for plan in unhindered for key in plan.freed}
    for plan in plans:
        for option, network_id, address in plan.claims:
            holder = holders.get((network_id, address))
            if not holder or (plan.mark.instance and (network_id, address) in freed):
                continue
            # One that a simultaneous run has just made for the same purpose is settled between the runs.
            if holder.mark != plan.mark or plan.observation.get(Port, holder.id):
                plan.complain(option, f"{address} is taken by {holder}; have that give it up in an earlier run")
