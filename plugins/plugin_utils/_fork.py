"""Calls a module's work in a fork of Ansible's worker, which spares packing it, starting Python and importing the SDK.

It is a process of its own, so that signals and a task's `timeout:` affect it as they do any module.
"""

from __future__ import annotations

import importlib
import json
import logging
import os
import sys
import traceback
from collections.abc import Callable, Mapping
from contextlib import suppress
from typing import Any

from ..module_utils._cloud.login import import_sdk

Result = dict[str, Any]


def preload_sdk() -> bool:
    """A new interpreter may find an SDK that this one does not, and modules that run elsewhere need none here."""
    with suppress(Exception):
        import_sdk()
        return True
    return False


def call_in_fork(perform: Callable[[], Result], directory: str, environment: Mapping[str, object]) -> Result:
    reader, writer = os.pipe()
    if not (pid := os.fork()):
        try:
            os.close(reader)
            with os.fdopen(writer, "w") as pipe:
                pipe.write(_answer(perform, directory, environment))
        finally:
            os._exit(0)
    os.close(writer)
    with os.fdopen(reader) as pipe:
        answer = pipe.read()
    if status := os.waitstatus_to_exitcode(os.waitpid(pid, 0)[1]):
        return {"failed": True, "msg": f"the module was ended by signal {-status}"}
    return dict(json.loads(answer))


def _answer(perform: Callable[[], Result], directory: str, environment: Mapping[str, object]) -> str:
    try:
        _become_a_module(directory, environment)
        return json.dumps(perform())
    except BaseException:  # noqa: BLE001 - nobody else would see it
        return json.dumps({"failed": True, "msg": f"the module crashed:\n{traceback.format_exc()}"})


def _become_a_module(directory: str, environment: Mapping[str, object]) -> None:
    nowhere = os.open(os.devnull, os.O_RDWR)
    for stream in (0, 1, 2):
        os.dup2(nowhere, stream)
    # The SDK's messages would otherwise reach Ansible's log file.
    logging.disable()
    os.chdir(directory)
    os.environ.update({name: str(value) for name, value in environment.items()})
    # The SDK settles where to look for clouds.yaml on import, and the first place is the working directory.
    importlib.reload(sys.modules["openstack.config.loader"])
