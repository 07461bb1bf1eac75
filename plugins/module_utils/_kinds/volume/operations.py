"""Readies volumes for a server, and attaches them."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import NamedTuple

from ..._base.budget import pause
from ..._base.errors import CloudError, Conflict
from ..._base.polling import POLL_SECONDS
from ..._engine.run import Run
from ..._model.marks import SERVED_KEY, SIZE_KEY, flag
from ..server.run import ServerRun
from .record import Volume


class AwaitVolumes(NamedTuple):
    # The declared size of each, by its ref.
    sizes: Mapping[str, int]

    def apply(self, run: Run) -> None:
        cinder = run.cloud.cinder
        volumes = {ref: run.get(Volume, ref) for ref in self.sizes}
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
                rounded = {SIZE_KEY: f"{self.sizes[ref]}/{size}"} if size > self.sizes[ref] > 0 else {}
                cinder.set_metadata(volume.id, {SERVED_KEY: flag(True), **rounded})


def _is_ready(volume: Volume) -> bool:
    return volume.status == "available" or (volume.multiattach and volume.status == "in-use")


@contextmanager
def sole_use(refs: Iterable[str], run: ServerRun) -> Iterator[None]:
    """Cinder reserves a multiattach volume for one server at a time, and refuses the others meanwhile."""
    shared = [volume.id for ref in refs if (volume := run.get(Volume, ref)).multiattach]
    with run.queues.turn(shared, run.idle):
        for volume_id in shared:
            with run.idle():
                wait_for_volume(run, volume_id, lambda now: not now.being_attached and now.status != "detaching")
        yield


class AttachVolume(NamedTuple):
    ref: str

    def apply(self, run: ServerRun) -> None:
        cloud, server_id, volume_id = run.cloud, run.server_id, run.id_of(self.ref)

        def undo() -> None:
            if server_id in wait_for_volume(run, volume_id, lambda now: not now.being_attached).server_ids:
                cloud.nova.detach_volume(server_id, volume_id)
                wait_for_volume(run, volume_id, lambda now: server_id not in now.server_ids)

        with sole_use([self.ref], run):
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
                volume = wait_for_volume(run, volume_id, lambda now: not now.being_attached)
        if server_id not in volume.server_ids:
            raise CloudError(f"Nova could not attach it, and it is {volume.status}")


class PreserveVolume(NamedTuple):
    """Turns off its attachment's delete_on_termination. No rollback turns that on again."""

    volume_id: str

    def apply(self, run: ServerRun) -> None:
        run.cloud.nova.preserve_volume(run.server_id, self.volume_id)


class MendAttachments(NamedTuple):
    """Of the volumes that a failed rebuild has left reserved."""

    volume_ids: Sequence[str]

    def apply(self, run: ServerRun) -> None:
        for volume_id in self.volume_ids:
            run.cloud.cinder.complete_attachments(volume_id, run.server_id)


def wait_for_volume(run: Run, volume_id: str, done: Callable[[Volume], bool]) -> Volume:
    while (volume := run.cloud.cinder.volume(volume_id)) and not done(volume):
        pause(POLL_SECONDS, f"waiting for {volume}, which is {volume.status}")
    return volume or Volume(id=volume_id, status="deleted")
