"""When someone else's record dangles: it names only public addresses of the cloud, and none that is meant."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from ipaddress import ip_address
from typing import Any

from ..._base.parallel import together
from ..._cloud.client import Cloud
from ..._engine.kind import Blockers
from ..._model.deletion import Blocker
from ..._model.notice import last_change
from ..._model.resource import Resource
from ..._orphans.evidence import Evidence
from .record import TYPES, DnsRecord


def read_needs(cloud: Cloud, records: Sequence[DnsRecord]) -> dict[str, Blocker | None]:
    holders = public_holders(cloud, {value for one in records if one.type in TYPES.values() for value in one.values})
    return {one.id: next(filter(None, (_need(one, value, holders) for value in one.values)), None) for one in records}


def public_holders(cloud: Cloud, values: Iterable[str]) -> dict[str, Resource | None]:
    """Of these addresses, those that an external network hands out, each with what is seen to hold it."""
    neutron = cloud.neutron
    external = [network.id for network in neutron.networks.visible(**{"router:external": "true"})]
    pools = [
        (ip_address(pool["start"]), ip_address(pool["end"]))
        for subnet in neutron.subnets.visible(network_id=external)
        for pool in subnet.settings["allocation_pools"]
    ]
    public = sorted(value for value in values if _is_in(value, pools))
    addresses, ports, routers = together(
        lambda: neutron.floating_ips.visible(floating_ip_address=public),
        lambda: neutron.ports.visible(fixed_ips=[f"ip_address={value}" for value in public]),
        # The port of a gateway has no project, and only an admin sees it.
        lambda: neutron.routers.owned() if public and cloud.project_id else [],
    )
    held = {value: one for one in (*ports, *addresses) for value in one.addresses}
    held |= {value: router for router in routers for value in router.external_addresses}
    return {value: held.get(value) for value in public}


def _is_in(value: str, pools: Sequence[tuple[Any, Any]]) -> bool:
    address = ip_address(value)
    return any(start.version == address.version and start <= address <= end for start, end in pools)


def _need(record: DnsRecord, value: str, holders: Mapping[str, Resource | None]) -> Blocker | None:
    if value not in holders:
        return Blocker("foreign_address", f"names {value}, which no external network that can be seen hands out")
    holder = holders[value]
    # A name may be meant for another project's address, but not for one that was allocated after it was written.
    if holder and (holder.project_id in {"", record.project_id} or holder.created <= last_change(record)):
        return Blocker("in_use", f"names the address of {holder}", (holder,))
    return None


def held_in_its_project(records: Sequence[DnsRecord], evidence: Evidence) -> Blockers:
    """For a deleted project, whose other names nobody is left to mean."""
    staying = {value: r for r in evidence.owned if r.id not in evidence.leaving for value in r.addresses}
    for record in records:
        for holder in filter(None, map(staying.get, record.values)):
            yield record.id, Blocker("in_use", f"names the address of {holder}, which stays", (holder,))
