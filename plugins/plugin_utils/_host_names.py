"""What an instance is called in an inventory. A name depends on nothing but the instance itself."""

from __future__ import annotations

import re
from collections.abc import Mapping
from typing import Any

from ..module_utils._base.words import as_host_name, percent_encoded

SOURCE_ENDINGS = ("portkeeper.yml", "portkeeper.yaml")
# A group called localhost would send the controller's plays to instances, and _meta is a key of an inventory's JSON.
RESERVED_GROUPS = frozenset({"all", "ungrouped", "localhost", "_meta"})


def host_name(instance: Mapping[str, Any]) -> str:
    """Return INSTANCE.DEPLOYMENT. The last dot is always the separator, so no two instances have the same name."""
    return as_host_name(instance["name"]) + "." + percent_encoded(instance["deployment"], r"[^\w-]")


def group_names(instance: Mapping[str, Any]) -> list[str]:
    """Return the deployment's group, then the declared ones. None holds a dot, so none is called like a host."""
    declared = (re.sub(r"[^\w-]", "_", group) for group in instance["groups"])
    names = ["portkeeper_" + re.sub(r"\W", "_", instance["deployment"]), *declared]
    return [name for name in dict.fromkeys(names) if name and name not in RESERVED_GROUPS]
