"""What the kinds read for themselves."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import replace
from functools import partial
from typing import Any, TypeVar

from ..._base.errors import CloudError
from ..._base.parallel import each
from ..._cloud.client import Cloud
from ..._engine.kind import by_kind, kind_of, registered_kinds
from ..._model.deletion import Blocker
from ..._model.resource import Resource, noun_of
from ..._orphans.evidence import Evidence, Unknown, unproven
from ..._orphans.swept_kind import SweptKind, swept_kind_of
from ..request import CleanupRequest

T = TypeVar("T")


def attempt(doing: str, lookup: Callable[[], T]) -> T | Unknown:
    try:
        return lookup()
    except CloudError as error:
        return Unknown(f"{doing} failed ({error})")


def with_named_kinds(cloud: Cloud, request: CleanupRequest, evidence: Evidence) -> Evidence:
    named = request.named_kinds
    kinds = [kind for kind in registered_kinds() if isinstance(kind, SweptKind) and kind.record.kind in named]
    # Kinds that are judged together share one reading.
    kinds = list({type(kind).read_when_named: kind for kind in kinds}.values())

    def read(kind: SweptKind[Any]) -> Sequence[Resource] | Unknown:
        return attempt(f"listing each {noun_of(kind.record.kind)}", partial(kind.read_when_named, cloud))

    answers = dict(zip(kinds, each(read, kinds), strict=True))
    unread = {kind.record: answer.cause for kind, answer in answers.items() if isinstance(answer, Unknown)}
    found = [resource for answer in answers.values() if not isinstance(answer, Unknown) for resource in answer]
    return replace(
        evidence.having(found) if found else evidence, named_kinds=named, unread={**evidence.unread, **unread}
    )


def read_needs(cloud: Cloud, resources: Iterable[Resource]) -> dict[str, Blocker | None]:
    """A lookup that fails holds all that it was for."""

    def read(some: Sequence[Resource]) -> Mapping[str, Blocker | None]:
        doing = f"looking for what needs each {noun_of(some[0].kind)}"
        needs = attempt(doing, partial(swept_kind_of(some[0]).read_needs, cloud, some))
        return {one.id: unproven("may be needed", needs) for one in some} if isinstance(needs, Unknown) else needs

    # What is ours is judged by its deployment, unless that is one of a kind which only a deleted project loses.
    asked = (one for one in resources if not one.mark or kind_of(type(one)).slow_deletion)
    return {key: need for needs in each(read, by_kind(asked)) for key, need in needs.items()}
