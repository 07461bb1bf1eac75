"""Describes what exists, for deployment_info, declaration_info and the inventory. Reads only."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from functools import partial

from .._base.errors import CloudError
from .._base.parallel import together
from .._cleanup.recognisers.registry import manager_of
from .._cloud.client import Cloud
from .._importing.contents import ImportRequest
from .._instance.importing.declaration import describe_project
from .._instance.importing.reading import read_project, with_request
from .._instance.reading.observe import Scope, network_names, observe
from .._kinds.floating_ip.record import FloatingIp
from .._kinds.port.record import Port
from .._kinds.registry import KINDS, optional_records, publishing_kinds
from .._kinds.security_group.record import SecurityGroup
from .._kinds.server.lookups import port_ids_of
from .._kinds.server.record import Server
from .._kinds.volume.record import Volume
from .._model.marks import Mark
from .._model.resource import Json, Resource
from .._model.result import Report
from .._model.state import CloudState
from .._options.task import parse
from .._planning.reservation import reservations
from .._report.declaration import inventory, vars_file
from .._report.instances import Describer, Result, published_results, shared_results
from .._schema.option import Options
from .module import Task

_FORMATS = {"vars": vars_file, "inventory": inventory}


def running_instances(cloud: Cloud, deployments: Sequence[str] | None) -> list[Result]:
    """The instances that have a server, of these deployments or of all."""
    deployment = deployments[0] if deployments and len(deployments) == 1 else None
    state = observe(
        cloud, Scope(deployment, without=[SecurityGroup, Volume, *(kind.record for kind in publishing_kinds())])
    )
    if state.cell_down:
        raise CloudError("a cell of Nova is down, so its servers would be missing from the inventory")
    describer = Describer(state, network_names(cloud, state, {}))
    marks = [mark for mark in state.marks(None) if deployments is None or mark.deployment in deployments]
    return [describer.instance(mark) for mark in marks if _has_server(state, mark)]


def survey(cloud: Cloud, deployment: str | None) -> Result:
    state, quotas = together(
        lambda: observe(cloud, Scope(deployment, extra=optional_records(), everything=True)), cloud.quotas
    )
    describer = Describer(state, network_names(cloud, state, {}))
    marks = state.marks(deployment)
    shared = [mark for mark in marks if not mark.instance]
    return {
        "deployments": sorted({mark.deployment for mark in marks}),
        "instances": [describer.instance(mark) for mark in marks if _has_server(state, mark)],
        "managed_ports": [
            {**port, "deployment": mark.deployment} for mark in shared for port in describer.managed_ports(mark)
        ],
        "security_groups": describer.security_groups(marks),
        **shared_results(state, shared),
        **published_results(state, marks),
        "kept_volumes": [
            _entry(mark, volume)
            for mark in marks
            for volume in state.marked(mark, Volume)
            if volume.keep and not volume.server_ids
        ],
        "kept_floating_ips": [
            _entry(mark, address)
            for mark in marks
            for address in state.marked(mark, FloatingIp)
            if address.keep and not address.port_id
        ],
        "leftovers": [_entry(mark, resource) for mark in marks for resource in _leftovers(state, mark, marks)],
        "quotas": {name: quota._asdict() for name, quota in quotas.items()},
        "complete": not (state.cell_down or state.unread),
    }


def _has_server(state: CloudState, mark: Mark) -> bool:
    return any(server.status != "SOFT_DELETED" for server in state.marked(mark, Server))


def _leftovers(state: CloudState, mark: Mark, marks: Sequence[Mark]) -> Iterator[Resource]:
    """What carries the mark and serves no server or managed port."""
    resources = state.everything(mark)
    if reservations(resources):
        return
    if mark.instance:
        alive = _has_server(state, mark)
        used = port_ids_of(state, state.marked(mark, Server), mark)
    else:
        used = {port.id for port in state.marked(mark, Port)}
        alive = bool(used) or any(_has_server(state, other) for other in marks if other.shared == mark)
    for resource in resources:
        if KINDS[type(resource)].optional and not (mark.instance and resource.targets):
            continue
        if isinstance(resource, Volume):
            idle = not resource.keep and not (alive and resource.server_ids)
        elif isinstance(resource, FloatingIp):
            idle = not resource.keep and not (alive and resource.port_id)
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


def _problems(mark: Mark, values: Json) -> list[str]:
    options = Options({"deployment": mark.deployment, **values})
    parse(options)
    return options.problems


def import_project(task: Task, request: ImportRequest) -> Report:
    project = read_project(task.cloud)
    project = with_request(request, project, partial(manager_of, stacks_are_known=project.stacks is not None))
    declaration = describe_project(request, project, partial(_problems, request.mark))
    names = [entry.options["name"] for entry in declaration.instances]
    text, skipped = _FORMATS[request.format](declaration), [item._asdict() for item in declaration.skipped]
    return Report({"text": text, "instances": names, "notes": declaration.notes, "skipped": skipped})
