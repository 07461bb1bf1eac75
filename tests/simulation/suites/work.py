"""Ordinary work under default settings: a user edits a declaration, slips, meddles, reruns and tears down.

A seed writes the steps of a history as it goes. Each group's sequences hold one move for certain, among others.
"""

import json
from collections.abc import Callable, Iterator
from copy import deepcopy
from functools import partial
from pathlib import Path
from random import Random

from tests.lab.api import Record
from tests.simulation import seeds
from tests.simulation.referee.marks import mark, marked
from tests.simulation.referee.referee import Referee

from .cases import Case
from .history import History, prepare
from .scenarios import opening

SEQUENCES = 2
OTHER_MOVES = 3
NAMES = ("web-1", "web-2", "db-1", "db-2", "api-1", "job-1")
PUBLIC_KEY = "ssh-ed25519 AAAAC3NzaC1lZDI1NTE5AAAAIAABAgMEBQYHCAkKCwwNDg8QERITFBUWFxgZGhscHR4f"
SHARED: dict[str, list[Record]] = {
    "managed_ports": [
        {"name": "vip-a", "network": "app", "floating_ip": "public"},
        {"name": "vip-b", "network": "app"},
    ],
    "managed_networks": [{"name": "inner", "subnets": [{"name": "inner-v4", "cidr": "10.7.0.0/24"}]}],
    "managed_routers": [{"name": "edge", "external_network": "public"}],
    "managed_security_groups": [{"name": "web", "rules": opening(443)}],
    "managed_key_pairs": [{"name": "deploy", "public_key": PUBLIC_KEY}],
    "managed_server_groups": [{"name": "spread", "policy": "soft-anti-affinity"}],
}


class User:
    """Has a file with a declaration, and takes an edit back if its run fails."""

    def __init__(self, referee: Referee, random: Random) -> None:
        self.history, self.store, self.random = History(referee), referee.store, random
        self.file: Record = {"deployment": "shop", "image": "base", "flavor": "small", "ports": ["app"]}
        self.file["instances"] = []
        self._saved = deepcopy(self.file)
        # Whether the cloud holds just what the file says, so that nothing excuses the refusal of a harmless edit.
        self.is_in_step = True

    def take(self, *step: object) -> None:
        self.history.take(json.loads(json.dumps(step)))
        self.history.referee.stop_if_broken()

    def run(self, *, harmless: bool = False, **for_this_run: object) -> None:
        self.take("work", self.file | for_this_run, harmless and self.is_in_step)
        if self.history.succeeded:
            self._saved = deepcopy(self.file)
        self.file = deepcopy(self._saved)

    def slip(self, **for_this_run: object) -> None:
        """The file is right again afterwards, whatever came of the run."""
        self.take("work", self.file | for_this_run, False)
        self.is_in_step &= not self.history.succeeded
        self.file = deepcopy(self._saved)

    def remove(self, **selection: object) -> None:
        self.take("work", {"deployment": "shop", "state": "absent", **selection}, False)
        self.is_in_step &= not self.history.succeeded

    def by_hand(self, *edits: str) -> None:
        self.is_in_step = False
        self.take("edit", self.random.choice(edits), self.random.randrange(8))

    def chance(self, probability: float = 0.5) -> bool:
        return self.random.random() < probability

    def maybe(self, **options: object) -> Record:
        return {name: value for name, value in options.items() if self.chance()}

    @property
    def instances(self) -> list[Record]:
        return list(self.file["instances"])

    def free_name(self) -> str:
        taken = {name for one in self.instances for name in (one["name"], one.get("moved_from"))}
        return self.random.choice([name for name in NAMES if name not in taken] or [f"more-{len(self.history.steps)}"])

    def add(self) -> Record:
        entry = {"name": self.free_name(), **self.maybe(floating_ip="public", volumes=[{"name": "data", "size": 1}])}
        rarer = {"protect": True, "ports": ["app", "db"], "boot_volume": {"size": 1}, "user_data": "#!/bin/true"}
        entry |= {name: value for name, value in rarer.items() if self.chance(0.2)}
        self.file["instances"].append(entry)
        return entry

    def instance(self, **having: object) -> Record:
        """One of the file's entries, which is first provisioned with these options if it lacks them."""
        entry = self.random.choice(self.instances or [self.add()])
        if not having.items() <= entry.items():
            entry.update(having)
            self.run()
        return next((one for one in self.instances if one["name"] == entry["name"]), entry)

    def share(self, *options: str) -> None:
        if any(self.file.get(option) != SHARED[option] for option in options):
            self.file.update({option: deepcopy(SHARED[option]) for option in options})
            self.run()

    def drop(self, entry: Record) -> None:
        self.file["instances"] = [one for one in self.instances if one is not entry]


