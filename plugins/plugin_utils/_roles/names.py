"""The names of the roles' variables, as their argument specs list them."""

from __future__ import annotations

from functools import cache
from pathlib import Path

from ansible.module_utils.common.yaml import yaml_load

from ...module_utils._options.instances import INSTANCE_OPTIONS
from .._variables import PREFIX

INSTANCE_PREFIX = PREFIX + "instance_"
# Ansible's main process loads this file, so the specs are read once for all tasks.
_SPECS = {
    path.parents[1].name: yaml_load(path.read_text())["argument_specs"]["main"]
    for path in Path(__file__).parents[3].glob("roles/*/meta/argument_specs.yml")
}


@cache
def variable_names(role: str | None = None) -> set[str]:
    """Return a role's variables without the prefix, or those of all roles, since one vars file serves them all."""
    if role is None:
        return set().union(*map(variable_names, _SPECS))
    names = {name.removeprefix(PREFIX) for name in _SPECS[role]["options"]}
    return names | {f"instance_{option}" for option in INSTANCE_OPTIONS if role.endswith("_hosts")}
