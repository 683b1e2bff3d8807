"""Real processes that are killed, interrupted or out of disk."""

import contextlib
import json
import os
import resource
import signal
import subprocess
import time
from collections import Counter
from pathlib import Path

import pytest

from tests.support import sized_rows
from tests.support.accounts import (
    SHAPE,
    applied,
    assert_settled,
    read_values,
    seeded,
    timeline,
    to_rows,
)
from tests.support.command import KEEP_LOGS, SOAK, WEIR, files_under, run, to_stream, weir, write
from tests.support.covering import covering

pytestmark = pytest.mark.disk

# So that every service has work after a few commits.
EAGER = {
    "hoodie.compact.inline.max.delta.commits": 3,
    "hoodie.cleaner.commits.retained": 2,
    "hoodie.keep.min.commits": 3,
    "hoodie.keep.max.commits": 5,
}
EAGER_FLAGS = [f"--set={key}={value}" for key, value in EAGER.items()]
NO_FILLING = "--set=hoodie.parquet.small.file.limit=0"


def start(*arguments):
    return subprocess.Popen(
        [WEIR, *map(str, arguments)], stdout=subprocess.PIPE, stderr=subprocess.PIPE
    )


def wait_until(condition, process):
    deadline = time.monotonic() + 60
    while not condition() and process.poll() is None:
        assert time.monotonic() < deadline
        time.sleep(0.0002)


class Victim:
    """Chooses commands, and knows the rows that each must leave."""

    def __init__(self, random, *shape):
        self.random = random
        self.model = dict.fromkeys(range(30), 0)
        write("upsert", "t", to_rows(self.model), *SHAPE, *shape, *EAGER_FLAGS)

    def upsert(self):
        ids = self.random.sample(range(60), 12)
        values = {
            n: self.random.randrange(10**6) if self.random.random() < 0.8 else None for n in ids
        }
        Path("in.arrows").write_bytes(to_stream(to_rows(values)))
        return ["upsert", "t", "in.arrows", NO_FILLING], applied(self.model, values)

    def commit_an_upsert(self):
        command, self.model = self.upsert()
        weir(*command, "--services", "off")

    def choose(self):
        name = self.random.choice(
            ["upsert"] * 4 + ["overwrite", "delete", "restore"] + ["service"] * 4
        )
        if name == "upsert":
            return self.upsert()
        if name == "overwrite":
            values = dict.fromkeys(range(0, 45, 3), self.random.randrange(10**6))
            Path("in.arrows").write_bytes(to_stream(to_rows(values)))
            kept = {n: value for n, value in self.model.items() if n % 3 != 0}
            return ["overwrite", "t", "in.arrows", "--scope", "partitions"], kept | values
        if name == "delete":
            return ["delete", "t", "--where", "id > 50"], {
                n: v for n, v in self.model.items() if n <= 50
            }
        if name == "restore":
            weir("savepoint", "create", "t")
            saved = self.model
            self.commit_an_upsert()
            return ["restore", "t", "--yes"], saved
        for savepoint in json.loads(weir("savepoint", "list", "t", "--json")):
            weir("savepoint", "drop", "t", savepoint["instant"], "--yes")
        self.commit_an_upsert()
        return [
            self.random.choice(["compact", "clean", "archive", "cluster", "purge"]),
            "t",
            "--yes",
        ], self.model


@pytest.mark.slow
@pytest.mark.parametrize(
    ("table_type", "version"), [("mor", 8), ("mor", 6), ("cow", 9), ("cow", 6)]
)
def test_kill_9_leaves_the_old_rows_or_the_new(table_type, version):
    random = seeded()
    victim = Victim(random, "--table-type", table_type, "--table-version", version)
    kills, left = Counter(), Counter()
    lasts = {}  # How long each command works once it has taken the lock.
    while kills.total() < (200 if SOAK else 12) or left.total() < 5:
        assert kills.total() < 400, "the kills must land inside actions"
        command, after = victim.choose()
        locked_at = os.stat("t/.hoodie/weir/lock").st_mtime_ns
        with start(*command) as process:
            wait_until(
                lambda at=locked_at: os.stat("t/.hoodie/weir/lock").st_mtime_ns != at, process
            )
            began = time.monotonic()
            with contextlib.suppress(subprocess.TimeoutExpired):
                process.wait(random.random() * lasts[command[0]] if command[0] in lasts else None)
                lasts[command[0]] = max(time.monotonic() - began, lasts.get(command[0], 0) * 0.9)
            process.kill()
            errors = process.stderr.read()
        found = read_values("t")
        if process.returncode == -signal.SIGKILL:
            assert found in (victim.model, after), command
            kills[command[0]] += 1
            left.update(e["action"] for e in timeline("t") if e["state"] != "completed")
        else:
            assert (process.returncode, found) == (0, after), (command, errors)
        victim.model = found
        assert b"Sound" in weir("check", "t")
    print(kills, left)
    write("upsert", "t", to_rows({99: 1}))
    assert read_values("t") == victim.model | {99: 1}
    assert_settled("t")
    assert not files_under("t/.hoodie/.heartbeat")
    assert not Path("t/.hoodie/lock").exists()


