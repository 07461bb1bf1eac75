import json

import pytest

from ansible_collections.portkeeper.openstack.plugins.module_utils._base.errors import InputError
from tests.unit.module_utils.builders import request

ID = "5b0c5d1e-7a52-4c1b-9d0e-3f6f2f1c8a11"
PLACE = {"keystone": "keystone.example.org:5000", "region": "RegionOne"}
OTHER_ID = "6b0c5d1e-7a52-4c1b-9d0e-3f6f2f1c8a11"


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"select": []}, "select: must not be empty"),
        ({"select": "[]"}, "select: must not be empty"),
        ({"select": " "}, "select: must not be empty"),
        ({"select": [{}]}, "select[0]: is empty"),
        ({"select": [None]}, "select[0]: must be a mapping"),
        ({"select": [{"name": "", "network": "ci"}]}, "select[0].name: must not be empty"),
        ({"select": [{"name": None, "network": "ci"}]}, "select[0].name: must not be empty"),
        ({"select": [{"nmae": "x"}]}, "select[0].nmae: unknown option; did you mean name?"),
        ({"select": [{"made_by": "terraform"}]}, "select[0].made_by: must be one of portkeeper, cluster_api"),
        ({"select": [{"server_gone": False}]}, "select[0].server_gone: can only be true"),
        ({"select": [{"name": "x"}] * 201}, "the limit is 200"),
        ({"select": [{"name": "x"}], "deployment": "shop"}, "select: cannot be combined"),
        ({"select": [{"name": "x"}], "instances": ""}, "select: cannot be combined"),
        ({"exclude": "tag=keep"}, "exclude[0]: must be a mapping"),
        ({"exclude": "name: vip-*\nname: db-*"}, "exclude: repeats the key"),
        ({"exclude": [{"tag": " "}]}, "exclude[0].tag: must not be empty"),
        ({"deployment": ""}, "deployment: must not be empty"),
        ({"instances": [""]}, "instances: must not be empty"),
        ({"instances": [{"flavor": "small"}]}, "instances: an entry that is a mapping needs the key name"),
        ({"instances": ["a[1:4000]", "b[1:4000]"]}, "instances: has more names than the limit"),
        ({"resources": ["images"]}, "resources: must be one of dns_record, floating_ip, load_balancer, member"),
        ({"min_age": 4}, "min_age: "),
        ({"approved_for": {"regoin": "a"}}, "approved_for.regoin: unknown option; did you mean region?"),
        ({"min_age": "-5m"}, "min_age: '-5m' is not a duration"),
        ({"max_deletions": -1}, "max_deletions: must be a whole number"),
        ({"approved": ["web-1"]}, "approved: 'web-1' is not an ID"),
        ({"approved": True}, "approved: YAML read this as True"),
    ],
)
def test_bad_input_names_the_option_and_the_cause(options, message):
    with pytest.raises(InputError) as raised:
        request(**options)
    assert message in str(raised.value)


@pytest.mark.parametrize("name", ["db: main", "- x", "{a}", "name: b"])
def test_a_name_in_a_list_is_data(name):
    for given in ([name], [{"name": name}], f'["{name}"]', f"- '{name}'"):
        assert request(instances=given).instances == {name}


def test_mistakes_come_together():
    with pytest.raises(InputError, match="3 problems"):
        request(min_age="soon", select=[{"made_by": "me"}, {}])


@pytest.mark.parametrize(
    ("typed", "clean"),
    [
        ({"instances": "w-1, w-2\r\n"}, {"instances": ["w-1", "w-2"]}),
        ({"instances": "- name: w-[1:2]\n  ports: [{network: app}]"}, {"instances": ["w-1", "w-2"]}),
        ({"instances": [{"name": "w-1", "flavor": "small"}, "w-2"]}, {"instances": ["w-1", "w-2"]}),
        ({"instances": ["w-1"]}, {"instances": ["w-1"], "deployment": "default"}),
        ({"instances": ""}, {"instances": []}),
        ({"approved": ""}, {"approved": []}),
        ({"resources": ""}, {"resources": []}),
        ({"approved": f"{ID.upper()} {OTHER_ID}"}, {"approved": [ID, OTHER_ID]}),
        ({"approved": str([{"id": ID, "name": "it's", "made_by": None}])}, {"approved": [ID]}),
        (
            {"approved": json.dumps({"portkeeper_cleanup_approved": [ID], "portkeeper_cleanup_approved_for": PLACE})},
            {"approved": [ID], "approved_for": PLACE},
        ),
        ({"resources": "Ports, floating IPs"}, {"resources": ["ports", "floating_ips"]}),
        ({"select": "made_by: Cluster-API"}, {"select": [{"made_by": "cluster_api"}]}),
        ({"select": '[{"server_gone": "yes"}]'}, {"select": {"server_gone": True}}),
        ({"min_age": "", "exclude": "", "max_deletions": "", "wait_for_age": ""}, {}),
    ],
)
def test_text_reads_like_clean_input(typed, clean):
    assert request(**typed) == request(**clean)
