"""`weir ingest` applies each file once, and follows folders, prefixes and pipes."""

import fcntl
import json
import os
import random
import re
import signal
import subprocess
from collections import Counter
from contextlib import contextmanager
from datetime import date
from pathlib import Path

import pyarrow as pa
import pytest

from tests.support.command import WEIR, files_under, read, run, to_stream, weir

QUICK_ARCHIVAL = ["--set", "hoodie.keep.max.commits=4", "--set", "hoodie.keep.min.commits=3"]
QUICK_ARCHIVAL += ["--set", "hoodie.cleaner.commits.retained=1"]


def land(name, *ids, v=0):
    """As a file that was written long ago."""
    path = Path("in", name)
    path.parent.mkdir(parents=True, exist_ok=True)
    Path("staged").write_text("id,v\n" + "".join(f"{n},{v}\n" for n in ids))
    os.utime("staged", (1e9 + v, 1e9 + v))
    Path("staged").rename(path)


def ingest(*flags, source="in"):
    """The number of files in each commit."""
    lines = weir("ingest", "t", source, "--key", "id", "--json", *flags).splitlines()
    return [report["input_files"] for report in map(json.loads, lines) if report["instant"]]


def ids():
    return sorted(read("t")["id"].to_pylist())


@contextmanager
def following(source, *flags):
    command = [WEIR, "ingest", "t", source, "--key", "id", "--json", *flags]
    pipes = dict.fromkeys(["stdin", "stdout", "stderr"], subprocess.PIPE)
    with subprocess.Popen(command, bufsize=0, **pipes) as process:
        try:
            yield process
        finally:
            process.kill()


def next_commit(process):
    return json.loads(process.stdout.readline() or pytest.fail(process.stderr.read().decode()))


def test_each_file_is_applied_once_however_late_it_comes():
    for n in range(100, 200):
        land(f"{n // 10}/{n}.csv", n)
    for ignored in ("_SUCCESS", ".hidden.csv", "upload.csv.part", "_tmp/a.csv"):
        land(ignored, -1)
    assert ingest("--commit-every", "110B", *QUICK_ARCHIVAL) == [10] * 10
    # Other writes take all commits of the ingest off the timeline.
    for _ in range(12):
        weir("upsert", "t", "-", stdin=b"id,v\n0,0")
    weir("delete", "t", "--where", "id > 100")
    assert b"weir.state" not in b"".join(
        p.read_bytes() for p in Path("t/.hoodie/timeline").glob("*commit")
    )
    land("0/early.csv", 1)
    os.utime("in/15/150.csv")
    assert ingest(source=str(Path("in").absolute()) + "/") == [1]
    assert ids() == [0, 1, 100]
    assert ingest() == []


def test_a_file_that_has_changed_is_applied_again():
    land("export.csv", 1)
    ingest()
    land("export.csv", 1, v=1)
    assert b"export.csv had changed" in run("ingest", "t", "in").stderr
    assert read("t").to_pylist() == [{"id": 1, "v": 1}]


def test_a_source_that_moves_keeps_its_checkpoint_by_name():
    land("a.csv", 1)
    ingest("--checkpoint", "orders")
    Path("in").rename("moved")
    assert ingest("--checkpoint", "orders", source="moved") == []
    done = run("ingest", "t", "moved")
    assert (done.returncode, b"give --checkpoint 'orders'" in done.stderr) == (2, True)
    assert ingest("--checkpoint", "other", source="moved") == [1]


def test_a_folder_its_globs_and_its_files_are_one_source():
    land("a.csv", 1)
    land("b.csv", 2)
    assert ingest(source="in/a.csv") == [1]
    assert ingest(source="in/*.csv") == [1]
    assert ingest() == []


def test_a_change_in_the_middle_of_a_file_counts():
    land("a.csv", *range(100_000, 400_000))
    ingest()
    Path("in/a.csv").write_text(Path("in/a.csv").read_text().replace("250000,0", "250000,1"))
    assert ingest() == [1]
    assert sum(read("t")["v"].to_pylist()) == 1


def test_spellings_are_remembered():
    land("a.csv")
    Path("in/a.csv").write_text("id,day\n1,03/04/2025\n")
    ingest("--date-order", "dmy", "--null", "-")
    Path("in/b.csv").write_text("id,day\n2,01/02/2025\n3,-\n")
    ingest()
    days = read("t").sort_by("id")["day"].to_pylist()
    assert days == [date(2025, 4, 3), date(2025, 2, 1), None]


def assert_each_was_written_once(count):
    changes = pa.ipc.open_stream(weir("changes", "t", "--since", "earliest", "--format", "arrow"))
    assert Counter(changes.read_all()["_change"].to_pylist()) == {"insert": count}


