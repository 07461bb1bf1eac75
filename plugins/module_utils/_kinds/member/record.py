"""What a pool's member is, in the cloud and in a declaration."""

from __future__ import annotations

import re
from dataclasses import replace
from typing import ClassVar, NamedTuple

from ..._base.frozen import Frozen
from ..._model.marks import NAME_TAG, PREFIX, Mark
from ..._model.resource import Json
from ..load_balancer.record import OctaviaResource

DRAINED_TAG = PREFIX + "drained:"
# It serves again, and has yet to be seen healthy.
RETURNING_TAG = PREFIX + "returning"


class Drain(NamedTuple):
    """What its tag says of a member that a run has drained. This is stored data: see docs/development/formats.md."""

    # The one that it is to get back.
    weight: int
    # When its clients have had their time.
    ends: int
    run_id: str

    def __str__(self) -> str:
        return f"{DRAINED_TAG}{self.weight}:{self.ends}:{self.run_id}"


class Member(OctaviaResource, kw_only=True):
    kind: ClassVar[str] = "member"
    key: ClassVar[str] = "member"
    has_description: ClassVar[bool] = False
    is_own_witness: ClassVar[bool] = True
    pool_id: str = ""
    address: str = ""
    port: int = 0
    subnet_id: str = ""
    weight: int = 1
    enabled: bool = True
    health: str = ""

    @property
    def collection(self) -> str:
        return f"/lbaas/pools/{self.pool_id}/members"

    @property
    def attached_to(self) -> str:
        return self.pool_id

    @property
    def targets(self) -> tuple[str, ...]:
        return (self.address,)

    @property
    def contents(self) -> Json:
        return {"address": self.address, "port": self.port}

    @property
    def witness_tag(self) -> str:
        return NAME_TAG + Mark("").fingerprint(self.pool_id, self.address, self.port)

    def stored_tags(self) -> list[str]:
        return [*self.tags, *([self.description, self.witness_tag] if self.description else [])]

    @property
    def serves(self) -> bool:
        return self.enabled and self.weight > 0

    @property
    def drain(self) -> Drain | None:
        found = (re.fullmatch(DRAINED_TAG + r"(\d{1,3}):(\d{1,11}):(\w*)", tag) for tag in self.tags)
        return next((Drain(int(one[1]), int(one[2]), one[3]) for one in found if one), None)

    @property
    def is_away(self) -> bool:
        """A run has drained it, and has not seen it healthy since."""
        return bool(self.drain) or RETURNING_TAG in self.tags

    def tagged(self, *tags: str) -> Member:
        """With these in place of what its tags say of draining."""
        others = (tag for tag in self.tags if not tag.startswith((DRAINED_TAG, RETURNING_TAG)))
        return replace(self, tags=(*others, *tags))


class MemberSpec(Frozen):
    # One of the two.
    listener: str | None = None
    pool: str | None = None
    port: int | None = None
