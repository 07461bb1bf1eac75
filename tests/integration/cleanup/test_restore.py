"""What a cleanup deleted is on disk first, and comes back equal in all but its ID."""

import json

import pytest

from ansible_collections.portkeeper.openstack.plugins.module_utils._model.approval import checksum
from tests.support import faults

from .helpers import MODULE, address, group, remaining, stale_port
from .waste import but_for_ids, by_name, names, restorable

RESTORE = "orphan_restore"


@pytest.fixture
def undo(tmp_path):
    return tmp_path / "undo.jsonl"


@pytest.fixture
def clean(run_module, undo):
    options = {"select": [{"name": "waste-*"}], "min_age": 0, "undo": str(undo)}
    return lambda **more: run_module(MODULE, options | more)


@pytest.fixture
def restore(run_module, undo):
    return lambda check_mode=False, cloud=None, **more: run_module(
        RESTORE, {"from": str(undo)} | more, check_mode=check_mode, cloud=cloud
    )


def test_all_comes_back_once_and_check_mode_says_so(cloud, clean, restore, undo):
    restorable(cloud)
    cloud.create_port("multi", name="waste-dual")
    cloud.create_port(name="waste-bare", fixed_ips=[], security_groups=[])
    before, deleted = but_for_ids(cloud), clean().ok()["deleted"]
    assert not remaining(cloud) and undo.stat().st_mode & 0o777 == 0o600
    assert sorted(map(json.loads, undo.read_text().splitlines()), key=str) == sorted(
        (one["definition"] for one in deleted), key=str
    )

    predicted = restore(check_mode=True).ok()
    assert predicted.changed and not predicted.writes
    assert names(restore().ok()["restored"]) == names(predicted["restored"]) == names(deleted)
    assert but_for_ids(cloud) == before
    again = restore(**{"from": deleted}).ok()
    assert not (again.writes or again.changed) and names(again["present"]) == names(deleted)


def test_one_comes_back_with_what_it_needs_and_without_its_server(cloud, clean, restore):
    parent, stale = restorable(cloud), stale_port(cloud, name="waste-stale")
    clean().ok()

    back = restore(ids=f"{parent['id']}, {stale['id'].upper()}").ok()["restored"]
    assert names(back) == ["waste-parent", "waste-peers", "waste-stale", "waste-web"]
    assert cloud.boot("new", [cloud.find("port", "waste-stale")])["status"] == "ACTIVE"
    assert names(restore().ok()["restored"]) == ["waste-child", "waste-trunk"]


def test_an_address_that_is_taken_is_named_and_the_rest_comes_back(cloud, clean, restore):
    parent = restorable(cloud)
    clean().ok()
    cloud.create_port(name="heir", fixed_ips=[{"ip_address": address(parent)}])

    for result in (restore(check_mode=True), restore()):
        assert result.failed and f"{address(parent)}, which port heir" in result.msg
        assert by_name(result["not_restored"]) == {"waste-parent": "taken", "waste-trunk": "place_gone"}
        assert names(result["restored"]) == ["waste-child", "waste-peers", "waste-web"]


def test_a_floating_ip_needs_an_admin(cloud, clean, restore):
    cloud.create_floating_ip(cloud.create_port(name="waste-port"), description="waste")
    before = but_for_ids(cloud)
    deleted = clean(select=[{"name": "waste-*"}, {"kind": "floating_ip"}]).ok()["deleted"]
    assert {item["kind"]: item["undo"] for item in deleted} == {"floating_ip": False, "port": True}

    assert [item["reason"] for item in restore()["not_restored"]] == ["refused"]
    restore(cloud=cloud.admin).ok()
    assert but_for_ids(cloud) == before


def test_namesakes_are_told_apart(cloud, clean, restore):
    used = cloud.create_port(security_groups=[group(cloud, "waste-twin")["id"]])
    for _ in range(2):
        group(cloud, "waste-twin")
    assert len(clean().ok()["deleted"]) == 2

    back = restore().ok()["restored"]
    assert len(cloud.security_groups()) == 3 and used["security_groups"][0] not in {item["id"] for item in back}
    assert not restore().ok().writes


