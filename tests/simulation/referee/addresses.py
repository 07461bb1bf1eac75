"""Promise 5: the primary address belongs to the declared port, and lasts as long as the server."""

from collections.abc import Iterator
from dataclasses import dataclass, field

from tests.lab.api import Record
from tests.simulation.cloud import Store

from .task import Task, entries


def _primary(declared: Record) -> tuple[int, object]:
    """Its position, and what identifies it from one declaration to the next."""
    ports = entries(declared["ports"], "network")
    position = next((number for number, port in enumerate(ports) if port.get("primary")), 0)
    port = ports[position]
    rank = sum(other.get("network") == port.get("network") for other in ports[:position])
    return position, (port.get("existing"), port.get("name"), port.get("network"), rank)


@dataclass
class Addresses:
    store: Store
    _known: dict[str, tuple[object, Record]] = field(default_factory=dict)

    def expect(self, task: Task) -> None:
        """A run that declares another primary port may take the old one, even if it then fails."""
        for name, declared in task.instances.items() if task.provisions else ():
            if name in self._known and self._known[name][0] != _primary(declared)[1]:
                del self._known[name]

    def moved(self, task: Task, reported: Record) -> Iterator[str]:
        name = reported["name"]
        position, identity = _primary(task.instances[name])
        if [port["address"] for port in reported["ports"][position : position + 1]] != [reported["primary_ip"]]:
            yield f"promise 5: the primary address of {name} is not that of its primary port"
            return
        _, earlier = self._known.get(name, (None, reported))
        self._known[name] = (identity, reported)
        if earlier["id"] == reported["id"] and earlier["primary_ip"] != reported["primary_ip"]:
            port_id = next(port["id"] for port in earlier["ports"] if port["primary"])
            if port_id not in self.store.edited_by_hand or self._is_still_attached(port_id, reported["id"]):
                yield f"promise 5: the primary address of {name} has moved from {earlier['primary_ip']}"

    def _is_still_attached(self, port_id: str, server_id: str) -> bool:
        return (self.store.get("port", port_id) or {}).get("device_id") == server_id
