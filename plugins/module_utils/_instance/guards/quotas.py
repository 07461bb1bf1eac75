"""Refuses a provision that has no room: an address is taken, or a quota is too low."""

from __future__ import annotations

from collections import Counter
from collections.abc import Sequence

from ..._base.errors import Problems
from ..._engine.facts import Facts
from ..._kinds.key_pair.record import KeyPair
from ..._kinds.port.clashes import clash_questions, refuse_clashes
from ..._kinds.server.preflight import MEMBERS_OF
from ..._kinds.server.record import MEMBER_QUOTA, METADATA_QUOTA
from ..._model.resource import Quota
from ..._planning.draft import Draft
from ..._planning.questions import DEFAULT_QUOTAS, QUOTA_USE

# With unified limits, Nova shows 0 for a limit that nobody has registered, and may not enforce it.
_ZERO_IF_UNREGISTERED = {"instances", "cores", "ram", "key_pairs", "server_groups", MEMBER_QUOTA, METADATA_QUOTA}


def check_room(facts: Facts, plans: Sequence[Draft], problems: Problems) -> dict[str, tuple[Quota, int]]:
    """Refuse a taken address and a quota that is too low. Return the quotas that are drawn on."""
    # What one instance frees may come too late for another, so it counts for that instance alone.
    needs = sum((+plan.needs for plan in plans), Counter[str]())
    # A replacement draws again on what it frees, which a project that is over its quota may not.
    redrawn = [(plan, name) for plan in plans if plan.later for name in plan.needs]
    growing = [p for p in plans if p.later or p.metadata_items > len(p.server.metadata if p.server else ())]
    names = {*needs, *(name for _, name in redrawn), *([METADATA_QUOTA] if growing else [])}
    groups = {name: name.removeprefix(MEMBERS_OF) for name in names if name.startswith(MEMBERS_OF)}
    question = QUOTA_USE.about(frozenset([*names, *([MEMBER_QUOTA] if groups else [])]))
    facts.require(*([question] if names else []), *clash_questions(plans))
    refuse_clashes(facts, plans)
    shown = dict(facts[question] if names else {})
    if "key_pairs" in shown:
        shown["key_pairs"] = Quota(len(plans[0].state.all(KeyPair)), shown["key_pairs"].limit)
    titles, members = {}, shown.pop(MEMBER_QUOTA, Quota(0, -1))
    for name, group_id in groups.items():
        group = plans[0].catalog.known_server_group(group_id)
        shown[name] = Quota(len(group.members) if group else 0, members.limit)
        titles[name] = f"{MEMBER_QUOTA} of {plans[0].label(group_id)}"
    for plan, name in redrawn:
        if name in shown and not needs[name] and 0 <= shown[name].limit < shown[name].used + plan.needs[name]:
            use = f"{shown[name].used} of {shown[name].limit} are in use, so the new server would be refused"
            plan.complain("on_drift", f"the quota for {titles.get(name, name)} is too low: {use}")
    at_stake = {name for _, name in redrawn}
    quotas = {
        name: quota
        for name, quota in shown.items()
        if quota.limit > 0 or (quota.limit == 0 and name in names and (name in at_stake or _is_enforced(facts, name)))
    }
    for name, quota in quotas.items():
        if needs[name] and quota.limit < quota.used + needs[name]:
            use = f"{quota.used} of {quota.limit} are in use, and this task needs {needs[name]} more"
            problems.add(None, f"the quota for {titles.get(name, name)} is too low: {use}")
    for plan in growing if METADATA_QUOTA in quotas else ():
        if (limit := quotas[METADATA_QUOTA].limit) < plan.metadata_items:
            use = f"a server may have {limit} keys, and with ours this one needs {plan.metadata_items}"
            plan.complain("metadata", f"the quota for {METADATA_QUOTA} is too low: {use}")
    return {name: (quota, needs[name]) for name, quota in quotas.items() if needs[name] and name not in groups}


def _is_enforced(facts: Facts, name: str) -> bool:
    """Of a limit of 0. One that differs from the default was set for this project. Any other is left to Nova."""
    name = MEMBER_QUOTA if name.startswith(MEMBERS_OF) else name
    return name not in _ZERO_IF_UNREGISTERED or bool(facts[DEFAULT_QUOTAS].get(name))
