"""Octavia: load balancers and their parts. A write waits for the lock that any change puts on a load balancer."""

from __future__ import annotations

import threading
import time
from collections import Counter
from collections.abc import Callable, Collection, Iterable, Sequence
from contextlib import AbstractContextManager, nullcontext, suppress
from copy import copy
from dataclasses import dataclass, replace
from itertools import chain
from typing import TypeVar

from .._base.budget import pause
from .._base.errors import CloudError, Conflict, NotFound, PortkeeperError, tolerating
from .._base.parallel import each
from .._base.polling import POLL_SECONDS, POLLS_PER_WAIT
from .._kinds.load_balancer.record import CREATING, ERROR, PARTS, Listener, LoadBalancer, OctaviaResource, Pool
from .._kinds.member.record import Member
from .._model.connection import Project
from .._model.labels import Labels
from .._model.resource import Json, Named, Quota
from .octavia_records import member_body, read_balancer, read_listener, read_member, read_monitor, read_pool, relabelled
from .service import Query, Service
from .transport import Transport, writes_so_far

T = TypeVar("T")
# A filter takes one value. For more networks than this, one listing of everything costs less.
MOST_NETWORKS_ASKED_SINGLY = 8
# How Octavia refuses a change to a part, and to the load balancer itself, while another is under way.
_LOCKED = ("is immutable", "Invalid state")
# By the name in plans, Octavia's.
_QUOTAS = {
    "load_balancers": "load_balancer",
    "listeners": "listener",
    "pools": "pool",
    "health_monitors": "health_monitor",
    "members": "member",
}
# Gets a member as it is, or None, with its load balancer. Returns it as it is to be, or None to leave it.
MemberEdit = Callable[[Member | None, LoadBalancer], Member | None]


@dataclass(eq=False)
class _QueuedEdit:
    # Only its pool, address and port count.
    member: Member
    edit: MemberEdit
    is_done: bool = False
    is_sent: bool = False
    outcome: Member | PortkeeperError | None = None


