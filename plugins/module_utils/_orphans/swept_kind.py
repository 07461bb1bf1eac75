"""What a kind adds to `Kind` if a cleanup may take it."""

from __future__ import annotations

from collections.abc import Collection, Iterable, Mapping, Sequence
from typing import Any, cast

from .._cloud.client import Cloud
from .._engine.kind import Blockers, Kind, NeutronKind, kind_of
from .._kinds.port.record import Port
from .._model.deletion import Blocker
from .._model.marks import MAX_TAGS
from .._model.resource import R, Resource
from .evidence import Evidence
from .restorer import Restorer


class SweptKind(Kind[R]):
    """In each method, `port` is the resource itself, a trunk's parent, or what a floating IP points at."""

    # Whether the result lists what holds one that stays.
    lists_holders = False
    # Whether others' are examined only by an entry that names the kind, and go only by approval or notice.
    must_be_named = False
    holds_data = False
    restorer: Restorer[R] | None = None

    def read_when_named(self, cloud: Cloud) -> Sequence[Resource]:
        """What has to be listed for it beside the project's ports, addresses, groups, volumes and servers."""
        return ()

    def read_needs(self, cloud: Cloud, resources: Sequence[R]) -> Mapping[str, Blocker | None]:
        """For others' resources: by ID, what counts on each and is in no listing. A second look asks again."""
        return {}

    def is_candidate(self, resource: R, named: Collection[str]) -> bool:
        """Whether a cleanup that names these kinds judges it at all."""
        return not self.must_be_named or resource.kind in named

    def is_selectable(self, resource: R, keys: Collection[str], *, server_gone: bool) -> bool:
        """Whether an entry of `select` with these keys may nominate it. Without `select` there are none."""
        return not self.must_be_named or "kind" in keys

    def selected_with(self, resource: R) -> Collection[str]:
        """The IDs of those that nominate it, once they all are."""
        return ()

    def is_in(self, resource: R, port: Port | None, place_id: str, cidr: str | None = None) -> bool:
        """Whether it is in this network, subnet or group. A subnet comes with its range."""
        return place_id in {resource.id, *(port.place_ids if port else ())}

    def holds(self, resource: R, blocked_id: str) -> bool:
        """Whether it stands in the way of deleting that by itself, and not by its port."""
        return False

    def orphan_blockers(self, resources: Sequence[R], evidence: Evidence) -> Blockers:
        """What keeps each beside `blockers`, since no owner has asked for its deletion. Pure."""
        return iter(())

    def source(self, resource: R, evidence: Evidence) -> Resource | None:
        """What it was taken from. It is an orphan only if that is one."""
        return None

    def parts(self, resource: R, evidence: Evidence) -> Sequence[Resource]:
        """What the cloud deletes with it."""
        return ()

    def possible_parts(self, resource: R, evidence: Evidence) -> Sequence[Resource]:
        """With what may be one. If any is excluded or has the tag `keep`, it stays."""
        return self.parts(resource, evidence)

    def freed(self, resources: Sequence[R], evidence: Evidence) -> Iterable[Resource]:
        """What these hold, as it will be once they have gone."""
        return ()

    def notice_places(self, resource: R, evidence: Evidence) -> Sequence[Resource]:
        """What may carry its notice, or the tag `keep` for it. A new notice goes on the first."""
        return [resource]

    def notice_obstacle(self, resource: R, evidence: Evidence) -> str | None:
        """Why no notice can stand in for an approval, as a clause that can follow its name."""
        places = self.notice_places(resource, evidence)
        return None if places and len(places[0].tags) < MAX_TAGS else "has no room for a notice"

    def stray_notices(self, evidence: Evidence, gone: Collection[str]) -> Iterable[tuple[Resource, list[str]]]:
        """What still carries notices for some of this kind that no longer exist, with their texts."""
        return ()

    def put_notice(self, cloud: Cloud, resource: R, old: Collection[str], new: str | None) -> None:
        """One tag at a time, so that a `keep` which comes in the same moment is not lost."""
        table = cast(NeutronKind[R], self).table(cloud)
        for text in (*old, *filter(None, [new])):
            table.flag(resource.id, text, raised=text == new)

    def held_by(self, resource: R, evidence: Evidence) -> Blocker | None:
        """All that stays, and stands in the way of deleting it."""
        return None

    def explained(self, resource: R, blocker: Blocker, evidence: Evidence) -> Blocker:
        """The words for why it stays, once all is judged."""
        return blocker

    def why_unused(self, resource: R, port: Port | None) -> tuple[str, str]:
        """For one of someone else's that goes: a stable code, and a clause that can follow its name."""
        return "unattached", f"is on {port}, which nothing uses" if port else "points at no port"

    def particulars(self, resource: R, evidence: Evidence) -> str:
        """What its owner knows it by, beside its name."""
        return ""


def swept_kind_of(resource: Resource) -> SweptKind[Any]:
    return cast("SweptKind[Any]", kind_of(type(resource)))
