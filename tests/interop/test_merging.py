"""Hudi's readers must choose the same winners as Weir."""

from datetime import UTC, date, datetime, timedelta
from decimal import Decimal

import pyarrow as pa
import pytest

from tests.interop.agreement import assert_agree, assert_hudi_rs_reads
from tests.interop.judges import NEWEST, judged
from tests.support.command import assert_same_rows, read, write

# Each turns a small number into an ordering value. Step 3 is zero where the type has one.
ORDERINGS = {
    "int": (pa.int32(), lambda n: n - 3),
    "long": (pa.int64(), lambda n: n - 3),
    "double": (pa.float64(), lambda n: (n - 3) / 2),
    "string": (pa.string(), lambda n: f"v{n}"),
    "date": (pa.date32(), lambda n: date(1970, 1, 1) + timedelta(n - 3)),
    "timestamp": (pa.timestamp("us", "UTC"), lambda n: datetime(2024, 1, n, tzinfo=UTC)),
    "decimal": (pa.decimal128(10, 2), lambda n: Decimal(n - 3) / 4),
}

# What happens to each key, one commit a step, and which step's row is left.
PUT, DELETE, ERASE = "put", "delete", "delete without an ordering value"
STORIES = {
    "late update": ([(PUT, 5), (PUT, 4), (PUT, 3)], 0),
    "tie": ([(PUT, 5), (PUT, 5), (PUT, 5)], 2),
    "late delete": ([(PUT, 5), (DELETE, 4)], 0),
    "late delete at zero": ([(PUT, 5), (DELETE, 3)], 0),
    "late delete after an update": ([(PUT, 1), (PUT, 5), (DELETE, 4)], 1),
    "delete on a tie": ([(PUT, 5), (DELETE, 5)], None),
    "back after a delete": ([(PUT, 1), (DELETE, 2), (PUT, 4)], 2),
    "late row after a delete": ([(PUT, 1), (DELETE, 5), (PUT, 4)], None),
    "erased": ([(PUT, 5), (PUT, 6), (ERASE, None)], None),
    "back after being erased": ([(PUT, 5), (ERASE, None), (PUT, 5)], 2),
}


def rows_of(events, ordering):
    """From (key, step, (action, number))."""
    kind, value_of = ORDERINGS[ordering]
    return pa.table(
        {
            "id": [key for key, _, _ in events],
            "step": [step for _, step, _ in events],
            "ts": pa.array([n and value_of(n) for _, _, (_, n) in events], kind),
        }
    )


def tell_stories(table, ordering, flags):
    for step in range(3):
        events = [(key, step, story[step]) for key, (story, _) in STORIES.items() if story[step:]]
        deletes = [action != PUT for _, _, (action, _) in events]
        rows = rows_of(events, ordering)
        if step > 0:
            rows = rows.append_column("_hoodie_is_deleted", pa.array(deletes))
        write("upsert", table, rows, "--key", "id", "--ordering-by", "ts", *flags)
    left = [(key, step, story[step]) for key, (story, step) in STORIES.items() if step is not None]
    return rows_of(left, ordering)


# Each release reads each type of ordering value, since they differ in that.
@judged(
    [
        (*judge, ordering, (n + turn) % 2)
        for n, ordering in enumerate(ORDERINGS)
        for turn, judge in enumerate([(NEWEST, [6, 8, 9][n % 3]), ("1.0.2", 8), ("0.15.0", 6)])
    ],
    ordering=ORDERINGS,
    buckets=[0, 1],
)
def test_event_time_on_merge_on_read(hudi, release, version, ordering, buckets, table):
    flags = ["--table-version", version, *(["--buckets", buckets] if buckets else [])]
    expected = tell_stories(table, ordering, flags)
    assert_hudi_rs_reads(table, expected)
    if (release, ordering) == ("1.0.2", "decimal"):
        # That release cannot read a delete with a decimal, not even its own; see
        # docs/reference/format.md.
        assert_same_rows(read(table), expected)
        with pytest.raises(RuntimeError, match=r"(?i)decimal"):
            hudi.read(table)
    else:
        assert_agree(hudi, table, expected)


