"""What the timeline vouches for is read, or the command fails; and what is no damage is read."""

import json
import shutil
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from tests.support.command import read, run, to_stream, weir, write
from tests.support.covering import covering
from tests.support.damage import edit_commits, flip, footer_start

SHAPE = ["--key=id", "--ordering-by=ts", "--partition-by=part"]
ARCHIVING = [
    "--set=hoodie.compact.inline=false",
    "--set=hoodie.clean.automatic=false",
    "--set=hoodie.keep.min.commits=2",
    "--set=hoodie.keep.max.commits=3",
]
INVENTORY = Path("t/.hoodie/weir/inventory/v1")


def rows(ids, ts):
    ids = list(ids)
    return pa.table(
        {
            "id": [f"key{n}" for n in ids],
            "ts": [ts] * len(ids),
            "part": ["ab"[n % 2] for n in ids],
            "v": [f"value{ts}"] * len(ids),
        }
    )


def versions(*flags, table="t"):
    return sorted((int(row["id"][3:]), row["ts"]) for row in read(table, *flags).to_pylist())


def assert_fails(words, *arguments, stdin=b""):
    done = run(*arguments, stdin=stdin)
    assert done.returncode == 1
    assert words in (done.stdout + done.stderr).decode()


def assert_all_fail(words):
    assert_fails(words, "read", "t")
    assert_fails(words, "read", "t", "--where", "id = 'key0' AND part = 'a'")
    assert_fails(words, "upsert", "t", "-", stdin=to_stream(rows([0], 99)))
    assert_fails(words, "check", "t")


def archive_what_there_is():
    for ts in range(10, 14):
        write("upsert", "t", rows([1], ts))


@pytest.mark.sampled(1)
@covering(
    ("kind", "lost", "is_archived", "version"),
    [("mor", ".*.log.*"), ("mor", "*.parquet"), ("cow", "*.parquet")],
    [False, True],
    [6, 8],
    usual=[
        ("mor", ".*.log.*", False, 8),
        ("mor", ".*.log.*", True, 6),
        ("mor", ".*.log.*", True, 8),
        ("mor", "*.parquet", False, 6),
        ("mor", "*.parquet", True, 8),
        ("cow", "*.parquet", False, 8),
        ("cow", "*.parquet", True, 6),
    ],
)
def test_a_lost_file_stops_all_that_need_it(kind, lost, is_archived, version):
    flags = [f"--table-type={kind}", f"--table-version={version}"]
    write("upsert", "t", rows(range(4), 1), *SHAPE, *ARCHIVING, *flags)
    write("delete", "t", rows([2], 2))
    if is_archived:
        archive_what_there_is()
    path = max(Path("t/part=a").glob(lost), key=lambda path: path.stem[-17:])
    path.unlink()
    assert_all_fail(path.name)
    assert [n for n, _ in versions("--where", "part = 'b'")] == [1, 3]

    write("overwrite", "t", rows([4], 3), "--scope=partitions")
    assert [n for n, _ in versions()] == [1, 3, 4]
    weir("check", "t")


def test_a_compaction_does_not_make_the_loss_of_an_archived_log_final():
    write("upsert", "t", rows(range(4), 1), *SHAPE, *ARCHIVING)
    write("delete", "t", rows([2], 2))
    [log] = Path("t/part=a").glob(".*.log.*")
    write("upsert", "t", rows([0], 3))
    archive_what_there_is()
    log.unlink()
    assert_fails(log.name, "compact", "t")


def test_a_lost_folder_is_missed_until_it_is_overwritten():
    write("upsert", "t", rows(range(4), 1), *SHAPE)
    shutil.rmtree("t/part=a")
    assert_all_fail("missing")
    write("overwrite", "t", rows([1], 2), "--scope=table")
    assert versions() == [(1, 2)]


def test_the_past_and_the_changes_miss_their_files_too():
    first = write("upsert", "t", rows(range(4), 1), *SHAPE, "--table-type=cow")
    [old] = Path("t/part=a").glob("*.parquet")
    write("delete", "t", rows([2], 2))
    old.unlink()
    assert versions() == [(0, 1), (1, 1), (3, 1)]
    assert_fails("missing", "read", "t", "--as-of", first["instant"])
    assert_fails("missing", "changes", "t", "--since", first["completion_time"])


def test_the_past_is_refused_once_the_archive_has_lost_it():
    first = write("upsert", "t", rows(range(4), 1), *SHAPE, *ARCHIVING, "--table-version=6")
    archive_what_there_is()
    assert versions("--as-of", first["instant"]) == [(n, 1) for n in range(4)]
    shutil.rmtree("t/.hoodie/archived")
    assert_fails("no longer in the timeline", "read", "t", "--as-of", first["instant"])


