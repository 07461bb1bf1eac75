"""A volume has grown only once its guest can see that. Until then its metadata says so, for the next run."""

from __future__ import annotations

import time
from collections.abc import Sequence
from typing import NamedTuple

from ..._base.budget import pause
from ..._base.errors import CloudError
from ..._base.polling import POLL_SECONDS
from ..._engine.run import Run
from ..._model.marks import GROWING_KEY, SIZE_KEY
from ..._model.plan import Change
from ..._planning.draft import Draft
from ..._planning.questions import SERVER_ACTIONS
from ..._planning.request import InstanceSpec
from ..server.record import Action, Server
from ..server.run import ServerRun
from .operations import wait_for_volume
from .record import Volume, ref_of

UNSEEN_GROWTH = "it has grown, but Nova could not tell the guest; stop and start the server"
_RESTARTS = {"stop", "start", "resize", "rebuild", "shelve", "unshelve", "migrate", "evacuate"}
# How long Nova has to pass a volume's new size on to the guest.
TELLING_SECONDS = 120


def growth_note(server_id: str, old_size: int, actions: Sequence[Action]) -> str:
    return f"{server_id}/{old_size}/{len(actions)}"


def extensions_of(volume: Volume, server: Server, actions: Sequence[Action]) -> list[Action] | None:
    """Nova's tries at telling the guest since the note was made. None if it needs no telling, or policy hides them."""
    server_id, old_size, earlier = [*volume.metadata.get(GROWING_KEY, "").split("/"), "", ""][:3]
    if server_id != server.id or old_size == str(volume.size) or not (earlier.isdecimal() and actions):
        return None
    since = actions[: max(len(actions) - int(earlier), 0)]
    if server.status != "ACTIVE" or any(action.name in _RESTARTS and not action.failed for action in since):
        return None
    return [action for action in since if action.name == "extend_volume"]


def plan_end_of_growth(plan: Draft, spec: InstanceSpec, server: Server) -> None:
    """Last, since a restart among the other steps settles it."""
    growing = {step.operation.volume.id for step in plan.steps if isinstance(step.operation, GrowVolume)}
    is_idle = not (plan.steps or plan.opening)
    for volume in filter(None, (plan.find(Volume, ref_of(wanted)) for wanted in spec.all_volumes)):
        if GROWING_KEY not in volume.metadata or volume.id in growing or volume.mark != plan.mark:
            continue
        tries = is_idle and extensions_of(volume, server, plan.catalog.facts[SERVER_ACTIONS.about(server.id)])
        if any(action.failed for action in tries or ()):
            plan.error = f"{volume}: {UNSEEN_GROWTH}"
        plan.add(str(volume), EndGrowth(volume.id), Change.finishing(volume))


class GrowVolume(NamedTuple):
    volume: Volume
    size: int
    # If so, the guest need not be told.
    restarts: bool

    def apply(self, run: ServerRun) -> None:
        cloud = run.cloud
        # Before the volume is read, so that Nova's word on another run's growth is not among them.
        actions = [] if self.restarts else cloud.nova.actions(run.server_id)
        now = wait_for_volume(run, self.volume.id, lambda now: now.status != "extending")
        if now.size < self.size:
            if actions:
                cloud.cinder.set_metadata(self.volume.id, {GROWING_KEY: growth_note(run.server_id, now.size, actions)})
            _extend(now, self.size, run)
        EndGrowth(self.volume.id).apply(run)


def _extend(volume: Volume, size: int, run: Run) -> None:
    cinder = run.cloud.cinder
    try:
        cinder.grow(volume, size)
    except CloudError as error:
        # Cinder answers 400 also when another run has just asked for the same.
        now = cinder.volume(volume.id) or volume
        if error.status != 400 or not (now.status == "extending" or now.size >= size):
            raise
    with run.idle():
        now = wait_for_volume(run, volume.id, lambda now: now.status != "extending")
    if now.size < size:
        raise CloudError(f"Cinder left it at {now.size} GiB, in status {now.status}")
    if now.size > size:
        cinder.set_metadata(volume.id, {SIZE_KEY: f"{size}/{now.size}"})


class EndGrowth(NamedTuple):
    volume_id: str

    def apply(self, run: ServerRun) -> None:
        """Cinder calls a volume grown before it tells Nova, which may yet fail, or never hear of it."""
        nova = run.cloud.nova
        with run.idle():
            volume = wait_for_volume(run, self.volume_id, lambda now: now.status != "extending")
            if GROWING_KEY not in volume.metadata:
                return
            ends = time.monotonic() + TELLING_SECONDS
            while server := nova.server(run.server_id):
                tries = extensions_of(volume, server, nova.actions(server.id))
                results = [not action.failed and nova.has_succeeded(server.id, action) for action in tries or ()]
                if tries is None or (results and all(results)):
                    break
                if False in results or time.monotonic() > ends:
                    raise CloudError(UNSEEN_GROWTH)
                pause(POLL_SECONDS, "waiting for Nova to tell the guest")
        run.cloud.cinder.delete_metadata(self.volume_id, [GROWING_KEY])
