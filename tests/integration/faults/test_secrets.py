"""The other tests here check each run of a module. These check the ways in which a secret can be passed."""

import json

from tests.integration.faults.leaks import USER_DATA, Secrets, refuse_and_quote
from tests.integration.faults.scenarios import SMALL

NO_CLOUDS_FILE = {"OS_CLOUD": None, "OS_CLIENT_CONFIG_FILE": None}


def test_ansible_playbook_shows_and_logs_no_secret_at_vvvv(cloud, proxy, run_playbook, tmp_path):
    options = SMALL | {"auth": "{{ credentials }}", "user_data": "{{ script }}"}
    tasks = [
        {"portkeeper.openstack.instance_with_ports": options | changes, "ignore_errors": True}
        for changes in ({}, {"flavor": "unschedulable"}, {"ports": "[{"}, {"misspelt": 1})
    ]
    playbook, log = tmp_path / "play.yml", tmp_path / "ansible.log"
    playbook.write_text(json.dumps([{"hosts": "localhost", "gather_facts": False, "tasks": tasks}]))
    proxy.on("POST /servers", refuse_and_quote(400))
    secrets = Secrets(proxy)
    variables = {"credentials": cloud.auth, "script": USER_DATA}
    result = run_playbook(playbook, variables, "-vvvv", "--diff", env=NO_CLOUDS_FILE | {"ANSIBLE_LOG_PATH": str(log)})
    assert "ignored=4" in result.ok().output and "Injected fault: ********" in log.read_text()
    assert secrets.admin_passwords
    secrets.assert_not_in(result.output + log.read_text())


def test_a_wrong_password_is_not_shown(cloud, run):
    result = run(SMALL | {"cloud": {"auth": cloud.auth | {"password": "canary-password"}}}, env=NO_CLOUDS_FILE)
    assert result.failed and "Keystone refused the credentials" in result.msg
    assert "canary-password" not in result.output + result.log
