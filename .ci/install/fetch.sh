#!/bin/sh
# Builds the venv of examples/fetch-reach.yaml, with dm_control too.
set -eu
venv="${HYLO_TEST_RUNTIMES:-$HOME/.cache/hylo-bench/test-runtimes}/fetch"
pins="gymnasium-robotics==1.4.2 gymnasium==1.4.0 mujoco==3.3.0 msgpack dm-control==1.0.28 shimmy==2.0.1"

[ "$(cat "$venv/pins" 2>/dev/null)" != "$pins" ] || exit 0
python -m venv --clear "$venv"
# shellcheck disable=SC2086
"$venv/bin/python" -m pip install --quiet --disable-pip-version-check --no-compile $pins
echo "$pins" >"$venv/pins"
