"""What a budget could write, it can also tend, sort and export. `make soak` runs the full sizes."""

import json
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from tests.support.command import SOAK, files_under, read, weir, write
from tests.support.limited import Limited, fingerprint
from tests.support.sized_rows import SHAPE, batches, save, stream

pytestmark = pytest.mark.disk

LEAST = Limited(128, 4)
# A file takes more memory the longer its path is, so a few thousand of these fill the budget.
DEEP = [] if SOAK else [f"level{n}" for n in range(12)]
PARTITIONS_AT_ONCE = 11_000 if SOAK else 300


def save_partitions(first, count, version):
    numbers = pa.array(range(first, first + count))
    columns = {"id": numbers, "part": numbers, "version": [version] * count}
    rows = pa.table(columns | {name: ["x" * 240] * count for name in DEEP})
    pq.write_table(rows, "in.parquet")
    return "in.parquet"


@pytest.mark.parametrize("layout", [(), ("--global-key",), ("--buckets", "4")])
def test_a_partition_for_each_row_is_refused_before_anything_is_written(layout):
    numbers = pa.array(range(200_000))
    pq.write_table(pa.table({"id": numbers, "part": numbers}), "in.parquet")
    code, _, errors = LEAST.run("upsert", "t", "in.parquet", *SHAPE, *layout)
    assert code == 1
    assert "by part, but one commit cannot list a file for each" in errors
    assert not Path("t").exists()


@pytest.mark.slow
@pytest.mark.parametrize("version", [6, 8] if SOAK else [8])
def test_services_work_in_parts(version):
    total = 4 * PARTITIONS_AT_ONCE
    shape = ["--key=id", "--partition-by", ",".join([*DEEP, "part"]), "--table-version", version]
    for value in (1, 2):
        for first in range(0, total, PARTITIONS_AT_ONCE):
            given = save_partitions(first, PARTITIONS_AT_ONCE, value)
            LEAST.report("upsert", "t", given, *shape, "--services=off")

    def serve(*command):
        code, output, errors = LEAST.run(*command)
        assert code == 0, errors
        report = json.loads(output)
        assert report.get("peak_memory_bytes", 0) < LEAST.limit
        return report

    before = files_under("t")
    pq.write_table(pa.table({"id": range(total)}), "all.parquet")
    code, _, errors = LEAST.run("delete", "t", "all.parquet")
    assert (code, f"would change {total} file groups" in errors) == (1, True)
    assert files_under("t") == before

    checked = serve("check", "t")
    assert (checked["faults"], checked["rows"], checked["files"]) == ([], total, 2 * total)
    assert serve("compact", "t", "--dry-run")["file_groups"] == total
    assert serve("compact", "t")["file_groups"] == total
    assert serve("cluster", "t", "--sort-by=version")["file_groups"] == total
    if SOAK:
        saved = serve("savepoint", "create", "t")
        assert saved["files"] == total
        serve("clean", "t")
        serve("savepoint", "drop", "t", saved["instant"], "--yes")
    serve("purge", "t", "--yes")
    assert serve("archive", "t", "--set=hoodie.keep.min.commits=1")["instants"] > 0

    data_files = [
        path for path in files_under("t") if ".parquet" in path.name or ".log" in path.name
    ]
    assert len([path for path in data_files if ".hoodie" not in path.parts]) == total
    found = read("t", "--columns=id,version", "--memory=128M").sort_by("id")
    assert found.to_pydict() == {"id": list(range(total)), "version": [2] * total}


@pytest.fixture(scope="module")
def largest_rows(tmp_path_factory):
    table = tmp_path_factory.mktemp("largest") / "t"
    rows = stream(batches(120 if SOAK else 24, LEAST.limit // 32, partitions=2)).read_all()
    write("upsert", table, rows, *SHAPE, "--memory=128M")
    return table, rows


@pytest.mark.slow
@pytest.mark.parametrize(
    "order", [None, "value", *(["id", "value DESC, id"] if SOAK else [])], ids=str
)
def test_the_largest_rows_are_sorted_and_exported(largest_rows, order):
    table, rows = largest_rows
    query = ["query", f"SELECT * FROM t ORDER BY {order}", "--table", f"t={table}"]
    LEAST.report(*(query if order else ["read", table]), "-o", "out.parquet")
    found = pq.read_table("out.parquet")
    assert fingerprint(found.to_reader()) == fingerprint(rows.to_reader())
    if order:
        first = found[order.split()[0]].to_pylist()
        assert first == sorted(first, reverse="DESC" in order)


def test_a_row_that_could_not_be_sorted_is_not_written():
    given = save("in.arrows", stream(batches(1, LEAST.limit // 20)))
    code, _, errors = LEAST.run("upsert", "t", given, *SHAPE)
    assert code == 1
    assert "the row of the key '0' takes 6.4 MiB" in errors
    assert not Path("t").exists()
    weir("upsert", "t", given, *SHAPE, "--memory=256M")
    assert read("t").num_rows == 1
