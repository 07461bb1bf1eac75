"""Projects that processes borrow from the lab, one process at a time, and that last from run to run."""

import contextlib
import fcntl
import itertools
import secrets
from collections.abc import Iterator
from pathlib import Path

from tests.lab.layout import SERVICES, Lab, LabError, lab_directory
from tests.lab.processes import running
from tests.lab.projects import create_project

from .cloud import Cloud
from .janitor import Janitor


def running_lab() -> Lab:
    lab = Lab.find()
    if not lab or not lab.seeded.exists() or len(running(lab)) < len(SERVICES):
        raise LabError(f"no lab is running in {lab_directory()}; set LAB_DIR, or start one: python -m tests.lab up")
    return lab


class Project:
    def __init__(self, lab: Lab, slot: Path) -> None:
        name_file, clouds_file = slot / "name", slot / "clouds.yaml"
        if not name_file.exists():
            # A new name each time, so that an interrupted attempt is not in the way.
            name = f"{slot.name}-{secrets.token_hex(3)}"
            create_project(lab, name, clouds_file)
            name_file.write_text(name)
        self._cloud = Cloud(lab, name_file.read_text(), clouds_file)
        self._janitor = Janitor(self._cloud, slot / "seeded.json")

    def fresh(self) -> Cloud:
        """Wipe the project back to its seeded state, and return its member's session."""
        self._janitor.wipe()
        return self._cloud

    def empty(self) -> Cloud:
        """As a new user's project is: without a network or a router."""
        self._janitor.wipe()
        self._janitor.empty()
        return self._cloud


@contextlib.contextmanager
def lease(lab: Lab, prefix: str = "test") -> Iterator[Project]:
    for number in itertools.count():
        slot = lab.data / "projects" / f"{prefix}-{number}"
        slot.mkdir(parents=True, exist_ok=True)
        with (slot / "lock").open("a") as lock:
            try:
                fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
            except BlockingIOError:
                continue
            yield Project(lab, slot)
            return
