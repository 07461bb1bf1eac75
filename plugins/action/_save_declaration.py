"""The last task of the import role. It is private, and has no module."""

from __future__ import annotations

from pathlib import Path
from typing import Any

from ansible.plugins.action import ActionBase
from ansible.utils.display import Display

from ..module_utils._base.errors import bulleted
from ..module_utils._base.words import printable, some
from ..module_utils._schema.reading import Options
from ..module_utils._schema.values import boolean, text_up_to
from ..plugin_utils._failure import Failure
from ..plugin_utils._role_inputs import owner_only


class ActionModule(ActionBase):
    _requires_connection = False

    def run(self, tmp: str | None = None, task_vars: dict[str, Any] | None = None) -> dict[str, Any]:
        options, imported = Options(self._task.args, "portkeeper_import_"), self._task.args["imported"]
        options.require("dest")
        path = Path(options.get("dest", text_up_to(4096), "")).expanduser()
        overwrite = options.get("overwrite", boolean, False)
        if options.problems:
            raise Failure("nothing was written", bulleted(options.problems))
        try:
            changed = self._save(path, imported["text"].encode(), overwrite=overwrite)
        except FileExistsError:
            advice = "choose another, or set portkeeper_import_overwrite"
            raise Failure("nothing was written", f"portkeeper_import_dest: {path} exists; {advice}") from None
        except OSError as error:
            raise Failure("nothing was written", f"portkeeper_import_dest: {path}: {error.strerror}") from None
        summary = "\n".join(map(printable, (f"{path} declares {some(imported['instances'])}.", *imported["notes"])))
        if not self._task.no_log:
            Display().display(f"\n{imported['text'] if self._task.check_mode else summary}\n\n")
        return {"changed": changed}

    def _save(self, path: Path, content: bytes, *, overwrite: bool) -> bool:
        if path.exists() and path.read_bytes() == content:
            return False
        if path.exists() and not overwrite:
            raise FileExistsError
        if not self._task.check_mode:
            path.parent.mkdir(parents=True, exist_ok=True)
            with open(path, "wb" if overwrite else "xb", opener=owner_only) as file:
                file.write(content)
        return True
