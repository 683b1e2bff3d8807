"""Weir and Spark share a table that has a metadata table."""

import json
import shutil

import pyarrow as pa

from tests.interop.owned import (
    ALONE,
    MOR,
    NO_SERVICES,
    WITH_METADATA,
    Owned,
    assert_refused,
    each_release,
    one_release,
)
from tests.interop.spark_tables import COMPACT
from tests.support.command import assert_same_rows, read, run, to_stream, weir, write

SHORT_PAST = {
    "hoodie.cleaner.commits.retained": "1",
    "hoodie.keep.min.commits": "2",
    "hoodie.keep.max.commits": "3",
    "hoodie.metadata.compact.max.delta.commits": "2",
}
SHORT_FLAGS = [f"--set={key}={value}" for key, value in SHORT_PAST.items()]
CLUSTER = {"hoodie.clustering.inline": "true", "hoodie.clustering.inline.max.commits": "1"}
OFF = ["--services", "off"]


@each_release
def test_taking_turns(hudi, release, table_type, table):
    owned = Owned(hudi, table, table_type)
    is_mor = table_type == MOR

    def weir_upserts():
        had_statistics = owned.partitions() != ["files"]
        assert had_statistics == (release != "0.15.0")
        done = run("upsert", table, "-", *ALONE, stdin=to_stream(owned.next_rows([0, 1, 12, 100])))
        assert (done.returncode, b"unlisted column_stats" in done.stderr) == (0, had_statistics)
        assert owned.partitions() == ["files"]

    def spark_deletes_and_plans_a_compaction():
        plan = {"hoodie.compact.schedule.inline": "true", "hoodie.compact.inline": "false"}
        owned.spark_deletes([0, 2], COMPACT | plan if is_mor else {})
        assert ("column_stats" in owned.partitions()) == (release != "0.15.0")
        assert bool(owned.instants("*.compaction.requested")) == is_mor

    def weir_deletes_and_compacts():
        write("delete", table, owned.deletes([1, 3]))
        owned.serve("compact")
        assert len(owned.instants("*.commit")) >= 2

    def spark_rolls_weir_back():
        owned.die_before_commit(lambda: owned.upsert([4, 200], *OFF))
        owned.spark_upserts([5, 101], COMPACT if is_mor else {})
        assert len(owned.instants("*.rollback")) == 1

    def weir_rolls_spark_back():
        owned.die_before_commit(lambda: owned.spark_upserts([6, 300], NO_SERVICES))
        owned.upsert([7, 13], "--set=hoodie.parquet.small.file.limit=0", *OFF)
        assert len(owned.instants("*.rollback")) == 2

    def weir_clusters_cleans_and_archives():
        assert owned.serve("cluster")["file_groups"] > 1
        owned.upsert([8], *OFF)
        assert owned.serve("clean", *SHORT_FLAGS)["files_deleted"] > 0
        assert (
            owned.serve("archive", *SHORT_FLAGS, "--set=hoodie.compact.inline=false")["instants"]
            > 0
        )
        assert owned.instants("*.commit", in_metadata=True)
        owned.assert_lists_just_the_files()

    def spark_clusters_cleans_and_archives():
        for number in (9, 10, 11):
            owned.upsert([number], *OFF)
        oldest = owned.instants("*commit")[0]
        owned.spark_upserts([14, 102], SHORT_PAST | CLUSTER)
        owned.spark_upserts([15], SHORT_PAST | (COMPACT if is_mor else {}))
        assert not oldest.exists()

    for step in [
        weir_upserts,
        spark_deletes_and_plans_a_compaction,
        weir_deletes_and_compacts,
        spark_rolls_weir_back,
        weir_rolls_spark_back,
        weir_clusters_cleans_and_archives,
        spark_clusters_cleans_and_archives,
        lambda: owned.upsert([14, 16, 100], *SHORT_FLAGS),
    ]:
        step()
        owned.assert_agree()


@one_release
def test_a_table_that_only_weir_writes_stays_healthy(hudi, release, table_type, table):
    owned = Owned(hudi, table, table_type)
    weir("config", table, "weir.other.writers=none", "hoodie.cleaner.commits.retained=10")
    for number in range(90):
        owned.upsert([number % 12, 20 + number])
    assert len(owned.instants("*commit")) <= 31
    assert len(owned.instants("*commit", in_metadata=True)) <= 70
    assert len(list(table.glob(".hoodie/metadata/files/*.hfile"))) == 3
    assert len(list(table.glob(".hoodie/metadata/files/.files*"))) <= 32
    assert hudi.archived(table / ".hoodie/metadata")
    # Before 1.1, Hudi also has HBase's reader.
    owned.assert_agree({"_hoodie.hfile.use.native.reader": "false"})
    owned.assert_lists_just_the_files()
    owned.spark_upserts([0, 400], SHORT_PAST)
    owned.assert_agree()