def test_older_rows_after_deletes_with_and_without_a_time(hudi, release, version, table):
    def rows(ids, ts):
        return pa.table({"id": ids, "ts": [ts] * len(ids)})

    flags = ["--key", "id", "--ordering-by", "ts", "--table-version", version]
    write("upsert", table, rows([1, 2, 3, 4], 5), *flags)
    write("delete", table, pa.table({"id": [1]}))
    write("delete", table, rows([2], 9))
    # Hudi's log follows the marked one, and its commit has no list of remembered deletes.
    hudi.write(table, rows([3], 6))
    assert write("upsert", table, rows([1, 2], 4))["inserted"] == 1
    expected = pa.concat_tables([rows([1], 4), rows([3], 6), rows([4], 5)])
    assert_agree(hudi, table, expected)
    assert_hudi_rs_reads(table, expected)
    assert write("upsert", table, rows([2], 8))["inserted"] == 0


@judged(
    [
        ("1.2.0", 9, "mor"),
        ("1.2.0", 8, "cow"),
        ("1.0.2", 8, "mor"),
        ("0.15.0", 6, "mor"),
        ("0.15.0", 6, "cow"),
    ],
    table_type=["mor", "cow"],
)
def test_commit_time(hudi, release, version, table_type, table):
    def rows(ids, ts):
        return pa.table({"id": ids, "ts": [ts] * len(ids)})

    flags = ["--key", "id", "--table-type", table_type, "--table-version", version]
    write("upsert", table, rows([1, 2, 3, 4], 5), *flags)
    write("upsert", table, rows([1], 4))
    write("delete", table, rows([2, 3], 0))
    write("upsert", table, rows([1, 3], 3))
    expected = pa.concat_tables([rows([1, 3], 3), rows([4], 5)])
    assert_agree(hudi, table, expected)
    assert_hudi_rs_reads(table, expected)

    hudi.write(table, rows([4], 1))
    assert_agree(hudi, table, pa.concat_tables([rows([1, 3], 3), rows([4], 1)]))


def test_several_ordering_columns(hudi, table):
    def rows(*values, deleted=False):
        return pa.Table.from_pylist(
            [
                {"id": key, "day": date(2024, 1, day), "n": n, "_hoodie_is_deleted": deleted}
                for key, day, n in values
            ]
        )

    flags = ["--key", "id", "--ordering-by", "day,n", "--table-version", 9, "--buckets", 1]
    write("upsert", table, rows(*[(key, 2, 5) for key in range(7)]), *flags)
    write("upsert", table, rows((0, 1, 9), (1, 2, 6)))
    write("delete", table, rows((2, 2, 4), (3, 3, 0)))
    kept = [(0, 2, 5), (1, 2, 6), (2, 2, 5), (4, 2, 5)]
    assert_agree(hudi, table, rows(*kept, (5, 2, 5), (6, 2, 5)))

    hudi.write(table, rows((4, 2, 4), (5, 2, 5), deleted=True))
    # Hudi cannot read these deletes of its own, since they hold a date; see
    # docs/reference/format.md.
    assert_same_rows(read(table), rows(*kept, (6, 2, 5)))


def test_stored_delete_flag(hudi, release, version, table):
    def rows(ids, ts, deleted):
        count = len(ids)
        return pa.table({"id": ids, "ts": [ts] * count, "_hoodie_is_deleted": [deleted] * count})

    flags = ["--key", "id", "--ordering-by", "ts", "--table-version", version]
    write("upsert", table, rows([1, 2, 3], 1, False), *flags)
    write("upsert", table, rows([1], 2, True))
    hudi.write(table, rows([2], 2, True))
    assert_agree(hudi, table, rows([3], 1, False))
