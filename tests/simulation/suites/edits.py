"""What people do by hand to what is ours."""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass

from tests.lab.api import ApiError, Record, Records
from tests.simulation.harness.hand import SimulatedCloud
from tests.simulation.referee.drift import LABEL, RETIRED
from tests.simulation.referee.marks import KINDS, SHARED, is_alive, is_ours, label, mark_on
from tests.simulation.referee.referee import Referee

from .borrowed import lab_edits, lab_helpers

Change = Callable[[SimulatedCloud, str, Record], object]


@dataclass(frozen=True)
class Edit:
    kind: str
    change: Change
    fits: Callable[[Record], object] = lambda _: True
    # Its targets are what the deployment borrows.
    borrowed: bool = False

    def targets(self, referee: Referee) -> Records:
        store = referee.store
        ours = (r for _, r in store.all(self.kind) if is_ours(r) and r["id"] not in store.made_by_hand)
        return [record for record in (store.where(self.kind) if self.borrowed else ours) if self.fits(record)]

    def apply(self, referee: Referee, name: str, choice: int = 0) -> None:
        """The cloud may refuse it, as it would a person."""
        if targets := self.targets(referee):
            record = targets[choice % len(targets)]
            referee.simulation.note(f"by hand: {name} on {label(self.kind, record)}")
            referee.store.edited_by_hand.add(record["id"])
            with suppress(ApiError):
                self.change(referee.cloud, self.kind, record)


def _set(key: str) -> Change:
    return lambda cloud, kind, record: lab_helpers.set_metadata(cloud, kind, record, {key: "true"})


def _act(action: str) -> Change:
    return lambda cloud, _kind, server: cloud.act(server, action)


def _delete(cloud: SimulatedCloud, kind: str, record: Record) -> None:
    cloud.admin.delete(kind, record["id"])


def _attachment(volume: Record) -> str:
    return f"/servers/{volume['attachments'][0]['server_id']}/os-volume_attachments/{volume['id']}"


def _bind_fate(cloud: SimulatedCloud, _kind: str, volume: Record) -> None:
    body = {"volumeAttachment": {"volumeId": volume["id"], "delete_on_termination": True}}
    cloud.request("PUT", "nova", _attachment(volume), body)


def _detach(cloud: SimulatedCloud, kind: str, record: Record) -> None:
    if kind == "floating_ip":
        cloud.update(kind, record["id"], port_id=None)
    elif kind == "port":
        cloud.request("DELETE", "nova", f"/servers/{record['device_id']}/os-interface/{record['id']}")
    else:
        cloud.request("DELETE", "nova", _attachment(record))


def _take(cloud: SimulatedCloud, kind: str, record: Record) -> None:
    if kind == "floating_ip":
        cloud.update(kind, record["id"], port_id=cloud.create_port(name="theirs")["id"])
    elif kind == "security_group":
        cloud.create_port(name="theirs", security_groups=[record["id"]])
    else:
        cloud.boot("theirs", [record], wait=False)


def _name_in_a_rule(cloud: SimulatedCloud, kind: str, group: Record) -> None:
    theirs = cloud.create(kind, name="theirs")
    cloud.create("security_group_rule", security_group_id=theirs["id"], remote_group_id=group["id"], direction="egress")


def _snapshot(cloud: SimulatedCloud, _kind: str, volume: Record) -> None:
    cloud.create("volume_snapshot", volume_id=volume["id"], force=True)


def _is_attached(record: Record) -> object:
    return record.get("device_id") or record.get("port_id") or record.get("attachments")


LABELS = {
    "rename": [kind for kind in KINDS if kind != "floating_ip"],
    "description": KINDS,
    "tags": KINDS[:-1],
    "metadata": ("server", "volume"),
}
EDITS = {
    "keep": Edit("volume", _set("portkeeper:keep")),
    "protect": Edit("server", _set("portkeeper:protect"), is_alive),
    "delete_on_termination": Edit("volume", _bind_fate, _is_attached),
    "snapshot": Edit("volume", _snapshot),
    "restore": Edit("server", _act("restore"), lambda server: server["status"] == "SOFT_DELETED"),
    **{action: Edit("server", _act(action), is_alive) for action in ("os-stop", "suspend", "shelve", "lock")},
    "unlock": Edit("server", _act("unlock"), lambda server: server["locked"]),
    "name_in_a_rule": Edit("security_group", _name_in_a_rule),
    **{f"delete_{kind}": Edit(kind, _delete) for kind in KINDS},
    **{f"detach_{kind}": Edit(kind, _detach, _is_attached) for kind in ("port", "floating_ip", "volume")},
    **{f"take_{kind}": Edit(kind, _take) for kind in ("floating_ip", "security_group")},
    "take_port": Edit("port", _take, lambda port: not port["device_id"]),
    **{f"{edit}_{kind}": Edit(kind, getattr(lab_edits, edit)) for edit, kinds in LABELS.items() for kind in kinds},
    # Nothing witnesses against a copy of what a deployment shares.
    **{f"copy_{kind}": Edit(kind, lab_edits.copy, lambda record: mark_on(record) != SHARED) for kind in KINDS},
}


def _twin(cloud: SimulatedCloud, kind: str, record: Record) -> None:
    name = record["name"].removesuffix(RETIRED)
    if kind == "network":
        cloud.create_network(name, {f"{name}-v4-new": "10.11.0.0/24"})
    elif kind == "image":
        cloud.create_image(name)
    else:
        cloud.create_port(name=name, network="db")


def _succeed(cloud: SimulatedCloud, kind: str, record: Record) -> None:
    """A newer one takes its name."""
    record["name"] += RETIRED
    _twin(cloud, kind, record)


def _replace(cloud: SimulatedCloud, kind: str, record: Record) -> None:
    cloud.delete(kind, record["id"])
    _twin(cloud, kind, record)


def _confuse(cloud: SimulatedCloud, kind: str, port: Record) -> None:
    for other in cloud.ports(description=SHARED, device_owner=""):
        if other["name"] != port["name"]:
            cloud.update(kind, port["id"], name=other["name"])


def _label(cloud: SimulatedCloud, kind: str, _one: Record) -> None:
    for server in cloud.servers():
        lab_helpers.set_metadata(cloud, kind, server, {LABEL: "true"})
        lab_helpers.set_server_tags(cloud, server, sorted({*server["tags"], LABEL}))


def _named(name: str) -> Callable[[Record], bool]:
    return lambda record: bool(record["name"] == name)


def _is_a_managed_port(port: Record) -> bool:
    return mark_on(port) == SHARED and not port["device_owner"]


# Only the sequences of ordinary work make these.
MORE_EDITS = {
    "label_servers": Edit("server", _label),
    "twin_network": Edit("network", _twin, _named("app"), borrowed=True),
    "succeed_network": Edit("network", _succeed, _named("app"), borrowed=True),
    "succeed_image": Edit("image", _succeed, _named("base"), borrowed=True),
    "replace_image": Edit("image", _replace, _named("base"), borrowed=True),
    "twin_managed_port": Edit("port", _twin, _is_a_managed_port),
    "confuse_managed_ports": Edit("port", _confuse, _is_a_managed_port),
}
