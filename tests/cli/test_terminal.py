"""What a terminal gets, and what happens when nobody reads."""

import json
import os
import re
import signal
import subprocess
from pathlib import Path

import pyarrow as pa
import pytest

from tests.support.command import WEIR, files_under, read, run, weir, write
from tests.support.terminal import TERMINAL, OnTerminal, shown_by

CLEAR = "\r\x1b[K"
NASTY = "\x1b[2J\x07\r\n\t\x7f\x9b\u202e\u2066"
RAW = re.compile("[\x00-\x09\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]")


@pytest.mark.parametrize("columns", [200, 20])
def test_progress_fits_the_terminal_and_is_gone_before_the_report(columns):
    command = OnTerminal("upsert", "t", "-", "--key", "id", columns=columns, stdin=subprocess.PIPE)
    wanted = b" rows/s" if columns == 200 else b"Read "
    schema = pa.schema([("id", pa.int64())])
    with pa.ipc.new_stream(command.process.stdin, schema) as stream:
        for start in range(0, 10_000_000, 200_000):
            stream.write_table(pa.table([range(start, start + 200_000)], schema=schema))
            command.read()
            if wanted in command.shown:
                break
    shown = command.finish()
    drawn, report = shown.rsplit(CLEAR, 1)
    assert wanted.decode() in drawn
    assert re.fullmatch(r"Committed [^\r\x1b]*\n", report)
    assert "\n" not in drawn
    assert max(map(len, drawn.replace("\x1b[K", "").split("\r"))) < columns


def test_no_progress_in_a_pipe_or_on_a_dumb_terminal_or_when_quiet():
    def start(table, *flags, **more):
        return OnTerminal(
            "upsert", table, "-", "--key", "id", *flags, stdin=subprocess.PIPE, **more
        )

    with Path("errors").open("wb") as errors:
        silent = [start("a", stderr=errors), start("b", term="dumb"), start("c", "--quiet")]
    usual = start("d")
    usual.wait_for(b"0:01 so far")  # So the others have had time for it too.
    shown = [command.finish(b"id\n1\n") for command in [usual, *silent]]
    assert [text[:9] for text in shown[1:]] == ["Committed", "Committed", ""]
    assert "\r" not in "".join(shown[1:])
    assert Path("errors").read_bytes() == b""


@pytest.fixture
def large():
    write("upsert", "t", pa.table({"id": range(300_000), "n": range(300_000)}), "--key", "id")


@pytest.mark.usefixtures("large")
def test_an_export_shows_its_rows():
    os.mkfifo("slow")
    command = OnTerminal("read", "t", "-o", "slow")
    with Path("slow").open("rb") as rows:
        command.wait_for(b" rows")
        assert len(rows.readlines()) == 300_001
    assert command.finish().endswith(CLEAR)


@pytest.mark.disk
@pytest.mark.usefixtures("large")
def test_an_interrupted_export_leaves_no_file():
    endless = "SELECT a.id FROM t a JOIN t b ON a.id % 2 = b.id % 2"
    command = OnTerminal("query", endless, "--table", "t=t", "-o", "out.csv")
    while not list(Path().glob("out.csv*")):
        assert command.read()
    command.process.send_signal(signal.SIGINT)
    command.finish()
    assert (command.process.returncode, list(Path().glob("out.csv*"))) == (-signal.SIGINT, [])


@pytest.fixture
def nasty():
    rows = pa.table({"id": [1], "part": [NASTY], "note": [NASTY], "more": [[{"text": NASTY}]]})
    shape = ["--key", "id", "--partition-by", "part", "--set", f"hoodie.table.name=a{NASTY}z"]
    write("upsert", NASTY, rows, *shape)
    write("upsert", NASTY, rows)
    weir("savepoint", "create", NASTY, "--comment", NASTY)
    return NASTY


def test_no_command_lets_data_drive_a_terminal(nasty):
    sql = f'SELECT note AS "{NASTY}" FROM t'
    commands = [
        *(["read", nasty, "--meta", "--format", kind] for kind in ["table", "csv", "jsonl"]),
        *(["read", nasty, "--format", kind, "-o", TERMINAL] for kind in ["table", "csv", "jsonl"]),
        *(["query", sql, "--table", f"t={nasty}", "--format", kind] for kind in ["table", "csv"]),
        ["changes", nasty, "--since", "earliest"],
        [
            "view",
            "create",
            "v",
            "--sql",
            f"SELECT id FROM t WHERE note = '{NASTY}'",
            "--table",
            f"t={nasty}",
        ],
        ["view", "show", "v"],
        ["info", nasty],
        ["info", nasty, "--json"],
        ["files", nasty],
        ["savepoint", "list", nasty],
        ["sync", nasty, "--script", "-", "--name", "t"],
        ["read", nasty, "--columns", f"a{NASTY}z"],
        ["read", nasty, f"--{NASTY}"],
        [nasty],
    ]
    for command in commands:
        shown = shown_by(*command)
        assert RAW.findall(shown) == [], command
        assert "202e" in shown or "%E2%80%AE" in shown or command[1] == "create", (command, shown)


