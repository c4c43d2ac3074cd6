#!/usr/bin/env bash
# Prints the folder of a Python environment with tests/requirements.txt, which it makes or updates first.
set -euo pipefail

requirements=$(dirname "$0")/requirements.txt
venv=${XDG_CACHE_HOME:-$HOME/.cache}/flatmill/venv
mkdir -p "$venv"
exec 9>"$venv.lock"
flock 9
if ! cmp -s "$requirements" "$venv/requirements.txt" || [[ ! -x $venv/bin/python ]]; then
    python3 -m venv "$venv" >&2
    "$venv/bin/pip" install --quiet --requirement "$requirements" >&2
    cp "$requirements" "$venv/requirements.txt"
fi
echo "$venv"
