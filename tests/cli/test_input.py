"""Each input format gives the same table."""

import json
import os
import threading
from datetime import UTC, date, datetime
from decimal import Decimal
from pathlib import Path

import pyarrow as pa
import pyarrow.feather as feather
import pyarrow.parquet as pq
import pytest

from tests.support.command import assert_same_rows, read, to_stream, weir, write
from tests.support.samples import every_type

ROWS = pa.table({"id": [1, 2, 3], "name": ["a", 'b,"é"\n', None], "fare": [1.5, None, -2.0]})


def save(kind, path):
    if kind == "parquet":
        pq.write_table(ROWS, path, row_group_size=2)
    elif kind == "arrow_file":
        feather.write_feather(ROWS, path)
    elif kind == "arrow_stream":
        path.write_bytes(to_stream(ROWS))
    elif kind == "csv":
        path.write_bytes('\ufeffid,name,fare\r\n1,a,1.5\r\n2,"b,""é""\n",NA\r\n\r\n3,,-2'.encode())
    else:
        path.write_text("\n\n".join(json.dumps(row) for row in ROWS.to_pylist()))
    return path


@pytest.mark.sampled(3)
@pytest.mark.parametrize("source", ["file", "stdin", "named_pipe"])
@pytest.mark.parametrize("kind", ["parquet", "arrow_file", "arrow_stream", "csv", "jsonl"])
def test_each_format_from_each_source(kind, source):
    data = save(kind, Path("data"))
    for count in ["inserted", "updated"]:  # A new table, then one that decides the types.
        argument = {"file": data, "stdin": "-", "named_pipe": f"pipe_{count}"}[source]
        if source == "named_pipe":
            os.mkfifo(argument)
            feed = Path(argument).write_bytes
            threading.Thread(target=feed, args=[data.read_bytes()], daemon=True).start()
        report = weir("upsert", "t", argument, "--key", "id", "--json", stdin=data.read_bytes())
        assert json.loads(report)[count] == 3
        assert read("t").equals(ROWS)


def test_later_files_win_in_folders_and_globs():
    Path("in").mkdir()
    Path("in/_SUCCESS").write_text("not rows")
    for n in range(12):
        Path(f"in/{n:02}.csv").write_text(f"id,v\n1,{n}\n" if n % 2 else f"v,id\n{n},1\n")
    weir("upsert", "t", "in", "--key", "id", "--threads", 4)
    assert read("t").to_pylist() == [{"v": 11, "id": 1}]
    weir("upsert", "t", "in/0*.csv", "in/03.csv", "--threads", 4)
    assert read("t").to_pylist() == [{"v": 3, "id": 1}]


def test_types_come_from_all_the_text_and_lose_nothing():
    columns = {
        "zip": (["10001", "02134"], ["10001", "02134"]),
        "country": (["NA", "DE"], ["NA", "DE"]),
        "count": (["NA", "-3"], [None, -3]),
        "ratio": (["1", "2.5e-1"], [1.0, 0.25]),
        "huge": (["1", "12345678901234567890"], [Decimal(1), Decimal("12345678901234567890")]),
        "precise": (["1", "0.12345678901234567891"], [1, Decimal("0.12345678901234567891")]),
        "flag": (["true", "FALSE"], [True, False]),
        "day": (["2024-02-29", ""], [date(2024, 2, 29), None]),
        "at": (
            ["2024-01-02", "2024-01-02T03:00:00.500000000+02:00"],
            [datetime(2024, 1, 2, tzinfo=UTC), datetime(2024, 1, 2, 1, 0, 0, 500000, UTC)],
        ),
    }
    first, last = (",".join(texts[n] for texts, _ in columns.values()) for n in (0, 1))
    # Well past the first block that is parsed.
    text = f"id,{','.join(columns)}\n" + f"1,{first}\n" * 120_000 + f"2,{last}\n"
    weir("upsert", "t", "-", "--key", "id", stdin=text.encode())
    assert read("t").to_pydict() == {"id": [1, 2]} | {
        k: values for k, (_, values) in columns.items()
    }


def test_nested_json_makes_a_nested_table():
    lines = b'{"id": 1, "a": {"x": 1}, "l": []}\n{"l": [{"n": "7"}], "id": 2, "a": {"y": 1.5}}\n'
    weir("upsert", "t", "-", "--key", "id", stdin=lines)
    assert read("t").to_pylist() == [
        {"id": 1, "a": {"x": 1, "y": None}, "l": []},
        {"id": 2, "a": {"x": None, "y": 1.5}, "l": [{"n": "7"}]},
    ]


@pytest.mark.parametrize("kind", ["csv", "jsonl", "parquet", "arrow"])
def test_output_reads_back_to_the_same_values(kind):
    rows = every_type(range(42), 1)
    write("upsert", "t", rows, "--key", "id")
    weir("read", "t", "--meta", "-o", f"out.{kind}")
    write("upsert", "t", every_type(range(42), 2))
    weir("upsert", "t", f"out.{kind}")
    assert_same_rows(read("t"), rows)


@pytest.mark.parametrize(
    ("keys", "left"),
    [
        (b"id,junk\n1,not a number\n", []),
        (b"id,a,fare\n1,x,not a number\n", ["y1"]),
        (b'{"id": 1, "b": 2, "junk": [1]}\n', ["x1", "y1"]),
        (b'{"id": 1, "a": "y", "b": 1}\n', ["x1", "x2"]),
    ],
)
def test_a_delete_searches_the_partitions_that_its_input_leaves_open(keys, left):
    rows = pa.table({"id": [1, 1, 1], "a": ["x", "x", "y"], "b": [1, 2, 1], "fare": [0.5] * 3})
    write("upsert", "t", rows, "--key", "id", "--partition-by", "a,b")
    weir("delete", "t", "-", stdin=keys)
    assert sorted(f"{row['a']}{row['b']}" for row in read("t").to_pylist()) == left


@pytest.mark.parametrize("kind", ["jsonl", "arrow"])
def test_a_delete_needs_only_the_nested_key(kind):
    rows = pa.table({"a": [{"id": n, "city": "x", "note": "y"} for n in (1, 2)]})
    write("upsert", "t", rows, "--key", "a.id", "--partition-by", "a.city")
    key = {"a": {"id": 1, "other": True}}
    stdin = json.dumps(key).encode() if kind == "jsonl" else to_stream(pa.Table.from_pylist([key]))
    weir("delete", "t", "-", stdin=stdin)
    assert read("t").equals(rows[1:])


def test_keys_that_differ_as_text_stay_different():
    weir("upsert", "t", "-", "--key", "id", stdin=b"id,v\n1.1,1.1\n1.10,1.10\n")
    assert read("t").to_pydict() == {"id": ["1.1", "1.10"], "v": [1.1, 1.1]}
