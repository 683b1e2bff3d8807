"""One database of a real metastore, as a test sees it and as the command reaches it."""

import json

import pyarrow as pa

from tests.support.command import run, write
from tools.thrift_wire import Client, RemoteError, Short

SYNC = "hoodie.datasource.hive_sync."
TOUCH = ["--set", "hoodie.meta.sync.touch.partitions.enabled=true"]
TIME = "last_commit_time_sync"
COW = ["--table-type", "cow"]
# The fields of Hive's structs.
COLUMNS, LOCATION, SERDE = 1, 2, 7
STORAGE, KEYS, PARAMETERS, TYPE = 7, 8, 9, 12
PART_STORAGE, PART_PARAMETERS = 6, 7


def settings(**values):
    """Flags for options of the sync. Two underscores stand for a dot."""
    return [f"--set={SYNC}{key.replace('__', '.')}={value}" for key, value in values.items()]


def rows(parts, **more):
    parts = list(parts)
    columns = {"id": [1] * len(parts), "p": pa.array(parts, pa.string())}
    return pa.table(columns | {name: [value] * len(parts) for name, value in more.items()})


def load(table, parts, *flags):
    return write("upsert", table, rows(parts), "--key", "id", "--partition-by", "p", *flags)


class Catalog:
    def __init__(self, metastore_port, database, proxy, url, flags=()):
        self.hive = Client(metastore_port)
        self.database = database
        self.proxy = proxy
        self.url = url
        self.flags = ["--catalog", url, "--database", database, *flags]

    def try_sync(self, table, *flags):
        return run("sync", table, *self.flags, *flags)

    def sync(self, table, *flags):
        """Returns what it reports of the last table."""
        done = self.try_sync(table, "--json", *flags)
        assert done.returncode == 0, done.stderr.decode()
        return json.loads(done.stdout)["synced"][-1]

    def refusal(self, table, *flags):
        done = self.try_sync(table, *flags)
        assert done.returncode != 0
        return done.stderr.decode()

    def names(self):
        try:
            return sorted(self.hive.call("get_all_tables", self.database))
        except RemoteError:
            return []

    def table(self, name="t"):
        return self.hive.call("get_table_req", {1: self.database, 2: name})[1]

    def change_table(self, change, name="t"):
        table = self.table(name)
        change(table)
        # Those that cannot be sent back without knowing their types.
        for field in (13, 19, 22, 25):
            table.pop(field, None)
        table[STORAGE].pop(11, None)
        self.hive.call("alter_table", self.database, name, table)

    def columns(self, name="t"):
        return {column[1]: column[2] for column in self.table(name)[STORAGE][COLUMNS][5:]}

    def partitions(self, name="t"):
        found = self.hive.call("get_partitions", self.database, name, Short(-1))
        return {part[1][0] if len(part[1]) == 1 else tuple(part[1]): part for part in found}

    def locations(self, name="t"):
        return {
            values: part[PART_STORAGE][LOCATION].removeprefix("file:")
            for values, part in self.partitions(name).items()
        }

    def change_partition(self, value, change, name="t"):
        partition = self.partitions(name)[value]
        change(partition)
        partition.pop(10, None)
        partition[PART_STORAGE].pop(11, None)
        self.hive.call("alter_partition", self.database, name, partition)

    def drop_partition(self, value, name="t"):
        self.hive.call("drop_partition", self.database, name, [value], False)
