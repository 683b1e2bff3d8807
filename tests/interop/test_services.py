"""Hudi reads what Weir's services leave, and each engine finishes what the other began."""

import itertools
import json
import resource
import signal
import subprocess
import threading
import time
from concurrent.futures import ThreadPoolExecutor

import pyarrow as pa
import pytest

from tests.interop.agreement import assert_agree, assert_hudi_rs_reads
from tests.interop.judges import NEWEST, judged
from tests.support.accounts import assert_settled, timeline
from tests.support.command import SOAK, WEIR, assert_same_rows, read, run, to_stream, weir, write

NO_FILLING = "--set=hoodie.parquet.small.file.limit=0"
SHORT_TIMELINE = {
    "hoodie.cleaner.commits.retained": "1",
    "hoodie.keep.min.commits": "2",
    "hoodie.keep.max.commits": "3",
}
COMPACT_NOW = {"hoodie.compact.inline": "true", "hoodie.compact.inline.max.delta.commits": "1"}
SHARED = {
    "hoodie.write.concurrency.mode": "OPTIMISTIC_CONCURRENCY_CONTROL",
    "hoodie.cleaner.policy.failed.writes": "LAZY",
    "hoodie.write.lock.provider": (
        "org.apache.hudi.client.transaction.lock.FileSystemBasedLockProvider"
    ),
}


class Shared:
    """A table that both engines write, and the ordering value that each id must have."""

    def __init__(self, hudi, table, version, *flags):
        self.hudi, self.table, self.model, self.clock = hudi, table, {}, 0
        shape = [
            "--key",
            "id",
            "--ordering-by",
            "ts",
            "--partition-by",
            "part",
            "--table-version",
            version,
        ]
        self.upsert(range(2000), *shape, *flags)

    @staticmethod
    def rows(model):
        return pa.table(
            {"id": list(model), "ts": list(model.values()), "part": [f"p{n % 2}" for n in model]}
        )

    def next_rows(self, ids):
        self.clock += 1
        values = dict.fromkeys(ids, self.clock)
        self.model |= values
        return self.rows(values)

    def upsert(self, ids, *flags):
        return write(
            "upsert", self.table, self.next_rows(ids), "--services", "off", NO_FILLING, *flags
        )

    def delete(self, number):
        weir("delete", self.table, "--where", f"id = {number}", "--services", "off")
        del self.model[number]

    def hudi_upserts(self, ids, options=None):
        self.hudi.write(self.table, self.next_rows(ids), options)

    def serve(self, service, *flags):
        return json.loads(weir(service, self.table, "--json", "--yes", *flags))

    def kill(self, *command, stdin=b""):
        """In the middle of its first large file."""

        def limit():
            resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
            resource.setrlimit(resource.RLIMIT_FSIZE, (8192, 8192))

        assert run(*command, stdin=stdin, preexec_fn=limit).returncode == -signal.SIGXFSZ

    def pending(self):
        return [entry["action"] for entry in timeline(self.table) if entry["state"] != "completed"]

    def agree(self):
        assert_agree(self.hudi, self.table, self.rows(self.model))


