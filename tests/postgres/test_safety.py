"""The mirror never harms its database, and never goes on with a gap."""

import os
import shutil
import subprocess
import urllib.request

import pytest

from tests.postgres.mirrors import Mirror, wait_until
from tests.support.command import WEIR, files_under, run, weir
from tools.local_flight import parse_metrics
from tools.local_postgres import Postgres, run_postgres

ITEMS = "CREATE TABLE items (id int PRIMARY KEY, n int); INSERT INTO items VALUES (1, 0)"
GAP = "cannot go on without a gap; run `weir mirror --drop`"
MIB = 1 << 20


@pytest.fixture
def setting(database):
    """Changes one of the server's, until the test ends."""

    def change(name, value):
        database.run(f"ALTER SYSTEM SET {name} = '{value}'; SELECT pg_reload_conf()")
        wait_until(lambda: database.run(f"SHOW {name}").strip() == value)

    yield change
    database.run("ALTER SYSTEM RESET ALL; SELECT pg_reload_conf()")
    wait_until(lambda: not database.rows("SELECT FROM pg_settings WHERE sourcefile ~ 'auto'"))


@pytest.fixture
def own_server(tmp_path, monkeypatch):
    with run_postgres(tmp_path) as database:
        monkeypatch.setenv("PGPASSWORD", database.password)
        yield database


def write_wal(database, segments):
    database.run(
        "SELECT pg_logical_emit_message(true, 'x', ''); SELECT pg_switch_wal();" * segments
    )


def test_it_creates_no_slot_that_could_fill_the_disk_unless_asked(database, mirror, setting):
    setting("max_slot_wal_keep_size", "-1")
    database.run(ITEMS)
    refusal = mirror.refusal()
    assert "ALTER SYSTEM SET max_slot_wal_keep_size" in refusal
    assert "--allow-unlimited-wal" in refusal
    assert (mirror.slots(), database.rows("TABLE pg_publication")) == ([], [])
    assert not mirror.root.exists()
    assert mirror.copies("--allow-unlimited-wal") == {"public.items"}
    assert mirror.run() == []


def test_it_says_what_the_server_must_change(own_server, tmp_path):
    mirror = Mirror(own_server, tmp_path / "lake")
    for name, value, remedy in [
        ("max_replication_slots", 1, "max_replication_slots is 1, so raise it to 2"),
        ("wal_level", "replica", "ALTER SYSTEM SET wal_level = logical"),
    ]:
        own_server.run(f"ALTER SYSTEM SET {name} = {value}")
        own_server.server.restart()
        assert remedy in mirror.refusal()


@pytest.mark.parametrize("names", ["*", "ANY 1 (real, Weir)"])
def test_it_never_stands_in_for_a_synchronous_standby(database, mirror, setting, names):
    database.run(ITEMS)
    mirror.run()
    setting("synchronous_standby_names", names)
    assert "list just the real standbys" in mirror.refusal()


def test_without_a_slot_for_a_snapshot_the_other_tables_go_on(database, mirror):
    database.run(f"{ITEMS}; CREATE TABLE other (id int PRIMARY KEY)")
    mirror.run()
    database.run("""
        SELECT pg_create_logical_replication_slot('taken_' || n, 'pgoutput')
        FROM generate_series(2, current_setting('max_replication_slots')::int) n;
        ALTER TABLE items ADD more int DEFAULT 1; INSERT INTO other VALUES (1)""")
    assert "all replication slots are in use" in mirror.refusal()
    mirror.assert_equal("other")
    database.run("SELECT pg_drop_replication_slot('taken_2')")
    assert mirror.copies() == {"public.items"}


def test_a_slot_that_its_mirror_has_left_behind_is_pointed_out(database, mirror):
    mirror.run()
    (slot,) = wait_until(
        lambda: [each["slot_name"] for each in mirror.slots() if not each["active"]]
    )
    shutil.rmtree(mirror.root)
    mirror.run()
    assert f"SELECT pg_drop_replication_slot('{slot}')" in mirror.remarks


