"""From an inventory to servers and back."""

import pytest

from tests.integration.hosts.site import ours, refused, servers
from tests.integration.playbooks.helpers import WITH_STATS, examples, leftover, names, shop, stats
from tests.support import faults, quirks

SHOW = {"ansible.builtin.debug": {"msg": "{{ inventory_hostname }} at {{ ansible_host }} is {{ portkeeper.metadata }}"}}
LATER_PLAY = {"hosts": "all:!other", "gather_facts": False, "tasks": [SHOW]}


def address(cloud, name):
    return cloud.find("port", f"{name}-app")["fixed_ips"][0]["ip_address"]


def test_hosts_become_servers_get_their_addresses_and_fail_alone(cloud, site):
    # None of this may reach the controller's part of the work.
    remote = {"ansible_become": True, "ansible_connection": "ssh", "ansible_python_interpreter": "/nowhere"}
    site.declare(
        "web1",
        common=remote,
        db1=ours(instance_name="{{ 'data' }}base", instance_flavor="medium", instance_key_name="{{ omit }}"),
        bad=ours(instance_flavor="spawn-fails"),
        other=ours(deployment=False),
    )
    site.write("host_vars/web1.yml", "ansible_host: 192.0.2.9\nportkeeper_instance_metadata: {a: !unsafe '{{ 6*7 }}'}")

    first = site.run(site.play("provision_hosts", LATER_PLAY), env=WITH_STATS)
    assert first.failed_hosts == ["bad"] and {"db1", "web1"} <= {*first.changed_hosts}
    assert servers(cloud) == ["database", "web1"] and names(cloud.ports()) == ["database-app", "web1-app"]
    assert cloud.find("server", "database")["flavor"]["original_name"] == "medium"
    assert f"web1 at {address(cloud, 'web1')} is {{'a': '{{{{ 6*7 }}}}'}}" in first.stdout
    assert stats(first)["portkeeper_result_addresses"] == {
        "web1": address(cloud, "web1"),
        "db1": address(cloud, "database"),
    }

    site.write("host_vars/db1.yml", ours(instance_tags=["new"]) | {"ansible_ssh_common_args": "-J {{ no_gate_yet }}"})
    assert site.provision("--limit=!bad").ok().changed_hosts == ["db1"]

    refused(site.teardown(), "with --limit, or confirm all with portkeeper_all=true")
    assert site.teardown("--limit=db1,other").ok().changed_hosts == ["db1"]
    assert servers(cloud) == ["web1"] and names(cloud.ports()) == ["web1-app"]


@pytest.mark.thorough
def test_the_guides_example_works_and_a_rerun_asks_no_more_than_the_list_form(cloud, site, run_playbook):
    files = examples("inventories.md")
    for name in ("hosts.yml", "group_vars/all.yml", "host_vars/db1.yml"):
        site.write(name, files[f"inventory/{name}"].replace("debian-12", "lab-image"))
    site.provision().ok()
    assert servers(cloud) == ["db1", "web1", "web2"]

    again = site.provision().ok()
    listed = run_playbook("provision", shop(instances=["web1", "web2", {"name": "db1", "flavor": "medium"}])).ok()
    assert not again.changed_hosts and not again.writes + listed.writes
    assert len(again.requests) <= len(listed.requests)


@pytest.mark.thorough
def test_the_cleanup_follows_and_a_shared_change_is_reported(cloud, site, proxy):
    site.declare("web1", "web2", common=ours(managed_security_groups=[{"name": "web"}]))
    proxy.on("POST /servers", faults.after(lambda _request: leftover(cloud, "shop/late")))
    proxy.always(quirks.skew_date(3600))
    site.provision(prune=True, max_deletions=0).ok()
    assert names(cloud.ports()) == ["web1-app", "web2-app"]

    rules = [{"name": "web", "rules": [{"protocol": "tcp", "port": 22}]}]
    assert site.provision(managed_security_groups=rules).ok().changed_hosts == ["web1"]


@pytest.mark.thorough
def test_rollback_all_fails_every_host(cloud, site):
    site.declare("web1", bad=ours(instance_flavor="spawn-fails"))
    assert site.provision(on_failure="rollback_all").failed_hosts == ["bad", "web1"]
    assert not cloud.servers() and not cloud.ports()


@pytest.mark.thorough
def test_it_waits_for_the_address_that_the_host_is_given(cloud, site, tmp_path):
    ssh = tmp_path / "ssh"
    ssh.write_text(f'#!/bin/sh\necho "$@" >>{tmp_path}/dialled\nexit 255\n')
    ssh.chmod(0o755)
    site.declare(
        "deaf",
        common={"ansible_ssh_executable": str(ssh), **ours(wait_for_ssh="2s")},
        own={"ansible_host": "own.invalid", **ours(host_address="none")},
        up={"ansible_connection": "local", "ansible_python_interpreter": "{{ ansible_playbook_python }}"},
        hasty=ours(wait_for_ssh=False),
    )
    site.write("host_vars/up.yml", ours(wait_for_ssh=True))
    assert site.provision().failed_hosts == ["deaf", "own"]
    dialled = (tmp_path / "dialled").read_text().split()
    assert {address(cloud, "deaf"), "own.invalid"} <= {*dialled} and address(cloud, "hasty") not in dialled


@pytest.mark.thorough
def test_the_module_also_starts_in_ansibles_usual_way(cloud, site):
    site.declare("web1", common={"ansible_become": True})
    play = site.play("teardown_hosts", environment={"TZ": "UTC"})
    assert "there is nothing to remove" in site.run(play, all=True).ok().words
    assert site.run(site.play(environment={"TZ": "UTC"})).ok().changed_hosts == servers(cloud) == ["web1"]
