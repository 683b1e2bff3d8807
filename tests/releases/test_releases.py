"""What a release has stored opens whole, and can be written on."""

import datetime
import json
import tarfile
from pathlib import Path

import pyarrow as pa
import pytest

from tests.releases import recipe
from tests.releases.recipe import DEBEZIUM, TIMES, UNCHANGED, land_events, rows
from tests.support.command import assert_same_rows, files_under, read, run, weir, write


@pytest.fixture(autouse=True, params=["0.1.0"])
def unpacked(request, tmp_path, monkeypatch):
    with tarfile.open(recipe.FOLDER / f"{request.param}.tar.xz") as archive:
        archive.extractall(tmp_path, filter="data")
    monkeypatch.chdir(tmp_path)


def assert_holds(table, expected):
    assert_same_rows(read(table), expected)
    weir("check", table)


def column(table, name):
    found = read(table)
    return dict(zip(found["id"].to_pylist(), found[name].to_pylist(), strict=True))


@pytest.mark.sampled(1)
@pytest.mark.parametrize("table", recipe.SHAPES)
def test_a_table_is_read_written_served_and_restored(table):
    assert_holds(table, rows(TIMES))
    settings = json.loads(weir("config", table, "--json"))
    assert {key: each["value"] for key, each in settings.items() if each["stored"]}.items() >= (
        recipe.SETTINGS.items()
    )
    for key in ("archived", "active"):
        assert write("upsert", table, rows({7: 99}), f"--idempotency-key={key}")["repeated"]

    write("upsert", table, rows({5: 60, 21: 2, 40: 60, 0: 60}))
    write("delete", table, rows({6: 70}))
    later = {n: ts for n, ts in TIMES.items() if n != 6} | {5: 60, 40: 60, 0: 60}
    assert_holds(table, rows(later))
    weir("compact", table)
    write("upsert", table, rows({6: 65}))
    assert_holds(table, rows(later))

    weir("restore", table, "--yes")
    assert_holds(table, rows(TIMES | dict.fromkeys(range(5), 1)))
    weir("savepoint", "drop", table, "--yes", read_savepoint(table))
    for n in range(10):
        write("upsert", table, rows({n: 80}))
    weir("purge", table, "--yes")
    assert_holds(table, rows(TIMES | dict.fromkeys(range(10), 80)))


@pytest.mark.parametrize("table", recipe.SHAPES)
def test_its_delete_is_reverted_and_its_columns_are_changed(table):
    instants = json.loads(weir("timeline", table, "--json"))
    deleted = next(each["instant"] for each in instants if each["operation"] == "DELETE")
    weir("revert", table, deleted, "--yes")
    assert_holds(table, rows(TIMES | dict.fromkeys(range(5), 1)))

    write("upsert", table, rows({0: 10}))
    weir("query", "DELETE FROM t WHERE id BETWEEN 1 AND 4", f"--table=t={table}")
    weir("alter", table, "--rename=note=remark", "--yes")
    assert_holds(table, rows(TIMES | {0: 10}).rename_columns({"note": "remark"}))


def read_savepoint(table):
    return json.loads(weir("savepoint", "list", table, "--json"))[0]["instant"]


@pytest.mark.parametrize("table", ["mor6", "mor8", "buckets", "global"])
def test_a_delete_in_its_logs_still_keeps_an_older_row_out(table):
    write("upsert", table, rows({1: 49}), "--services=off")
    assert_holds(table, rows(TIMES))


def test_a_global_key_still_moves_its_row():
    moved = rows({5: 60}).set_column(2, "part", pa.array(["elsewhere"]))
    assert write("upsert", "global", moved)["updated"] == 1
    assert column("global", "part")[5] == "elsewhere"
    assert read("global").num_rows == len(TIMES)


def test_a_view_goes_on_from_its_state():
    write("upsert", "source", rows({5: 60, 40: 2}))
    write("delete", "source", rows({20: 70}))
    report = json.loads(weir("view", "refresh", "view", "--rebuild=never", "--json"))
    assert report["source_rows"] < len(TIMES)
    assert_holds("view", pa.table({"part": ["p0", "p1"], "n": [12, 13], "latest": [10, 60]}))


def test_a_view_with_a_condition_is_rebuilt_once():
    assert_holds("filtered", pa.table({"part": ["p0", "p1"], "n": [6, 6]}))
    write("upsert", "source", rows({5: 60}))
    weir("view", "refresh", "filtered")
    assert_holds("filtered", pa.table({"part": ["p0", "p1"], "n": [6, 7]}))
    write("delete", "source", rows({20: 70}))
    weir("view", "refresh", "filtered", "--rebuild=never")
    assert_holds("filtered", pa.table({"part": ["p0", "p1"], "n": [5, 7]}))


