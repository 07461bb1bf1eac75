"""OpenTofu with its OpenStack provider, the second peer."""

import json
import shutil
import sys
import tempfile
from collections.abc import Iterator, Sequence
from pathlib import Path

from tests.lab.api import Api
from tests.lab.layout import Lab
from tests.lab.processes import run_logged

from .contenders import HERE, Command
from .floor import CIDRS, PUBLIC_KEY, TCP_PORTS

PACKAGES = ("opentofu=1.11", "terraform-provider-openstack=1.31.0")


def install_tofu(lab: Lab) -> Path | None:
    prefix = lab.directory / "opentofu"
    if not (prefix / "bin/tofu").exists():
        if not shutil.which("micromamba"):
            print("OpenTofu is left out: installing it needs micromamba", file=sys.stderr)
            return None
        create = ["micromamba", "create", "--yes", "--prefix", str(prefix), "--override-channels"]
        run_logged([*create, "--channel", "conda-forge", *PACKAGES], lab.log("peer"))
    return prefix


class Tofu:
    """A working directory with an empty state."""

    def __init__(self, lab: Lab, prefix: Path, parent: Path, names: Sequence[str], flavor: str) -> None:
        self.directory = Path(tempfile.mkdtemp(dir=parent))
        self.program = [str(prefix / "bin/tofu"), f"-chdir={self.directory}"]
        shutil.copy(HERE / "peer/main.tf", self.directory)
        variables = {"names": names, "flavor": flavor, "cidrs": CIDRS, "tcp_ports": TCP_PORTS, "public_key": PUBLIC_KEY}
        self._write("terraform.tfvars.json", variables)
        run_logged([*self.program, "init", f"-plugin-dir={prefix / 'plugins'}"], lab.log("peer"))

    def command(self, action: str) -> Command:
        return [*self.program, {"provision": "apply", "teardown": "destroy"}[action], "-auto-approve", "-no-color"]

    def take_over(self, api: Api) -> None:
        """Make the next apply import the project. It then reads all as ever, but leaves our marks in place."""
        imports = [{"to": f"openstack_{address}", "id": found} for address, found in addresses(api)]
        self._write("imports.tf.json", {"import": imports})
        types = {entry["to"].partition(".")[0] for entry in imports}
        ignoring = {name: {"this": {"lifecycle": {"ignore_changes": "all"}}} for name in types}
        self._write("override.tf.json", {"resource": ignoring})

    def end_take_over(self) -> None:
        (self.directory / "imports.tf.json").unlink()

    def _write(self, name: str, content: object) -> None:
        (self.directory / name).write_text(json.dumps(content))


def addresses(api: Api) -> Iterator[tuple[str, str]]:
    """Each resource of main.tf, with its ID in the project."""

    def keyed(kind: str, key: str) -> str:
        return f'{kind}_v2.this["{key.replace("bench-", "")}"]'

    own = {"project_id": api.project_id}
    for network in api.list("network", **own):
        yield keyed("networking_network", network["name"]), network["id"]
        yield keyed("networking_subnet", network["name"]), network["subnets"][0]
    yield "networking_router_v2.this", api.list("router", **own)[0]["id"]
    yield "compute_keypair_v2.this", api.list("keypair")[0]["name"]
    yield "compute_servergroup_v2.this", api.list("server_group")[0]["id"]
    for group in api.list("security_group", **own):
        if group["name"] != "default":
            yield keyed("networking_secgroup", group["name"]), group["id"]
            for rule in group["security_group_rules"]:
                if number := rule["port_range_min"]:
                    yield keyed("networking_secgroup_rule", f"{group['name']}-{number}"), rule["id"]
    servers = {server["id"]: server["name"] for server in api.list("server")}
    ports = {port["id"]: port for port in api.list("port", **own)}
    for server_id, name in servers.items():
        yield keyed("compute_instance", name), server_id
    for port in ports.values():
        if port["device_id"] in servers:
            yield keyed("networking_port", port["name"]), port["id"]
        elif port["device_owner"] == "network:router_interface":
            yield "networking_router_interface_v2.this", port["id"]
    for address in api.list("floating_ip", **own):
        yield keyed("networking_floatingip", servers[ports[address["port_id"]]["device_id"]]), address["id"]
