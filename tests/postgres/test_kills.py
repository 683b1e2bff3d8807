"""Under pgbench and a seeded mix of changes, with kills, and restarts of the server."""

import contextlib
import json
import os
import random
import subprocess
import threading
import time

import pyarrow.compute as pc
import pytest

from tests.postgres.mirrors import large, with_large_values
from tests.support.command import SOAK, weir
from tools.local_postgres import environment

SEED = int(os.environ.get("WEIR_SEED", 1))
KILLS = 50
LONGEST_LIFE = 3 if SOAK else 0.5
PGBENCH = [f"pgbench_{name}" for name in ("accounts", "branches", "tellers", "history")]
TABLES = f"""
    ALTER TABLE pgbench_history REPLICA IDENTITY FULL, ALTER mtime TYPE timestamptz;
    {with_large_values("docs")};
    INSERT INTO docs SELECT n, 0, {large("n")} FROM generate_series(1, 200) n;
    CREATE TABLE wallets (id int PRIMARY KEY, coins int);
    INSERT INTO wallets SELECT n, 0 FROM generate_series(1, 500) n;
    CREATE TABLE shifting (id int PRIMARY KEY, c0 int);
    CREATE TABLE events (id int, day int, n int, PRIMARY KEY (id, day)) PARTITION BY LIST (day);
    CREATE TABLE events_rest PARTITION OF events DEFAULT"""


class Application:
    """Statements that suit any state of the tables, since one that fails may have committed."""

    def __init__(self, database, chance):
        self.database, self.chance, self.count = database, chance, 0

    def statement(self):
        pick = self.chance.randrange
        self.count += 1
        key, other, name = pick(300), pick(300), f"c{self.count}"
        column = """(SELECT attname FROM pg_attribute WHERE attrelid = 'shifting'::regclass
            AND attnum > 1 AND NOT attisdropped ORDER BY attnum LIMIT 1)"""
        partition = """(SELECT min(inhrelid)::regclass FROM pg_inherits
            WHERE inhparent = 'events'::regclass AND inhrelid <> 'events_rest'::regclass)"""

        def on(found, template):
            return f"SELECT format('{template}', x) FROM {found} AS one(x) WHERE x NOTNULL \\gexec"

        count, late = self.count, f"late_{key % 4}"
        weighted = {
            f"UPDATE docs SET n = n + 1 WHERE id % 7 = {key % 7}": 8,
            f"""UPDATE docs SET id = {key}
                WHERE id = {other} AND NOT EXISTS (SELECT FROM docs WHERE id = {key})""": 8,
            f"""INSERT INTO docs VALUES ({key}, 0, {large(count)})
                ON CONFLICT (id) DO UPDATE SET body = excluded.body""": 8,
            f"DELETE FROM docs WHERE id = {key}": 4,
            """BEGIN; UPDATE wallets SET coins = coins + 1 WHERE id <= 250;
                SAVEPOINT s; UPDATE wallets SET coins = 99; ROLLBACK TO s;
                UPDATE wallets SET coins = coins - 1 WHERE id > 250; COMMIT""": 6,
            f"INSERT INTO shifting (id) VALUES ({key}) ON CONFLICT DO NOTHING": 8,
            on(column, f"UPDATE shifting SET %I = {key} WHERE id < {other}"): 4,
            f"ALTER TABLE shifting ADD {name} int": 1,
            f"ALTER TABLE shifting ADD {name} int DEFAULT {key}": 1,
            on(column, "ALTER TABLE shifting DROP %I"): 1,
            on(column, f"ALTER TABLE shifting RENAME %I TO {name}"): 1,
            on(column, "ALTER TABLE shifting ALTER %I TYPE numeric(12, 2)"): 1,
            "TRUNCATE shifting": 0.5,
            f"""INSERT INTO events SELECT n, {key % 5}, 0
                FROM generate_series({other}, {other + 20}) n ON CONFLICT DO NOTHING""": 6,
            f"UPDATE events SET day = {1000 + count} WHERE id = {key} AND day = {other % 5}": 4,
            f"""CREATE TABLE events_{name} (LIKE events);
                INSERT INTO events_{name} VALUES (1, -{count}, 0);
                ALTER TABLE events ATTACH PARTITION events_{name} FOR VALUES IN (-{count})""": 0.5,
            f"""CREATE TABLE events_{name} PARTITION OF events FOR VALUES IN (-{count});
                INSERT INTO events VALUES (1, -{count}, 0)""": 0.5,
            on(partition, "DROP TABLE %s"): 0.3,
            f"CREATE TABLE {late} (id int PRIMARY KEY); INSERT INTO {late} VALUES (-1)": 0.5,
            f"INSERT INTO {late} VALUES ({count})": 3,
        }
        return self.chance.choices(list(weighted), list(weighted.values()))[0]

    def run_until(self, done):
        while not done.wait(0.03):
            with contextlib.suppress(RuntimeError):
                self.database.run("\n;\n".join(self.statement() for _ in range(4)))


