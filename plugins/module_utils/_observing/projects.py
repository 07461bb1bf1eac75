"""Gathers evidence across projects: in one listing of the cloud, or else by logging in to each."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial

from .._base.errors import CloudError, InputError, Unusable
from .._base.parallel import each, together
from .._cloud.client import Cloud
from .._cloud.heat import Heat
from .._cloud.keystone import Keystone
from .._model.naming import one
from .._model.projects import EVERY_PROJECT, UNKNOWN, Project
from .._model.records import is_uuid
from .._sweep.division import Division
from .._sweep.evidence import Evidence, Unknown
from .._sweep.idle import unattached
from .._sweep.nomination import nominate
from .._sweep.references import resolve
from .._sweep.request import Request
from .evidence import LISTING_SNAPSHOTS, LISTING_VOLUMES, Observer, attempt


@dataclass(frozen=True)
class Surveyed:
    project: Project
    cloud: Cloud
    evidence: Evidence | Unknown


class Surveyor:
    def __init__(self, cloud: Cloud, request: Request) -> None:
        self._cloud = cloud
        self._keystone = Keystone(cloud.transport)
        self._observer = Observer(cloud)
        self._known = self._known_projects(request)
        self.projects = self._known if request.all_projects else self._named(request.projects)
        self.warnings: list[str] = []

    def _known_projects(self, request: Request) -> list[Project]:
        try:
            return self._keystone.projects()
        except CloudError as error:
            if error.status != 403:
                raise
            if request.all_projects:
                advice = "name in projects those in which the user has a role"
                raise InputError([f"all_projects: these credentials may not list the projects; {advice}"]) from None
            return self._keystone.projects_of_user()

    def _named(self, references: Sequence[str]) -> list[Project]:
        found, problems = {}, []
        for reference in references:
            try:
                project = one("project", reference, self._known)
            except Unusable as cause:
                problems.append(f"projects: {cause}")
                continue
            project = project or (self._keystone.project(reference.lower()) if is_uuid(reference) else None)
            if project and project.state != UNKNOWN:
                found[project.id] = project
            else:
                problems.append(_no_such(reference))
        if problems:
            raise InputError(problems)
        return list(found.values())

    def survey(self, request: Request, *, to_delete: bool) -> tuple[Request, list[Surveyed]]:
        """The request with its names resolved, and what was seen of each project."""
        # Nova refuses whoever may not see everything. Neutron just shows less.
        sees_all = self._cloud.transport.login.is_admin or self._observer.sees_other_projects()
        if sees_all and self._cloud.nova.shows_every_project():
            request = resolve(request, self._observer.nameable(request))
            return request, self._all_at_once(request, to_delete=to_delete)
        request, surveyed = self._one_by_one(request)
        others = [found for found in surveyed if found.project.id != self._cloud.project_id]
        if request.all_projects and all(isinstance(found.evidence, Unknown) for found in others):
            raise InputError(["all_projects: these credentials can read no project but their own"])
        return request, surveyed

    def _one_by_one(self, request: Request) -> tuple[Request, list[Surveyed]]:
        def enter(project: Project) -> Cloud | Unknown:
            return attempt("logging in", partial(self._cloud.logged_in_to, project))

        def look(project: Project, cloud: Cloud | Unknown) -> Surveyed:
            if isinstance(cloud, Unknown):
                return Surveyed(project, self._cloud, cloud)
            return Surveyed(project, cloud, attempt("reading it", partial(Observer(cloud).survey, request)))

        clouds = each(enter, self.projects, self._cloud.concurrency)
        entered = [Observer(cloud) for cloud in clouds if not isinstance(cloud, Unknown)]
        nameable = each(lambda observer: attempt("reading it", partial(observer.nameable, request)), entered)
        request = resolve(request, [item for some in nameable if not isinstance(some, Unknown) for item in some])
        surveyed = each(lambda pair: look(*pair), zip(self.projects, clouds, strict=True))
        # Nova answers 404 for another project's server, which we may have seen from there.
        seen = [found.evidence for found in surveyed if isinstance(found.evidence, Evidence)]
        servers = {key: server for evidence in seen for key, server in evidence.listed_servers.items()}

        def corrected(found: Surveyed) -> Surveyed:
            if isinstance(found.evidence, Unknown):
                return found
            unlisted = {key: servers.get(key, answer) for key, answer in found.evidence.unlisted_servers.items()}
            return replace(found, evidence=replace(found.evidence, unlisted_servers=unlisted))

        return request, list(map(corrected, surveyed))

    def _all_at_once(self, request: Request, *, to_delete: bool) -> list[Surveyed]:
        division = Division(self._whole_cloud(request))
        projects = self.projects
        if request.all_projects:
            strangers = sorted(division.owners - {project.id for project in projects})
            projects = [*projects, *each(self._keystone.project, strangers, self._cloud.concurrency)]
        # An approved run may be repeated when nothing is left of a deleted project.
        elif request.approved is None and (mistyped := sorted({p.id for p in projects if p.is_gone} - division.owners)):
            raise InputError(map(_no_such, mistyped))
        shares = {project.id: division.share_of(project) for project in projects}
        nominated = {key: nominate(request, share) for key, share in shares.items()}
        with_unmarked = {key for key, some in nominated.items() if any(not resource.mark for resource in some)}
        heat = Heat(self._cloud.transport)
        stacks = attempt("listing Heat's stacks", partial(heat.stacks_of, with_unmarked)) if with_unmarked else None

        def finish(project: Project) -> Surveyed:
            cloud, share = self._cloud.looking_at(project), shares[project.id]
            own = [stack for stack in stacks if stack.project_id == project.id] if isinstance(stacks, list) else stacks
            share = replace(share, stacks=own)
            # A survey goes by the listings. A deletion takes Nova's own 404.
            if to_delete and any(request.approved is None or r.id in request.approved for r in nominated[project.id]):
                answers = Observer(cloud).unlisted_servers(nominated[project.id], share)
                unasked = {key: found for key, found in share.unlisted_servers.items() if found is not None}
                share = replace(share, unlisted_servers={**unasked, **answers})
            return Surveyed(project, cloud, share)

        return list(map(finish, projects))

    def _whole_cloud(self, request: Request) -> Evidence:
        everyone, neutron = self._cloud.looking_at(EVERY_PROJECT), self._cloud.neutron
        tables = (neutron.ports, neutron.floating_ips, neutron.trunks, neutron.groups, neutron.subnets, neutron.routers)
        networks, sharings, volumes, ports, addresses, trunks, groups, subnets, routers = together(
            self._observer.networks,
            lambda: attempt("listing what is shared", neutron.sharings),
            lambda: attempt(LISTING_VOLUMES, partial(everyone.cinder.volumes, request.deployment)),
            *(table.visible for table in tables),
        )
        # After the ports, so that a server which one of them names has had its chance to be listed.
        servers = attempt("listing the servers", everyone.nova.servers)
        whole = Evidence(
            project_id="",
            now=neutron.now(),
            cinder_now=everyone.cinder.now(),
            ports=ports,
            floating_ips=addresses,
            trunks=trunks,
            groups=groups,
            fabric=[*routers, *subnets, *networks],
            external_network_ids={network.id for network in networks if network.external},
            servers=servers,
        ).with_volumes(volumes)
        owners = {resource.id: resource.project_id for resource in (*groups, *networks)}
        shared = sharings if isinstance(sharings, Unknown) else {key for key, to in sharings if to != owners.get(key)}
        missing = {port.server_id for port in ports if port.server_id} - whole.listed_servers.keys()
        hidden = servers if isinstance(servers, Unknown) else attempt("listing the servers", everyone.nova.soft_deleted)
        restorable = {} if isinstance(hidden, Unknown) else {server.id: server for server in hidden}
        if request.covers_the_project and unattached(whole):
            whole = replace(whole, volume_snapshots=attempt(LISTING_SNAPSHOTS, everyone.cinder.all_snapshots))
        if not self._cloud.transport.login.is_admin:
            self.warnings.append("without the role admin, Cinder may leave out other projects' volumes without a word")
        answers = {key: hidden if isinstance(hidden, Unknown) else restorable.get(key) for key in missing}
        return replace(whole, shared_ids=shared, unlisted_servers=answers)


def _no_such(reference: str) -> str:
    return f"projects: there is no project {reference!r} that these credentials can see"
