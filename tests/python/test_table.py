"""Each call, against the command."""

import os
import pickle
import shutil
from datetime import UTC, date, datetime, timedelta, timezone
from decimal import Decimal
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pytest

import weir
from tests.python.rows import SHAPE, commits, ids, load, trips
from tests.support.command import assert_same_rows, holding_the_lock, read
from tests.support.history import changes
from tools import local_s3


def test_each_write():
    first = weir.upsert(Path("t"), trips(range(20)), **SHAPE, idempotency_key="k")
    assert repr(first).startswith(
        f"WriteResult(instant='{first.instant}', input_rows=20, inserted=20"
    )
    assert weir.upsert("t", trips([99]), idempotency_key="k").repeated
    assert weir.upsert("t", trips([1], 7), dry_run=True).updated == 1
    assert weir.upsert("t", {"id": [1], "part": [1], "tip": [3]}, update_columns="tip").updated == 1
    assert weir.append("t", trips([20]), services=False).inserted == 1
    assert weir.delete("t", {"id": [2]}).deleted == 1
    assert weir.delete("t", where="id > 9", filters=[("part", "!=", 0)]).deleted == 8
    weir.overwrite("t", trips([4]), scope="partitions")
    assert_same_rows(read("t"), trips([0, 1, 3, 4, 5, 6, 7, 8, 10, 15, 20]))
    assert read("t", "--where=id = 1")["tip"].to_pylist() == [3]
    weir.overwrite("t", trips([]), scope="table")
    assert read("t").num_rows == 0


def test_a_created_table_has_its_shape():
    shape = {"ordering_by": ["fare"], "table_type": "cow", "table_version": 6, "buckets": 2}
    table = weir.create("t", trips([1]).schema, **SHAPE, **shape)
    assert {name: getattr(table.info(), name) for name in shape} == shape
    with pytest.raises(weir.InvalidInputError, match="a table already"):
        weir.create("t", trips([1]).schema, key="id")
    assert pickle.loads(pickle.dumps(table)).upsert(trips([1])).input_rows == 1
    assert repr(table) == f"weir.Table('{Path.cwd()}/t')"


@pytest.mark.parametrize("version", [6, 8])
def test_each_read_equals_the_commands(version):
    first = weir.upsert("t", trips(range(100)), **SHAPE, table_version=version)
    second = weir.upsert("t", trips(range(90, 120), fare=2))
    table, start = weir.Table("t"), first.completion_time
    for options in [
        {},
        {"columns": "fare,id", "where": "part = 1 AND fare > 20"},
        {"meta": True, "read_optimized": True},
        {"as_of": first.instant},
        {"since": start, "until": second.completion_time},
    ]:
        expected = read("t", *(f"--{k.replace('_', '-')}={v}" for k, v in options.items()))
        assert table.read(**options).schema == expected.schema
        assert_same_rows(table.to_arrow(**options), expected)
    assert table.to_arrow(limit=7).num_rows == 7
    moment = datetime.strptime(start, "%Y%m%d%H%M%S%f").replace(tzinfo=UTC)
    assert len(ids(table.read(since=moment.astimezone(timezone(timedelta(hours=9)))))) == 30
    assert len(ids(table.read(since=date(2000, 1, 1)))) == 120
    feed = table.changes(since=start)
    assert_same_rows(feed.to_arrow(), changes("t", start)[0])
    assert feed.next_since == table.read().next_since == changes("t", start)[1]


def test_rows_keep_their_snapshot():
    rows = load().read()
    weir.delete("t", where="id > 0")
    assert ids(rows) == ids(rows) == list(range(100))
    answer = weir.query("SELECT * FROM t", {"t": "t"})
    assert answer.to_arrow() == weir.Table("t").to_pyarrow_table()
    weir.upsert("t", {"id": [1], "part": [1], "tip": [1]})
    assert answer.to_arrow().shape == weir.Table("t").to_polars().shape == (2, 4)


@pytest.mark.parametrize(
    "values",
    [
        ["a", "it's `x` \"y\" \\' OR TRUE --"],
        [-(2**63), 2**63 - 1],
        [-0.1, float("inf")],
        [1e-300, float("nan")],
        [False, True],
        [b"", b"\xff'"],
        [Decimal("1E-10"), Decimal("12.5")],
        [date(1969, 1, 1), date(2024, 12, 31)],
        [
            datetime(2024, 1, 1, tzinfo=timezone(timedelta(hours=2))),
            datetime(2024, 1, 1, tzinfo=UTC),
        ],
        np.array([1, 2], np.int32),
        np.array([1000, 2000], "M8[ns]"),
    ],
    ids=lambda values: type(values[0]).__name__,
)
def test_a_filters_value_stays_a_value(values):
    weir.upsert("t", {"id": [0, 1], "in": values}, key="id")
    table = weir.Table("t")
    table.upsert([{"id": 2}])
    for operator, value, expected in [
        ("=", values[1], [1]),
        ("!=", values[1], [0]),
        ("<", values[1], [0]),
        (">=", values[0], [0, 1]),
        ("in", values[:1], [0]),
        ("not in", values[:1], [1]),
        ("in", [], []),
        ("=", None, [2]),
        ("in", [values[0], None], [0, 2]),
        ("not in", [values[0], None], [1]),
        ("not in", [None], [0, 1]),
    ]:
        assert ids(table.read(filters=[("in", operator, value)])) == expected, operator
    either = [[("id", ">", 0), ("id", "<", 2)], [("id", "=", 2)]]
    assert ids(table.read(filters=either, where="id = 0 OR id = 2")) == [2]


