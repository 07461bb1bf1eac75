"""What groups declare for the deployment to share adds up, and steps are asked for by a host's name."""

import pytest

from tests.integration.changes.helpers import actions_on
from tests.integration.playbooks.helpers import names

from .site import ours, refused

pytestmark = pytest.mark.thorough


def groups(*names, port=22):
    return ours(
        managed_security_groups=[{"name": name, "rules": [{"protocol": "tcp", "port": port}]} for name in names]
    )


def test_groups_add_up_and_only_two_definitions_of_a_name_conflict(cloud, site):
    site.declare(common=groups("ssh") | ours(instance_security_groups=["ssh"], prune=True, max_deletions=0))
    site.write("hosts.yml", {"web": {"hosts": {"web1": None}}, "db": {"hosts": {"db1": None}}})
    site.write("group_vars/web.yml", groups("web", "both"))
    site.write("group_vars/db.yml", groups("both", port=23))
    for flags in ([], ["--limit=db1"]):
        refused(site.provision(*flags), "hosts db1 and web1 define 'both' differently")
    site.write("group_vars/db.yml", ours(managed_security_groups=""))
    refused(site.provision(), "host db1: portkeeper_managed_security_groups: is empty text")

    site.write("group_vars/db.yml", groups("db", "both"))
    site.provision().ok()
    assert names(cloud.security_groups()) == ["shop-both", "shop-db", "shop-ssh", "shop-web"]
    # An extra variable replaces them all, as it does any other.
    site.provision(managed_security_groups=["ssh"]).ok()
    assert names(cloud.security_groups()) == ["shop-ssh"]
    site.teardown(all=True, max_deletions=2).ok()
    assert not cloud.security_groups()


def test_a_host_is_rebuilt_once_whatever_the_batches_and_deployments(cloud, site):
    site.declare("web1", "web2", blog1=ours(deployment="blog", instance_name="writer"))
    site.provision().ok()
    refused(site.provision(rebuild="web3"), "'web3' is no host or instance that this run acts on")
    refused(site.provision("--limit=web2", replace="web1"), "'web1' is no host or instance that this run acts on")
    site.run(site.play(serial=1), rebuild="web1,blog1", prune=True, max_deletions=2).ok()
    assert [len(actions_on(cloud, server, "rebuild")) for server in cloud.servers()] == [1, 0, 1]
