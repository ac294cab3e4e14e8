#!/bin/sh
# Builds the runtime of Gymnasium's MuJoCo tasks that the tests use, with a profile of its own.
set -eu
root="${HYLO_TEST_RUNTIMES:-$HOME/.cache/hylo-bench/test-runtimes}/gym-mujoco"

HYLO_PROFILE="$root/profile.yaml" hylo bench setup gym-mujoco --out "$root/runtime"
