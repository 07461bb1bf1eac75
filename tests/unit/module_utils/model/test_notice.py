"""Notices and undo files are stored data. These are of format 1, and every later release has to read them."""

import json
from random import Random

from ansible_collections.portkeeper.openstack.plugins.module_utils._cleanup.undo import as_stored, read_definition
from ansible_collections.portkeeper.openstack.plugins.module_utils._model.marks import TAG_LENGTH
from ansible_collections.portkeeper.openstack.plugins.module_utils._model.notice import (
    MAX_GRACE,
    Notice,
    last_change,
    own_notices,
    read_notice,
    split_notices,
    standing_notice,
    with_notice,
)
from ansible_collections.portkeeper.openstack.plugins.module_utils._model.resource import Resource

NOTICE = Notice(due=1_800_000_000, grace=7 * 86400, idle=90_000)
TEXT = "portkeeper:due:1:2027-01-15T08:00:00Z:93a80:15f90:996b9"
LINE = """
{"format": 1, "keystone": "k:5000", "region": "One", "project_id": "p", "kind": "trunk", "id": "t", "name": "vlans",
"body": {"name": "vlans", "port_id": "a", "sub_ports": [], "description": "", "tags": []}, "checksum":
"2f7898ba5aa8f69c735dde32251b5d5cf16dd603d4e8924597795950de044baf"}
"""


def test_format_1():
    assert NOTICE.text("a") == TEXT and read_notice(TEXT) == NOTICE
    assert as_stored(read_definition(json.loads(LINE))) == json.loads(LINE)


def test_our_own_tag_is_no_change_and_a_later_one_voids_the_notice():
    tagged, edited = (Resource(id="a", tags=(TEXT,), updated=NOTICE.given + after) for after in (3, 3600))
    assert (standing_notice(tagged, tagged.notices), last_change(tagged)) == (NOTICE, NOTICE.given - 90_000)
    assert (standing_notice(edited, edited.notices), last_change(edited)) == (None, edited.updated)


def test_any_notice_fits_a_tag_and_no_slip_in_it_is_taken_for_one():
    random, resource = Random(25), Resource(id="a")
    assert len(Notice(2**33, MAX_GRACE, 2**32 - 1).text("a")) <= TAG_LENGTH
    for _ in range(2000):
        place = random.randrange(len(TEXT))
        slipped = TEXT[:place] + random.choice(["", *"09af:-TZ"]) + TEXT[place + 1 :]
        assert slipped == TEXT or not own_notices(resource, [slipped])


def test_a_description_gets_its_own_text_back():
    for description in ("", "mine", "ends [so] ", "two\nlines"):
        assert split_notices(with_notice(description, TEXT)) == (description, (TEXT,))
