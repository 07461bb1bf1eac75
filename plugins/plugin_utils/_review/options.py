"""From the cleanup role's variables to the module's options, and back to the variables of an approval file."""

from __future__ import annotations

import re
from collections.abc import Mapping
from typing import Any

from ...module_utils._cleanup.recognisers.registry import TOOLS
from ...module_utils._schema.reading import is_blank
from ...module_utils._schema.values import boolean

Json = dict[str, Any]

PREFIX = "portkeeper_cleanup_"
_BLANK_IS_NOT_GIVEN = ("select", "exclude", "projects", "all_projects", "min_age", "wait_for_age", "max_deletions")
_BLANK_IS_NOTHING = ("instances", "resources")
_NO_LIMIT = 1_000_000
_TEMPLATE = re.compile(r"\{[{%#]|^#jinja2:")


def module_options(given: Mapping[str, Any], *, is_survey: bool) -> Json:
    """`given` has the variables that are defined, without their prefix. `shared_deployment` is the other roles'."""
    options = {name: given[name] for name in _BLANK_IS_NOT_GIVEN if not is_blank(given.get(name))}
    options |= {name: given[name] or [] for name in _BLANK_IS_NOTHING if name in given}
    if not is_blank(given.get("deployment")):
        options["deployment"] = given["deployment"]
    if is_survey:
        options = _with_survey_defaults(options)
    if not options.keys() & {"deployment", "select"} and given.keys() & {"deployment", "shared_deployment"}:
        # The module refuses empty text, where null would examine every deployment.
        options["deployment"] = given.get("shared_deployment") or ""
    return options


def _with_survey_defaults(given: Json) -> Json:
    options = {"max_deletions": _NO_LIMIT, **({} if "projects" in given else {"all_projects": True}), **given}
    if not options.keys() & {"select", "deployment", "instances"}:
        options["select"] = [
            {"server_gone": True},
            {"server_gone": True, "kind": "floating_ip"},
            *([{"project_gone": True}] if spans_projects(options) else []),
            *({"made_by": tool} for tool in TOOLS),
        ]
    return options


def spans_projects(options: Mapping[str, Any]) -> bool:
    try:
        return "projects" in options or boolean(options.get("all_projects", False))
    except ValueError:  # the module says what is wrong with it
        return False


def approval_variables(options: Mapping[str, Any]) -> Json:
    """What selects the same resources again. The page adds the ticked IDs, and their number as the limit."""
    return {PREFIX + name: _literal(value) for name, value in options.items() if name != "max_deletions"}


def _literal(value: Any) -> Any:
    """Ansible templates what it reads from a vars file. This is `!unsafe` in its JSON."""
    if isinstance(value, Mapping):
        return {key: _literal(item) for key, item in value.items()}
    if isinstance(value, list):
        return [_literal(item) for item in value]
    return {"__ansible_unsafe": value} if isinstance(value, str) and _TEMPLATE.search(value) else value