def test_a_byte_that_is_not_utf8_stops_only_its_table(database, postgres, tmp_path):
    name = f"{database.name}_raw"
    postgres.run(f"CREATE DATABASE {name} ENCODING 'SQL_ASCII' TEMPLATE template0")
    raw = Postgres(postgres.server, name)
    mirror = Mirror(raw, tmp_path / "lake")
    raw.run(f"{ITEMS}; CREATE TABLE words (id int PRIMARY KEY, word text)")
    mirror.run()
    raw.run("INSERT INTO words VALUES (1, E'caf\\xe9'), (2, 'thé'); UPDATE items SET n = 1")
    assert "all tables but public.words" in mirror.refusal()
    raw.run("DELETE FROM words WHERE id = 1")
    mirror.run()
    mirror.assert_equal("items", "words")
    weir(*mirror.arguments, "--drop")


def test_it_says_which_rights_are_missing_and_needs_no_others(database, mirror):
    role, owner = f"{database.name}_reader", f"{database.name}_owner"
    database.run(f"""
        CREATE ROLE {role} LOGIN PASSWORD '{database.password}'; CREATE ROLE {owner};
        {ITEMS};
        ALTER TABLE items OWNER TO {owner}, ENABLE ROW LEVEL SECURITY, FORCE ROW LEVEL SECURITY""")
    mirror.arguments[1] = database.address.replace("//postgres@", f"//{role}@")
    at_once = [
        f"ALTER ROLE {role} REPLICATION",
        f"GRANT CREATE ON DATABASE {database.name} TO {role}",
        f"GRANT {owner} TO {role}",
    ]
    for remedies in (at_once, [f"ALTER ROLE {role} BYPASSRLS"]):
        refusal = mirror.refusal()
        assert all(remedy in refusal for remedy in remedies), refusal
        assert mirror.slots() == []
        database.run(";".join(remedies))
    mirror.run()
    mirror.assert_equal("items")
    assert mirror.report("--verify")[0]["ok"]
    assert len(mirror.report("--drop")["dropped"]) == 2


@pytest.mark.parametrize(
    ("definition", "said"),
    [
        ("CREATE TABLE t (n int)", "ALTER TABLE public.t REPLICA IDENTITY FULL"),
        (
            "CREATE TABLE t (n int PRIMARY KEY); ALTER TABLE t REPLICA IDENTITY NOTHING",
            "it has no replica identity",
        ),
        (
            """CREATE TABLE t (n int) PARTITION BY LIST (n); ALTER TABLE t REPLICA IDENTITY FULL;
            CREATE TABLE part PARTITION OF t DEFAULT""",
            "a new partition would take no UPDATE or DELETE",
        ),
        (
            """CREATE TABLE t (n int, twice int GENERATED ALWAYS AS (n * 2) VIRTUAL);
            ALTER TABLE t REPLICA IDENTITY FULL""",
            "has the generated column twice",
        ),
    ],
    ids=["keyless", "nothing", "partition", "generated"],
)
def test_a_table_that_would_take_no_update_never_joins(database, mirror, definition, said):
    database.run(f"{ITEMS}; {definition}; INSERT INTO t VALUES (1)")
    assert said in mirror.refusal()
    assert (mirror.slots(), mirror.published()) == ([], set())
    mirror.run("--tables=items")
    assert said in mirror.refusal("--tables=items,t")
    assert mirror.published() == {"items"}
    database.run("UPDATE t SET n = 2; DELETE FROM t")
    assert mirror.run() == []


def test_a_table_that_loses_its_identity_leaves_the_publication(database, mirror):
    database.run(ITEMS)
    with mirror.following() as follower:
        mirror.catch_up(follower)
        database.run("ALTER TABLE items DROP CONSTRAINT items_pkey")
        follower.wait_until(lambda: not mirror.published())
        database.run("UPDATE items SET n = 1; ALTER TABLE items ADD PRIMARY KEY (id)")
        mirror.catch_up(follower)
    mirror.assert_equal("items")


