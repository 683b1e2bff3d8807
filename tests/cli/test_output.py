"""What the command prints."""

import json
import os
import pty
import re
import subprocess
import sys
from pathlib import Path

import pyarrow as pa
import pytest

from tests.support.command import ROOT, WEIR, files_under, read, run, weir, write

ROWS = pa.table({"id": [1, 2], "ts": [1, 1], "note": ["\x1b[2Jé\x9b", None]})


@pytest.fixture
def first():
    return write("upsert", "t", ROWS, "--key", "id", "--ordering-by", "ts", "--table-version", 9)


def test_a_write_reports_in_one_line_or_as_json(first):
    assert first["instant"] < first["completion_time"]
    assert [first[name] for name in ["inserted", "updated", "deleted"]] == [2, 0, 0]
    assert first["bytes_written"] == next(Path("t").glob("*.parquet")).stat().st_size
    assert first["spilled_bytes"] == 0
    assert first["peak_memory_bytes"] > 2**20

    changes = b"id,ts,note,_hoodie_is_deleted\n1,0,late,\n2,2,,true\n3,1,new,false\n"
    line = weir("upsert", "t", "-", stdin=changes).decode()
    assert re.fullmatch(r"Committed \d{17}: 1 inserted, 1 deleted, 1 skipped .*\n", line)
    assert weir("upsert", "t", "-", "--quiet", stdin=changes) == b""


def test_info_and_timeline(first):
    second = write("delete", "t", pa.table({"id": [1]}))
    info = json.loads(weir("info", "t", "--json"))
    expected = {"table_type": "mor", "table_version": 9, "key": ["id"], "ordering_by": ["ts"]}
    expected |= {"base_files": 1, "log_files": 1, "log_bytes": second["bytes_written"]}
    assert {name: info[name] for name in expected} == expected
    assert re.search(rf"Last commit +{second['instant']}", weir("info", "t").decode())

    assert json.loads(weir("timeline", "t", "--json")) == [
        {"action": "deltacommit", "state": "completed", "operation": operation}
        | {name: report[name] for name in ["instant", "completion_time"]}
        | {name: report[name] for name in ["inserted", "updated", "deleted"]}
        | {"sent_to_buckets": None}
        for operation, report in [("UPSERT", first), ("DELETE", second)]
    ]
    assert len(weir("timeline", "t").splitlines()) == 3


@pytest.mark.usefixtures("first")
def test_read_prints_csv_in_a_pipe_and_reports_beside_it():
    done = run("read", "t", "--columns", "ts,id", "--limit", 1, "--json")
    assert done.stdout == b"ts,id\n1,1\n"
    assert json.loads(done.stderr)["rows"] == 1
    assert read("t", "--meta").column_names[4:] == ["_hoodie_file_name", "id", "ts", "note"]


@pytest.mark.usefixtures("first")
def test_read_prints_a_table_on_a_terminal_that_data_cannot_drive():
    screen, terminal = pty.openpty()
    subprocess.run([WEIR, "read", "t"], stdout=terminal, check=True)
    lines = os.read(screen, 4096).decode().splitlines()
    os.close(screen)
    os.close(terminal)
    assert lines == ["id  ts  note", r"1   1   \x1b[2Jé\u009b", "2   1   null"]


@pytest.mark.usefixtures("first")
def test_a_failed_export_leaves_the_old_file():
    Path("out.csv").write_text("old")
    next(Path("t").glob("*.parquet")).write_bytes(b"damaged")
    before = files_under(".")
    assert run("read", "t", "-o", "out.csv").returncode == 1
    assert (files_under("."), Path("out.csv").read_text()) == (before, "old")


def test_a_config_file_gives_options_and_set_overrides_it():
    Path("weir.conf").write_text(
        "# Pasted from a Spark job\n"
        "hoodie.datasource.write.recordkey.field = id\n"
        "hoodie.table.name=from_file\n"
    )
    write("upsert", "t", ROWS, "--config", "weir.conf", "--set", "hoodie.table.name=mine é")
    info = json.loads(weir("info", "t", "--json"))
    assert (info["key"], info["name"]) == (["id"], "mine é")


@pytest.mark.slow
def test_the_demo_ends_with_the_flights_that_flew():
    demo = [sys.executable, ROOT / "examples/flights_demo.py"]
    output = subprocess.check_output([*demo, WEIR, ROOT / ".env/data/flights.csv", "demo"])
    assert b"328,521 rows" in output
