"""The inventory plugin, through the real ansible-inventory and ansible-playbook."""

import json
import re

import pytest
import yaml

from tests.integration.faults.test_no_proof import cell_down
from tests.support import faults, quirks

PLUGIN = "portkeeper.openstack.instances"
SMALL = {"image": "lab-image", "flavor": "small", "ports": ["app"]}
TEMPLATE = "{{ 6 * 7 }}"
GO_ON = {"ANSIBLE_INVENTORY_ANY_UNPARSED_IS_FAILED": "false"}


class Inventory:
    def __init__(self, run_playbook, directory):
        self.run_playbook, self.directory = run_playbook, directory
        self.cache = {"cache": True, "cache_plugin": "jsonfile", "cache_connection": str(directory / "cache")}

    def source(self, name="portkeeper.yml", **options):
        path = self.directory / name
        path.write_text(yaml.safe_dump({"plugin": PLUGIN, **options}))
        return f"--inventory={path}"

    def list(self, *flags, **options):
        result = self.run_playbook.command("ansible-inventory", "--list", *flags, **options).ok()
        listed = json.loads(result.stdout, object_hook=lambda value: value.get("__ansible_unsafe", value))
        result.hosts = listed.pop("_meta")["hostvars"]
        result.groups = {name: sorted(group["hosts"]) for name, group in listed.items() if "hosts" in group}
        result.addresses = {host: variables.get("ansible_host") for host, variables in result.hosts.items()}
        assert not result.writes
        return result


@pytest.fixture
def inventory(run_playbook, tmp_path):
    return Inventory(run_playbook, tmp_path)


def provision(run_module, deployment, *instances, cloud=None):
    arguments = {"deployment": deployment, "instances": list(instances), **SMALL}
    made = run_module("instance_with_ports", arguments, cloud=cloud).ok()
    return [{**instance, "changed": False} for instance in made["instances"]]


def fixed_address(cloud, port_name, deployment):
    (port,) = (port for port in cloud.ports(name=port_name) if f" {deployment}/" in port["description"])
    return port["fixed_ips"][0]["ip_address"]


def words(result):
    """Ansible wraps its warnings."""
    return " ".join(result.stderr.split())


def test_hosts_groups_and_addresses_whatever_the_order_of_replies(cloud, proxy, run_module, inventory):
    ports = ["db", {"network": "app", "primary": True, "floating_ip": "public"}, "multi"]
    web, db = provision(
        run_module,
        "shop",
        {"name": "web-1", "ports": ports, "groups": ["web", "front-end"], "metadata": {"login": "admin"}},
        {"name": "db", "groups": ["db"], "tags": ["backup"]},
    )
    (namesake,) = provision(run_module, "blog-eu", {"name": "web-1", "groups": ["web"]})
    cloud.boot("not-ours")
    cloud.act(db["id"], "os-stop")
    cloud.wait_for("server", db["id"], "SHUTOFF")

    everything = inventory.list(
        inventory.source(
            strict=True,
            compose={"ansible_user": "portkeeper.metadata.login | default('debian')"},
            groups={"running": "portkeeper.status == 'ACTIVE'"},
            keyed_groups=[{"key": "portkeeper.tags", "prefix": "tag"}, {"key": "ansible_user", "prefix": "user"}],
        )
    )
    assert everything.addresses == {
        "web-1.shop": cloud.floating_ips()[0]["floating_ip_address"],
        "db.shop": fixed_address(cloud, "db-app", "shop"),
        "web-1.blog-eu": fixed_address(cloud, "web-1-app", "blog-eu"),
    }
    assert everything.hosts["web-1.shop"]["portkeeper"] == web
    assert everything.hosts["web-1.blog-eu"]["portkeeper"] == namesake
    assert everything.groups == {
        "portkeeper_shop": ["db.shop", "web-1.shop"],
        "portkeeper_blog_eu": ["web-1.blog-eu"],
        "web": ["web-1.blog-eu", "web-1.shop"],
        "front-end": ["web-1.shop"],
        "db": ["db.shop"],
        "running": ["web-1.blog-eu", "web-1.shop"],
        "tag_backup": ["db.shop"],
        "user_admin": ["web-1.shop"],
        "user_debian": ["db.shop", "web-1.blog-eu"],
    }

    # Each seed is a source of its own, so that one process reads the cloud in several orders.
    shuffling = proxy.always(quirks.shuffle(seed=1))
    narrowed = [
        inventory.source(f"{n}.portkeeper.yml", deployments=["shop"], address="primary_ip", host_suffix=f".{n}")
        for n in range(4)
    ]
    shuffled = inventory.list(*narrowed)
    assert shuffling.hits
    assert len(shuffled.hosts) == 8
    for n in range(4):
        assert shuffled.addresses[f"web-1.shop.{n}"] == fixed_address(cloud, "web-1-app", "shop")
        assert shuffled.hosts[f"web-1.shop.{n}"]["portkeeper"] == web

    # A port that is gone takes the address with it, and the other ports do not stand in.
    cloud.admin.delete("port", web["ports"][1]["id"])
    remaining = inventory.list(inventory.source(deployments="{{ 'shop, blog-eu, unknown' }}"))
    assert set(remaining.hosts) == {"db.shop", "web-1.blog-eu"}
    assert "web-1.shop has no address" in words(remaining)


