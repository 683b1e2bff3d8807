"""What the command asks and says about a table that Weir did not create."""

import json
import resource
import shutil
import signal

import pyarrow as pa
import pytest

from tests.interop.owned import ALONE, assert_refused
from tests.support.command import run, to_stream, weir, write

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


@pytest.mark.sampled(2)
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


@pytest.mark.parametrize("is_own", [True, False])
def test_a_change_of_settings_that_runs_out_of_disk_changes_none(table, is_own):
    def fail_large_writes():
        signal.signal(signal.SIGXFSZ, signal.SIG_IGN)
        resource.setrlimit(resource.RLIMIT_FSIZE, (2000, 2000))

    if not is_own:
        disown(table)
    weir("config", table, "weir.other.writers=locked")
    changes = ["weir.other.writers=none", "hoodie.keep.max.commits=" + "40".zfill(3000)]
    before = stored(table)
    assert run("config", table, *changes, preexec_fn=fail_large_writes).returncode == 1
    assert stored(table) == before
    weir("config", table, *changes)
    assert stored(table)["hoodie.keep.max.commits"] == "40"
    assert stored(table).get("weir.other.writers", "none") == "none"


def test_settings_are_checked_against_the_conventions_that_come_with_them(tmp_path):
    write("upsert", "t", ROWS, "--key=id", "--buckets=2")
    disown(tmp_path / "t", "index.type", "num.buckets")
    changes = ["weir.other.writers=none", "hoodie.bucket.index.num.buckets=2"]
    done = run("config", "t", *changes, "hoodie.clustering.inline=true")
    assert (done.returncode, b"cannot be clustered" in done.stderr) == (2, True)
    assert stored("t") == {}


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
