"""How a server differs from its declaration in what only a resize, a rebuild or a replacement can change."""

from base64 import b64decode
from collections.abc import Iterator

from tests.lab.api import Record
from tests.simulation.cloud import Store
from tests.simulation.harness.proxy import Exchange

# What a hand edit adds to the name of something whose name another has taken.
RETIRED = "-retired"
# A tag and a metadata key that someone sets on a server.
LABEL = "by-hand"


def image_of(store: Store, server: Record) -> str:
    if server["image"]:
        return str(server["image"]["id"])
    return str(store.tables["volume"][server["_root"][0]]["volume_image_metadata"]["image_id"])


def image_name(store: Store, image_id: str) -> str:
    """As it was when a server got it, although it may have been renamed or deleted since."""
    deleted = (entry.record for entry in store.ledger if entry.record["id"] == image_id)
    return str((store.get("image", image_id) or next(deleted))["name"].removesuffix(RETIRED))


def user_data(store: Store, requests: list[Exchange], server: Record) -> str:
    """From the requests that booted and rebuilt it, since Nova does not show it."""
    [boot] = (e.cause for e in store.ledger if e.action == "create" and e.record is server)
    bodies = [boot.body["server"]] if isinstance(boot, Exchange) else []
    actions = (r for r in requests if r.path == f"/servers/{server['id']}/action" and r.cloud_status == 202)
    bodies += [request.body["rebuild"] for request in actions if "rebuild" in request.body]
    return b64decode(next((b["user_data"] or "" for b in reversed(bodies) if "user_data" in b), "")).decode()


def facts(store: Store, requests: list[Exchange], server: Record) -> Record:
    """By the names of the options."""
    group = store.get("server_group", server["_group"])
    return {
        "flavor": server["flavor"]["original_name"],
        "image": image_name(store, image_of(store, server)),
        "user_data": user_data(store, requests, server),
        "config_drive": bool(server["config_drive"]),
        # A managed one is DEPLOYMENT-NAME-PROJECT_ID, and a managed group's name ends in its own.
        "key_name": server["key_name"] and server["key_name"].removeprefix("shop-").rpartition("-")[0],
        "server_group": group and group["name"].split()[-1],
    }


def drift(actual: Record, declared: Record) -> Iterator[str]:
    """The options that are declared and do not hold."""
    return (option for option in actual if declared.get(option, actual[option]) != actual[option])
