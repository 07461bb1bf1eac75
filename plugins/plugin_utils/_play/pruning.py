"""Holds prune to the whole inventory, of which the play may be only a part."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Sequence

from ansible.errors import AnsibleError

from ...module_utils._base.words import some
from ...module_utils._options.members import read_source
from ...module_utils._options.reading import Options, texts
from ...module_utils._options.structures import mapping
from .._role_inputs import PREFIX
from .calls import Call
from .findings import Findings, hosts_label
from .host import BadVariable, Host
from .roster import Roster


def restrain(calls: Sequence[Call], roster: Roster, findings: Findings) -> None:
    """Turn prune off where hosts are left out, and elsewhere tell it what to spare."""
    pruning = [call for call in calls if call.options.get("prune")]
    if not pruning:
        return
    acted_on = {host for call in calls for host in call.entries}
    # By deployment. Under None are the hosts that may belong to any, and the names that all spare.
    left_out: dict[str | None, list[str]] = defaultdict(list)
    spared: dict[str | None, set[str]] = defaultdict(set)
    for name in roster.everyone():
        try:
            host = roster[name]
            if deployment := roster.deployment_of(name):
                left_out[deployment] += [name] * (name not in acted_on)
                if source := _moved_from(host, deployment):
                    spared[source[0]].add(source[1])
            elif host.has("deployment") and (roster.is_listed(name) or not host.deployment()):
                instance = roster.laid_over(name)
                spared[None].add(instance["name"] if instance else host.instance_name())
        except (BadVariable, AnsibleError, ValueError):
            left_out[None].append(name)
    for call in pruning:
        if any(roster[host].has("instances") for host in call.entries):
            findings.error(f"{PREFIX}prune: would delete those of {PREFIX}instances, since no host declares them")
        elif missing := [*left_out[call.deployment], *left_out[None]]:
            call.options["prune"] = False
            findings.warn(
                f"nothing is pruned in deployment {call.deployment}: this run leaves out {hosts_label(missing)}"
            )
        elif unparsed := roster.unparsed_sources():
            findings.error(
                f"{PREFIX}prune: would delete the hosts of an inventory source that was not parsed: {some(unparsed)}"
            )
        elif names := spared[call.deployment] | spared[None]:
            with findings.blaming():
                call.options["prune_except"] = sorted(names.union(texts(call.options.get("prune_except", []))))


def _moved_from(host: Host, deployment: str) -> tuple[str, str] | None:
    """The deployment and the name that the host's instance is to be taken from."""
    given = host.get("instance_moved_from")
    if given is None and host.has("defaults"):
        given = (host.get("defaults", mapping) or {}).get("moved_from")
    source = Options({"moved_from": given}).section("moved_from", read_source, "name")
    return source and (source.deployment or deployment, source.name or host.instance_name())