Move = Callable[[User], None]
MOVES: dict[str, Move] = {}


def move(function: Move) -> Move:
    MOVES[function.__name__] = function
    return function


# Edits


@move
def add_an_instance(user: User) -> None:
    user.add()
    user.run(harmless=True)


@move
def add_to_an_instance(user: User) -> None:
    entry = user.instance()
    more = {
        "floating_ip": entry.get("floating_ip") or "public",
        "ports": ["app", "db"] if entry.get("ports", ["app"]) == ["app"] else entry["ports"],
        "volumes": [
            *entry.get("volumes", ()),
            {"name": f"v{len(user.history.steps)}", "size": 1, **user.maybe(keep=True)},
        ],
        "security_group_rules": opening(22),
        "metadata": {"motd": user.random.choice(["hello", "one\ntwo\n", "wide "])},
    }
    entry.update(user.maybe(**more))
    user.run(harmless=entry.get("ports", ["app"])[0] == "app")


@move
def share_something(user: User) -> None:
    user.share(*user.random.sample(sorted(SHARED), 2))
    if user.file.get("managed_networks"):
        user.instance()["ports"] = ["app", "inner"]
        user.run()


@move
def protect_or_lift(user: User) -> None:
    entry = user.instance()
    entry["protect"] = not entry.get("protect")
    user.run(harmless=True)


@move
def drop_an_instance(user: User) -> None:
    user.drop(user.instance())
    user.is_in_step = False
    user.run(**user.maybe(prune=True))


@move
def drop_a_floating_ip(user: User) -> None:
    entry = user.instance(floating_ip="public", **user.maybe(protect=user.chance()))
    how = user.random.choice(["silently", "prune", "false", "pool"])
    entry.pop("floating_ip", None)
    if how in {"false", "pool"}:
        entry["floating_ip"] = how == "pool" and "other-pool"
    if how == "prune" or (how == "pool" and user.chance()):
        user.run(prune=True, harmless=how == "prune" and not entry.get("protect"))
    else:
        user.run(harmless=how == "false" and not entry.get("protect"))


@move
def drop_a_port(user: User) -> None:
    entry = user.instance(ports=["app", "db"], **user.maybe(protect=user.chance()))
    entry["ports"] = user.random.choice([["app"], ["app"], ["multi", "db"], ["app", "multi"]])
    user.run(**user.maybe(prune=True))


@move
def drop_or_rename_a_volume(user: User) -> None:
    entry = user.instance()
    user.file["instances"] = [entry | {"volumes": entry.get("volumes") or [{"name": "data", "size": 1}]}] + [
        one for one in user.instances if one is not entry
    ]
    user.run()
    if user.instances and (volumes := user.instances[0].get("volumes")):
        volumes[:1] = user.random.choice([[], [volumes[0] | {"name": "renamed"}], [volumes[0] | {"size": 2}]])
    user.run(**user.maybe(prune=True, on_drift=user.random.choice(["resize", "rebuild", "replace"])))


@move
def drop_something_shared(user: User) -> None:
    option = user.random.choice(["managed_ports", "managed_ports", *SHARED])
    user.share(option)
    user.file[option] = user.file.get(option, [])[1:]
    user.run(prune=user.chance(0.8), **user.maybe(max_deletions=0))


