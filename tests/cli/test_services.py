"""The commands that look after a table, as a user meets them."""

import json
import os
import subprocess
from pathlib import Path

import pytest

from tests.support.accounts import SHAPE, read_values, timeline, to_rows
from tests.support.command import WEIR, files_under, read, run, to_stream, weir, write


@pytest.fixture
def history():
    """Three versions of one row, and a savepoint on the first."""
    write("upsert", "t", to_rows({1: 0}), *SHAPE, "--table-type", "cow")
    saved = json.loads(weir("savepoint", "create", "t", "--comment", "good", "--json"))["instant"]
    for value in (1, 2, 3):
        write("upsert", "t", to_rows({1: value}))
    return saved


def answer(text, *arguments):
    terminal, device = os.openpty()
    os.write(terminal, text)
    done = subprocess.run([WEIR, *arguments], stdin=device, capture_output=True, timeout=60)
    os.close(terminal)
    os.close(device)
    return done


@pytest.mark.sampled(1)
@pytest.mark.parametrize(
    "command",
    [
        "clean t --retain 1",
        "clean t --set hoodie.cleaner.commits.retained=1",
        "restore t",
        "purge t",
    ],
)
def test_what_destroys_history_asks_first(history, command):
    before = files_under("t")
    refusal = run(*command.split())
    assert (refusal.returncode, b"--yes" in refusal.stderr) == (2, True)
    declined = answer(b"\n", *command.split())
    assert (declined.returncode, b"[y/N]" in declined.stderr) == (2, True)
    assert run(*command.split(), "--dry-run").stdout.startswith(b"Would ")
    assert files_under("t") == before
    assert b"deleted" in answer(b"y\n", *command.split()).stdout.lower()
    assert set(before) - set(files_under("t"))


def test_cleaning_by_the_tables_own_retention_does_not_ask(history):
    weir("config", "t", "hoodie.cleaner.commits.retained=1")
    assert weir("clean", "t").startswith(b"Deleted 1 old file")
    assert weir("clean", "t") == b"Nothing to clean\n"


def test_purge_names_its_obstacle(history):
    done = run("purge", "t", "--yes")
    assert (done.returncode, f"savepoint {history}" in done.stderr.decode()) == (4, True)
    assert run("purge", "t", "--yes").returncode == 1
    assert history in weir("savepoint", "list", "t").decode()
    assert b"--yes" in run("savepoint", "drop", "t", history).stderr
    assert history.encode() in run("restore", "t").stderr
    weir("savepoint", "drop", "t", history, "--yes")
    weir("purge", "t", "--yes")
    assert len(list(Path("t").glob("*/*.parquet"))) == 1


def test_check_fails_and_names_the_file(history):
    assert weir("check", "t") == b"Sound: read 1 row in 1 file\n"
    newest = max(Path("t").glob("*/*.parquet"), key=lambda path: path.stem[-17:])
    newest.unlink()
    done = run("check", "t")
    assert (done.returncode, done.stdout.decode().split(": ")[:2]) == (
        1,
        ["missing", str(newest.relative_to("t"))],
    )


def test_a_table_remembers_its_settings():
    def settings():
        return json.loads(weir("config", "t", "--json"))

    cadence = "hoodie.compact.inline.max.delta.commits"
    write("upsert", "t", to_rows({1: 0}), *SHAPE, "--set", f"{cadence}=2")
    assert settings()[cadence] == {"value": "2", "stored": True}
    assert write("upsert", "t", to_rows({1: 1}), "--services", "off")["services"] == []
    assert write("upsert", "t", to_rows({1: 2}), "--set", f"{cadence}=9")["services"] == []
    assert [s["service"] for s in write("upsert", "t", to_rows({1: 3}))["services"]] == ["compact"]

    weir("config", "t", "hoodie.clean.hours.retained=168", "--unset", cadence)
    now = settings()
    assert now[cadence] == {"value": "auto", "stored": False}
    assert now["hoodie.cleaner.policy"]["value"] == "KEEP_LATEST_BY_HOURS"
    for change, words in [
        ("hoodie.table.type=COPY_ON_WRITE", "fixed when a table is created"),
        ("hoodie.keep.min.commits=40", "must be below"),
        ("hoodie.keep.min.commits=many", "give a number"),
        ("hoodie.clustering.plan.strategy.sort.columns=x", "no column"),
        ("hoodie.nothing=1", "unknown option"),
    ]:
        done = run("config", "t", "hoodie.clean.automatic=false", change)
        assert (done.returncode, words in done.stderr.decode()) == (2, True)
    assert settings() == now
    # Every value that it shows can be given back.
    weir("config", "t", *(f"{key}={setting['value']}" for key, setting in now.items()))
    assert [s["value"] for s in settings().values()] == [s["value"] for s in now.values()]


