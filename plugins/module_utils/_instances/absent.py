"""state: absent. Decides which instances are meant, and has them torn down."""

from __future__ import annotations

from .._ansible import Report, Task
from .._cloud.records import Server
from .._marks import Mark
from .observe import Scope, observe
from .report import Findings
from .spec import Request
from .teardown import Teardown


def remove(task: Task, request: Request) -> Report:
    deployment = request.mark.deployment
    observation = observe(task.cloud, Scope(deployment, None if request.instances is None else set(request.names)))
    names = request.names
    if request.instances is None:
        names = [mark.instance for mark in observation.marks(deployment) if mark.instance]
    findings = Findings(request, {})
    servers = {name: observation.marked(Mark(deployment, name), Server) for name in names}
    if request.expired:
        now = task.cloud.nova.now()
        names = [name for name in names if servers[name] and all(server.has_expired(now) for server in servers[name])]
    for name in names:
        if not servers[name] and (namesakes := observation.namesakes(name)):
            advice = "it was left alone; provisioning with adopt: true takes it over"
            findings.warnings.add(name, f"{namesakes[0]} is not ours, so {advice}")

    teardown = Teardown(task, request.mark, observation)
    teardown.remove_instances(names, only_expired=request.expired)
    findings.observation = teardown.observation
    if names or request.prune:
        teardown.remove_what_was_shared(managed_ports=request.prune)
    findings.observation = findings.observation.without(teardown.removed)
    findings.absorb(teardown)
    if request.prune and observation.cell_down:
        findings.errors[None].append("a cell of Nova is down, so the deployment may have more instances")
    return findings.report(task.cloud, names)
