"""The options of trunks."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import replace

from ..._schema.option import Option, declare
from ..._schema.reading import Options
from ..._schema.sections import Parsed, Section, SectionList, repeated
from ..._schema.values import choice, integer, text
from ..port.record import PortSpec

MAX_VLAN = 4094
_SEGMENTATION = declare(
    Option("segmentation_id", integer(1, MAX_VLAN), f"The VLAN, from 1 to {MAX_VLAN}.", required=True),
    Option("segmentation_type", choice("vlan"), "How the subport's traffic is told apart.", default="vlan"),
)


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
