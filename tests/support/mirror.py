"""Lands files in the folder `in`, and ingests them into the table `t`."""

import json
import os
from pathlib import Path

from tests.support.command import read, run

DEBEZIUM = ["--envelope", "debezium", "--key", "id"]


def land(text, name=None):
    """Returns the folder."""
    Path("in").mkdir(exist_ok=True)
    path = Path("in", name or f"{len(os.listdir('in')):05}.jsonl")
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text)
    return "in"


def offer(*events, flags=()):
    """In one file. Returns the process that has tried to ingest it."""
    return run("ingest", "t", land("\n".join(map(json.dumps, events))), *DEBEZIUM, *flags)


def apply(*events, flags=()):
    """In one commit. Returns standard error."""
    done = offer(*events, flags=flags)
    assert done.returncode == 0, done.stderr
    return done.stderr.decode()


def values(column="v"):
    rows = read("t")
    return dict(zip(rows["id"].to_pylist(), rows[column].to_pylist(), strict=True))


def assert_refused(done, *words):
    message = done.stderr.decode()
    assert (done.returncode, [word for word in words if word not in message]) == (2, []), message
