"""Tables and columns that come, go and change. The log says little or nothing of those."""

import shutil

import pytest

from tests.support.command import read, weir

TABLE = """
    CREATE TYPE mood AS ENUM ('sad', 'glad');
    CREATE TYPE pair AS (a int, b int);
    CREATE TABLE items (id int PRIMARY KEY, a int, b int, name varchar(9), feeling mood, two pair);
    INSERT INTO items SELECT n, n, -n, 'item', 'sad', (n, n)::pair FROM generate_series(1, 50) n"""
ALTER = "ALTER TABLE items"


@pytest.mark.parametrize(
    ("change", "takes_a_copy"),
    [
        (f"{ALTER} ADD c int", False),
        (f"{ALTER} ADD c int; {ALTER} ALTER c SET DEFAULT 7; INSERT INTO items VALUES (99)", False),
        (f"{ALTER} ALTER name TYPE text, ALTER a SET NOT NULL", False),
        ("ALTER TYPE mood ADD VALUE 'mad' BEFORE 'sad'; UPDATE items SET feeling = 'mad'", False),
        ("VACUUM FULL items", False),
        (f"{ALTER} ADD c int DEFAULT 7", True),
        (f"{ALTER} ADD c int DEFAULT 7; {ALTER} ALTER c DROP DEFAULT; VACUUM FULL items", True),
        (f"{ALTER} ADD c serial", True),
        (f"{ALTER} ADD c int GENERATED ALWAYS AS (a * 2) STORED", True),
        (f"{ALTER} DROP a", True),
        (f"{ALTER} DROP two; {ALTER} ADD two pair", True),
        (f"{ALTER} ADD c int; UPDATE items SET c = 1; {ALTER} DROP c; {ALTER} ADD c int", True),
        (f"{ALTER} RENAME a TO c", True),
        (f"{ALTER} RENAME a TO c; {ALTER} RENAME b TO a; {ALTER} RENAME c TO b", True),
        (f"{ALTER} RENAME a TO c; UPDATE items SET c = 0; {ALTER} RENAME c TO a", True),
        (f"{ALTER} ALTER a TYPE text, ALTER name TYPE int USING length(name)", True),
        (f"{ALTER} ALTER id TYPE bigint", True),
        (f"{ALTER} ALTER a TYPE int USING a * 10", True),
        ("ALTER TYPE mood RENAME VALUE 'sad' TO 'blue'", True),
        (
            """ALTER TYPE mood ADD VALUE 'mad'; UPDATE items SET feeling = 'mad';
            ALTER TYPE mood RENAME VALUE 'mad' TO 'cross'""",
            True,
        ),
        ("ALTER TYPE pair ADD ATTRIBUTE c int", True),
        (
            """CREATE TABLE fresh (LIKE items INCLUDING ALL); INSERT INTO fresh VALUES (2), (77);
            DROP TABLE items; ALTER TABLE fresh RENAME TO items""",
            True,
        ),
    ],
)
def test_a_table_equals_its_source_after(database, mirror, change, takes_a_copy):
    database.run(TABLE)
    (first,) = mirror.run("--publish=iceberg,delta")
    before = mirror.rows("items")
    database.run(f"UPDATE items SET b = 1 WHERE id = 1; {change}; DELETE FROM items WHERE id = 2")
    (commit,) = mirror.run()
    assert commit["is_copy"] == takes_a_copy
    assert commit["write"]["published"] == ["iceberg", "delta"]
    assert ("public.items is copied again, since " in mirror.remarks) == takes_a_copy
    mirror.assert_equal("items")
    assert mirror.rows("items", "--as-of", first["write"]["instant"]) == before
    database.run("UPDATE items SET b = 3 WHERE id = 3")
    assert mirror.copies() == set()
    mirror.assert_equal("items")
    weir("check", mirror.path("items"))


@pytest.mark.parametrize("change", ["ADD c int", "ADD c int DEFAULT 7", "DROP a"])
def test_a_follower_notices_columns_of_a_table_that_has_no_changes(database, mirror, change):
    database.run(TABLE)
    with mirror.following() as follower:
        mirror.catch_up(follower)
        database.run(f"{ALTER} {change}")
        mirror.catch_up(follower)
        mirror.assert_equal("items")


