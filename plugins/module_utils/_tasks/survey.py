"""Describes what exists, for deployment_info and the inventory. Reads only."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

from .._base.errors import CloudError
from .._base.parallel import together
from .._cloud.client import Cloud
from .._model.infrastructure import INFRASTRUCTURE
from .._model.marks import Mark
from .._model.observation import Observation
from .._model.records import FloatingIp, Port, Resource, SecurityGroup, Server, Volume
from .._model.reservation import reservations
from .._observing.instances import network_names, observe
from .._observing.scope import Scope
from .._report.infrastructure import infrastructure
from .._report.instances import Describer, Result


def running_instances(cloud: Cloud, deployments: Sequence[str] | None) -> list[Result]:
    """The instances that have a server, of these deployments or of all."""
    deployment = deployments[0] if deployments and len(deployments) == 1 else None
    observation = observe(cloud, Scope(deployment, without=[SecurityGroup, Volume]))
    if observation.cell_down:
        raise CloudError("a cell of Nova is down, so its servers would be missing from the inventory")
    describer = Describer(observation, network_names(cloud, observation, {}))
    marks = [mark for mark in observation.marks(None) if deployments is None or mark.deployment in deployments]
    return [describer.instance(mark) for mark in marks if _has_server(observation, mark)]


def survey(cloud: Cloud, deployment: str | None) -> Result:
    observation, quotas = together(lambda: observe(cloud, Scope(deployment, extra=INFRASTRUCTURE)), cloud.quotas)
    describer = Describer(observation, network_names(cloud, observation, {}))
    marks = observation.marks(deployment)
    shared = [mark for mark in marks if not mark.instance]
    return {
        "deployments": sorted({mark.deployment for mark in marks}),
        "instances": [describer.instance(mark) for mark in marks if _has_server(observation, mark)],
        "managed_ports": [
            {**port, "deployment": mark.deployment} for mark in shared for port in describer.managed_ports(mark)
        ],
        "security_groups": describer.security_groups(marks),
        **infrastructure(observation, shared),
        "kept_volumes": [
            _entry(mark, volume)
            for mark in marks
            for volume in observation.marked(mark, Volume)
            if volume.keep and not volume.server_ids
        ],
        "leftovers": [_entry(mark, resource) for mark in marks for resource in _leftovers(observation, mark, marks)],
        "quotas": {name: quota._asdict() for name, quota in quotas.items()},
        "complete": not observation.cell_down,
    }


def _has_server(observation: Observation, mark: Mark) -> bool:
    return any(server.status != "SOFT_DELETED" for server in observation.marked(mark, Server))


def _leftovers(observation: Observation, mark: Mark, marks: Sequence[Mark]) -> Iterator[Resource]:
    """What carries the mark and serves no server or managed port."""
    resources = observation.everything(mark)
    if reservations(resources):
        return
    if mark.instance:
        alive = _has_server(observation, mark)
        used = observation.port_ids_of(observation.marked(mark, Server), mark)
    else:
        used = {port.id for port in observation.marked(mark, Port)}
        alive = bool(used) or any(_has_server(observation, other) for other in marks if other.shared == mark)
    for resource in resources:
        if isinstance(resource, INFRASTRUCTURE):
            continue
        if isinstance(resource, Volume):
            idle = not resource.keep and not (alive and resource.server_ids)
        elif isinstance(resource, FloatingIp):
            idle = not (alive and resource.port_id)
        else:
            idle = not alive or (isinstance(resource, Port) and resource.id not in used)
        if idle:
            yield resource


def _entry(mark: Mark, resource: Resource) -> Result:
    return {
        "kind": resource.kind,
        "id": resource.id,
        "name": resource.name,
        "deployment": mark.deployment,
        "instance": mark.instance,
    }
