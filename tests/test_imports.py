"""The layer check sees folders. This sees single modules, and imports within functions or for types alone."""

from graphlib import TopologicalSorter

import grimp


def test_no_modules_import_each_other_in_a_circle():
    graph = grimp.build_graph("wauc", "wauc_pipelines", cache_dir=None)
    imports = {module: graph.find_modules_directly_imported_by(module) for module in graph.modules}
    # A circle raises, with its modules.
    order = list(TopologicalSorter(imports).static_order())
    assert order.index("wauc.deploy.model") < order.index("wauc.api")
