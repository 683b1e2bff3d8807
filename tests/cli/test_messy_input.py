"""Files as people save them give the same table, new or not."""

import csv
import gzip
import io
import json
import random
from datetime import UTC, date, datetime
from decimal import Decimal
from pathlib import Path

import fastavro
import pyarrow as pa
import pytest

from tests.support.command import assert_same_rows, read, run, weir, write

ROWS = pa.table(
    {
        "id": [1, 2, 3],
        "name": ["Bjørn, €5", 'say "hi"; ok', None],
        "fare": [1234.5, -0.25, None],
        "paid": [True, False, None],
        "day": [date(2024, 3, 4), date(2024, 12, 25), None],
        "zip": ["00123", "90210", "10001"],
    }
)
HEADER = ROWS.column_names
CELLS = [
    ["1", "Bjørn, €5", "1234.5", "true", "2024-03-04", "00123"],
    ["2", 'say "hi"; ok', "-0.25", "false", "2024-12-25", "90210"],
    ["3", "", "", "", "", "10001"],
]


def as_csv(header=HEADER, separator=",", **columns):
    cells = [list(row) for row in CELLS]
    for name, values in columns.items():
        for row, value in zip(cells, values, strict=False):
            row[HEADER.index(name)] = value
    out = io.StringIO()
    csv.writer(out, delimiter=separator, lineterminator="\n").writerows([header, *cells])
    return out.getvalue()


def as_json(rows=None, **options):
    rows = ROWS.to_pylist() if rows is None else rows
    return [json.dumps(row, default=str, ensure_ascii=False, **options) for row in rows]


def as_avro(codec):
    kinds = [
        "long",
        "string",
        "double",
        "boolean",
        {"type": "int", "logicalType": "date"},
        "string",
    ]
    fields = [{"name": n, "type": ["null", kind]} for n, kind in zip(HEADER, kinds, strict=True)]
    out = io.BytesIO()
    schema = {"type": "record", "name": "row", "fields": fields}
    fastavro.writer(out, schema, ROWS.to_pylist(), codec=codec, sync_interval=40)
    return out.getvalue()


AVRO_CODECS = ["null", "deflate", "snappy", "zstandard", "bzip2"]
PLAIN = as_csv()
LINES = "\n".join(as_json())
FORMS = {
    "tabs.tsv": as_csv(separator="\t"),
    "tabs.csv": as_csv(separator="\t"),
    "semicolons.csv": as_csv(separator=";"),
    "bars.txt": as_csv(separator="|"),
    "crlf.csv": PLAIN.replace("\n", "\r\n"),
    "cr.csv": PLAIN.replace("\n", "\r"),
    "mark.csv": PLAIN.encode("utf-8-sig"),
    "utf16.tsv": as_csv(separator="\t").encode("utf-16"),
    "blank_rows.csv": "\n" + PLAIN.replace("\n2", "\n\n  \n,,,,,\n2") + ",,,,,\n\n",
    "title.csv": "Fares of 2024, by day\n\nid,17,,,,\n" + PLAIN,
    "sep_line.csv": "sep=:\n" + as_csv(separator=":"),
    "header_spaces.csv": as_csv([f" {name} " for name in HEADER], ";"),
    "padded.csv": "id, name, fare, paid, day, zip\n"
    '1, "Bjørn, €5", 1234.5, true, 2024-03-04, 00123\n'
    '2, "say ""hi""; ok", -0.25, false, 2024-12-25, 90210\n3, , , , , 10001\n',
    "last_separator.csv": PLAIN.replace("\n", ",\n"),
    "run_together.csv": PLAIN.replace("\n2", f"\n{','.join(HEADER)}\n2"),
    "backslashes.csv": PLAIN.replace('""hi""', r"\"hi\""),
    "single_quotes.csv": "'id','name','fare','paid','day','zip'\n"
    "1,'Bjørn, €5',1234.5,true,2024-03-04,'00123'\n"
    "2,'say \"hi\"; ok',-0.25,false,2024-12-25,'90210'\n3,,,,,'10001'\n",
    "nulls.csv": PLAIN.replace("3,,,,,", r"3,\N,#N/A,NULL,n/a,"),
    "yes_no.csv": as_csv(paid=["Yes", "NO"]),
    "t_f.csv": as_csv(paid=["t", "f"]),
    "thousands.csv": as_csv(fare=["1,234.50", "(0.25)"]),
    "exponents.csv": as_csv(fare=["1.2345E+03", "\u22122.5e-1"]),
    "commas.csv": as_csv(separator=";", fare=["1.234,5", "0,25-"]),
    "spaces.csv": as_csv(separator=";", fare=["1\u00a0234,5", "-0,25"]),
    "day_first.csv": as_csv(day=["04/03/2024", "25/12/2024"]),
    "month_first.csv": as_csv(day=["3/4/2024", "12/25/2024"]),
    "dots.csv": as_csv(day=["04.03.2024", "25.12.2024"]),
    "months.csv": as_csv(day=["4-Mar-2024", "December 25, 2024"]),
    "packed.csv.gz": gzip.compress(PLAIN[:50].encode()) + gzip.compress(PLAIN[50:].encode()),
    "packed": pa.compress(LINES.encode(), "zstd", asbytes=True),
    "array.json": "[" + ",".join(as_json()) + "]",
    "pretty.json": "[\n" + ",\n".join(as_json(indent=2)) + "\n]\n",
    "from_jq.json": "\n".join(as_json(indent=2)),
    "utf16.jsonl": LINES.replace("\n", "\r\n").encode("utf-16"),
    "sparse.jsonl": "\n".join(
        as_json([{k: v for k, v in row.items() if v is not None} for row in ROWS.to_pylist()])
    ),
    **{f"{codec}.avro": as_avro(codec) for codec in AVRO_CODECS},
}


