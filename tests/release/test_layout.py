"""No module imports itself in a circle, and only a simulator's own folder knows that simulator."""

import re
import tomllib
from graphlib import CycleError, TopologicalSorter

import grimp
import pytest

from support import ROOT

SIMULATOR = re.compile(r"(?i)libero|mujoco|gymnasium|meta-?world|pusht|planar|\barms?\b|qpos")
# Each keeps a fact about a released name, a released format, an extra or another tool's files.
MAY_NAME_ONE = {
    "runner/hylo/core/former.py",
    "runner/hylo/results/importers/lerobot.py",
    "runner/hylo/results/importers/openvla.py",
    "runner/hylo/results/importers/readers.py",
    "runner/hylo/results/importers/vla_eval.py",
    "runner/hylo/review/pins.py",
    "runner/hylo/store/migrations.py",
}


def test_no_generic_module_names_a_simulator():
    files = [
        path.relative_to(ROOT)
        for top in ("runner/hylo", "site/hylo", "templates/site")
        for path in (ROOT / top).rglob("*")
        if path.suffix in (".py", ".js", ".css", ".html")
    ]
    generic = [path for path in files if path.parts[2] not in ("envs", "policies")]
    assert {str(path) for path in generic if SIMULATOR.search((ROOT / path).read_text())} == MAY_NAME_ONE


def import_order(graph):
    imports = {module: graph.find_modules_directly_imported_by(module) for module in graph.modules}
    return list(TopologicalSorter(imports).static_order())


def test_imports_form_no_circle_even_inside_functions_or_for_types():
    settings = tomllib.loads((ROOT / "pyproject.toml").read_text())["tool"]["importlinter"]
    graph = grimp.build_graph(*settings["root_packages"], cache_dir=None)
    order = import_order(graph)  # its error shows the circle
    assert order.index("hylo.core.policy") < order.index("hylo.core.torch_policy")
    graph.add_import(importer="hylo.core.policy", imported="hylo.core.torch_policy")
    with pytest.raises(CycleError):
        import_order(graph)
