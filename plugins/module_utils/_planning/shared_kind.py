"""What a kind adds to `Kind` if a deployment shares it, under an option of its own."""

from __future__ import annotations

from abc import abstractmethod
from collections.abc import Sequence
from typing import Any

from .._cloud.client import Cloud
from .._engine.kind import Kind, Reader, Reasons, Users
from .._engine.operations import Create
from .._kinds.port.record import PortSpec
from .._model.labels import Labels
from .._model.marks import Mark
from .._model.naming import managed_ref
from .._model.plan import Change
from .._model.resource import Json, R, noun_of
from .._model.state import CloudState
from .._schema.common import SharedOption
from .draft import Draft
from .request import Request

EDITS_NONE = "Nova edits none; declare it under a new name"


class SharedKind(Kind[R]):
    """It is listed only for a task that needs it, and goes only by prune or by its own run's rollback."""

    optional = True
    # Results list them under its name too. None for a kind that is declared within another's entries.
    option: SharedOption | None = None

    def entries(self, request: Request) -> tuple[Any, ...] | None:
        """The specs that its option has parsed, or None if that is left out."""
        return request.shared.get(self.option.name) if self.option else None

    def is_needed(self, request: Request) -> bool:
        return self.entries(request) is not None

    def plan(self, plan: Draft, request: Request) -> None:
        """Add the steps for its entries, and put what prune takes in the plan's surplus."""

    def ports(self, specs: Sequence[Any], mark: Mark) -> list[PortSpec]:
        """For a kind that answers on a port of its own. They are planned as managed ports, with all that those take."""
        return []

    def place(self, plan: Draft, request: Request, ports: list[PortSpec]) -> list[PortSpec]:
        """For such a kind, before the managed ports are planned: find what exists, and return those as they can be."""
        return ports

    def plan_on_ports(self, plan: Draft, request: Request, ports: Sequence[PortSpec]) -> None:
        """In place of `plan`, for such a kind: once the ports exist, and before they get floating IPs."""

    def declared_protection(self, request: Request) -> dict[str, bool | None]:
        """By symbol, what each entry says of `protect`."""
        return {managed_ref(self.record, spec.name): spec.protect for spec in self.entries(request) or ()}

    def describe(self, resource: R, state: CloudState) -> Json:
        """What results say of one, beside its name and ID."""
        return {}


class UneditableKind(SharedKind[R]):
    """One that the cloud lets nobody edit, such as a key pair."""

    # It has no place to store `protect`, and holds nothing that a run could not make again.
    protectable = False
    is_independent = True

    def reread(self, reader: Reader, ids: list[str]) -> list[R]:
        return self.listed(reader.cloud, None, None)

    def read_users(self, reader: Reader, resources: Sequence[R], reasons: Reasons) -> Users:
        return Users()

    def relabel(self, cloud: Cloud, resource: R, labels: Labels) -> R:
        raise NotImplementedError

    def plan(self, plan: Draft, request: Request) -> None:
        for spec in self.entries(request) or ():
            self.plan_entry(plan, spec)
        plan.surplus += plan.unclaimed(self.record) if request.prunes_shared else []

    @abstractmethod
    def plan_entry(self, plan: Draft, spec: Any) -> None: ...


def find_or_create(plan: Draft, kind: type[R], name: str, body: Json, shown: Json) -> R | None:
    """Return the one that exists. `shown` is what the plan says of a new one."""
    ref, cloud_name = managed_ref(kind, name), body["name"]
    plan.refuse_emoji(deployment=cloud_name)
    twins = [one for one in plan.marked(kind) if one.name == cloud_name]
    found, others = plan.settle(twins, lambda twin: getattr(twin, "members", ()))
    plan.surplus += [other for other in others if not getattr(other, "members", ())]
    if found:
        plan.existing[ref] = found
    else:
        plan.needs[f"{kind.kind}s"] += 1
        plan.add(
            f"{noun_of(kind.kind)} {cloud_name}", Create(kind, ref, body), Change.creation(kind, cloud_name, shown)
        )
    plan.catalog.provide(found or kind(id=ref, name=cloud_name), name)
    return found
