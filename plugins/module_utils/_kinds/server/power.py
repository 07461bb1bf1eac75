"""Plans power_state."""

from __future__ import annotations

from dataclasses import replace

from ..._engine.operations import Settle
from ..._model.plan import Change, Step
from ..._planning.draft import Draft
from .actions import SetPower
from .record import RUNNING, SHELVED, STOPPED, Server

_STATES = {"ACTIVE": RUNNING, "SHUTOFF": STOPPED, "SHELVED": SHELVED, "SHELVED_OFFLOADED": SHELVED}
_WAKINGS = {"SHELVED": "unshelve", "SHELVED_OFFLOADED": "unshelve", "PAUSED": "unpause", "SUSPENDED": "resume"}
_ACTIONS = {RUNNING: "os-start", STOPPED: "os-stop", SHELVED: "shelve"}


def plan_waking(plan: Draft, wanted: str | None, server: Server) -> Server:
    """First, since Nova takes few other changes until then. Return the server as it will be."""
    if wanted and server.in_motion and not server.busy:
        plan.waits_for = f"{server}, which is {server.task_state or server.status}"
    if wanted not in {RUNNING, STOPPED} or server.status not in _WAKINGS or server.locked:
        return server
    plan.opening.append(_step(server, _WAKINGS[server.status], RUNNING))
    return replace(server, status="ACTIVE")


def plan_power(plan: Draft, wanted: str | None, server: Server) -> None:
    """Last, and never rolled back."""
    if not wanted or _STATES.get(server.status) == wanted:
        return
    if server.frozen:
        plan.error = f"power_state: cannot be changed while {server} is {server.frozen}"
    if wanted == SHELVED:
        plan.add("server", Settle())
    plan.steps.append(_step(server, _ACTIONS[wanted], wanted))


def power_change(server: Server, state: str) -> Change:
    before = _STATES.get(server.status, server.status.lower())
    return Change.update(server, {"power_state": before}, {"power_state": state})


def _step(server: Server, action: str, state: str) -> Step:
    return Step("power_state", SetPower(action), [power_change(server, state)])
