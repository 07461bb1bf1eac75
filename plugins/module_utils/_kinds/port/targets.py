"""Which address of a declared port a member or a record names. It never depends on the order of a reply."""

from __future__ import annotations

from typing import NamedTuple

from ..._base.errors import CloudError, NotFound
from ..._cloud.client import Cloud
from ..._engine.run import Run
from ..._planning.draft import Draft
from ..floating_ip.record import FloatingIp, floating_ip_ref
from .matching import assign, leading_fixed_ip
from .plan import expected
from .record import FixedIp, Port, PortSpec


class Target(NamedTuple):
    """Its `address` is empty until the run has made the port, or the floating IP of `floating_ref`."""

    port: PortSpec
    version: int
    subnet_id: str = ""
    address: str = ""
    floating_ref: str = ""

    def resolved(self, run: Run) -> FixedIp:
        if self.floating_ref:
            return FixedIp("", run.get(FloatingIp, self.floating_ref).name)
        port = run.get(Port, self.port.existing or self.port.ref)
        if self.address and port.id not in run.made and not is_held(run.cloud, self.address):
            raise NotFound(f"the project no longer has {self.address}")
        if self.address:
            return FixedIp(run.id_of(self.subnet_id), self.address)
        if not (found := leading_fixed_ip(port.fixed_ips, self.version, self.port.fixed_ips)):
            raise CloudError(f"{port} has no IPv{self.version} address")
        return found


def is_held(cloud: Cloud, address: str) -> bool:
    """Whether the project has it now."""
    ports, floating_ips = cloud.neutron.ports, cloud.neutron.floating_ips
    return bool(ports.owned(fixed_ips=[f"ip_address={address}"]) or floating_ips.owned(floating_ip_address=address))


def fixed_target(plan: Draft, spec: PortSpec, version: int | None = None) -> Target | None:
    """The port's leading address of this version of IP, or of any, as the plan leaves it. None if it has none."""
    if version is None:
        return fixed_target(plan, spec, 4) or fixed_target(plan, spec, 6)
    port, declared, recorded = expected(plan, spec), spec.fixed_ips, plan.manifest.address
    subnets = {subnet.id: subnet for subnet in plan.catalog.subnets_of(port.network_id)}
    for have, want in zip(assign(port, declared or (), recorded), declared or (), strict=True):
        subnet_id, address = have or (want.subnet or "", want.ip_address or "")
        is_ipv6 = ":" in address if address else subnet_id in subnets and subnets[subnet_id].is_ipv6
        if is_ipv6 == (version == 6):
            return Target(spec, version, subnet_id, address)
    unasked = {key: subnet for key, subnet in subnets.items() if declared is None or subnet.automatic}
    if port.id and not port.awaits_address:
        staying = (fixed for fixed in port.fixed_ips if declared is None or fixed.subnet_id in unasked)
        found = leading_fixed_ip(staying, version, None, recorded)
        return Target(spec, version, *found) if found else None
    # Nothing is known of a managed port that is yet to be made.
    may_get_one = not subnets or any(subnet.is_ipv6 == (version == 6) for subnet in unasked.values())
    return Target(spec, version) if may_get_one else None


def floating_target(plan: Draft, spec: PortSpec) -> Target | None:
    """The floating IP that results give for the port."""
    ref = floating_ip_ref(spec.ref if spec.floating_ip else spec.existing or "")
    if chosen := plan.find(FloatingIp, ref):
        return Target(spec, 4, address=chosen.name)
    if moved := next((item["declared"] for item in plan.drift if item["option"] == ref), None):
        return Target(spec, 4, address=moved)
    if ref in plan.labels:
        return Target(spec, 4, floating_ref=ref)
    port, leading = expected(plan, spec), fixed_target(plan, spec, 4)
    others = (a for a in plan.remaining(plan.state.on(FloatingIp, port.id)) if a.id not in plan.foreseen)
    ranked = sorted(others, key=lambda one: (not one.mark, not leading or one.fixed_address != leading.address))
    return Target(spec, 4, address=ranked[0].name) if ranked else None
