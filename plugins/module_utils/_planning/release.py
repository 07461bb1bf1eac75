"""state: released. Takes our marks off, and gives back the descriptions that they replaced."""

from __future__ import annotations

from .._base.problems import Problems
from .._base.words import some
from .._model.infrastructure import FIXED, NETWORKING
from .._model.labels import Labels, former_description, metadata_of
from .._model.marks import PREFIX, Mark
from .._model.observation import Observation
from .._model.operations import Relabel
from .._model.plan import Change, Plan, Step
from .._model.records import Port, Resource, SecurityGroup, Server
from .._model.reservation import reservations
from .._model.spec import Request
from .._model.witnesses import split_doubts
from .teardown import CELL_DOWN, chosen_names


def plan_release(request: Request, seen: Observation, warnings: Problems) -> list[Plan]:
    """What is shared comes first, since a cleanup would take an unused group once the deployment has no server."""
    names = chosen_names(request, seen, warnings, "release")
    plans = [_plan(seen, request.mark.of(name)) for name in names]
    leaving = {plan.mark for plan in plans if not plan.error}
    staying = set(seen.marks(request.mark.deployment)) - leaving
    has_servers = any(seen.live_servers(mark) or reservations(seen.everything(mark)) for mark in staying)
    takes_all = request.prunes_shared or (request.names_shared and request.guards.limit is None)
    lasting = [] if takes_all else [r for r in seen.everything(request.mark) if isinstance(r, (Port, *NETWORKING))]
    if (names or takes_all) and not (has_servers or lasting or seen.cell_down):
        shared = _plan(seen, request.mark)
    else:
        shared = Plan(mark=request.mark, observation=seen)
        for plan in plans:
            plan.warnings += _still_shared(seen, plan.mark)
        if lasting and not has_servers:
            shared.warnings.append(f"the deployment still has {some([*map(str, lasting)])}; prune: true releases all")
    if request.prune and seen.cell_down:
        shared.error = "a cell of Nova is down, so the deployment may have more instances"
    for half_done in (r for r in seen.resources if request.mark.leaving_tag in r.tags and not r.mark):
        step = Step(str(half_done), _untagging(half_done, request.mark), [Change.finishing(half_done)])
        shared.steps.append(step)
    return [shared, *plans]


def _plan(seen: Observation, mark: Mark) -> Plan:
    """The server comes last: until then, its manifest keeps all the rest safe."""
    errors, warnings = split_doubts(seen, mark)
    servers = [server for server in seen.marked(mark, Server) if server.status != "SOFT_DELETED"]
    errors += [f"{s} cannot be released while it is {s.unmarkable}" for s in servers if s.unmarkable]
    errors += ["its server is being replaced; finish that first"] if reservations(seen.everything(mark)) else []
    errors += [CELL_DOWN] if seen.cell_down and not servers else []
    others = [resource for resource in seen.everything(mark) if not isinstance(resource, (Server, *FIXED))]
    fixed = (resource for resource in seen.everything(mark) if isinstance(resource, FIXED))
    warnings += [
        f"{resource} keeps its mark, since it cannot be edited; a teardown would delete it" for resource in fixed
    ]
    steps = [step for resource in (*others, *servers) for step in release_steps(resource, lasting=True)]
    return Plan(mark=mark, observation=seen, steps=steps, warnings=warnings, error="; ".join(errors) or None)


def release_steps(resource: Resource, *, lasting: bool = False) -> list[Step]:
    mark, subject = resource.mark, str(resource)
    assert mark
    tags = [tag for tag in resource.tags if tag.startswith(PREFIX)]
    if keys := [key for key in metadata_of(resource) if key.startswith(PREFIX)]:
        change = Change.update(resource, {"mark": str(mark)}, {"mark": None}, "release")
        return [Step(subject, Relabel(resource.id, Labels(remove_tags=tags, remove_keys=keys), lasting), [change])]
    labels = Labels(description=former_description(resource), add_tags=[mark.leaving_tag] if tags else [])
    change = Change.update(resource, {"description": resource.description}, labels.fields, "release")
    steps = [Step(subject, Relabel(resource.id, labels, lasting), [change])]
    return steps + [Step(subject, _untagging(resource, mark)._replace(lasting=lasting))] * bool(tags)


def _untagging(resource: Resource, mark: Mark) -> Relabel:
    tags = {mark.leaving_tag, *(tag for tag in resource.tags if tag.startswith(PREFIX))}
    return Relabel(resource.id, Labels(remove_tags=sorted(tags)), lasting=True)


def _still_shared(seen: Observation, mark: Mark) -> list[str]:
    ports = [port for server in seen.marked(mark, Server) for port in seen.on(Port, server.id)]
    groups = filter(None, (seen.get(SecurityGroup, key) for port in ports for key in port.security_groups))
    return [f"it goes on using {r}, which stays the deployment's" for r in (*ports, *groups) if r.mark == mark.shared]
