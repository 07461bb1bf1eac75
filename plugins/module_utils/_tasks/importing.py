"""declaration_info. Reads only."""

from __future__ import annotations

from functools import partial

from .._importing.contents import ImportRequest
from .._instance.importing import declare
from .._instance.reading.project import read_project
from .._model.marks import Mark
from .._model.resource import Json
from .._options.task import parse
from .._report.declaration import inventory, vars_file
from .._report.report import Report
from .._schema.reading import Options
from .module import Task

_FORMATS = {"vars": vars_file, "inventory": inventory}


def _problems(mark: Mark, values: Json) -> list[str]:
    options = Options({"deployment": mark.deployment, **values})
    parse(options)
    return options.problems


def work(task: Task, request: ImportRequest) -> Report:
    declaration = declare(request, read_project(task.cloud), partial(_problems, request.mark))
    names = [entry.options["name"] for entry in declaration.instances]
    return Report({"text": _FORMATS[request.format](declaration), "instances": names, "notes": declaration.notes})