def test_a_compaction_that_was_planned_is_finished():
    assert_same_rows(read("planned"), rows(TIMES))
    weir("compact", "planned")
    assert_same_rows(read("planned", "--read-optimized"), rows(TIMES))
    weir("check", "planned")


def test_an_ingest_knows_its_files_and_options():
    Path("landing/new.csv").write_text("id,day\n70,03/04/2024\n")
    report = json.loads(weir("ingest", "loaded", "landing", "--checkpoint=csv", "--json"))
    assert (report["input_files"], report["input_rows"]) == (1, 1)
    days = {n: datetime.date(2024, 2, 1 + n % 9) for n in range(70)}
    assert column("loaded", "day") == days | {70: datetime.date(2024, 4, 3)}


def test_a_mirror_remembers_deletes_kept_values_and_the_row_deleted_last():
    assert column("mirror", "text") == {2: "text 2", 4: "text 4"}
    land_events("3.json", ("c", 220, 5, UNCHANGED), ("u", 150, 1, "late"), ("u", 160, 2, "newer"))
    weir("ingest", "mirror", "cdc", *DEBEZIUM)
    assert column("mirror", "text") == {2: "newer", 4: "text 4", 5: "text 3"}
    weir("purge", "mirror", "--yes")
    land_events("4.json", ("u", 170, 1, "late"), ("u", 180, 3, "late"))
    weir("ingest", "mirror", "cdc", *DEBEZIUM)
    assert column("mirror", "text") == {2: "newer", 4: "text 4", 5: "text 3"}


def test_an_adopted_table_remembers_its_answers_and_keeps_its_metadata_table():
    expected = dict.fromkeys(range(12), 1) | {1: 2, 12: 2}
    assert column("adopted", "ts") == expected
    write("upsert", "adopted", pa.table({"id": [2, 13], "ts": [3, 3], "part": ["p2", "p1"]}))
    weir("compact", "adopted")
    assert column("adopted", "ts") == expected | {2: 3, 13: 3}
    weir("check", "adopted")


def stored_settings(table):
    settings = json.loads(weir("config", table, "--json"))
    return {key: each["value"] for key, each in settings.items() if each["stored"]}


def settings_files(table):
    """The entries of each, by its name."""
    return {
        path.stem: {line for line in path.read_text().splitlines() if not line.startswith("#")}
        for path in Path(table, ".hoodie/weir").glob("*.properties")
    }


@pytest.mark.parametrize("table", ["buckets", "mor6", "adopted"])
def test_reads_and_dry_runs_leave_its_files_as_they_are(table):
    before = {path: path.read_bytes() for path in files_under(table)}
    assert stored_settings(table)
    for command in (["read"], ["info"], ["check"], ["compact", "--dry-run"]):
        weir(*command, table)
    assert {path: path.read_bytes() for path in files_under(table)} == before


@pytest.mark.parametrize("table", ["buckets", "global", "mor6", "source", "adopted"])
@pytest.mark.parametrize("change", ["rows", "option"])
def test_the_first_change_moves_all_settings_into_one_file(table, change):
    old, expected = settings_files(table), stored_settings(table)
    if change == "rows":
        write("delete", table, pa.table({"id": [7], "ts": [99], "part": ["p1"]}))
    else:
        weir("config", table, "hoodie.clean.automatic=false")
        expected["hoodie.clean.automatic"] = "false"
    assert stored_settings(table) == expected

    new = settings_files(table)
    one = new.pop("settings")
    # That release reads this file first, and refuses any version but 1.
    assert {"weir.settings.version=2", f"weir.created.table={json.dumps('settings' in old)}"} <= one
    for name, entries in old.items():
        prefix = "option." if name == "options" else "convention."
        assert {prefix + entry for entry in entries - {"weir.settings.version=1"}} <= one
    assert all(entries == {"weir.settings.version=2"} for entries in new.values())
    weir("check", table)


def test_a_change_that_changes_nothing_leaves_the_files_of_the_release():
    before = settings_files("mor6")
    key, value = next(iter(stored_settings("mor6").items()))
    weir("config", "mor6", f"{key}={value}")
    assert settings_files("mor6") == before


def test_the_loss_of_the_one_file_is_noticed():
    weir("config", "mor6", "hoodie.clean.automatic=false")
    Path("mor6/.hoodie/weir/settings.properties").unlink()
    done = run("compact", "mor6")
    assert (done.returncode, b"settings.properties is missing" in done.stderr) == (1, True)
