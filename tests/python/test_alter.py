import pyarrow as pa
import pytest

import weir


def test_alter(tmp_path):
    weir.upsert(tmp_path / "t", pa.table({"id": [1], "a": [2], "b": [3], "c": [4]}), key="id")
    table = weir.Table(tmp_path / "t")
    plan = table.alter(drop="a", dry_run=True)
    assert (plan.instant, plan.losses) == (None, ["the values of a"])
    done = table.alter(
        add={"e": "decimal(9, 2)"},
        rename={"b": "d"},
        drop=["a"],
        type={"c": "string"},
        table_version=6,
    )
    assert len(done.changes) == 5
    assert pa.table(table.read()).to_pylist() == [{"id": 1, "d": 3, "c": "4", "e": None}]
    with pytest.raises(weir.InvalidInputError, match="key columns"):
        table.alter(drop="id")
    with pytest.raises(TypeError, match="mapping"):
        table.alter(add=["f int"])
