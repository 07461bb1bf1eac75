"""Projects that real tools have built go in and out through the playbooks, and are then as they were."""

import json
from pathlib import Path

import pytest
import yaml

from tests.benchmarks.contenders import install_peer
from tests.integration.importing.helpers import (
    ODD,
    group_with,
    imported,
    marks,
    one_of_each,
    there_and_back,
    without_marks,
)
from tests.integration.playbooks.helpers import write_playbook
from tests.support import faults
from tests.support.runs import PYTHON


def with_the_client(cloud, run_playbook, _directory):
    nics = "--network app --port back --security-group web"
    for command in (
        "security group create web --description front",
        "security group rule create web --protocol tcp --dst-port 80:81",
        "security group rule create web --protocol icmp --icmp-type 8",
        "port create --network db --security-group web back",
        f"server create --wait --flavor small --image lab-image --boot-from-volume 1 {nics} --property role=web web-1",
    ):
        run_playbook.command(cloud.lab.venv / "bin/openstack", *command.split()).ok()
    cloud.create_floating_ip(cloud.ports(name="")[0])


def with_the_peer(cloud, run_playbook, directory):
    server = {"name": "web-1", "image": "lab-image", "flavor": "small", "network": "app", "security_groups": ["web"]}
    tasks = [
        {"openstack.cloud.security_group": {"name": "web", "security_group_rules": [{"protocol": "udp"}]}},
        {"openstack.cloud.volume": {"name": "data", "size": 1}},
        {"openstack.cloud.server": server | {"floating_ip_pools": ["public"], "meta": {"role": "web"}}},
        {"openstack.cloud.server_volume": {"server": "web-1", "volume": "data"}},
    ]
    playbook = write_playbook(directory, tasks, vars={"ansible_python_interpreter": PYTHON})
    run_playbook(playbook, env={"ANSIBLE_COLLECTIONS_PATH": str(install_peer(cloud.lab))}).ok()


def with_heat(cloud):
    def ref(name):
        return {"get_resource": name}

    resources = {
        "group": ("Neutron::SecurityGroup", {"rules": [{"protocol": "tcp", "remote_mode": "remote_group_id"}]}),
        "port": (
            "Neutron::Port",
            {"network": "multi", "fixed_ips": [{"subnet": "multi-v4b"}], "security_groups": [ref("group")]},
        ),
        "address": ("Neutron::FloatingIP", {"floating_network": "public", "port_id": ref("port")}),
        "server": (
            "Nova::Server",
            {"image": "lab-image", "flavor": "small", "user_data_format": "RAW", "networks": [{"port": ref("port")}]},
        ),
        "disk": ("Cinder::Volume", {"size": 1}),
        "plug": ("Cinder::VolumeAttachment", {"instance_uuid": ref("server"), "volume_id": ref("disk")}),
    }
    listed = {name: {"type": f"OS::{kind}", "properties": values} for name, (kind, values) in resources.items()}
    stack = cloud.create(
        "stack", stack_name="site", template={"heat_template_version": "2018-08-31", "resources": listed}
    )
    stack = cloud.wait_for("stack", stack, "CREATE_COMPLETE", "CREATE_FAILED")
    assert stack["stack_status"] == "CREATE_COMPLETE", stack["stack_status_reason"]


def round_trip(cloud, run_playbook, path):
    """Return how many resources were ours, the network `app` among them."""
    before = cloud.snapshot()
    assert (
        not run_playbook("import", {"portkeeper_deployment": "shop", "portkeeper_import_dest": str(path)}).ok().writes
    )
    print(path.read_text())
    print(run_playbook("provision", None, "-e", f"@{path}").ok().stdout)
    adopted = cloud.snapshot()
    assert without_marks(adopted) == without_marks(before)
    has_network = cloud.find("network", "app")["description"] == "portkeeper/1 shop"
    assert "Plan: no change." in run_playbook("provision", None, "-e", f"@{path}", "--check").ok().stdout
    assert "no longer ours" in run_playbook("release", None, "-e", f"@{path}").ok().stdout
    assert cloud.snapshot() == before and not cloud.find("network", "app")["description"]
    return len(marks(adopted)) + has_network


@pytest.mark.thorough
@pytest.mark.parametrize(("build", "resources"), [(with_the_client, 7), (with_the_peer, 6)])
def test_a_project_is_imported_adopted_and_released(cloud, run_playbook, tmp_path, build, resources):
    build(cloud, run_playbook, tmp_path)
    for network in ("db", "multi"):
        cloud.create_port(network, name="someone else's")
    assert round_trip(cloud, run_playbook, tmp_path / "shop.yml") == resources


