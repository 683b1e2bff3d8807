"""update, merge and execute, whose words are delta-rs's, and undoing."""

import pandas
import polars
import pyarrow as pa
import pytest
from deltalake import DeltaTable, write_deltalake

import weir
from tests.support.command import assert_same_rows

START = pa.table({"id": [1, 2, 3, 4], "city": ["a", "b", "a", None], "fare": [1.0, 2.0, 3.0, None]})
SOURCE = pa.table({"id": [1, 2, 5, 6], "city": ["x", "y", "z", "z"], "fare": [9.0, 0.0, 9.0, 0.0]})
ON = "target.id = source.id"
ALIASES = {"source_alias": "s", "target_alias": "t"}
CHANGES = {
    "update": lambda t: t.update({"fare": "fare * 2"}, predicate="city = 'a'"),
    "new_values": lambda t: t.update(new_values={"city": "its", "fare": 0.5}),
    "delete": lambda t: t.delete(predicate="fare > 1"),
    "upsert": lambda t: (
        t.merge(SOURCE, "s.id = t.id", **ALIASES)
        .when_matched_update_all(predicate="s.fare > t.fare")
        .when_not_matched_insert_all()
        .execute()
    ),
    "except_cols": lambda t: (
        t.merge(SOURCE, "s.id = t.id", **ALIASES)
        .when_matched_update_all(except_cols=["city"])
        .when_not_matched_insert_all(except_cols=["fare"])
        .execute()
    ),
    "every_clause": lambda t: (
        t.merge(SOURCE, predicate="s.id = t.id", **ALIASES)
        .when_matched_delete(predicate="s.fare = 0")
        .when_matched_update(updates={"fare": "t.fare + s.fare"})
        .when_not_matched_insert(updates={"id": "s.id", "city": "'new'"}, predicate="s.fare > 0")
        .when_not_matched_by_source_delete(predicate="t.city = 'a'")
        .when_not_matched_by_source_update(updates={"fare": "-1"})
        .execute()
    ),
}


@pytest.fixture
def table(tmp_path):
    table = weir.Table(tmp_path / "t", key="id")
    table.upsert(START)
    return table


@pytest.mark.parametrize("change", CHANGES)
def test_a_call_of_delta_rs_gives_its_rows(table, tmp_path, change):
    write_deltalake(tmp_path / "delta", START)
    CHANGES[change](DeltaTable(tmp_path / "delta"))
    CHANGES[change](table)
    assert_same_rows(DeltaTable(tmp_path / "delta").to_pyarrow_table(), table.to_arrow())


def test_sql_may_name_frames_files_and_tables(table, tmp_path):
    (tmp_path / "ids.csv").write_text("id\n2\n")
    other = weir.Table(tmp_path / "other")
    other.append([{"id": 3}, {"id": 3}])
    sources = [
        pandas.DataFrame({"id": [1]}),
        tmp_path / "ids.csv",
        other,
        polars.DataFrame({"id": [4]}),
    ]
    for source in sources:
        tables = {"t": table, "s": source}
        found = weir.query("SELECT id FROM t WHERE id IN (SELECT id FROM s)", tables).to_arrow()
        assert found.num_rows == 1
        assert weir.execute("DELETE FROM t WHERE id IN (SELECT id FROM s)", tables).deleted == 1
    assert table.to_arrow().num_rows == 0


def test_values_stay_values(table):
    text = "'; DELETE FROM target; --"
    assert table.update(new_values={"city": text}, where="id = 1 -- the first").updated == 1
    assert table.to_arrow(where="id = 1")["city"].to_pylist() == [text]


def test_an_overwrite_with_a_condition_and_its_undoing(table):
    first = table.history()[-1].instant
    bad = table.overwrite(SOURCE.slice(0, 2), predicate="id < 4")
    assert sorted(table.to_arrow()["id"].to_pylist()) == [1, 2, 4]
    table.update({"fare": "7"}, predicate="id = 1")
    with pytest.raises(weir.ConflictError, match="changed 1 row"):
        table.revert(bad.instant)
    with pytest.raises(weir.ConflictError, match="has changed since"):
        table.upsert(SOURCE, if_unchanged_since=bad.instant)
    back = table.restore(to=first)
    assert_same_rows(table.to_arrow(), START)
    table.revert(back.instant)
    assert table.to_arrow(where="id = 1")["fare"].to_pylist() == [7]


def test_a_merge_erases_nothing_that_its_source_does_not_say(table):
    partial = SOURCE.drop_columns("city")
    table.merge(partial, ON).when_matched_update_all(except_cols=["FARE"]).execute()
    with pytest.raises(weir.InvalidInputError, match="some rows of source lack city"):
        table.merge([{"id": 1, "city": "x"}, {"id": 2}], ON).when_matched_update_all().execute()
    merger = table.merge(START.to_reader(), ON).when_not_matched_by_source_delete()
    merger.execute()
    with pytest.raises(weir.InvalidInputError, match="has read its stream"):
        merger.execute()
    with pytest.raises(weir.InvalidInputError, match="names no columns"):
        table.merge([], ON).when_not_matched_by_source_delete().execute()
    assert_same_rows(table.to_arrow(), START)
    assert (
        table.merge(START.slice(0, 0), ON).when_not_matched_by_source_delete().execute().deleted
        == 4
    )


def test_mistakes_are_named(table):
    for call, words in [
        (lambda: table.merge(SOURCE, ON).execute(), "does nothing"),
        (lambda: table.delete("id = 1"), "predicate="),
        (
            lambda: table.merge(SOURCE, ON).when_matched_update_all(except_cols=["fair"]).execute(),
            "fair",
        ),
        (table.update, "no column to update"),
        (lambda: table.update({"fare": "1"}, predicate=""), "empty"),
        (lambda: weir.query("DELETE FROM t", {"t": table}).to_arrow(), "weir.execute"),
        (lambda: weir.execute("SELECT 1", {"t": table}), "UPDATE"),
    ]:
        with pytest.raises(weir.InvalidInputError, match=words):
            call()
    assert len(table.history()) == 1
