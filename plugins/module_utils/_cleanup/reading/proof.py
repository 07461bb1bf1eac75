"""Proves that a resource is an orphan again, just before each batch of deletions."""

from __future__ import annotations

import threading
import time
from collections.abc import Sequence
from dataclasses import replace
from itertools import chain

from ..._base.parallel import together
from ..._cloud.client import Cloud
from ..._engine.kind import Reader, by_kind, kind_of
from ..._kinds.port.kind import pointed_at_by
from ..._kinds.port.record import Port
from ..._kinds.router.record import NETWORKING, Interface
from ..._kinds.security_group.record import SecurityGroup
from ..._kinds.server.record import Server
from ..._kinds.trunk.record import Trunk
from ..._model.deletion import Blocker, Orphan
from ..._model.resource import Resource
from ..._model.state import CloudState
from ..._orphans.swept_kind import swept_kind_of
from ..keeping.rules import keep_tag_blocker
from ..request import CleanupRequest
from ..verdicts import Verdicts, judge, once_gone
from .kinds import attempt, read_needs
from .project import LISTING_STACKS

# Neutron cannot be asked who lists an address as a pair, nor which ports have changed, so the networks' ports are
# listed before each batch. A listing of more than this many is out of date by its own duration when it ends. It serves
# for as long again, which keeps such listings to half of a run.
MOST_PORTS_ALWAYS_LISTED = 1000
_NO_PART = Blocker("changed", "was to be deleted by the cloud with another, and is still there")
_NO_LONGER_SELECTED = Blocker("changed", "changed while it was being examined, and is no longer selected")


class Neighbours:
    """The ports that share a network with what is to go. One serves all the projects that a token sees."""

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


class JudgedOrphan(Orphan, kw_only=True):
    """The reason that all the deletions of one plan share."""

    proof: Proof

    def look_again(self, batch: Sequence[Resource]) -> None:
        self.proof.look_again(batch)

    def doubt(self, now: Resource, state: CloudState) -> Blocker | None:
        return self.proof.doubt(now)


