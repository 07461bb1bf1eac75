"""MariaDB compares without case and trailing spaces, and its utf8mb3 has no room for emoji."""

import pytest

from tests.integration.cleanup import helpers as plant
from tests.integration.faults.scenarios import opening
from tests.integration.faults.world import is_empty
from tests.integration.mistakes.helpers import DATA, WITH_ADDRESS

pytestmark = pytest.mark.profile("production")
WHOLE = {"ports": WITH_ADDRESS, "volumes": DATA, "managed_security_groups": [{"name": "web", "rules": opening(22)}]}


@pytest.mark.parametrize("twin", [{"deployment": "Shóp"}, {"name": "WEB-1"}], ids=str)
def test_names_that_the_database_takes_for_equal_stay_apart(cloud, shop, run_module, twin):
    shop.present(**WHOLE).ok()
    before = cloud.snapshot()
    shop.converge(**WHOLE, **twin)
    assert not run_module(plant.MODULE, {"min_age": 0}).ok().writes
    shop.absent(**twin).ok()
    assert cloud.snapshot() == before


def test_a_mark_in_another_case_or_with_a_trailing_space_is_not_ours(cloud, shop):
    marks = ("portkeeper/1 shop/web-1 ", "PORTKEEPER/1 shop/web-1", "portkeeper/1 shop/Web-1")
    others = {cloud.create_port(description=mark)["id"] for mark in marks}
    shop.converge()
    shop.tear_down()
    assert plant.remaining(cloud) == others


def test_a_name_is_looked_up_exactly(cloud, shop):
    for name in ("App", "äpp"):
        cloud.create_network(name, {"other": "10.72.0.0/24"})
    cloud.create_image("Lab-Image")
    instance = shop.converge()["instance"]
    assert instance["ports"][0]["network_id"] == cloud.id("network", "app")
    assert instance["image_id"] == cloud.list("image", name="lab-image", visibility="public")[0]["id"]


def test_tags_and_keys_that_change_only_their_case(cloud, shop):
    for word in ("role", "Role"):
        shop.converge(tags=[word], metadata={word: "web"}, ports=[{"network": "app", "tags": [word]}])
        [server], [port] = cloud.servers(), cloud.ports()
        assert [key for key in (*server["tags"], *server["metadata"], *port["tags"]) if ":" not in key] == [word] * 3


@pytest.mark.parametrize(
    "options",
    [
        {"name": "web-🚀"},
        {"deployment": "🚀"},
        {"description": "🚀"},
        {"metadata": {"note": "🚀"}},
        {"tags": ["🚀"]},
        {"volumes": [{"name": "🚀", "size": 1}]},
        {"ports": ["🚀"]},
        {"image": "🚀"},
    ],
    ids=lambda options: next(iter(options)),
)
def test_an_emoji_is_refused_before_any_write(cloud, shop, options):
    shop.refused("🚀", **options)
    assert is_empty(cloud)


def test_an_emoji_that_only_neutron_would_store_is_named_when_it_cannot(cloud, shop):
    result = shop.present(managed_security_groups=[{"name": "🚀"}])
    assert result.failed and "no room for '🚀'" in result.msg and is_empty(cloud)
