"""What the user asked of a cleanup."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from .._cloud.service import is_uuid
from .._inputs import MAX_INSTANCES, Options, boolean, deployment_name, duration, instance_names, integer, list_of, text
from .._marks import DEFAULT_DEPLOYMENT
from .._structures import items, looks_like_yaml, mapping, named_items
from .selectors import KINDS, Selector, read_kind, read_selector

OPTION_NAMES = (
    "deployment",
    "instances",
    "select",
    "exclude",
    "resources",
    "min_age",
    "wait_for_age",
    "max_deletions",
    "approved",
    "quotas",
)
DEFAULT_MIN_AGE = 600.0
DEFAULT_MAX_DELETIONS = 100
MAX_SELECTORS = 200


@dataclass(frozen=True, kw_only=True)
class Request:
    """None means no limit. An empty collection lets nothing through."""

    deployment: str | None = None
    instances: frozenset[str] | None = None
    select: tuple[Selector, ...] | None = None
    exclude: tuple[Selector, ...] = ()
    kinds: frozenset[str] = frozenset(KINDS)
    min_age: float = DEFAULT_MIN_AGE
    wait_for_age: bool = False
    max_deletions: int = DEFAULT_MAX_DELETIONS
    approved: frozenset[str] | None = None
    quotas: bool = False

    @property
    def selectors(self) -> tuple[Selector, ...]:
        return (*(self.select or ()), *self.exclude)


def read_request(options: Options) -> Request:
    options.refuse_blank("deployment")
    options.refuse_blank("select")
    options.warn_of_bare_seconds("min_age", 60)
    deployment = options.get("deployment", deployment_name)
    instances = _limit(options, "instances", options.get("instances", _instances, []))
    select = options.sections("select", read_selector, limit=MAX_SELECTORS)
    if select is not None:
        if not items(options.values["select"]):
            options.complain("select", "must not be empty; leave it out to examine only what this collection made")
        if options.given("deployment") or instances is not None:
            options.complain("select", "cannot be combined with deployment or instances")
    kinds = _limit(options, "resources", options.get("resources", list_of(read_kind), []))
    return Request(
        deployment=deployment or (None if instances is None else DEFAULT_DEPLOYMENT),
        instances=instances,
        select=None if select is None else tuple(select),
        exclude=tuple(options.sections("exclude", read_selector, limit=MAX_SELECTORS) or ()),
        kinds=frozenset(KINDS) if kinds is None else kinds,
        min_age=options.get("min_age", duration, DEFAULT_MIN_AGE),
        wait_for_age=options.get("wait_for_age", boolean, False),
        max_deletions=options.get("max_deletions", integer(0, 1_000_000), DEFAULT_MAX_DELETIONS),
        approved=_limit(options, "approved", options.get("approved", _approved, [])),
        quotas=options.get("quotas", boolean, False),
    )


def _limit(options: Options, key: str, values: list[str]) -> frozenset[str] | None:
    """Blank text is an empty list here, since reading it as not given would lift the limit."""
    return None if options.values.get(key) is None else frozenset(values)


def _field(entry: Any, key: str) -> Any:
    """An entry stands for itself, unless it is a mapping or the text of one."""
    if looks_like_yaml(entry):
        entry = mapping(entry)
    if not isinstance(entry, Mapping):
        return entry
    if key not in entry:
        raise ValueError(f"an entry that is a mapping needs the key {key}")
    return entry[key]


def _instances(value: Any) -> list[str]:
    names: list[str] = []
    for entry in named_items(value):
        names += instance_names(_field(entry, "name"))
        if len(names) > MAX_INSTANCES:
            raise ValueError(f"has more names than the limit of {MAX_INSTANCES}")
    return names


def _approved(value: Any) -> list[str]:
    given = [_field(entry, "id") for entry in items(value)]
    ids = [word.lower() for entry in given for word in text(entry, 1_000_000).split()]
    if wrong := next((word for word in ids if not is_uuid(word)), None):
        raise ValueError(f"{wrong[:60]!r} is not an ID; give the IDs or the items of a reviewed plan's deleted")
    return ids
