"""Plans the edits to a running server, and carries them out."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import replace
from functools import partial

from .._cloud.records import Server
from .._marks import PROTECT_KEY, Manifest
from .manifests import count_metadata, manifest_of, own_metadata, witnessed
from .plan import Change, Plan
from .ports import expected
from .run import Run
from .spec import NO_LEASE, InstanceSpec
from .tags import edits


def plan_protection(plan: Plan, spec: InstanceSpec, server: Server) -> None:
    if spec.protect is not None and spec.protect != server.protected:
        change = Change.update(server, {"protect": server.protected}, {"protect": spec.protect})
        plan.add("protect", partial(_protect, server, protect=spec.protect), change, touches_server=True)


def _protect(server: Server, run: Run, *, protect: bool) -> None:
    # Only towards safety: a failed run must not leave a protected server deletable.
    if not protect:
        run.undo.append(partial(run.cloud.nova.set_metadata, server.id, {PROTECT_KEY: "true"}))
    run.cloud.nova.set_metadata(server.id, {PROTECT_KEY: str(protect).lower()})


def prolongs_lease(spec: InstanceSpec, server: Server, now: float) -> bool:
    ends = server.manifest.expires
    return bool(ends) and spec.expires_in is not None and (spec.expires_in == NO_LEASE or now + spec.expires_in > ends)


def plan_server_edit(plan: Plan, spec: InstanceSpec, server: Server, previous: Manifest, *, readdressed: bool) -> None:
    # A lease is renewed by the cloud's clock when the step runs, so it is no part of this comparison.
    manifest = manifest_of(replace(spec, expires_in=None), previous, partial(expected, plan), 0)
    add_tags, remove_tags = edits(server.tags, spec.tags, previous.tags)
    add_tags += [plan.mark.server_tag] if plan.mark.server_tag not in server.tags else []
    _, remove_keys = edits(server.metadata, spec.metadata, previous.keys)
    metadata = {key: value for key, value in (spec.metadata or {}).items() if server.metadata.get(key) != value}
    pairs: dict[str, tuple[object, object]] = {
        "tags": (list(server.tags), sorted({*server.tags, *add_tags}.difference(remove_tags))),
        "metadata": (
            {key: server.metadata[key] for key in (*metadata, *remove_keys) if key in server.metadata},
            metadata,
        ),
        "description": (server.description, server.description if spec.description is None else spec.description),
        "groups": (previous.groups, manifest.groups),
        "ports": (
            list(map(plan.label, previous.ports)),
            [expected(plan, port).name or expected(plan, port).id for port in spec.ports],
        ),
        "primary_ip": (previous.address, manifest.address),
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
    # Without a longer lease, the next expiry would take the server, so that one must not pass with a warning.
    if renews and not edited and server.frozen and not prolongs_lease(spec, server, plan.observation.now):
        plan.warnings.append(f"the lease cannot be changed while the server is {server.frozen}")
    elif renews or edited:
        if renews:
            differing["lease"] = (
                previous.expires or None,
                f"{spec.expires_in:g} s from now" if spec.expires_in else None,
            )
        before, after = ({key: pair[side] for key, pair in differing.items()} for side in (0, 1))
        change = Change.update(server, before, after, "update" if server.mark else "adopt")
        step = partial(_edit, spec, server, previous, plan.disowned, (add_tags, remove_tags), (metadata, remove_keys))
        plan.add("server" if edited else "expires_in", step, change, touches_server=True)
    if plan.steps and not server.frozen:
        keys = {*server.metadata, *metadata, *([PROTECT_KEY] if spec.protect else [])}.difference(remove_keys)
        count_metadata(plan, spec, previous, keys)


def _edit(
    spec: InstanceSpec,
    server: Server,
    previous: Manifest,
    disowned: Mapping[str, str],
    tags: tuple[list[str], list[str]],
    metadata: tuple[dict[str, str], list[str]],
    run: Run,
) -> None:
    nova = run.cloud.nova
    (add_tags, remove_tags), (changed, remove_keys) = tags, metadata
    pending = replace(previous, pending=run.pending.name)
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
