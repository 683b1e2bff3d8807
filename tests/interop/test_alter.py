"""After `weir alter`, Hudi on its defaults gives Weir's rows, and goes on writing."""

from decimal import Decimal

import pyarrow as pa
import pytest

from tests.interop.agreement import assert_agree, assert_hudi_rs_reads
from tests.interop.judges import NEWEST
from tests.interop.owned import ALONE, Owned, one_release, properties
from tests.interop.spark_tables import WRITE
from tests.support.command import KEEP_LOGS, SOAK, assert_same_rows, read, weir, write

KINDS = ["mor", "cow"]
OPENS = {6: "0.15.0", 8: "1.0.2", 9: NEWEST}
STEPS = [
    ["--add=tip double"],
    ["--add=s.z long", "--add=legs.z string"],
    ["--rename=fare=price", "--rename=s=stop", "--rename=s.x=w", "--rename=legs.x=u"],
    ["--drop=note", "--drop=stop.y"],
    ["--type=n string", "--type=price decimal(12, 3)", "--type=legs.u int", "--add=note long"],
]


def trips(ids, ts):
    return pa.table(
        {
            "id": ids,
            "ts": [ts] * len(ids),
            "part": [f"p{n % 2}" for n in ids],
            "n": ids,
            "note": [f"note {n}" for n in ids],
            "fare": pa.array([Decimal(n) / 4 for n in ids], pa.decimal128(9, 2)),
            "s": [{"x": n, "y": str(ts)} for n in ids],
            "legs": [[{"x": n, "y": "leg"}] for n in ids],
        }
    )


def create(table, kind, version):
    shape = ["--key=id", "--ordering-by=ts", "--partition-by=part", f"--table-type={kind}"]
    write("upsert", table, trips([1, 2, 3, 4], 1), *shape, f"--table-version={version}")
    write("upsert", table, trips([1], 2), KEEP_LOGS)


def assert_all_go_on(hudi, table, version):
    """Spark gives the first row the second's values and adds a row, and Weir then does the same."""
    rows = assert_agree(hudi, table, read(table)).sort_by("id")
    rows = rows.select(rows.column_names[5:])
    assert_hudi_rs_reads(table, rows)
    first, second, *rest = rows.to_pylist()
    changed = second | {"id": first["id"], "part": first["part"], "ts": first["ts"] + 1}
    new = first | {"id": rest[-1]["id"] + 1}
    hudi.write(table, pa.Table.from_pylist([changed, new], rows.schema))
    assert_same_rows(read(table), pa.Table.from_pylist([changed, second, *rest, new], rows.schema))
    write("upsert", table, pa.Table.from_pylist([second | {"ts": 9}], rows.schema), KEEP_LOGS)
    expected = [changed, second | {"ts": 9}, *rest, new]
    assert_agree(hudi, table, pa.Table.from_pylist(expected, rows.schema))
    assert int(properties(table)["hoodie.table.version"]) == version


@pytest.mark.parametrize("kind", KINDS if SOAK else ["mor"])
@pytest.mark.parametrize(
    ("release", "version"),
    [*((release, version) for version, release in OPENS.items()), (NEWEST, 8), (NEWEST, 6)]
    if SOAK
    else [(NEWEST, 8)],
)
def test_after_each_change_of_columns(hudi, release, version, kind, table):
    create(table, kind, version)
    for flags in STEPS:
        weir("alter", table, "--yes", *flags)
        if SOAK or flags in (STEPS[0], STEPS[-1]):
            assert_all_go_on(hudi, table, version)


@pytest.mark.parametrize("kind", KINDS if SOAK else ["mor"])
@pytest.mark.parametrize(
    ("release", "old", "new"),
    [
        (release, old, new)
        for new in OPENS
        for old in OPENS
        for release in sorted({OPENS[new], NEWEST})
        if old != new
    ]
    if SOAK
    else [(NEWEST, 8, 6), (NEWEST, 6, 9)],
)
def test_after_a_change_of_version(hudi, release, old, new, kind, table):
    create(table, kind, old)
    weir("alter", table, "--yes", f"--table-version={new}")
    assert_all_go_on(hudi, table, new)
    # Left to itself, Hudi upgrades the table, and compacts it on the way.
    rows = read(table)
    hudi.write_on_defaults(table, rows.slice(0, 1), {WRITE + "operation": "upsert"})
    assert OPENS[int(properties(table)["hoodie.table.version"])] == release
    assert_agree(hudi, table, rows)


@one_release
def test_a_table_of_sparks_with_a_metadata_table(hudi, release, table_type, table):
    class WithValue(Owned):
        name = "v"

        def rows(self, model):
            return Owned.rows(model).append_column(self.name, [[str(n) for n in model]])

    owned = WithValue(hudi, table, table_type)
    owned.name = "w"
    weir("alter", table, "--yes", "--rename=v=w", *ALONE)
    owned.spark_upserts([1, 20])
    owned.assert_agree()
    owned.version = {6: 8, 8: 6, 9: 6}[owned.version]
    weir("alter", table, "--yes", f"--table-version={owned.version}")
    if release == "0.15.0":  # It cannot open version 8.
        owned.version = 6
        weir("alter", table, "--yes", "--table-version=6")
    owned.spark_upserts([2, 21], {"hoodie.write.table.version": str(owned.version)})
    owned.upsert([3, 22])
    owned.assert_agree()