def test_retained_wal_stays_bounded_beside_a_busy_neighbour(database, postgres, mirror):
    database.run(f"{ITEMS}; CREATE TABLE busy (n int)")
    with mirror.following("--tables=items", "--metrics-listen=127.0.0.1:0") as follower:
        mirror.catch_up(follower)

        def metrics():
            with urllib.request.urlopen(follower.events("started")[0]["metrics"]) as answer:
                return parse_metrics(answer.read().decode())

        def has_let_go():
            database.run("SELECT pg_log_standby_snapshot()")  # The server does so every 15 s.
            return 0 <= metrics()["weir_retained_wal_bytes"] < MIB

        for neighbour in (database, postgres, database):
            write_wal(neighbour, 2)
            database.run("INSERT INTO busy SELECT generate_series(1, 50000)")
            mirror.catch_up(follower)
            follower.wait_until(has_let_go)
        assert mirror.report("--status")["retained_wal_bytes"] < MIB
        assert (metrics()["weir_connected"], metrics()["weir_commits_total"]) == (1, 1)


def test_the_slot_is_confirmed_only_after_the_commit(database, mirror):
    database.run(ITEMS)
    with mirror.following("--commit-every=1h") as follower:
        wait_until(lambda: follower.events("commit"))
        database.run("UPDATE items SET n = 1")
        follower.wait_until(lambda: len(follower.events("commit")) == 2)
        lsn = database.run("UPDATE items SET n = 2 RETURNING pg_current_wal_insert_lsn()").strip()
        has_come = f"SELECT FROM pg_stat_replication WHERE write_lsn > '{lsn}'"
        follower.wait_until(lambda: database.rows(has_come))
        assert not database.rows(
            f"SELECT FROM pg_replication_slots WHERE confirmed_flush_lsn > '{lsn}'"
        )
        # Nor does it keep the server from shutting down, and it connects again by itself.
        database.server.restart()
        follower.wait_until(lambda: len(follower.events("commit")) == 3)
    mirror.assert_equal("items")


@pytest.mark.parametrize(
    ("harm", "said"),
    [
        ("SELECT pg_drop_replication_slot('{}')", "is gone"),
        (
            "SELECT pg_replication_slot_advance('{}', pg_current_wal_flush_lsn())",
            "past the mirror's",
        ),
        ("DROP PUBLICATION {}", "has been dropped or altered"),
        ("ALTER PUBLICATION {} SET (publish = 'insert')", "has been dropped or altered"),
        ("lose", "has given up the slot"),
    ],
    ids=["dropped", "advanced", "no publication", "altered publication", "lost"],
)
def test_it_stops_where_it_would_have_a_gap(database, mirror, setting, harm, said):
    database.run(ITEMS)
    mirror.run()
    wait_until(lambda: not mirror.slots()[0]["active"])
    database.run("UPDATE items SET n = 1")
    if harm == "lose":
        setting("max_slot_wal_keep_size", "1MB")
        write_wal(database, 3)
        database.run("CHECKPOINT")
    else:
        database.run(harm.format(mirror.slots()[0]["slot_name"]))
    for refusal in (mirror.refusal(code=1), mirror.refusal("--follow", code=1)):
        assert said in refusal
        assert GAP in refusal
    assert said in mirror.report("--status")["problem"]
    assert mirror.rows("items").to_pylist() == [{"id": 1, "n": 0}]
    weir(*mirror.arguments, "--drop")
    assert (mirror.slots(), database.rows("TABLE pg_publication")) == ([], [])
    assert mirror.copies() == {"public.items"}
    mirror.assert_equal("items")


def test_a_table_that_has_missed_changes_is_copied_again(database, mirror, tmp_path):
    database.run(ITEMS)
    mirror.run()
    slot = mirror.slots()[0]["slot_name"]
    database.run(f"""ALTER PUBLICATION {slot} DROP TABLE items; UPDATE items SET n = 1;
        ALTER PUBLICATION {slot} ADD TABLE items""")
    assert mirror.copies() == {"public.items"}
    mirror.assert_equal("items")

    shutil.copytree(mirror.root, tmp_path / "backup")
    weir("savepoint", "create", mirror.path("items"))
    database.run("UPDATE items SET n = 2")
    assert mirror.copies() == set()
    weir("restore", mirror.path("items"), "--yes")
    assert mirror.copies() == {"public.items"}
    mirror.assert_equal("items")
    assert "past the mirror's" in Mirror(database, tmp_path / "backup").refusal(code=1)


