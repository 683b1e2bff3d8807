"""What a write's report says beside its counts."""

import pytest

from tests.support.command import weir
from tests.support.refusals import write_text

ROWS = "id,city,fare\n1,Oslo,4\n"


def test_a_change_of_the_columns_is_in_the_report():
    assert write_text("upsert", ROWS, "--key=id")["column_changes"] == []
    wider = "id,city,fare,tip\n2,Oslo,4.5,1\n"
    line = weir("upsert", "t", "-", "--dry-run", stdin=wider.encode())
    assert b"1 inserted, column fare changed, column tip added" in line
    assert write_text("upsert", wider)["column_changes"] == [
        {"name": "fare", "before": "int64", "after": "double"},
        {"name": "tip", "before": None, "after": "int64"},
    ]
    assert write_text("upsert", wider)["column_changes"] == []


@pytest.mark.parametrize("command", ["upsert", "ingest"])
def test_a_new_table_says_that_its_key_holds_only_within_a_partition(command):
    line = weir(command, "t", "-", "--key=id", "--partition-by=city", stdin=ROWS.encode()).decode()
    assert "the key id holds only within a partition" in line
    assert "--global-key" in line
    assert write_text("upsert", ROWS)["notes"] == []


@pytest.mark.parametrize(
    "shape",
    ["--key=id", "--key=id,city --partition-by=city", "--key=id --partition-by=city --global-key"],
)
def test_a_key_that_holds_everywhere_needs_no_note(shape):
    assert write_text("upsert", ROWS, *shape.split())["notes"] == []
