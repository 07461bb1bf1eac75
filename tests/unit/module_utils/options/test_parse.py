import json

import pytest

from ansible_collections.portkeeper.openstack.plugins.module_utils._base.errors import InputError
from ansible_collections.portkeeper.openstack.plugins.module_utils._options.task import parse
from ansible_collections.portkeeper.openstack.plugins.module_utils._schema.option import Options
from ansible_collections.portkeeper.openstack.plugins.module_utils._schema.values import duration

BASE = {"deployment": "shop", "image": "debian", "flavor": "small", "ports": ["app"]}


def read(**values):
    options = Options({**BASE, **values})
    request = parse(options)
    options.raise_problems()
    return request


def mistake(**values):
    with pytest.raises(InputError) as caught:
        read(**values)
    return str(caught.value)


@pytest.mark.parametrize(
    "instances",
    [
        ["web-1", "web-2"],
        [{"name": " web-1 "}, "web-2"],
        "web-[1:2]",
        "web-1,web-2",
        " web-1 ,\u00a0web-2, ",
        "web-1\r\nweb-2\r\n\r\n",
        "- web-1\n- name: web-2\n",
        "[web-1, web-2]",
        '"web-1", "web-2"',
        "# fleet\nweb-1 # front\nweb-2",
        "---\nweb-1\nweb-2",
        "# fleet\n- web-1\n- web-2",
        '[\n\t"web-1",\n\t"web-2"\n]',
        "['web-1', 'web-2']",
        '[{"name": "web-1", "flavor": null}, {"name": "web-2", "flavor": ""}]',
    ],
)
def test_a_list_reads_the_same_however_it_is_typed(instances):
    assert read(instances=instances) == read(instances=["web-1", "web-2"])


@pytest.mark.parametrize(
    ("pattern", "names"),
    [
        ("w-[08:10]", ["w-08", "w-09", "w-10"]),
        ("[0:4:2]-w", ["0-w", "2-w", "4-w"]),
        ("r[a:b]n[1:2]", ["ran1", "ran2", "rbn1", "rbn2"]),
        ("a.b+c", ["a.b+c"]),
    ],
)
def test_ranges_expand_as_in_an_inventory(pattern, names):
    assert read(instances=pattern).names == names


def test_survey_text_reads_like_typed_values():
    typed = read(
        name="a",
        prune=True,
        expires_in=300,
        security_group_rules=[{"protocol": "tcp", "port_range_min": 8000, "port_range_max": 8100}],
        ports=[{"network": "app", "mac_address": "52:54:00:12:34:56"}],
        metadata={"version": "1.10", "debug": "no"},
    )
    assert typed == read(
        name=" a ",
        prune=" True",
        expires_in="5m",
        key_name="",
        on_failure=" ",
        security_group_rules="- {protocol: TCP, port: 8000-8100}",
        ports="network: app\nmac_address: 52:54:00:12:34:56",
        metadata="{version: 1.10, debug: no}",
    )


def test_cloud_config_given_as_text_keeps_its_booleans_and_numbers():
    typed = {"user_data": {"users": [{"lock_passwd": False, "uid": 1001, "name": "1001", "shell": "/bin/sh"}]}}
    written = "user_data: {users: [{lock_passwd: false, uid: 1001, name: '1001', shell: /bin/sh}]}"
    assert read(name="a", defaults=written) == read(name="a", defaults=typed)


def test_an_entry_replaces_a_default_whole_but_metadata_merges():
    defaults = {"tags": ["d"], "flavor": "tiny", "metadata": {"a": "0", "c": "3"}}
    request = read(
        defaults=defaults, metadata={"a": "1"}, instances=["x", {"name": "y", "tags": [], "metadata": {"b": 2}}]
    )
    assert [(item.flavor, item.tags, item.metadata) for item in request.instances] == [
        ("small", ("d",), {"a": "1", "c": "3"}),
        ("small", (), {"a": "1", "b": "2", "c": "3"}),
    ]