def pgbench(database, *flags):
    return subprocess.Popen(
        ["pgbench", *flags, database.address],
        env=environment() | {"PGPASSWORD": database.password},
        stdout=subprocess.DEVNULL,
        stderr=subprocess.DEVNULL,
    )


@contextlib.contextmanager
def traffic(database, application):
    done = threading.Event()
    thread = threading.Thread(target=application.run_until, args=(done,))
    with pgbench(database, "--no-vacuum", "--client=2", "--rate=200", "--time=3600") as load:
        thread.start()
        try:
            yield
        finally:
            done.set()
            load.terminate()
            thread.join()


@pytest.mark.slow
def test_every_table_equals_its_source(database, mirror):
    print("seed", SEED)
    chance = random.Random(SEED)
    assert pgbench(database, "--initialize", f"--scale={10 if SOAK else 1}").wait() == 0
    database.run(TABLES)
    application = Application(database, random.Random(SEED))
    flags = ["--commit-every=100ms,1M", "--memory=256M"]
    for crashes in (False, True, False, True, True):
        with traffic(database, application):
            for kill in range(KILLS // 5):
                with mirror.following(*flags) as follower:
                    time.sleep(chance.uniform(0.05, LONGEST_LIFE))
                    if kill == KILLS // 5 - 1:
                        known = len(follower.events("commit"))
                        follower.wait_until(lambda: len(follower.events("commit")) > known + 8)  # noqa: B023
                        database.server.restart(crashes=crashes)
                        mirror.catch_up(follower)
                    assert follower.process.poll() is None, follower.events()

    with mirror.following(*flags) as follower, traffic(database, application):
        mirror.catch_up(follower)
        checks = {check["table"]: check for check in mirror.report("--verify")}
    assert all(checks[f"public.{name}"]["ok"] for name in [*PGBENCH, "docs", "wallets"]), checks
    assert all(check["ok"] or check["problem"] for check in checks.values()), checks

    mirror.run()
    late = database.rows("SELECT tablename FROM pg_tables WHERE tablename LIKE 'late%'")
    tables = [
        *PGBENCH,
        "docs",
        "wallets",
        "shifting",
        "events",
        *(row["tablename"] for row in late),
    ]
    mirror.assert_equal(*tables)
    assert all(check["ok"] for check in mirror.report("--verify"))
    assert len(mirror.slots()) == 1
    for table in tables:
        weir("check", mirror.path(table))

    # Each transaction leaves the sum as it was, so a commit with part of one would not.
    timeline = json.loads(weir("timeline", mirror.path("wallets"), "--since=earliest", "--json"))
    instants = [
        entry["instant"]
        for entry in timeline
        if entry["action"] == "deltacommit" and entry["state"] == "completed"
    ]
    assert len(instants) > 10
    for instant in instants:
        assert pc.sum(mirror.rows("wallets", "--as-of", instant)["coins"]).as_py() == 0
