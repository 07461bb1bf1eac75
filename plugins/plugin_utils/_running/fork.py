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
from concurrent.futures import ThreadPoolExecutor

from ...module_utils._cloud.login import import_sdk
from .._ansible import Json


def preload_sdk() -> bool:
    """Import the SDK if that is possible. A new interpreter may find one all the same, and so may another machine."""
    # On a stack of its own. Ansible's is so deep by now that CPython would map and unmap memory for thousands of calls.
    with ThreadPoolExecutor(1) as thread:
        return thread.submit(import_sdk).exception() is None


def call_in_fork(perform: Callable[[], Json], directory: str, environment: Mapping[str, object]) -> Json:
    reader, writer = os.pipe()
    if not (pid := os.fork()):
        try:
            os.close(reader)
            with os.fdopen(writer, "w") as pipe:
                pipe.write(_result_as_json(perform, directory, environment))
        finally:
            os._exit(0)
    os.close(writer)
    with os.fdopen(reader) as pipe:
        answer = pipe.read()
    if status := os.waitstatus_to_exitcode(os.waitpid(pid, 0)[1]):
        return {"failed": True, "msg": f"the module was ended by signal {-status}"}
    return dict(json.loads(answer))


def _result_as_json(perform: Callable[[], Json], directory: str, environment: Mapping[str, object]) -> str:
    try:
        _set_up_process(directory, environment)
        return json.dumps(perform())
    except BaseException:  # noqa: BLE001 - nobody else would see it
        return json.dumps({"failed": True, "msg": f"the module crashed:\n{traceback.format_exc()}"})


def _set_up_process(directory: str, environment: Mapping[str, object]) -> None:
    nowhere = os.open(os.devnull, os.O_RDWR)
    for stream in (0, 1, 2):
        os.dup2(nowhere, stream)
    # The SDK's messages would otherwise reach Ansible's log file.
    logging.disable()
    os.chdir(directory)
    os.environ.update({name: str(value) for name, value in environment.items()})
    # The SDK settles where to look for clouds.yaml on import, and the first place is the working directory.
    importlib.reload(sys.modules["openstack.config.loader"])
