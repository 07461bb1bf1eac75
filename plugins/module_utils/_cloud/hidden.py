"""For what a cloud may keep from a member."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager

from .._base.errors import CloudError


@contextmanager
def unless_hidden() -> Iterator[None]:
    try:
        yield
    except CloudError as error:
        if error.status not in {403, 404}:
            raise
