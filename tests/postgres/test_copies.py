"""The first copy of a table: in parts, from one snapshot, and on from where a kill has left it."""

import fcntl
import os
import subprocess

import pytest

from tests.postgres.mirrors import large, with_large_values
from tests.support.command import WEIR

ROWS = 2000
DOCS = f"""{with_large_values("docs")} WITH (fillfactor = 10, autovacuum_enabled = false);
    INSERT INTO docs SELECT n, 0, CASE WHEN n % 50 = 0 THEN {large("n")} END
    FROM generate_series(1, {ROWS}) n"""
SMALL_PARTS = "--commit-every=64K"


class Copying:
    """A mirror that stands still after a few parts, since nobody reads its reports."""

    def __init__(self, mirror):
        self._reports, end = os.pipe()
        fcntl.fcntl(end, fcntl.F_SETPIPE_SZ, 4096)
        self.process = subprocess.Popen(
            [WEIR, *mirror.arguments, "--json", SMALL_PARTS], stdout=end
        )
        os.close(end)
        assert os.read(self._reports, 1)

    def finish(self):
        with open(self._reports, "rb") as reports:
            reports.read()
        return self.process.wait()

    def kill(self):
        self.process.kill()
        self.finish()


def test_it_resumes_and_reads_only_the_rest_and_what_has_changed(database, mirror):
    database.run(DOCS)
    for step in range(2):
        Copying(mirror).kill()
        # The vacuum lets new rows onto pages that have been copied.
        database.run(f"""
            DELETE FROM docs WHERE id % 100 = {step + 1}; VACUUM docs;
            UPDATE docs SET n = n + 1 WHERE id % 100 = {50 * step};
            UPDATE docs SET id = -id WHERE id % 100 = {step + 7};
            INSERT INTO docs SELECT n, 0, NULL
            FROM generate_series({ROWS + 1 + 9 * step}, {ROWS + 5 + 9 * step}) n;
            ALTER TABLE docs ADD more_{step} int""")
    had = mirror.rows("docs").num_rows
    assert ROWS // 10 < had < ROWS
    assert mirror.report("--status")["tables"][0]["state"] == "copying"
    commits = mirror.run(SMALL_PARTS)
    mirror.assert_equal("docs")
    assert "copied again" not in mirror.remarks
    assert sum(commit["write"]["input_rows"] for commit in commits) < ROWS - had + 300


@pytest.mark.parametrize(
    "change",
    [
        "DELETE FROM docs WHERE id < 500; VACUUM FULL docs",
        "TRUNCATE docs; INSERT INTO docs VALUES (5)",
        "ALTER TABLE docs DROP n",
        f"UPDATE docs SET id = 0 WHERE id = 50; INSERT INTO docs VALUES (50, 0, {large(0)})",
    ],
    ids=["rewritten", "truncated", "altered", "moved"],
)
@pytest.mark.parametrize("is_killed", [True, False])
def test_a_table_that_changes_during_its_copy(database, mirror, change, is_killed):
    database.run(DOCS)
    copying = Copying(mirror)
    if is_killed:
        copying.kill()
    # It holds no lock while it writes a part.
    database.run(change)
    if not is_killed:
        assert copying.finish() == 0
    mirror.run()
    mirror.assert_equal("docs")


def test_all_tables_are_of_one_snapshot_and_an_open_transaction_is_not_lost(database, mirror):
    database.run(f"{DOCS}; CREATE TABLE later (id int PRIMARY KEY); INSERT INTO later VALUES (1)")
    copying = Copying(mirror)
    database.run(f"UPDATE docs SET n = 1 WHERE id IN (1, {ROWS}); INSERT INTO later VALUES (2)")
    assert copying.finish() == 0
    assert mirror.rows("later", "--as-of", mirror.first_instant("later")).num_rows == 1

    # It has written to the table before that joins the publication, and commits afterwards.
    database.run("CREATE TABLE fresh (id int PRIMARY KEY)")
    commit = database.begin("INSERT INTO fresh VALUES (1)")
    with mirror.following() as follower:
        follower.wait_until(lambda: len(mirror.slots()) == 2)
        database.run("INSERT INTO later VALUES (3)")
        follower.wait_until(lambda: mirror.rows("later").num_rows == 3)
        commit()
        mirror.catch_up(follower)
    mirror.assert_equal("docs", "later", "fresh")
