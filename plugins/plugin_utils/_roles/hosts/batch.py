"""Provisions or tears down the hosts of one batch."""

from __future__ import annotations

import re
import shlex
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from functools import partial
from typing import Any

from ansible.errors import AnsibleError

from ....module_utils._base.errors import bulleted
from ....module_utils._base.words import some
from ....module_utils._kinds.server.record import REBUILD, REPLACE
from ....module_utils._options.connection import CONNECTION_OPTIONS
from ....module_utils._options.guards import read_guards
from ....module_utils._schema.option import Options, is_blank
from ....module_utils._schema.values import boolean, choice, positive_duration
from ....modules import deployment_info, instance_with_ports
from ..._ansible import Json, setting
from ..._running.start import FOLLOWED
from ..._variables import COLLECTION, PREFIX, BadVariable
from ..driver import RoleDriver
from ..findings import Refusal, hosts_label
from ..inputs import check_inputs
from ..leftovers import cleanup_options
from ..names import refuse_oversized
from ..plan_files import PLAN_FILE_NEEDS_CHECK, bundled, plan_file_of, save_plan
from ..spelling import as_variables
from .calls import PROVISION, TEARDOWN, ModuleCall, module_calls
from .closing import record_result
from .play_hosts import IS_READ, Host, PlayHosts
from .pruning import limit_pruning
from .state import PlayState

SSH_SECONDS = 300
_ADDRESS = choice("access_ip", "primary_ip", "none")


def apply(driver: RoleDriver) -> Json:
    """Provision or tear down the batch. A task that runs once would fail every host, so failures are only recorded."""
    if re.search("free|host_pinned", strategy := driver.task.play.strategy):
        raise Refusal(
            f"strategy: {strategy} cannot act on the hosts together; give this role a play with strategy: linear"
        )
    Batch(driver).run()
    return {IS_READ: True}


