import pytest

from tests.integration.infrastructure.helpers import KEY, V4, V6
from tests.unit.module_utils.options.test_members import read

PRIVATE = "-----BEGIN OPENSSH PRIVATE KEY-----\nc2VjcmV0\n-----END OPENSSH PRIVATE KEY-----\n"


def problems(**values):
    return "\n".join(read(name="a", **values)[1].problems)


def pool(start, end):
    return {"start": f"10.7.0.{start}", "end": f"10.7.0.{end}"}


@pytest.mark.parametrize(
    ("subnets", "message"),
    [
        ([V4 | {"cidr": "10.7.0.0/33"}], "is not a CIDR"),
        ([V4 | {"cidr": "10.7.0.0"}], "lacks the length"),
        ([V4 | {"cidr": "10.7.0.5/24"}], "its network is 10.7.0.0/24"),
        ([V4 | {"cidr": "10.7.0.0/31"}], "too small for DHCP"),
        ([V4, {"name": "b", "cidr": "10.7.0.128/25"}], "10.7.0.0/24 overlaps 10.7.0.128/25"),
        ([V4, V4 | {"cidr": "10.8.0.0/24"}], "two subnets are called"),
        ([{"name": "a"}], "give this or subnet_pool"),
        ([V4 | {"prefix_length": 24}], "needs subnet_pool"),
        ([V4 | {"gateway_ip": "10.8.0.1"}], "is outside"),
        ([V4 | {"gateway_ip": "10.7.0.255"}], "is outside"),
        ([V4 | {"gateway_ip": "2001:db8::1"}], "is outside"),
        ([V4 | {"allocation_pools": [{"start": "10.7.0.5", "end": "10.7.1.5"}]}], "is outside"),
        ([V4 | {"allocation_pools": [pool(9, 5)]}], "runs backwards"),
        ([V4 | {"allocation_pools": [pool(1, 5)]}], "holds the gateway"),
        ([V4 | {"allocation_pools": [pool(2, 20), pool(10, 30)]}], "overlaps another"),
        ([V4 | {"dns_nameservers": ["dns.example.org"]}], "dns_nameservers"),
        ([V4 | {"host_routes": [{"destination": "::/0", "nexthop": "10.7.0.1"}]}], "is not IPv6"),
        ([V4 | {"ipv6_ra_mode": "slaac"}], "needs an IPv6 subnet"),
        ([V6 | {"cidr": "2001:db8::/48"}], "needs a /64"),
        ([V6 | {"ipv6_ra_mode": "dhcpv6-stateful"}], "have to be the same"),
    ],
)
def test_a_mistake_in_a_subnet_is_named(subnets, message):
    assert message in problems(managed_networks=[{"name": "n", "subnets": subnets}])


@pytest.mark.parametrize(
    "key", [PRIVATE, "c2VjcmV0", "PuTTY-User-Key-File-3: ssh-rsa\nc2VjcmV0", f"{KEY}\nc2VjcmV0", ["c2VjcmV0"]]
)
def test_what_is_no_public_key_is_refused_and_never_quoted(key):
    for entry in ({"name": "k", "public_key": key}, key if key == PRIVATE else {"name": "k", "private_key": key}):
        said = problems(managed_key_pairs=[entry])
        assert said and "c2VjcmV0" not in said


def test_a_policy_is_one_of_novas():
    assert not problems(managed_server_groups=[{"name": "g", "policy": "Anti_Affinity", "max_server_per_host": "2"}])
    assert "must be one of affinity" in problems(managed_server_groups=[{"name": "g", "policy": "spread"}])
    assert "needs policy: anti" in problems(
        managed_server_groups=[{"name": "g", "policy": "affinity", "max_server_per_host": 2}]
    )
