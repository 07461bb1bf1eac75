"""The rules for names hold for any text. These need no lab."""

from urllib.parse import unquote

import pytest
from ansible.inventory.manager import split_host_pattern
from hypothesis import given
from hypothesis import strategies as st

from ansible_collections.portkeeper.openstack.plugins.plugin_utils._host_names import group_names, host_name

texts = st.text("a2E_-.%:,[]{}*?!&~ /\né\N{SNOWMAN}", min_size=1, max_size=8)


@pytest.mark.parametrize(
    ("deployment", "name", "host", "group"),
    [
        ("shop", "web-1", "web-1.shop", "portkeeper_shop"),
        ("shop-eu", "db:2", "db%3A2.shop-eu", "portkeeper_shop_eu"),
        ("v1.2", "web.example", "web.example.v1%2E2", "portkeeper_v1_2"),
    ],
)
def test_the_manuals_table(deployment, name, host, group):
    instance = {"deployment": deployment, "name": name, "groups": []}
    assert (host_name(instance), group_names(instance)) == (host, [group])


@given(texts, texts, st.lists(texts))
def test_a_name_leads_back_to_its_instance_and_is_no_pattern_or_group(deployment, name, groups):
    instance = {"deployment": deployment, "name": name, "groups": groups}
    host = host_name(instance)
    assert [unquote(part) for part in host.rsplit(".", 1)] == [name, deployment]
    for word in (host, *group_names(instance)):
        assert split_host_pattern(word) == [word]
        assert not set(word) & set("*?[!&~{")
    assert not any("." in group for group in group_names(instance))