@pytest.mark.parametrize("partitioning", [["--partition-by=part"], []])
def test_a_partition_is_read_without_its_marker(partitioning):
    write("upsert", "t", rows(range(2), 1), "--key=id", *partitioning)
    min(Path("t").rglob(".hoodie_partition_metadata")).unlink()
    assert versions() == [(0, 1), (1, 1)]
    write("upsert", "t", rows([0], 2))
    assert versions() == [(0, 2), (1, 1)]
    assert_fails(".hoodie_partition_metadata", "check", "t")


def test_a_copy_of_a_partitions_files_is_no_partition():
    write("upsert", "t", rows(range(2), 1), *SHAPE)
    shutil.copytree("t/part=a", "t/backup", ignore=shutil.ignore_patterns(".hoodie*"))
    assert versions() == [(0, 1), (1, 1)]


@pytest.mark.parametrize("version", [6, 8])
def test_a_commit_that_has_lost_its_completed_file_is_not_rolled_back(version):
    write("upsert", "t", rows(range(4), 1), *SHAPE, f"--table-version={version}")
    lost = write("upsert", "t", rows([0], 2))["instant"]
    write("upsert", "t", rows([1], 3))
    [completed] = Path("t/.hoodie").rglob(f"{lost}*.deltacommit")
    completed.rename("kept")
    assert_all_fail(lost)
    Path("kept").rename(completed)
    assert versions() == [(0, 2), (1, 3), (2, 1), (3, 1)]


def test_a_table_that_xtable_has_registered_is_refused():
    instant = write("upsert", "t", rows([0], 1), *SHAPE, "--table-version=6")["instant"]
    [base] = Path("t/part=a").glob("*.parquet")
    base.rename(base.with_name("part-0.parquet"))
    Path("t/part=a/.hoodie_partition_metadata").unlink()
    edit_commits("t", lambda text: text.replace(base.name, f"part-0.parquet_{instant}_hudiext"))
    assert_fails("XTable", "read", "t")


def test_a_large_inventory_is_stored_in_shards_that_can_be_made_again():
    many = pa.table({"id": [f"key{n}" for n in range(2000)], "ts": [1] * 2000})
    write("upsert", "t", many, "--key=id", "--buckets=100", "--table-type=cow", *ARCHIVING)
    for ts in range(2, 6):
        write("upsert", "t", pa.table({"id": ["key0"], "ts": [ts]}))
    [shard] = INVENTORY.glob("??.json")
    flip(shard, 100)
    write("upsert", "t", pa.table({"id": ["key0"], "ts": [9]}))
    oldest = min(Path("t").glob("00000099*.parquet"))
    oldest.unlink()
    assert_fails(oldest.name, "read", "t")


def test_an_inventory_that_is_out_of_date_raises_no_alarm():
    write("upsert", "t", rows(range(4), 1), *SHAPE, "--set=hoodie.compact.inline=false")
    weir("savepoint", "create", "t")
    for ts in range(2, 9):
        write("upsert", "t", rows([0], ts))
    assert (INVENTORY / "index.json").exists()
    weir("restore", "t", "--yes")
    assert versions() == [(n, 1) for n in range(4)]
    write("upsert", "t", rows([2], 9))
    assert versions() == [(0, 1), (1, 1), (2, 9), (3, 1)]
    [log] = Path("t/part=a").glob(".*.log.*")
    log.unlink()
    assert_fails(log.name, "read", "t")


def test_a_read_on_s3_finds_a_lost_file_in_few_requests(s3, minio):
    uri = "s3://lake/tests/lost"
    write("upsert", uri, rows(range(4), 1), *SHAPE, "--table-type=cow")
    for ts in range(2, 14):
        write("upsert", uri, rows([1], ts))
    s3.forget()
    assert versions(table=uri) == [(0, 1), (1, 13), (2, 1), (3, 1)]
    assert sum(request.key.endswith(".commit") for request in s3.requests) <= 6
    [first] = {request.key for request in s3.requests if "part=a/" in request.key}
    minio.files.delete_file(f"lake/{first}")
    assert_fails("missing", "read", uri)


@pytest.mark.sampled(1)
@pytest.mark.parametrize("version", [6, 8])
@pytest.mark.parametrize("part", ["value", "instant", "schema", "magic", "deleted key"])
def test_a_changed_bit_in_an_archived_log_is_found(part, version):
    write("upsert", "t", rows(range(4), 1), *SHAPE, *ARCHIVING, f"--table-version={version}")
    is_delete = part == "deleted key"
    instant = write("delete" if is_delete else "upsert", "t", rows([0], 2))["instant"]
    archive_what_there_is()
    [log] = Path("t/part=a").glob(".*.log.*")
    text = {"value": "value2", "instant": instant[:3], "schema": '"v', "magic": "#H"}.get(
        part, "key0"
    )
    flip(log, log.read_bytes().index(text.encode()) + len(text) - 1, bit=2)
    assert_all_fail(log.name)


@pytest.mark.parametrize("text", [b"hoodie_min_record_key\x18\x04key0", b"hudi.bloomfilter"])
def test_a_changed_bit_in_a_footer_is_found(text):
    write("upsert", "t", rows(range(4), 1), *SHAPE)
    [base] = Path("t/part=a").glob("*.parquet")
    flip(base, base.read_bytes().index(text) + len(text) - 1)
    assert_all_fail("footer does not match its checksum")


