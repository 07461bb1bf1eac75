"""Resizes, rebuilds, stops and starts a running server."""

from __future__ import annotations

import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import replace
from functools import partial
from typing import NamedTuple, cast

from ..._base.errors import CloudError, Conflict, NotFound
from ..._engine.blockers import blockers_of_wiping
from ..._engine.operations import Settle
from ..._model.deletion import Deletion
from ..._model.marks import IMAGE_KEY, MANIFEST_KEY
from ..._model.plan import Change, Step
from ..._model.resource import Json
from ..._model.state import CloudState
from ..._planning.draft import Draft
from ..volume.record import Volume
from .preflight import endangered_by
from .record import REBUILD, RESIZE, RUNNING, SHELVED, STOPPED, Flavor, Server
from .run import ServerRun

# How long a request that another may have sent first has to show its effect.
ECHO_SECONDS = 60
# In a manifest: the run that last rebuilt the server by name.
REBUILT_BY = "rebuilt_by"
# The symbol under which a resize hands its last look to its confirmation.
_RESIZED = "resized server"
_POWER_GOALS = {"os-stop": {"SHUTOFF"}, "shelve": {"SHELVED", "SHELVED_OFFLOADED"}}
_STATES = {"ACTIVE": RUNNING, "SHUTOFF": STOPPED, "SHELVED": SHELVED, "SHELVED_OFFLOADED": SHELVED}
_WAKINGS = {"SHELVED": "unshelve", "SHELVED_OFFLOADED": "unshelve", "PAUSED": "unpause", "SUSPENDED": "resume"}
_ACTIONS = {RUNNING: "os-start", STOPPED: "os-stop", SHELVED: "shelve"}


class Resize(NamedTuple):
    planned: Server
    flavor: Flavor

    def apply(self, run: ServerRun) -> None:
        """The manifest says so first: nothing else tells whose a resize is, and Nova takes no metadata during one."""
        server = _fresh(run)
        if server.flavor_name != self.planned.flavor_name or server.task_state or server.frozen:
            raise Conflict("the server has changed since it was examined")
        _note(
            server, run, {"step": RESIZE, "from": server.flavor_name, "to": self.flavor.name, "status": server.status}
        )
        run.undo.append(partial(EndResize(None, settles=True).apply, run))
        try:
            run.cloud.nova.act(server.id, "resize", {"flavorRef": self.flavor.id})
        except CloudError as error:
            # Nova answers 400 also when another run has done it since.
            if error.status == 400 and _fresh(run).flavor_name == self.flavor.name:
                raise Conflict(str(error), error.status) from None
            raise
        server = _settled(run, "waiting for the resize", past="RESIZE")
        if server.status == "ERROR":
            run.undo.pop()
            raise CloudError(_fresh(run).failure)
        if server.flavor_name != self.flavor.name:
            raise CloudError(
                f"Nova left it at {server.flavor_name}; most often no host has room for {self.flavor.name}"
            )
        run.resources[_RESIZED] = server


class EndResize(NamedTuple):
    """Confirms the resize that is under way, or without `fingerprints` reverts it."""

    fingerprints: Mapping[str, str] | None
    # Whether the resize may not have come to rest yet.
    settles: bool = False

    def apply(self, run: ServerRun) -> bool:
        """Return whether the server has its old flavor."""
        just_seen = cast(Server | None, run.resources.pop(_RESIZED, None))
        server = _settled(run, "waiting for the resize") if self.settles else just_seen or _fresh(run)
        underway = server.manifest.underway
        if server.status == "VERIFY_RESIZE" and underway.get("to") == server.flavor_name:
            refusal, began = None, time.monotonic()
            try:
                run.cloud.nova.act(server.id, "revertResize" if self.fingerprints is None else "confirmResize")
            except CloudError as error:
                # Nova shows a confirmation only once it is done, and refuses a second one meanwhile.
                if error.status not in {400, 409}:
                    raise
                refusal = error

            def has_ended(now: Server) -> bool:
                if refusal and now.status == "VERIFY_RESIZE" and time.monotonic() - began > ECHO_SECONDS:
                    raise refusal
                return now.status != "VERIFY_RESIZE"

            server = _settled(run, "waiting for the resize to end", has_ended, past="" if refusal else "VERIFY_RESIZE")
        if server.status == "ERROR":
            raise CloudError(_fresh(run).failure)
        is_resized = server.flavor_name == underway.get("to", server.flavor_name)
        if self.fingerprints and not is_resized:
            raise Conflict("the resize was reverted by someone else")
        if self.fingerprints is not None:
            run.commit()
        _note(server, run, {}, self.fingerprints)
        return not is_resized


