"""Reads a table's changes, and checks them against its snapshots."""

import json
from collections import Counter

import pyarrow as pa

from tests.support.command import as_text, read, run, weir

FEED_COLUMNS = ["_change", "_commit_time", "_completion_time"]


def writes(table):
    """The active timeline's completed writes and services, in the order that they completed."""
    entries = json.loads(weir("timeline", table, "--json"))
    return sorted((e for e in entries if e["operation"]), key=lambda e: e["completion_time"])


def changes(table, since, *flags):
    """Returns the rows and the next --since."""
    done = run("changes", table, "--since", since, "--format", "arrow", "--json", *flags)
    assert done.returncode == 0, done.stderr.decode()
    rows = pa.ipc.open_stream(done.stdout).read_all()
    rows.validate(full=True)
    return rows, json.loads(done.stderr)["next_since"]


def apply_changes(state, feed):
    """Applies them in order to a Counter of rows. What one takes away must be there."""
    kinds = feed["_change"].to_pylist()
    for n, row in enumerate(as_text(feed.drop_columns(FEED_COLUMNS))):
        assert (kinds[n] == "update_after") == (n > 0 and kinds[n - 1] == "update_before")
        state[row] += 1 if kinds[n] in ("insert", "update_after") else -1
        assert state[row] >= 0, row
    return +state


def assert_feed_makes(table, expected):
    """All changes from the start add up to the expected rows. Returns them."""
    feed, _ = changes(table, "earliest", "--columns", ",".join(expected.column_names))
    assert apply_changes(Counter(), feed) == Counter(as_text(expected))
    times = feed["_completion_time"].to_pylist()
    assert times == sorted(times)
    return feed


def snapshot(table, *flags):
    return Counter(as_text(read(table, *flags)))
