"""Bad input gets an error that says where and what, and changes nothing."""

import gzip
import io
import json
import lzma
from decimal import Decimal
from pathlib import Path

import pyarrow as pa
import pyarrow.feather as feather
import pyarrow.parquet as pq
import pytest

from tests.support.command import files_under, read, run, to_stream, weir, write

SHAPE = ["--key", "id", "--ordering-by", "ts", "--partition-by", "city"]
HEADER = b"id,ts,city,fare\na,1,x,1.00\n"


def rows(**changed):
    fare = pa.array([Decimal("1.00")] * 2, pa.decimal128(13, 2))
    columns = {"id": ["a", "b"], "ts": [1, 1], "city": ["x", "x"], "fare": fare} | changed
    return pa.table({name: values for name, values in columns.items() if values is not None})


def saved(save, table, **options):
    sink = io.BytesIO()
    save(table, sink, **options)
    return sink.getvalue()


def parquet(table):
    return saved(pq.write_table, table, row_group_size=1)


TOO_WIDE = pa.array([Decimal("1.00"), Decimal("123456789012.34")], pa.decimal128(14, 2))
TOO_WIDE_UNDECLARED = TOO_WIDE.view(pa.decimal128(13, 2))

# File name, content, and what the message must say besides the name.
FOR_ANY_TABLE = [
    ("null_key.parquet", parquet(rows(id=["a", None])), ["row 2", "key column id", "null"]),
    ("empty_key.csv", HEADER + b'"",1,x,1\n', ["line 3", "key column id"]),
    ("null_key.jsonl", b'{"id":"a","ts":1,"city":"x"}\n{"ts":1}\n', ["line 2", "key column id"]),
    ("long_key.csv", HEADER + b"k" * 40_000 + b",1,x,1\n", ["line 3", "32768"]),
    ("no_key.parquet", parquet(rows(id=None)), ["no key column 'id'", "ts, city, fare"]),
    ("null_ordering.csv", HEADER + b"b,,x,1\n", ["line 3", "ordering column ts"]),
    ("dots.csv", HEADER + b"b,1,..,1\n", ["line 3", "partition column city", "'..'"]),
    ("long_city.csv", HEADER + b"b,1," + b"c" * 300 + b",1\n", ["line 3", "255 bytes"]),
    (
        "wide.arrow",
        to_stream(rows(fare=TOO_WIDE_UNDECLARED)),
        ["row 2", "column fare", "13 digits"],
    ),
    ("mixed.csv", HEADER + b"\xe9,1,\xc3\xa9,1\n", ["line 3", "column id", "UTF-8"]),
    ("cyrillic.csv", HEADER + "b,1,Москва,1\n".encode("cp1251"), ["line 3", "--encoding"]),
    ("long_row.csv", HEADER + b"b,1,x,1,2\n", ["line 3", "5 cells", "has 4"]),
    ("after_quote.csv", HEADER + b'b,1,"x"y,1\n', ["line 3", "column city", "closing quote"]),
    ("rows_above.csv", b"b,1,x,1\n" + HEADER, ["line 2", "--skip-lines 1"]),
    ("book.csv", b"PK\x03\x04", ["workbook", "save it as CSV"]),
    ("parquet.csv", parquet(rows()), ["--input-format"]),
    ("cut.avro", b"Obj\x01\x04", ["cut short"]),
    ("twice.csv", b"id,ts,city,fare,ts\na,1,x,1,1\n", ["ts", "twice"]),
    ("cut.parquet", parquet(rows())[:-9], ["cut short"]),
    ("nothing.parquet", b"", ["cut short"]),
    ("cut_in_batch.arrow", to_stream(rows())[:-20], ["cut short"]),
    ("cut_after_batch.arrow", to_stream(rows())[:-8], ["cut short"]),
    ("cut.feather", saved(feather.write_feather, rows())[:-9], ["cut short"]),
    ("cut.csv", HEADER + b"b,1", ["line 3", "cut short"]),
    ("open_quote.csv", HEADER + b'b,1,x,"1\nc,1,x,1\n', ["line 3", "never closed"]),
    ("cut.jsonl", b'{"id":"a","ts":1,"city":"x"}\n\n{"id":"b","ts', ["line 3", "cut short"]),
    ("cut_array.json", b'[{"id":"a","ts":1,"city":"x"},\n', ["never closed"]),
    ("cut_object.json", b'[\n{"id":"a","ts":1,"city":"x"},\n{"id"', ["line 3", "never closed"]),
    ("numbers.json", b"[1, 2]", ["line 1", "not a JSON object"]),
    ("deep.jsonl", b'{"fare":' + b"[" * 5000 + b"]" * 5000 + b"}", ["line 1", "column fare"]),
    ("cut.csv.gz", gzip.compress(HEADER)[:-6], ["cut short"]),
    ("packed.csv.xz", lzma.compress(HEADER), ["unpack it"]),
    ("cut_wide.csv", HEADER.decode().encode("utf-16")[:-1], ["UTF-16", "cut short"]),
]
FOR_AN_EXISTING_TABLE = [
    ("type.parquet", parquet(rows(ts=["1", "2"])), ["column ts", "string", "int64"]),
    ("type.csv", HEADER + b"b,soon,x,1\n", ["line 3", "column ts", "'soon'"]),
    ("type.jsonl", b'{"id":"a","ts":1.5}\n', ["line 1", "column ts", "'1.5'"]),
    ("wide.parquet", parquet(rows(fare=TOO_WIDE)), ["row 2", "column fare", "123456789012.34"]),
    ("wide.csv", HEADER + b"b,1,x,123456789012.34\n", ["line 3", "column fare"]),
    ("fine.csv", HEADER + b"b,1,x,1.001\n", ["line 3", "column fare"]),
    ("case.parquet", parquet(rows(Fare=[1, 2])), ["fare occurs twice"]),
    ("case.jsonl", b'{"id":"a","ts":1,"fare":1,"Fare":1}\n', ["line 1", "fare occurs twice"]),
    ("error.csv", HEADER + b"b,1,x,#DIV/0!\n", ["line 3", "column fare", "spreadsheet"]),
    ("no_city.jsonl", b'{"id":"a","ts":2}\n', ["partition column city"]),
    ("no_city.csv", b"id,ts,fare\na,1,1\n", ["no partition column 'city'"]),
]
FOR_A_DELETE = [
    ("uneven.jsonl", b'{"id":"a"}\n{"id":"b","city":"y"}\n', ["line 1", "lacks city"]),
    ("no_key.csv", b"city\nx\n", ["no key column 'id'"]),
    ("no_key.jsonl", b'{"name":"a"}\n', ["no key column 'id'"]),
]
FOR_A_NEW_TABLE = [
    ("names.csv", b"id,ts,city,a b,a-b\na,1,x,1,1\n", ["a_b", "'a-b'", "twice"]),
    ("date.csv", b"id,ts,city,day\na,1,x,03/04/2025\n", ["column day", "line 2", "--date-order"]),
    ("sum.csv", b'id,ts,city,sum\na,1,x,"1,234"\n', ["column sum", "line 2", "--decimal-mark"]),
    ("points.csv", b"id;ts;city;sum\na;1;x;1.234\n", ["column sum", "--decimal-mark"]),
    ("total.csv", b"n,id,ts,city\n1,a,1,x\n2,b,1,x\nTotal,,2,\n", ["line 4", "totals"]),
    ("units.csv", b"id,ts,city,kg\nno.,s,,kg\na,1,x,1\nb,1,x,2\n", ["line 2", "units"]),
    ("case.csv", b"id,ts,city,ID\na,1,x,1\n", ["'ID'", "twice"]),
    ("flag.parquet", parquet(rows(_hoodie_is_deleted=["yes", "no"])), ["must be boolean"]),
    ("shapes.jsonl", b'{"id":"a","v":1}\n{"id":"b","v":[1]}\n', ["line 2", "column v"]),
]


