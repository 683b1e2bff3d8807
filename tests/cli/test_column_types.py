"""A column's type waits for a value, has room for later ones, and never costs a digit."""

import json
from datetime import UTC, datetime
from decimal import Decimal
from pathlib import Path

import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from tests.support.command import files_under, read, run, weir, write
from tests.support.damage import without_seal


def upsert(text, *flags, command="upsert"):
    return weir(command, "t", "-", "--key", "id", *flags, stdin=text.encode())


def refusal(text, *flags, command="upsert"):
    before = files_under(".")
    key = [] if command == "delete" else ["--key", "id"]
    done = run(command, "t", "-", *key, *flags, stdin=text.encode())
    assert (done.returncode, files_under(".")) == (2, before), done.stderr
    return done.stderr.decode()


def rows():
    return read("t").sort_by("id").to_pylist()


def forget_guesses(*, also_at_creation):
    """As a commit of Spark's does; an older release noted them nowhere."""
    for path in files_under("t/.hoodie"):
        if also_at_creation or path.name != "hoodie.properties":
            content = without_seal(path.read_bytes())
            path.write_bytes(content.replace(b"weir.guessed.v1", b"some.other.name"))


@pytest.mark.parametrize(
    ("first", "later", "value"),
    [
        ("id,v\n7,a", "id,v\n007,b", "007"),
        ("id,v\n7,a", "id,v\n+7,b", "+7"),
        ("id,v\n7000,a", "id,v\n7E3,b", "7E3"),
        ("id,v\n7000,a", "id,v\n7e3,b", "7e3"),
        ("id,v\n7000,a", "id,v\n7 000,b", "7 000"),
        ("id,v\n7,a", '{"id":"007","v":"b"}', "007"),
        ("id,zip\n1,10115", "id,zip\n2,01067", "01067"),
        ("id,v\n1,1.5", "id,v\n2,01.5", "01.5"),
        ("id,v\n1,1.5", "id,v\n2,9007199254740993", "9007199254740993"),
        ("id,v\n1,12345678901234567890", "id,v\n2,02345678901234567890", "02345678901234567890"),
        ('{"id":1,"a":{"l":[1]}}', '{"id":2,"a":{"l":["01"]}}', "01"),
    ],
)
def test_a_guessed_type_never_costs_a_digit(first, later, value):
    upsert(first)
    message = refusal(later)
    assert [word for word in (f"'{value}'", "guessed", "--schema") if word not in message] == []


def test_a_guessed_key_is_not_deleted_by_another():
    upsert("id,v\n7,a")
    assert "'007'" in refusal("id\n007", command="delete")


@pytest.mark.parametrize("flags", [[], ["--op-column", "op"]], ids=["rows", "changes"])
def test_an_ingest_remembers_its_guesses(flags):
    Path("in").mkdir()
    files = ["op,id\nI,1", "op,id,zip\nI,2,10115", "op,id,zip\nI,3,01067"]
    for number, text in enumerate(files):
        Path(f"in/{number}.csv").write_text(text)
        done = run("ingest", "t", "in", "--key", "id", *flags)
        assert done.returncode == (2 if number == 2 else 0), done.stderr
    assert b"'01067'" in done.stderr


def test_a_declared_type_decides_and_is_remembered():
    write("upsert", "t", pa.table({"id": [1], "month": [12]}), "--key", "id")
    upsert("id,month,day,n\n1,01,31,7.0", "--schema", "day long")
    upsert("id,month,day,n\n1,02,03,1e3")
    assert "--schema 'n double'" in refusal("id,month,day,n\n1,02,03,04")
    upsert("id,month,day,n\n1,02,03,04", "--schema", "n double")
    weir("compact", "t")
    upsert("id,month,day,n\n2,05,06,07")
    assert [list(row.values()) for row in rows()] == [[1, 2, 3, 4], [2, 5, 6, 7]]


@pytest.mark.parametrize("also_at_creation", [False, True])
def test_a_type_that_may_have_been_guessed_counts_as_guessed(also_at_creation):
    upsert("id,month,day\n1,12,31", "--schema", "month long, day int")
    forget_guesses(also_at_creation=also_at_creation)
    assert "'01'" in refusal("id,month,day\n01,12,31")
    if also_at_creation:
        assert "column month" in refusal("id,month,day\n1,01,02")
        upsert("id,month,day\n1,11,02", "--schema", "month long")
    upsert("id,month,day\n1,01,02")
    assert rows() == [{"id": 1, "month": 1, "day": 2}]
    assert "'01'" in refusal("id,month,day\n01,12,31")


LATE_VALUES = [
    (None, 5),
    ([], [5]),
    ([None], [1.5]),
    ([[]], [[5]]),
    ({}, {"a": 5}),
    ({"a": None}, {"a": True}),
]


@pytest.mark.sampled(2)
@pytest.mark.parametrize("kind", ["json", "arrow"])
@pytest.mark.parametrize(("empty", "value"), LATE_VALUES, ids=str)
def test_a_column_has_no_type_until_it_has_a_value(kind, empty, value):
    def put(number, v):
        row = {"id": number, "v": v, "s": {"n": number, "v": v}}
        if kind == "json":
            return upsert(json.dumps(row))
        return write("upsert", "t", pa.Table.from_pylist([row]), "--key", "id")

    put(1, empty)
    put(1, empty)
    assert rows() == [{"id": 1, "s": {"n": 1}}]
    put(2, value)
    put(3, empty)
    last = {"a": None} if empty == {} else empty
    assert rows() == [
        {"id": n, "s": {"n": n, "v": v}, "v": v} for n, v in [(1, None), (2, value), (3, last)]
    ]


