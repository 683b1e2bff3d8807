"""A table that takes a stream of changes ends as its source does."""

import json
import os
import random
import subprocess
import time
from pathlib import Path

import pytest

from tests.support.change_stream import TYPES, UNCHANGED, Database, event
from tests.support.command import SOAK, WEIR, assert_same_rows, read, run, weir
from tests.support.limited import Limited
from tests.support.mirror import DEBEZIUM, apply, assert_refused, land, offer, values

SEED = int(os.environ.get("WEIR_SEED", "1"))


@pytest.mark.slow
@pytest.mark.disk
@pytest.mark.parametrize("kind", ["mor", "cow"])
def test_a_stream_with_duplicates_and_disorder_survives_kills(kind):
    events, files, kills = (1_000_000, 400, 50) if SOAK else (30_000, 80, 10)
    print("seed", SEED)
    rng = random.Random(SEED)
    source = Database(SEED, events // 10, moves_values=False)
    texts = list(source.files(events, files))
    # Most files are a little late, some very, and some come twice.
    copies = [*enumerate(texts), *rng.sample(list(enumerate(texts)), files // 10)]
    copies.sort(key=lambda copy: copy[0] + rng.random() * rng.choice([5, 5, 5, files]))
    command = [WEIR, "ingest", "t", "in", *DEBEZIUM, "--schema", TYPES, "--partition-by", "city"]
    command += ["--table-type", kind, "--commit-every", f"{2 * len(texts[0])}B", "--quiet"]
    # The snapshot has the values that updates leave out. Without it, those would be bad rows.
    for text in texts:
        if '"op":"r"' in text:
            land(text)
    subprocess.run(command, check=True, capture_output=True)
    killed, seconds = 0, 0.5
    while killed < kills:
        for _, text in copies[: files // kills // 2]:
            land(text, f"{rng.randbytes(8).hex()}.json")
        del copies[: files // kills // 2]
        with subprocess.Popen(command, stderr=subprocess.PIPE) as process:
            try:
                assert process.wait(rng.uniform(0.1, 1) * seconds) == 0, process.stderr.read()
                seconds *= 0.6
            except subprocess.TimeoutExpired:
                process.kill()
                killed, seconds = killed + 1, seconds * 1.3
    committed = len(json.loads(weir("timeline", "t", "--json")))
    for _, text in copies:
        land(text)
    subprocess.run(command, check=True, capture_output=True)
    assert committed > 3
    assert_same_rows(read("t"), source.table())
    assert b"no new rows" in weir("ingest", "t", "in")
    assert b" commit " in weir("timeline", "t")  # On merge-on-read, a compaction.


@pytest.mark.parametrize("commit_every", ["1B", "20K", "1G"])
def test_rows_take_their_unchanged_values_to_their_new_keys(commit_every):
    print("seed", SEED)
    source = Database(SEED, 40, moves_values=True)
    for text in source.files(1200, 12):
        land(text)
    done = run("ingest", "t", "in", *DEBEZIUM, "--schema", TYPES, "--commit-every", commit_every)
    assert (done.returncode, b"warning" in done.stderr) == (0, False), done.stderr
    assert_same_rows(read("t"), source.table())


@pytest.mark.slow
def test_unchanged_values_survive_a_commit_after_any_event():
    print("seed", SEED)
    source = Database(SEED, 6, moves_values=True)
    lines = "".join(source.files(150, 2)).splitlines(keepends=True)
    for line in lines:
        land(line)
    done = run("ingest", "t", "in", *DEBEZIUM, "--schema", TYPES, "--commit-every", "1B")
    assert (done.returncode, b"warning" in done.stderr) == (0, False), done.stderr
    assert_same_rows(read("t"), source.table())


def test_a_key_change_whose_create_comes_later_with_a_new_column():
    apply(event("c", 1, {"id": 1, "v": "old"}))
    apply(event("u", 2, {"id": 1, "v": "kept"}), event("d", 3, before={"id": 1}))
    apply(event("c", 0, {"id": 7, "v": "late"}), event("d", 3, before={"id": 1}))
    apply(event("c", 3, {"id": 2, "v": UNCHANGED, "n": 1.5}))
    assert values() == {2: "kept", 7: "late"}


def test_a_value_that_never_came_is_missed_all_along_a_way_of_keys():
    events = [event("u", 1, {"id": 1, "v": "kept", "w": UNCHANGED})]
    for n in range(1, 5):
        events.append(event("d", n + 1, before={"id": n}))
        events.append(event("c", n + 1, {"id": n + 1, "v": UNCHANGED, "w": UNCHANGED}))
    assert_refused(offer(*events, flags=["--schema", "w string"]), "line 9", "leaves out v,w")
    apply(event("c", 0, {"id": 1, "v": "old", "w": "found"}))
    assert (values(), values("w")) == ({5: "kept"}, {5: "found"})


@pytest.mark.slow
@pytest.mark.disk
def test_memory_holds_while_every_key_changes():
    rows = 250_000
    with open(Path(land(""), "all.json"), "w") as out:
        for n in range(rows):
            moved = event("c", n + 2, {"id": -n - 1, "v": UNCHANGED})
            for one in (
                event("c", 1, {"id": n, "v": "v"}),
                event("d", n + 2, None, {"id": n}),
                moved,
            ):
                print(json.dumps(one), file=out)
    Limited(128, 2).report("ingest", "t", "in", *DEBEZIUM)
    counts = weir("query", "SELECT count(v), max(id) FROM t", "--table", "t=t")
    assert counts.splitlines()[1] == f"{rows},-1".encode()


def typed(lsn, kind, value):
    fields = [{"type": "int64", "field": "id"}, {"type": kind, "field": "v"}]
    schema = {"type": "struct", "fields": [{"fields": fields, "field": "after"}]}
    return {"schema": schema, "payload": event("c", lsn, {"id": lsn, "v": value})}


@pytest.mark.parametrize("together", [True, False])
@pytest.mark.parametrize(
    ("first", "then", "value"),
    [("float", "double", 1234567.891234), ("int32", "int64", 2**40), ("int32", "double", 0.1)],
)
def test_a_column_widens_with_its_source(first, then, value, together):
    events = [typed(1, first, 1), typed(2, then, value), typed(3, first, 3)]
    for batch in [events] if together else [[one] for one in events]:
        apply(*batch)
    assert values() == {1: 1, 2: value, 3: 3}


def test_a_column_that_becomes_text_stops_the_stream():
    apply(typed(1, "int32", 7))
    done = run("ingest", "t", land(json.dumps(typed(2, "string", "007"))))
    assert (done.returncode, b"changed column v from int32 to string" in done.stderr) == (2, True)


def test_tables_are_merged_only_on_request():
    apply(event("c", 1, {"id": 1, "v": 1}, schema="a", table="users"))
    other = event("c", 2, {"id": 2, "v": 2}, schema="b", table="users")
    done = run("ingest", "t", land(json.dumps(other)))
    assert (done.returncode, b"'b.users', and this one mirrors 'a.users'" in done.stderr) == (
        2,
        True,
    )
    weir("ingest", "t", "in", "--merge-tables")
    apply(event("c", 3, {"id": 3, "v": 3}, table="third"))
    assert values() == {1: 1, 2: 2, 3: 3}


def test_a_first_pipe_of_deletes_alone_is_saved():
    delete = json.dumps(event("d", 9, before={"id": 1})).encode()
    done = run("ingest", "t", "-", *DEBEZIUM, "--spill-dir", "spill", stdin=delete)
    assert done.returncode == 2
    assert [path.read_bytes() for path in Path("spill").glob("**/weir-uncommitted*")] == [delete]


@pytest.mark.slow
def test_more_heartbeats_than_a_commit_takes_hide_no_row():
    Path("in").mkdir()
    for n in range(10_001):
        Path(f"in/{n:05}.json").write_text('{"ts_ms":1}')
    apply(event("c", 1, {"id": 1, "v": 1}))
    assert values() == {1: 1}


@pytest.mark.slow
@pytest.mark.disk
def test_memory_holds_while_values_are_kept():
    rows = 1500 if SOAK else 400
    for op, bio in [("c", "x" * 400_000), ("u", UNCHANGED)]:
        lsn = ord(op)
        land(
            "\n".join(
                json.dumps(event(op, lsn, {"id": n, "v": bio, "n": lsn})) for n in range(rows)
            )
        )
        report = Limited(128, 2).report("ingest", "t", "in", *DEBEZIUM)
        assert report["spilled_bytes"] > 0
    counts = weir("query", "SELECT sum(length(v)), min(n) FROM t", "--table", "t=t")
    assert counts.splitlines()[1] == f"{rows * 400_000},{ord('u')}".encode()


@pytest.mark.parametrize("kind", ["mor", "cow"])
def test_a_delete_is_remembered_for_the_stated_time(kind):
    rows = [event("c", 1, {"id": n, "v": "old"}) for n in (1, 2, 3)]
    apply(*rows, flags=["--table-type", kind])
    apply(event("d", 5, before={"id": 1}), event("d", 5, before={"id": 4}))
    apply(event("d", 5, before={"id": 2}), flags=["--remember-deletes", "1s"])
    weir("purge", "t", "--yes")
    time.sleep(2)  # The time is rounded up to a second.
    apply(*(event("u", 3, {"id": n, "v": "late"}) for n in (1, 2, 3, 4)))
    assert values() == {2: "late", 3: "late"}
    apply(event("c", 6, {"id": 1, "v": "new"}))
    assert values()[1] == "new"


def test_a_late_event_fills_the_value_that_a_later_one_kept():
    def update(lsn, v):
        return event("u", lsn, {"id": 1, "v": v, "n": lsn})

    apply(update(0, "first"), update(9, UNCHANGED))
    for lsn, v, expected in [(2, "b", "b"), (1, "a", "b"), (5, UNCHANGED, "b"), (4, None, None)]:
        apply(update(lsn, v))
        assert (values(), values("n")) == ({1: expected}, {1: 9})


def test_a_key_change_whose_delete_comes_later():
    apply(event("c", 1, {"id": 1, "v": "kept"}))
    assert_refused(offer(event("c", 2, {"id": 2, "v": UNCHANGED})), "leaves out v")
    apply(event("d", 2, before={"id": 1}))
    assert values() == {2: "kept"}
    apply(event("u", 3, {"id": 3, "v": UNCHANGED}, before={"id": 2}))
    assert values() == {3: "kept"}


@pytest.mark.parametrize(
    "positions",
    [
        [
            {"file": f"bin.{n}", "pos": p, "row": r}
            for n, p, r in [(999999, 9, 1), (999999, 10, 0), (1000000, 4, 0)]
        ],
        [
            {"commit_lsn": f"00000027:{c:08x}:0005", "change_lsn": n, "event_serial_no": s}
            for c, n, s in [
                (9, None, None),
                (10, "00000027:00000001:0001", 1),
                (10, "00000027:00000001:0001", 2),
            ]
        ],
        [{"scn": s, "commit_scn": c} for s, c in [("99", None), ("98", "100"), ("100", "100")]],
    ],
    ids=["mysql", "sqlserver", "oracle"],
)
def test_each_database_s_log_position_decides(positions):
    events = []
    for key in range(1, len(positions)):
        for n in (key, key - 1):
            events.append({"after": {"id": key, "v": n}, "source": positions[n], "op": "u"})
    apply(*events)
    assert values() == {key: key for key in range(1, len(positions))}


@pytest.mark.parametrize(
    ("bad", "words"),
    [
        (event("t", 2), ["truncates"]),
        ({"id": 1, "v": 2}, ["not a Debezium event", "--op-column"]),
        ({"op": "u", "after": {"id": 1}, "source": {}}, ["no log position"]),
        (event("d", 2), ["no row in before"]),
        (event("u", 2, {"id": 1, "at": 17 * 10**11}), ["column at", "timestamp(3)"]),
        (event("u", 2, {"id": 1, "price": "%"}), ["column price", "base64"]),
    ],
)
def test_a_bad_event_stops_the_stream_or_is_set_aside(bad, words):
    row = {"id": 1, "at": "2024-01-01T00:00:00Z", "price": "AQ=="}
    notes = [None, {"ts_ms": 1}, {"status": "END", "event_count": 1}, {"op": "m"}]
    apply(event("c", 1, row), *notes, flags=["--schema", "price decimal(5, 2)"])
    done = run("ingest", "t", land(f"null\n{json.dumps(bad)}"))
    assert done.returncode == 2
    assert [word for word in ["line 2", *words] if word not in done.stderr.decode()] == []
    assert json.loads(weir("ingest", "t", "in", "--bad-rows", "bad", "--json"))["bad_rows"] == 1
    assert json.loads(json.loads(Path("bad").read_text())["text"]) == bad


def test_files_of_aws_dms():
    land("id,ts,city,v\n1,1,Oslo,a\n2,1,Oslo,b\n3,1,Oslo,c\n", "LOAD00000001.csv")
    land("Op,id,ts,city,v\nU,1,1,Lima,A\nD,2,3,,\nI,4,3,Lima,d\n", "20250101-000000001.csv")
    shape = ["--key", "id", "--ordering-by", "ts", "--partition-by", "city"]
    wrong = run("ingest", "t", "in", *shape, "--op-column", "Operation")
    assert (wrong.returncode, b"did you mean Op?" in wrong.stderr) == (2, True)
    weir("ingest", "t", "in", *shape, "--op-column", "Op")
    weir("compact", "t")
    weir("ingest", "t", land('{"op":"U","id":2,"ts":2,"city":"Oslo"}\n{"op":"D","id":3}\n'))
    assert read("t").sort_by("id").to_pylist() == [
        {"id": 1, "ts": 1, "city": "Lima", "v": "A"},
        {"id": 4, "ts": 3, "city": "Lima", "v": "d"},
    ]
    done = run("ingest", "t", land("Op,id,ts,city\nX,1,9,Oslo\n", "x.csv"))
    assert (done.returncode, b"x.csv, line 2: column Op has 'X'" in done.stderr) == (2, True)


def test_files_of_aws_dms_without_headers():
    land("1,a\n2,b\n", "LOAD00000001.csv")
    land("D,1,a\n", "20250101-000000001.csv")
    weir("ingest", "t", "in", "--key", "id", "--op-column", "Op", "--header", "Op,id,v")
    assert read("t").to_pylist() == [{"id": 2, "v": "b"}]


@pytest.mark.parametrize(
    ("text", "flags", "words"),
    [
        ("change,id\nD,1\n", [], "did you mean change?"),
        (f"Op,id,v\nU,1,{UNCHANGED}\n", [], "line 2: column v has Debezium's placeholder"),
        ("Op,id\nI,1\n", ["--remember-deletes", "1d"], "without an ordering column"),
        ("D,1,a\n", [], "--header"),
    ],
)
def test_an_op_column_is_not_guessed_at(text, flags, words):
    done = run("ingest", "t", land(text, "a.csv"), "--key", "id", "--op-column", "Op", *flags)
    assert (done.returncode, words in done.stderr.decode()) == (2, True), done.stderr


def test_a_second_source_is_one_of_changes_too():
    weir("ingest", "t", land("Op,id\nI,1\nI,2\n", "a.csv"), "--key", "id", "--op-column", "Op")
    weir("ingest", "t", "-", stdin=b"Op,id\nD,1\n")
    assert read("t").to_pylist() == [{"id": 2}]
