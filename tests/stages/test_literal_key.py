import pytest

from support.worker import flatmill

KEY = "correct-horse-battery"
CALL = "\"hmac(/a, 'SHA-256', '${PEPPER}')\""


@pytest.mark.parametrize("value", [CALL, f"{{ids: [{CALL}]}}"])
def test_an_hmac_call_is_refused_as_a_literal(monkeypatch, value):
    monkeypatch.setenv("PEPPER", KEY)
    done = flatmill("apply", "-e", f"set: {{field: /b, value: {value}}}", stdin='{"a":1}')
    assert done.returncode == 2
    assert "use 'from'" in done.stderr
    assert KEY not in done.stdout + done.stderr
