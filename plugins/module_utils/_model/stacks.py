"""Heat's stacks, whose resources are not ours to adopt or delete."""

from __future__ import annotations

import re
from collections.abc import Iterable
from dataclasses import dataclass


@dataclass(frozen=True, slots=True, kw_only=True)
class Stack:
    """A stack with all that is nested in it."""

    name: str
    resource_names: frozenset[str] = frozenset()
    resource_ids: frozenset[str] = frozenset()


def stacks_by_resource(stacks: Iterable[Stack]) -> dict[str, str]:
    """The name of the stack that has each ID. Heat's ID of a link, such as a router's interface, has both ends'."""
    return {key: stack.name for stack in stacks for owned in stack.resource_ids for key in re.split("[:=]", owned)}
