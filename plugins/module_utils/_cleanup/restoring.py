"""Makes again what an undo file holds, in the reverse of the order of deletion."""

from __future__ import annotations

from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from functools import partial
from typing import Any, TypeVar

from .._base.budget import pause
from .._base.errors import Conflict, NoAnswer, NotFound, PortkeeperError
from .._base.frozen import Frozen
from .._base.parallel import Once, each
from .._base.polling import POLL_SECONDS
from .._base.progress import Progress
from .._cloud.client import Cloud
from .._cloud.keystone import Keystone
from .._engine.deleter import Deleter
from .._engine.run import ELECTION_ROUNDS
from .._kinds.registry import KINDS
from .._model.connection import Project
from .._model.deletion import Deletion, MadeByThisRun
from .._model.resource import Json, R
from .._orphans.restorer import Definition, NotRestored, Restored, Restorer
from .._orphans.swept_kind import SweptKind

T = TypeVar("T")
_ATTEMPTS = 3


class RestoreRequest(Frozen):
    # By the ID of what was deleted.
    definitions: Mapping[str, Definition]
    ids: Collection[str] | None = None


def restorers() -> dict[str, tuple[SweptKind[Any], Restorer[Any]]]:
    kinds = (kind for kind in reversed([*KINDS.values()]) if isinstance(kind, SweptKind))
    return {kind.record.kind: (kind, kind.restorer) for kind in kinds if kind.restorer}


def by_id(definitions: Iterable[Definition]) -> dict[str, Definition]:
    known, by_kind = dict[str, Definition](), restorers()
    for one in definitions:
        earlier = known[one.id].body if one.id in known else None
        is_retried = earlier and one.body and one.kind in by_kind
        known[one.id] = one._replace(body=by_kind[one.kind][1].merged(earlier or {}, one.body)) if is_retried else one
    return known


def chosen(request: RestoreRequest) -> list[Definition]:
    """With what those need that was deleted too."""
    known, ids = request.definitions, list(request.definitions if request.ids is None else request.ids)
    seen, by_kind = set(ids), restorers()
    for definition in map(known.__getitem__, ids):
        needs = (
            by_kind[definition.kind][1].needs(definition.body) if definition.body and definition.kind in by_kind else ()
        )
        ids += (more := sorted({key for key in needs if key in known} - seen))
        seen.update(more)
    return [definition for key, definition in known.items() if key in seen]


