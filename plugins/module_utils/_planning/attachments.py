"""Plans which ports a running server has."""

from __future__ import annotations

from .._model.operations import AttachPort, DetachPort, UnbindPort
from .._model.plan import Change
from .._model.records import Port
from .._model.spec import PortSpec
from .draft import Draft
from .ports import expected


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
