"""The pipelines in deploy/examples."""

import pytest

from support.worker import ROOT, flatmill

FOLDERS = sorted(path for path in (ROOT / "deploy" / "examples").iterdir() if path.is_dir())


@pytest.mark.parametrize("folder", FOLDERS, ids=lambda folder: folder.name)
def test_example(folder):
    checked = flatmill("check", "pipeline.yaml", cwd=folder)
    assert (checked.returncode, checked.stderr) == (0, "")
    tested = flatmill("test", "pipeline.yaml", cwd=folder)
    assert tested.returncode == 0, tested.stdout
    [expected] = folder.glob("output.*")
    applied = flatmill("apply", "pipeline.yaml", "input.json", cwd=folder)
    assert (applied.returncode, applied.stdout) == (0, expected.read_text(encoding="utf-8"))