@pytest.mark.lab_only("Heat is not simulated")
def test_what_a_heat_stack_has_is_left_out_or_borrowed_and_named(cloud, proxy, run_module, request, shop):
    with_heat(cloud)
    [theirs], [group] = cloud.servers(), cloud.security_groups()
    assert "belongs to Heat stack site" in run_module("declaration_info", {"deployment": "shop"}).msg
    by_hand = {"name": theirs["name"], "ports": [{"subnet": "multi-v4b"}], "adopt": True}
    for check_mode in (True, False):
        shop.refused(f"({theirs['id']}) belongs to Heat stack site", "Retain", check_mode=check_mode, **by_hand)
    cloud.create_port(name="someone else's")
    port = cloud.create_port(security_groups=[group["id"]])
    # The stack cannot be deleted while its group is in use.
    request.addfinalizer(lambda: cloud.update("port", port["id"], security_groups=[]))
    cloud.boot("free", [port])
    cloud.update("port", cloud.ports(device_id=theirs["id"])[0]["id"], security_groups=[])

    result = run_module("declaration_info", {"deployment": "shop"}).ok()

    assert result["instances"] == ["free"]
    why = {item["id"]: item["why"] for item in result["skipped"]}
    assert all(why[one["id"]].startswith("it belongs to Heat stack site") for one in (theirs, group))
    adopted = there_and_back(cloud, run_module, imported(run_module))
    assert sorted(action["kind"] for action in adopted["actions"]) == ["port", "server"]

    proxy.on("heat GET /stacks", faults.refuse(403))
    assert "Heat does not show" in run_module("declaration_info", {"deployment": "shop"}).ok()["text"]
    proxy.on("heat GET /stacks", faults.refuse(400))
    assert run_module("declaration_info", {"deployment": "shop"}).failed


def test_text_from_the_cloud_stays_text(cloud, run_playbook, tmp_path):
    cloud.create_port(name="someone else's")
    port = cloud.create_port(name=ODD, security_groups=[group_with(cloud, ODD, description=ODD)["id"]])
    cloud.boot(ODD, [port], metadata={"note": "{% raw %}", "on": "no"}, description=ODD)
    assert round_trip(cloud, run_playbook, tmp_path / "new" / "shop.yml") == 3


@pytest.mark.thorough
def test_a_file_is_never_overwritten_unasked(cloud, run_playbook, tmp_path):
    cloud.boot(ODD)
    path = tmp_path / "hosts.yml"
    path.write_text("mine")
    variables = {
        "portkeeper_deployment": "shop",
        "portkeeper_import_dest": str(path),
        "portkeeper_import_format": "inventory",
    }
    refused = run_playbook.command("ansible-playbook", "portkeeper.openstack.import", "-e", json.dumps(variables))
    assert refused.failed and "portkeeper_import_overwrite" in refused.output
    variables["portkeeper_import_overwrite"] = "yes"
    assert "portkeeper_instance_adopt: all" in run_playbook("import", variables, "--check").ok().stdout
    assert path.read_text() == "mine"
    run_playbook("import", variables).ok()
    listed = yaml.safe_load(run_playbook.command("ansible-inventory", "-i", Path(path), "--list").ok().stdout)
    [host] = listed["_meta"]["hostvars"].values()
    assert host["portkeeper_deployment"] == "shop" and ODD in str(host["portkeeper_instance_name"])


@pytest.mark.thorough
def test_an_imported_inventory_joins_the_users_own_and_adopts(cloud, run_playbook, tmp_path):
    one_of_each(cloud)
    before, own, file = cloud.snapshot(), tmp_path / "hosts.ini", tmp_path / "shop.yml"
    own.write_text("[web]\nweb-1 colour=red\n")
    variables = {"portkeeper_import_dest": str(file), "portkeeper_import_format": "inventory"}
    run_playbook("import", {"portkeeper_deployment": "shop", **variables}).ok()
    sources = f"--inventory={own}", f"--inventory={file}"

    run_playbook("provision_hosts", None, *sources).ok()

    assert "shop/web-1" in marks(cloud.snapshot())
    assert without_marks(cloud.snapshot()) == without_marks(before)
    assert not run_playbook("provision_hosts", None, *sources).ok().writes