def cases(*lists):
    every = [case for cases in lists for case in cases]
    return pytest.mark.parametrize(("name", "content", "words"), every, ids=[c[0] for c in every])


def assert_refused(*arguments, words, code=2):
    before = files_under(".")
    done = run(*arguments)
    assert (done.returncode, done.stdout) == (code, b""), done.stderr
    assert [word for word in words if word not in done.stderr.decode()] == [], done.stderr
    assert files_under(".") == before


@pytest.mark.sampled(5)
@cases(FOR_ANY_TABLE, FOR_AN_EXISTING_TABLE)
def test_an_existing_table_is_left_alone(name, content, words):
    write("upsert", "t", rows(), *SHAPE)
    Path(name).write_bytes(content)
    Path("good.csv").write_bytes(HEADER)
    assert_refused("upsert", "t", "good.csv", name, words=[name, *words])


@cases(FOR_A_DELETE)
def test_a_delete_is_never_wider_than_was_meant(name, content, words):
    write("upsert", "t", rows(), *SHAPE)
    Path(name).write_bytes(content)
    assert_refused("delete", "t", name, words=[name, *words])


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("case.csv", b"id,City\na,y\n"),
        ("space.csv", b"id, ts \na, 0\n"),
        ("case.jsonl", b'{"id":"a","TS":0}\n'),
        ("case.parquet", parquet(rows(city=None, CITY=["y", "y"]))),
        ("case.arrow", to_stream(rows(city=None, CITY=["y", "y"]))),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_delete_heeds_a_column_however_it_is_spelt(name, content):
    write("upsert", "t", rows(), *SHAPE)
    Path(name).write_bytes(content)
    assert json.loads(weir("delete", "t", name, "--json"))["deleted"] == 0
    assert read("t").num_rows == rows().num_rows


