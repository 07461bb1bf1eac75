"""The options of orphan_port_cleanup."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from .._base.words import span
from .._cleanup.request import DEFAULT_MAX_DELETIONS, CleanupRequest
from .._cleanup.selectors import SWEPT_KINDS
from .._model.marks import DEFAULT_DEPLOYMENT
from .._model.notice import MAX_GRACE
from .._model.resource import is_uuid
from .._schema.option import Option, Options, declare
from .._schema.sections import Section
from .._schema.structures import items, mapping, named_items
from .._schema.values import (
    boolean,
    choice,
    duration,
    integer,
    list_of,
    path,
    positive_duration,
    text,
    text_up_to,
    texts,
    with_unit,
)
from .names import deployment_name, expanded
from .selectors import SELECTORS, read_kind

MAX_PROJECTS = 10_000
_SAVED_APPROVAL, _SAVED_PLACE = "portkeeper_cleanup_approved", "portkeeper_cleanup_approved_for"
_PLURALS = [f"{kind}s" for kind in SWEPT_KINDS]
_PLACE = declare(
    Option("keystone", text, "The C(keystone) of the review's RV(cloud)."),
    Option("region", text, "The C(region) of the review's RV(cloud)."),
    Option("project_id", text, "The token's project."),
)
_LONG_TEXT = text_up_to(1_000_000)
# A list whose entries are texts or mappings.
_MIXED_LIST = list_of(replace(text, name="raw"))


def _projects(references: tuple[str, ...]) -> tuple[str, ...]:
    """An empty list would fall back to the token's project, where nothing has to be approved."""
    if not references or len(references) > MAX_PROJECTS:
        raise ValueError(f"must name 1 to {MAX_PROJECTS} projects; leave it out to examine the token's")
    return references


def _grace(seconds: float) -> float:
    if seconds > MAX_GRACE:
        raise ValueError(f"must be at most {span(MAX_GRACE)}")
    return seconds


def _field(entry: Any, key: str) -> Any:
    """An entry stands for itself, unless it is a mapping. Text is not read as YAML again: it may be a name."""
    if not isinstance(entry, Mapping):
        return entry
    if key not in entry:
        raise ValueError(f"an entry that is a mapping needs the key {key}")
    return entry[key]


def _instances(value: Any) -> frozenset[str]:
    return frozenset(expanded(_field(entry, "name") for entry in named_items(value)))


def _approved(value: Any) -> tuple[frozenset[str], dict[str, str]]:
    """The IDs, and if they come as the saved file, what it says of the place of the review."""
    entries, place = items(value), {}
    if len(entries) == 1 and isinstance(entries[0], Mapping) and _SAVED_APPROVAL in entries[0]:
        entries, place = items(entries[0][_SAVED_APPROVAL]), mapping(entries[0].get(_SAVED_PLACE, {}))
    given = [_field(entry, "id") for entry in entries]
    ids = [word.lower() for entry in given for word in _LONG_TEXT(entry).split()]
    if wrong := next((word for word in ids if not is_uuid(word)), None):
        raise ValueError(f"{wrong[:60]!r} is not an ID; give the IDs or the items of a reviewed plan's deleted")
    return frozenset(ids), {key: text(place[key]) for key in _PLACE if place.get(key)}


