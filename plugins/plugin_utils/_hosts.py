"""What an instance is called in an inventory. A name depends on nothing but the instance itself."""

from __future__ import annotations

import re
from collections.abc import Mapping
from typing import Any

# A group called localhost would send the controller's plays to instances, and _meta is a key of an inventory's JSON.
RESERVED_GROUPS = frozenset({"all", "ungrouped", "localhost", "_meta"})


def host_name(instance: Mapping[str, Any]) -> str:
    """INSTANCE.DEPLOYMENT. The last dot is always the separator, so no two instances have the same name."""
    return _escaped(instance["name"], r"[^\w.-]") + "." + _escaped(instance["deployment"], r"[^\w-]")


def group_names(instance: Mapping[str, Any]) -> list[str]:
    """The deployment's group, then the declared ones. None holds a dot, so none is called like a host."""
    declared = (re.sub(r"[^\w-]", "_", group) for group in instance["groups"])
    names = ["portkeeper_" + re.sub(r"\W", "_", instance["deployment"]), *declared]
    return [name for name in dict.fromkeys(names) if name and name not in RESERVED_GROUPS]


def _escaped(name: str, unsafe: str) -> str:
    return re.sub(unsafe, lambda found: "".join(f"%{byte:02X}" for byte in found[0].encode()), name)