@pytest.mark.parametrize("is_nested", [False, True])
def test_a_changed_bit_in_a_page_header_is_found(is_nested):
    values = [[n % 7] if is_nested else n % 7 for n in range(100)]
    write("upsert", "t", pa.table({"id": range(100), "v": values}), "--key=id")
    [base] = Path("t").glob("*.parquet")
    page = pq.read_metadata(base).row_group(0).column(6).data_page_offset
    # The count of its values: Thrift's tag, and 100 as a varint.
    flip(base, base.read_bytes().index(b"\x15\xc8\x01", page) + 1, bit=1)
    assert_fails("header does not match its checksum", "read", "t")


def test_a_changed_bit_in_the_page_index_is_found():
    keys = pa.table({"id": [f"key{n:05}" for n in range(50_000)], "v": range(50_000)})
    first = write("upsert", "t", keys, "--key=id")
    write("delete", "t", keys.slice(0, 1))
    [base] = Path("t").glob("*.parquet")
    content = base.read_bytes()
    group = pq.read_metadata(base).row_group(0)
    index = group.column(6).data_page_offset + group.column(6).total_compressed_size
    flip(base, content.index(b"key00000", index, footer_start(content)) + 7)
    assert_fails("page index", "changes", "t", "--since", first["completion_time"])
    assert_fails("page index", "check", "t")


@pytest.mark.parametrize("version", [6, 8])
def test_a_changed_bit_in_a_commit_is_found(version):
    write("upsert", "t", rows(range(4), 1), *SHAPE, f"--table-version={version}")
    [commit] = Path("t/.hoodie").rglob("*.deltacommit")
    name = b'\\"v\\"' if version == 6 else b'"v"'
    flip(commit, commit.read_bytes().index(name) + len(name) // 2 - (version == 6))
    assert_all_fail("checksum")


def test_a_changed_bit_in_the_properties_is_found_but_an_edit_is_taken():
    write("upsert", "t", rows(range(4), 1), *SHAPE)
    path = Path("t/.hoodie/hoodie.properties")
    text = path.read_text()
    path.write_text(text.replace("precombine.field=ts", "precombine.fielf=ts"))
    assert_all_fail("checksum")
    path.write_text(text + "owner=me\n")
    assert len(versions()) == 4


@pytest.mark.parametrize("lost", ["stored_before", "??.json"])
def test_an_idempotency_key_is_not_forgotten_with_a_file(lost):
    write("upsert", "t", rows(range(2), 1), *SHAPE, *ARCHIVING, "--idempotency-key=k")
    archive_what_there_is()
    files = Path("t/.hoodie/weir/state/v1").glob(lost)
    [path] = [file for file in files if file.name == lost or '"key.k"' in file.read_text()]
    path.unlink()
    done = run("append", "t", "-", "--idempotency-key=k", "--json", stdin=to_stream(rows([0], 1)))
    assert json.loads(done.stdout)["repeated"] if lost == "stored_before" else done.returncode == 1
    assert versions() == [(0, 1), (1, 13)]


def test_a_file_that_a_tool_has_rewritten_with_our_footers_keys_is_read():
    write("upsert", "t", rows(range(4), 1), "--key=id")
    [base] = Path("t").glob("*.parquet")
    keys = pq.read_metadata(base).metadata
    assert b"weir.checksums.v2" in keys
    pq.write_table(pq.ParquetFile(base).read().replace_schema_metadata(keys), base)
    assert versions() == [(n, 1) for n in range(4)]


def test_a_purge_does_not_take_the_file_before_a_lost_one_for_current():
    write("upsert", "t", rows(range(4), 1), *SHAPE, "--table-type=cow")
    write("delete", "t", rows([2], 2))
    path = max(Path("t/part=a").glob("*.parquet"), key=lambda path: path.stem[-17:])
    path.unlink()
    assert_fails(path.name, "purge", "t", "--yes")


@pytest.mark.parametrize("is_archived", [False, True])
def test_the_folder_of_an_emptied_partition_may_be_removed(is_archived):
    write("upsert", "t", rows(range(4), 1), *SHAPE, *ARCHIVING)
    weir("delete", "t", "--where", "part = 'a'")
    weir("purge", "t", "--yes")
    if is_archived:
        archive_what_there_is()
    shutil.rmtree("t/part=a")
    assert [n for n, _ in versions()] == [1, 3]
    weir("check", "t")


def test_check_misses_the_ledger_of_an_ingest():
    changes = b"op,id,ts\nI,1,1\nI,2,1\nD,1,5\n"
    weir("ingest", "t", "-", "--op-column=op", "--key=id", "--ordering-by=ts", stdin=changes)
    weir("check", "t")
    [ledger] = Path("t/.hoodie/weir/ingest/v1").iterdir()
    flip(ledger, 100)
    assert_fails(ledger.name, "check", "t")
