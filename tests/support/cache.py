"""Downloads that are kept outside the checkout and shared by concurrent test runs."""

import fcntl
import os
import shutil
import subprocess
import tempfile
from pathlib import Path

CACHE = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "flatmill"

POM = """<project xmlns="http://maven.apache.org/POM/4.0.0">
<modelVersion>4.0.0</modelVersion><groupId>flatmill</groupId><artifactId>jars</artifactId>
<version>0</version><packaging>pom</packaging><dependencies>{}</dependencies></project>
"""
DEPENDENCY = "<dependency><groupId>{}</groupId><artifactId>{}</artifactId><version>{}</version></dependency>"


def cached(name, fill):
    """The cache's folder `name`. The first caller runs `fill(folder)`; the folder appears only when whole."""
    folder = CACHE / name
    CACHE.mkdir(parents=True, exist_ok=True)
    with open(CACHE / f"{name}.lock", "w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if not folder.exists():
            partial = CACHE / f"{name}.partial"
            shutil.rmtree(partial, ignore_errors=True)
            partial.mkdir()
            fill(partial)
            partial.rename(folder)
    return folder


def maven(*args, cwd):
    done = subprocess.run(["mvn", "--batch-mode", "--quiet", *args], cwd=cwd, capture_output=True, text=True)
    if done.returncode:
        raise RuntimeError(f"mvn {' '.join(args)} failed:\n{done.stdout}{done.stderr}")


def maven_jars(name, *artifacts):
    """A cached folder with each `group:artifact:version` and all that it depends on."""

    def fill(folder):
        with tempfile.TemporaryDirectory() as project:
            dependencies = "".join(DEPENDENCY.format(*artifact.split(":")) for artifact in artifacts)
            Path(project, "pom.xml").write_text(POM.format(dependencies))
            maven("dependency:copy-dependencies", f"-DoutputDirectory={folder}", cwd=project)

    return cached(name, fill)
