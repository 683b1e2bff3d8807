"""Tables on a real MinIO, behind a proxy that counts and spoils requests."""

import itertools
import json
import os
import signal
import subprocess
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from tests.support.command import WEIR, assert_same_rows, read, run, to_stream, weir, write
from tests.support.history import assert_feed_makes, changes

SHAPE = ["--key", "id", "--ordering-by", "ts", "--partition-by", "part"]
PARTS = ["a/b", "a%2Fb", "x=y", "é", "two words+&<", "tab\t", None]
LOCK = ".hoodie/.locks/table_lock.json"
MIB = 2**20

pytestmark = pytest.mark.usefixtures("s3")
_numbers = itertools.count()


@pytest.fixture
def prefix():
    return f"tests/a table {next(_numbers)}"


@pytest.fixture
def uri(prefix):
    return f"s3://lake/{prefix}"


def rows(ids, ts):
    ids = list(ids)
    return pa.table({"id": ids, "ts": [ts] * len(ids), "part": [PARTS[n % 7] for n in ids]})


def noise(count):
    """About 1 KB a row, which does not compress."""
    draw = np.random.default_rng(1)
    columns = {"id": np.arange(count)}
    for n in range(10):
        buffers = [None, pa.py_buffer(draw.bytes(100 * count))]
        columns[f"b{n}"] = pa.Array.from_buffers(pa.binary(100), count, buffers).cast(pa.binary())
    return pa.table(columns)


def failure(*arguments, **more):
    done = run(*arguments, **more)
    return done.returncode, done.stderr.decode()


@pytest.mark.parametrize(("table_type", "version"), [("mor", 6), ("mor", 8), ("cow", 9)])
def test_writes_and_reads(uri, prefix, minio, table_type, version):
    write(
        "upsert",
        uri,
        rows(range(20), 1),
        *SHAPE,
        "--table-type",
        table_type,
        "--table-version",
        version,
    )
    assert write("upsert", uri + "/", rows(range(10, 30), 2))["updated"] == 10
    assert write("delete", uri.replace("s3:", "s3a:"), pa.table({"id": range(5)}))["deleted"] == 5
    expected = pa.concat_tables([rows(range(5, 10), 1), rows(range(10, 30), 2)])
    assert_same_rows(read(uri), expected)
    assert_feed_makes(uri, expected)
    minio.download(prefix, Path("copy"))
    assert_same_rows(read("copy"), expected)
    assert not list(Path("copy").rglob("*.marker.*"))


def test_large_files_go_in_parts_and_come_in_few_requests(uri, s3):
    data = noise(150_000)
    pq.write_table(data, "input.parquet", row_group_size=10_000)
    tight = ["--memory", "128M", "--json"]
    report = json.loads(weir("upsert", uri, "input.parquet", "--key", "id", *tight))
    assert report["peak_memory_bytes"] < 128 * MIB < report["bytes_written"]
    assert sum("partNumber" in request.query for request in s3.requests) > 25

    s3.forget()
    report = json.loads(weir("read", uri, "-o", "out.arrow", *tight))
    assert report["peak_memory_bytes"] < 128 * MIB
    assert_same_rows(pa.ipc.open_stream("out.arrow").read_all(), data)
    # There are 440 column chunks or more, and 64 KiB reads would take over 2,000.
    assert len(s3.requests) < 120
    assert sum(request.bytes_received for request in s3.requests) < 160 * MIB

    s3.forget()
    assert read(uri, "--where", "id = 77777").equals(data.slice(77777, 1))
    assert sum(request.bytes_received for request in s3.requests) < 10 * MIB


def test_a_row_group_larger_than_the_budget_is_read_through_windows(prefix, minio, s3):
    data = noise(100_000)
    huge = ["--set", "hoodie.parquet.block.size=1G", "--memory", "unlimited"]
    write("append", "t", data, "--key", "id", *huge)
    assert [pq.ParquetFile(path).num_row_groups for path in Path("t").glob("*.parquet")] == [1]
    uri = minio.upload(Path("t"), prefix)
    report = json.loads(weir("read", uri, "-o", "out.arrow", "--memory", "128M", "--json"))
    assert report["peak_memory_bytes"] < 128 * MIB
    assert_same_rows(pa.ipc.open_stream("out.arrow").read_all(), data)
    assert len(s3.requests) < 800