@move
def change_what_is_booted(user: User) -> None:
    user.share(*user.maybe(managed_key_pairs=True, managed_server_groups=True))
    changes: list[Record] = [
        {"flavor": "medium"},
        {"image": "next"},
        {"user_data": "#!/bin/sh"},
        {"config_drive": True},
    ]
    changes += [{"key_name": "deploy"}] * ("managed_key_pairs" in user.file)
    changes += [{"server_group": "spread"}] * ("managed_server_groups" in user.file)
    user.instance().update(user.random.choice(changes))
    user.run(on_drift=user.random.choice(["fail", "resize", "rebuild", "replace", "replace"]))


@move
def change_a_flavor_and_no_more(user: User) -> None:
    user.instance().update(flavor="medium")
    user.run()


@move
def rename_or_reorder_ports(user: User) -> None:
    entry = user.instance(ports=["app", "db"])
    front = {"network": "app", "name": user.random.choice(["front", "uplink"]) + f"-{entry['name']}"}
    entry["ports"] = user.random.choice(
        [[front, "db"], ["db", front | {"primary": True}], ["db", "app"], ["multi", "app"]]
    )
    user.run(**user.maybe(prune=True))


@move
def use_a_managed_port(user: User) -> None:
    user.share("managed_ports")
    user.file["instances"].append(
        {"name": user.free_name(), "ports": [{"existing": "vip-a"}], **user.maybe(protect=True)}
    )
    user.run()


@move
def protect_something_shared(user: User) -> None:
    option = user.random.choice(["managed_ports", "managed_networks", "managed_routers"])
    user.file[option] = [entry | {"protect": True} for entry in SHARED[option]]
    user.run()
    if user.chance(0.7):
        user.slip(prune=True, **{option: []})
    else:
        user.remove(prune=True)


@move
def edit_a_managed_port(user: User) -> None:
    user.share("managed_ports")
    if user.chance(0.3):
        user.by_hand("detach_floating_ip")
    edits: list[Record] = [{}, {"floating_ip": ""}, {"floating_ip": False}, {"network": "db"}, {"network": "shared"}]
    for entry in user.file.get("managed_ports", [])[:1]:
        entry.pop("floating_ip", None)
        entry.update(user.random.choice(edits), **user.maybe(protect=user.chance()))
    user.slip(**user.maybe(prune=True))


@move
def give_every_instance_a_default(user: User) -> None:
    option, value = user.random.choice(
        [("floating_ip", "public"), ("security_group_rules", opening(22)), ("protect", True)]
    )
    user.file[option] = value
    user.run()
    user.file.pop(option, None)
    user.slip(**user.maybe(prune=True, **{option: ""}))


@move
def rename_something_shared(user: User) -> None:
    option = user.random.choice(["managed_ports", "managed_networks", "managed_routers"])
    user.share(option)
    for entry in user.file.get(option, [])[:1]:
        entry["name"] += "x"
    user.run(**user.maybe(prune=True))


@move
def ask_for_what_cannot_boot(user: User) -> None:
    entry = user.instance()
    if not marked(user.store, mark(entry["name"]), "server"):
        return  # only policy knows whether a first server may have no disk, and trying loses none
    entry.update({"image": "huge"} if "boot_volume" in entry else {"flavor": "diskless"})
    user.run(on_drift=user.random.choice(["rebuild", "replace"]) if "boot_volume" in entry else "replace")


@move
def rebuild_on_too_small_a_volume(user: User) -> None:
    name = user.add()["name"]
    user.file["instances"][-1] = {"name": name, "boot_volume": {"size": 1}}
    user.run(harmless=True)
    user.file["instances"] = [one | ({"image": "huge"} if one["name"] == name else {}) for one in user.instances]
    user.run(on_drift="rebuild")


@move
def overfill_a_server_group(user: User) -> None:
    """The project's groups take one member each."""
    user.share("managed_server_groups")
    user.add()["server_group"] = "spread"
    user.run()
    user.instance().update(server_group="spread")
    user.run(on_drift="replace")


@move
def rename_an_instance(user: User) -> None:
    entry = user.instance()
    entry.update(name=user.free_name(), moved_from=entry["name"])
    user.run(harmless=True, **user.maybe(prune=True))


