"""The commands with which the floor, this collection and the peer do the same work."""

import json
import shlex
import shutil
import sys
import tempfile
from pathlib import Path

from tests.lab.layout import Lab
from tests.lab.processes import run_logged
from tests.support.playbooks import SETTINGS
from tests.support.runs import COLLECTIONS, ROOT, clean_environment

from .floor import CIDRS, NETWORKS, PUBLIC_KEY, TCP_PORTS

Command = list[str | Path]

FLOOR, OURS, PEER, TOFU = "floor", "portkeeper", "openstack.cloud", "OpenTofu"
RELEASED, LIST, EMPTY_TASK, REPLAY = "release 1.1.0", "list", "an empty task", "replay"
HERE = Path(__file__).parent
# Holds openstack.cloud 2.6.0. The Python version only satisfies the wheel's metadata.
PEER_WHEEL, PEER_WHEEL_PYTHON = "ansible==15.0.0", "3.13"
# Each fork takes over 100 MiB, and the peer is bound by the CPU long before this many.
MOST_FORKS = 20
INVENTORIES = {
    OURS: ("bench.portkeeper.yml", {"plugin": "portkeeper.openstack.instances", "deployments": ["bench"]}),
    PEER: ("openstack.yml", {"plugin": "openstack.cloud.openstack", "only_clouds": ["lab"], "legacy_groups": False}),
}


def install_peer(lab: Lab) -> Path:
    collections = lab.directory / PEER_WHEEL.replace("==", "-")
    if not collections.exists():
        with tempfile.TemporaryDirectory(dir=lab.directory) as scratch:
            wheel, kept, folder = Path(scratch, "wheel"), Path(scratch, "kept"), "ansible_collections/openstack/cloud"
            install = [sys.executable, "-m", "uv", "pip", "install", "--no-deps", "--python", sys.executable]
            options = ["--python-version", PEER_WHEEL_PYTHON, "--target", str(wheel)]
            run_logged([*install, *options, PEER_WHEEL], lab.log("peer"))
            shutil.copytree(wheel / folder, kept / folder)
            kept.rename(collections)
    return collections


def instance_names(count: int) -> list[str]:
    return [f"vm-{index}" for index in range(count)]


def instance_options(flavor: str) -> dict[str, object]:
    rules = [{"protocol": "tcp", "port": port, "remote_ip_prefix": "10.0.0.0/8"} for port in TCP_PORTS]
    ports = [{"network": network} for network in NETWORKS]
    return {"image": "lab-image", "flavor": flavor, "ports": ports, "security_group_rules": rules}


