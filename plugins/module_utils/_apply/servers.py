"""Edits a running server, and writes its manifest."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import replace
from functools import partial

from .._model.marks import MARK_KEY, PROTECT_KEY, Manifest
from .._model.operations import EditServer
from .._model.records import Port, Server
from .._model.spec import InstanceSpec
from .._planning.manifests import manifest_of, owned_names
from .run import Run


def set_protection(server: Server, run: Run, *, protect: bool) -> None:
    # Only towards safety: a failed run must not leave a protected server deletable.
    if not protect:
        run.undo.append(partial(run.cloud.nova.set_metadata, server.id, {PROTECT_KEY: "true"}))
    run.cloud.nova.set_metadata(server.id, {PROTECT_KEY: str(protect).lower()})


def edit_server(edit: EditServer, run: Run) -> None:
    spec, server, previous, disowned, add_tags, remove_tags, changed, remove_keys = edit
    nova = run.cloud.nova
    pending = run.pending.stamped(previous)
    written = {**changed, **own_metadata(spec, witnessed(pending, disowned, run), run)}
    before = {**server.metadata, **(pending.as_metadata() if pending.pending else {})}

    def undo() -> None:
        nova.retag(server.id, remove_tags, add_tags)
        if old := {key: before[key] for key in (*written, *remove_keys) if key in before}:
            nova.set_metadata(server.id, old)
        nova.delete_metadata(server.id, [key for key in written if key not in before])

    run.undo.append(undo)
    # Removing before the manifest forgets, and adding after it knows, survives a crash in between.
    nova.delete_metadata(server.id, remove_keys)
    nova.retag(server.id, (), remove_tags)
    nova.set_metadata(server.id, written)
    nova.retag(server.id, add_tags, ())
    if spec.description is not None and spec.description != server.description:
        run.undo.append(partial(run.pending.describe, server.id, server.description))
        nova.describe(server.id, spec.description)


def own_metadata(spec: InstanceSpec, previous: Manifest, run: Run) -> dict[str, str]:
    manifest = manifest_of(spec, previous, lambda port: run.get(Port, port.existing or port.ref), run.cloud.nova.now())
    return {MARK_KEY: str(run.mark), **replace(manifest, wiring=spec.wiring).as_metadata()}


def witnessed(manifest: Manifest, disowned: Mapping[str, str], run: Run) -> Manifest:
    """The manifest, as a witness for its server and for all that the instance owns at this point of the run."""
    latest = {r.id: r for r in (*run.observation.everything(run.mark), *run.resources.values())}
    own = owned_names(run.mark, (resource for resource in latest.values() if resource.id not in run.deleted), disowned)
    return replace(manifest, server=run.server_id, own=own)


def confirm(spec: InstanceSpec, previous: Manifest, disowned: Mapping[str, str], run: Run) -> None:
    manifest = replace(witnessed(previous, disowned, run), pending="", strangers=[])
    run.cloud.nova.set_metadata(run.server_id, own_metadata(spec, manifest, run))
