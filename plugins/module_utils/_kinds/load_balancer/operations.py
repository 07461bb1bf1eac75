"""Makes load balancers, and edits their parts."""

from __future__ import annotations

from collections.abc import Mapping
from functools import partial
from typing import Any, NamedTuple

from ..._base.errors import Conflict
from ..._cloud.client import Cloud
from ..._engine.run import Run
from ..._model.resource import Json
from ..._model.state import CloudState
from ..port.record import FixedIp, Port
from ..port.targets import Target
from .record import ERROR, HealthMonitor, LoadBalancer, OctaviaResource


class CreateBalancer(NamedTuple):
    ref: str
    body: Json
    vip: Target

    def apply(self, run: Run) -> None:
        spec = self.vip.port
        if not spec.made_by_cloud:
            place = {"vip_port_id": run.id_of(spec.ref), "vip_subnet_id": self.vip.resolved(run).subnet_id}
            run.create(LoadBalancer, self.ref, self.body | place)
            return
        place = {
            "vip_network_id": spec.network or "",
            "vip_subnet_id": self.vip.subnet_id,
            "vip_address": self.vip.address,
        }
        run.create(LoadBalancer, self.ref, self.body | {key: run.id_of(value) for key, value in place.items() if value})
        made = run.get(LoadBalancer, self.ref)
        fixed = FixedIp(made.subnet_id, made.address)
        run.resources[spec.ref] = Port(id=made.vip_port_id, network_id=made.network_id, fixed_ips=(fixed,))


class AwaitBalancer(NamedTuple):
    """Only once the instances are done, so that it is built while they boot."""

    ref: str

    def apply(self, run: Run) -> None:
        balancer = run.get(LoadBalancer, self.ref)
        run.awaited[f"load balancer {balancer.name}"] = partial(run.cloud.octavia.active, balancer.id)


class UpdatePart(NamedTuple):
    part: OctaviaResource
    before: Json
    after: Json

    def apply(self, run: Run) -> None:
        write = partial(run.cloud.octavia.write, "PUT", self.part)
        run.undo.append(partial(write, self.before))
        write(self.after)


class ReplaceMonitor(NamedTuple):
    """Octavia changes no monitor's type, and gives a pool only one."""

    old: HealthMonitor
    settings: Mapping[str, Any]

    def apply(self, run: Run) -> None:
        run.undo.append(partial(self._set, run.cloud, self.old.settings))
        self._set(run.cloud, self.settings)

    def _set(self, cloud: Cloud, settings: Mapping[str, Any]) -> None:
        old, octavia = self.old, cloud.octavia
        for now in CloudState(octavia.trees()).on(HealthMonitor, old.pool_id):
            if now.mark != old.mark:
                raise Conflict(f"{now} is not ours")
            if now.settings["type"] == settings["type"] and now.status != ERROR:
                return
            octavia.write("DELETE", now)
        octavia.write("POST", old, {"name": old.name, "tags": old.stored_tags(), "pool_id": old.pool_id, **settings})
