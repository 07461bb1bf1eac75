"""What the user asked of a cleanup, and which resources that puts up for examination. Nothing here lets one go."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import field, replace

from .._base.errors import InputError, Problems, Unusable
from .._base.frozen import Frozen
from .._model.naming import one
from .._model.resource import Resource, noun_of
from .._orphans.evidence import Evidence
from .._orphans.notices import notices_on
from .._orphans.swept_kind import swept_kind_of
from .recognisers.registry import OURSELVES
from .selectors import NAMED_KINDS, SWEPT_KINDS, Selector

OWN_MIN_AGE = 600.0
# Other tools hold a port without a server for as long as they like.
OTHERS_MIN_AGE = 86400.0
DATA_MIN_AGE = 30 * 86400.0
DEFAULT_MAX_DELETIONS = 100


class CleanupRequest(Frozen, kw_only=True):
    """None means no limit. An empty collection lets nothing through."""

    deployment: str | None = None
    instances: frozenset[str] | None = None
    select: tuple[Selector, ...] | None = None
    exclude: tuple[Selector, ...] = ()
    kinds: frozenset[str] = frozenset(SWEPT_KINDS)
    own_min_age: float = OWN_MIN_AGE
    others_min_age: float = OTHERS_MIN_AGE
    # Of others' servers, volumes and snapshots.
    data_min_age: float = DATA_MIN_AGE
    grace: float | None = None
    undo: str | None = None
    wait_for_age: bool = False
    max_deletions: int = DEFAULT_MAX_DELETIONS
    approved: frozenset[str] | None = None
    # Where the review was made, by the keys of the option.
    approved_for: Mapping[str, str] = field(default_factory=dict)
    quotas: bool = False
    projects: tuple[str, ...] = ()
    all_projects: bool = False

    def min_age_of(self, resource: Resource) -> float:
        if resource.mark:
            return self.own_min_age
        return self.data_min_age if swept_kind_of(resource).holds_data else self.others_min_age

    @property
    def at_any_age(self) -> CleanupRequest:
        return replace(self, own_min_age=0, others_min_age=0, data_min_age=0)

    @property
    def named_kinds(self) -> list[str]:
        """Of those that have to be, the kinds that are named for others' resources."""
        named = {kind for entry in self.select or () if entry.made_by != OURSELVES for kind in entry.kind}
        return [kind for kind in NAMED_KINDS if kind in named & self.kinds]

    @property
    def is_across_projects(self) -> bool:
        return self.all_projects or bool(self.projects)

    @property
    def asked_about(self) -> list[Resource]:
        """What `blocking` names, once resolved."""
        return list({s.blocked.id: s.blocked for s in self.select or () if s.blocked}.values())

    @property
    def covers_the_project(self) -> bool:
        return self.deployment is None and self.instances is None

    @property
    def selectors(self) -> tuple[Selector, ...]:
        return (*(self.select or ()), *self.exclude)


def resolve(request: CleanupRequest, known: Sequence[Resource]) -> CleanupRequest:
    """With IDs in place of the names in its selectors."""
    problems = Problems()

    def find(where: str, kind: str, reference: str | None, network: Resource | None = None) -> Resource | None:
        candidates = (
            r for r in known if r.kind == kind and (not network or getattr(r, "network_id", "") == network.id)
        )
        with problems.blaming(None, where + kind):
            if reference and not (found := one(noun_of(kind), reference, candidates)):
                raise Unusable(f"there is no {noun_of(kind)} {reference!r}{' on that network' * bool(network)}")
            return found if reference else None
        return None

    def resolved(selector: Selector) -> Selector:
        network = find(selector.where, "network", selector.network)
        subnet = find(selector.where, "subnet", selector.subnet, network)
        group = find(selector.where, "security_group", selector.security_group)
        return replace(
            selector,
            network=getattr(subnet, "network_id", network.id if network else None),
            subnet=subnet.id if subnet else None,
            cidr=getattr(subnet, "cidr", None),
            security_group=group.id if group else None,
            blocked=find(selector.where + "blocking.", *selector.blocking) if selector.blocking else None,
        )

    select, exclude = request.select and tuple(map(resolved, request.select)), tuple(map(resolved, request.exclude))
    if problems.messages():
        raise InputError(problems.messages())
    return replace(request, select=select, exclude=exclude)


def nominate(request: CleanupRequest, evidence: Evidence) -> list[Resource]:
    asked_about = {resource.id for resource in request.asked_about}
    open_to_it = [r for r in evidence.candidates.values() if r.kind in request.kinds and r.id not in asked_about]
    # A neighbour is examined with its own project.
    open_to_it = [r for r in open_to_it if r.project_id == evidence.project_id or not request.is_across_projects]
    chosen = {resource.id for resource in open_to_it if _is_asked_for(resource, request, evidence)}
    # What holds the thing that is asked about, and is on a port, goes only together with that.
    routed = (r for r in open_to_it for key in asked_about if r.id in chosen and swept_kind_of(r).holds(r, key))
    chosen.update([port.id for port in map(evidence.port_of, routed) if port and evidence.server_is_gone(port)])
    chosen.update([r.id for r in open_to_it if (ids := swept_kind_of(r).selected_with(r)) and chosen >= {*ids}])
    # An address of ours goes only together with what names it.
    released = {(r.mark, address) for r in open_to_it if r.mark and r.id in chosen for address in r.addresses}
    chosen.update(r.id for r in open_to_it if any((r.mark, address) in released for address in r.targets))
    return [resource for resource in open_to_it if resource.id in chosen]


def to_examine(request: CleanupRequest, evidence: Evidence) -> list[Resource]:
    """With what has a notice that may have to come off, since its use may be why it is no longer selected."""
    nominated = nominate(request, evidence)
    if not (request.grace and request.covers_the_project):
        return nominated
    ids = {resource.id for resource in nominated}
    return [
        r
        for r in evidence.candidates.values()
        if r.id in ids or (r.project_id == evidence.project_id and notices_on(r, evidence))
    ]


def is_excluded(resource: Resource, request: CleanupRequest, evidence: Evidence) -> bool:
    gone = bool(request.exclude) and evidence.server_is_gone(evidence.port_of(resource))
    return any(entry.matches(resource, evidence, server_gone=gone) for entry in request.exclude)


def _is_asked_for(resource: Resource, request: CleanupRequest, evidence: Evidence) -> bool:
    kind, mark = swept_kind_of(resource), resource.mark
    if request.select is not None:
        port = evidence.port_of(resource)
        # A port whose server could not be looked up is examined too, so that the result says why it stays.
        gone = bool(port and port.server_id and not isinstance(evidence.server(port.server_id), Resource))
        return any(
            entry.matches(resource, evidence, server_gone=gone)
            and kind.is_selectable(resource, entry.keys, server_gone=gone)
            for entry in request.select
        )
    if not mark or resource.project_id != evidence.project_id or request.deployment not in {None, mark.deployment}:
        return False
    if request.instances is None:
        return kind.is_selectable(resource, (), server_gone=False)
    return mark.instance in request.instances or bool(
        request.instances and not mark.instance and kind.follows_instances
    )