def test_a_port_does_not_join_a_new_group_that_has_only_the_name_of_its_own(cloud, clean, restore):
    cloud.create_port(name="waste-port", security_groups=[group(cloud, "waste-web")["id"]])
    clean().ok()
    cloud.create("security_group_rule", security_group_id=group(cloud, "waste-web")["id"], direction="ingress")

    result = restore()
    assert result.failed and by_name(result["not_restored"]) == {"waste-web": "taken"} and result.warnings
    assert cloud.find("port", "waste-port")["security_groups"] == [] and len(cloud.security_groups()) == 1


def test_what_was_restored_and_deleted_again_comes_back_once_as_it_was_last(cloud, clean, restore):
    restorable(cloud)
    clean().ok()
    restore().ok()
    cloud.update("port", cloud.id("port", "waste-child"), description="edited")
    before = but_for_ids(cloud)
    clean().ok()

    restore().ok()
    assert but_for_ids(cloud) == before and len(cloud.security_groups()) == 2


def test_a_run_that_is_killed_has_recorded_all_that_it_deleted(cloud, clean, restore, proxy):
    restorable(cloud)
    before = but_for_ids(cloud)
    proxy.on("DELETE /ports/*", faults.done_then(faults.kill()))
    assert clean().killed

    restore().ok()
    assert but_for_ids(cloud) == before


def test_two_at_once_make_each_once(cloud, clean, run_module, restore, undo):
    restorable(cloud)
    before = but_for_ids(cloud)
    clean().ok()

    both = run_module.together(RESTORE, {"from": str(undo)}, {"from": str(undo)})
    # Neutron on MariaDB takes a rule twice from two requests at one moment.
    rules = [str(write.body) for run in both for write in run.writes if write.matches("POST /security-group-rules")]
    assert rules and len(set(rules)) == len(rules)
    restore().ok()
    assert but_for_ids(cloud) == before and len(cloud.security_groups()) == 2


def resealed(text, **changes):
    stored = json.loads(text) | changes
    return json.dumps(stored | {"checksum": checksum(stored)}) + "\n"


@pytest.mark.parametrize(
    ("damage", "words"),
    [
        (lambda text: text + text[:-20], "line 2 of"),
        (lambda text: text.replace("waste-port", "other"), "has been edited or damaged"),
        (lambda text: "a: b\n" + text, "is no undo file's"),
        (lambda text: "[" * 100_000, "is damaged"),
        (lambda text: resealed(text, format=2), "has the format 2"),
        (lambda text: text + resealed(text, region="RegionTwo", id="b"), "region 'RegionTwo', and this run has"),
        (lambda text: resealed(text, keystone="elsewhere"), "is of the cloud at elsewhere"),
    ],
    ids=["cut", "edited", "other-file", "nested", "later", "region", "cloud"],
)
def test_a_file_that_is_damaged_or_another_clouds_is_refused_before_any_write(
    cloud, clean, restore, undo, damage, words
):
    cloud.create_port(name="waste-port")
    clean().ok()
    undo.write_text(damage(undo.read_text()))
    cloud.create_port(name="waste-next")

    for result in (restore(), clean()):
        assert result.failed and words in result.msg and not result.writes


def test_other_mistakes_are_too(cloud, clean, restore, undo):
    port = cloud.create_port(name="waste-port")
    refused = [clean(undo=str(undo.parent)), clean(undo="/dev/null/undo"), restore()]
    clean().ok()
    refused += [restore(ids=""), restore(ids=[port["network_id"]]), restore(**{"from": [{"id": port["id"]}]})]
    assert [(result.failed, len(result.writes)) for result in refused] == [(True, 0)] * 6
    assert [result.msg.partition(":")[0] for result in refused] == ["undo", "undo", "from", "ids", "ids", "from"]


def test_nothing_goes_that_cannot_be_recorded(cloud, clean, proxy, undo):
    cloud.create_port(name="waste-port")
    proxy.on("GET /ports", faults.before(lambda _: undo.mkdir()))
    result = clean()
    assert result.failed and "cannot be written" in result.msg and not result.writes
