"""Peak RSS stays under `--memory`, whatever the input. `make soak` runs the full sizes."""

import itertools
import json
import subprocess
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq
import pytest

from bench import workload
from tests.support.command import KEEP_LOGS, SOAK, WEIR, weir, write
from tests.support.limited import MIB, Limited, fingerprint
from tests.support.sized_rows import SHAPE, batches, save, stream
from tools.cgroup import memory_cgroup

pytestmark = pytest.mark.disk


@pytest.fixture(params=[2, 16] if SOAK else [16], ids=lambda threads: f"{threads}threads")
def limited(request):
    """Scaled-down inputs get the least budget, so that they too are several times as large."""
    return Limited(256 if SOAK else 128, request.param)


@pytest.mark.slow
@pytest.mark.parametrize("name", ["in.arrows", "one_row_group.parquet"])
def test_input_many_times_the_budget(limited, name):
    count = 10_000_000 if SOAK else 600_000
    report = limited.report("upsert", "t", save(name, stream(batches(count, 480))), *SHAPE)
    assert report["inserted"] == count
    assert report["spilled_bytes"] > count * 300
    assert limited.fingerprint("t") == fingerprint(stream(batches(count, 480)))


@pytest.mark.slow
@pytest.mark.parametrize("table_type", ["mor", "cow"])
def test_an_update_of_every_row(limited, table_type):
    count = 3_000_000 if SOAK else 300_000
    shape = (*SHAPE, "--table-type", table_type)
    # The third finds its keys in logs, and rewrites them.
    for version, flags in ((2, []), (0, [KEEP_LOGS]), (1, [])):
        name = save("in.arrows", stream(batches(count, 300, version=version)))
        report = limited.report("upsert", "t", name, *shape, *flags)
    assert report["updated"] == count
    assert limited.fingerprint("t") == fingerprint(stream(batches(count, 300, version=1)))
    changes = limited.report(
        "changes", "t", "--since", "earliest", "--format", "arrow", "-o", "/dev/null"
    )
    assert changes["rows"] == 5 * count


@pytest.mark.slow
def test_services_and_partial_updates_on_a_table_many_times_the_budget(limited):
    count = 3_000_000 if SOAK else 300_000

    def rows(version):
        return stream(batches(count, 500, version=version, partitions=2))

    for version in (0, 1):
        name = save("in.arrows", rows(version))
        limited.report("upsert", "t", name, *SHAPE, "--global-key", KEEP_LOGS)
    narrow = stream(batch.drop_columns(["value"]) for batch in rows(1))
    name = save("in.arrows", narrow)
    report = limited.report("upsert", "t", name, "--update-columns", "version", KEEP_LOGS)
    assert report["updated"] == count
    assert limited.report("check", "t")["rows"] == count
    assert limited.report("compact", "t")["file_groups"] >= 2
    assert limited.report("cluster", "t", "--sort-by", "value")["file_groups"] >= 2
    assert limited.fingerprint("t") == fingerprint(rows(1))
    assert limited.report("delete", "t", "--where", "value > ''")["deleted"] == count
    assert limited.report("purge", "t", "--yes")["obstacles"] == []


@pytest.mark.slow
def test_compaction_of_very_many_small_keys(limited):
    count = 20_000_000 if SOAK else 1_500_000
    shape = ("--key", "id", "--buckets", "1")
    limited.report("upsert", "t", save("in.arrows", stream(batches(1, 1))), *shape)
    limited.report("upsert", "t", save("in.arrows", stream(batches(count, 1))), KEEP_LOGS)
    assert limited.report("compact", "t")["file_groups"] == 1
    assert limited.fingerprint("t") == fingerprint(stream(batches(count, 1)))


@pytest.mark.slow
def test_thousands_of_partitions_in_one_batch(limited):
    count, partitions = (4_000_000, 5000) if SOAK else (400_000, 600)
    for version in (0, 1):
        rows = list(batches(count, 200, version=version, partitions=partitions))
        report = limited.report("upsert", "t", save("in.parquet", stream(rows)), *SHAPE)
        assert report["files_written"] == partitions
    assert limited.fingerprint("t") == fingerprint(stream(rows))


