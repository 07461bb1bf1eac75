import json
import re
import time

import pytest

from tests.integration.playbooks.helpers import SMALL, leftover, names, write_playbook
from tests.support import faults

JSON_CALLBACK = """
import json
from ansible.plugins.callback import CallbackBase

class CallbackModule(CallbackBase):
    CALLBACK_VERSION, CALLBACK_TYPE, CALLBACK_NAME = 2.0, "stdout", "as_json"

    def v2_runner_on_failed(self, result, ignore_errors=False):
        self._display.display(self._dump_results(result._result), stderr=True)

    def v2_playbook_on_stats(self, stats):
        self._display.display(json.dumps(stats.summarize("localhost")))
"""
CLEANUP = "portkeeper.openstack.orphan_port_cleanup"


@pytest.mark.thorough
def test_long_tasks_show_progress_and_disturb_nothing(cloud, run_playbook, proxy, tmp_path):
    (tmp_path / "callback_plugins").mkdir()
    (tmp_path / "callback_plugins/as_json.py").write_text(JSON_CALLBACK)
    for deployment in ("shown", "hidden", "background", "remote"):
        port = leftover(cloud, f"{deployment}/gone")
        if deployment in {"shown", "hidden"}:
            proxy.on(f"DELETE /ports/{port['id']}", faults.before(lambda _request: time.sleep(6)))
    proxy.on("POST /servers", faults.before(lambda _request: time.sleep(6)))
    # Stands in for ssh: runs the command here, and records what it was sent.
    controller, ssh = tmp_path / "controller", tmp_path / "ssh"
    ssh.write_text(f'#!/bin/sh\nfor last; do :; done\ntee -a {tmp_path}/sent | sh -c "$last"\n')
    ssh.chmod(0o755)
    bastion = {"ansible_ssh_executable": str(ssh), "ansible_python_interpreter": "{{ ansible_playbook_python }}"}
    tasks = [
        {"portkeeper.openstack.instance_with_ports": {"name": "web-1", **SMALL}},
        {CLEANUP: {"deployment": "shown"}},
        {CLEANUP: {"deployment": "hidden"}, "no_log": True},
        {CLEANUP: {"deployment": "background"}, "async": 120, "poll": 1},
        {CLEANUP: {"deployment": "remote"}, "delegate_to": "bastion.invalid", "vars": bastion},
    ]
    playbook = write_playbook(tmp_path, tasks, module_defaults={CLEANUP: {"min_age": 0}})
    settings = {"ANSIBLE_STDOUT_CALLBACK": "as_json", "ANSIBLE_LOCAL_TEMP": str(controller)}
    settings["ANSIBLE_ASYNC_DIR"] = str(tmp_path / "async")

    result = run_playbook(playbook, env=settings).ok()

    assert json.loads(result.stdout)["changed"] == len(tasks)
    assert names(cloud.ports()) == ["web-1-app"]
    assert re.search(r"^\[\d+ s\] instances: 0 done, 0 failed, 1 waiting$", result.stderr, re.MULTILINE)
    assert result.stderr.count("deletions: 0 done, 0 failed, 1 waiting") == 1
    sent = (tmp_path / "sent").read_text()
    assert "ANSIBLE_MODULE_ARGS" in sent and str(controller) not in sent
