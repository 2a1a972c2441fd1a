#!/bin/sh
# The linters, for `make lint`: lint.sh VENV JOBS
set -eu
venv=$1
jobs=$2

files() { git ls-files -co --exclude-standard "$@"; }
tidy() { xargs -n 4 -P "$jobs" clang-tidy-14 --quiet --extra-arg=-fno-caret-diagnostics -p "$@"; }

files '*.c' '*.h' '*.cpp' '*.hpp' | xargs clang-format-14 --dry-run --Werror
"$venv/bin/ruff" check -q
"$venv/bin/ruff" format -q --check
"$venv/bin/mypy"
"$venv/bin/python" -m tools.check_layers

files 'tests/unit/*.c' | tidy build/checked
files 'tests/fuzz/*.c' | tidy build/fuzz
files '*.cpp' '*.c' ':!tests/unit' ':!tests/fuzz' ':!bench' | tidy build
clang-tidy-14 --quiet bench/*.c -- -std=c11 -Icli -isystem "$(echo "$venv"/lib/python*/site-packages/include)"
