"""Readies volumes for a server, and attaches them."""

from __future__ import annotations

import time
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager
from functools import partial

from .._base.budget import pause
from .._base.errors import CloudError, Conflict
from .._base.polling import POLL_SECONDS
from .._model.marks import GROWING_KEY, KEEP_KEY, SERVED_KEY, SIZE_KEY, flag
from .._model.records import Volume
from .._planning.growth import UNSEEN_GROWTH, extensions_of, growth_note
from .run import Run

# How long Nova has to pass a volume's new size on to the guest.
TELLING_SECONDS = 120


def set_keep(volume: Volume, run: Run, *, keep: bool) -> None:
    # Only towards safety: a failed run must not leave a kept volume deletable.
    if not keep:
        run.undo.append(partial(run.cloud.cinder.set_metadata, volume.id, {KEEP_KEY: flag(True)}))
    run.cloud.cinder.set_metadata(volume.id, {KEEP_KEY: flag(keep)})


def grow_volume(volume: Volume, size: int, run: Run, *, restarts: bool) -> None:
    cloud = run.cloud
    # Before the volume is read, so that Nova's word on another run's growth is not among them.
    actions = [] if restarts else cloud.nova.actions(run.server_id)
    now = _wait_for(run, volume.id, lambda now: now.status != "extending")
    if now.size < size:
        if actions:
            cloud.cinder.set_metadata(volume.id, {GROWING_KEY: growth_note(run.server_id, now.size, actions)})
        _extend(now, size, run)
    end_growth(volume.id, run)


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
        now = _wait_for(run, volume.id, lambda now: now.status != "extending")
    if now.size < size:
        raise CloudError(f"Cinder left it at {now.size} GiB, in status {now.status}")
    if now.size > size:
        cinder.set_metadata(volume.id, {SIZE_KEY: f"{size}/{now.size}"})


def end_growth(volume_id: str, run: Run) -> None:
    """Cinder calls a volume grown before it tells Nova, which may yet fail, or never hear of it."""
    nova = run.cloud.nova
    with run.idle():
        volume = _wait_for(run, volume_id, lambda now: now.status != "extending")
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
    run.cloud.cinder.delete_metadata(volume_id, [GROWING_KEY])


def await_volumes(sizes: Mapping[str, int], run: Run) -> None:
    cinder = run.cloud.cinder
    volumes = {ref: run.get(Volume, ref) for ref in sizes}
    latest = {volume.id: volume for volume in volumes.values()}
    waiting = [volume for volume in latest.values() if not _is_ready(volume)]
    with run.idle():
        listings = cinder.poll(run.mark).listings("waiting for them to become available")
        while waiting:
            listed = next(listings)
            current = [listed.get(volume.id) or cinder.volume(volume.id) for volume in waiting]
            for seen, now in zip(waiting, current, strict=True):
                if now is None or now.status.startswith("error"):
                    raise CloudError(f"{seen} went to status {now.status if now else 'deleted'}")
            if any(now and now.server_ids and not now.multiattach and now.mark == run.mark for now in current):
                run.withdraw([])
            latest |= {now.id: now for now in current if now}
            waiting = [now for now in current if now and not _is_ready(now)]
    # Before the server gets them: if the run died after that, no one would know that they hold data.
    for ref, volume in volumes.items():
        if volume.mark == run.mark and not volume.served:
            size = latest[volume.id].size
            rounded = {SIZE_KEY: f"{sizes[ref]}/{size}"} if size > sizes[ref] > 0 else {}
            cinder.set_metadata(volume.id, {SERVED_KEY: flag(True), **rounded})


def _is_ready(volume: Volume) -> bool:
    return volume.status == "available" or (volume.multiattach and volume.status == "in-use")


@contextmanager
def sole_use(refs: Iterable[str], run: Run) -> Iterator[None]:
    """Cinder reserves a multiattach volume for one server at a time, and refuses the others meanwhile."""
    shared = [volume.id for ref in refs if (volume := run.get(Volume, ref)).multiattach]
    with run.queues.turn(shared, run.idle):
        for volume_id in shared:
            with run.idle():
                _wait_for(run, volume_id, lambda now: not now.being_attached and now.status != "detaching")
        yield


def attach_volume(ref: str, run: Run) -> None:
    cloud, server_id, volume_id = run.cloud, run.server_id, run.id_of(ref)

    def undo() -> None:
        if server_id in _wait_for(run, volume_id, lambda now: not now.being_attached).server_ids:
            cloud.nova.detach_volume(server_id, volume_id)
            _wait_for(run, volume_id, lambda now: server_id not in now.server_ids)

    with sole_use([ref], run):
        run.undo.append(undo)
        try:
            cloud.nova.attach_volume(server_id, volume_id)
        except CloudError as error:
            # Nova answers 400 also when another run has just asked for the same.
            now = cloud.cinder.volume(volume_id) if error.status == 400 else None
            if now and (now.being_attached or server_id in now.server_ids):
                raise Conflict(str(error), error.status) from None
            raise
        with run.idle():
            volume = _wait_for(run, volume_id, lambda now: not now.being_attached)
    if server_id not in volume.server_ids:
        raise CloudError(f"Nova could not attach it, and it is {volume.status}")


def _wait_for(run: Run, volume_id: str, done: Callable[[Volume], bool]) -> Volume:
    while (volume := run.cloud.cinder.volume(volume_id)) and not done(volume):
        pause(POLL_SECONDS, f"waiting for {volume}, which is {volume.status}")
    return volume or Volume(id=volume_id, status="deleted")
