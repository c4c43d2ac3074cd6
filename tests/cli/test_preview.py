"""`preview` on files."""

import json

from support.worker import ROOT

ORDERS = '{"id":7,"lines":[{"sku":"A1"},{"sku":"B2"}]}\n{"id":8}\n'


def test_the_report_is_the_one_in_the_manual(cli):
    pipeline = "stages:\n- pivot: {field: /lines}\n- flatten: {separator: _}\noutput: {key: /id}"
    done = cli("preview", "p.yaml", "in.json", files={"p.yaml": pipeline, "in.json": ORDERS})
    assert (done.returncode, done.stderr) == (0, "")
    assert f"```text\n{done.stdout}```" in (ROOT / "docs" / "commands.md").read_text()


def test_it_reads_and_shows_only_a_few(cli):
    text = cli("preview", "-e", "pivot: {field: l}", "-n", "2", stdin='{"l":[1,2,3]}\n' * 50).stdout
    assert "== input: 2 records\n" in text
    assert '== pivot: 6 records\n  changed:   /l\n  {"l":1}\n  {"l":2}\n  ... 4 more\n' in text


def test_large_records_are_shortened_unless_asked_for_in_full(cli):
    record = {f"field_{n}": {"text": "é" * 200} for n in range(30)}
    args = ("preview", "-e", "filter: {keep: true}")
    short = cli(*args, stdin=json.dumps(record) * 2).stdout.splitlines()
    assert len(short) < 40
    assert max(map(len, short)) == 100

    full = cli(*args, "--full", stdin=json.dumps(record)).stdout
    assert json.loads(full.split("\n\n")[0].split("\n", 1)[1]) == record


def test_a_merge_closes_its_groups_at_the_end(cli):
    text = cli(
        "preview", "-e", "merge: {group_by: k}", "-e", "flatten", stdin='{"k":1,"a":1}{"k":1,"b":[2]}'
    ).stdout
    assert '== merge: 1 record\n  {"k":1,"a":1,"b":[2]}\n' in text
    assert "removed:   /b\n" in text


def test_discards_routes_and_tombstones_are_shown(cli):
    pipeline = """
stages:
  - filter: {drop: /n == 0}
output:
  topic: rest
  key: /n
  tombstone_when: /n == 2
  routes: {when: /n == 1, topic: ones}
"""
    text = cli("preview", "p.yaml", files={"p.yaml": pipeline}, stdin='{"n":0}{"n":1}{"n":2}').stdout
    assert "== filter: 2 records, 1 discarded (filtered)\n" in text
    assert text.endswith("== output: 2 results\n  to ones, key 1\n  to rest, key 2, tombstone\n")


def test_a_record_that_the_output_format_refuses_is_shown(cli):
    done = cli("preview", "p.yaml", files={"p.yaml": "stages: []\noutput: {format: csv}"}, stdin="1")
    assert "== output: 0 results, 1 dead letter\n  ! wrong_type" in done.stdout


def test_a_stop_still_shows_what_came_before(cli):
    done = cli("preview", "-e", "pivot: {field: lines, on_error: stop}", stdin=ORDERS)
    assert done.returncode == 1
    assert "== pivot: 2 records" in done.stdout
    assert "stopped at -:2" in done.stderr


def test_names_and_values_cannot_steer_the_terminal(cli):
    text = cli("preview", "-e", "flatten", stdin='{"a\\u001b[2J":{"b":"\\u009b2J"}}').stdout
    assert "added:" in text
    assert not {"\x1b", "\x9b"} & set(text)
