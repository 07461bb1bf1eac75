"""Run a real OpenStack control plane on loopback.

LAB_DIR holds its files, LAB_PORT is its first port, and LAB_PROFILE is plain or production.
"""

import argparse
import os
import shlex
import signal
import subprocess
import sys

from . import lifecycle, processes
from .install import fingerprint
from .layout import DAEMONS, SERVICES, Lab, LabError, lab_directory

INTERRUPTS = (signal.SIGINT, signal.SIGTERM, signal.SIGHUP)
GRACE_SECONDS = 5


def variables(lab: Lab) -> dict[str, str]:
    place = {"LAB_DIR": str(lab.directory), "LAB_PROFILE": lab.profile}
    return {**place, "OS_CLIENT_CONFIG_FILE": str(lab.clouds_file), "OS_CLOUD": "lab"}


def status() -> int:
    lab = Lab.find()
    if not lab:
        print(f"no lab in {lab_directory()}")
        return 1
    healthy = lab.seeded.exists()
    for service in SERVICES:
        pid = processes.pid_of(lab, service)
        state = "down" if not pid else "up" if processes.answers(lab, service) else "not answering"
        healthy = healthy and state == "up"
        print(f"{service:10} {state}" + (f"  {lab.url(service)}  pid {pid}" if pid else ""))
    for daemon in DAEMONS if lab.is_production else ():
        pid = processes.pid_of(lab, daemon)
        healthy = healthy and bool(pid)
        print(f"{daemon:11}" + (f"up  pid {pid}" if pid else "down"))
    if lab.fingerprint != fingerprint():
        print("the lab's sources have changed: `up` will build it anew")
        return 1
    return 0 if healthy else 1


def end(child: subprocess.Popen[bytes]) -> None:
    """A Ctrl-C has reached the child too, so it first gets time to end by itself."""
    for insist in (child.terminate, child.kill):
        try:
            child.wait(GRACE_SECONDS)
        except subprocess.TimeoutExpired:
            insist()


def run(command: list[str]) -> int:
    child = None
    found = Lab.find()
    was_running = bool(found and processes.running(found))
    try:
        with lifecycle.locked():
            lab = lifecycle.up()
        # Credentials for a real cloud must not mix with the lab's.
        inherited = {name: value for name, value in os.environ.items() if not name.startswith("OS_")}
        try:
            child = subprocess.Popen(command, env=inherited | variables(lab))
        except OSError as error:
            raise LabError(f"cannot run {command[0]}: {error.strerror}") from None
        code = child.wait()
        return code if code >= 0 else 128 - code
    finally:
        for number in INTERRUPTS:
            signal.signal(number, signal.SIG_IGN)
        if child:
            end(child)
        if not was_running:
            with lifecycle.locked():
                lifecycle.down()


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="python -m tests.lab", description=__doc__)
    actions = parser.add_subparsers(dest="action", required=True)
    actions.add_parser("up", help="install, start and seed the lab as far as needed, and print its variables")
    actions.add_parser("down", help="stop the lab; the cloud's contents are kept")
    actions.add_parser("status", help="show the services; exit 0 only if all of them answer")
    actions.add_parser("reset", help="go back to the freshly seeded cloud")
    runner = actions.add_parser("run", help="run a command on the lab, then stop the lab unless it was running before")
    runner.add_argument("command", nargs="+", help="the command and its arguments, after --")
    return parser.parse_args()


def main() -> int:
    arguments = parse_arguments()
    for number in INTERRUPTS:
        signal.signal(number, lambda received, _frame: sys.exit(128 + received))
    if arguments.action == "status":
        return status()
    if arguments.action == "run":
        return run(arguments.command)
    with lifecycle.locked():
        if arguments.action == "down":
            lifecycle.down()
        else:
            lab = lifecycle.up() if arguments.action == "up" else lifecycle.reset()
            print("export", *(f"{name}={shlex.quote(value)}" for name, value in variables(lab).items()))
    return 0


if __name__ == "__main__":
    try:
        sys.exit(main())
    except LabError as error:
        sys.exit(f"lab: {error}")
