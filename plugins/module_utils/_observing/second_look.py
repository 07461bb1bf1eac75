"""Proves a plan again, just before each batch of deletions."""

from __future__ import annotations

import time
from collections.abc import Sequence
from dataclasses import replace
from itertools import chain
from typing import TypeVar

from .._base.parallel import together
from .._cloud.client import Cloud
from .._model.infrastructure import NETWORKING, Network, Router, Subnet
from .._model.records import FloatingIp, Port, Resource, SecurityGroup, Server, Trunk, Volume
from .._model.snapshot import Hold
from .._sweep.evidence import Evidence, Unknown
from .._sweep.grounds import keep_tag_hold
from .._sweep.request import Request
from .._sweep.ties import pointed_at_by
from .._sweep.verdicts import Plan, judge
from .evidence import LISTING_STACKS, attempt

R = TypeVar("R", bound=Resource)

# Neutron cannot be asked who lists an address as a pair, nor which ports have changed, so the networks' ports are
# listed before each batch. A listing of more than this many is out of date by its own duration when it ends. It serves
# for as long again, which keeps such listings to half of a run.
MOST_PORTS_ALWAYS_LISTED = 1000
_NO_LONGER_SELECTED = Hold("changed", "changed while it was being examined, and is no longer selected")


class Neighbours:
    """The ports that share a network with the doomed. One serves all the projects that a token sees."""

    def __init__(self) -> None:
        # Both by network.
        self._good_until: dict[str, float] = {}
        self._with_pairs: dict[str, list[Port]] = {}

    def news(self, cloud: Cloud, network_ids: Sequence[str]) -> list[Port]:
        """Of other projects' ports, only those with a pair can hold anything."""
        began = time.monotonic()
        due = [key for key in network_ids if self._good_until.get(key, began) <= began]
        ports = cloud.neutron.ports.visible(network_id=due)
        if len(ports) > MOST_PORTS_ALWAYS_LISTED:
            self._good_until |= dict.fromkeys(due, 2 * time.monotonic() - began)
        self._with_pairs |= {key: [] for key in due}
        for port in (port for port in ports if port.address_pairs):
            self._with_pairs[port.network_id].append(port)
        paired = (port for key in network_ids for port in self._with_pairs[key])
        return [*paired, *(port for port in ports if port.project_id == cloud.project_id)]


class SecondLook:
    """The proof of an Orphan: the same verdicts, on evidence that is brought up to date where it bears on the batch.

    What has been deleted stays in the evidence, where it is judged to go and so holds nothing.
    """

    def __init__(self, cloud: Cloud, request: Request, plan: Plan, neighbours: Neighbours) -> None:
        self._cloud = cloud
        self._going = planned = frozenset(resource.id for resource in plan.going)
        self._request = replace(request, approved=planned)
        self._evidence = plan.evidence
        self._holds: dict[str, Hold] = {}
        self._network_ids = sorted({port.network_id for port in map(plan.evidence.port_of, plan.going) if port})
        self._neighbours = neighbours
        # Deleting changes a trunk's ports, a subnet's network and the groups that name a group: no sign of life.
        self._touched_by_us: set[str] = set()
        for resource in plan.going:
            if isinstance(resource, NETWORKING):
                self._touched_by_us.add(resource.id)
            elif isinstance(resource, Trunk):
                self._touched_by_us.update(resource.port_ids)
            elif isinstance(resource, SecurityGroup):
                named = {rule.remote_group_id for rule in resource.rules} - {resource.id}
                self._touched_by_us.update([resource.id] if named & planned else [])

    def __call__(self, batch: Sequence[Resource]) -> dict[str, Hold]:
        neutron, seen = self._cloud.neutron, self._evidence
        marks = sorted({str(mark) for r in batch if r.mark for mark in (r.mark, r.mark.shared)})
        unmarked_ports = [resource.id for resource in batch if isinstance(resource, Port) and not resource.mark]
        has_ports, has_others = any(map(seen.port_of, batch)), not all(resource.mark for resource in batch)
        servers, stacks, addresses, *listings = together(
            self._servers,
            lambda: attempt(LISTING_STACKS, self._cloud.heat.stacks) if has_others else seen.stacks,
            lambda: neutron.floating_ips.visible(port_id=unmarked_ports),
            lambda: self._neighbours.news(self._cloud, self._network_ids) if has_ports else [],
            lambda: self._fabric() if isinstance(batch[0], NETWORKING) else [],
            # A run that has just begun shows in these.
            lambda: neutron.ports.owned(description=marks),
            lambda: neutron.groups.owned(description=marks),
            lambda: [v for v in self._cloud.cinder.volumes(self._request.deployment) if v.mark] if marks else [],
        )
        fresh = map(self._with_true_age, chain(*listings, batch))
        news = {resource.id: resource for resource in fresh if resource != seen.resources.get(resource.id)}
        if news or servers is not seen.servers or stacks != seen.stacks:
            self._evidence = replace(self._updated(seen, news, servers), stacks=stacks)
            plan = judge(self._request, self._evidence)
            self._going = frozenset(resource.id for resource in plan.going)
            self._holds = {resource.id: hold for resource, hold in plan.kept}
        # Floating IPs go before ports, so one that is still there stays.
        holds = {address.port_id: pointed_at_by(address) for address in addresses}
        holds |= {resource.id: hold for resource in batch if (hold := keep_tag_hold(resource))}
        return holds | {r.id: self._holds.get(r.id, _NO_LONGER_SELECTED) for r in batch if r.id not in self._going}

    def _servers(self) -> Sequence[Server] | Unknown:
        """The costly listing is repeated only when the cheap one shows a difference."""
        roster = self._cloud.nova.roster()
        known = {server.id: server.name for server in self._evidence.listed_servers.values()}
        return self._evidence.servers if roster.names == known and not roster.cell_down else self._cloud.nova.servers()

    def _fabric(self) -> list[Resource]:
        """Those that go later: one that has been tagged to keep needs its parts."""
        neutron, ids = self._cloud.neutron, sorted(r.id for r in self._evidence.fabric if r.id in self._going)
        return [*neutron.networks.visible(id=ids), *neutron.subnets.visible(id=ids), *neutron.routers.visible(id=ids)]

    def _with_true_age(self, resource: Resource) -> Resource:
        if resource.id in self._touched_by_us and (seen := self._evidence.resources.get(resource.id)):
            return replace(resource, updated=seen.updated)
        return resource

    def _updated(self, seen: Evidence, news: dict[str, Resource], servers: Sequence[Server] | Unknown) -> Evidence:
        resources = (seen.resources | news).values()

        def all_of(kind: type[R]) -> list[R]:
            return [resource for resource in resources if isinstance(resource, kind)]

        return replace(
            seen,
            now=self._cloud.neutron.now(),
            cinder_now=self._cloud.cinder.now(),
            # Those that are judged as a router's interfaces are among the resources in that form.
            ports=list({port.id: port for port in (*seen.ports, *all_of(Port))}.values()),
            fabric=[resource for resource in resources if isinstance(resource, (Router, Subnet, Network))],
            floating_ips=all_of(FloatingIp),
            trunks=all_of(Trunk),
            groups=all_of(SecurityGroup),
            volumes=seen.volumes if isinstance(seen.volumes, Unknown) else all_of(Volume),
            servers=servers,
        )
