"""Removes a server that is to be replaced, behind a claim that keeps all the rest."""

from __future__ import annotations

from contextlib import suppress

from .._base.errors import Conflict, PortkeeperError
from .._model.addresses import leading_address
from .._model.labels import Labels
from .._model.operations import Retire
from .._model.records import Port, Server
from .._model.reservation import SUFFIX
from .._planning.inheritance import undeclared_labels
from .ports import CLAIM, claim_beside
from .run import Run


def retire(order: Retire, run: Run) -> None:
    doomed, spec, reservation = order
    if now := run.cloud.nova.server(run.server_id):
        found, noted = undeclared_labels(spec, now), reservation.inherited
        if (found.tags, found.metadata, found.description) != (noted.tags, noted.metadata, noted.description):
            raise Conflict("the server's tags, metadata or description have changed since it was examined")
    ports = {port.ref: run.get(Port, port.existing or port.ref) for port in spec.ports}
    recorded = run.get(Server, run.server_id).manifest.address
    address = leading_address(ports[spec.primary.ref], spec.primary.fixed_ips, recorded) or ""
    claim_beside(spec.ports[0].existing or spec.ports[0].ref, run, SUFFIX)
    run.relabel(
        CLAIM, Labels(add_tags=reservation._replace(address=address, ports=[p.id for p in ports.values()]).as_tags())
    )
    # From here, no rollback takes the claim.
    run.settle()
    try:
        run.remove(doomed)
    except PortkeeperError:
        with suppress(PortkeeperError):
            server = run.cloud.nova.server(run.server_id)
            if server and server.status in {"ACTIVE", "SHUTOFF"} and not server.task_state:
                run.remove_own(run.get(Port, CLAIM))
        raise