@pytest.mark.parametrize("fault", ["busy", "hang up", "lose", "cut"])
def test_every_request_can_fail_once(uri, s3, fault):
    seen = Counter()

    def every_other_time(request):
        what = (request.method, request.key, str(request.query))
        seen[what] += 1
        return fault if seen[what] % 2 == 1 else None

    s3.fault = every_other_time
    data = noise(7000)
    write("upsert", uri, data, "--key", "id")
    write("delete", uri, pa.table({"id": [0]}))
    assert_same_rows(read(uri), data.slice(1))
    assert any("uploadId" in request.query for request in s3.requests)
    assert [entry["state"] for entry in json.loads(weir("timeline", uri, "--json"))] == [
        "completed"
    ] * 2


def test_retries_are_bounded_and_a_failed_upload_is_aborted(uri, s3, monkeypatch):
    monkeypatch.setenv("AWS_MAX_ATTEMPTS", "3")
    data = noise(12_000)
    write("upsert", uri, data.slice(0, 1), "--key", "id")
    s3.fault = lambda request: "busy" if request.query.get("partNumber") == "2" else None
    code, message = failure("upsert", uri, "-", stdin=to_stream(data))
    assert (code, "after 3 attempts" in message) == (1, True)
    assert sum(request.query.get("partNumber") == "2" for request in s3.requests) == 3
    assert any(
        request.method == "DELETE" and "uploadId" in request.query for request in s3.requests
    )
    assert read(uri).num_rows == len(json.loads(weir("timeline", uri, "--json"))) == 1


def test_cleaning_up_after_an_interrupt_is_tried_again(uri, s3):
    data = noise(12_000)
    write("upsert", uri, data.slice(0, 1), "--key", "id")
    pq.write_table(data, "noise.parquet")
    signalled, aborts = [], []

    def interrupt_the_upload(request):
        if request.query.get("partNumber") == "1":
            if not signalled:  # A second signal would end it at once.
                signalled.append(process.send_signal(signal.SIGINT))
            return "busy"
        if request.method == "DELETE" and "uploadId" in request.query:
            aborts.append(request)
            return "busy" if len(aborts) == 1 else None

    s3.fault = interrupt_the_upload
    with subprocess.Popen([WEIR, "upsert", uri, "noise.parquet"]) as process:
        assert (process.wait(60), len(aborts)) == (-signal.SIGINT, 2)
    assert read(uri).num_rows == 1


def test_a_commit_without_an_answer_is_unknown_and_deletes_nothing(uri, s3, monkeypatch):
    monkeypatch.setenv("AWS_MAX_ATTEMPTS", "2")
    s3.fault = lambda r: "lose" if r.method == "PUT" and r.key.endswith(".deltacommit") else None
    code, message = failure("upsert", uri, "-", *SHAPE, stdin=to_stream(rows(range(3), 1)))
    assert (code, "may or may not" in message) == (5, True)
    assert_same_rows(read(uri), rows(range(3), 1))


def test_a_commit_that_may_still_arrive_keeps_the_lease(uri, prefix, minio, s3, monkeypatch):
    monkeypatch.setenv("AWS_MAX_ATTEMPTS", "2")
    s3.fault = lambda r: "hang up" if r.method == "PUT" and r.key.endswith(".deltacommit") else None
    assert failure("upsert", uri, "-", *SHAPE, stdin=to_stream(rows(range(3), 1)))[0] == 5
    with minio.files.open_input_file(f"lake/{prefix}/{LOCK}") as lease:
        assert json.loads(lease.read())["expired"] is False


def test_a_range_on_version_6_ends_with_a_second_that_is_over(uri):
    """There a completion time is an object's, and S3 gives those in whole seconds."""
    commit = write("upsert", uri, rows([0], 1), *SHAPE, "--table-version", "6")
    assert commit["completion_time"][:14] > commit["instant"][:14]
    feed, next_since = changes(uri, "earliest")
    assert feed.num_rows == 1
    assert time.strftime("%Y%m%d%H%M%S", time.gmtime()) > next_since[:14]
    assert json.loads(run("read", uri, "--json").stderr)["next_since"] is None


