"""`--verify` and `--status`."""

import json

from tests.support.command import run, weir

TABLES = """
    CREATE TABLE items (id int PRIMARY KEY, n int);
    INSERT INTO items SELECT n, 0 FROM generate_series(1, 100) n;
    CREATE TABLE log (n int); ALTER TABLE log REPLICA IDENTITY FULL;
    INSERT INTO log VALUES (1), (1), (2)"""
COUNTS = ("rows", "missing", "extra", "different")


def test_it_finds_each_kind_of_difference(database, mirror):
    database.run(TABLES)
    mirror.run()
    assert b"equal" in weir(*mirror.arguments, "--verify")
    weir("upsert", mirror.path("items"), "-", stdin=b"id,n\n7,1\n500,0\n501,0\n")
    weir("delete", mirror.path("items"), "--where", "id <= 3")
    weir("append", mirror.path("log"), "-", stdin=b"n\n1\n")
    done = run(*mirror.arguments, "--verify", "--json")
    items, log = json.loads(done.stdout)
    assert done.returncode == 1
    assert [items[count] for count in COUNTS] == [100, 3, 2, 1]
    assert sorted(items["keys"]) == ["1", "2", "3", "500", "501", "7"]
    assert [log[count] for count in COUNTS] == [3, 0, 1, 0]


def test_what_it_cannot_compare_does_not_pass(database, mirror):
    database.run(TABLES)
    mirror.run()
    database.run("ALTER TABLE items ADD more int; CREATE TABLE late (id int PRIMARY KEY)")
    assert [(check["ok"], check["problem"]) for check in mirror.report("--verify")] == [
        (False, "its columns or its key are not the source's"),
        (False, "it has not been copied yet"),
        (True, None),
    ]


def test_the_status_of_a_mirror_that_is_behind(database, mirror):
    assert "there is no mirror in" in mirror.refusal("--status", code=2)
    database.run(TABLES)
    mirror.run()
    database.run("INSERT INTO items SELECT n, 0 FROM generate_series(101, 20000) n")
    status = mirror.report("--status")
    assert status["source"] == database.address
    assert 1 << 20 < status["lag_bytes"] <= status["retained_wal_bytes"] < status["safe_wal_bytes"]
    assert status["lag_seconds"] > 0
    assert [(table["name"], table["path"], table["state"]) for table in status["tables"]] == [
        (f"public.{name}", mirror.path(name), "following") for name in ("items", "log")
    ]
    assert "may just be behind" in mirror.refusal("--verify", code=1)
