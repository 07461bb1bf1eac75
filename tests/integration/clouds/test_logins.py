"""Logins that are incomplete, and tokens that end in the middle of a run."""

import json
from datetime import UTC, datetime, timedelta

import pytest

from tests.integration.shop import MODULE
from tests.support import faults

UNSET = {"OS_CLOUD": None, "OS_CLIENT_CONFIG_FILE": None}


@pytest.mark.parametrize("way", ["clouds.yaml", "OS_PASSWORD", "auth"])
def test_a_login_without_a_password_says_where_one_goes(cloud, shop, run_module, tmp_path, way):
    auth, options = {key: value for key, value in cloud.auth.items() if key != "password"}, {}
    if way == "clouds.yaml":
        (config := tmp_path / "clouds.yaml").write_text(json.dumps({"clouds": {"horizon": {"auth": auth}}}))
        env = {"OS_CLOUD": "horizon", "OS_CLIENT_CONFIG_FILE": str(config)}
    elif way == "OS_PASSWORD":
        env = UNSET | {f"OS_{key.upper()}": value for key, value in auth.items()} | {"OS_PASSWORD": ""}
    else:
        env, options = UNSET, {"auth": auth}
    result = run_module(MODULE, shop.args(**options), env=env)
    assert result.failed and "there is no password" in result.msg and "clouds.yaml" in result.msg


@pytest.mark.parametrize(
    "auth_type", ["password", "v3applicationcredential", "token", "v3totp", "v3oidcpassword", "none"]
)
def test_no_missing_setting_ends_in_a_traceback(cloud, shop, run_module, auth_type):
    for auth in ({"auth_url": cloud.auth["auth_url"]}, {"auth_url": cloud.auth["auth_url"], "password": "secret-1"}):
        result = run_module(MODULE, shop.args(auth=auth, auth_type=auth_type), env=UNSET)
        assert result.failed and result.msg.startswith(("auth: ", "cloud: ")) and "secret-1" not in result.output


def test_a_token_that_keystone_revokes_is_replaced(cloud, shop, proxy):
    def revoke(request):
        cloud.request(
            "DELETE", "keystone", "/auth/tokens", headers={"X-Subject-Token": request.headers["X-Auth-Token"]}
        )

    # Each service remembers the tokens that it has seen, and Cinder has seen none yet.
    proxy.on("cinder *", faults.before(revoke))
    result = shop.present(boot_volume=1).ok()
    assert 401 in {request.cloud_status for request in result.requests} and len(result.sent("POST /auth/tokens")) > 1
    assert len(cloud.servers(status="ACTIVE")) == len(cloud.volumes()) == len(cloud.ports()) == 1


def test_a_token_is_replaced_before_it_expires(shop, proxy):
    def shorten(reply):
        # keystoneauth renews in a token's last two minutes.
        reply["token"]["expires_at"] = f"{datetime.now(UTC) + timedelta(seconds=123):%Y-%m-%dT%H:%M:%S.000000Z}"

    proxy.on("POST /auth/tokens", faults.rewrite(shorten))
    result = shop.present(metadata={"lab:spawn_seconds": "4"}).ok()
    assert len(result.sent("POST /auth/tokens")) == 2 and 401 not in {request.status for request in result.requests}


def test_a_server_that_cannot_be_read_back_is_unknown(cloud, shop, proxy):
    proxy.on("POST /servers", faults.after(lambda _: proxy.always(faults.refuse(401))))
    result = shop.present()
    [server] = cloud.servers()
    assert result.failed and result.changed and "401" in result.msg
    assert (result["instance"]["status"], result["instance"]["id"]) == ("UNKNOWN", server["id"])
