"""One restoration from start to end."""

from __future__ import annotations

from .._base.errors import bulleted
from .._cleanup.restoring import Restoration, RestoreRequest, chosen
from .._cleanup.undo import refuse_another_clouds
from .._cloud.keystone import where_is
from .._model.resource import Json
from .._model.result import Report
from .module import Task


def restore(task: Task, request: RestoreRequest) -> Report:
    refuse_another_clouds("from", request.definitions.values(), where_is(task.cloud))
    definitions, run = chosen(request), Restoration(task.cloud, task.progress, check_mode=task.check_mode)
    run.run(definitions)
    values: dict[str, list[Json]] = {"restored": [], "present": [], "not_restored": []}
    problems = []
    for one in definitions:
        item = {"kind": one.kind, "name": one.name, "project_id": one.project_id, "former_id": one.id}
        if failure := run.failures.get(one.id):
            values["not_restored"].append(
                item | {"reason": failure.reason, "detail": f"It {str(failure).rstrip('.')}."}
            )
            # That a volume does not come back is no news, unless it was asked for.
            problems += [f"{one} {failure}"] if one.body or one.id in (request.ids or ()) else []
        elif one.id in run.changed:
            now = run.restored.ids[one.id]
            values["restored"].append(item | {"id": None if now == one.id else now})
        else:
            values["present"].append(item | {"id": run.restored.ids[one.id]})
    return Report(
        values,
        changed=bool(run.changed),
        error=bulleted(problems) if problems else None,
        warnings=run.restored.warnings,
        diff={"before": "", "after": "".join(f"{one}\n" for one in definitions if one.id in run.changed)},
    )
