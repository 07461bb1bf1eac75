"""Says what is wrong with a YAML example: a playbook, tasks, a vars file, an inventory file or a module's options."""

import re
from collections.abc import Iterator
from typing import Any

import yaml

from .parsers import inventory_parser, module_parser
from .sources import PREFIX, Json, documented, everything

Problems = Iterator[str]

# Top-level keys of other programs' files: clouds.yaml, requirements.yml and execution-environment.yml.
OTHER_FILES = {"clouds", "collections", "dependencies"}
# What a template stands for, where "1" would not do.
STAND_INS: Json = {
    **dict.fromkeys(("address", "ip_address", "remote_ip_prefix"), "192.0.2.1"),
    **{key: {} for key in ("auth", "metadata", "scheduler_hints", "approved_plan")},
    **{key: [] for key in ("approved", "from", "exclude", "managed_ports", "security_group_rules", "rules", "volumes")},
    "defaults": {"image": "1", "flavor": "1", "ports": ["1"]},
    "select": [{"name": "1"}],
    "state": "present",
    "public_key": "ssh-ed25519 AAAAC3NzaC1lZDI1NTE5AAAAIAABAgMEBQYHCAkKCwwNDg8QERITFBUWFxgZGhscHR4f",
}
_INCOMPLETE = re.compile(
    r"(image|flavor|ports): is required$|from: is required|"
    r"give this or instances|needs an explicit deployment|deployment: is required"
)
_TEMPLATE = re.compile(r"\{\{.*?\}\}", re.DOTALL)


class TextLoader(yaml.SafeLoader):
    """Reads !vault and !unsafe as text."""


TextLoader.add_multi_constructor("!", lambda _loader, _tag, node: node.value)


def problems_in(example: str) -> list[str]:
    names = {item.name for item in everything()}
    problems = [
        f"{PREFIX}{n} does not exist"
        for n in re.findall(rf"(?<!group/){re.escape(PREFIX)}(\w+)", example)
        if n not in names
    ]
    for document in yaml.load_all(example, TextLoader):
        problems += _document(_without_templates(document))
    return problems


def _without_templates(value: Any, key: str = "") -> Any:
    if isinstance(value, dict):
        return {name: _without_templates(item, str(name)) for name, item in value.items()}
    if isinstance(value, list):
        return [_without_templates(item, key) for item in value]
    if isinstance(value, str) and _TEMPLATE.search(value):
        return STAND_INS.get(re.sub("^portkeeper_(cleanup_|instance_)?", "", key), _TEMPLATE.sub("1", value))
    return value


def _document(document: Any) -> Problems:
    if isinstance(document, list) and all(isinstance(entry, dict) and _is_step(entry) for entry in document):
        yield from _anywhere(document)
    elif not isinstance(document, dict):
        yield "is neither a playbook, tasks nor a mapping; put it under the key of its option"
    elif document.get("plugin") == PREFIX + "instances":
        yield from inventory_parser().problems(document)
    elif document.keys() & {"module_defaults", "vars", "all"} or any(key.startswith("portkeeper") for key in document):
        yield from _anywhere(document)
    elif not document.keys() & OTHER_FILES:
        likeliest = max(documented("module"), key=lambda name: len(module_parser(name).names & document.keys()))
        yield from _module(likeliest, document, whole=False)


def _is_step(entry: Json) -> bool:
    """A play or a task. Examples call modules by their full names."""
    return any(key in {"hosts", "block"} or key.count(".") == 2 for key in entry)


def _anywhere(value: Any, *, whole: bool = True) -> Problems:
    if isinstance(value, list):
        for item in value:
            yield from _anywhere(item)
    elif isinstance(value, dict):
        yield from _variables({key: item for key, item in value.items() if str(key).startswith("portkeeper_")})
        for key, item in value.items():
            name = str(key).removeprefix(PREFIX)
            if name in documented("module"):
                yield from _module(name, item or {}, whole=whole)
            elif key == f"group/{PREFIX}all":
                yield from (problem for name in documented("module") for problem in _module(name, item, whole=False))
            else:
                yield from _anywhere(item, whole=key != "module_defaults")


def _module(name: str, options: Json, *, whole: bool) -> list[str]:
    if name == "instance_with_ports" and not whole and not options.keys() & {"name", "instances", "state"}:
        # Instance options are read only when there is an instance.
        options = {**options, "name": "example"}
    problems = module_parser(name).problems(options)
    return [f"{name}: {problem}" for problem in problems if whole or not _INCOMPLETE.search(problem)]


def _variables(variables: Json) -> Problems:
    """The roles' specs say which exist. The modules to which the roles hand them say whether the values are right."""
    offered = [item for role in documented("role").values() for item in role.options.items()]
    specs = dict(sorted(offered, key=lambda item: "choices" in item[1]))
    for key, value in variables.items():
        if key not in specs and not key.startswith(("portkeeper_result", "portkeeper_instance_")):
            yield f"{key}: no role has this variable"
        elif value not in specs.get(key, {}).get("choices", [value]):
            yield f"{key}: {value!r} is not one of its choices"

    def options_for(module: str, prefix: str) -> Json:
        names = (name for name in module_parser(module).names if prefix + name in variables)
        return {name: variables[prefix + name] for name in names}

    instances = options_for("instance_with_ports", "portkeeper_")
    if instances.get("deployment") is False:
        del instances["deployment"]
    own = {key.removeprefix("portkeeper_instance_"): value for key, value in variables.items()}
    if entry := {option: value for option, value in own.items() if option not in variables}:
        instances["instances"] = [{"name": "host", **entry}]
    if "expired" in instances:
        instances["state"] = "absent"
    yield from _module("instance_with_ports", instances, whole={"deployment", "instances", "defaults"} <= {*instances})
    yield from _module("orphan_port_cleanup", options_for("orphan_port_cleanup", "portkeeper_cleanup_"), whole=True)
