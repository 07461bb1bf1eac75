"""Ansible's loader compiles a collection's code anew in every run. Python's own keeps the bytecode."""

from __future__ import annotations

import sys
from collections.abc import Sequence
from importlib.machinery import FileFinder, ModuleSpec, SourceFileLoader

_PRIVATE = tuple(f"{__name__.rpartition('.')[0]}.{folder}._" for folder in ("module_utils", "plugin_utils"))


class _Finder:
    @staticmethod
    def find_spec(name: str, path: Sequence[str] | None, _target: object = None) -> ModuleSpec | None:
        if not (path and name.startswith(_PRIVATE)):
            return None
        return FileFinder(path[0], (SourceFileLoader, [".py"])).find_spec(name)


sys.meta_path.insert(0, _Finder)
