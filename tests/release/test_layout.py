"""Simulators are plug-ins, so only their own folders know them."""

import re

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