class Proof:
    """The same verdicts as the plan's, on evidence that is brought up to date where it bears on the batch.

    What has been deleted stays in the evidence, where it is judged to go and so holds nothing.
    """

    def __init__(self, cloud: Cloud, request: CleanupRequest, plan: Verdicts, neighbours: Neighbours) -> None:
        self._cloud = cloud
        self._going = planned = frozenset(resource.id for resource in plan.going)
        self._request = replace(request, approved=planned)
        # The second is as it was planned, less the stages that are over.
        self._evidence = self._settled = plan.evidence
        # They were not judged. In a deleted project, one that is still there is, with the next look.
        self._parts = () if plan.evidence.project_gone else plan.parts
        self._as_planned = plan.evidence.candidates
        # Slow deletions are looked at side by side.
        self._lock = threading.Lock()
        self._blockers: dict[str, Blocker] = {}
        self._pointed_at: dict[str | None, Blocker] = {}
        self._network_ids = sorted({port.network_id for port in map(plan.evidence.port_of, plan.going) if port})
        self._neighbours = neighbours
        # Deleting changes a trunk's ports, a subnet's network and the groups that name a group: no sign of life.
        self._touched_by_us: set[str] = set()
        for resource in plan.going:
            if isinstance(resource, NETWORKING):
                self._touched_by_us.add(resource.id)
            elif source := swept_kind_of(resource).source(resource, plan.evidence):
                self._touched_by_us.add(source.id)
            elif isinstance(resource, Trunk):
                self._touched_by_us.update(resource.port_ids)
            elif isinstance(resource, SecurityGroup):
                named = {rule.remote_group_id for rule in resource.rules} - {resource.id}
                self._touched_by_us.update([resource.id] if named & planned else [])

    def doubt(self, now: Resource) -> Blocker | None:
        if now.id in self._parts:
            return _NO_PART
        if now.id not in self._going:
            return self._blockers.get(now.id, _NO_LONGER_SELECTED)
        return keep_tag_blocker(now) or self._pointed_at.get(now.id)

    def go_on_after(self, stage: Sequence[Resource], removed: Sequence[Resource]) -> None:
        """What stays of a stage is no longer planned, and so holds what it has."""
        staying = {resource.id for resource in stage} - {resource.id for resource in removed}
        self._request = replace(self._request, approved=frozenset(self._request.approved or ()) - staying)
        slow = [resource for resource in removed if swept_kind_of(resource).slow_deletion]
        self._settled = once_gone(self._settled, slow)
        self._evidence = self._settled
        if slow and self._evidence.project_gone:
            self._touched_by_us.update(self._as_planned)
        self._judge()

    def _judge(self) -> None:
        plan = judge(self._request, self._evidence)
        self._going = frozenset(resource.id for resource in plan.going)
        self._blockers = {resource.id: blocker for resource, blocker in plan.kept}

    def look_again(self, batch: Sequence[Resource]) -> None:
        with self._lock:
            self._look_again(batch)

    def _look_again(self, batch: Sequence[Resource]) -> None:
        neutron, seen = self._cloud.neutron, self._evidence
        marks = sorted({str(mark) for r in batch if r.mark for mark in (r.mark, r.mark.shared)})
        unmarked_ports = [resource.id for resource in batch if isinstance(resource, Port) and not resource.mark]
        has_ports, has_others = any(map(seen.port_of, batch)), not all(resource.mark for resource in batch)
        servers, stacks, addresses, needs, *listings = together(
            self._servers,
            lambda: attempt(LISTING_STACKS, self._cloud.heat.stacks) if has_others else seen.stacks,
            lambda: neutron.floating_ips.visible(port_id=unmarked_ports),
            lambda: read_needs(self._cloud, batch),
            lambda: self._related(batch),
            lambda: self._neighbours.news(self._cloud, self._network_ids) if has_ports else [],
            lambda: self._topology() if isinstance(batch[0], NETWORKING) else [],
            # A run that has just begun shows in these.
            lambda: neutron.ports.owned(description=marks),
            lambda: neutron.groups.owned(description=marks),
            lambda: [v for v in self._cloud.cinder.volumes(self._request.deployment) if v.mark] if marks else [],
        )
        fresh = map(self._with_true_age, chain(*listings, batch))
        news = [resource for resource in fresh if resource != seen.candidates.get(resource.id)]
        if (
            news
            or servers is not None
            or stacks != seen.stacks
            or not all(key in seen.needs and seen.needs[key] == need for key, need in needs.items())
        ):
            # The evidence has an interface as a port.
            seen = seen.having(resource for resource in news if not isinstance(resource, Interface))
            seen = replace(seen, needs={**seen.needs, **needs})
            seen = seen if servers is None else seen.with_listing(Server, servers)
            self._evidence = replace(seen, now=neutron.now(), cinder_now=self._cloud.cinder.now(), stacks=stacks)
            self._judge()
        # Floating IPs go before ports, so one that is still there stays.
        self._pointed_at = {address.port_id: pointed_at_by(address) for address in addresses}

    def _servers(self) -> list[Server] | None:
        """None if they are as they were. The costly listing is repeated only when the cheap one shows a difference."""
        listed = self._cloud.nova.server_names()
        known = {server.id: server.name for server in self._evidence.listed_servers.values()}
        return None if listed.names == known and not listed.cell_down else self._cloud.nova.servers()

    def _related(self, batch: Sequence[Resource]) -> list[Resource]:
        """Whatever else an owner may have told to keep, and so keep these."""
        kind, seen, reader = swept_kind_of(batch[0]), self._evidence, Reader(self._cloud, set(), set(), set())
        listed = (
            r
            for one in batch
            for r in (*kind.possible_parts(one, seen), *kind.notice_places(one, seen), kind.source(one, seen))
        )
        others = {r.id: r for r in listed if r and type(r) is not kind.record}
        reread = (kind_of(type(some[0])).reread(reader, [r.id for r in some]) for some in by_kind(others.values()))
        return list(filter(None, chain(*reread)))

    def _topology(self) -> list[Resource]:
        """Those that go later: one that has been tagged to keep needs its parts."""
        neutron, ids = (
            self._cloud.neutron,
            sorted(r.id for r in self._evidence.resources if isinstance(r, NETWORKING) and r.id in self._going),
        )
        return [*neutron.networks.visible(id=ids), *neutron.subnets.visible(id=ids), *neutron.routers.visible(id=ids)]

    def _with_true_age(self, resource: Resource) -> Resource:
        if resource.id in self._touched_by_us and (seen := self._as_planned.get(resource.id)):
            return replace(resource, updated=seen.updated)
        return resource
