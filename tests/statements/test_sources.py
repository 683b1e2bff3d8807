"""An input has its own columns in SQL, whatever the table has."""

import os
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from tests.support.command import run, weir
from tests.support.refusals import refusal, rows_of_table, write_text

ON_KEY = "MERGE INTO t USING s ON t.id = s.id"
UPDATE_ALL = f"{ON_KEY} WHEN MATCHED THEN UPDATE SET *"
KEEP_LISTED = "DELETE FROM t WHERE id NOT IN (SELECT id FROM s)"
START = [(1, 4.5, "north"), (2, 9.0, "south")]


@pytest.fixture(autouse=True)
def table(in_own_folder):
    write_text("upsert", "id,price,shelf\n1,4.5,north\n2,9.0,south\n", "--key=id")


def command(sql, **files):
    """The files are the source, and their names have `_` for the dot."""
    Path("s").mkdir(exist_ok=True)
    for old in Path("s").iterdir():
        old.unlink()
    for name, text in files.items():
        Path("s", name.replace("_", ".")).write_text(text)
    return "query", sql, "--table=t=t", "--table=s=s"


@pytest.mark.parametrize(
    "file", [{"a_jsonl": '{"id": 1, "price": 5}'}, {"a_csv": "id,price\n1,5\n"}]
)
def test_a_column_that_the_source_lacks_is_not_null_but_absent(file):
    assert "no column 's.shelf'" in refusal(
        *command(f"{ON_KEY} WHEN MATCHED THEN UPDATE SET shelf = s.shelf", **file)
    )
    weir(*command(UPDATE_ALL, **file))
    assert rows_of_table() == [(1, 5.0, "north"), START[1]]


def test_a_misspelt_member_is_noticed():
    assert "shlef" in refusal(*command(UPDATE_ALL, a_jsonl='{"id": 1, "price": 5, "shlef": "a"}'))
    assert "no column 's.id'" in refusal(*command(UPDATE_ALL, a_jsonl='{"ident": 1}'))


@pytest.mark.parametrize(
    "files",
    [
        {"a_jsonl": '{"id": 1, "price": 5}\n{"id": 2, "price": 5, "shelf": "west"}\n'},
        {"a_csv": "id,price\n1,5\n", "b_csv": "id,price,shelf\n2,5,west\n"},
    ],
)
def test_a_star_erases_no_value_that_some_rows_lack_unless_that_is_meant(files):
    assert "some rows of s lack shelf" in refusal(*command(UPDATE_ALL, **files))
    weir(*command(f"{ON_KEY} WHEN MATCHED THEN UPDATE SET * EXCEPT (shelf)", **files))
    assert rows_of_table() == [(1, 5.0, "north"), (2, 5.0, "south")]
    weir(*command(UPDATE_ALL, **files), "--set=weir.missing.columns=null")
    assert rows_of_table() == [(1, 5.0, None), (2, 5.0, "west")]


def test_a_source_without_rows_has_the_columns_of_its_header():
    sql = """MERGE INTO t USING (SELECT * FROM s UNION ALL SELECT * FROM s) s ON t.id = s.ident
        WHEN MATCHED AND s.op = 'D' AND s.n > 1 THEN DELETE"""
    weir(*command(sql, a_csv="ident,op,n\n"))
    assert weir(*command("SELECT * FROM s", a_csv="ident,op,n\n")) == b"ident,op,n\n"
    pq.write_table(pa.table({"x": pa.array([], pa.int64())}), "none.parquet")
    assert weir("query", "SELECT * FROM s", "--table=s=none.parquet") == b"x\n"
    assert "no column 's.id'" in refusal(*command(UPDATE_ALL, a_csv="idd\n"))
    weir(*command(KEEP_LISTED, a_csv="id\n"))
    assert rows_of_table() == []


def test_an_empty_file_changes_no_row():
    weir(*command(UPDATE_ALL, a_jsonl=""))
    assert "names no columns" in refusal(*command(KEEP_LISTED, a_csv=""))
    assert rows_of_table() == START


def test_a_source_may_have_other_types_than_the_table():
    price = "coalesce(s.none, replace(s.price, '$', '')::double)"
    sql = f"{ON_KEY} WHEN MATCHED THEN UPDATE SET price = {price}"
    done = run(*command(sql, a_csv="id,price,none\n1,$5.25,\n"), "--schema=price string")
    assert (done.returncode, done.stderr) == (0, b"")
    assert rows_of_table("price") == [(5.25,), (9.0,)]


def test_a_source_may_be_a_pipe():
    pipe, writer = os.pipe()
    os.write(writer, b"id\n1\n")
    os.close(writer)
    run("query", KEEP_LISTED, "--table=t=t", f"--table=s=/dev/fd/{pipe}", pass_fds=[pipe])
    os.close(pipe)
    assert rows_of_table() == START[:1]
