"""Makes a class of each test file of tests/integration, so that its tests run with the simulation's fixtures."""

from collections.abc import Iterator, Mapping
from importlib import import_module
from pathlib import Path
from types import FunctionType, ModuleType
from typing import Any

import pytest

from tests.support.runs import ROOT

INTEGRATION = ROOT / "tests/integration"
Fixture: type = type(pytest.fixture(lambda: None, name="any"))


def files() -> dict[str, Path]:
    """By names such as `changes_ladder`, for changes/test_ladder.py."""
    found = sorted(INTEGRATION.rglob("test_*.py"))
    named = {"_".join((*path.parent.relative_to(INTEGRATION).parts, path.stem[5:])): path for path in found}
    assert len(named) == len(found), "two test files have come to one name"
    return named


def imported(path: Path) -> ModuleType:
    return import_module(".".join(path.relative_to(ROOT).with_suffix("").parts))


def fixtures_in(module: ModuleType) -> dict[str, Any]:
    return {name: member for name, member in vars(module).items() if isinstance(member, Fixture)}


def tests_in(module: ModuleType) -> dict[str, Any]:
    """Whatever pytest would collect."""
    members = vars(module).items()
    return {
        name: member
        for name, member in members
        if (name.startswith("test") and callable(member) and not isinstance(member, Fixture))
        or (name.startswith("Test") and isinstance(member, type))
    }


def conftests(path: Path) -> Iterator[ModuleType]:
    """Those that apply to a test file, the outermost first."""
    for folder in reversed(path.relative_to(INTEGRATION).parents):
        if (conftest := INTEGRATION / folder / "conftest.py").exists():
            yield imported(conftest)


def marked(test: FunctionType, marks: list[pytest.Mark]) -> FunctionType:
    """A copy with these marks in place of its own, since the lab's run may share the original."""
    copy = FunctionType(test.__code__, test.__globals__, test.__name__, test.__defaults__, test.__closure__)
    copy.__kwdefaults__ = test.__kwdefaults__
    vars(copy).update(vars(test), pytestmark=marks)
    return copy


def skipping(name: str, reason: str) -> Any:
    """In place of a fixture that only the lab has. Its scope is the widest, so it comes before any that could fail."""
    return pytest.fixture(lambda: pytest.skip(f"lab only: {reason}"), name=name, scope="session")


def _unbound(member: Any) -> Any:
    """So that it takes no `self`."""
    if isinstance(member, Fixture):
        return vars(member)["_fixture_function_marker"](staticmethod(vars(member)["__wrapped__"]))
    return member if isinstance(member, type) else staticmethod(member)


def as_class(name: str, module: ModuleType, members: Mapping[str, Any]) -> type:
    body = {key: _unbound(member) for key, member in members.items()}
    return type(f"Test_{name}", (), {**body, "pytestmark": getattr(module, "pytestmark", [])})
