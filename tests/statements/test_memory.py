"""Statements and undoing keep to `--memory`. `make soak` runs the full sizes."""

import pytest

from tests.support.command import SOAK
from tests.support.limited import Limited, fingerprint
from tests.support.sized_rows import SHAPE, batches, save, stream

pytestmark = [pytest.mark.disk, pytest.mark.slow]
COUNT = 3_000_000 if SOAK else 300_000


def rows(version):
    return stream(batches(COUNT, 400, version=version))


@pytest.mark.parametrize("shape", [SHAPE, SHAPE[2:]], ids=["keyed", "keyless"])
def test_every_row_of_a_table_larger_than_the_budget_is_changed_and_brought_back(shape):
    limited = Limited(256 if SOAK else 128, 16)
    first = limited.report("append", "t", save("in.arrows", rows(0)), *shape)
    tables = ["--table=t=t", f"--table=s={save('in.arrows', rows(1))}"]
    merge = """MERGE INTO t USING s ON t.id = s.id AND t.part = s.part
        WHEN MATCHED AND s.value <> t.value THEN UPDATE SET *
        WHEN NOT MATCHED BY SOURCE THEN DELETE"""
    merged = limited.report("query", merge, *tables)
    assert merged["updated"] == COUNT
    assert merged["spilled_bytes"] > COUNT * 300

    gone = limited.report("query", "DELETE FROM t WHERE value IN (SELECT value FROM s)", *tables)
    assert limited.report("revert", "t", gone["instant"], "--yes")["inserted"] == COUNT
    assert limited.fingerprint("t") == fingerprint(rows(1))
    assert limited.report("query", "UPDATE t SET part = part + 1", tables[0])["updated"] == COUNT
    limited.report("restore", "t", f"--to={first['instant']}", "--yes")
    assert limited.fingerprint("t") == fingerprint(rows(0))
