#!/bin/sh
# Installs actionlint, which the tests run over the workflows.
set -eu
root="${HYLO_TEST_RUNTIMES:-$HOME/.cache/hylo-bench/test-runtimes}/actionlint"

if [ -x "$root/bin/actionlint" ]; then
    exit 0
elif command -v micromamba >/dev/null; then
    rm -rf "$root"
    micromamba create -y -q -p "$root" -c conda-forge actionlint
else
    GOBIN="$root/bin" go install github.com/rhysd/actionlint/cmd/actionlint@v1.7.12
fi
