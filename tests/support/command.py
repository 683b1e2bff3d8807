"""Runs the `weir` command, and compares rows."""

import contextlib
import fcntl
import json
import os
import subprocess
from pathlib import Path

import pyarrow as pa

ROOT = Path(__file__).resolve().parents[2]
WEIR = os.environ.get("WEIR", str(ROOT / "build/bin/weir"))
SOAK = "WEIR_SOAK" in os.environ
# With this, even a change to every row goes to a log, and stays there.
KEEP_LOGS = "--set=hoodie.compact.inline=false"
IMPATIENT = "--set=hoodie.write.lock.wait_time_ms=50"


def run(*arguments, stdin=b"", **more):
    command = [WEIR, *map(str, arguments)]
    return subprocess.run(command, input=stdin, capture_output=True, timeout=300, **more)


def weir(*arguments, stdin=b""):
    done = run(*arguments, stdin=stdin)
    assert done.returncode == 0, done.stderr.decode()
    return done.stdout


def to_stream(rows):
    sink = pa.BufferOutputStream()
    with pa.ipc.new_stream(sink, rows.schema) as writer:
        writer.write_table(rows)
    return sink.getvalue().to_pybytes()


def write(command, table, rows, *flags):
    """Returns the JSON report."""
    return json.loads(weir(command, table, "-", "--json", *flags, stdin=to_stream(rows)))


def read(table, *flags):
    rows = pa.ipc.open_stream(weir("read", table, "--format", "arrow", *flags)).read_all()
    rows.validate(full=True)
    return rows


@contextlib.contextmanager
def holding_the_lock(table):
    """As another process of Weir's does, on a disk."""
    folder = os.open(f"{table}/.hoodie", os.O_RDONLY)
    try:
        fcntl.flock(folder, fcntl.LOCK_EX)
        yield
    finally:
        os.close(folder)


def files_under(folder):
    return sorted(path for path in Path(folder).rglob("*") if path.is_file())


def assert_same_rows(found, expected):
    """As bags, on the columns of `expected`."""
    found = found.select(expected.column_names)
    assert found.num_rows == expected.num_rows
    if any(pa.types.is_nested(kind) or pa.types.is_floating(kind) for kind in found.schema.types):
        # These can't be sorted, or hold NaN.
        assert sorted(as_text(found)) == sorted(as_text(expected))
        return
    order = [(name, "ascending") for name in expected.column_names]
    found, expected = found.cast(expected.schema).sort_by(order), expected.sort_by(order)
    if not found.equals(expected):
        for found_row, expected_row in zip(found.to_pylist(), expected.to_pylist(), strict=True):
            assert found_row == expected_row


def as_text(rows):
    return [json.dumps(_plain(row), default=str) for row in rows.to_pylist()]


def _plain(value):
    if isinstance(value, dict):
        return {name: _plain(item) for name, item in value.items()}
    if isinstance(value, list | tuple):
        items = [_plain(item) for item in value]
        is_map = value and isinstance(value[0], tuple)
        return sorted(items, key=lambda entry: entry[0]) if is_map else items
    return value