@move
def rename_and_edit_at_once(user: User) -> None:
    entry = user.instance()
    entry.update(name=user.free_name(), moved_from=entry["name"])
    entry.pop(user.random.choice(["floating_ip", "ports", "volumes", "protect"]), None)
    entry.update(user.maybe(user_data="#!/bin/date"))
    user.run(**user.maybe(prune=True, on_drift="replace"))


# Slips


@move
def swap_two_names(user: User) -> None:
    """Or move one instance onto another."""
    if len(user.instances) < 2:
        user.add()
        user.run()
    first, second = user.instance(), user.instance()
    first["moved_from"] = second["name"]
    if user.chance():
        second["moved_from"] = first["name"]
    elif first is not second:
        user.drop(second)
    user.slip(**user.maybe(prune=True))


@move
def lose_a_line(user: User) -> None:
    entry = user.instance()
    option = user.random.choice(sorted(entry.keys() - {"name"}) or ["ports"])
    entry.pop(option, None)
    entry.update(user.maybe(**{option: ""}))
    user.slip(**user.maybe(prune=True, on_drift=user.random.choice(["rebuild", "replace"])))


@move
def mistype_the_source_of_a_move(user: User) -> None:
    entry = user.instance()
    entry.update(name=user.free_name(), moved_from=entry["name"].replace("-", ""))
    user.slip(prune=user.chance(0.8))


@move
def mistype_a_name(user: User) -> None:
    entry = user.instance()
    typos = {"name": entry["name"].replace("-", ""), "ports": ["ap"], "image": "bsae", "floating_ip": "pubic"}
    entry.update([user.random.choice(sorted(typos.items()))])
    user.slip(**user.maybe(prune=True, on_drift="replace"))


@move
def leave_a_variable_of_an_instance_unset(user: User) -> None:
    values = {"floating_ip": "public", "security_group_rules": opening(22), "ports": ["app", "db"]}
    option = user.random.choice([*values, *values, "user_data", "volumes", "image", "protect", "key_name"])
    user.instance(**{name: value for name, value in values.items() if name == option})[option] = ""
    user.slip(**user.maybe(prune=True, on_drift="rebuild"))


@move
def leave_a_list_unset(user: User) -> None:
    option = user.random.choice(["instances", "managed_ports", "managed_networks", "managed_routers"])
    user.share(*SHARED.keys() & {option})
    user.slip(prune=True, **{option: ""})


@move
def lose_most_of_the_list(user: User) -> None:
    while len(user.instances) < 3:
        user.add()
    user.run()
    user.slip(prune=True, instances=user.instances[: user.random.randrange(2)])


@move
def name_an_id_that_does_not_exist(user: User) -> None:
    volume = {"name": "data", "size": 1, "id": user.store.new_id()}
    user.take("boot", name := f"theirs-{len(user.history.steps)}")
    user.file["instances"].append({"name": name, "adopt": "all", "image": "lab-image", "volumes": [volume]})
    user.slip()


@move
def rename_a_volume_under_its_cloud_name(user: User) -> None:
    entry = user.add()
    entry["volumes"] = [{"name": "data", "size": 1, "cloud_name": f"pg-{entry['name']}"}]
    user.run()
    for volume in user.instances[-1].get("volumes", ()) if user.instances else ():
        volume["name"] = f"pg{volume['name']}"
    user.run(**user.maybe(on_drift="warn"))


# Edits by hand


@move
def rename_by_hand(user: User) -> None:
    user.by_hand(*(f"rename_{kind}" for kind in ("server", "port", "volume", "security_group", "network", "router")))
    user.run(**user.maybe(prune=True))


@move
def delete_by_hand(user: User) -> None:
    user.by_hand("delete_server", "delete_port", "delete_floating_ip", "detach_floating_ip", "detach_volume")
    user.run(**user.maybe(prune=True))


@move
def delete_a_server_and_drop_its_instance(user: User) -> None:
    entry = user.instance(protect=user.chance(0.8), floating_ip="public")
    user.is_in_step = False
    user.take("delete", entry["name"])
    user.drop(entry)
    if user.chance():
        user.run(prune=True)
    else:
        user.remove(name=entry["name"])


