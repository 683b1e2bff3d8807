"""The paths that users give, and the files that are written for them."""

import json
import os
import stat
import struct
import subprocess
from pathlib import Path

import pyarrow as pa
import pytest

from tests.support.command import WEIR, files_under, read, run, weir, write

CSV = "id\n1\n"
# Each ends with the flag that takes the file.
WRITERS = {
    "read": ["read", "t", "--format=csv", "-o"],
    "query": ["query", "SELECT id FROM t", "--table=t=t", "--format=csv", "-o"],
    "script": ["sync", "t", "--script"],
}


@pytest.fixture
def table():
    write("upsert", "t", pa.table({"id": [1]}), "--key", "id")


@pytest.mark.parametrize("start", ["file:", "file://", "file://localhost", "FILE:"])
def test_a_file_uri_is_the_path_that_it_names(tmp_path, start):
    here = f"{start}{tmp_path}"
    Path("in.csv").write_text(CSV)
    weir("upsert", f"{here}/t", f"{here}/in.csv", "--key=id", f"--spill-dir={here}/spill")
    weir("read", f"{here}/t", "-o", f"{here}/out.csv")
    assert sorted(os.listdir()) == ["in.csv", "out.csv", "spill", "t"]
    assert Path("out.csv").read_text() == CSV


@pytest.mark.usefixtures("table")
def test_ingests_views_and_bad_rows_take_file_uris(tmp_path):
    here = f"file:{tmp_path}"
    Path("in").mkdir()
    Path("in/a.csv").write_text("id\n2\nx\n")
    weir("ingest", "t", f"{here}/in", f"--bad-rows={here}/bad.jsonl")
    weir("view", "create", f"{here}/v", "--sql=SELECT sum(id) AS n FROM t", f"--table=t={here}/t")
    assert read("v")["n"].to_pylist() == [3]
    assert json.loads(Path("bad.jsonl").read_text())["text"].strip() == "x"


def test_escapes_are_decoded_unless_a_folder_has_them(tmp_path):
    Path("p=it%27s").mkdir()
    for uri in ((tmp_path / "a b/t").as_uri(), f"file:{tmp_path}/p=it%27s/t"):
        write("upsert", uri, pa.table({"id": [1]}), "--key", "id")
    assert sorted(map(str, Path().glob("*/t"))) == ["a b/t", "p=it%27s/t"]


@pytest.mark.parametrize("uri", ["file://data/t", "hdfs:/data/t", "dbfs:/t", "s3:/lake/t"])
@pytest.mark.usefixtures("s3")
def test_other_uris_are_not_taken_for_relative_paths(uri):
    done = run("upsert", uri, "-", "--key=id", stdin=CSV.encode())
    assert (done.returncode != 0, os.listdir()) == (True, [])


@pytest.mark.parametrize("writer", WRITERS)
@pytest.mark.parametrize("mode", [0o600, 0o664])
@pytest.mark.usefixtures("table")
def test_a_file_that_is_replaced_keeps_its_mode_and_links(writer, mode):
    target = Path("elsewhere/out")
    target.parent.mkdir()
    target.write_text("old")
    target.chmod(mode)
    Path("link").symlink_to(target)
    for name in (target, "link"):
        weir(*WRITERS[writer], name)
        assert (stat.S_IMODE(target.stat().st_mode), "id" in target.read_text()) == (mode, True)
    assert (Path("link").is_symlink(), os.listdir("elsewhere")) == (True, ["out"])


@pytest.mark.disk
@pytest.mark.usefixtures("table")
def test_a_file_keeps_its_access_list():
    """Its mode alone would give the group what the list gives one user."""
    nobody = 2**32 - 1
    owner, user, group, mask, others = 1, 2, 4, 16, 32
    entries = [(owner, 6, nobody), (user, 4, 7), (group, 0, nobody), (mask, 4, nobody)]
    entries.append((others, 0, nobody))
    wanted = struct.pack("<I", 2) + b"".join(struct.pack("<HHI", *entry) for entry in entries)
    Path("out").write_text("old")
    os.setxattr("out", "system.posix_acl_access", wanted)
    weir(*WRITERS["read"], "out")
    assert os.getxattr("out", "system.posix_acl_access") == wanted


@pytest.mark.parametrize("writer", WRITERS)
@pytest.mark.usefixtures("table")
def test_a_failure_leaves_the_file_that_a_link_leads_to(writer):
    Path("out").write_text("old")
    Path("link").symlink_to("out")
    before = files_under(".")
    no_room = ["sh", "-c", 'trap "" XFSZ; ulimit -f 0; exec "$@"', "sh"]
    done = subprocess.run([*no_room, WEIR, *WRITERS[writer], "link"], capture_output=True)
    assert (done.returncode, b"cannot write link" in done.stderr) == (1, True)
    assert (Path("out").read_text(), files_under(".")) == ("old", before)


@pytest.mark.usefixtures("table")
def test_standard_output_by_its_name_is_added_to():
    Path("out").write_text("old\n")
    with Path("out").open("a") as out:
        subprocess.run([WEIR, *WRITERS["read"], "/dev/stdout"], stdout=out, check=True)
    assert Path("out").read_text() == "old\n" + CSV


@pytest.mark.usefixtures("table")
def test_a_failed_write_takes_back_only_its_own_bad_rows():
    """The first write has set its row aside, and waits for the table, when the second starts."""
    write("upsert", "u", pa.table({"id": [1]}), "--key", "id")
    Path("first.csv").write_text("id\n2\nfirst\n")
    Path("second.csv").write_text("id\n2\nsecond\n")
    Path("t/.hoodie/lock").touch()
    bad = Path("bad.jsonl")
    with subprocess.Popen([WEIR, "upsert", "t", "first.csv", "--bad-rows", bad]) as first:
        while not (bad.exists() and bad.stat().st_size):
            assert first.poll() is None
        with subprocess.Popen([WEIR, "upsert", "u", "second.csv", "--bad-rows", bad]) as second:
            while second.poll() is None and not has_open(second, bad):
                pass
            first.terminate()
    assert (first.returncode != 0, second.returncode) == (True, 0)
    assert [json.loads(line)["text"].strip() for line in bad.read_text().splitlines()] == ["second"]


def has_open(process, file):
    try:
        return any(each.samefile(file) for each in Path(f"/proc/{process.pid}/fd").iterdir())
    except OSError:
        return False
