"""Ways to ask a cloud that are the same for both."""

import json
from collections.abc import Callable

from tests.lab.api import ApiError, Record
from tests.support.cloud import Cloud

NOBODY = "00000000-0000-4000-a000-000000000000"


def refusal(request: Callable[..., object], /, *arguments: object, **fields: object) -> tuple[int, str] | None:
    """The status, with Neutron's type of error or the name of Nova's or Cinder's. None if it was accepted."""
    try:
        request(*arguments, **fields)
    except ApiError as error:
        text = str(error)
        [(name, fault)] = json.loads(text[text.index("{") :]).items()
        return error.status, fault["type"] if name == "NeutronError" else name
    return None


def status_of(request: Callable[..., object], /, *arguments: object, **fields: object) -> int | None:
    try:
        request(*arguments, **fields)
    except ApiError as error:
        return error.status
    return None


def again(cloud: Cloud, kind: str, record: Record) -> Record:
    found = cloud.get(kind, record["id"])
    assert found, f"{kind} {record['id']} is gone"
    return found


def pick(record: Record, *fields: str) -> tuple[object, ...]:
    return tuple(record[field] for field in fields)


def devices(cloud: Cloud, *volumes: Record, **fields: object) -> list[Record]:
    """The image, then these data volumes."""
    image = {"uuid": cloud.id("image", "lab-image"), "source_type": "image", "destination_type": "local"}
    data = {"source_type": "volume", "destination_type": "volume", "boot_index": -1, **fields}
    return [image | {"boot_index": 0}, *(data | {"uuid": volume["id"]} for volume in volumes)]


def extensions(cloud: Cloud) -> set[str]:
    return {extension["alias"] for extension in cloud.request("GET", "neutron", "/extensions")["extensions"]}


def is_production(cloud: Cloud) -> bool:
    """The simulation imitates the plain lab. Where the production profile differs, a test says how."""
    return "segment" in extensions(cloud)
