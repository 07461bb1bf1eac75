# mypy: allow-untyped-calls
"""The adapter to ansible-core: the only module that uses its underscore attributes and its internal modules.

ansible-core may change these in any release, so this is the file to check against a new one.
"""

from __future__ import annotations

import gc
import hashlib
import json
import os
from collections.abc import Callable, Iterator, Mapping
from functools import cached_property
from pathlib import Path
from typing import Any

from ansible import constants, context
from ansible.inventory.manager import IGNORED, InventoryManager
from ansible.parsing.mod_args import ModuleArgsParser
from ansible.playbook.task import Task
from ansible.playbook.task_include import TaskInclude
from ansible.plugins.action import normal
from ansible.plugins.inventory import BaseInventoryPlugin, Cacheable, Constructable
from ansible.plugins.loader import lookup_loader
from ansible.utils.path import unfrackpath
from ansible.utils.unsafe_proxy import wrap_var
from ansible.vars.plugins import get_vars_from_inventory_sources, get_vars_from_path

Json = dict[str, Any]

_DEFAULT_INVENTORY = "/etc/ansible/hosts"


def setting(name: str) -> Any:
    """Return a value of Ansible's configuration, such as DEFAULT_LOCAL_TMP."""
    return getattr(constants, name)


def change_default(name: str, value: object) -> None:
    """Change a value of Ansible's configuration for this run, unless the user has set it."""
    if constants.config.get_config_value_and_origin(name)[1] == "default":
        setattr(constants, name, value)


def temporary_file(purpose: str, key: object) -> Path:
    """Name a file that all processes of this run find by the key, and that Ansible removes when it ends."""
    digest = hashlib.sha256(json.dumps(key, sort_keys=True, default=str).encode()).hexdigest()
    return Path(setting("DEFAULT_LOCAL_TMP"), f"portkeeper-{purpose}-{digest}")


def started_playbooks() -> list[str]:
    return list(context.CLIARGS.get("args") or ())


def as_data(value: Any) -> Any:
    """Mark a value so that Ansible never evaluates text in it as a template."""
    return wrap_var(value)


class TaskAction(normal.ActionModule):
    """The base of our action plugins, which see their task only as a RunningTask."""

    def perform(self, task: RunningTask) -> Json:
        raise NotImplementedError

    def run(self, tmp: str | None = None, task_vars: Json | None = None) -> Json:
        # This is a forked worker, in which a search for cycles would copy the parent's pages.
        gc.set_threshold(500_000)
        return self.perform(RunningTask(self, task_vars or {}))


class _NestedAction(normal.ActionModule):
    environment: Json

    def _compute_environment_string(self, raw_environment_out: Json | None = None) -> str:
        # Setting the task's keyword would only add to what it inherits.
        if raw_environment_out is not None:
            raw_environment_out.update(self.environment)
        return str(self._connection._shell.env_prefix(**self.environment))


