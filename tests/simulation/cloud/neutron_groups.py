"""Neutron's security groups and their rules."""

from tests.lab.api import Record

from .http import Answer, Call, Refusal, only, route
from .neutron import VIEWS, find, new, reply, reserve, revise, target
from .store import Store

BLANK_RULE: Record = {
    "direction": "ingress",
    "ethertype": "IPv4",
    "protocol": None,
    "port_range_min": None,
    "port_range_max": None,
    "remote_ip_prefix": None,
    "remote_group_id": None,
    "remote_address_group_id": None,
}
SAME_AS = {"1": "icmp", "6": "tcp", "17": "udp", "0.0.0.0/0": None, "::/0": None}

VIEWS["security_group"] = lambda store, group: (
    group | {"security_group_rules": store.where("security_group_rule", security_group_id=group["id"])}
)


def make_group(store: Store, project_id: str, fields: Record) -> Record:
    group = store.add("security_group", new(store, project_id, name="", shared=False, stateful=True) | fields)
    usage = "used_in_default_sg" if group["name"] == "default" else "used_in_non_default_sg"
    for template in store.where("default_security_group_rule", **{usage: True}):
        rule = {name: group["id"] if template[name] == "PARENT" else template[name] for name in BLANK_RULE}
        store.add("security_group_rule", new(store, project_id, **rule, security_group_id=group["id"]))
    return group


@route("neutron", "POST /security-groups")
def create(store: Store, call: Call) -> Answer:
    only(call.body["security_group"], {"name", "description", "stateful"})
    reserve(store, call, "security_group")
    return reply(store, "security_group", make_group(store, call.project_id, call.body["security_group"]), 201)


@route("neutron", "POST /address-groups")
def create_address_group(store: Store, call: Call) -> Answer:
    only(call.body["address_group"], {"name", "addresses"})
    group = new(store, call.project_id, name="") | call.body["address_group"]
    return reply(store, "address_group", store.add("address_group", group), 201)


@route("neutron", "DELETE /security-groups/*")
def delete(store: Store, call: Call, group_id: str) -> Answer:
    group = target(store, call, "security_group", group_id)
    if any(group_id in port["security_groups"] for port in store.tables["port"].values()):
        raise Refusal(409, f"Security Group {group_id} in use.", "SecurityGroupInUse")
    for field in ("security_group_id", "remote_group_id"):
        for rule in store.where("security_group_rule", **{field: group_id}):
            store.remove("security_group_rule", rule)
    store.remove("security_group", group)
    return 204, None


def _meaning(rule: Record) -> list[object]:
    return [SAME_AS.get(rule[name], rule[name]) for name in ("security_group_id", *BLANK_RULE)]


def _rule(store: Store, call: Call, fields: Record) -> Record:
    only(fields, {*BLANK_RULE, "security_group_id", "description"})
    rule = new(store, call.project_id, **BLANK_RULE | fields)
    for group_id in filter(None, (rule["security_group_id"], rule["remote_group_id"])):
        find(store, call, "security_group", group_id)
    if rule["remote_address_group_id"]:
        find(store, call, "address_group", rule["remote_address_group_id"])
    if rule["protocol"] is not None:
        rule["protocol"] = str(rule["protocol"]).lower()
    if (rule["port_range_min"], rule["port_range_max"]) == (1, 65535):
        rule.update(port_range_min=None, port_range_max=None)
    return rule


@route("neutron", "POST /security-group-rules")
def create_rules(store: Store, call: Call) -> Answer:
    single = call.body.get("security_group_rule")
    rules = [_rule(store, call, fields) for fields in ([single] if single else call.body["security_group_rules"])]
    reserve(store, call, "security_group_rule", len(rules))
    known = list(map(_meaning, store.where("security_group_rule", security_group_id=rules[0]["security_group_id"])))
    for meaning in map(_meaning, rules):
        if meaning in known:
            raise Refusal(409, "Security group rule already exists.", "SecurityGroupRuleExists")
        known.append(meaning)
    for rule in rules:
        store.add("security_group_rule", rule)
        revise(store, store.tables["security_group"][rule["security_group_id"]])
    return 201, {"security_group_rule": rules[0]} if single else {"security_group_rules": rules}


@route("neutron", "DELETE /security-group-rules/*")
def delete_rule(store: Store, call: Call, rule_id: str) -> Answer:
    store.remove("security_group_rule", rule := target(store, call, "security_group_rule", rule_id))
    revise(store, store.tables["security_group"][rule["security_group_id"]])
    return 204, None
