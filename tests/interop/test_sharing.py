"""What Hudi does to a table besides upserting, and what Weir does to Hudi's tables."""

import resource
import signal

import fastavro
import pyarrow as pa
import pyarrow.compute as pc
import pytest

from tests.interop.agreement import assert_agree
from tests.interop.judges import judged
from tests.support.command import assert_same_rows, files_under, read, run, to_stream, write

SHAPE = ["--key", "id", "--ordering-by", "ts", "--partition-by", "part"]
COMPACT_NOW = {"hoodie.compact.inline": "true", "hoodie.compact.inline.max.delta.commits": "1"}


def rows(ids, ts):
    ids = list(ids)
    return pa.table({"id": ids, "ts": [ts] * len(ids), "part": [f"p{n % 2}" for n in ids]})


def together(*parts):
    return pa.concat_tables(parts)


def test_a_metadata_table_that_spark_adds_is_kept_current(hudi, table):
    write("upsert", table, rows(range(4), 1), *SHAPE)
    hudi.write(table, rows([0], 2), {"hoodie.metadata.enable": "true"})
    write("upsert", table, rows([1], 3))
    assert (table / ".hoodie/metadata/files").is_dir()
    assert_agree(hudi, table, together(rows([0], 2), rows([1], 3), rows([2, 3], 1)))


@judged(
    [
        ("1.2.0", 9, "mor"),
        ("1.2.0", 6, "mor"),
        ("1.0.2", 8, "cow"),
        ("0.15.0", 6, "mor"),
    ],
    table_type=["mor", "cow"],
)
def test_hudi_rolls_back_a_killed_write(hudi, release, version, table_type, table):
    flags = [*SHAPE, "--table-type", table_type, "--table-version", version]
    write("upsert", table, rows(range(4000), 1), *flags)
    committed = set(files_under(table))

    def die_in_the_first_data_file():
        resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
        resource.setrlimit(resource.RLIMIT_FSIZE, (4096, 4096))

    changes = to_stream(rows(range(4000), 2))
    killed = run("upsert", table, "-", stdin=changes, preexec_fn=die_in_the_first_data_file)
    assert killed.returncode == -signal.SIGXFSZ
    left = set(files_under(table)) - committed
    assert any(".marker." in path.name for path in left)
    assert any(path.parent.name.startswith("part=") for path in left)
    assert_same_rows(read(table), rows(range(4000), 1))

    hudi.write(table, rows([0], 3))
    # Version 6 undoes a log by a rollback block, and Hudi leaves the heartbeat to us.
    kept = [p for p in left if p.exists() and not (version == 6 and ".log." in p.name)]
    assert [p.parent.name for p in kept] == [".heartbeat"]
    write("upsert", table, rows([1], 4))
    assert not kept[0].exists()
    assert run("clean", table).returncode == 0
    assert_agree(hudi, table, together(rows([0], 3), rows([1], 4), rows(range(2, 4000), 1)))


def test_a_version_6_log_of_hudis_is_not_taken_for_ours(hudi, table):
    """Hudi 1.x names it after the log before, which tells of another commit."""
    write("upsert", table, rows(range(4), 1), *SHAPE, "--table-version", 6)
    ours = write("upsert", table, rows([0], 2))
    hudi.write(table, rows([0], 3))
    tokens = [path.name.rsplit("_", 1)[1] for path in table.glob("part=p0/.*.log.*[0-9]")]
    assert tokens == [tokens[0]] * 2
    assert run("check", table).returncode == 0
    assert run("savepoint", "create", table, ours["instant"]).returncode == 0
    assert run("restore", table, "--yes").returncode == 0
    assert len(list(table.glob("part=p0/.*.log.*[0-9]"))) == 1
    assert_agree(hudi, table, together(rows([0], 2), rows([1, 2, 3], 1)))


def test_hudi_compacts_our_logs(hudi, release, version, table):
    tiny_logs = ["--set", "hoodie.logfile.data.block.max.size=2K"]
    tiny_logs += ["--set", "hoodie.logfile.max.size=8K"]
    write("upsert", table, rows(range(400), 1), *SHAPE, "--table-version", version)
    assert write("upsert", table, rows(range(300), 2), *tiny_logs)["files_written"] > 2
    write("delete", table, rows(range(100), 2), *tiny_logs)
    assert_agree(hudi, table, together(rows(range(100, 300), 2), rows(range(300, 400), 1)))

    hudi.write(table, rows([399], 3), COMPACT_NOW)
    expected = together(rows(range(100, 300), 2), rows(range(300, 399), 1), rows([399], 3))
    assert_same_rows(hudi.read(table, {"hoodie.datasource.query.type": "read_optimized"}), expected)
    write("upsert", table, rows([0, 100], 4))
    expected = together(rows([0, 100], 4), expected.filter(pc.field("id") != 100))
    assert_agree(hudi, table, expected)


