#!/bin/sh
# The linters, for `make lint`: lint.sh VENV
set -eu
venv=$1

files() { git ls-files -co --exclude-standard "$@"; }

files '*.c' '*.h' '*.cpp' '*.hpp' | xargs clang-format-14 --dry-run --Werror
"$venv/bin/ruff" check -q
"$venv/bin/ruff" format -q --check
"$venv/bin/mypy"
"$venv/bin/python" -m tools.check_layers
"$venv/bin/python" -m tools.tidy