def test_another_database_or_server_is_refused(database, mirror, postgres, tmp_path):
    database.run(ITEMS)
    mirror.run()
    assert "is another database" in Mirror(postgres, mirror.root).refusal()
    assert f"is of the database {database.name}" in Mirror(postgres, mirror.root).refusal("--drop")
    with run_postgres(tmp_path) as other:
        elsewhere = Mirror(other, mirror.root)
        elsewhere.arguments[1] += f"?password={other.password}"
        assert "is another server" in elsewhere.refusal()
        assert "drop it there too" in run(*elsewhere.arguments, "--drop").stderr.decode()
    assert len(mirror.report("--drop")["dropped"]) == 2


def test_it_goes_on_after_a_promotion_unless_that_has_lost_changes(own_server, tmp_path):
    server, mirror = own_server.server, Mirror(own_server, tmp_path / "lake")

    def promote():
        (server.data / "standby.signal").touch()
        server.start()
        assert "it is a standby" in mirror.refusal()
        own_server.run("SELECT pg_promote()")

    def restore():
        server.stop(crashes=True)
        shutil.rmtree(server.data)
        subprocess.run(["cp", "-a", tmp_path / "backup", server.data], check=True)

    own_server.run(ITEMS)
    mirror.run()
    own_server.run("UPDATE items SET n = 1")
    server.stop()
    promote()
    assert mirror.copies() == set()
    mirror.assert_equal("items")

    server.stop()
    subprocess.run(["cp", "-a", server.data, tmp_path / "backup"], check=True)
    server.start()
    own_server.run("INSERT INTO items SELECT n, n FROM generate_series(2, 9999) n")
    mirror.run()
    restore()
    server.start()
    assert "the server no longer has" in mirror.refusal(code=1)
    restore()
    promote()
    write_wal(own_server, 2)
    assert "the server no longer has" in mirror.refusal(code=1)


def test_only_one_mirror_runs_and_it_is_not_dropped_meanwhile(database, mirror):
    database.run(ITEMS)
    with mirror.following() as follower:
        mirror.catch_up(follower)
        rivals = [
            subprocess.Popen([WEIR, *mirror.arguments, *flags], stderr=subprocess.PIPE, text=True)
            for flags in ([], ["--drop"])
        ]
        for rival in rivals:
            assert "is running" in rival.communicate()[1]
            assert rival.returncode == 3
        assert follower.stop() == 0


def test_no_password_is_printed_or_stored(database, mirror, monkeypatch, tmp_path):
    database.run(ITEMS)
    monkeypatch.delenv("PGPASSWORD")
    monkeypatch.setenv("PGPASSFILE", str(tmp_path / "pgpass"))
    assert "no password supplied" in mirror.refusal(code=1)
    secret, root = database.password, mirror.root
    address = database.address.replace("@", f":{secret}@")
    calls = [
        ("mirror", address, root, *flags) for flags in ([], ["--status"], ["--verify"], ["--json"])
    ]
    mistakes = [
        ("mirror", address.replace("@", "x@"), root),
        ("mirror", address.replace(f":{secret}", f":a@{secret}"), root),
        ("mirror", address.replace(f":{secret}", f":{secret}/a"), root),
        ("mirror", address.replace(f":{secret}", f":{secret}%"), root),
        ("mirror", address + "?nonsense=1", root),
        ("mirror", root, address),
        ("mirror", address, address),
        ("mirror", address, root, address),
        ("mirror", address, root, "--tables", address),
        (address, root),
    ]
    for arguments in calls + mistakes:
        done = run(*arguments)
        assert (done.returncode == 0) == (arguments in calls), done.stderr
        assert secret[:8].encode() not in done.stdout + done.stderr
    assert not any(secret.encode() in file.read_bytes() for file in files_under(root))
    (tmp_path / "pgpass").write_text(f"*:*:*:*:{secret}")
    (tmp_path / "pgpass").chmod(0o600)
    assert mirror.run() == []
    monkeypatch.setenv("PGSSLMODE", "require")
    assert "SSL was required" in mirror.refusal(code=1)


def test_other_commands_do_not_load_the_client(database, mirror):
    database.run(ITEMS)
    tracing = os.environ | {"LD_DEBUG": "files"}
    assert b"libpq" in run(*mirror.arguments, env=tracing).stderr
    assert b"libpq" not in run("read", mirror.path("items"), env=tracing).stderr
