"""Where a resource's notice is, and what it says. Pure."""

from __future__ import annotations

from .._model.deletion import Blocker
from .._model.notice import Notice, own_notices, read_notice, standing_notice
from .._model.resource import Resource
from .evidence import Evidence
from .swept_kind import swept_kind_of


def notices_on(resource: Resource, evidence: Evidence) -> dict[str, list[str]]:
    """By the ID of what carries them, its own: those that stand, and those that a change has voided."""
    places = swept_kind_of(resource).notice_places(resource, evidence)
    return {place.id: [*own] for place in places if (own := own_notices(resource, place.notices))}


def notice_of(resource: Resource, evidence: Evidence) -> Notice | None:
    places = swept_kind_of(resource).notice_places(resource, evidence)
    return standing_notice(resource, (text for place in places for text in place.notices))


def unreadable_notice(resource: Resource) -> Blocker | None:
    text = next((text for text in resource.notices if not read_notice(text)), None)
    cause = f"has a notice that is damaged or of a later release; to have it examined again, remove {text}"
    return Blocker("unknown_notice", cause) if text else None
