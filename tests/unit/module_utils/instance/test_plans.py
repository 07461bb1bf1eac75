"""A plan as it is saved, read back, compared and printed."""

import json
from pathlib import Path

import pytest

from ansible_collections.portkeeper.openstack.plugins.module_utils._base.errors import InputError
from ansible_collections.portkeeper.openstack.plugins.module_utils._engine.gate import Gate
from ansible_collections.portkeeper.openstack.plugins.module_utils._model.approval import Approval
from ansible_collections.portkeeper.openstack.plugins.module_utils._model.connection import Place
from ansible_collections.portkeeper.openstack.plugins.module_utils._model.plan import Change
from ansible_collections.portkeeper.openstack.plugins.module_utils._model.result import RunResult
from ansible_collections.portkeeper.openstack.plugins.module_utils._report.plan_text import in_words, plan_text
from ansible_collections.portkeeper.openstack.plugins.module_utils._report.saved_plan import declaration_of, saved_plan
from tests.unit.module_utils.instance.world import port, propose, request_of, server, volume

PLACE = Place("ours", "acme", "RegionOne")
DECLARED = {
    "instances": [
        {
            "name": "web-2",
            "ports": [{"network": "app", "floating_ip": "public"}],
            "volumes": [{"name": "data", "size": 5}],
        }
    ],
    "user_data": "secret",
    "managed_security_groups": [{"name": "web", "rules": [{"protocol": "tcp", "port": 443}]}],
    "prune": True,
}
EXISTING = [server(volume_ids=("web-1-data", "web-1-logs")), port(), volume(size=100), volume("logs", keep="true")]
# Written by release 1.1.0 for DECLARED. Users keep such files, so it is never written anew.
RELEASED = Path(__file__).with_name("plan-version-1.json")


def ledger_of(options, resources):
    proposal = propose(options, resources)
    ledger = RunResult(proposal.shared.state, quotas=proposal.quotas, unresolved=list(proposal.catalog.unresolved))
    for plan in (proposal.shared, *proposal.plans):
        ledger.predict(plan)
        ledger.drift[plan.mark.instance] = plan.drift
    for departure in proposal.pruned:
        ledger.changes[departure.mark.instance] += map(Change.deletion, departure.deletions)
        ledger.kept[departure.mark.instance] = departure.kept
    return ledger


def saved(options, resources):
    request = request_of(options)
    return saved_plan(request, ledger_of(options, resources), PLACE, request.names)


def text_of(options, resources):
    return plan_text(saved(options, resources), "Plan", {})


def refusals(plan, options=DECLARED, place=PLACE):
    ledger = ledger_of(options, EXISTING)
    request = request_of(options | {"approved_plan": plan})
    Gate(request.guards.approval, declaration_of(request), in_words).review(place, ledger)
    return " ".join(ledger.refusals.messages())


def test_the_text():
    assert text_of(DECLARED, EXISTING).splitlines() == [
        "Deployment shop, project acme, region RegionOne",
        "",
        "  shared",
        "    + security group    shop-web, rules: + ingress IPv4 tcp 443 from anywhere",
        "  web-2",
        "    + volume            web-2-data, 5 GiB",
        "    + port              web-2-app, on app",
        "    + server            debian, small",
        "    + floating IP       for web-2-app, from public",
        "  web-1               DESTROYED: no longer declared (prune)",
        "    - server            10.0.0.5",
        "    - port              web-1-app, 10.0.0.5",
        "    - volume            web-1-data, 100 GiB",
        "    = volume            web-1-logs, 1 GiB stays: it is set to keep",
        "",
        "Plan: 5 to add, 0 to change, 3 to destroy.",
        "Quota: cores 2 -> 3 of 6",
    ]


def fleet(count):
    def one(name):
        recorded = {"ports": [f"{name}-app"], "primary": f"{name}-app", "server": name}
        nic = port(f"{name}-app", owner=f"shop/{name}", server=name)
        return server(id=name, name=name, mark=nic.mark, manifest=recorded), nic

    return [resource for number in range(count) for resource in one(f"web-{number}")]


def test_a_fleet_of_1000_with_one_change_takes_a_few_lines():
    assert text_of({"instances": [{"name": "web-0", "protect": True}, "web-[1:999]"]}, fleet(1000)).splitlines()[
        2:
    ] == [
        "  web-0",
        "    ~ server            protect: no -> yes",
        "",
        "Plan: 0 to add, 1 to change, 0 to destroy. 999 instances are unchanged.",
    ]


def test_what_is_alike_is_folded_and_what_is_destroyed_never():
    text = text_of({"instances": "new-[1:4]", "prune": True}, fleet(30))
    assert "  4 instances: new-1, " in text and text.count("+ port              *-app, on app") == 1
    assert all(f"- port              web-{number}-app" in text for number in range(30))


