"""Shortens the start of every run. Ansible's main process loads this file before any of our actions."""

from __future__ import annotations

import gc
import sys
from collections.abc import Sequence
from functools import cache
from importlib.machinery import FileFinder, ModuleSpec, SourceFileLoader

_PRIVATE = tuple(f"{__name__.rpartition('.')[0]}.{folder}._" for folder in ("module_utils", "plugin_utils"))


@cache
def _finder_in(folder: str) -> FileFinder:
    return FileFinder(folder, (SourceFileLoader, [".py"]))


class _Finder:
    """Ansible's loader compiles a collection's code anew in every run. Python's own keeps the bytecode."""

    @staticmethod
    def find_spec(name: str, path: Sequence[str] | None, _target: object = None) -> ModuleSpec | None:
        if not (path and name.startswith(_PRIVATE)):
            return None
        return _finder_in(path[0]).find_spec(name)


sys.meta_path.insert(0, _Finder)
# Imports and results make many objects and few cycles.
gc.set_threshold(100_000)
