"""The reasons for keeping one resource that do not depend on what else stays. Pure."""

from __future__ import annotations

from collections.abc import Collection, Iterator, Sequence
from functools import cache
from itertools import chain

from ..._base.words import span
from ..._engine.blockers import first_blockers, named_by_what_stays
from ..._engine.kind import by_kind, registered_kinds
from ..._model.deletion import UNPROVEN, Blocker, Orphan
from ..._model.labels import metadata_of
from ..._model.marks import is_other_version
from ..._model.resource import Resource
from ..._orphans.evidence import Evidence, Unknown, unproven
from ..._orphans.notices import unreadable_notice
from ..._orphans.swept_kind import swept_kind_of
from ..recognisers.registry import RECOGNISERS, is_made_by, managed_blocker
from ..request import CleanupRequest, is_excluded
from .ours import Ours
from .unlinked import UnlinkedServers, service_blocker

KEEP_TAG, TAGGED_KEEP = "keep", "tagged_keep"
EXCLUDED = Blocker("excluded", "matches an entry of exclude")


def keep_tag_blocker(resource: Resource) -> Blocker | None:
    """Cinder has no tags, and what has failed takes none."""
    for noun, words in (("tag", resource.tags), ("metadata key", metadata_of(resource))):
        if KEEP_TAG in map(str.lower, words):
            return Blocker(TAGGED_KEEP, f"has the {noun} {KEEP_TAG}")
    if f"[{KEEP_TAG}]" in resource.description.lower():
        return Blocker(TAGGED_KEEP, f"has [{KEEP_TAG}] in its description")
    return None


def because_of(other: Resource, blocker: Blocker | None, clause: str) -> Blocker | None:
    return blocker and Blocker(blocker.reason, f"{clause} {other}, which {blocker.detail}", (other,))


def blockers_by_kind(resources: Sequence[Resource], state: Evidence) -> dict[str, Blocker]:
    """By ID, what their kind has against deleting these. Beside its stricter rules, it is what a `Deleter` asks."""
    kind, reasons = swept_kind_of(resources[0]), dict.fromkeys((resource.id for resource in resources), Orphan())
    own = chain(kind.orphan_blockers(resources, state), kind.blockers(resources, reasons, state))
    return first_blockers(chain(own, named_by_what_stays(resources, state)))


class KeepRules:
    """Says what keeps one nominated resource, whatever else stays."""

    def __init__(
        self, request: CleanupRequest, evidence: Evidence, nominated_ids: Collection[str], all_leaving: Evidence
    ) -> None:
        """`all_leaving` is the state for a deletion of everything."""
        self._request, self._evidence = request, evidence
        self.ours, self._servers = Ours(evidence, request.own_min_age), UnlinkedServers(evidence)
        # A port that is not at stake must not make what we put on it wait as long as others' resources do.
        beneath_ours = filter(None, (evidence.port_of(resource) for resource in evidence.owned if resource.mark))
        self._borrowed = {port.id for port in beneath_ours if port.id not in nominated_ids}
        # A stack or a network is no sign of life in a deleted project. A server is.
        tools = () if evidence.project_gone and not evidence.listed_servers else RECOGNISERS.values()
        self._tools = [recogniser(evidence, lambda port: bool(self.blocker(port))) for recogniser in tools]
        self._heat_is_missing = evidence.stacks is None and any(s.made_by == "heat" for s in request.select or ())
        of_kind = {some[0].kind: some for some in by_kind(evidence.candidates.values())}
        self._of_kind = cache(lambda kind: blockers_by_kind(of_kind[kind], all_leaving))
        self._found: dict[str, Blocker | None] = {}

    def excluded(self, resource: Resource) -> Blocker | None:
        return EXCLUDED if is_excluded(resource, self._request, self._evidence) else None

    def blocker(self, resource: Resource) -> Blocker | None:
        if resource.id not in self._found:
            self._found[resource.id] = next(filter(None, self._blockers(resource)), None)
        return self._found[resource.id]

    def _blockers(self, resource: Resource) -> Iterator[Blocker | None]:
        """The most telling reason comes first, and one that time alone removes comes last."""
        if resource.project_id != self._evidence.project_id:
            yield Blocker("other_project", f"belongs to another project ({resource.project_id or 'none is named'})")
        if is_other_version(resource.description):
            yield Blocker("unknown_mark", "carries a mark that this release of the collection cannot read")
        kind, evidence = swept_kind_of(resource), self._evidence
        yield keep_tag_blocker(resource) or unreadable_notice(resource)
        for place in (place for place in kind.notice_places(resource, evidence) if place is not resource):
            yield because_of(place, keep_tag_blocker(place) or unreadable_notice(place), "has")
        yield self.ours.blocker(resource, resource.mark) if resource.mark else service_blocker(resource)
        yield self._servers.claimant(resource)
        yield self.ours.reserved.get(resource.id)
        yield self._of_kind(resource.kind).get(resource.id)
        yield self.ours.run_in_progress(resource, resource.mark) if resource.mark else None
        yield self._servers.hidden()
        for part in kind.possible_parts(resource, evidence):
            yield because_of(part, self.excluded(part) or keep_tag_blocker(part), "has")
        if source := kind.source(resource, evidence):
            yield because_of(source, self.excluded(source) or self.blocker(source), "is of")
        for record, cause in self._evidence.unread.items() if resource.mark and resource.addresses else ():
            if any(known.names_addresses and known.record is record for known in registered_kinds()):
                yield unproven("may have an address that clients are sent to", Unknown(cause))
        # In a deleted project, a server is no sign of its own life.
        if not resource.mark and not (evidence.project_gone and resource.id in evidence.listed_servers):
            yield from (tool.blocker(resource) for tool in self._tools)
            yield self._servers.portless(resource)
            yield managed_blocker(resource) if kind.must_be_named and not evidence.project_gone else None
            if self._heat_is_missing and is_made_by("heat", resource, None):
                yield Blocker(UNPROVEN, "is named as Heat would name it, but the catalog has no Heat to ask")
        min_age = self._request.own_min_age if resource.id in self._borrowed else self._request.min_age_of(resource)
        if (age := self._evidence.age(resource)) < min_age:
            yield Blocker("too_young", f"changed {span(age)} ago, and min_age is {span(min_age)}")
        if resource.mark:
            yield self.ours.youth(resource, resource.mark)