@pytest.mark.slow
@pytest.mark.parametrize("name", ["in.parquet", "in.arrows", "in.csv", "in.jsonl"])
def test_rows_that_change_from_tiny_to_huge_and_back(limited, name):
    tiny, huge = (1_000_000, 2000) if SOAK else (50_000, 150)

    def rows(version, huge_first):
        parts = [(huge, 1_000_000), (tiny, 20)][:: 1 if huge_first else -1]
        return stream(
            batches(*parts[0], version=version, partitions=1),
            batches(*parts[1], first=parts[0][0], version=version, partitions=1),
        )

    for version in (0, 1):
        save(name, rows(version, huge_first=version == 1))
        limited.report("upsert", "t", name, *SHAPE)
    assert limited.fingerprint("t") == fingerprint(rows(1, huge_first=True))
    assert max(path.stat().st_size for path in Path("t").glob("*/*.parquet")) < 130 * MIB


@pytest.mark.slow
def test_a_tiny_dictionary_page_that_repeats_a_huge_value(limited):
    count = 1000 if SOAK else 200
    indices = pa.array([0] * 50_000 + [1] * count, pa.int32())
    values = pa.DictionaryArray.from_arrays(indices, ["x", "y" * 1_000_000])
    rows = pa.table({"id": range(len(values)), "value": values})
    save("in.parquet", rows.to_reader(), store_schema=False)
    save("in.arrows", rows.to_reader())
    for name in ("in.parquet", "in.arrows"):
        limited.report("upsert", "t", name, "--key", "id", "--table-type", "cow")
    plain = (
        b.set_column(1, "value", pc.cast(b["value"], pa.string())) for b in rows.to_batches(50)
    )
    assert limited.fingerprint("t") == fingerprint(stream(plain))


@pytest.mark.slow
def test_a_dictionary_column_whose_values_do_not_fit(limited):
    def rows():
        return stream(batches(600_000, 200))

    encoded = (b.set_column(3, "value", b["value"].dictionary_encode()) for b in rows())
    limited.report("upsert", "t", save("in.parquet", stream(encoded)), *SHAPE)
    assert limited.fingerprint("t") == fingerprint(rows())


