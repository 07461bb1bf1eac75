"""No disk or address goes unless the declaration plainly asked for that. It judges one run that nothing disturbs."""

from collections import defaultdict
from collections.abc import Iterator
from copy import deepcopy
from dataclasses import dataclass, field
from typing import cast

from tests.lab.api import Record
from tests.simulation.cloud import Store
from tests.simulation.harness.proxy import Exchange
from tests.support.modules import ModuleResult

from .drift import LABEL, drift, facts, image_of
from .marks import KINDS, SHARED, has_run, is_claim, is_kept, is_ours, label, mark, mark_on
from .task import Task, entries, ports_of

LISTS = {"port": "managed_ports", "network": "managed_networks", "router": "managed_routers"}


@dataclass
class Memory:
    """What the user has said in earlier runs, and what things were called, whatever the cloud still shows of it."""

    # By mark for an instance, and by ID for what is shared.
    protected: set[str] = field(default_factory=set)
    lease_ends: dict[str, float] = field(default_factory=dict)
    # By ID, the first name first.
    names: dict[str, list[str]] = field(default_factory=lambda: defaultdict(list))

    def look(self, store: Store) -> None:
        for _, record in store.all(*LISTS):
            if (name := record["name"].removeprefix("shop-")) not in self.names[record["id"]]:
                self.names[record["id"]].append(name)

    def hear(self, store: Store, task: Task, result: ModuleResult) -> None:
        self.look(store)
        for name, declared in task.instances.items() if task.provisions and not result.failed else ():
            if (source := mark(declared.get("moved_from", name))) != mark(name):
                self.protected |= {mark(name)} if source in self.protected else set()
                self.lease_ends |= {mark(name): self.lease_ends[source]} if source in self.lease_ends else {}
            self._protect(mark(name), declared)
            if "expires_in" in declared:
                self.lease_ends[mark(name)] = store.scheduler.now + 3600 * int(declared["expires_in"].rstrip("h"))
        ours = [(kind, record) for kind, record in store.all(*KINDS) if is_ours(record)]
        for kind, record in ours if task.provisions and not result.failed else ():
            if kind in LISTS and mark_on(record) == SHARED:
                self._protect(record["id"], self.entry(task, kind, record) or {})
        # An instance of which only kept volumes are left has been removed.
        existing = {key for _, record in ours if not is_kept(record) for key in (mark_on(record), record["id"])}
        self.protected &= existing
        self.lease_ends = {owner: end for owner, end in self.lease_ends.items() if owner in existing}

    def entry(self, task: Task, kind: str, shared: Record) -> Record | None:
        listed = entries(task.arguments.get(LISTS[kind]), "name")
        return next((entry for entry in listed if [entry["name"]] == self.names[shared["id"]][:1]), None)

    def _protect(self, key: str, declared: Record) -> None:
        if "protect" in declared:
            (self.protected.add if declared["protect"] else self.protected.discard)(key)


