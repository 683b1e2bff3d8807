"""Tables large enough for key hashes, Parquet blocks and copied pages, against a model."""

from collections import Counter
from pathlib import Path

import duckdb
import pyarrow.compute as pc
import pyarrow.parquet as pq
import pytest

from tests.support.aged_table import AgedTable, key_of
from tests.support.command import SOAK, as_text, assert_same_rows, read, run, weir
from tests.support.damage import flip, footer_start
from tests.support.history import apply_changes, changes
from tests.support.traces import files_holding, parquet_blocks

KEPT = "--set=hoodie.clean.automatic=false"


@pytest.mark.sampled(1)
@pytest.mark.parametrize(
    "flags",
    [[], ["--table-version=6", "--buckets=2"], ["--table-type=cow", "--memory=128M"]]
    + ([["--table-version=6"], ["--buckets=2"], ["--memory=128M"]] if SOAK else []),
    ids=" ".join,
)
def test_reads_changes_and_the_past_follow_the_model(flags):
    count = 12_000
    aged = AgedTable("t", count, KEPT, *flags)
    flags = [KEPT, *(flag for flag in flags if "memory" in flag)]
    state, since = Counter(as_text(aged.rows())), changes("t", "earliest")[1]
    past = {}
    for step in range(400 if SOAK else 50):
        if step % 12 == 11:
            numbers = aged.draw.sample(range(3 * count), aged.draw.choice([3000, 9000, 25_000]))
            report = aged.upsert(numbers, *flags, late=0.1)
        else:
            report = aged.change_a_few(range(200), *flags)
        if step % 10 == 9:
            assert_same_rows(read("t"), aged.rows())
            feed, since = changes("t", since)
            state = apply_changes(state, feed)
            assert state == Counter(as_text(aged.rows()))
            past[report["instant"]] = aged.rows()
        number = aged.draw.randrange(200)
        found = read("t", "--where", f"id = '{key_of(number)}'")["ts"].to_pylist()
        assert found == ([aged.model[number]] if number in aged.model else [])
    newest = max(past)
    assert_same_rows(read("t", "--as-of", newest), past[newest])
    weir("check", "t")


@pytest.mark.slow
@pytest.mark.parametrize("kind", ["cow", "mor"])
def test_rewrites_around_random_stretches_follow_the_model(kind):
    count = 200_000
    aged = AgedTable("t", count, f"--table-type={kind}")
    for _ in range(30 if SOAK else 4):
        for _ in range(2):
            start = aged.draw.randrange(-100, 3 * count)
            aged.change_a_few(range(start, start + aged.draw.choice([20, 20_000])))
        weir("compact", "t")
        assert_same_rows(
            read("t", "--columns=id,ts,kind"), aged.rows().select(["id", "ts", "kind"])
        )
    weir("check", "t")


def test_a_rewrite_copies_the_pages_that_it_does_not_change():
    """Pages that were encoded again would be cut elsewhere, once a row has come before them."""

    def stored_keys():
        path = Path("t", aged.slices()[0]["base"]["path"])
        chunk = pq.ParquetFile(path).metadata.row_group(0).column(2)
        return path.read_bytes()[chunk.data_page_offset :][: chunk.total_compressed_size]

    aged = AgedTable("t", 160_000, "--table-type=cow")
    before = stored_keys()
    aged.upsert([0, 2])
    assert before[len(before) // 4 :] in stored_keys()


def rewritten():
    """Most of its pages have been copied, and a few have lost, gained or changed a row."""
    aged = AgedTable("t", 240_000, "--table-type=cow")
    aged.upsert([6, 8, 360_000, 360_002, 10**7])
    aged.delete([12, 360_006])
    return aged, Path("t", aged.slices()[0]["base"]["path"])


def test_other_readers_find_copied_pages_and_their_statistics_right():
    aged, path = rewritten()
    expected = aged.rows().filter(pc.field("part") == "p0")
    file = pq.ParquetFile(path, page_checksum_verification=True)
    assert_same_rows(file.read(), expected)
    assert_same_rows(duckdb.read_parquet(str(path)).to_arrow_table(), expected)
    for number in range(file.num_row_groups):
        rows, group = file.read_row_group(number), file.metadata.row_group(number)
        for column in map(group.column, range(group.num_columns)):
            values, stated = rows[column.path_in_schema], column.statistics
            if column.path_in_schema == "_hoodie_commit_seqno":
                continue
            assert stated.null_count == values.null_count
            assert stated.min <= pc.min(values).as_py() <= pc.max(values).as_py() <= stated.max
    # The page index decides which pages these read.
    for low in (0, 133_190, 200_000):
        wanted = aged.rows().filter((pc.field("value") >= low) & (pc.field("value") < low + 1500))
        assert_same_rows(read("t", "--where", f"value >= {low} AND value < {low + 1500}"), wanted)
    weir("check", "t")


def test_a_purge_leaves_nothing_in_parquet_blocks_merged_logs_or_copied_pages():
    aged = AgedTable("t", 100_000)
    aged.upsert(range(0, 9000, 3))
    for _ in range(5):
        aged.upsert([6])
    aged.delete([6])
    assert len(files_holding("t", key_of(6))) >= 7
    weir("purge", "t", "--yes")
    assert files_holding("t", key_of(6)) == []
    assert_same_rows(read("t"), aged.rows())


@pytest.mark.slow
@pytest.mark.parametrize("kind", ["base file", "Parquet block"])
def test_damage_anywhere_is_found_by_check_and_never_gives_a_wrong_answer(kind):
    aged = AgedTable("t", 12_000)
    aged.upsert(range(0, 12_000, 6))
    own = aged.slices()[0]
    path = Path("t", (own["base"] if kind == "base file" else own["logs"][0])["path"])
    content = path.read_bytes()
    parquet = content if kind == "base file" else next(parquet_blocks(content))
    start, footer = content.index(parquet), footer_start(parquet)
    # The hashes, the Bloom filter and the page index lie between the pages and the footer.
    for at in [*aged.draw.sample(range(footer // 2, footer), 25), footer - 1, footer + 5]:
        flip(path, start + at)
        assert run("check", "t").returncode == 1, at
        done = run("read", "t", "--format=csv", "--where", f"id = '{key_of(6)}'")
        assert done.returncode == 1 or done.stdout.count(key_of(6).encode()) == 1, at
        flip(path, start + at)


def test_a_write_does_not_trust_damaged_hashes():
    aged = AgedTable("t", 12_000)
    path = Path("t", aged.slices()[0]["base"]["path"])
    group = pq.ParquetFile(path).metadata.row_group(0)
    last = group.column(group.num_columns - 1)
    end = (last.dictionary_page_offset or last.data_page_offset) + last.total_compressed_size
    flip(path, end + 5000)
    with pytest.raises(AssertionError, match=f"{path.name}.*checksum"):
        aged.upsert(range(0, 36_000, 6))