class Rebuild(NamedTuple):
    deletions: Sequence[Deletion]
    body: Json
    fingerprints: Mapping[str, str]

    def apply(self, run: ServerRun) -> None:
        """The request itself says so in the manifest. So no kill and no lost reply leads to a second one."""
        volumes = (
            run.cloud.cinder.volume(item.resource.id) for item in self.deletions if isinstance(item.resource, Volume)
        )
        records = {found.id: found for found in (*volumes, _fresh(run)) if found}
        server = cast(Server, records[run.server_id])
        is_repaired = "failed" in server.manifest.underway and server.status != "ERROR"
        if is_repaired and run.cloud.nova.outcomes(server.id, REBUILD)[:1] == [True]:
            _note(server, run, {})
            raise Conflict("someone else has rebuilt it since our rebuild failed")
        if causes := blockers_of_wiping(
            self.deletions, CloudState([*records.values()], project_id=run.cloud.project_id)
        ):
            raise Conflict("; ".join(causes))
        for root in (found for found in records.values() if isinstance(found, Volume)):
            for snapshot in run.cloud.cinder.snapshots().get(root.id, ()):
                raise CloudError(endangered_by(root, snapshot.name or snapshot.id))
        manifest = replace(server.manifest, underway={"step": REBUILD, **self.fingerprints})
        others = {key: value for key, value in server.metadata.items() if not key.startswith(MANIFEST_KEY)}
        run.cloud.nova.rebuild(server, {**self.body, "metadata": others | manifest.as_metadata()})


def rebuilt_with(underway: Mapping[str, str]) -> dict[str, str]:
    """What a rebuild that is under way leaves in the manifest's `boot`."""
    return {key: underway[key] for key in ("image", "user_data", REBUILT_BY) if key in underway}


class EndRebuild(NamedTuple):
    def apply(self, run: ServerRun) -> None:
        server = _settled(run, "waiting for the rebuild", past="REBUILD")
        underway = server.manifest.underway
        if server.status == "ERROR":
            raise CloudError(f"{_fresh(run).failure}; the next run with on_drift: rebuild tries again")
        if run.cloud.nova.outcomes(server.id, REBUILD)[:1] == [False]:
            _note(server, run, {"step": REBUILD, "failed": "true"})
            raise CloudError(
                "Nova gave it up, and says why only to an admin; the next run with on_drift: rebuild tries again"
            )
        for volume in filter(None, map(run.cloud.cinder.volume, () if server.image_id else server.volume_ids)):
            # It stood in for the image of a snapshot's copy, and would hide the new one.
            if volume.mark == run.mark and IMAGE_KEY in volume.metadata:
                run.cloud.cinder.delete_metadata(volume.id, [IMAGE_KEY])
        _note(server, run, {}, rebuilt_with(underway))


class SetPower(NamedTuple):
    action: str

    def apply(self, run: ServerRun) -> None:
        run.cloud.nova.act(run.server_id, self.action)
        server = _settled(run, f"waiting for {self.action.removeprefix('os-')}")
        if server.status not in _POWER_GOALS.get(self.action, {"ACTIVE"}):
            raise CloudError(f"Nova left it {server.status}" + (f": {server.fault}" if server.fault else ""))


def _fresh(run: ServerRun) -> Server:
    server = run.cloud.nova.member(run.mark, run.server_id, len(run.state.all(Server)))
    if not server or server.mark != run.mark or server.status in {"DELETED", "SOFT_DELETED"}:
        raise NotFound("the server has gone, or is no longer ours")
    return server


def _sightings(run: ServerRun, doing: str, past: str) -> Iterator[Server]:
    """The long part of a wait, in the status `past`, does without details."""
    nova = run.cloud.nova
    if past:
        next(listed for listed in nova.poll_names(run.mark, past).listings(doing) if run.server_id not in listed)
        yield _fresh(run)
    for servers in nova.poll(run.mark).listings(doing):
        yield servers.get(run.server_id) or _fresh(run)


def _settled(run: ServerRun, doing: str, also: Callable[[Server], bool] = lambda _: True, *, past: str = "") -> Server:
    with run.idle():
        sightings = _sightings(run, doing, past)
        while True:
            server = next(sightings)
            if server.status == "ERROR" or (not server.in_motion and also(server)):
                return server


def _note(
    server: Server, run: ServerRun, underway: Mapping[str, str], fingerprints: Mapping[str, str] | None = None
) -> None:
    manifest = replace(server.manifest, underway=dict(underway), boot={**server.manifest.boot, **(fingerprints or {})})
    if manifest != server.manifest:
        run.cloud.nova.set_metadata(server.id, manifest.as_metadata())


def plan_waking(plan: Draft, wanted: str | None, server: Server) -> Server:
    """First, since Nova takes few other changes until then. Return the server as it will be."""
    if wanted and server.in_motion and not server.busy:
        plan.waits_for = f"{server}, which is {server.task_state or server.status}"
    if wanted not in {RUNNING, STOPPED} or server.status not in _WAKINGS or server.locked:
        return server
    plan.opening.append(_step(server, _WAKINGS[server.status], RUNNING))
    return replace(server, status="ACTIVE")


def plan_power(plan: Draft, wanted: str | None, server: Server) -> None:
    """Last, and never rolled back."""
    if not wanted or _STATES.get(server.status) == wanted:
        return
    if server.frozen:
        plan.error = f"power_state: cannot be changed while {server} is {server.frozen}"
    if wanted == SHELVED:
        plan.add("server", Settle())
    plan.steps.append(_step(server, _ACTIONS[wanted], wanted))


def _step(server: Server, action: str, state: str) -> Step:
    before = {"power_state": _STATES.get(server.status, server.status.lower())}
    return Step("power_state", SetPower(action), [Change.update(server, before, {"power_state": state})])
