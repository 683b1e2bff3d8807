"""Folders' names are columns, and a table's folder is no input."""

import itertools
import json
from datetime import date
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from tests.support.command import read, run, weir

_numbers = itertools.count()


def save(path, **columns):
    path = Path(path)
    path.parent.mkdir(parents=True, exist_ok=True)
    rows = pa.table(columns)
    if path.suffix == ".parquet":
        pq.write_table(rows, path)
    elif path.suffix == ".jsonl":
        path.write_text("\n".join(map(json.dumps, rows.to_pylist())))
    else:
        lines = [rows.column_names, *(row.values() for row in rows.to_pylist())]
        path.write_text("".join(",".join(map(str, line)) + "\n" for line in lines))


def rows():
    return read("t").sort_by("id").to_pylist()


@pytest.fixture(params=["disk", pytest.param("s3", marks=pytest.mark.minio)])
def published(request):
    """Gives the name under which commands find the folder `in` as it then is."""
    if request.param == "disk":
        return lambda: "in"
    request.getfixturevalue("s3")
    minio, prefix = request.getfixturevalue("minio"), f"input folders/{next(_numbers)}"

    def upload():
        minio.upload(Path("in"), prefix)
        return f"s3://lake/{prefix}"

    return upload


@pytest.mark.sampled(2)
@pytest.mark.parametrize("extension", ["parquet", "csv", "jsonl"])
@pytest.mark.parametrize("command", ["upsert", "ingest"])
def test_folders_give_columns(published, command, extension):
    folders = [
        "city=S%C3%A3o Paulo%2F1+%25/zip=007/n=1/_day=2024-02-29",
        "city=__HIVE_DEFAULT_PARTITION__/zip=7/n=20/_day=__HIVE_DEFAULT_PARTITION__",
    ]
    expected = [
        {"id": 0, "city": "São Paulo/1+%", "zip": "007", "n": 1, "_day": date(2024, 2, 29)},
        {"id": 1, "city": None, "zip": "7", "n": 20, "_day": None},
    ]
    for number, folder in enumerate(folders):
        save(f"in/{folder}/a.{extension}", id=[number])
    weir(command, "t", published(), "--key", "id,zip", "--partition-by", "city")
    assert rows() == expected
    save(f"in/{folders[0]}/b.{extension}", id=[2])
    weir(command, "t", published() + "/*")
    assert rows() == [*expected, expected[0] | {"id": 2}]


def test_a_file_that_is_named_keeps_its_folders_values():
    for city in ("Lima", "Oslo"):
        save(f"in/city={city}/a.parquet", id=[1])
    weir("upsert", "t", "in/city=Lima", "in/city=Oslo/a.parquet", "--key", "id,city")
    weir("delete", "t", "in/city=Lima")
    assert rows() == [{"id": 1, "city": "Oslo"}]


def test_a_files_own_values_stand():
    save("in/n=many/city=Oslo/a.jsonl", id=[1, 2], n=[1, 2], city=["Bergen", None])
    for _ in ("new", "existing"):
        weir("upsert", "t", "in", "--key", "id")
        assert rows() == [{"id": 1, "n": 1, "city": "Bergen"}, {"id": 2, "n": 2, "city": "Oslo"}]


def test_a_folders_value_loses_no_digit_unless_its_type_is_declared():
    save("in/month=12/a.parquet", id=[1])
    save("next/month=01/a.parquet", id=[2])
    weir("upsert", "t", "in", "--key", "id")
    done = run("upsert", "t", "next")
    assert (done.returncode, b"--schema 'month int64'" in done.stderr) == (2, True), done.stderr
    weir("upsert", "t", "next", "--schema", "month int64")
    assert rows() == [{"id": 1, "month": 12}, {"id": 2, "month": 1}]


LOGS = {
    "Hudi": ".hoodie/hoodie.properties",
    "Delta Lake": "_delta_log/00000000000000000000.json",
    "Iceberg": "metadata/00000-5b7c.metadata.json",
    "Spark stream": "_spark_metadata/0",
}


@pytest.mark.sampled(1)
@pytest.mark.parametrize("kind", LOGS)
def test_the_files_of_a_table_are_no_input(published, kind):
    save("in/table/data/a.parquet", id=[1])
    save("in/plain/a.parquet", id=[2])
    save("in/metadata/notes.csv", id=[3])
    save(f"in/table/{LOGS[kind]}", log=[1])
    root = published()
    for path in ["", "/table", "/table/data", "/table/*/*.parquet", "/*/data", "/*/data/a.parquet"]:
        done = run("ingest" if path == "/table" else "upsert", "t", root + path, "--key", "id")
        assert (done.returncode, kind in done.stderr.decode()) == (2, True), (path, done.stderr)
    assert run("upsert", "t", f"{root}/table/data/a.parquet", "--key", "id").returncode == 2
    assert not Path("t").exists()
    weir("upsert", "t", f"{root}/[pm]*", "--key", "id")
    assert rows() == [{"id": 2}, {"id": 3}]


def test_a_name_with_several_equal_signs_is_no_column():
    save("in/dGVzdA==/a.csv", id=[1])
    weir("upsert", "t", "in", "--key=id")
    assert rows() == [{"id": 1}]


def test_the_text_of_a_spark_stream_is_refused_too():
    save("in/day=1/a.csv", id=[1])
    save("in/_spark_metadata/0.csv", id=[1])
    done = run("upsert", "t", "in/*/*.csv", "--key=id")
    assert (done.returncode, b"Spark stream" in done.stderr) == (2, True)
