"""What import-linter cannot say, since the kinds' folders use each other."""

from graphlib import TopologicalSorter

import grimp


def test_no_module_imports_itself_through_others():
    graph = grimp.build_graph("plugins.module_utils", exclude_type_checking_imports=True, cache_dir=None)
    imports = {module: graph.find_modules_directly_imported_by(module) for module in graph.modules}

    order = list(TopologicalSorter(imports).static_order())

    assert order.index("plugins.module_utils._engine.kind") < order.index("plugins.module_utils._kinds.registry")
