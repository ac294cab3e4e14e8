#!/bin/sh
# Builds the LeRobot runtime that the tests use, with a profile of its own.
set -eu
root="${HYLO_TEST_RUNTIMES:-$HOME/.cache/hylo-bench/test-runtimes}/lerobot"

# LeRobot needs Python 3.12. Without micromamba, uv finds or fetches it.
if [ ! -x "$root/tools/bin/python3.12" ] && command -v micromamba >/dev/null; then
    rm -rf "$root/tools"
    micromamba create --quiet --yes --prefix "$root/tools" --channel conda-forge python=3.12
fi
PATH="$root/tools/bin:$PATH" HYLO_PROFILE="$root/profile.yaml" hylo bench setup lerobot --out "$root/runtime"

# For tests only: what lerobot-eval needs to play PushT, which they compare with. The extra `pusht` would add
# pygame-ce, which overwrites pygame and draws other pixels.
uv pip install --quiet --python "$root/runtime/venv/bin/python" "lerobot[dataset]==0.7.1" \
    --requirement "$(dirname "$0")/../../runner/hylo/envs/pusht/requirements.txt"