@pytest.mark.parametrize(
    ("values", "message"),
    [
        ({"name": ""}, "name: must not be empty"),
        ({"name": 1.1}, "name: YAML read this as 1.1"),
        ({"name": "a,b"}, "looks like several names"),
        ({"name": "w-[3:1]"}, "runs backwards"),
        ({"name": "w-[1:0]-[1:999999999]"}, "more names than the limit"),
        ({"name": "a", "defaults": "protect: !!bool maybe"}, "does not fit its YAML tag"),
        ({"name": "a", "state": ["absent"], "prune_except": "b"}, "state: must be one of"),
        ({"state": " Absent", "prune": True, "prune_except": "b"}, "prune_except: needs state: present"),
        ({"name": "w-[1-3]"}, "malformed range"),
        ({"name": "x" * 191}, "the limit is 190"),
        ({"instances": "web-1 web-2"}, "may be one name or several"),
        ({"instances": "web-[1:2] db-1"}, "may be one name or several"),
        ({"name": "a", "managed_ports": "# none yet"}, "holds only a comment"),
        ({"name": "a", "expires_in": "9999999d"}, "beyond the limit of 3650d"),
        ({"instances": ["a", ""]}, "instances[1].name: is required"),
        ({"instances": ["w-[1:3]", "w-2"]}, "'w-2' is listed more than once"),
        ({"instances": [{"name": "a", "flavour": "x"}]}, "instance a: flavour: unknown option; did you mean flavor?"),
        ({"instances": "- name: a\n user_data: [secret"}, "is not valid YAML or JSON at line 2"),
        ({"instances": "name: a\nname: b"}, "repeats the key name"),
        ({"name": "a", "instances": ["b"]}, "name: cannot be combined with instances"),
        ({"name": "a", "deployment": "feature/x"}, "deployment: 'feature/x' must not hold"),
        ({"name": "a", "image": None}, "instance a: image: is required"),
        ({"name": "a", "ports": []}, "instance a: ports: needs at least one port"),
        ({"name": "a", "ports": [{"name": "p"}]}, "ports[0].network: is required"),
        ({"name": "a", "ports": [{"network": "n", "mac_address": 41135085296}]}, "put it in quotes"),
        ({"name": "a", "ports": [{"network": "n", "ip_address": "10.0.0.256"}]}, "ports[0].ip_address: '10.0.0.256'"),
        ({"name": "a", "ports": [{"existing": "p", "tags": ["x"]}]}, "ports[0].tags: cannot be combined with existing"),
        ({"name": "a", "ports": [{"network": "n", "floating_ip": True}]}, "must say where from"),
        (
            {"name": "a", "ports": [{"network": "n", "port_security_enabled": False, "security_groups": ["g"]}]},
            "cannot be false while security groups",
        ),
        ({"name": "a", "tags": ["portkeeper:other"]}, "begin with portkeeper:"),
        ({"name": "a", "metadata": {"portkeeper:mark": "x"}}, "not begin with portkeeper:"),
        ({"name": "a", "volumes": [{"name": "boot", "size": 1}]}, "is the name of boot_volume"),
        ({"name": "a", "expires_in": "-1h"}, "is not a duration"),
    ],
)
def test_a_mistake_names_its_option_and_cause(values, message):
    assert message in mistake(**values)
    assert "secret" not in mistake(**values)


@pytest.mark.parametrize(
    ("rule", "message"),
    [
        ({"port": 22}, "needs a protocol"),
        ({"protocol": "tpc"}, "is not a protocol"),
        ({"protocol": "tcp", "port": "22 80"}, "must be one port"),
        ({"protocol": "tcp", "port": []}, "port: must not be empty"),
        ({"remote_ip_prefix": []}, "remote_ip_prefix: must not be empty"),
        ({"remote_ip_prefix": ["10.0.0.0/8", ""]}, "remote_ip_prefix: must not be empty"),
        ({"protocol": "tcp", "port": "90-80"}, "lowest first"),
        ({"protocol": "tcp", "port": 0}, "from 1 to 65535"),
        ({"protocol": "tcp", "port": ""}, "port: must not be empty"),
        ({"protocol": "icmp", "port": 8}, "ICMP has no ports"),
        ({"remote_ip_prefix": ""}, "remote_ip_prefix: must not be empty"),
        ({"remote_ip_prefix": None}, "remote_ip_prefix: has no value; give it one, or leave it out to allow every"),
        ({"remote_group": None}, "remote_group: has no value"),
        ({"protocol": None}, "protocol: has no value"),
        ({"protocol": "tcp", "port": None}, "port: has no value"),
        ({"protocol": "tcp", "port_range_min": None, "port_range_max": None}, "port_range_min: has no value"),
        ({"protocol": "tcp", "port_range_min": "", "port_range_max": ""}, "port_range_min: must not be empty"),
        ({"remote_ip_prefix": "10.0.0.0/33"}, "does not appear to be"),
        ({"remote_ip_prefix": "::/0", "ethertype": "IPv4"}, "is IPv4, but"),
        ({"remote_ip_prefix": "10.0.0.0/8", "remote_group": "g"}, "write two rules"),
        ({"direction": "in"}, "one of ingress, egress"),
        ("ssh", "must be a mapping"),
    ],
)
def test_a_malformed_rule_is_refused(rule, message):
    assert message in mistake(name="a", security_group_rules=[rule])


