"""Checks prune against the whole inventory, of which the play may be only a part."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Sequence
from contextlib import suppress

from ansible.errors import AnsibleError

from ....module_utils._base.words import some
from ....module_utils._options.settings import MOVED_FROM
from ....module_utils._schema.option import Options
from ....module_utils._schema.structures import mapping
from ....module_utils._schema.values import texts
from ..._running.mutual_pruning import is_capped
from ..._variables import PREFIX
from ..findings import Findings, hosts_label
from .calls import PROVISION, ModuleCall
from .play_hosts import Host, PlayHosts


def limit_pruning(calls: Sequence[ModuleCall], play_hosts: PlayHosts, findings: Findings, *, check_mode: bool) -> None:
    """Turn prune off where hosts are left out, and tell each call of the instances that are not its to judge."""
    acted_on = {host for call in calls for host in call.entries}
    # By deployment. Under None are the hosts that may belong to any, and the names that all spare.
    left_out: dict[str | None, dict[str, str]] = defaultdict(dict)
    spared: dict[str | None, set[str]] = defaultdict(set)
    for name in play_hosts.play.inventory_hosts():
        try:
            host = play_hosts[name]
            if deployment := play_hosts.deployment_of(name):
                if name not in acted_on:
                    left_out[deployment][name] = host.instance_name()
                if source := _moved_from(host, deployment):
                    spared[source[0]].add(source[1])
            elif host.has("deployment") and (play_hosts.is_listed(name) or not host.deployment()):
                instance = play_hosts.running_instance(name)
                spared[None].add(instance["name"] if instance else host.instance_name())
        except (AnsibleError, ValueError):
            left_out[None][name] = ""
            with suppress(AnsibleError, ValueError):
                left_out[None][name] = play_hosts[name].instance_name()
    for call in calls:
        missing, names = left_out[call.deployment] | left_out[None], spared[call.deployment] | spared[None]
        call.left_out, call.spared = sorted({*missing.values()} - {""}), sorted(names)
        if call.role == PROVISION and call.options.get("prune"):
            _limit_prune(call, list(missing), play_hosts, findings, check_mode=check_mode)


def _limit_prune(
    call: ModuleCall, missing: list[str], play_hosts: PlayHosts, findings: Findings, *, check_mode: bool
) -> None:
    # A check that saves its plan is how one comes by an approved plan.
    is_bounded = is_capped(call.options) or (check_mode and call.plan_file)
    if missing:
        call.options["prune"] = False
        cause = f"this run leaves out {hosts_label(missing)}"
        findings.warnings.add(None, f"nothing is pruned in deployment {call.deployment}: {cause}")
    elif unparsed := play_hosts.play.unparsed_sources():
        findings.errors.add(
            None, f"{PREFIX}prune: would delete the hosts of an inventory source that was not parsed: {some(unparsed)}"
        )
    elif not is_bounded:
        findings.errors.add(
            None,
            f"{PREFIX}prune: would destroy each instance of deployment {call.deployment} whose host this inventory "
            f"lacks, and AWX leaves out the hosts that are disabled or in another slice. Give {PREFIX}max_deletions, "
            f"as a number or unlimited, or {PREFIX}approved_plan, which --check saves in {PREFIX}plan_file",
        )
    elif call.spared:
        with findings.catching():
            call.options["prune_except"] = sorted({*call.spared, *texts(call.options.get("prune_except", []))})


def _moved_from(host: Host, deployment: str) -> tuple[str, str] | None:
    """Return the deployment and the name that the host's instance is to be taken from."""
    given = host.get("instance_moved_from")
    if given is None and host.has("defaults"):
        given = (host.get("defaults", mapping) or {}).get("moved_from")
    source = Options({"moved_from": given}).read(MOVED_FROM)
    return source and (source.deployment or deployment, source.name or host.instance_name())
