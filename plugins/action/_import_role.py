# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
"""The steps of the import role. It is private."""

from __future__ import annotations

from collections.abc import Sequence
from pathlib import Path

from ..module_utils._base.errors import bulleted
from ..module_utils._base.words import printable, some
from ..module_utils._importing.contents import Skipped
from ..module_utils._schema.option import Options
from ..module_utils._schema.values import boolean, text_up_to
from ..modules import declaration_info
from ..plugin_utils._ansible import Json
from ..plugin_utils._roles.driver import RoleAction, RoleDriver, check
from ..plugin_utils._roles.findings import TaskFailure
from ..plugin_utils._roles.plan_files import owner_only

_MOST_SHOWN = 100


def read_project(driver: RoleDriver) -> Json:
    """Run declaration_info, and return its result."""
    options = driver.host.given(["servers", "include", "format"], "import_")
    # The module reads null as the deployment "default", and refuses empty text.
    options["deployment"] = driver.host.get("deployment") or ""
    return driver.as_spelt(driver.run(declaration_info, driver.connection() | options))


def write_declaration(driver: RoleDriver) -> Json:
    """Write the declaration to its file, or in check mode print it."""
    imported, check_mode = driver.task.variables["__portkeeper_imported"], driver.task.check_mode
    options = Options(driver.host.given(["dest", "overwrite"], "import_"), "portkeeper_import_")
    options.require("dest")
    path = Path(options.get("dest", text_up_to(4096)) or "").expanduser()
    overwrite = bool(options.get("overwrite", boolean))
    if options.problems:
        raise TaskFailure("nothing was written", bulleted(options.problems))
    try:
        changed = _save(path, imported["text"].encode(), overwrite=overwrite, check_mode=check_mode)
    except FileExistsError:
        advice = "choose another, or set portkeeper_import_overwrite"
        raise TaskFailure("nothing was written", f"portkeeper_import_dest: {path} exists; {advice}") from None
    except OSError as error:
        raise TaskFailure("nothing was written", f"portkeeper_import_dest: {path}: {error.strerror}") from None
    summary = "\n".join(map(printable, (f"{path} declares {some(imported['instances'])}.", *imported["notes"])))
    driver.show([imported["text"]] if check_mode else [summary, _skipped_text(imported["skipped"])])
    return {"changed": changed}


def _skipped_text(skipped: Sequence[Json]) -> str:
    lines = [printable(f"  {Skipped(**item)}") for item in skipped[:_MOST_SHOWN]]
    lines += [f"  and {len(skipped) - _MOST_SHOWN} more, with which the file ends"] * (len(skipped) > _MOST_SHOWN)
    return "\n".join(("It does not manage:", *lines)) if lines else ""


def _save(path: Path, content: bytes, *, overwrite: bool, check_mode: bool) -> bool:
    if path.exists() and path.read_bytes() == content:
        return False
    if path.exists() and not overwrite:
        raise FileExistsError
    if not check_mode:
        path.parent.mkdir(parents=True, exist_ok=True)
        with open(path, "wb" if overwrite else "xb", opener=owner_only) as file:
            file.write(content)
    return True


class ActionModule(RoleAction):
    steps = (check, read_project, write_declaration)
