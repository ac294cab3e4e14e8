"""How far rounding moves a model's actions on other processors, against the margin that `verify` allows.

The other processors are emulated by QEMU (Debian's qemu-user), so ONNX Runtime picks other kernels.
"""

import shutil
import subprocess
import sys
import tempfile
from itertools import pairwise
from pathlib import Path

import numpy as np
import onnx
from onnx import helper, numpy_helper
from timing import report

from hylo.core.sample import ROUNDING

PROCESSORS = {"Haswell": "AVX2", "SandyBridge": "AVX", "Nehalem": "SSE"}
WIDTHS, PASSES = (64, 512, 512, 512, 64), 10
ASK = """
import sys, numpy as np, onnxruntime
session = onnxruntime.InferenceSession("model.onnx")
batches = np.split(np.load("states.npy"), int(sys.argv[1]))
np.save("actions.npy", np.concatenate([session.run(None, {"x0": batch})[0] for batch in batches]))
"""


def flow_model(rng):
    """A four-layer network in single precision that is applied ten times over, as a flow policy's is."""
    layers = list(pairwise(WIDTHS))
    weights = [rng.normal(0, (2 / rows) ** 0.5, (rows, columns)) for rows, columns in layers]
    weights[-1] /= PASSES
    nodes = []
    for turn in range(PASSES):
        flowing = f"x{turn}"
        for i in range(len(layers)):
            nodes.append(helper.make_node("MatMul", [flowing, f"w{i}"], [flowing := f"h{turn}.{i}"]))
            nodes.append(helper.make_node("Tanh", [flowing], [flowing := f"a{turn}.{i}"]))
        nodes.append(helper.make_node("Add", [f"x{turn}", flowing], [f"x{turn + 1}"]))
    ends = ([helper.make_tensor_value_info(f"x{i}", 1, ["N", WIDTHS[0]])] for i in (0, PASSES))
    stored = [numpy_helper.from_array(array.astype(np.float32), f"w{i}") for i, array in enumerate(weights)]
    graph = helper.make_graph(nodes, "flow", *ends, stored)
    return helper.make_model(graph, opset_imports=[helper.make_opsetid("", 18)], ir_version=9)


def actions(folder, batches, *emulator):
    subprocess.run(
        [*emulator, sys.executable, "-c", ASK, str(batches)], cwd=folder, check=True, capture_output=True
    )
    return np.load(folder / "actions.npy")


if __name__ == "__main__":
    if not (qemu := shutil.which("qemu-x86_64")):
        sys.exit("This needs qemu-x86_64, on an x86-64 machine.")
    with tempfile.TemporaryDirectory() as name:
        folder, rng = Path(name), np.random.default_rng(0)
        onnx.save(flow_model(rng), folder / "model.onnx")
        np.save(folder / "states.npy", rng.normal(0, 0.5, (32, WIDTHS[0])).astype(np.float32))
        here = actions(folder, 1)
        others = {"one episode at a time": actions(folder, 32)}
        others |= {
            f"{cpu} ({kind})": actions(folder, 1, qemu, "-cpu", cpu) for cpu, kind in PROCESSORS.items()
        }
    gaps = {how: (np.abs(found - here) / np.maximum(1, np.abs(here))).max() for how, found in others.items()}
    report(*((f"largest difference / margin: {how}", gap / ROUNDING, "<=", 0.1) for how, gap in gaps.items()))