def upsert(content, *flags, name="in.csv", table="t"):
    Path(name).write_bytes(content if isinstance(content, bytes) else content.encode())
    return run("upsert", table, name, "--key", "id", *flags)


def upserted(content, *flags, **places):
    done = upsert(content, *flags, **places)
    assert done.returncode == 0, done.stderr
    return read(places.get("table", "t")).sort_by("id")


@pytest.mark.sampled(4)
@pytest.mark.parametrize("name", FORMS)
def test_each_form_gives_the_same_rows(name):
    assert upserted(FORMS[name], name=name).equals(ROWS)
    write("upsert", "t", ROWS.set_column(1, "name", pa.array(["old"] * 3)))
    flags = ["--missing-columns=null"] if name == "sparse.jsonl" else []
    assert upserted(FORMS[name], *flags, name=name).equals(ROWS)


@pytest.mark.sampled(4)
@pytest.mark.parametrize(
    ("content", "flags", "value"),
    [
        ("id,v\n1,03/04/2025", ["--date-order", "dmy"], date(2025, 4, 3)),
        ("id,v\n1,03/04/2025", ["--date-order", "mdy"], date(2025, 3, 4)),
        ("id,v\n1,03/03/2025 1:30 PM", [], datetime(2025, 3, 3, 13, 30, tzinfo=UTC)),
        ("id,v\n1,2025-03-03 01:30:00 -0130", [], datetime(2025, 3, 3, 3, tzinfo=UTC)),
        ('id,v\n1,"1,234"', ["--decimal-mark", "point"], 1234),
        ('id,v\n1,"1,234"', ["--decimal-mark", "comma"], 1.234),
        ("id;v\n1;1.234", ["--decimal-mark", "comma"], 1234),
        ("id,v\n1,1.234", [], 1.234),
        ("id,v\n1,0.30000000000000004", [], 0.1 + 0.2),
        ("id,v\n1,9007199254740993.5", [], Decimal("9007199254740993.5")),
        ("id,v\n1,+4712345678", [], "+4712345678"),
        ("id,v\n1,10.100.200.250", [], "10.100.200.250"),
        ("id,v\n1,NO", [], "NO"),
        ("id,v\n1,12E3", [], "12E3"),
        ("id,v\n1,1e-3", [], 0.001),
        ('{"id":1,"v":"inf"}', [], "inf"),
        ('id,v,price\n1,"3,10",1.5', [], "3,10"),
        ("\ufeffid,v\n1,a\n\ufeffID,V\n", [], "a"),
        ('id\tv\n1\t"a\n2\tb"', ["--quoting", "double"], "a\n2\tb"),
        ("id,v\n1,2025-01-01T00:00:00.123456789Z", [], "2025-01-01T00:00:00.123456789Z"),
        ("id,v\n1,12", ["--schema", "v string"], "12"),
        ("id,v\n1,007", ["--schema", "v: int"], 7),
        ("id,v\n1,1.5", ["--schema", "id long, v decimal(5, 2)"], Decimal("1.50")),
        ('{"id":1,"v":{"a b":2}}', ["--schema", "v map<string, int>"], [("a b", 2)]),
        ('{"id":1,"v":{"a b":[2]}}', [], {"a_b": [2]}),
        ('{"id":1,"v":{"a":2}}', ["--schema", "v string"], '{"a":2}'),
        ("id,v\n1, a ", [], " a "),
        ("id,v\n1, a ", ["--trim"], "a"),
        ("id,v\n1,NULL", ["--null", "NULL", "--schema", "v string"], None),
        ('id,v\n1,""', ["--null", "", "--schema", "v string"], None),
        ('id,v\n1,"a" b', ["--quoting", "none"], '"a" b'),
        ("1~a", ["--header", "id,v", "--separator", "~"], "a"),
        ("a,b\nid,v\n1,a", ["--skip-lines", 1], "a"),
        ("id,v\n1,Москва".encode("cp1251"), ["--encoding", "windows-1251"], "Москва"),
    ],
)
def test_one_value(content, flags, value):
    for _ in ("new", "existing"):
        (found,) = upserted(content, *flags, name="in")["v"].to_pylist()
        assert (found, type(found)) == (value, type(value))


