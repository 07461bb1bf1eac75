"""An inventory directory, and the playbooks run on it."""

import re

import yaml

from tests.integration.playbooks.helpers import SMALL, names, role, write_playbook

DECLARED = {"portkeeper_deployment": "shop", **{f"portkeeper_instance_{key}": value for key, value in SMALL.items()}}


def ours(**variables):
    return {f"portkeeper_{name}": value for name, value in variables.items()}


class Site:
    def __init__(self, run_playbook, directory):
        self._run_playbook, self.directory = run_playbook, directory
        self.inventory = directory / "inventory"

    def write(self, name, content):
        path = self.inventory / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(content if isinstance(content, str) else yaml.safe_dump(content, sort_keys=False))
        return path

    def declare(self, *plain, common=None, file="hosts.yml", **hosts):
        """Hosts without variables of their own, then those with."""
        self.write("group_vars/all.yml", DECLARED | (common or {}))
        self.write(file, {"all": {"hosts": dict.fromkeys(plain) | hosts}})

    def plugin(self, **options):
        self.write("portkeeper.yml", {"plugin": "portkeeper.openstack.instances", **options})

    def play(self, name="provision_hosts", *later, when=True, after=(), **keywords):
        tasks = [role(name) | {"when": when}, *after]
        return write_playbook(self.directory, tasks, *later, **{"hosts": "all", **keywords})

    def run(self, playbook, *flags, env=None, **variables):
        result = self._run_playbook(playbook, ours(**variables), f"--inventory={self.inventory}", *flags, env=env)
        recap = re.findall(r"(?m)^(\S+) +: ok=\d+ +changed=(\d+) +unreachable=0 +failed=(\d+)", result.stdout)
        result.changed_hosts = sorted(host for host, changed, _ in recap if int(changed))
        result.failed_hosts = sorted(host for host, _, failed in recap if int(failed))
        # Ansible wraps its warnings.
        result.words = " ".join(result.output.split())
        print(result.output)
        return result

    def provision(self, *flags, **variables):
        return self.run("provision_hosts", *flags, **variables)

    def teardown(self, *flags, **variables):
        return self.run("teardown_hosts", *flags, **variables)


def refused(result, *fragments):
    assert result.failed and not result.writes and not result.changed_hosts
    assert [result.words.count(fragment) for fragment in fragments] == [1] * len(fragments)


def servers(cloud):
    return names(cloud.servers())
