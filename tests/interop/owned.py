"""A table that Spark has created on its defaults, and so with a metadata table."""

import json

import pyarrow as pa
import pyarrow.compute as pc
import pytest

from tests.interop.spark_tables import DELETE, WRITE
from tests.support.command import SOAK, assert_same_rows, files_under, read, run, weir, write

MOR, COW = "MERGE_ON_READ", "COPY_ON_WRITE"
RELEASES = ["0.15.0", "1.0.2", "1.2.0"]
USUAL = [("0.15.0", MOR), ("1.0.2", MOR), ("1.2.0", COW)]
ALL = [(release, kind) for release in RELEASES for kind in (MOR, COW)]
each_release = pytest.mark.parametrize(("release", "table_type"), ALL if SOAK else USUAL)
one_release = pytest.mark.parametrize(("release", "table_type"), ALL if SOAK else [("1.2.0", MOR)])

# A table that is empty or copied does not show the zone of Spark's JVM.
ALONE = ["--other-writers", "none", "--set=weir.spark.timezone=UTC"]
# An empty one does not show whether it has buckets either.
USUAL_INDEX = "--set=hoodie.index.type=SIMPLE"
WITH_METADATA = {"hoodie.metadata.enable": "true"}
NO_SERVICES = {"hoodie.table.services.enabled": "false", "hoodie.clean.automatic": "false"}


def properties(table):
    lines = (table / ".hoodie/hoodie.properties").read_text().splitlines()
    return dict(line.split("=", 1) for line in lines if not line.startswith("#"))


def contents(table):
    return {path: path.read_bytes() for path in files_under(table)}


def assert_refused(table, *command, stdin=b"", saying):
    before = contents(table)
    refusal = run(*command, stdin=stdin)
    assert refusal.returncode in (1, 2)
    assert saying in refusal.stderr.decode()
    assert contents(table) == before


class Owned:
    """Also knows the ordering value that each id must have."""

    def __init__(self, hudi, table, table_type, options=None):
        self.hudi, self.table, self.model, self.clock = hudi, table, {}, 0
        self.options = {
            WRITE + "table.type": table_type,
            WRITE + "recordkey.field": "id",
            WRITE + "partitionpath.field": "part",
            WRITE + "precombine.field": "ts",
        } | (options or {})
        self.spark_upserts(range(12))
        self.version = int(properties(table)["hoodie.table.version"])
        assert "files" in self.partitions()

    @staticmethod
    def rows(model):
        parts = [f"p{n % 3}" if n < 100 else f"é{n // 100}" for n in model]
        return pa.table({"id": list(model), "ts": list(model.values()), "part": parts})

    def next_rows(self, ids):
        self.clock += 1
        values = dict.fromkeys(ids, self.clock)
        self.model |= values
        return self.rows(values)

    def deletes(self, ids):
        rows = self.next_rows(ids)
        for number in ids:
            del self.model[number]
        return rows

    def spark_upserts(self, ids, options=None):
        self.hudi.write_on_defaults(self.table, self.next_rows(ids), self.options | (options or {}))

    def spark_deletes(self, ids, options=None):
        self.hudi.write_on_defaults(
            self.table, self.deletes(ids), self.options | DELETE | (options or {})
        )

    def upsert(self, ids, *flags):
        return write("upsert", self.table, self.next_rows(ids), *flags)

    def serve(self, service, *flags):
        return json.loads(weir(service, self.table, "--json", "--yes", *flags))

    def partitions(self):
        return properties(self.table)["hoodie.table.metadata.partitions"].split(",")

    def instants(self, pattern, in_metadata=False):
        root = self.table / ".hoodie/metadata" if in_metadata else self.table
        folder = root / (".hoodie" if self.version == 6 else ".hoodie/timeline")
        return sorted(folder.glob("[0-9]" + pattern))

    def die_before_commit(self, write, in_metadata=False):
        """Leaves what `write` would if it were killed just before its commit, or the one before."""
        model, before = dict(self.model), set(files_under(self.table))
        write()
        self.model = model
        commit = self.instants("*commit")[-1]
        instant = commit.name[:17]
        for path in [
            commit,
            *(self.instants(instant[1:] + "*commit", True) if in_metadata else []),
        ]:
            path.unlink()
            path.with_name(f".{path.name}.crc").unlink(missing_ok=True)
        for path in set(self.data_files()) - before:
            kind = "APPEND" if self.version == 6 and ".log." in path.name else "CREATE"
            marker = self.table / ".hoodie/.temp" / instant / path.relative_to(self.table)
            marker.parent.mkdir(parents=True, exist_ok=True)
            marker.with_name(f"{path.name}.marker.{kind}").touch()

    def data_files(self):
        found = [*self.table.glob("*/*.parquet"), *self.table.glob("*/.*.log.*")]
        return [path for path in found if path.suffix != ".crc"]

    def assert_agree(self, options=None):
        ours = read(self.table, "--meta")
        assert_same_rows(ours, self.rows(self.model))
        assert_same_rows(self.hudi.read(self.table, WITH_METADATA | (options or {})), ours)
        assert_same_rows(self.hudi.read(self.table, {"hoodie.metadata.enable": "false"}), ours)
        # Statistics from before the last write would skip its files.
        newest = max(self.model.values())
        skipping = WITH_METADATA | {"hoodie.enable.data.skipping": "true"}
        found = self.hudi.read(self.table, skipping, where=f"ts >= {newest}")
        assert_same_rows(found, ours.filter(pc.field("ts") >= newest))
        assert json.loads(run("check", self.table, "--json").stdout)["faults"] == []
        assert int(properties(self.table)["hoodie.table.version"]) == self.version

    def assert_lists_just_the_files(self):
        records = self.hudi.read(self.table / ".hoodie/metadata", where="type = 2")
        listed = {
            self.table / record["key"] / name: file["size"]
            for record in records.to_pylist()
            for name, file in record["filesystemMetadata"]
            if not file["isDeleted"]
        }
        stored = {path: path.stat().st_size for path in self.data_files()}
        assert listed == stored