@cases(FOR_ANY_TABLE, FOR_A_NEW_TABLE)
def test_no_table_is_created(name, content, words):
    Path(name).write_bytes(content)
    assert_refused("append", "t", name, *SHAPE, words=[name, *words])
    assert not Path("t").exists()


@pytest.mark.parametrize(
    "content",
    [b"", b"id,ts,city,fare\n", parquet(rows()[:0]), to_stream(rows()[:0])],
    ids=["no bytes", "header", "parquet", "arrow"],
)
def test_an_empty_input_writes_nothing(content):
    assert b"Nothing to commit" in weir("upsert", "t", "-", *SHAPE, stdin=content)
    assert not Path("t").exists()
    write("upsert", "t", rows(), *SHAPE)
    before = files_under("t")
    for command in ["upsert", "append", "delete"]:
        assert b'"instant":null' in weir(command, "t", "-", "--json", stdin=content)
    assert files_under("t") == before


@pytest.mark.sampled(8)
@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        ("upsert new good.csv", ["--key", "id, ts, city, fare"]),
        ("upsert new good.csv --key id --ordering-by ts,fare", ["--table-version 9"]),
        ("upsert new good.csv --key id --partition-by town", ["no partition column 'town'"]),
        ("upsert new good.csv --key id --partition-by ctiy", ["did you mean city?"]),
        ("upsert new good.csv --key id --schema fares=long", ["fares (did you mean fare?)"]),
        ("upsert new good.csv --key id --schema fare=dubble", ["did you mean double?"]),
        ("upsert t good.csv --schema fare=string", ["in the table it is decimal128(13, 2)"]),
        ("upsert t good.csv --encoding latin-99", ["no encoding 'latin-99'"]),
        ("upsert t good.csv --separator ab", ["one ASCII character"]),
        ("upsert t good.csv --bad-rows good.csv", ["both input and"]),
        ("ingest t absent", ["no folder absent"]),
        ("ingest t . --bad-rows bad.jsonl", ["would be ingested"]),
        ("ingest t good.csv --commit-every 1000", ["30s", "64M"]),
        ("ingest t good.csv --op-column Op", ["global key"]),
        ("ingest new good.csv --key id --envelope debezium --ordering-by ts", ["--ordering-by"]),
        ("ingest new good.csv --key id --envelope debezium", ["line 1", "not a JSON object"]),
        ("upsert t absent.csv", ["absent.csv"]),
        ("upsert t t", ["is a Hudi table"]),
        ("upsert good.csv t", ["good.csv is a file"]),
        ("upsert . good.csv --key id", ["not empty"]),
        ("upsert t good.csv --key ts", ["key is id, not ts"]),
        ("upsert t good.csv --table-type cow", ["type is mor, not cow"]),
        ("upsert t good.csv --table-version 9", ["version is 8, not 9"]),
        ("upsert t good.csv --buckets 2", ["buckets is none, not 2"]),
        ("upsert t good.csv --set hoodie.typo=1", ["hoodie.typo"]),
        ("upsert t good.csv --config absent.conf", ["absent.conf"]),
        ("upsert t good.csv --keys id", ["--keys", "weir upsert --help"]),
        ("delete new good.csv", ["no Hudi table at new"]),
        ("read new", ["no Hudi table at new"]),
        ("read t --columns id,tip", ["'tip'", "id, ts, city, fare"]),
        ("merge t", ["'merge'"]),
    ],
)
def test_bad_usage(arguments, words):
    write("upsert", "t", rows(), *SHAPE)
    Path("good.csv").write_bytes(HEADER)
    assert_refused(*arguments.split(), words=words)
