from tests.integration.changes.helpers import WHOLE, flavor_of, sent, surroundings, the_server
from tests.support import faults, quirks


def test_each_step_is_the_gentlest_and_says_its_cost(cloud, shop):
    first = shop.present(**WHOLE).ok()["instance"]
    before, image = surroundings(cloud), cloud.create_image("next")
    cloud.create_keypair("deploy")
    larger = WHOLE | {"flavor": "medium", "volumes": [{"name": "data", "size": 2}]}
    newer = larger | {"image": "next", "key_name": "deploy", "user_data": "#!/bin/true"}

    warned = shop.present(**newer, config_drive=True, on_drift="warn").ok()
    steps = {item["option"]: item["step"] for item in warned["instance"]["drift"]}
    assert not warned.writes and "(on_drift: rebuild would apply it)" in warned["plan_text"]
    assert steps == {
        **dict.fromkeys(("flavor", "volumes.data.size"), "resize"),
        **dict.fromkeys(("image", "key_name", "user_data"), "rebuild"),
        "config_drive": "replace",
    }
    shop.refused("on_drift: rebuild would apply it", **newer, on_drift="resize")

    resized = shop.converge(**larger, on_drift="replace", max_deletions=0)
    assert "flavor: small -> medium (restarts)" in resized["plan_text"] and not sent(resized, "rebuild")
    assert (flavor_of(the_server(cloud)), cloud.volumes()[0]["size"]) == ("medium", 2)

    rebuilt = shop.converge(**newer, on_drift="replace")
    assert "image: lab-image -> next" in rebuilt["plan_text"] and "LOSES ITS ROOT DISK" in rebuilt["plan_text"]
    server = the_server(cloud)
    assert (server["id"], server["status"], server["image"]["id"], server["key_name"]) == (
        first["id"],
        "ACTIVE",
        image["id"],
        "deploy",
    )
    assert surroundings(cloud) == before and rebuilt["instance"]["primary_ip"] == first["primary_ip"]


def test_what_no_step_can_do_is_refused_for_every_instance(cloud, shop, proxy):
    def fleet(**second):
        return {
            "instances": [{"name": "a", "flavor": "medium"}, {"name": "b", "volumes": [data], **second}],
            "on_drift": "rebuild",
        }

    data = {"name": "data", "size": 2}
    shop.present(instances=["a", {"name": "b", "volumes": [data]}]).ok()
    cloud.create_image("hungry", min_ram=1024)
    shop.refused("never made smaller", **fleet(volumes=[data | {"size": 1}]))
    shop.refused("type is hdd, not ssd (no on_drift applies it)", **fleet(volumes=[data | {"type": "ssd"}]))
    shop.refused("image hungry needs 1024", **fleet(image="hungry"))
    shop.refused("there is no key pair", **fleet(key_name="nobodys"))
    cloud.set_quota(gigabytes=3)
    shop.refused("the quota for gigabytes is too low", **fleet(volumes=[data | {"size": 4}]))
    cloud.set_quota(ram=2048)
    shop.refused("the quota for ram is too low", **fleet())
    proxy.always(quirks.max_microversion("nova", "2.53"))
    shop.refused(
        "on_drift: replace would apply it, since such a rebuild needs Nova's microversion 2.57", **fleet(user_data="#!")
    )


def test_the_guards_cover_a_rebuild(cloud, shop):
    rebuilding = {"instances": ["a", "b"], "user_data": "#!/bin/true", "on_drift": "rebuild"}
    shop.present(instances=["a", {"name": "b", "protect": True}]).ok()
    shop.refused("is protected", **rebuilding)
    shop.refused("is protected", **rebuilding, protect=False)
    shop.refused("declared with protect", **rebuilding, protect=True, unprotect=["b"])
    shop.refused("disks of 2 instances", **rebuilding, unprotect=["b"], max_deletions=1)
    assert not shop.present(**rebuilding, ignore_changes=["user_data"]).ok().writes
    warned = shop.present(**rebuilding | {"on_drift": "warn"}, check_mode=True).ok()
    shop.refused(
        "the run would also need to",
        "user data has changed",
        **rebuilding,
        unprotect=["b"],
        approved_plan=warned["plan"],
    )
    plan = shop.present(**rebuilding, unprotect=["b"], check_mode=True).ok()["plan"]
    done = shop.present(**rebuilding, unprotect=["b"], approved_plan=plan).ok()
    assert len(sent(done, "rebuild")) == 2 and [one["protected"] for one in done["instances"]] == [False, True]