@pytest.mark.slow
@pytest.mark.parametrize("table_type", ["mor", "cow"])
def test_rows_of_the_largest_size_that_is_safe(table_type):
    limited = Limited(256, 4)
    huge = list(batches(16, limited.limit // 32, partitions=2))
    tiny = list(batches(2, 10, first=16, partitions=2))
    for rows in (huge, huge, tiny):
        limited.report(
            "upsert", "t", save("in.arrows", stream(rows)), *SHAPE, "--table-type", table_type
        )
    assert limited.fingerprint("t") == fingerprint(stream(huge, tiny))


@pytest.mark.slow
@pytest.mark.parametrize(
    ("table_type", "threads"),
    [*itertools.product(["mor", "cow"], [2, 16])] if SOAK else [("mor", 16)],
)
def test_a_thousand_columns(table_type, threads):
    limited = Limited(256, threads)
    count = 50_000 if SOAK else 10_000

    def rows(seed):
        random = np.random.default_rng(seed)
        columns = {"id": random.permutation(count), "part": np.zeros(count, np.int64)}
        for n in range(998):
            numbers = pa.array(random.integers(0, 10 ** (1 + n % 9), count))
            columns[f"c{n}"] = pc.cast(numbers, [pa.int64(), pa.float64(), pa.string()][n % 4 % 3])
        return pa.table(columns)

    for seed in (0, 1):
        save("in.parquet", rows(seed).to_reader())
        limited.report("upsert", "t", "in.parquet", *SHAPE, "--table-type", table_type)
    save("gone.parquet", pa.table({"id": range(count // 2)}).to_reader())
    assert limited.report("delete", "t", "gone.parquet")["deleted"] == count // 2
    left = rows(1).filter(pc.field("id") >= count // 2)
    assert limited.fingerprint("t") == fingerprint(left.to_reader())
    assert limited.report("read", "t", "-o", "out.parquet")["rows"] == len(left)


@pytest.mark.slow
def test_parquet_log_blocks_of_a_thousand_columns_in_two_groups():
    limited, count = Limited(128, 2), 8000

    def rows(ids, value):
        columns = {f"c{n}": (ids * n + value) % 1000 for n in range(998)}
        return pa.table({"id": ids, "part": ids % 2} | columns)

    stored, changed = rows(np.arange(count), 0), rows(np.arange(count // 3), 1)
    write("append", "t", stored, *SHAPE)
    limited.report("upsert", "t", save("in.parquet", changed.to_reader()), KEEP_LOGS)
    assert len(list(Path("t").glob("*/.*.log.*"))) == 2
    expected = pa.concat_tables([changed, stored[len(changed) :]])
    assert limited.fingerprint("t") == fingerprint(expected.to_reader())


@pytest.mark.slow
def test_a_slice_whose_logs_hold_millions_of_keys(limited):
    count = 20_000_000 if SOAK else 2_000_000
    keys = np.arange(count, dtype=np.int64)
    rows = pa.table({"id": keys, "n": keys % 7})
    write("upsert", "t", rows[:1], "--key", "id", "--buckets", "1")
    limited.report("upsert", "t", save("in.parquet", rows.to_reader()), KEEP_LOGS)
    limited.report("delete", "t", save("gone.parquet", rows[: count // 4].to_reader()), KEEP_LOGS)
    assert len(list(Path("t").glob("*.parquet"))) == 1
    assert limited.fingerprint("t") == fingerprint(rows[count // 4 :].to_reader())


@pytest.mark.slow
@pytest.mark.parametrize("form", ["csv", "jsonl", "parquet", "table"])
def test_every_output_format_keeps_to_the_limit(form):
    write(
        "upsert",
        "t",
        stream(batches(60, 1_000_000), batches(10**5, 9, first=60)).read_all(),
        *SHAPE,
    )
    assert Limited(128, 4).report("read", "t", "--format", form, "-o", "out")["rows"] == 100_060


@pytest.mark.slow
@pytest.mark.parametrize(
    "layout", [(), ("--buckets", "2"), ("--table-type", "cow")][: 3 if SOAK else 1]
)
def test_the_trips_workload_with_the_least_budget(layout):
    work = workload.generate(Path("input"), 5_000_000 if SOAK else 400_000)
    limited = Limited(128, 2)
    shape = ("--key", "id", "--ordering-by", "ts", "--partition-by", "city", *layout)
    assert limited.report("append", "t", work.load, *shape)["spilled_bytes"] > 0
    for source in [*work.small, work.large]:
        limited.report("upsert", "t", source)
    limited.report("delete", "t", work.delete)
    limited.report("read", "t", "-o", "out.parquet")
    found = workload.fingerprint(pq.read_table("out.parquet"))
    assert found == workload.expected_fingerprint(work)


@pytest.mark.slow
def test_ample_memory_spills_nothing():
    save("in.parquet", stream(batches(600_000, 480)))
    for memory in ("2G", "unlimited"):
        flags = (*SHAPE, "--memory", memory, "--threads", "2", "--spill-limit", "0", "--json")
        assert json.loads(weir("upsert", "t", "in.parquet", *flags))["spilled_bytes"] == 0


def test_the_default_budget_respects_the_cgroup():
    save("in.arrows", stream(batches(600_000, 480)))
    with memory_cgroup(300 * MIB, required=SOAK) as prefix:
        command = [*prefix, WEIR, "upsert", "t", "in.arrows", *SHAPE, "--json"]
        report = json.loads(subprocess.check_output(command))
    assert (report["peak_memory_bytes"] < 150 * MIB) == bool(prefix)
