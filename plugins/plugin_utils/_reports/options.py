"""From the cleanup role's variables to the module's options, and back to the variables of an approval file."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

from ...module_utils._cleanup.recognisers.registry import TOOLS
from ...module_utils._cleanup.selectors import NAMED_KINDS
from ...module_utils._schema.option import is_blank
from .._ansible import Json
from .._variables import TEMPLATE, is_true

PREFIX = "portkeeper_cleanup_"
_BLANK_IS_NOT_GIVEN = ("select", "exclude", "projects", "all_projects", "min_age", "wait_for_age", "max_deletions")
_BLANK_IS_NOTHING = ("instances", "resources")
_NO_LIMIT = 1_000_000


def module_options(given: Mapping[str, Any], *, is_survey: bool) -> Json:
    """Turn the defined variables, without their prefix, into options. `shared_deployment` is the other roles'."""
    options = {name: given[name] for name in _BLANK_IS_NOT_GIVEN if not is_blank(given.get(name))}
    options |= {name: given[name] or [] for name in _BLANK_IS_NOTHING if name in given}
    if "grace" in given:
        # An unset variable must not mean a deletion without notice. The module refuses empty text.
        options["grace"] = "" if given["grace"] is None else given["grace"]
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
            {"kind": NAMED_KINDS},
            *([{"project_gone": True}, {"project_gone": True, "kind": NAMED_KINDS}] if spans_projects(options) else []),
            *({"made_by": tool} for tool in TOOLS),
        ]
    return options


def spans_projects(options: Mapping[str, Any]) -> bool:
    return "projects" in options or is_true(options.get("all_projects"))


def approval_variables(options: Mapping[str, Any]) -> Json:
    """Return the variables that select the same again. The page adds the ticked IDs, and their number as the limit."""
    return {PREFIX + name: _literal(value) for name, value in options.items() if name != "max_deletions"}


def _literal(value: Any) -> Any:
    """Mark text that looks like a template as `!unsafe`, in the form that Ansible reads from a JSON vars file."""
    if isinstance(value, Mapping):
        return {key: _literal(item) for key, item in value.items()}
    if isinstance(value, list):
        return [_literal(item) for item in value]
    return {"__ansible_unsafe": value} if isinstance(value, str) and TEMPLATE.search(value) else value
