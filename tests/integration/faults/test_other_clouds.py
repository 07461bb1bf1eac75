"""Clouds that are older, smaller or stricter than the lab, and other ways to log in."""

import pytest

from tests.integration.cleanup import helpers as plant
from tests.integration.faults.scenarios import ABSENT, CLEANUP, ONE_PORT, SMALL, SWEEP_ALL, opening, trunked
from tests.integration.faults.world import is_empty
from tests.support import faults, quirks

NEWER_THAN_QUEENS = (
    "filter-validation",
    "fip-port-details",
    "floating-ip-port-forwarding",
    "port-security-groups-filtering",
    "rbac-security-groups",
    "security-groups-default-rules",
    "security-groups-normalized-cidr",
    "security-groups-remote-address-group",
    "stateful-security-group",
)
OPTIONAL = (
    *NEWER_THAN_QUEENS,
    *("allowed-address-pairs", "binding", "dns-integration", "port-security", "qos", "quota_details"),
    *("revision-if-match", "router", "security-group", "standard-attr-revisions", "standard-attr-tag", "trunk"),
)


def live_and_go(cloud, run, arguments):
    """Provision, find nothing to change or to clean up, and tear down."""
    instance = run(arguments).ok()["instance"]
    assert [server["id"] for server in cloud.servers(status="ACTIVE")] == [instance["id"]]
    assert not run(arguments).ok().writes
    assert not run(SWEEP_ALL, CLEANUP).ok().writes
    run(ABSENT).ok()
    assert is_empty(cloud)


@pytest.mark.thorough
def test_queens_with_shuffled_lists_in_small_pages(cloud, proxy, run):
    proxy.always(quirks.max_microversion("nova", "2.60"))
    proxy.always(quirks.max_microversion("cinder", "3.50"))
    proxy.always(quirks.hide_extensions(*NEWER_THAN_QUEENS))
    proxy.always(quirks.shuffle())
    proxy.always(quirks.small_pages(2))
    ports = [trunked(100) | {"floating_ip": "public"}, "db"]
    live_and_go(cloud, run, SMALL | {"ports": ports, "security_group_rules": opening(22), "boot_volume": 1})
    assert any("marker" in request.query for request in proxy.requests if request.matches("GET /ports"))


def test_the_least_cloud_that_will_do(cloud, proxy, run):
    proxy.always(quirks.max_microversion("nova", "2.52"))
    proxy.always(quirks.hide_extensions(*OPTIONAL))
    proxy.always(quirks.drop_service("cinder"))
    live_and_go(cloud, run, SMALL)
    assert not [request for request in proxy.requests if request.service == "cinder"]


@pytest.mark.parametrize(
    ("quirk", "options", "complaints"),
    [
        (quirks.max_microversion("nova", "2.51"), {}, ["2.51", "2.52 is needed"]),
        (quirks.hide_extensions("standard-attr-description"), {}, ["standard-attr-description"]),
        (quirks.hide_extensions("standard-attr-timestamp"), {}, ["standard-attr-timestamp"]),
        (quirks.drop_service("cinder"), {"boot_volume": 1}, ["boot_volume", "Cinder"]),
        (
            quirks.hide_extensions(*OPTIONAL),
            {
                "security_group_rules": opening(22),
                "ports": [trunked(100), {"network": "app", "floating_ip": "public"}, {"network": "db", "tags": ["a"]}],
            },
            ["security-group", "trunk", "router", "standard-attr-tag"],
        ),
    ],
    ids=["nova-2.51", "descriptions", "timestamps", "cinder", "optional-extensions"],
)
def test_what_the_cloud_lacks_is_named_before_any_write(proxy, run, quirk, options, complaints):
    proxy.always(quirk)
    result = run(SMALL | options)
    assert result.failed and not result.writes
    assert [complaint for complaint in complaints if complaint not in result.msg] == [], result.msg


def test_a_catalog_that_names_nova_s_legacy_endpoint(proxy, run):
    def name_v2(reply):
        for service in reply["token"]["catalog"]:
            for endpoint in service["endpoints"]:
                endpoint["url"] = endpoint["url"].replace("/v2.1", "/v2")

    proxy.on("POST /auth/tokens", faults.rewrite(name_v2))
    result = run(SMALL, check_mode=True).ok()
    assert {request.url_path for request in result.sent("GET /servers")} == {"/v2.1/servers"}


def test_a_volume_type_on_a_later_page_is_found(cloud, proxy, run):
    proxy.always(quirks.small_pages(1))
    volumes = [{"name": kind["name"], "size": 1, "type": kind["name"]} for kind in cloud.list("volume_type")]
    assert len(run(SMALL | {"volumes": volumes}, check_mode=True).ok().sent("GET /types")) > 1


def test_hidden_quotas_leave_it_to_the_cloud_to_refuse(cloud, run):
    cloud.set_quota(instances=0)
    result = run(SMALL, cloud=cloud.as_user("no-quotas"))
    assert result.failed and "Quota exceeded" in result.msg
    assert 403 in {request.status for request in result.sent("GET /limits")}
    assert is_empty(cloud)


def test_a_floating_ip_that_policy_keeps_is_named_and_the_rest_goes(cloud, run):
    own = plant.mark("shop/web-1")
    address = cloud.create_floating_ip(description=own)
    cloud.create_port(description=own)
    result = run(ABSENT, cloud=cloud.as_user("no-floating-ip-delete"))
    assert result.failed and address["id"] in result.msg and "403" in result.msg
    assert plant.remaining(cloud) == {address["id"]}


def test_an_application_credential(cloud, proxy, run):
    user = cloud.as_user("application-credential")
    result = run(ONE_PORT, cloud=user).ok()
    assert result.sent("POST /auth/tokens")[0].body["auth"]["identity"]["methods"] == ["application_credential"]
    assert user.auth["application_credential_secret"] not in result.output + result.log
    assert len(cloud.ports()) == 1


def test_tls_with_a_private_ca(cloud, run, tls):
    arguments, env = ONE_PORT | {"auth": tls.auth(cloud)}, {"OS_CLOUD": None, "OS_CLIENT_CONFIG_FILE": None}
    untrusted = run(arguments, env=env)
    assert untrusted.failed and "certificate verify failed" in untrusted.msg and not untrusted.requests
    run(arguments | {"ca_cert": tls.ca_file}, env=env).ok()
    assert len(cloud.ports()) == 1
    assert not run(arguments | {"validate_certs": False}, env=env).ok().changed
