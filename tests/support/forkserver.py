"""Run as a script: imports the slow libraries once, then forks a child for each run of a module.

It reads one JSON command a line and answers each with one line. The collection is imported only in the children.
"""

import gc
import importlib
import json
import os
import runpy
import signal
import sys
import syslog
from pathlib import Path
from typing import Any

PRELOADED = ("ansible.module_utils.basic", "keystoneauth1.loading", "openstack", "openstack.connection")


def serve() -> dict[str, Any]:
    """Returns only in a child, with that child's job."""
    for line in sys.stdin:
        command = json.loads(line)
        if "poll" in command:
            pid, status = os.waitpid(command["poll"], os.WNOHANG)
            answer = os.waitstatus_to_exitcode(status) if pid else None
        elif (answer := os.fork()) == 0:
            return dict(command)
        print(json.dumps(answer), flush=True)
    sys.exit()


def run(job: dict[str, Any]) -> None:
    os.chdir(job["directory"])
    for descriptor, name in enumerate((os.devnull, "stdout", "stderr")):
        opened = os.open(name, os.O_RDWR)
        os.dup2(opened, descriptor)
        os.close(opened)
    os.environ.clear()
    os.environ.update(job["env"])
    signal.signal(signal.SIGINT, signal.default_int_handler)  # a background shell job inherits it as ignored
    log = Path("log").open("a", buffering=1)  # noqa: SIM115
    syslog.syslog = lambda *arguments: print(arguments[-1], file=log)
    sys.dont_write_bytecode = False  # or each run would compile the collection
    sys.path.insert(0, job["collections"])
    sys.argv = [job["module"], "arguments.json"]  # every ansible-core reads a module's arguments from such a file
    exec(job["prelude"], {})
    runpy.run_module(job["module"], run_name="__main__", alter_sys=True)


if __name__ == "__main__":
    for library in PRELOADED:
        importlib.import_module(library)
    gc.freeze()
    run(serve())
