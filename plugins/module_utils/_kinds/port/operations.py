"""Makes, edits, attaches and detaches ports."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from functools import partial
from typing import NamedTuple

from ..._base.budget import pause
from ..._base.errors import CloudError
from ..._base.polling import POLL_SECONDS
from ..._cloud.client import Cloud
from ..._engine.run import Run
from ..._model.resource import Json, Resource
from ..server.record import Server
from ..server.run import ServerRun
from .record import PORT_DHCP, PORT_GROUPS, PORT_PAIRS, Port, PortSpec, address_pairs, port_attributes

CLAIM = "claim"
DETACH_POLLS = 240


class CreatePorts(NamedTuple):
    """By symbol, Neutron's attributes, in which groups and paired ports are still symbols."""

    ports: Mapping[str, Json]
    # Those on routed networks. Neutron answers 500 to a bulk request with a port whose address has to wait.
    singly: Sequence[str] = ()

    def apply(self, run: Run) -> None:
        """An instance's ports serve as its lock: whoever sees another run's beside its own backs off."""
        bodies = {
            ref: {**_body(run, attributes), "description": str(run.mark)} for ref, attributes in self.ports.items()
        }
        table, bulk = run.cloud.neutron.ports, [ref for ref in self.ports if ref not in self.singly]
        with run.creating(Port):
            created = table.create_all([bodies[ref] for ref in bulk]) if bulk else []
            made = [run.record(ref, port) for ref, port in zip(bulk, created, strict=True)]
            made += [run.record(ref, table.create(bodies[ref])) for ref in self.singly]
        if not run.mark.instance:
            run.elect(made[0])
            return
        # A claim lasts only until its server is requested, so a rival that got that far shows by its server.
        rivals: list[Resource] = [*table.marked(run.mark)]
        rivals += run.cloud.nova.servers(run.mark.server_tag) if CLAIM in self.ports else []
        known = {*run.made, *(resource.id for resource in run.resources.values())}
        if any(r.mark == run.mark and r.id not in known and not run.state.get(Resource, r.id) for r in rivals):
            run.withdraw(made)


class ClaimBeside(NamedTuple):
    port_ref: str
    suffix: str = f"-{CLAIM}"

    def apply(self, run: Run) -> None:
        """For an instance whose ports all exist: one more without an address, on the network of one of those."""
        network_id = run.get(Port, self.port_ref).network_id
        claim = {"name": f"{run.mark.instance}{self.suffix}", "network_id": network_id, "fixed_ips": []}
        CreatePorts({CLAIM: claim}).apply(run)


class DropClaim(NamedTuple):
    """Deletes the port that `ClaimBeside` made."""

    def apply(self, run: Run) -> None:
        run.remove_own(run.get(Port, CLAIM))


class EditPort(NamedTuple):
    ref: str
    edits: Json

    def apply(self, run: Run) -> None:
        ports, port = run.cloud.neutron.ports, run.get(Port, self.ref)
        before = {key: port_attributes(port)[key] for key in self.edits}
        if port.id not in run.made:
            run.undo.append(partial(ports.update, port.id, _replacing(self.edits, before)))
        # The list of groups may include ones that others added, so it must not be stale.
        revision = port.revision if PORT_GROUPS in self.edits else None
        updated = ports.update(port.id, _body(run, _replacing(before, self.edits)), revision)
        run.resources[self.ref] = updated
        if self.edits.get("dns_name") and not updated.dns_name:
            raise CloudError("Neutron ignored dns_name, as it does until its operator sets a dns_domain")


def _replacing(old: Json, new: Json) -> Json:
    """Neutron adds DHCP options to those that a port has, and drops one whose value is null."""
    staying = {(option["opt_name"], option["ip_version"]) for option in new.get(PORT_DHCP, ())}
    going = [o | {"opt_value": None} for o in old.get(PORT_DHCP, ()) if (o["opt_name"], o["ip_version"]) not in staying]
    return new | {PORT_DHCP: [*new[PORT_DHCP], *going]} if going else new


def _body(run: Run, attributes: Json) -> Json:
    body = dict(attributes)
    if "network_id" in body:
        body["network_id"] = run.id_of(body["network_id"])
    if "fixed_ips" in body:
        body["fixed_ips"] = [{key: run.id_of(value) for key, value in fixed.items()} for fixed in body["fixed_ips"]]
    if PORT_GROUPS in body:
        body[PORT_GROUPS] = list(dict.fromkeys(map(run.id_of, body[PORT_GROUPS])))
    if PORT_PAIRS in body:
        body[PORT_PAIRS] = address_pairs(body[PORT_PAIRS], partial(run.get, Port))
    return body


class UnbindPort(NamedTuple):
    """Takes the name of a server that is gone off a port."""

    port: Port

    def apply(self, run: Run) -> None:
        run.cloud.neutron.unbind(self.port)


class AttachPort(NamedTuple):
    spec: PortSpec

    def apply(self, run: ServerRun) -> None:
        port_id = run.id_of(self.spec.existing or self.spec.ref)
        if self.spec.existing and (dns_name := run.get(Port, self.spec.existing).dns_name):
            run.undo.append(partial(give_back, run.cloud, {port_id: dns_name}))
        run.undo.append(partial(_ensure_detached, port_id, run))
        run.cloud.nova.attach_port(run.server_id, port_id, self.spec.device_tag)
        learn_address(self.spec, run)


def learn_address(spec: PortSpec, run: Run) -> Port:
    """Once the port is bound."""
    ref = spec.existing or spec.ref
    if (port := run.get(Port, ref)).awaits_address:
        run.resources[ref] = next(iter(run.cloud.neutron.ports.owned(id=[port.id])), port)
    return run.get(Port, ref)


class DetachPort(NamedTuple):
    port_id: str

    def apply(self, run: ServerRun) -> None:
        def undo() -> None:
            # Nova may have yet to carry out the request.
            if _gets_detached(self.port_id, run, DETACH_POLLS // 4):
                run.cloud.nova.attach_port(run.server_id, self.port_id)

        run.undo.append(undo)
        with run.idle():
            _ensure_detached(self.port_id, run)
        dns_names = run.get(Server, run.server_id).manifest.dns_names
        give_back(run.cloud, {key: name for key, name in dns_names.items() if key == self.port_id})


def _is_attached(port_id: str, run: ServerRun) -> bool:
    return any(port.device_id == run.server_id for port in run.cloud.neutron.ports.owned(id=[port_id]))


def _ensure_detached(port_id: str, run: ServerRun) -> None:
    if not _is_attached(port_id, run):
        return
    run.cloud.nova.detach_port(run.server_id, port_id)
    if not _gets_detached(port_id, run, DETACH_POLLS):
        raise CloudError("Nova did not detach it")


def _gets_detached(port_id: str, run: ServerRun, polls: int) -> bool:
    """Nova reports no failure of a detach: the port just stays."""
    for _ in range(polls):
        pause(POLL_SECONDS / 2, "waiting for it to be detached")
        if not _is_attached(port_id, run):
            return True
    return False


def give_back(cloud: Cloud, dns_names: Mapping[str, str]) -> None:
    """By ID, the DNS names of borrowed ports that Nova has let go of, and so has erased."""
    for port in cloud.neutron.ports.owned(id=sorted(dns_names)):
        if not (port.device_id or port.dns_name):
            cloud.neutron.ports.update(port.id, {"dns_name": dns_names[port.id]})
