"""On default settings, cost follows the change and not the table."""

import os
import subprocess
from pathlib import Path

import pytest

from bench import costs
from tests.support.command import SOAK, WEIR, weir

MB = 10**6


@pytest.mark.slow
def test_round_trips_and_bytes_on_s3(tmp_path, minio, s3):
    def traffic(rows):
        table = costs.TripsOnS3(tmp_path / f"rows{rows}", rows, 3, minio, s3)
        return {job: one for job, (one,) in table.traffic(1).items()}

    usual, other = traffic(1_200_000), traffic(12_000_000 if SOAK else 120_000)
    assert usual["upsert"].round_trips <= 18
    assert usual["upsert in process"].round_trips <= 10
    assert usual["one key"].round_trips <= 7
    assert usual["upsert"].bytes_fetched <= 4 * MB
    assert usual["one key"].bytes_fetched <= 1.5 * MB

    small, large = (usual, other) if SOAK else (other, usual)
    assert large["upsert"].bytes_fetched < 2 * small["upsert"].bytes_fetched
    assert large["upsert"].round_trips <= 18


@pytest.mark.slow
def test_round_trips_of_a_commit_that_cleans_and_archives(tmp_path, minio, s3):
    table = costs.TripsOnS3(tmp_path / "aged", 20_000, 1, minio, s3)
    for ts in range(1, 30):
        row = f"id,ts,city\nnew,{ts},city0\n".encode()
        weir("upsert", table.uri, "-", "--missing-columns=null", "--services=off", stdin=row)
    trips = table.measure(table.upsert).round_trips
    assert any(request.key.endswith("history/_version_") for request in s3.requests)
    assert trips <= 47


@pytest.mark.slow
def test_fifty_small_commits_write_a_tenth_of_the_table(tmp_path):
    assert 0 < costs.share_written_by_small_commits(tmp_path) <= 0.1


def test_updating_every_row_writes_about_as_much_as_the_load(tmp_path):
    assert 0.5 < costs.share_written_by_a_full_update(tmp_path) <= 1.5


def reading(*arguments):
    """The bytes that a command reads and its calls to read them, as the kernel counts them."""

    def so_far():
        counts = Path("/proc/self/io").read_text().split()
        return int(counts[1]), int(counts[5])

    before = so_far()
    weir(*arguments)
    return [after - earlier for earlier, after in zip(before, so_far(), strict=True)]


@pytest.mark.slow
@pytest.mark.parametrize(
    ("make", "command"),
    [
        (costs.table_of_files, ["check"]),
        (costs.table_of_commits, ["changes", "--since=earliest", "--format=arrow"]),
    ],
)
def test_ten_times_the_table_is_ten_times_the_reading(tmp_path, make, command):
    size = 100 if SOAK else 30
    small, large = (reading(*command, make(tmp_path, n)) for n in (size, 10 * size))
    for few, many in zip(small, large, strict=True):
        assert few < many <= 12 * few


def test_the_command_starts_on_few_libraries_that_lack_no_symbol():
    assert 10 < costs.libraries_at_start() <= 50
    subprocess.run([WEIR, "--version"], env=os.environ | {"LD_BIND_NOW": "1"}, check=True)