@pytest.mark.sampled(1)
@covering(
    ("command", "stop"),
    ["upsert", "compact", "cluster"],
    [signal.SIGINT, signal.SIGTERM],
    usual=[("upsert", signal.SIGTERM), ("compact", signal.SIGINT), ("cluster", signal.SIGINT)],
)
def test_an_interrupt_stops_the_work_and_cleans_up(command, stop):
    def rows(version):
        name = f"{version}.arrows"
        return sized_rows.save(
            name, sized_rows.stream(sized_rows.batches(200_000, 200, version=version, partitions=8))
        )

    weir("upsert", "t", rows(0), *sized_rows.SHAPE)
    weir("upsert", "t", rows(1), KEEP_LOGS)
    before = files_under("t")
    more = {"upsert": ["0.arrows"], "compact": [], "cluster": ["--sort-by", "value"]}[command]
    slow = ["--threads", "1", "--set", "hoodie.parquet.compression.codec=gzip"]
    with start(command, "t", *more, *slow) as process:
        wait_until(lambda: any(Path("t/.hoodie/.temp").glob("*/*")), process)
        process.send_signal(stop)
        errors = process.stderr.read()
    assert (process.returncode, b"interrupted" in errors) == (-stop, True)
    left = [path.name.partition(".")[2] for path in set(files_under("t")) - set(before)]
    assert left == (["compaction.requested"] if command == "compact" else [])


def test_an_interrupt_ends_a_wait_for_input_or_for_the_lock():
    write("upsert", "t", to_rows({1: 1}), *SHAPE)
    with subprocess.Popen([WEIR, "upsert", "t", "-"], stdin=subprocess.PIPE) as process:
        process.stdin.write(b"id,part,value\n" + b"1,1,2\n" * 100_000)
        process.send_signal(signal.SIGINT)
        assert process.wait(30) == -signal.SIGINT
    Path("t/.hoodie/.aux/lock").touch()
    with start("delete", "t", "--where", "id = 1") as process:
        wait_until(Path("t/.hoodie/lock").exists, process)
        process.send_signal(signal.SIGINT)
        assert process.wait(30) == -signal.SIGINT
    assert not Path("t/.hoodie/lock").exists()
    assert read_values("t") == {1: 1}


@contextlib.contextmanager
def small_disk():
    """Yields a folder, and a function that gives the arguments for a command with so much room."""
    if not SOAK:  # Mounting takes a right that not every machine gives.

        def with_room(size):
            def limit():
                signal.signal(signal.SIGXFSZ, signal.SIG_IGN)
                resource.setrlimit(resource.RLIMIT_FSIZE, (size or resource.RLIM_INFINITY,) * 2)

            return {"preexec_fn": limit}

        yield Path("."), with_room
        return
    script = "mount -t tmpfs -o size=4m disk /mnt && echo && cat"
    with subprocess.Popen(
        ["unshare", "-rm", "sh", "-c", script], stdin=subprocess.PIPE, stdout=subprocess.PIPE
    ) as holder:
        assert holder.stdout.readline(), "cannot mount a tmpfs"
        folder = Path(f"/proc/{holder.pid}/root/mnt")

        def fill(size):
            (folder / "filler").write_bytes(b"")
            disk = os.statvfs(folder)
            (folder / "filler").write_bytes(
                bytes(size and max(disk.f_bavail * disk.f_frsize - size, 0))
            )
            return {}

        yield folder, fill


@pytest.mark.slow
@pytest.mark.parametrize("table_type", ["mor", "cow"])
def test_a_full_disk_commits_nothing_and_loses_nothing(table_type):
    model = dict.fromkeys(range(300), 0)
    with small_disk() as (folder, with_room):
        table = folder / "t"
        write("upsert", table, to_rows(model), *SHAPE, "--table-type", table_type, *EAGER_FLAGS)
        codes = Counter()
        for step, room in enumerate(range(1, 120_000, 2048) if SOAK else range(1, 16_000, 1600)):
            values = dict.fromkeys(range(step, 300 + step, 2), step)
            done = run(
                "upsert",
                table,
                "-",
                NO_FILLING,
                stdin=to_stream(to_rows(values)),
                **with_room(room),
            )
            codes[done.returncode] += 1
            assert done.returncode == 0 or b"No space" in done.stderr or b"too large" in done.stderr
            model = model if done.returncode == 1 else applied(model, values)
            for service in ["compact", "cluster", "purge"] if step % 3 == 0 else []:
                assert run(service, table, "--yes", **with_room(room)).returncode in (0, 1)
            assert read_values(table) == model
        assert {0, 1} <= codes.keys() <= {0, 1, 4}
        with_room(0)
        write("upsert", table, to_rows({1000: 1}))
        assert_settled(table)
