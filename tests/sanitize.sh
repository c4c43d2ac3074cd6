#!/usr/bin/env bash
# Runs the end-to-end tests on a worker built with sanitizers; any report fails its test.
#
#   tests/sanitize.sh address,undefined [PYTEST ARGUMENTS]
#   tests/sanitize.sh thread -k "scaling or monitoring or two_workers"
set -euo pipefail
cd "$(dirname "$0")/.."

sanitizers=${1:?name the sanitizers: address,undefined or thread}
shift
folder=build-${sanitizers%%,*}
cmake -S . -B "$folder" --log-level=WARNING -DFLATMILL_TESTS=OFF -DFLATMILL_SANITIZE="$sanitizers"
cmake --build "$folder" --parallel "$(nproc)"

export FLATMILL=$folder/flatmill
exec "$(tests/venv.sh)/bin/pytest" -c tests/pytest.ini --rootdir . --numprocesses 2 tests/e2e "$@"