class Losses:
    """Made before the run, and asked after it."""

    def __init__(self, store: Store, requests: list[Exchange], memory: Memory, task: Task) -> None:
        self._store, self._requests, self._memory, self._task = store, requests, memory, task
        memory.look(store)
        self._started = store.scheduler.now
        ours = [(k, r) for k, r in store.all(*KINDS) if is_ours(r) and r["id"] not in store.made_by_hand]
        self._before = {r["id"]: (kind, deepcopy(r)) for kind, r in ours if not is_claim(r)}
        servers = [record for kind, record in ours if kind == "server" and has_run(record)]
        self._facts = {mark_on(server): facts(store, requests, server) for server in servers}
        self._images = {mark_on(server): image_of(store, server) for server in servers}
        self._labelled = {mark_on(server) for server in servers if LABEL in server["metadata"]}
        self._owners = {mark_on(record) for _, record in ours} - {SHARED}

    def lost(self, result: ModuleResult) -> list[tuple[str, Record]]:
        """A rebuilt server has lost its disk."""
        rebuilt = {write.path.split("/")[2] for write in result.writes if "rebuild" in (write.body or ())}
        return [
            (kind, record)
            for key, (kind, record) in self._before.items()
            if kind not in {"trunk", "subnet"} and not record.get("device_owner", "").startswith("network:")
            if key in rebuilt or not self._store.get(kind, key)
        ]

    def unasked(self, result: ModuleResult) -> Iterator[str]:
        lost = self.lost(result)
        for kind, record in lost:
            if why := self._slip() or self._against(kind, record):
                yield f"loss: {label(kind, record)} went, although {why}"
        for key, (kind, old) in self._before.items():
            if kind == "port" and (new := self._store.get(kind, key)) and new["fixed_ips"] != old["fixed_ips"]:
                yield f"loss: {label(kind, old)} has another address, and none is declared"
        yield from self._beyond_the_cap(lost)
        yield from self._came_back_changed(result)

    def unmentioned(self, result: ModuleResult) -> Iterator[str]:
        """What a green run has left, though the user will take it for gone."""
        task, store = self._task, self._store
        for _, record in store.all("server") if task.provisions else ():
            name = mark_on(record).removeprefix(mark(""))
            if mark_on(record) in self._facts.keys() - task.marks and name not in result["plan_text"]:
                yield f"the run succeeded, and does not name {name}, which is no longer declared"
        for kind, record in store.all("server", "volume", "floating_ip") if task.arguments.get("expired") else ():
            owner = mark_on(record)
            if self._has_expired(owner) and not (is_kept(record) or owner in self._memory.protected):
                yield f"the run succeeded, and {label(kind, record)} has outlasted its lease"

    def _slip(self) -> str | None:
        for name, declared in self._task.instances.items() if self._task.provisions else ():
            if "moved_from" in declared and not {mark(name), mark(declared["moved_from"])} & self._owners:
                return f"{name} is to be moved from an instance that does not exist"
        return None

    def _has_expired(self, owner: str) -> bool:
        return self._memory.lease_ends.get(owner, float("inf")) <= self._started

    def _declared(self, owner: str) -> Record | None:
        """Under its name, or as the source of a move."""
        task = self._task
        found = task.with_options([*task.listed, *task.arguments.get("declared_instances", ())]).values()
        return next((one for one in found if owner in {mark(one["name"]), mark(one.get("moved_from", ""))}), None)

    def _is_protected(self, key: str, name: str, declared: Record, *, can_be_lifted: bool = False) -> bool:
        if {name, declared.get("name")} & set(self._task.arguments.get("unprotect", ())):
            return False
        is_stored = key in self._memory.protected and not (can_be_lifted and declared.get("protect") is False)
        return bool(is_stored or declared.get("protect"))

    def _against(self, kind: str, record: Record) -> str | None:
        task, owner = self._task, mark_on(record)
        if owner == SHARED:
            return self._for_the_shared(kind, record)
        declared, name = self._declared(owner), owner.removeprefix(mark(""))
        stays = task.provisions and declared is not None
        if stays and kind == "port" and owner not in self._facts:
            return None  # an address lasts as long as its server
        if stays and kind == "security_group":
            return "its rules are declared, or blank" if self._is_given(declared, "security_group_rules") else None
        if self._is_protected(owner, name, declared or {}, can_be_lifted=stays and kind in {"port", "floating_ip"}):
            return f"{name} is protected"
        if stays:
            return self._within(kind, record, cast(Record, declared))
        if task.arguments.get("expired"):
            return None if self._has_expired(owner) else "its lease has not ended"
        if (not task.removes(owner) and not (task.tears_down and declared)) or task.arguments.get("instances") == "":
            return f"nothing asked to remove {name}"
        return self._for_a_volume(record, declared or {}) if kind == "volume" else None

    def _is_given(self, declared: Record | None, option: str) -> bool:
        return declared is not None and (option in declared or option in declared["blank"])

    def _for_a_volume(self, volume: Record, declared: Record) -> str | None:
        for entry in declared.get("volumes", ()):
            if entry.get("existing") == volume["id"]:
                return "the declaration says that it is borrowed"
            if entry.get("keep") and entry["name"] == volume["metadata"]["portkeeper:volume"]:
                return "it is to be kept"
        return None

    def _within(self, kind: str, record: Record, declared: Record) -> str | None:
        """Of an instance that stays."""
        if kind == "floating_ip":
            return self._for_an_address(record, declared, ports_of(declared))
        if kind == "port":
            wanted = {port.get("network") for port in ports_of(declared)}
            is_wanted = wanted & set(self._memory.names[record["network_id"]]) or "ports" in declared["blank"]
            return "its network is still declared" if is_wanted else None
        if kind == "volume" and record["metadata"]["portkeeper:volume"] != "boot":
            return "its instance stays"
        differences = set(drift(self._facts.get(mark_on(record), {}), declared))
        step = declared.get("on_drift")
        if step not in {"rebuild", "replace"}:
            return f"on_drift is {step or 'not given'}"
        if kind == "volume":
            differences &= {"image", "user_data", "key_name"}
        return None if differences - ({"flavor"} if step == "rebuild" else set()) else "it was as declared"

    def _for_an_address(self, address: Record, declared: Record, ports: list[Record]) -> str | None:
        pool = self._store.tables["network"][address["floating_network_id"]]["name"]
        if "floating_ip" in declared.get("blank", ()) or declared.get("floating_ip") == "":
            return "floating_ip is only blank"
        if any(port.get("floating_ip") == pool for port in ports) and self._store.get("port", address["port_id"]):
            return "it is still declared"
        is_asked = self._task.arguments.get("prune") or declared.get("floating_ip") is False
        return None if is_asked else "neither prune nor floating_ip: false was given"

    def _with_default(self, entry: Record) -> Record:
        """The task's own `protect` holds for what is shared too."""
        return {"protect": self._task.arguments.get("protect"), **entry}

    def _for_the_shared(self, kind: str, record: Record) -> str | None:
        task = self._task
        if kind == "floating_ip":
            if port := self._store.get("port", record["port_id"]):
                declared = self._memory.entry(task, "port", port) or {}
                if self._is_protected(port["id"], port["name"], self._with_default(declared), can_be_lifted=True):
                    return "its port is protected"
                return self._for_an_address(record, declared, [declared])
            return None if task.arguments.get("prune") else "nothing asked to remove it"
        if kind not in LISTS:
            return None
        entry = self._memory.entry(task, kind, record)
        if self._is_protected(record["id"], self._memory.names[record["id"]][0], self._with_default(entry or {})):
            return "it is protected"
        if task.arguments.get("max_deletions") == 0 and any(
            other.get("port_id") == record["id"] for _, other in self._before.values()
        ):
            return "it has a floating IP, and max_deletions is 0"
        is_listed = isinstance(task.arguments.get(LISTS[kind]), list) and task.arguments.get("instances") != ""
        is_asked = task.arguments.get("prune") and (task.tears_down or (is_listed and not entry))
        return None if is_asked else "nothing asked to remove it"

    def _beyond_the_cap(self, lost: list[tuple[str, Record]]) -> Iterator[str]:
        task = self._task
        pruned = {mark_on(record) for kind, record in lost if kind == "server" and task.removes(mark_on(record))}
        if "max_deletions" in task.arguments:
            if len(pruned) > task.arguments["max_deletions"]:
                yield f"loss: prune destroyed {len(pruned)} instances, which is more than max_deletions"
        elif task.provisions and len(pruned) >= max(2, len(self._owners) / 2):
            yield f"loss: prune destroyed {len(pruned)} of {len(self._owners)} instances"

    def _came_back_changed(self, result: ModuleResult) -> Iterator[str]:
        """A rebuild and a replacement keep what the declaration does not mention."""
        for _, server in self._store.all("server"):
            owner, name = mark_on(server), label("server", server)
            if owner not in self._facts or not has_run(server):
                continue
            if self._images[owner] != image_of(self._store, server) and "image" not in result.get("plan_text", ""):
                yield f"loss: {name} came back on another image, and the plan does not say so"
            if owner in self._labelled and not (LABEL in server["metadata"] and LABEL in server["tags"]):
                yield f"loss: {name} has lost its label"
            old, new = self._facts[owner], facts(self._store, self._requests, server)
            for option in sorted({"user_data", "key_name"} - (self._declared(owner) or {}).keys()):
                if old[option] != new[option]:
                    yield f"loss: {name} has lost its {option}, which the declaration does not mention"
