"""state: absent. Decides which instances are meant, and has them torn down."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace

from .._ansible import Report, Task
from .._cloud.records import Server
from .._errors import InputError
from .._inputs import did_you_mean
from .._marks import Mark
from .._removal.doomed import Dismissed, Expired, Ground
from .guards import protected, trip, unmatched_patterns
from .observation import Observation
from .observe import Scope, observe
from .problems import MAX_NAMED, Problems, some
from .report import Findings
from .spec import Request
from .teardown import Teardown


def remove(task: Task, request: Request) -> Report:
    deployment, guards = request.mark.deployment, request.guards
    listed = None if request.instances is None else set(request.names)
    seen = observe(task.cloud, Scope(deployment, listed, thorough=True))
    findings = Findings(request, {})
    names = request.names
    if request.instances is None:
        present = seen.instance_names(deployment)
        if unmatched := unmatched_patterns(guards, {*present, *filter(None, guards.vetoes)}):
            raise InputError(unmatched)
        names = list(filter(guards.allows, present))
    _warn_of_slips(findings, seen, names)

    teardown = Teardown(task, request.mark, seen, guards)
    ground: type[Ground] = Expired if request.expired else Dismissed
    if request.expired:
        names = _expired(teardown, names, findings)
    problems = Problems()
    if refused := trip(guards, [item for name in names for item in teardown.doomed(name, ground)], problems):
        teardown = Teardown(
            replace(task, check_mode=True), request.mark, seen, replace(guards, unprotect=frozenset(names))
        )
    teardown.remove_instances(names, ground)
    findings.observation = teardown.observation
    if names or request.prunes_shared:
        teardown.remove_what_was_shared(managed_ports=request.prunes_shared)
    findings.observation = seen if refused else findings.observation.without(teardown.removed)
    findings.absorb(teardown)
    if request.prune and seen.cell_down:
        findings.errors[None].append("a cell of Nova is down, so the deployment may have more instances")
    return findings.refusal(task.cloud, names, problems) if refused else findings.report(task.cloud, names)


def _expired(teardown: Teardown, names: Sequence[str], findings: Findings) -> list[str]:
    now = teardown.task.cloud.nova.now()
    servers = {name: teardown.observation.marked(Mark(teardown.mark.deployment, name), Server) for name in names}
    ended = [name for name in names if servers[name] and all(server.has_expired(now) for server in servers[name])]
    spared = protected(teardown.guards, (item for name in ended for item in teardown.doomed(name, Expired)))
    for name, cause in spared.items():
        findings.warnings.add(name, f"its lease has ended, and it stays: {cause}")
    return [name for name in ended if name not in spared]


def _warn_of_slips(findings: Findings, seen: Observation, names: Sequence[str]) -> None:
    """Finding nothing to remove is a success, and also what a mistyped name looks like."""
    deployment = findings.request.mark.deployment
    present = seen.instance_names(deployment)
    for name in names:
        mark = Mark(deployment, name)
        if not seen.marked(mark, Server) and (namesakes := seen.namesakes(mark)):
            advice = "it was left alone; provisioning with adopt: true takes it over"
            findings.warnings.add(name, f"{namesakes[0]} is not ours, so {advice}")
        elif present and name not in present:
            hint = did_you_mean(name, present) if len(names) <= MAX_NAMED else ""
            findings.warnings.add(name, f"there is nothing to remove: {deployment} has {some(present)}{hint}")
    if not seen.marks(deployment) and not present and (names or findings.request.instances is None):
        others = sorted({mark.deployment for mark in seen.marks(None)})
        rest = f"the project has {some(others)}" if others else "the project has no server of ours"
        hint = did_you_mean(deployment, others)
        findings.warnings.add(None, f"there is nothing to remove in deployment {deployment}: {rest}{hint}")
