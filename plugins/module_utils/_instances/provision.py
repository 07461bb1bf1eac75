"""state: present. Observes, plans, and unless in check mode, applies the plans side by side."""

from __future__ import annotations

from collections import Counter
from collections.abc import Collection, Sequence
from contextlib import nullcontext
from dataclasses import replace
from functools import partial

from .._ansible import Report, Task
from .._budget import time_budget
from .._cloud.records import SecurityGroup, Server
from .._errors import PortkeeperError, bulleted
from .._marks import Mark
from .._parallel import Turns, each, together
from .catalog import Catalog
from .observe import Observation, Scope, observe
from .plan import Plan
from .plan_instance import plan_instance
from .plan_shared import plan_shared
from .problems import Problems
from .report import Findings
from .resolve import Resolver
from .run import Run
from .spec import InstanceSpec, Request, managed_group_ref, managed_port_ref
from .teardown import Teardown


class Provision:
    def __init__(self, task: Task, request: Request) -> None:
        self._task, self._cloud, self._request = task, task.cloud, request
        self._catalog = Catalog(task.cloud, request, tolerant=task.check_mode and request.plan_unresolved)
        self._turns = Turns(task.cloud.concurrency)
        self._runs: dict[str | None, Run] = {}
        self._findings = Findings(request, self._catalog.names)

    def run(self) -> Report:
        request, findings, problems = self._request, self._findings, Problems()
        instances = request.instances or ()
        scope = self._scope(instances)
        first, _ = together(
            partial(observe, self._cloud, replace(scope, names=None) if request.prune else scope),
            self._catalog.prefetch,
        )
        findings.observation = first
        self._catalog.prefetch_boot([spec for spec in instances if not first.marked(self._mark(spec.name), Server)])
        self._request = findings.request = Resolver(request, first, self._catalog, problems).resolve()
        shared, plans = self._plan(first, self._request.instances or (), problems)
        self._check(shared, plans, problems)
        findings.extra["unresolved"] = list(self._catalog.unresolved)
        if messages := problems.messages():
            return findings.refusal(self._cloud, bulleted(messages), problems)

        if self._task.check_mode:
            findings.predict([shared, *plans])
        else:
            shared = self._apply(shared, plans)
        if not findings.errors:
            self._remove_surplus(first, shared)
        return self._report()

    def _mark(self, name: str | None) -> Mark:
        return Mark(self._request.mark.deployment, name)

    def _scope(self, instances: Sequence[InstanceSpec]) -> Scope:
        ports = replace(self._request, instances=tuple(instances)).all_ports
        references = {port.existing for port in ports}
        references |= {pair.port for port in ports for pair in port.allowed_address_pairs or ()}
        references -= {port.name for port in self._request.managed_ports or ()}
        volumes = [volume for spec in instances for volume in spec.all_volumes]
        return Scope(
            self._request.mark.deployment,
            {spec.name for spec in instances},
            ports={name for name in references if name and not name.startswith(managed_port_ref(""))},
            volumes=bool(volumes) or self._request.prune,
            borrowed_volumes={volume.existing for volume in volumes if volume.existing},
            adopts=any(spec.adopt for spec in instances),
        )

    def _plan(
        self, observation: Observation, instances: Sequence[InstanceSpec], problems: Problems, own: Collection[str] = ()
    ) -> tuple[Plan, list[Plan]]:
        shared = Plan(self._request.mark, observation, self._catalog, problems, own_ids=own)
        retired = {} if problems.of(None) else plan_shared(shared, self._request)
        plans = []
        for spec in instances:
            plan = Plan(self._mark(spec.name), observation, self._catalog, problems, dict(shared.existing), own)
            plan.labels |= shared.labels
            plan_instance(plan, spec, retired, wait=self._request.wait)
            plans.append(plan)
        return shared, plans

    def _check(self, shared: Plan, plans: Sequence[Plan], problems: Problems) -> None:
        """Whatever can be known to go wrong is refused before the first write."""
        for plan in plans:
            name = plan.mark.instance
            self._findings.note(plan)
            if plan.drift and self._request.on_drift == "fail":
                problems.add(name, Findings.drift_message(plan))
            if plan.error and self._request.on_failure == "rollback_all":
                problems.add(name, plan.error)
        # What one instance frees may come too late for another, so it counts for that instance alone.
        needs = sum((+plan.needs for plan in (shared, *plans) if not plan.error), Counter[str]())
        if needs and not problems.messages():
            for name, quota in self._cloud.quotas(needs).items():
                if needs[name] and 0 <= quota.limit < quota.used + needs[name]:
                    use = f"{quota.used} of {quota.limit} are in use, and this task needs {needs[name]} more"
                    problems.add(None, f"the quota for {name} is too low: {use}")

    def _plan_afresh(self, instances: Sequence[InstanceSpec], own: Collection[str] = ()) -> tuple[Plan, list[Plan]]:
        """Too late to refuse the whole task, so a problem that has arisen since fails the one that it concerns."""
        problems = Problems()
        shared, plans = self._plan(observe(self._cloud, self._scope(instances)), instances, problems, own)
        for plan in (shared, *plans):
            plan.error = plan.error or problems.of(plan.mark.instance)
        return shared, plans

    def _replan(self, spec: InstanceSpec | None, run: Run) -> Plan:
        shared, plans = self._plan_afresh([spec] if spec else [], run.made)
        if spec is None:
            return shared
        plans[0].waits_for = plans[0].waits_for or shared.waits_for
        if any(change.action == "create" for change in shared.changes):
            plans[0].error = "a managed group or port was deleted while this task was running"
        return plans[0]

    def _apply(self, shared: Plan, plans: Sequence[Plan]) -> Plan:
        """Return the latest plan for what is shared."""
        request, errors = self._request, self._findings.errors
        instances = request.instances or ()
        self._task.progress.start(len(instances), "instances")
        unsettled = bool(shared.steps or shared.waits_for)
        while unsettled and not errors:
            self._converge(None, shared)
            try:
                if not errors:
                    shared, plans = self._plan_afresh(instances, self._runs[None].made)
                # A rival's twin may have appeared after ours was found to be alone, and is about to be withdrawn.
                unsettled = bool(shared.waits_for)
            except PortkeeperError as error:
                errors[None].append(str(error))
        if not errors:
            jobs = [
                (spec, plan)
                for spec, plan in zip(instances, plans, strict=True)
                if plan.steps or plan.error or plan.waits_for
            ]
            self._task.progress.advance(done=len(instances) - len(jobs))
            self._turns.run(lambda job: self._converge(*job), jobs)

        nothing_stands = None in errors or (bool(instances) and all(spec.name in errors for spec in instances))
        if errors and request.on_failure == "rollback_all":
            each(self._roll_back, [spec for spec in instances if spec.name in self._runs], len(instances))
        gives_up = nothing_stands or (bool(errors) and request.on_failure == "rollback_all")
        if gives_up and None in self._runs and not any(run.made_server for run in self._runs.values()):
            self._roll_back(None)
        for name, run in self._runs.items():
            self._findings.changes[name] += run.changes
        return shared

    def _converge(self, spec: InstanceSpec | None, plan: Plan) -> None:
        if self._findings.errors and self._request.on_failure == "rollback_all":
            return
        name = spec.name if spec else None
        run = self._runs.setdefault(name, Run(self._cloud, plan.mark, self._turns.idle if spec else nullcontext))
        try:
            run.converge(plan, partial(self._replan, spec))
        except Exception as error:  # noqa: BLE001 - even a fault of ours must not leak what was made
            self._findings.errors[name].append(str(error) if isinstance(error, PortkeeperError) else repr(error))
            if spec:
                with run.idle():
                    self._roll_back(spec)
        if spec:
            failed = name in self._findings.errors
            self._task.progress.advance(done=not failed, failed=failed)

    def _roll_back(self, spec: InstanceSpec | None) -> None:
        name = spec.name if spec else None
        look = partial(observe, self._cloud, self._scope([spec] if spec else []))
        with time_budget(self._request.rollback_timeout, outlasts_signals=True):
            remains = self._runs[name].roll_back(look, keep_server=self._request.on_failure == "keep")
        if remains:
            self._findings.errors[name].append("the rollback left: " + "; ".join(remains))

    def _remove_surplus(self, first: Observation, shared: Plan) -> None:
        """Last, and only after success, so that a failed replacement does not cost what it was to replace."""
        request = self._request
        teardown = Teardown(self._task, request.mark, first)
        if self._task.check_mode:
            # What is declared would by now have let go of what it no longer declares.
            teardown.removed += [resource for name in request.names for resource in first.everything(self._mark(name))]
            rewritten = (
                managed_group_ref(group.name) for group in request.managed_groups or () if group.rules is not None
            )
            teardown.removed += [shared.existing[ref] for ref in rewritten if ref in shared.existing]
        if request.prune and request.instances:
            present = (mark.instance for mark in first.marks(request.mark.deployment))
            listed = set(request.names)
            teardown.remove_instances([name for name in present if name and name not in listed])
        if not teardown.errors:
            twins = [r for r in shared.surplus if isinstance(r, SecurityGroup) and r.name in shared.labels.values()]
            teardown.remove_shared([resource for resource in shared.surplus if resource not in twins])
            teardown.remove_shared(twins, unless_in_use=True)
        self._findings.absorb(teardown)
        self._findings.observation = first.without(
            resource for resource in shared.surplus if resource in teardown.removed
        )

    def _report(self) -> Report:
        findings = self._findings
        if not self._task.check_mode and (self._runs or findings.changed):
            with time_budget(self._request.rollback_timeout, outlasts_signals=True):
                try:
                    findings.observation = observe(self._cloud, self._scope(self._request.instances or ()))
                except PortkeeperError as error:
                    findings.errors[None].append(f"the result could not be read back: {error}")
        return findings.report(self._cloud, self._request.names)
