"""Finds our variables in host_vars and group_vars that another playbook of the user's gets, and this one does not.

Ansible loads such folders only beside the inventory and the playbook that holds the play, and ours are elsewhere.
"""

from __future__ import annotations

import os
import re
from collections.abc import Iterator, Mapping
from contextlib import suppress
from functools import cached_property
from pathlib import Path
from typing import Any

from ansible.errors import AnsibleError

from ...module_utils._base.words import some
from .._ansible import RunningTask, setting, started_playbooks
from .._variables import PREFIX
from .names import variable_names

_FOLDERS = ("host_vars", "group_vars")
_PLAY = re.compile(r"(?m)^(- |  )(hosts|(ansible\.builtin\.)?import_playbook): *\S")


class VarsFolders:
    """The places whose host_vars and group_vars this play gets, and those nearby whose it does not."""

    def __init__(self, role: str, task: RunningTask) -> None:
        self._role, self._play, self._loader = role, task.play, task.loader
        sources = [Path(source).absolute() for source in task.play.sources() if _exists(source)]
        inventories = [source if source.is_dir() else source.parent for source in sources]
        playbooks = [task.loader.get_basedir()] if setting("PLAYBOOK_VARS_ROOT") == "top" else task.search_path()
        self._loaded = [Path(place).resolve() for place in (*inventories, *playbooks)]
        started = [Path(name).parent for name in started_playbooks() if _exists(name)]
        # Elsewhere than beside a playbook, such a folder may be another inventory's.
        nearby = (Path("playbooks"), *(parent for place in inventories for parent in list(place.parents)[:2]))
        self._others = [
            place
            for place in dict.fromkeys(map(Path.resolve, (Path(), *started, *filter(_has_playbook_with_vars, nearby))))
            if place not in self._loaded and _has_vars(place)
        ]

    def unloaded(self, variables: Mapping[str, Any]) -> Iterator[str]:
        """Yield an error for each file that would give the host of these variables another value."""
        if not self._others:
            return
        loaded = {file.resolve() for place in self._loaded for file in self._files(place, variables)}
        for place in self._others:
            for file in self._files(place, variables):
                if file.resolve() not in loaded and (names := self._missed(file, variables)):
                    yield (
                        f"{file} gives {some(names)}, and is not loaded: Ansible reads such a folder only beside the "
                        "inventory, or beside the playbook that holds the play. Move it beside the inventory, or use "
                        f"the role in a playbook in {place}. If the file is not meant for this run, move it away"
                    )

    def _files(self, place: Path, variables: Mapping[str, Any]) -> Iterator[Path]:
        owners = ([variables["inventory_hostname"]], ["all", *variables.get("group_names", ())])
        for folder, names in zip(_FOLDERS, owners, strict=True):
            for name in names:
                yield from map(Path, self._loader.find_vars_files(str(place / folder), name))

    def _missed(self, file: Path, variables: Mapping[str, Any]) -> list[str]:
        # No playbook of this run's could read a file that is broken, or locked by another vault password.
        with suppress(AnsibleError):
            if isinstance(given := self._loader.load_from_file(str(file)), Mapping):
                ours = given.keys() & self._settable
                return sorted(name for name in ours if name not in variables or variables[name] != given[name])
        return []

    @cached_property
    def _settable(self) -> set[str]:
        """The role's variables, less those that the play or the command line gives, which outrank any folder."""
        return {PREFIX + name for name in variable_names(self._role)}.difference(self._play.variables_of(None))


def _exists(name: str) -> bool:
    # A list of hosts may be too long for a path, on which Path would raise.
    return os.path.exists(name)  # noqa: PTH110


def _has_vars(place: Path) -> bool:
    return any(_exists(str(place / folder)) for folder in _FOLDERS)


def _has_playbook_with_vars(place: Path) -> bool:
    for file in place.glob("*.y*ml") if _has_vars(place) else ():
        with suppress(OSError):
            if _PLAY.search(file.read_text(errors="replace")):
                return True
    return False
