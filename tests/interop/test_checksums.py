"""Hudi ignores our checksums, and nothing that it does looks like damage."""

import pyarrow as pa

from tests.interop.agreement import assert_agree, assert_hudi_rs_reads
from tests.interop.judges import NEWEST, OWN_VERSIONS, judged
from tests.support.command import assert_same_rows, read, weir, write

ARCHIVING = {
    "hoodie.cleaner.commits.retained": "1",
    "hoodie.keep.min.commits": "2",
    "hoodie.keep.max.commits": "3",
}


def rows(versions):
    return pa.table(
        {
            "id": list(versions),
            "ts": list(versions.values()),
            "part": ["ab"[n % 2] for n in versions],
        }
    )


@judged([*OWN_VERSIONS, (NEWEST, 6)])
def test_hudi_reads_and_continues_a_table_with_checksums(hudi, release, version, table):
    model = dict.fromkeys(range(6), 1)
    shape = ["--key=id", "--ordering-by=ts", "--partition-by=part", f"--table-version={version}"]
    settings = ARCHIVING | {"hoodie.compact.inline": "false"}
    write("upsert", table, rows(model), *shape, *(f"--set={k}={v}" for k, v in settings.items()))
    for ts in range(2, 6):
        model[ts] = ts
        write("upsert", table, rows({ts: ts}))
    write("delete", table, rows({5: 9}))
    del model[5]
    assert_agree(hudi, table, rows(model))
    assert_hudi_rs_reads(table, rows(model))

    # It also compacts, cleans and archives, and 1.2 upgrades the table.
    model[0] = 10
    services = {"hoodie.compact.inline": "true", "hoodie.compact.inline.max.delta.commits": "1"}
    hudi.write(table, rows({0: 10}), ARCHIVING | services | {"hoodie.write.auto.upgrade": "true"})
    assert_same_rows(read(table), rows(model))
    model[1] = 11
    write("upsert", table, rows({1: 11}))
    weir("check", table)
    assert_agree(hudi, table, rows(model))
