"""flatmill(1)."""

import re
from collections.abc import Iterable
from typing import Any

from markdown_pages import shared_flags, signature, synopsis


def roff(text: str) -> str:
    text = text.replace("\\", r"\e").replace("-", r"\-").replace("'", r"\(aq")
    return re.sub(r"`([^`]*)`", r"\\fB\1\\fR", r"\&" + text if text.startswith(".") else text)


def entry(term: str, text: str) -> str:
    return f".TP\n{roff(term)}\n{roff(text)}\n"


def flag_entries(flags: Iterable[dict[str, Any]]) -> str:
    return "".join(
        entry(
            (f"`-{flag['letter']}`, " if "letter" in flag else "")
            + f"`--{flag['name']}` {flag.get('argument', '')}".rstrip(),
            flag["help"],
        )
        for flag in flags
    )


def man_page(tables: dict[str, Any]) -> str:
    shared = shared_flags(tables["commands"])
    commands = "".join(
        f'.SS "{roff(synopsis(command))}"\n{roff(command["summary"])}.\n'
        + flag_entries(flag for flag in command["flags"] if flag not in shared)
        for command in tables["commands"]
    )
    stages = "".join(entry(f"`{stage['name']}`", stage["summary"]) for stage in tables["stages"])
    functions = "".join(entry(f"`{signature(f)}`", f["help"]) for f in tables["functions"])
    return rf""".\" Written by `python3 docs/generate`.
.TH FLATMILL 1 "" flatmill "User Commands"
.SH NAME
flatmill \- flatten, pivot, order and merge records, on Kafka or in files
.SH SYNOPSIS
\fBflatmill\fR \fICOMMAND\fR [\fIARGUMENT\fR...]
.br
\fBflatmill \-\-version\fR
.SH DESCRIPTION
flatmill reads JSON or Avro records, passes them through the stages of a pipeline file,
and writes results and dead letters.
Data goes to standard output and the log to standard error.
\fBflatmill help pipeline\fR describes the file.
.SH OPTIONS
Every command takes these.
{flag_entries(shared)}.SH COMMANDS
{commands}.SH STAGES
\fBflatmill help\fR \fISTAGE\fR gives the options and an example.
{stages}.SH FUNCTIONS
\fBflatmill help\fR \fIFUNCTION\fR gives an example.
{functions}.SH EXIT STATUS
.TP
0
Done.
.TP
1
Failed or stopped.
.TP
2
Bad usage or a bad pipeline file.
.TP
3
\fBapply\fR finished with dead letters, or \fBeval\fR with records that failed.
.SH ENVIRONMENT
A pipeline file may name any variable, as \fB${{NAME}}\fR or \fB${{NAME:\-default}}\fR.
.TP
.B TMPDIR
Where CSV and Avro results wait until all of their fields are known.
.SH EXAMPLES
.nf
{roff("flatmill apply -e 'flatten: {separator: _}' --output-format csv orders.json")}
flatmill preview pipeline.yaml sample.json
{roff("flatmill run pipeline.yaml -b localhost:9092")}
.fi
.SH SEE ALSO
\fBkcat\fR(1), \fBjq\fR(1)
"""
