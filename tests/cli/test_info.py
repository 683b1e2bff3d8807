"""What `weir info` says of a table's rows and upkeep."""

import json
import re
import shlex
from pathlib import Path

import pyarrow as pa
import pytest

from tests.support.command import read, run, weir, write


def rows(ids, ts=1):
    return pa.table({"id": ids, "ts": [ts] * len(ids), "part": [n % 3 for n in ids]})


def info(table="t", *flags):
    return json.loads(weir("info", table, "--json", *flags))


def line(name, table="t", *flags):
    return re.search(f"^{name}  +(.*)", weir("info", table, *flags).decode(), re.MULTILINE)[1]


@pytest.mark.sampled(1)
@pytest.mark.parametrize(
    "shape", [[], ["--buckets", 2], ["--table-type", "cow"], ["--table-version", 6]]
)
def test_the_rows_are_those_that_a_read_gives(shape):
    write(
        "upsert",
        "t",
        rows(range(3000), 5),
        "--key",
        "id",
        "--ordering-by",
        "ts",
        "--partition-by",
        "part",
        *shape,
    )
    write("upsert", "t", rows([0, 3, 3000, 3003], 6))
    write("delete", "t", rows([6, 9, 12, 9999], 6))
    write("delete", "t", rows([15], 1))  # Older than the row, which stays.
    assert info()["rows"] == info("t", "--count", "exact")["rows"] == read("t").num_rows == 2999
    assert info()["base_rows"] == read("t", "--read-optimized").num_rows
    assert (line("Rows"), line("Partitions")) == ("2,999", "3, by part")


def test_a_large_backlog_is_merged_only_on_request():
    write("upsert", "t", rows(range(10)), "--key", "id")
    write("delete", "t", rows([1]))
    base = next(Path("t").glob("*.parquet"))
    whole = base.read_bytes()
    footer = 8 + int.from_bytes(whole[-8:-4], "little")
    with base.open("r+b") as file:  # A hole before the footer makes it large at no cost.
        file.seek(300 << 20)
        file.write(whole[-footer:])
    assert (info()["rows"], info()["base_rows"]) == (None, 10)
    assert line("Rows").startswith("10 before what the logs add or delete; --count exact")
    assert info("t", "--count", "exact")["rows"] == 9


def test_a_damaged_table_is_still_described():
    write("upsert", "t", rows([1]), "--key", "id")
    next(Path("t").glob("*.parquet")).write_bytes(b"damaged")
    done = run("info", "t", "--json")
    assert (json.loads(done.stdout)["rows"], b"cannot be counted" in done.stderr) == (None, True)
    assert line("Rows") == "not counted"
    assert run("info", "t", "--count", "none").stderr == b""
    assert run("info", "t", "--count", "exact").returncode == 1


def test_it_counts_down_to_the_write_that_compacts():
    write("upsert", "t", rows([1]), "--key", "id")
    assert (line("Log backlog"), line("To do")) == ("none", "nothing")
    write("upsert", "t", rows([1]))
    assert (info()["compacts_inline"], info()["commits_until_compaction"]) == (True, None)
    assert line("To do").startswith("Writes compact a file group when that pays")
    weir("config", "t", "hoodie.compact.inline.max.delta.commits=5")
    for _ in range(2):
        due = info()["commits_until_compaction"]
        for left in range(due, 0, -1):
            assert info()["commits_until_compaction"] == left
            if left == 2:
                assert line("To do").startswith("Compaction is due by itself in 2 commits; `weir")
                assert [advice["needed"] for advice in info()["advice"]] == [False]
            done = [service["service"] for service in write("upsert", "t", rows([1]))["services"]]
            assert ("compact" in done) == (left == 1)


def test_its_advice_can_be_followed():
    table = "it's here"
    settings = ["--set", "hoodie.compact.inline=false"]
    for n in range(8):
        write(
            "append",
            table,
            rows([n]),
            "--key",
            "id",
            "--set",
            "hoodie.parquet.small.file.limit=0",
            *settings,
        )
    write("upsert", table, rows([1]))
    before = info(table)
    assert re.fullmatch(r"\S+ \w+ in 1 log file, on 1 file group", line("Log backlog", table))
    assert [advice["needed"] for advice in before["advice"]] == [True, True]
    done = [
        json.loads(weir(*shlex.split(each["command"])[1:], "--json")) for each in before["advice"]
    ]
    assert (
        [each["file_groups"] for each in done]
        == [before["groups_with_logs"], before["small_groups"]]
        == [1, 8]
    )
    assert info(table)["advice"] == []
