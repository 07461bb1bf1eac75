"""state: released. Takes our marks off, and gives back the descriptions that they replaced."""

from __future__ import annotations

from ..._base.errors import Problems
from ..._base.words import some
from ..._kinds.port.record import Port
from ..._kinds.registry import KINDS
from ..._kinds.security_group.record import SecurityGroup
from ..._kinds.server.lookups import live_servers
from ..._kinds.server.record import Server
from ..._model.marks import Mark
from ..._model.plan import Change, Plan, Step
from ..._model.resource import Resource
from ..._model.state import CloudState
from ..._planning.adoption import release_steps, untagging
from ..._planning.doubts import split_doubts
from ..._planning.request import Request
from ..._planning.reservation import reservations
from .plan import CELL_DOWN, chosen_names


def plan_release(request: Request, seen: CloudState, warnings: Problems) -> list[Plan]:
    """What is shared comes first, since a cleanup would take an unused group once the deployment has no server."""
    names = chosen_names(request, seen, warnings, "release")
    plans = [_plan(seen, request.mark.of(name)) for name in names]
    leaving = {plan.mark for plan in plans if not plan.error}
    staying = set(seen.marks(request.mark.deployment)) - leaving
    has_servers = any(live_servers(seen, mark) or reservations(seen.everything(mark)) for mark in staying)
    takes_all = request.prunes_shared or (request.names_shared and request.guards.limit is None)
    lasting = [] if takes_all else list(filter(_outlasts_instances, seen.everything(request.mark)))
    if (names or takes_all) and not (has_servers or lasting or seen.cell_down):
        shared = _plan(seen, request.mark)
    else:
        shared = Plan(mark=request.mark, state=seen)
        for plan in plans:
            plan.warnings += _still_shared(seen, plan.mark)
        if lasting and not has_servers:
            shared.warnings.append(f"the deployment still has {some([*map(str, lasting)])}; prune: true releases all")
    if request.prune and seen.cell_down:
        shared.error = "a cell of Nova is down, so the deployment may have more instances"
    for half_done in (r for r in seen.resources if request.mark.leaving_tag in r.tags and not r.mark):
        step = Step(str(half_done), untagging(half_done, request.mark), [Change.finishing(half_done)])
        shared.steps.append(step)
    return [shared, *plans]


def _outlasts_instances(shared: Resource) -> bool:
    return isinstance(shared, Port) or (KINDS[type(shared)].optional and shared.editable)


def _plan(seen: CloudState, mark: Mark) -> Plan:
    """The server comes last: until then, its manifest keeps all the rest safe."""
    errors, warnings = split_doubts(seen, mark)
    servers = [server for server in seen.marked(mark, Server) if server.status != "SOFT_DELETED"]
    errors += [f"{s} cannot be released while it is {s.unmarkable}" for s in servers if s.unmarkable]
    errors += ["its server is being replaced; finish that first"] if reservations(seen.everything(mark)) else []
    errors += [CELL_DOWN] if seen.cell_down and not servers else []
    others = [resource for resource in seen.everything(mark) if resource.editable and not isinstance(resource, Server)]
    fixed = (resource for resource in seen.everything(mark) if not resource.editable)
    warnings += [
        f"{resource} keeps its mark, since it cannot be edited; a teardown would delete it" for resource in fixed
    ]
    steps = [step for resource in (*others, *servers) for step in release_steps(resource, lasting=True)]
    return Plan(mark=mark, state=seen, steps=steps, warnings=warnings, error="; ".join(errors) or None)


def _still_shared(seen: CloudState, mark: Mark) -> list[str]:
    ports = [port for server in seen.marked(mark, Server) for port in seen.on(Port, server.id)]
    groups = filter(None, (seen.get(SecurityGroup, key) for port in ports for key in port.security_groups))
    return [f"it goes on using {r}, which stays the deployment's" for r in (*ports, *groups) if r.mark == mark.shared]
