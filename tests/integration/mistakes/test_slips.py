"""An ordinary mistake destroys nothing."""

import json

import pytest

from tests.integration.mistakes.helpers import DATA, KEPT_DATA, WITH_ADDRESS
from tests.integration.playbooks.helpers import SMALL, leftover, names, role, write_playbook
from tests.integration.playbooks.helpers import shop as variables
from tests.support import faults, quirks

INSTANCE = "portkeeper.openstack.instance_with_ports"
LOCAL = {"ansible_connection": "local", "ansible_python_interpreter": "{{ ansible_playbook_python }}"}
HOSTS = ("-i", "web-1,web-2,")


def on_all(directory, task):
    return write_playbook(directory, [task], hosts="all", vars=LOCAL)


def test_hosts_that_would_prune_each_other_are_refused(cloud, shop, run_playbook, tmp_path):
    shop.present(instances="web-[1:2]").ok()
    playbook = on_all(tmp_path, role("provision", **variables(instances=["{{ inventory_hostname }}"], prune=True)))
    for flags in ((), ("--limit", "web-1")):
        result = run_playbook(playbook, None, *HOSTS, *flags)
        assert result.failed and not result.writes
        assert "also runs for host web-2" in result.stdout and "delete each other's web-1, web-2" in result.stdout
    assert names(cloud.servers()) == ["web-1", "web-2"]


def test_so_is_the_module_on_several_hosts_or_in_a_loop(run_playbook, tmp_path):
    options = {"deployment": "shop", "prune": True, **SMALL}
    vip = {
        "deployment": "shop",
        "prune": True,
        "managed_ports": [{"name": "{{ inventory_hostname }}", "network": "app"}],
    }
    tasks = [
        {INSTANCE: options | {"name": "{{ inventory_hostname }}-vm"}},
        {INSTANCE: vip},
        {INSTANCE: options | {"name": "{{ item }}"}, "loop": ["a", "b"], "run_once": True},
    ]
    playbook = write_playbook(tmp_path, [task | {"ignore_errors": True} for task in tasks], hosts="all", vars=LOCAL)
    result = run_playbook(playbook, None, *HOSTS)
    assert not result.requests
    for lost in ("web-1-vm, web-2-vm", "web-1, web-2", "a, b"):
        assert f"delete each other's {lost}." in result.stdout


def test_so_is_our_playbook_after_one_whose_instances_it_would_prune(cloud, run_playbook, tmp_path):
    first = write_playbook(tmp_path, [role("provision", **variables(instances="web", prune=False))])
    inventory = tmp_path / "inventory.json"
    inventory.write_text(json.dumps({"all": {"hosts": {"localhost": LOCAL | variables(instances="db", prune=True)}}}))

    result = run_playbook.command("ansible-playbook", "-i", inventory, first, "portkeeper.openstack.provision")

    assert result.failed and "each run of the playbook would delete web." in result.stdout
    assert names(cloud.servers()) == ["web"]


def test_hosts_that_do_not_prune_each_other_are_let_be(run_playbook, tmp_path):
    own = ["{{ inventory_hostname }}"]
    harmless = [
        variables(instances=["web-1", "web-2"]),
        variables(instances=own, deployment="{{ inventory_hostname }}"),
        variables(instances=own, limit=own),
    ]
    tasks = [role("provision", **each, portkeeper_prune=True) for each in harmless]
    result = run_playbook(write_playbook(tmp_path, tasks, hosts="all", vars=LOCAL), None, *HOSTS, "--check").ok()
    assert result.stdout.count("to add, 0 to change") == 6


@pytest.mark.thorough
def test_no_run_succeeds_while_a_declared_instance_is_absent(cloud, shop, proxy):
    shop.present(name="old").ok()
    proxy.on("POST /servers", faults.before(lambda _: shop.absent(name="old").ok()))
    result = shop.present(instances=["old", "new"])
    assert result.failed and "instance old: its server failed or was deleted" in result.msg


def test_nothing_is_pruned_until_its_successor_runs(cloud, shop):
    shop.present(name="old", volumes=DATA).ok()
    before = cloud.snapshot()
    assert shop.present(name="new", flavor="spawn-fails", prune=True, wait=False).failed
    assert cloud.snapshot() == before


