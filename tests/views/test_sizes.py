"""TPC-H, and views and queries that are larger than their memory."""

import pyarrow as pa
import pytest

from tests.support.command import SOAK, WEIR, weir, write
from tests.support.limited import Limited, fingerprint
from tests.views.oracle import assert_same, query, rows_of, table_flags
from tools import tpch

pytestmark = pytest.mark.disk


@pytest.fixture(scope="module")
def warehouse(tmp_path_factory):
    return tpch.Warehouse(WEIR, tmp_path_factory.mktemp("tpch"), 1 if SOAK else 0.1)


@pytest.mark.slow
@pytest.mark.parametrize("mebibytes", [256, 4096] if SOAK else [128])
def test_tpch(warehouse, mebibytes):
    limited = Limited(mebibytes, 2)

    def check(number):
        expected = warehouse.duckdb.sql(tpch.QUERIES[number]).to_arrow_table()
        assert expected.num_rows > 0
        assert_same(rows_of(f"q{number}"), expected)
        return expected

    for number, sql in tpch.QUERIES.items():
        limited.report("view", "create", f"q{number}", "--sql", sql, *table_flags(warehouse.tables))
        assert_same(query(sql, warehouse.tables, f"--memory={mebibytes}M"), check(number))
    warehouse.change("l_orderkey % 97 = 1")
    for table, condition in (("orders", "o_orderkey < 9000"), ("customer", "c_custkey < 300")):
        weir("delete", warehouse.tables[table], "--where", condition)
        source = f"FROM '{warehouse.folder / table}.parquet'"
        warehouse.duckdb.execute(
            f"CREATE OR REPLACE VIEW {table} AS {source} WHERE NOT {condition}"
        )
    for number in tpch.QUERIES:
        limited.report("view", "refresh", f"q{number}", "--rebuild=never")
        check(number)


def test_one_hot_join_key_stays_inside_the_budget():
    count = 4000 if SOAK else 1200
    limited = Limited(128, 2)
    wide = pa.table(
        {"id": range(count), "k": [1] * count, "s": [f"{n:0200}" for n in range(count)]}
    )
    write("upsert", "t", wide, "--key=id")
    sql = "SELECT count(*) AS n, max(length(a.s || b.s)) AS longest FROM t a JOIN t b ON a.k = b.k"
    limited.report("view", "create", "v", "--sql", sql, "--table=t=t")
    weir("delete", "t", "--where=id >= 1000")
    limited.report("view", "refresh", "v", "--rebuild=never")
    assert rows_of("v").to_pylist() == [{"n": 1_000_000, "longest": 400}]


@pytest.mark.slow
def test_an_expression_that_makes_rows_large_stays_inside_the_budget():
    write("append", "t", pa.table({"id": range(100_000), "s": ["a"] * 100_000}), "--key=id")
    sql = (
        "SELECT sum(length(p)) AS n FROM (SELECT lpad(s, 5000, 'xyz') AS p "
        "FROM t WHERE id + 1 > 9000)"
    )
    Limited(128, 2).report("view", "create", "v", "--sql", sql, "--table=t=t")
    assert rows_of("v").to_pylist() == [{"n": 91_000 * 5000}]


@pytest.mark.slow
def test_a_query_touches_disk_only_under_pressure(warehouse):
    sql = (
        "SELECT l_comment, o_comment, l_orderkey "
        "FROM lineitem JOIN orders ON l_orderkey = o_orderkey ORDER BY 1, 2, 3"
    )
    command = ["query", sql, *table_flags(warehouse.tables), "--format=arrow"]
    expected = fingerprint(warehouse.duckdb.sql(sql).to_arrow_reader())

    def answer(mebibytes, *flags):
        return Limited(mebibytes, 2).run(
            *command, *flags, consume=lambda out: fingerprint(pa.ipc.open_stream(out))
        )

    assert answer(8192, "--spill-limit=1")[:2] == (0, expected)
    assert answer(128)[:2] == (0, expected)
    code, _, message = answer(128, "--spill-limit=1")
    assert (code, "--spill-limit" in message) == (1, True)
