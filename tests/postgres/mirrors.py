"""Runs `weir mirror`, and compares its tables with what psql gives."""

import contextlib
import io
import json
import signal
import subprocess
import tempfile
import time

import pyarrow.csv

from tests.support.command import WEIR, assert_same_rows, read, run, weir


def wait_until(is_so, what=""):
    deadline = time.monotonic() + 120
    while not (found := is_so()):
        assert time.monotonic() < deadline, f"it never happened: {what}"
        time.sleep(0.02)
    return found


class Follower:
    def __init__(self, process, log):
        self.process = process
        self._log = log

    def events(self, kind=None):
        with open(self._log.name) as lines:
            events = [json.loads(line) for line in lines if line.endswith("\n")]
        return [event for event in events if kind in (None, event["event"])]

    def wait_until(self, is_so):
        def is_so_while_running():
            assert self.process.poll() is None, self.events()
            return is_so()

        return wait_until(is_so_while_running, self._log.name)

    def stop(self):
        self.process.send_signal(signal.SIGTERM)
        return self.process.wait(timeout=60)


class Mirror:
    def __init__(self, database, root):
        self.database = database
        self.root = root
        self.arguments = ["mirror", database.address, str(root)]
        self.remarks = ""

    def path(self, table):
        return f"{self.root}/{table.replace('.', '/') if '.' in table else 'public/' + table}"

    def run(self, *flags):
        """Returns the reports of its commits."""
        done = run(*self.arguments, "--json", *flags)
        self.remarks = done.stderr.decode()
        assert done.returncode == 0, self.remarks
        return [json.loads(line) for line in done.stdout.splitlines()]

    def copies(self, *flags):
        """Runs it, and returns the tables that it has read rows from."""
        return {commit["table"] for commit in self.run(*flags) if commit["is_copy"]}

    def refusal(self, *flags, code=2):
        done = run(*self.arguments, *flags)
        assert done.returncode == code, done.stderr.decode()
        return done.stderr.decode()

    def report(self, flag):
        return json.loads(run(*self.arguments, flag, "--json").stdout or "null")

    @contextlib.contextmanager
    def following(self, *flags):
        """At the end it is killed, unless it has been stopped."""
        every = [] if any("--commit-every" in flag for flag in flags) else ["--commit-every=100ms"]
        command = [WEIR, *self.arguments, "--follow", *every, *flags]
        with (
            tempfile.NamedTemporaryFile() as log,
            subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=log) as process,
        ):
            try:
                yield Follower(process, log)
            finally:
                process.kill()

    def has_all_before(self, lsn):
        status = self.report("--status")
        if not status or any(table["state"] == "copying" for table in status["tables"]):
            return False
        return self.database.run(f"SELECT '{status['position']}'::pg_lsn >= '{lsn}'") == "t\n"

    def catch_up(self, follower):
        """Waits until the follower has all that has been committed."""
        lsn = self.database.run("SELECT pg_logical_emit_message(true, 'test', '')").strip()
        follower.wait_until(lambda: self.has_all_before(lsn))

    def rows(self, table, *flags):
        return read(self.path(table), *flags)

    def first_instant(self, table):
        return json.loads(weir("timeline", self.path(table), "--json"))[0]["instant"]

    def assert_equal(self, *tables):
        """For columns whose types pyarrow can read from CSV."""
        for table in tables:
            found = self.rows(table)
            text = self.database.run(f"COPY (TABLE {table}) TO STDOUT (FORMAT csv, HEADER)")
            expected = pyarrow.csv.read_csv(
                io.BytesIO(text.encode()),
                read_options=pyarrow.csv.ReadOptions(block_size=len(text.encode()) + 1),
                parse_options=pyarrow.csv.ParseOptions(newlines_in_values=True),
                convert_options=pyarrow.csv.ConvertOptions(
                    column_types=found.schema,
                    true_values=["t"],
                    false_values=["f"],
                    null_values=[""],
                    strings_can_be_null=True,
                    quoted_strings_can_be_null=False,
                ),
            )
            assert found.column_names == expected.column_names, table
            assert_same_rows(found, expected)

    def slots(self):
        return self.database.rows(
            "SELECT * FROM pg_replication_slots WHERE database = current_database()"
        )

    def published(self):
        rows = self.database.rows("SELECT tablename FROM pg_publication_tables")
        return {row["tablename"] for row in rows}


# With the storage below, a value of this is kept apart from its row, and updates leave it out.
def large(seed):
    return f"repeat(md5(({seed})::text), 100)"


def with_large_values(table, columns="", key="id int PRIMARY KEY"):
    return f"CREATE TABLE {table} ({key}, n int, body text STORAGE EXTERNAL{columns})"