def test_kills_and_rivals_apply_no_file_twice():
    rng = random.Random(1)
    command = [WEIR, "ingest", "t", "in", "--key", "id", "--commit-every", "100B", "--json"]
    command += ["--services", "off"]
    for wave in range(8):
        for n in range(30 * wave, 30 * wave + 30):
            land(f"{rng.randbytes(4).hex()}.csv", n)
        with following("in", *command[6:8], *command[9:]) as process:
            next_commit(process)
            with pytest.raises(subprocess.TimeoutExpired):
                process.wait(rng.uniform(0, 0.002))
    rivals = [subprocess.Popen(command, stdout=subprocess.DEVNULL) for _ in range(2)]
    assert {rival.wait() for rival in rivals} <= {0, 3}
    ingest("--services", "off")
    assert_each_was_written_once(240)


def test_a_restore_takes_the_checkpoint_back_with_the_rows():
    for n in range(70):
        land(f"{n}.csv", n)
    ingest()
    weir("savepoint", "create", "t")
    for n in range(70, 280):
        land(f"{n}.csv", n)
    ingest("--commit-every", "300B")
    weir("restore", "t", "--yes")
    assert ingest() == [210]
    assert_each_was_written_once(280)


def test_ledgers_that_no_commit_names_are_deleted():
    for n in range(70 * 12):
        land(f"{n:03}.csv", n % 10)
    assert ingest("--commit-every", "630B", *QUICK_ARCHIVAL) == [70] * 12
    assert 0 < len(files_under("t/.hoodie/weir/ingest")) <= 8
    assert ingest() == []


def test_a_damaged_checkpoint_stops_the_ingest():
    for n in range(70):
        land(f"{n}.csv", n)
    ingest()
    (ledger,) = files_under("t/.hoodie/weir/ingest")
    ledger.write_bytes(ledger.read_bytes()[:-9] + b"123456789")
    done = run("ingest", "t", "in")
    assert (done.returncode, ledger.name.encode() in done.stderr) == (1, True)


def test_a_bad_file_stops_it_and_a_dry_run_leaves_no_trace():
    land("a.csv", 1)
    assert b"Dry run" in weir("ingest", "t", "in", "--key", "id", "--dry-run")
    assert not Path("t").exists()
    land("b.csv", "x")
    land("c.csv", 3)
    done = run("ingest", "t", "in", "--key", "id", "--commit-every", "1B")
    assert (done.returncode, b"b.csv, line 2: column id" in done.stderr, ids()) == (2, True, [1])
    assert ingest("--bad-rows", "bad.jsonl") == [2]
    assert ids() == [1, 3]


def test_following_a_folder():
    land("0.csv")
    cadence = ["--set", "hoodie.compact.inline.max.delta.commits=5"]
    with following("in", "--follow", "--commit-every", "100ms", *cadence) as process:
        services = []
        for n in range(1, 7):
            land(f"{9 - n}.csv", 1, v=n)
            services += [service["service"] for service in next_commit(process)["services"]]
            assert read("t").to_pylist() == [{"id": 1, "v": n}]
        assert "compact" in services
        process.send_signal(signal.SIGTERM)
        assert process.wait() == 0
        assert {json.loads(line)["level"] for line in process.stderr} == {"info"}


def test_a_prefix_on_s3(s3, minio):
    minio.put("landing/a b/1.csv.gz", pa.compress(b"id,v\n1,1", "gzip", asbytes=True))
    minio.put("landing/_SUCCESS", b"x")
    minio.put("landing.csv", b"id,v\n9,9")
    with following("s3://lake/landing", "--follow", "--commit-every", "100ms") as process:
        next_commit(process)
        minio.put("landing/0.arrows", to_stream(pa.table({"id": [2], "v": [2]})))
        next_commit(process)
    assert ids() == [1, 2]
    s3.forget()
    assert ingest(source="s3a://lake/landing/") == []
    assert len(s3.requests) == 1 + 4  # The listing, and a look above it for each kind of table.
    weir("append", "u", "s3://lake/landing.csv", "s3://lake/landing/*/*.gz", "--key", "id")
    assert read("u")["id"].to_pylist() == [1, 9]
    assert b"no input file" in run("append", "u", "s3://lake/land").stderr


def test_an_object_that_changes_but_not_in_size(s3, minio):
    for value, commits in [(1, [1]), (1, []), (2, [1])]:
        minio.put("one.csv", b"id,v\n1,%d" % value)
        assert ingest(source="s3://lake/one.csv") == commits
    assert read("t")["v"].to_pylist() == [2]


@pytest.mark.parametrize("flag", ["--merge-tables", "--placeholder=x", "--remember-deletes=1d"])
def test_a_rule_for_changes_needs_changes(flag):
    land("a.csv", 1)
    refused = run("ingest", "t", "in", "--key", "id", flag)
    assert (refused.returncode, b"--envelope" in refused.stderr) == (2, True)


