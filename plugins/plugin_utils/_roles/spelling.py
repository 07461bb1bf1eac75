"""Names the options in a module's error as the role's variables, which is how the user has spelt them."""

from __future__ import annotations

import re

from .._variables import PREFIX, HostVariables
from .names import variable_names

# A cause begins with its option, after the instances that it is about.
_CAUSE = re.compile(r"(?m)^(?P<start>(?:- )?(?P<label>instances? [^:\n]+: )?)(?P<option>[a-z_]+)(?=[\w.\[\]]*: )")


def infix_of(role: str) -> str:
    """Return what follows portkeeper_ in the names of the role's own variables."""
    return "instance_" if role.endswith("_hosts") else f"{role}_"


def as_variables(message: str, role: str, host: HostVariables) -> str:
    def respelt(found: re.Match[str]) -> str:
        option = found["option"]
        names = [name for name in (infix_of(role) + option, option) if name in variable_names(role)]
        given = [name for name in names if host.has(name)]
        # An instance's option may stand in a list or in portkeeper_defaults, and is then spelt as in the module.
        is_own = not found["label"] or (role.endswith("_hosts") and not host.has("defaults"))
        name = next(iter(given or names * is_own), None)
        return found["start"] + (PREFIX + name if name else option)

    return _CAUSE.sub(respelt, message)