def test_the_services():
    table = load()
    savepoint = table.create_savepoint(comment="c")
    table.upsert(trips(range(100), fare=2))
    assert [len(each.log_files) for each in table.files(where="part = 1")] == [1]
    assert table.compact(dry_run=True).instant is None
    assert table.compact().instant == table.history(limit=1)[0].instant
    assert table.cluster(sort_by="fare").file_groups == 5
    assert table.savepoints() == [savepoint]
    assert table.restore().instants == 3
    assert table.drop_savepoint(savepoint.instant).instant == savepoint.instant
    assert_same_rows(read("t"), trips(range(100)))
    assert [table.clean(retain=1).service, table.archive().service] == ["clean", "archive"]
    assert (table.purge().obstacles, table.check().faults, table.check().rows) == ([], [], 100)
    for value, held in ((False, "false"), (None, "true")):
        table.change_settings({"hoodie.clean.automatic": value})
        assert table.settings()["hoodie.clean.automatic"] == held


def test_queries_and_views():
    table, sql = load(), "SELECT sum(fare) AS total FROM t"
    view = weir.View.create("v", sql, {"t": table})
    table.upsert(trips([100]))
    assert view.describe().sources[0].commits_behind == 1
    assert (view.refresh(rebuild=False).source_rows, view.refresh(rebuild=True).rebuilt) == (
        1,
        True,
    )
    assert view.to_arrow(columns="total") == weir.query(sql, {"t": "t"}).to_arrow()
    assert weir.query("SELECT 6 * 7 AS n").to_arrow().to_pylist() == [{"n": 42}]
    with pytest.raises(weir.InvalidInputError, match=r"View\.refresh\(\)"):
        view.upsert(trips([1]))
    view.drop()
    assert not Path("v").exists()


def test_progress_is_told_and_can_cancel():
    seen = []
    weir.upsert("t", trips(range(100)), **SHAPE, progress=seen.append)
    assert seen[-1] == weir.Progress(input_rows=100, tasks=5, tasks_done=5)
    with pytest.raises(ZeroDivisionError):
        weir.upsert("t", (trips([n]) for n in range(10**9)), progress=lambda _: 1 / 0)
    assert len(commits()) == 1


@pytest.mark.parametrize(
    ("call", "error", "words"),
    [
        (lambda t: weir.upsert("new", trips([1])), weir.InvalidInputError, r"a key \(key=\)"),
        (lambda t: weir.upsert(trips([1]), "t"), TypeError, "path comes first"),
        (lambda t: weir.upsert("t", trips([1]), keys="id"), TypeError, "no argument 'keys'"),
        (lambda t: weir.upsert("t", trips([1]), key="fare"), weir.InvalidInputError, "key"),
        (lambda t: weir.upsert("t", trips([1]), buckets=4.5), TypeError, "buckets cannot be 4.5"),
        (lambda t: weir.upsert("t", "missing.csv"), weir.WeirError, "missing.csv"),
        (lambda t: weir.Table("none").read(), weir.NotFoundError, "none"),
        (lambda t: weir.Table("gs://a/b").info(), weir.UnsupportedError, "s3://"),
        (lambda t: t.read(colums=["id"]), TypeError, "there are columns"),
        (lambda t: t.read(columns=[]), weir.InvalidInputError, "columns is empty"),
        (lambda t: t.read(since=""), weir.InvalidInputError, "since is empty"),
        (lambda t: t.read(where="id >"), weir.InvalidInputError, "the filter"),
        (lambda t: t.read(filters=[("id` = 1 OR `id", "=", 1)]), ValueError, "no column"),
        (lambda t: t.read(filters=[("id", "~", 1)]), ValueError, "not in"),
        (lambda t: t.read(filters=("id", "=", 1)), ValueError, "a list such as"),
        (lambda t: t.read(filters=pc.field("id") > 1), ValueError, "a list such as"),
        (lambda t: t.read(filters=[("id", "=", np.datetime64(1, "ns"))]), ValueError, "whole"),
        (lambda t: t.delete(), weir.InvalidInputError, "either"),
        (lambda t: t.delete(filters=[]), weir.InvalidInputError, "filters is empty"),
        (lambda t: t.delete(filters=[[]]), weir.InvalidInputError, "a list such as"),
        (lambda t: t.overwrite(trips([1]), scope="all"), ValueError, "scope"),
        (lambda t: weir.configure(memory="1M"), weir.InvalidInputError, "128M"),
        (lambda t: weir.configure(memory="lots"), weir.InvalidInputError, "'512M'"),
    ],
)
def test_a_mistake_is_named_and_changes_nothing(call, error, words):
    table = load()
    with pytest.raises(error, match=words):
        call(table)
    assert len(commits()) == 1


