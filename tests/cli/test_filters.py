"""A filter and a query keep what DuckDB keeps of a full read. tests/sql has the fixed cases."""

import os
import random
from datetime import UTC, date, datetime, timedelta
from decimal import Decimal

import duckdb
import pyarrow as pa
import pytest

from tests.support.command import SOAK, assert_same_rows, read, run, weir, write
from tests.views.oracle import assert_same, query

ODD = ["a", "a/b", "a%2Fb", "x=y", "é", "it's +", "", "metadata", "b/a", None]
START = datetime(2024, 2, 28, 23, tzinfo=UTC)
POINT = pa.struct([("x", pa.int32()), ("tag", pa.string())])
# Each column's type and the values that it draws from.
COLUMNS = {
    "p": (pa.string(), ODD),
    "q": (pa.string(), ["a", "b", "b/a", None]),
    "day": (pa.date32(), [date(2024, 2, 28), date(2024, 2, 29), None]),
    "n": (pa.int32(), [-(2**31), -3, 0, 2, 3, 2**31 - 1, None]),
    "real": (pa.float64(), [-1.5, -0.0, 0.0, 2.0, float("inf"), float("nan"), None]),
    "money": (pa.decimal128(9, 2), [Decimal("-0.01"), Decimal("2.00"), Decimal("2.50"), None]),
    "flag": (pa.bool_(), [True, False, None]),
    "moment": (pa.timestamp("us", "UTC"), [START, START + timedelta(hours=1), None]),
    "text": (pa.string(), ["", "a_c", "abc", "a%c", "a\nc", "aéc", "a.c", "a\\c", None]),
    "point": (POINT, [{"x": 1, "tag": "a"}, {"x": 3, "tag": None}, {"x": None, "tag": "b"}, None]),
}


def quoted(text):
    return "'" + text.replace("'", "''") + "'"


WHOLE = ["0", "2", "-3", "2.5", "-2.5", "3.0", "2147483647", "-2147483649", "99999999999"]
TIMES = ["DATE '2024-02-29'", "DATE '2024-02-28'", "TIMESTAMP '2024-02-28 23:00:00'"]
TEXTS = [quoted(text) for text in [*ODD[:-1], "b", "a/", "abc", "z"]]
LITERALS = {
    "id": [str(n) for n in (0, 7, 150, 151, 299, 300, 1000)],
    "ts": ["1", "2", "3", "5"],
    "block": ["0", "1", "5", "14"],
    "p": TEXTS,
    "q": TEXTS,
    "text": TEXTS,
    "point.tag": TEXTS,
    "_hoodie_partition_path": TEXTS,
    "n": WHOLE,
    "point.x": WHOLE,
    "money": [*WHOLE, "2.505", "-0.011"],
    "real": ["0", "-1.5", "2", "1e300", "'NaN'", "'inf'"],
    "flag": ["TRUE", "FALSE"],
    "day": TIMES,
    "moment": [*TIMES, "'2024-02-29T01:00:00+01:00'"],
}
# Functions, by a column whose literals suit their results.
COMPUTED = {
    "p": ["lower(upper(p))", "coalesce(p, q)", "p || q", "left(p, 1)", "trim(text, 'a')"],
    "n": ["n % 3", "length(p)", "CAST(money AS INT)", "if(flag, point.x, block)", "day(day) - 26"],
    "id": ["id + 1", "abs(id - 150)", "CASE WHEN n <> 0 THEN id % n END", "nullif(id, 7)"],
    "money": ["money * 2", "round(money)", "greatest(money, n)"],
    "real": ["real * 2", "-real", "abs(real)", "n / 2", "coalesce(real, money)"],
    "flag": ["(q IS NULL)", "starts_with(p, 'a')", "(flag IS TRUE)", "(p ILIKE 'A%')"],
    "day": ["day + 1", "CAST(moment AS DATE)", "last_day(day)"],
    "moment": ["date_trunc('day', moment)", "moment + INTERVAL 1 HOUR"],
}
PAIRS = [("n", "point.x"), ("money", "n"), ("real", "n"), ("real", "real"), ("p", "q")]
PAIRS += [("day", "moment"), ("flag", "flag")]
PATTERNS = ["a%", "%b", "a_c", "a!_c", "a!%%", "%", "_", "a/%", "a.c", "a\\c", "%/a", "a"]


