"""Batches, several clouds and deployments, prune and plans: what spans more than one call."""

import json

import pytest

from tests.integration.hosts.site import ours, refused, servers
from tests.integration.playbooks.helpers import WITH_STATS, names, role, stats, write_playbook

pytestmark = pytest.mark.thorough


def test_batches_are_planned_together_and_prune_comes_last(cloud, shop, site, tmp_path):
    shop.present(name="old").ok()
    site.declare("web1", "web2", common=ours(prune=True))
    play, file = site.play(serial=1), tmp_path / "plan.json"

    refused(site.run(play, max_deletions=0), "the plan destroys the disks of 1 instance")
    checked = site.run(play, "--check", "--diff", plan_file=str(file)).ok()
    assert not checked.writes and checked.changed_hosts == ["web1", "web2"]
    assert checked.stdout.count("Plan: 4 to add, 0 to change, 2 to destroy.") == checked.stdout.count("Plan:") == 1

    site.write("host_vars/web2.yml", ours(instance_flavor="medium"))
    refused(site.run(play, approved_plan=str(file)), "it is for another declaration")

    site.write("host_vars/web2.yml", {})
    applied = site.run(play, approved_plan=str(file), max_deletions=1, env=WITH_STATS).ok()
    assert servers(cloud) == sorted(stats(applied)["portkeeper_result_addresses"]) == ["web1", "web2"]
    order = [request.method for request in applied.writes if request.method == "DELETE" or request.method == "POST"]
    assert order == sorted(order, reverse=True)


def test_prune_deletes_nothing_unless_the_whole_deployment_has_succeeded(cloud, shop, site):
    shop.present(instances=["web1", "web2", "web3", "old", "exempt", "leaver"]).ok()
    site.declare(
        "web1",
        "web2",
        "web3",
        common=ours(prune=True, max_deletions=1),
        exempt=ours(deployment=False),
        moved=ours(deployment="blog", instance_moved_from={"deployment": "shop", "name": "leaver"}),
    )
    breaks = {"ansible.builtin.fail": {}, "when": "inventory_hostname == 'web1'"}
    for play, flags, cause in (
        ({}, ["--limit=web1,web3"], "this run leaves out host web2"),
        ({"hosts": "web1"}, [], "this run leaves out hosts web2, web3"),
        ({"hosts": "web*", "when": "inventory_hostname != 'web1'"}, [], "this run leaves out host web1"),
        ({"hosts": "web*", "serial": [1, 2], "when": "inventory_hostname != 'web2'"}, [], "host web2 failed or was"),
        ({"hosts": "web*", "serial": 2, "after": [breaks]}, [], "host web1 failed or was"),
    ):
        result = site.run(site.play(**play), *flags)
        assert f"nothing is pruned in deployment shop: {cause}" in result.words and not result.writes

    broken = site.write("more.yml", "all: {hosts: [")
    refused(site.run(site.play(hosts="web*")), f"an inventory source that was not parsed: {broken}")

    broken.unlink()
    assert site.run(site.play(hosts="web*")).ok().changed_hosts == ["web1"]
    assert servers(cloud) == ["exempt", "leaver", "web1", "web2", "web3"]


def test_each_cloud_and_deployment_is_a_call_under_one_cap_and_one_plan(cloud, other_cloud, shop, site, tmp_path):
    for where in (cloud, other_cloud):
        shop.present(name="old", cloud=where).ok()
    site.declare("here", common=ours(prune=True), there={"login": other_cloud.auth})
    defaults = {"group/portkeeper.openstack.all": {"auth": "{{ login | default(omit) }}"}}
    play, file = site.play(module_defaults=defaults), tmp_path / "plan.json"

    refused(site.run(play, max_deletions=1), "the play destroys the disks of 2 instances in all")
    checked = site.run(play, "--check", "-vvv", plan_file=str(file)).ok()
    assert "'password'" not in checked.output and '"password"' not in checked.output
    plans = json.loads(file.read_text())["plans"]
    refused(site.run(play, approved_plan={"plans": plans[:1]}), "approved_plan: it is empty")

    site.run(play, approved_plan=str(file)).ok()
    assert (servers(cloud), servers(other_cloud)) == (["here"], ["there"])

    site.declare("here", there={"login": cloud.auth})
    refused(site.run(play), "host here and host there reach deployment shop in one project and region")


def test_each_host_has_its_own_environment(cloud, site):
    site.declare("web1", lost={"where": "nowhere"})
    refused(site.run(site.play(environment={"OS_CLOUD": "{{ where | default('lab') }}"})), "nowhere")


def test_teardown_takes_only_the_hosts_that_enter_the_role(cloud, shop, site):
    vip = [{"name": "vip", "network": "app"}]
    volumes = [{"name": "data", "size": 1}]
    listed = ["web1", "web2", "stranger", {"name": "db1", "volumes": volumes}]
    shop.present(instances=listed, managed_ports=vip).ok()
    site.declare(
        "web1",
        "web2",
        common=ours(instance_user_data="{{ only_for_a_provision }}"),
        db1=ours(protect=True, instance_volumes=[volumes[0] | {"keep": True}]),
    )
    refused(site.run(site.play("teardown_hosts", serial=1), "--limit=all"), "it is declared with protect: true")

    chosen = {"role": "portkeeper.openstack.teardown_hosts", "when": "inventory_hostname == 'web2'", "tags": ["down"]}
    play = write_playbook(site.directory, [], hosts="all", roles=[chosen])
    assert site.run(play, "--check", "--tags=down", all=True).ok().changed_hosts == ["web2"]

    # Every host has entered another use of the role before.
    again = role("teardown_hosts") | {"when": "inventory_hostname == 'web2'"}
    play = site.play("teardown_hosts", after=[again], vars=ours(all=True))
    play.write_text(play.read_text().replace("vars: {}", "vars: {portkeeper_expired: true}", 1))
    assert site.run(play).ok().changed_hosts == ["web2"]
    assert servers(cloud) == ["db1", "stranger", "web1"]

    in_batches = site.play("teardown_hosts", serial=2)
    refused(site.run(in_batches, all=True, unprotect="db1"), "also has stranger, which no host declares")
    site.run(in_batches, "--limit=all", unprotect="db1").ok()
    assert servers(cloud) == ["stranger"] and names(cloud.volumes()) == ["db1-data"]
    assert names(cloud.ports()) == ["stranger-app", "vip"]

    shop.absent(name="stranger").ok()
    assert not site.teardown("--limit=web1").ok().writes
    assert site.teardown(all=True).ok().changed_hosts == ["web1"] and not cloud.ports()
