"""Reads the options of managed security groups."""

from __future__ import annotations

from .._kinds.security_group.record import GroupSpec
from .._model.marks import Mark
from .guards import IGNORABLE_OF_GROUP, read_ignored
from .reading import Options, boolean
from .rules import read_rules
from .shared import read_identity, read_list


def read_managed_groups(options: Options, mark: Mark) -> tuple[GroupSpec, ...] | None:
    return read_list(options, "managed_security_groups", "group", _group, mark)


def _group(options: Options) -> GroupSpec:
    group = GroupSpec(
        **read_identity(options),
        rules=read_rules(options, "rules"),
        default_rules=options.get("default_rules", boolean),
        stateful=options.get("stateful", boolean),
        ignore_changes=read_ignored(options, IGNORABLE_OF_GROUP) or frozenset(),
    )
    if (group.cloud_name or "").lower() == "default":
        options.complain(
            "cloud_name", "default is the cloud's own group; name it in security_groups, and do not declare it"
        )
    return group