def test_protection_that_arrives_during_the_run_stops_a_rebuild(cloud, shop, proxy):
    a, b = shop.present(instances=["a", "b"]).ok()["instances"]

    def protect(_request):
        cloud.request("POST", "nova", f"/servers/{b['id']}/metadata", {"metadata": {"portkeeper:protect": "true"}})

    proxy.on("POST /servers/*/action", faults.before(protect))
    result = shop.present(instances=["a", "b"], user_data="#!/bin/true", on_drift="rebuild")
    assert result.failed and "is protected" in result.msg
    assert [write.path.split("/")[2] for write in sent(result, "rebuild")] == [a["id"]]


def test_a_name_that_has_moved_counts_only_when_asked(cloud, shop):
    old = cloud.create_image("debian")
    shop.present(image="debian").ok()
    cloud.delete("image", old["id"])
    new = cloud.create_image("debian")
    assert not shop.present(image="debian", on_drift="rebuild").ok().writes
    shop.converge(image="debian", on_drift="rebuild", track_image=True)
    assert the_server(cloud)["image"]["id"] == new["id"]


def test_a_resize_without_a_host_fails_and_stops_the_batches_after_it(cloud, shop):
    shop.present(instances=["web-[1:4]"]).ok()
    entries = ["web-1", {"name": "web-2", "flavor": "unschedulable"}, "web-3", "web-4"]

    result = shop.present(instances=entries, flavor="medium", on_drift="resize", batch_size=2, tags=["new"])

    assert result.failed and "Nova left it at small" in result.msg and "web-3, web-4: not started" in result.msg
    found = [(flavor_of(server), server["status"], "new" in server["tags"]) for server in cloud.servers()]
    assert found == [("medium", "ACTIVE", True), ("small", "ACTIVE", True), *[("small", "ACTIVE", False)] * 2]
    assert "underway" not in str(cloud.servers())


def test_one_server_is_disrupted_at_a_time(cloud, shop, proxy):
    shop.present(instances=["web-[1:3]"]).ok()
    seen = []
    proxy.on(
        "POST /servers/*/action",
        faults.after(lambda _: seen.append([s["status"] for s in cloud.servers()])),
        times=None,
    )
    shop.present(instances=["web-[1:3]"], user_data="#!/bin/true", on_drift="rebuild").ok()
    assert len(seen) == 3 and all(statuses.count("ACTIVE") >= 2 for statuses in seen)


def test_a_resize_that_cannot_be_confirmed_is_reverted(cloud, shop, proxy):
    shop.present().ok()
    proxy.on(lambda request: b"confirmResize" in request.content, faults.refuse(403))
    result = shop.present(flavor="medium", on_drift="resize")
    assert result.failed and sent(result, "revertResize")
    assert (flavor_of(the_server(cloud)), the_server(cloud)["status"]) == ("small", "ACTIVE")
    assert not shop.present().ok().writes


def test_only_our_own_resize_is_finished(cloud, shop, proxy):
    def kill_a_resize(flavor):
        proxy.on(lambda request: b"confirmResize" in request.content, faults.kill())
        assert shop.present(flavor=flavor, on_drift="resize").killed

    shop.present().ok()
    kill_a_resize("medium")
    assert sent(shop.converge(flavor="small"), "revertResize")
    kill_a_resize("medium")
    assert sent(shop.converge(flavor="medium"), "confirmResize")

    cloud.act(the_server(cloud), "resize", {"flavorRef": cloud.id("flavor", "small")})
    cloud.wait_for("server", the_server(cloud), "VERIFY_RESIZE")
    shop.refused("which is not ours", flavor="medium", on_drift="resize")
    assert not shop.present(flavor="small", on_drift="resize").ok().writes


def test_a_failed_rebuild_is_tried_again_only_by_a_rebuild(cloud, shop):
    shop.present().ok()
    cloud.create_image("broken", **{"lab:spawn_fail": "1"})
    assert "went to ERROR" in shop.present(image="broken", on_drift="rebuild").msg
    left = shop.present()
    assert left.failed and "a rebuild failed" in left.msg and not left.writes
    shop.converge(on_drift="rebuild")
    assert (the_server(cloud)["status"], the_server(cloud)["image"]["id"]) == ("ACTIVE", cloud.id("image", "lab-image"))


def test_a_boot_volume_is_wiped_unless_it_is_to_be_kept(cloud, shop):
    image = cloud.create_image("next")
    shop.present(boot_volume=1).ok()
    shop.refused("is never wiped", boot_volume={"size": 1, "keep": True}, image="next", on_drift="replace")
    [volume] = cloud.volumes()
    shop.converge(boot_volume=2, image="next", on_drift="rebuild")
    [now] = cloud.volumes()
    assert (now["id"], now["size"], now["volume_image_metadata"]["image_id"]) == (volume["id"], 2, image["id"])
