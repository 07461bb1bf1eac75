"""A saved plan, for people. It folds what is unchanged or alike, and never what is destroyed."""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from .._base.words import MAX_NAMED, printable, some
from .._kinds.floating_ip.record import FloatingIp
from .._kinds.registry import KINDS
from .._kinds.server.record import LADDER, REBUILD, REPLACE, RESIZE, Server
from .._model.approval import BY_NAME, differences
from .._model.marks import PREFIX
from .._model.plan import drift_advice
from .._model.resource import Json, noun_of

MIN_FOLDED = 4
QUOTAS_SHOWN = 3
# Added to an edit of metadata for --diff alone: by key, the old and the new value.
REVEALED = "revealed"
_KIND_WIDTH = len("security group")
_WHY_DESTROYED = {
    "teardown": "torn down",
    "undeclared": "no longer declared (prune)",
    "expired": "its lease has ended",
}
_WHY_DELETED = {
    "teardown": "torn down",
    "undeclared": "no longer declared",
    "never_ran": "never used",
    "soft_deleted": "soft-deleted before",
    "leftover": "left by an earlier attempt",
    "last_user_gone": "its last user is gone",
    "rollback": "rolled back",
    "replaced": "replaced",
    "readdressed": "its address is given up",
}
_VERBS = {"adopt": "adopted", "release": "no longer ours", "attach": "attached", "detach": "detached"}
_WHY_KEPT = {"keep": "it is set to keep", "borrowed": "it is only borrowed", "shared": "the deployment shares it"}


def plan_text(plan: Json, mood: str, addresses: Mapping[str, str]) -> str:
    """`mood` is Plan or Refused for what is not done, and Done or Failed for what is."""
    plan = plan | ({"failed": []} if mood == "Refused" else {})
    region = f", region {plan['region']}" if plan["region"] else ""
    parts = [
        [f"Deployment {plan['deployment']}, project {plan['project']}{region}"],
        list(_blocks(plan, addresses)),
        list(_totals(plan, mood)),
    ]
    # Anyone in the project can put a line break or an escape sequence into a name.
    return "\n\n".join("\n".join(map(printable, part)) for part in parts if part)


def cleanup_text(result: Json, *, predicted: bool) -> str:
    """Of the cleanup that follows a role's run. What a live server holds is no news."""
    routine = {"server_exists", "deployment_in_use", "managed"}
    kept = [item for item in result.get("kept", ()) if item["reason"] not in routine]
    lines = [_line("-", item["kind"], f"{_name(item)}: {item['detail']}") for item in result.get("deleted", ())]
    lines += [_line("=", item["kind"], f"{_name(item)} stays: {item['detail']}") for item in kept[:MAX_NAMED]]
    lines += [f"    = and {len(kept) - MAX_NAMED} more that stay"] * (len(kept) > MAX_NAMED)
    heading = "The cleanup that would follow:" if predicted else "The cleanup that followed:"
    return "\n".join(map(printable, (heading, *lines))) if lines else ""


def _blocks(plan: Json, addresses: Mapping[str, str]) -> Iterator[str]:
    actions: dict[str | None, list[Json]] = defaultdict(list)
    for action in plan["actions"]:
        actions[action.get("instance")].append(action)
    notes: dict[str | None, list[str]] = defaultdict(list)
    for item in plan["kept"]:
        notes[item["instance"]].append(
            _line("=", item["kind"], f"{_contents(item, item)} stays: {_WHY_KEPT[item['reason']]}")
        )
    for name, lines in notes.items():
        notes[name][MAX_NAMED:] = [f"    = and {len(lines) - MAX_NAMED} more that stay"] * (len(lines) > MAX_NAMED)
    for item in plan["drift"]:
        cause = "differs from what the server booted with" if item["declared"] == "(changed)" else ""
        cause = cause or f"{_show(item['actual'])}, declared {_show(item['declared'])}"
        cause += f" ({drift_advice(item)})"
        notes[item["instance"]].append(_line("!", "drift", f"{_label(item['option'])}: {cause}"))
    for name in plan["failed"]:
        notes[name].append(_line("!", "failed", ""))

    alike: dict[str | tuple[str, ...] | None, list[tuple[str | None, str, list[str]]]] = defaultdict(list)
    for name in sorted({**actions, **notes}, key=bool):
        fate = _fate(name, actions[name])
        lines = [*_action_lines(actions[name], fate), *notes[name]]
        is_unique = not name or any(
            action["action"] == REBUILD or (action["action"] == "delete" and action["reason"] != "rollback")
            for action in actions[name]
        )
        pattern = name if is_unique else tuple(_starred(line, name or "", plan["deployment"]) for line in lines)
        alike[pattern].append((name, f"DESTROYED: {fate}" if fate else addresses.get(name or "", ""), lines))
    for pattern, members in alike.items():
        if isinstance(pattern, tuple) and len(members) >= MIN_FOLDED:
            names = [f"{name} ({remark})" if remark else str(name) for name, remark, _ in members]
            yield from (f"  {len(names)} instances: {some(names)}", *pattern)
            continue
        for name, remark, lines in members:
            yield from (f"  {name or 'shared':<{_KIND_WIDTH + 4}}  {remark}".rstrip(), *lines)


