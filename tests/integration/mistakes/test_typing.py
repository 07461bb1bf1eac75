"""Input as people type it."""

import base64
import json
import subprocess

import pytest

from tests.integration.mistakes.helpers import warned
from tests.integration.playbooks.helpers import SMALL, names
from tests.integration.shop import MODULE
from tests.packaging.builds import copy_of_the_work_tree

LAUGHS = "[&a0 [x, x], " + ", ".join(f"&a{n + 1} [*a{n}, *a{n}]" for n in range(30)) + "]"
MERGES = "{a0: &a0 {k: v}, " + ", ".join(f"a{n + 1}: &a{n + 1} {{<<: [*a{n}, *a{n}]}}" for n in range(30)) + "}"
# A run that hangs or swells is ended, and fails its test.
BOUNDED = "import resource as r; r.setrlimit(r.RLIMIT_CPU, (20, 20)); r.setrlimit(r.RLIMIT_DATA, (2**31, 2**31))"
REFUSED = {
    "flavour": ({"flavour": "small"}, "flavour: unknown option; did you mean flavor?"),
    "userdata": ({"userdata": "#!"}, "did you mean user_data?"),
    "nics": ({"nics": ["app"]}, "did you mean ports?"),
    "flavor": ({"flavor": "Small"}, "did you mean small?"),
    "image": ({"image": "lab-imgae"}, "did you mean lab-image?"),
    "network": ({"ports": ["App"]}, "did you mean app?"),
    "instances-by-name": ({"instances": {"web1": {"flavor": "small"}}}, "write [{name: web1, ...}]"),
    "volumes-by-name": ({"volumes": {"data": {"size": 1}}}, "write [{name: data, ...}]"),
    "tags-by-key": ({"tags": {"env": "prod"}}, "write a pair as key=value"),
    "comment": ({"state": "absent", "instances": "web #1"}, "may begin a comment or not"),
    "comment-in-yaml": ({"state": "absent", "instances": "- name: web #1"}, "may begin a comment or not"),
    "deep": ({"scheduler_hints": "{a: " * 1000 + "b" + "}" * 1000}, "limit of 50 levels"),
    "recursive": ({"scheduler_hints": "&a {b: *a}"}, "holds itself"),
    "binary": ({"scheduler_hints": "{a: !!binary aGk=}"}, "not for plain data"),
    "laughs": ({"scheduler_hints": f"{{a: {LAUGHS}}}"}, "more values than the limit"),
    "merges": ({"scheduler_hints": MERGES}, "more values than the limit"),
    "product": (
        {"instances": "w-[1:5000]", "security_group_rules": [{"protocol": "tcp", "port": n + 1} for n in range(2000)]},
        "the limit for one task is 250000",
    ),
}
ENCODED = base64.b64encode(b"#cloud-config\n").decode()
# As it was typed, what the refusal says, and the spelling for the literal meaning.
SLIPS = {
    "path": ({"user_data": "cloud-init.yml"}, "{literal: TEXT}", {"user_data": {"literal": "cloud-init.yml"}}),
    "base64": ({"user_data": ENCODED}, "encoded twice", {"user_data": {"literal": ENCODED}}),
    "template": ({"user_data_template": "#!${name}"}, "give it as user_data", {"user_data": "#!${name}"}),
    "braces": ({"name": "db-{1..3}"}, "write 'db-[{]1..3}'", {"name": "db-[{]1..3}"}),
    "seconds": ({"expires_in": 4}, "4s if you mean seconds", {"expires_in": "4s"}),
}
SPACED = {"motd": "one\ntwo\n", "prompt": "$ ", "indent": "  "}


@pytest.mark.parametrize(("options", "words"), REFUSED.values(), ids=REFUSED)
def test_a_slip_is_refused_with_what_was_probably_meant(shop, run_module, options, words):
    result = run_module("instance_with_ports", shop.args(**options), prelude=BOUNDED, check_mode=True)
    assert result.failed and words in result.msg and len(result.msg) < 400


@pytest.mark.parametrize(("typed", "words", "literal"), SLIPS.values(), ids=SLIPS)
def test_a_recognised_slip_is_refused_with_a_spelling_that_works(shop, typed, words, literal):
    for check_mode in (True, False):
        assert not shop.refused(words, check_mode=check_mode, **typed).requests
    assert shop.present(check_mode=True, **literal).ok().changed


