"""Nova: servers, and what a boot request refers to."""

from __future__ import annotations

import re
from collections.abc import Collection, Iterable, Mapping
from contextlib import suppress
from copy import copy

from .._base.errors import CloudError, NotFound, tolerating
from .._base.frozen import Frozen
from .._base.parallel import Once
from .._base.polling import SharedPoll
from .._kinds.key_pair.record import KeyPair, mark_of_key
from .._kinds.server.record import MEMBER_QUOTA, METADATA_QUOTA, NOVA_PRESERVES, NOVA_REIMAGES, Action, Flavor, Server
from .._kinds.server_group.record import NOVA_GROUP_RULES, ServerGroup, mark_of_server_group
from .._model.connection import Project
from .._model.marks import MARK_KEY, ROLLBACK_NOTICE, Manifest, Mark
from .._model.notice import split_notices
from .._model.resource import Json, Named, Quota, timestamp
from .service import Service, segment
from .transport import Transport

# 2.52 sets tags in the create request. 2.69 shows the servers of a cell that is down.
OLDEST_MICROVERSION = 52
PREFERRED_MICROVERSION = 69
# 2.96 shows the zone that a server is pinned to, and 2.100 its scheduler hints. Both cost Nova another query.
PLACEMENT_MICROVERSION = 100
_RUNNING = 1
_INACTIVE = [
    "BUILD",
    "ERROR",
    "SHUTOFF",
    "PAUSED",
    "SUSPENDED",
    "RESCUE",
    "SHELVED",
    "SHELVED_OFFLOADED",
    "VERIFY_RESIZE",
]
# No operator sets max_limit lower.
_SHORTEST_FULL_PAGE = 3
# A server that is asked for by its ID costs Nova as much as so many in a listing.
_LOOKUP_COST = 4
# Time enough for the threads that one poll has woken to ask too.
_GATHERING_SECONDS = 0.02


class ServerNames(Frozen):
    """The names of the project's servers, by ID."""

    names: dict[str, str]
    cell_down: bool
    # Whether the servers of a tag were left out, and with them any cell that is down.
    is_filtered: bool