def test_text_from_the_cloud_stays_text_also_after_the_cache(cloud, run_module, run_playbook, inventory, tmp_path):
    metadata = {"note": TEMPLATE, "block": "{% if true %}x{% endif %}", "__ansible_vault": TEMPLATE}
    odd_groups = ["all", "ungrouped", "localhost", "_meta", "db:2222.odd", "all.odd", TEMPLATE, "!web*", "gateway"]
    provision(
        run_module,
        "odd",
        {"name": TEMPLATE, "metadata": metadata, "tags": [TEMPLATE], "groups": odd_groups},
        {"name": "db:2222"},
        {"name": "all"},
    )
    (tmp_path / "static.ini").write_text("gateway\n")
    sources = [
        f"--inventory={tmp_path / 'static.ini'}",
        inventory.source(
            compose={"copied": "portkeeper.metadata.note", "joined": "[portkeeper.name ~ '!']"},
            keyed_groups=[{"key": "portkeeper.tags", "prefix": "tag"}],
            **inventory.cache,
        ),
    ]
    play = tmp_path / "play.yml"
    seen = (
        "[inventory_hostname, portkeeper.name, portkeeper.metadata, copied | default(0), joined, group_names, "
        "ansible_port | default(0)]"
    )
    tasks = [{"debug": {"msg": f"<{{{{ {seen} | to_json | b64encode }}}}>"}}]
    play.write_text(yaml.safe_dump([{"hosts": "portkeeper_odd", "gather_facts": False, "tasks": tasks}]))

    fresh, cached = (run_playbook(play, None, *sources).ok() for _ in range(2))
    assert fresh.requests
    assert not cached.requests
    for result in (fresh, cached):
        shown = (yaml.safe_load(f"!!binary {text}") for text in re.findall(r'"<([\w+/=]+)>"', result.stdout))
        groups = ["___6___7___", "_web_", "all_odd", "db_2222_odd", "portkeeper_odd", "tag____6___7___"]
        assert sorted(map(json.loads, shown)) == [
            ["%7B%7B%206%20%2A%207%20%7D%7D.odd", TEMPLATE, metadata, TEMPLATE, [TEMPLATE + "!"], groups, 0],
            ["all.odd", "all", {}, 0, ["all!"], ["portkeeper_odd"], 0],
            ["db%3A2222.odd", "db:2222", {}, 0, ["db:2222!"], ["portkeeper_odd"], 0],
        ]
        assert "not put in the group gateway" in words(result)

    limited = run_playbook(play, None, *sources, "--list-hosts", "--limit", "db%3A2222.odd").ok()
    assert re.findall(r"\S+\.odd", limited.stdout) == ["db%3A2222.odd"]


