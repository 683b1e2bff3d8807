"""Has a release write small tables of each kind that Weir stores, for test_releases.py.

    make peers && WEIR=/path/to/its/weir .env/test/bin/python -m tests.releases.recipe 0.1.0

0.1.0.tar.xz is from commit 408d310. Only that build may make it again: each release adds its own.
"""

import json
import os
import sys
import tarfile
import tempfile
from pathlib import Path

import pyarrow as pa

from tests.interop.owned import ALONE, MOR, Owned
from tests.interop.referee import Referee
from tests.support.command import weir, write

FOLDER = Path(__file__).resolve().parent
# A view stores the absolute paths of its tables, and this one holds wherever they are unpacked.
HERE = "/proc/self/cwd"
KEYED = ["--key=id", "--ordering-by=ts", "--partition-by=part"]
SHAPES = {
    "mor6": ["--table-version=6"],
    "mor8": [],
    "mor9": ["--table-version=9"],
    "cow6": ["--table-type=cow", "--table-version=6"],
    "cow8": ["--table-type=cow"],
    "buckets": ["--buckets=2"],
    "global": ["--global-key"],
}
SETTINGS = {
    "hoodie.keep.max.commits": "8",
    "hoodie.keep.min.commits": "7",
    "hoodie.cleaner.commits.retained": "3",
}
VIEW = (
    "SELECT a.part, count(*) AS n, max(b.ts) AS latest FROM t a JOIN t b ON a.id = b.id GROUP BY 1"
)
FILTERED_VIEW = "SELECT part, count(*) AS n FROM t WHERE ts > 1 GROUP BY 1"
DEBEZIUM = ["--envelope=debezium", "--key=id", "--checkpoint=cdc"]
UNCHANGED = "__debezium_unavailable_value"
# By id. The ids 0 to 4 have been deleted at time 50.
TIMES = dict.fromkeys(range(5, 30), 1) | {n: n - 8 for n in range(10, 22)}


def rows(times):
    return pa.table(
        {
            "id": list(times),
            "ts": list(times.values()),
            "part": [f"p{n % 2}" for n in times],
            "note": [f"{n} at {ts}" for n, ts in times.items()],
        }
    )


def land_events(name, *events):
    """Each is an op, a position, an id and a text."""
    Path("cdc").mkdir(exist_ok=True)
    with Path("cdc", name).open("w") as file:
        for op, lsn, key, text in events:
            row = {"id": key, "text": text}
            before, after = (row, None) if op == "d" else (None, row)
            event = {"before": before, "after": after, "source": {"lsn": lsn}, "op": op}
            print(json.dumps(event), file=file)


def write_history(table):
    first = rows(dict.fromkeys(range(30), 1))
    write("upsert", table, first, *KEYED, *SHAPES[table], "--idempotency-key=archived")
    weir("config", table, *(f"{key}={value}" for key, value in SETTINGS.items()))
    for n in range(10, 22):
        write("upsert", table, rows({n: TIMES[n]}))
    weir("savepoint", "create", table)
    write("delete", table, rows(dict.fromkeys(range(5), 50)), "--idempotency-key=active")


def write_tables(scratch):
    for table in SHAPES:
        write_history(table)

    write("upsert", "source", rows(dict.fromkeys(range(5, 30), 1)), *KEYED)
    weir("view", "create", "view", "--table", f"t={HERE}/source", "--sql", VIEW)
    weir("view", "create", "filtered", "--table", f"t={HERE}/source", "--sql", FILTERED_VIEW)
    write("upsert", "source", rows(TIMES))
    weir("view", "refresh", "view")
    weir("view", "refresh", "filtered")

    # As a compaction leaves it if it is killed just before its commit.
    write("upsert", "planned", rows(dict.fromkeys(range(5, 30), 1)), *KEYED)
    write("upsert", "planned", rows(TIMES))
    weir("compact", "planned")
    max(Path("planned/.hoodie/timeline").glob("*.commit")).unlink()

    # More files than a checkpoint holds by itself.
    Path("landing").mkdir()
    for n in range(70):
        Path(f"landing/{n:03}.csv").write_text(f"id,day\n{n},0{1 + n % 9}/02/2024\n")
    weir("ingest", "loaded", "landing", "--key=id", "--checkpoint=csv", "--date-order=dmy")

    land_events("1.json", *(("c", 100 + n, n, f"text {n}") for n in range(1, 5)))
    weir("ingest", "mirror", "cdc", *DEBEZIUM, "--remember-deletes=36500d")
    land_events("2.json", ("d", 200, 1, None), ("u", 210, 2, UNCHANGED), ("d", 220, 3, None))
    weir("ingest", "mirror", "cdc", *DEBEZIUM)
    weir("compact", "mirror")

    hudi = Referee("1.2.0", scratch)
    adopted = Owned(hudi, Path("adopted").absolute(), MOR)
    hudi.close()
    adopted.upsert([1, 12], *ALONE, "--set=weir.spark.timezone=UTC")


def main(release):
    with tempfile.TemporaryDirectory() as folder, tempfile.TemporaryDirectory() as scratch:
        os.chdir(folder)
        write_tables(Path(scratch))
        with tarfile.open(FOLDER / f"{release}.tar.xz", "x:xz") as archive:
            for name in sorted(os.listdir()):
                archive.add(name)


if __name__ == "__main__":
    main(sys.argv[1])
