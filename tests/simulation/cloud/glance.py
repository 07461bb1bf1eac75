"""Glance: images, without their data."""

from .http import Answer, Call, Refusal, only, route
from .store import Store


@route("glance", "GET /images")
def listing(store: Store, call: Call) -> Answer:
    only(call.query, {"name", "owner", "limit", "os_hidden", "visibility"})
    if "os_hidden" in call.query:
        return 200, {"images": []}
    filters = {name: values[0] for name, values in call.query.items() if name != "limit"}
    return 200, {"images": store.where("image", **filters)}


@route("glance", "POST /images")
def create(store: Store, call: Call) -> Answer:
    only(
        call.body,
        {
            "name",
            "block_device_mapping",
            "disk_format",
            "container_format",
            "lab:spawn_fail",
            "min_ram",
            "min_disk",
            "hw_cpu_policy",
        },
    )
    return 201, store.add("image", call.body | {"status": "queued", "visibility": "shared", "owner": call.project_id})


@route("glance", "PUT /images/*/file")
def upload(store: Store, _call: Call, image_id: str) -> Answer:
    image = store.tables["image"][image_id]
    # Glance reads it from the header of a qcow2 file. Those that tests upload all say 2 GiB.
    image.update(status="active", virtual_size=2 * 2**30 if image["disk_format"] == "qcow2" else 2**20)
    return 204, None


@route("glance", "GET /images/*")
def show(store: Store, _call: Call, image_id: str) -> Answer:
    if not (image := store.get("image", image_id)):
        raise Refusal(404, f"No image found with ID {image_id}")
    return 200, image


@route("glance", "DELETE /images/*")
def delete(store: Store, _call: Call, image_id: str) -> Answer:
    store.remove("image", store.tables["image"][image_id])
    return 204, None
