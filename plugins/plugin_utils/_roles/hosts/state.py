"""What one use of a role carries from task to task and from batch to batch, each of which has a process of its own."""

from __future__ import annotations

import json
from dataclasses import dataclass, field
from pathlib import Path

from ..._ansible import Json, RunningTask, temporary_file


@dataclass
class PlayState:
    """A temporary file that holds results, and never a declaration or a credential."""

    path: str
    # The hosts that the play was planned for, and those whose batch has come.
    scope: list[str] = field(default_factory=list)
    seen: list[str] = field(default_factory=list)
    # Why no batch may do anything.
    refusal: str = ""
    # The hosts in whose variables its cause is.
    blamed: list[str] = field(default_factory=list)
    deletions: int = 0
    # By host: `changed`, and where they apply `msg`, `instance`, and the key of its call in `shared`.
    outcomes: dict[str, Json] = field(default_factory=dict)
    # For later jobs. What is shared is kept by call, since each batch reports it again.
    plan: Json = field(default_factory=dict)
    shared: dict[str, Json] = field(default_factory=dict)
    actions: list[Json] = field(default_factory=list)
    orphans: list[Json] = field(default_factory=list)
    # For the end of this batch: its hosts, how each is to be reached, the text to print, and the cleanups.
    entered: list[str] = field(default_factory=list)
    access: dict[str, Json] = field(default_factory=dict)
    # The facts of the hosts that the run leaves out.
    others: list[Json] = field(default_factory=list)
    texts: list[str] = field(default_factory=list)
    cleanups: list[Json] = field(default_factory=list)

    @classmethod
    def of(cls, task: RunningTask) -> PlayState:
        # Included tasks get new IDs in each batch, so a use of the role is known by where it is written.
        item = task.variables.get(task.variables.get("ansible_loop_var", ""))
        path = temporary_file("hosts", str([task.play.id, item, task.include_paths()]))
        return cls.read(path) if path.exists() else cls(str(path))

    @classmethod
    def read(cls, path: Path) -> PlayState:
        return cls(**json.loads(path.read_text()))

    def save(self) -> None:
        Path(self.path).write_text(json.dumps(vars(self)))

    def fail(self, hosts: list[str], cause: str) -> None:
        for host in hosts:
            self.outcomes[host] = {"changed": False, **self.outcomes.get(host, {}), "msg": cause}
