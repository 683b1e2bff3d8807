"""After any one flipped bit or removed file, each command gives the right rows or fails."""

import os
import random
import re
import shutil
from collections import defaultdict
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from tests.support.command import SOAK, files_under, run, to_stream, weir, write
from tests.support.damage import flip, footer_start

SEED = int(os.environ.get("WEIR_SEED", "1"))
LAYOUTS = {
    "mor-6": ["--table-version=6"],
    "mor-8-buckets": ["--buckets=2"],
    "cow-9": ["--table-version=9", "--table-type=cow"],
}
if SOAK:
    LAYOUTS |= {
        "mor-8": [],
        "mor-9-global": ["--table-version=9", "--global-key"],
        "mor-6-buckets": ["--table-version=6", "--buckets=2"],
        "cow-6": ["--table-version=6", "--table-type=cow"],
        "cow-8-buckets": ["--table-type=cow", "--buckets=2"],
    }
SETTINGS = [
    "--set=hoodie.compact.inline=false",
    "--set=hoodie.cleaner.commits.retained=2",
    "--set=hoodie.keep.min.commits=3",
    "--set=hoodie.keep.max.commits=4",
    "--set=hoodie.parquet.compression.codec=uncompressed",
]
IDS = range(30)


def rows(ids, ts):
    return pa.Table.from_pylist(
        [
            {"id": n, "ts": ts, "part": "abc"[n % 3], "v": f"v{ts}", "tags": [n, ts][: 1 + n % 2]}
            for n in ids
        ]
    )


def build(table, layout):
    """Archived commits have left it current base files, logs and state. Returns its rows."""
    model = {}

    def upsert(ids, ts, *flags):
        write("upsert", table, rows(ids, ts), *flags)
        model.update({row["id"]: row for row in rows(ids, ts).to_pylist()})

    shape = ["--key=id", "--ordering-by=ts", "--partition-by=part"]
    upsert(IDS, 1, "--idempotency-key=first", *shape, *layout, *SETTINGS)
    upsert([0, 3], 2)
    weir("compact", table)
    upsert([1, 4], 3)
    write("delete", table, rows([7], 4))
    del model[7]
    for ts in range(5, 10):
        upsert([0, 3 * ts], ts)
    write("delete", table, rows([6], 10))
    del model[6]
    upsert([3], 11)
    return model


def parts_of(path):
    """The ranges of the file's bytes, by what they hold."""
    content = path.read_bytes()
    if path.suffix != ".parquet":
        return {"start": range(min(48, len(content))), "all": range(len(content))}
    group = pq.read_metadata(path).row_group(0)
    chunks = [group.column(n) for n in range(group.num_columns)]
    pages = [chunk.data_page_offset for chunk in chunks]
    end = (chunks[-1].dictionary_page_offset or pages[-1]) + chunks[-1].total_compressed_size
    footer = footer_start(content)
    parts = {
        "page headers": [at + n for at in pages for n in range(24)],
        "pages": range(end),
        "page index": range(end, footer),
        "footer": range(footer, len(content)),
    }
    for key in [b"hoodie_min_record_key", b"hoodie_max_record_key", b"hudi.bloomfilter"]:
        if (at := content.find(key)) >= 0:
            parts[key] = range(at + len(key), at + len(key) + (80 if b"bloom" in key else 4))
    return parts


def choose_damage(table, draw):
    """Each kind of file is removed and flipped in each of its parts. The soak takes every file."""
    files = [path for path in files_under(table) if "staging" not in path.parts]
    commits = [path for path in files if re.fullmatch(r"[\d_]+\.(delta)?commit", path.name)]
    kinds = defaultdict(list)
    for path in files:
        folder = str(path.parent) if ".hoodie" in path.parts else ""
        kinds[path if SOAK else (folder, re.sub(r"[\da-f-]{8,}|[\d_-]+", "", path.name))].append(
            path
        )
    for paths in kinds.values():
        # Without the newest commit's completed file, its writer seems to have crashed.
        removable = [path for path in paths if path != max(commits)]
        if removable:
            yield draw.choice(removable), None, None
        for name in parts_of(paths[0]):
            for _ in range(6 if SOAK else 1):
                path = draw.choice(paths)
                if places := parts_of(path).get(name):
                    yield path, draw.choice(places), draw.randrange(8)


def failures_of_commands(table, model, point):
    """Asserts that those that succeed are right, and returns what the others say."""
    failures = []

    def attempt(*arguments, stdin=b""):
        done = run(*arguments, stdin=stdin)
        assert done.returncode >= 0, done.stderr
        if done.returncode != 0:
            failures.append(done.stderr.decode(errors="replace"))
        return done

    def expect(wanted, *flags):
        done = attempt("read", table, "--format=arrow", *flags)
        if done.returncode == 0:
            found = pa.ipc.open_stream(done.stdout).read_all().to_pylist()
            assert sorted(found, key=lambda row: row["id"]) == [wanted[n] for n in sorted(wanted)]

    expect(model)
    expect({point: model[point]}, "--where", f"id = {point}")
    attempt("upsert", table, "-", "--idempotency-key=first", stdin=to_stream(rows([99], 1)))
    # It has a key for each file group, both newer and older than what is stored or deleted.
    late, new = rows([0, 3, 4, 6, 7], 2), rows([1, 2, 5, 8, 9, 10, 11, 12, 13, 30], 20)
    done = attempt("upsert", table, "-", stdin=to_stream(pa.concat_tables([late, new])))
    if done.stdout.startswith(b"Committed"):
        model = model | {row["id"]: row for row in new.to_pylist()}
    attempt("compact", table)
    expect(model)
    return failures


@pytest.mark.slow
@pytest.mark.parametrize("layout", LAYOUTS)
def test_one_fault_never_gives_wrong_rows_and_check_finds_what_matters(layout):
    print("seed", SEED)
    draw = random.Random(f"{SEED} {layout}")
    sound, table = Path("sound/t"), Path("t")
    model = build(sound, LAYOUTS[layout])
    assert list(sound.glob(".hoodie/archived/*")) + list(sound.glob(".hoodie/timeline/history/*"))
    shutil.copytree(sound, table)
    weir("check", table)
    assert failures_of_commands(table, model, 2) == []

    for path, at, bit in list(choose_damage(sound, draw)):
        print(path, "removed" if at is None else f"byte {at}, bit {bit}")
        shutil.rmtree(table)
        shutil.copytree(sound, table)
        damaged = table / path.relative_to(sound)
        if at is None:
            damaged.unlink()
        else:
            flip(damaged, at, bit)
        checked = run("check", table)
        assert checked.returncode >= 0, checked.stderr
        failures = failures_of_commands(table, model, draw.choice(sorted(model)))
        # Without its settings it is a sound table of another's, about which a write asks.
        if checked.returncode == 0 and (path.name, at) != ("settings.properties", None):
            assert failures == []
