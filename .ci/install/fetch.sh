#!/bin/sh
# Builds the venv of examples/fetch-reach.yaml.
set -eu
venv="${HYLO_TEST_RUNTIMES:-$HOME/.cache/hylo-bench/test-runtimes}/fetch"
pins="gymnasium-robotics==1.4.2 gymnasium==1.4.0 mujoco==3.3.0 msgpack"

[ "$(cat "$venv/pins" 2>/dev/null)" != "$pins" ] || exit 0
python -m venv --clear "$venv"
# shellcheck disable=SC2086
"$venv/bin/python" -m pip install --quiet --disable-pip-version-check --no-compile $pins
echo "$pins" >"$venv/pins"
