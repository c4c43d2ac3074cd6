#!/usr/bin/env bash
# From a bare Debian or Ubuntu machine to a running demo: installs what is missing and builds build/flatmill.
set -euo pipefail
cd "$(dirname "$0")/.."

deploy/install-packages.sh build
cmake -S . -B build --log-level=WARNING -DCMAKE_BUILD_TYPE=Release -DFLATMILL_TESTS=OFF
cmake --build build --parallel "$(nproc)"
exec build/flatmill demo
