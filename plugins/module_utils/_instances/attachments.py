"""Makes an instance's ports under the protection of a claim, and attaches and detaches them."""

from __future__ import annotations

from collections.abc import Sequence
from functools import partial

from .._budget import pause
from .._cloud.records import Port, Server
from .._errors import CloudError
from .._polling import POLL_SECONDS
from .plan import Change, Plan
from .ports import NewPort, create_ports, expected
from .run import Run
from .spec import PortSpec

CLAIM = "claim"
DETACH_POLLS = 240


def claim_with(ports: Sequence[NewPort], run: Run) -> None:
    """OpenStack has no lock. An instance's ports serve as one: whoever sees another run's beside its own backs off."""
    made = create_ports(ports, run)
    listed = [port for port in run.cloud.neutron.ports.owned(description=str(run.mark)) if port.mark == run.mark]
    rivals: list[Port | Server] = list(listed)
    if ports[0].ref == CLAIM:
        # A claim lasts only until its server is requested, so a rival that got that far shows by its server.
        rivals += [server for server in run.cloud.nova.servers(run.mark.server_tag) if server.mark == run.mark]
    if any(rival.id not in run.made and not run.observation.get(type(rival), rival.id) for rival in rivals):
        run.withdraw(made)


def claim_beside(borrowed_ref: str, run: Run) -> None:
    """For an instance with only borrowed ports: one of ours without an address, on the network of one of those."""
    network_id = run.get(Port, borrowed_ref).network_id
    claim_with(
        [NewPort(CLAIM, {"name": f"{run.mark.instance}-{CLAIM}", "network_id": network_id, "fixed_ips": []})], run
    )


def drop_claim(run: Run) -> None:
    run.remove_own(run.get(Port, CLAIM))


def plan_attachment(plan: Plan, spec: PortSpec) -> None:
    port = expected(plan, spec)
    change = Change.update(port, {"attached": False}, {"attached": True}, "attach")
    plan.add(f"port {port.name or port.id}", partial(_attach, spec), change, touches_server=True)


def plan_detachment(plan: Plan, port: Port) -> None:
    change = Change.update(port, {"attached": True}, {"attached": False}, "detach")
    plan.foresee(port, device_id="", device_owner="")
    plan.add(f"port {port.name or port.id}", partial(_detach, port.id), change, touches_server=True)


def plan_unbinding(plan: Plan, port: Port) -> None:
    """For a port of ours that still names a server which is proven gone."""
    change = Change.update(port, {"device_id": port.device_id}, {"device_id": ""}, "detach")
    plan.add(f"port {port.name}", lambda run: run.cloud.neutron.unbind(port), change)


def _attach(spec: PortSpec, run: Run) -> None:
    port_id = run.id_of(spec.existing or spec.ref)
    run.undo.append(partial(_ensure_detached, port_id, run))
    run.cloud.nova.attach_port(run.server_id, port_id, spec.device_tag)


def _detach(port_id: str, run: Run) -> None:
    def undo() -> None:
        if not _is_attached(port_id, run):
            run.cloud.nova.attach_port(run.server_id, port_id)

    run.undo.append(undo)
    with run.idle():
        _ensure_detached(port_id, run)


def _is_attached(port_id: str, run: Run) -> bool:
    return any(port.device_id == run.server_id for port in run.cloud.neutron.ports.owned(id=[port_id]))


def _ensure_detached(port_id: str, run: Run) -> None:
    if not _is_attached(port_id, run):
        return
    run.cloud.nova.detach_port(run.server_id, port_id)
    # Nova reports no failure of a detach: the port just stays.
    for _ in range(DETACH_POLLS):
        pause(POLL_SECONDS / 2, "waiting for it to be detached")
        if not _is_attached(port_id, run):
            return
    raise CloudError("Nova did not detach it")
