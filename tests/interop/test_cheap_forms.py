"""Hudi and hudi-rs read the forms in which Weir saves cost."""

import pyarrow as pa
import pytest

from tests.interop.agreement import assert_agree, assert_hudi_rs_reads
from tests.support.aged_table import AgedTable, rows_of
from tests.support.command import assert_same_rows, read, weir, write
from tests.support.history import writes
from tests.support.samples import every_type

LARGE = 80_000


def age(table, version):
    """It gets Parquet blocks, and merged logs whose commits have been archived."""
    aged = AgedTable(table, LARGE, "--table-version", version)
    aged.upsert(range(0, 9000, 3))
    for _ in range(36):
        aged.change_a_few(range(0, 150, 3))
    assert min(len(one["logs"]) for one in aged.slices()) > 30
    assert aged.load["instant"] < writes(table)[0]["instant"]
    return aged


def test_hudi_reads_merged_logs_and_copied_pages(hudi, release, version, table):
    aged = age(table, version)
    assert_agree(hudi, table, aged.rows())

    # The rows that a merged log carries over are no changes to Hudi either.
    since = writes(table)[-1]["instant" if version == 6 else "completion_time"]
    changed = {0: 0}
    for number in (0, 6, 12, 18):
        aged.upsert([number])
        changed[number] = aged.clock
    begin = "hoodie.datasource.read.begin.instanttime"
    options = {"hoodie.datasource.query.type": "incremental", begin: str(int(since) + 1)}
    assert_same_rows(hudi.read(table, options), rows_of(changed))

    weir("compact", table)
    assert_agree(hudi, table, aged.rows())
    far = 3 * (LARGE - 2)
    assert_same_rows(
        hudi.read(table, where=f"value >= {far * 0.37}"),
        read(table, "--where", f"value >= {far * 0.37}"),
    )


def test_hudi_compacts_merged_logs(hudi, release, version, table):
    aged = age(table, version)
    aged.model[3] = aged.clock + 1
    now = {"hoodie.compact.inline": "true", "hoodie.compact.inline.max.delta.commits": "1"}
    hudi.write(table, rows_of({3: aged.model[3]}), now)
    assert_same_rows(read(table, "--read-optimized"), aged.rows())
    weir("check", table)


@pytest.mark.parametrize("version", [6, 8, 9])
def test_hudi_rs_reads_them(table, version):
    aged = age(table, version)
    assert_hudi_rs_reads(table, aged.rows())
    weir("compact", table)
    assert_hudi_rs_reads(table, aged.rows())


def test_hudi_reads_every_type_from_a_parquet_block(hudi, release, version, table):
    shape = ["--key", "id", "--ordering-by", "ts", "--table-version", version]
    parquet = ["--set", "hoodie.logfile.data.block.format=parquet"]
    write("upsert", table, every_type(range(40), 1), *shape)
    write("upsert", table, every_type(range(30), 2), *parquet)
    assert b"PAR1" in next(table.glob(".*.log.*")).read_bytes()
    expected = pa.concat_tables([every_type(range(30), 2), every_type(range(30, 40), 1)])
    assert_agree(hudi, table, expected)
