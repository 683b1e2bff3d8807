"""What the command asks and says about a table that Weir did not create."""

import json
import os
import shutil

import pyarrow as pa
import pytest

from tests.interop.owned import ALONE, assert_refused
from tests.support.command import read, run, to_stream, weir, write

ROWS = pa.table({"id": [1, 2], "ts": [5, 5], "part": ["a", "b"]})


@pytest.fixture
def table(tmp_path):
    table = tmp_path / "t"
    write(
        "upsert",
        table,
        ROWS,
        "--key=id",
        "--ordering-by=ts",
        "--partition-by=part",
        "--table-version=6",
    )
    return table


def disown(table, *dropped):
    shutil.rmtree(table / ".hoodie/weir")
    path = table / ".hoodie/hoodie.properties"
    lines = path.read_text().splitlines(keepends=True)
    path.write_text("".join(line for line in lines if not any(key in line for key in dropped)))


def stored(table):
    settings = json.loads(weir("config", table, "--json"))
    return {key: setting["value"] for key, setting in settings.items() if setting["stored"]}


@pytest.mark.parametrize(
    "command",
    [
        "upsert {} -",
        "delete {} --where id=1",
        "ingest {} -",
        "compact {}",
        "archive {}",
        "savepoint create {}",
    ],
)
def test_the_first_change_must_say_how_the_others_write(table, command):
    disown(table)
    arguments, stdin = command.format(table).split(), b"id,ts,part\n3,1,a\n"
    assert_refused(table, *arguments, stdin=stdin, saying="FileSystemBasedLockProvider")
    trial = run(*arguments, "--dry-run", stdin=stdin)
    assert (trial.returncode, b"needs --other-writers" in trial.stderr) == (0, True)
    weir(*arguments, *ALONE, stdin=stdin)
    assert stored(table)["weir.other.writers"] == "none"
    write("upsert", table, ROWS)


@pytest.mark.parametrize("is_own", [True, False])
def test_beside_spark_writes_leave_compaction_to_it(table, is_own):
    if not is_own:
        disown(table)
    due = "--set=hoodie.compact.inline.max.delta.commits=1"
    assert write("upsert", table, ROWS, due, "--other-writers", "locked")["services"] == []
    assert write("upsert", table, ROWS, due)["services"] == []
    weir("config", table, "weir.other.writers=none")
    assert write("upsert", table, ROWS, due)["services"][0]["service"] == "compact"


def test_a_merge_rule_that_is_not_recorded_is_asked_for(table):
    disown(table, "payload.class")
    late = to_stream(pa.table({"id": [1], "ts": [1], "part": ["a"]}))
    assert b"does not record its payload" in run("delete", table, "-", *ALONE, stdin=late).stderr
    assert read(table).num_rows == 2
    weir("config", table, "hoodie.record.merge.mode=COMMIT_TIME_ORDERING")
    assert b"payload" not in run("delete", table, "-", stdin=late).stderr
    assert read(table).num_rows == 1


def test_a_zone_that_nothing_shows_is_not_guessed_east_of_utc(table):
    disown(table, "timezone")
    for path in (table / ".hoodie").iterdir():
        os.utime(path, (0, 0))
    in_tokyo = {"stdin": to_stream(ROWS), "env": os.environ | {"TZ": "JST-9"}}
    refusal = run("upsert", table, "-", *ALONE, **in_tokyo)
    assert (refusal.returncode, b"weir.spark.timezone" in refusal.stderr) == (2, True)
    assert (
        run("upsert", table, "-", *ALONE, "--set=weir.spark.timezone=UTC", **in_tokyo).returncode
        == 0
    )


def test_a_change_of_settings_that_fails_forgets_nothing(table):
    disown(table)
    weir("config", table, "weir.other.writers=none", "weir.spark.timezone=UTC")
    for bad in ("weir.bucket.hash.release=2", "hoodie.bucket.index.num.buckets=4"):
        assert (
            run(
                "config", table, "--unset", "weir.spark.timezone", "weir.other.writers=none", bad
            ).returncode
            == 2
        )
        assert stored(table)["weir.spark.timezone"] == "UTC"


@pytest.mark.parametrize(
    ("line", "named"),
    [
        ("hoodie.table.cdc.enabled=true", "CDC"),
        ("hoodie.compaction.payload.class=com.example.Payload", "com.example.Payload"),
        ("hoodie.table.metadata.partitions=files", "`weir metadata drop`"),
        ("hoodie.datasource.write.hive_style_partitioning=false", "would go to 'a'"),
    ],
)
def test_a_refusal_names_its_reason_and_changes_nothing(table, line, named):
    disown(table)
    with (table / ".hoodie/hoodie.properties").open("a") as properties:
        properties.write(line + "\n")
    assert_refused(table, "upsert", table, "-", *ALONE, stdin=to_stream(ROWS), saying=named)
