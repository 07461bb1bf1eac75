"""The hosts of the inventory, the play and the batch, and which of them declare an instance."""

from __future__ import annotations

from collections.abc import Collection, Mapping
from functools import cached_property
from itertools import dropwhile
from typing import Any

from ....module_utils._options.names import declared_names, deployment_name
from ....module_utils._schema.values import text
from ..._ansible import RunningTask, setting
from ..._host_names import SOURCE_ENDINGS, host_name
from ..._variables import PREFIX, BadVariable, HostVariables
from ..names import INSTANCE_PREFIX

# Registered by the include with which a role begins, and overwritten by the task that reads it, with IS_READ.
_ENTERED = "__portkeeper_entered"
IS_READ = "is_read"
# Set by our playbooks, which spare each host the process that the include would cost.
_WITHOUT_INCLUDE = "__portkeeper_without_include"


class Host(HostVariables):
    """A host's variables, as the declaration of an instance."""

    def deployment(self) -> str | None:
        """Return None for a host that has no deployment, or is taken out with false."""
        if not self.has("deployment") or str(value := self.get("deployment")).strip().lower() == "false":
            return None
        if value is None:
            raise BadVariable(f"{PREFIX}deployment: must not be empty; false takes a host out")
        return str(self.get("deployment", deployment_name))

    def instance_name(self) -> str:
        name = self.get("instance_name", text) if self.has("instance_name") else self.name
        try:
            if declared_names(name) != [literal := name.replace("[{]", "{")]:
                raise ValueError("must not hold a range, since a host is one instance")
        except ValueError as cause:
            raise BadVariable(f"{INSTANCE_PREFIX}name: {cause}") from None
        return str(literal)


class PlayHosts:
    """All hosts by name, as a task that runs once for its batch sees them."""

    def __init__(self, task: RunningTask) -> None:
        self._task, self.play = task, task.play
        self._loaded: dict[str, Host] = {}
        self._of_groups: dict[str, dict[str, Any]] = {}
        self.batch: list[str] = list(task.variables["ansible_play_batch"])
        self.not_failed = set(task.variables["ansible_play_hosts"])
        self.is_limited = bool(task.variables.get("ansible_limit"))

    def __getitem__(self, name: str) -> Host:
        if name not in self._loaded:
            self._loaded[name] = Host(self._task, self.play.variables_of(name))
        return self._loaded[name]

    def hidden_values(self, name: str, variable: str) -> list[Any]:
        """Return, unevaluated, what the host's other groups give a variable that it has from one of its groups."""
        raw = self[name].raw
        groups = ("all", *raw.get("group_names", ()))
        for group in (group for group in groups if group not in self._of_groups):
            self._of_groups[group] = {
                key: value for some in self.play.group_variables(group) for key, value in some.items()
            }
        values = [self._of_groups[group][variable] for group in groups if variable in self._of_groups[group]]
        is_from_a_group = len(values) > 1 and raw[variable] in values and variable not in self._of_the_play
        return [value for value in values if value != raw[variable]] if is_from_a_group else []

    @cached_property
    def _of_the_play(self) -> Collection[str]:
        return self.play.variables_of(None).keys()

    @cached_property
    def entered(self) -> list[str]:
        """The hosts of the batch that have entered the role. A `when` may have kept others out."""
        if self._task.variables.get(_WITHOUT_INCLUDE):
            return [name for name in self.batch if self._task.passes_conditions(dict(self[name].raw))]
        results = {name: self[name].raw.get(_ENTERED) for name in self.batch}
        return [name for name, got in results.items() if got and not any(map(got.get, ("skipped", "failed", IS_READ)))]

    @cached_property
    def later(self) -> list[str]:
        """The hosts of the batches to come. Under `order: shuffle` that cannot be told, so it is all others."""
        names, batch = self.play.hosts(), set(self.batch)
        if self.play.order != "shuffle":
            names = names[max((index for index, name in enumerate(names) if name in batch), default=len(names)) :]
        return [name for name in names if name in self.not_failed and name not in batch]

    def deployment_of(self, name: str) -> str | None:
        """Return the deployment in which the host declares an instance, if it declares one."""
        if name in setting("LOCALHOST") or not self[name].has("deployment") or not self.is_listed(name):
            return None
        host = self[name]
        deployment = host.deployment()
        if not deployment or host.has("instance_name"):
            return deployment
        if instance := self.running_instance(name):
            # The user's entry only adds variables to a host that is named after its instance.
            return None if name.startswith(host_name(instance)) else deployment
        if name.endswith(f".{deployment}") and any(map(_is_our_source, self.play.parsed_sources())):
            raise BadVariable(
                "its name is like those that the inventory plugin gives, so it may not be meant as an instance's; "
                "set portkeeper_instance_name, or portkeeper_deployment: false"
            )
        return deployment

    def running_instance(self, name: str) -> Mapping[str, Any] | None:
        """Return the instance that our inventory plugin or our add_host has put under this name."""
        instance = self.play.inventory_variable(name, "portkeeper")
        return instance if isinstance(instance, Mapping) and {"name", "deployment"} <= instance.keys() else None

    def is_listed(self, name: str) -> bool:
        """Whether anything but our inventory plugin and our add_host has supplied the host."""
        if not self.running_instance(name):
            return True
        first = self.play.inventory_variable(name, "inventory_file")
        return bool(first) and (not _is_our_source(first) or name in self._listed_after_the_plugin)

    @cached_property
    def _listed_after_the_plugin(self) -> set[str]:
        # Ansible records only the first source of a host, so the later ones are parsed again.
        later = dropwhile(lambda source: not _is_our_source(source), self.play.parsed_sources())
        try:
            return self.play.hosts_listed_in([source for source in later if not _is_our_source(source)])
        except LookupError as error:
            advice = "put that before the plugin's file"
            raise BadVariable(f"it cannot be told whether {error.args[0]} lists it; {advice}") from None


def _is_our_source(path: str) -> bool:
    return path.endswith(SOURCE_ENDINGS)
