"""Plans what a deployment's instances share."""

from __future__ import annotations

from .._kinds.port.managed import plan_managed_ports
from .._kinds.port.plan import GroupContext
from .._kinds.port.record import Port
from .._kinds.registry import shared_kinds
from .._kinds.security_group.plan import plan_managed_groups
from .._kinds.security_group.record import SecurityGroup
from .._kinds.server.record import Server
from .._planning.doubts import doubt_about
from .._planning.draft import Draft
from .._planning.request import Request


def plan_shared(plan: Draft, request: Request) -> dict[str, str | None]:
    """Return the IDs of the groups that are to go, each with the symbol of the twin that takes its place.

    The plan's surplus is not among its steps: it can go only after the instances have let go of it.
    """
    plan.warnings += map(doubt_about, plan.state.doubts(plan.mark))
    plan_shared_kinds(plan, request)
    retired = plan_managed_groups(plan, request)
    plan_managed_ports(plan, request, GroupContext(retired=retired))
    deployment = plan.mark.deployment
    has_server = any(plan.state.marked(mark, Server) for mark in plan.state.marks(deployment))
    has_port = request.managed_ports or any(port not in plan.surplus for port in plan.marked(Port))
    if not (request.instances or has_server or has_port):
        if request.managed_groups:
            plan.complain("managed_security_groups", "need an instance or a managed port, since they go with the last")
        elif plan.surplus:
            plan.surplus += [group for group in plan.marked(SecurityGroup) if group not in plan.surplus]
    return retired


def plan_shared_kinds(plan: Draft, request: Request) -> None:
    """Plan what lies beneath the ports and servers, and let the catalog answer for it."""
    for kind in shared_kinds():
        if kind.is_needed(request):
            kind.plan(plan, request)
