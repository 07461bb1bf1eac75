"""Gathers evidence. Requests grow with pages, stacks and missing servers, and not with resources."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial

from ..._base.parallel import Once, each, together
from ..._cloud.client import Cloud
from ..._engine.kind import list_on_suspicion
from ..._kinds.floating_ip.record import FloatingIp
from ..._kinds.network.record import Network, Subnet
from ..._kinds.port.record import Port
from ..._kinds.port.uses import read_uses
from ..._kinds.registry import publishing_kinds
from ..._kinds.router.record import NETWORKING, Router
from ..._kinds.security_group.record import SecurityGroup
from ..._kinds.server.record import Server
from ..._kinds.trunk.record import Trunk
from ..._kinds.volume.record import Volume, VolumeSnapshot
from ..._model.marks import Mark
from ..._model.resource import Resource
from ..._orphans.evidence import NOT_ASKED, Evidence, Unknown
from ..request import CleanupRequest, to_examine
from ..selectors import BLOCKED_KINDS
from .kinds import attempt, read_needs, with_named_kinds

LISTING_VOLUMES, LISTING_SNAPSHOTS = "listing the volumes", "listing the snapshots"
LISTING_STACKS = "listing Heat's stacks"


def _known_by_their_ports(evidence: Evidence) -> list[Server]:
    """Marks for servers that were listed without details: one that has an instance's port and name is its server.

    That is a reason to keep, and never one to delete.
    """
    bound = ((evidence.listed_servers.get(port.device_id), port.mark) for port in evidence.all(Port))
    return [replace(server, mark=mark) for server, mark in bound if server and mark and server.name == mark.instance]


def ports_at_stake(nominated: Sequence[Resource], evidence: Evidence) -> list[Port]:
    """The ports among these, and beneath them, that no listed server keeps anyway."""
    ports = {port.id: port for port in map(evidence.port_of, nominated) if port}
    return [port for port in ports.values() if port.server_id not in evidence.listed_servers]


def needs_snapshots(request: CleanupRequest, evidence: Evidence) -> bool:
    volumes = evidence.all(Volume)
    return any(volume.is_unattached for volume in volumes) or bool(volumes and request.named_kinds)


def _networks_of(resources: Sequence[Resource]) -> set[str]:
    return {r.network_id if isinstance(r, Subnet) else r.id for r in resources if isinstance(r, (Network, Subnet))}


def with_what_names_addresses(cloud: Cloud, request: CleanupRequest, evidence: Evidence) -> Evidence:
    """With our members and DNS records, unless all that is asked about is running and has never had any.

    With nothing to add it returns the evidence itself, by which a survey knows that its nominations still hold.
    """

    def is_asked(mark: Mark | None) -> bool:
        is_listed = request.instances is None or (mark and mark.instance in request.instances)
        return bool(mark and is_listed and request.deployment in {None, mark.deployment})

    servers = [server for server in evidence.listed_servers.values() if is_asked(server.mark)]
    served = {server.mark for server in servers}
    owners = {resource.mark for resource in evidence.owned if resource.addresses and is_asked(resource.mark)}
    at_stake = any(mark and (mark.instance or evidence.project_gone) for mark in owners - served)
    if request.instances is None:
        may_be_left = not (request.deployment and servers) or any(r.noted_kinds for r in (*servers, *evidence.owned))
    else:
        may_be_left = len(served) < len(request.instances)
    named = {kind for selector in request.select or () for kind in selector.kind}
    is_sought = may_be_left and not request.is_across_projects
    kinds = [
        k for k in publishing_kinds() if at_stake or k.record.kind in named or (is_sought and request.select is None)
    ]
    kinds = [kind for kind in kinds if kind.record.kind not in request.named_kinds]  # those are listed whole
    answers = each(lambda kind: list_on_suspicion(kind, cloud, request.deployment, patiently=at_stake), kinds)
    for kind, answer in zip(kinds, answers, strict=True):
        found = Unknown(answer) if isinstance(answer, str) else [resource for resource in answer if resource.mark]
        if isinstance(found, Unknown):
            evidence = replace(evidence, unread={**evidence.unread, kind.record: found.cause})
        elif found:
            evidence = evidence.having(found)
    return evidence


class EvidenceReader:
    """Without its ports, floating IPs, trunks and groups nothing can be said of a project, so those listings raise."""

    def __init__(self, cloud: Cloud) -> None:
        self._cloud = cloud
        self._neutron = cloud.neutron
        self.networks = Once(cloud.neutron.networks.visible)
        self._subnets = Once(cloud.neutron.subnets.visible)

    def nameable(self, request: CleanupRequest) -> list[Resource]:
        """What the names in selectors can mean."""
        references = [reference for selector in request.selectors for reference in selector.references]
        names = {kind: {name for other, name in references if other == kind} for kind in BLOCKED_KINDS}
        networks = self.networks() if names["network"] or names["subnet"] else []
        subnets = self._subnets() if names["subnet"] else []
        groups, routers = (
            self._neutron.groups.called(names["security_group"]),
            self._neutron.routers.called(names["router"]),
        )
        if request.is_across_projects:
            return [*(replace(network, usable=True) for network in networks), *subnets, *groups, *routers]
        unusable, project_id = {network.id for network in networks if not network.usable}, self._cloud.project_id
        return [
            *networks,
            *(replace(subnet, usable=subnet.network_id not in unusable) for subnet in subnets),
            *(group for group in groups if group.project_id == project_id or group.shared),
            *(router for router in routers if router.project_id == project_id),
        ]

    def sees_other_projects(self) -> bool:
        return not all(network.usable for network in self.networks())

    def read_marked(self, deployment: str, instances: frozenset[str]) -> Evidence:
        """Only what carries these marks, whatever the project's size. It can show that all stays, and no more.

        So after a provision in this process, its last listings of Neutron will do. The servers' details, which
        cost seven times as much, are read only if some instance is not running.
        """
        shared = Mark(deployment)
        marks = [str(shared), *(str(Mark(deployment, name)) for name in sorted(instances))]
        nova, ahead = self._cloud.nova, self._cloud.ahead
        evidence = self._list(
            lambda: self._neutron.ports.last_seen(marks),
            lambda: self._neutron.floating_ips.last_seen(marks),
            lambda: [Server(id=key, name=name) for key, name in ahead.result(nova.names, shared, "ACTIVE").items()],
            partial(ahead.result, self._cloud.cinder.volumes, deployment),
            marks,
        )
        running = _known_by_their_ports(evidence)
        served = {mark for server in running if server.mark for mark in (server.mark, server.mark.shared)}
        present = {resource.mark for resource in evidence.owned if resource.mark}
        asked = {mark for mark in present if str(mark) in marks}
        if asked <= served and Server not in evidence.unread:
            return evidence.with_listing(Server, running)
        return evidence.with_listing(Server, attempt("listing the servers", partial(nova.servers, shared.server_tag)))

    def survey(self, request: CleanupRequest) -> Evidence:
        """All that a verdict on the request's resources can need."""
        # Whoever sees another project's private network sees the whole cloud, which is too much to list.
        sees_all, addresses, asked_about = self.sees_other_projects(), self._neutron.floating_ips, request.asked_about
        evidence = self._list(
            partial(self._ports_and_neighbours, asked_about) if sees_all else self._neutron.ports.visible,
            partial(self._addresses_and_neighbours, asked_about) if sees_all else addresses.visible,
            self._cloud.nova.servers,
            partial(self._cloud.cinder.volumes, request.deployment),
        )
        if needs_snapshots(request, evidence):
            evidence = evidence.with_listing(
                VolumeSnapshot, attempt(LISTING_SNAPSHOTS, self._cloud.cinder.all_snapshots)
            )
        external = {network.id for network in self.networks() if network.external}
        labels = {network.id: network.name for network in self.networks()}
        evidence = replace(evidence, external_network_ids=external, network_labels=labels).having(
            r for r in asked_about if isinstance(r, NETWORKING)
        )
        evidence = with_what_names_addresses(self._cloud, request, evidence)
        evidence = with_named_kinds(self._cloud, request, evidence)
        return self._look_closer(to_examine(request, evidence), asked_about, evidence)

    def _ports_and_neighbours(self, asked_about: Sequence[Resource]) -> list[Port]:
        ports = self._neutron.ports
        networks = {port.network_id for port in ports.owned()} | _networks_of(asked_about)
        plugged = ports.visible(device_id=[router.id for router in asked_about if isinstance(router, Router)])
        members = self._neutron.ports_in_groups([g.id for g in asked_about if isinstance(g, SecurityGroup)])
        return [*{port.id: port for port in (*ports.visible(network_id=sorted(networks)), *plugged, *members)}.values()]

    def _addresses_and_neighbours(self, asked_about: Sequence[Resource]) -> list[FloatingIp]:
        addresses = self._neutron.floating_ips
        routed = addresses.visible(router_id=[router.id for router in asked_about if isinstance(router, Router)])
        drawn = addresses.visible(floating_network_id=sorted(_networks_of(asked_about)))
        return [*{address.id: address for address in (*addresses.owned(), *routed, *drawn)}.values()]

    def _list(
        self,
        list_ports: Callable[[], list[Port]],
        list_addresses: Callable[[], list[FloatingIp]],
        list_servers: Callable[[], list[Server]],
        list_volumes: Callable[[], list[Volume]],
        marks: Sequence[str] = (),
    ) -> Evidence:
        ports, addresses, trunks, groups, volumes, servers, _ = together(
            list_ports,
            list_addresses,
            lambda: self._neutron.trunks.last_seen(marks) if marks else self._neutron.trunks.owned(),
            lambda: self._neutron.groups.last_seen(marks) if marks else self._neutron.groups.owned(),
            lambda: attempt(LISTING_VOLUMES, list_volumes),
            lambda: attempt("listing the servers", list_servers),
            self._neutron.extensions,
        )
        evidence = Evidence(
            [*ports, *addresses, *trunks, *groups],
            self._neutron.now(),
            project_id=self._cloud.project_id,
            cinder_now=self._cloud.cinder.now(),
            is_admins=self._cloud.transport.login.is_admin,
        )
        return evidence.with_listing(Volume, volumes).with_listing(Server, servers)

    def _look_closer(
        self, nominated: Sequence[Resource], asked_about: Sequence[Resource], evidence: Evidence
    ) -> Evidence:
        nominated = [resource for resource in nominated if resource.project_id == evidence.project_id]
        group_ids = [resource.id for resource in (*nominated, *asked_about) if isinstance(resource, SecurityGroup)]
        unmarked = [r for resource in nominated for r in (resource, evidence.port_of(resource)) if r and not r.mark]
        needs_networks = any(not isinstance(resource, (Port, Trunk)) for resource in unmarked)
        network_ids = [resource.id for resource in nominated if isinstance(resource, Network)]
        neutron = self._neutron

        def read_shared() -> set[str]:
            return neutron.groups_shared_with_others(group_ids) | neutron.shared_with_others(network_ids)

        servers, shared, rules, names, stacks, uses, needs = together(
            lambda: self.unlisted_servers(nominated, evidence),
            lambda: attempt("listing what is shared", read_shared),
            lambda: attempt("listing the rules", lambda: neutron.rules.visible(remote_group_id=group_ids)),
            lambda: attempt("listing the subnets", self._network_names) if needs_networks else NOT_ASKED,
            lambda: attempt(LISTING_STACKS, self._cloud.heat.stacks) if unmarked else NOT_ASKED,
            lambda: read_uses(self._cloud, ports_at_stake(nominated, evidence)),
            lambda: read_needs(self._cloud, nominated),
        )
        return replace(
            evidence,
            unlisted_servers=servers,
            shared_ids=shared,
            naming_rules=rules,
            network_names=names,
            stacks=stacks,
            uses=uses,
            needs=needs,
        )

    def _network_names(self) -> set[str]:
        return {item.name for item in (*self.networks(), *self._subnets())}

    def unlisted_servers(self, nominated: Sequence[Resource], evidence: Evidence) -> dict[str, Server | Unknown | None]:
        deployments = {resource.mark.deployment for resource in nominated if resource.mark}
        kin = [resource for resource in evidence.owned if resource.mark and resource.mark.deployment in deployments]
        ports = filter(None, map(evidence.port_of, (*nominated, *kin)))
        ids = sorted({port.server_id for port in ports if port.server_id} - evidence.listed_servers.keys())
        if unknown := evidence.unknown(Server):
            return dict.fromkeys(ids, unknown)
        lookups = [partial(self._cloud.nova.server, key) for key in ids]
        return dict(
            zip(ids, each(partial(attempt, "looking up a server"), lookups, self._cloud.concurrency), strict=True)
        )
