"""Reads the options of orphan_port_cleanup."""

from __future__ import annotations

import re
from collections.abc import Mapping
from typing import Any

from .._base.words import glob
from .._cleanup.recognisers.registry import TOOLS
from .._cleanup.request import DEFAULT_MAX_DELETIONS, OTHERS_MIN_AGE, OWN_MIN_AGE, CleanupRequest
from .._cleanup.selectors import BLOCKED_KINDS, SWEPT_KINDS, Selector
from .._model.marks import DEFAULT_DEPLOYMENT
from .._model.resource import is_uuid
from .reading import (
    MAX_INSTANCES,
    Options,
    boolean,
    choice,
    deployment_name,
    duration,
    instance_names,
    integer,
    list_of,
    text,
)
from .structures import items, looks_like_yaml, mapping, named_items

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
    "approved_for",
    "quotas",
    "projects",
    "all_projects",
)
MAX_SELECTORS = 200
MAX_PROJECTS = 10_000
_KEYS = (
    *("made_by", "server_gone", "project_gone", "blocking", "kind"),
    *("name", "description", "tag", "network", "subnet", "security_group"),
)
_SAVED_APPROVAL, _SAVED_PLACE = "portkeeper_cleanup_approved", "portkeeper_cleanup_approved_for"
_PLACE_KEYS = ("keystone", "region", "project_id")


def read_request(options: Options) -> CleanupRequest:
    options.refuse_blank("deployment")
    options.refuse_blank("select")
    options.refuse_blank("projects")
    options.refuse_bare_seconds("min_age", 60)
    deployment = options.get("deployment", deployment_name)
    instances = _limit(options, "instances", options.get("instances", _instances, []))
    select = options.sections("select", read_selector, limit=MAX_SELECTORS)
    if select is not None:
        if not items(options.values["select"]):
            options.complain("select", "must not be empty; leave it out to examine only what this collection made")
        if options.given("deployment") or instances is not None:
            options.complain("select", "cannot be combined with deployment or instances")
    kinds = _limit(options, "resources", options.get("resources", list_of(read_kind), []))
    min_age = options.get("min_age", duration)
    approved, saved_place = options.get("approved", _approved) or ([], {})
    request = CleanupRequest(
        deployment=deployment or (None if instances is None else DEFAULT_DEPLOYMENT),
        instances=instances,
        select=None if select is None else tuple(select),
        exclude=tuple(options.sections("exclude", read_selector, limit=MAX_SELECTORS) or ()),
        kinds=frozenset(SWEPT_KINDS) if kinds is None else kinds,
        own_min_age=OWN_MIN_AGE if min_age is None else min_age,
        others_min_age=OTHERS_MIN_AGE if min_age is None else min_age,
        wait_for_age=options.get("wait_for_age", boolean, False),
        max_deletions=options.get("max_deletions", integer(0, 1_000_000), DEFAULT_MAX_DELETIONS),
        approved=_limit(options, "approved", approved),
        approved_for=options.section("approved_for", _read_place) or saved_place,
        quotas=options.get("quotas", boolean, False),
        projects=tuple(options.get("projects", _projects, [])),
        all_projects=options.get("all_projects", boolean, False),
    )
    if request.all_projects and request.projects:
        options.complain("projects", "cannot be combined with all_projects")
    if request.is_across_projects and request.wait_for_age:
        options.complain("wait_for_age", "cannot be combined with projects or all_projects")
    if not request.is_across_projects and any(selector.project_gone for selector in request.select or ()):
        options.complain("select", "project_gone needs all_projects, or the deleted projects' IDs in projects")
    return request


def _projects(value: Any) -> list[str]:
    """An empty list would fall back to the token's project, where nothing has to be approved."""
    references = list_of(text)(value)
    if not references or len(references) > MAX_PROJECTS:
        raise ValueError(f"must name 1 to {MAX_PROJECTS} projects; leave it out to examine the token's")
    return references


def _limit(options: Options, key: str, values: list[str]) -> frozenset[str] | None:
    """Blank text is an empty list here, since reading it as not given would lift the limit."""
    return None if options.values.get(key) is None else frozenset(values)


def _field(entry: Any, key: str) -> Any:
    """An entry stands for itself, unless it is a mapping. Text is not read as YAML again: it may be a name."""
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


def _read_place(options: Options) -> dict[str, str]:
    return {key: value for key in _PLACE_KEYS if (value := options.get(key, text))}


def _approved(value: Any) -> tuple[list[str], dict[str, str]]:
    """The IDs, and if they come as the saved file, what it says of the place of the review."""
    entries, place = items(value), {}
    if len(entries) == 1 and isinstance(entries[0], Mapping) and _SAVED_APPROVAL in entries[0]:
        entries, place = items(entries[0][_SAVED_APPROVAL]), mapping(entries[0].get(_SAVED_PLACE, {}))
    given = [_field(entry, "id") for entry in entries]
    ids = [word.lower() for entry in given for word in text(entry, 1_000_000).split()]
    if wrong := next((word for word in ids if not is_uuid(word)), None):
        raise ValueError(f"{wrong[:60]!r} is not an ID; give the IDs or the items of a reviewed plan's deleted")
    return ids, {key: text(place[key]) for key in _PLACE_KEYS if place.get(key)}


def read_kind(value: Any) -> str:
    word = re.sub(r"[\s-]", "_", str(value).strip().lower()).removesuffix("s")
    if word not in SWEPT_KINDS:
        raise ValueError(f"must be one of {', '.join(SWEPT_KINDS)}, or its plural, not {value!r}")
    return word


def read_selector(options: Options) -> Selector:
    if not options.values:
        raise ValueError("is empty, and would match everything; give it one of " + ", ".join(_KEYS))
    for key in _KEYS:
        # Skipping a blank key would make the entry match more.
        if not options.given(key) and key in options.values:
            options.complain(key, "must not be empty")
    return Selector(
        where=options.where,
        made_by=options.get("made_by", _tool),
        server_gone=options.get("server_gone", _only_true, False),
        project_gone=options.get("project_gone", _only_true, False),
        blocking=options.get("blocking", _blocked),
        kind=options.get("kind", read_kind),
        name=options.get("name", _pattern),
        description=options.get("description", _pattern),
        tag=options.get("tag", _pattern),
        network=options.get("network", text),
        subnet=options.get("subnet", text),
        security_group=options.get("security_group", text),
    )


def _blocked(value: Any) -> tuple[str, str]:
    named = mapping(value) if isinstance(value, Mapping) or looks_like_yaml(value) else {}
    if len(named) != 1 or not named.keys() <= {*BLOCKED_KINDS}:
        raise ValueError(f"must be a mapping with one of the keys {', '.join(BLOCKED_KINDS)}, as {{network: ci}}")
    ((kind, reference),) = named.items()
    return kind, text(reference)


def _pattern(value: Any) -> re.Pattern[str]:
    return glob(text(value))


def _tool(value: Any) -> str:
    return choice(*TOOLS)(re.sub(r"[\s-]", "_", text(value)))


def _only_true(value: Any) -> bool:
    if not boolean(value):
        raise ValueError("can only be true; leave it out to match either way")
    return True