def test_free_text_is_stored_as_given(cloud, shop):
    port = {"network": "app", "extra_dhcp_opts": [{"opt_name": "bootfile-name", "opt_value": " a b "}]}
    rule = {"protocol": "tcp", "port": 22, "description": "ssh\nfor all\n"}
    shop.converge(metadata=SPACED, description=" front \n", ports=[port], security_group_rules=[rule])
    [server], [port], [group] = cloud.servers(), cloud.ports(), cloud.security_groups()
    assert server["metadata"].items() >= SPACED.items() and server["description"] == " front "
    assert port["extra_dhcp_opts"][0]["opt_value"] == " a b "
    assert rule["description"] in [rule["description"] for rule in group["security_group_rules"]]
    shop.refused("description: holds '\\n'", description="one\ntwo")


def test_what_an_earlier_release_took_literally_is_kept_edited_and_removed(cloud, shop, modules_of):
    before = cloud.snapshot()
    typed = {"name": "db-{1..3}", "user_data": "cloud-init.yml", "metadata": SPACED}
    server_id = modules_of("d4822fe")(MODULE, shop.args(**typed)).ok()["instance"]["id"]
    literal = SLIPS["braces"][2] | SLIPS["path"][2]
    trimmed = {key: value.strip() for key, value in SPACED.items()}
    assert not shop.present(**literal, metadata=trimmed, on_drift="fail").ok().writes

    shop.converge(**literal, metadata=SPACED, on_drift="fail")

    [server] = cloud.servers(id=server_id, name="db-{1..3}")
    assert server["metadata"].items() >= SPACED.items()
    assert "a range is written [1:3]" in shop.absent(name="db-{1..3}").msg
    shop.tear_down(name=literal["name"])
    assert cloud.snapshot() == before


def test_a_host_with_braces_in_its_name_needs_that_spelling_too(run_playbook, tmp_path):
    def planned(**own):
        settings = {f"portkeeper_instance_{key}": value for key, value in (SMALL | own).items()}
        hosts = {"db-{1..3}": {"portkeeper_deployment": "shop", **settings}}
        (inventory := tmp_path / "hosts.json").write_text(json.dumps({"all": {"hosts": hosts}}))
        return run_playbook("provision_hosts", None, f"--inventory={inventory}", "--check")

    refused = planned()
    assert refused.failed and "db-[{]1..3}" in refused.stdout and not refused.requests
    assert "db-{1..3}-app" in planned(name="db-[{]1..3}").ok().stdout


def test_a_count_of_zero_is_no_instance(shop):
    result = shop.present(check_mode=True, instances=["etcd-[1:0]", "web-1"]).ok()
    assert names(result["instances"]) == ["web-1"] and not result.warnings
    shop.refused("runs backwards", instances=["etcd-[2:1]"])


def test_a_mistyped_teardown_says_what_there_is(shop):
    shop.present().ok()
    assert warned(shop.absent(name="wbe-1").ok(), "shop has web-1", "did you mean web-1?")
    for scope in ({}, {"prune": True}, {"expired": True}):
        assert warned(shop.absent(deployment="shpo", **scope).ok(), "the project has shop")


def test_a_deployment_need_not_be_a_regular_expression(cloud, shop, run_module):
    before = cloud.snapshot()
    shop.converge(deployment="*shop(", managed_security_groups=["web"])
    assert not run_module("orphan_port_cleanup", {"deployment": "*shop(", "instances": "web-1"}).ok().warnings
    shop.absent(deployment="*shop(").ok()
    assert cloud.snapshot() == before


@pytest.mark.thorough
def test_the_demo_runs_in_a_clone_whose_path_has_a_space(lab, tmp_path):
    clone = copy_of_the_work_tree(tmp_path / "my projects/portkeeper")
    done = subprocess.run(
        ["make", "demo"], cwd=clone, stdin=subprocess.DEVNULL, capture_output=True, text=True, check=False
    )
    assert "Every check held." in done.stdout, done.stdout + done.stderr
