"""Takes members out of service before their server, and puts them back. A tag on each says how far that has come."""

from __future__ import annotations

import time
from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from functools import partial
from math import ceil
from typing import NamedTuple

from ..._base.budget import pause
from ..._base.errors import CloudError, Conflict
from ..._base.parallel import each
from ..._base.polling import POLL_SECONDS
from ..._base.words import span
from ..._cloud.client import Cloud
from ..load_balancer.record import ERROR, OVN, HealthMonitor, LoadBalancer
from ..server.run import ServerRun
from .record import RETURNING_TAG, Drain, Member

_HEALTHY = {"ONLINE", "NO_MONITOR"}


def drained(member: Member, balancer: LoadBalancer, ends: float, run_id: str) -> Member:
    """OVN ignores the weight."""
    weight = member.weight or (member.drain.weight if member.drain else 1)
    marked = member.tagged(str(Drain(weight, ceil(ends), run_id)))
    return replace(marked, enabled=False) if balancer.provider == OVN else replace(marked, weight=0)


def edit_members(
    cloud: Cloud, members: Sequence[Member], edit: Callable[[Member, LoadBalancer], Member | None]
) -> list[Member]:
    """Those that are still what they were. Return them as they are afterwards."""

    def if_unchanged(seen: Member, now: Member | None, balancer: LoadBalancer) -> Member | None:
        return edit(now, balancer) if now and (now.id, now.mark) == (seen.id, seen.mark) else None

    found = cloud.octavia.edit_members([(member, partial(if_unchanged, member)) for member in members])
    return [now for seen, now in zip(members, found, strict=True) if now and now.id == seen.id]


def refuse_errors(members: Iterable[Member]) -> None:
    if failed := next((member for member in members if member.status == ERROR), None):
        raise CloudError(f"Octavia left {failed} in ERROR, and says why only to its operator")


def drain(cloud: Cloud, members: Sequence[Member], seconds: float, run_id: str = "") -> None:
    """One that someone else has taken out of service is left to them."""
    now, had_clients = cloud.neutron.now, set()

    def edit(member: Member, balancer: LoadBalancer) -> Member | None:
        if member.serves:
            had_clients.add(member.id)
            return drained(member, balancer, now() + seconds, run_id)
        if member.drain and member.drain.run_id != run_id:
            return drained(member, balancer, max(min(member.drain.ends, now() + seconds), now()), run_id)
        return member if member.drain and member.status == ERROR else None

    found = edit_members(cloud, members, edit)
    refuse_errors(member for member in found if member.drain)
    left = max((member.drain.ends - now() for member in found if member.drain), default=0)
    pause(seconds if had_clients else min(left, seconds), "waiting for its members to drain")
    if back := next((one for one in _fresh(cloud, [member for member in found if member.drain]) if one.serves), None):
        raise Conflict(f"someone has put {back} back into service")


def _returned(member: Member, balancer: LoadBalancer, *, is_proven: bool) -> Member | None:
    if not member.is_away or not (member.drain or is_proven or member.status == ERROR):
        return None
    back = member.tagged(*([] if is_proven else [RETURNING_TAG]))
    if member.drain and balancer.provider == OVN:
        return replace(back, enabled=True)
    return replace(back, weight=member.weight or member.drain.weight) if member.drain else back


def put_back(cloud: Cloud, members: Sequence[Member], run_id: str = "", *, is_proven: bool) -> None:
    """Those that this run has drained, or has seen drained. Any other run that has done so since needs them out.

    Unless they are proven, the next run waits for their health before it takes any other out.
    """
    run_ids = {run_id, *(member.drain.run_id for member in members if member.drain)}

    def edit(member: Member, balancer: LoadBalancer) -> Member | None:
        return (
            None
            if member.drain and member.drain.run_id not in run_ids
            else _returned(member, balancer, is_proven=is_proven)
        )

    refuse_errors(edit_members(cloud, members, edit))


def _own_members(run: ServerRun) -> list[Member]:
    known = {resource.id: resource for resource in (*run.state.everything(run.mark), *run.resources.values())}
    return [r for r in known.values() if isinstance(r, Member) and r.mark == run.mark and r.id not in run.deleted]


def _is_running(run: ServerRun) -> bool:
    server = run.cloud.nova.server(run.server_id) if run.server_id else None
    return bool(server and server.status == "ACTIVE" and not server.in_motion)


class DrainMembers(NamedTuple):
    seconds: float
    run_id: str

    def apply(self, run: ServerRun) -> None:
        def mend() -> None:
            if _is_running(run):
                put_back(run.cloud, _own_members(run), self.run_id, is_proven=False)

        run.mending.append(mend)
        with run.idle():
            drain(run.cloud, _own_members(run), self.seconds, self.run_id)


class ReturnMembers(NamedTuple):
    health_timeout: float
    run_id: str

    def apply(self, run: ServerRun) -> None:
        if _is_running(run):
            with run.idle():
                self._return(run.cloud, _own_members(run))

    def _return(self, cloud: Cloud, members: Sequence[Member]) -> None:
        trees = cloud.octavia.trees() if self.health_timeout else []
        delays = {part.pool_id: part.seconds_to_notice for part in trees if isinstance(part, HealthMonitor)}
        watched = [m for m in _fresh(cloud, members) if m.is_away and m.pool_id in delays] if delays else []
        # Until then, a monitor may take a guest that has yet to start for healthy.
        noticed = max((m.drain.ends + delays[m.pool_id] for m in watched if m.drain), default=0)
        pause(min(noticed - cloud.neutron.now(), self.health_timeout), "waiting for its members to be checked")
        put_back(cloud, [member for member in members if member.pool_id in delays], self.run_id, is_proven=False)
        ends = time.monotonic() + self.health_timeout
        while ill := [member for member in _fresh(cloud, watched) if not _is_back(member)]:
            if time.monotonic() > ends:
                advice = "if a later task makes it serve, give health_timeout: 0"
                raise CloudError(f"{ill[0]} is still {ill[0].health} after {span(self.health_timeout)}; {advice}")
            pause(POLL_SECONDS, f"waiting for {ill[0]} to be healthy")
        put_back(cloud, members, self.run_id, is_proven=True)


def _is_back(member: Member) -> bool:
    """Or out of service by someone's own choice."""
    return not member.drain and (member.health in _HEALTHY or not member.serves)


def _fresh(cloud: Cloud, members: Sequence[Member]) -> list[Member]:
    ids, one_of_each_pool = {member.id for member in members}, {member.pool_id: member for member in members}
    return [now for some in each(cloud.octavia.members, one_of_each_pool.values()) for now in some if now.id in ids]
