"""What a declaration means to the parser, on options that no kind has."""

import pytest

from ansible_collections.portkeeper.openstack.plugins.module_utils._schema.option import Option, Options, declare
from ansible_collections.portkeeper.openstack.plugins.module_utils._schema.sections import (
    Section,
    SectionList,
    repeated,
)
from ansible_collections.portkeeper.openstack.plugins.module_utils._schema.values import duration, integer, text, texts

LISTENER = Section(
    declare(
        Option("port", integer(1, 65535), "", required=True),
        Option("drain_time", duration, "", default="1m", synonyms=("grace",)),
        Option("pool", text, "", refuses_blank=True),
        Option("allowed", texts, "", blank_means=()),
    ),
    lambda _, parsed: parsed,
    shorthand="port",
)
LISTENERS = Option(
    "listeners",
    SectionList(
        LISTENER, limit=3, check=lambda entries: (f"{port} twice" for port in repeated(e["port"] for e in entries))
    ),
    "",
)


def read(value):
    options = Options({"listeners": value})
    return options.read(LISTENERS), options


@pytest.mark.parametrize("value", [[{"port": 80}], [80], 80, "80", "- port: 80", [{"port": "80", "drain_time": ""}]])
def test_a_default_is_parsed_like_what_is_given(value):
    parsed, options = read(value)
    assert (parsed, options.problems) == (({"port": 80, "drain_time": 60.0},), [])


def test_empty_text_may_stand_for_a_value_where_null_does_not():
    parsed, _ = read([{"port": 1, "allowed": " "}, {"port": 2, "allowed": None}])
    assert [entry.get("allowed") for entry in parsed] == [(), None]


def test_all_mistakes_are_reported_with_their_paths():
    parsed, options = read([{"grace": 1}, {"port": 80, "pool": "", "drain_time": "soon"}, 80])
    assert [problem.partition(";")[0] for problem in options.problems] == [
        "listeners[0].port: is required, and must not be empty",
        "listeners[0].grace: unknown option",
        "listeners[1].drain_time: 'soon' is not a duration",
        "listeners[1].pool: must not be empty",
        "listeners: 80 twice",
    ]
    assert options.problems[1].endswith("did you mean drain_time?")
    assert len(parsed) == 2


def test_a_list_beyond_its_limit_is_not_parsed():
    assert read(["?"] * 4)[1].problems == ["listeners: has 4 entries, and the limit is 3"]


@pytest.mark.parametrize(
    ("value", "blanks"), [("80,,81", ["listeners"]), ([{"port": 1, "drain_time": ""}], ["listeners[0].drain_time"])]
)
def test_what_an_unset_variable_leaves_is_noted(value, blanks):
    assert read(value)[1].blanks == blanks
