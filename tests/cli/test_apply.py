"""`apply` as a Unix filter: its streams, files and exit statuses."""

import csv
import io
import json
import os
import pty
import select
import subprocess
import time
from subprocess import DEVNULL, PIPE

import pytest

from support.worker import BINARY

FLATTEN = ("apply", "-e", "flatten: {}")
NESTED, FLAT = b'{"a":{"b":1}}\n', b'{"a.b":1}\n'


def shell(script, folder, **options):
    """Runs a line of bash in which $0 is flatmill."""
    return subprocess.run(
        ["bash", "-c", script, BINARY], cwd=folder, capture_output=True, timeout=60, **options
    )


def test_stages_chain_over_files_and_standard_input_in_turn(cli):
    files = {"1.json": '{"l":[{"n":1},{"n":2}]}', "2.json": '{"l":[{"n":4}]}'}
    stages = ["-e", "pivot: {field: l}", "-e", "flatten:\n  separator: _"]
    done = cli("apply", *stages, "1.json", "-", "2.json", files=files, stdin='{"l":[{"n":3}]}')
    assert (done.returncode, done.stderr) == (0, "")
    assert [json.loads(line) for line in done.stdout.splitlines()] == [{"l_n": n} for n in (1, 2, 3, 4)]


def test_a_bad_record_is_a_letter_with_its_place_and_bytes(cli, tmp_path):
    files = {"in.json": NESTED + b'{"a":\n' + b'"\xff"\n' + NESTED}
    done = cli(*FLATTEN, "in.json", "-o", "out.json", "--errors", "bad.json", files=files)
    letters = [json.loads(line) for line in (tmp_path / "bad.json").read_text().splitlines()]

    assert (done.returncode, done.stdout) == (3, "")
    assert "2 results; 2 dead letters went to bad.json" in done.stderr
    assert (tmp_path / "out.json").read_bytes() == FLAT * 2
    assert [(letter["code"], letter["file"], letter["line"]) for letter in letters] == [
        ("invalid_json", "in.json", 2),
        ("invalid_json", "in.json", 3),
    ]
    assert (letters[0]["value"], letters[1]["value_base64"]) == ('{"a":', "Iv8i")


def test_stop_keeps_what_came_before(cli):
    done = cli("apply", "-e", "pivot: {field: l, on_error: stop}", stdin='{"l":[1]}\n{}\n{"l":[2]}')
    assert (done.returncode, done.stdout) == (1, '{"l":1}\n')
    assert "stopped at -:2" in done.stderr


def test_discards_are_counted_and_are_no_failure(cli):
    done = cli("apply", "-e", "filter: {keep: /n == 1}", stdin='{"n":1} {"n":2} {"n":3}')
    assert (done.returncode, done.stdout) == (0, '{"n":1}\n')
    assert "filter discarded 2 records" in done.stderr


@pytest.mark.parametrize(
    ("args", "status", "message"),
    [
        (["kept.json", "-o", "./kept.json"], 2, "is also an input"),
        (["kept.json", "--errors", "kept.json"], 2, "is also an input"),
        (["-o", "kept.json", "--errors", "kept.json"], 2, "cannot both go to"),
        (["absent.json", "-o", "kept.json"], 1, "absent.json: No such file"),
        (["-o", "kept.json", "--errors", "absent/bad.json"], 1, "absent/bad.json: No such file"),
    ],
)
def test_a_job_that_cannot_start_empties_no_file(cli, tmp_path, args, status, message):
    done = cli(*FLATTEN, *args, files={"kept.json": NESTED})
    assert done.returncode == status
    assert message in done.stderr
    assert (tmp_path / "kept.json").read_bytes() == NESTED


@pytest.mark.parametrize("output_format", ["json", "csv", "avro"])
def test_a_full_disk_fails_and_is_named(cli, output_format):
    done = cli(*FLATTEN, "-o", "/dev/full", "--output-format", output_format, stdin=NESTED)
    assert done.returncode == 1
    assert done.stderr == "flatmill: error: cannot write to /dev/full: No space left on device\n"


def test_a_letter_that_cannot_be_written_fails(cli):
    assert cli(*FLATTEN, "--errors", "/dev/full", stdin="oops").returncode == 1


