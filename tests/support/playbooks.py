"""Run the real ansible-playbook, or any other command, against a test's project."""

import json
import subprocess
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, Self

from tests.compatibility.releases import COLLECTION

from .cloud import Cloud
from .proxy import Proxy
from .runs import COLLECTIONS, ROOT, Environment, Outcome, Run, Runner

SETTINGS = {
    "ANSIBLE_COLLECTIONS_PATH": str(COLLECTIONS),
    "ANSIBLE_LOCALHOST_WARNING": "false",
    "ANSIBLE_INVENTORY_UNPARSED_WARNING": "false",
    "ANSIBLE_NOCOLOR": "true",
    "ANSIBLE_PIPELINING": "true",
}


class CommandResult(Outcome):
    @property
    def failed(self) -> bool:
        return self.rc != 0

    def ok(self) -> Self:
        """Assert that the command succeeded."""
        assert not self.failed, f"the command ended with {self.rc}:\n{self.output}"
        return self

    def __repr__(self) -> str:
        return f"<rc={self.rc} output={self.output[-2000:]!r}>"


class PlaybookRunner(Runner[CommandResult]):
    def __init__(self, cloud: Cloud, proxy: Proxy, directory: Path, collections: Path = COLLECTIONS) -> None:
        super().__init__(cloud, proxy, directory)
        self._collections = collections

    def __call__(
        self, playbook: str | Path, variables: Mapping[str, object] | None = None, *flags: str, **options: Any
    ) -> CommandResult:
        return self.start(playbook, variables, *flags, **options).wait()

    def start(
        self, playbook: str | Path, variables: Mapping[str, object] | None = None, *flags: str, **options: Any
    ) -> Run[CommandResult]:
        """`playbook` is a name in playbooks/, such as `provision`, or a path, absolute or from the repository."""
        own = (self._collections / COLLECTION).resolve() / "playbooks" / f"{playbook}.yml"
        variables_file = self.directory / f"variables-{len(self.runs)}.json"
        variables_file.write_text(json.dumps(variables or {}))
        path = own if own.exists() else ROOT / playbook
        return self.start_command(["ansible-playbook", path, "--extra-vars", f"@{variables_file}", *flags], **options)

    def command(self, *command: str | Path, **options: Any) -> CommandResult:
        """Run ansible, ansible-inventory, molecule or the like in the same surroundings."""
        return self.start_command(command, **options).wait()

    def start_command(
        self,
        command: Sequence[str | Path],
        *,
        cloud: Cloud | None = None,
        env: Environment | None = None,
        cwd: Path | None = None,
    ) -> Run[CommandResult]:
        run = Run(self, cloud, {**SETTINGS, "ANSIBLE_COLLECTIONS_PATH": str(self._collections), **(env or {})})
        run.env.setdefault("ANSIBLE_HOME", str(run.directory / ".ansible"))
        run.env.setdefault("ANSIBLE_REMOTE_TEMP", str(run.directory / ".ansible/tmp"))
        with (run.directory / "stdout").open("w") as stdout, (run.directory / "stderr").open("w") as stderr:
            process = subprocess.Popen(
                command, cwd=cwd or run.directory, env=run.env, stdin=subprocess.DEVNULL, stdout=stdout, stderr=stderr
            )
        return run.started(process.pid, process.poll)

    def result(self, outcome: Outcome, directory: Path) -> CommandResult:
        return CommandResult(**vars(outcome))