@pytest.mark.parametrize(
    ("content", "words"),
    [
        ("id,v\n1,1\n2,2\n3,about 3", ["column v", "'about 3'", "line 4", "--schema"]),
        ("id,v\n1,13/01/2025\n2,01/13/2025", ["column v", "strings", "line 3"]),
        ("id,v\n1,a\n2, a", ["line 3", "column v", "--trim"]),
        ("id,v\n1,a\n2,NULL", ["line 3", "--null 'NULL'"]),
        ("Fares\nid,v\n1,a", ["skipped ('Fares')"]),
        ('id,v\n1,"a\\"b"', ["backslash", "--quoting"]),
    ],
)
def test_what_may_surprise_is_warned_of(content, words):
    done = upsert(content, "--quiet")
    assert done.returncode == 0
    assert [word for word in words if word not in done.stderr.decode()] == [], done.stderr


def test_a_last_line_of_totals_is_no_row_unless_its_column_is_declared():
    content = "id,v\na,1\nb,2\nTotal,3"
    refused = upsert(content)
    assert refused.returncode == 2
    assert b"line 4" in refused.stderr
    assert b"--schema 'id string'" in refused.stderr
    assert upserted(content, "--schema", "id string").num_rows == 3


@pytest.mark.parametrize(
    ("content", "words"),
    [
        ("2,7", ["only line", "--header"]),
        ("<html>403 Forbidden</html>\n", ["only line"]),
        ("id\n3,c,x", ["line 2", "3 cells"]),
        ("id,v\n1,1.000\n2,12.000", ["column v", "--decimal-mark"]),
        ("id,v\n1,2\nv,id\n3,4", ["line 3", "another order"]),
        ('id\tw\tv\n1\t"Al\t5\n2\tb\t6\n3\t3"\t7', ["line 2", "--quoting none"]),
        ('{"id":1,"r":{"+1":3}}\n{"id":2,"r":{"-1":2}}', ["line 2", "'+1' and '-1'"]),
        ('{"id":1,"C":3}\n' * 30_000 + '{"id":2,"C#":2}', ["line 30001", "'C' and 'C#'"]),
        ("\n".join(f'{{"id":1,"m":{{"k{n}":1}}}}' for n in range(1001)), ["'m'", "map"]),
    ],
    ids=lambda value: value[:24] if isinstance(value, str) else "",
)
def test_what_would_be_misread_is_refused_even_with_bad_rows(content, words):
    upserted("id,v\n1,1")
    Path("in").write_text(content)
    done = run("overwrite", "t", "in", "--scope", "table", "--bad-rows", "bad.jsonl")
    assert done.returncode == 2
    assert [word for word in words if word not in done.stderr.decode()] == [], done.stderr


