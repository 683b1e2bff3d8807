"""What the log gives, and what it leaves out."""

import pytest

from tests.postgres.mirrors import large, with_large_values
from tests.support.command import weir


def test_it_copies_then_applies_changes_and_reads_no_table_again(database, mirror):
    database.run("""
        CREATE TABLE orders (id int PRIMARY KEY, status text);
        CREATE SCHEMA sales;
        CREATE TABLE sales.lines (shop text, day date, total numeric(9, 2),
            PRIMARY KEY (day, shop));
        CREATE TABLE empty (id bigint PRIMARY KEY);
        INSERT INTO orders SELECT n, 'new' FROM generate_series(1, 100) n;
        INSERT INTO sales.lines VALUES ('a,b:c', '2025-01-01', 1.5), ('', '2025-01-01', NULL)""")
    assert mirror.copies() == {"public.orders", "sales.lines", "public.empty"}
    mirror.assert_equal("orders", "sales.lines", "empty")
    assert mirror.run() == []

    database.run("""
        UPDATE orders SET status = 'paid' WHERE id <= 10;
        DELETE FROM orders WHERE id > 90;
        INSERT INTO orders VALUES (95, 'back');
        UPDATE orders SET id = id + 1000 WHERE id BETWEEN 5 AND 15;
        UPDATE sales.lines SET shop = 'c' WHERE shop = '';
        BEGIN; DELETE FROM orders; ROLLBACK""")
    commits = {commit["table"]: commit for commit in mirror.run()}
    assert commits.keys() == {"public.orders", "sales.lines"}
    assert not any(commit["is_copy"] for commit in commits.values())
    mirror.assert_equal("orders", "sales.lines", "empty")
    weir("check", mirror.path("orders"))


@pytest.mark.parametrize("identity", ["DEFAULT", "FULL"])
@pytest.mark.parametrize("table_type", ["mor", "cow"])
def test_large_values_that_an_update_leaves_out_are_kept(database, mirror, identity, table_type):
    database.run(f"""
        {with_large_values("docs", ", other text STORAGE EXTERNAL")};
        ALTER TABLE docs REPLICA IDENTITY {identity};
        INSERT INTO docs SELECT n, 0, {large("n")}, {large("-n")} FROM generate_series(1, 20) n""")
    mirror.run("--table-type", table_type)
    database.run(f"""
        UPDATE docs SET n = 1 WHERE id <= 15;
        UPDATE docs SET body = {large(100)} WHERE id = 1; UPDATE docs SET n = 2 WHERE id = 1;
        UPDATE docs SET body = NULL WHERE id = 2; UPDATE docs SET n = 2 WHERE id = 2;
        -- A row moves twice, and another takes its first key.
        UPDATE docs SET id = 103 WHERE id = 3; UPDATE docs SET id = 203 WHERE id = 103;
        UPDATE docs SET id = 3 WHERE id = 4;
        -- Two rows swap their keys.
        UPDATE docs SET id = 0 WHERE id = 5; UPDATE docs SET id = 5 WHERE id = 6;
        UPDATE docs SET id = 6 WHERE id = 0;
        DELETE FROM docs WHERE id = 7; INSERT INTO docs VALUES (7, 0, {large(7000)}, 'small');
        UPDATE docs SET n = 9 WHERE id = 7;
        INSERT INTO docs VALUES (50, 0, {large(50)}, NULL); UPDATE docs SET id = 51 WHERE id = 50;
        UPDATE docs SET id = 108 WHERE id = 8; DELETE FROM docs WHERE id = 108""")
    assert mirror.copies() == set()
    mirror.assert_equal("docs")
    database.run("ALTER TABLE docs ADD extra int; UPDATE docs SET n = n + 1, id = id + 1000")
    assert mirror.copies() == set()
    mirror.assert_equal("docs")


