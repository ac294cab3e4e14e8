#!/bin/sh
# Adds ONNX exporters and RL libraries to the LeRobot runtime, whose PyTorch runs the examples of docs/models.md.
set -eu
root="${HYLO_TEST_RUNTIMES:-$HOME/.cache/hylo-bench/test-runtimes}/lerobot"
uv pip install --quiet --python "$root/runtime/venv/bin/python" \
    onnx==1.24.0 onnxscript==0.7.2 stable-baselines3==2.9.2 sb3-contrib==2.9.2 rsl-rl-lib==6.1.0 tensordict==0.16.2 tensorboard==2.22.0
