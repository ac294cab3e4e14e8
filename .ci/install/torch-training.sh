#!/bin/sh
# The training tutorial needs hylo-bench and PyTorch in one interpreter. The tests' LeRobot runtime has
# PyTorch, and this puts our own dependencies for that Python into a folder beside it.
set -eu
root="${HYLO_TEST_RUNTIMES:-$HOME/.cache/hylo-bench/test-runtimes}/lerobot"
project="$(dirname "$0")/../.."
uv pip install --quiet --python "$root/runtime/venv/bin/python" --target "$root/training" \
    --requirement "$project/pyproject.toml" --extra gymnasium --extra onnx --constraint "$project/constraints.txt"
