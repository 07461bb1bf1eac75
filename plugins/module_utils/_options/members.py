"""Makes each instance of an entry from the settings that they share."""

from __future__ import annotations

import re
from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from .._base.problems import Problems
from .._kinds.server.options import filled_in
from .._model.marks import Mark
from .._planning.request import ADOPT_ALL, InstanceSpec
from .._schema.reading import Options

# Options that the parser turns into others.
SHORTHANDS = ("floating_ip", "user_data_template")
# Of each pair, the one that is given nearer to the instance replaces the other.
ALTERNATIVES = (("availability_zone", "availability_zones"), ("user_data", "user_data_template"))


def merged(defaults: Mapping[str, Any], own: Mapping[str, Any]) -> dict[str, Any]:
    replaced = {key for pair in ALTERNATIVES if own.keys() & pair for key in pair}
    if any(port.floating_ip for port in _primary(own)):
        replaced.add("floating_ip")
    settings = {**{key: value for key, value in defaults.items() if key not in replaced}, **own}
    inherited = (path for path in defaults.get("blanks", ()) if re.split(r"\W", path)[0] not in own)
    settings["blanks"] = (*inherited, *own.get("blanks", ()))
    if "metadata" in settings:
        settings["metadata"] = {**defaults.get("metadata", {}), **own.get("metadata", {})}
    return settings


def refuse_conflicts(options: Options, settings: Mapping[str, Any]) -> None:
    """Among the settings that are given in one place."""
    for first, second in ALTERNATIVES:
        if first in settings and second in settings:
            options.complain(second, f"cannot be combined with {first}")
    if "floating_ip" in settings and any(
        p.floating_ip not in {None, settings["floating_ip"]} for p in _primary(settings)
    ):
        options.complain("floating_ip", "the primary port has another; give it in one place")


def _primary(settings: Mapping[str, Any]) -> list[Any]:
    return [InstanceSpec("", ports=settings["ports"]).primary] if settings.get("ports") else []


def member(mark: Mark, settings: Mapping[str, Any], problems: Problems) -> InstanceSpec:
    name = mark.instance or ""
    spec = InstanceSpec(
        name, **{key: value for key, value in settings.items() if key not in {*SHORTHANDS, "moved_from"}}
    )
    numbers = re.findall(r"[0-9]+", name)
    if "floating_ip" in settings and spec.ports:
        address, primary = settings["floating_ip"] or None, spec.primary
        addressed = replace(primary, floating_ip=address, declines_floating_ip=not address)
        spec = replace(spec, ports=tuple(addressed if port is primary else port for port in spec.ports))
    if zones := spec.availability_zones:
        # By the name alone, so that no member moves when others come and go.
        position = sum(map(int, numbers)) - 1 if numbers else ord(name[-1].lower()) - ord("a")
        spec = replace(spec, availability_zone=zones[position % len(zones)])
    if template := settings.get("user_data_template"):
        values = {"name": name, "deployment": mark.deployment, "zone": spec.availability_zone}
        try:
            spec = replace(
                spec, user_data=filled_in(template, {**values, "number": str(int(numbers[-1])) if numbers else None})
            )
        except ValueError as cause:
            problems.add(name, f"user_data_template: {cause}")
    if source := settings.get("moved_from"):
        spec = replace(spec, moved_from=Mark(source.deployment or mark.deployment, source.name or name))
        if spec.moved_from == mark:
            problems.add(name, "moved_from: is the instance itself")
    if spec.id and spec.adopt is True:
        problems.add(name, f"id: needs adopt: {ADOPT_ALL}")
    return spec
