"""The inventory plugin beside a static inventory."""

import json

import pytest

from tests.integration.hosts.site import ours, refused, servers


def listed(site, run_playbook):
    go_on = {"ANSIBLE_INVENTORY_ANY_UNPARSED_IS_FAILED": "false"}
    result = run_playbook.command("ansible-inventory", "--list", f"--inventory={site.inventory}", env=go_on).ok()
    hosts = json.loads(result.stdout, object_hook=lambda value: value.get("__ansible_unsafe", value))["_meta"]
    addresses = {host: variables.get("ansible_host") for host, variables in hosts["hostvars"].items()}
    return addresses, " ".join(result.stderr.split())


def test_hostnames_lay_addresses_over_a_static_inventory(shop, site, run_playbook):
    alias = {"alias": "{{ 6*7 }}:1", "same": "localhost"}
    web, db = shop.present(instances=["web1", {"name": "db1", "metadata": alias}]).ok()["instances"]
    site.declare("web1", "planned")

    site.plugin(hostnames=["metadata.alias", "expires_at", "portkeeper.name"])
    odd = "%7B%7B%206%2A7%20%7D%7D%3A1"
    assert listed(site, run_playbook)[0] == {"web1": web["access_ip"], odd: db["access_ip"], "planned": None}
    site.plugin(hostnames=["metadata.alias"], host_suffix=".eu")
    assert listed(site, run_playbook)[0].keys() == {"web1", "planned", "web1.shop.eu", f"{odd}.eu"}

    for options, message in (
        ({"hostnames": ["deployment"]}, "shop/db1 and shop/web1 would both be shop"),
        ({"hostnames": ["metadata.same"]}, "shop/db1 would be localhost"),
        ({"hostnames": ["nmae"], "strict": True}, "nmae fails for shop/db1"),
        ({"hostnames": ["name | nofilter"]}, "name | nofilter fails for shop/db1"),
        ({"hostnames": ["{{ name }}"]}, "without braces"),
    ):
        site.plugin(**options)
        addresses, warnings = listed(site, run_playbook)
        assert message in warnings and addresses == {"web1": None, "planned": None}


@pytest.mark.thorough
@pytest.mark.parametrize("file", ["hosts.yml", "static.yml"], ids=["before", "after"])
def test_only_the_static_hosts_are_declarations_in_either_order(cloud, shop, site, file):
    shop.present(instances=["web1", "old"]).ok()
    site.declare("web1", common=ours(prune=True, max_deletions=1, instance_tags=["seen"]), file=file)
    site.plugin(hostnames=["name"])
    assert site.provision().ok().changed_hosts == ["web1"]
    assert servers(cloud) == ["web1"] and "seen" in cloud.find("server", "web1")["tags"]


@pytest.mark.thorough
def test_an_entry_that_adds_variables_to_the_plugins_host_boots_nothing(cloud, shop, site):
    shop.present(instances=["web-1", "db1"]).ok()
    site.declare("web-1.shop", "db1", common=ours(prune=True, max_deletions=1))
    site.plugin()
    assert not site.provision().ok().writes

    shop.absent().ok()
    refused(site.provision(), "host web-1.shop: its name is like those that the inventory plugin gives")
