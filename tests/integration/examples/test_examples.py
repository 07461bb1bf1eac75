"""Each example runs as the manual says. The lab's addresses lead nowhere, so no test connects to one."""

import base64
import json
import re
import shutil
import threading
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer

import pytest

from tests.integration.infrastructure.helpers import KEY, picture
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
def test_the_cluster(empty_cloud, run_playbook):
    def play(playbook, *flags, **more):
        # The lab has one host.
        settings = {"cluster_image": "lab-image", "cluster_public_key": KEY, "cluster_policy": "soft-anti-affinity"}
        return run_playbook(
            playbook, None, "-e", f"@{EXAMPLES}/cluster/cluster.yml", "-e", json.dumps(settings | more), *flags
        ).ok()

    cloud = empty_cloud
    assert not play("provision", "--check").writes

    print(play("provision").stdout)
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
    [group] = cloud.list("server_group")
    assert sorted(group["members"]) == sorted(cloud.id("server", name) for name in controls)

    shrunk = play("provision", cluster_workers="1")
    assert {request.method for request in shrunk.writes} == {"DELETE"}
    assert names(cloud.servers()) == ["bastion", *controls, "worker-01"]

    show = ("-m", "debug", "-a", "msg='{{ ansible_host }} {{ ansible_ssh_common_args }}'")
    reached = run_playbook.command("ansible", "-i", EXAMPLES / "cluster/portkeeper.yml", "kube_node", *show).ok()
    jump = f"-o ProxyJump=debian@{floating_address(cloud, 'bastion-cluster-nodes')}"
    assert re.findall(r'"msg": "(.*)"', reached.stdout) == [
        f"{address(cloud.find('port', 'worker-01-cluster-nodes'))} {jump}"
    ]

    print(play("teardown", portkeeper_all="true").stdout)
    assert not any(picture(cloud).values()) and not cloud.security_groups()


@pytest.mark.thorough
def test_the_molecule_scenario(empty_cloud, run_playbook, tmp_path):
    cloud = empty_cloud
    (tmp_path / ".ssh").mkdir()
    (tmp_path / ".ssh/id_ed25519.pub").write_text(KEY)
    shutil.copytree(EXAMPLES / "molecule", tmp_path / "role/molecule")
    env = {
        "HOME": str(tmp_path),
        "MOLECULE_IMAGE": "lab-image",
        "MOLECULE_EPHEMERAL_DIRECTORY": str(tmp_path / "state"),
    }

    def molecule(*arguments):
        return run_playbook.command("molecule", *arguments, cwd=tmp_path / "role", env=env).ok()

    molecule("create")
    flavors = {server["name"]: server["flavor"]["original_name"] for server in cloud.servers(status="ACTIVE")}
    assert flavors == {"db": "medium", "web": "small"}
    converged = molecule("converge", "--", *LOCALLY)
    for name in flavors:
        [port] = cloud.ports(device_id=cloud.id("server", name))
        assert f"{name} is debian@{floating_address(cloud, port['name'])}" in converged.output

    shutil.rmtree(tmp_path / "state")
    molecule("destroy")
    assert not any(picture(cloud).values()) and not cloud.security_groups()


@pytest.mark.thorough
def test_the_rolling_rebuild_stops_at_the_first_server_that_is_not_healthy(cloud, run_playbook, tmp_path):
    def images():
        return [server["image"]["id"] == image["id"] for server in cloud.servers()]

    image, inventory = cloud.create_image("next"), ("-i", EXAMPLES / "rolling/inventory.yml", *LOCALLY)
    run_playbook("provision_hosts", {"web_image": "lab-image"}, *inventory).ok()
    (tmp_path / "web1").touch()
    settings = {
        "web_image": "next",
        "web_balancer_command": ["tee", "-a", str(tmp_path / "balancer")],
        "web_health_tries": 1,
    }
    with ThreadingHTTPServer(("127.0.0.1", 0), partial(SimpleHTTPRequestHandler, directory=tmp_path)) as health:
        threading.Thread(target=health.serve_forever, daemon=True).start()
        settings["web_health_url"] = f"http://127.0.0.1:{health.server_port}/{{{{ inventory_hostname }}}}"
        stopped = run_playbook("examples/rolling/rebuild.yml", settings, *inventory)
        told = re.findall(r"web/(\w+) state (\w+)", (tmp_path / "balancer").read_text())
        assert stopped.failed and images() == [True, True, False], stopped.output
        assert told == [("web1", "maint"), ("web1", "ready"), ("web2", "maint")]
        for name in ("web2", "web3"):
            (tmp_path / name).touch()
        finished = run_playbook("examples/rolling/rebuild.yml", settings, *inventory).ok()
        health.shutdown()
    assert all(images()) and len(finished.sent("POST /servers/*/action")) == 1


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


@pytest.mark.thorough
def test_staging_and_production(empty_cloud, run_playbook):
    def play(environment, *flags, playbook="examples/environments/site.yml", **variables):
        inventory = f"--inventory={EXAMPLES}/environments/{environment}.yml"
        return run_playbook(playbook, {"shop_image": "lab-image", **variables}, inventory, *flags).ok()

    def web_port():
        rules = cloud.find("security_group", "production-web")["security_group_rules"]
        return [rule["port_range_min"] for rule in rules if rule["direction"] == "ingress"]

    cloud = empty_cloud
    play("production")
    production = picture(cloud)
    play("staging")
    assert len(cloud.servers()) == 8 and len(cloud.security_groups()) == 8

    limited = play("production", "--limit=production-lb1,production-db1", shop_web_port=9090)
    web = " ".join(address(cloud.find("port", f"production-web{n}-production-inner")) for n in (1, 2))
    assert f"{floating_address(cloud, 'production-vip')} leads to {web}" in limited.stdout
    assert not limited.writes and "changed=1" not in limited.stdout and web_port() == [8080]

    image = cloud.create_image("next")
    play("staging", "--limit=web,db", shop_image="next")
    assert [server["name"] for server in cloud.servers() if server["image"]["id"] == image["id"]] == ["staging-web1"]

    play("staging", playbook="teardown_hosts", portkeeper_all=True)
    assert picture(cloud) == production and names(cloud.volumes()) == ["production-db1-data"]