def test_an_empty_column_of_csv_is_said_to_wait():
    done = run("upsert", "t", "-", "--key", "id", stdin=b"id,closed\n1,")
    assert b"closed has no values" in done.stderr
    upsert("id,closed\n1,", "--update-columns", "closed")
    upsert("id,closed\n2,2025-01-02 03:04")
    assert [row["closed"] for row in rows()] == [None, datetime(2025, 1, 2, 3, 4, tzinfo=UTC)]


def test_a_later_file_of_the_same_write_gives_the_type():
    pq.write_table(pa.table({"id": [1], "v": [None]}), "a.parquet")
    pq.write_table(pa.table({"id": [2], "v": [5]}), "b.parquet")
    weir("upsert", "t", "a.parquet", "b.parquet", "a.parquet", "--key", "id")
    assert rows() == [{"id": 1, "v": None}, {"id": 2, "v": 5}]


def test_a_column_of_only_null_words_is_asked_about():
    assert "--null 'NA'" in refusal("id,n,country\n1,NA,NA", "--schema", "country string")
    upsert("id,n\n1,NA", "--null", "NA")
    upsert("id,n\n2,5")
    assert [row["n"] for row in rows()] == [None, 5]


def test_a_partition_column_cannot_wait_for_its_type():
    assert "partition column year" in refusal("id,year\n1,", "--partition-by", "year")
    upsert("id,year\n1,", "--partition-by", "year", "--schema", "year int")
    assert read("t")["year"].type == pa.int32()


def test_decimals_that_pandas_has_inferred_get_room():
    values = [Decimal("1.5"), Decimal("123456789.5"), Decimal("0.000125")]
    for number, value in enumerate(values):
        frame = pd.DataFrame({"id": [number], "p": [value], "l": [[{"p": value}]], "ts": [value]})
        frame.to_parquet("in.parquet")
        weir("upsert", "t", "in.parquet", "--key", "id", "--ordering-by", "ts")
    assert [(row["p"], row["l"][0]["p"]) for row in rows()] == [(v, v) for v in values]


def test_a_column_with_a_comment_is_promoted_like_any_other():
    commented = pa.field("n", pa.int32(), metadata={"comment": "A count"})
    first = pa.table({"id": [1], "n": [1]}, pa.schema([("id", pa.int64()), commented]))
    write("upsert", "t", first, "--key", "id")
    write("upsert", "t", pa.table({"id": [2], "n": [2**40]}))
    assert read("t").sort_by("id")["n"].to_pylist() == [1, 2**40]


@pytest.mark.parametrize("table_type", ["mor", "cow"])
def test_an_overwrite_of_the_table_can_bring_other_types(table_type):
    old = pa.table({"id": [7], "a": ["x"], "b": ["y"], "p": [Decimal("1.5")], "q": [Decimal(1)]})
    first = write("upsert", "t", old, "--key", "id", "--table-type", table_type)
    new = pa.table({"id": [7], "a": [5], "b": [[{"c": 1}]]})
    new = new.append_column("p", pa.array([Decimal("123.25")]))
    new = new.append_column("q", pa.array([Decimal(12345)]))
    write("overwrite", "t", new, "--scope", "table")
    write("upsert", "t", new)
    assert rows() == new.to_pylist()
    assert read("t", "--as-of", first["completion_time"]).to_pylist() == old.to_pylist()


def test_an_overwrite_mends_a_wrong_guess():
    upsert("id,zip\n7,10115")
    text, types = "id,zip\n007,01067\n7,10115", ["--schema", "id string, zip string"]
    assert "overwrite" in refusal(text, *types)
    upsert(text, *types, "--scope", "table", command="overwrite")
    upsert("id,zip\n07,00123")
    assert read("t").sort_by("id").to_pydict() == {
        "id": ["007", "07", "7"],
        "zip": ["01067", "00123", "10115"],
    }


def test_a_number_of_json_is_no_code():
    upsert("id,v\n1,2.5")
    upsert('{"id":1,"v":1E5}')
    assert rows() == [{"id": 1, "v": 100_000}]


def test_an_empty_text_is_a_value_unless_all_is_in_quotes():
    upsert('id,v\n1,""')
    upsert('"id","v","n"\n"2","x",""')
    upsert("id,v,n\n3,y,7")
    assert [(row["v"], row["n"]) for row in rows()] == [("", None), ("x", None), ("y", 7)]


def test_a_decimal_from_text_has_places_to_spare():
    upsert("id,v\n1,12345678901234567.89")
    upsert("id,v\n2,1.255")
    assert rows()[1]["v"] == Decimal("1.255")


def test_the_type_of_a_field_is_declared_with_its_struct():
    upsert('{"id":1,"a":{"zip":10115}}')
    assert "struct" in refusal('{"id":2,"a":{"zip":"01234"}}')
    assert "struct" in refusal('{"id":2,"a":{"zip":"01234"}}', "--schema", "a.zip long")
    upsert('{"id":2,"a":{"zip":"01234"}}', "--schema", "a struct<zip long>")
    assert rows()[1] == {"id": 2, "a": {"zip": 1234}}