@pytest.mark.parametrize(
    "change",
    [
        "ALTER TYPE mood RENAME VALUE 'sad' TO 'blue'",
        "ALTER TYPE inside ADD ATTRIBUTE more int",
        """ALTER TYPE color ADD VALUE 'x'; INSERT INTO items (id, colors) VALUES (2, '{x}');
        ALTER TYPE color RENAME VALUE 'x' TO 'y'""",
    ],
    ids=["enum", "composite", "array"],
)
def test_a_type_within_another_is_altered(database, mirror, change):
    database.run("""
        CREATE TYPE mood AS ENUM ('sad'); CREATE TYPE color AS ENUM ('red');
        CREATE TYPE inside AS (feeling mood); CREATE TYPE outside AS (part inside[]);
        CREATE TABLE items (id int PRIMARY KEY, nest outside, colors color[]);
        INSERT INTO items VALUES (1, ROW(ARRAY[ROW('sad')::inside]), '{red}')""")
    mirror.run()
    database.run(change)
    assert mirror.copies() == {"public.items"}
    assert mirror.report("--verify")[0]["ok"]


def test_a_table_that_is_renamed_and_back_while_a_copy_holds_the_slot(database, mirror):
    database.run("CREATE TABLE items (id int PRIMARY KEY)")

    def names():
        return [table["name"] for table in mirror.report("--status")["tables"]]

    with mirror.following() as follower:
        mirror.catch_up(follower)
        commit = database.begin("SELECT pg_current_xact_id()")
        database.run("CREATE TABLE late (id int PRIMARY KEY)")
        follower.wait_until(lambda: len(mirror.slots()) == 2)
        follower.wait_until(lambda: mirror.report("--status")["lag_seconds"] > 0.5)
        database.run("INSERT INTO items VALUES (1)")
        follower.wait_until(lambda: mirror.rows("items").num_rows)
        database.run("BEGIN; ALTER TABLE items RENAME TO away; INSERT INTO away VALUES (2); END")
        follower.wait_until(lambda: "public.items" not in names())
        database.run("ALTER TABLE away RENAME TO items")
        follower.wait_until(lambda: "public.items" in names())
        commit()
        mirror.catch_up(follower)
    mirror.assert_equal("items")


def test_a_hudi_table_that_is_deleted_is_copied_at_its_next_change(database, mirror):
    database.run("CREATE TABLE items (id int PRIMARY KEY); INSERT INTO items VALUES (1)")
    with mirror.following() as follower:
        for number in (2, 3, 4):
            mirror.catch_up(follower)
            if number > 2:
                shutil.rmtree(mirror.path("items"))
            database.run(f"INSERT INTO items VALUES ({number})")
            mirror.catch_up(follower)
            database.run(f"INSERT INTO items VALUES (-{number})")
        mirror.catch_up(follower)
        assert {event["level"] for event in follower.events()} == {"info"}
    mirror.assert_equal("items")


def test_tables_come_and_go_while_it_follows(database, mirror):
    database.run("CREATE TABLE old (id int PRIMARY KEY); INSERT INTO old VALUES (1)")
    with mirror.following() as follower:
        mirror.catch_up(follower)
        database.run("CREATE TABLE late (id int); INSERT INTO late VALUES (1), (2)")
        mirror.catch_up(follower)
        assert mirror.published() == {"old"}
        (late, _) = mirror.report("--status")["tables"]
        assert (late["state"], "no replica identity" in late["problem"]) == ("stopped", True)
        database.run("""
            UPDATE late SET id = 3 WHERE id = 2; ALTER TABLE late ADD PRIMARY KEY (id);
            ALTER TABLE old RENAME TO new; INSERT INTO new VALUES (2)""")
        mirror.catch_up(follower)
        mirror.assert_equal("late", "new")
        database.run("DROP TABLE new; INSERT INTO late VALUES (4)")
        mirror.catch_up(follower)
        mirror.assert_equal("late")
        assert follower.stop() == 0
    assert [table["name"] for table in mirror.report("--status")["tables"]] == ["public.late"]
    assert (mirror.rows("old").num_rows, mirror.rows("new").num_rows) == (1, 2)


