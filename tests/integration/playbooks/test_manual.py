"""The example that each page of the manual opens with, as it is written there."""

import shlex

import pytest

from tests.integration.balancing.helpers import names as dns_names
from tests.integration.balancing.helpers import serving
from tests.integration.cleanup.helpers import stale_port
from tests.integration.cleanup.waste import go_to
from tests.integration.infrastructure.helpers import KEY, picture
from tests.integration.playbooks.helpers import SMALL, blocks, examples, names, shop
from tests.packaging import builds


class Page:
    def __init__(self, name, directory, run_playbook):
        self.directory, self.run_playbook = directory, run_playbook
        lines = (line.strip() for block in blocks(name, "sh") for line in block.replace("\\\n", "").splitlines())
        self.commands = [shlex.split(line, comments=True) for line in lines if line.startswith("ansible")]
        self.printed = blocks(name, "text")
        for file, text in examples(name).items():
            if file.endswith(".yml"):
                (directory / file).write_text(text)

    def run(self, number, **options):
        return self.run_playbook.command(*self.commands[number], cwd=self.directory, **options).ok()


@pytest.fixture
def page(run_playbook, tmp_path):
    return lambda name, directory=tmp_path: Page(name, directory, run_playbook)


def test_getting_started_from_a_built_tarball(empty_cloud, page, tmp_path):
    cloud, home = empty_cloud, tmp_path / "home"
    cloud.create_image("debian-12")
    (home / ".ssh").mkdir(parents=True)
    (home / ".ssh/id_ed25519.pub").write_text(KEY)
    guide = page("getting-started.md", builds.copy_of_the_work_tree(tmp_path / "clone"))
    env = {"HOME": str(home), "ANSIBLE_HOME": str(home / ".ansible"), "ANSIBLE_COLLECTIONS_PATH": None}

    _, _, planned, made, again = (guide.run(number, env=env) for number in range(5))
    [address] = cloud.floating_ips()
    assert names(cloud.servers(status="ACTIVE")) == ["web-1"] and address["floating_ip_address"] in made.stdout
    assert not planned.writes + again.writes

    removed = guide.run(5, env=env)
    assert not any(picture(cloud).values()) and not cloud.security_groups()
    for text, result in zip(guide.printed, (planned, again, removed), strict=True):
        assert text in result.stdout


def test_an_unchanged_run_fits_on_a_screen_and_ends_with_the_plan(run_playbook):
    run_playbook("provision", shop(instances="web-[1:2]")).ok()
    lines = run_playbook("provision", shop(instances="web-[1:2]")).ok().stdout.partition("PLAY RECAP")[0].splitlines()
    assert len(lines) <= 24
    *_, plan, outcome, ending = filter(None, lines)
    assert (plan, outcome) == ("Done: no change. 2 instances are unchanged.", "ok: [localhost]")
    assert ending.startswith("TASK [End here")


def test_a_refusal_names_the_variable_and_quotes_nothing_of_ours(run_playbook):
    result = run_playbook("provision", shop(instances="web-1", prune="maybe", batch_size=0))
    assert (
        "\n- portkeeper_prune: must be true or false" in result.stdout
        and "\n- portkeeper_batch_size: " in result.stdout
    )
    assert result.failed and "\\n" not in result.output and "_list_role" not in result.output


def test_diff_shows_the_values_of_metadata_but_no_secret(run_playbook):
    def provision(value, *flags):
        defaults = SMALL | {"metadata": {"role": value, "db_password": f"hunter-{value}"}}
        return run_playbook("provision", shop(instances="web-1", defaults=defaults), *flags).ok()

    provision("old")
    shown = provision("new", "--check", "--diff").output
    assert shown.count("role: old -> new") == 1 and "set db_password" in shown and "hunter" not in shown


@pytest.mark.thorough
def test_concepts(cloud, page):
    cloud.create_image("debian-12")
    before, guide = cloud.snapshot(), page("concepts.md")
    guide.run(0)
    assert cloud.find("port", "web-1-app")["description"] == "portkeeper/1 shop/web-1"
    guide.run(1)
    assert cloud.snapshot() == before


@pytest.mark.thorough
def test_a_fleet_behind_a_load_balancer(cloud, page):
    cloud.create_image("debian-12")
    guide, zone = page("load-balancers.md"), cloud.create_zone()["name"]
    file = guide.directory / "shop.yml"
    # A zone's name can be had only once in a cloud.
    file.write_text(file.read_text().replace("example.org", zone))
    guide.run(0)
    assert serving(cloud) == ["web-1-web", "web-2-web", "web-3-web"]
    assert dns_names(cloud)["shop", "A"] == [cloud.floating_ips()[0]["floating_ip_address"]]


@pytest.mark.thorough
def test_rolling_out_a_new_image(cloud, page, run_playbook):
    cloud.create_image("debian-12")
    image, guide = cloud.create_image("debian-13"), page("changes.md")
    run_playbook("provision", shop(instances="web-[1:2]", defaults=SMALL | {"image": "debian-12"})).ok()
    ports = {port["id"] for port in cloud.ports()}

    planned = guide.run(0)
    assert not planned.writes and guide.printed[0] in planned.stdout
    guide.run(1)
    assert [server["image"]["id"] for server in cloud.servers()] == [image["id"]] * 2
    assert {port["id"] for port in cloud.ports()} == ports


@pytest.mark.thorough
def test_existing_servers(cloud, page):
    server, guide = cloud.boot("web-1", [cloud.create_port("app")]), page("existing-servers.md")
    assert not guide.run(0).writes and "adopted" in guide.run(1).stdout
    guide.run(2)
    assert "Plan: no change." in guide.run(3).stdout
    assert cloud.get("server", server["id"])["metadata"]["portkeeper:mark"] == "portkeeper/1 shop/web-1"


@pytest.mark.thorough
def test_cleaning_up_and_scheduling_it_with_notice(cloud, page, proxy, tmp_path):
    guide, home = page("cleanup.md"), {"HOME": str(tmp_path)}
    stale_port(cloud, name="leaked")
    cloud.create_port(name="reserved")
    go_to(proxy, 2)
    assert not guide.run(0).writes and (tmp_path / "cleanup.html").exists()
    assert "To undo: " in guide.run(1, env=home).stdout and names(cloud.ports()) == ["reserved"]

    # The lab's other projects are other tests'.
    guide.commands.append(["ansible-playbook", "portkeeper.openstack.cleanup", "-e", "@nightly.yml"])
    guide.commands[-1] += ["-e", "portkeeper_cleanup_all_projects=false"]
    stale_port(cloud, name="noticed")
    guide.run(-1, env=home)
    assert cloud.find("port", "noticed")["tags"][0].startswith("portkeeper:due:")
    go_to(proxy, 10)
    guide.run(-1, env=home)
    assert names(cloud.ports()) == ["reserved"]
