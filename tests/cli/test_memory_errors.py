"""What cannot fit, in memory or on the spill disk, fails clearly and leaves nothing behind."""

import os
import resource
import signal
import subprocess
from pathlib import Path

import pyarrow as pa
import pytest

from tests.support.command import WEIR, files_under, run, to_stream, write
from tests.support.limited import MIB, Limited
from tests.support.sized_rows import SHAPE, batches, save, stream

pytestmark = pytest.mark.disk


@pytest.fixture
def unchanged_table():
    write("upsert", "t", stream(batches(10, 10)).read_all(), *SHAPE)
    before = files_under("t")
    yield
    assert files_under("t") == before


@pytest.mark.sampled(1)
@pytest.mark.usefixtures("unchanged_table")
@pytest.mark.parametrize(
    ("name", "place"),
    [
        ("in.parquet", "a page of 143.1 MiB in column value"),
        ("in.arrows", "143.1 MiB"),
        ("in.csv", "line 5"),
        ("in.jsonl", "line 4"),
    ],
)
def test_a_row_larger_than_the_budget(name, place):
    save(name, stream(batches(3, 10), batches(1, 150_000_000, first=3)))
    code, _, errors = Limited(128, 4).run("upsert", "t", name)
    assert code == 1
    for part in (name, place, "128.0 MiB", "raise --memory"):
        assert part in errors


def test_a_cut_parquet_file_is_not_taken_for_a_huge_footer():
    Path("in.parquet").write_bytes(b"PAR1" + (20 * MIB).to_bytes(4, "little") * 6 * MIB)
    code, _, errors = Limited(128, 1).run("upsert", "t", "in.parquet", "--key", "id")
    assert code == 2
    assert "cut short" in errors


@pytest.mark.usefixtures("unchanged_table")
def test_the_spill_limit():
    save("in.arrows", stream(batches(300_000, 480)))
    flags = ("--spill-dir", "new/spill", "--spill-limit", "20M")
    code, _, errors = Limited(128, 4).run("upsert", "t", "in.arrows", *flags)
    assert code == 1
    assert "spill limit of 20.0 MiB; raise --spill-limit" in errors
    assert os.listdir("new/spill") == []


@pytest.mark.usefixtures("unchanged_table")
def test_a_spill_disk_that_takes_no_more():
    def fail_large_writes():
        signal.signal(signal.SIGXFSZ, signal.SIG_IGN)
        resource.setrlimit(resource.RLIMIT_FSIZE, (20 * MIB, 20 * MIB))

    save("in.arrows", stream(batches(300_000, 480)))
    flags = ("--memory", "128M", "--spill-dir", "spill")
    done = run("upsert", "t", "in.arrows", *flags, preexec_fn=fail_large_writes)
    assert done.returncode == 1
    assert f"cannot write a spill file in {Path('spill').absolute()}" in done.stderr.decode()
    assert os.listdir("spill") == []


@pytest.mark.usefixtures("unchanged_table")
def test_a_kill_leaves_no_spill_file():
    command = [WEIR, "upsert", "t", "-", "--memory", "128M", "--spill-dir", "spill"]
    with subprocess.Popen(command, stdin=subprocess.PIPE) as weir:
        weir.stdin.write(to_stream(stream(batches(300_000, 480)).read_all())[:-8])
        weir.stdin.flush()
        held = [os.readlink(link) for link in Path(f"/proc/{weir.pid}/fd").iterdir()]
        weir.kill()
    assert any(path.startswith(str(Path("spill").resolve())) for path in held)
    assert os.listdir("spill") == []


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        (("--memory", "64M"), "the least is 128M"),
        (("--memory", "512"), "512 B is too small"),
        (("--memory", "lots"), "a size such as '512M'"),
        (("--spill-limit", "-1G"), "a size such as '512M'"),
        (("--spill-dir", "/dev/null/x"), "cannot spill to /dev/null/x"),
    ],
)
def test_bad_flags(flags, message):
    done = run("upsert", "t", "-", "--key", "id", *flags, stdin=to_stream(pa.table({"id": [1]})))
    assert done.returncode == 2
    assert message in done.stderr.decode()
    assert not Path("t").exists()