def test_a_near_miss_is_an_error_and_a_far_name_is_the_users_own(cloud, run_playbook):
    cloud.create_port(name="reserved")
    sweep = {"portkeeper_cleanup_select": [{"kind": "port"}], "portkeeper_cleanup_min_age": 0}
    keep = [{"name": "reserved"}]

    result = run_playbook("cleanup", sweep | {"portkeeper_cleanup_excludes": keep})
    assert result.failed and not result.requests and "did you mean portkeeper_cleanup_exclude?" in result.stdout

    result = run_playbook("cleanup", sweep | {"portkeeper_cleanup_exclude": keep, "portkeeper_concurency": 2})
    assert result.failed and not result.requests and "did you mean portkeeper_concurrency?" in result.stdout

    result = run_playbook("cleanup", sweep | {"portkeeper_cleanup_exclude": keep, "portkeeper_team": "a"}).ok()
    assert "portkeeper_team" not in result.output and names(cloud.ports()) == ["reserved"]


@pytest.mark.thorough
def test_limit_acts_on_one_instance_with_its_whole_entry(cloud, shop, run_playbook, proxy):
    fleet = variables(instances=[{"name": "bastion", "ports": WITH_ADDRESS}, "web-1"], prune=True)
    run_playbook("provision", fleet, "-e", "portkeeper_limit=bastion").ok()
    assert names(cloud.servers()) == ["bastion"] and len(cloud.floating_ips()) == 1

    leftover(cloud, "shop/unlisted")
    proxy.always(quirks.skew_date(3600))
    assert not run_playbook("provision", fleet, "-e", "portkeeper_limit=bastion").ok().writes
    shop.present().ok()
    run_playbook("teardown", fleet, "-e", "portkeeper_limit=bastion", "-e", "portkeeper_all=true").ok()
    assert names(cloud.ports()) == ["shop/unlisted", "web-1-app"]


ONLY_FOR_PROVISION = {"image": "{{ given_to_provision }}", "volumes": [KEPT_DATA[0] | {"size": "{{ also }}"}]}


@pytest.mark.parametrize(
    "declared",
    [
        pytest.param({"instances": "web-1", "defaults": ONLY_FOR_PROVISION}, id="defaults"),
        pytest.param({"instances": [{"name": "web-1", "volumes": KEPT_DATA}]}, id="entry", marks=pytest.mark.thorough),
        pytest.param(
            {"instances": [{"name": "web-1", "volumes": KEPT_DATA}], "all": True}, id="all", marks=pytest.mark.thorough
        ),
    ],
)
def test_keep_that_is_only_declared_is_a_veto(cloud, shop, run_playbook, declared):
    shop.present(volumes=[*DATA, {"name": "scratch", "size": 1}]).ok()
    run_playbook("teardown", variables(**declared)).ok()
    assert (cloud.servers(), names(cloud.volumes())) == ([], ["web-1-data"])
    assert not shop.absent().ok().writes


@pytest.mark.thorough
def test_a_run_that_cannot_store_a_safeguard_fails(cloud, shop):
    server_id = shop.present(expires_in="1h").ok()["instance"]["id"]
    cloud.act(server_id, "shelve")
    cloud.wait_for("server", server_id, "SHELVED_OFFLOADED")
    shop.refused("expires_in: cannot be changed", "SHELVED_OFFLOADED", expires_in="never")
    shop.refused("expires_in: cannot be changed", expires_in="2h")
    shop.refused("protect: cannot be changed", protect=True)
    shop.refused("expires_in: cannot be changed", expires_in="10m")


@pytest.mark.thorough
def test_a_run_that_does_not_wait_still_stores_a_safeguard(cloud, shop):
    building = {"metadata": {"lab:spawn_seconds": "8"}, "wait": False, "volumes": DATA}
    assert shop.present(**building).ok()["instance"]["status"] == "BUILD"
    shop.present(**building | {"volumes": KEPT_DATA}).ok()
    assert cloud.volumes()[0]["metadata"]["portkeeper:keep"] == "true"


def test_a_cloud_under_the_modules_own_name_does_not_go_unheard(run_playbook, tmp_path):
    def run(**options):
        task = role("teardown", **variables(all=True))
        return run_playbook(write_playbook(tmp_path, [task], module_defaults={INSTANCE: options}))

    elsewhere = run(cloud="staging")
    assert elsewhere.failed and not elsewhere.requests and "cloud under" in elsewhere.stdout
    assert "api_timeout under" in run(cloud="lab", api_timeout=30).ok().stderr