def test_keys_that_differ_as_text_stay_different():
    keys = ["1234", "1 234", "-5", "5-"]
    assert upserted("id\n" + "7\n" * 200_000 + "\n".join(keys)).num_rows == 5


def test_names_follow_one_rule_in_every_format():
    names = {"Order Date": "Order_Date", "Price ($)": "Price", "2024": "_2024"}
    names |= {"Café": "Cafe", "名": "u540d", "": "column_7"}
    text = f"Order ID,{','.join(names)}\n1,a,b,c,d,e,f\n"
    weir("upsert", "t", "-", "--key", "order id", stdin=text.encode())
    assert read("t").column_names == ["order_id", *names.values()]
    write(
        "upsert",
        "t",
        pa.table({"ORDER-ID": [1], "order date": ["g"], "cafe\u0301": ["h"]}),
        "--missing-columns=keep",
    )
    assert list(read("t").to_pylist()[0].values()) == [1, "g", "b", "c", "h", "e", "f"]
    write("upsert", "nested", pa.table({"id": [1], "a b": [[{"c d": 1}]]}), "--key", "id")
    assert read("nested").to_pylist() == [{"id": 1, "a_b": [{"c_d": 1}]}]


@pytest.mark.parametrize(
    ("early", "late", "values"),
    [
        ("1", "007", ["1", "007"]),
        ("1", "1.5", [1.0, 1.5]),
        ("", "7", [None, 7]),
        ("NA", "DE", ["NA", "DE"]),
        ("yes", "no", [True, False]),
        ("true", "1", ["true", "1"]),
        ("1.234", '"1,5"', [1234.0, 1.5]),
        ('"1,234"', '"1,234.5"', [1234.0, 1234.5]),
        ("0.5", "0.12345678901234567891", [Decimal("0.5"), Decimal("0.12345678901234567891")]),
        ("03/04/2025", "25/04/2025", [date(2025, 4, 3), date(2025, 4, 25)]),
        ("a", "é", ["a", "é"]),
    ],
)
def test_the_last_value_counts_as_much_as_the_first(early, late, values):
    text = "id,pad,v\n" + f"1,{'x' * 100},{early}\n" * 30_000 + f"2,x,{late}\n"
    assert upserted(text, "--memory", "128M")["v"].to_pylist() == values


@pytest.mark.parametrize("seed", range(4))
def test_large_files_are_cut_where_their_rows_end(seed):
    print("seed", seed)
    rng = random.Random(seed)
    pieces = ['"', '""', ",", "\n", "\r\n", "\\", " ", "é", "😀", "{", "]", "a" * 90]
    rows = [{"id": n, "v": "x" + "".join(rng.choices(pieces, k=9))} for n in range(40_000)]
    out = io.StringIO(newline="")
    if seed < 2:
        csv.writer(out).writerows([["id", "v"], *(row.values() for row in rows)])
    else:
        json.dump(rows, out, indent=1, ensure_ascii=False)
    text, encoding = out.getvalue(), ["utf-8", "utf-16"][seed % 2]
    assert upserted(text.encode(encoding), "--memory", "128M", name="in").to_pylist() == rows
    if seed < 2:
        done = upsert((text + "x,y\n" * 2).encode(encoding), "--memory", "128M")
        assert f"line {text.count(chr(10)) + 1}: column id" in done.stderr.decode()


def set_aside():
    return [json.loads(line) for line in Path("bad.jsonl").read_text().splitlines()]


