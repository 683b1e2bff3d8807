"""What the cases of tests/sql cannot show: the command, huge SQL, and views."""

import datetime
import math
from decimal import Decimal

import pyarrow as pa
import pytest

from tests.support.command import assert_same_rows, run, write
from tests.support.samples import every_type
from tests.views.oracle import as_tuples, ask_duckdb, assert_same, create, query, refresh, rows_of

ROWS = pa.table({"id": [1, 2], "i": pa.array([3, None], pa.int32()), "s": ["a", "b"]})


@pytest.fixture(scope="module")
def tables(tmp_path_factory):
    table = tmp_path_factory.mktemp("sql") / "t"
    write("upsert", table, ROWS, "--key=id")
    return {"t": table}


def test_names_comments_and_a_table_that_is_not_used(tables):
    sql = 'select "I", t.`s` FROM T -- a comment\n/* another */ WHERE "id" > 1;'
    expected = ask_duckdb(sql.replace("`", '"'), {"t": ROWS})
    assert_same(query(sql, tables | {"unused": "nowhere"}), expected)


def test_a_view_has_no_meta_columns(tables):
    sql = "SELECT _hoodie_file_name AS name FROM t"
    assert query(sql, tables).num_rows == 2
    done = run("view", "create", "v", "--sql", sql, f"--table=t={tables['t']}")
    assert (done.returncode, b"no column '_hoodie_file_name'" in done.stderr) == (2, True)


@pytest.mark.parametrize(
    ("sql", "words"),
    [
        (
            "SELECT i,\n  rank() OVER () FROM t",
            "line 2, character 10, 'OVER () FROM t': window functions",
        ),
        ("SELECT 1" + " IS NULL" * 10_000, "more than 300 deep"),
        ("SELECT " + "(" * 101 + "1" + ")" * 101, "more than 100 deep"),
        ("SELECT " + "abs(" * 101 + "1" + ")" * 101, "more than 100 deep"),
        ("SELECT 1 FROM " + "(SELECT 1 FROM " * 101 + "t" + ")" * 101, "more than 100 deep"),
        ("SELECT 1" + " + i" * 20_000 + " FROM t", "more than 300 deep"),
        ("SELECT " + "nullif(" * 60 + "i" + ", 1)" * 60 + " FROM t", "200000 parts"),
        (
            "WITH w0 AS (SELECT 1)"
            + "".join(
                f", w{n + 1} AS (SELECT * FROM w{n} UNION ALL SELECT * FROM w{n})"
                for n in range(60)
            )
            + " SELECT * FROM w60",
            "200 SELECTs",
        ),
    ],
    ids=lambda text: text[:25],
)
def test_what_is_refused_has_its_place(tables, sql, words):
    done = run("query", sql, f"--table=t={tables['t']}")
    assert (done.returncode, words in done.stderr.decode()) == (2, True), done.stderr.decode()


def test_sums_of_doubles_and_wide_decimals_cancel_exactly():
    wide = pa.decimal128(38, 0)

    def put(**rows):
        numbers = [Decimal(n) for _, n in rows.values()]
        write(
            "upsert",
            "t",
            pa.table(
                {"id": list(rows), "f": [f for f, _ in rows.values()], "w": pa.array(numbers, wide)}
            ),
            "--key=id",
        )

    most = 10**38 - 1
    put(a=(1e300, most), b=(0.1, most), c=(5e-324, -most), d=(0.2, -5), e=(math.inf, 0))
    create("v", "SELECT sum(f) AS f, sum(w) AS w FROM t", {"t": "t"})
    assert as_tuples(rows_of("v")) == [(math.inf, most - 5)]
    put(a=(0.3, 0), e=(-1e-9, 0))
    refresh("v", "--rebuild=never")
    assert rows_of("v").to_pylist() == [{"f": math.fsum([0.3, 0.1, 5e-324, 0.2, -1e-9]), "w": -5}]


def test_every_type_passes_through_a_join_and_distinct():
    sql = "SELECT DISTINCT a.* FROM t a LEFT JOIN t b ON a.id = b.id AND b.point.x > 0"
    write("upsert", "t", every_type(range(24), 1), "--key=id")
    create("v", sql, {"t": "t"})
    write("upsert", "t", every_type(range(12, 36), 2))
    refresh("v", "--rebuild=never")
    expected = pa.concat_tables([every_type(range(12), 1), every_type(range(12, 36), 2)])
    assert_same_rows(rows_of("v"), expected)
    assert_same_rows(query(sql, {"t": "t"}), expected)
    assert query("SELECT min(moment) FROM t", {"t": "t"})[0][0].as_py() == datetime.datetime(
        1969, 7, 20, 20, 17, 40, 1, datetime.UTC
    )