class Contenders:
    """All three give their resources the same names, so that each finds a fleet of this collection's unchanged."""

    def __init__(self, lab: Lab, directory: Path) -> None:
        self.directory = directory
        self.env = {
            **clean_environment(directory),
            **SETTINGS,
            "ANSIBLE_COLLECTIONS_PATH": f"{COLLECTIONS}:{install_peer(lab)}",
            "ANSIBLE_REMOTE_TEMP": str(directory / ".ansible/tmp"),
            "ANSIBLE_INVENTORY_ANY_UNPARSED_IS_FAILED": "true",
            "OS_CLIENT_CONFIG_FILE": str(lab.clouds_file),
            "OS_CLOUD": "lab",
        }

    def fleet(self, who: str, action: str, count: int, flavor: str, **overrides: object) -> Command:
        """`action` is provision or teardown."""
        if who == FLOOR:
            return floor(action, *([str(count), flavor] if action == "provision" else []))
        if who == PEER:
            playbook = self._playbook(HERE / f"peer/{action}.yml", {"count": count, "flavor": flavor} | overrides)
            return [*playbook, "--forks", str(min(count, MOST_FORKS))]
        variables = {
            "portkeeper_deployment": "bench",
            "portkeeper_instances": instance_names(count),
            "portkeeper_defaults": instance_options(flavor),
        }
        return self._playbook(ROOT / f"playbooks/{action}.yml", variables | overrides)

    def whole(self, who: str, action: str, count: int, flavor: str) -> Command:
        """The fleet with floating IPs, and with its own networks, router, key pair and server group."""
        if who == FLOOR:
            return floor(f"{action}_whole", *([str(count), flavor] if action == "provision" else []))
        networks = [{"name": name, "subnets": [{"name": f"{name}-v4", "cidr": cidr}]} for name, cidr in CIDRS.items()]
        options = {"floating_ip": "public", "key_name": "deploy", "server_group": "spread"}
        return self.fleet(
            OURS,
            action,
            count,
            flavor,
            portkeeper_defaults=instance_options(flavor) | options,
            portkeeper_managed_networks=networks,
            portkeeper_managed_routers=[{"name": "edge", "external_network": "public", "subnets": ["app-v4"]}],
            portkeeper_managed_key_pairs=[{"name": "deploy", "public_key": PUBLIC_KEY}],
            portkeeper_managed_server_groups=[{"name": "spread", "policy": "soft-anti-affinity"}],
            **({"portkeeper_all": True} if action == "teardown" else {}),
        )

    def replay(self, stages: object) -> Command:
        """Each stage is a list of GET requests, which are sent together."""
        (self.directory / "requests.json").write_text(json.dumps(stages))
        return ["ansible-playbook", HERE / "replay/replay.yml"]

    def balanced(self, who: str, count: int, flavor: str) -> Command:
        """Provisions the fleet behind a load balancer, with a listener for each of its TCP ports."""
        if who == FLOOR:
            return floor("provision_balanced", str(count), flavor)
        listeners = [{"name": f"tcp-{port}", "port": port} for port in TCP_PORTS]
        return self.fleet(
            OURS,
            "provision",
            count,
            flavor,
            portkeeper_defaults=instance_options(flavor) | {"member_of": [one["name"] for one in listeners]},
            portkeeper_managed_load_balancers=[{"name": "front", "network": NETWORKS[0], "listeners": listeners}],
        )

    def change(self, who: str, step: str, count: int, flavor: str, target: str) -> Command:
        """`step` is resize or rebuild, and `target` the new flavor or image."""
        if who == FLOOR:
            return floor(step, target)
        options = instance_options(flavor) | {"flavor" if step == "resize" else "image": target}
        settings = {"portkeeper_defaults": options, "portkeeper_on_drift": step, "portkeeper_batch_size": count}
        return self.fleet(OURS, "provision", count, flavor, **settings)

    def importing(self, destination: Path) -> Command:
        variables = {"portkeeper_deployment": "bench", "portkeeper_import_dest": str(destination)}
        return self._playbook(ROOT / "playbooks/import.yml", variables | {"portkeeper_import_overwrite": True})

    def survey(self, who: str) -> Command:
        if who == FLOOR:
            return floor("survey")
        return self._playbook(ROOT / "playbooks/survey.yml", {"portkeeper_cleanup_min_age": 0})

    def hosts(self, count: int, flavor: str) -> Command:
        """Provisions the same fleet from an inventory."""
        options = {f"portkeeper_instance_{name}": value for name, value in instance_options(flavor).items()}
        group = {"hosts": dict.fromkeys(instance_names(count)), "vars": {"portkeeper_deployment": "bench", **options}}
        (self.directory / "hosts.json").write_text(json.dumps({"all": group}))
        return [*self._playbook(ROOT / "playbooks/provision_hosts.yml", {}), "--inventory", "hosts.json"]

    def sweep(self, who: str, *, check: bool, **options: object) -> Command:
        if who == FLOOR:
            return floor("list" if check else "delete")
        variables = {f"portkeeper_cleanup_{name}": value for name, value in options.items()}
        return [*self._playbook(ROOT / "playbooks/cleanup.yml", variables), *(["--check"] if check else [])]

    def inventory(self, who: str) -> Command:
        if who == FLOOR:
            source = self.directory / "floor.sh"
            source.write_text(f"#!/bin/sh\nexec {shlex.join(map(str, floor('inventory')))}\n")
            source.chmod(0o755)
        else:
            name, settings = INVENTORIES[who]
            source = self.directory / name
            source.write_text(json.dumps(settings))
        return ["ansible-inventory", "--inventory", source, "--list"]

    def _playbook(self, path: Path, variables: object) -> Command:
        (self.directory / "variables.json").write_text(json.dumps(variables))
        return ["ansible-playbook", path, "--extra-vars", "@variables.json"]


def floor(*arguments: str) -> Command:
    return [sys.executable, "-I", "-S", HERE / "floor.py", *arguments]
