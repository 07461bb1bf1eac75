# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
# mypy: allow-untyped-calls
"""The instances of this collection as an inventory."""

from __future__ import annotations

from ..module_utils._base.errors import InputError, PortkeeperError
from ..module_utils._options.connection import ALIASES, CONNECTION_OPTIONS
from ..module_utils._report.instances import Result
from ..module_utils._schema.reading import Options

DOCUMENTATION = r"""
name: instances
short_description: The instances that this collection manages, as an inventory
version_added: 1.0.0
author: The portkeeper maintainers (!UNKNOWN)
description:
  - Reads a file whose name ends in C(portkeeper.yml) or C(portkeeper.yaml). It sends no write.
  - A host is called C(INSTANCE.DEPLOYMENT), unless O(hostnames) says otherwise.
  - It is in the group C(portkeeper_DEPLOYMENT) and in its instance's groups.
  - The variable C(portkeeper) has the fields of RV(portkeeper.openstack.instance_with_ports#module:instances).
  - An instance without an address is left out, with a warning.
  - A file that fails, as while a cell of Nova is down, ends the command, unless C(any_unparsed_is_failed) is false.
  - Text from the cloud is never evaluated as a template. The connection options and O(deployments) may be templates.
extends_documentation_fragment:
  - portkeeper.openstack.connection
  - ansible.builtin.constructed
  - ansible.builtin.inventory_cache
options:
  plugin:
    description: Marks the file as this plugin's.
    type: str
    required: true
    choices: [portkeeper.openstack.instances]
  deployments:
    description: The deployments to show. If left out, all of the project's. If empty, none.
    type: list
    elements: str
  address:
    description: What C(ansible_host) is.
    type: str
    choices:
      access_ip: The primary port's floating IP, or its fixed address if it has none.
      primary_ip: The primary port's fixed address.
    default: access_ip
  hostnames:
    description:
      - Expressions for a host's name, in order of preference. They see C(portkeeper), and each of its fields by itself.
      - The first that gives a text or a number names the host. If none does, it is called C(INSTANCE.DEPLOYMENT).
      - V([name]) lays the addresses over a static inventory. Two servers with one name are an error.
    type: list
    elements: str
    version_added: 1.1.0
  host_suffix:
    description: Text to end each host's name with, such as V(.eu), when several projects or regions have a deployment.
    type: str
  timeout:
    description: How long reading the cloud may take, as seconds or as text such as V(30s) or V(2m).
    type: str
    default: 15m
seealso:
  - module: portkeeper.openstack.instance_with_ports
  - module: portkeeper.openstack.deployment_info
"""

EXAMPLES = r"""
# portkeeper.yml: every deployment of the project that clouds.yaml or OS_* selects
plugin: portkeeper.openstack.instances

---
# Addresses for the hosts of a static inventory, under the names that they have there
plugin: portkeeper.openstack.instances
deployments: [shop]
hostnames: [name]

---
# shop.portkeeper.yml: one deployment by its fixed addresses, with more variables and groups
plugin: portkeeper.openstack.instances
cloud: production
deployments: [shop]
address: primary_ip
compose:
  ansible_user: portkeeper.metadata.login | default('debian')
groups:
  running: portkeeper.status == 'ACTIVE'
keyed_groups:
  - {key: portkeeper.availability_zone, prefix: zone}
cache: true
cache_plugin: ansible.builtin.jsonfile
cache_connection: ~/.cache/portkeeper-inventory
cache_timeout: 300
"""

import json
from collections.abc import Mapping
from ipaddress import ip_address
from typing import Any

from ansible.errors import AnsibleError, AnsibleParserError, AnsibleUndefinedVariable

from ..plugin_utils._ansible import InventoryPlugin, as_data, change_default, setting
from ..plugin_utils._host_names import SOURCE_ENDINGS, group_names
from ..plugin_utils._inventory_source import InventorySource, read_source


