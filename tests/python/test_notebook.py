"""How a table shows in a notebook, and the profiles of Python's results."""

from pathlib import Path
from xml.etree import ElementTree

import pyarrow as pa
import pytest

import weir


def shown(table):
    """The rows of each HTML table, as text. It fails unless the markup is well formed."""
    page = ElementTree.fromstring(table._repr_html_().replace("<br>", " "))
    ours = {"div", "p", "b", "i", "small", "table", "tr", "th", "td"}
    assert {each.tag for each in page.iter()} <= ours
    grids = [[["".join(c.itertext()) for c in row] for row in t] for t in page.iter("table")]
    return grids or "".join(page.itertext())


def test_a_table_shows_its_facts_and_a_few_rows():
    rows = {"id": list(range(100)), "part": [1] * 100, "note": [None, "x" * 1000] * 50}
    weir.upsert("t", rows, key="id", partition_by="part")
    weir.Table("t").create_savepoint()
    facts, (header, *rows) = shown(weir.Table("t"))
    facts = dict(facts)
    assert (facts["Rows"], facts["Key"], facts["Partitions"]) == ("100", "id", "1, by part")
    assert "Table.drop_savepoint" in facts["Held back"]
    assert header == ["id int64", "part int64", "note string"]
    assert len(rows) == 10
    assert {row[2] for row in rows} == {"null", "x" * 60 + "…"}


def test_text_stays_text():
    markup = "<script>alert('&')</script>"
    weir.upsert("<b>", {"id": [markup]}, key="id")
    view = weir.View.create("v", "SELECT id FROM t WHERE id <> '<u>'", {"t": "<b>"})
    assert shown(weir.Table("<b>"))[1][1] == [markup]
    facts = dict(shown(view)[0])
    assert (facts["SQL"], facts["Behind t"]) == (view.describe().sql, "0 commits")


def test_what_cannot_be_shown_says_why():
    assert "no Hudi table" in shown(weir.Table("absent"))
    wide = {"id": [1], "day": pa.array([2**30], pa.date32())} | {f"c{n}": [n] for n in range(70)}
    weir.upsert("t", wide, key="id")
    assert "outside the years" in shown(weir.Table("t"))[1][1][1]
    assert "22 more columns" in weir.Table("t")._repr_html_()
    (base,) = Path("t").glob("*.parquet")
    base.write_bytes(b"damaged")
    with pytest.warns(weir.WeirWarning, match="cannot be counted"):
        assert base.name in weir.Table("t")._repr_html_()


def test_results_and_rows_have_profiles():
    result = weir.upsert("t", {"id": list(range(1000))}, key="id")
    assert [each.name for each in result.profile][:3] == ["open", "input", "lookup"]
    assert "profile" not in repr(result)
    rows = weir.Table("t").read()
    assert [each.name for each in rows.profile] == ["open", "plan"]
    pa.table(rows)
    first = rows.profile
    assert first[-1].name == "read"
    assert first[-1].bytes_read > 1000
    assert rows.profile == first  # The clock has stopped.
    rows.to_arrow()
    assert rows.profile[-1].bytes_read == first[-1].bytes_read
