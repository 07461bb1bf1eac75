"""What a record set and its zone are, in the cloud and in a declaration."""

from __future__ import annotations

from collections.abc import Collection, Sequence
from dataclasses import replace
from typing import ClassVar

from ..._base.frozen import Frozen
from ..._model.labels import description_as_tags, former_description
from ..._model.marks import Mark
from ..._model.resource import Json, Named, Resource

DESCRIPTION_LENGTH = 160
TYPES = {4: "A", 6: "AAAA"}


class DnsRecord(Resource, kw_only=True):
    """A record set. It has no tags, so `tags` stand for the end of its description: what that was before the mark."""

    kind: ClassVar[str] = "dns_record"
    renamable: ClassVar[bool] = False
    is_own_witness: ClassVar[bool] = True
    zone_id: str = ""
    type: str = "A"
    values: tuple[str, ...] = ()
    ttl: int | None = None
    status: str = "ACTIVE"
    # They follow its description.
    described_notices: tuple[str, ...] = ()

    @property
    def notices(self) -> Sequence[str]:
        return self.described_notices

    @property
    def targets(self) -> tuple[str, ...]:
        return self.values

    @property
    def contents(self) -> Json:
        return {"type": self.type, "address": list(self.values)}

    @property
    def witness(self) -> str:
        """It follows the mark."""
        return " #" + Mark("").fingerprint(self.name, self.type)[:8]

    def comes_with_a_zone(self, zones: Collection[str]) -> bool:
        return self.type in {"SOA", "NS"} and self.name in zones

    def stored_description(self) -> str:
        return (
            f"{self.description}{self.witness} {former_description(self)}".rstrip() if self.mark else self.description
        )

    def described_as(self, stored: str) -> DnsRecord:
        text, witness, former = stored.partition(self.witness)
        if witness and (mark := Mark.parse(text)):
            return replace(
                self, description=text, mark=mark, tags=tuple(description_as_tags(former[1:]) if former else ())
            )
        return replace(self, description=stored, mark=None, tags=())


class Zone(Named, kw_only=True):
    """Its name has no dot at the end."""

    is_primary: bool = True
    is_pending: bool = False


class DnsRecordSpec(Frozen):
    zone: str
    # The whole name. None stands for its owner's.
    name: str | None = None
    address: str = "access"
    # Of IP. None stands for that of the address.
    versions: tuple[int, ...] | None = None
    ttl: int | None = None


def quota_name(zone: Zone) -> str:
    return f"record sets in {zone.name}"