def condition(draw, depth):
    if depth > 0 and draw.random() < 0.7:
        parts = [condition(draw, depth - 1) for _ in range(draw.randint(2, 3))]
        return (
            draw.choice(["", "", "NOT "]) + "(" + draw.choice([" AND ", " OR "]).join(parts) + ")"
        )
    column = draw.choice([*LITERALS, *["p", "q", "day", "id", "ts", "block"] * 2])
    one, two = (draw.choice([*LITERALS[column] * 4, "NULL"]) for _ in range(2))
    if column in COMPUTED and draw.random() < 0.4:
        column = draw.choice(COMPUTED[column])
    sign, negated = draw.choice(["=", "!=", "<", "<=", ">", ">="]), draw.choice(["", "", "NOT "])
    return draw.choice(
        [
            *[f"{column} = {one}"] * 2,
            *[f"{column} {sign} {one}"] * 2,
            f"{one} {sign} {column}",
            f"{column} {negated}IN ({one}, {two})",
            f"{column} {negated}BETWEEN {one} AND {two}",
            f"{column} IS {negated}NULL",
            f" {sign} ".join(draw.choice(PAIRS)),
            f"{draw.choice(['p', 'q', 'text'])} {negated}LIKE '{draw.choice(PATTERNS)}' ESCAPE '!'",
        ]
    )


