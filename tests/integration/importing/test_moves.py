from tests.integration.importing.helpers import marks

WHOLE = {
    "floating_ip": "public",
    "user_data": "#cloud-config\n",
    "volumes": [{"name": "data", "size": 1}],
    "security_group_rules": [{"protocol": "tcp", "port": 22}],
    "ports": [{"network": "app", "trunk": {"subports": [{"network": "db", "segmentation_id": 7}]}}],
    "on_drift": "fail",
}


def ids(snapshot):
    return {kind: sorted(records) for kind, records in snapshot.items()}


def test_an_instance_is_renamed_and_moved_in_place(cloud, shop):
    first = shop.present(protect=True, **WHOLE).ok()["instance"]
    before = cloud.snapshot()

    renamed = shop.converge(name="www", moved_from="web-1", prune=True, **WHOLE)
    assert {action["action"] for action in renamed["actions"]} == {"move"}
    assert marks(cloud.snapshot()) == ["shop/www"] * 7 and "web-1" not in renamed["instance"]["ports"][0]["name"]
    assert [r["name"] for r in (*cloud.servers(), *cloud.volumes(), *cloud.security_groups())] == [
        "www",
        "www-data",
        "shop-www",
    ]

    moved = shop.converge(deployment="store", name="www", moved_from={"deployment": "shop"}, **WHOLE)["instance"]
    assert marks(cloud.snapshot()) == ["store/www"] * 7 and ids(cloud.snapshot()) == ids(before)
    assert [moved[key] for key in ("id", "access_ip", "primary_ip")] == [
        first[key] for key in ("id", "access_ip", "primary_ip")
    ]
    assert moved["protected"] and cloud.servers()[0]["tags"] == ["portkeeper:store"]
    assert not shop.absent(prune=True).ok().writes
    assert not shop.present(deployment="store", name="www", **WHOLE).ok().writes
    shop.refused("user_data", deployment="store", name="www", **WHOLE | {"user_data": "#!/bin/sh"})
    shop.tear_down(deployment="store", name="www", unprotect=["www"])
    assert marks(cloud.snapshot()) == []


def test_the_old_name_can_be_used_again_only_after_the_move(cloud, shop):
    old = shop.present().ok()["instance"]
    both = [{"name": "www", "moved_from": "web-1"}, "web-1"]
    shop.refused("web-1 is declared too", instances=both)
    shop.refused("a move loses nothing", "web-1-app"[5:], instances=both[:1], ports=["db"])
    limited = shop.present(instances=[both[0], "db"], limit=["db", "web-1"], prune=True).ok()
    assert "delete" not in {action["action"] for action in limited["actions"]}
    shop.converge(instances=both[:1])

    www, new = shop.converge(instances=both)["instances"]

    assert www["id"] == old["id"] != new["id"]


def test_a_kept_volume_moves_without_its_server(cloud, shop):
    volumes = [{"name": "data", "size": 1, "keep": True}]
    [volume] = shop.present(volumes=volumes).ok()["instance"]["volumes"]
    shop.absent().ok()
    assert shop.converge(name="www", moved_from="web-1", volumes=volumes)["instance"]["volumes"] == [volume]


def test_a_server_that_nova_will_not_edit_is_neither_moved_nor_made_twice(cloud, shop):
    cloud.act(shop.present().ok()["instance"]["id"], "lock")
    result = shop.present(name="www", moved_from="web-1", prune=True)
    assert result.failed and "while it is locked" in result.msg and not result.writes


def test_a_move_beside_a_copy_of_the_mark_is_refused(cloud, shop):
    shop.present().ok()
    cloud.create_port(name="theirs", description="portkeeper/1 shop/web-1")
    result = shop.present(name="www", moved_from="web-1")
    assert result.failed and "theirs" in result.msg and not result.writes