def test_each_kind_of_failure_has_its_exception():
    table = load(table_type="cow")
    with holding_the_lock("t"), pytest.raises(weir.ConflictError) as conflict:
        weir.upsert("t", trips([1], 2), options={"hoodie.write.lock.wait_time_ms": 10})
    assert type(pickle.loads(pickle.dumps(conflict.value))) is weir.ConflictError
    first = commits()[0].instant
    for fare in (2, 3, 4):
        table.upsert(trips(range(100), fare))
    table.clean(retain=1)
    with pytest.raises(weir.HistoryGoneError):
        table.read(as_of=first)
    os.truncate(Path("t", table.files()[0].base_file), 100)
    with pytest.raises(weir.CorruptError):
        table.to_arrow()
    shutil.rmtree("t")
    Path("t").touch()
    with pytest.raises(weir.ResourceError):
        load("t/within")


def test_a_failure_after_the_commit_is_a_warning():
    table = load(table_type="mor")
    options = {"hoodie.parquet.small.file.limit": 0}
    weir.append("t", trips([500]), options=options)
    os.truncate(Path("t", table.files(where="part = 0")[0].base_file), 100)
    options |= {"hoodie.clustering.inline": True, "hoodie.clustering.inline.max.commits": 1}
    with pytest.warns(weir.WeirWarning, match="the commit stands") as warned:
        result = weir.append("t", trips([501]), options=options)
    assert (warned[0].filename, bool(result.service_error)) == (__file__, True)


def test_a_file_uri_is_a_folder(tmp_path):
    weir.upsert(f"file:{tmp_path}/t", trips([1]), **SHAPE)
    assert (os.listdir(), read("t").num_rows) == (["t"], 1)


@pytest.mark.parametrize("word", ["no", "OFF", False, "never"])
def test_only_a_word_for_true_allows_http(s3, word):
    with pytest.raises(weir.InvalidInputError, match="aws_allow_http"):
        weir.Table("s3://lake/python/t", storage_options={"allow_http": word}).read()
    assert s3.requests == []


def test_storage_options_come_before_the_environment(s3, monkeypatch):
    names = ["AWS_ENDPOINT_URL", "AWS_ACCESS_KEY_ID", "AWS_SECRET_ACCESS_KEY"]
    storage = {name.lower(): os.environ[name] for name in names} | {"AWS_ALLOW_HTTP": True}
    monkeypatch.setenv("AWS_SECRET_ACCESS_KEY", "wrong")
    table = weir.Table("s3://lake/python/t", **SHAPE, storage_options=storage)
    table.upsert(trips(range(9)))
    view = weir.View.create("v", "SELECT id FROM t", {"t": table}, storage_options=storage)
    assert ids(view) == list(range(9))
    assert local_s3.SECRET not in repr(table)
    with pytest.raises(weir.ResourceError, match="credentials"):
        weir.Table(table.uri).read()
    for more, words in [({"aws_regoin": "x"}, "aws_region"), ({"AWS_ALLOW_HTTP": False}, "https")]:
        with pytest.raises(weir.InvalidInputError, match=words):
            weir.Table(table.uri, storage_options=storage | more).read()


def test_a_commit_without_an_answer_is_unknown(s3, monkeypatch):
    monkeypatch.setenv("AWS_MAX_ATTEMPTS", "1")
    s3.fault = lambda r: "lose" if r.method == "PUT" and r.key.endswith(".deltacommit") else None
    with pytest.raises(weir.CommitUnknownError):
        load("s3://lake/python/unknown")
    assert pa.table(weir.Table("s3://lake/python/unknown")).num_rows == 100


def test_any_iterable_names_columns():
    shape = {"key": {"id": 0}.keys(), "ordering_by": iter(["fare"]), "partition_by": ("part",)}
    table = pickle.loads(pickle.dumps(weir.Table("t", threads=0, **shape)))
    table.upsert(trips([1]))
    assert (table.info().ordering_by, table.info().partition_by) == (["fare"], ["part"])
    assert table.to_arrow(columns=iter(["id"])).column_names == ["id"]
    assert table.info(count="exact").rows == 1