def versions(draw, ids, ts, partition_by):
    """`ts` and `block` follow the key, so that statistics can prune by them."""
    columns = {
        "id": ids,
        "ts": [ts(n) for n in ids],
        "block": [draw.choice([n // 20] * 30 + [0]) for n in ids],
    }
    for name, (kind, values) in COLUMNS.items():
        choose = (
            (lambda n, c=name: random.Random(f"{c}{n}")) if name in partition_by else lambda _: draw
        )
        columns[name] = pa.array([choose(n).choice(values) for n in ids], kind)
    return pa.table(columns)


def paths(hive, encoded):
    prefix = "hoodie.datasource.write."
    styles = [
        f"{prefix}hive_style_partitioning={hive}",
        f"{prefix}partitionpath.urlencode={encoded}",
    ]
    return ["--set", styles[0], "--set", styles[1]]


LAYOUTS = {
    "escaped": (["p", "day"], []),
    "bare": (["p", "q"], paths(hive=False, encoded=False)),
    "hive, unescaped": (["p", "q"], [*paths(hive=True, encoded=False), "--table-type", "cow"]),
    "bare, escaped": (["flag", "p"], [*paths(hive=False, encoded=True), "--table-version", "6"]),
    "buckets": ([], ["--buckets", "3"]),
}


@pytest.mark.slow
@pytest.mark.parametrize(
    ("layout", "place"),
    [*((name, "disk") for name in LAYOUTS), pytest.param("bare", "s3", marks=pytest.mark.minio)],
)
def test_a_filter_and_a_query_agree_with_duckdb(layout, place, request):
    seed = os.environ.get("WEIR_SEED", "20130101")
    print(f"WEIR_SEED={seed}")
    draw = random.Random(seed + layout + place)
    partition_by, flags = LAYOUTS[layout]
    flags = [*flags, "--key", "id", "--ordering-by", "ts", "--set", "hoodie.parquet.block.size=2K"]
    flags += ["--partition-by", ",".join(partition_by)] if partition_by else []
    table = "t"
    if place == "s3":
        request.getfixturevalue("s3")
        table = "s3://lake/filters"
    write("upsert", table, versions(draw, range(300), lambda n: 1 + n // 100, partition_by), *flags)
    # A bucket takes these blindly, so its logs also hold rows that lose.
    for ts in (2, 1):
        some = draw.sample(range(320), 30)
        write("upsert", table, versions(draw, some, lambda _, ts=ts: ts, partition_by), *flags)
    write("delete", table, pa.table({"id": draw.sample(range(300), 20)}))

    oracle = duckdb.connect()
    oracle.execute("SET TimeZone = 'UTC'")
    oracle.register("given", read(table, "--meta"))
    oracle.execute("CREATE TABLE t AS FROM given")
    # It would otherwise go by statistics of its own, and gets NaN wrong there.
    oracle.execute("PRAGMA disable_optimizer")
    sizes = set()
    for _ in range(60 if SOAK else 1 if place == "s3" else 3):
        selects = []
        for number in range(25):
            where = condition(draw, draw.randint(0, 2))
            print(number, where)
            selects.append(f"SELECT _hoodie_commit_seqno, id, {number} AS k FROM t WHERE {where}")
            expected = oracle.sql(selects[-1]).to_arrow_table().drop_columns("k")
            found = read(table, "--where", where, "--columns", "_hoodie_commit_seqno,id")
            assert_same_rows(found, expected)
            sizes.add(found.num_rows)
        # Each branch is a scan of its own, which prunes by its own condition.
        sql = " UNION ALL ".join(selects)
        assert_same(query(sql, {"t": table}), oracle.sql(sql).to_arrow_table())
    assert len(sizes) > 10


@pytest.mark.sampled(5)
@pytest.mark.parametrize(
    ("where", "words"),
    [
        ("fare > 'much'", "the filter: at character 8, ''much'': 'much' cannot be read as double"),
        ("'city' <> 'Oslo'", "compares no column"),
        ("id > 0 AND lower('Ctiy') <> 'oslo'", "compares no column"),
        ("'place.city' IS DISTINCT FROM 'Oslo'", "compares no column"),
        ("id < 2024-12-31", "a date goes in quotes"),
        ("city = 'a'; DROP TABLE t", "expected a comparison, AND, OR or the end"),
        ("(" * 101 + "fare > 1" + ")" * 101, "more than 100 deep"),
        (" ", "is empty"),
    ],
    ids=lambda value: value[:20],
)
def test_a_bad_filter_is_explained(where, words):
    rows = pa.table({"city": ["Oslo"], "fare": [1.5], "day": [date(2024, 1, 1)]})
    write("upsert", "t", rows, "--key", "city")
    done = run("read", "t", "--where", where)
    assert (done.returncode, done.stdout) == (2, b"")
    assert words in done.stderr.decode()


def test_a_delete_takes_functions_and_changes_nothing_if_one_fails():
    write("upsert", "t", pa.table({"id": [1, 2, 3], "mail": ["A@x", "b@x", "7"]}), "--key=id")
    done = run("delete", "t", "--where", "CAST(mail AS INT) = 7")
    assert (done.returncode, b"cannot be read as int32" in done.stderr) == (2, True)
    weir("delete", "t", "--where", "lower(mail) = 'a@x'")
    assert sorted(read("t")["id"].to_pylist()) == [2, 3]


def test_two_columns_are_compared_exactly():
    rows = {
        "id": [1, 2, 3],
        "whole": [2**24 + 1, 2**24, 0],
        "single": pa.array([2**24, 2**24, 1], pa.float32()),
        "big": pa.array([Decimal(10**37), Decimal(-(10**37)), Decimal(2)], pa.decimal128(38, 0)),
        "fine": pa.array([Decimal("1.5"), Decimal("1.5"), Decimal(2)], pa.decimal128(20, 10)),
    }
    write("upsert", "t", pa.table(rows), "--key=id")
    for condition, ids in [
        ("whole = single", [2]),
        ("big > fine", [1]),
        ("fine > big", [2]),
        ("big = fine", [3]),
    ]:
        assert read("t", "--where", condition)["id"].to_pylist() == ids, condition