class InventoryModule(InventoryPlugin):
    NAME = "portkeeper.openstack.instances"

    def verify_file(self, path: str) -> bool:
        return path.endswith(SOURCE_ENDINGS) and bool(super().verify_file(path))

    def parse(self, inventory: Any, loader: Any, path: str, cache: bool = True) -> None:
        super().parse(inventory, loader, path, cache)
        config = self.read_file(path)
        try:
            source = self._read_source(config)
            for host, instance in self._hosts(source, self._instances(source, path, refresh=not cache)).items():
                self._add_host(host, instance, instance[source.address])
        except (PortkeeperError, AnsibleError) as error:
            # Ansible would only warn of the failed source, and a play without its hosts would succeed.
            change_default("INVENTORY_ANY_UNPARSED_IS_FAILED", True)
            raise AnsibleParserError(str(error)) from None

    def _read_source(self, config: Mapping[str, Any]) -> InventorySource:
        values = {ALIASES.get(key, key): value for key, value in config.items()}
        for key in values.keys() & {*CONNECTION_OPTIONS, "deployments"}:
            # The SDK needs plain text, and str() is what decrypts a vaulted value.
            values[key] = json.loads(json.dumps(self.templar.template(values[key]), default=str))
        options = Options(values)
        source = read_source(options)
        options.refuse_unknown(set(self.option_definitions))
        options.raise_problems()
        return source

    def _instances(self, source: InventorySource, path: str, *, refresh: bool) -> list[Result]:
        if not self.get_option("cache"):
            return source.instances()
        key = f"{self.get_cache_key(path)}_{source.fingerprint()}"
        # Cached as one text, since Ansible's decoders give a meaning to keys such as __ansible_vault.
        return list(json.loads(self.cached(key, lambda: json.dumps(source.instances()), refresh=refresh)))

    def _hosts(self, source: InventorySource, instances: list[Result]) -> dict[str, Result]:
        hosts: dict[str, Result] = {}
        for instance in instances:
            host = source.host_name(instance, self._chosen_name(instance))
            if host in setting("LOCALHOST"):
                raise InputError([f"hostnames: {_label(instance)} would be {host}, which is the controller"])
            if host in hosts and instance[source.address]:
                raise InputError([f"hostnames: {_label(hosts[host])} and {_label(instance)} would both be {host}"])
            if instance[source.address]:
                hosts[host] = instance
            else:
                # Ansible would look the name up in DNS, and might reach another machine.
                self.display.warning(f"{host} has no address, and is left out of the inventory")
        if taken := [host for host, instance in hosts.items() if self._means_something_else(host, instance)]:
            raise InputError(f"host_suffix: is needed, since another source already has {host}" for host in taken)
        return hosts

    def _chosen_name(self, instance: Result) -> str | None:
        for expression in self.get_option("hostnames") or ():
            try:
                name = self.evaluate(expression, {**instance, "portkeeper": instance})
            except AnsibleError as error:
                if isinstance(error, AnsibleUndefinedVariable) and not self.get_option("strict"):
                    continue
                raise InputError([f"hostnames: {expression} fails for {_label(instance)}: {error}"]) from None
            if isinstance(name, (list, dict)):
                raise InputError([f"hostnames: {expression} must give a text, and gives a list or a mapping"])
            if name is not None and not isinstance(name, bool) and str(name).strip():
                return str(name).strip()
        return None

    def _means_something_else(self, host: str, instance: Result) -> bool:
        known = (
            self.inventory.hosts[host].vars.get("portkeeper", instance) if host in self.inventory.hosts else instance
        )
        return host in self.inventory.groups or known["id"] != instance["id"]

    def _add_host(self, host: str, instance: Result, address: str) -> None:
        self.inventory.add_host(host)
        variables = {"ansible_host": str(ip_address(address)), "portkeeper": as_data(instance)}
        for name, value in variables.items():
            self.inventory.set_variable(host, name, value)
        for group in group_names(instance):
            if group in self.inventory.hosts:
                self.display.warning(f"{host} is not put in the group {group}, since a host has that name")
            else:
                self.inventory.add_host(host, self.inventory.add_group(group))
        self.construct(host)


def _label(instance: Result) -> str:
    return f"{instance['deployment']}/{instance['name']}"
