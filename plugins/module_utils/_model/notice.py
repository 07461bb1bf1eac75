"""The notice of a deletion, which the resource itself carries. This is stored data: see docs/development/formats.md."""

from __future__ import annotations

import re
from collections.abc import Iterable
from contextlib import suppress
from datetime import datetime, timezone
from typing import NamedTuple

from .marks import NOTICE_KEY, TAG_LENGTH, Mark
from .resource import Resource, timestamp

MAX_GRACE = 365 * 86400
# A change that comes no later than this after a notice is the writing of the notice.
_WRITING_SECONDS = 120
_FORM = re.compile(NOTICE_KEY + r":1:([\dT:-]{19})Z:([0-9a-f]{1,7}):([0-9a-f]{1,8}):[0-9a-f]{5}")
_IN_A_DESCRIPTION = re.compile(rf" ?\[?({NOTICE_KEY}[^]\s]*)]?")


class Notice(NamedTuple):
    due: int
    grace: int
    # How long the resource had been unchanged when it was given.
    idle: int

    @property
    def given(self) -> int:
        return self.due - self.grace

    def text(self, resource_id: str) -> str:
        """It fits a tag. Its end ties it to one resource, since tags and metadata get copied."""
        seal = Mark("").fingerprint(resource_id, *self)[:5]
        return f"{NOTICE_KEY}:1:{iso_time(self.due)}:{self.grace:x}:{self.idle:x}:{seal}"


def iso_time(seconds: float) -> str:
    return datetime.fromtimestamp(seconds, timezone.utc).strftime("%Y-%m-%dT%H:%M:%SZ")


def read_notice(text: str) -> Notice | None:
    """None for one that is damaged, or of a later format."""
    with suppress(ValueError, OverflowError):
        if found := _FORM.fullmatch(text):
            return Notice(int(timestamp(found[1])), int(found[2], 16), int(found[3], 16))
    return None


def own_notices(resource: Resource, texts: Iterable[str]) -> dict[str, Notice]:
    return {text: notice for text in texts if (notice := read_notice(text)) and notice.text(resource.id) == text}


def standing_notice(resource: Resource, texts: Iterable[str]) -> Notice | None:
    """A change since the notice is a sign of use, and voids it. Of two that runs gave at once, the later counts."""
    notices = own_notices(resource, texts).values()
    return max((one for one in notices if resource.updated <= one.given + _WRITING_SECONDS), default=None)


def last_change(resource: Resource) -> float:
    """Giving a notice is none."""
    notice = standing_notice(resource, texts) if (texts := resource.notices) else None
    return notice.given - notice.idle if notice else resource.updated


def split_notices(description: str) -> tuple[str, tuple[str, ...]]:
    """For what takes no tag: its own description, and the notices that follow that."""
    return _IN_A_DESCRIPTION.sub("", description), tuple(_IN_A_DESCRIPTION.findall(description))


def with_notice(description: str, text: str | None) -> str:
    return " ".join(filter(None, (description, text and f"[{text}]")))


def has_room_for_a_notice(description: str, limit: int) -> bool:
    return len(with_notice(description, "x" * TAG_LENGTH)) <= limit