@judged(
    [
        ("1.2.0", 9, "mor"),
        ("1.0.2", 8, "cow"),
        ("0.15.0", 6, "mor"),
    ],
    table_type=["mor", "cow"],
)
def test_hudi_reads_and_writes_after_each_service(hudi, release, version, table_type, table):
    shared = Shared(hudi, table, version, "--table-type", table_type)
    steps = iter(range(3000, 4000))

    def judge():
        shared.agree()
        # Hudi's writes are slow, so the other cases have just the two at the end.
        if SOAK or (release, table_type) == (NEWEST, "mor"):
            shared.hudi_upserts([1, next(steps)])
            assert_same_rows(read(table), shared.rows(shared.model))

    shared.kill("upsert", table, "-", stdin=to_stream(shared.rows(dict.fromkeys(range(2500), 99))))
    shared.upsert([0, 1, 2000])
    assert "rollback" in [entry["action"] for entry in timeline(table)]
    judge()

    shared.delete(2)
    assert (shared.serve("compact")["file_groups"] > 0) == (table_type == "mor")
    optimized = hudi.read(table, {"hoodie.datasource.query.type": "read_optimized"})
    assert_same_rows(optimized, shared.rows(shared.model))
    judge()

    shared.upsert([3, 4, 2001])
    assert shared.serve("cluster", "--sort-by", "ts")["file_groups"] > 2
    judge()

    saved = json.loads(weir("savepoint", "create", table, "--json"))["instant"]
    kept = dict(shared.model)
    shared.upsert([5, 2002])
    shared.serve("compact")
    write(
        "overwrite", table, shared.next_rows([6, 8]), "--scope", "partitions", "--services", "off"
    )
    shared.model = {n: ts for n, ts in shared.model.items() if n % 2 == 1 or n in (6, 8)}
    shared.upsert([7])
    judge()
    assert shared.serve("clean", "--retain", "1")["files_deleted"] > 0
    judge()
    shared.serve("restore")
    shared.model = kept
    judge()
    weir("savepoint", "drop", table, saved, "--yes")

    shared.delete(9)
    assert shared.serve("purge")["obstacles"] == []
    judge()

    before = [entry["instant"] for entry in timeline(table)]
    short = [f"--set={key}={value}" for key, value in SHORT_TIMELINE.items()]
    short.append("--set=hoodie.compact.inline=false")
    for number in range(12):  # So that the archive's files are merged.
        shared.upsert([10 + number], *short)
        shared.serve("clean", *short)
        shared.serve("archive", *short)
    active = timeline(table)
    gone = set(before) - {entry["instant"] for entry in active}
    assert len(before) - len(gone) == (1 if version == 6 else 0)  # There, a restore stays.
    archived = hudi.archived(table)
    assert [instant for instant in gone if not any(instant in text for text in archived)] == []
    shared.agree()
    assert_hudi_rs_reads(table, shared.rows(shared.model))

    # Hudi goes on with the archive, and Weir after it.
    shared.upsert([30], "--idempotency-key", "once")
    for number in range(3):
        shared.upsert([31 + number])
    for number in range(2):
        shared.hudi_upserts(
            [0, 40 + number], SHORT_TIMELINE | (COMPACT_NOW if table_type == "mor" else {})
        )
    repeat = write("upsert", table, shared.rows({30: 999}), "--idempotency-key", "once")
    assert repeat["repeated"]
    assert repeat["instant"] < min(
        entry["instant"] for entry in timeline(table) if entry["operation"]
    )
    shared.upsert([50])
    assert shared.serve("archive", *short, "--set=hoodie.clean.automatic=false")["instants"] > 0
    shared.agree()
    assert_settled(table)


def test_each_engine_runs_the_others_compaction(hudi, release, version, table):
    shared = Shared(hudi, table, version)
    shared.upsert(range(100))
    shared.kill("compact", table)
    assert shared.pending() == ["compaction"]
    shared.upsert([0, 1])
    shared.agree()
    shared.hudi_upserts([2], COMPACT_NOW)
    assert shared.pending() == []

    shared.hudi_upserts(
        [3, 4],
        COMPACT_NOW | {"hoodie.compact.schedule.inline": "true", "hoodie.compact.inline": "false"},
    )
    assert shared.pending() == ["compaction"]
    shared.upsert([3])
    shared.serve("compact")
    shared.agree()
    assert_settled(table)


@judged(
    [
        ("1.2.0", 9, True),
        ("1.2.0", 6, False),
        ("1.0.2", 8, False),
        ("0.15.0", 6, True),
    ],
    has_markers=[True, False],
)
def test_weir_rolls_back_a_write_of_hudis(hudi, release, version, table, has_markers):
    shared = Shared(hudi, table, version)
    before = set(table.glob("part=*/*"))
    hudi.write(table, shared.rows({0: 99, 5000: 99}))
    written = set(table.glob("part=*/*")) - before
    instant = timeline(table)[-1]["instant"]
    [completed] = table.glob(f".hoodie/**/{instant}*.deltacommit")
    completed.unlink()
    if has_markers:  # As Spark's timeline server keeps them.
        kinds = {True: "APPEND" if version == 6 else "CREATE", False: "CREATE"}
        names = [
            f"{p.relative_to(table)}.marker.{kinds['.log.' in p.name]}"
            for p in written
            if p.suffix != ".crc"
        ]
        (table / ".hoodie/.temp" / instant).mkdir(parents=True)
        (table / ".hoodie/.temp" / instant / "MARKERS.type").write_text("TIMELINE_SERVER_BASED")
        (table / ".hoodie/.temp" / instant / "MARKERS0").write_text("\n".join(names) + "\n")
    shared.upsert([1])
    assert len(written) >= 2
    assert [path for path in written if path.exists()] == []
    shared.agree()
    assert_settled(table)


