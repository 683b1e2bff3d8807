"""Stores that answer as AWS documents, or as their users report, and MinIO does not.

Whatever a store does, exit code 0 means that the rows are there.
"""

import hashlib
import itertools
import random
import re
from collections import Counter
from dataclasses import replace

import pyarrow as pa
import pytest

from tests.support.command import SOAK, assert_same_rows, read, run, to_stream, weir, write
from tools.local_s3 import Answer, error

SHAPE = ["--key", "id", "--partition-by", "part"]
LOCK = ".hoodie/.locks/table_lock.json"
PROLOG = b'<?xml version="1.0" encoding="UTF-8"?>\n'
AT_ONCE = {"Retry-After": "0"}

pytestmark = pytest.mark.usefixtures("s3")
_numbers = itertools.count()


@pytest.fixture
def prefix():
    return f"misbehaviour/{next(_numbers)}"


@pytest.fixture
def uri(prefix):
    return f"s3://lake/{prefix}"


def rows(ids, value=0):
    ids = list(ids)
    return pa.table({"id": ids, "part": [n % 4 for n in ids], "value": [value] * len(ids)})


@pytest.fixture(scope="module")
def large():
    """Enough for an upload in two parts."""
    draw = random.Random(1)
    return pa.table({"id": range(60), "bytes": [draw.randbytes(100_000) for _ in range(60)]})


def completes_upload(request):
    return request.method == "POST" and "uploadId" in request.query


def first_times(count, matches, answer):
    """A fault for the first requests that match."""
    left = iter([answer] * count)
    return lambda request: next(left, None) if matches(request) else None


def upsert(uri, data, *flags):
    done = run("upsert", uri, "-", *flags, stdin=to_stream(data))
    return done.returncode, done.stderr.decode()


def data_files(minio, prefix, folder):
    minio.download(prefix, folder)
    return [path for path in folder.rglob("*.parquet") if ".hoodie" not in path.parts]


@pytest.mark.parametrize(
    "content",
    [b"", PROLOG + b"  ", PROLOG + b"<CompleteMultipartUploadResult><Loca"],
    ids=["nothing", "prolog", "half"],
)
def test_an_upload_is_complete_only_when_the_body_says_so(uri, s3, large, content):
    s3.fault = first_times(1, completes_upload, Answer(200, content, has_length=False))
    write("upsert", uri, large, "--key", "id")
    assert sum(map(completes_upload, s3.requests)) == 2
    assert_same_rows(read(uri), large)


def test_an_upload_that_is_never_completed_commits_nothing(uri, s3, large, monkeypatch):
    monkeypatch.setenv("AWS_MAX_ATTEMPTS", "2")
    s3.fault = lambda request: Answer(200, has_length=False) if completes_upload(request) else None
    code, message = upsert(uri, large, "--key", "id")
    assert (code, "cut short" in message, read(uri).num_rows) == (1, True, 0)


def test_a_conflict_on_completing_an_upload_starts_it_again(uri, s3, large):
    dropped = []

    def drop_the_first_upload(request):
        if completes_upload(request):
            dropped.append(request.query["uploadId"])
            if request.query["uploadId"] == dropped[0]:
                return error(409, "ConditionalRequestConflict", AT_ONCE)

    s3.fault = drop_the_first_upload
    assert write("upsert", uri, large, "--key", "id")["retries"] == 1
    assert len(dropped) == len(set(dropped)) == 2
    assert_same_rows(read(uri), large)


@pytest.mark.parametrize("kept", [0, 0.5])
def test_every_answer_can_end_early_without_a_sign(uri, s3, kept):
    write("upsert", uri, rows([0, 1]), *SHAPE)
    seen = Counter()

    def end_every_other_early(request, answer):
        what = (request.method, request.key, str(request.query))
        seen[what] += 1
        if answer.status >= 300 or not answer.content or seen[what] % 2 == 0:
            return answer
        content = answer.content[: int(len(answer.content) * kept)]
        return replace(answer, content=content, has_length=False)

    s3.rewrite = end_every_other_early
    assert write("upsert", uri, rows([1, 2], 1))["updated"] == 1
    assert_same_rows(read(uri), pa.concat_tables([rows([0]), rows([1, 2], 1)]))


