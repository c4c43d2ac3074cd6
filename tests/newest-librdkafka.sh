#!/usr/bin/env bash
# Runs the end-to-end tests with conda-forge's newest librdkafka in place of the system's. Needs micromamba
# and a build. Arguments go to pytest, in place of tests/e2e. The library is looked up anew once a week.
set -euo pipefail
cd "$(dirname "$0")/.."

venv=$(tests/venv.sh)
prefix=${XDG_CACHE_HOME:-$HOME/.cache}/flatmill/librdkafka-newest
if [[ -z $(find "$prefix/fetched" -mtime -7 2>/dev/null) ]]; then
    rm -rf "$prefix"
    micromamba create --quiet --yes --prefix "$prefix" --override-channels --channel conda-forge librdkafka
    touch "$prefix/fetched"
fi

# Its libcurl has no symbol versions, which the loader would warn of in every log.
rm -f "$prefix"/lib/libcurl.so*

# Only flatmill gets the library, and the OpenSSL that it was built for; Java and Python keep their own.
wrapper=$(mktemp -d)/flatmill
trap 'rm -r "${wrapper%/*}"' EXIT
printf '#!/usr/bin/env bash\nLD_LIBRARY_PATH=%q exec %q "$@"\n' \
    "$prefix/lib" "$(realpath "${FLATMILL:-build/flatmill}")" >"$wrapper"
chmod +x "$wrapper"

version=$(micromamba list --prefix "$prefix" | awk '$1 == "librdkafka" { print $2 }')
if ! "$wrapper" --version | grep -F "librdkafka $version"; then
    echo "flatmill did not load librdkafka $version" >&2
    exit 1
fi
FLATMILL=$wrapper "$venv/bin/pytest" -c tests/pytest.ini --rootdir . "${@:-tests/e2e}"
