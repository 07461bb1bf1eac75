"""Plans and makes the edits to a running server."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import partial
from typing import NamedTuple

from ..._base.words import span
from ..._engine.operations import set_safeguard
from ..._model.marks import PROTECT_KEY, Manifest
from ..._model.plan import Change
from ..._planning.draft import Draft
from ..._planning.named import edits
from ..._planning.request import NO_LEASE, InstanceSpec
from ..port.plan import expected
from .manifests import count_metadata, manifest_of, own_metadata, witnessed
from .record import Server
from .run import ServerRun


def plan_protection(plan: Draft, spec: InstanceSpec, server: Server) -> None:
    if spec.protect is not None and spec.protect != server.protected:
        change = Change.update(server, {"protect": server.protected}, {"protect": spec.protect})
        plan.add("protect", set_safeguard(server.id, PROTECT_KEY, spec.protect), change, touches_server=True)


def plan_server_edit(plan: Draft, spec: InstanceSpec, server: Server, previous: Manifest, *, readdressed: bool) -> None:
    # A lease is renewed by the cloud's clock when the step runs, so it is no part of this comparison.
    manifest = manifest_of(replace(spec, expires_in=None), previous, partial(expected, plan), 0)
    add_tags, remove_tags = edits(server.tags, spec.tags, previous.tags)
    add_tags += [plan.mark.server_tag] if plan.mark.server_tag not in server.tags else []
    _, remove_keys = edits(server.metadata, spec.metadata, previous.keys)
    metadata = {key: value for key, value in (spec.metadata or {}).items() if server.metadata.get(key) != value}
    description = spec.description if spec.description != server.description else None
    plan.refuse_emoji(tags=add_tags, metadata=metadata, description=description)
    pairs: dict[str, tuple[object, object]] = {
        "tags": (list(server.tags), sorted({*server.tags, *add_tags}.difference(remove_tags))),
        # A plan is saved and printed, and people keep secrets in metadata.
        "metadata": (
            {
                key: plan.mark.fingerprint(server.metadata[key])
                for key in (*metadata, *remove_keys)
                if key in server.metadata
            },
            {key: plan.mark.fingerprint(value) for key, value in metadata.items()},
        ),
        "description": (server.description, server.description if spec.description is None else spec.description),
        "groups": (previous.groups, manifest.groups),
        "ports": (
            list(map(plan.label, previous.ports)),
            [expected(plan, port).name or expected(plan, port).id for port in spec.ports],
        ),
        "primary_ip": (previous.address, manifest.address),
        "image": (None, f"noted as {spec.image}" if server.mark and previous.boot != server.manifest.boot else None),
    }
    differing = {
        key: pair
        for key, pair in pairs.items()
        if pair[0] != pair[1] and (key != "ports" or manifest.ports != previous.ports)
    }
    renamed = any(port.name and previous.own.get(plan.id_of(port.ref), port.name) != port.name for port in spec.ports)
    adopts = any(change.action == "adopt" for change in plan.changes)
    edited = bool(differing) or readdressed or manifest != previous or ((renamed or adopts) and not server.frozen)
    renews = bool(spec.expires_in or (spec.expires_in == NO_LEASE and previous.expires))
    if renews or edited:
        if renews:
            differing["lease"] = (
                previous.expires or None,
                f"{span(spec.expires_in)} from now" if spec.expires_in else None,
            )
        before, after = ({key: pair[side] for key, pair in differing.items()} for side in (0, 1))
        change = Change.update(server, before, after, "update" if server.mark else "adopt")
        edit = EditServer(spec, server, previous, plan.disowned, add_tags, remove_tags, metadata, remove_keys)
        plan.add("server" if edited else "expires_in", edit, change, touches_server=True)
    if plan.steps and not server.frozen:
        keys = {*server.metadata, *metadata, *([PROTECT_KEY] if spec.protect else [])}.difference(remove_keys)
        count_metadata(plan, spec, previous, keys)


class EditServer(NamedTuple):
    spec: InstanceSpec
    server: Server
    previous: Manifest
    disowned: Mapping[str, str]
    add_tags: Sequence[str]
    remove_tags: Sequence[str]
    metadata: Mapping[str, str]
    remove_keys: Sequence[str]

    def apply(self, run: ServerRun) -> None:
        spec, server, previous, disowned, add_tags, remove_tags, changed, remove_keys = self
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