def test_a_listing_without_a_body_is_not_an_empty_folder(uri, prefix, s3, monkeypatch):
    write("upsert", uri, rows(range(4)), *SHAPE)
    monkeypatch.setenv("AWS_MAX_ATTEMPTS", "2")
    s3.fault = lambda request: Answer(200) if request.listed == f"{prefix}/" else None
    done = run("read", uri)
    assert (done.returncode, b"cannot list" in done.stderr) == (1, True)


def test_an_input_that_is_replaced_while_it_is_read_is_refused(uri, prefix, minio, s3):
    def text(value):
        return b"id,value\n" + b"".join(b"%d,%d\n" % (n, value) for n in range(50_000))

    def replace_after_each_read(request, answer):
        if request.key.endswith(".csv") and answer.status == 206:
            minio.put(request.key, text(next(values)))
        return answer

    values = itertools.cycle(range(1, 10))
    minio.put(f"{prefix}-input.csv", text(0))
    s3.rewrite = replace_after_each_read
    done = run("upsert", uri, f"{uri}-input.csv", "--key", "id")
    assert (done.returncode, b"was replaced while it was read" in done.stderr) == (1, True)


@pytest.mark.parametrize("header", ["If-None-Match", "If-Match"])
def test_a_store_that_ignores_a_condition_is_only_read(uri, minio, s3, header):
    def put_anyway(request, answer):
        if answer.status != 412 or header.lower() not in request.headers:
            return answer
        minio.put(request.key, request.body)
        return Answer(200, headers={"ETag": f'"{hashlib.md5(request.body).hexdigest()}"'})

    write("upsert", uri, rows([0]), *SHAPE)
    s3.rewrite = put_anyway
    s3.forget()
    for table in (uri, uri + "-new"):
        code, message = upsert(table, rows([1]), *SHAPE)
        assert (code != 0, f"ignores {header}" in message) == (True, True)
    assert all(request.key.endswith(LOCK) for request in s3.requests if request.method == "PUT")
    assert_same_rows(read(uri), rows([0]))


def test_a_store_that_matches_only_unquoted_etags_is_written(uri, s3):
    s3.fault = lambda request: (
        error(412, "PreconditionFailed") if '"' in request.headers.get("if-match", "") else None
    )
    impatient = "--set=hoodie.write.lock.wait_time_ms=1"
    write("upsert", uri, rows([0]), *SHAPE, impatient)
    write("upsert", uri, rows([1]), impatient)
    assert_same_rows(read(uri), rows([0, 1]))


def test_a_store_that_matches_no_etag_is_named(uri, s3):
    s3.fault = lambda r: error(412, "PreconditionFailed") if "if-match" in r.headers else None
    code, message = upsert(uri, rows([0]), *SHAPE, "--set=hoodie.write.lock.wait_time_ms=1")
    assert (code != 0, "refuses an If-Match that holds" in message) == (True, True)


def test_a_lock_that_is_deleted_under_an_if_match_is_taken_anew(uri, minio, s3):
    def delete_it_first(request):
        if "if-match" in request.headers and not deleted:
            deleted.append(minio.files.delete_file(f"lake/{request.key}"))
            return error(404, "NoSuchKey")

    write("upsert", uri, rows([0]), *SHAPE)
    deleted = []
    s3.fault = delete_it_first
    write("upsert", uri, rows([1]))
    assert deleted
    assert_same_rows(read(uri), rows([0, 1]))


@pytest.mark.parametrize("which", ["all", "flat"])
def test_listings_in_no_order_lose_no_row(uri, s3, which):
    seed = random.randrange(2**32)
    print("seed", seed)
    draw = random.Random(seed)

    def shuffle(request, answer):
        if request.listed is None or (which == "flat" and "delimiter" in request.query):
            return answer
        entry = re.compile(rb"<Contents>.*?</Contents>|<CommonPrefixes>.*?</CommonPrefixes>")
        entries = entry.findall(answer.content)
        draw.shuffle(entries)
        return replace(answer, content=entry.sub(lambda _: entries.pop(), answer.content))

    write("upsert", uri, rows(range(8)), *SHAPE)
    s3.rewrite = shuffle
    assert write("upsert", uri, rows(range(4, 12), 1))["updated"] == 4
    expected = pa.concat_tables([rows(range(4)), rows(range(4, 12), 1)])
    assert_same_rows(read(uri), expected)
    weir("compact", uri)
    s3.rewrite = lambda _, answer: answer
    assert_same_rows(read(uri, "--read-optimized"), expected)