def test_a_large_key_that_an_update_leaves_out(database, mirror):
    database.run("""
        CREATE TABLE docs (id text STORAGE EXTERNAL PRIMARY KEY, n int);
        INSERT INTO docs VALUES (repeat('0123456789', 220), 0)""")
    mirror.run()
    database.run("UPDATE docs SET n = 1")
    assert mirror.copies() == set()
    mirror.assert_equal("docs")


def test_a_truncate_and_what_follows_it_are_one_commit(database, mirror):
    database.run(f"""
        {with_large_values("docs")}; CREATE TABLE other (id int PRIMARY KEY);
        INSERT INTO docs SELECT n, 0, {large("n")} FROM generate_series(1, 20) n;
        INSERT INTO other VALUES (1)""")
    mirror.run()
    database.run(f"""
        UPDATE docs SET n = 1; TRUNCATE docs, other;
        INSERT INTO docs SELECT n, 0, {large("-n")} FROM generate_series(15, 30) n;
        UPDATE docs SET n = 2 WHERE id < 20; DELETE FROM docs WHERE id = 30;
        UPDATE docs SET id = 1 WHERE id = 25""")
    assert [commit["is_copy"] for commit in mirror.run()] == [False, False]
    mirror.assert_equal("docs", "other")
    database.run("INSERT INTO other VALUES (2); TRUNCATE docs")
    assert mirror.copies() == set()
    mirror.assert_equal("docs", "other")


def test_a_unique_index_can_be_the_identity(database, mirror):
    database.run("""
        CREATE TABLE people (id int PRIMARY KEY, mail text NOT NULL UNIQUE);
        ALTER TABLE people REPLICA IDENTITY USING INDEX people_mail_key;
        INSERT INTO people VALUES (1, 'a'), (2, 'b'), (3, 'c')""")
    mirror.run()
    database.run("""
        UPDATE people SET id = 9 WHERE id = 1; UPDATE people SET mail = 'z' WHERE id = 2;
        DELETE FROM people WHERE id = 3""")
    assert mirror.copies() == set()
    mirror.assert_equal("people")


def test_without_a_key_inserts_are_appended_and_other_changes_take_a_copy(database, mirror):
    database.run("""
        CREATE TABLE log (what text, n int); ALTER TABLE log REPLICA IDENTITY FULL;
        INSERT INTO log VALUES ('a', 1), ('a', 1)""")
    mirror.run()
    for change, copies in [
        ("INSERT INTO log VALUES ('a', 1), ('b', 2)", set()),
        ("DELETE FROM log WHERE ctid = '(0,1)'", {"public.log"}),
        ("UPDATE log SET n = 5; TRUNCATE log; INSERT INTO log VALUES ('c', 3), ('c', 3)", set()),
    ]:
        database.run(change)
        assert mirror.copies() == copies
        mirror.assert_equal("log")


def test_a_deferred_key_is_no_key_since_two_rows_can_share_it_for_a_moment(database, mirror):
    database.run("""
        CREATE TABLE ranks (id int PRIMARY KEY DEFERRABLE, who text);
        INSERT INTO ranks VALUES (1, 'a'), (2, 'b')""")
    assert "public.ranks: it has no replica identity" in mirror.refusal()
    database.run("ALTER TABLE ranks REPLICA IDENTITY FULL")
    mirror.run()
    database.run("UPDATE ranks SET id = id + 1")
    mirror.run()
    mirror.assert_equal("ranks")


PARTITIONED = f"""
    {with_large_values("events", ", PRIMARY KEY (id, n)", "id int")} PARTITION BY RANGE (n);
    CREATE TABLE events_0 PARTITION OF events FOR VALUES FROM (0) TO (10);
    -- Its columns are in another order, and it has partitions of its own.
    CREATE TABLE events_1 (body text STORAGE EXTERNAL, n int NOT NULL, id int NOT NULL)
        PARTITION BY HASH (id);
    CREATE TABLE events_1a PARTITION OF events_1 FOR VALUES WITH (MODULUS 2, REMAINDER 0);
    CREATE TABLE events_1b PARTITION OF events_1 FOR VALUES WITH (MODULUS 2, REMAINDER 1);
    ALTER TABLE events ATTACH PARTITION events_1 FOR VALUES FROM (10) TO (20);
    INSERT INTO events SELECT n, n % 20, {large("n")} FROM generate_series(1, 60) n"""