def test_no_room_for_waiting_rows_names_the_folder(tmp_path):
    rows = b'{"a":"%s"}\n' % (b"x" * 1000) * 2000
    done = shell('ulimit -f 64; TMPDIR=. "$0" apply -e flatten --output-format csv', tmp_path, input=rows)
    assert (done.returncode, done.stdout) == (1, b"")
    assert b"TMPDIR" in done.stderr


def test_a_reader_that_leaves_ends_an_endless_job_quietly(tmp_path):
    done = shell('yes 1 | "$0" apply -e "filter: {keep: true}" | head -1; exit ${PIPESTATUS[1]}', tmp_path)
    assert (done.returncode, done.stdout, done.stderr) == (0, b"1\n", b"")


def test_the_log_never_lands_in_the_results_when_standard_error_is_closed(tmp_path):
    done = shell('"$0" apply -e flatten -o out.json 2>&-', tmp_path, input=NESTED + b"oops\n")
    assert done.returncode == 1
    assert (tmp_path / "out.json").read_bytes() == FLAT


def test_a_result_comes_out_while_the_input_is_still_open():
    with subprocess.Popen([BINARY, *FLATTEN], stdin=PIPE, stdout=PIPE, bufsize=0) as process:
        for _ in range(2):
            process.stdin.write(NESTED)
            assert select.select([process.stdout], [], [], 30)[0]
            assert process.stdout.readline() == FLAT


def peak_memory_kib(process):
    with open(f"/proc/{process.pid}/status") as status:
        return next(int(line.split()[1]) for line in status if line.startswith("VmHWM"))


@pytest.mark.parametrize("output_format", ["json", "csv"])
def test_memory_does_not_grow_with_the_input(output_format):
    megabyte = b'{"a":{"b":"%s"}}\n' % (b"x" * 1000) * 1000
    command = [BINARY, *FLATTEN, "--output-format", output_format]
    environment = {**os.environ, "ASAN_OPTIONS": "quarantine_size_mb=0"}
    with subprocess.Popen(command, stdin=PIPE, stdout=DEVNULL, env=environment) as process:
        process.stdin.write(megabyte * 4)
        early = peak_memory_kib(process)
        process.stdin.write(megabyte * 40)
        assert peak_memory_kib(process) - early < 4096
    assert process.returncode == 0


def test_a_terminal_sees_progress_that_is_cleared_at_the_end():
    screen, terminal = pty.openpty()
    with subprocess.Popen(
        [BINARY, *FLATTEN], stdin=PIPE, stdout=DEVNULL, stderr=terminal, bufsize=0
    ) as process:
        deadline = time.monotonic() + 30
        while not select.select([screen], [], [], 0.05)[0]:
            assert time.monotonic() < deadline
            process.stdin.write(NESTED)
    shown = b""
    while select.select([screen], [], [], 0.2)[0]:
        shown += os.read(screen, 4096)
    os.close(screen)
    os.close(terminal)
    assert b" results, 0 dead letters" in shown
    assert shown.endswith(b"\r\x1b[K")


def test_csv_reads_back_with_the_same_values(cli):
    texts = ["plain", "a,b", 'say "hi"', "two\nlines", "cr\rhere", " edge ", "Zoë"]
    records = [
        {"n": n, "user": {"text": text}, **({"late": True} if n > 3 else {})} for n, text in enumerate(texts)
    ]
    done = cli(*FLATTEN, "--output-format", "csv", stdin="\n".join(map(json.dumps, records)))
    assert list(csv.reader(io.StringIO(done.stdout, newline=""))) == [
        ["n", "user.text", "late"],
        *([str(n), text, "true" if n > 3 else ""] for n, text in enumerate(texts)),
    ]


def test_csv_with_fixed_columns_needs_no_temporary_file_and_always_has_its_header(cli):
    args = ("apply", "-e", "order: {fields: [b, a]}", "--output-format", "csv")
    assert cli(*args, stdin='{"a":1,"b":-2}', env={"TMPDIR": "absent"}).stdout == "b,a\n-2,1\n"
    assert cli(*args).stdout == "b,a\n"


def test_an_output_named_for_another_format_is_pointed_out(cli):
    command = ["apply", "-e", "flatten", "-o", "rows.CSV"]
    assert (
        "rows.CSV gets json, whatever its name; add --output-format csv" in cli(*command, stdin="{}").stderr
    )
    assert cli(*command, "--output-format", "csv", stdin="{}").stderr == ""