@move
def delete_a_server_and_edit_its_instance(user: User) -> None:
    entry = user.instance(protect=user.chance(), floating_ip="public")
    user.is_in_step = False
    user.take("delete", entry["name"])
    edits: list[Record] = [
        {"name": user.free_name(), "moved_from": entry["name"]},
        {"image": "next"},
        {"ports": ["multi"]},
    ]
    entry.update(user.random.choice(edits))
    entry.pop(user.random.choice(["floating_ip", "volumes", "protect", "boot_volume"]), None)
    user.run(**user.maybe(prune=True))


@move
def replace_what_was_labelled_by_hand(user: User) -> None:
    entry = user.instance(protect=False)
    user.by_hand("label_servers")
    if user.chance(0.3):
        user.by_hand("os-stop", "shelve", "lock", "snapshot", "delete_on_termination")
    entry.pop("user_data", None)
    entry.update(user.random.choice([{"config_drive": True}, {"image": "next"}]))
    user.run(on_drift="replace")


@move
def outlast_a_lease(user: User) -> None:
    entry = user.add()
    entry.update(expires_in="1h", volumes=[{"name": "data", "size": 1}])
    user.slip()
    if user.chance(0.7):
        user.take("delete", entry["name"])
    user.take("wait", user.random.choice([1800, 7200, 7200]))
    user.remove(expired=True)


@move
def make_a_namesake_of_a_network(user: User) -> None:
    if user.chance():
        user.by_hand("twin_network", "succeed_network")
    else:
        app = {"name": "app", "subnets": [{"name": "another-v4", "cidr": "10.9.0.0/24"}]}
        user.slip(instances=[], managed_networks=[app])
    user.run(**user.maybe(prune=True))
    user.take("mend_networks")


@move
def make_a_namesake_of_a_managed_port(user: User) -> None:
    user.share("managed_ports")
    user.by_hand("twin_managed_port", "confuse_managed_ports", "confuse_managed_ports")
    if user.chance():
        user.file.pop("managed_ports", None)
    user.run(**user.maybe(prune=True))


@move
def publish_a_newer_image(user: User) -> None:
    user.by_hand("succeed_image", "replace_image")
    user.run()
    user.instance().update(user.random.choice([{"user_data": "#!/bin/false"}, {"config_drive": True}]))
    user.run(on_drift=user.random.choice(["rebuild", "replace"]))


# Teardowns


@move
def tear_down_an_instance(user: User) -> None:
    entry = user.instance()
    user.remove(instances=[entry if user.chance() else entry["name"]])
    user.run()


@move
def tear_down_what_is_declared_borrowed(user: User) -> None:
    entry = user.add()
    entry.update(volumes=[{"name": "data", "size": 1}], protect=False)
    user.run()
    volumes = [{"existing": volume["id"]} for volume in user.store.where("volume", name=f"{entry['name']}-data")]
    user.remove(instances=[entry | {"volumes": volumes}])


@move
def tear_down_before_a_move(user: User) -> None:
    entry = user.instance()
    kept = [volume | {"keep": True} for volume in entry.get("volumes", ())]
    guard: Record = {"volumes": kept} if kept and user.chance() else {"protect": True}
    user.remove(prune=True, declared_instances=[{"name": user.free_name(), "moved_from": entry["name"], **guard}])


def _play(certain: str, name: str, referee: Referee) -> None:
    user = User(referee, Random(f"{seeds.BASE} {name}"))
    moves = user.random.choices(sorted(MOVES), k=OTHER_MOVES)
    moves.insert(user.random.choice([0, 0, *range(OTHER_MOVES + 1)]), certain)
    for _ in range(user.random.choice([1, 2, 2, 3])):
        user.add()
    user.run(harmless=True)
    for chosen in moves:
        referee.simulation.note(f"move: {chosen}")
        MOVES[chosen](user)
    user.take("end")


def cases(certain: str, number: int, _collections: Path) -> Iterator[Case]:
    for name in (f"work/{certain}/{position}" for position in range(number)):
        yield Case(name, prepare, partial(_play, certain, name), "history")
