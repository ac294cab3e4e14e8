#!/usr/bin/env bash
# Builds a venv for each peer that the tests talk to. Their pins clash with ours and with each other's.
set -euo pipefail

root=${HYLO_TEST_RUNTIMES:-$HOME/.cache/hylo-bench/test-runtimes}

build() {
    local venv=$root/$1
    shift
    if [[ -x $venv/bin/python && $(cat "$venv/pins" 2>/dev/null) == "$*" ]]; then
        return
    fi
    python -m venv --clear "$venv"
    "$venv/bin/python" -m pip install --quiet --disable-pip-version-check "$@"
    echo "$*" >"$venv/pins"
}

build openpi openpi-client==0.1.2 numpy==1.26.4 typing-extensions
build vla-eval vla-eval==0.8.0
