"""Applies the plans of one provision side by side, rolls back what failed, and verifies the rest."""

from __future__ import annotations

import threading
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, nullcontext
from dataclasses import dataclass, replace
from functools import partial

from .._base.budget import seconds_left, time_budget
from .._base.errors import PortkeeperError, Stopped
from .._base.parallel import Turns, each, together
from .._base.polling import despite_lag
from .._base.progress import Progress
from .._base.words import some
from .._cloud.client import Cloud
from .._engine.gate import Gate
from .._kinds.server.lookups import live_servers
from .._kinds.server.record import Server
from .._kinds.server.run import Queues, ServerRun, SharedWork
from .._model.resource import Resource, noun_of
from .._model.result import RunResult
from .._model.state import CloudState
from .._planning.draft import Draft
from .._planning.request import InstanceSpec
from .._planning.reservation import reservations
from .provision import Proposal
from .reading.observe import observe, scope_of


@dataclass
class Fleet:
    """The instances of one provision, with a run for each and one for what they share."""

    cloud: Cloud
    progress: Progress
    proposal: Proposal
    run_result: RunResult
    gate: Gate

    def __post_init__(self) -> None:
        self.request, self._plan = self.proposal.request, self.proposal.replan
        self._turns = Turns(self.cloud.concurrency)
        self._runs: dict[str | None, ServerRun] = {}
        self._errors = self.run_result.errors
        self._instances = self.request.instances or ()
        self._all_or_nothing = self.request.on_failure == "rollback_all"
        self._mending = threading.Lock()
        self._queues = Queues()
        self._shared = SharedWork(lambda: None in self._errors)

    def apply(self, shared: Draft, plans: Sequence[Draft]) -> Draft:
        """Return the latest plan for what is shared, and leave the latest state in `run_result`."""
        errors, instances, first = self._errors, self._instances, shared.state
        self.progress.start(len(instances), "instances")
        overlaps = bool(plans) and all(plan.is_first_boot for plan in plans)
        unsettled = bool(_needed_first(shared, overlaps=overlaps).steps or shared.waits_for)
        while unsettled and not errors:
            self._converge(None, _needed_first(shared, overlaps=overlaps))
            with self._blaming(None):
                if not errors:
                    shared, plans = self._plan(self._look(instances), instances, self._runs[None].made)
                # A rival's twin may have appeared after ours was found to be alone, and is about to be withdrawn.
                unsettled = bool(shared.waits_for)
        if not errors:
            rest = shared if overlaps and shared.alongside else None
            together(partial(self._finish_shared, rest), partial(self._converge_all, plans))
        if None in self._runs and None not in errors:
            with self._blaming(None):
                self._runs[None].await_the_rest()
        self._end(first)
        if self._runs:
            with time_budget(self.request.rollback_timeout, outlasts_signals=True):
                self._verify()
        for name, run in self._runs.items():
            self.run_result.changes[name] += run.changes
        return shared

    def _finish_shared(self, rest: Draft | None) -> None:
        try:
            if rest:
                self._converge(None, rest)
        finally:
            self._shared.end()

    def _converge_all(self, plans: Sequence[Draft]) -> None:
        jobs = [(s, p) for s, p in zip(self._instances, plans, strict=True) if p.steps or p.error or p.waits_for]
        self.progress.advance(done=len(plans) - len(jobs))
        self._turns.run(lambda job: self._converge(*job), [job for job in jobs if not job[1].disrupts])
        self._roll([job for job in jobs if job[1].disrupts], is_fresh=all(plan.disrupts for _, plan in jobs))

    def _roll(self, jobs: Sequence[tuple[InstanceSpec, Draft]], *, is_fresh: bool) -> None:
        """A batch at a time. What is out of service already comes first, whatever has failed."""
        size, longest = self.request.batch_size, 0.0
        down = [job for job in jobs if job[1].unfinished]
        waiting = [job for job in jobs if not job[1].unfinished]
        self._turns.run(lambda job: self._converge(job[0], job[1] if is_fresh else None), down)
        for start in range(0, len(waiting), size):
            began = time.monotonic()
            if cause := self._reason_to_stop(longest):
                for spec, _ in waiting[start:]:
                    self._errors[spec.name].append(f"not started, since {cause}")
                return
            is_fresh = is_fresh and not (start or down)
            batch = [(spec, plan if is_fresh else None) for spec, plan in waiting[start : start + size]]
            self._turns.run(lambda job: self._converge(*job), batch)
            longest = max(longest, time.monotonic() - began)

    def _reason_to_stop(self, seconds_needed: float) -> str | None:
        if self._errors:
            return f"{some([name or 'what is shared' for name in self._errors], 3)} failed"
        try:
            has_time = seconds_left("waiting for its batch") > seconds_needed
        except Stopped as stop:
            return f"the run has stopped: {stop}"
        return None if has_time else "timeout leaves less time than a batch has taken; run again, or raise it"

    @property
    def leftovers(self) -> set[str]:
        """The IDs of what a failed part made, and its rollback left."""
        return {key for name, run in self._runs.items() if name in self._errors for key in run.own_ids}

    @contextmanager
    def _blaming(self, name: str | None, context: str = "") -> Iterator[None]:
        try:
            yield
        except Exception as error:  # noqa: BLE001 - even a fault of ours must not leak what was made
            self._errors[name].append(context + (str(error) if isinstance(error, PortkeeperError) else repr(error)))

    def _look(self, instances: Sequence[InstanceSpec]) -> CloudState:
        runs = filter(None, map(self._runs.get, (None, *(spec.name for spec in instances))))
        ids = [resource.id for run in runs for resource in list(run.resources.values())]
        return despite_lag(
            partial(observe, self.cloud, scope_of(replace(self.request, instances=tuple(instances)))),
            lambda seen: self.cloud.nova.just_made(key for key in ids if not seen.get(Resource, key)),
        )

    def _replan(self, spec: InstanceSpec | None, run: ServerRun) -> Draft:
        instances = [spec] if spec else []
        if spec:
            self._shared.wait(run.idle)
        shared, plans = self._plan(self._look(instances), instances, run.made)
        if spec is None:
            return shared
        if any(change.action == "create" for change in shared.changes):
            # It went with the deployment's last other instance, while this one had yet to use it.
            with self._mending:
                self._converge(None, self._replan(None, self._run(None)))
            shared, plans = self._plan(self._look(instances), instances, run.made)
        if None in self._errors or any(change.action == "create" for change in shared.changes):
            plans[0].error = "something that the deployment shares was deleted while this task was running"
        plans[0].waits_for = plans[0].waits_for or shared.waits_for
        return plans[0]

    def _run(self, name: str | None) -> ServerRun:
        mark, idle = self.request.mark.of(name), self._turns.idle if name else nullcontext
        keeps = self.request.on_failure == "keep"
        run = ServerRun(self.cloud, mark, self.proposal.run_id, idle, self._queues, self._shared, keeps_server=keeps)
        return self._runs.setdefault(name, run)

    def _converge(self, spec: InstanceSpec | None, plan: Draft | None) -> None:
        if self._errors and self._all_or_nothing:
            return
        name = spec.name if spec else None
        run = self._run(name)
        with self._blaming(name):
            run.converge(plan or self._replan(spec, run), partial(self._replan, spec, run), self.gate)
            if not self._all_or_nothing:
                run.confirm()
        if spec:
            failed = name in self._errors
            if failed:
                with run.idle():
                    self._roll_back(spec)
            self.progress.advance(done=not failed, failed=failed)

    def _end(self, first: CloudState) -> None:
        errors = self._errors
        started = [spec for spec in self._instances if spec.name in self._runs]
        if self._all_or_nothing and not errors:
            each(self._confirm, started, self.cloud.concurrency)
        if self._all_or_nothing and errors:
            each(self._roll_back, [spec for spec in started if spec.name not in errors], len(started))
        nothing_stands = bool(self._instances) and all(spec.name in errors for spec in self._instances)
        gives_up = nothing_stands or None in errors or (bool(errors) and self._all_or_nothing)
        if (
            gives_up
            and None in self._runs
            and not any(run.made_server or run.has_settled for run in self._runs.values())
        ):
            with time_budget(self.request.rollback_timeout, outlasts_signals=True):
                self._roll_back_shared(first)

    def _confirm(self, spec: InstanceSpec) -> None:
        with self._blaming(spec.name):
            self._runs[spec.name].confirm()
        if spec.name in self._errors:
            self._roll_back(spec)

    def _roll_back(self, spec: InstanceSpec | None) -> None:
        name = spec.name if spec else None
        look = partial(self._look, [spec] if spec else [])
        with time_budget(self.request.rollback_timeout, outlasts_signals=True):
            remains = self._runs[name].roll_back(look)
        if remains:
            self._errors[name].append("the rollback left: " + "; ".join(remains))
        if nouns := " or ".join(sorted(noun_of(kind.kind) for kind in self._runs[name].may_yet_appear)):
            advice = "it would carry our mark, so the next provision or teardown finds it"
            self._errors[name].append(
                f"a request for a {nouns} went unanswered, and may still be carried out; {advice}"
            )

    def _roll_back_shared(self, first: CloudState) -> None:
        """As within one run, what is shared stays once any instance has succeeded beside it."""

        def refuse_if_relied_on() -> None:
            for server in self.cloud.nova.servers(self.request.mark.server_tag):
                before = first.get(Server, server.id)
                is_live = not (server.dead or server.status == "DELETED")
                if is_live and (not before or before.manifest != server.manifest):
                    raise PortkeeperError(f"{server} may have come to rely on it")

        with self._blaming(None, "the rollback left what is shared: "):
            refuse_if_relied_on()
            self._runs[None].may_take_back = refuse_if_relied_on
            self._roll_back(None)

    def _verify(self) -> None:
        """No run succeeds while something that it declares is absent, whoever took it meanwhile."""
        unanswered = {name: None for name, run in self._runs.items() if Server in run.may_yet_appear}
        last_known = {name: r.server_id for name, r in self._runs.items() if r.server_id not in {"", *r.deleted}}
        self.run_result.unknown = {**unanswered, **last_known}
        with self._blaming(None, "the result could not be read back: "):
            seen = self.run_result.state = self._look(self._instances)
            for name in filter(None, self._errors):
                mark = self.request.mark.of(name)
                if reservations(seen.everything(mark)) and not live_servers(seen, mark):
                    self._errors[name].append("its ports and volumes stay reserved, and the next run boots it on them")
            self.run_result.unknown = {**unanswered}
            for spec in self._instances if not self._errors else ():
                servers = seen.marked(self.request.mark.of(spec.name), Server)
                if all(server.dead if self.request.wait else server.status == "SOFT_DELETED" for server in servers):
                    self._errors[spec.name].append("its server failed or was deleted while this task was running")
            if not self._errors and (shared := self._plan(seen, [], self._run(None).made)[0]).changes:
                self._converge(None, shared)
                self.run_result.state = self._look(self._instances)


def _needed_first(shared: Draft, *, overlaps: bool) -> Draft:
    """The plan for what is shared, less what can be built while the servers boot."""
    later = {id(step) for step in shared.alongside if overlaps}
    return replace(shared, steps=[step for step in shared.steps if id(step) not in later]) if later else shared
