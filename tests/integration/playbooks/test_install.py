import pytest

from tests.integration.playbooks.helpers import examples, leftover, names, shop
from tests.packaging import builds


@pytest.mark.parametrize("source", [builds.tarball, pytest.param(builds.git_url, marks=pytest.mark.thorough)])
def test_an_installed_copy_runs_by_its_full_names(cloud, run_playbook, tmp_path, source):
    home = tmp_path / "home"
    installed = builds.install(source(tmp_path / "source"), home)
    assert not [path for path in installed.rglob("*") if path.is_symlink()] and not (installed / "tests").exists()
    user = {"env": {"HOME": str(home), "ANSIBLE_HOME": str(home / ".ansible"), "ANSIBLE_COLLECTIONS_PATH": None}}

    if source is builds.tarball:
        variables = str(shop(instances=["web-1"]))
        run_playbook.command("ansible-playbook", "portkeeper.openstack.provision", "-e", variables, **user).ok()
    else:
        (tmp_path / "provision.yml").write_text(examples("awx.md")["provision.yml"])
        run_playbook(tmp_path / "provision.yml", shop(instances=["web-1"]), **user).ok()
    leftover(cloud, "shop/gone")
    module = "portkeeper.openstack.orphan_port_cleanup"
    run_playbook.command("ansible", "localhost", "-m", module, "-a", "min_age=0", **user).ok()

    assert names(cloud.servers()) == ["web-1"] and names(cloud.ports()) == ["web-1-app"]
