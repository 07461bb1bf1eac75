"""The README's files and commands, as they are written there."""

import shlex

import pytest

from tests.integration.playbooks.helpers import blocks, names


@pytest.fixture
def run(run_playbook, tmp_path):
    def run(command, **options):
        return run_playbook.command(*shlex.split(command, comments=True), cwd=tmp_path, **options).ok()

    return run


def commands():
    lines = (line for block in blocks("../README.md", "sh") for line in block.splitlines())
    return [line for line in lines if line.startswith("ansible-playbook")]


def test_the_list_form(cloud, run, tmp_path):
    cloud.create_image("debian-12")
    before = cloud.snapshot()
    (tmp_path / "shop.yml").write_text(blocks("../README.md", "yaml")[0])
    provision, teardown, *_ = commands()

    run(provision)
    assert names(cloud.servers(status="ACTIVE")) == ["web-1", "web-2"]
    assert len(cloud.ports(device_owner="compute:nova")) == 4 and len(cloud.floating_ips()) == 2
    run(teardown)
    assert cloud.snapshot() == before


def test_the_hosts_form(cloud, run, tmp_path):
    cloud.create_image("debian-12")
    (tmp_path / "inventory/group_vars").mkdir(parents=True)
    (tmp_path / "inventory/hosts").write_text("web1\nweb2\n")
    (tmp_path / "inventory/group_vars/all.yml").write_text(blocks("../README.md", "yaml")[1])
    provision, remove_one = commands()[2:4]

    run(provision)
    assert names(cloud.servers(status="ACTIVE")) == ["web1", "web2"]
    run(remove_one)
    assert names(cloud.servers()) == ["web1"] and names(cloud.ports()) == ["web1-app"]


def test_the_commands_that_only_read(cloud, run, tmp_path):
    cloud.boot("legacy", [cloud.create_port("app")])
    importing, survey = commands()[4:]

    assert not run(importing).writes and "legacy" in (tmp_path / "shop.yml").read_text()
    assert not run(survey, cloud=cloud.admin).writes and list(tmp_path.glob("*.html"))