class Batch:
    """One batch of a play. The first also plans the whole play, and the last prunes."""

    def __init__(self, driver: RoleDriver) -> None:
        play_hosts, state = PlayHosts(driver.task), PlayState.of(driver.task)
        self._driver, self._play_hosts, self._findings = driver, play_hosts, driver.findings
        self._check_mode = driver.task.check_mode
        self._is_first = not {*play_hosts.entered} <= {*state.scope}.difference(state.seen)
        self._state = PlayState(state.path, [*play_hosts.entered, *play_hosts.later]) if self._is_first else state
        self._state.seen += play_hosts.batch
        self._state.entered = play_hosts.entered
        self._is_last = not {*play_hosts.later}.difference(self._state.seen)

    def run(self) -> None:
        state, predicts = self._state, self._check_mode
        for name in self._play_hosts.batch:
            refuse_oversized(self._play_hosts[name].raw)
        calls = self._calls()
        is_alone = self._is_first and self._is_last and len(calls) == 1
        if errors := self._findings.errors.messages():
            state.refusal, state.blamed = state.refusal or bulleted(errors), self._findings.errors.blamed
        elif self._is_first:
            state.refusal = self._left_behind(calls) or (self._plan(calls) if predicts or not is_alone else "")
        if state.refusal:
            # Hosts whose variables are at fault are in no call.
            concerned = [name for name in self._play_hosts.entered if self._may_declare(name)]
            state.fail(concerned or self._play_hosts.entered * self._is_first, state.refusal)
        elif is_alone and not predicts:
            result = self._apply(calls[0], list(calls[0].entries), whole=True)
            state.plan = result.get("plan", {})
        elif not predicts:
            for call in calls:
                if hosts := [host for host in self._play_hosts.entered if host in call.entries]:
                    self._apply(call, hosts, cap=_cap(calls))
            if self._is_last:
                self._prune(calls)
        for call in calls if self._is_first and not state.refusal else ():
            self._look_up_others(call)
        state.save()

    def _look_up_others(self, call: ModuleCall) -> None:
        """Read the instances of the hosts that the run leaves out, whose addresses later plays may need."""
        if not call.other_hosts:
            return
        options = {key: value for key, value in call.options.items() if key in CONNECTION_OPTIONS}
        result = self._driver.run(deployment_info, options | {"deployment": call.deployment}, call.environment)
        if result.get("failed"):
            unharmed = [host for host in self._play_hosts.entered if "msg" not in self._state.outcomes.get(host, {})]
            self._state.fail(unharmed, f"the other hosts' addresses could not be read: {result.get('msg')}")
        instances = {instance["name"]: instance for instance in result.get("instances", ())}
        for name in call.other_hosts:
            with suppress(BadVariable, AnsibleError):
                host = self._play_hosts[name]
                if instance := instances.get(host.instance_name()):
                    address = instance.get(host.get("host_address", _ADDRESS) or "access_ip")
                    self._state.others.append(
                        {"name": name, "instance": instance, **({"address": address} if address else {})}
                    )

    def _may_declare(self, name: str) -> bool:
        with suppress(BadVariable, AnsibleError):
            return bool(self._play_hosts.deployment_of(name))
        return True

    def _calls(self) -> list[ModuleCall]:
        role, play_hosts, findings, scope = self._driver.role, self._play_hosts, self._findings, self._state.scope
        if self._is_first and self._check_mode:
            for name in play_hosts.entered:
                # So that an older plan is never taken for that of a check that fails.
                with findings.catching():
                    save_plan(plan_file_of(play_hosts[name]), {})
        check_inputs(role, self._driver.task, map(play_hosts.__getitem__, scope), findings)
        findings.errors.add(None, *(words for name in scope for words in _list_form_variables(play_hosts[name])))
        calls = module_calls(role, play_hosts, scope, findings)
        if not findings.errors.messages():
            limit_pruning(calls, play_hosts, findings, check_mode=self._check_mode)
        for call in calls:
            if role == TEARDOWN and not (play_hosts.is_limited or call.options.get("all")):
                findings.errors.add(
                    None, f"choose the hosts to tear down with --limit, or confirm all with {PREFIX}all=true"
                )
            if call.plan_file and not (self._check_mode or "approved_plan" in call.options):
                findings.errors.add(None, PLAN_FILE_NEEDS_CHECK)
            for name in call.entries if role == PROVISION else ():
                with findings.catching(name):
                    self._state.access[name] = {
                        "address": play_hosts[name].get("host_address", _ADDRESS),
                        "wait": play_hosts[name].get("wait_for_ssh", _wait_seconds),
                    }
        if not calls and not findings.errors.messages():
            is_unused = not any(play_hosts[name].has("deployment") for name in play_hosts.play.inventory_hosts())
            (findings.errors if is_unused else findings.warnings).add(
                None, f"no host of this play declares an instance, which takes {PREFIX}deployment"
            )
        return calls

    def _left_behind(self, calls: Sequence[ModuleCall]) -> str:
        """Return an error if a teardown of everything would leave instances that no host declares."""
        causes = []
        for call in (call for call in calls if call.takes_all):
            connection = {key: value for key, value in call.options.items() if key in CONNECTION_OPTIONS}
            whole = {**connection, "deployment": call.deployment, "state": "absent", "prune": True}
            result = self._driver.run(instance_with_ports, whole, call.environment, predicts=True)
            # They are about a teardown that will not take place.
            self._driver.module_warnings.clear()
            going = {action["instance"] for action in result.get("actions", ()) if action["action"] == "delete"}
            if "plan" not in result:
                causes.append(result["msg"])
            elif going.isdisjoint(call.left_out) and (left := sorted(going - {None, *call.names(call.entries)})):
                causes.append(
                    f"{PREFIX}all: deployment {call.deployment} also has {some(left)}, which no host declares, and "
                    "which would stay with all that is shared. To remove everything, add the hosts or run the playbook "
                    f"{COLLECTION}teardown with -e {PREFIX}deployment={shlex.quote(call.deployment)} "
                    f"-e {PREFIX}all=true. To remove only the hosts, give --limit all instead of {PREFIX}all"
                )
        return bulleted(causes) if causes else ""

    def _plan(self, calls: Sequence[ModuleCall]) -> str:
        """Predict every call, and return why the play must not begin, if it must not."""
        state, is_check = self._state, self._check_mode
        results = [self._run(call, call.arguments(), predicts=True) for call in calls]
        planned = list(zip(calls, results, strict=True))
        refusal = _refusal(planned)
        if is_check or refusal:
            for call, result in planned:
                text = result.get("plan_text", "")
                state.texts += [text] if is_check or result.get("refused") else []
                if not refusal:
                    record_result(state, call, list(call.entries), result)
        if refusal or any(result.get("failed") for result in results):
            return refusal
        state.plan = bundled([(call.entries, result["plan"]) for call, result in planned]) if calls else {}
        for file in dict.fromkeys(call.plan_file for call in calls if call.plan_file and is_check):
            try:
                save_plan(file, bundled([(call.entries, r["plan"]) for call, r in planned if call.plan_file == file]))
            except ValueError as cause:
                return str(cause)
            state.texts.append(f"The plan is saved in {file}")
        return ""

    def _apply(self, call: ModuleCall, hosts: list[str], *, whole: bool = False, cap: int | None = None) -> Json:
        state = self._state
        arguments = call.arguments(None if whole else hosts)
        if cap is not None:
            # The cloud may have changed since the play was planned.
            arguments["max_deletions"] = max(cap - state.deletions, 0)
        # Written first, since the task's `timeout:` may end this process.
        cleanup: Json = {"hosts": hosts, "options": cleanup_options(arguments, {"failed": True}, call.names(hosts))}
        state.cleanups.append(cleanup)
        state.save()
        is_pruned = whole and call.options.get("prune") and not call.options.get("prune_except")
        options_of = partial(cleanup_options, arguments, instances=None if is_pruned else call.names(hosts))
        connection = {key: value for key, value in call.options.items() if key in CONNECTION_OPTIONS}
        result = self._run(call, arguments, cleanup=lambda result: connection | options_of(result))
        if result.get("refused"):
            # It has made nothing, and must delete nothing.
            state.cleanups.pop()
        else:
            cleanup |= {"options": options_of(result), "done": result.pop(FOLLOWED, None)}
            state.deletions += result.get("deletions", 0)
        state.texts.append(result.get("plan_text", ""))
        record_result(state, call, hosts, result)
        return result

    def _run(
        self,
        call: ModuleCall,
        arguments: Json,
        *,
        predicts: bool = False,
        cleanup: Callable[[Json], Json] | None = None,
    ) -> Json:
        result = self._driver.run(instance_with_ports, arguments, call.environment, predicts, cleanup)
        if result.get("msg"):
            named = re.search(r"(?m)^(?:- )?instances? ([^,:]+)", result["msg"])
            hosts = [host for host, entry in call.entries.items() if named and entry["name"] == named[1]]
            spelt = partial(as_variables, role=call.role, host=self._play_hosts[(hosts or [*call.entries])[0]])
            result["msg"] = spelt(result["msg"])
            if result.get("refused") and hosts:
                self._state.blamed = hosts
            for instance in (instance for instance in result.get("instances", ()) if "error" in instance):
                instance["error"] = spelt(instance["error"])
        return result

    def _prune(self, calls: Sequence[ModuleCall]) -> None:
        state, play_hosts = self._state, self._play_hosts
        done = {host for host, outcome in state.outcomes.items() if "msg" not in outcome} & play_hosts.not_failed
        undone = [host for call in calls for host in call.entries if host not in done]
        for call in (call for call in calls if call.options.get("prune")):
            if undone:
                cause = f"{hosts_label(undone)} failed or was skipped"
                self._findings.warnings.add(None, f"nothing is pruned in deployment {call.deployment}: {cause}")
                continue
            # The batches have done these.
            call.options |= {REBUILD: [], REPLACE: []}
            # Only the hosts of this batch can still report a change or a failure.
            present = [host for host in play_hosts.entered if host in call.entries]
            result = self._apply(call, present or list(call.entries), whole=True, cap=_cap(calls))
            if not present:
                outcome = state.outcomes.setdefault(play_hosts.entered[0], {"changed": False})
                outcome["changed"] |= bool(result.get("changed"))
                outcome |= {"msg": result["msg"]} if result.get("failed") else {}
            if not (result.get("changed") or result.get("failed")):
                state.texts.pop()


