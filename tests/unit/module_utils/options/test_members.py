import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from ansible_collections.portkeeper.openstack.plugins.module_utils._kinds.port.record import Port
from ansible_collections.portkeeper.openstack.plugins.module_utils._model.labels import (
    description_as_tags,
    former_description,
)
from ansible_collections.portkeeper.openstack.plugins.module_utils._options.task import parse
from ansible_collections.portkeeper.openstack.plugins.module_utils._schema.option import Options

BASE = {"deployment": "shop", "image": "i", "flavor": "f", "ports": ["app"]}


def read(**values):
    options = Options(BASE | values)
    return {spec.name: spec for spec in parse(options).instances}, options


def zones(names, **values):
    return [spec.availability_zone for spec in read(instances=names, availability_zones="a,b,c", **values)[0].values()]


def test_a_zone_follows_from_the_name_alone():
    assert zones(["web-[1:4]"]) == ["a", "b", "c", "a"] == zones(["web-[a:d]"]) == zones(["web-[01:04].example.org"])
    assert zones(["web-[3:4]"]) == ["c", "a"]
    assert zones([{"name": "web-1", "availability_zone": "z"}]) == ["z"]
    assert "leave a zone empty" in read(instances=["web-[3:9:3]"], availability_zones=["a", "b", "c"])[1].problems[0]
    specs, options = read(instances=["web-3", "web-6", "web-9"], availability_zones=["a", "b", "c"])
    assert {spec.availability_zone for spec in specs.values()} == {"c"} and not options.problems


def test_user_data_is_filled_in_for_each_member():
    specs, _ = read(
        instances=["etcd-[01:02]"], user_data_template="%{name} %{number} %{deployment} %{http_code} ${name}"
    )
    assert specs["etcd-02"].user_data == "etcd-02 2 shop %{http_code} ${name}"
    assert read(name="a", user_data="%{name}")[0]["a"].user_data == "%{name}"
    assert (
        read(name="a", user_data_template={"fqdn": "%{name}.x"})[0]["a"].user_data == '#cloud-config\n{"fqdn": "a.x"}'
    )


def test_the_instances_floating_ip_is_its_primary_ports():
    ports = ["db", {"network": "app", "primary": True}]
    entries = [
        "a",
        {"name": "b", "floating_ip": False},
        {"name": "c", "ports": [{"network": "app", "floating_ip": "other"}]},
    ]
    specs, options = read(instances=entries, ports=ports, floating_ip="public")
    found = {
        name: [port.floating_ip and port.floating_ip.network for port in spec.ports] for name, spec in specs.items()
    }
    assert found == {"a": [None, "public"], "b": [None, None], "c": ["other"]} and not options.problems


def test_lists_in_a_rule_stand_for_each_pair():
    rule = {"protocol": "tcp", "port": "80, 90-91", "remote_ip_prefix": ["10.0.0.0/8", "::1"]}
    rules = read(name="a", security_group_rules=[rule])[0]["a"].security_group_rules
    found = [(r.port_range_min, r.port_range_max, r.ethertype) for r in rules]
    assert found == [(80, 80, "IPv4"), (80, 80, "IPv6"), (90, 91, "IPv4"), (90, 91, "IPv6")]


@pytest.mark.parametrize(
    ("values", "message"),
    [
        ({"availability_zone": "a", "availability_zones": ["b"]}, "cannot be combined with availability_zone"),
        ({"user_data": "a", "user_data_template": "%{name}"}, "cannot be combined with user_data"),
        ({"user_data_template": "%{number}"}, "has no number"),
        ({"name": "a'b", "user_data_template": "%{name}"}, "nothing is quoted"),
        ({"floating_ip": "public", "ports": [{"network": "app", "floating_ip": "other"}]}, "in one place"),
        ({"floating_ip": True}, "must say where from"),
        ({"moved_from": "a"}, "is the instance itself"),
        ({"moved_from": {}}, "give this, deployment or both"),
        ({"moved_from": {"deployment": "", "name": "b"}}, "deployment: must not be empty"),
        ({"name": "a-[1:2]", "moved_from": "b"}, "can become only one instance"),
        ({"adopt": "everything"}, "or all"),
        ({"adopt": "all", "id": "web-1"}, "is not an ID"),
        ({"managed_security_groups": [{"name": "a", "cloud_name": "shop-b"}, "b"]}, "would both be 'shop-b'"),
        ({"managed_security_groups": [{"name": "a", "cloud_name": "default"}]}, "the cloud's own"),
        (
            {"security_group_rules": [{"protocol": 6, "port": [*range(1, 1002)], "remote_ip_prefix": "::1, ::2"}]},
            "2002 rules",
        ),
    ],
)
def test_a_mistake_is_named(values, message):
    assert message in "\n".join(read(**{"name": "a", **values})[1].problems)


@settings(derandomize=True, max_examples=200, deadline=None)
@given(st.text(max_size=255))
def test_any_description_comes_back_from_its_tags(description):
    tags = description_as_tags(description)
    assert all(len(tag) <= 60 and not set(tag) & set("/, ") for tag in tags)
    assert former_description(Port(id="", tags=tuple(sorted(tags)))) == description


def test_the_tags_of_a_description_are_stored_data():
    assert description_as_tags("in DNS: www, 80/443") == ["portkeeper:was.0:in%20DNS:%20www%2C%2080%2F443"]
