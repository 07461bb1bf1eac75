"""All files that are derived from the declarations, wholly or from a notice on."""

from pathlib import Path

from . import plugin_docs, role_specs, surveys, vars_schema


def files() -> dict[Path, str]:
    return dict([*plugin_docs.files(), *role_specs.files(), *surveys.files(), *vars_schema.files()])