def test_a_failed_service_has_its_own_exit_code():
    write(
        "upsert",
        "t",
        to_rows({0: 0, 1: 0}),
        *SHAPE,
        "--set=hoodie.compact.inline.max.delta.commits=3",
    )
    write("upsert", "t", to_rows({0: 1}))
    next(Path("t/part=0").glob("*.parquet")).write_bytes(b"damaged")
    done = run("upsert", "t", "-", stdin=to_stream(to_rows({1: 1})))
    assert (done.returncode, done.stdout[:9]) == (4, b"Committed")
    assert b"the commit stands, but compaction" in done.stderr


@pytest.mark.sampled(1)
@pytest.mark.parametrize(
    "shape", ["--table-type mor", "--table-type cow", "--buckets 2", "--global-key"]
)
def test_delete_by_a_condition(shape):
    write("upsert", "t", to_rows(dict.fromkeys(range(9), 0)), *SHAPE, *shape.split())
    write("upsert", "t", to_rows({1: 5, 2: 5, 4: 5}))
    condition = ["--where", "value = 5 AND part = 1"]
    assert (
        weir("delete", "t", *condition, "--dry-run") == b"Dry run, nothing committed: 2 deleted\n"
    )
    assert len(timeline("t")) == 2
    assert json.loads(weir("delete", "t", *condition, "--json"))["deleted"] == 2
    assert read_values("t").keys() == set(range(9)) - {1, 4}
    assert b"no row meets" in weir("delete", "t", *condition)
    for arguments in (["t"], ["t", "-", *condition], ["t", "--where", "nothing = 1"]):
        assert run("delete", *arguments).returncode == 2


@pytest.mark.parametrize(
    "command", ["compact", "clean", "purge", "restore", "check", "config", "savepoint create"]
)
def test_no_command_makes_a_table_by_mistake(command):
    done = run(*command.split(), "t")
    assert (done.returncode, b"no Hudi table" in done.stderr, Path("t").exists()) == (
        2,
        True,
        False,
    )


@pytest.mark.sampled(1)
@pytest.mark.parametrize("form", ["csv", "jsonl"])
@pytest.mark.parametrize("piped", [False, True])
def test_text_changes_the_columns_wherever_the_change_comes(form, piped):
    Path("first.csv").write_text("id,fare,note\n0,4,kept\n")
    weir("upsert", "t", "first.csv", "--key", "id")
    count = 150_000
    rows = [{"fare": n, "id": n} for n in range(1, count)] + [{"fare": 9.5, "id": count, "tip": 2}]
    lines = ["fare,id,tip", *(f"{r['fare']},{r['id']},{r.get('tip', '')}" for r in rows)]
    text = "\n".join(lines if form == "csv" else map(json.dumps, rows)).encode()
    Path(f"in.{form}").write_bytes(text)
    done = run(
        "upsert", "t", "-" if piped else f"in.{form}", "--memory", "128M", "--json", stdin=text
    )
    assert json.loads(done.stdout)["input_rows"] == count
    assert done.stderr.decode().splitlines() == [
        "weir: changed the column fare from int64 to double",
        "weir: added the column tip (int64)",
    ]
    found = read("t").sort_by("id")
    assert found["fare"].to_pylist() == [4, *range(1, count), 9.5]
    assert (found["note"][0].as_py(), found["tip"][-1].as_py(), found["tip"].null_count) == (
        "kept",
        2,
        count,
    )


def test_a_new_column_waits_for_its_first_value():
    def upsert(text, *flags):
        done = run("upsert", "t", "-", "--key", "id", *flags, stdin=text)
        assert done.returncode == 0
        return done.stderr.decode()

    upsert(b"id,fare\n1,4\n")
    assert "tip has no values" in upsert(b"id,fare,tip\n2,5,\n")
    assert "tip has no values" in upsert(b'{"id": 2, "fare": null, "tip": null}')
    assert "would add the column tip (int64)" in upsert(b"id,fare,tip\n3,6,1\n", "--dry-run")
    assert read("t").column_names == ["id", "fare"]
    upsert(b"id,fare,tip\n3,6,1\n")
    assert read("t").sort_by("id")["tip"].to_pylist() == [None, None, 1]
    upsert(b"id,fare,tip,country\n3,6,1,NA\n", "--schema", "country string")
    assert read("t").sort_by("id")["country"].to_pylist() == [None, None, "NA"]
