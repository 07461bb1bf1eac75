"""Finds the address pairs that OVN accepts at first, and refuses when Nova binds the port."""

from __future__ import annotations

from collections.abc import Sequence
from ipaddress import ip_interface

from ..._planning.draft import Draft
from ..._planning.request import Request
from .plan import expected
from .record import PortSpec

_VRRP_PREFIXES = {4: "00:00:5e:00:01:", 6: "00:00:5e:00:02:"}


def check_pairs(request: Request, plans: Sequence[Draft]) -> None:
    pairing = [port for port in request.all_ports if port.allowed_address_pairs]
    if not (pairing and plans and plans[0].catalog.is_ovn):
        return
    paired = {
        pair.port or (port.network, (pair.ip_address or "").removesuffix("/32").removesuffix("/128"))
        for port in pairing
        for pair in port.allowed_address_pairs or ()
    }
    for plan in plans:
        for spec in plan.spec.ports if plan.spec else ():
            port = expected(plan, spec)
            if plan.server and port.device_id == plan.server.id and not plan.later:
                continue
            if paired & {spec.existing, *((port.network_id, fixed.ip_address) for fixed in port.fixed_ips)}:
                cause = (
                    "its address is also an allowed address pair, so OVN takes it for a VIP and binds it to no server"
                )
                plan.complain(spec.ref, cause)
            _check_macs(plan, spec, port.mac_address)


def _check_macs(plan: Draft, spec: PortSpec, own_mac: str) -> None:
    """Older releases take any, and nothing tells them apart. So only a replacement is refused."""
    for pair in spec.allowed_address_pairs or ():
        prefix = _VRRP_PREFIXES[ip_interface(pair.ip_address).version if pair.ip_address else 4]
        if pair.mac_address and pair.mac_address != own_mac and not pair.mac_address.startswith(prefix):
            cause = f"a recent OVN fails the boot over {pair.mac_address}, and takes only VRRP's {prefix}XX"
            option = f"{spec.ref}.allowed_address_pairs"
            if plan.later:
                plan.complain(option, f"{cause}; leave that pair out until the server is replaced")
            else:
                plan.warnings.append(f"{option}: {cause}")
