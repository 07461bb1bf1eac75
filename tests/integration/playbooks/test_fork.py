"""On the controller a module starts by a fork. Nobody must be able to tell, except by the clock."""

import base64
import json
import shutil
import signal
from datetime import date

import pytest

from tests.integration.playbooks.helpers import SMALL, names, role, shop, write_playbook
from tests.support import faults
from tests.support.runs import PYTHON

INSTANCE, INFO = "portkeeper.openstack.instance_with_ports", "portkeeper.openstack.deployment_info"
# A variable that an interpreter may read at its start, and so asks for a new one.
ORDINARY = {"environment": {"LANG": "C.UTF-8"}}
ANSIBLES_OWN = {"invocation", "exception", "ansible_parsed"}


def started_by_ansible(result):
    """For each task, whether Ansible packed a module and ran it. Needs -vvv."""
    return ["Using module file" in task for task in result.stdout.split("\nTASK [")[1:]]


def test_both_ways_give_the_same_results(cloud, run_playbook, run_module, tmp_path):
    web = {"name": "web-1", **SMALL}
    run_module("instance_with_ports", web | {"metadata": {"note": "{{ 6 * 7 }}"}}).ok()
    cases = [
        {
            INSTANCE: web | {"flavor": "medium", "on_drift": "warn", "tags": ["new"], "verify": "no"},
            "check_mode": True,
            "diff": True,
        },
        {INSTANCE: web | {"name": "web-2", "image": "nope"}},
        {INFO: {}},
    ]
    tasks = [
        case | way | {"register": f"result_{number}_{index}", "ignore_errors": True}
        for number, case in enumerate(cases)
        for index, way in enumerate(({}, ORDINARY))
    ]
    pairs = ", ".join(f"[result_{number}_0, result_{number}_1]" for number in range(len(cases)))
    show = {"ansible.builtin.debug": {"msg": f"RESULTS {{{{ [{pairs}] | to_json | b64encode }}}}"}}

    run = run_playbook(write_playbook(tmp_path, [*tasks, show]), None, "-vvv").ok()

    assert started_by_ansible(run) == [False, True] * len(cases) + [False]
    results = json.loads(base64.b64decode(run.stdout.partition('"RESULTS ')[2].partition('"')[0]))
    for pair in results:
        forked, ordinary = ({k: v for k, v in one.items() if k not in ANSIBLES_OWN} for one in pair)
        assert forked == ordinary
    (planned, _), (refused, _), (info, _) = results
    assert planned["changed"] and planned["diff"] and "instance web-1: drift" in run.stderr
    assert refused["failed"] and "no image 'nope'" in refused["msg"]
    assert info["instances"][0]["metadata"] == {"note": "{{ 6 * 7 }}"}
    assert not run.writes


def test_what_a_fork_cannot_honour_is_left_to_ansible(run_playbook, tmp_path):
    (python := tmp_path / "python").write_text(f'#!/bin/sh\ntouch {tmp_path}/used\nexec {PYTHON} "$@"\n')
    python.chmod(0o755)
    tasks = [
        {INFO: {}, "vars": {"ansible_python_interpreter": str(python)}},
        {INFO: {"deploymnet": "shop"}, "ignore_errors": True},
        {INFO: {"deployment": date(2026, 1, 2)}},
        {INFO: {}, "delegate_to": "localhost", "no_log": True},
    ]

    run = run_playbook(write_playbook(tmp_path, tasks), None, "-vvv").ok()

    assert started_by_ansible(run) == [True, True, True, False]
    assert (tmp_path / "used").exists() and "did you mean deployment?" in run.stdout


def test_an_sdk_that_only_a_new_interpreter_finds_is_used(run_playbook, tmp_path):
    """As where Ansible is started with `python -s`, and the SDK is among the user's packages."""
    start = "import sys; sys.modules['openstack'] = None; from ansible.cli.playbook import main; main()"
    run = run_playbook.command(PYTHON, "-c", start, write_playbook(tmp_path, [{INFO: {}}]), "-vvv").ok()
    assert started_by_ansible(run) == [True]


def test_the_cloud_is_chosen_as_for_any_module(cloud, other_cloud, run_playbook, tmp_path):
    """By the clouds.yaml beside the playbook, not the one where Ansible was started, and by the task's variables."""
    (elsewhere := tmp_path / "elsewhere").mkdir()
    shutil.copy(cloud.config_file, tmp_path / "clouds.yaml")
    shutil.copy(other_cloud.config_file, elsewhere / "clouds.yaml")
    vip = {"deployment": "shop", "instances": [], "managed_ports": [{"name": "vip", "network": "app"}]}
    tasks = [
        {INSTANCE: vip | {"deployment": "theirs"}, "environment": other_cloud.env},
        {INSTANCE: vip},
    ]
    env = {"OS_CLIENT_CONFIG_FILE": None, "ANSIBLE_LOG_PATH": str(tmp_path / "log")}

    run = run_playbook(write_playbook(tmp_path, tasks), None, "-vvv", env=env, cwd=elsewhere).ok()

    assert started_by_ansible(run) == [False, False]
    assert [port["description"] for port in cloud.ports()] == ["portkeeper/1 shop"]
    assert [port["description"] for port in other_cloud.ports()] == ["portkeeper/1 theirs"]
    assert cloud.auth["password"] not in (tmp_path / "log").read_text()


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_the_rollback_outlives_an_interrupted_playbook(cloud, run_playbook, proxy, number):
    before = cloud.snapshot()
    rule = proxy.on("POST /servers", faults.interrupt(number))
    defaults = SMALL | {"security_groups": ["web"]}

    result = run_playbook("provision", shop(instances="web-1", defaults=defaults, managed_security_groups=["web"]))

    assert result.failed and rule.hits
    cloud.wait_until(lambda: cloud.snapshot() == before)


def test_an_unchanged_playbook_sends_the_same_requests_whatever_its_size(cloud, run_playbook):
    defaults = SMALL | {"security_group_rules": [{"protocol": "tcp", "port": 22}]}
    first = run_playbook("provision", shop(instances="web-[1:3]", defaults=defaults)).ok()
    assert len(first.sent("GET /trunks")) == 2  # before and after; the cleanup begins from the second
    for instances in ("web-1", "web-[1:3]"):
        rerun = run_playbook("provision", shop(instances=instances, defaults=defaults)).ok()
        assert (len(rerun.requests), len(rerun.sent("POST /auth/tokens")), rerun.writes) == (14, 1, [])
        assert len(rerun.sent("GET /servers/detail")) == 1
    assert names(cloud.servers()) == ["web-1", "web-2", "web-3"]


def test_a_refusal_is_printed_once_when_ansible_starts_the_module(cloud, run_playbook, tmp_path):
    task = {"block": [role("provision", **shop(instances=[{"name": "web", "flavor": "smal"}]))]}
    run = run_playbook(write_playbook(tmp_path, [task | {"environment": {"LANG": "C.UTF-8"}}]))
    assert run.failed and (run.stdout + run.stderr).count("did you mean") == 1 and cloud.servers() == []
