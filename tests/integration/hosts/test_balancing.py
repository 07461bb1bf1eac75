"""Hosts behind a load balancer that their group declares."""

import pytest

from tests.integration.balancing.helpers import FRONT, Watcher, names, serving

from .site import ours

pytestmark = pytest.mark.thorough


def test_members_and_names_follow_their_hosts_through_serial_and_limit(cloud, site, proxy):
    zone, watcher = cloud.create_zone()["name"], Watcher(cloud, proxy)
    common = ours(managed_load_balancers=[FRONT], instance_member_of=["web"], instance_dns_records=[zone], drain_time=1)
    site.declare("web1", "web2", common=common)
    watcher.watch()
    show = {"ansible.builtin.debug": {"msg": "at {{ portkeeper_shared.managed_load_balancers.front.ip_address }}"}}

    first = site.run(site.play(serial=1, after=[show])).ok()
    [balancer] = cloud.own("load_balancer")
    assert f"at {balancer['vip_address']}" in first.stdout
    assert serving(cloud) == ["web1-web", "web2-web"] and sorted(names(cloud)) == [("web1", "A"), ("web2", "A")]

    assert site.provision("--limit=web2", rebuild="web2").ok().changed_hosts == ["web2"]
    assert serving(cloud) == ["web1-web", "web2-web"]

    site.teardown("--limit=web1").ok()
    assert serving(cloud) == ["web2-web"] and [*names(cloud)] == [("web2", "A")]

    site.teardown(all=True).ok()
    assert not (cloud.own("load_balancer") or cloud.servers() or names(cloud) or watcher.broken)
