"""Reads the instances that a task lists, and makes each from its own options and the defaults."""

from __future__ import annotations

import re
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

from .._base.errors import Problems, instances_label
from .._kinds.registry import publishing_kinds
from .._kinds.server.options import filled_in
from .._model.marks import MAX_INSTANCE_LENGTH, Mark
from .._planning.request import ADOPT_ALL, InstanceSpec
from .._schema.option import Option, Options, declare
from .._schema.sections import Parsed, Section, SectionList, repeated
from .._schema.structures import is_plain_list, mapping
from .names import MAX_INSTANCES, declared_names
from .settings import ADOPT, SETTINGS

# Each entry's names, with its own options as they were given.
Entries = list[tuple[list[str], dict[str, Any]]]
# Options that the parser turns into others.
SHORTHANDS = ("floating_ip", "user_data_template")
_PUBLISHING = publishing_kinds()
_NO_FIELDS = {*SHORTHANDS, "moved_from", *(kind.option.name for kind in _PUBLISHING)}
# Of each pair, the one that is given nearer to the instance replaces the other.
ALTERNATIVES = (("availability_zone", "availability_zones"), ("user_data", "user_data_template"))


def _settings(options: Options, parsed: Parsed) -> Parsed:
    """Only those that are given here, since an option's default must not replace what `defaults` says."""
    given = {key: value for key, value in parsed.items() if options.given(key)}
    _refuse_conflicts(options, given)
    return given | {"blanks": options.own_blanks}


class _InstanceList(SectionList):
    """Reads only the names. How much of an entry matters besides depends on the task's state."""

    def read(self, value: Any, parent: Options, key: str) -> Entries:
        listed = self.split(value, parent, key)
        for name in listed if is_plain_list(value) else ():
            if re.search(r"[\s;\"']", name):
                parent.complain(key, f"{name!r} may be one name or several; separate names by commas or lines")
        entries: Entries = []
        total = 0
        for index, entry in enumerate(listed):
            values = dict(entry) if isinstance(entry, Mapping) else {"name": entry}
            names = Options(values, f"{key}[{index}].", parent).read(_ENTRY_NAME) or []
            entries.append((names, values))
            total += len(names)
            if max(total, len(listed)) > MAX_INSTANCES:
                parent.complain(key, f"lists more than the limit of {MAX_INSTANCES} instances for one task")
                return []
        return entries


NAME = Option(
    "name",
    declared_names,
    f"""The name of one instance, of up to {MAX_INSTANCE_LENGTH} characters. It may hold ranges as in an inventory, such
    as V(worker-[01:20]). C([{{]) stands for a brace.""",
)
_ENTRY_NAME = replace(NAME, required=True)
INSTANCE_OPTIONS = declare(_ENTRY_NAME) | SETTINGS
INSTANCES = Option(
    "instances",
    _InstanceList(Section(INSTANCE_OPTIONS, _settings, shorthand="name"), limit=MAX_INSTANCES, named=True),
    """A fleet. The task's instance options are each entry's defaults. An entry's value replaces the default whole,
    except that O(metadata) merges by key. An empty list means no instance, never all of them.""",
)
DEFAULTS = Option(
    "defaults",
    Section(SETTINGS, _settings),
    "Instance options as one mapping, for when they come from a variable. The task's own take precedence.",
)
DECLARED_INSTANCES = Option(
    "declared_instances",
    _InstanceList(Section({}, _settings, shorthand="name"), limit=MAX_INSTANCES, named=True),
    """With O(state=absent), entries like those of O(instances) that are read for their C(protect) and C(keep), and
    select nothing. It is for O(prune) and O(expired), which act on instances that are not listed.

    With O(state=present), the instances that other tasks declare. They are neither pruned nor RV(undeclared).""",
    since="1.1.0",
)


def read_entries(options: Options) -> Entries | None:
    """What `name` or `instances` lists."""
    entries: Entries | None
    if options.given("name"):
        if options.given("instances"):
            options.complain("name", "cannot be combined with instances")
        entries = [(options.read(NAME) or [], {})]
    else:
        entries = options.read(INSTANCES)
    for name in repeated(name for expanded, _ in entries or () for name in expanded):
        options.complain("instances", f"{name!r} is listed more than once")
    return entries


def unparsed_defaults(options: Options) -> Options:
    """`defaults`, for a caller that needs only some of it."""
    return Options(options.get("defaults", mapping) or {}, "defaults.", options)


