"""The entries of `select` and `exclude`, and what they match."""

from __future__ import annotations

import re
from dataclasses import fields
from functools import cached_property

from .._base.frozen import Frozen
from .._kinds.registry import KINDS
from .._model.marks import NOTICE_KEY
from .._model.resource import Resource
from .._orphans.evidence import Evidence
from .._orphans.swept_kind import SweptKind, swept_kind_of
from .recognisers.registry import is_made_by

SWEPT_KINDS = sorted(kind.record.kind for kind in KINDS.values() if isinstance(kind, SweptKind))

NAMED_KINDS = [kind.record.kind for kind in KINDS.values() if isinstance(kind, SweptKind) and kind.must_be_named]
BLOCKED_KINDS = ("network", "subnet", "router", "security_group")


class Selector(Frozen, kw_only=True):
    """Matches what all of its keys match. `network`, `subnet` and `security_group` are IDs once resolved."""

    where: str = ""
    made_by: str | None = None
    server_gone: bool = False
    kind: tuple[str, ...] = ()
    name: re.Pattern[str] | None = None
    description: re.Pattern[str] | None = None
    tag: re.Pattern[str] | None = None
    network: str | None = None
    subnet: str | None = None
    cidr: str | None = None
    security_group: str | None = None
    project_gone: bool = False
    # A kind and a name or ID, and once resolved, what they mean.
    blocking: tuple[str, str] | None = None
    blocked: Resource | None = None

    @property
    def references(self) -> list[tuple[str, str]]:
        """The kind and the name or ID of each thing that it names."""
        named = [(kind, getattr(self, kind)) for kind in ("network", "subnet", "security_group") if getattr(self, kind)]
        return [*named, *([self.blocking] if self.blocking else [])]

    @cached_property
    def keys(self) -> set[str]:
        return {known.name for known in fields(self) if getattr(self, known.name)}

    def matches(self, resource: Resource, evidence: Evidence, *, server_gone: bool) -> bool:
        kind, port, blocked = swept_kind_of(resource), evidence.port_of(resource), self.blocked
        return bool(
            (not self.kind or resource.kind in self.kind)
            and (not self.server_gone or server_gone)
            and (not self.made_by or is_made_by(self.made_by, resource, port))
            and (not self.project_gone or evidence.is_ownerless(resource))
            and (not blocked or kind.holds(resource, blocked.id) or (port and blocked.id in port.place_ids))
            and (not self.name or self.name.match(resource.name))
            and (not self.description or self.description.match(resource.description))
            and (not self.tag or any(self.tag.match(tag) for tag in resource.tags if not tag.startswith(NOTICE_KEY)))
            and (not self.network or kind.is_in(resource, port, self.network))
            and (not self.subnet or kind.is_in(resource, port, self.subnet, self.cidr))
            and (not self.security_group or kind.is_in(resource, port, self.security_group))
        )
