#!/usr/bin/env bash
# Installs what the tests need and runs them all: the unit tests, plain and under ASan and UBSan, then the
# Python tests against a real broker. Arguments go to pytest, as in `tests/run.sh -k merge`.
#
#   FLATMILL_TEST_FULL=1             runs the large tests at full size
#   FLATMILL_TEST_BROKERS=HOST:PORT  uses a running broker
#   FLATMILL=build-asan/flatmill     gives the Python tests another binary
set -euo pipefail
cd "$(dirname "$0")/.."

deploy/install-packages.sh build test
venv=$(tests/venv.sh)

build_and_test() {
    local folder=$1
    shift
    cmake -S . -B "$folder" --log-level=WARNING -DFLATMILL_TESTS=ON "$@"
    cmake --build "$folder" --parallel "$(nproc)"
    ctest --test-dir "$folder" --parallel "$(nproc)" --output-on-failure --no-tests=error
}

build_and_test build
build_and_test build-asan -DFLATMILL_SANITIZE=address,undefined

# Most of these tests wait on Kafka, so two run at once.
exec "$venv/bin/pytest" -c tests/pytest.ini --rootdir . --numprocesses 2 --dist worksteal --durations 10 "$@"
