"""Rows that lack columns or repeat keys, and what results and warnings say."""

import logging

import pandas as pd
import pyarrow as pa
import pytest

import weir
from tests.python.rows import SHAPE, commits, load, trips
from tests.support.workers import Workers


def rows_of(table, *columns):
    return [
        tuple(row.values()) for row in table.to_arrow().sort_by("id").select(columns).to_pylist()
    ]


def test_a_frame_that_lacks_a_column_is_refused_in_the_packages_words():
    table = load(count=3)
    tips = {"id": [2], "part": [2], "tip": [5]}
    with pytest.raises(weir.InvalidInputError, match=r'lacks fare.*missing_columns="keep"'):
        table.upsert(tips)
    result = weir.upsert("t", tips, missing_columns="keep")
    assert result.column_changes == [weir.ColumnChange("tip", None, "int64")]
    assert rows_of(table, "fare", "tip") == [(0, None), (1, None), (2, 5)]
    assert table.settings()["weir.missing.columns"] == "keep"


def test_each_dict_has_its_own_members():
    whole = {"Full Name": "Ann", "home": {"Zip.Code": 1, "city": "Oslo"}}
    weir.upsert("t", [{"id": n} | whole for n in (1, 2, 3)], key="id")
    table = weir.Table("t")
    rows = [
        {"id": 1, "Full Name": None, "home": {"Zip.Code": 2, "city": None}},
        {"id": 2, "Full Name": "Bo", "home": {"city": "Lima"}},
        {"id": 3, "home": None},
    ]
    with pytest.raises(weir.InvalidInputError, match=r"'2' lacks home\.Zip_Code"):
        table.upsert(rows)
    table.upsert(rows, missing_columns="keep")
    assert table.schema().names == ["id", "Full_Name", "home"]
    assert rows_of(table, "Full_Name", "home") == [
        (None, {"Zip_Code": 2, "city": None}),
        ("Bo", {"Zip_Code": 1, "city": "Lima"}),
        ("Ann", None),
    ]


def test_a_column_that_a_rival_adds_meanwhile_is_missing_too():
    table = load(count=2)

    def fares():
        yield trips([1], fare=7)
        table.upsert(trips([1]).append_column("tip", [[5]]))

    table.change_settings({"weir.missing.columns": "keep"})
    table.upsert(fares())
    assert rows_of(table, "fare", "tip") == [(0, None), (7, 5)]


def test_workers_refuse_and_keep_as_one_process_does():
    table = load(count=6)
    blocks = [
        trips([0, 1], fare=2),
        pa.table({"id": [1, 2, 2], "part": [1, 2, 2], "tip": [3, 4, 5]}),
    ]
    with pytest.raises(weir.InvalidInputError, match="lacks fare"):
        Workers(table, blocks, operation="upsert").write()
    with pytest.raises(weir.InvalidInputError, match="different rows with the key '7'"):
        Workers(table, [trips([7]), trips([7], fare=2)], operation="append").write()
    with pytest.raises(weir.InvalidInputError, match="already has a row with the key '5'"):
        Workers(table, [trips([5, 6])], operation="append").write()
    assert len(commits()) == 1
    result = Workers(table, blocks, operation="upsert", missing_columns="keep").write()
    assert (result.updated, result.skipped, result.column_changes[0].name) == (3, 2, "tip")
    assert rows_of(table, "fare", "tip")[:4] == [(0, None), (2, 3), (2, 5), (3, None)]


def test_a_result_counts_what_it_skips_and_has_the_notes():
    result = weir.append("t", trips([1, 1, 2]), **SHAPE)
    assert (result.inserted, result.skipped) == (2, 1)
    assert result.notes[0].endswith("with global_key=True")


def test_a_warning_of_the_engine_is_a_warning_and_a_remark_is_logged(caplog):
    rows = [{"id": 1, "Full Name": "Ann"}, {"id": None, "Full Name": "Bo"}]
    with (
        caplog.at_level(logging.INFO, "weir"),
        pytest.warns(weir.WeirWarning, match="bad row") as warned,
    ):
        weir.upsert("t", rows, key="id", bad_rows="bad.jsonl")
    assert [each.filename for each in warned] == [__file__]
    assert caplog.messages == ["the column 'Full Name' is named Full_Name"]


def test_a_filter_takes_a_columns_original_name():
    weir.upsert("t", {"id": [1, 2], "Price `net` ($)": [5, 6]}, key="id")
    found = weir.Table("t").to_arrow(filters=[("Price `net` ($)", ">", 5)])
    assert found["id"].to_pylist() == [2]


@pytest.mark.parametrize("form", [pd.DataFrame, dict])
def test_a_column_of_dicts_lacks_the_members_that_those_do(form):
    weir.upsert("t", [{"id": n, "s": {"x": 1, "y": 2}} for n in (1, 2)], key="id")
    patch = form({"id": [1, 2], "s": [{"x": 5}, {"x": 1, "y": 3}]})
    with pytest.raises(weir.InvalidInputError, match=r"lacks s\.y"):
        weir.upsert("t", patch)
    weir.upsert("t", patch, missing_columns="keep")
    found = weir.Table("t").read().to_arrow().sort_by("id")["s"].to_pylist()
    assert found == [{"x": 5, "y": 2}, {"x": 1, "y": 3}]
