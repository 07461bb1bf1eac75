"""The playbooks of a scheduled cleanup: notice and messages, the undo file, and the way back."""

import json
import re
import shlex

from .helpers import remaining, stale_port
from .waste import but_for_ids, go_to, restorable

HOSTILE = 'waste-{{ 6 * 7 }} "Bcc: someone" $(id)'


def test_notice_deletion_and_the_command_that_undoes_it(cloud, run_playbook, proxy, tmp_path):
    restorable(cloud)
    before, home = but_for_ids(cloud), {"HOME": str(tmp_path)}
    files = {f"portkeeper_cleanup_{name}": name for name in ("metrics", "messages")}
    options = {"portkeeper_cleanup_select": [{"name": "waste-*"}], "portkeeper_cleanup_grace": "7d", **files}

    def clean(day, **more):
        go_to(proxy, day)
        return run_playbook("cleanup", options | more, env=home, cwd=tmp_path)

    unset = clean(2, portkeeper_cleanup_grace=None)
    assert unset.failed and "grace: must not be empty" in unset.output and not unset.writes

    first = clean(2).ok()
    print(first.stdout)
    assert "Noticed: 1 trunk, 2 port, 2 security group; 5 are new" in first.stdout and "To undo" not in first.stdout
    [message] = json.loads((tmp_path / "messages").read_text())
    assert message["new"] == 5 and 'port "waste-parent"' in message["text"]
    assert re.search(
        r"(?m)^portkeeper_cleanup_next_due_timestamp_seconds\{.*\} \d+$", (tmp_path / "metrics").read_text()
    )

    second = clean(10).ok()
    assert not remaining(cloud) and len([*tmp_path.glob(".ansible/portkeeper/undo-*.jsonl")]) == 1
    command = shlex.split(re.search(r"To undo: (.*)", second.stdout)[1])
    assert not run_playbook.command(*command, "--check").ok().writes
    back = run_playbook.command(*command).ok()
    print(back.stdout)
    assert "Restored: 1 trunk, 2 port, 2 security group" in back.stdout and but_for_ids(cloud) == before
    assert "changed=0" in run_playbook.command(*command).ok().stdout


def test_the_example_mails_each_project_once_and_names_stay_text(cloud, run_playbook, proxy, tmp_path):
    stale_port(cloud, name=HOSTILE)
    go_to(proxy, 2)
    # Other tests' projects are in the same cloud.
    scope = {"portkeeper_cleanup_all_projects": False, "portkeeper_cleanup_select": [{"server_gone": True}]}
    for _ in range(2):
        run_playbook("examples/notice/nightly.yml", scope | {"notice_command": ["tee", "-a", f"{tmp_path}/mail"]}).ok()

    mail = (tmp_path / "mail").read_text()
    print(mail)
    assert re.findall(r"(?m)^(\w+): ", mail) == ["To", "Subject"] and json.dumps(HOSTILE) in mail
