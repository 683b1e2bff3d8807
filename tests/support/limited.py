"""Runs `weir` with a memory limit, and checks that the limit holds."""

import json
import subprocess
import tempfile

import duckdb
import pyarrow as pa

from tests.support.command import SOAK, WEIR
from tests.support.scratch import assert_on_disk
from tools.cgroup import memory_cgroup

MIB = 1 << 20


class Limited:
    """Peak RSS, as the kernel reports it, must stay under `--memory`.

    Where it can, the command also runs in a cgroup of that size. The soak insists on that.
    """

    def __init__(self, mebibytes, threads):
        self.limit = mebibytes * MIB
        self.flags = ["--memory", f"{mebibytes}M", "--threads", str(threads), "--json", "--quiet"]

    def run(self, *arguments, consume=lambda out: out.read()):
        """Returns the exit code, what `consume` makes of standard output, and standard error."""
        assert_on_disk()
        with memory_cgroup(self.limit, required=SOAK) as prefix, tempfile.TemporaryFile() as errors:
            command = [*prefix, WEIR, *map(str, arguments), *self.flags]
            with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=errors) as weir:
                try:
                    output = consume(weir.stdout)
                except (pa.ArrowException, duckdb.Error, OSError):
                    weir.stdout.close()
                    if weir.wait() == 0:
                        raise
                    output = None
            errors.seek(0)
            return weir.returncode, output, errors.read().decode()

    def report(self, *arguments):
        """For a command whose report goes to standard output."""
        code, output, errors = self.run(*arguments)
        assert code == 0, errors
        return self._checked(arguments[0], output)

    def fingerprint(self, table):
        """Of the table's rows, which are never all in memory."""
        code, found, errors = self.run(
            "read", table, "--format", "arrow", consume=lambda o: fingerprint(pa.ipc.open_stream(o))
        )
        assert code == 0, errors
        self._checked("read", errors)
        return found

    def _checked(self, command, text):
        report = json.loads(text)
        print(command, report)
        assert 0 < report["peak_memory_bytes"] < self.limit
        return report


def fingerprint(reader):
    """The count and an order-free hash of a stream of batches, by DuckDB."""
    connection = duckdb.connect()
    count = total = 0
    waiting = []

    def add():
        rows = pa.Table.from_batches(waiting, reader.schema)
        waiting.clear()
        connection.register("rows", rows)
        query = "SELECT count(*), coalesce(sum(hash(*COLUMNS(*))), 0) FROM rows"
        return connection.sql(query).fetchall()[0]

    for batch in reader:
        waiting.append(batch)
        if len(waiting) >= 16:
            more, their_total = add()
            count, total = count + more, total + their_total
    more, their_total = add()
    return count + more, total + their_total
