"""Proves a plan again, just before each batch of deletions."""

from __future__ import annotations

import time
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace
from typing import TypeVar

from .._cloud.client import Cloud
from .._cloud.neutron import Table
from .._cloud.records import FloatingIp, Port, Resource, SecurityGroup, Server, Trunk, Volume
from .._holds import Hold
from .._parallel import together
from .evidence import Evidence, Unknown
from .request import Request
from .ties import pointed_at_by
from .verdicts import Plan, judge

R = TypeVar("R", bound=Resource)

# A change is stamped before it is committed, and perhaps by a host whose clock lags.
_OVERLAP_SECONDS = 30
_NO_LONGER_SELECTED = Hold("changed", "changed while it was being examined, and is no longer selected")


class SecondLook:
    """Removal's veto. It asks only for what changed, so its cost does not grow with the project's ports.

    What has been deleted stays in the evidence, where it is judged to go and so holds nothing.
    """

    def __init__(self, cloud: Cloud, request: Request, plan: Plan, since: float) -> None:
        self._cloud = cloud
        self._going = planned = frozenset(resource.id for resource in plan.going)
        self._request = replace(request, approved=planned)
        self._evidence = plan.evidence
        self._holds: dict[str, Hold] = {}
        self._since: dict[str, float] = defaultdict(lambda: since)
        # Deleting a trunk changes its ports, and deleting a group changes those that name it. That is no sign of life.
        self._touched_by_us = {port_id for r in plan.going if isinstance(r, Trunk) for port_id in r.port_ids} | {
            rule.security_group_id
            for r in plan.going
            if isinstance(r, SecurityGroup)
            for rule in r.rules
            if rule.remote_group_id in planned and rule.remote_group_id != r.id
        }

    def __call__(self, batch: Sequence[Resource]) -> dict[str, Hold]:
        neutron, seen = self._cloud.neutron, self._evidence
        marked = any(resource.mark for resource in batch)
        unmarked_ports = [resource.id for resource in batch if isinstance(resource, Port) and not resource.mark]
        ports, groups, volumes, servers, addresses = together(
            lambda: self._changed(neutron.ports),
            lambda: self._changed(neutron.groups) if marked else [],
            lambda: self._cloud.cinder.volumes(self._request.deployment) if marked else [],
            self._servers,
            lambda: neutron.floating_ips.visible(port_id=unmarked_ports),
        )
        fresh = map(self._with_true_age, (*ports, *groups, *(volume for volume in volumes if volume.mark), *batch))
        news = {resource.id: resource for resource in fresh if resource != seen.resources.get(resource.id)}
        if news or servers is not seen.servers:
            self._evidence = self._updated(seen, news, servers)
            plan = judge(self._request, self._evidence)
            self._going = frozenset(resource.id for resource in plan.going)
            self._holds = {resource.id: hold for resource, hold in plan.kept}
        # Floating IPs go before ports, so one that is still there stays.
        holds = {address.port_id: pointed_at_by(address) for address in addresses}
        return holds | {r.id: self._holds.get(r.id, _NO_LONGER_SELECTED) for r in batch if r.id not in self._going}

    def _changed(self, table: Table[R]) -> list[R]:
        began = self._cloud.neutron.now()
        since = time.strftime("%Y-%m-%dT%H:%M:%S", time.gmtime(self._since[table.path] - _OVERLAP_SECONDS))
        changed = table.visible(changed_since=since)
        self._since[table.path] = began
        return changed

    def _servers(self) -> Sequence[Server] | Unknown:
        """The costly listing is repeated only when the cheap one shows a difference."""
        roster = self._cloud.nova.roster()
        known = {server.id: server.name for server in self._evidence.listed_servers.values()}
        return self._evidence.servers if roster.names == known and not roster.cell_down else self._cloud.nova.servers()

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
            ports=all_of(Port),
            floating_ips=all_of(FloatingIp),
            trunks=all_of(Trunk),
            groups=all_of(SecurityGroup),
            volumes=seen.volumes if isinstance(seen.volumes, Unknown) else all_of(Volume),
            servers=servers,
        )