def test_bad_rows_are_set_aside_with_their_reasons():
    write("upsert", "t", ROWS[:1], "--key", "id")
    bad = {
        3: ("7,a,cheap,,,", "column fare"),
        4: (",a,1,,,", "key column id"),
        5: ("8,a", "2 cells"),
        6: ('9,"a"b,1,,,', "closing quote"),
        7: ("10,a,1,,2024-02-30,", "column day"),
    }
    text = PLAIN.replace("\n2", "".join(f"\n{row}" for row, _ in bad.values()) + "\n2")
    assert upsert(text).returncode == 2
    report = json.loads(upsert(text, "--bad-rows", "bad.jsonl", "--json").stdout)
    assert (report["input_rows"], report["bad_rows"]) == (3, 5)
    assert read("t").equals(ROWS)
    assert sorted((row["file"], row["line"], row["text"]) for row in set_aside()) == [
        ("in.csv", line, row) for line, (row, _) in bad.items()
    ]
    assert all(bad[row["line"]][1] in row["reason"] for row in set_aside())

    # A write that fails leaves the file as it was, and one of bad rows alone empties nothing.
    done = run("overwrite", "t", "-", "--scope", "table", "--bad-rows", "bad.jsonl", stdin=b"id\nx")
    assert (done.returncode, b"every row is bad" in done.stderr) == (2, True)
    assert (len(set_aside()), read("t").num_rows) == (5, 3)


def test_half_a_nested_row_leaves_no_trace():
    good = [{"id": n, "l": [{"a": n, "m": [n]}]} for n in (1, 3)]
    first, last = as_json(good)
    text = f'{first}\n{{"l":[{{"a":2,"m":[2,2]}},{{"m":[2,{{}}]}}],"id":2}}\n{{"id":4,"l\n{last}'
    assert upserted(text, "--bad-rows", "bad.jsonl", name="in.jsonl").to_pylist() == good
    assert [row["line"] for row in set_aside()] == [2, 3]


@pytest.mark.parametrize("share", [0.01, 0.5])
def test_bad_rows_of_typed_input(share):
    rng = random.Random(1)
    ids = [None if rng.random() < share else n for n in range(5000)]
    stamps = [None if rng.random() < share else 1 for _ in ids]
    rows = pa.table({"id": ids, "ts": stamps})
    write("upsert", "t", rows, "--key", "id", "--ordering-by", "ts", "--bad-rows", "bad.jsonl")
    assert_same_rows(read("t"), rows.drop_null())
    bad = [n + 1 for n, row in enumerate(rows.to_pylist()) if None in row.values()]
    assert sorted(row["row"] for row in set_aside()) == bad


@pytest.mark.slow
def test_a_damaged_avro_file_is_refused_whatever_the_damage():
    whole = as_avro("snappy")
    marker = whole[-16:]
    for at in range(whole.index(marker) + 16, len(whole), 3):
        damaged = whole[:at] + bytes([whole[at] ^ 0x55]) + whole[at + 1 :]
        done = upsert(damaged, name="in.avro")
        assert (done.returncode, b"in.avro" in done.stderr) == (2, True), (at, done.stderr)


def test_subfolders_are_read_unless_they_are_hidden():
    for folder, value in [("in/2024/01", 1), ("in/2024/02", 2), ("in/_tmp", 3)]:
        Path(folder).mkdir(parents=True)
        Path(folder, "a.csv").write_text(f"id,v\n1,{value}\n")
    weir("upsert", "t", "in", "--key", "id")
    assert read("t").to_pylist() == [{"id": 1, "v": 2}]


def test_backslashes_that_can_be_read_in_two_ways_are_refused():
    content = 'id,v\n1,"\\\\server\\share"\n2,"say \\"hi\\""\n'
    assert b"--quoting backslash" in upsert(content).stderr
    assert upserted(content, "--quoting=backslash")["v"][1].as_py() == 'say "hi"'


def test_an_input_whose_rows_are_all_in_another_encoding_says_so():
    done = upsert("id,v\n1,Łódź\n".encode("cp1250"), "--bad-rows=bad.jsonl")
    assert (done.returncode, b"--encoding" in done.stderr) == (2, True), done.stderr
