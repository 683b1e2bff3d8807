"""Hudi, on its defaults, shares tables without a key, whichever engine has made them."""

from datetime import UTC, datetime

import pyarrow as pa

from tests.interop.agreement import assert_agree
from tests.interop.judges import judged
from tests.interop.owned import ALONE, each_release, properties
from tests.interop.spark_tables import WRITE
from tests.support.command import weir, write


def events(*users):
    at = [datetime(2024, 1, 1 + len(user), tzinfo=UTC) for user in users]
    return pa.table({"who": users, "n": [len(user) for user in users], "at": at})


def change_keyless(hudi, table, flags, spark_appends, takes_sql=True):
    """It has the rows of a, a and bb."""
    write("append", table, events("a", "ccc"), *flags)
    weir("query", "UPDATE t SET who = 'dd' WHERE who = 'bb'", f"--table=t={table}")
    weir("delete", table, "--where=who = 'ccc'")
    assert_agree(hudi, table, events("a", "a", "a", "dd"))
    spark_appends(events("a", "ee"))
    weir("cluster", table)
    weir("purge", table, "--yes")
    assert_agree(hudi, table, events("a", "a", "a", "a", "dd", "ee"))
    if takes_sql:
        hudi.sql(
            f"create table keyless using hudi location '{table}'",
            "update keyless set who = 'ff' where who = 'dd'",
            "delete from keyless where who = 'ee'",
            "drop table keyless",
        )
        assert_agree(hudi, table, events("a", "a", "a", "a", "ff"))
    assert "hoodie.table.recordkey.fields" not in properties(table)


@judged(
    [("1.2.0", 9, "mor", "day(at)"), ("1.0.2", 8, "cow", "n"), ("0.15.0", 6, "mor", "")],
    kind=["cow", "mor"],
    partition=["", "n", "day(at)"],
)
def test_our_table_without_a_key(hudi, table, release, version, kind, partition):
    flags = [f"--table-type={kind}", f"--table-version={version}"]
    flags += [f"--partition-by={partition}"] * bool(partition)
    write("append", table, events("a", "a", "bb"), *flags)
    change_keyless(
        hudi,
        table,
        [],
        lambda rows: hudi.write_on_defaults(table, rows, {}),
        partition != "day(at)",
    )


@each_release
def test_sparks_table_without_a_key(hudi, table, release, table_type):
    options = {WRITE + "table.type": table_type, WRITE + "partitionpath.field": "n"}
    hudi.write_on_defaults(table, events("a", "a", "bb"), options)
    change_keyless(hudi, table, ALONE, lambda rows: hudi.write_on_defaults(table, rows, options))


def test_a_log_by_day_goes_through_changes_of_columns_and_version(hudi, table, release, version):
    start = f"--table-version={6 if version == 8 else 8}"
    write(
        "append",
        table,
        events("a", "a", "bb").rename_columns({"who": "user"}),
        "--partition-by=n,day(at)",
        start,
    )
    weir("alter", table, "--rename=user=who", f"--table-version={version}", "--yes")
    hudi.write_on_defaults(table, events("a", "ccc"), {})
    write("append", table, events("bb"))
    rows = assert_agree(hudi, table, events("a", "a", "a", "bb", "bb", "ccc"))
    folders = {"1/2024-01-02", "2/2024-01-03", "3/2024-01-04"}
    assert set(rows["_hoodie_partition_path"].to_pylist()) == folders
    assert hudi.read(table, where="at >= timestamp '2024-01-03 00:00:00'").num_rows == 3
