"""A plan as JSON, and whether an action is within one that was approved.

This is stored data: see docs/development/formats.md.
"""

from __future__ import annotations

import hashlib
import json
from collections import Counter, defaultdict
from collections.abc import Callable, Hashable, Iterable, Iterator, Mapping, Sequence
from dataclasses import field
from functools import cached_property
from typing import Any

from .._base.frozen import Frozen
from .connection import Place
from .marks import PREFIX
from .plan import Change
from .resource import Json

# These follow from the other changes, and are known only once the cloud has chosen IDs, addresses and the time.
_BOOKKEEPING = {"finished", "lease", "ports", "primary_ip"}
# In the `after` of what boots or rebuilds a server. Plans of 1.1.0 lack it, and approve the image by its name.
IMAGE_ID = "image_id"
# In the `after` of a rebuild or replacement: the steps that were asked for by name.
BY_NAME = "by_name"
VERSION = 1


class Approval(Frozen):
    """Without a `declaration` it is the empty plan, which is bound to nothing and approves nothing."""

    actions: Sequence[Json] = ()
    place: Place = field(default=Place("", "", ""))
    declaration: str = ""

    def beyond(self, actions: Iterable[Json]) -> list[Json]:
        """Those of one plan's actions that are more, or other, than what was approved."""
        made = Counter[Hashable]()
        excess = []
        for action in actions:
            by_name, by_id = _subject(action, "name"), _subject(action, "id")
            if action["action"] == "create":
                # Two ports of an instance on one network have one name.
                made[by_name] += 1
                is_approved = made[by_name] <= self._creations[by_name]
            elif "id" not in action or action.get("after") in ({"finished": True}, {"protect": True}):
                # It is part of making something, or only a claim or a safeguard.
                is_approved = bool(self.declaration)
            else:
                is_approved = _effects(action) <= self._approved.get(by_id, set()) | self._approved.get(by_name, set())
            if not is_approved:
                excess.append(action)
            elif self._has_other_image(action):
                after = action["after"]
                excess.append(
                    action | {"after": after | {"image": f"{after.get('image', 'image')} ({after[IMAGE_ID]})"}}
                )
        return excess

    def _has_other_image(self, action: Json) -> bool:
        image_id = action.get("after", {}).get(IMAGE_ID)
        return bool(image_id) and self._images.get(action.get("instance"), image_id) != image_id

    @cached_property
    def _images(self) -> dict[str | None, str]:
        return {a.get("instance"): a["after"][IMAGE_ID] for a in self.actions if IMAGE_ID in a.get("after", ())}

    @cached_property
    def deleted_ids(self) -> set[str]:
        return {action["id"] for action in self.actions if action["action"] == "delete"}

    @cached_property
    def _creations(self) -> Counter[Hashable]:
        return Counter(_subject(action, "name") for action in self.actions if action["action"] == "create")

    @cached_property
    def _approved(self) -> dict[Hashable, set[Hashable]]:
        """What was yet to be made goes by its name, so that a second run can finish it."""
        approved: dict[Hashable, set[Hashable]] = defaultdict(set)
        for action in self.actions:
            finishing = {"update"} if action["action"] != "delete" else set()
            approved[_subject(action, "id" if "id" in action else "name")] |= {*_effects(action), *finishing}
        return approved


def _subject(action: Json, key: str) -> Hashable:
    return action.get("instance"), action["kind"], key, action.get(key)


def _effects(action: Json) -> set[Hashable]:
    """The verb, and each value that is given or taken. So one more rule to remove is more work."""
    effects: set[Hashable] = {action["action"]}
    if action["action"] not in {"create", "delete"}:
        for key, (taken, given) in differences(action).items():
            if key not in {*_BOOKKEEPING, IMAGE_ID}:
                effects |= {(key, "-", json.dumps(value, sort_keys=True)) for value in taken}
                effects |= {(key, "+", json.dumps(value, sort_keys=True)) for value in given}
    return effects


def differences(action: Json) -> dict[str, tuple[list[Any], list[Any]]]:
    """By attribute, the values that an edit takes and those that it gives. Our own tags are no part of it."""
    found = {}
    for key, after in action["after"].items():
        old, new = _values(action["before"].get(key)), _values(after)
        found[key] = [old[text] for text in old if text not in new], [new[text] for text in new if text not in old]
    return found


def _values(value: Any) -> dict[str, Any]:
    """The parts of a list or mapping, by their JSON."""
    parts = [{key: item} for key, item in value.items()] if isinstance(value, dict) else [value]
    if isinstance(value, list):
        parts = [item for item in value if not str(item).startswith(PREFIX)]
    return {json.dumps(part, sort_keys=True): part for part in parts}


def as_action(instance: str | None, change: Change) -> Json:
    action = {"instance": instance, **vars(change), "id": change.id or None}
    return dict(json.loads(json.dumps({key: value for key, value in action.items() if value is not None})))


def checksum(plan: Mapping[str, Any]) -> str:
    return digest({key: value for key, value in plan.items() if key != "checksum"})


def digest(value: object, plain: Callable[[Any], Any] | None = None, levels: int = 0) -> str:
    """Of its JSON. The outer `levels` are hashed piece by piece, since a fleet's repeats each shared value."""
    encode, hashed = json.JSONEncoder(sort_keys=True, default=plain).encode, hashlib.sha256()
    for piece in _pieces(value, encode, levels):
        hashed.update(piece.encode())
    return hashed.hexdigest()


def _pieces(value: object, encode: Callable[[object], str], levels: int) -> Iterator[str]:
    if not (levels and value and isinstance(value, (dict, list))):
        yield encode(value)
        return
    is_mapping = isinstance(value, dict)
    for index, item in enumerate(sorted(value) if is_mapping else value):
        yield ", " if index else "{" if is_mapping else "["
        yield f"{encode(item)}: " if is_mapping else ""
        yield from _pieces(value[item] if is_mapping else item, encode, levels - 1)
    yield "}" if is_mapping else "]"
