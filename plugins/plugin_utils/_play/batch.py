"""The work of one batch. The first also plans the whole play, and the last prunes."""

from __future__ import annotations

import shlex
from collections import defaultdict
from collections.abc import Sequence
from contextlib import suppress
from typing import Any

from ansible.errors import AnsibleError

from ...module_utils._base.errors import bulleted
from ...module_utils._base.words import some
from ...module_utils._options.connection import CONNECTION_OPTIONS
from ...module_utils._options.guards import read_guards
from ...module_utils._schema.reading import Options
from ...module_utils._schema.values import boolean, choice, positive_duration
from .._role_inputs import COLLECTION, PLAN_FILE_NEEDS_CHECK, PREFIX, save_plan
from .calls import PROVISION, TEARDOWN, Call, check_names, gather
from .findings import Findings, hosts_label
from .host import BadVariable, Json
from .journal import Journal
from .modules import Modules
from .outcomes import enter, sweep_after
from .plans import bundled
from .pruning import restrain
from .roster import Roster

SSH_SECONDS = 300


class Batch:
    def __init__(self, role: str, roster: Roster, modules: Modules, journal: Journal) -> None:
        self._role, self._roster, self._modules = role, roster, modules
        self._is_first = not {*roster.enrolled} <= {*journal.scope}.difference(journal.seen)
        self._journal = Journal(journal.path, [*roster.enrolled, *roster.later]) if self._is_first else journal
        self._journal.seen += roster.batch
        self._journal.enrolled = roster.enrolled
        self._is_last = not {*roster.later}.difference(self._journal.seen)
        self.findings = Findings()

    def run(self) -> None:
        journal, predicts = self._journal, self._modules.check_mode
        calls = self._calls()
        is_alone = self._is_first and self._is_last and len(calls) == 1
        if errors := self.findings.errors:
            journal.refusal = journal.refusal or bulleted(errors)
        elif self._is_first:
            journal.refusal = self._left_behind(calls) or (self._plan(calls) if predicts or not is_alone else "")
        if journal.refusal:
            # Hosts whose variables are at fault are in no call.
            concerned = [name for name in self._roster.enrolled if self._may_declare(name)]
            journal.fail(concerned or self._roster.enrolled * self._is_first, journal.refusal)
        elif is_alone and not predicts:
            result = self._apply(calls[0], list(calls[0].entries), whole=True)
            journal.plan = result.get("plan", {})
        elif not predicts:
            for call in calls:
                if hosts := [host for host in self._roster.enrolled if host in call.entries]:
                    self._apply(call, hosts, cap=_cap(calls))
            if self._is_last:
                self._prune(calls)
        journal.save()

    def _may_declare(self, name: str) -> bool:
        with suppress(BadVariable, AnsibleError):
            return bool(self._roster.deployment_of(name))
        return True

    def _calls(self) -> list[Call]:
        role, roster, findings, scope = self._role, self._roster, self.findings, self._journal.scope
        if self._is_first and self._modules.check_mode:
            for name in roster.enrolled:
                # So that an older plan is never taken for that of a check that fails.
                with findings.blaming():
                    save_plan(roster[name].get("plan_file", lambda path: str(path).strip()), {})
        check_names(role, roster, scope, findings)
        calls = gather(role, roster, scope, findings)
        if not findings.errors:
            restrain(calls, roster, findings, check_mode=self._modules.check_mode)
        for call in calls:
            if role == TEARDOWN and not (roster.is_limited or call.options.get("all")):
                findings.error(f"choose the hosts to tear down with --limit, or confirm all with {PREFIX}all=true")
            if call.plan_file and not (self._modules.check_mode or "approved_plan" in call.options):
                findings.error(PLAN_FILE_NEEDS_CHECK)
            for name in call.entries if role == PROVISION else ():
                with findings.blaming(name):
                    self._journal.wishes[name] = {
                        "address": roster[name].get("host_address", choice("access_ip", "primary_ip", "none")),
                        "wait": roster[name].get("wait_for_ssh", _patience),
                    }
        if not calls and not findings.errors:
            is_unused = not any(roster[name].has("deployment") for name in roster.everyone())
            (findings.error if is_unused else findings.warn)(
                f"no host of this play declares an instance, which takes {PREFIX}deployment"
            )
        return calls

    def _left_behind(self, calls: Sequence[Call]) -> str:
        """Why a teardown of everything must not begin: it would leave instances that no host declares."""
        causes = []
        for call in (call for call in calls if call.takes_all):
            connection = {key: value for key, value in call.options.items() if key in CONNECTION_OPTIONS}
            whole = {**connection, "deployment": call.deployment, "state": "absent", "prune": True}
            result = self._modules.instances(whole, call.environment, predicts=True, warns=False)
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

    def _plan(self, calls: Sequence[Call]) -> str:
        """Predict every call, and return why the play must not begin, if it must not."""
        journal, is_check = self._journal, self._modules.check_mode
        results = [self._modules.instances(call.arguments(), call.environment, predicts=True) for call in calls]
        planned = list(zip(calls, results, strict=True))
        refusal = _objections(planned)
        if is_check or refusal:
            for call, result in planned:
                text = result.get("plan_text", "")
                journal.texts += [text] if is_check or result.get("refused") else []
                if not refusal:
                    enter(journal, call, list(call.entries), result)
        if refusal or any(result.get("failed") for result in results):
            return refusal
        journal.plan = bundled([(call.entries, result["plan"]) for call, result in planned]) if calls else {}
        for file in dict.fromkeys(call.plan_file for call in calls if call.plan_file and is_check):
            try:
                save_plan(file, bundled([(call.entries, r["plan"]) for call, r in planned if call.plan_file == file]))
            except ValueError as cause:
                return str(cause)
            journal.texts.append(f"The plan is saved in {file}")
        return ""

    def _apply(self, call: Call, hosts: list[str], *, whole: bool = False, cap: int | None = None) -> Json:
        journal = self._journal
        arguments = call.arguments(None if whole else hosts)
        if cap is not None:
            # The cloud may have changed since the play was planned.
            arguments["max_deletions"] = max(cap - journal.deletions, 0)
        # Written first, since the task's `timeout:` may end this process.
        journal.sweeps.append(sweep_after(call, hosts, {"failed": True}))
        journal.save()
        result = self._modules.instances(arguments, call.environment, predicts=False)
        journal.sweeps.pop()
        # A run that was refused has made nothing, and must delete nothing.
        if not result.get("refused"):
            journal.sweeps.append(sweep_after(call, hosts, result, pruned=whole and bool(call.options.get("prune"))))
            journal.deletions += result.get("deletions", 0)
        journal.texts.append(result.get("plan_text", ""))
        enter(journal, call, hosts, result)
        return result

    def _prune(self, calls: Sequence[Call]) -> None:
        journal, roster = self._journal, self._roster
        done = {host for host, outcome in journal.outcomes.items() if "msg" not in outcome and host in roster.alive}
        undone = [host for call in calls for host in call.entries if host not in done]
        for call in (call for call in calls if call.options.get("prune")):
            if undone:
                cause = f"{hosts_label(undone)} failed or was skipped"
                self.findings.warn(f"nothing is pruned in deployment {call.deployment}: {cause}")
                continue
            # Only the hosts of this batch can still report a change or a failure.
            present = [host for host in roster.enrolled if host in call.entries]
            result = self._apply(call, present or list(call.entries), whole=True, cap=_cap(calls))
            if not present:
                outcome = journal.outcomes.setdefault(roster.enrolled[0], {"changed": False})
                outcome["changed"] |= bool(result.get("changed"))
                outcome |= {"msg": result["msg"]} if result.get("failed") else {}
            if not (result.get("changed") or result.get("failed")):
                journal.texts.pop()


