"""How far teardown and the cleanup in always: reach, and how failures are told."""

from datetime import UTC, datetime

import pytest

from tests.integration.playbooks.helpers import SMALL, WITH_STATS, leftover, names, role, shop, stats, write_playbook
from tests.support import faults, quirks

WIDER = {
    "cleanup_deployment": "blog",
    "cleanup_select": [{"name": "*"}],
    "cleanup_min_age": 0,
    "cleanup_instances": "x",
}


@pytest.fixture
def provide(run_module):
    return lambda *instances: run_module(
        "instance_with_ports", {"deployment": "shop", "instances": instances, **SMALL}
    ).ok()


def rescued(task):
    message = "RESCUED {{ ansible_failed_result.msg | replace('\n', ' ') }}"
    return {"block": [task], "rescue": [{"ansible.builtin.debug": {"msg": message}}]}


def rescues(result):
    return [line for line in result.stdout.splitlines() if '"RESCUED' in line]


def test_a_failed_provision_sweeps_what_its_rollback_left_and_nothing_else(cloud, run_playbook, proxy):
    others = [leftover(cloud, owner) for owner in ("shop/unlisted", "blog/bad")] + [cloud.create_port(name="mine")]
    # The rollback is refused. From then on, ports are ten seconds short of the age that the cleanup waits for.
    refusal = proxy.on("DELETE /ports/*", faults.refuse(403))
    proxy.on(lambda _request: refusal.hits, quirks.skew_date(50), times=None)
    instances = ["good", {"name": "bad", "flavor": "unschedulable"}]

    result = run_playbook("provision", shop(instances=instances, **WIDER), env=WITH_STATS)

    assert result.failed and result.stdout.partition("PLAY RECAP")[0].count("No valid host") == 1
    assert refusal.hits and "- port              bad-app" in result.stdout.partition("The cleanup that followed:")[2]
    assert names(stats(result)["portkeeper_result_orphans"]) == ["bad-app"]
    assert names(cloud.ports()) == sorted([*names(others), "good-app"])


def test_what_keep_kept_stays_even_when_prune_widens_the_cleanup(cloud, run_playbook, proxy):
    leftover(cloud, "shop/unlisted")
    leftover(cloud, "blog/bad")
    proxy.always(quirks.skew_date(3600))
    bad = {"name": "bad", "flavor": "spawn-fails", "security_group_rules": [{"protocol": "tcp", "port": 22}]}

    result = run_playbook("provision", shop(instances=[bad], on_failure="keep", prune=" True "))

    assert result.failed and "Failed: 3 added, 0 changed, 0 destroyed." in result.stdout
    assert [server["status"] for server in cloud.servers()] == ["ERROR"]
    assert names(cloud.ports()) == ["bad-app", "blog/bad"] and len(cloud.security_groups()) == 1


def test_an_unchanged_run_sweeps_after_a_server_that_vanishes_at_its_end(cloud, run_playbook, proxy, provide):
    """The cleanup begins from the run's own listings, in which the port still has its server."""
    provide("web-1", "web-2")
    vanish = faults.before(lambda _request: cloud.remove("server", cloud.find("server", "web-2")))
    proxy.always(quirks.skew_date(3600))
    proxy.on(lambda request: request.matches("GET /servers") and "status" in request.query, vanish)

    result = run_playbook("provision", shop(instances="web-[1:2]")).ok()

    assert names(cloud.ports()) == ["web-1-app"] and "changed=1" in result.stdout
    assert "web-2-app" in result.stdout.partition("The cleanup that followed:")[2]


def test_a_run_with_changes_looks_again_after_them(cloud, run_playbook, proxy, provide):
    """The look that began while it planned still shows the server."""
    provide("web-1", "web-2")
    proxy.always(quirks.skew_date(3600))
    edit = proxy.on("POST /servers/*/metadata", faults.before(lambda _: None))
    vanish = faults.before(lambda _request: cloud.remove("server", cloud.find("server", "web-2")))
    proxy.on(lambda request: edit.hits and request.matches("GET /servers") and "status" in request.query, vanish)

    run_playbook("provision", shop(instances=[{"name": "web-1", "metadata": {"a": "b"}}, "web-2"])).ok()

    assert names(cloud.servers()) == ["web-1"] and names(cloud.ports()) == ["web-1-app"]


def test_a_mistake_in_the_variables_empties_the_plan_that_later_jobs_get(run_playbook):
    result = run_playbook("provision", shop(instances="web-1", prunne=True), env=WITH_STATS)

    assert result.failed and not result.requests and result.stdout.count("did you mean portkeeper_prune?") == 1
    assert stats(result)["portkeeper_result_plan"] == {}


def test_an_unchanged_run_of_our_playbook_cleans_up_and_reports_in_its_one_task(run_playbook, provide):
    provide("web-1")

    result = run_playbook("provision", shop(instances="web-1"), env=WITH_STATS).ok()

    assert result.stdout.count("Done: no change.") == 1 and "TASK [Look for leftovers]" not in result.stdout
    assert sum("status" in request.query for request in result.sent("GET /servers")) == 1
    passed_on = stats(result)
    assert names(passed_on["portkeeper_result_instances"]) == ["web-1"] and passed_on["portkeeper_result_orphans"] == []