def test_null_beside_a_value_that_narrows_a_rule_is_as_left_out():
    narrow = {"protocol": "tcp", "port": 22, "remote_group": "admins"}
    nulls = {"port_range_min": None, "remote_ip_prefix": None}
    assert read(name="a", security_group_rules=[narrow | nulls]) == read(name="a", security_group_rules=[narrow])


@pytest.mark.parametrize(
    "values",
    [
        {"state": "absent"},
        {"state": "absent", "name": ""},
        {"state": "absent", "instances": " "},
        {"state": "absent", "name": "a", "deployment": ""},
        {"state": "absent", "prune": True, "deployment": None},
        {"state": "absent", "prune": True, "name": ""},
        {"state": "absent", "prune": True, "instances": []},
        {"state": "absent", "expired": True, "instances": ""},
        {"state": "absent", "expired": True, "prune": True},
        {"state": "", "name": "a"},
        {"expired": True, "name": "a"},
        {"prune": True, "instances": []},
        {"prune": True, "instances": "", "managed_ports": []},
        {"prune": True, "instances": ","},
    ],
)
def test_nothing_empty_or_missing_ever_means_all(values):
    assert mistake(**values)


def test_teardown_passes_over_what_is_no_name_or_safeguard():
    request = read(state="absent", instances=[{"name": "a", "ports": "[", "flavour": 1.5}], managed_ports=[{}])
    assert request.names == ["a"]


@pytest.mark.parametrize(
    ("at_limit", "beyond", "limit"),
    [
        ({"instances": "w-[1:5000]"}, {"instances": "w-[1:999999999]"}, 5000),
        ({"instances": ["w-[1:4999]", "x"]}, {"instances": ["w-[1:5000]", "x"]}, 5000),
        ({"name": "a", "ports": ["n"] * 64}, {"name": "a", "ports": ["n"] * 65}, 64),
        ({"name": "a", "security_group_rules": [{}] * 2000}, {"name": "a", "security_group_rules": [{}] * 2001}, 2000),
        ({"name": "a", "user_data": "x" * 49149}, {"name": "a", "user_data": "x" * 49150}, 49149),
    ],
)
def test_limits_are_reachable_and_named_beyond(at_limit, beyond, limit):
    assert read(**at_limit).instances
    assert str(limit) in mistake(**beyond)


@pytest.mark.parametrize(
    ("written", "seconds"), [(0, 0), ("300", 300), ("1.5h", 5400), ("1h 30m", 5400), ("2 Days", 172800)]
)
def test_durations(written, seconds):
    assert duration(written) == seconds


@pytest.mark.parametrize("state", ["present", "absent"])
@pytest.mark.parametrize(
    ("values", "message"),
    [
        *(({"max_deletions": wrong}, "max_deletions: must") for wrong in ("", " ", -1, "none", False, 1.5, "1,000")),
        *(({"limit": wrong}, "limit: ") for wrong in ("", [], ",", "# all", False, "b", "a, b*", "a-[1:0]", {"a": 1})),
        *(({"protect": wrong}, "protect: must") for wrong in ("", "ture", 2, [True])),
        ({"unprotect": "*"}, "takes exact names"),
        ({"unprotect": True}, "unprotect: YAML read this as True"),
        ({"defaults": {"protekt": True}}, "did you mean protect?"),
        ({"volumes": [{"name": "data", "size": 1, "keep": "always"}]}, "keep: must be true or false"),
        ({"volumes": [{"name": "data", "size": 1, "kept": True, "kep": True}]}, "did you mean keep?"),
        ({"defaults": {"volume": [{"name": "data", "keep": True}]}}, "did you mean volumes?"),
        ({"volumes": "[{name: data"}, "volumes: is not valid YAML"),
    ],
)
def test_a_wrong_guard_is_an_error_and_never_off(state, values, message):
    assert message in mistake(state=state, name="a", **values)


