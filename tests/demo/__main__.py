"""Tell the story step by step, check each claim against the cloud, and exit non-zero if one is untrue."""

import re
import sys
import tempfile
import textwrap
from collections.abc import Iterable
from pathlib import Path

from tests.lab.layout import LabError
from tests.support.cloud import Cloud
from tests.support.playbooks import CommandResult, PlaybookRunner
from tests.support.pool import lease, running_lab
from tests.support.proxy import Proxy
from tests.support.runs import ROOT

SHOP, FAILING = "tests/demo/shop.yml", "tests/demo/failing.yml"
WIDTH = 116


class Untrue(Exception):
    pass


def say(lines: Iterable[str]) -> None:
    for line in lines:
        print(textwrap.fill(line, WIDTH, initial_indent="    ", subsequent_indent="        "), flush=True)
    print(flush=True)


class Demo:
    def __init__(self, cloud: Cloud, run_playbook: PlaybookRunner) -> None:
        self.cloud, self.run_playbook = cloud, run_playbook
        self.last_output = ""

    def run(self) -> None:
        self.heading("The cloud: real Keystone, Nova and Neutron on this machine, with a fake hypervisor")
        say(["The project starts empty."])
        self.show_cloud()
        self.provision()
        self.rerun()
        self.fail_a_boot()

        self.heading("Tear everything down")
        port = self.cloud.create_port("shop-app", name="someone-elses")
        say(["Someone has made a port on the network shop-app by hand."])
        result = self.play("teardown", SHOP, settings="portkeeper_all=true")
        self.show_cloud()
        self.check("the playbook failed, and named the port", result.failed and "port someone-elses" in result.output)
        self.check("its network is still routed", len(self.cloud.own("router")) == len(self.cloud.own("network")) == 1)

        self.heading("Delete that port, and tear down again")
        self.cloud.delete("port", port["id"])
        result = self.play("teardown", SHOP, settings="portkeeper_all=true")
        self.check("the playbook succeeded", not result.failed)
        self.check("the project is empty", not any(self.contents().values()))

    def provision(self) -> None:
        self.heading("Provision two networks, a router and two instances, one of them on both networks")
        self.show_file(SHOP)
        result = self.play("provision", SHOP)
        self.show_cloud()
        self.check("the playbook succeeded", not result.failed)
        active = {server["name"]: server["id"] for server in self.cloud.servers(status="ACTIVE")}
        self.check("db-1 and web-1 are active", active.keys() == {"db-1", "web-1"})
        ports = {port["network_id"]: port["id"] for port in self.cloud.ports(device_id=active["web-1"])}
        app, db = (self.cloud.id("network", name) for name in ("shop-app", "shop-db"))
        self.check("web-1 is on both networks", ports.keys() == {app, db})
        self.check("its primary port has the floating IP", len(self.cloud.floating_ips(port_id=ports[app])) == 1)

    def rerun(self) -> None:
        self.heading("Run it again")
        before = self.cloud.snapshot()
        result = self.play("provision", SHOP)
        self.check("the playbook succeeded and reported no change", not result.failed and "changed=0" in result.stdout)
        self.check(f"none of its {len(result.requests)} requests was a write", not result.writes)
        self.check("the cloud is unchanged", self.cloud.snapshot() == before)

    def fail_a_boot(self) -> None:
        self.heading("Add an instance that no hypervisor has room for")
        self.show_file(FAILING)
        before = self.cloud.snapshot()
        result = self.play("provision", SHOP, FAILING)
        self.check("the playbook failed with Nova's reason", result.failed and "No valid host" in result.stdout)
        made = all(result.sent(f"POST /{kind}") for kind in ("security-groups", "ports", "servers"))
        self.check("it had made a security group, ports and a server", made)
        self.check("none of them remains, and the other instances are untouched", self.cloud.snapshot() == before)

    def play(self, playbook: str, *variable_files: str, settings: str = "") -> CommandResult:
        """Run the playbook, and show the outcome that it ends with."""
        command = ["ansible-playbook", f"playbooks/{playbook}.yml"]
        command += [word for path in variable_files for word in ("-e", f"@{path}")]
        command += ["-e", settings] if settings else []
        say(["$ " + " ".join(command)])
        result = self.run_playbook.command(*command, cwd=ROOT)
        self.last_output = result.output
        _, found, rest = result.stdout.partition("\nDeployment ")
        if not found:
            raise Untrue("the playbook ended with its outcome")
        say(re.split(r"\n+(?:ok: \[|\[ERROR|PLAY RECAP)", found.lstrip() + rest)[0].splitlines())
        return result

    def contents(self) -> dict[str, list[str]]:
        cloud = self.cloud
        return {
            "networks": [network["name"] for network in cloud.own("network")],
            "routers": [router["name"] for router in cloud.own("router")],
            "servers": [server["name"] for server in cloud.servers()],
            "ports": [port["name"] for port in cloud.ports()],
            "security groups": [group["name"] for group in cloud.security_groups()],
            "floating IPs": [address["floating_ip_address"] for address in cloud.floating_ips()],
        }

    def show_cloud(self) -> None:
        kinds = self.contents()
        say(["The cloud's own API lists:", *(f"  {kind:17}{', '.join(some) or '-'}" for kind, some in kinds.items())])

    @staticmethod
    def heading(text: str) -> None:
        print(f"\n== {text}\n", flush=True)

    @staticmethod
    def show_file(path: str) -> None:
        say([f"$ cat {path}", *(ROOT / path).read_text().splitlines()])

    @staticmethod
    def check(claim: str, holds: bool) -> None:
        if not holds:
            raise Untrue(claim)
        print(f"    checked: {claim}", flush=True)


def main() -> str | None:
    lab = running_lab()
    with lease(lab) as project, Proxy(lab) as proxy, tempfile.TemporaryDirectory() as directory:
        cloud = project.empty()
        with PlaybookRunner(cloud, proxy, Path(directory)) as run_playbook:
            demo = Demo(cloud, run_playbook)
            try:
                demo.run()
            except Untrue as claim:
                return f"{demo.last_output}\ndemo: it is not true that {claim}"
    print("\nEvery check held.")
    return None


if __name__ == "__main__":
    try:
        sys.exit(main())
    except LabError as error:
        sys.exit(f"demo: {error}")
    except KeyboardInterrupt:
        sys.exit(130)
