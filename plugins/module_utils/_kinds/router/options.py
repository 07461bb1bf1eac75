"""The options of managed routers."""

from __future__ import annotations

from ..._schema.common import IDENTITY, SharedOption, shared_list
from ..._schema.option import Option, declare
from ..._schema.sections import Section
from ..._schema.values import or_false, text, texts
from ..network.options import ROUTES
from .record import RouterSpec

_OPTIONS = IDENTITY | declare(
    Option("external_network", or_false(text), "The network of its gateway. V(false) means none."),
    Option("subnets", texts, "The subnets that it joins, managed or of the project. Others' interfaces stay."),
    Option("routes", ROUTES, "Static routes. Those that others added stay."),
)
MANAGED_ROUTERS = SharedOption(
    "managed_routers",
    shared_list(Section(_OPTIONS, lambda _, parsed: RouterSpec(**parsed), shorthand="name")),
    "Routers of the deployment. One goes only by O(prune), or by the rollback of the run that made it.",
    noun="router",
    since="1.1.0",
)
