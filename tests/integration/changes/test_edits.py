from tests.support import faults

VIP = {"name": "vip", "network": "app"}


def test_a_ports_dhcp_options_domain_and_state_change_in_place(cloud, shop, proxy):
    def declared(*options, **fields):
        listed = [{"opt_name": name, "opt_value": value} for name, value in options]
        return {"instances": [], "managed_ports": [VIP | {"extra_dhcp_opts": listed, **fields}]}

    def found():
        [port] = cloud.ports()
        options = sorted((option["opt_name"], option["opt_value"]) for option in port["extra_dhcp_opts"])
        return options, port["dns_domain"], port["admin_state_up"]

    shop.converge(**declared(("mtu", 1400), ("router", "10.10.0.9"), dns_domain="Example.org", admin_state_up=False))
    first = found()
    assert first == ([("mtu", "1400"), ("router", "10.10.0.9")], "example.org.", False)
    second = declared(("mtu", 9000), ("ntp-server", "10.10.0.8"), dns_domain=False, admin_state_up=True, tags=["a"])
    proxy.on("PUT /ports/*/tags", faults.refuse(403))
    assert shop.present(**second).failed and found() == first
    shop.converge(**second)
    assert found() == ([("mtu", "9000"), ("ntp-server", "10.10.0.8")], "", True)


def test_a_group_changes_its_statefulness_while_no_port_uses_it(cloud, shop):
    def declared(stateful, groups=()):
        port = VIP | {"security_groups": list(groups)}
        return {
            "instances": [],
            "managed_ports": [port],
            "managed_security_groups": [{"name": "web", "stateful": stateful}],
        }

    shop.converge(**declared(False))
    assert not cloud.security_groups()[0]["stateful"]
    shop.converge(**declared(True, ["web"]))
    assert cloud.security_groups()[0]["stateful"]
    shop.refused("stateful cannot change while port vip", **declared(False, ["web"]))


def test_only_the_tags_that_we_set_come_off_what_is_shared(cloud, shop):
    def declared(tags):
        return {
            "instances": [],
            "managed_ports": [VIP | {"tags": tags}],
            "managed_security_groups": [{"name": "web", "tags": tags}],
        }

    def found():
        records = (*cloud.ports(), *cloud.security_groups())
        return [sorted(tag for tag in record["tags"] if not tag.startswith("portkeeper:")) for record in records]

    shop.converge(**declared(list("abcdefg")))
    for path, [record] in (("ports", cloud.ports()), ("security-groups", cloud.security_groups())):
        cloud.request("PUT", "neutron", f"/{path}/{record['id']}/tags/theirs")
    assert not shop.present(**declared(None)).ok().writes
    shop.converge(**declared(["b", "z"]))
    assert found() == [["b", "theirs", "z"]] * 2
    shop.converge(**declared([]))
    assert found() == [["theirs"]] * 2
