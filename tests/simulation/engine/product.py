"""All that the simulation knows of the collection's inside: `MODULE.perform`, and the interface of `Login`.

The code is imported under a name of its own, with the stand-ins, so other tests in the process keep the real thing.
"""

import builtins
import sys
from collections.abc import Callable, Mapping, Sequence
from functools import cache
from importlib import import_module
from importlib.machinery import ModuleSpec, PathFinder, SourceFileLoader
from itertools import count
from pathlib import Path
from types import ModuleType
from typing import Any, NamedTuple, Protocol

from .standins import STAND_INS, this_process

PREFIX = "simulated_collection_"
_numbers = count()


class Session(Protocol):
    """Beside these it has `request`, as keystoneauth's session does."""

    project_id: str
    is_admin: bool

    def endpoint(self, service_type: str) -> str | None: ...


class Place(NamedTuple):
    project_id: str
    project: str
    region: str


class Login:
    cloud_name = "simulated"

    def __init__(self, connection: Any) -> None:
        self.session: Session = this_process().globals[Login]
        self.project_id, self.is_admin = self.session.project_id, self.session.is_admin
        self.api_timeout = float(connection.sdk_options.get("api_timeout", 60))
        self.warnings: list[str] = []  # earlier releases read it
        self._secrets: list[str] = []

    def place(self) -> Place:
        return Place(self.project_id, "simulated", "RegionOne")

    def endpoint(self, service_type: str, _api_version: str | None) -> str | None:
        return self.session.endpoint(service_type)

    def keep_secret(self, secret: str) -> None:
        self._secrets.append(secret)

    def redact(self, message: str) -> str:
        for secret in self._secrets:
            message = message.replace(secret, "********")
        return message


def _import(name: str, scope: Any = None, local: Any = None, fromlist: Sequence[str] = (), level: int = 0) -> object:
    return STAND_INS[name] if not level and name in STAND_INS else __import__(name, scope, local, fromlist, level)


class _Loader(SourceFileLoader):
    def exec_module(self, module: ModuleType) -> None:
        vars(module)["__builtins__"] = {**vars(builtins), "__import__": _import}
        super().exec_module(module)
        if module.__name__.endswith("._cloud.login"):
            vars(module)["Login"] = Login


class _Finder:
    @staticmethod
    def find_spec(name: str, path: Sequence[str] | None, _target: object = None, /) -> ModuleSpec | None:
        spec = PathFinder.find_spec(name, path) if name.startswith(PREFIX) else None
        if spec and spec.origin:
            spec.loader = _Loader(name, spec.origin)
        return spec


sys.meta_path.insert(0, _Finder())


class Product:
    def __init__(self, collection: Path) -> None:
        root = ModuleType(f"{PREFIX}{next(_numbers)}")
        root.__path__ = [str(collection / "plugins")]
        sys.modules[root.__name__] = root
        self._modules: dict[str, Callable[..., dict[str, Any]]] = {
            path.stem: import_module(f"{root.__name__}.modules.{path.stem}").MODULE.perform
            for path in sorted(collection.glob("plugins/modules/[!_]*.py"))
        }

    def perform(self, name: str, params: Mapping[str, Any], session: Session, **modes: bool) -> dict[str, Any]:
        this_process().globals[Login] = session
        return self._modules[name](params, **modes)


@cache
def load(collection: Path) -> Product:
    return Product(collection.resolve())