class Nova(Service):
    title = "Nova"
    catalog_type = "compute"
    # Older catalogs name /v2, which has no microversions. Discovery leads from there to /v2.1.
    api_version = "2.1"

    def __init__(self, transport: Transport, other: Project | None = None) -> None:
        super().__init__(transport, other)
        self.highest_version = Once(self._read_version)
        self._preferred = PREFERRED_MICROVERSION

    def _read_version(self) -> int:
        root = re.sub(r"(/v2(\.1)?)/[^/]+$", r"\1", self.url)
        reply, _ = self._transport.send(self.title, "GET", root + "/", None, {}, repeatable=True)
        highest = self._part(reply, "version").get("version") or "2.0"
        minor = int(highest.partition(".")[2])
        if minor < OLDEST_MICROVERSION:
            raise CloudError(f"Nova offers microversions up to {highest}, and 2.{OLDEST_MICROVERSION} is needed")
        return minor

    def headers(self) -> dict[str, str]:
        return _at_version(min(self.highest_version(), self._preferred))

    def showing_placement(self) -> Nova:
        """Only for reading servers, which then have their `pinned_zone` and `scheduler_hints`."""
        newer = copy(self)
        newer._preferred = PLACEMENT_MICROVERSION
        return newer

    def servers(self, tag: str | None = None) -> list[Server]:
        """Soft-deleted servers are not listed. A down cell's have status UNKNOWN, or with `tag`, are left out."""
        query = {**self._owner, **({"tags": tag} if tag and _can_filter_by(tag) else {})}
        return [s for s in map(_server, self.listing("/servers/detail", "servers", query)) if not tag or tag in s.tags]

    def inactive_servers(self) -> list[Server]:
        """A server that is rebuilt, rebooted or migrated counts as active."""
        query = {**self._owner, "status": _INACTIVE}
        return list(map(_server, self.listing("/servers/detail", "servers", query)))

    def soft_deleted(self) -> list[Server]:
        """Only for an admin. Anyone else's filters are dropped, and the answer is empty."""
        query = {**self._owner, "deleted": "true", "status": "SOFT_DELETED"}
        return list(map(_server, self.listing("/servers/detail", "servers", query)))

    def shows_every_project(self) -> bool:
        with tolerating(403):
            return "servers" in self.request("GET", "/servers?all_tenants=1&limit=1")
        return False

    def names(self, mark: Mark, *statuses: str) -> dict[str, str]:
        """Of the deployment's servers, in these statuses or any, by ID. Details cost Nova about seven times as much.

        MariaDB adds those of a deployment whose name differs only in case or accents.
        """
        tag = mark.server_tag
        if not _can_filter_by(tag):
            return {server.id: server.name for server in self.servers(tag) if not statuses or server.status in statuses}
        listed = self.listing("/servers", "servers", {"tags": tag, **({"status": list(statuses)} if statuses else {})})
        return {raw["id"]: raw["name"] for raw in listed if "name" in raw}

    def server_names(self, *, but: str = "") -> ServerNames:
        """`but` is a tag whose servers may be left out, to spare Nova's time."""
        # A filter hides a cell that is down. Without one, its servers come first.
        if "project_id" in self._owner and any(
            "name" not in raw for raw in self.request("GET", "/servers?all_tenants=1")["servers"]
        ):
            raise CloudError("a cell of Nova is down, so no server is proven absent")
        query = {**self._owner, **({"not-tags": but} if but and _can_filter_by(but) else {})}
        listed = self.listing("/servers", "servers", query)
        return ServerNames(
            names={raw["id"]: raw["name"] for raw in listed if "name" in raw},
            cell_down=any("name" not in raw for raw in listed),
            is_filtered="not-tags" in query,
        )

    def caught_up(self, earlier: Iterable[Server]) -> list[Server]:
        """A listing with details, less those that have gone since and with those that have come."""
        server_names, known = self.server_names(), {server.id: server for server in earlier}
        if server_names.cell_down:
            return self.servers()
        return list(filter(None, (known.get(key) or self.server(key) for key in server_names.names)))

    def server(self, server_id: str) -> Server | None:
        """None only on Nova's own 404."""
        raw = self.get(f"/servers/{segment(server_id)}", "server")
        return _server(raw) if raw else None

    def member(self, mark: Mark, server_id: str, fleet_size: int) -> Server | None:
        """As `server`, for one of a deployment. Those who ask at the same time share a listing, if that is cheaper."""

        def fetch(ids: set[str]) -> dict[str, Server]:
            if len(ids) > 1 and len(ids) * _LOOKUP_COST > fleet_size:
                return {server.id: server for server in self.servers(mark.server_tag)}
            return {}

        found = self.shared_read(mark.server_tag, fetch)(server_id, _GATHERING_SECONDS * (fleet_size > 1))
        return found.get(server_id) or self.server(server_id)

    def poll(self, mark: Mark) -> SharedPoll[dict[str, Server]]:
        """The deployment's servers by ID, shared by everyone who waits for one of them."""
        return self.shared_poll(mark.server_tag, lambda _: {one.id: one for one in self.servers(mark.server_tag)})

    def poll_names(self, mark: Mark, *statuses: str) -> SharedPoll[dict[str, str]]:
        return self.shared_poll((mark.server_tag, *statuses), lambda _: self.names(mark, *statuses))

    def create_server(self, body: Json, scheduler_hints: Json) -> str:
        """Return only the ID: the reply also holds the administrator's password."""
        if user_data := body.get("user_data"):
            self._transport.login.keep_secret(user_data)
        hints = {"os:scheduler_hints": scheduler_hints} if scheduler_hints else {}
        return str(self._part(self.request("POST", "/servers", {"server": body, **hints}), "server")["id"])

    def delete_server(self, server_id: str) -> None:
        self.delete(f"/servers/{server_id}")

    def reclaim(self, server_id: str) -> None:
        """Finish deleting a soft-deleted server."""
        with suppress(NotFound):
            self.request("POST", f"/servers/{server_id}/action", {"forceDelete": None}, repeatable=True)

    def act(self, server_id: str, action: str, arguments: Json | None = None) -> None:
        self.request("POST", f"/servers/{server_id}/action", {action: arguments})

    def rebuild(self, server: Server, body: Json) -> None:
        """The reply holds the administrator's password."""
        if user_data := body.get("user_data"):
            self._transport.login.keep_secret(user_data)
        headers = {} if server.image_id else _at_version(NOVA_REIMAGES)
        self.request("POST", f"/servers/{server.id}/action", {"rebuild": body}, headers=headers)

    def outcomes(self, server_id: str, action: str) -> list[bool]:
        """Whether each action of this name is free of errors so far, newest first."""
        return [not found.failed for found in self.actions(server_id) if found.name == action]

    def actions(self, server_id: str) -> list[Action]:
        """Newest first. There is always the creation, unless policy hides them."""
        listed = self.listing_if_allowed(f"/servers/{server_id}/os-instance-actions", "instanceActions")
        return [Action(raw["action"], raw.get("request_id", ""), bool(raw.get("message"))) for raw in listed]

    def has_succeeded(self, server_id: str, action: Action) -> bool | None:
        """None while it lasts. Nova lists an action as soon as it is asked for, and only its events show the end."""
        path = f"/servers/{server_id}/os-instance-actions/{segment(action.request_id)}"
        results = [event.get("result") for event in self._part(self.request("GET", path), "instanceAction")["events"]]
        return False if "Error" in results else True if results and all(results) else None

    def describe(self, server_id: str, description: str) -> None:
        self.request("PUT", f"/servers/{server_id}", {"server": {"description": description or None}})

    def rename(self, server_id: str, name: str) -> None:
        self.request("PUT", f"/servers/{server_id}", {"server": {"name": name}})

    def set_metadata(self, server_id: str, metadata: Mapping[str, str]) -> None:
        self.request("POST", f"/servers/{server_id}/metadata", {"metadata": metadata}, repeatable=True)

    def delete_metadata(self, server_id: str, keys: Collection[str]) -> None:
        self.delete_keys(f"/servers/{server_id}/metadata", keys)

    def retag(self, server_id: str, add: Collection[str], remove: Collection[str]) -> None:
        self.edit_tags(f"/servers/{server_id}/tags", add, remove)

    def attach_port(self, server_id: str, port_id: str, device_tag: str | None = None) -> None:
        attachment = {"port_id": port_id, **({"tag": device_tag} if device_tag else {})}
        self.request("POST", f"/servers/{server_id}/os-interface", {"interfaceAttachment": attachment})

    def detach_port(self, server_id: str, port_id: str) -> None:
        self.delete(f"/servers/{server_id}/os-interface/{port_id}")

    def attach_volume(self, server_id: str, volume_id: str) -> None:
        path = f"/servers/{server_id}/os-volume_attachments"
        self.request("POST", path, {"volumeAttachment": {"volumeId": volume_id}})

    def detach_volume(self, server_id: str, volume_id: str) -> None:
        self.delete(f"/servers/{server_id}/os-volume_attachments/{volume_id}")

    def preserve_volume(self, server_id: str, volume_id: str) -> None:
        body = {"volumeAttachment": {"volumeId": volume_id, "delete_on_termination": False}}
        path = f"/servers/{server_id}/os-volume_attachments/{volume_id}"
        self.request("PUT", path, body, headers=_at_version(NOVA_PRESERVES))

    def flavors(self) -> list[Flavor]:
        listed = self.listing("/flavors/detail", "flavors")
        return [
            Flavor(
                **{key: raw[key] for key in ("id", "name", "vcpus", "ram", "disk")},
                ephemeral=raw.get("OS-FLV-EXT-DATA:ephemeral") or 0,
                disabled=bool(raw.get("OS-FLV-DISABLED:disabled")),
                extra_specs=raw.get("extra_specs"),
            )
            for raw in listed
        ]

    def key_pairs(self) -> list[KeyPair]:
        return [self._key_pair(raw["keypair"]) for raw in self.listing("/os-keypairs", "keypairs")]

    def create_key_pair(self, body: Json) -> KeyPair:
        return self._key_pair(self._part(self.request("POST", "/os-keypairs", {"keypair": body}), "keypair"))

    def _key_pair(self, raw: Json) -> KeyPair:
        name, words = raw["name"], raw.get("public_key", "").strip().split(" ", 2)
        mark = mark_of_key(name, "".join(words[2:]), self.project_id)
        return KeyPair(id=name, name=name, project_id=self.project_id, mark=mark, public_key=" ".join(words[:2]))

    def server_groups(self) -> list[ServerGroup]:
        """Nova cuts this listing at its `max_limit`, and gives no link to the rest."""
        groups: dict[str, ServerGroup] = {}
        while True:
            page = self.listing("/os-server-groups", "server_groups", {"offset": len(groups)})
            is_last = len(page) < _SHORTEST_FULL_PAGE or all(raw["id"] in groups for raw in page)
            groups |= {raw["id"]: self._server_group(raw) for raw in page}
            if is_last:
                return list(groups.values())

    def create_server_group(self, body: Json) -> ServerGroup:
        fields = {"name": body["name"], "policies": [body["policy"]]}
        if self.highest_version() >= NOVA_GROUP_RULES:
            rules = {key: value for key, value in body.items() if key not in {"name", "policy"}}
            fields = {"name": body["name"], "policy": body["policy"], "rules": rules}
        reply = self.request("POST", "/os-server-groups", {"server_group": fields})
        return self._server_group(self._part(reply, "server_group"))

    def _server_group(self, raw: Json) -> ServerGroup:
        return ServerGroup(
            id=raw["id"],
            name=raw["name"],
            project_id=raw.get("project_id") or self.project_id,
            mark=mark_of_server_group(raw["name"]),
            members=tuple(raw.get("members", ())),
            settings={
                "policy": raw.get("policy") or next(iter(raw.get("policies", ())), ""),
                **(raw.get("rules") or {}),
            },
        )

    def zones(self) -> list[Named]:
        listed = self.listing("/os-availability-zone", "availabilityZoneInfo")
        return [Named(id=raw["zoneName"], name=raw["zoneName"], usable=raw["zoneState"]["available"]) for raw in listed]

    def default_quotas(self) -> dict[str, int]:
        with tolerating(403, 404):
            return dict(self._part(self.request("GET", f"/os-quota-sets/{self.project_id}/defaults"), "quota_set"))
        return {}

    def quotas(self) -> dict[str, Quota]:
        limits = self._part(self.request("GET", "/limits"), "limits")["absolute"]
        return {
            "instances": Quota(limits["totalInstancesUsed"], limits["maxTotalInstances"]),
            "cores": Quota(limits["totalCoresUsed"], limits["maxTotalCores"]),
            "ram": Quota(limits["totalRAMUsed"], limits["maxTotalRAMSize"]),
            "server_groups": Quota(limits.get("totalServerGroupsUsed", 0), limits.get("maxServerGroups", -1)),
            "key_pairs": Quota(0, limits.get("maxTotalKeypairs", -1)),
            MEMBER_QUOTA: Quota(0, limits.get("maxServerGroupMembers", -1)),
            METADATA_QUOTA: Quota(0, limits.get("maxServerMeta", -1)),
        }


