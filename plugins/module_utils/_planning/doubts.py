"""What is said of a resource whose mark is doubted, or lost."""

from __future__ import annotations

from .._kinds.floating_ip.record import FloatingIp
from .._kinds.port.record import Port
from .._kinds.server.record import Server
from .._kinds.volume.record import Volume
from .._model.marks import MARK_KEY, PREFIX, PROTECT_KEY, Mark
from .._model.resource import Resource
from .._model.state import CloudState


def lacks_its_tag(seen: CloudState, shared: Resource) -> bool:
    """Release 1.0.0 wrote no tags, so their absence tells only of what is newer than something that has one."""
    oldest_first = seen.everything(shared.mark) if shared.mark and not _has_our_tag(shared) else []
    # What was adopted is older than its tags.
    tagged = (other for other in oldest_first if _has_our_tag(other) and not other.was_tags)
    return next((other.created < shared.created for other in tagged), False)


def _has_our_tag(resource: Resource) -> bool:
    return any(tag.startswith(PREFIX) and tag != PROTECT_KEY for tag in resource.tags)


def doubt_about(resource: Resource) -> str:
    """What was seen of a doubted resource, and how to settle it."""
    if isinstance(resource, Server):
        seen = "but its ID or its ports are not the manifest's"
        return f"{resource} has a copy of our mark, {seen}, so it is left alone; delete its {PREFIX} metadata"
    place = f"its metadata {MARK_KEY}" if isinstance(resource, Volume) else "its description"
    if resource.mark and resource.mark.instance:
        seen = "the server's manifest does not know it"
    else:
        seen = "neither its name nor its tags are ours"
    return (
        f"{resource} has our mark, but {seen}, so it is left alone; "
        f"clear {place} if it is yours, or else give it back its name or delete it"
    )


def split_doubts(seen: CloudState, mark: Mark) -> tuple[list[str], list[str]]:
    """Errors and warnings, for a server that is to lose this mark. Nothing then tells a cleanup what is not ours."""
    errors: list[str] = []
    warnings: list[str] = []
    for resource in seen.doubts(mark):
        is_at_risk = not (isinstance(resource, Server) or resource.keep)
        (errors if is_at_risk else warnings).append(doubt_about(resource))
    return errors, warnings


def lost_mark(resource: Resource, mark: Mark) -> str:
    """What was seen of a resource of ours that no longer says so, and how to settle it."""
    place = f"its {PREFIX} metadata" if isinstance(resource, Volume) else f"its description {str(mark)!r}"
    scope = "true" if mark.instance and isinstance(resource, (Port, FloatingIp)) else "all"
    return (
        f"{resource} has lost its mark, so it stays as it is, and is no longer ours to change or delete; "
        f"to undo that, restore {place}, or provision with adopt: {scope}"
    )