class Restoration:
    """One run. In check mode, what would be made is known by the ID that it had."""

    def __init__(self, cloud: Cloud, progress: Progress, *, check_mode: bool) -> None:
        self._cloud, self._progress, self._check_mode = cloud, progress, check_mode
        self._clouds: dict[str, Once[Cloud]] = {}
        self._created: set[str] = set()
        self._waits_left = 2 * ELECTION_ROUNDS
        self.restored = Restored()
        # By the ID of what was deleted.
        self.changed: set[str] = set()
        self.failures: dict[str, NotRestored] = {}

    def run(self, definitions: Sequence[Definition]) -> None:
        by_kind = restorers()
        for one in definitions:
            self._clouds.setdefault(one.project_id, Once(partial(self._enter, one.project_id)))
            if not (one.body and one.kind in by_kind):
                self.failures[one.id] = NotRestored("not_restorable", "cannot be made again")
        self._progress.start(len(definitions) - len(self.failures), "resources")
        for name, (kind, restorer) in by_kind.items():
            # What was restored and deleted again is there twice, and the later has to come first.
            some = [one for one in reversed(definitions) if one.kind == name and one.body]
            addresses = [address for one in some for address in restorer.addresses(one.body)]
            at_once = 1 if restorer.can_have_twins or len({*addresses}) < len(addresses) else self._cloud.concurrency
            made = each(partial(self._attempt, partial(self._make, kind, restorer)), some, at_once)
            for one, resource in zip(some, made, strict=True):
                if resource and resource.id != one.id and not restorer.is_finished(one, resource):
                    self._attempt(partial(self._finish, restorer, resource), one)
            for one in (one for one in some if one.id in self.failures):
                self.restored.lost.update(restorer.addresses(one.body))
            self._progress.advance(done=len(some))

    def _enter(self, project_id: str) -> Cloud:
        cloud = self._cloud
        if project_id == cloud.project_id or not cloud.transport.login.is_admin:
            return cloud.logged_in_to(Project(id=project_id, name=""))
        # Neutron would take any owner from an admin.
        if (project := Keystone(cloud.transport).project(project_id)).is_gone:
            raise NotRestored("place_gone", f"was in project {project_id}, which has been deleted")
        return cloud.looking_at(project)

    def _attempt(self, work: Callable[[Cloud, Definition], T], definition: Definition) -> T | None:
        """Each attempt begins with a look, so a create whose reply was lost is not repeated."""
        for left in reversed(range(_ATTEMPTS)):
            try:
                return work(self._clouds[definition.project_id](), definition)
            except NotRestored as failure:
                self._fail(definition, failure)
                break
            except PortkeeperError as error:
                if not (left and isinstance(error, (Conflict, NoAnswer, NotFound))):
                    reason = "taken" if isinstance(error, Conflict) and "already" in str(error) else "refused"
                    self._fail(definition, NotRestored(reason, f"could not be made again: {error}"))
                    break
        return None

    def _fail(self, definition: Definition, failure: NotRestored) -> None:
        self.failures[definition.id] = failure
        self.restored.refused.update([definition.id] if failure.reason == "refused" else [])

    def _make(self, kind: SweptKind[R], restorer: Restorer[R], cloud: Cloud, definition: Definition) -> R | None:
        find = partial(restorer.find, cloud, definition, self.restored)
        if not (found := _oldest(find())):
            try:
                body = restorer.request(cloud, definition, self.restored)
            except NotRestored:
                if find():
                    raise Conflict("another run has just made it") from None
                raise
            found = None if self._check_mode else self._create(kind, cloud, definition, body)
            self.changed.add(definition.id)
            found = self._elect(cloud, found, find) if found and restorer.can_have_twins else found
        self.restored.ids[definition.id] = found.id if found else definition.id
        return found

    def _create(self, kind: SweptKind[R], cloud: Cloud, definition: Definition, body: Json) -> R:
        try:
            made = kind.create(cloud, body)
        except NoAnswer:
            self.changed.add(definition.id)
            pause(POLL_SECONDS, "waiting to look again")
            raise
        self._created.add(made.id)
        return made

    def _elect(self, cloud: Cloud, mine: R, find: Callable[[], Sequence[R]]) -> R:
        """The oldest waits for the others to withdraw. If one does not, it never saw ours and may be in use already."""
        for _ in range(ELECTION_ROUNDS):
            if not (rival := _oldest([twin for twin in find() if twin.id != mine.id])):
                return mine
            if _oldest([mine, rival]) is rival:
                break
            pause(POLL_SECONDS / 2, "waiting for another run to withdraw")
        self.restored.warnings += Deleter(cloud, [[Deletion(mine, MadeByThisRun())]]).run().remains()
        return rival or mine

    def _finish(self, restorer: Restorer[R], made: R, cloud: Cloud, definition: Definition) -> None:
        is_anothers = restorer.can_have_twins and made.id not in self._created and not self._check_mode
        if is_anothers and self._maker_finishes(restorer, cloud, definition):
            return
        self.changed.add(definition.id)
        if not self._check_mode:
            restorer.finish(cloud, definition, made, self.restored)

    def _maker_finishes(self, restorer: Restorer[R], cloud: Cloud, definition: Definition) -> bool:
        """Neutron takes a rule twice from two runs at one moment. A run that has died is waited for only once."""
        for _ in range(self._waits_left):
            pause(POLL_SECONDS / 2, "waiting for another run to finish")
            if any(restorer.is_finished(definition, one) for one in restorer.find(cloud, definition, self.restored)):
                return True
        self._waits_left = 0
        return False


def _oldest(resources: Sequence[R]) -> R | None:
    return min(resources, key=lambda resource: (resource.created, resource.id), default=None)