@pytest.mark.parametrize(
    "values",
    [
        {"ignore_changes": "security_group"},
        {"ignore_changes": ""},
        {"ignore_changes": True},
        {"ports": [{"network": "app", "ignore_changes": ["image"]}]},
        {"managed_security_groups": [{"name": "web", "ignore_changes": ["all"]}]},
    ],
)
def test_only_an_option_can_be_ignored(values):
    assert "ignore_changes: " in mistake(name="a", **values)


def test_a_surveys_defaults_leave_the_guards_as_they_are():
    assert read(name="a", limit=" * ", max_deletions="Default", unprotect="") == read(name="a")
    assert read(name="a").guards.caps_prune and not read(name="a", max_deletions="Unlimited").guards.caps_prune


def test_limit_keeps_whole_entries_and_narrows_prune():
    request = read(instances=["web-[1:2]", {"name": "db", "flavor": "large"}], limit="d?, web-[2:2], old-*", prune=True)
    assert [(item.name, item.flavor) for item in request.instances] == [("web-2", "small"), ("db", "large")]
    assert list(filter(request.prunes, ["web-1", "web-3", "old-1", "db"])) == ["old-1"] and not request.prunes_shared


def test_teardown_takes_its_vetoes_from_entries_and_defaults():
    kept = [{"name": "data", "keep": "yes", "size": "wrong"}, {"existing": "theirs"}]
    entries = [{"name": "web-[1:2]", "protect": False, "boot_volume": 10}, {"name": "db", "volumes": kept}]
    defaults = "{protect: true, boot_volume: {keep: true}}"
    guards = read(state="absent", prune=True, declared_instances=entries, defaults=defaults).guards
    assert [
        (spec.protect, [volume.name for volume in spec.all_volumes if volume.keep])
        for spec in map(guards.declared, ["web-2", "db", "unlisted"])
    ] == [(False, []), (True, ["boot", "data"]), (True, ["boot"])]


@pytest.mark.parametrize(
    "values",
    [
        {"user_data": "#!/bin/sh\n/usr/bin/true", "expires_in": "4h"},
        {"user_data": "true", "expires_in": 3600},
        {"defaults": "ports: [app] # the usual\nflavor: small #for now\nuser_data: |\n  - a #b"},
    ],
)
def test_what_only_resembles_a_slip_is_taken(values):
    assert read(name="a", **values).names == ["a"]


@pytest.mark.parametrize("given", [{"literal": "a.yml"}, "{literal: a.yml}", '{"literal": "a.yml"}'])
def test_literal_user_data_is_that_text(given):
    assert read(name="a", user_data=given).instances[0].user_data == "a.yml"


def test_a_template_of_a_files_name_is_a_slip_too():
    assert "looks like a file's name" in mistake(name="a", user_data_template="files/%{name}.yml")
    assert read(name="a", user_data_template={"literal": "%{name}.yml"}).instances[0].user_data == "a.yml"


def test_braces_stand_for_themselves_in_brackets_and_where_a_name_only_narrows():
    assert read(instances="a-[{]1..9..2}-[1:2]", limit="a-{1..9..2}-2").names == ["a-{1..9..2}-2"]
    assert "a range is written [1:9:2]" in mistake(instances=["a-{1..9..2}"])


@pytest.mark.parametrize("value", ["one\ntwo\n", " a ", "a\tb", "\N{PILE OF POO}"])
def test_metadata_is_the_same_when_it_comes_as_text(value):
    for given in ({"k": value}, json.dumps({"k": value}, indent="\t")):
        assert read(name="a", metadata=given).instances[0].metadata == {"k": value}
    assert read(name="a", metadata='{k:\t"a\tb"}').instances[0].metadata == {"k": "a\tb"}