def test_the_fresh_ports_of_another_run_stay(cloud, run_playbook, proxy):
    """They are older than the 30 s that the module allows, and appear while this run is at work."""
    rival = proxy.on("POST /servers", faults.before(lambda _request: leftover(cloud, "shop/rival")))
    asked = proxy.on("POST /servers/*/metadata", faults.before(lambda _: None))

    def as_if_40_seconds_old(request, forward):
        reply = forward(request)
        for port in cloud.ports(name="shop/rival"):
            age = datetime.now(UTC) - datetime.fromisoformat(port["updated_at"])
            return quirks.skew_date(40 - age.total_seconds())(request, lambda _request: reply)
        return reply

    proxy.on(lambda _request: asked.hits, as_if_40_seconds_old, times=None)

    result = run_playbook("provision", shop(instances="web-1", prune=True, **WIDER)).ok()

    assert rival.hits and asked.hits
    assert "shop/rival stays: " in result.stdout and names(cloud.ports()) == ["shop/rival", "web-1-app"]


def test_a_failed_cleanup_is_told_beside_a_failure_and_fails_the_play_alone(cloud, run_playbook, proxy, tmp_path):
    def is_the_cleanups(request):
        return request.matches("GET /trunks") and "description" in request.query

    proxy.on(is_the_cleanups, faults.refuse(403, "closed for the cleanup"), times=None)
    unschedulable = {"name": "a", "flavor": "unschedulable"}
    tasks = [rescued(role("provision", **shop(instances=[entry]))) for entry in (unschedulable, "b")]
    tasks[1]["environment"] = {"LANG": "C.UTF-8"}  # without a fork, the cleanup has no listings to begin from

    result = run_playbook(write_playbook(tmp_path, tasks)).ok()

    both, alone = rescues(result)
    assert "No valid host" in both and "closed for the cleanup" not in both
    assert "closed for the cleanup" in alone
    assert result.stdout.count("\nThe cleanup failed: ") == 1 and names(cloud.servers()) == ["b"]


def test_a_cleanup_that_fails_in_the_runs_own_process_fails_the_play(cloud, run_playbook, proxy, provide):
    provide("web-1")
    began = []

    def is_the_cleanups(request):
        if request.matches("GET /volumes/detail") or "status" in request.query:
            began.append(request)
        return began

    proxy.on(is_the_cleanups, faults.refuse(403, "closed for the cleanup"), times=None)

    result = run_playbook("provision", shop(instances="web-1"))

    assert result.failed and "The cleanup failed: " in result.stdout and "closed for the cleanup" in result.stdout
    assert sum(request.matches("POST /auth/tokens") for request in result.requests) == 1
    assert not result.writes and names(cloud.ports()) == ["web-1-app"]


def test_a_failed_teardown_is_finished_by_its_cleanup_and_still_fails(cloud, run_playbook, proxy, provide):
    provide("web-1", "web-2")
    leftover(cloud, "shop/unlisted")
    refusal = proxy.on("DELETE /ports/*", faults.refuse(403, "not this time"))

    result = run_playbook("teardown", shop(instances="web-1", prune=True, **WIDER))

    assert result.failed and refusal.hits and "not this time" in result.stdout
    assert names(cloud.ports()) == ["shop/unlisted", "web-2-app"]


def test_no_slip_widens_a_teardown_and_expired_takes_only_the_expired(cloud, run_playbook, proxy, provide, tmp_path):
    provide(*({"name": name, "expires_in": "1h"} for name in ("old", "old-too")), {"name": "new", "expires_in": "9h"})
    leftover(cloud, "shop/in-progress")
    leftover(cloud, "default/old")
    proxy.always(quirks.skew_date(7200))
    slips = [
        ({"instances": " ", "all": ""}, "instances: must not be empty"),
        ({"instances": None, "expired": "true", "all": True}, "instances: must not be empty"),
        ({"instances": "{{ misspelt }}", "expired": True}, "misspelt"),
        ({"expired": "ture", "all": True}, "expired: must be true or false"),
        ({"deployment": None, "all": True}, "deployment"),
    ]
    tasks = [rescued(role("teardown", **shop(**variables))) for variables, _ in slips]
    tasks.append(role("teardown", **shop(instances=[], all="false")))

    result = run_playbook(write_playbook(tmp_path, tasks)).ok()
    assert not result.writes
    for line, (_, message) in zip(rescues(result), slips, strict=True):
        assert message in line

    run_playbook("teardown", shop(instances="old, new", expired="yes", all=True)).ok()
    assert names(cloud.servers()) == ["new", "old-too"]
    run_playbook("teardown", shop(expired=True, all=True)).ok()
    assert names(cloud.ports()) == ["default/old", "new-app", "shop/in-progress"]
