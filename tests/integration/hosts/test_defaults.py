"""With no guard turned on, a slip in the inventory destroys nothing, and is not passed over."""

from tests.integration.hosts.site import ours, refused, servers
from tests.integration.playbooks.helpers import names


def test_a_host_that_the_inventory_has_lost_is_neither_pruned_nor_forgotten(cloud, shop, site):
    shop.present(instances=["web1", "web2", "db1"], managed_ports=[{"name": "vip", "network": "app"}]).ok()
    site.declare("web1", "db1")

    refused(site.provision(prune=True), "Give portkeeper_max_deletions")
    refused(site.provision("--check", prune=True, max_deletions="default"), "Give portkeeper_max_deletions")
    assert "Not declared, and left as it is: web2\n" in site.provision("--limit=web1", "--check").ok().stdout
    refused(site.teardown(all=True), "deployment shop also has web2, which no host declares")

    site.teardown("--limit=all").ok()
    assert servers(cloud) == ["web2"]
    site.declare("web2")
    site.teardown(all=True).ok()
    assert not cloud.servers() and not cloud.ports()


def test_variables_beside_the_users_playbook_are_not_passed_over(site, run_playbook, tmp_path):
    site.declare("web1", "web2")
    site.play()
    for name, text in {
        "host_vars/web1.yml": "portkeeper_instance_floating_ip: public",
        "group_vars/all/guards.yml": "portkeeper_protect: true\nportkeeper_max_deletions: 0",
        "host_vars/web2.yml": "http_port: 80",
    }.items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(text)

    refused(
        site.provision(max_deletions=1),
        f"host web1: {tmp_path}/host_vars/web1.yml gives portkeeper_instance_floating_ip, and is not loaded",
        f"hosts web1, web2: {tmp_path}/group_vars/all/guards.yml gives portkeeper_protect, and is not loaded",
    )
    listed = run_playbook("teardown", ours(deployment="shop", all=True), cwd=tmp_path)
    assert listed.failed and not listed.requests and "guards.yml gives portkeeper_max_deletions, port" in listed.stdout
    assert "+ floating IP" in site.run(site.play(), "--check").ok().stdout


def test_names_that_look_like_yaml_pass_as_data(cloud, site):
    odd = ["- x", "db: main", "{a}"]
    site.declare(**{f"host{number}": ours(instance_name=name) for number, name in enumerate(odd)})
    site.provision().ok()
    assert servers(cloud) == odd
    site.teardown("--limit=host0,host1").ok()
    assert servers(cloud) == ["{a}"] and names(cloud.ports()) == ["{a}-app"]


def test_protect_guards_what_is_shared_in_both_forms(cloud, site, run_playbook):
    vip = {"name": "vip", "network": "app"}
    site.declare("web1")
    site.provision(managed_ports=[vip]).ok()

    declared = {"all": True, "managed_ports": [vip | {"protect": True}]}
    refused(site.teardown(**declared), "name vip in unprotect")
    listed = run_playbook("teardown", ours(deployment="shop", **declared))
    assert listed.failed and not listed.writes and "name vip in unprotect" in listed.stdout

    site.provision(managed_ports=[vip], protect=True).ok()
    refused(site.teardown(all=True, unprotect=["web1"]), "name vip in unprotect")
    site.teardown(all=True, unprotect=["web1", "vip"]).ok()
    assert not cloud.servers() and not cloud.ports()