OPTIONS = declare(
    Option(
        "deployment",
        deployment_name,
        """Examine only what this collection made for this deployment. Empty text is an error. If left out, every
        deployment is examined, or with O(instances), the deployment V(default).""",
        refuses_blank=True,
    ),
    Option(
        "instances",
        _MIXED_LIST.parsed_by(_instances),
        """Examine only these instances, and their deployment's managed groups. An entry is a name, which may hold a
        range such as V(worker-[01:20]), or a mapping with the key C(name), whose other keys are ignored. An empty list
        or empty text deletes nothing.""",
        blank_means=(),
    ),
    Option(
        "select",
        SELECTORS,
        """What to examine, in place of this collection's own resources. Any entry may match, and all keys of an entry
        must. In a pattern, C(*) stands for any text and C(?) for one character. Case matters.

        An unmarked floating IP is examined only by an entry with O(select[].kind=floating_ip), O(select[].made_by) or
        O(select[].project_gone), since a released address does not come back.

        An empty list, entry or value is an error. It cannot be combined with O(deployment) or O(instances).""",
        refuses_blank=True,
    ),
    Option("exclude", SELECTORS, "What to keep, whatever else is true of it. The entries are like those of O(select)."),
    Option(
        "resources",
        list_of(choice(*_PLURALS).parsed_by(read_kind)),
        "The kinds to examine. An empty list or empty text deletes nothing.",
        default=_PLURALS,
        blank_means=(),
    ),
    Option(
        "projects",
        texts.then(_projects),
        """The projects to examine in place of the token's, by name or ID. A deleted one is given by its ID. The
        credentials must see every project, or the user must have a role in each. To survey, C(reader) is enough.

        A real run that includes any other project than the token's needs O(approved) or O(grace). An empty list is an
        error.""",
        refuses_blank=True,
        since="1.1.0",
    ),
    Option(
        "all_projects",
        boolean,
        """Examine every project, and what deleted ones have left. A real run needs O(approved) or O(grace). It is an
        error if the credentials may not list the projects, or can read none but their own.""",
        default=False,
        since="1.1.0",
    ),
    Option(
        "min_age",
        with_unit(duration, below=60),
        """Keep what changed less than this duration ago, by the cloud's clock. An instance's resources count as young
        while any one of them is. If left out, it is V(10m) for what this collection made, V(30d) for others'
        servers, volumes and snapshots, and V(1d) for all else. A server always gets at least V(7d).""",
    ),
    Option(
        "grace",
        with_unit(positive_duration, below=3600).then(_grace),
        """Give notice first. An orphan gets a tag with the time when it is due, and is listed in RV(noticed). A run
        after that time deletes it, if it has been an orphan at every look. At most V(365d).""",
        refuses_blank=True,
        since="2.0.0",
    ),
    Option(
        "undo",
        path,
        """A file to which each deletion is added before its request, for M(portkeeper.openstack.orphan_restore). A new
        one is its owner's alone.""",
        since="2.0.0",
    ),
    Option(
        "wait_for_age",
        boolean,
        """Wait once for resources that only O(min_age) keeps, and then examine everything again. Those that would need
        more than four fifths of what is left of O(timeout) are kept, with a warning. It cannot be combined with
        O(projects) or O(all_projects).""",
        default=False,
    ),
    Option(
        "max_deletions",
        integer(0, 1_000_000),
        """The most unmarked resources that one run may delete. This collection's own do not count. A larger plan
        deletes nothing and fails, also in check mode, and is still returned in RV(deleted).

        It counts over all projects, and does not fail a survey of other projects that has no O(approved).""",
        default=DEFAULT_MAX_DELETIONS,
    ),
    Option(
        "approved",
        _MIXED_LIST.parsed_by(_approved),
        """Delete only these, given as IDs, the items of an earlier RV(deleted), or the file that the report saves. Each
        must still be selected, and is proven again. An empty list or empty text deletes nothing.""",
        blank_means=(),
    ),
    Option(
        "approved_for",
        Section(_PLACE, lambda _, parsed: parsed),
        """Where the review was made. A run that differs in one of these keys is refused, also in check mode. The file
        that the report saves holds it, and O(approved) takes it from there.""",
        since="2.0.0",
    ),
    Option("quotas", boolean, "Also return RV(quotas), except with O(projects) or O(all_projects).", default=False),
)


def read_request(options: Options) -> CleanupRequest:
    parsed = options.read_all(OPTIONS)
    parsed["kinds"] = frozenset(parsed.pop("resources"))
    parsed["approved"], saved_place = parsed.get("approved", (None, {}))
    parsed["approved_for"] = parsed.get("approved_for") or saved_place
    if "min_age" in parsed:
        parsed["own_min_age"] = parsed["others_min_age"] = parsed["data_min_age"] = parsed.pop("min_age")
    if "instances" in parsed:
        parsed.setdefault("deployment", DEFAULT_DEPLOYMENT)
    request = CleanupRequest(**parsed)
    _refuse_conflicts(options, request)
    return request


def _refuse_conflicts(options: Options, request: CleanupRequest) -> None:
    if request.select is not None:
        if not items(options.values["select"]):
            options.complain("select", "must not be empty; leave it out to examine only what this collection made")
        if options.given("deployment") or options.values.get("instances") is not None:
            options.complain("select", "cannot be combined with deployment or instances")
    if request.all_projects and request.projects:
        options.complain("projects", "cannot be combined with all_projects")
    if request.grace and request.wait_for_age:
        options.complain("wait_for_age", "cannot be combined with grace")
    if request.is_across_projects and request.wait_for_age:
        options.complain("wait_for_age", "cannot be combined with projects or all_projects")
    if not request.is_across_projects and any(selector.project_gone for selector in request.select or ()):
        options.complain("select", "project_gone needs all_projects, or the deleted projects' IDs in projects")
