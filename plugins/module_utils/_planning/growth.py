"""A volume has grown only once its guest can see that. Until then its metadata says so, for the next run."""

from __future__ import annotations

from collections.abc import Sequence

from .._model.facts import SERVER_ACTIONS
from .._model.marks import GROWING_KEY
from .._model.operations import EndGrowth, GrowVolume
from .._model.plan import Change
from .._model.records import Action, Server, Volume
from .._model.spec import InstanceSpec, ref_of
from .draft import Draft

UNSEEN_GROWTH = "it has grown, but Nova could not tell the guest; stop and start the server"
_RESTARTS = {"stop", "start", "resize", "rebuild", "shelve", "unshelve", "migrate", "evacuate"}


def growth_note(server_id: str, old_size: int, actions: Sequence[Action]) -> str:
    return f"{server_id}/{old_size}/{len(actions)}"


def extensions_of(volume: Volume, server: Server, actions: Sequence[Action]) -> list[Action] | None:
    """Nova's tries at telling the guest since the note was made. None if it needs no telling, or policy hides them."""
    server_id, old_size, earlier = [*volume.metadata.get(GROWING_KEY, "").split("/"), "", ""][:3]
    if server_id != server.id or old_size == str(volume.size) or not (earlier.isdecimal() and actions):
        return None
    since = actions[: max(len(actions) - int(earlier), 0)]
    if server.status != "ACTIVE" or any(action.name in _RESTARTS and not action.failed for action in since):
        return None
    return [action for action in since if action.name == "extend_volume"]


def plan_end_of_growth(plan: Draft, spec: InstanceSpec, server: Server) -> None:
    """Last, since a restart among the other steps settles it."""
    growing = {step.operation.volume.id for step in plan.steps if isinstance(step.operation, GrowVolume)}
    is_idle = not (plan.steps or plan.opening)
    for volume in filter(None, (plan.find(Volume, ref_of(wanted)) for wanted in spec.all_volumes)):
        if GROWING_KEY not in volume.metadata or volume.id in growing or volume.mark != plan.mark:
            continue
        tries = is_idle and extensions_of(volume, server, plan.catalog.facts[SERVER_ACTIONS.about(server.id)])
        if any(action.failed for action in tries or ()):
            plan.error = f"{volume}: {UNSEEN_GROWTH}"
        plan.add(str(volume), EndGrowth(volume.id), Change.finishing(volume))
