"""moved_from: gives what an instance has its new mark. The rest of its plan is made as if that were done."""

from __future__ import annotations

from collections.abc import Collection, Iterable
from dataclasses import dataclass, field, replace

from .._base.words import did_you_mean
from .._engine.operations import Relabel
from .._kinds.security_group.record import SecurityGroup
from .._kinds.server.lookups import live_servers
from .._kinds.server.manifests import owned_names
from .._kinds.server.record import REBUILD, REPLACE, Server
from .._kinds.volume.record import Volume
from .._model.labels import Labels
from .._model.marks import DEPLOYMENT_KEY, MARK_KEY, VALUE_LENGTH, Mark
from .._model.plan import Change, Step
from .._model.resource import Resource
from .._model.state import CloudState
from .._planning.doubts import split_doubts
from .._planning.draft import Draft
from .._planning.request import InstanceSpec
from .removal.plan import CELL_DOWN


@dataclass
class Move:
    """What it takes to give an instance's resources their new mark."""

    old: Mark
    steps: list[Step] = field(default_factory=list)
    # As the steps leave them.
    records: list[Resource] = field(default_factory=list)
    error: str | None = None
    warning: str | None = None

    @property
    def is_from_nothing(self) -> bool:
        return not (self.steps or self.error or self.warning)


def find_moves(seen: CloudState, shared: Mark, instances: Iterable[InstanceSpec]) -> dict[str, Move]:
    return {
        spec.name: _move(seen, spec.moved_from, shared.of(spec.name), spec) for spec in instances if spec.moved_from
    }


def _move(seen: CloudState, old: Mark, new: Mark, spec: InstanceSpec) -> Move:
    """The server goes first. From then on, a prune of the old name finds everything in use."""
    arrived, servers = live_servers(seen, new), live_servers(seen, old)
    others = [resource for resource in seen.everything(old) if not isinstance(resource, Server)]
    if arrived and arrived[0].manifest.moving != str(old):
        return Move(
            old, warning=f"{servers[0]} stays where it is, since this instance has a server" if servers else None
        )
    if arrived:
        # The old name may have been used again since.
        own = arrived[0].manifest.own
        recorded = filter(None, (seen.get(Resource, key) for key in (*own, *arrived[0].manifest.ports)))
        held = {address for resource in recorded for address in resource.addresses}
        others = [r for r in others if r.id in own or held & {*r.targets} or not (servers or (own and not r.targets))]
        servers = arrived
    else:
        servers = seen.marked(old, Server)
    errors = [] if arrived else split_doubts(seen, old)[0]
    errors += [f"{server} cannot be moved while it is {server.unmarkable}" for server in servers if server.unmarkable]
    errors += [f"{len(servers)} servers carry the mark {str(old)!r}"] if len(servers) > 1 else []
    errors += [CELL_DOWN] if seen.cell_down and not servers else []
    if errors:
        return Move(old, error="; ".join(errors))
    given = {*(p.name for p in spec.all_ports), *(p.trunk_name for p in spec.ports)}
    given |= {volume.cloud_name for volume in spec.all_volumes}
    edits = [(resource, _labels(resource, old, new, given)) for resource in others]
    move = Move(old, [_step(r, labels, old, new) for r, labels in edits], [labels.applied_to(r) for r, labels in edits])
    for server in servers:
        _add_server(move, server, new)
    return move


def _labels(resource: Resource, old: Mark, new: Mark, given: Collection[str | None]) -> Labels:
    """A name that we made of the instance's follows it."""
    name, prefix = resource.name, f"{old.instance}-"
    if isinstance(resource, SecurityGroup):
        name = new.group_name(new.instance or "")
    elif name.startswith(prefix) and name not in given and resource.renamable:
        name = f"{new.instance}-{name.removeprefix(prefix)}"[:VALUE_LENGTH]
    renamed = None if name == resource.name else name
    if isinstance(resource, Volume):
        return Labels(renamed, metadata={MARK_KEY: str(new), DEPLOYMENT_KEY: new.deployment})
    return Labels(renamed, str(new))


def _step(resource: Resource, labels: Labels, old: Mark, new: Mark) -> Step:
    change = Change.update(resource, {"mark": str(old)}, {"mark": str(new)}, "move")
    return Step(str(resource), Relabel(resource.id, labels, lasting=True), [change])


def _add_server(move: Move, server: Server, new: Mark) -> None:
    old, manifest = move.old, server.manifest
    own = manifest.own | owned_names(new, move.records, {})
    manifest = replace(manifest, server=server.id, own=own, born=manifest.born or str(old), moving="")
    first = Labels(
        new.instance if server.name == old.instance != new.instance else None,
        add_tags=[new.server_tag] if new.server_tag not in server.tags else [],
        remove_tags=[tag for tag in server.tags if tag == old.server_tag != new.server_tag],
        metadata={MARK_KEY: str(new), **replace(manifest, moving=str(old)).as_metadata()},
    )
    last = Labels(metadata=manifest.as_metadata())
    move.steps = [_step(server, first, old, new), *move.steps, Step(str(server), Relabel(server.id, last, True))]
    move.records.append(last.applied_to(first.applied_to(server)))


def plan_move(plan: Draft, move: Move, declared: Collection[str]) -> None:
    """After the rest of the plan is made. `declared` has the names of the task's instances."""
    is_reused = move.old.shared == plan.mark.shared and move.old.instance in declared
    if move.steps and is_reused:
        plan.complain(
            "moved_from", f"{move.old.instance} is declared too; move it in one run, and use its name in the next"
        )
    # A DNS name that was made of the old name follows it too.
    following = {item.resource.id for item in plan.losses if item.resource.targets}
    changes = (change for change in plan.changes if change.id not in following)
    lost = (c for c in changes if c.action in {"detach", REBUILD, REPLACE} or c.reason == "undeclared")
    if move.steps and plan.server and (loss := next(lost, None)):
        plan.complain(
            "moved_from", f"a move loses nothing, and this declaration would cost {loss.name}; do that in a later run"
        )
    if move.is_from_nothing and not plan.state.everything(plan.mark):
        hint = did_you_mean(move.old.instance or "", plan.state.instance_names(move.old.deployment))
        source = f"{move.old.deployment}/{move.old.instance}"
        advice = "drop moved_from to make a new instance"
        plan.complain("moved_from", f"neither {source} nor this instance exists; {advice}{hint}")
    if move.steps:
        plan.refuse_emoji(name=plan.mark.instance, deployment=plan.mark.deployment)
    if move.warning and not is_reused:
        plan.warnings.append(f"moved_from: {move.warning}")
    plan.steps[:0] = move.steps
