"""The runs whose every write is made to fail: how each starts, what it sends, and how it should end."""

import re
from collections.abc import Callable
from dataclasses import dataclass

from tests.integration.cleanup import helpers as plant
from tests.integration.faults.leaks import USER_DATA

INSTANCE = "instance_with_ports"
CLEANUP = "orphan_port_cleanup"
# Trial puts the real address in its place.
LENT_ADDRESS = "<the lent address>"
ABSENT = {"deployment": "shop", "name": "web-1", "state": "absent", "unprotect": ["web-1"]}
SWEEP_ALL = {"min_age": 0}
# The cheapest task that writes.
ONE_PORT = {"deployment": "shop", "managed_ports": [{"name": "vip", "network": "app"}]}
SMALL = {
    "deployment": "shop",
    "name": "web-1",
    "image": "lab-image",
    "flavor": "small",
    "user_data": USER_DATA,
    "ports": ["app"],
}


def kind_of(write):
    return re.sub(r"[0-9a-f-]{36}", "ID", re.sub(r"/portkeeper:name:\w+$", "", f"{write.method} {write.path}"))


NOTHING = ["address (lent) on nothing", "group lent []", "port lent on nothing in default"]
SERVER = "server web-1 ACTIVE portkeeper:shop"
PORT = "port web-1-app on web-1 in default"
LENT_PORT = {"existing": "lent", "floating_ip": {"address": LENT_ADDRESS}}


def trunked(vlan):
    return {"network": "app", "trunk": {"subports": [{"network": "db", "segmentation_id": vlan}]}}


def opening(port):
    return [{"protocol": "tcp", "port": port}]


GROUPED = SMALL | {"managed_security_groups": ["web"]}
LARGE = SMALL | {
    "boot_volume": {"size": 1},
    "managed_security_groups": [{"name": "web", "rules": opening(443)}],
    "security_groups": ["web", "lent"],
    "security_group_rules": opening(22),
    "ports": [trunked(100) | {"floating_ip": {"network": "public"}}, LENT_PORT],
}
LARGE_BUILT = [
    SERVER,
    "address (lent) on lent",
    "address (portkeeper/1 shop/web-1) on web-1-app",
    "group lent []",
    "group shop-web [443]",
    "group shop-web-1 [22]",
    "port lent on web-1 in default",
    "port web-1-app on web-1 in lent shop-web shop-web-1",
    "port web-1-db-100 on nothing in lent shop-web shop-web-1",
    "trunk on web-1-app [100]",
    "volume web-1-boot in-use",
]


def leave_orphans(cloud):
    """One of each kind. No single crash leaves all of them, since a floating IP comes after its server."""
    own = plant.mark("shop/web-1")
    fields = {"description": own, "security_groups": [plant.group(cloud, "shop-web-1", own)["id"]]}
    parent = plant.stale_port(cloud, **fields)
    plant.trunk(cloud, parent, cloud.create_port("db", **fields), description=own)
    cloud.create_floating_ip(parent, description=own)
    plant.volume(cloud, "shop/web-1")


def rename_the_managed_group(cloud):
    [group] = cloud.security_groups(description=plant.mark("shop"))
    cloud.update("security_group", group["id"], name="renamed")


def leave_a_notice_of_rollback(cloud):
    [server] = cloud.servers(tags=["portkeeper:shop"])
    cloud.update("server", server["id"], description="[portkeeper: rolling back] ")


@dataclass(frozen=True)
class Scenario:
    name: str
    arguments: dict
    goal: list[str]
    # How often each kind of write is sent.
    writes: dict[str, int]
    # The instance that exists beforehand.
    standing: dict | None = None
    # A write that is refused, to start a rollback. Only the writes after it count.
    trigger: str | None = None
    module: str = INSTANCE
    # What happens to the standing instance first.
    meddling: Callable | None = None

    @property
    def is_change(self):
        return bool(self.standing) and self.goal != NOTHING


PROVISION = Scenario(
    "provision",
    LARGE,
    LARGE_BUILT,
    {
        "POST /security-groups": 2,
        "POST /security-group-rules": 2,
        "PUT /security-groups/ID/tags": 1,
        "POST /volumes": 1,
        "POST /volumes/ID/metadata": 1,
        "POST /ports": 1,
        "POST /trunks": 1,
        "POST /servers": 1,
        "POST /servers/ID/metadata": 1,
        "POST /floatingips": 1,
        "PUT /floatingips/ID": 1,
    },
)