def test_the_choice_of_tables_is_remembered_and_can_change(database, mirror):
    database.run("""
        CREATE SCHEMA sales; CREATE TABLE "Orders" (id int PRIMARY KEY);
        CREATE TABLE sales.lines (id int PRIMARY KEY); CREATE TABLE other (id int PRIMARY KEY);
        CREATE UNLOGGED TABLE sales.scratch (id int); CREATE VIEW sales.seen AS SELECT 1""")
    assert "no table 'ordrs' (did you mean Orders?)" in mirror.refusal("--tables=ordrs")
    assert "SET LOGGED" in mirror.refusal("--tables=scratch")
    assert mirror.slots() == []
    assert mirror.copies("--tables=orders,sales.*") == {"public.Orders", "sales.lines"}
    database.run("CREATE TABLE sales.more (id int PRIMARY KEY); CREATE TABLE more (id int)")
    assert mirror.copies() == {"sales.more"}
    assert mirror.copies("--tables=other") == {"public.other"}
    assert mirror.published() == {"other"}
    database.run("DROP TABLE more; INSERT INTO sales.lines VALUES (1)")
    assert mirror.copies("--tables=*") == {"public.Orders", "sales.lines", "sales.more"}
    mirror.assert_equal("sales.lines")


def test_names_stay_names_in_sql_and_in_paths(database, mirror):
    database.run("""
        CREATE SCHEMA "..";
        CREATE TABLE ".."."a/b""; --" ("Key '1" text PRIMARY KEY, "größe %s" inet);
        INSERT INTO ".."."a/b""; --" VALUES ('x', '10.0.0.1')""")
    mirror.run()
    database.run("""INSERT INTO ".."."a/b""; --" VALUES ('y', NULL)""")
    assert mirror.copies() == set()
    rows = read(f"{mirror.root}/%2E%2E/a%2Fb%22%3B%20--").sort_by("Key_1")
    assert rows.to_pydict() == {"Key_1": ["x", "y"], "grou00dfe_s": ["10.0.0.1", None]}
    database.run('CREATE TABLE twins (id int PRIMARY KEY, "a b" int, "A_B" int)')
    assert "cannot tell the column 'A_B' from 'a b'" in mirror.refusal()


def test_a_table_with_a_problem_stops_alone_and_says_the_remedy(database, mirror):
    database.run("""
        CREATE TABLE tags (name text PRIMARY KEY, n int NOT NULL); INSERT INTO tags VALUES ('a', 1);
        CREATE TABLE other (id int PRIMARY KEY)""")
    mirror.run()
    database.run("INSERT INTO tags VALUES ('', 2); INSERT INTO other VALUES (1)")
    assert "all tables but public.tags" in mirror.refusal()
    assert "key column name is null or empty" in mirror.report("--status")["tables"][1]["problem"]
    mirror.assert_equal("other")
    database.run("UPDATE tags SET name = 'b' WHERE name = ''")
    assert mirror.copies() == {"public.tags"}
    mirror.assert_equal("tags")

    database.run("ALTER TABLE tags DROP CONSTRAINT tags_pkey, ADD PRIMARY KEY (n)")
    assert f"move or delete {mirror.path('tags')}" in mirror.refusal()
    shutil.rmtree(mirror.path("tags"))
    assert mirror.copies() == {"public.tags"}
    mirror.assert_equal("tags")


def test_a_table_that_no_mirror_has_made_is_left_alone(database, mirror):
    database.run("CREATE TABLE items (id int PRIMARY KEY)")
    weir("upsert", mirror.path("items"), "-", "--key=id", stdin=b"id,v\n1,2\n")
    assert "is a table that no mirror has made" in mirror.refusal()
    assert (mirror.slots(), mirror.rows("items").num_rows) == ([], 1)
