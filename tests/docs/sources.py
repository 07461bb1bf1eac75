"""The documentation that plugins and roles carry. It is read without Ansible, whose version would show in it."""

import ast
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any

import yaml

ROOT = Path(__file__).resolve().parents[2]
PREFIX = "portkeeper.openstack."
PLUGIN_DIRECTORIES = {"module": "modules", "inventory": "inventory", "filter": "filter"}

Json = dict[str, Any]


@dataclass(frozen=True)
class Documented:
    kind: str
    name: str
    path: Path
    documentation: Json
    examples: str = ""
    returns: Json | None = None

    @property
    def fragments(self) -> list[str]:
        return list(self.documentation.get("extends_documentation_fragment", ()))

    @property
    def options(self) -> Json:
        """Its own, and those of this collection's fragments."""
        shared = (fragment(name, self.path.parents[2])["options"] for name in self.fragments if name.startswith(PREFIX))
        return {key: option for some in (*shared, self.documentation["options"]) for key, option in some.items()}


def _constants(path: Path) -> dict[str, str]:
    return {
        ast.unparse(node.targets[0]): node.value.value
        for node in ast.walk(ast.parse(path.read_text()))
        if isinstance(node, ast.Assign) and isinstance(node.value, ast.Constant) and isinstance(node.value.value, str)
    }


@cache
def fragment(name: str, root: Path = ROOT) -> Json:
    file, _, part = name.removeprefix(PREFIX).partition(".")
    constants = _constants(root / f"plugins/doc_fragments/{file}.py")
    return dict(yaml.safe_load(constants[part.upper() or "DOCUMENTATION"]))


@cache
def documented(kind: str, root: Path = ROOT) -> dict[str, Documented]:
    """The public plugins of a kind, or the roles, by name."""
    if kind == "role":
        found = [_role(path) for path in root.glob("roles/*/meta/argument_specs.yml")]
    else:
        found = [_plugin(kind, path) for path in root.glob(f"plugins/{PLUGIN_DIRECTORIES[kind]}/[a-z]*.py")]
    return {item.name: item for item in sorted(found, key=lambda item: item.name)}


def everything(root: Path = ROOT) -> list[Documented]:
    return [item for kind in (*PLUGIN_DIRECTORIES, "role") for item in documented(kind, root).values()]


def _plugin(kind: str, path: Path) -> Documented:
    constants = _constants(path)
    documentation, returns = (yaml.safe_load(constants.get(name, "")) for name in ("DOCUMENTATION", "RETURN"))
    return Documented(kind, path.stem, path, documentation, constants["EXAMPLES"].strip(), returns)


def _role(path: Path) -> Documented:
    return Documented("role", path.parents[1].name, path, yaml.safe_load(path.read_text())["argument_specs"]["main"])
