"""dns_records: a name follows its address, goes before it, and has one owner."""

import pytest

from tests.support import faults

from .helpers import names

PINNED = {"network": "app", "ip_address": "10.10.1.245"}


def test_a_name_follows_the_address(cloud, shop, zone, watcher):
    records = [{"zone": zone.upper() + "."}, {"zone": zone, "name": f"In.{zone}.", "address": "primary", "ttl": "5m"}]
    first = shop.converge(dns_records=records)["instance"]
    ids = [one["id"] for one in cloud.own("record_set")]
    public = shop.converge(dns_records=records, floating_ip="public")["instance"]
    assert names(cloud) == {("web-1", "A"): [public["access_ip"]], ("in", "A"): [first["primary_ip"]]}
    assert [one["ttl"] for one in cloud.own("record_set")] == [300, None]

    other = shop.converge(dns_records=records, floating_ip=False, ports=["db"])["instance"]
    assert [*names(cloud).values()] == [[other["primary_ip"]]] * 2
    assert [one["id"] for one in cloud.own("record_set")] == ids
    shop.converge(dns_records=records, ports=[{"network": "db", "ip_address": "10.20.0.245"}])
    assert [*names(cloud).values()] == [["10.20.0.245"]] * 2
    shop.refused("dns_records: is empty text", dns_records="", ports=["db"])
    shop.converge(ports=["db"])
    assert not names(cloud)


def test_both_types_the_zone_itself_and_a_wildcard(cloud, shop, zone):
    cloud.create_network("dual", {"dual-v4": "10.9.0.0/24", "dual-v6": "2001:db8:9::/64"})
    records = [{"zone": zone, "name": "@", "type": "both"}, {"zone": zone, "name": "*.apps", "type": "aaaa"}]
    [port] = shop.converge(dns_records=records, ports=["dual"])["instance"]["ports"]
    apex = zone + "."
    assert names(cloud) == {
        (apex, "A"): [port["ipv4"]],
        (apex, "AAAA"): [port["ipv6"]],
        ("*.apps", "AAAA"): [port["ipv6"]],
    }
    only_v6 = shop.converge(name="six", dns_records=[zone], ports=[{"subnet": "dual-v6"}])["instance"]
    assert names(cloud)["six", "AAAA"] == [only_v6["primary_ip"]]
    shop.refused(
        "needs an IPv6 address",
        name="four",
        dns_records=[{"zone": zone, "type": "AAAA"}],
        ports=[{"subnet": "dual-v4"}],
    )


def test_a_managed_ports_name_goes_with_it_and_holds_an_instances(cloud, shop, zone, watcher):
    vip = {"name": "vip", "network": "app", "floating_ip": "public", "dns_records": [zone]}
    [port] = shop.converge(instances=[], managed_ports=[vip])["managed_ports"]
    assert names(cloud) == {("vip", "A"): [port["floating_ip"]]}
    user = {"ports": [{"existing": "vip"}], "dns_records": [zone]}
    shop.converge(**user)
    assert names(cloud)["web-1", "A"] == [port["floating_ip"]]
    shop.refused("names an address that would be given up", **user, managed_ports=[vip | {"floating_ip": False}])

    shop.converge(managed_ports=[], prune=True, dns_records=[zone], max_deletions=1)
    assert [*names(cloud)] == [("web-1", "A")] and not cloud.floating_ips()

    shop.converge(instances=[], managed_ports=[vip])
    # Its tag leads to the record, although no task declares one any more.
    shop.converge(instances=[], managed_ports=[{"name": "vip", "network": "app", "floating_ip": False}])
    assert [*names(cloud)] == [("web-1", "A")]


def test_a_name_that_is_not_ours_is_never_overwritten(cloud, shop, zone):
    [created] = cloud.own("zone")
    cloud.create_record_set(created, "web-1", "192.0.2.1")
    cloud.create_record_set(created, "alias", "example.org.", type="CNAME")
    cloud.create_record_set(created, "text", '"kept"', type="TXT")
    shop.refused("exists and is not ours; adopt: all takes it over", dns_records=[zone])
    shop.refused("adoption changes no record", dns_records=[zone], adopt="all")
    shop.refused("of type CNAME, exists and is not ours", dns_records=[{"zone": zone, "name": "alias"}])
    named = {"dns_records": [{"zone": zone, "name": "text"}]}
    shop.present(**named).ok()
    shop.refused("belongs to instance web-1 of shop", **named, name="web-2")
    shop.refused("is given more than once", **named, instances="web-[1:2]")
    [ours] = [one for one in cloud.own("record_set") if one["description"]]
    cloud.create_record_set(created, "copy", *ours["records"], description=ours["description"])
    shop.tear_down(prune=True)
    assert sorted(names(cloud)) == [("alias", "CNAME"), ("copy", "A"), ("text", "TXT"), ("web-1", "A")]


def test_a_failed_run_sets_a_name_back_and_keeps_an_address_that_it_cannot(cloud, shop, proxy, zone, watcher):
    shop.present(dns_records=[zone]).ok()
    before = names(cloud)
    for change in ({"floating_ip": "public"}, {"ports": [PINNED]}):
        proxy.on("POST /zones/*", faults.refuse(403))
        assert shop.present(dns_records=[zone, {"zone": zone, "name": "more"}], **change).failed
        assert names(cloud) == before and not cloud.floating_ips()

    proxy.on("POST /zones/*", faults.refuse(403))
    proxy.on("PUT /zones/*", faults.refuse(403), nth=2)
    result = shop.present(dns_records=[zone, {"zone": zone, "name": "more"}], floating_ip="public")
    assert "a change could not be undone" in result.msg
    assert names(cloud)["web-1", "A"] == [cloud.floating_ips()[0]["floating_ip_address"]]
    shop.absent().ok()


def test_a_teardown_that_cannot_remove_the_name_releases_nothing(cloud, shop, proxy, zone):
    shop.present(dns_records=[zone], floating_ip="public").ok()
    before = cloud.snapshot()
    for request in ("designate GET *", "designate DELETE *"):
        proxy.on(request, faults.refuse(403), times=None)
        assert shop.absent(prune=True).failed and cloud.snapshot() == before
        proxy.clear()


@pytest.mark.parametrize(
    ("record", "words"),
    [
        ({"zone": "example.org"}, "there is no zone 'example.org'"),
        ({"name": "shop.example.org"}, "is outside the zone"),
        ({"name": "a b"}, "is not a DNS name"),
        ({"name": ""}, "name: must not be empty"),
        ({"type": "MX"}, "must be one of A, AAAA, both"),
        ({"zone": "test", "name": "a.ZONE"}, "there is no zone 'test'"),
    ],
)
def test_a_mistake_is_refused_before_any_write(shop, zone, record, words):
    shop.refused(
        words, dns_records=[{"zone": zone} | {key: value.replace("ZONE", zone) for key, value in record.items()}]
    )


def test_what_does_not_fit_is_refused_before_any_write(cloud, shop, zone):
    shop.refused("needs a name, since its owner's will not do", name="web 1", dns_records=[zone])
    shop.refused("too short for our mark", name="w" * 150, dns_records=[{"zone": zone, "name": "w"}])
    cloud.set_quota(zone_recordsets=3)
    shop.refused(f"the quota for record sets in {zone} is too low: 2 of 3", instances="web-[1:2]", dns_records=[zone])
