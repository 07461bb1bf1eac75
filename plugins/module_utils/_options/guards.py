"""The task's guards. A wrong or empty value is an error, since reading it as left out would turn the guard off."""

from __future__ import annotations

import json
from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from .._model.approval import VERSION, Approval, checksum
from .._model.connection import Place
from .._planning.request import Guards
from .._schema.option import Option, Options, declare
from .._schema.values import Value, integer, texts, word
from .names import exact_names, expanded

NO_LIMIT = "unlimited"
# For a survey, which cannot leave a question out.
DEFAULT_LIMIT = "default"
_COUNT = integer(0, 1_000_000)
_PLAN_AGAIN = "plan again, and give that plan unchanged"


def _approval(value: Any) -> Approval:
    try:
        plan = json.loads(value) if isinstance(value, str) else value
    except (ValueError, RecursionError):
        raise ValueError(f"is damaged: it is not JSON; {_PLAN_AGAIN}") from None
    if plan in ({}, []):
        return Approval()
    if not isinstance(plan, Mapping) or "version" not in plan:
        raise ValueError("is damaged, or not a plan: it has no version; give the value that a run returned as plan")
    if str(plan["version"]) != str(VERSION):
        version = str(plan["version"])[:20]
        raise ValueError(f"has the unknown version {version}, and this release reads {VERSION}; {_PLAN_AGAIN}")
    if plan.get("checksum") != checksum(plan):
        raise ValueError(f"is damaged: it does not match its checksum; {_PLAN_AGAIN}")
    return Approval(plan["actions"], Place(plan["project_id"], plan["project"], plan["region"]), plan["declaration"])


APPROVED_PLAN = Option(
    "approved_plan",
    Value(_approval, name="dict"),
    """The RV(plan) of an earlier run, as a value or as JSON. This run then does nothing that the plan does not hold.
    Empty text, like an empty mapping, approves nothing.

    A plan that is damaged, of an unknown version, or for another project, region or declaration is refused before any
    write, and so is a run that needs more or other work. Less work is fine.""",
    blank_means={},
    since="1.1.0",
)


def _patterns(patterns: tuple[str, ...]) -> tuple[str, ...] | None:
    if not patterns:
        raise ValueError("matches no instance, since it is empty; * matches all")
    return None if patterns == ("*",) else patterns


def _most(value: Any) -> int | None:
    if word(value) in {NO_LIMIT, DEFAULT_LIMIT}:
        return None
    try:
        return _COUNT(value)
    except ValueError as cause:
        raise ValueError(f"{cause}; {NO_LIMIT} turns it off") from None


GUARD_OPTIONS = declare(
    Option(
        "limit",
        texts.then(expanded).then(_patterns),
        """Act only on the instances that match, with their full declarations. In a pattern, C(*) stands for any text
        and C(?) for one character, and ranges work as in O(instances).

        Of what is shared, only what they use is changed. O(prune) then takes only instances that match. A pattern that
        matches nothing is an error, and so is an empty value. V(*) alone is no limit.""",
        refuses_blank=True,
        since="1.1.0",
    ),
    Option(
        "max_deletions",
        replace(_COUNT.parsed_by(_most), also=(NO_LIMIT, DEFAULT_LIMIT)),
        """The most instances whose server or used volumes one run may destroy. A server that never ran does not count.
        Any other floating IP that is released counts as one. A larger plan writes nothing and fails, also in check
        mode, and is returned in RV(actions).

        A number, or V(unlimited). With V(default), only the cap of O(prune) applies. Empty text is an error.""",
        default=DEFAULT_LIMIT,
        refuses_blank=True,
        since="1.1.0",
    ),
    Option(
        "unprotect",
        exact_names,
        "The exact names of instances, and of what is shared, that O(protect) does not guard in this run.",
        since="1.1.0",
    ),
    APPROVED_PLAN,
)


def read_guards(options: Options) -> Guards:
    parsed = options.read_all(GUARD_OPTIONS)
    approval = parsed.pop("approved_plan", None)
    is_counted = options.given("max_deletions") and word(options.values["max_deletions"]) != DEFAULT_LIMIT
    return Guards(**parsed, approval=approval, caps_prune=not (is_counted or approval))
