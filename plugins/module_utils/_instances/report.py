"""Gathers what a run of instance_with_ports found and did, and words its result."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import replace

from .._ansible import Report
from .._budget import time_budget
from .._cloud.client import Cloud
from .._cloud.records import SecurityGroup
from .._errors import PortkeeperError, bulleted
from .._marks import Mark
from .._removal.removal import Outcome
from .observation import Observation
from .plan import Change, Plan
from .problems import Problems
from .results import Describer, Result, actions, diff, security_group
from .spec import Request, managed_port_ref
from .teardown import Teardown

NAMING_SECONDS = 30


class Findings:
    """Changes and errors are by instance, with None for what the deployment shares."""

    def __init__(self, request: Request, names: Mapping[str, str]) -> None:
        self.request = request
        self.observation = Observation()
        self.changes: dict[str | None, list[Change]] = defaultdict(list)
        self.errors: dict[str | None, list[str]] = defaultdict(list)
        self.warnings = Problems()
        self.extra: Result = {}
        self._names = names
        self._drift: dict[str | None, list[Result]] = {}
        self._predicted: dict[str | None, Plan] = {}

    @property
    def changed(self) -> bool:
        return any(self.changes.values())

    @staticmethod
    def drift_message(plan: Plan) -> str:
        differences = (f"{item['option']} is {item['actual']}, not {item['declared']}" for item in plan.drift)
        return f"drift that is never corrected in place: {'; '.join(differences)}"

    def note(self, plan: Plan) -> None:
        self._drift[plan.mark.instance] = plan.drift
        for warning in (*plan.warnings, *([self.drift_message(plan)] if plan.drift else [])):
            self.warnings.add(plan.mark.instance, warning)

    def predict(self, plans: Sequence[Plan]) -> None:
        for plan in plans:
            if plan.error:
                self.errors[plan.mark.instance].append(plan.error)
            elif changes := plan.changes:
                self.changes[plan.mark.instance] += changes
                self._predicted[plan.mark.instance] = plan

    def foresee_remains(self, name: str | None, subject: str, outcome: Outcome) -> None:
        """What a planned step would fail to delete."""
        if causes := outcome.causes():
            self.errors[name].append(f"{subject}: {'; '.join(outcome.remains())}")
            self.changes[name] = [c for c in self.changes[name] if c.action != "delete" or c.id not in causes]

    def absorb(self, teardown: Teardown) -> None:
        for name, changes in teardown.changes.items():
            self.changes[name] += changes
        for name, errors in teardown.errors.items():
            self.errors[name] += errors
        for warning in teardown.warnings:
            self.warnings.add(None, warning)

    def refusal(self, cloud: Cloud, names: Sequence[str], problems: Problems) -> Report:
        """Nothing was written. The changes so far are the plan that was refused."""
        self.errors.update({name: [error] for name in names if (error := problems.of(name))})
        self._predicted.clear()
        report = self.report(cloud, names)
        for instance in report.values["instances"]:
            instance["changed"] = False
        return Report({**report.values, "refused": True}, error=bulleted(problems.messages()), diff=report.diff)

    def report(self, cloud: Cloud, names: Sequence[str]) -> Report:
        mark = self.request.mark
        describer = Describer(self.observation, self._names)
        # Only the names of borrowed ports' networks are at stake, which is no reason to lose the result.
        with time_budget(NAMING_SECONDS), suppress(PortkeeperError):
            describer = Describer.naming_networks(cloud, self.observation, self._names)
        specs = {spec.name: spec for spec in self.request.instances or ()}
        instances = []
        for name in names:
            plan = self._predicted.get(name)
            result = (
                describer.planned_instance(plan, specs[name])
                if plan
                else describer.instance(Mark(mark.deployment, name))
            )
            result |= {"changed": bool(self.changes.get(name)), "drift": self._drift.get(name, [])}
            instances.append(result | ({"error": "; ".join(self.errors[name])} if name in self.errors else {}))
        values = {
            "instances": instances,
            **({"instance": instances[0]} if self.request.single and len(instances) == 1 else {}),
            "managed_ports": self._managed_ports(describer),
            "security_groups": self._security_groups(describer, names),
            "actions": actions(self.changes),
            "refused": False,
            **self.extra,
        }
        problems = Problems()
        for owner, errors in self.errors.items():
            for error in errors:
                problems.add(owner, error)
        message = bulleted(problems.messages()) if self.errors else None
        return Report(
            values, self.changed, message, self.warnings.messages(), diff(self.changes) if self.changed else None
        )

    def _managed_ports(self, describer: Describer) -> list[Result]:
        """The declared ones first, in their order."""
        found = {port["name"]: port for port in describer.managed_ports(self.request.mark)}
        declared = self.request.managed_ports or ()
        if plan := self._predicted.get(None):
            for spec in declared:
                found[spec.name] = describer.planned_port(plan, replace(spec, ref=managed_port_ref(spec.name or "")))
        return [found.pop(spec.name) for spec in declared if spec.name in found] + list(found.values())

    def _security_groups(self, describer: Describer, names: Sequence[str]) -> list[Result]:
        groups = []
        for name in (None, *names):
            mark = Mark(self.request.mark.deployment, name)
            groups += describer.security_groups([mark])
            for change in self.changes[name] if name in self._predicted else ():
                if (change.action, change.kind) == ("create", SecurityGroup.kind):
                    groups.append(security_group(mark, change.name, None))
        return groups
