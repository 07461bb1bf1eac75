"""Small worlds. A resource's ID is its name."""

from ansible_collections.portkeeper.openstack.plugins.module_utils._model import records
from ansible_collections.portkeeper.openstack.plugins.module_utils._model.marks import Manifest, Mark
from ansible_collections.portkeeper.openstack.plugins.module_utils._options.cleanup import read_request
from ansible_collections.portkeeper.openstack.plugins.module_utils._options.reading import Options
from ansible_collections.portkeeper.openstack.plugins.module_utils._sweep.evidence import Evidence
from ansible_collections.portkeeper.openstack.plugins.module_utils._sweep.verdicts import judge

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
        "fixed_ips": (records.FixedIp("subnet", ip),) if ip else (),
        "address_pairs": tuple(records.AddressPair(pair, "") for pair in pairs),
        "security_groups": tuple(groups),
    }
    return _record(records.Port, name, **defaults | fields)


def group(name, *, naming=(), **fields):
    rules = tuple(records.Rule(id=f"{name}>{other}", security_group_id=name, remote_group_id=other) for other in naming)
    return _record(records.SecurityGroup, name, rules=rules, **fields)


def floating_ip(name, port_id=None, **fields):
    return _record(records.FloatingIp, name, port_id=port_id, **fields)


def trunk(name, parent, *subports, **fields):
    members = tuple(records.Subport(subport, "vlan", 1) for subport in subports)
    return _record(records.Trunk, name, port_id=parent, subports=members, **fields)


def volume(name, *, keep="false", served="false", **fields):
    return _record(records.Volume, name, metadata={"portkeeper:keep": keep, "portkeeper:served": served}, **fields)


def server(name, *, ports=(), floating_ips=(), **fields):
    manifest = Manifest(ports=list(ports), floating_ips=list(floating_ips))
    return _record(records.Server, name, manifest=manifest, **fields)


def evidence(*resources, **lookups):
    """With every lookup answered: a server that is not among the resources is proven gone."""

    def all_of(kind):
        return [resource for resource in resources if isinstance(resource, kind)]

    listed = [found for found in all_of(records.Server) if found.status != "SOFT_DELETED"]
    hidden = {found.id: found for found in all_of(records.Server) if found not in listed}
    named = {found.server_id for found in all_of(records.Port) if found.server_id} - {found.id for found in listed}
    answers = {
        "ports": all_of(records.Port),
        "floating_ips": all_of(records.FloatingIp),
        "trunks": all_of(records.Trunk),
        "groups": all_of(records.SecurityGroup),
        "volumes": all_of(records.Volume),
        "servers": listed,
        "unlisted_servers": {server_id: hidden.get(server_id) for server_id in sorted(named)},
        "shared_ids": (),
        "naming_rules": (),
        "network_names": (),
        "stacks": (),
    }
    return Evidence(project_id="ours", now=NOW, cinder_now=NOW, **answers | lookups)


def request(**values):
    options = Options(values)
    read = read_request(options)
    options.raise_problems()
    return read


def verdicts(seen, **options):
    """The reason for each nominated resource, or "goes"."""
    plan = judge(request(**options), seen)
    return {found.id: "goes" for found in plan.going} | {found.id: hold.reason for found, hold in plan.kept}
