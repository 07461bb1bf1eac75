"""Promises 3, 4 and 7, judged on what a run has left behind and on what it has said."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

from tests.lab.api import Record
from tests.simulation.cloud import Store
from tests.simulation.cloud.store import Entry
from tests.support.modules import ModuleResult

from .declared import not_as_declared, shared_not_as_declared, surplus, untrue
from .marks import KINDS, SHARED, is_alive, is_claim, is_kept, is_ours, label, mark, mark_on, marked, picture
from .task import Task

# A rollback leaves these, since they only make things safer.
SAFEGUARDS = {"portkeeper:keep", "portkeeper:protect", "portkeeper:served"}
NOTICE = "[portkeeper: rolling back] "


def deletions_named(result: ModuleResult) -> dict[str, str | None]:
    """The reason of each, by ID."""
    items = result.get("deleted") or [item for item in result.get("actions", ()) if item["action"] == "delete"]
    return {item["id"]: item.get("reason") for item in items}


def _without_safeguards(record: Record) -> Record:
    metadata = {key: value for key, value in record.get("metadata", {}).items() if key not in SAFEGUARDS}
    tags = [tag for tag in record.get("tags", ()) if not tag.startswith("portkeeper:")]
    return record | {"metadata": metadata, "tags": tags, "description": record["description"] or ""}


@dataclass
class Outcome:
    store: Store
    task: Task
    result: ModuleResult
    before: dict[str, Record]
    # The marks of the instances that had a running server.
    running: set[str]

    @cached_property
    def _entries(self) -> list[Entry]:
        own = set(self.result.writes)
        return [entry for entry in self.store.ledger if entry.cause in own]

    @cached_property
    def _after(self) -> dict[str, Record]:
        return picture(self.store)

    @cached_property
    def made(self) -> list[Entry]:
        return [entry for entry in self._entries if entry.action == "create" and entry.kind in KINDS]

    @cached_property
    def destroyed(self) -> list[Entry]:
        """Of what the run did not make."""
        made = {entry.record["id"] for entry in self.made}
        deleted = (entry for entry in self._entries if entry.action == "delete" and entry.kind in KINDS)
        return [entry for entry in deleted if entry.record["id"] not in made and not is_claim(entry.record)]

    def in_any_company(self) -> Iterator[str]:
        named, asked_for = deletions_named(self.result), " ".join(write.path for write in self.result.writes)
        for entry in self.destroyed:
            if entry.record["id"] in asked_for and entry.record["id"] not in named and not self.result.failed:
                yield f"promise 7: the result does not name the deletion of {label(entry.kind, entry.record)}"
        if self.result.changed and not self.result.writes and not named:
            yield "the result says changed, and nothing was written"
        if self.result.get("refused") and self.result.writes and "approved_plan" not in self.task.arguments:
            yield "the result says refused, and something was written"

    def alone(self, *, tampered: bool) -> Iterator[str]:
        """Nobody else has touched the project while it ran."""
        result, task = self.result, self.task
        if not result.changed and not result.failed and self._after != self.before:
            yield "the result says unchanged, and the cloud has changed"
        if task.provisions and result.failed:
            yield from self._not_rolled_back() if task.arguments.get("on_failure") != "keep" else ()
        elif task.provisions and task.arguments.get("wait", True):
            yield from self._not_reached(excused=tampered and bool(result.warnings))
        if not result.failed and not task.cleans and not task.arguments.get("expired"):
            yield from self._not_removed()

    def _not_reached(self, *, excused: bool) -> Iterator[str]:
        """What has lost its mark serves on unedited, with a warning."""
        for reported in self.result["instances"]:
            name = reported["name"]
            findings = list(untrue(self.store, reported))
            if not findings and not excused:
                findings += not_as_declared(self.store, self.task.instances[name], reported)
                findings += surplus(self.store, self.task, name)
            yield from (f"{name} was reported as up, but {finding}" for finding in findings)
        for finding in () if excused else shared_not_as_declared(self.store, self.task.arguments):
            yield f"the run succeeded, but {finding}"

    def _not_removed(self) -> Iterator[str]:
        store = self.store
        left = [(k, r) for k, r in store.all(*KINDS) if is_ours(r) and r["id"] not in store.made_by_hand]
        left = [(kind, r) for kind, r in left if not is_kept(r) and r.get("status") != "SOFT_DELETED"]
        users = [kind for kind, r in left if kind == "server" or (kind == "port" and mark_on(r) == SHARED)]
        takes_shared = self.task.tears_down and (not users or not self.task.instances)
        is_explained = self.task.instances and (self.result.warnings or any(mark_on(r) != SHARED for _, r in left))
        for kind, record in left:
            goes = takes_shared and not is_explained and (kind == "security_group" or not self.task.instances)
            if self.task.removes(mark_on(record)) or (mark_on(record) == SHARED and goes):
                yield f"promise 4: the removal succeeded, and {label(kind, record)} is still there"

    def _not_rolled_back(self) -> Iterator[str]:
        result, task = self.result, self.task
        reported = {entry["name"]: entry for entry in result.get("instances", ())}
        failed = [name for name in task.instances if "error" in reported.get(name, {"error": ""})]
        unbuilt = [name for name in task.instances if not any(map(is_alive, marked(self.store, mark(name), "server")))]
        if task.arguments.get("on_failure") == "rollback_all" and failed:
            failed = list(task.instances)
        owners = [mark(name) for name in task.instances if name in failed or name in unbuilt]
        for owner in owners:
            yield from self._left_of(owner)
        if task.instances and len(owners) == len(task.instances) and not any(map(self._is_committed, owners)):
            yield from self._left_of(SHARED)
        for entry in self.destroyed:
            is_precious = entry.kind == "floating_ip" and mark_on(entry.record) in set(owners) - self.running
            if is_precious:
                yield f"promise 3: the failed run released {label(entry.kind, entry.record)}, which was there before"

    def _is_committed(self, owner: str) -> bool:
        """A change is not taken back once it has begun to delete what is no longer declared."""
        old = {key for key, record in self.before.items() if mark_on(record) == owner}
        deletes = (write.path.split("/")[2] for write in self.result.writes if write.method == "DELETE")
        has_begun = "no longer declared" in self.result.msg or any(
            key in old and "flavor" not in self.before[key] for key in deletes
        )
        # Nor is a resize, a rebuild or a replacement.
        disrupts = any("/action" in write.path or b"-replacement" in write.content for write in self.result.writes)
        return owner in self.running and (has_begun or disrupts)

    def _left_of(self, owner: str) -> Iterator[str]:
        message = self.result.msg
        if self._is_committed(owner):
            return
        made = [e for e in self.made if mark_on(e.record) == owner and e.record["id"] in self._after]
        made = [entry for entry in made if entry.record.get("status") != "SOFT_DELETED"]
        if "the rollback left" in message:
            # What stays with a server, or could not be looked for, needs no name of its own.
            if made and "could not be" not in message and not any(e.record["id"] in message for e in self.made):
                yield f"promise 3: the error does not name {label(made[0].kind, made[0].record)}, which is left"
            return
        yield from (f"promise 3: the failed run left {label(entry.kind, entry.record)}" for entry in made)
        if owner in self.running or owner == SHARED:
            yield from self._edits_left(owner)

    def _edits_left(self, owner: str) -> Iterator[str]:
        for key, old in self.before.items():
            is_lent = key in self.store.made_by_hand and not is_ours(old) and self.task.marks == {owner}
            if not (mark_on(old) == owner or is_lent) or not (new := self._after.get(key)):
                continue
            if not set(old.get("rules", ())) <= set(new.get("rules", ())):
                continue  # once old rules have gone, the new ones stay
            before, after = _without_safeguards(old), _without_safeguards(new)
            before["description"] = before["description"].removeprefix(
                NOTICE if NOTICE not in after["description"] else ""
            )
            if fields := [field for field in after if after[field] != before.get(field)]:
                yield f"promise 3: the failed run left its edit of {', '.join(fields)} on {label('resource', old)}"
