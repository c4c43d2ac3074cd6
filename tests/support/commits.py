"""Optimised builds of any commit of this repository."""

import os
import shlex
import subprocess
import tempfile
from pathlib import Path

from .cache import cached
from .worker import ROOT

RELEASED = "48cce0a"


class BuildFailed(Exception):
    pass


def _run(*command):
    words = [str(word) for word in command]
    done = subprocess.run(words, capture_output=True, text=True)
    if done.returncode:
        raise BuildFailed(f"{shlex.join(words)} failed:\n{done.stdout[-2000:]}{done.stderr[-2000:]}")
    return done.stdout


def commit_hash(commit):
    """The full hash for a tag, a branch or a short hash."""
    try:
        return _run("git", "-C", ROOT, "rev-parse", "--verify", f"{commit}^{{commit}}").strip()
    except BuildFailed as error:
        raise BuildFailed(
            f"commit {commit} is not in this clone; fetch the full history (git fetch --unshallow)\n{error}"
        ) from None


def build_optimised(source, build):
    """Builds the tree `source` in the folder `build`, and returns the binary's path."""
    _run("cmake", "-S", source, "-B", build, "-DCMAKE_BUILD_TYPE=Release", "-DFLATMILL_TESTS=OFF")
    _run("cmake", "--build", build, "--target", "flatmill", "--parallel", os.cpu_count())
    return Path(build, "flatmill")


def binary_of(commit):
    """The path of that commit's flatmill."""
    full_hash = commit_hash(commit)

    def install_packages(folder):
        _run(folder / "source" / "deploy" / "install-packages.sh", "build")

    def fill(folder):
        (folder / "source").mkdir()
        with tempfile.TemporaryDirectory() as scratch:
            _run("git", "-C", ROOT, "archive", "--output", f"{scratch}/source.tar", full_hash)
            _run("tar", "-xf", f"{scratch}/source.tar", "-C", folder / "source")
            install_packages(folder)
            _run("cp", build_optimised(folder / "source", scratch), folder)

    folder = cached(f"commit-{full_hash}", fill)
    install_packages(folder)  # A cache can outlive the system whose libraries the binary needs.
    return folder / "flatmill"