def _objections(planned: Sequence[tuple[Call, Json]]) -> str:
    """An instance that is predicted to fail is none, since it fails only its own host."""
    causes, places = [], defaultdict(list)
    for call, result in planned:
        if result.get("refused") or "plan" not in result:
            label = f"deployment {call.deployment} of {hosts_label(list(call.entries))}: "
            causes.append(label * (len(planned) > 1) + result["msg"])
        else:
            places[call.deployment, result["plan"]["project_id"], result["plan"]["region"]].append(call)
    for (deployment, *_), calls in places.items():
        if len(calls) > 1:
            camps = " and ".join(hosts_label(list(call.entries)) for call in calls)
            causes.append(
                f"{camps} reach deployment {deployment} in one project and region by different values of "
                f"{PREFIX}cloud, _auth, _auth_type, _region_name or OS_*; give them the same"
            )
    cap, count = _cap([call for call, _ in planned]), sum(result.get("deletions", 0) for _, result in planned)
    if not causes and cap is not None and count > cap:
        causes.append(
            f"max_deletions: the play destroys the disks of {count} instance{'s' * (count > 1)} in all, and the limit "
            f"is {cap}, so nothing was done"
        )
    return bulleted(causes) if causes else ""


def _cap(calls: Sequence[Call]) -> int | None:
    """The lowest, since it holds for the whole play. A value that is wrong is the module's to refuse."""
    caps = (read_guards(Options({"max_deletions": call.options.get("max_deletions")})).max_deletions for call in calls)
    return min((cap for cap in caps if cap is not None), default=None)


def _patience(value: Any) -> int:
    with suppress(ValueError):
        return SSH_SECONDS * boolean(value)
    return max(round(positive_duration(value)), 1)
