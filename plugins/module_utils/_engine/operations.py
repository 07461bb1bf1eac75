"""The operations that serve every kind. A `ref` is a symbol or an ID, since its resource may be yet to be made."""

from __future__ import annotations

from collections.abc import Sequence
from functools import partial
from typing import Any, NamedTuple, cast

from .._base.errors import Conflict
from .._model.deletion import Deletion
from .._model.labels import Labels
from .._model.marks import flag
from .._model.resource import Json, Resource
from .kind import NeutronKind, kind_of
from .run import Rival, Run


class Create(NamedTuple):
    """For a kind that needs nothing but its body. Of twins that simultaneous runs make, one stays."""

    kind: type[Resource]
    ref: str
    body: Json

    def apply(self, run: Run) -> None:
        ids = {key: run.id_of(value) for key, value in self.body.items() if key.endswith("_id")}
        run.create(self.kind, self.ref, self.body | ids)


class Update(NamedTuple):
    """Of a Neutron resource, with the attributes as they were and as they are to be."""

    ref: str
    before: Json
    after: Json

    def apply(self, run: Run) -> None:
        resource = run.get(Resource, self.ref)
        table = cast(NeutronKind[Any], kind_of(type(resource))).table(run.cloud)
        run.undo.append(partial(table.update, resource.id, self.before))
        run.resources[self.ref] = table.update(resource.id, self.after)


class Relabel(NamedTuple):
    """Edits a resource's name, description, tags or metadata."""

    ref: str
    labels: Labels
    # No rollback takes it back. The next run goes on from there.
    lasting: bool = False

    def apply(self, run: Run) -> None:
        run.relabel(self.ref, self.labels, lasting=self.lasting)


class Remove(NamedTuple):
    """Deletes resources, after a second look."""

    deletions: Sequence[Deletion]
    # Whether it clears an earlier attempt, before anything is made. Otherwise it comes last.
    clearing: bool

    def apply(self, run: Run) -> None:
        if self.clearing:
            # What has come back to life since calls for a new plan.
            run.remove(self.deletions, blocked=Conflict)
        else:
            run.commit()
            run.remove(self.deletions)


class Settle(NamedTuple):
    """What has been done so far stays, whatever follows."""

    def apply(self, run: Run) -> None:
        run.settle()


class PlanAgain(NamedTuple):
    """Ends this plan, so that the run looks again and makes the next."""

    def apply(self, run: Run) -> None:
        raise Rival


def set_safeguard(ref: str, key: str, value: bool) -> Relabel:
    """A rollback only ever turns one on again: a failed run must not leave the resource deletable."""
    return Relabel(ref, Labels(metadata={key: flag(value)}), lasting=value)