def test_hudi_restores_our_savepoint(hudi, release, version, table):
    shared = Shared(hudi, table, version)
    shared.upsert([0])
    saved = json.loads(weir("savepoint", "create", table, "--json"))["instant"]
    kept = dict(shared.model)
    shared.upsert([1, 2000])
    shared.serve("compact")
    name = f"restored_{version}"
    hudi.sql(
        f"CREATE TABLE {name} USING hudi LOCATION '{table}'",
        f"CALL rollback_to_savepoint(table => '{name}', instant_time => '{saved}')",
    )
    shared.model = kept
    assert_same_rows(read(table), shared.rows(kept))


def test_hudi_honours_our_lock(hudi, release, version, table):
    Shared(hudi, table, version)
    assert hudi.can_lock(table)
    (
        table / ".hoodie/.aux/lock"
    ).touch()  # It holds the one lock file while it waits for the other.
    with subprocess.Popen([WEIR, "delete", table, "--where", "id = 0"]) as holder:
        while not (table / ".hoodie/lock").exists():
            assert holder.poll() is None
            time.sleep(0.01)
        could_lock = hudi.can_lock(table)
        (table / ".hoodie/.aux/lock").unlink()
    assert (could_lock, holder.returncode, hudi.can_lock(table)) == (False, 0, True)


@pytest.mark.parametrize("version", [6, 9])
def test_both_engines_write_at_once(hudi, version, table):
    shared = Shared(hudi, table, version, "--table-type", "cow")
    finished, count = threading.Event(), 0

    def write_even_ids():
        nonlocal count
        while not finished.wait(0.2):
            write("upsert", table, shared.rows({0: count + 1, 2002 + 2 * count: count + 1}))
            count += 1

    with ThreadPoolExecutor(1) as pool:
        ours = pool.submit(write_even_ids)
        try:
            for number in itertools.count(1, 2):
                shared.hudi_upserts([number], SHARED)
                if (number >= 3 and count > 3) or ours.done():
                    break
        finally:
            finished.set()
    ours.result()
    shared.model |= {0: count} | {2000 + 2 * n: n for n in range(1, count + 1)}
    shared.agree()
    assert_settled(table)


@judged(
    [
        ("1.2.0", 9, "mor"),
        ("1.2.0", 8, "cow"),
        ("1.0.2", 8, "mor"),
        ("0.15.0", 6, "mor"),
        ("0.15.0", 6, "cow"),
    ],
    table_type=["mor", "cow"],
)
def test_hudi_follows_changed_columns_and_moved_rows(hudi, release, version, table_type, table):
    def rows(types, *values):
        fields = [("id", pa.int32()), ("ts", pa.int64()), ("part", pa.string()), *types]
        return pa.Table.from_pylist(
            [dict(zip(dict(fields), row, strict=True)) for row in values], pa.schema(fields)
        )

    narrow = [("n", pa.int32()), ("f", pa.float32()), ("d", pa.int64()), ("s", pa.string())]
    wide = [
        ("n", pa.int64()),
        ("f", pa.float64()),
        ("d", pa.float64()),
        ("s", pa.binary()),
        ("new", pa.string()),
    ]
    shape = ["--key", "id", "--ordering-by", "ts", "--partition-by", "part", "--global-key"]
    shape += ["--table-type", table_type, "--table-version", version]
    write(
        "upsert",
        table,
        rows(narrow, *[(n, 1, f"p{n // 3}", n, 0.5, n, "s") for n in range(7)]),
        *shape,
    )
    write("upsert", table, rows(narrow, (0, 2, "p0", 0, 0.5, 0, "s")))
    moved = (1, 3, "p1", 2**40, 0.1, 1.5, b"\xff", "x")
    write("upsert", table, rows(wide, moved))
    write(
        "upsert", table, rows([("new", pa.string())], (2, 4, "p0", "y")), "--update-columns", "new"
    )
    expected = {n: (n, 1, f"p{n // 3}", n, 0.5, n, b"s", None) for n in range(7)}
    expected |= {
        0: (0, 2, "p0", 0, 0.5, 0, b"s", None),
        1: moved,
        2: (2, 4, "p0", 2, 0.5, 2, b"s", "y"),
    }
    assert_agree(hudi, table, rows(wide, *expected.values()))

    expected[3] = (3, 5, "p0", 3, 0.25, 3.5, b"t", "z")
    hudi.write(table, rows(wide, expected[3]))
    assert_agree(hudi, table, rows(wide, *expected.values()))