def test_rows_on_a_terminal_keep_to_their_lines_and_json_to_its_values(nasty):
    assert len(shown_by("read", nasty, "--format", "csv").splitlines()) == 2
    assert json.loads(shown_by("read", nasty, "--format", "jsonl"))["note"] == NASTY
    assert NASTY.encode() in weir("read", nasty)


def test_what_cannot_be_spelled_out_is_not_for_a_terminal(nasty):
    for command in [
        ["read", nasty, "--format", "parquet"],
        ["read", nasty, "--format", "arrow", "-o", TERMINAL],
        ["sync", nasty, "--script", TERMINAL],
    ]:
        assert re.fullmatch("weir: .* a terminal; .*\n", shown_by(*command))


def test_wide_and_combining_characters_line_up():
    names = ["日本語", "😀", "e\u0301", "abc"]
    write("upsert", "t", pa.table({"name": names, "id": range(4)}), "--key", "id")
    lines = ["name    id", "日本語  0", "😀      1", "e\u0301       2", "abc     3"]
    assert shown_by("read", "t").splitlines() == lines


def unread(*arguments, ignores_signal=False, both=False):
    """Runs it into a pipe whose other end is closed."""
    source, sink = os.pipe()
    os.close(source)
    with os.fdopen(sink) as pipe:
        return subprocess.run(
            [WEIR, *arguments],
            stdout=pipe,
            stderr=pipe if both else subprocess.PIPE,
            restore_signals=not ignores_signal,  # Python ignores SIGPIPE.
            timeout=60,
        )


@pytest.mark.sampled(1)
@pytest.mark.usefixtures("large")
@pytest.mark.parametrize("ignores_signal", [False, True])
def test_a_closed_pipe_ends_a_command_quietly(ignores_signal):
    before = files_under(".")
    for command in [
        *(
            ["read", "t", "--format", kind]
            for kind in ["table", "csv", "jsonl", "parquet", "arrow"]
        ),
        ["read", "t", "-o", "/dev/stdout"],
        ["changes", "t", "--since", "earliest"],
        ["query", "SELECT * FROM t ORDER BY n", "--table", "t=t", "--spill-dir", "."],
        *([name, "t"] for name in ["info", "files", "timeline", "config"]),
        ["savepoint", "list", "t"],
        ["sync", "t", "--script", "-"],
        ["completion", "bash"],
        ["--help"],
    ]:
        done = unread(*command, ignores_signal=ignores_signal)
        assert (done.returncode, done.stderr) == (-signal.SIGPIPE, b""), command
    assert files_under(".") == before


def test_a_change_whose_report_is_lost_still_counts_as_done():
    Path("in.csv").write_text("id,n\n1,1\n")
    for command in [
        ["upsert", "t", "in.csv", "--key", "id"],
        ["upsert", "t", "in.csv", "--json"],
        ["compact", "t"],
        ["config", "t", "hoodie.cleaner.hours.retained=1"],
        ["savepoint", "create", "t"],
        ["view", "create", "v", "--sql", "SELECT id FROM t", "--table", "t=t"],
    ]:
        done = unread(*command)
        assert (done.returncode, done.stderr) == (0, b""), command
    following = unread("view", "refresh", "v", "--follow")
    assert following.returncode == 0
    assert [json.loads(line)["event"] for line in following.stderr.splitlines()] == [
        "started",
        "stopped",
    ]
    assert read("v").num_rows == 1
    assert unread("upsert", "t", "absent.csv", both=True).returncode == 2

    with Path("/dev/full").open("wb") as full:
        done = subprocess.run([WEIR, "delete", "t", "in.csv"], stdout=full, stderr=subprocess.PIPE)
        assert (done.returncode, b"the report was: Committed" in done.stderr) == (0, True)
        assert subprocess.run([WEIR, "info", "t"], stdout=full).returncode == 1
    assert run("read", "t").stdout == b"id,n\n"