def test_drift_and_unresolved_names_are_said():
    text = text_of({"flavor": "large", "ports": ["app", "new"], "plan_unresolved": True}, [server(), port()])
    assert "! drift             flavor: small, declared large" in text and "needed for the run: new" in text


def test_a_name_cannot_forge_a_line():
    text = text_of({"name": "web-2", "prune": True}, [volume(name="x\nPlan: no change.\x1b[2J")])
    assert text.count("\nPlan: ") == 1 and "\x1b" not in text


def test_a_plan_of_the_first_version_still_approves_its_run():
    assert refusals(RELEASED.read_text()) == "" and "secret" not in RELEASED.read_text()


def test_the_order_of_keys_does_not_damage_a_plan():
    assert refusals(json.dumps(saved(DECLARED, EXISTING), sort_keys=True, indent=4)) == ""


@pytest.mark.parametrize(
    ("place", "options", "words"),
    [
        (PLACE._replace(project_id="other"), {}, "another project"),
        (PLACE._replace(region="RegionTwo"), {}, "another region"),
        (PLACE, {"user_data": "other"}, "another declaration"),
        (PLACE, {"limit": "web-*"}, "another declaration"),
        (PLACE, {"prune": False}, "another declaration"),
    ],
)
def test_a_plan_is_bound(place, options, words):
    assert words in refusals(saved(DECLARED, EXISTING), DECLARED | options, place)


def test_a_declaration_is_the_same_however_it_is_typed_and_run():
    typed = {key: json.dumps(value) if key != "user_data" else value for key, value in DECLARED.items()}
    run = {"max_deletions": 3, "on_failure": "keep", "limit": "*", "rollback_timeout": "1m", "plan_unresolved": True}
    assert declaration_of(request_of(typed | run)) == declaration_of(request_of(DECLARED))


@pytest.mark.parametrize(
    ("plan", "words"),
    [
        *((text, "is damaged") for text in ("{", "plan.json", "null", "[1]", "[" * 100_000, True, 0, {"actions": []})),
        ({"version": "1"}, "is damaged"),
        ({"version": 1}, "does not match its checksum"),
        ({"version": "2"}, "unknown version 2"),
    ],
    ids=lambda value: str(value)[:12],
)
def test_what_is_no_plan_is_an_error(plan, words):
    with pytest.raises(InputError, match=f"approved_plan: .*{words}"):
        request_of({"approved_plan": plan})


@pytest.mark.parametrize("empty", ["", " \n", "{}", {}, []])
def test_whatever_is_empty_approves_nothing(empty):
    assert "it is empty" in refusals(empty)


def edit(before, after):
    return {
        "instance": "a",
        "action": "update",
        "kind": "port",
        "name": "p",
        "id": "1",
        "before": before,
        "after": after,
    }


MAKE = {"instance": "a", "action": "create", "kind": "port", "name": "p", "after": {}}
DELETE = {"instance": "a", "action": "delete", "kind": "port", "name": "p", "id": "1", "before": {}}
SWAP = edit({"tags": ["a", "b"]}, {"tags": ["b", "c", "d"]})
WITHIN = {
    "the same": ([SWAP], [SWAP], True),
    "less to add": ([SWAP], [edit({"tags": ["a", "c"]}, {"tags": ["c", "d"]})], True),
    "more to remove": ([SWAP], [edit({"tags": ["a", "x"]}, {"tags": ["c"]})], False),
    "more to add": ([SWAP], [edit({"tags": []}, {"tags": ["b"]})], False),
    "another resource of the name": ([SWAP], [SWAP | {"id": "2"}], False),
    "another attribute": ([SWAP], [edit({"name": "p"}, {"name": "q"})], False),
    "another value is overwritten": ([edit({"name": "p"}, {"name": "q"})], [edit({"name": "z"}, {"name": "q"})], False),
    "another key is overwritten": ([edit({"m": {}}, {"m": {"a": 1}})], [edit({"m": {"a": 2}}, {"m": {"a": 1}})], False),
    "a deletion for an edit": ([SWAP], [DELETE], False),
    "an edit for a deletion": ([DELETE], [edit({}, {})], False),
    "a deletion of what was made": ([MAKE], [DELETE], False),
    "a second of one name": ([MAKE], [MAKE, MAKE], False),
    "for another instance": ([MAKE], [MAKE | {"instance": "b"}], False),
    "finishing what was made": ([MAKE, {k: v for k, v in SWAP.items() if k != "id"}], [SWAP], True),
    "a claim": ([], [edit({"finished": False}, {"finished": True})], True),
}


@pytest.mark.parametrize(("approved", "fresh", "is_within"), WITHIN.values(), ids=WITHIN)
def test_more_or_other_work(approved, fresh, is_within):
    assert (not Approval(approved, PLACE, "digest").beyond(fresh)) == is_within
