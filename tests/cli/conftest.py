import pytest

from support.worker import flatmill


@pytest.fixture
def cli(tmp_path):
    """Runs flatmill in the test's folder, after writing `files` (a name to its text or bytes) there."""

    def run(*args, files=None, **options):
        for name, content in (files or {}).items():
            path = tmp_path / name
            path.parent.mkdir(exist_ok=True)
            path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return flatmill(*args, cwd=tmp_path, **options)

    return run