class Octavia(Service):
    title = "Octavia"
    catalog_type = "load-balancer"
    version_path = "/v2.0"

    def __init__(self, transport: Transport, other: Project | None = None) -> None:
        super().__init__(transport, other)
        # By load balancer. One thread waits for Octavia's lock, and the others for this one.
        self._turns: dict[str, AbstractContextManager[object]] = {}
        self._queued: dict[_QueuedEdit, None] = {}

    @property
    def url(self) -> str:
        """A catalog may name either spelling of the version, or none."""
        return super().url.removesuffix(self.version_path).removesuffix("/v2") + self.version_path

    def balancers_on(self, network_ids: Collection[str]) -> list[LoadBalancer]:
        """At least those whose VIP is on one of these networks: the project's, or for an admin, anyone's."""
        if not self.available:
            return []
        queries: list[Query] = [{"project_id": self.project_id}]
        if self._transport.login.is_admin:
            is_few = len(network_ids) <= MOST_NETWORKS_ASKED_SINGLY
            queries = [{"vip_network_id": key} for key in sorted(network_ids)] if is_few else [{}]
        return [balancer for some in each(self._balancers, queries) for balancer in some]

    def balancers(self) -> list[LoadBalancer]:
        """The project's."""
        return self._balancers(self._scope) if self.available else []

    @property
    def _scope(self) -> Query:
        return {"project_id": self.project_id} if self.project_id else {}

    def _balancers(self, query: Query) -> list[LoadBalancer]:
        return [read_balancer(raw) for raw in self._listing(LoadBalancer(id=""), query)]

    def _listing(self, like: OctaviaResource, query: Query) -> list[Json]:
        listed = self.listing(like.collection, f"{like.key}s", query)
        return [raw for raw in listed if raw["provisioning_status"] != "DELETED"]

    def trees(self) -> list[OctaviaResource]:
        """The project's load balancers, with their listeners, pools and monitors."""
        if not (balancers := self.balancers()):
            return []
        listeners, pools, monitors = each(lambda kind: self._listing(kind(id=""), self._scope), PARTS)
        by_id = {raw["id"]: read_pool(raw) for raw in pools}
        owners = (by_id.get(next((pool["id"] for pool in raw["pools"]), "")) for raw in monitors)
        known = (read_monitor(raw, pool) for raw, pool in zip(monitors, owners, strict=True) if pool)
        return [*balancers, *map(read_listener, listeners), *by_id.values(), *known]

    def pools(self) -> list[Pool]:
        return list(map(read_pool, self._listing(Pool(id=""), self._scope))) if self.available else []

    def listeners(self) -> list[Listener]:
        return list(map(read_listener, self._listing(Listener(id=""), self._scope)))

    def members_of(self, pools: Iterable[Pool]) -> list[Member]:
        return list(chain(*each(self.members, [Member(id="", pool_id=p.id, balancer_id=p.balancer_id) for p in pools])))

    def members(self, like: Member) -> list[Member]:
        """All of this one's pool."""
        with suppress(NotFound):
            return [read_member(raw, like) for raw in self._listing(like, {})]
        return []

    def offered(self, key: str) -> list[Named] | None:
        """The providers, flavors or availability_zones. None where policy hides them."""
        with tolerating(403):
            listed = self.listing(f"/lbaas/{key.replace('_', '')}", key)
            return [
                Named(id=raw.get("id") or raw["name"], name=raw["name"]) for raw in listed if raw.get("enabled", True)
            ]
        return None

    def quotas(self, names: Collection[str]) -> dict[str, Quota]:
        """Octavia shows no use, so that is counted."""
        if not (keys := {name: key for name, key in _QUOTAS.items() if name in names}):
            return {}
        path = f"/lbaas/quotas/{self.project_id}"
        limits = self.request("GET", path)["quota"]
        if any(limits.get(key) is None for key in keys.values()):
            limits = self.request("GET", f"{path}/default")["quota"] | {
                k: v for k, v in limits.items() if v is not None
            }
        limited = {name: key for name, key in keys.items() if limits[key] >= 0}
        trees = self.trees() if limited else []
        used = Counter(resource.kind for resource in trees)
        used[Member.kind] = sum(pool.member_count for pool in trees if isinstance(pool, Pool))
        return {name: Quota(used[key], limits[key]) for name, key in limited.items()}

    def balancer(self, balancer_id: str) -> LoadBalancer | None:
        raw = self._raw(LoadBalancer(id=balancer_id))
        return read_balancer(raw) if raw else None

    def _raw(self, resource: OctaviaResource) -> Json | None:
        raw = self.get(f"{resource.collection}/{resource.id}", resource.key)
        return raw if raw and raw["provisioning_status"] != "DELETED" else None

    def at_rest(self, balancer_id: str) -> LoadBalancer | None:
        """Wait until it is ACTIVE, in ERROR or gone."""
        began = time.monotonic()
        while (balancer := self.balancer(balancer_id)) and balancer.is_pending:
            # An edit takes a second or two, and others are waiting for the lock.
            shortest = POLL_SECONDS / (2 if balancer.status == CREATING else 5)
            interval = max(shortest, (time.monotonic() - began) / POLLS_PER_WAIT)
            pause(interval, f"waiting for {balancer}, which is {balancer.status}")
        return balancer

    def active(self, balancer_id: str) -> LoadBalancer:
        balancer = self.at_rest(balancer_id)
        if not balancer:
            raise NotFound(f"load balancer {balancer_id} no longer exists")
        if balancer.status == ERROR:
            raise CloudError(f"{balancer} is in ERROR, and Octavia says why only to its operator")
        return balancer

    def _when_unlocked(self, balancer_id: str, write: Callable[[LoadBalancer], T]) -> T:
        while True:
            try:
                return write(self.active(balancer_id))
            except Conflict as error:
                # Someone else has taken the lock first. A duplicate gets the same status.
                if not any(words in str(error) for words in _LOCKED):
                    raise
            pause(POLL_SECONDS / 2, f"waiting for load balancer {balancer_id}")

    def _turn(self, balancer_id: str) -> AbstractContextManager[object]:
        return self._turns.setdefault(balancer_id, threading.Lock())

    def create_balancer(self, body: Json) -> LoadBalancer:
        """It is not waited for."""
        return read_balancer(self.request("POST", "/lbaas/loadbalancers", {"loadbalancer": body})["loadbalancer"])

    def delete_balancer(self, balancer_id: str) -> None:
        """With all its parts, whoever made them. It is not waited for."""
        self.delete(f"/lbaas/loadbalancers/{balancer_id}?cascade=true")

    def write(self, method: str, resource: OctaviaResource, body: Json | None = None) -> str:
        """Create, update or delete one, and wait for the outcome. Return its ID."""
        return self._write(method, resource, lambda: body and {resource.key: body})

    def _write(self, method: str, resource: OctaviaResource, body: Callable[[], Json | None]) -> str:
        path = resource.collection + ("" if method == "POST" else f"/{resource.id}")
        with self._turn(resource.balancer_id):
            reply = self._when_unlocked(resource.balancer_id, lambda _: self.request(method, path, body()))
            self.active(resource.balancer_id)
        written = replace(resource, id=reply[resource.key]["id"]) if method == "POST" else resource
        if (raw := self._raw(written)) and raw["provisioning_status"] == ERROR:
            raise CloudError("Octavia left it in ERROR, and says why only to its operator")
        return written.id

    def relabel(self, resource: OctaviaResource, labels: Labels) -> None:
        """The tags are written as a whole list, so they are read for each attempt, after the wait for the lock."""

        def body() -> Json:
            if not (raw := self._raw(resource)):
                raise NotFound(f"{resource} no longer exists")
            after = labels.applied_to(relabelled(resource, raw))
            described = {"description": after.description} if resource.has_description else {}
            return {resource.key: {"name": after.name, "tags": after.stored_tags(), **described}}

        self._write("PUT", resource, body)

    def edit_members(self, edits: Sequence[tuple[Member, MemberEdit]]) -> list[Member | None]:
        """Return each as it is afterwards. All that threads want of a pool by the time it is free takes one lock."""
        own = [_QueuedEdit(*edit) for edit in edits]
        self._queued.update(dict.fromkeys(own))
        try:
            for queued in own:
                with self._turn(queued.member.balancer_id):
                    if not queued.is_done:
                        self._send_queued(queued.member)
                if isinstance(queued.outcome, PortkeeperError):
                    raise copy(queued.outcome)  # each thread words it for its own instance
        finally:
            for queued in own:
                self._queued.pop(queued, None)
                # Another thread may be sending it, and a rollback has to find what came of that.
                with self._turn(queued.member.balancer_id) if not queued.is_done else nullcontext():
                    if queued.is_sent:
                        writes_so_far().append(queued.member.collection)
        return [queued.outcome if isinstance(queued.outcome, Member) else None for queued in own]

    def _send_queued(self, like: Member) -> None:
        taken: list[_QueuedEdit] = []

        def present() -> dict[tuple[str, int], Member]:
            return {(member.address, member.port): member for member in self.members(like)}

        def send(balancer: LoadBalancer) -> dict[tuple[str, int], Member]:
            # The request resets what it does not say, so all is freshly read.
            found, wanted = present(), {}
            taken[:] = [q for q in list(self._queued) if q.member.pool_id == like.pool_id and not q.is_done]
            for queued in taken:
                place = queued.member.address, queued.member.port
                if place not in wanted and (edited := queued.edit(found.get(place), balancer)):
                    wanted[place], queued.is_sent = edited, True
            if not wanted:
                return found
            self.request(
                "PUT", f"{like.collection}?additive_only=true", {"members": [*map(member_body, wanted.values())]}
            )
            self.active(like.balancer_id)
            return present()

        try:
            after = self._when_unlocked(like.balancer_id, send)
        except PortkeeperError as error:
            for queued in taken:
                queued.is_done, queued.outcome = True, copy(error)
            raise
        for queued in taken:
            queued.is_done, queued.outcome = True, after.get((queued.member.address, queued.member.port))
