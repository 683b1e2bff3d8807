"""On default settings, a write compacts, merges and fills only what is worth it."""

import hashlib
import json
import math

import pyarrow as pa
import pytest

from tests.support.aged_table import AgedTable, rows_of
from tests.support.command import assert_same_rows, read, weir, write
from tests.support.traces import parquet_blocks


def ran(report):
    return [service["service"] for service in report["services"]]


def slices(table="t"):
    return json.loads(weir("files", table, "--json"))


def test_only_the_group_whose_logs_cost_enough_is_compacted():
    aged = AgedTable("t", 2000)
    aged.upsert([3])
    cold = slices()[1]
    commits = next(n for n in range(1, 60) if "compact" in ran(aged.upsert([0])))
    assert commits > 10
    hot, still_cold = slices()
    assert (hot["logs"], still_cold) == ([], cold)
    assert_same_rows(read("t"), aged.rows())


def test_a_larger_group_waits_longer_and_large_changes_hasten_it():
    def commits_until_compaction(table, rows, changed):
        aged = AgedTable(table, rows)
        numbers = range(0, 6 * changed, 6)
        return next(n for n in range(1, 150) if "compact" in ran(aged.upsert(numbers)))

    small, large = (commits_until_compaction(f"t{rows}", rows, 1) for rows in (2000, 80_000))
    assert commits_until_compaction("hasty", 80_000, 15_000) < 10 < small < large


def test_small_logs_are_merged_and_the_base_file_stays(tmp_path):
    aged = AgedTable("t", 200_000)
    base = slices()[0]["base"]
    for n in range(40):
        assert "compact" not in ran(aged.upsert([6 * n]))
    own = slices()[0]
    assert own["base"] == base
    # What a later log has taken in is not opened again.
    for log in own["logs"][1:15]:
        path = tmp_path / "t" / log["path"]
        path.write_bytes(bytes(path.stat().st_size))
    assert_same_rows(read("t"), aged.rows())


@pytest.mark.slow
def test_groups_that_fall_due_together_are_compacted_a_few_at_a_time():
    def rows(ids, value):
        noise = [f"{hash((n, value)):x}{math.sin(n)}" for n in ids]
        return pa.table({"id": ids, "p": [n % 8 for n in ids], "v": noise})

    write("upsert", "t", rows(range(800_000), 0), "--key=id", "--partition-by=p")
    compacted = []
    while sum(compacted) < 8:
        services = write("upsert", "t", rows(range(8), len(compacted)))["services"]
        compacted.append(sum(s["files_written"] for s in services if s["service"] == "compact"))
        assert len(compacted) < 150
    assert max(compacted) <= 2


@pytest.mark.parametrize("stored", [False, True])
def test_a_cadence_is_obeyed(stored):
    cadence = ["--set", "hoodie.compact.inline.max.delta.commits=3"]
    aged = AgedTable("t", 100)
    if stored:
        weir("config", "t", cadence[1])
    due = ["compact" in ran(aged.upsert([0], *([] if stored else cadence))) for _ in range(5)]
    assert due == [False, True, False, False, True]


def test_each_change_takes_its_cheapest_form(tmp_path):
    def newest_log():
        return (tmp_path / "t" / slices()[0]["logs"][-1]["path"]).read_bytes()

    aged = AgedTable("t", 20_000)
    base = slices()[0]["base"]
    aged.upsert(range(0, 600, 6))
    assert list(parquet_blocks(newest_log())) == []
    aged.upsert(range(0, 12_000, 6))
    assert len(list(parquet_blocks(newest_log()))) == 1
    assert slices()[0]["base"] == base
    assert ran(aged.upsert(range(0, 50_000, 6))) == []
    assert slices()[0]["logs"] == []
    assert_same_rows(read("t"), aged.rows())


@pytest.mark.parametrize("how", ["with ordering", "by key", "where"])
def test_deleting_most_of_a_wide_table_leaves_a_small_one(how):
    noise = [hashlib.shake_128(n.to_bytes(2)).hexdigest(1000) for n in range(6000)]
    rows = pa.table({"id": range(6000), "ts": [1] * 6000, "v": noise})
    write("upsert", "t", rows, "--key=id", "--ordering-by=ts")
    if how == "where":
        weir("delete", "t", "--where", "id < 5990")
    else:
        write("delete", "t", rows[:5990].select(["id"] if how == "by key" else ["id", "ts"]))
    (left,) = slices()
    assert (left["base"]["bytes"] < 100_000, left["logs"]) == (True, [])
    assert_same_rows(read("t"), rows[5990:])
    late = write("upsert", "t", rows[:1].set_column(1, "ts", [[0]]))
    assert late["inserted"] == (0 if how == "with ordering" else 1)


@pytest.mark.parametrize("count", [100, 6000])
def test_a_late_row_loses_to_a_delete_in_a_buckets_log_whatever_its_batch(count):
    def rows(ids, ts):
        return pa.table({"id": ids, "ts": [ts] * len(ids)})

    write("upsert", "t", rows(range(8000), 1), "--key=id", "--ordering-by=ts", "--buckets=1")
    weir("config", "t", "weir.deletes.remembered=0s")
    write("delete", "t", rows([7], 100))
    write("upsert", "t", rows(range(count), 5))
    assert read("t", "--where", "id IN (6, 7)").to_pylist() == [{"id": 6, "ts": 5}]


def test_a_log_that_a_rollback_has_emptied_hides_none(tmp_path):
    aged = AgedTable("t", 100, "--table-version=6")
    for number in (0, 6, 12):
        aged.upsert([number])
    killed = write("upsert", "t", rows_of({18: 5000}))["instant"]
    (tmp_path / f"t/.hoodie/{killed}.deltacommit").unlink()
    heartbeat_of_hudi = tmp_path / "t/.hoodie/.heartbeat" / aged.load["instant"]
    heartbeat_of_hudi.touch()
    aged.upsert([3])
    heartbeat_of_hudi.unlink(missing_ok=True)
    for _ in range(35):
        aged.upsert([3])
    assert [log["bytes"] > 0 for log in slices()[0]["logs"]] == [True, True, True, False]
    assert_same_rows(read("t"), aged.rows())
    for number in (24, 30, 36, 42):
        aged.upsert([number])
        assert_same_rows(read("t"), aged.rows())
    weir("compact", "t")
    assert_same_rows(read("t"), aged.rows())


def test_a_few_new_rows_fill_a_small_file_and_leave_a_large_one():
    small, large = AgedTable("small", 100, "--table-type=cow"), AgedTable("large", 100_000)
    before = slices("large")
    for aged in (small, large):
        for n in range(12):
            aged.upsert([-6 * (n + 1)])
        assert_same_rows(read(aged.path), aged.rows())
    assert len(slices("small")) == 2
    assert len(slices("large")) == 3
    assert all(one in slices("large") for one in before)


def test_many_small_groups_become_one():
    aged = AgedTable("t", 6000)
    for n in range(1, 11):
        numbers = range(20_000 * n, 20_000 * n + 6000, 2)
        assert ran(aged.upsert(numbers, "--set=hoodie.parquet.small.file.limit=0")) == []
    assert len(slices()) == 12
    assert "cluster" in ran(aged.upsert([-6]))
    assert len(slices()) == 2
    assert_same_rows(read("t"), aged.rows())
