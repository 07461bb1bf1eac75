"""The cases on a whole deployment, which starts from an empty project."""

from urllib.parse import urljoin

import yaml

from tests.lab.api import Api
from tests.lab.layout import REGION
from tests.lab.projects import create_project, user_name
from tests.support.messages import Request

from . import traffic
from .bench import Bench, expect
from .contenders import FLOOR, OURS, REPLAY, TOFU, instance_names
from .copies import copier
from .measure import Measurement
from .state import copy_databases
from .tofu import Tofu, install_tofu

PROJECT = "empty"
# For each round. A run of a second or two varies more than a long one.
RERUNS = 10
# Of a rerun, after its login. The replay has to know which of them wait for the others.
PROVISION_REQUESTS, CLEANUP_REQUESTS = 16, 2


class Deployment:
    """Runs any contender in the empty project."""

    def __init__(self, bench: Bench) -> None:
        self.bench = bench
        self.clouds_file = bench.lab.data / f"clouds-{PROJECT}.yaml"  # goes with Keystone's database
        if not self.clouds_file.exists():
            create_project(bench.lab, PROJECT, self.clouds_file)
        self.api = Api(bench.lab, user_name(PROJECT, "lab"), PROJECT)
        self.tofu: Tofu | None = None

    def with_tofu(self, count: int) -> list[str]:
        """Prepare OpenTofu, and return its name if it is to be had."""
        bench = self.bench
        if bench.peer_rounds and (prefix := install_tofu(bench.lab)):
            self.tofu = Tofu(bench.lab, prefix, bench.contenders.directory, instance_names(count), bench.flavor)
        return [TOFU] if self.tofu else []

    @property
    def env(self) -> dict[str, str]:
        return {"OS_CLIENT_CONFIG_FILE": str(self.clouds_file)}

    def run(self, who: str, action: str, count: int) -> Measurement:
        bench = self.bench
        if who == TOFU and self.tofu:
            login = {
                "OS_CLOUD": "",
                "OS_AUTH_URL": bench.lab.auth_url,
                "OS_USERNAME": user_name(PROJECT, "lab"),
                "OS_PASSWORD": bench.lab.password,
                "OS_PROJECT_NAME": PROJECT,
                "OS_DOMAIN_NAME": "Default",
                "OS_REGION_NAME": REGION,
            }
            return bench.run(self.tofu.command(action), env=login)
        return bench.run(bench.contenders.whole(who, action, count, bench.flavor), env=self.env)

    def rerun(self, who: str, count: int) -> Measurement:
        run = self.run(who, "provision", count)
        expect("writes in a rerun", [request for request in run.requests if request.is_write], [])
        return run

    def replay(self, rerun: Measurement) -> Measurement:
        """Send the requests of our rerun: the provision's together, Nova's slow one first, and then the cleanup's."""
        bench, sent = self.bench, [request for request in rerun.requests if request.service != "keystone"]
        expect("requests of a rerun", len(sent), PROVISION_REQUESTS + CLEANUP_REQUESTS)

        def again(request: Request) -> dict[str, object]:
            url = urljoin(bench.lab.url(request.service), f"{request.url_path}?{request.query_string}")
            return {"url": url, "headers": {key: text for key, text in request.headers.items() if "Version" in key}}

        provision = sorted(sent[:PROVISION_REQUESTS], key=lambda request: request.path != "/servers/detail")
        stages = [list(map(again, stage)) for stage in (provision, sent[PROVISION_REQUESTS:])]
        run = bench.run(bench.contenders.replay(stages), env=self.env)
        expect("replayed requests", len(run.requests), len(rerun.requests))
        return run

    def expect(self, count: int) -> None:
        api, one = self.api, min(count, 1)
        self.bench.expect_instances(count, api)
        wanted = {"network": 2 * one, "subnet": 2 * one, "router": one, "floating_ip": count}
        expect("networking", {kind: len(api.list(kind, project_id=api.project_id)) for kind in wanted}, wanted)
        expect("key pairs", len(api.list("keypair")), one)
        expect("group members", [len(group["members"]) for group in api.list("server_group")], [count] * one)

    def grow(self, count: int) -> None:
        """Copy the one instance until there are so many."""
        first, *others = instance_names(count)
        [server], [group] = self.api.list("server"), self.api.list("security_group", name=f"bench-{first}")
        with copier(self.bench.lab) as copies:
            model = copies.model(server["id"], group["id"])
            for name in others:
                copies.copy(model, {first: name})


def whole(bench: Bench) -> None:
    deployment, count = Deployment(bench), bench.sizes.few
    for who in bench.turns(FLOOR, OURS, *deployment.with_tofu(count)):
        bench.reset()
        run = deployment.run(who, "provision", count)
        deployment.expect(count)
        bench.record("whole-provision", count, who, run)
        run = deployment.run(who, "teardown", count)
        deployment.expect(0)
        bench.record("whole-teardown", count, who, run)
    _reruns(bench, "whole-rerun", count, [FLOOR, OURS, REPLAY], RERUNS)


def whole_rerun(bench: Bench) -> None:
    _reruns(bench, "whole-rerun-fleet", bench.sizes.fleet, [OURS], 1)


def _reruns(bench: Bench, kind: str, count: int, contenders: list[str], repeats: int) -> None:
    """All take turns on one deployment, since a machine's speed drifts from one minute to the next."""
    deployment = Deployment(bench)
    bench.reset()
    deployment.run(OURS, "provision", count)
    deployment.expect(count)
    peers = deployment.with_tofu(count)
    if deployment.tofu:
        deployment.tofu.take_over(deployment.api)
        deployment.rerun(TOFU, count)
        deployment.tofu.end_take_over()
    ours = deployment.rerun(OURS, count)
    for _ in range(repeats):
        for who in bench.turns(*contenders, *peers):
            bench.record(kind, count, who, deployment.replay(ours) if who == REPLAY else deployment.rerun(who, count))


def importing(bench: Bench) -> None:
    deployment, directory = Deployment(bench), bench.contenders.directory
    counts = {"a tenth": bench.sizes.imported // 10, OURS: bench.sizes.imported}
    bench.reset()
    deployment.run(FLOOR, "provision", 1)
    copy_databases(bench.lab.data, directory / "one")
    for label, count in counts.items():
        copy_databases(directory / "one", bench.lab.data)
        deployment.grow(count)
        for _ in range(bench.rounds):
            run = bench.run(bench.contenders.importing(directory / "imported.yml"), env=deployment.env)
            declared = yaml.safe_load((directory / "imported.yml").read_text())["portkeeper_instances"]
            expect("imported instances", len(declared), count)
            bench.record("import", counts[OURS], label, run, traffic.besides_pages(run.requests))
