"""Each example runs as the manual says. The lab's addresses lead nowhere, so no test connects to one."""

import base64
import re
import shutil

import pytest

from tests.support.runs import ROOT

EXAMPLES = ROOT / "examples"
LOCALLY = ("-e", "ansible_connection=local", "-e", "ansible_python_interpreter={{ansible_playbook_python}}")


def names(records):
    return [record["name"] for record in records]


def address(port):
    return port["fixed_ips"][0]["ip_address"]


def floating_address(cloud, port_name):
    (floating_ip,) = cloud.floating_ips(port_id=cloud.id("port", port_name))
    return floating_ip["floating_ip_address"]


@pytest.mark.thorough
def test_the_cluster(cloud, run_playbook):
    cloud.create_keypair("admin")
    before = cloud.snapshot()
    playbook, settings = "examples/cluster/cluster.yml", {"cluster_image": "lab-image"}
    assert not run_playbook(playbook, settings, "--check").ok().writes

    run_playbook(playbook, settings).ok()
    controls, workers = ["control-1", "control-2", "control-3"], ["worker-01", "worker-02"]
    assert names(cloud.servers(status="ACTIVE")) == ["bastion", *controls, *workers]
    vip = cloud.find("port", "cluster-vip")
    assert not vip["device_id"]
    bastion_group, nodes_group = (cloud.find("security_group", f"cluster-{name}") for name in ("bastion", "nodes"))
    for server in cloud.servers():
        (port,) = cloud.ports(device_id=server["id"])
        pairs = [pair["ip_address"] for pair in port["allowed_address_pairs"]]
        assert pairs == ([address(vip)] if server["name"] in controls else [])
        assert port["security_groups"] == [(bastion_group if server["name"] == "bastion" else nodes_group)["id"]]
        user_data = base64.b64decode(cloud.admin.get("server", server["id"])["OS-EXT-SRV-ATTR:user_data"]).decode()
        assert user_data.startswith("#cloud-config\n")
        assert f"https://{address(vip)}:6443" in user_data
    ingress = [rule for rule in nodes_group["security_group_rules"] if rule["direction"] == "ingress"]
    assert {rule["remote_group_id"] for rule in ingress} == {bastion_group["id"], nodes_group["id"]}
    assert len(cloud.floating_ips()) == 1

    shrunk = run_playbook(playbook, {**settings, "cluster_workers": "1"}).ok()
    assert {request.method for request in shrunk.writes} == {"DELETE"}
    assert names(cloud.servers()) == ["bastion", *controls, "worker-01"]

    show = ("-m", "debug", "-a", "msg='{{ ansible_host }} {{ ansible_ssh_common_args }}'")
    reached = run_playbook.command("ansible", "-i", EXAMPLES / "cluster/portkeeper.yml", "workers", *show).ok()
    jump = f"-o ProxyJump=debian@{floating_address(cloud, 'bastion-app')}"
    assert re.findall(r'"msg": "(.*)"', reached.stdout) == [f"{address(cloud.find('port', 'worker-01-app'))} {jump}"]

    run_playbook("teardown", {"portkeeper_deployment": "cluster", "portkeeper_all": "true"}).ok()
    assert cloud.snapshot() == before


@pytest.mark.thorough
def test_the_molecule_scenario(cloud, run_playbook, tmp_path):
    cloud.create_keypair("molecule")
    before = cloud.snapshot()
    shutil.copytree(EXAMPLES / "molecule", tmp_path / "role/molecule")
    env = {"MOLECULE_IMAGE": "lab-image", "MOLECULE_EPHEMERAL_DIRECTORY": str(tmp_path / "state")}

    def molecule(*arguments):
        return run_playbook.command("molecule", *arguments, cwd=tmp_path / "role", env=env).ok()

    molecule("create")
    flavors = {server["name"]: server["flavor"]["original_name"] for server in cloud.servers(status="ACTIVE")}
    assert flavors == {"db": "medium", "web": "small"}
    converged = molecule("converge", "--", *LOCALLY)
    for name in flavors:
        assert f"{name} is debian@{floating_address(cloud, f'{name}-app')}" in converged.output

    shutil.rmtree(tmp_path / "state")
    molecule("destroy")
    assert cloud.snapshot() == before


def test_the_ci_job_tears_down_after_success_and_after_unreachable_hosts(cloud, run_module, run_playbook, tmp_path):
    cloud.create_keypair("ci")
    neighbour = {"deployment": "ci", "name": "job-7-1", "image": "lab-image", "flavor": "small", "ports": ["app"]}
    run_module("instance_with_ports", neighbour).ok()
    before = cloud.snapshot()
    (tmp_path / "worked").mkdir()
    settings = {
        "ci_job": 42,
        "ci_image": "lab-image",
        "ci_command": f"touch {tmp_path}/worked/{{{{ portkeeper.name }}}}",
    }

    passed = run_playbook("examples/ci/job.yml", settings, *LOCALLY).ok()
    assert len(passed.sent("POST /servers")) == 2
    assert sorted(path.name for path in (tmp_path / "worked").iterdir()) == ["job-42-1", "job-42-2"]
    assert cloud.snapshot() == before

    # The lab's addresses lead nowhere, and the machine may have no ssh. This ends as ssh does when it cannot connect.
    ssh = tmp_path / "ssh"
    ssh.write_text("#!/bin/sh\nexit 255\n")
    ssh.chmod(0o755)
    nowhere = {"ansible_host": "127.0.0.1", "ansible_ssh_executable": str(ssh), "ci_boot_seconds": 1}
    failed = run_playbook("examples/ci/job.yml", settings | nowhere)
    assert len(failed.sent("POST /servers")) == 2
    assert failed.rc == 4, failed.output
    assert failed.stdout.count("UNREACHABLE!") == 2
    assert cloud.snapshot() == before