_DELETIONS = {
    "DELETE /floatingips/ID": 1,
    "DELETE /trunks/ID": 1,
    "DELETE /ports/ID": 2,
    "DELETE /volumes/ID": 1,
    "DELETE /security-groups/ID": 2,
}
ROLLBACK = Scenario(
    "rollback",
    LARGE,
    LARGE_BUILT,
    {"PUT /servers/ID": 1, "DELETE /servers/ID": 1, **_DELETIONS},
    trigger="PUT /floatingips/*",
)
TEARDOWN = Scenario(
    "teardown", ABSENT, NOTHING, {"DELETE /servers/ID": 1, "PUT /floatingips/ID": 1, **_DELETIONS}, standing=LARGE
)
SWEEP = Scenario(
    "cleanup",
    {"deployment": "shop", "instances": ["web-1"], "min_age": 0},
    NOTHING,
    {"PUT /ports/ID": 1, **_DELETIONS, "DELETE /security-groups/ID": 1},
    module=CLEANUP,
)

# Each change is made to the smallest instance that allows it, since every case has to build that instance first.
CHANGES = (
    Scenario(
        "change_server",
        SMALL | {"metadata": {"new": "2"}, "tags": ["new"], "description": "edited"},
        [*NOTHING, PORT, "server web-1 ACTIVE new portkeeper:shop new=2 edited"],
        {
            "PUT /servers/ID/metadata": 1,
            "PUT /servers/ID/tags": 2,
            "POST /servers/ID/metadata": 1,
            "PUT /servers/ID": 1,
        },
        standing=SMALL | {"metadata": {"old": "1"}, "tags": ["old"]},
    ),
    Scenario(
        "change_rules",
        SMALL
        | {"security_group_rules": opening(23), "ports": [{"network": "app", "allowed_address_pairs": ["10.10.3.3"]}]},
        [*NOTHING, SERVER, "group shop-web-1 [23]", "port web-1-app on web-1 in shop-web-1 10.10.3.3"],
        {
            "POST /security-group-rules": 1,
            "DELETE /security-group-rules/ID": 1,
            "PUT /ports/ID": 1,
        },
        standing=SMALL | {"security_group_rules": opening(22)},
    ),
    Scenario(
        "change_ports",
        SMALL | {"ports": [{"network": "db", "tags": ["back"]}]},
        [*NOTHING, SERVER, "port web-1-db on web-1 in default back"],
        {
            "PUT /floatingips/ID": 1,
            "POST /ports": 1,
            "PUT /ports/ID/tags": 1,
            "POST /servers/ID/os-interface": 1,
            "DELETE /servers/ID/os-interface/ID": 1,
            "POST /servers/ID/metadata": 3,
        },
        standing=SMALL | {"ports": [LENT_PORT]},
    ),
    Scenario(
        "change_trunk",
        SMALL | {"ports": [trunked(200)]},
        [*NOTHING, SERVER, PORT, "port web-1-db-200 on nothing in default", "trunk on web-1-app [200]"],
        {
            "POST /ports": 1,
            "PUT /trunks/ID/remove_subports": 1,
            "PUT /trunks/ID/add_subports": 1,
            "DELETE /ports/ID": 1,
            "POST /servers/ID/metadata": 2,
        },
        standing=SMALL | {"ports": [trunked(100)]},
    ),
    Scenario(
        "change_volumes",
        SMALL | {"volumes": [{"name": "data", "size": 1}]},
        [*NOTHING, SERVER, PORT, "volume web-1-data in-use"],
        {
            "POST /volumes": 1,
            "POST /volumes/ID/metadata": 1,
            "POST /servers/ID/os-volume_attachments": 1,
            "POST /servers/ID/metadata": 2,
        },
        standing=SMALL,
    ),
    Scenario(
        "change_witnesses",
        GROUPED | {"protect": True, "ports": [{"existing": "lent", "floating_ip": "public"}]},
        [
            *NOTHING[:2],
            SERVER,
            "address (portkeeper/1 shop/web-1) on lent",
            "group shop-web []",
            "port lent on web-1 in default",
        ],
        {
            "PUT /security-groups/ID": 1,
            "PUT /security-groups/ID/tags": 1,
            "POST /servers/ID/metadata": 3,
            "POST /floatingips": 1,
            "PUT /floatingips/ID/tags": 2,
        },
        standing=GROUPED | {"ports": [{"existing": "lent"}]},
        meddling=rename_the_managed_group,
    ),
    Scenario(
        "change_taking_over",
        SMALL,
        [*NOTHING, SERVER, PORT],
        {"PUT /servers/ID": 1, "POST /servers/ID/metadata": 2},
        standing=SMALL,
        meddling=leave_a_notice_of_rollback,
    ),
    Scenario(
        "change_rolled_back",
        SMALL | {"ports": ["app", "db"]},
        [*NOTHING, SERVER, PORT, "port web-1-db on web-1 in default"],
        {"PUT /servers/ID": 2, "DELETE /ports/ID": 1, "POST /servers/ID/metadata": 1},
        standing=SMALL,
        trigger="POST /servers/*/os-interface",
    ),
)
SCENARIOS = (PROVISION, *CHANGES, ROLLBACK, TEARDOWN, SWEEP)
