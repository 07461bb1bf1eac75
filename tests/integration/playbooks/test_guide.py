"""The examples of docs/deployments.md, and the hosts that later plays get."""

import json
import shlex

import pytest

from tests.integration.playbooks.helpers import (
    SMALL,
    WITH_STATS,
    blocks,
    examples,
    names,
    role,
    shop,
    stats,
    write_playbook,
)


@pytest.mark.thorough
def test_the_guide_from_a_vars_file_saved_on_windows(cloud, run_playbook, tmp_path):
    cloud.create_image("debian-12")
    before = cloud.snapshot()
    for name in ("vars.yml", "site.yml"):
        (tmp_path / name).write_text(examples("deployments.md")[name], encoding="utf-8-sig", newline="\r\n")
    (commands,) = blocks("deployments.md", "sh")
    plan, provision, remove_one, remove_all = commands.splitlines()

    def run(command):
        return run_playbook.command(*shlex.split(command), cwd=tmp_path, env=WITH_STATS).ok()

    planned = run(plan)
    assert not planned.writes and planned.stdout.count("Plan: 8 to add, 0 to change") == 1

    made = run(provision)
    assert "Done: 8 added, 0 changed" in made.stdout and "changed=1 " in made.stdout
    addresses = {name: cloud.find("port", f"{name}-app")["fixed_ips"][0]["ip_address"] for name in ("web-1", "web-2")}
    assert stats(made)["portkeeper_result_addresses"] == addresses | {
        "gate": cloud.floating_ips()[0]["floating_ip_address"]
    }

    again = run("ansible-playbook site.yml -e @vars.yml")
    assert not again.writes and "changed=1" not in again.stdout and "Done: no change. 3 instances" in again.stdout
    assert f"web-2 is at {addresses['web-2']}" in again.stdout and "gate is at" not in again.stdout

    run(f"{remove_one} -e portkeeper_prune=true")
    assert names(cloud.servers()) == ["gate", "web-1"]
    planned = run(f"{remove_all} --check --diff")
    assert not planned.writes and "Plan: 0 to add, 0 to change, 6 to destroy." in planned.stdout
    assert "Done: 0 added, 0 changed, 6 destroyed." in run(remove_all).stdout
    assert cloud.snapshot() == before


@pytest.mark.thorough
def test_later_plays_get_the_hosts_of_the_inventory_plugin_and_no_secret_is_shown(cloud, run_playbook, tmp_path):
    secret = "token-that-must-not-be-shown"
    first = {"name": "web-1", "groups": ["web"], "ports": [{"network": "app", "floating_ip": {"network": "public"}}]}
    cloud_text = "{{ 6 * 7 }}"
    hosts = tmp_path / "hosts.json"
    dump = {
        "ansible.builtin.copy": {
            "dest": str(hosts),
            "content": "{{ groups.all | map('extract', hostvars) | map('dict2items')"
            " | map('selectattr', 'key', 'in', ['inventory_hostname', 'ansible_host', 'group_names', 'portkeeper'])"
            " | map('items2dict') | list | to_json }}",
        },
        "check_mode": False,
    }
    tasks = [
        role("provision", **shop(instances=[first], auth=cloud.auth, defaults=SMALL | {"user_data": secret})),
        role("provision", **shop(deployment="my-blog", instances=[first, "{{ extra }}"], host_address="primary_ip")),
        role("provision", **shop(deployment="unlisted", instances=["web-1"], add_hosts="false")),
        dump,
    ]
    # Only the action group says which cloud the later two use.
    playbook = write_playbook(tmp_path, tasks, module_defaults={"group/portkeeper.openstack.all": {"auth": cloud.auth}})
    no_cloud = {"OS_CLOUD": None, "OS_CLIENT_CONFIG_FILE": None}

    def hosts_after(*flags, extra):
        result = run_playbook(playbook, {"extra": extra}, *flags, env=no_cloud).ok()
        assert secret not in result.output and cloud.auth["password"] not in result.output
        return {host["inventory_hostname"]: host for host in json.loads(hosts.read_text())}

    assert hosts_after("-vvvv", "--diff", extra="db").keys() == {"web-1.shop", "web-1.my-blog", "db.my-blog"}
    for server in cloud.servers():
        cloud.request("POST", "nova", f"/servers/{server['id']}/metadata", {"metadata": {"note": cloud_text}})
    added = hosts_after("--check", extra="only-planned")
    assert added.keys() == {"web-1.shop", "web-1.my-blog"}

    source = tmp_path / "portkeeper.yml"
    source.write_text("plugin: portkeeper.openstack.instances")
    listed = json.loads(run_playbook.command("ansible-inventory", "-i", source, "--list").ok().stdout)
    for name, host in added.items():
        assert host["group_names"] == sorted(group for group in listed if name in listed[group].get("hosts", ()))
        assert host["portkeeper"]["metadata"] == {"note": cloud_text}
    floating = {ip["description"].split()[1]: ip for ip in cloud.floating_ips()}
    assert added["web-1.shop"]["ansible_host"] == floating["shop/web-1"]["floating_ip_address"]
    assert added["web-1.my-blog"]["ansible_host"] == floating["my-blog/web-1"]["fixed_ip_address"]
