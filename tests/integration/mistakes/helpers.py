import json

from tests.support import quirks

MANIFEST = "portkeeper:manifest."
WITH_ADDRESS = [{"network": "app", "floating_ip": "public"}]
DATA = [{"name": "data", "size": 1}]
KEPT_DATA = [{"name": "data", "size": 1, "keep": True}]
# No run waits to see whether a port is a rival's, and a notice of rollback still counts.
PAST_RIVALS = quirks.skew_date(40)


def warned(result, *fragments):
    return any(all(fragment in warning for fragment in fragments) for warning in result.warnings)


def said(result):
    return " ".join([result.msg, *result.warnings])


def set_metadata(cloud, kind, record, metadata, *, whole=False):
    service, path = ("nova", "servers") if kind == "server" else ("cinder", "volumes")
    cloud.request("PUT" if whole else "POST", service, f"/{path}/{record['id']}/metadata", {"metadata": metadata})


def set_server_tags(cloud, server, tags):
    cloud.request("PUT", "nova", f"/servers/{server['id']}/tags", {"tags": tags})


def edit_manifest(cloud, change):
    """`change` gets the manifest, and returns the text to put in its place."""
    [server] = cloud.servers()
    metadata = server["metadata"]
    pieces = sorted(key for key in metadata if key.startswith(MANIFEST))
    text = change(json.JSONDecoder().raw_decode("".join(map(metadata.pop, pieces)))[0])
    metadata |= {f"{MANIFEST}{start // 255}": text[start : start + 255] for start in range(0, len(text), 255)}
    set_metadata(cloud, "server", server, metadata, whole=True)


def attach_port(cloud, server, port):
    path = f"/servers/{server['id']}/os-interface"
    cloud.request("POST", "nova", path, {"interfaceAttachment": {"port_id": port["id"]}})


def detach_port(cloud, port):
    cloud.request("DELETE", "nova", f"/servers/{port['device_id']}/os-interface/{port['id']}")
    cloud.wait_until(lambda: not cloud.get("port", port["id"])["device_id"])


def attach_volume(cloud, server, volume, **fields):
    path = f"/servers/{server['id']}/os-volume_attachments"
    cloud.request("POST", "nova", path, {"volumeAttachment": {"volumeId": volume["id"], **fields}})
    cloud.wait_for("volume", volume, "in-use")


def detach_volume(cloud, volume):
    server_id = volume["attachments"][0]["server_id"]
    cloud.request("DELETE", "nova", f"/servers/{server_id}/os-volume_attachments/{volume['id']}")
    cloud.wait_for("volume", volume, "available")
    cloud.wait_until(lambda: not cloud.get("server", server_id)["os-extended-volumes:volumes_attached"])


def outline(result):
    """What check mode and the run have to agree on."""
    items = result.get("actions") or [{**item, "action": "delete"} for item in result.get("deleted", ())]
    return result.failed, result.changed, sorted((item["action"], item["kind"], item["name"]) for item in items)


def refused(run, *fragments, **options):
    """Before the first write, and in check mode too."""
    result = predicted_and_run(run, **options)
    assert result.failed and result["refused"] and not result.changed and not result.writes, (fragments, result)
    assert all(fragment in result.msg for fragment in fragments), result.msg
    return result


def predicted_and_run(run, **options):
    predicted, real = run(check_mode=True, **options), run(**options)
    assert not predicted.writes
    assert outline(predicted) == outline(real), (predicted, real)
    return real
