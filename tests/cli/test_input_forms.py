"""Encodings of text and of Arrow, and spellings of names, give the plain values or the cause."""

import json
import struct
from pathlib import Path

import pandas as pd
import pyarrow as pa
import pytest

from tests.support.command import read, run, to_stream, weir, write
from tests.support.limited import Limited


def refusal(content, *flags):
    done = run("upsert", "t", "-", "--key", "id", *flags, stdin=content)
    assert (done.returncode, Path("t").exists()) == (2, False), done.stderr
    return done.stderr.decode()


@pytest.mark.sampled(2)
@pytest.mark.parametrize(
    ("text", "encoding", "line"),
    [
        ("id,city\n1,Oslo\n2,Łódź\n", "windows-1250", 3),
        ("id,city\n1,Tromsø\n", "windows-1252", 2),
        ("Title\nid,Şehir\n1,a\n", "windows-1254", 2),
        ('{"id":1,"city":"Oslo"}\n{"id":2,"city":"Łódź"}\n', "windows-1250", 2),
        ("id,city\n1,Oslo\n", "utf-16be", 1),
        ('{"id":1,"city":"Oslo"}\n', "utf-16le", 1),
    ],
)
def test_an_encoding_is_never_guessed(text, encoding, line):
    message = refusal(text.encode(encoding))
    assert (f"line {line}:" in message, "--encoding" in message) == (True, True), message
    weir("upsert", "t", "-", "--key", "id", "--encoding", encoding, stdin=text.encode(encoding))
    weir("upsert", "plain", "-", "--key", "id", stdin=text.encode())
    assert read("t").equals(read("plain"))


def zstd_with_window(log, content):
    """A frame of one block that is stored as it is."""
    block = struct.pack("<I", len(content) << 3 | 1)[:3]
    return b"\x28\xb5\x2f\xfd\x00" + bytes([(log - 10) << 3]) + block + content


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (b"SQLite format 3\0\x10\0\x01\x01\nid\n1\n", "binary"),
        (b"\x89PNG\r\n\x1a\n\0\0\0\rIHDR", "binary"),
        (b"%PDF-1.4\n1 0 obj\n", "PDF"),
        (zstd_with_window(30, b"id\n1\n"), "--long=31"),
    ],
    ids=["sqlite", "png", "pdf", "zstd"],
)
def test_what_cannot_be_read_is_refused_by_its_cause(content, cause):
    assert cause in refusal(content)


def test_zstd_may_start_with_a_frame_to_skip():
    skipped = b"\x50\x2a\x4d\x18" + struct.pack("<II", 4, 0)
    weir("upsert", "t", "-", "--key", "id", stdin=skipped + zstd_with_window(20, b"id\n1\n"))
    assert read("t").to_pylist() == [{"id": 1}]


POINTS = pa.array([{"a b": 1}, None, {"a b": 3}])
RUN_ENDS = pa.array([2, 3, 4], pa.int16())
ENCODED = {
    "runs": pa.RunEndEncodedArray.from_arrays(RUN_ENDS, pa.array([1, None, 3])),
    "runs of views": pa.RunEndEncodedArray.from_arrays(
        RUN_ENDS, pa.array(["a" * 20, None, "c"], pa.string_view())
    ),
    "runs of structs": pa.RunEndEncodedArray.from_arrays(RUN_ENDS, POINTS),
    "list of runs": pa.ListArray.from_arrays(
        [0, 1, 1, 3, 4], pa.RunEndEncodedArray.from_arrays(RUN_ENDS, pa.array([1, None, 3]))
    ),
    "large list view": pa.LargeListViewArray.from_arrays([2, 0, 1, 0], [1, 3, 0, 2], POINTS),
    "dictionary of lists": pa.DictionaryArray.from_arrays([1, None, 0, 1], [[1], [2, None]]),
    "dictionary of structs": pa.DictionaryArray.from_arrays([2, None, 0, 1], POINTS),
    "map of structs": pa.MapArray.from_arrays([0, 1, 1, 2, 3], ["x", "y", "z"], POINTS),
}


