"""Reading the past, increments and changes."""

import json
import os
from datetime import UTC, datetime, timedelta, timezone
from pathlib import Path

import pyarrow as pa
import pytest

from tests.support.command import read, run, weir, write
from tests.support.history import changes

SHAPE = ["--key", "id", "--ordering-by", "ts", "--partition-by", "part"]


def rows(ids, ts):
    return pa.table({"id": ids, "ts": [ts] * len(ids), "part": [f"p{n % 2}" for n in ids]})


def pairs(found):
    return sorted(zip(found["id"].to_pylist(), found["ts"].to_pylist(), strict=True))


@pytest.fixture(params=[("mor", 6), ("mor", 8), ("cow", 9)], ids=str)
def commits(request):
    table_type, version = request.param
    flags = [*SHAPE, "--table-type", table_type, "--table-version", version]
    return [
        write("upsert", "t", rows([0, 1, 2], 1), *flags),
        write("upsert", "t", rows([0, 2], 2)),
        write("delete", "t", rows([2], 2)),
    ]


@pytest.mark.sampled(1)
def test_each_kind_of_query(commits):
    first, second, third = (commit["completion_time"] for commit in commits)
    assert pairs(read("t", "--as-of", commits[0]["instant"])) == [(0, 1), (1, 1), (2, 1)]
    assert pairs(read("t", "--as-of", second)) == [(0, 2), (1, 1), (2, 2)]
    assert pairs(read("t", "--as-of", "2001-01-01")) == []
    assert pairs(read("t", "--since", first)) == [(0, 2)]
    assert pairs(read("t", "--since", first, "--until", second)) == [(0, 2), (2, 2)]
    assert pairs(read("t", "--since", third)) == []
    assert pairs(read("t", "--since", "9999-12-31")) == []

    feed, next_since = changes("t", first, "--where", "id = 2", "--columns", "ts")
    times = [[commit["instant"], commit["completion_time"]] for commit in commits]
    assert [list(row.values()) for row in feed.to_pylist()] == [
        ["update_before", *times[1], 1],
        ["update_after", *times[1], 2],
        ["delete", *times[2], 2],
    ]
    assert next_since == third
    assert changes("t", first, "--until", "9999-01-01")[1] == third
    assert changes("t", first, "--limit", 1)[1] is None
    assert changes("t", third)[0].num_rows == 0
    kinds = changes("t", "earliest", "--where", "_change = 'delete'", "--columns", "_change")[0]
    assert kinds["_change"].to_pylist() == ["delete"]
    assert f"go on with --since {third}" in run("changes", "t", "--since", first).stderr.decode()


def test_times_can_be_spelled_in_any_zone():
    first = write("upsert", "t", rows([0], 1), *SHAPE)["completion_time"]
    write("upsert", "t", rows([0], 2))
    moment = datetime.strptime(first, "%Y%m%d%H%M%S%f").replace(tzinfo=UTC)
    east = moment.astimezone(timezone(timedelta(hours=5, minutes=30)))
    plain = moment.replace(tzinfo=None).isoformat(" ", "milliseconds")
    for time in [east.isoformat(), plain, plain.replace(" ", "t") + "999999z"]:
        assert pairs(read("t", "--as-of", time)) == [(0, 1)]
    assert changes("t", (east - timedelta(milliseconds=1)).isoformat())[0].num_rows == 3

    # A local timeline's times are in the zone that its files show, or else in the reader's.
    for path in Path("t/.hoodie").rglob("*.properties"):
        path.write_text(path.read_text().replace("=UTC", "=LOCAL"))
    local = east.replace(tzinfo=None).isoformat()
    in_india = os.environ | {"TZ": "IST-5:30"}
    assert run("read", "t", "--as-of", east.isoformat(), env=in_india).stdout.endswith(b"0,1,p0\n")
    for path in Path("t/.hoodie/timeline").iterdir():
        os.utime(path, (0, 0))
    done = run("read", "t", "--as-of", plain + "+05:30", env=in_india)
    assert done.stdout == b"id,ts,part\n0,1,p0\n"
    assert pairs(read("t", "--as-of", local)) == [(0, 2)]


@pytest.mark.parametrize("table_type", ["mor", "cow"])
def test_a_slow_commit_is_not_skipped(table_type):
    write("upsert", "t", rows([0, 1], 1), *SHAPE, "--table-type", table_type)
    slow = write("upsert", "t", rows([0], 2))
    # The write that began first has not completed yet, and the other leaves it alone.
    [completed] = Path("t/.hoodie/timeline").glob(f"{slow['instant']}_*")
    held = completed.rename("held")
    heartbeat = Path("t/.hoodie/.heartbeat", slow["instant"])
    heartbeat.parent.mkdir(exist_ok=True)
    heartbeat.touch()
    fast = write("upsert", "t", rows([1], 3))
    feed, next_since = changes("t", "earliest")
    assert (feed["ts"].to_pylist(), next_since) == ([1, 1, 1, 3], fast["completion_time"])

    late = "20991231000000000"
    held.rename(completed.with_name(f"{slow['instant']}_{late}{completed.suffix}"))
    feed, last = changes("t", next_since)
    assert (pairs(feed), last) == ([(0, 1), (0, 2)], late)
    assert pairs(read("t", "--since", next_since)) == [(0, 2)]
    assert pairs(read("t", "--as-of", next_since)) == [(0, 1), (1, 3)]


def test_a_version_6_commit_file_is_never_older_than_its_instant():
    """Hudi 1.x would not read the logs that follow. A file's time can lag by 10 ms."""
    for ts in range(5):
        instant = write("upsert", "t", rows([0], ts), *SHAPE, "--table-version", 6)["instant"]
        began = datetime.strptime(instant, "%Y%m%d%H%M%S%f").replace(tzinfo=UTC)
        assert Path(f"t/.hoodie/{instant}.deltacommit").stat().st_mtime > began.timestamp() + 0.01


def test_files_lists_the_slices_of_a_query():
    first = write("upsert", "t", rows([0, 1], 1), *SHAPE)
    write("upsert", "t", rows([0], 2))

    def files(*flags):
        slices = json.loads(weir("files", "t", "--json", *flags))
        for file in (file for one in slices for file in [one["base"], *one["logs"]]):
            assert Path("t", file["path"]).stat().st_size == file["bytes"]
        return [(one["partition"], len(one["logs"])) for one in slices]

    assert files() == [("part=p0", 1), ("part=p1", 0)]
    assert files("--where", "part > 'p0'") == [("part=p1", 0)]
    assert files("--since", first["completion_time"]) == [("part=p0", 1)]
    assert files("--as-of", first["instant"]) == files("--read-optimized")
    assert files("--where", "part = 'none'") == []
    assert pairs(read("t", "--read-optimized")) == [(0, 1), (1, 1)]
    assert weir("files", "t").decode().splitlines()[1].startswith("part=p0 ")


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        (["read", "--as-of", "yesterday"], "'yesterday' is not a time"),
        (["read", "--since", "20241340"], "since: '20241340' is not a time"),
        (["read", "--since", "1735689599000"], "is not a time"),
        (["read", "--since", ""], "--since"),
        (["read", "--as-of", "2024-01-01", "--since", "2023-01-01"], "as-of does not go with"),
        (["changes", "--since", "2024-01-02", "--until", "2024-01-01"], "before it starts"),
        (["changes"], "--since is required"),
    ],
)
def test_a_bad_time_is_explained(arguments, words):
    write("upsert", "t", rows([0], 1), *SHAPE)
    done = run(arguments[0], "t", *arguments[1:])
    assert (done.returncode, words in done.stderr.decode()) == (2, True)
