"""What a key pair is, in the cloud and in a declaration."""

from __future__ import annotations

import re
from typing import ClassVar

from ..._base.frozen import Frozen
from ..._model.marks import Mark
from ..._model.resource import Resource


class KeyPair(Resource, kw_only=True):
    """Its ID is its name."""

    kind: ClassVar[str] = "key_pair"
    editable: ClassVar[bool] = False
    # Without its comment.
    public_key: str = ""


class KeyPairSpec(Frozen):
    name: str
    public_key: str


def key_pair_name(mark: Mark, name: str, project_id: str) -> str:
    """A key pair is a user's, in all of their projects."""
    return re.sub(r"[^A-Za-z0-9_-]", "_", f"{mark.group_name(name)}-{project_id}")


def key_comment(mark: Mark, name: str, project_id: str) -> str:
    return f"{mark} {project_id} {name}"


def mark_of_key(cloud_name: str, comment: str, project_id: str) -> Mark | None:
    """The name is the second witness."""
    found = re.fullmatch(rf"(\S+ \S+) {re.escape(project_id)} (.+)", comment)
    mark = Mark.parse(found[1]) if found else None
    return (
        mark
        if found and mark and not mark.instance and cloud_name == key_pair_name(mark, found[2], project_id)
        else None
    )