@pytest.mark.thorough
def test_a_name_never_comes_to_mean_another_projects_machine(cloud, other_cloud, run_module, run_playbook, inventory):
    (here,) = provision(run_module, "shop", "web")
    (there,) = provision(run_module, "shop", "web", cloud=other_cloud)

    def ids(result):
        return {host: variables["portkeeper"]["id"] for host, variables in result.hosts.items()}

    cached = inventory.source(**inventory.cache)
    assert ids(inventory.list(cached)) == {"web.shop": here["id"]}
    assert ids(inventory.list(cached, cloud=other_cloud)) == {"web.shop": there["id"]}

    connection = {"auth": other_cloud.auth, "verify": True}
    both = inventory.list(
        inventory.source("a.portkeeper.yml", cloud="lab"),
        inventory.source("b.portkeeper.yml", **connection),
        inventory.source("c.portkeeper.yml", **connection, host_suffix=".eu"),
        env=GO_ON,
    )
    assert ids(both) == {"web.shop": here["id"], "web.shop.eu": there["id"]}
    assert "host_suffix: is needed, since another source already has web.shop" in words(both)

    cloud.remove("server", here["id"])
    assert run_playbook("cleanup", None, cached, "--list-hosts", "--flush-cache").ok().requests
    assert not inventory.list(cached).hosts


def test_an_empty_list_a_mistake_or_a_failed_listing_shows_nothing(cloud, proxy, run_module, run_playbook, inventory):
    provision(run_module, "shop", "web")
    empty = [inventory.source(f"{n}.portkeeper.yml", deployments=value) for n, value in enumerate([[], "", None])]
    result = inventory.list(*empty)
    assert (result.hosts, result.requests) == ({}, [])
    assert "parse" not in result.stderr

    refusal = proxy.on("GET /ports", faults.refuse(403), times=None)
    result = inventory.list(
        inventory.source("typo.portkeeper.yml", deployment="shop", timeout="soon"),
        inventory.source("password.portkeeper.yml", auth={**cloud.auth, "password": "not-the-password"}),
        inventory.source("refused.portkeeper.yml", **inventory.cache),
        env=GO_ON,
    )
    assert not result.hosts
    assert refusal.hits
    for message in ("did you mean deployments?", "timeout: 'soon' is not a duration", "refused the credentials", "403"):
        assert message in words(result)
    assert "not-the-password" not in result.output
    assert "Traceback" not in result.output

    # The failure was not cached, and a vaulted password works.
    proxy.clear()
    key = inventory.directory / "vault-key"
    key.write_text("key")
    vault = f"--vault-password-file={key}"
    secret = run_playbook.command("ansible-vault", "encrypt_string", vault, cloud.auth["password"]).ok().stdout
    vaulted = inventory.source("vaulted.portkeeper.yml", auth={**cloud.auth, "password": "SECRET"}, host_suffix=".v")
    path = inventory.directory / "vaulted.portkeeper.yml"
    path.write_text(path.read_text().replace("SECRET", secret))
    again = inventory.list(inventory.source("refused.portkeeper.yml", **inventory.cache), vaulted, vault)
    assert set(again.hosts) == {"web.shop", "web.shop.v"}


def test_a_cell_that_is_down_ends_the_command(proxy, run_module, run_playbook, inventory):
    provision(run_module, "shop", "web")
    proxy.on("GET /servers*", cell_down, times=None)
    for options in ({}, {"deployments": ["shop"]}):
        result = run_playbook.command("ansible", "all", "--list-hosts", inventory.source(**options))
        assert result.failed and "a cell of Nova is down" in words(result)
