"""How trunks are declared and listed, and what blocks their deletion."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import replace

from ..._base.budget import pause
from ..._base.errors import CloudError
from ..._base.polling import POLL_SECONDS
from ..._engine.kind import Blockers, NeutronKind, Reader, Reasons, Users
from ..._model.deletion import Blocker
from ..._model.state import CloudState
from ..._orphans.evidence import Evidence
from ..._orphans.swept_kind import SweptKind
from ..._schema.option import Option, Options, declare
from ..._schema.sections import Parsed, Section, SectionList, repeated
from ..._schema.values import choice, integer, text
from ..port.kind import device_blocker
from ..port.record import Port, PortSpec
from ..port.uses import ports_beneath, servers_of, uses_at_stake
from ..server.kind import reclaim
from .record import Trunk
from .restoring import TrunkRestorer

MAX_VLAN = 4094
_SEGMENTATION = declare(
    Option("segmentation_id", integer(1, MAX_VLAN), f"The VLAN, from 1 to {MAX_VLAN}.", required=True),
    Option("segmentation_type", choice("vlan"), "How the subport's traffic is told apart.", default="vlan"),
)


class Trunks(NeutronKind[Trunk], SweptKind[Trunk]):
    record = Trunk
    table_name = "trunks"
    restorer = TrunkRestorer()
    # Since anyone's may hold a port of ours.
    lists_all = True

    def read_users(self, reader: Reader, resources: Sequence[Trunk], reasons: Reasons) -> Users:
        ports = ports_beneath(reader, resources, reasons)
        return Users([*ports, *servers_of(reader, ports)], uses_at_stake(reader, resources, reasons, ports))

    def blockers(self, resources: Sequence[Trunk], reasons: Reasons, state: CloudState) -> Blockers:
        for trunk in resources:
            parent = state.get(Port, trunk.port_id)
            if parent and parent.id not in reasons[trunk.id].serving and (blocker := device_blocker(parent, state)):
                yield trunk.id, replace(blocker, detail=f"has a parent port that {blocker.detail}")

    def orphan_blockers(self, resources: Sequence[Trunk], evidence: Evidence) -> Blockers:
        for trunk in (trunk for trunk in resources if not evidence.port_of(trunk)):
            yield trunk.id, Blocker("in_use", f"is on port {trunk.port_id}, which cannot be seen")

    def particulars(self, resource: Trunk, evidence: Evidence) -> str:
        return f"on {evidence.port_of(resource) or resource.port_id}"

    def loosen(self, reader: Reader, resource: Trunk) -> None:
        """Open vSwitch lets no trunk go while its parent is bound to a host, which can outlast the server."""
        neutron, nova = reader.cloud.neutron, reader.cloud.nova
        for parent in neutron.ports.owned(id=[resource.port_id]):
            server_id = parent.server_id or ""
            if server_id in reader.deleted and (server := nova.server(server_id)):
                if server.status == "SOFT_DELETED":
                    reclaim(reader, server_id)
                    while (server := nova.server(server_id)) and server.status != "ERROR":
                        pause(POLL_SECONDS, f"waiting for {server} to go")
            elif not server_id or server_id in reader.deleted | reader.gone:
                if parent.host is None and server_id:
                    raise CloudError(f"its parent {parent} is still bound to a host, which only an admin can undo")
                if parent.host and parent.status != "ACTIVE":
                    neutron.ports.update(parent.id, {"binding:host_id": None}, parent.revision)


def trunk_option(port: Section[PortSpec]) -> Option[Parsed | None]:
    """The option of a trunk's parent, whose subports take the options of `port`. It reads as fields of a PortSpec."""
    subport = replace(port, options={**_SEGMENTATION, **port.options})
    options = declare(
        Option("cloud_name", text, "The trunk's name. By default that of its port.", since="1.1.0"),
        Option("subports", SectionList(subport, limit=MAX_VLAN, check=_shared_vlans), "The trunk's other ports."),
    )
    return Option("trunk", Section(options, _parent_fields), "Makes the port the parent of a trunk.")


def _shared_vlans(subports: Sequence[PortSpec]) -> Iterator[str]:
    for number in repeated(subport.segmentation_id for subport in subports):
        yield f"two subports have segmentation_id {number}"


def _parent_fields(_options: Options, parsed: Parsed) -> Parsed:
    return {"trunk_name": parsed.get("cloud_name"), "subports": parsed.get("subports", ())}