def _at_version(minor: int) -> dict[str, str]:
    return {"OpenStack-API-Version": f"compute 2.{minor}", "X-OpenStack-Nova-API-Version": f"2.{minor}"}


def _can_filter_by(tag: str) -> bool:
    """Nova compares a tag as text, but first refuses it unless it is a regular expression to Nova's own Python."""
    return not re.search(r"[][(){}*+?\\]", tag)


def _server(raw: Json) -> Server:
    metadata, flavor = raw.get("metadata") or {}, raw.get("flavor") or {}
    volumes = raw.get("os-extended-volumes:volumes_attached") or ()
    mark, (description, notices) = Mark.parse(metadata.get(MARK_KEY)), split_notices(raw.get("description") or "")
    return Server(
        id=raw["id"],
        name=raw.get("name") or "",
        project_id=raw.get("tenant_id") or "",
        description=description.removeprefix(ROLLBACK_NOTICE),
        rolling_back=description.startswith(ROLLBACK_NOTICE),
        described_notices=notices,
        powered=raw.get("OS-EXT-STS:power_state") == _RUNNING,
        mark=mark if mark and mark.instance else None,
        tags=tuple(sorted(raw.get("tags") or ())),
        created=timestamp(raw.get("created")),
        updated=timestamp(raw.get("updated")),
        status=raw["status"],
        task_state=raw.get("OS-EXT-STS:task_state"),
        # An older cloud's policy may hide the field, and then the server may have run.
        launched=bool(raw.get("OS-SRV-USG:launched_at", True)),
        placed=bool(raw.get("hostId")),
        locked=bool(raw.get("locked")),
        fault=" ".join((raw.get("fault") or {}).get("message", "").split()),
        metadata=metadata,
        manifest=Manifest.read(metadata),
        image_id=(raw.get("image") or {}).get("id", ""),
        flavor_name=flavor.get("original_name", ""),
        vcpus=flavor.get("vcpus", 0),
        ram=flavor.get("ram", 0),
        disk=flavor.get("disk", 0),
        ephemeral=flavor.get("ephemeral", 0),
        extra_specs=flavor.get("extra_specs"),
        key_name=raw.get("key_name"),
        availability_zone=raw.get("OS-EXT-AZ:availability_zone") or "",
        pinned_zone=(raw["pinned_availability_zone"] or "") if "pinned_availability_zone" in raw else None,
        scheduler_hints=(raw["scheduler_hints"] or {}) if "scheduler_hints" in raw else None,
        config_drive=bool(raw.get("config_drive")),
        volume_ids=tuple(volume["id"] for volume in volumes),
        transient_volume_ids=tuple(volume["id"] for volume in volumes if volume.get("delete_on_termination")),
    )
