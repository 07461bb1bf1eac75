"""Gathers evidence across projects: in one listing of the cloud, or else by logging in to each."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from functools import partial

from ..._base.errors import InputError, Unusable, tolerating
from ..._base.frozen import Frozen
from ..._base.parallel import Once, each, together
from ..._cloud.client import Cloud
from ..._cloud.keystone import Keystone
from ..._kinds.port.uses import read_uses
from ..._kinds.server.record import Server
from ..._kinds.volume.record import Volume, VolumeSnapshot
from ..._model.connection import EVERY_PROJECT, UNKNOWN, Project
from ..._model.naming import one
from ..._model.resource import Resource
from ..._orphans.evidence import Evidence, Unknown
from ..request import CleanupRequest, resolve, to_examine
from .division import Division
from .kinds import attempt, read_needs, with_named_kinds
from .outlines import MOST_LOOKUPS, ServerOutlines, detailed_servers, needs_details
from .project import (
    LISTING_SNAPSHOTS,
    LISTING_STACKS,
    LISTING_VOLUMES,
    EvidenceReader,
    needs_snapshots,
    ports_at_stake,
    with_what_names_addresses,
)


class Surveyed(Frozen):
    """What was seen of one project, with the client that can delete in it."""

    project: Project
    cloud: Cloud
    evidence: Evidence | Unknown
    # What the request nominates in it, if that has been worked out already.
    nominated: Sequence[Resource] | None = None


class Surveyor:
    """Finds the projects that a cleanup asks for, and reads each."""

    def __init__(self, cloud: Cloud, request: CleanupRequest) -> None:
        self._cloud = cloud
        self._keystone = Keystone(cloud.transport)
        self._reader = EvidenceReader(cloud)
        self._known = self._known_projects(request)
        self.projects = self._known if request.all_projects else self._named(request.projects)
        self.warnings: list[str] = []

    def _known_projects(self, request: CleanupRequest) -> list[Project]:
        with tolerating(403):
            return self._listed_projects(request)
        if request.all_projects:
            advice = "name in projects those in which the user has a role"
            raise InputError([f"all_projects: these credentials may not list the projects; {advice}"])
        return self._keystone.projects_of_user()

    def _listed_projects(self, request: CleanupRequest) -> list[Project]:
        """A list that is cut short gains those that are named or can be entered. The rest show by what they own."""
        keystone = self._keystone
        listings = [keystone.projects()]
        if keystone.cut_short:
            listings += each(lambda name: keystone.projects(name=name), request.projects, self._cloud.concurrency)
            listings.append(keystone.projects_of_user())
        return list({project.id: project for listing in listings for project in listing}.values())

    def _named(self, references: Sequence[str]) -> list[Project]:
        found, problems = {}, []
        for reference in references:
            try:
                project = one("project", reference, self._known)
            except Unusable as cause:
                problems.append(f"projects: {cause}")
                continue
            with tolerating(403):
                project = project or self._keystone.project(reference.lower())
            if project and project.state != UNKNOWN:
                found[project.id] = project
            else:
                problems.append(_no_such(reference))
        if problems:
            raise InputError(problems)
        return list(found.values())

    def survey(self, request: CleanupRequest, *, to_delete: bool) -> tuple[CleanupRequest, list[Surveyed]]:
        """The request with its names resolved, and what was seen of each project."""
        # Nova refuses whoever may not see everything. Neutron just shows less.
        sees_all = self._cloud.transport.login.is_admin or self._reader.sees_other_projects()
        if sees_all and self._cloud.nova.shows_every_project():
            request = resolve(request, self._nearest(self._reader.nameable(request)))
            return request, self._all_at_once(request, to_delete=to_delete)
        request, surveyed = self._one_by_one(request)
        others = [found for found in surveyed if found.project.id != self._cloud.project_id]
        if request.all_projects and all(isinstance(found.evidence, Unknown) for found in others):
            raise InputError(["all_projects: these credentials can read no project but their own"])
        return request, surveyed

    def _nearest(self, nameable: Sequence[Resource]) -> list[Resource]:
        """A name means what the chosen projects call so, if they have such a thing."""
        chosen = {project.id for project in self.projects}
        taken = {(resource.kind, resource.name) for resource in nameable if resource.project_id in chosen}
        return [r if r.project_id in chosen or (r.kind, r.name) not in taken else replace(r, name="") for r in nameable]

    def _one_by_one(self, request: CleanupRequest) -> tuple[CleanupRequest, list[Surveyed]]:
        def enter(project: Project) -> Cloud | Unknown:
            return attempt("logging in", partial(self._cloud.logged_in_to, project))

        def look(project: Project, cloud: Cloud | Unknown) -> Surveyed:
            if isinstance(cloud, Unknown):
                return Surveyed(project, self._cloud, cloud)
            return Surveyed(project, cloud, attempt("reading it", partial(EvidenceReader(cloud).survey, request)))

        clouds = each(enter, self.projects, self._cloud.concurrency)
        entered = [EvidenceReader(cloud) for cloud in clouds if not isinstance(cloud, Unknown)]
        nameable = each(lambda reader: attempt("reading it", partial(reader.nameable, request)), entered)
        request = resolve(request, [item for some in nameable if not isinstance(some, Unknown) for item in some])
        surveyed = each(lambda pair: look(*pair), zip(self.projects, clouds, strict=True))
        return request, _with_each_others_servers(surveyed, [cloud for cloud in clouds if isinstance(cloud, Cloud)])

    def _unlisted_project(self, project_id: str) -> Project:
        found = attempt("asking Keystone about an owner", partial(self._keystone.project, project_id))
        if isinstance(found, Project):
            return found
        self.warnings.append("Keystone would not say whether some projects exist, so their state is unknown")
        return Project(id=project_id, name="", state=UNKNOWN)

    def _all_at_once(self, request: CleanupRequest, *, to_delete: bool) -> list[Surveyed]:
        only_looks = not (to_delete or request.grace)
        # A notice is in a server's details, and a deletion has to rest on them.
        division = Division(self._whole_cloud(request, in_outline=only_looks))
        projects = self.projects
        if request.all_projects:
            unlisted = sorted(division.owners - {project.id for project in projects})
            projects = [*projects, *each(self._unlisted_project, unlisted, self._cloud.concurrency)]
        # An approved run may be repeated when nothing is left of a deleted project.
        elif (
            request.approved is None
            and not request.grace
            and (mistyped := sorted({p.id for p in projects if p.is_gone} - division.owners))
        ):
            raise InputError(map(_no_such, mistyped))
        # One share is enough to show all that holds what is asked about.
        shares = {p.id: division.share_of(p, () if n else request.asked_about) for n, p in enumerate(projects)}
        nominated = {key: to_examine(request, share) for key, share in shares.items()}
        wanting = [project for project in projects if needs_details(shares[project.id], nominated[project.id])]
        details = attempt("listing the servers", partial(detailed_servers, self._cloud, wanting))
        for key in (project.id for project in wanting):
            share = shares[key]
            shares[key] = (
                share.with_listing(Server, details) if isinstance(details, Unknown) else share.having(details[key])
            )
            nominated[key] = to_examine(request, shares[key])
        with_unmarked = {key for key, some in nominated.items() if any(not resource.mark for resource in some)}
        stacks = attempt(LISTING_STACKS, self._cloud.heat.of_every_project) if with_unmarked else None
        at_stake = {key: ports_at_stake(nominated[key], share) for key, share in shares.items()}
        deleted = {project.id for project in projects if project.is_gone}
        # To anyone but an admin, Octavia may show only the token's project without a word, unless it is asked for each.
        is_admin = self._cloud.transport.login.is_admin
        uses = read_uses(self._cloud, [p for some in at_stake.values() for p in some], deleted) if is_admin else {}
        everyone = self._cloud.looking_at(EVERY_PROJECT)
        needs = read_needs(everyone, (one for key, some in nominated.items() if key not in deleted for one in some))

        def finish(project: Project) -> Surveyed:
            cloud, share = self._cloud.looking_at(project), shares[project.id]
            ports = at_stake[project.id]
            own_uses = (
                {p.id: uses[p.id] for p in ports if p.id in uses} if is_admin else read_uses(cloud, ports, deleted)
            )
            own_needs = {one.id: needs[one.id] for one in nominated[project.id] if one.id in needs}
            own_needs = read_needs(cloud, nominated[project.id]) if project.is_gone else own_needs
            with_names = with_what_names_addresses(cloud, request, share)
            settled = nominated[project.id] if only_looks and with_names is share else None
            share = replace(with_names, uses=own_uses, needs=own_needs)
            if isinstance(stacks, dict):
                own = stacks.get(project.id, []) if project.id in with_unmarked else []
                share = replace(share, stacks=attempt(LISTING_STACKS, partial(cloud.heat.described, own)))
            else:
                share = replace(share, stacks=stacks)
            # A survey goes by the listings. A deletion takes Nova's own 404.
            if to_delete and any(request.approved is None or r.id in request.approved for r in nominated[project.id]):
                answers = EvidenceReader(cloud).unlisted_servers(nominated[project.id], share)
                unasked = {key: found for key, found in share.unlisted_servers.items() if found is not None}
                share = replace(share, unlisted_servers={**unasked, **answers})
            return Surveyed(project, cloud, share, settled)

        return list(map(finish, projects))

    def _whole_cloud(self, request: CleanupRequest, *, in_outline: bool) -> Evidence:
        everyone, neutron = self._cloud.looking_at(EVERY_PROJECT), self._cloud.neutron
        all_ports = neutron.ports_to_judge if in_outline else neutron.ports
        tables = (all_ports, neutron.floating_ips, neutron.trunks, neutron.groups, neutron.subnets, neutron.routers)
        list_volumes = Once(lambda: attempt(LISTING_VOLUMES, partial(everyone.cinder.volumes, request.deployment)))

        def early_servers() -> list[Server] | ServerOutlines:
            """With details, if it is plain already that many projects will need them."""
            volumes = list_volumes() if in_outline else []
            idle = () if isinstance(volumes, Unknown) else {one.project_id for one in volumes if one.is_unattached}
            neutron.extensions()  # sets its clock
            is_enough = in_outline and len(idle) <= MOST_LOOKUPS
            return ServerOutlines(everyone.nova, neutron.now()) if is_enough else everyone.nova.servers()

        servers, networks, sharings, volumes, ports, addresses, trunks, groups, subnets, routers = together(
            lambda: attempt("listing the servers", early_servers),
            self._reader.networks,
            lambda: attempt("listing what is shared", neutron.sharings),
            list_volumes,
            *(table.visible for table in tables),
        )
        # After the ports, so that a server which one of them names has had its chance to be listed.
        if isinstance(servers, ServerOutlines):
            servers = attempt("listing the servers", partial(servers.completed, ports))
        elif not isinstance(servers, Unknown):
            servers = attempt("listing the servers", partial(everyone.nova.caught_up, servers))
        whole = Evidence(
            [*ports, *addresses, *trunks, *groups, *routers, *subnets, *networks],
            neutron.now(),
            cinder_now=everyone.cinder.now(),
            external_network_ids={network.id for network in networks if network.external},
            network_labels={network.id: network.name for network in networks},
            is_admins=self._cloud.transport.login.is_admin,
        )
        whole = whole.with_listing(Volume, volumes).with_listing(Server, servers)
        owners = {resource.id: resource.project_id for resource in (*groups, *networks)}
        shared = sharings if isinstance(sharings, Unknown) else {key for key, to in sharings if to != owners.get(key)}
        missing = {port.server_id for port in ports if port.server_id} - whole.listed_servers.keys()
        hidden = servers if isinstance(servers, Unknown) else attempt("listing the servers", everyone.nova.soft_deleted)
        restorable = {} if isinstance(hidden, Unknown) else {server.id: server for server in hidden}
        if needs_snapshots(request, whole):
            whole = whole.with_listing(VolumeSnapshot, attempt(LISTING_SNAPSHOTS, everyone.cinder.all_snapshots))
        if not self._cloud.transport.login.is_admin:
            self.warnings.append("without the role admin, Cinder may leave out other projects' volumes without a word")
        answers = {key: hidden if isinstance(hidden, Unknown) else restorable.get(key) for key in missing}
        return with_named_kinds(everyone, request, replace(whole, shared_ids=shared, unlisted_servers=answers))


def _with_each_others_servers(surveyed: Sequence[Surveyed], entered: Sequence[Cloud]) -> list[Surveyed]:
    """Nova answers 404 for another project's server, so that counts only if none of those entered has it."""
    listings = {
        s.project.id: seen.unknown(Server) or seen.all(Server)
        for s in surveyed
        if isinstance(seen := s.evidence, Evidence)
    }
    for cloud in entered:
        if cloud.project_id not in listings:
            listings[cloud.project_id] = attempt("listing the servers", cloud.nova.servers)
    servers = {server.id: server for some in listings.values() if not isinstance(some, Unknown) for server in some}
    doubt = next((some for some in listings.values() if isinstance(some, Unknown)), None)

    def corrected(evidence: Evidence) -> Evidence:
        answers = {key: answer or servers.get(key, doubt) for key, answer in evidence.unlisted_servers.items()}
        return replace(evidence, unlisted_servers=answers)

    return [replace(s, evidence=corrected(s.evidence)) if isinstance(s.evidence, Evidence) else s for s in surveyed]


def _no_such(reference: str) -> str:
    return f"projects: there is no project {reference!r} that these credentials can see"