@one_release
def test_overwrites_restores_and_purges_are_listed(hudi, release, table_type, table):
    owned = Owned(hudi, table, table_type)
    weir("savepoint", "create", table, *ALONE)
    saved = dict(owned.model)
    for number in range(4):
        owned.upsert([number, 100 + number], *SHORT_FLAGS)
    assert owned.instants("*.commit", in_metadata=True)
    owned.serve("restore")
    owned.model = saved
    owned.assert_agree()
    owned.assert_lists_just_the_files()

    weir("savepoint", "drop", table, owned.instants("*.savepoint")[0].name[:17], "--yes")
    owned.model = {}
    write("overwrite", table, owned.next_rows([1, 200]), "--scope", "table")
    assert owned.serve("purge")["files_deleted"] == 3
    owned.assert_lists_just_the_files()
    owned.spark_upserts([1, 2])
    owned.assert_agree()


@one_release
def test_spark_finishes_what_weir_left_in_the_metadata_table(hudi, release, table_type, table):
    owned = Owned(hudi, table, table_type)
    for number in range(2):
        owned.upsert([number], *ALONE, *OFF)
    owned.die_before_commit(lambda: owned.upsert([2, 200], *OFF, *SHORT_FLAGS), in_metadata=True)
    [compaction] = owned.instants("*.commit", in_metadata=True)
    compaction.unlink()
    owned.assert_agree()
    owned.spark_upserts([3])
    assert compaction.name[:17] in [path.name[:17] for path in owned.instants("*.commit", True)]
    owned.assert_agree()


def test_an_index_that_spark_turns_on_is_not_bypassed(hudi, table):
    owned = Owned(hudi, table, MOR)
    owned.upsert([0], *ALONE)
    owned.spark_upserts([1], {"hoodie.metadata.record.index.enable": "true"})
    hudi.sql(
        "SET hoodie.metadata.enable = true",
        "SET hoodie.metadata.record.index.enable = true",
        "SET hoodie.write.lock.provider"
        " = org.apache.hudi.client.transaction.lock.InProcessLockProvider",
        "DROP TABLE IF EXISTS t",
        f"CREATE TABLE t USING hudi LOCATION '{table}'",
        "CREATE INDEX by_ts ON t (ts)",
        "CREATE INDEX by_upper ON t USING column_stats(part) OPTIONS(expr='upper')",
    )
    indexes = "expr_index_by_upper, record_index, secondary_index_by_ts"
    stream = to_stream(owned.rows({0: 99}))
    assert_refused(table, "upsert", table, "-", stdin=stream, saying=indexes)
    assert_refused(table, "compact", table, saying="`weir metadata drop`")
    assert_refused(table, "metadata", "drop", table, saying="rebuilds it from every key")

    copy = shutil.copytree(table, table.with_name("copy"))
    weir("metadata", "drop", copy, "--yes")
    moved = write("upsert", copy, pa.table({"id": [0], "ts": [99], "part": ["elsewhere"]}))
    assert (moved["inserted"], moved["updated"]) == (0, 1)

    for flags, left in [(["--keep-files"], ["files"]), ([], [""])]:
        weir("metadata", "drop", table, "--yes", *flags)
        assert owned.partitions() == left
        owned.upsert([2, 20 + owned.clock])
        owned.spark_upserts([2, 3])
        assert owned.partitions() == ["column_stats", "files", "partition_stats"]
        owned.assert_agree()


def test_on_s3_it_is_kept_and_plans_the_reads_that_it_makes_cheaper(
    hudi, table, minio, s3, tmp_path
):
    owned = Owned(hudi, table, MOR)
    owned.upsert(range(100, 30_000, 100), *ALONE)
    uri = minio.upload(table, "owned")
    for number in range(3):
        write("upsert", uri, owned.next_rows([number, 40_000 + number]), *SHORT_FLAGS)

    def plan(where):
        s3.forget()
        slices = json.loads(weir("files", uri, "--json", "--where", where))
        return slices, len(s3.requests), any("/metadata/" in r.key for r in s3.requests)

    whole, few_requests, used_metadata = plan("TRUE")
    assert not used_metadata
    assert not plan("part = 'p1'")[2]
    some, requests, used_metadata = plan("part > 'p0'")
    assert used_metadata
    assert some == [each for each in whole if each["partition"] > "p0"]
    assert len(some) > 300
    assert requests < few_requests + 10

    owned.table = tmp_path / "copy/t"
    minio.download("owned", owned.table)
    assert_same_rows(
        hudi.read(owned.table, WITH_METADATA, "id < 12 OR id >= 40000"),
        read(uri, "--where", "id < 12 OR id >= 40000"),
    )

    newest = max(
        owned.table.glob(".hoodie/metadata/files/*.hfile"), key=lambda path: path.name[-23:]
    )
    minio.put(f"owned/{newest.relative_to(owned.table)}", newest.read_bytes()[::-1])
    assert plan("part > 'p0'")[0] == some