def test_a_writer_waits_for_anothers_lease(uri, prefix, minio):
    write("upsert", uri, rows([0], 1), *SHAPE)
    until = time.time() + 1
    lease = {"expired": False, "validUntil": int(until * 1000), "owner": "other"}
    minio.put(f"{prefix}/{LOCK}", json.dumps(lease).encode())
    instant = write("upsert", uri, rows([0], 2))["instant"]
    assert (
        instant > time.strftime("%Y%m%d%H%M%S", time.gmtime(until)) + f"{int(until % 1 * 1000):03}"
    )
    with minio.files.open_input_file(f"lake/{prefix}/{LOCK}") as released:
        assert json.loads(released.read())["expired"] is True


def test_credentials_and_the_endpoint_can_come_from_a_profile(uri, monkeypatch):
    write("upsert", uri, rows([0], 1), *SHAPE)
    names = ["AWS_ACCESS_KEY_ID", "AWS_SECRET_ACCESS_KEY"]
    Path("credentials").write_text(
        "[lake]\n" + "".join(f"{n.lower()}={os.environ[n]}\n" for n in names)
    )
    for name in names:
        monkeypatch.delenv(name)
    monkeypatch.setenv("AWS_SHARED_CREDENTIALS_FILE", "credentials")
    monkeypatch.setenv("AWS_PROFILE", "lake")
    assert read(uri).num_rows == 1


def test_mistakes_are_explained(uri, monkeypatch):
    for table, words in [
        (uri, "there is no Hudi table"),
        ("s3://missing/t", "no such bucket"),
        ("s3://lake/a/../t", "s3://BUCKET/FOLDER"),
        ("s3://", "s3://BUCKET/FOLDER"),
    ]:
        code, message = failure("read", table)
        assert (code, words in message) == (2, True)
    monkeypatch.setenv("AWS_SECRET_ACCESS_KEY", "wrongsecret")
    code, message = failure("read", uri)
    assert (code, "check the credentials" in message, "wrongsecret" in message) == (1, True, False)


@pytest.fixture(scope="module")
def tree(minio, tmp_path_factory):
    folder = tmp_path_factory.mktemp("tree") / "t"
    ids = range(1000)
    levels = {
        "a": [n // 100 for n in ids],
        "b": [n // 10 % 10 for n in ids],
        "c": [n % 10 for n in ids],
    }
    write(
        "upsert", folder, pa.table({"id": ids} | levels), "--key", "id", "--partition-by", "a,b,c"
    )
    return minio.upload(folder, "tree")


@pytest.mark.parametrize(
    ("where", "kept", "listed"),
    [
        # 2,000 files are two pages of one flat listing.
        ("TRUE", 1000, ["", "", ""]),
        ("a = 3", 100, ["a=3/"]),
        ("a > 8", 100, ["", "a=9/"]),
        ("a = 3 AND b = 4", 10, ["a=3/b=4/"]),
        ("a > 8 AND b < 1", 10, ["", "a=9/", "a=9/b=0/"]),
        ("a IN (1, 2) AND b = 4 AND id > 0", 20, ["a=1/b=4/", "a=2/b=4/"]),
        ("b = 4", 100, ["", *(f"a={a}/b=4/" for a in range(10))]),
        ("a = 3 AND b = 4 AND c = 5", 1, ["a=3/b=4/c=5/"]),
    ],
)
def test_a_filter_lists_only_its_subtrees(tree, s3, where, kept, listed):
    assert len(json.loads(weir("files", tree, "--json", "--where", where))) == kept
    prefixes = [r.listed.removeprefix("tree/") for r in s3.requests if r.listed is not None]
    assert sorted(prefixes) == sorted([*listed, *[".hoodie/timeline/"] * 2])


@pytest.mark.parametrize("cap", [None, 3])
def test_listings_in_flight_keep_to_the_cap(tree, s3, cap):
    s3.delay = 0.03
    flags = ["--set", f"hoodie.plan.listing.parallelism={cap}"] if cap else []
    assert (
        len(json.loads(weir("files", tree, "--json", "--where", "a < 3 AND c > 8", *flags))) == 30
    )
    assert s3.most_in_flight == (cap or 30)


def test_a_folder_of_more_than_a_page_is_listed_whole(uri, prefix, minio):
    write("upsert", uri, pa.table({"id": [1]}), "--key", "id")
    with ThreadPoolExecutor(4) as pool:
        list(pool.map(lambda n: minio.put(f"{prefix}/+{n}", b""), range(1001)))
    assert read(uri).num_rows == 1
