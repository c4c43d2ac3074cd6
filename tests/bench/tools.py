"""Builds and finds the programs that are measured."""

import hashlib
import json
import os
import shutil
from functools import cache
from pathlib import Path

from support.cache import cached, maven_jars
from support.commits import build_optimised
from support.worker import BINARY, ROOT

from . import data
from .measure import output_of

HERE = Path(__file__).resolve().parent
STREAMS_VERSION = "4.1.1"
STREAMS_ARTIFACTS = [
    f"org.apache.kafka:kafka-streams:{STREAMS_VERSION}",
    "com.fasterxml.jackson.core:jackson-core:2.19.0",
    "com.fasterxml.jackson.core:jackson-databind:2.19.0",
    "org.apache.avro:avro:1.12.0",
    "org.slf4j:slf4j-api:1.7.36",
    "org.slf4j:slf4j-simple:1.7.36",
]


def _hash(parts: list[bytes]) -> str:
    return hashlib.sha256(b"".join(parts)).hexdigest()[:10]


def _sources(*patterns: str) -> list[Path]:
    return sorted(path for pattern in patterns for path in HERE.glob(pattern))


def cached_from(name: str, patterns: list[str], fill) -> Path:
    """A cached folder for the present content of these source files."""
    return cached(f"bench-{name}-{_hash([path.read_bytes() for path in _sources(*patterns)])}", fill)


@cache
def flatmill() -> Path:
    """$FLATMILL, or an optimised build of this checkout in a folder that no other build changes."""
    if os.environ.get("FLATMILL"):
        return BINARY
    return build_optimised(ROOT, ROOT / "build-bench")


@cache
def native(program: str) -> Path:
    def fill(folder: Path) -> None:
        sources = _sources(f"native/{program}.c", "native/client.c")
        flags = ["-std=c11", "-O2", "-Wall", "-Wextra", "-Werror"]
        output_of(["cc", *flags, *sources, "-lrdkafka", "-lz", "-o", folder / program])

    return cached_from(program, ["native/*"], fill) / program


@cache
def streams_classpath() -> str:
    jars = maven_jars(
        f"bench-jars-{_hash([name.encode() for name in STREAMS_ARTIFACTS])}", *STREAMS_ARTIFACTS
    )

    def fill(folder: Path) -> None:
        output_of(["javac", "-cp", f"{jars}/*", "-d", folder, *_sources("streams/*.java")])

    return f"{cached_from('streams', ['streams/*'], fill)}:{jars}/*"


def librdkafka_environment(choice: str) -> dict[str, str]:
    """The environment in which a C program loads `system`'s, `newest` or a folder's librdkafka."""

    def install(folder: Path) -> None:
        if not shutil.which("micromamba"):
            raise SystemExit("--librdkafka newest needs micromamba on the PATH")
        output_of(["micromamba", "create", "-y", "-p", folder / "env", "-c", "conda-forge", "librdkafka"])

    if choice == "system":
        return dict(os.environ)
    folder = cached("bench-librdkafka", install) / "env" / "lib" if choice == "newest" else Path(choice)
    if not (folder / "librdkafka.so.1").exists():
        raise SystemExit(f"there is no librdkafka.so.1 in {folder}")
    return {**os.environ, "LD_LIBRARY_PATH": str(folder.resolve())}


def write_schemas(folder: Path) -> None:
    (folder / "order.avsc").write_text(json.dumps(data.ORDER_SCHEMA))
    (folder / "flat_order.avsc").write_text(json.dumps(data.FLAT_ORDER_SCHEMA))