LOOSE = f"""
    CREATE TABLE loose (LIKE events INCLUDING ALL);
    INSERT INTO loose SELECT n, 25, {large("n")} FROM generate_series(1, 5) n;
    ALTER TABLE events ATTACH PARTITION loose FOR VALUES FROM (20) TO (30)"""
NEW = "CREATE TABLE events_2 PARTITION OF events FOR VALUES FROM (20) TO (30)"


@pytest.mark.parametrize(
    ("change", "rows_copied"),
    [
        ("UPDATE events SET n = (n + 5) % 20; DELETE FROM events WHERE id < 9", None),
        ("ALTER TABLE events REPLICA IDENTITY FULL; UPDATE events SET id = -id", None),
        (f"{NEW}; INSERT INTO events VALUES (1, 25)", None),
        (f"{NEW}; INSERT INTO events VALUES (1, 25); TRUNCATE events_2", 60),
        (f"{LOOSE}; UPDATE events_0 SET body = body WHERE id = 1", 5 + 1),
        (f"BEGIN; {LOOSE}; COMMIT", 5),
        (f"{LOOSE}; DELETE FROM events WHERE n = 25 AND id = 1", 64),
        ("TRUNCATE events_0", 30),
        ("ALTER TABLE events DETACH PARTITION events_0", 30),
        ("DROP TABLE events_1", 30),
        (f"{LOOSE}; UPDATE events SET body = NULL; DROP TABLE loose", 60),
        (
            """ALTER TABLE events DETACH PARTITION events_0; DELETE FROM events_0 WHERE id < 9;
            ALTER TABLE events ATTACH PARTITION events_0 FOR VALUES FROM (0) TO (10)""",
            52,
        ),
    ],
    ids=[
        *("move", "full", "new", "new and truncated", "attach", "create and attach"),
        *("attach and change", "truncate", "detach", "drop", "passing", "return"),
    ],
)
def test_a_partitioned_table_is_one_table(database, mirror, change, rows_copied):
    database.run(PARTITIONED)
    assert mirror.copies("--tables=events") == {"public.events"}
    database.run(change)
    (commit,) = mirror.run()
    assert (commit["write"]["input_rows"] if commit["is_copy"] else None) == rows_copied
    mirror.assert_equal("events")


def test_rows_that_move_from_the_default_partition_into_a_new_one(database, mirror):
    database.run("""
        CREATE TABLE t (id int PRIMARY KEY, v text) PARTITION BY RANGE (id);
        CREATE TABLE rest PARTITION OF t DEFAULT; INSERT INTO t VALUES (1, 'a'), (11, 'b')""")
    mirror.run()
    database.run("""
        BEGIN; CREATE TABLE teens (LIKE t INCLUDING ALL);
        WITH moved AS (DELETE FROM rest WHERE id >= 10 RETURNING *) INSERT INTO teens TABLE moved;
        ALTER TABLE t ATTACH PARTITION teens FOR VALUES FROM (10) TO (20); COMMIT""")
    mirror.run()
    mirror.assert_equal("t")


def test_a_child_by_inheritance_is_a_table_of_its_own(database, mirror):
    database.run("""
        CREATE TABLE parent (id int PRIMARY KEY); CREATE TABLE child () INHERITS (parent);
        INSERT INTO parent VALUES (1); INSERT INTO child VALUES (2)""")
    mirror.run("--tables=parent")
    assert mirror.rows("parent").to_pylist() == [{"id": 1}]
    assert mirror.published() == {"parent"}
    database.run("UPDATE child SET id = 3")
