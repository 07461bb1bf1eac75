"""Why can't I delete this?"""

import pytest

from .helpers import MODULE, group, ids, reasons, remaining, stale_port


def ask(run_module, blocked, **options):
    return run_module(MODULE, {"select": [{"blocking": blocked}], "min_age": 0}, **options).ok()


def answer(result, asked):
    [item] = (item for item in result["kept"] if item["id"] == asked["id"])
    return item


@pytest.mark.parametrize(("kind", "name"), [("network", "db"), ("subnet", "db-v4")])
def test_the_orphans_among_the_holders_go_and_the_others_are_named(cloud, run_module, kind, name):
    asked = cloud.find(kind, name)
    orphan, used, elsewhere = cloud.create_port("db"), cloud.create_port("db"), cloud.create_port("app")
    server = cloud.boot("holder", ports=[used])

    result = ask(run_module, {kind: name})

    assert reasons(result["deleted"]) == {orphan["id"]: "unattached"}
    assert remaining(cloud) == ids(used, elsewhere)
    assert ids(*answer(result, asked)["held_by"]) == ids(used)
    assert "holder" in answer(result, asked)["detail"]

    cloud.remove("server", server)
    cloud.wait_for("port", used, "DOWN")
    assert answer(ask(run_module, {kind: asked["id"]}), asked)["reason"] == "asked_about"
    assert cloud.get(kind, asked["id"])


@pytest.mark.parametrize("user", ["admin", "reader"])
def test_a_router_is_held_by_its_interfaces_and_floating_ips(cloud, run_module, user):
    router = cloud.find("router", "router")
    leaked, reserved = cloud.create_floating_ip(stale_port(cloud)), cloud.create_floating_ip(cloud.create_port())

    result = ask(run_module, {"router": "router"}, check_mode=True, cloud=cloud.as_user(user))

    assert reasons(result["deleted"]) == dict.fromkeys((leaked["id"], leaked["port_id"]), "server_gone")
    holders = answer(result, router)["held_by"]
    assert sorted(holder["kind"] for holder in holders) == ["floating_ip", *["router_interface"] * 3]
    assert reserved["id"] in ids(*holders)


def test_the_group_asked_about_stays_even_if_another_entry_selects_it(cloud, run_module):
    web = group(cloud, "web")
    cloud.create_port(security_groups=[web["id"]])
    select = [{"blocking": {"security_group": "web"}}, {"kind": "security_group"}]

    result = run_module(MODULE, {"select": select, "min_age": 0}).ok()

    assert remaining(cloud) == ids(web)
    assert answer(result, web)["reason"] == "asked_about"


def test_an_unknown_thing_is_an_error(run_module):
    for blocked, cause in (({"router": "rooter"}, "blocking.router: there is no router 'rooter'"), ("db", "one of")):
        assert cause in run_module(MODULE, {"select": [{"blocking": blocked}]}).msg
