"""Plans a server's boot, or the edits to a running one, and carries them out."""

from __future__ import annotations

import time
from base64 import b64encode
from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial

from .._cloud.records import Port, Server, Volume
from .._cloud.transport import Json
from .._errors import CloudError, NoAnswer
from .._marks import MARK_KEY, Manifest
from .addresses import leading_address
from .drift import fingerprints, fingerprints_at_adoption, has_other_image
from .plan import Change, Plan
from .ports import expected
from .run import Run
from .spec import NO_LEASE, InstanceSpec, PortSpec
from .tags import edits
from .volumes import ref_of

# How long a server has to show up after its request went unanswered.
LOST_REPLY_SECONDS = 15


def _manifest(spec: InstanceSpec, previous: Manifest, port_of: Callable[[PortSpec], Port], now: float) -> Manifest:
    primary = port_of(spec.primary)
    port_tags = {
        port_of(port).id: previous.port_tags.get(port_of(port).id, []) if port.tags is None else sorted(port.tags)
        for port in spec.all_ports
    }
    expires = previous.expires
    if spec.expires_in is not None:
        expires = 0 if spec.expires_in == NO_LEASE else int(now + spec.expires_in)
    return replace(
        previous,
        ports=[port_of(port).id for port in spec.ports],
        primary=primary.id,
        address=leading_address(primary, spec.primary.fixed_ips, previous.address) or "",
        floating_ips=sorted(
            port.floating_ip.address for port in spec.ports if port.floating_ip and port.floating_ip.address
        ),
        port_tags={port_id: tags for port_id, tags in port_tags.items() if tags},
        tags=previous.tags if spec.tags is None else sorted(spec.tags),
        keys=previous.keys if spec.metadata is None else sorted(spec.metadata),
        groups=previous.groups if spec.groups is None else sorted(spec.groups),
        expires=expires,
    )


def _own_metadata(spec: InstanceSpec, previous: Manifest, run: Run) -> dict[str, str]:
    manifest = _manifest(spec, previous, lambda port: run.get(Port, port.existing or port.ref), run.cloud.nova.now())
    return {MARK_KEY: str(run.mark), **manifest.as_metadata()}


def plan_boot(plan: Plan, spec: InstanceSpec) -> None:
    catalog, blaming = plan.catalog, partial(plan.problems.blaming, spec.name)
    body: Json = {"name": spec.name, "tags": [plan.mark.server_tag, *(spec.tags or ())]}
    hints = dict(spec.scheduler_hints or {})
    boot_volume = spec.boot_volume and plan.find(Volume, ref_of(spec.boot_volume))
    image_id, flavor_name = boot_volume.image_id if boot_volume else "", ""
    for option in ("flavor", *(() if boot_volume else ("image",))):
        if not getattr(spec, option) and not (option == "image" and spec.boot_volume and spec.boot_volume.existing):
            plan.complain(option, "is required, since there is no server to adopt")
    if spec.flavor:
        with blaming("flavor"):
            flavor = catalog.flavor(spec.flavor)
            body["flavorRef"], flavor_name = flavor.id, flavor.name
            plan.needs.update(instances=1, cores=flavor.vcpus, ram=flavor.ram)
    if spec.image and not boot_volume:
        with blaming("image"):
            image_id = catalog.image(spec.image).id
    body["imageRef"] = "" if spec.boot_volume else image_id
    if spec.key_name:
        with blaming("key_name"):
            body["key_name"] = catalog.key_pair(spec.key_name).name
    if spec.availability_zone:
        body["availability_zone"] = spec.availability_zone
        with blaming("availability_zone"):
            # An admin may write ZONE:HOST, or leave the zone out.
            if zone := spec.availability_zone.partition(":")[0]:
                catalog.zone(zone)
    if spec.server_group:
        with blaming("server_group"):
            hints["group"] = catalog.server_group(spec.server_group).id
    user_data = spec.user_data and b64encode(spec.user_data.encode(errors="surrogateescape")).decode()
    optional = {"description": spec.description, "config_drive": spec.config_drive, "user_data": user_data}
    body |= {key: value for key, value in optional.items() if value}
    manifest = Manifest(boot=fingerprints(plan.mark, spec, image_id, flavor_name))
    if boot_volume and has_other_image(plan, spec, boot_volume):
        plan.report_drift("image", spec.image, image_id)
        del manifest.boot["image"]
    shown = {"image": spec.image, "flavor": spec.flavor, "ports": [expected(plan, port).name for port in spec.ports]}
    plan.add("server", partial(_boot, spec, body, hints, manifest), Change.creation(Server, spec.name, shown))


def _boot(spec: InstanceSpec, body: Json, hints: Json, manifest: Manifest, run: Run) -> None:
    request = {
        **body,
        "networks": [
            {"port": run.id_of(port.existing or port.ref), **({"tag": port.device_tag} if port.device_tag else {})}
            for port in spec.ports
        ],
        "metadata": {**(spec.metadata or {}), **_own_metadata(spec, manifest, run)},
    }
    if spec.all_volumes:
        request["block_device_mapping_v2"] = list(_block_devices(spec, body["imageRef"], run))
    try:
        with run.creating(Server):
            run.server_id = run.cloud.nova.create_server(request, hints)
    except NoAnswer as error:
        run.server_id = _search(run, error)
    run.record("server", Server(id=run.server_id, name=spec.name, mark=run.mark))


