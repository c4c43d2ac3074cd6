"""The demo runs the real worker, from any folder."""

from support.worker import flatmill


def test_the_demo_shows_merged_rows_and_a_dead_letter(tmp_path):
    done = flatmill("demo", cwd=tmp_path)

    assert done.returncode == 0, done.stderr
    results, letters = done.stdout.split("Out of ")[1:]
    assert [line.strip() for line in results.splitlines() if line.startswith("  ")] == [
        '{"id":"A-1","ship_city":"Oslo","items_sku":"tea","items_price":4.50,"status":"shipped"}',
        '{"id":"A-1","ship_city":"Oslo","items_sku":"cup","items_price":7.00,"status":"shipped"}',
        '{"id":"B-2","ship_city":"Lima","items_sku":"pot","items_price":19.90,"status":"shipped"}',
    ]
    assert '  {"id":"C-3","items":[{"sku":\n  invalid_json: ' in letters
    assert "librdkafka" not in done.stderr
    assert list(tmp_path.iterdir()) == []