@pytest.mark.parametrize(
    "pieces",
    [
        ['Export\nid;v\n1;"a\n', 'b"\n2;"c', '\nd"\n3;e'],
        ['{"id":1,"v":"a\\n', 'b"}\n{"id":2,', '"v":"c\\nd"}\n{"id":3,"v":"e"}'],
    ],
    ids=["csv", "jsonl"],
)
def test_a_pipe_is_committed_in_whole_rows(pieces):
    with following("-", "--commit-every", "50ms") as process:
        process.stdin.write(pieces[0].encode())
        for count, piece in enumerate(pieces[1:], 1):
            process.stdin.write(piece.encode())
            next_commit(process)
            assert read("t").num_rows == count
        process.stdin.close()
        assert process.wait() == 0
    assert read("t").sort_by("id")["v"].to_pylist() == ["a\nb", "c\nd", "e"]


def test_a_pipe_is_committed_by_size_and_its_lines_are_counted_on():
    text = "id,v\n" + "".join(f"{n},{n}\n" for n in range(100_000)) + "x,1\n7,7\n"
    flags = ["--key", "id", "--commit-every", "300K", "--spill-dir", "spill"]
    done = run("ingest", "t", "-", *flags, stdin=text.encode())
    assert (done.returncode, b"line 100002: column id" in done.stderr) == (2, True)
    assert len(done.stdout.splitlines()) >= 2
    saved = Path(re.search(r"not committed is in (\S+)", done.stderr.decode())[1]).read_text()
    assert saved.splitlines()[1:] == text.splitlines()[read("t").num_rows + 1 :]


def test_a_named_pipe_outlives_its_writers_and_a_signal_loses_nothing():
    os.mkfifo("pipe")
    with following("pipe", "--follow", "--commit-every", "1h") as process:
        for n in (1, 2):
            Path("pipe").write_text(f"id,v\n{n},0\n")
        process.send_signal(signal.SIGINT)
        assert process.wait() == 0
    assert ids() == [1, 2]


def fill_pipe_unseen(process, text):
    """Leaves the process stopped, with all of the text in its pipe."""
    with open("pipe", "w") as pipe:
        fcntl.fcntl(pipe, fcntl.F_SETPIPE_SZ, 1 << 20)
        process.send_signal(signal.SIGSTOP)
        os.waitpid(process.pid, os.WUNTRACED)
        pipe.write(text)


def test_a_signal_commits_all_that_a_pipe_holds_even_if_that_is_many_batches():
    os.mkfifo("pipe")
    with following("pipe", "--follow", "--commit-every", "1h,1K") as process:
        fill_pipe_unseen(process, "id,v\n" + "".join(f"{n},0\n" for n in range(110_000)))
        process.send_signal(signal.SIGTERM)
        process.send_signal(signal.SIGCONT)
        assert process.wait() == 0
    assert ids() == list(range(110_000))


def saved_by(process):
    failure = json.loads(process.stderr.readlines()[-1])
    return re.search(r"not committed is in (\S+)", failure["message"])[1]


def test_a_failure_saves_what_a_pipe_still_holds():
    os.mkfifo("pipe")
    text = "id,v\n,0\n" + "".join(f"{n},0\n" for n in range(110_000))
    with following("pipe", "--follow", "--commit-every", "1K", "--spill-dir", "spill") as process:
        fill_pipe_unseen(process, text)
        process.send_signal(signal.SIGCONT)
        assert process.wait() == 2
        saved = saved_by(process)
    assert Path(saved).read_text().splitlines() == text.splitlines()


def test_what_is_saved_at_the_spill_limit_has_no_gap():
    os.mkfifo("pipe")
    text = "id,v\n" + "".join(f"{n},0\n" for n in range(100_000))
    with following("pipe", "--follow", "--spill-dir", "spill", "--spill-limit", "700K") as process:
        fill_pipe_unseen(process, text)
        process.send_signal(signal.SIGCONT)
        assert process.wait() == 1
        saved = saved_by(process)
    assert Path(saved).stat().st_size >= 512 * 1024
    assert text.startswith(Path(saved).read_text())


def test_ctrl_c_commits_no_half_row():
    with following("-", "--commit-every", "50ms", "--spill-dir", "spill") as process:
        process.stdin.write(b"id,v\n1,100\n2,2")
        next_commit(process)
        process.send_signal(signal.SIGINT)
        process.stdin.close()
        assert (process.wait(), b"not committed is in" in process.stderr.read()) == (0, True)
    assert ids() == [1]


def test_a_pipe_of_another_format_is_one_commit():
    weir(
        "ingest",
        "t",
        "-",
        "--key",
        "id",
        "--commit-every",
        "1B",
        stdin=to_stream(pa.table({"id": range(99_999)})),
    )
    assert len(ids()) == 99_999