@pytest.mark.sampled(3)
@pytest.mark.parametrize("name", ENCODED)
def test_arrows_encodings_give_their_values(name):
    values = ENCODED[name]
    ids = pa.RunEndEncodedArray.from_arrays([1, 2, 3, 4], [0, 1, 2, 3])
    rows = pa.table({"id": ids, "v": values})
    write("upsert", "t", rows, "--key", "id")
    write("upsert", "t", rows[1:])
    found = read("t").sort_by("id")["v"].to_pylist()
    assert json.dumps(found) == json.dumps(values.to_pylist()).replace("a b", "a_b")


def test_only_a_pandas_index_with_a_name_is_data():
    frame = pd.DataFrame({"id": [1, 2, 3, 4], "v": list("abcd")})
    frame.iloc[[0, 1, 3]].to_parquet("in.parquet")
    weir("upsert", "t", "in.parquet", "--key", "id")
    write("upsert", "t", pa.Table.from_pandas(frame.iloc[[2, 0, 1]]))
    assert read("t").sort_by("id").to_pydict() == frame.to_dict("list")

    frame.set_axis(pd.RangeIndex(10, 2, -2, name="n")).to_parquet("in.parquet", row_group_size=3)
    weir("upsert", "t", "in.parquet")
    assert read("t").sort_by("id")["n"].to_pylist() == [10, 8, 6, 4]


@pytest.mark.parametrize("kind", ["csv", "json", "arrow"])
def test_names_in_other_scripts_match_in_any_case(kind):
    def given(row):
        if kind == "arrow":
            return to_stream(pa.Table.from_pylist([row]))
        text = ",".join(row) + "\n" + ",".join(map(str, row.values()))
        return (text if kind == "csv" else json.dumps(row)).encode()

    shape = ["--key", "номер", "--partition-by", "ГОРОД"]
    for city in "ab":
        row = {"Номер": 1, "Город": city, "οδός": "x", "sku0410": 1, "sku0430": 2}
        weir("upsert", "t", "-", *shape, stdin=given(row))
    row = {"НОМЕР": 1, "город": "a", "ΟΔΌΣ": "y", "sku0410": 3, "sku0430": 4}  # noqa: RUF001
    weir("upsert", "t", "-", "--key", "номер".upper(), stdin=given(row))
    weir("delete", "t", "-", stdin=given({"нОМЕР": 1, "гОРОД": "b"}))
    assert [list(found.values()) for found in read("t").to_pylist()] == [[1, "a", "y", 3, 4]]


def test_options_take_a_columns_original_name():
    header = "user.id,Order Date,Price (U.S.),Имя\n"
    weir("upsert", "t", "-", "--key", "user.id", stdin=f"{header}1,b,1,x\n2,a,2,y\n".encode())
    flags = ["--key", "user.id", "--update-columns", "price (u.s.),ИМЯ", "--schema", "имя string"]
    weir("upsert", "t", "-", *flags, stdin=f"{header}1,c,3,z\n".encode())
    weir("cluster", "t", "--sort-by", "ORDER DATE")
    found = read("t", "--columns", "Order Date,Price (U.S.),имя")
    assert [list(row.values()) for row in found.to_pylist()] == [["a", 2, "y"], ["b", 3, "z"]]


@pytest.mark.slow
@pytest.mark.disk
def test_sparse_lists_are_cut_by_what_they_take_once_decoded():
    rows = [
        {"id": n, "l": [{f"f{(n + item) % 200}": item} for item in range(20)]} for n in range(3000)
    ]
    Path("in.jsonl").write_text("\n".join(map(json.dumps, rows)))
    limited = Limited(128, threads=2)
    assert limited.report("upsert", "t", "in.jsonl", "--key", "id")["inserted"] == 3000
    (last,) = read("t", "--where", "id = 2999")["l"].to_pylist()
    assert [{k: v for k, v in item.items() if v is not None} for item in last] == rows[-1]["l"]

    narrow = pa.table({"id": range(3000), "l": [[{"f0": 1}] * 20] * 3000})
    Path("in.arrow").write_bytes(to_stream(narrow))
    assert limited.report("upsert", "t", "in.arrow", "--dry-run")["updated"] == 3000
