#!/bin/sh
# Installs Firefox and geckodriver, for one short test of the site in a second browser.
set -eu
root="${HYLO_TEST_RUNTIMES:-$HOME/.cache/hylo-bench/test-runtimes}/firefox"

if [ -x "$root/bin/geckodriver" ] || { command -v firefox && command -v geckodriver; } >/dev/null; then
    exit 0
elif command -v micromamba >/dev/null; then
    rm -rf "$root"
    micromamba create -y -q -p "$root" -c conda-forge firefox geckodriver
else
    echo "Install firefox and geckodriver, or micromamba to fetch them from conda-forge." >&2
    exit 1
fi
