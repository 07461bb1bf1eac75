"""The `options` in the documentation of the plugins, and the results of the shared kinds."""

import re
from collections.abc import Iterator
from functools import cache
from importlib import import_module
from pathlib import Path
from typing import Any

from plugins.module_utils._kinds.registry import shared_kinds
from plugins.module_utils._options.connection import CONNECTION_OPTIONS, PROGRESS_FILE, TIMEOUT, WAIT
from plugins.module_utils._schema.option import Declarations, Option, declare
from plugins.module_utils._schema.sections import Section
from plugins.plugin_utils._inventory_source import SOURCE_OPTIONS
from tests.docs.sources import ROOT, Json

from .describing import NOTICE, as_yaml, choices_of, element_of, paragraphs, section_of, type_name

_OF_A_TASK = declare(TIMEOUT, WAIT, PROGRESS_FILE)
# By module, when it returns what a deployment shares.
_RETURNS_SHARED = {
    "instance_with_ports": "with RV(instances), and empty unless the task declares that kind",
    "deployment_info": "success",
}


def files() -> Iterator[tuple[Path, str]]:
    for path in sorted(ROOT.glob("plugins/modules/[!_]*.py")):
        declared = import_module(f"plugins.modules.{path.stem}").MODULE.options
        source = _with_options(path.read_text(), "DOCUMENTATION", declared)
        if returned := _RETURNS_SHARED.get(path.stem):
            source = _rewritten(source, "RETURN", _shared_results(returned))
        yield path, source
    path = ROOT / "plugins/doc_fragments/connection.py"
    connection = {name: option for name, option in CONNECTION_OPTIONS.items() if name not in _OF_A_TASK}
    yield path, _with_options(_with_options(path.read_text(), "DOCUMENTATION", connection), "TASK", _OF_A_TASK)
    path = ROOT / "plugins/inventory/instances.py"
    yield path, _with_options(path.read_text(), "DOCUMENTATION", SOURCE_OPTIONS)


def _with_options(source: str, constant: str, declared: Declarations) -> str:
    return _rewritten(source, constant, {"options": {name: _documented(option) for name, option in declared.items()}})


def _shared_results(returned: str) -> Json:
    results = {}
    for option in filter(None, (kind.option for kind in shared_kinds())):
        *keys, last = (f"C({key})" for key in ("cloud_name", "id", "deployment", *option.returns))
        results[option.name] = {
            "description": f"Each with {', '.join(keys)} and {last}.",
            "returned": returned,
            "type": "list",
            "elements": "dict",
            "version_added": option.since,
        }
    return results


def _rewritten(source: str, constant: str, generated: Json) -> str:
    """The source, with all of the string `constant` that follows the notice written anew."""
    before, old, after = re.split(rf'(?s)(?<=\b{constant} = r""")(.*?)(?=""")', source, maxsplit=1)
    by_hand, notice, _ = old.partition(NOTICE)
    assert notice, f"{constant} lacks the line {NOTICE!r}"
    return f"{before}{by_hand}{NOTICE}\n{as_yaml(generated)}{after}"


# Both are cached, so that YAML writes what is declared once only once, with an anchor.
@cache
def _suboptions(section: Section[Any]) -> Json:
    return {name: _documented(option) for name, option in section.options.items()}


@cache
def _documented(option: Option[Any]) -> Json:
    kind = option.type
    element, section, choices = element_of(kind), section_of(kind), choices_of(kind)
    description, derived = paragraphs(option), []
    if element and kind.limit:
        derived.append(f"At most {kind.limit:,} entries.")
    if section and section.shorthand:
        derived.append(
            f"A single value in place of {'an entry' if element else 'the mapping'} is its C({section.shorthand})."
        )
    description += [" ".join(derived)] if derived else []
    documented = {
        "description": description if len(description) > 1 else description[0],
        "type": type_name(kind),
        "elements": element and type_name(element),
        "required": option.required or None,
        "choices": choices if any(choices.values()) else list(choices) or None,
        "default": option.default,
        "aliases": list(option.aliases) or None,
        "version_added": option.since,
        "suboptions": _suboptions(section) if section and section.options else None,
    }
    return {key: value for key, value in documented.items() if value is not None}
