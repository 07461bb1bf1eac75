"""Plans which ports a running server has."""

from __future__ import annotations

from ..._model.plan import Change
from ..._planning.draft import Draft
from ..server.record import host_name_of
from .operations import AttachPort, DetachPort, UnbindPort
from .plan import expected
from .record import Port, PortSpec


def plan_attachment(plan: Draft, spec: PortSpec) -> None:
    port = expected(plan, spec)
    change = Change.update(port, {"attached": False}, {"attached": True}, "attach")
    plan.add(f"port {port.name or port.id}", AttachPort(spec), change, touches_server=True)


def plan_detachment(plan: Draft, port: Port) -> None:
    change = Change.update(port, {"attached": True}, {"attached": False}, "detach")
    plan.foresee(port, device_id="", device_owner="")
    plan.add(f"port {port.name or port.id}", DetachPort(port.id), change, touches_server=True)


def plan_unbinding(plan: Draft, port: Port) -> None:
    """For a port of ours that still names a server which is proven gone."""
    change = Change.update(port, {"device_id": port.device_id}, {"device_id": ""}, "detach")
    plan.add(f"port {port.name}", UnbindPort(port), change)


def check_borrowed_port(plan: Draft, option: str, port: Port, server_name: str) -> None:
    """Nova would fail the build, and erase the name."""
    if port.dns_name not in {"", host_name := host_name_of(server_name)}:
        cause = f"{port} has the dns_name {port.dns_name!r}, and Nova takes only a port with {host_name!r} or none"
        plan.complain(option, f"{cause}; openstack port set --dns-name '' {port.id} clears it")
