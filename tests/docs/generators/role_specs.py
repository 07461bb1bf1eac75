"""The `options` of each role's argument spec.

Ansible holds a role's variables to the types in its spec before any task of ours runs. It would refuse the empty text
of an open survey question as a number or a boolean, split YAML text at its commas, and print a value that it cannot
convert. So only text has its own type here. All else is `raw`, and its description opens with the real one.
"""

import re
import textwrap
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from plugins.module_utils._schema.option import Option
from tests.docs import sources
from tests.docs.sources import ROOT, Json

from .describing import NOTICE, as_yaml, choices_of, element_of, literal, paragraphs, section_of, type_name
from .variables import PREFIX, ROLES, Role

_TYPE_WORDS = {"bool": "A boolean.", "int": "A whole number.", "dict": "A mapping.", "list": "A list."}
_LIST_WORDS = {"str": "A list of texts.", "dict": "A list of mappings."}
# No code of ours checks these before the instances are made.
_CHECKED_BY_ANSIBLE = {("provision", "host_address")}


def files() -> Iterator[tuple[Path, str]]:
    for name, role in ROLES.items():
        path = ROOT / f"roles/{name}/meta/argument_specs.yml"
        by_hand, notice, _ = path.read_text().partition(NOTICE)
        assert notice, f"{path} lacks the line {NOTICE!r}"
        options = {PREFIX + key: _spec(name, variable) for key, variable in role.variables.items()}
        yield path, f"{by_hand}{NOTICE}\n" + textwrap.indent(as_yaml({"options": options}), "    ")


def _spec(role: str, variable: Option[Any]) -> Json:
    kind, element = type_name(variable.type), element_of(variable.type)
    words = _LIST_WORDS.get(type_name(element)) if element else None
    sentences = [words or _TYPE_WORDS.get(kind), *_described(variable)]
    if section_of(variable.type):
        sentences.append(f"It takes the options of O({_in_module(ROLES[role], variable.name)}).")
    if variable.default is not None and not element:
        sentences.append(f"If not given, {literal(variable.default)}.")
    spec: Json = {
        "description": _with_role_links(ROLES[role], variable, " ".join(filter(None, sentences))),
        # Ansible refuses null as text that is required, and our own error says more.
        "type": kind if kind in {"str", "path"} and not variable.required else "raw",
    }
    if (role, variable.name) in _CHECKED_BY_ANSIBLE:
        spec["choices"] = [*choices_of(variable.type), ""]
    if variable.required:
        spec["required"] = True
    if variable.since:
        spec["version_added"] = variable.since
    return spec


def _described(variable: Option[Any]) -> Iterator[str]:
    """The variable's description, then what it accepts."""
    yield from paragraphs(variable)
    choices = choices_of(variable.type)
    if not all(choices.values()):
        yield f"Choices: {', '.join(map(literal, choices))}."
    yield from (f"{literal(choice)}: {meaning}" for choice, meaning in choices.items() if meaning)
    if variable.refuses_blank:
        yield "Empty text is an error."


def _in_module(role: Role, name: str) -> str:
    return f"{sources.PREFIX}{role.module}#module:{name.removeprefix(role.infix)}"


def _with_role_links(role: Role, variable: Option[Any], text: str) -> str:
    """A mention of an option leads to the role's variable for it, or else to the module's documentation."""

    def link(found: re.Match[str]) -> str:
        markup, name, value = found.groups("")
        own = next((key for key in (role.infix + name, name) if key in role.variables and key != variable.name), None)
        return f"{markup}({PREFIX + own if own and markup == 'O' else _in_module(role, name)}{value})"

    return re.sub(r"\b(O|RV)\(([\w.\[\]]+)(=\w+)?\)", link, text)
