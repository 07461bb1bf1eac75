"""The AWX surveys. A question's type, choices, bounds and default are those of its variable."""

import json
from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple

from plugins.module_utils._schema.option import Option
from plugins.module_utils._schema.values import Value
from tests.docs.sources import ROOT, Json

from .describing import choices_of, section_of, type_name
from .variables import PREFIX, ROLES

_LINE, _PAGE = 10_000, 1_000_000


class Question(NamedTuple):
    variable: str
    title: str
    hint: str
    # Beside the variables that are required or have a default.
    required: bool = False
    # For a variable without a default that refuses an empty answer: the answer that is the same as leaving it out.
    default: str | None = None


_DEPLOYMENT = Question(
    "deployment", "Deployment", "The name under which the instances are kept, without space, slash or comma."
)
_LIMIT = Question("limit", "Act only on", "Names or patterns, such as: web-*, db-1. A single * means all.", default="*")
_UNPROTECT = Question("unprotect", "Protected instances that may be removed", "Exact names, between commas.")
# By role, the survey's description and questions.
SURVEYS = {
    "provision": (
        "Create or update instances with their ports.",
        [
            _DEPLOYMENT,
            Question(
                "instances",
                "Instances",
                "Names on separate lines or between commas, ranges such as worker-[01:20], or a YAML list.",
                required=True,
            ),
            Question("defaults", "Common options", "YAML, such as: {image: debian-12, flavor: small, ports: [app]}"),
            Question(
                "managed_security_groups",
                "Security groups to manage",
                "YAML, such as: [{name: web, rules: [{protocol: tcp, port: 443}]}]",
            ),
            Question(
                "on_failure",
                "If an instance fails",
                "Remove that instance, remove all that this job made, or keep it for debugging.",
            ),
            Question(
                "on_drift",
                "If a server differs from its declaration",
                "Fail, warn, or go as far as to resize, rebuild or replace it. The last two erase its root disk.",
            ),
            Question(
                "prune",
                "Remove instances that are not listed",
                "With true, the deployment's other instances are deleted.",
            ),
            _LIMIT,
            Question(
                "max_deletions",
                "Most instances to destroy",
                "A number, unlimited, or default, which refuses to prune half of the deployment or more. A plan "
                "that destroys more changes nothing.",
            ),
            _UNPROTECT,
            Question(
                "protect",
                "Protect the instances",
                "true refuses their later removal, and false lifts that. If empty, each stays as it is declared "
                "or stored.",
            ),
            Question(
                "ignore_changes", "Options to set only at creation", "Between commas, such as: security_groups, image"
            ),
        ],
    ),
    "teardown": (
        "Remove instances with all that they own.",
        [
            _DEPLOYMENT,
            Question(
                "instances",
                "Instances",
                "Names on separate lines or between commas. Leave it empty only to remove everything.",
            ),
            Question(
                "all",
                "Remove the whole deployment",
                "With true, everything in the deployment is deleted, whatever is listed.",
            ),
            _LIMIT,
            Question(
                "max_deletions",
                "Most instances to destroy",
                "A number, or unlimited. A plan that destroys more changes nothing.",
            ),
            _UNPROTECT,
        ],
    ),
    "cleanup": (
        "Delete orphaned ports, security groups, floating IPs and trunks.",
        [
            Question(
                "cleanup_select",
                "What to examine",
                "YAML, such as: [{server_gone: true}]. If empty, only what this collection made.",
            ),
            Question("cleanup_exclude", "What to keep in any case", "YAML, such as: [{name: vip-*}]"),
            Question(
                "cleanup_min_age",
                "Least age",
                "Keep what changed less than this long ago, such as 2h or 7d. If empty, 10m for what this "
                "collection made and 1d for all else.",
            ),
            Question(
                "cleanup_max_deletions",
                "Most deletions",
                "A plan with more unmarked resources than this deletes nothing.",
            ),
        ],
    ),
}


def files() -> Iterator[tuple[Path, str]]:
    for role, (description, questions) in SURVEYS.items():
        spec = [_question(question, ROLES[role].variables[question.variable]) for question in questions]
        survey = {"name": role.capitalize(), "description": description, "spec": spec}
        yield ROOT / f"awx/{role}-survey.json", json.dumps(survey, indent=2) + "\n"


def _question(question: Question, variable: Option[Any]) -> Json:
    kind, default = variable.type, question.default or variable.default
    required = question.required or variable.required or default is not None
    assert required or not variable.refuses_blank, f"{variable.name}: an open question would be an error"
    choices = ["false", "true"] if kind.name == "bool" else list(choices_of(kind))
    answers: Json
    # Without a default, a list of choices could not be left open.
    if choices and default is not None:
        form, answers, default = "multiplechoice", {"choices": choices}, str(default).lower()
    elif type_name(kind) == "int" and isinstance(kind, Value) and kind.bounds:
        form, answers = "integer", {"min": kind.bounds[0], "max": kind.bounds[1]}
    elif section_of(kind):
        form, answers = "textarea", {"min": int(required), "max": _PAGE}
    else:
        form, answers = (
            "text",
            {"min": int(required), "max": kind.limit if kind.name == "str" and kind.limit else _LINE},
        )
    return {
        "variable": PREFIX + variable.name,
        "question_name": question.title,
        "question_description": question.hint,
        "type": form,
        "required": required,
        **answers,
        **({} if default is None else {"default": default}),
    }
