"""Reads the options of managed security groups."""

from __future__ import annotations

from .._model.marks import Mark
from .._model.spec import GroupSpec
from .guards import IGNORABLE_OF_GROUP, read_ignored
from .ports import MAX_MANAGED, as_tuple, read_tags, repeated
from .reading import Options, boolean, resource_id, text
from .rules import read_rules

MAX_GROUP_NAME = 200


def read_managed_groups(options: Options, mark: Mark) -> tuple[GroupSpec, ...] | None:
    def read(group: Options) -> GroupSpec:
        group.require("name")
        return GroupSpec(
            name=group.get("name", lambda value: text(value, MAX_GROUP_NAME), ""),
            rules=read_rules(group, "rules"),
            default_rules=group.get("default_rules", boolean),
            stateful=group.get("stateful", boolean),
            cloud_name=group.get("cloud_name", _cloud_name),
            id=group.get("id", resource_id),
            tags=group.get("tags", read_tags),
            ignore_changes=read_ignored(group, IGNORABLE_OF_GROUP) or frozenset(),
        )

    groups = options.sections("managed_security_groups", read, "name", MAX_MANAGED, named=True)
    for name in repeated(group.name or None for group in groups or ()):
        options.complain("managed_security_groups", f"two groups are called {name!r}")
    distinct = {group.name: group for group in groups or ()}.values()
    for name in repeated(group.id or group.cloud_name or mark.group_name(group.name) for group in distinct):
        options.complain("managed_security_groups", f"two groups would both be {name!r} in the cloud")
    return as_tuple(groups)


def _cloud_name(value: object) -> str:
    if (name := text(value)).lower() == "default":
        raise ValueError("default is the cloud's own group; name it in security_groups, and do not declare it")
    return name