def _starred(line: str, name: str, deployment: str) -> str:
    """With * for the instance's name in the names of its ports, volumes and own group."""
    own_group = f" {deployment}-{name}"
    line = f"{line} ".replace(f"{own_group},", f" {deployment}-*,").replace(f"{own_group} ", f" {deployment}-* ")
    return line[:-1].replace(f" {name}-", " *-")


def _fate(name: str | None, actions: Sequence[Json]) -> str:
    """Why the whole instance goes, if it does."""
    goes = name and not any(a["action"] in {"create", "attach", "detach"} for a in actions)
    lost = (a for a in actions if a["action"] == "delete" and (a["kind"] == Server.kind or a["reason"] != "undeclared"))
    return next((_WHY_DESTROYED.get(action["reason"], "") for action in lost if goes), "")


def _action_lines(actions: Sequence[Json], fate: str) -> Iterator[str]:
    """Finishing what the run makes is part of making it. Deletions come last, in a fixed order."""
    made = {(action["kind"], action["name"]) for action in actions if action["action"] == "create"}
    finishing: dict[tuple[str, str], list[str]] = defaultdict(list)
    shown, order = [], [record.kind for record in KINDS]
    for action in actions:
        if action["action"] == "create" or "id" in action or (action["kind"], action["name"]) not in made:
            shown.append(action)
        elif action["action"] == "update":
            finishing[action["kind"], action["name"]].append(_edits(action))
    last = [a for a in shown if a["action"] == "delete" and a["reason"] != "replaced"]
    last.sort(key=lambda action: (order.index(action["kind"]), action["name"]))
    for action in [a for a in shown if a["action"] != "delete" or a["reason"] == "replaced"] + last:
        sign = {"create": "+", "delete": "-"}.get(action["action"], "~")
        detail = ", ".join(filter(None, (_detail(action), *finishing[action["kind"], action["name"]] * (sign == "+"))))
        reason = f"({_WHY_DELETED[action['reason']]})" if "reason" in action and not fate else ""
        yield _line(sign, action["kind"], f"{detail} {reason}".lstrip())


def in_words(action: Json) -> str:
    """One action, for a sentence."""
    verb = {"create": "add", "delete": "destroy"}.get(action["action"], "change")
    return f"[{action.get('instance', 'shared')}] {verb} {noun_of(action['kind'])} {_detail(action)}".rstrip()


def _detail(action: Json) -> str:
    if action["action"] == "delete":
        return _contents(action, action["before"])
    if action["action"] == "create":
        return _contents(action, action["after"])
    if action["action"] in LADDER:
        return _disruption(action)
    verb = _VERBS.get(action["action"])
    edits = "" if verb else _edits(action)
    if action["action"] == "move":
        verb = "moved from " + action["before"]["mark"].partition(" ")[2]
        edits = ""
    elif action["action"] == "adopt" and action["kind"] == Server.kind:
        edits = _edits(
            {**action, "after": {k: v for k, v in action["after"].items() if k not in {"ports", "primary_ip"}}}
        )
    return ": ".join(filter(None, (_name(action), "; ".join(filter(None, (verb, edits))) or "its marks are updated")))


def _disruption(action: Json) -> str:
    """What forces it, and what it costs."""
    before, after = action["before"], action["after"]
    causes = [
        f"{_label(key)} has changed"
        if after[key] == "(changed)"
        else f"{_label(key)}: {_show(old)} -> {_show(after[key])}"
        for key, old in before.items()
    ]
    causes += ["asked for by name"] * (BY_NAME in after)
    if action["kind"] != Server.kind:
        return f"{_name(action)}: {causes[0]} GiB (grows)"
    disk = f"keeps {after['keeps']}" if "keeps" in after else "LOSES ITS ROOT DISK"
    disk += f"; LOSES {after['loses'].upper()}" if "loses" in after else ""
    costs = {
        RESIZE: "restarts",
        REBUILD: f"is rebuilt, and {disk}",
        REPLACE: f"is REPLACED on the same ports, and {disk}",
    }
    return f"{'; '.join(causes)} ({costs[action['action']]})"


def _name(item: Json) -> str:
    """A server's is that of its block."""
    return (
        ""
        if item["kind"] == Server.kind and item["name"] == item.get("instance")
        else item["name"] or item.get("id", "")
    )


