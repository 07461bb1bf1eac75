from ansible_collections.portkeeper.openstack.plugins.plugin_utils._roles.plan_files import save_plan


def test_a_new_plan_is_its_owners_alone_and_a_replaced_one_keeps_its_mode(tmp_path):
    file = tmp_path / "plan.json"
    save_plan(str(file), {"long": "x" * 99})
    assert file.stat().st_mode & 0o777 == 0o600
    file.chmod(0o640)
    save_plan(str(file), {})
    assert (file.stat().st_mode & 0o777, file.read_text()) == (0o640, "{}\n")