def writes_data(request):
    return request.method == "PUT" and request.key.endswith(".parquet")


def test_throttling_does_not_use_up_the_attempts(uri, s3):
    s3.fault = first_times(25, writes_data, error(503, "SlowDown", AT_ONCE))
    write("upsert", uri, rows([0]), *SHAPE)
    assert_same_rows(read(uri), rows([0]))


def test_throttling_is_waited_out_if_the_store_names_no_time(uri, s3):
    throttled = 18 if SOAK else 4  # The first takes about 45 s.
    s3.fault = first_times(throttled, writes_data, error(503, "SlowDown"))
    write("upsert", uri, rows([0]), *SHAPE)
    assert sum(map(writes_data, s3.requests)) == throttled + 1
    assert_same_rows(read(uri), rows([0]))


def test_other_failures_get_eight_attempts(uri, s3):
    s3.fault = lambda request: error(500, "InternalError", AT_ONCE)
    done = run("read", uri)
    assert (done.returncode, b"after 8 attempts" in done.stderr) == (1, True)


def fail_each_key(code):
    def fault(request):
        if "delete" in request.query:
            keys = re.findall(rb"<Key>.*?</Key>", request.body)
            errors = b"".join(b"<Error>%s<Code>%s</Code></Error>" % (key, code) for key in keys)
            return Answer(200, b"<DeleteResult>%s</DeleteResult>" % errors if code else b"")

    return fault


@pytest.mark.parametrize("code", [b"InternalError", b""], ids=["error", "no body"])
def test_keys_that_a_batch_has_not_deleted_are_tried_again(uri, prefix, minio, s3, tmp_path, code):
    write("upsert", uri, rows([0, 1]), *SHAPE, "--table-type=cow")
    write("upsert", uri, rows([0, 1], 1))
    s3.fault = fail_each_key(code)
    weir("purge", uri, "--yes")
    assert len(data_files(minio, prefix, tmp_path / "copy")) == 2
    assert_same_rows(read(uri), rows([0, 1], 1))


def test_a_key_that_may_not_be_deleted_is_named(uri, s3):
    write("upsert", uri, rows([0, 1]), *SHAPE, "--table-type=cow")
    write("upsert", uri, rows([0, 1], 1))
    in_batches = fail_each_key(b"AccessDenied")
    s3.fault = lambda r: error(403, "AccessDenied") if r.method == "DELETE" else in_batches(r)
    done = run("purge", uri, "--yes")
    assert done.returncode == 1
    assert re.search(rb"cannot delete s3://.*AccessDenied.*check the credentials", done.stderr)


@pytest.mark.slow
def test_an_archival_may_end_at_any_request(minio, s3, prefix, tmp_path):
    few = ["keep.min.commits=2", "keep.max.commits=3", "cleaner.commits.retained=1"]
    flags = [*SHAPE, "--table-type=cow", "--services=off"]
    for n in range(5):
        write("upsert", "t", rows([0, 4 * n], n), *flags, f"--idempotency-key=k{n}")
    settings = [f"--set=hoodie.{each}" for each in few]
    weir("clean", "t", "--yes", *settings)
    expected = read("t")

    for answered in itertools.count():
        uri, left = minio.upload(tmp_path / "t", f"{prefix}/{answered}"), iter(range(answered))
        s3.fault = lambda request, left=left: (
            error(403, "AccessDenied")
            if not request.key.endswith(LOCK) and next(left, None) is None
            else None
        )
        is_done = run("archive", uri, *settings).returncode == 0
        s3.fault = lambda _: None
        assert_same_rows(read(uri), expected)
        weir("archive", uri, *settings)
        weir("check", uri)
        write("upsert", uri, rows([0], -1), "--idempotency-key=k0")
        assert_same_rows(read(uri), expected)
        if is_done:
            break
    assert answered > 15
