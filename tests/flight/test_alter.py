import pyarrow as pa
import pytest

from tests.support.command import read, write


def test_the_action_needs_consent_unless_it_only_adds(server):
    write("upsert", "t", pa.table({"id": [1], "a": [2]}), "--key=id")
    assert server.act("alter", table="t", add="b int")["changes"] == ["add b as int"]
    with pytest.raises(pa.ArrowInvalid, match='"yes": true'):
        server.act("alter", table="t", rename=["a=c"])
    assert server.act("alter", table="t", drop=["a"], dry_run=True)["losses"] == ["the values of a"]
    server.act("alter", table="t", rename=["a=c"], table_version=9, yes=True)
    assert read("t").to_pylist() == [{"id": 1, "c": 2, "b": None}]
