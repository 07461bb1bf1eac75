"""Only the adapter uses ansible-core's private parts."""

import ast
import re
from pathlib import Path

import pytest

from ansible_collections.portkeeper.openstack.plugins.plugin_utils import _ansible

ADAPTER = Path(_ansible.__file__)
PLUGINS = ADAPTER.parents[1]
# Modules run on other machines, where there is no controller to adapt.
ON_THE_CONTROLLER = [
    path for path in PLUGINS.glob("*/**/*.py") if not path.relative_to(PLUGINS).parts[0].startswith("module")
]
PUBLIC_MODULES = re.compile(r"ansible\.(errors|utils\.display|module_utils)(\.[^_.][^.]*)*")
INHERITED = {*dir(_ansible.TaskAction), *dir(_ansible.InventoryPlugin)}


def private_uses(source):
    nodes = list(ast.walk(ast.parse(source)))
    methods = {node.name for node in nodes if isinstance(node, ast.FunctionDef)}
    attributes = [node for node in nodes if isinstance(node, ast.Attribute)]
    own = methods | {node.attr for node in attributes if isinstance(node.ctx, ast.Store)}
    names = [*(methods & INHERITED)]
    for node in attributes:
        is_own = ast.unparse(node.value) in {"self", "cls"} and node.attr in own - INHERITED
        names += [] if is_own or ast.unparse(node) == "os._exit" else [node.attr]
    imports = []
    for node in nodes:
        match node:
            case ast.Import():
                imports += [alias.name for alias in node.names]
            case ast.ImportFrom(level=0):
                imports += [f"{node.module}.{alias.name}" for alias in node.names]
            case ast.Call(func=ast.Name(id="getattr" | "setattr" | "hasattr"), args=[_, ast.Constant(value=name), *_]):
                names.append(name)
    internal = [name for name in imports if name.split(".")[0] == "ansible" and not PUBLIC_MODULES.fullmatch(name)]
    return internal + [name for name in names if re.match(r"_[^_]", name)]


def test_only_the_adapter_uses_private_parts():
    uses = {path: found for path in ON_THE_CONTROLLER if (found := private_uses(path.read_text()))}
    assert uses.keys() == {ADAPTER}


@pytest.mark.parametrize(
    "source",
    [
        "from ansible import constants",
        "import ansible.playbook.task",
        "from ansible.module_utils._internal import x",
        "self._task.args",
        "manager._inventory",
        "getattr(task, '_parent', None)",
        "def _execute_module(self): ...",
    ],
)
def test_each_kind_of_use_is_seen(source):
    assert private_uses(source)
