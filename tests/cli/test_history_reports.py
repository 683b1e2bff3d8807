"""The row counts of `weir timeline`, and what `weir info` says is holding upkeep back."""

import json
from collections import Counter
from pathlib import Path

import pyarrow as pa
import pytest

from tests.support.accounts import seeded
from tests.support.command import weir, write

COUNTS = ("inserted", "updated", "deleted", "sent_to_buckets")


def rows(ids, ts=1):
    ids = list(ids)
    return pa.table({"id": ids, "part": [n % 3 for n in ids], "ts": [ts] * len(ids)})


def timeline(table="t"):
    return json.loads(weir("timeline", table, "--json"))


def last_counts(table="t"):
    return tuple(timeline(table)[-1][name] for name in COUNTS)


@pytest.mark.parametrize("layout", ["--table-type=mor", "--table-type=cow", "--table-version=6"])
def test_counts_are_those_of_a_naive_model(layout):
    chance, stored = seeded(), {}
    shape = ["--key=id", "--partition-by=part", "--ordering-by=ts", layout]
    for step in range(14):
        ids = chance.sample(range(6000), chance.choice([5, 200, 5500]))
        if step % 4 == 3:
            result = write("delete", "t", rows(ids).drop_columns("ts"))
            expected = Counter(deleted=sum(stored.pop(n, None) is not None for n in ids))
        else:
            ts = step + chance.choice([0, -3])
            result = write("upsert", "t", rows(ids, ts), *shape)
            winners = [n for n in ids if stored.get(n, ts) <= ts]
            expected = Counter("updated" if n in stored else "inserted" for n in winners)
            stored |= dict.fromkeys(winners, ts)
        if expected.total() > 0:
            (entry,) = [each for each in timeline() if each["instant"] == result["instant"]]
            assert Counter({name: entry[name] for name in COUNTS[:3]}) == expected


def test_what_a_commit_cannot_tell_is_blank():
    write("upsert", "t", rows(range(9)), "--key=id", "--buckets=2")
    assert last_counts() == (9, 0, 0, None)
    assert "sent_to_buckets" not in weir("timeline", "t").decode()
    write("upsert", "t", rows(range(7, 11)))
    assert last_counts() == (None, None, None, 4)
    header, *_, last = weir("timeline", "t").decode().splitlines()
    assert last.index(" 4") + 1 == header.index("sent_to_buckets")
    weir("compact", "t")
    assert last_counts() == (None, None, None, None)
    write("overwrite", "t", rows([1, 2]), "--scope=table")
    assert last_counts() == (2, 0, None, None)


def test_a_view_counts_the_rows_that_it_gains_and_loses():
    write("upsert", "t", rows(range(9)), "--key=id")
    weir("view", "create", "v", "--table=t=t", "--sql=SELECT id, ts FROM t")
    write("upsert", "t", rows([8, 9, 10], ts=2))
    weir("view", "refresh", "v")
    assert last_counts("v") == (3, 0, 1, None)


def holds():
    info = json.loads(weir("info", "t", "--json"))
    text = weir("info", "t").decode()
    assert all(hold["message"] in text for hold in info["holds"])
    assert ("Held back" in text) == bool(info["holds"])
    return [(hold["kind"], hold["instant"]) for hold in info["holds"]]


def test_info_names_each_hold_until_its_remedy_has_been_applied():
    first = write("upsert", "t", rows([1]), "--key=id")["instant"]
    weir("view", "create", "v", "--table=t=t", "--sql=SELECT id FROM t")
    assert holds() == []
    weir("savepoint", "create", "t")
    second = write("upsert", "t", rows([2]))["instant"]
    dead = str(int(second) + 1)
    for state in ("requested", "inflight"):
        Path(f"t/.hoodie/timeline/{dead}.deltacommit.{state}").touch()
    assert holds() == [("savepoint", first), ("view", second), ("unfinished", dead)]
    weir("savepoint", "drop", "t", first, "--yes")
    write("upsert", "t", rows([3]))
    assert holds() == [("view", second)]
    weir("view", "refresh", "v")
    assert holds() == []


def test_archived_commits_are_listed_on_request_and_count_as_history():
    short = ["--set=hoodie.keep.min.commits=2", "--set=hoodie.keep.max.commits=3"]
    made = [write("upsert", "t", rows([1], ts), "--key=id", *short) for ts in range(14)]
    instants = [report["instant"] for report in made]
    assert instants[1] not in [entry["instant"] for entry in timeline()]
    later = json.loads(weir("timeline", "t", "--json", "--since", made[0]["completion_time"]))
    upserts = [entry for entry in later if entry["operation"] == "UPSERT"]
    assert [(each["instant"], each["updated"]) for each in upserts] == [
        (instant, 1) for instant in instants[1:]
    ]
    assert f"readable from commit {instants[0]} on" in weir("info", "t").decode()
