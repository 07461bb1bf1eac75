"""Small worlds. A resource's ID is its name."""

from ansible_collections.portkeeper.openstack.plugins.module_utils._cleanup.verdicts import judge
from ansible_collections.portkeeper.openstack.plugins.module_utils._kinds.floating_ip.record import FloatingIp
from ansible_collections.portkeeper.openstack.plugins.module_utils._kinds.port.record import AddressPair, FixedIp, Port
from ansible_collections.portkeeper.openstack.plugins.module_utils._kinds.security_group.record import (
    Rule,
    SecurityGroup,
)
from ansible_collections.portkeeper.openstack.plugins.module_utils._kinds.server.record import Server
from ansible_collections.portkeeper.openstack.plugins.module_utils._kinds.trunk.record import Subport, Trunk
from ansible_collections.portkeeper.openstack.plugins.module_utils._kinds.volume.record import Volume
from ansible_collections.portkeeper.openstack.plugins.module_utils._model.marks import Manifest, Mark
from ansible_collections.portkeeper.openstack.plugins.module_utils._options.cleanup import read_request
from ansible_collections.portkeeper.openstack.plugins.module_utils._orphans.evidence import Evidence
from ansible_collections.portkeeper.openstack.plugins.module_utils._schema.option import Options

NOW = 1_000_000
EVERYTHING = [{"name": "*"}, {"kind": "floating_ip"}]


def _record(kind, name, owner=None, age=2 * 86400, **fields):
    mark = Mark.parse(f"portkeeper/1 {owner}") if owner else None
    common = {"id": name, "name": name, "project_id": "ours", "mark": mark, "created": NOW - age, "updated": NOW - age}
    return kind(**common | fields)


def port(name, *, server=None, ip=None, pairs=(), groups=(), **fields):
    defaults = {
        "network_id": "app",
        "device_id": server or "",
        "device_owner": "compute:nova" if server else "",
        "fixed_ips": (FixedIp("subnet", ip),) if ip else (),
        "address_pairs": tuple(AddressPair(pair, "") for pair in pairs),
        "security_groups": tuple(groups),
    }
    return _record(Port, name, **defaults | fields)


def group(name, *, naming=(), **fields):
    rules = tuple(Rule(id=f"{name}>{other}", security_group_id=name, remote_group_id=other) for other in naming)
    return _record(SecurityGroup, name, rules=rules, **fields)


def floating_ip(name, port_id=None, **fields):
    return _record(FloatingIp, name, port_id=port_id, **fields)


def trunk(name, parent, *subports, **fields):
    members = tuple(Subport(subport, "vlan", 1) for subport in subports)
    return _record(Trunk, name, port_id=parent, subports=members, **fields)


def volume(name, *, keep="false", served="false", **fields):
    return _record(Volume, name, metadata={"portkeeper:keep": keep, "portkeeper:served": served}, **fields)


def server(name, *, ports=(), floating_ips=(), **fields):
    manifest = Manifest(ports=list(ports), floating_ips=list(floating_ips))
    return _record(Server, name, manifest=manifest, **fields)


def evidence(*resources, **lookups):
    """With every lookup answered: a server that is not among the resources is proven gone."""

    def all_of(kind):
        return [resource for resource in resources if isinstance(resource, kind)]

    listed = [found for found in all_of(Server) if found.status != "SOFT_DELETED"]
    hidden = {found.id: found for found in all_of(Server) if found not in listed}
    named = {found.server_id for found in all_of(Port) if found.server_id} - {found.id for found in listed}
    answers = {
        "unlisted_servers": {server_id: hidden.get(server_id) for server_id in sorted(named)},
        "shared_ids": (),
        "naming_rules": (),
        "network_names": (),
        "stacks": (),
    }
    others = [resource for resource in resources if not isinstance(resource, Server)]
    seen = Evidence(others, NOW, project_id="ours", cinder_now=NOW, unread={}, **answers | lookups)
    return seen.with_listing(Server, listed)


def request(**values):
    options = Options(values)
    read = read_request(options)
    options.raise_problems()
    return read


def verdicts(seen, **options):
    """The reason for each nominated resource, or "goes"."""
    plan = judge(request(**options), seen)
    return {found.id: "goes" for found in plan.going} | {found.id: hold.reason for found, hold in plan.kept}
