"""Plans a load balancer's listeners, each with its pool and monitor."""

from __future__ import annotations

from collections.abc import Collection, Mapping
from dataclasses import replace
from typing import Any

from ..._engine.operations import Create, Relabel
from ..._model.labels import Labels
from ..._model.naming import managed_ref
from ..._model.plan import Change
from ..._model.resource import Json, noun_of
from ..._planning.adoption import plan_adoption
from ..._planning.draft import Draft
from .operations import ReplaceMonitor, UpdatePart
from .options import TERMINATED, UDP
from .provider import OPTION, OVN_ALGORITHM
from .record import (
    DELETING,
    ERROR,
    OVN,
    PARTS,
    HealthMonitor,
    Listener,
    ListenerSpec,
    LoadBalancer,
    OctaviaResource,
    Pool,
    listener_tag,
)

_POOL_PROTOCOLS = {TERMINATED: "HTTP"}
_NEW_LISTENER = "Octavia changes neither; declare a listener under a new name, and remove this one"


class ListenerPlanner:
    """For one declared listener. A `balancer` that is yet to be made has its symbol as its ID."""

    def __init__(self, plan: Draft, balancer: LoadBalancer, spec: ListenerSpec) -> None:
        self._plan, self._balancer, self._spec = plan, balancer, spec
        self._name, self._tag = plan.mark.group_name(spec.name), listener_tag(plan.mark, spec.name)
        self._refs = {kind: managed_ref(kind, spec.name) for kind in PARTS}
        self._pool_protocol = _POOL_PROTOCOLS.get(spec.protocol, spec.protocol)

    def _body(self, kind: type[OctaviaResource]) -> Json:
        spec, mark = self._spec, str(self._plan.mark)
        if kind is HealthMonitor:
            return {"name": self._name, "tags": [self._tag, mark], **(spec.monitor or {})}
        labels = {"name": self._name, "description": mark, "tags": [self._tag]}
        if kind is Pool:
            algorithm = spec.algorithm or (OVN_ALGORITHM if self._balancer.provider == OVN else "ROUND_ROBIN")
            return labels | {"protocol": self._pool_protocol, "lb_algorithm": algorithm}
        given = {key: value for key, value in spec.settings.items() if value != []}
        return labels | {"protocol": spec.protocol, "protocol_port": spec.port, **given}

    def as_branch(self) -> Json:
        """For the request that makes the whole load balancer."""
        monitor = {"healthmonitor": self._body(HealthMonitor)} if self._spec.monitor else {}
        self._plan.needs.update(listeners=1, pools=1, health_monitors=len(monitor))
        self._provide(None, None)
        return self._body(Listener) | {"default_pool": self._body(Pool) | monitor}

    def plan(self, declared_tags: Collection[str]) -> None:
        spec, seen = self._spec, self._plan.state
        listener = self._find_listener(declared_tags)
        pool = seen.get(Pool, listener.pool_id if listener else None) or self._pool_without_listener()
        if listener:
            for key, declared, actual in (
                ("port", spec.port, listener.port),
                ("protocol", spec.protocol, listener.protocol),
            ):
                if declared != actual:
                    self._plan.report_drift(f"listener {spec.name}: {key}", declared, actual, why=_NEW_LISTENER)
            self._edit(
                listener, {**spec.settings, **({"default_pool_id": pool.id} if pool and not listener.pool_id else {})}
            )
        else:
            self._create(Listener, {"default_pool_id": pool.id} if pool else {})
        if pool:
            self._edit(pool, {"lb_algorithm": spec.algorithm} if spec.algorithm else {})
        else:
            self._create(Pool, {"listener_id": self._refs[Listener]})
        monitor = next(iter(seen.on(HealthMonitor, pool.id)), None) if pool else None
        if monitor and spec.monitor:
            self._edit(monitor, spec.monitor)
        elif spec.monitor:
            self._create(HealthMonitor, {"pool_id": self._refs[Pool]})
        self._provide(listener, pool)

    def _provide(self, listener: Listener | None, pool: Pool | None) -> None:
        pool_id = pool.id if pool else self._refs[Pool]
        self._plan.labels[self._refs[Pool]] = self._plan.catalog.names[pool_id] = pool.name if pool else self._name
        planned = listener or Listener(id=self._refs[Listener], balancer_id=self._balancer.id, port=self._spec.port)
        self._plan.catalog.provide(replace(planned, name=self._name, pool_id=pool_id), self._tag)

    def _find_listener(self, declared_tags: Collection[str]) -> Listener | None:
        """By its tag, or else by its port, which is how it keeps its members when it is renamed or adopted."""
        plan, spec = self._plan, self._spec
        present = plan.state.on(Listener, self._balancer.id)
        in_place = (one for one in present if (one.port, one.protocol == UDP) == (spec.port, spec.protocol == UDP))
        found = next((one for one in present if self._tag in one.tags), None) or next(in_place, None)
        if not found or self._tag in found.tags:
            return found
        if found.mark != plan.mark and not (plan.adopts_all and found.is_unclaimed):
            plan.complain(
                OPTION, f"listener {spec.name}: {found} is on its port, and is not ours; adopt: all takes it over"
            )
        elif found.protocol != spec.protocol or not set(declared_tags).isdisjoint(found.tags):
            plan.complain(OPTION, f"listener {spec.name}: {found} is on its port; remove that in an earlier run")
        return found

    def _pool_without_listener(self) -> Pool | None:
        """Someone has deleted the listener. The members are still there."""
        pools = (pool for pool in self._plan.state.on(Pool, self._balancer.id) if self._tag in pool.tags)
        return next((pool for pool in pools if not pool.listener_ids and pool.protocol == self._pool_protocol), None)

    def _create(self, kind: type[OctaviaResource], links: Json) -> None:
        body = self._body(kind)
        shown = {key: value for key, value in body.items() if key not in {"name", "description", "tags"}}
        self._plan.needs[f"{kind.kind}s"] += 1
        creation = Create(kind, self._refs[kind], {**body, **links, "loadbalancer_id": self._balancer.id})
        self._plan.add(f"{noun_of(kind.kind)} {self._name}", creation, Change.creation(kind, self._name, shown))

    def _edit(self, part: OctaviaResource, wanted: Mapping[str, Any]) -> None:
        plan, ref = self._plan, self._refs[type(part)]
        plan.existing[ref] = part
        if part.status == DELETING:
            plan.waits_for = f"{part}, which is being deleted"
        if plan.adopts_all and part.is_unclaimed:
            part = plan_adoption(plan, ref, part, [self._tag])
        elif part.mark != plan.mark:
            plan.disown(part, "")
        with plan.editing(part) as draft:
            if self._tag not in part.tags:
                labels = Labels(None if part.was_tags else self._name, add_tags=[self._tag], remove_tags=part.name_tags)
                draft.add(
                    str(part), Relabel(ref, labels), Change.update(part, {"name": part.name}, {"name": self._name})
                )
                part = labels.applied_to(part)
            after = {key: value for key, value in wanted.items() if part.settings.get(key) != value}
            before = {key: part.settings.get(key) for key in after}
            if isinstance(part, HealthMonitor) and "type" in after:
                draft.add(str(part), ReplaceMonitor(part, wanted), Change.update(part, before, after))
            elif after:
                draft.add(str(part), UpdatePart(part, before, after), Change.update(part, before, after))
            elif part.status == ERROR:
                draft.add(str(part), UpdatePart(part, {"name": part.name}, {"name": part.name}), Change.finishing(part))
