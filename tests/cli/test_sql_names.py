"""Quotes and names, which mean the same in filters, queries and views."""

import json

import duckdb
import pyarrow as pa
import pytest

from tests.support.command import read, weir, write
from tests.support.refusals import refusal, rows_of_table, write_text


def query(sql):
    text = weir("query", sql, "--table=t=t", "--format=jsonl")
    return [json.loads(line) for line in text.splitlines()]


def test_double_quotes_are_a_name_in_a_filter_as_in_a_query():
    write_text("upsert", "id,billed,shipped\n1,a,a\n2,a,b\n3,c,c\n", "--key=id")
    where = 'billed <> "shipped"'
    assert query(f"SELECT id FROM t WHERE {where}") == [{"id": 2}]
    assert read("t", "--where", where)["id"].to_pylist() == [2]
    weir("delete", "t", "--where", where)
    assert rows_of_table("id") == [(1,), (3,)]
    message = refusal("delete", "t", "--where", 'billed <> "a"')
    assert "no column 'a'; a text goes in single quotes" in message


@pytest.fixture
def renamed():
    rows = [
        {"id": n, "Order Date": f"day {n}", "Größe": n, "Ship To": {"Zip-Code": 10 * n}}
        for n in (1, 2)
    ]
    write_text("upsert", rows, "--key=id")


@pytest.mark.usefixtures("renamed")
@pytest.mark.parametrize(
    "where", ["\"Order Date\" = 'day 2'", "Größe > 1", '`ship to`."Zip-Code" = 20']
)
def test_a_condition_takes_a_columns_original_name(where):
    assert read("t", "--where", where)["id"].to_pylist() == [2]
    assert query(f"SELECT id FROM t WHERE {where}") == [{"id": 2}]


@pytest.mark.usefixtures("renamed")
def test_queries_and_views_take_original_names():
    sql = """SELECT a."Order Date", sum(b."Größe") AS total
             FROM t a JOIN (SELECT "Order Date", "Größe" FROM t) b USING ("Order Date")
             GROUP BY "Order Date" """
    expected = [{"Order_Date": "day 2", "total": 2}, {"Order_Date": "day 1", "total": 1}]
    assert query(sql + 'ORDER BY "Order Date" DESC') == expected
    weir("view", "create", "v", "--sql", sql, "--table=t=t")
    found = read("v", "--columns=Order_Date,total").sort_by([("total", "descending")])
    assert found.to_pylist() == expected
    aliased = 'SELECT "a b" FROM (SELECT -id AS "a b", id AS a_b FROM t) ORDER BY 1'
    assert query(aliased) == [{"a b": -2}, {"a b": -1}]


@pytest.mark.parametrize("escape", ["X", "x", "!"])
def test_ilike_keeps_the_case_of_its_escape_character(escape):
    texts = ["50%", "50x", "50X%", "50x1", "BOX", "bo", "a\\b", "A_B", "axb"]
    t = pa.table({"id": range(len(texts)), "s": texts})
    write("upsert", "t", t, "--key=id")
    other = "x" if escape == "X" else "X"
    # For DuckDB, in lower case and with an escape character that has no case.
    patterns = {f"50{escape}%": "50#%", f"bo{other}": "box", f"50{other}%": "50x%"}
    patterns |= {"A\\b": "a\\b", f"a{escape}_b": "a#_b"}
    ours = ", ".join(f"s ILIKE '{p}' ESCAPE '{escape}' AS c{n}" for n, p in enumerate(patterns))
    theirs = ", ".join(f"lower(s) LIKE '{p}' ESCAPE '#'" for p in patterns.values())
    found = [tuple(row.values()) for row in query(f"SELECT {ours} FROM t ORDER BY id")]
    assert found == duckdb.sql(f"SELECT {theirs} FROM t ORDER BY id").fetchall()


def test_a_name_in_another_script_may_be_in_any_case():
    weir("upsert", "u", "-", "--key=id", stdin="id,Цена\n1,2\n".encode())
    assert weir("read", "u", "--columns=id", "--where", "цена = 2".upper()) == b"id\n1\n"
    assert weir("query", "SELECT цена AS n FROM u", "--table=u=u") == b"n\n2\n"
