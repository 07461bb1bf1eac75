from dataclasses import replace

from hypothesis import given
from hypothesis import strategies as st

from ansible_collections.portkeeper.openstack.plugins.module_utils._kinds.port.matching import (
    leading_address,
    match_ports,
)
from ansible_collections.portkeeper.openstack.plugins.module_utils._kinds.port.record import (
    FixedIp,
    FixedIpSpec,
    Port,
    PortSpec,
)
from ansible_collections.portkeeper.openstack.plugins.module_utils._kinds.security_group.record import Rule
from ansible_collections.portkeeper.openstack.plugins.module_utils._kinds.security_group.rules import (
    difference,
    meaning,
)


def made_from(spec, number):
    subnet = spec.fixed_ips[0].subnet if spec.fixed_ips else "a"
    fixed_ips = (FixedIp(subnet, f"10.0.0.{number}"),)
    return Port(id=spec.ref, name=spec.name or "unnamed", network_id=spec.network, fixed_ips=fixed_ips)


def matched_ids(declared, ports):
    unnamed = {port.id for port in ports if port.name == "unnamed"}
    return {ref: port.id for ref, port in match_ports(declared, ports, unnamed).items()}


@st.composite
def declarations(draw):
    subnets = st.sampled_from([None, (FixedIpSpec("a"),), (FixedIpSpec("b"),)])
    shapes = draw(st.lists(st.tuples(st.sampled_from("mn"), st.booleans(), subnets), min_size=1, max_size=6))
    return [
        PortSpec(f"p{n}", name=f"name-{n}" if named else None, network=network, fixed_ips=fixed_ips)
        for n, (network, named, fixed_ips) in enumerate(shapes)
    ]


@given(declarations())
def test_an_unchanged_declaration_matches_each_port_to_its_own_entry(declared):
    ports = [made_from(spec, number) for number, spec in enumerate(declared)]
    assert matched_ids(declared, ports) == {spec.ref: spec.ref for spec in declared}


@given(declarations(), st.integers(0, 6), st.sampled_from(["m", "other"]))
def test_inserting_a_port_that_can_be_told_apart_moves_no_other(declared, position, network):
    ports = [made_from(spec, number) for number, spec in enumerate(declared)]
    new = PortSpec("new", network=network, fixed_ips=(FixedIpSpec("c"),))
    edited = [*declared[:position], new, *declared[position:]]
    assert matched_ids(edited, ports) == {spec.ref: spec.ref for spec in declared}


def test_a_port_inserted_before_the_primary_one_does_not_take_its_address():
    primary = PortSpec("primary", network="n", fixed_ips=(FixedIpSpec("a"),))
    port = made_from(primary, 1)
    assert match_ports([PortSpec("new", network="n"), primary], [port], {port.id}, ("primary", port.id)) == {
        "primary": port
    }


def test_a_renamed_port_stays_unless_another_mac_address_is_given():
    port = Port(id="old", name="a", network_id="n", fixed_ips=(FixedIp("s", "10.0.0.5"),))
    assert matched_ids([PortSpec("p", name="b", network="n")], [port]) == {"p": "old"}
    assert matched_ids([PortSpec("p", name="b", network="n", mac_address="fa:16:3e:00:00:01")], [port]) == {}
    pinned = PortSpec("p", name="b", network="n", fixed_ips=(FixedIpSpec("s", "10.0.0.5"),))
    assert matched_ids([pinned], [port]) == {"p": "old"}


ADDRESSES = [
    FixedIp("v6", "2001:db8::1"),
    FixedIp("a", "10.0.0.10"),
    FixedIp("a", "10.0.0.9"),
    FixedIp("b", "10.0.1.1"),
]


@given(st.permutations(ADDRESSES))
def test_the_leading_address_does_not_depend_on_the_order_of_a_reply(addresses):
    port = Port(id="p", fixed_ips=tuple(addresses))
    assert leading_address(port) == "10.0.0.9"
    assert leading_address(port, recorded="10.0.0.10") == "10.0.0.10"
    assert leading_address(port, [FixedIpSpec("a")], recorded="10.0.0.10") == "10.0.0.10"
    assert leading_address(port, [FixedIpSpec("v6"), FixedIpSpec("b"), FixedIpSpec("a")]) == "10.0.1.1"
    assert leading_address(port, [FixedIpSpec("v6")]) == "2001:db8::1"


rules = st.builds(
    Rule,
    direction=st.sampled_from(["ingress", "egress"]),
    protocol=st.sampled_from([None, "tcp", "6", "udp"]),
    remote_ip_prefix=st.sampled_from([None, "0.0.0.0/0", "10.0.0.0/8", "10.1.2.3/8"]),
)


@given(st.lists(rules), st.lists(rules), st.lists(rules))
def test_applying_a_difference_of_rules_leaves_none(present, wanted, tolerated):
    add, remove = difference(present, wanted, tolerated)
    after = [*(rule for rule in present if rule not in remove), *add]
    assert difference(after, wanted, tolerated) == ([], [])
    assert len({meaning(rule) for rule in add}) == len(add)
    assert not {meaning(rule) for rule in remove} & {meaning(rule) for rule in (*wanted, *tolerated)}


def test_twin_rules_stay_while_declared_and_go_together():
    declared = Rule(direction="ingress", protocol="tcp", port_range_min=443, port_range_max=443)
    twins = [replace(declared, id=name) for name in ("first", "second")]
    assert difference(twins, [declared], []) == ([], [])
    assert difference(twins, [], []) == ([], twins)
