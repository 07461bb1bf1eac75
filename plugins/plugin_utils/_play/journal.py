# mypy: allow-untyped-calls
"""What one use of a role carries from task to task and from batch to batch, each of which has a process of its own."""

from __future__ import annotations

import hashlib
import json
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from ansible import constants
from ansible.playbook.task_include import TaskInclude

from .host import Json


@dataclass
class Journal:
    """It holds results, and never a declaration or a credential. Ansible removes its directory when it ends."""

    path: str
    # The hosts that the play was planned for, and those whose batch has come.
    scope: list[str] = field(default_factory=list)
    seen: list[str] = field(default_factory=list)
    # Why no batch may do anything.
    refusal: str = ""
    deletions: int = 0
    # By host: `changed`, and where they apply `msg` and `instance`.
    outcomes: dict[str, Json] = field(default_factory=dict)
    # For set_stats. What is shared is kept by call, since each batch reports it again.
    plan: Json = field(default_factory=dict)
    shared: dict[str, Json] = field(default_factory=dict)
    actions: list[Json] = field(default_factory=list)
    orphans: list[Json] = field(default_factory=list)
    # For the end of this batch: its hosts, what each asks for, the text to print, and the cleanups to run.
    enrolled: list[str] = field(default_factory=list)
    wishes: dict[str, Json] = field(default_factory=dict)
    texts: list[str] = field(default_factory=list)
    sweeps: list[Json] = field(default_factory=list)

    @classmethod
    def of(cls, task: Any, task_vars: Mapping[str, Any]) -> Journal:
        # Included tasks get new IDs in each batch, so a use of the role is known by where it is written.
        where = [task.get_play()._uuid, task_vars.get(task_vars.get("ansible_loop_var", ""))]
        while task := getattr(task, "_parent", None):
            where += [task.get_path()] if isinstance(task, TaskInclude) else []
        name = "portkeeper-hosts-" + hashlib.sha256(str(where).encode()).hexdigest()
        path = Path(constants.DEFAULT_LOCAL_TMP, name)  # type: ignore[attr-defined]
        return cls(**json.loads(path.read_text())) if path.exists() else cls(str(path))

    def save(self) -> None:
        Path(self.path).write_text(json.dumps(vars(self)))

    def fail(self, hosts: list[str], cause: str) -> None:
        for host in hosts:
            self.outcomes[host] = {"changed": False, **self.outcomes.get(host, {}), "msg": cause}
