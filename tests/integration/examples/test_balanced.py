"""The examples with a load balancer and a name, run as the manual says."""

import json

import pytest

from tests.integration.balancing.helpers import Watcher, names, places, serving
from tests.integration.infrastructure.helpers import KEY, picture
from tests.support.runs import ROOT

pytestmark = pytest.mark.thorough


def player(cloud, run_playbook, example, prefix):
    # The lab has one host.
    usual = {"image": "lab-image", "public_key": KEY, "policy": "soft-anti-affinity"}
    usual["zone"] = cloud.create_zone()["name"]

    def play(playbook, *flags, **changes):
        settings = json.dumps({f"{prefix}_{key}": value for key, value in (usual | changes).items()})
        return run_playbook(playbook, None, "-e", f"@{ROOT}/examples/{example}", "-e", settings, *flags).ok()

    return play


def public_address(cloud):
    [balancer] = cloud.own("load_balancer")
    [address] = cloud.floating_ips(port_id=balancer["vip_port_id"])
    return address["floating_ip_address"]


def test_the_web_service(empty_cloud, run_playbook, proxy):
    cloud, watcher = empty_cloud, Watcher(empty_cloud, proxy)
    play = player(cloud, run_playbook, "web/web.yml", "web")
    watcher.watch()
    assert not play("provision", "--check").writes

    print(play("provision").stdout)
    assert places(cloud) == [(f"web-{number}-http", 8080) for number in (1, 2, 3)]
    assert names(cloud) == {("shop", "A"): [public_address(cloud)]}
    assert not play("provision").writes

    image = cloud.create_image("next")
    print(play("provision", "-e", "portkeeper_drain_time=1", image="next", count=2).stdout)
    assert [server["image"]["id"] for server in cloud.servers()] == [image["id"]] * 2
    assert serving(cloud) == ["web-1-http", "web-2-http"]

    print(play("teardown", "-e", "portkeeper_all=true").stdout)
    assert not any(picture(cloud).values()) and not cloud.security_groups()
    assert not (cloud.own("load_balancer") or names(cloud) or watcher.broken)


def test_kubesprays_layout(empty_cloud, run_playbook):
    cloud = empty_cloud
    cloud.set_quota(instances=20, cores=40)
    play = player(cloud, run_playbook, "kubespray/cluster.yml", "cluster")

    print(play("provision").stdout)
    assert len(cloud.servers(status="ACTIVE")) == 11 and len(cloud.floating_ips()) == 3
    assert places(cloud) == [(f"control-{number}-api", 6443) for number in (1, 2, 3)]
    assert names(cloud) == {("k8s", "A"): [public_address(cloud)]}
    assert sorted(len(group["members"]) for group in cloud.list("server_group")) == [2, 3, 3]
    assert not play("provision").writes

    inventory = ("ansible-inventory", "-i", ROOT / "examples/kubespray/portkeeper.yml", "--list")
    listed = json.loads(run_playbook.command(*inventory).ok().stdout)
    sizes = {"bastion": 1, "kube_control_plane": 3, "etcd": 3, "kube_node": 3, "k8s_cluster": 6, "no_floating": 9}
    assert {group: len(listed[group]["hosts"]) for group in sizes} == sizes
    assert "bastion.k8s" in listed["_meta"]["hostvars"]

    print(play("teardown", "-e", "portkeeper_all=true").stdout)
    assert not any(picture(cloud).values()) and not cloud.security_groups()
    assert not (cloud.own("load_balancer") or names(cloud))
    assert [volume["name"] for volume in cloud.volumes()] == ["storage-bricks"]
