"""What a kind adds to `Kind` if it sends clients to an address of ours, as a pool's member or a DNS record does."""

from __future__ import annotations

from abc import abstractmethod
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

from .._cloud.client import Cloud
from .._engine.kind import Kind
from .._kinds.port.record import PortSpec
from .._model.resource import Json, R
from .._schema.option import Option
from .draft import Draft
from .request import InstanceSpec, Request


class Outage(NamedTuple):
    """What a plan does to its server's service."""

    # The place of the first step that stops it, if there is one.
    begins: int | None
    # Whether it runs at the end of this plan, and whether that plan starts it.
    is_over: bool
    starts: bool


class PublishingKind(Kind[R]):
    """It belongs to an instance, or to a managed port, and goes before the address that it names."""

    optional = remote = names_addresses = True
    protectable = False
    # The instance's option, and the name of the results' list.
    option: Option[Any]
    result: str

    def entries(self, spec: InstanceSpec | PortSpec) -> tuple[Any, ...]:
        return (spec.published or {}).get(self.record.kind, ())

    def is_needed(self, request: Request) -> bool:
        return any(map(self.entries, request.publishers))

    def completed(self, entries: tuple[Any, ...], owner: str) -> tuple[Any, ...]:
        """With what follows from their owner's name. Raises ValueError with the cause."""
        return entries

    def conflicts(self, entries: Sequence[Any]) -> Iterator[str]:
        """What is wrong with those of all owners taken together."""
        return iter(())

    def shared_names(self, entry: Any) -> Sequence[str]:
        """The `part_names` of what is shared that it uses."""
        return ()

    @abstractmethod
    def plan(self, plan: Draft, owner: InstanceSpec | PortSpec) -> None:
        """Add the steps for one owner's entries, once its addresses are in place."""

    def plan_outage(self, plan: Draft, outage: Outage) -> None:
        """Add what has to surround it, once all else of an instance is planned."""

    @abstractmethod
    def restore(self, cloud: Cloud, resource: R) -> None:
        """Make again one that this run has deleted. It may still be there."""

    @abstractmethod
    def describe(self, resource: R) -> Json:
        """What results say of one, beside its name, ID and owner."""
