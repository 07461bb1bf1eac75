"""Writes a declaration as a vars file or an inventory. Text from the cloud stays text."""

from __future__ import annotations

import re
import textwrap
from collections.abc import Iterable, Iterator
from typing import Any

from .._base.words import as_host_name, printable
from .._importing.contents import Declaration
from .._model.resource import Json

_WIDTH = 120
# An inventory has these already.
_RESERVED = {"all", "ungrouped", "localhost", "127.0.0.1"}


def vars_file(declaration: Declaration) -> str:
    variables = {"deployment": declaration.deployment, "defaults": declaration.defaults, **declaration.shared}
    parts = [*_heading(declaration), _yaml(_prefixed("", variables)), "portkeeper_instances:\n"]
    for options, notes in declaration.instances:
        parts += [_comments(notes, 2), _yaml([options["name"] if len(options) == 1 else options], 2)]
    return "".join(parts) + _ending(declaration)


def inventory(declaration: Declaration) -> str:
    """A host's metadata replaces its group's whole, since Ansible does the merging."""
    hosts = {entry.options["name"]: as_host_name(entry.options["name"]) for entry in declaration.instances}
    hosts |= {name: f"%{ord(host[0]):02X}{host[1:]}" for name, host in hosts.items() if host in _RESERVED}
    group = re.sub(r"\W|^(?=\d)", "_", declaration.deployment, flags=re.ASCII)
    group += "_hosts" * (group in {*_RESERVED, *hosts.values()})
    variables = _prefixed("", {"deployment": declaration.deployment, **declaration.shared})
    variables |= _prefixed("instance_", declaration.defaults)
    parts = [*_heading(declaration), _yaml({group: {"vars": variables}}), "  hosts:\n"]
    for options, notes in declaration.instances:
        host = hosts[options["name"]]
        own = {key: value for key, value in options.items() if (key, value) != ("name", host)}
        if "metadata" in own:
            own["metadata"] = declaration.defaults.get("metadata", {}) | own["metadata"]
        parts += [_comments(notes, 4), _yaml({host: _prefixed("instance_", own)}, 4)]
    return "".join(parts) + _ending(declaration)


def _heading(declaration: Declaration) -> Iterator[str]:
    yield "---\n"
    yield _comments(["Imported. Provisioning it adopts what it declares. Take adopt out once that is done."])
    yield _comments(declaration.notes)


def _ending(declaration: Declaration) -> str:
    lines = (_comments([f"- {item}"]) for item in declaration.skipped)
    return "\n# Not managed by this file:\n" + "".join(lines) if declaration.skipped else ""


def _prefixed(prefix: str, options: Json) -> Json:
    return {f"portkeeper_{prefix}{key}": value for key, value in options.items()}


def _comments(notes: Iterable[str], indent: int = 0) -> str:
    lines = (line for note in notes for line in textwrap.wrap(printable(note), _WIDTH - indent - 2))
    return "".join(f"{' ' * indent}# {line}\n" for line in lines)


def _yaml(value: Any, indent: int = 0) -> str:
    import yaml

    class Dumper(yaml.SafeDumper):
        def ignore_aliases(self, data: Any) -> bool:
            return True

        def increase_indent(self, flow: bool = False, indentless: bool = False) -> None:
            super().increase_indent(flow, False)

    def text(dumper: yaml.SafeDumper, data: str) -> yaml.Node:
        tag = "!unsafe" if re.search(r"\{[{%#]|^#jinja2:", data) else "tag:yaml.org,2002:str"
        return dumper.represent_scalar(tag, data, None if data.isprintable() else '"')

    Dumper.add_representer(str, text)
    # A part of a reply is a mapping of a class of its own.
    Dumper.add_multi_representer(dict, Dumper.represent_dict)
    node = Dumper(None, default_flow_style=None, sort_keys=False).represent_data(value)  # type: ignore[arg-type]
    for block in (node, *(item[1] if isinstance(item, tuple) else item for item in node.value)):
        if isinstance(block, yaml.CollectionNode) and block.value:
            block.flow_style = False
    written = yaml.serialize(node, Dumper=Dumper, allow_unicode=True, width=_WIDTH - indent)
    return "".join(" " * indent + line + "\n" for line in written.removesuffix("\n").split("\n"))