class RunningTask:
    """A task that Ansible is running for one host, with that host's variables."""

    def __init__(self, action: Any, variables: Json) -> None:
        self._action, self._task = action, action._task
        self.variables = variables
        self.args: Json = self._task.args
        self.check_mode, self.diff, self.no_log = bool(self._task.check_mode), self._task.diff, self._task.no_log
        self.loader = action._loader

    @cached_property
    def play(self) -> RunningPlay:
        return RunningPlay(self._task)

    def for_module(self, name: str, args: Json, environment: Json, *, check_mode: bool) -> RunningTask:
        """Make a task that runs this module over the same connection."""
        action, task = self._action, self._task.copy(exclude_tasks=True)
        task.action, task.args, task.check_mode, task.diff = name, dict(args), check_mode, self.diff
        nested = _NestedAction(
            task, action._connection, action._play_context, self.loader, action._templar, action._shared_loader_obj
        )
        nested.environment = environment
        return RunningTask(nested, self.variables)

    def execute(self) -> Json:
        """Run the task's module in Ansible's usual way."""
        return dict(normal.ActionModule.run(self._action, None, self.variables))

    @property
    def runs_on_controller(self) -> bool:
        """Whether the module would run on the controller, now, and as this user."""
        connection = self._action._connection
        return connection.transport == "local" and not (connection.become or self._task.async_val)

    def interpreter(self) -> Any:
        delegate = self._task.delegate_to
        variables = self.variables["ansible_delegated_vars"][delegate] if delegate else self.variables
        given = variables.get("ansible_python_interpreter", "")
        # The usual value, for which a worker need not start Jinja.
        if given == "{{ ansible_playbook_python }}":
            return variables["ansible_playbook_python"]
        return self._action._templar.template(given)

    def environment(self) -> Json:
        found: Json = {}
        self._action._compute_environment_string(found)
        return found

    def templater(self, variables: Mapping[str, Any]) -> Callable[[Any], Any]:
        """Return a function that evaluates the templates in a value with these variables."""
        return self._action._templar.copy_with_new_env(available_variables=variables).template  # type: ignore[no-any-return]

    def inherited(self, keyword: str) -> list[Any]:
        """Return `module_defaults` or `environment` unevaluated. The task's own are evaluated for its host."""
        value = self._task._parent._get_parent_attribute(keyword)
        return value if isinstance(value, list) else []

    @cached_property
    def written_args(self) -> Json:
        source = self._task.get_ds()
        return ModuleArgsParser(source, self._task.collections).parse()[1] if source else {}

    def written_keyword(self, keyword: str) -> list[Any]:
        """Return a keyword as it is written on the task, and on each block, include and play around it."""
        sources = (part.get_ds() for part in (self._task.get_play(), *self._enclosing()))
        return [source.get(keyword) for source in sources if isinstance(source, Mapping)]

    def include_paths(self) -> list[str]:
        """Return the file and line of each include that has led to the task."""
        return [part.get_path() for part in self._enclosing() if isinstance(part, TaskInclude)]

    def loops(self) -> list[Any]:
        """Return the task and the includes around it, where they loop. Each has Ansible's keywords as attributes."""
        return [part for part in self._enclosing() if isinstance(part, Task) and part.loop is not None]

    def lookup(self, name: str, terms: list[Any]) -> list[Any]:
        plugin = lookup_loader.get(name, loader=self.loader, templar=self._action._templar)
        return list(plugin.run(terms=terms, variables=self.variables))

    def search_path(self) -> list[str]:
        return list(self._task.get_search_path())

    @property
    def precedes_validation(self) -> bool:
        """For a task of a role's dependency: whether Ansible goes on to check that role's arguments."""
        return all(role._should_validate for role in (self._task.get_dep_chain() or [])[-1:])

    @property
    def is_rescued(self) -> bool:
        """Whether a block around the task has a `rescue:` section, which may read its failure."""
        return any(getattr(part, "rescue", None) for part in self._enclosing())

    def passes_conditions(self, variables: Json) -> bool:
        """Whether the task's `when`, with all that it inherits, holds with these variables."""
        if not self._task.when:
            return True
        templar = self._action._templar.copy_with_new_env(available_variables=variables)
        if hasattr(templar, "evaluate_conditional"):  # since 2.19
            return all(map(templar.evaluate_conditional, self._task.when))
        return bool(self._task.evaluate_conditional(templar, variables))

    def hide_source(self) -> None:
        """Keep Ansible from quoting the task's YAML beside its failure. That is ours, and the mistake is not in it."""
        self._task._ds = None

    def _enclosing(self) -> Iterator[Any]:
        part = self._task
        while part:
            yield part
            part = getattr(part, "_parent", None)


