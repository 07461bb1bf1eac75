"""What a new server gets from the one that it replaces, where the declaration says nothing."""

from __future__ import annotations

from contextlib import suppress
from dataclasses import replace

from ..._base.errors import Unusable
from ..._model.marks import PREFIX
from ..._model.resource import Json
from ..._planning.draft import Draft
from ..._planning.questions import KEY_PAIRS, PLACED_SERVER, SERVER_GROUPS, ZONES
from ..._planning.request import InstanceSpec
from ..._planning.reservation import Inherited
from .manifests import current_fingerprints, fingerprints
from .record import Image, Server


def undeclared_labels(spec: InstanceSpec, server: Server) -> Inherited:
    """What we set, and the declaration has dropped since, is not among them."""
    manifest = server.manifest
    tags = {*manifest.tags, *spec.tags} if spec.tags is not None else set()
    keys = {*manifest.keys, *spec.metadata} if spec.metadata is not None else set()
    return Inherited(
        tags=[tag for tag in server.tags if not tag.startswith(PREFIX) and tag not in tags],
        metadata={k: v for k, v in server.metadata.items() if not k.startswith(PREFIX) and k not in keys},
        description=server.description if spec.description is None else "",
    )


def inheritance_from(plan: Draft, spec: InstanceSpec, server: Server) -> Inherited:
    """Refuse what cannot be read back. Where it boots is noted even if declared: a failed boot may change that."""
    facts, manifest = plan.catalog.facts, server.manifest
    facts.require(PLACED_SERVER.about(server.id), SERVER_GROUPS, ZONES)
    placed = facts[PLACED_SERVER.about(server.id)] or server
    unset = current_fingerprints(plan, InstanceSpec(spec.name), "", "")
    hidden = {"user_data": "'#cloud-config'"} | ({"scheduler_hints": "{}"} if placed.scheduler_hints is None else {})
    for option, nothing in hidden.items():
        if getattr(spec, option) is None and (manifest.adopted or manifest.boot.get(option) != unset[option]):
            cause = f"{server} may have some, which Nova does not show, and its replacement would lose it"
            plan.complain(option, f"{cause}; declare it, or {option}: {nothing} for none")
    if server.key_name and not spec.key_name and all(pair.name != server.key_name for pair in facts[KEY_PAIRS]):
        cause = f"{server} has the key pair {server.key_name!r}, which is gone or another user's"
        plan.complain("key_name", f"{cause}; declare one for its replacement")
    zone = placed.pinned_zone
    if zone is None:
        zone = server.availability_zone if len(facts[ZONES]) > 1 else ""
    return replace(
        undeclared_labels(spec, server),
        flavor="" if spec.flavor else server.flavor_name,
        key_name=server.key_name or "",
        config_drive=server.config_drive,
        availability_zone=zone,
        server_group=next((group.id for group in facts[SERVER_GROUPS] if server.id in group.members), ""),
        scheduler_hints=_as_requested(placed.scheduler_hints or {}),
        own_tags=manifest.tags if spec.tags is None else [],
        own_keys=manifest.keys if spec.metadata is None else [],
        groups=manifest.groups if spec.groups is None else [],
        expires=manifest.expires,
    )


def _as_requested(hints: Json) -> Json:
    """Nova shows each as a list, and adds some of its own."""
    theirs = {key: values for key, values in hints.items() if key != "group" and not key.startswith("_nova")}
    return {key: values[0] if len(values) == 1 else values for key, values in theirs.items()}


def inherited(plan: Draft) -> Inherited:
    return plan.reservation.inherited if plan.reservation else Inherited()


def inheriting(plan: Draft, spec: InstanceSpec) -> InstanceSpec:
    """The declaration of a new server, with the boot options that it leaves out filled in."""
    if not plan.reservation:
        return spec
    old = plan.reservation.inherited
    is_same_image = plan.reservation.image == fingerprints(plan.mark, spec, old.image, "")["image"]
    has_group = spec.server_group or "group" in (spec.scheduler_hints or ())
    group = old.server_group and not has_group and plan.catalog.known_server_group(old.server_group)
    return replace(
        spec,
        image=old.image if is_same_image and usable_image(plan, old.image) else spec.image,
        flavor=spec.flavor or old.flavor or None,
        key_name=spec.key_name or old.key_name or None,
        config_drive=old.config_drive if spec.config_drive is None else spec.config_drive,
        availability_zone=spec.availability_zone or old.availability_zone or None,
        server_group=group.id if group else spec.server_group,
        scheduler_hints=old.scheduler_hints or None if spec.scheduler_hints is None else spec.scheduler_hints,
        description=old.description if spec.description is None else spec.description,
    )


def usable_image(plan: Draft, image_id: str) -> Image | None:
    with suppress(Unusable):
        if image_id and (image := plan.catalog.image(image_id)).usable:
            return image
    return None