def read_instances(options: Options, mark: Mark) -> tuple[InstanceSpec, ...] | None:
    entries = read_entries(options)
    if entries is None:
        return None
    label = instances_label([name for expanded, _ in entries for name in expanded])
    shared = Options(options.values, label, options).read(DEFAULTS) if options.given("defaults") else None
    task = Options(options.values, label, options)
    defaults = _merged(shared or {}, _settings(task, task.read_all(SETTINGS)))
    already_wrong = bool(options.problems)
    instances, problems = [], Problems()
    for expanded, entry in entries:
        item = Options(entry, instances_label(expanded), options)
        settings = _merged(defaults, _settings(item, item.read_all(SETTINGS)))
        item.refuse_unknown(INSTANCE_OPTIONS)
        for name in expanded:
            instances.append(_member(mark.of(name), settings, problems))
            for option in _missing(instances[-1]):
                # An option that was given wrongly has its own message.
                if not (item.given(option) or task.given(option) or (already_wrong and options.given("defaults"))):
                    problems.add(name, f"{option}: is required")
            if settings.get("ports") == () and not options.problems:
                problems.add(name, "ports: needs at least one port")
        zones, used = settings.get("availability_zones", ()), {s.availability_zone for s in instances[-len(expanded) :]}
        if len(expanded) >= len(zones) > len(used):
            advice = "count them in steps of one, or list the names one by one if that is meant"
            item.complain("availability_zones", f"the numbers in these names leave a zone empty; {advice}")
    options.problems += problems.messages()
    return tuple(instances)


def _missing(instance: InstanceSpec) -> list[str]:
    boots_from_existing = instance.boot_volume and instance.boot_volume.existing
    required = ["ports"] if instance.adopt else ["ports", "flavor", *([] if boots_from_existing else ["image"])]
    return [option for option in required if not getattr(instance, option)]


def adopts_all(options: Options, instances: Sequence[InstanceSpec] | None) -> bool:
    """Whether what the deployment shares is to be adopted."""
    if instances:
        return any(spec.adopt == ADOPT_ALL for spec in instances)
    default, own = unparsed_defaults(options).read(ADOPT), options.read(ADOPT)
    return (own if options.given("adopt") else default) == ADOPT_ALL


def _merged(defaults: Mapping[str, Any], own: Mapping[str, Any]) -> dict[str, Any]:
    replaced = {key for pair in ALTERNATIVES if own.keys() & pair for key in pair}
    if any(port.floating_ip for port in _primary(own)):
        replaced.add("floating_ip")
    settings = {**{key: value for key, value in defaults.items() if key not in replaced}, **own}
    inherited = (path for path in defaults.get("blanks", ()) if re.split(r"\W", path)[0] not in own)
    settings["blanks"] = (*inherited, *own.get("blanks", ()))
    if "metadata" in settings:
        settings["metadata"] = {**defaults.get("metadata", {}), **own.get("metadata", {})}
    return settings


def _refuse_conflicts(options: Options, settings: Mapping[str, Any]) -> None:
    """Among the settings that are given in one place."""
    for first, second in ALTERNATIVES:
        if first in settings and second in settings:
            options.complain(second, f"cannot be combined with {first}")
    if "floating_ip" in settings and any(
        p.floating_ips not in {(), (settings["floating_ip"],)} for p in _primary(settings)
    ):
        options.complain("floating_ip", "the primary port has another; give it in one place")


def _primary(settings: Mapping[str, Any]) -> list[Any]:
    return [InstanceSpec("", ports=settings["ports"]).primary] if settings.get("ports") else []


def _member(mark: Mark, settings: Mapping[str, Any], problems: Problems) -> InstanceSpec:
    name = mark.instance or ""
    spec = InstanceSpec(name, **{key: value for key, value in settings.items() if key not in _NO_FIELDS})
    for kind in (kind for kind in _PUBLISHING if settings.get(kind.option.name)):
        try:
            entries = kind.completed(settings[kind.option.name], name)
            spec = replace(spec, published={**(spec.published or {}), kind.record.kind: entries})
        except ValueError as cause:
            problems.add(name, f"{kind.option.name}: {cause}")
    numbers = re.findall(r"[0-9]+", name)
    if "floating_ip" in settings and spec.ports:
        address, primary = settings["floating_ip"] or None, spec.primary
        addressed = replace(primary, floating_ip=address, more_floating_ips=(), declines_floating_ip=not address)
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