def _contents(item: Json, values: Json) -> str:
    plain = {"size": "{} GiB", "network": "from {}" if item["kind"] == FloatingIp.kind else "on {}", "keep": "to keep"}
    plain |= dict.fromkeys(("address", "fixed_ips", "image", "flavor", "cidr", "policy"), "{}")
    shown = (
        plain[key].format(_show(value)) if key in plain else f"{_label(key)}: {_show(value)}"
        for key, value in sorted(values.items(), key=lambda entry: [*plain, entry[0]].index(entry[0]))
        if (key in plain and value)
        or (key not in {*plain, "ports", "image_id"} and values is not item and _show(value))
    )
    return ", ".join(filter(None, (_name(item), *shown)))


def _edits(action: Json) -> str:
    edits = []
    for key, (taken, given) in differences(action).items():
        if key == "finished":
            edits.append("finishes the work of an earlier run")
        elif key == "metadata":
            values = action.get(REVEALED, {})
            keys = [
                *(
                    f"{name}: {_show(values[name][0])} -> {_show(values[name][1])}" if name in values else f"set {name}"
                    for name in action["after"][key]
                ),
                *(f"remove {name}" for name in sorted(action["before"][key].keys() - action["after"][key].keys())),
            ]
            edits.append(f"metadata: {', '.join(keys)}")
        elif key == "primary_ip" and given == [""]:
            edits.append(f"primary IP: {_show(taken)} -> a new address")
        elif key == "lease":
            edits.append(f"lease: ends {given[0]}" if given and given[0] else "lease: removed")
        elif not isinstance(action["after"][key], (list, dict)):
            edits.append(f"{_label(key)}: {_show(action['before'][key])} -> {_show(action['after'][key])}")
        elif taken or given:
            values = [*(f"+ {_show(value)}" for value in given), *(f"- {_show(value)}" for value in taken)]
            edits.append(f"{_label(key)}: {', '.join(values)}")
    return "; ".join(edits)


def _totals(plan: Json, mood: str) -> Iterator[str]:
    verbs = Counter(action["action"] for action in plan["actions"])
    edited = {action.get("id") for action in plan["actions"] if action["action"] != "create" and "reason" not in action}
    deleted = {action["id"] for action in plan["actions"] if action["action"] == "delete"}
    counts = verbs["create"], len(edited - deleted - {None}), verbs["delete"]
    is_plan = mood in {"Plan", "Refused"}
    words = ("to add", "to change", "to destroy") if is_plan else ("added", "changed", "destroyed")
    total = ", ".join(f"{count} {word}" for count, word in zip(counts, words, strict=True)) if verbs else "no change"
    if wiped := sum(a["action"] == REBUILD and a["kind"] == Server.kind for a in plan["actions"]):
        total += f", {wiped} root disk{'s' * (wiped > 1)} {'to erase' if is_plan else 'erased'}"
    count = plan["unchanged"] if plan["state"] == "present" and (verbs or mood != "Refused") else 0
    unchanged = f" {count} instance{' is' if count == 1 else 's are'} unchanged." if count else ""
    if drifted := len({item["instance"] for item in plan["drift"]} - {None}):
        unchanged += f" {drifted} instance{' has' if drifted == 1 else 's have'} drift."
    yield f"{'Refused, and nothing was done' if mood == 'Refused' else mood}: {total}.{unchanged}"
    costs = Counter(action["action"] for action in plan["actions"] if action["kind"] == Server.kind)
    if disrupted := [
        f"{costs[step]} {f'to {step}' if is_plan else word}"
        for step, word in zip(LADDER, ("resized", "rebuilt", "replaced"), strict=True)
        if costs[step]
    ]:
        yield f"Servers: {', '.join(disrupted)}."
    if plan["undeclared"]:
        yield f"Not declared, and left as it is: {some(plan['undeclared'])}"
    if plan["unresolved"]:
        yield f"Not found yet, and needed for the run: {', '.join(plan['unresolved'])}"
    uses = [(name, q["used"], q["used"] + q["needed"], q["limit"]) for name, q in sorted(plan["quota"].items())]
    fullest = sorted(uses, key=lambda use: -use[2] / max(use[3], 1))[:QUOTAS_SHOWN]
    if fullest and mood != "Failed":
        yield "Quota: " + ", ".join(f"{_label(name)} {old} -> {new} of {limit}" for name, old, new, limit in fullest)


def _line(sign: str, kind: str, detail: str) -> str:
    return f"    {sign} {noun_of(kind):<{_KIND_WIDTH + 3}} {detail}".rstrip()


def _label(key: str) -> str:
    return noun_of(key).replace(":", " ").replace(".", " ")


def _show(value: Any) -> str:
    if isinstance(value, dict):
        return " ".join(f"{key}={_show(item)}" for key, item in value.items()) or "none"
    if isinstance(value, list):
        return " and ".join(_show(item) for item in value if not str(item).startswith(PREFIX)) if value else "none"
    return ("yes" if value else "no") if isinstance(value, bool) else "none" if value in {None, ""} else str(value)