def _list_form_variables(host: Host) -> Iterator[str]:
    if str(host.raw.get(PREFIX + "limit", "*")).strip() != "*":
        yield f"{PREFIX}limit: is for the list form; choose hosts with --limit"
    if host.name not in setting("LOCALHOST") and not is_blank(host.raw.get(PREFIX + "instances")):
        yield (
            f"{PREFIX}instances: is for the list form, and this role acts on the hosts whatever it lists; "
            "set it for localhost alone, and choose hosts with --limit"
        )


def _refusal(planned: Sequence[tuple[ModuleCall, Json]]) -> str:
    """Return why the play must not begin. An instance that is predicted to fail fails only its own host."""
    causes, places = [], defaultdict(list)
    for call, result in planned:
        if result.get("refused") or "plan" not in result:
            label = f"deployment {call.deployment} of {hosts_label(list(call.entries))}: "
            causes.append(label * (len(planned) > 1) + result["msg"])
        else:
            places[call.deployment, result["plan"]["project_id"], result["plan"]["region"]].append(call)
    for (deployment, *_), calls in places.items():
        if len(calls) > 1:
            groups = " and ".join(hosts_label(list(call.entries)) for call in calls)
            causes.append(
                f"{groups} reach deployment {deployment} in one project and region by different values of "
                f"{PREFIX}cloud, _auth, _auth_type, _region_name or OS_*; give them the same"
            )
    cap, count = _cap([call for call, _ in planned]), sum(result.get("deletions", 0) for _, result in planned)
    if not causes and cap is not None and count > cap:
        causes.append(
            f"max_deletions: the play destroys the disks of {count} instance{'s' * (count > 1)} in all, and the limit "
            f"is {cap}, so nothing was done"
        )
    return bulleted(causes) if causes else ""


def _cap(calls: Sequence[ModuleCall]) -> int | None:
    """Return the lowest max_deletions, which holds for the whole play. A wrong value is the module's to refuse."""
    caps = (read_guards(Options({"max_deletions": call.options.get("max_deletions")})).max_deletions for call in calls)
    return min((cap for cap in caps if cap is not None), default=None)


def _wait_seconds(value: Any) -> int:
    with suppress(ValueError):
        return SSH_SECONDS * boolean(value)
    return max(round(positive_duration(value)), 1)
