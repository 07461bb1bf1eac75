"""The survey of a whole cloud."""

import re
import uuid

from tests.lab.api import Api
from tests.lab.projects import create_network, user_name
from tests.support.cloud import wait_until

from . import traffic
from .bench import Bench, expect
from .contenders import FLOOR, OURS
from .copies import copier
from .state import copy_databases
from .whole import Deployment

# What each project has. A server has two ports.
SERVERS, ORPHANS, DETACHED = 10, 10, 70
PORTS = 2 * SERVERS + ORPHANS + DETACHED
# One project in so many is deleted, with its servers.
DELETED_EVERY = 20
PREFIX = "surveyed-"


def fill_project(bench: Bench, api: Api) -> None:
    network = create_network(api, "inner", {"inner-v4": "10.73.0.0/16"})["id"]
    nics = [{"port": api.create("port", network_id=network, name=f"vm-0-{index}")["id"]} for index in range(2)]
    image, flavor = api.list("image", name="lab-image")[0], next(f for f in api.list("flavor") if f["name"] == "small")
    server = api.create("server", name="vm-0", imageRef=image["id"], flavorRef=flavor["id"], networks=nics)["id"]
    wait_until(lambda: api.list("server", status="ACTIVE"), "the model server")
    gone = str(uuid.uuid4())
    api.create("port", network_id=network, device_id=gone, device_owner="compute:nova")
    detached = api.create("port", network_id=network)["id"]
    with copier(bench.lab) as copies:
        for model, count in [
            (copies.model(root), n) for root, n in ((server, SERVERS), (gone, ORPHANS), (detached, DETACHED))
        ]:
            for index in range(1, count):
                copies.copy(model, {"vm-0": f"vm-{index}"})


def living_projects(admin: Api, count: int) -> list[str]:
    """Keystone caches, so its projects are made and removed through the API."""
    ids = [project["id"] for project in admin.list("project") if project["name"].startswith(PREFIX)]
    for surplus in ids[count:]:
        admin.delete("project", surplus)
    names = (f"{PREFIX}{uuid.uuid4().hex[:8]}" for _ in range(len(ids), count))
    return ids[:count] + [admin.create("project", name=name, domain_id="default")["id"] for name in names]


def fill_cloud(bench: Bench, api: Api, admin: Api, count: int) -> int:
    """Copy the project until there are so many, and return how many ports a survey should find."""
    deleted = max(1, count // DELETED_EVERY)
    living = living_projects(admin, count - deleted - 1)
    gone = [port["device_id"] for port in api.list("port") if port["device_id"] and not port["name"]]
    with copier(bench.lab) as copies:
        model = copies.model(api.project_id, *gone)
        for project_id in living:
            copies.copy(model, {api.project_id: project_id})
        for _ in range(deleted):
            copies.copy(model, {api.project_id: uuid.uuid4().hex}, ["neutron"])
    # The ports of a deleted project's servers are still ACTIVE, and so are kept.
    return count * ORPHANS + deleted * DETACHED


def survey(bench: Bench) -> None:
    api, admin = Deployment(bench).api, Api(bench.lab, user_name("demo", "lab-admin"), "demo")
    size, saved = bench.sizes.projects, bench.contenders.directory / "one"
    bench.reset()
    seeded_ports = len(admin.list("port"))
    fill_project(bench, api)
    copy_databases(bench.lab.data, saved)
    for count, labels in ((size // 10, ["a tenth"]), (size, [FLOOR, OURS])):
        copy_databases(saved, bench.lab.data)
        orphans = fill_cloud(bench, api, admin, count)
        for label in bench.turns(*labels):
            run = bench.run(bench.contenders.survey(label), env={"OS_CLOUD": "lab-admin"})
            expect("writes in a survey", [request for request in run.requests if request.is_write], [])
            wanted = seeded_ports + count * PORTS if label == FLOOR else orphans
            pattern = r"(\d+) ports" if label == FLOOR else r"Would delete: .*?(\d+) port"
            expect("ports", re.findall(pattern, run.output), [str(wanted)])
            # Only Keystone's 404 proves that a project is deleted.
            listings = [request for request in run.requests if not request.matches("keystone GET /projects/*")]
            bench.record("survey", size, label, run, traffic.besides_pages(listings))
