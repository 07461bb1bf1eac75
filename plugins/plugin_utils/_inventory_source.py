"""An inventory file: which instances it asks for, and how they are to be reached."""

from __future__ import annotations

import hashlib
import json
import os
import re
from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from ..module_utils._base.budget import time_budget
from ..module_utils._base.frozen import Frozen
from ..module_utils._base.words import as_host_name
from ..module_utils._cloud.client import Cloud
from ..module_utils._model.connection import Connection
from ..module_utils._options.connection import TIMEOUT, read_connection
from ..module_utils._options.names import deployment_name
from ..module_utils._report.instances import Result
from ..module_utils._schema.option import Option, Options, declare
from ..module_utils._schema.values import choice, list_of, text, texts
from ..module_utils._tasks.survey import running_instances
from ._host_names import host_name


class InventorySource(Frozen):
    connection: Connection
    # None means all of them.
    deployments: list[str] | None
    address: str
    host_suffix: str

    def instances(self) -> list[Result]:
        if self.deployments == []:
            return []
        with time_budget(self.connection.timeout):
            return running_instances(Cloud(self.connection, read_only=True), self.deployments)

    def host_name(self, instance: Result, chosen: str | None) -> str:
        return (as_host_name(chosen) if chosen else host_name(instance)) + self.host_suffix

    def fingerprint(self) -> str:
        """Return a part of the cache's key, so that one cloud's hosts are never served as another's."""
        environment = {name: value for name, value in os.environ.items() if name.startswith("OS_")}
        identity = [self.deployments, _without_secrets(self.connection.sdk_options), _without_secrets(environment)]
        return hashlib.sha256(json.dumps(identity, sort_keys=True).encode()).hexdigest()[:16]


def _expressions(value: Any) -> None:
    if not (isinstance(value, list) and all(isinstance(item, str) and "{{" not in item for item in value)):
        raise ValueError("must be a list of expressions without braces, such as [metadata.fqdn, name]")


def _plain(suffix: str) -> str:
    if not re.fullmatch(r"[\w.-]+", suffix):
        raise ValueError(f"{suffix!r} must be letters, digits and _.- only")
    return suffix


_OWN_OPTIONS = declare(
    Option("plugin", choice("portkeeper.openstack.instances"), "Marks the file as this plugin's.", required=True),
    Option(
        "deployments",
        list_of(deployment_name),
        "The deployments to show. If left out, all of the project's. If empty, none.",
    ),
    Option(
        "address",
        choice(
            access_ip="The primary port's floating IP, or its fixed address if it has none.",
            primary_ip="The primary port's fixed address.",
        ),
        "What C(ansible_host) is.",
        default="access_ip",
    ),
    # Only checked here: Ansible evaluates an expression only if it comes from its own reading of the file.
    Option(
        "hostnames",
        texts.parsed_by(_expressions),
        """Expressions for a host's name, in order of preference. They see C(portkeeper), and each of its fields by
        itself. The first that gives a text or a number names the host. If none does, it is C(INSTANCE.DEPLOYMENT).

        V([name]) lays the addresses over a static inventory. Two servers with one name are an error.""",
        since="1.1.0",
    ),
    Option(
        "host_suffix",
        text.then(_plain),
        "Text to end each host's name with, such as V(.eu), when several projects or regions have a deployment.",
    ),
)
SOURCE_OPTIONS = _OWN_OPTIONS | declare(
    replace(TIMEOUT, description="How long reading the cloud may take, as seconds or as text such as V(30s) or V(2m).")
)


def read_source(options: Options) -> InventorySource:
    parsed = options.read_all(_OWN_OPTIONS)
    # An empty variable must not aim a play at every deployment.
    deployments = list(parsed.get("deployments", ())) if "deployments" in options.values else None
    return InventorySource(read_connection(options), deployments, parsed["address"], parsed.get("host_suffix", ""))


def _without_secrets(settings: Mapping[str, Any]) -> dict[str, Any]:
    """Leave out passwords, since a hash in a file's name would let guesses at them be tested."""
    return {
        key: _without_secrets(value) if isinstance(value, Mapping) else value
        for key, value in settings.items()
        if not re.search(r"(?i)password|secret|passcode", key)
    }