def _block_devices(spec: InstanceSpec, image_id: str, run: Run) -> Iterator[Json]:
    # Once any device is listed, Nova wants the first one listed too.
    if not spec.boot_volume:
        yield {"uuid": image_id, "source_type": "image", "destination_type": "local", "boot_index": 0}
    for volume in spec.all_volumes:
        yield {
            "uuid": run.id_of(ref_of(volume)),
            "source_type": "volume",
            "destination_type": "volume",
            "boot_index": 0 if volume is spec.boot_volume else -1,
            "delete_on_termination": False,
        }


def _search(run: Run, error: NoAnswer) -> str:
    """The request is never sent again: two servers that name one port unbind it from each other."""
    listings = run.cloud.nova.poll(run.mark).listings("looking for the server")
    ends, is_last = time.monotonic() + LOST_REPLY_SECONDS, False
    with run.idle():
        while not is_last:
            is_last = time.monotonic() >= ends
            for server in next(listings).values():
                if server.mark == run.mark and not run.observation.get(Server, server.id):
                    return server.id
    raise CloudError(f"{error}, and no server appeared")


def await_boot(spec: InstanceSpec, run: Run) -> None:
    with run.idle():
        bound = _ports_once_running(run)
    given = [run.get(Port, port.existing or port.ref) for port in spec.ports]
    if lost := [str(port) for port in given if port.id not in bound]:
        raise CloudError(f"it started without {', '.join(lost)}")


def _ports_once_running(run: Run) -> set[str]:
    nova = run.cloud.nova
    for boots in run.cloud.poll_boots(run.mark).listings("waiting for it to become ACTIVE", run.server_id):
        if run.server_id in boots.active:
            return boots.active[run.server_id]
        if run.server_id in boots.building:
            continue
        server = nova.server(run.server_id)
        if server is None or server.status in {"DELETED", "SOFT_DELETED"}:
            raise CloudError("it was deleted while it was being built")
        if server.status == "ERROR":
            # Nova sets the status a moment before it records the reason.
            fault = server.fault or (nova.server(server.id) or server).fault
            raise CloudError(f"it went to ERROR: {fault or 'Nova gave no reason'}")
        if server.status not in {"BUILD", "UNKNOWN"}:
            break
    return {port.id for port in run.cloud.neutron.ports.owned(device_id=run.server_id)}


def plan_server_edit(plan: Plan, spec: InstanceSpec, server: Server, *, readdressed: bool) -> None:
    previous = server.manifest if server.mark else Manifest(boot=fingerprints_at_adoption(plan, spec, server))
    # A lease is renewed by the cloud's clock when the step runs, so it is no part of this comparison.
    manifest = _manifest(replace(spec, expires_in=None), previous, partial(expected, plan), 0)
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
    edited = bool(differing) or readdressed or manifest != previous
    renews = bool(spec.expires_in or (spec.expires_in == NO_LEASE and previous.expires))
    if renews and not edited and server.frozen:
        plan.warnings.append(f"the lease cannot be changed while the server is {server.frozen}")
    elif renews or edited:
        if renews:
            differing["lease"] = (
                previous.expires or None,
                f"{spec.expires_in:g} s from now" if spec.expires_in else None,
            )
        before, after = ({key: pair[side] for key, pair in differing.items()} for side in (0, 1))
        change = Change.update(server, before, after, "update" if server.mark else "adopt")
        step = partial(_edit, spec, server, previous, (add_tags, remove_tags), (metadata, remove_keys))
        plan.add("server", step, change, touches_server=True)


def _edit(
    spec: InstanceSpec,
    server: Server,
    previous: Manifest,
    tags: tuple[list[str], list[str]],
    metadata: tuple[dict[str, str], list[str]],
    run: Run,
) -> None:
    nova = run.cloud.nova
    (add_tags, remove_tags), (changed, remove_keys) = tags, metadata
    written = {**changed, **_own_metadata(spec, previous, run)}

    def undo() -> None:
        nova.retag(server.id, remove_tags, add_tags)
        if old := {key: server.metadata[key] for key in (*written, *remove_keys) if key in server.metadata}:
            nova.set_metadata(server.id, old)
        nova.delete_metadata(server.id, [key for key in written if key not in server.metadata])

    run.undo.append(undo)
    # Removing before the manifest forgets, and adding after it knows, survives a crash in between.
    nova.delete_metadata(server.id, remove_keys)
    nova.retag(server.id, (), remove_tags)
    nova.set_metadata(server.id, written)
    nova.retag(server.id, add_tags, ())
    if spec.description is not None and spec.description != server.description:
        run.undo.append(partial(nova.describe, server.id, server.description))
        nova.describe(server.id, spec.description)
