"""Hudi, on its defaults, reads what statements and undoing leave, and goes on writing."""

import json

import pyarrow as pa
import pyarrow.parquet as pq

from tests.interop.agreement import assert_agree
from tests.interop.judges import judged
from tests.interop.owned import ALONE, USUAL_INDEX, Owned, each_release
from tests.support.accounts import assert_settled
from tests.support.command import read, weir, write

KINDS = ["cow", "mor"]
USUAL = [("1.2.0", 9, "mor"), ("1.0.2", 8, "cow"), ("0.15.0", 6, "mor")]


def execute(table, sql, *flags):
    return json.loads(weir("query", sql, f"--table=t={table}", "--json", *flags))


def trips(stamps, **more):
    """From the ordering value of each id."""
    columns = {
        "id": list(stamps),
        "part": [f"p{n % 2}" for n in stamps],
        "ts": list(stamps.values()),
    }
    return pa.table(columns | more)


@judged(USUAL, kind=KINDS)
def test_changes_against_the_ordering_values(hudi, table, release, version, kind):
    shape = ["--key=id", "--partition-by=part", "--ordering-by=ts", f"--table-type={kind}"]
    model = dict.fromkeys(range(8), 50)
    first = write("upsert", table, trips(model), *shape, f"--table-version={version}")
    bad = write("upsert", table, trips({0: 99, 1: 99, 8: 99}))
    gone = write("delete", table, trips({2: 99, 3: 99}))
    weir("revert", table, bad["instant"], "--yes")
    alone = write("upsert", table, trips({11: 99}))
    weir("revert", table, alone["instant"], "--yes")
    execute(table, "INSERT INTO t VALUES (2, 'p0', 1)")
    execute(table, "UPDATE t SET ts = ts + CASE id WHEN 4 THEN -40 ELSE 1 END WHERE id IN (4, 5)")
    del model[3]
    model |= {2: 1, 4: 10, 5: 51}
    assert_agree(hudi, table, trips(model))

    pq.write_table(trips({5: 2, 6: 0, 9: 2}), table.parent / "s.parquet")
    merge = """MERGE INTO t USING s ON t.id = s.id WHEN MATCHED AND s.ts = 0 THEN DELETE
        WHEN MATCHED THEN UPDATE SET * WHEN NOT MATCHED THEN INSERT *
        WHEN NOT MATCHED BY SOURCE AND t.id = 7 THEN DELETE"""
    execute(table, merge, f"--table=s={table.parent / 's.parquet'}")
    # Each of these beats what the table has now, and would lose to what it had before.
    later = {0: 60, 2: 3, 4: 11, 5: 3, 8: 3, 11: 3}
    hudi.write(table, trips(later))
    del model[6], model[7]
    assert_agree(hudi, table, trips(model | {9: 2} | later))

    weir("restore", table, f"--to={gone['instant']}", "--yes")
    assert_agree(hudi, table, read(table, f"--as-of={gone['instant']}"))
    weir("restore", table, f"--to={first['instant']}", "--yes")
    hudi.write(table, trips({1: 51}))
    assert_agree(hudi, table, trips(dict.fromkeys(range(8), 50) | {1: 51}))
    assert_settled(table)


@each_release
def test_statements_and_undoing_on_a_table_of_sparks(hudi, table, release, table_type):
    owned = Owned(hudi, table, table_type)
    rule = ["--set=hoodie.record.merge.mode=COMMIT_TIME_ORDERING"] * (release == "0.15.0")
    execute(table, "UPDATE t SET ts = 0 WHERE id < 3", *ALONE, USUAL_INDEX, *rule)
    owned.model |= dict.fromkeys(range(3), 0)
    before = dict(owned.model)
    owned.spark_upserts([2, 3, 20])
    sparks = json.loads(weir("info", table, "--json"))["last_commit"]
    weir("revert", table, sparks, "--yes")
    owned.model = before
    owned.assert_agree()
    owned.spark_upserts([2, 20])
    owned.assert_agree()
