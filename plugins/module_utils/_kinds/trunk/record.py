"""What a trunk is, in the cloud and in a declaration."""

from __future__ import annotations

from typing import ClassVar, NamedTuple

from ..._model.resource import Resource


class Subport(NamedTuple):
    port_id: str
    segmentation_type: str
    segmentation_id: int


class Trunk(Resource, kw_only=True):
    kind: ClassVar[str] = "trunk"
    port_id: str = ""
    subports: tuple[Subport, ...] = ()

    @property
    def attached_to(self) -> str | None:
        return self.port_id

    @property
    def port_ids(self) -> tuple[str, ...]:
        return (self.port_id, *(subport.port_id for subport in self.subports))


def trunk_ref(port_ref: str) -> str:
    return f"{port_ref}.trunk"