class RunningPlay:
    """The play of a task, and its inventory."""

    def __init__(self, task: Any) -> None:
        self._task, self._play, self._manager = task, task.get_play(), task.get_variable_manager()
        self._inventory = self._manager._inventory
        self.id, self.strategy, self.order = self._play._uuid, self._play.strategy, self._play.order

    @property
    def ends_the_run(self) -> bool:
        """Whether it is the one play of a playbook of ours that was started last, so that no task follows the role."""
        file, last = Path(self._play.get_path().rpartition(":")[0]).resolve(), started_playbooks()[-1:]
        is_ours = file.parent == Path(__file__).resolve().parents[2] / "playbooks"
        names = {f"portkeeper.openstack.{name}" for name in (file.name, file.stem)}
        return is_ours and any(name in names or Path(name).resolve() == file for name in last)

    @property
    def is_the_whole_run(self) -> bool:
        """Whether it is such a play, for one host, and no playbook came before it."""
        return self.ends_the_run and len(started_playbooks()) == len(self.hosts_without_limit()) == 1

    def hosts(self) -> list[str]:
        """Return the hosts of all batches, in the order in which they run."""
        hosts = self._inventory.get_hosts(self._play.hosts, ignore_restrictions=True, order=self.order)
        return [host.name for host in hosts]

    def hosts_without_limit(self) -> list[str]:
        hosts = self._inventory.get_hosts(self._play.hosts, ignore_limits=True, ignore_restrictions=True)
        return [host.name for host in hosts]

    def inventory_hosts(self) -> list[str]:
        return list(self._inventory.hosts)

    def variables_of(self, host: str | None) -> Json:
        """Return the variables that the task would have for this host, or for None those that belong to no host."""
        found = None if host is None else self._inventory.get_host(host)
        return self._manager.get_vars(play=self._play, host=found, task=self._task, **self._host_lists)  # type: ignore[no-any-return]

    @cached_property
    def _host_lists(self) -> dict[str, list[str]]:
        """Ansible would otherwise make these anew for each host's variables."""
        known = self._manager.get_vars(play=self._play)
        return {"_hosts": known["ansible_play_batch"], "_hosts_all": known["ansible_play_hosts_all"]}

    def inventory_variable(self, host: str, name: str) -> Any:
        """Return what an inventory source or add_host has set on the host itself."""
        return self._inventory.get_host(host).vars.get(name)

    def group_variables(self, name: str) -> list[Json]:
        """Return what the inventory and each group_vars folder set for a group, before any other group hides it."""
        group, loader = self._inventory.groups[name], self._task.get_loader()
        places = [loader.get_basedir()] if setting("PLAYBOOK_VARS_ROOT") == "top" else self._task.get_search_path()
        beside_playbooks = (get_vars_from_path(loader, place, [group], "task") for place in places)
        return [
            group.get_vars(),
            get_vars_from_inventory_sources(loader, self.sources(), [group], "task"),
            *beside_playbooks,
        ]

    def sources(self) -> list[str]:
        return [source for source in self._inventory._sources if source]

    def parsed_sources(self) -> list[str]:
        return [source for source in self._inventory._inventory.processed_sources if source]

    def unparsed_sources(self) -> list[str]:
        given = [source for source in self.sources() if source != _DEFAULT_INVENTORY or Path(source).exists()]
        paths = (source if "," in source else unfrackpath(source, follow=False) for source in given)
        return [file for path in paths for file in _inventory_files(path) if file not in self.parsed_sources()]

    def hosts_listed_in(self, sources: list[str]) -> set[str]:
        """Parse these sources again, without the others. One that fails is raised as a LookupError."""
        alone = InventoryManager(self._task.get_loader(), parse=False)
        for source in sources:
            if not alone.parse_source(source, cache=True):
                raise LookupError(source)
        return set(alone.hosts)


def _inventory_files(source: str) -> Iterator[str]:
    # A list of hosts may be too long for a path, on which Path would raise.
    if not os.path.isdir(source):  # noqa: PTH112
        yield source
        return
    for path in sorted(Path(source).iterdir()):
        if not IGNORED.search(os.fsencode(path.name)):
            yield from _inventory_files(str(path))


class InventoryPlugin(BaseInventoryPlugin, Constructable, Cacheable):
    """The base of our inventory plugin."""

    inventory: Any

    def read_file(self, path: str) -> Json:
        return dict(self._read_config_data(path))

    def cached(self, key: str, read: Callable[[], str], *, refresh: bool) -> str:
        text = None if refresh else self._cache.get(key)
        if text is None:
            text = self._cache[key] = read()
        return str(text)

    def evaluate(self, expression: str, variables: Json) -> Any:
        return self._compose(expression, as_data(variables))

    def construct(self, host: str) -> None:
        """Apply the options `compose`, `groups` and `keyed_groups` to a host."""
        strict = self.get_option("strict")
        self._set_composite_vars(self.get_option("compose"), self.inventory.hosts[host].get_vars(), host, strict)
        self._add_host_to_composed_groups(self.get_option("groups"), {}, host, strict)
        self._add_host_to_keyed_groups(self.get_option("keyed_groups"), {}, host, strict)
