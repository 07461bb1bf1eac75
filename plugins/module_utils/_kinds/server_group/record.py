"""What a server group is, in the cloud and in a declaration."""

from __future__ import annotations

import re
from collections.abc import Mapping
from dataclasses import field
from typing import Any, ClassVar

from ..._base.frozen import Frozen
from ..._model.marks import Mark
from ..._model.resource import Resource

# From this one a server group has rules.
NOVA_GROUP_RULES = 64


class ServerGroup(Resource, kw_only=True):
    kind: ClassVar[str] = "server_group"
    editable: ClassVar[bool] = False
    members: tuple[str, ...] = ()
    settings: Mapping[str, Any] = field(default_factory=dict)


class ServerGroupSpec(Frozen):
    name: str
    settings: Mapping[str, Any]


def server_group_name(mark: Mark, name: str) -> str:
    return f"{mark} {name}"


def mark_of_server_group(cloud_name: str) -> Mark | None:
    found = re.fullmatch(r"(\S+ [^\s/]+) .+", cloud_name)
    return Mark.parse(found[1]) if found else None