def test_a_key_deleted_before_a_pending_compaction_comes_back_once(hudi, release, version, table):
    write("upsert", table, rows(range(4), 1), *SHAPE, "--table-version", version)
    write("delete", table, rows([0], 1))
    schedule = {"hoodie.compact.schedule.inline": "true", "hoodie.compact.inline": "false"}
    hudi.write(table, rows([1], 2), COMPACT_NOW | schedule)
    assert list(table.rglob("*.compaction.requested"))

    assert write("upsert", table, rows([0, 2], 3))["inserted"] == 1
    assert_agree(hudi, table, together(rows([0, 2], 3), rows([1], 2), rows([3], 1)))

    hudi.write(table, rows([3], 4), COMPACT_NOW)
    assert list(table.rglob("*.commit"))
    hudi.write(table, rows([0], 5))
    assert write("upsert", table, rows([0], 6))["updated"] == 1
    assert_agree(hudi, table, together(rows([0], 6), rows([1], 2), rows([2], 3), rows([3], 4)))


@judged(
    [
        ("1.2.0", 9, "COPY_ON_WRITE"),
        ("1.2.0", 6, "MERGE_ON_READ"),
        ("1.0.2", 8, "MERGE_ON_READ"),
        ("0.15.0", 6, "COPY_ON_WRITE"),
    ],
    table_type=["MERGE_ON_READ", "COPY_ON_WRITE"],
)
def test_weir_writes_to_a_table_that_hudi_made(hudi, release, version, table_type, table):
    options = {
        "hoodie.datasource.write.table.type": table_type,
        "hoodie.datasource.write.recordkey.field": "id",
        "hoodie.datasource.write.partitionpath.field": "part",
        "hoodie.datasource.write.precombine.field": "ts",
        "hoodie.write.table.version": str(version),
    }
    hudi.write(table, rows(range(6), 1), options)
    report = write("upsert", table, rows([0, 1, 6], 2), "--other-writers", "none")
    assert (report["inserted"], report["updated"]) == (1, 2)
    write("delete", table, pa.table({"id": [2]}))
    hudi.write(table, rows([3, 6], 3), options)
    assert_agree(hudi, table, together(rows([0, 1], 2), rows([3, 6], 3), rows([4, 5], 1)))


@pytest.mark.parametrize("table_type", ["mor", "cow"])
def test_an_incremental_query_sees_only_the_change(hudi, table_type, table):
    first = write("upsert", table, rows(range(6), 1), *SHAPE, "--table-type", table_type)
    write("upsert", table, rows([0, 7], 2))
    options = {
        "hoodie.datasource.query.type": "incremental",
        "hoodie.datasource.read.begin.instanttime": first["completion_time"],
    }
    assert_same_rows(hudi.read(table, options), rows([0, 7], 2))


def test_a_file_group_can_be_emptied(hudi, release, version, table):
    write(
        "upsert",
        table,
        rows(range(4), 1),
        *SHAPE,
        "--table-type",
        "cow",
        "--table-version",
        version,
    )
    write("delete", table, rows([0, 2], 1))
    assert_agree(hudi, table, rows([1, 3], 1))
    hudi.write(table, rows([0], 2), {"hoodie.index.type": "BLOOM"})
    assert_agree(hudi, table, together(rows([0], 2), rows([1, 3], 1)))


def test_commit_metadata_is_plain_avro(table):
    write("upsert", table, rows(range(4), 1), *SHAPE)
    [commit] = table.glob(".hoodie/timeline/*.deltacommit")
    with commit.open("rb") as file:
        [record] = fastavro.reader(file)
    stats = [
        stat for of_partition in record["partitionToWriteStats"].values() for stat in of_partition
    ]
    sizes = {
        str(path.relative_to(table)): path.stat().st_size for path in table.glob("*/*.parquet")
    }
    assert {stat["path"]: stat["fileSizeInBytes"] for stat in stats} == sizes
    assert [(stat["numWrites"], stat["prevCommit"]) for stat in stats] == [(2, "null")] * 2
