"""state: present. Observes, plans, and unless in check mode, applies the plans side by side."""

from __future__ import annotations

import secrets
from collections import Counter
from collections.abc import Collection, Sequence
from dataclasses import replace
from functools import partial

from .._ansible import Report, Task
from .._cloud.nova import METADATA_QUOTA
from .._cloud.records import FloatingIp, SecurityGroup, Server
from .._errors import InputError
from .._marks import Mark
from .._parallel import together
from .._removal.doomed import Undeclared
from .._removal.removal import Removal
from .catalog import Catalog
from .clashes import refuse_clashes
from .fleet import Fleet
from .guards import trip, unmatched_patterns
from .observation import Observation
from .observe import Scope, observe
from .plan import Plan
from .plan_instance import plan_instance
from .plan_shared import plan_shared
from .problems import Problems
from .report import Findings
from .resolve import Resolver
from .spec import InstanceSpec, Request, managed_port_ref
from .teardown import Teardown

# As many as orphan_port_cleanup takes in `exclude`.
MAX_SPARED = 200


class Provision:
    def __init__(self, task: Task, request: Request) -> None:
        self._task, self._cloud, self._request = task, task.cloud, request
        self._catalog = Catalog(task.cloud, request, tolerant=task.check_mode and request.plan_unresolved)
        self._findings = Findings(request, self._catalog.names)
        self._run_id = secrets.token_hex(4)

    def run(self) -> Report:
        request, findings, problems = self._request, self._findings, Problems()
        instances = request.instances or ()
        scope = self._scope(instances)
        first, _ = together(
            partial(observe, self._cloud, replace(scope, names=None) if request.prune else scope),
            self._catalog.prefetch,
        )
        findings.observation = first
        present = first.instance_names(request.mark.deployment)
        if request.prune and (unmatched := unmatched_patterns(request.guards, {*present, *request.declared})):
            raise InputError(unmatched)
        pruned = list(filter(request.prunes, present))
        self._catalog.prefetch_boot([spec for spec in instances if not first.marked(self._mark(spec.name), Server)])
        request = Resolver(request, first, self._catalog, problems).resolve()
        # Nothing is pruned until its successors are known to run.
        self._request = findings.request = replace(request, wait=request.wait or bool(pruned))
        shared, plans = self._plan(first, request.instances or (), problems)
        self._check(shared, plans, problems)
        findings.extra["unresolved"] = list(self._catalog.unresolved)
        if problems.messages():
            return findings.refusal(self._cloud, request.names, problems)

        teardown = Teardown(self._task, request.mark, first, request.guards)
        doomed = [item for plan in plans if not plan.error for step in plan.steps for item in step.doomed]
        doomed += [item for name in pruned for item in teardown.doomed(name, Undeclared)]
        if refused := trip(request.guards, doomed, problems):
            guards = replace(request.guards, unprotect=frozenset(pruned))
            teardown = Teardown(replace(self._task, check_mode=True), request.mark, first, guards)
        if teardown.task.check_mode:
            self._predict([shared, *plans], teardown)
        else:
            fleet = Fleet(self._task, self._request, findings, self._run_id, self._look, self._replan)
            shared = fleet.apply(shared, plans)
        if not findings.errors:
            self._remove_surplus(teardown, pruned, shared)
        if refused:
            findings.observation = first
            return findings.refusal(self._cloud, request.names, problems)
        if findings.errors:
            findings.extra["spared"] = self._old_addresses(first)
        return findings.report(self._cloud, request.names)

    def _mark(self, name: str | None) -> Mark:
        return Mark(self._request.mark.deployment, name)

    def _scope(self, instances: Sequence[InstanceSpec]) -> Scope:
        request = self._request
        ports = replace(request, instances=tuple(instances)).all_ports
        managed_ports = {port.name or "" for port in request.managed_ports or ()}
        references = {port.existing for port in ports}
        references |= {pair.port for port in ports for pair in port.allowed_address_pairs or ()}
        volumes = [volume for spec in instances for volume in spec.all_volumes]
        groups = [group.name for group in request.managed_groups or ()]
        groups += [spec.name for spec in instances if spec.security_group_rules is not None]
        return Scope(
            request.mark.deployment,
            {spec.name for spec in instances},
            ports={name for name in references - managed_ports if name and not name.startswith(managed_port_ref(""))},
            volumes=bool(volumes) or request.prune,
            borrowed_volumes={volume.existing for volume in volumes if volume.existing},
            adopts=any(spec.adopt for spec in instances),
            port_names={port.name for port in ports if port.name},
            managed_port_names=managed_ports,
            group_names=set(map(request.mark.group_name, groups)),
        )

    def _look(self, instances: Sequence[InstanceSpec]) -> Observation:
        return observe(self._cloud, self._scope(instances))

    def _plan(
        self, observation: Observation, instances: Sequence[InstanceSpec], problems: Problems, own: Collection[str] = ()
    ) -> tuple[Plan, list[Plan]]:
        request = self._request
        shared = Plan(request.mark, observation, self._catalog, problems, own_ids=own)
        retired = {} if problems.of(None) else plan_shared(shared, request)
        plans = []
        for spec in instances:
            existing = dict(shared.existing)
            plan = Plan(self._mark(spec.name), observation, self._catalog, problems, existing, own, self._run_id)
            plan.labels |= shared.labels
            plan_instance(plan, spec, retired, request.guards, wait=request.wait)
            plans.append(plan)
        return shared, plans

    def _check(self, shared: Plan, plans: Sequence[Plan], problems: Problems) -> None:
        """Whatever can be known to go wrong is refused before the first write."""
        self._findings.note(shared)
        for plan in plans:
            name = plan.mark.instance
            self._findings.note(plan)
            if plan.drift and self._request.on_drift == "fail":
                problems.add(name, Findings.drift_message(plan))
            if plan.error and self._request.on_failure == "rollback_all":
                problems.add(name, plan.error)
        viable = [plan for plan in (shared, *plans) if not plan.error]
        if not problems.messages():
            together(partial(refuse_clashes, self._cloud, viable), partial(self._check_quotas, viable, problems))

    def _check_quotas(self, plans: Sequence[Plan], problems: Problems) -> None:
        # What one instance frees may come too late for another, so it counts for that instance alone.
        needs = sum((+plan.needs for plan in plans), Counter[str]())
        growing = [plan for plan in plans if plan.metadata_items > len(plan.server.metadata if plan.server else ())]
        quotas = self._cloud.quotas([*needs, *([METADATA_QUOTA] if growing else [])])
        for name, quota in quotas.items():
            if needs[name] and 0 <= quota.limit < quota.used + needs[name]:
                use = f"{quota.used} of {quota.limit} are in use, and this task needs {needs[name]} more"
                problems.add(None, f"the quota for {name} is too low: {use}")
        for plan in growing if METADATA_QUOTA in quotas else ():
            if 0 <= (limit := quotas[METADATA_QUOTA].limit) < plan.metadata_items:
                use = f"a server may have {limit} keys, and with ours this one needs {plan.metadata_items}"
                plan.complain("metadata", f"the quota for {METADATA_QUOTA} is too low: {use}")

    def _replan(
        self, observation: Observation, instances: Sequence[InstanceSpec], own: Collection[str]
    ) -> tuple[Plan, list[Plan]]:
        """Too late to refuse the whole task, so a problem that has arisen since fails the one that it concerns."""
        problems = Problems()
        shared, plans = self._plan(observation, instances, problems, own)
        for plan in (shared, *plans):
            plan.error = plan.error or problems.of(plan.mark.instance)
        return shared, plans

    def _predict(self, plans: Sequence[Plan], teardown: Teardown) -> None:
        self._findings.predict(plans)
        teardown.foreseen = {key: record for plan in plans for key, record in plan.foreseen.items()}
        for plan in plans:
            for step in plan.steps if not plan.error else ():
                if step.doomed:
                    unknown = plan.observation.gone_servers
                    # Protection has had its say, and a plan that it refused is shown whole.
                    doomed = [replace(item, why=replace(item.why, unprotected=True)) for item in step.doomed]
                    removal = Removal(self._cloud, [doomed], gone=teardown.removed, unknown_to_nova=unknown)
                    outcome = removal.predict(teardown.foreseen)
                    teardown.removed += [gone.resource for gone in outcome.removed]
                    self._findings.foresee_remains(plan.mark.instance, step.subject, outcome)

    def _remove_surplus(self, teardown: Teardown, pruned: Sequence[str], shared: Plan) -> None:
        """Last, and only after success, so that a failed replacement does not cost what it was to replace."""
        findings = self._findings
        teardown.remove_instances(pruned, Undeclared)
        if not teardown.errors:
            twins = [r for r in shared.surplus if isinstance(r, SecurityGroup) and r.name in shared.labels.values()]
            teardown.remove_shared([resource for resource in shared.surplus if resource not in twins], Undeclared)
            teardown.remove_shared(twins, Undeclared, unless_in_use=True)
        findings.absorb(teardown)
        findings.observation = findings.observation.without(r for r in shared.surplus if r in teardown.removed)

    def _old_addresses(self, first: Observation) -> list[dict[str, str]]:
        marks = first.marks(self._request.mark.deployment)
        old = [{"kind": FloatingIp.kind, "name": a.name} for mark in marks for a in first.marked(mark, FloatingIp)]
        return old if len(old) <= MAX_SPARED else [{"kind": FloatingIp.kind}]
