"""A project with one running instance, and planning without a cloud. A resource's ID is its name."""

from dataclasses import replace

from ansible_collections.portkeeper.openstack.plugins.module_utils._base.errors import Problems
from ansible_collections.portkeeper.openstack.plugins.module_utils._engine.facts import Facts
from ansible_collections.portkeeper.openstack.plugins.module_utils._instance.provision import plan_provision
from ansible_collections.portkeeper.openstack.plugins.module_utils._instance.reading.witnesses import verify_marks
from ansible_collections.portkeeper.openstack.plugins.module_utils._instance.removal.plan import plan_teardown
from ansible_collections.portkeeper.openstack.plugins.module_utils._kinds.network.record import Network, Subnet
from ansible_collections.portkeeper.openstack.plugins.module_utils._kinds.port.record import FixedIp, Port
from ansible_collections.portkeeper.openstack.plugins.module_utils._kinds.router.record import Router
from ansible_collections.portkeeper.openstack.plugins.module_utils._kinds.security_group.record import (
    Rule,
    SecurityGroup,
)
from ansible_collections.portkeeper.openstack.plugins.module_utils._kinds.server.record import Flavor, Image, Server
from ansible_collections.portkeeper.openstack.plugins.module_utils._kinds.server_group.record import ServerGroup
from ansible_collections.portkeeper.openstack.plugins.module_utils._kinds.volume.record import VolumeType
from ansible_collections.portkeeper.openstack.plugins.module_utils._model.marks import Manifest, Mark
from ansible_collections.portkeeper.openstack.plugins.module_utils._model.resource import Named, Quota
from ansible_collections.portkeeper.openstack.plugins.module_utils._model.state import CloudState
from ansible_collections.portkeeper.openstack.plugins.module_utils._options.task import parse
from ansible_collections.portkeeper.openstack.plugins.module_utils._planning import questions
from ansible_collections.portkeeper.openstack.plugins.module_utils._schema.option import Options
from tests.unit.module_utils import builders
from tests.unit.module_utils.builders import NOW

OWNER = "shop/web-1"
EXTENSIONS = "security-group port-security allowed-address-pairs binding standard-attr-tag router trunk"
NETWORKS = [
    Network(id="app", name="app", project_id="ours"),
    Network(id="db", name="db", project_id="ours"),
    Network(id="open", name="open", port_security_enabled=False),
    Network(id="public", name="public", external=True),
]
SUBNETS = [
    Subnet(id="subnet", name="app-v4", network_id="app", cidr="10.0.0.0/24"),
    Subnet(id="slaac", name="app-v6", network_id="app", cidr="2001:db8::/64", settings={"ipv6_ra_mode": "slaac"}),
    Subnet(id="db-v4", name="db-v4", network_id="db", cidr="10.1.0.0/24"),
]
GROUPS = [SecurityGroup(id=name, name=name, project_id="ours") for name in ("default", "theirs")]
EGRESS = Rule(direction="egress")
ANSWERS = {
    questions.EXTENSIONS: frozenset(EXTENSIONS.split()),
    questions.HAS_CINDER: True,
    questions.NOVA_VERSION: 100,
    questions.CINDER_VERSION: 70,
    questions.FLAVORS: [Flavor(id="small", name="small", vcpus=1), Flavor(id="large", name="large", vcpus=8)],
    questions.KEY_PAIRS: [Named(id="deploy", name="deploy")],
    questions.SERVER_GROUPS: [ServerGroup(id="apart", name="apart")],
    questions.DEFAULT_QUOTAS: {},
    questions.VOLUME_QUOTAS: {},
    questions.VOLUME_SNAPSHOTS: {},
    questions.PLACED_SERVER: None,
    questions.ZONES: [Named(id="nova", name="nova"), Named(id="east", name="east")],
    questions.VOLUME_TYPES: [VolumeType(id="ssd", name="ssd"), VolumeType(id="hdd", name="hdd", zones=("nova",))],
    questions.VOLUME_ZONES: ["nova", "east"],
    questions.DEFAULT_TYPE_ZONES: (),
    questions.DEFAULT_GROUPS: GROUPS[:1],
    questions.DEFAULT_RULES: [EGRESS],
    questions.ROUTERS: [Router(id="edge", name="edge", external_network_ids=("public",))],
    questions.STACKS: [],
    questions.IMAGES: [Image(id=name, name=name) for name in ("debian", "ubuntu")],
    questions.NETWORKS: NETWORKS,
    questions.SUBNETS: SUBNETS,
    questions.SUBNETS_OF: SUBNETS,
    questions.GROUPS: GROUPS,
    questions.QOS_POLICIES: [],
    questions.QUOTA_USE: {
        "cores": Quota(2, 6),
        "ports": Quota(0, -1),
        "metadata_items": Quota(0, 8),
        "server_group_members": Quota(0, 10),
    },
    questions.ALL_NAMES: GROUPS,
}


def port(name="web-1-app", ip="10.0.0.5", **fields):
    return builders.port(name, ip=ip, **{"owner": OWNER, "server": "web-1", "groups": ["default"]} | fields)


def volume(name="data", *, keep="false", served="true", **fields):
    attached = {"server_ids": ("web-1",), "status": "in-use"} if served == "true" else {}
    found = builders.volume(
        f"web-1-{name}", keep=keep, served=served, **{"owner": OWNER, "size": 1, **attached} | fields
    )
    return replace(found, metadata={**found.metadata, "portkeeper:volume": name})


def server(*, manifest=(), protected=False, **fields):
    recorded = {
        "ports": ["web-1-app"],
        "primary": "web-1-app",
        "address": "10.0.0.5",
        "server": "web-1",
        **dict(manifest),
    }
    mark = Mark.parse(f"portkeeper/1 {OWNER}")
    usual = {
        "id": "web-1",
        "name": "web-1",
        "project_id": "ours",
        "mark": mark,
        "tags": (mark.server_tag,),
        "created": NOW - 60,
        "image_id": "debian",
        "flavor_name": "small",
        "availability_zone": "nova",
        "manifest": Manifest(**recorded),
        "metadata": {"portkeeper:mark": str(mark), **({"portkeeper:protect": "true"} if protected else {})},
    }
    return Server(**usual | fields)


def request_of(options):
    naming = {} if options.keys() & {"instances", "expired"} else {"name": "web-1"}
    given = Options({"deployment": "shop", **naming, "image": "debian", "flavor": "small", "ports": ["app"], **options})
    request = parse(given)
    given.raise_problems()
    return request


def observed(resources, **seen):
    return verify_marks(CloudState(resources, NOW, **seen), "shop", None, ())


def propose(options, resources, *, answers=(), asked=None, **seen):
    ports = [resource for resource in resources if isinstance(resource, Port)]
    gateway = Port(id="gateway", device_id="edge", fixed_ips=(FixedIp("subnet", "10.0.0.1"),))
    answers = {**ANSWERS, questions.PORTS_WITH_IPS: ports, questions.PORTS_WITH_MACS: ports, **dict(answers)}
    answers |= {questions.ROUTER_PORTS: [], questions.ROUTER_PORTS.about("app"): [gateway]}

    def answer(question):
        if asked is not None:
            asked.append(question.about(None))
        return answers.get(question, answers[question.about(None)])

    return plan_provision(
        request_of(options), observed(resources, **seen), Facts("ours", answer), "run", check_mode=True
    )


def dismiss(options, resources, **seen):
    warnings = Problems()
    departures = plan_teardown(request_of({"state": "absent", **options}), observed(resources, **seen), NOW, warnings)
    return departures, warnings.messages()
