"""Sweeps of what the cloud provider, Kuryr and Magnum left, beside look-alikes and live clusters."""

import uuid

from tests.integration.cleanup.helpers import EVERYTHING, MODULE, group, ids, reasons, remaining, stale_port, trunk

SHORT = "k3x7q2mzt4ab"
ADDRESS = "Floating IP for Kubernetes external service shop/web from cluster "


def sweep(cloud, run_module, select, orphans):
    """Exactly the orphans leave the cloud. Returns why the rest of the selection stayed."""
    before, options = remaining(cloud), {"select": select, "min_age": 0}
    done = run_module(MODULE, options).ok()
    assert remaining(cloud) == before - ids(*orphans) and ids(*done["deleted"]) == ids(*orphans)
    return reasons(done["kept"])


def service_group(cloud, cluster):
    description = f"Security Group for shop/web Service LoadBalancer in cluster {cluster}"
    return group(cloud, f"lb-sg-{uuid.uuid4()}-shop-web", description)


def test_the_cloud_provider_loses_only_a_dead_clusters_groups(cloud, run_module):
    cloud.boot("prod-node-0")
    live = [service_group(cloud, "prod"), service_group(cloud, "kubernetes")]
    kept_address = cloud.create_floating_ip(description=ADDRESS + "prod")
    old_address = cloud.create_floating_ip(description=ADDRESS + "old")
    look_alike = group(cloud, "lb-sg-web", "Security Group for the load balancer")
    orphans = [
        service_group(cloud, "old"),
        group(cloud, "kube_ingress_old_shop_web", "Security group created for Ingress shop/web from cluster old"),
    ]

    kept = sweep(cloud, run_module, [{"made_by": "cloud_provider_openstack"}], orphans)
    assert kept == dict.fromkeys(ids(*live), "installation_alive")

    kept = sweep(cloud, run_module, EVERYTHING, [old_address, look_alike])
    assert kept[kept_address["id"]] == "installation_alive"


def test_kuryrs_groups_and_addresses_go_only_after_its_last_sign_of_life(cloud, run_module):
    select = [{"made_by": "kuryr"}]
    leftovers = [
        group(cloud, "sg/shop-deny", "Kuryr-Kubernetes Network Policy shop/deny SG"),
        cloud.create_floating_ip(description="kuryr_lb"),
    ]
    spared = dict.fromkeys(ids(*leftovers), "installation_alive")
    group(cloud, "sg-shop-deny", "Our own policy")
    cloud.create_floating_ip(description="kuryr_lb, in DNS")

    namespace = cloud.create("network", name=f"{uuid.uuid4()}/shop")
    assert sweep(cloud, run_module, select, []) == spared
    cloud.delete("network", namespace["id"])

    parent = cloud.create_port()
    trunk(cloud, parent, cloud.create_port())
    node = cloud.boot("node", [parent])
    assert sweep(cloud, run_module, select, []) == spared
    cloud.remove("server", node)

    assert sweep(cloud, run_module, select, leftovers) == {}

    pooled, waiting = cloud.create_port(device_owner="compute:kuryr"), cloud.create_floating_ip(description="kuryr_lb")
    assert sweep(cloud, run_module, select, []) == {pooled["id"]: "infrastructure", waiting["id"]: "installation_alive"}


def test_magnum_loses_only_what_has_neither_stack_nor_server(cloud, run_module):
    def parts(stack, make_port=cloud.create_port):
        name = f"{stack}-kube_minions-{SHORT}-0-{SHORT}-kube_minion_eth0-{SHORT}"
        return [make_port(name=name), group(cloud, f"{stack}-secgroup_kube_minion-{SHORT}")]

    building, abandoned = "k8s-aaaaaaaaaa22", "k8s-bbbbbbbbbb33"
    stack = cloud.create("stack", stack_name=building, template={"heat_template_version": "2018-08-31"})
    cloud.wait_for("stack", stack, "CREATE_COMPLETE")
    cloud.boot(f"{abandoned}-master-0")
    spared = dict.fromkeys(ids(*parts(building)), "in_stack")
    spared |= dict.fromkeys(ids(*parts(abandoned)), "installation_alive")
    orphans = [*parts("k8s-cccccccccc44"), *parts("k8s-dddddddddd55", lambda name: stale_port(cloud, name=name))]
    group(cloud, f"own-secgroup_kube_minion-{SHORT}")
    cloud.create_port(name="kube_minion_eth0")

    assert sweep(cloud, run_module, [{"made_by": "magnum"}], orphans) == spared
