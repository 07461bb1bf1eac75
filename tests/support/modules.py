"""Run the collection's real modules, each in a process of its own."""

import json
import subprocess
import threading
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any, Self

from .cloud import Cloud
from .proxy import Proxy
from .runs import COLLECTIONS, PYTHON, Environment, Outcome, Run, Runner, clean_environment

MODULES = "ansible_collections.portkeeper.openstack.plugins.modules"


class ForkServer:
    """The handle of forkserver.py. Use it as a context manager."""

    def __init__(self, home: Path) -> None:
        self._process = subprocess.Popen(
            [PYTHON, "-I", Path(__file__).with_name("forkserver.py")],
            cwd=home,
            env=clean_environment(home),
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            text=True,
        )
        self._lock = threading.RLock()
        self._exit_codes: dict[int, int | None] = {}

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_exception: object) -> None:
        self._process.communicate()

    def start(self, job: Mapping[str, object]) -> int:
        with self._lock:
            pid: int = self._ask(job)
            self._exit_codes[pid] = None
        return pid

    def poll(self, pid: int) -> int | None:
        with self._lock:
            if self._exit_codes[pid] is None:
                self._exit_codes[pid] = self._ask({"poll": pid})
            return self._exit_codes[pid]

    def _ask(self, command: Mapping[str, object]) -> Any:
        assert self._process.stdin and self._process.stdout
        print(json.dumps(command), file=self._process.stdin, flush=True)
        return json.loads(self._process.stdout.readline())


class ModuleResult(Outcome, Mapping[str, Any]):
    """What the module returned, as a mapping. It is empty if a signal ended the module."""

    def __init__(self, outcome: Outcome, log: str) -> None:
        super().__init__(**vars(outcome))
        self.log = log
        try:
            self.data: dict[str, Any] = json.loads(self.stdout)
        except ValueError:
            # A traceback must never pass for the failure that a test expects.
            assert self.killed, f"the module ended with {self.rc} and without a result:\n{self.output}"
            self.data = {}

    def __getitem__(self, key: str) -> Any:
        assert key in self.data, f"no {key!r} in {self!r}"
        return self.data[key]

    def __contains__(self, key: object) -> bool:
        return key in self.data

    def get(self, key: str, default: Any = None) -> Any:
        return self.data.get(key, default)

    def __iter__(self) -> Iterator[str]:
        return iter(self.data)

    def __len__(self) -> int:
        return len(self.data)

    def __repr__(self) -> str:
        return f"<rc={self.rc} failed={self.failed} changed={self.changed} msg={self.msg!r}>"

    @property
    def failed(self) -> bool:
        return bool(self.data.get("failed")) or self.rc != 0

    @property
    def changed(self) -> bool:
        return bool(self.data.get("changed"))

    @property
    def msg(self) -> str:
        return str(self.data.get("msg", ""))

    @property
    def warnings(self) -> list[str]:
        # From ansible-core 2.19 on, a warning is an object.
        return [item if isinstance(item, str) else item["event"]["msg"] for item in self.data.get("warnings", ())]

    def ok(self) -> Self:
        """Assert that the module succeeded."""
        assert not self.failed, f"the module failed with {self.rc}: {self.msg}\n{self.stderr}"
        return self


class ModuleRunner(Runner[ModuleResult]):
    def __init__(
        self, server: ForkServer, cloud: Cloud, proxy: Proxy, directory: Path, collections: Path = COLLECTIONS
    ) -> None:
        super().__init__(cloud, proxy, directory)
        self._server, self._collections = server, collections

    def __call__(self, name: str, args: Mapping[str, object] | None = None, **options: Any) -> ModuleResult:
        return self.start(name, args, **options).wait()

    def together(self, name: str, *all_args: Mapping[str, object], **options: Any) -> list[ModuleResult]:
        """Run the module once for each set of arguments, all at the same time."""
        runs = [self.start(name, args, **options) for args in all_args]
        return [run.wait() for run in runs]

    def start(
        self,
        name: str,
        args: Mapping[str, object] | None = None,
        *,
        check_mode: bool = False,
        diff: bool = False,
        verbosity: int = 0,
        cloud: Cloud | None = None,
        env: Environment | None = None,
        prelude: str = "",
    ) -> Run[ModuleResult]:
        """`name` is a module of the collection, or a Python module's dotted name. `prelude` is Python to run first."""
        run = Run(self, cloud, env)
        internal = {"check_mode": check_mode, "diff": diff, "verbosity": verbosity, "module_name": name}
        arguments = {**(args or {}), **{f"_ansible_{key}": value for key, value in internal.items()}}
        (run.directory / "arguments.json").write_text(json.dumps({"ANSIBLE_MODULE_ARGS": arguments}))
        (run.directory / "log").touch()
        pid = self._server.start(
            {
                "module": name if "." in name else f"{MODULES}.{name}",
                "collections": str(self._collections),
                "directory": str(run.directory),
                "env": run.env,
                "prelude": prelude,
            }
        )
        return run.started(pid, lambda: self._server.poll(pid))

    def result(self, outcome: Outcome, directory: Path) -> ModuleResult:
        return ModuleResult(outcome, (directory / "log").read_text())
