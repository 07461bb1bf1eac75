"""A plan while it is being made, with what only its making needs."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple

from .._base.errors import Problems
from .._base.words import emoji_in
from .._engine.operations import Remove
from .._kinds.server.record import Server
from .._model.deletion import Deletion
from .._model.marks import Manifest
from .._model.plan import RIVAL_SECONDS, Change, Operation, Plan, Step
from .._model.resource import R, Resource
from .._model.state import CloudState
from .catalog import Catalog
from .doubts import lost_mark
from .request import InstanceSpec
from .reservation import Reservation


class Claim(NamedTuple):
    """A fixed or MAC address that a step gives to a port."""

    option: str
    network_id: str
    address: str
    # As an allowed address pair, which leaves it with the port that has it.
    paired: bool = False
    # The router whose interface is to have it. Neutron makes that without a mark.
    router_id: str = ""


@dataclass(kw_only=True)
class Draft(Plan):
    """A plan, with what planning needs while it adds the steps."""

    catalog: Catalog
    problems: Problems
    server: Server | None = None
    # The declaration, without what ignore_changes takes out of it.
    spec: InstanceSpec | None = None
    # What this run made, and need not suspect of being a rival's.
    own_ids: Collection[str] = ()
    run_id: str = ""
    # What the run's first plans went by. None in those.
    first_state: CloudState | None = None
    drain_time: float = 0
    health_timeout: float = 0
    adopts_all: bool = False
    # Whether `unprotect` names the instance.
    unprotected: bool = False
    on_drift: str = "fail"
    # The steps of on_drift that it may take, and those that it takes even without drift.
    ladder: Sequence[str] = ()
    asked_steps: Sequence[str] = ()
    # The IDs of what is shared and only referred to, which takes no edit in a limited run.
    only_referred_to: set[str] = field(default_factory=set)
    # What makes the server fit for the other steps, which are planned as if it were done.
    opening: list[Step] = field(default_factory=list)
    # Those of the steps that no new server has to wait for.
    alongside: list[Step] = field(default_factory=list)
    # The steps for the floating IPs of a first server. They follow its request, and could also come before it.
    addressing: list[Step] = field(default_factory=list)
    # Where the instance's server has gone in a replacement.
    reservation: Reservation | None = None
    # What was ours, has lost its mark, and serves on: the name of each, by ID.
    disowned: dict[str, str] = field(default_factory=dict)
    claims: list[Claim] = field(default_factory=list)
    # By network ID, the addresses that the steps so far have given up.
    freed: set[tuple[str, str]] = field(default_factory=set)
    # The symbols of the managed ports whose addresses the shared plan changes.
    readdressed: set[str] = field(default_factory=set)
    metadata_items: int = 0
    needs: Counter[str] = field(default_factory=Counter)

    def __post_init__(self) -> None:
        self.names = self.catalog.names

    @property
    def manifest(self) -> Manifest:
        return self.server.manifest if self.server else Manifest()

    @property
    def is_first_boot(self) -> bool:
        """Whether the instance has nothing yet, so that a rollback leaves no trace of it."""
        return not (self.server or self.state.everything(self.mark))

    def add(self, subject: str, operation: Operation, *changes: Change, touches_server: bool = False) -> None:
        self.steps.append(Step(subject, operation, changes, touches_server))

    def add_removal(self, subject: str, deletions: list[Deletion], *, clearing: bool = False) -> None:
        if deletions:
            changes = [*map(Change.deletion, deletions)]
            self.steps.append(Step(subject, Remove(deletions, clearing), changes, deletions=deletions))

    def foresee(self, resource: R, **changes: Any) -> None:
        if resource.id:
            self.foreseen[resource.id] = replace(self.foreseen.get(resource.id, resource), **changes)

    def unclaimed(self, kind: type[R]) -> list[R]:
        """Those with the mark that the plan has neither found for a declaration nor set aside."""
        known = {resource.id for resource in (*self.existing.values(), *self.surplus)}
        return [resource for resource in self.marked(kind) if resource.id not in known]

    def remaining(self, resources: Iterable[R]) -> list[R]:
        """Those that no step deletes, and that are not surplus."""
        going = {resource.id for resource in (*self.surplus, *(item.resource for item in self.losses))}
        return [resource for resource in resources if resource.id not in going]

    def disown(self, resource: Resource, name: str) -> None:
        self.disowned[resource.id] = name
        self.warnings.append(lost_mark(resource, self.mark))

    @contextmanager
    def editing(self, resource: Resource) -> Iterator[Draft]:
        """Yield the draft for a resource's edits. One that has lost its mark takes none, so they are drift."""
        if resource.id not in self.disowned and resource.id not in self.only_referred_to:
            yield self
            return
        unapplied = replace(self, steps=[], claims=[], freed=set(), foreseen={}, needs=Counter())
        if resource.id in self.only_referred_to:
            yield replace(unapplied, drift=[], problems=Problems())
            return
        yield unapplied
        edited = {key for change in unapplied.changes if change.action == "update" for key in change.after or ()}
        if options := sorted(edited - {"name", "description", "tags"}):
            why = "it has lost its mark; adopt: all takes it back"
            self.report_drift(f"{resource.kind} {resource.name}: {', '.join(options)}", "as declared", "other", why=why)

    def complain(self, option: str, cause: str) -> None:
        self.problems.add(self.mark.instance, f"{option}: {cause}")

    def require_extension(self, option: str, extension: str, needer: str = "") -> bool:
        """Return whether Neutron has it."""
        if not (is_there := self.catalog.supports(extension)):
            self.complain(option, f"{needer} needs the Neutron extension {extension}, which this cloud lacks".lstrip())
        return is_there

    def refuse_emoji(self, **written: object) -> None:
        """By option, what is about to be given to Nova or Cinder, whose tables are utf8mb3 on every cloud."""
        for option, value in written.items():
            if emoji := emoji_in(value):
                self.complain(option, f"the cloud's database has no room for {emoji!r}, or any character of four bytes")

    def group_labels(self, references: Iterable[str]) -> dict[str, str]:
        """An approval goes by these, so two groups of one name are told apart by their IDs."""
        symbols = {self.id_of(ref): ref for ref in self.labels}
        ids = {reference: self.id_of(reference) for reference in references}
        for key in ids.values():
            if not self.find(Resource, key):
                self.catalog.learn_name("security group", key)
        names = {key: self.label(symbols.get(key, key)) for key in ids.values()}
        uses = Counter(names.values())
        is_clear = {key: uses[name] == 1 or key in symbols for key, name in names.items()}
        return {ref: names[key] if is_clear[key] else f"{names[key]} ({key})" for ref, key in ids.items()}

    def wait_for_rivals(self, suspects: Iterable[Resource]) -> None:
        for suspect in suspects:
            if suspect.id not in self.own_ids and self.state.now - suspect.created < RIVAL_SECONDS:
                self.waits_for = f"{suspect}, which another run may be about to use"

    def settle(self, twins: Sequence[R], in_use: Callable[[R], object]) -> tuple[R | None, list[R]]:
        """Of what simultaneous runs made more than once: the one in use or else the oldest, and the others."""
        if len(twins) < 2:
            return next(iter(twins), None), []
        chosen, *others = sorted(twins, key=lambda twin: (not in_use(twin), twin.created, twin.id))
        self.wait_for_rivals(twin for twin in twins if not in_use(twin))
        return chosen, others

    def report_drift(
        self, option: str, declared: object, actual: object, step: str | None = None, why: str = ""
    ) -> None:
        """`step` is the gentlest that would apply it, and `why` says what is in the way of a gentler one, or of any."""
        if option == "image":
            self.catalog.learn_name("image", str(actual))
        self.drift.append(
            {"option": option, "declared": declared, "actual": actual, "step": step, **({"why": why} if why else {})}
        )
