#!/bin/sh
# Adds what torch.onnx.export needs to the LeRobot runtime, whose PyTorch runs the examples of docs/models.md.
set -eu
root="${HYLO_TEST_RUNTIMES:-$HOME/.cache/hylo-bench/test-runtimes}/lerobot"
"$root/tools/bin/uv" pip install --quiet --python "$root/runtime/venv/bin/python" onnx onnxscript
