"""Tables whose checkpoints are of version 1 go on rightly.

Release 408d310 made them. To make them again, in an empty folder and with that release as WEIR:
`python -m tests.cli.test_old_ingests`.
"""

import shutil
import tarfile
from pathlib import Path

from tests.support.change_stream import UNCHANGED, binlog_event, event, sqlserver_event
from tests.support.command import weir
from tests.support.mirror import apply, land, values
from tests.support.traces import files_holding

ARCHIVE = Path(__file__).with_name("old_ingests.tar.gz")
SOURCE = ["--checkpoint", "source", "--remember-deletes", "36000d"]
DMS = ["--key", "id", "--op-column", "Op", "--ordering-by", "ts", *SOURCE]


def make_mysql():
    apply(*(binlog_event("c", n, "new", row=n) for n in range(1, 5)), flags=SOURCE)
    apply(binlog_event("d", 4, row=5), flags=SOURCE)


def make_sqlserver():
    apply(*(sqlserver_event("c", n, "old", change=n) for n in (1, 2)), flags=SOURCE)


def make_postgres():
    apply(*(event("c", 1, {"id": key, "v": key}) for key in ("a", "SECRET")), flags=SOURCE)
    moved = event("c", 3, {"id": "b", "v": UNCHANGED})
    apply(moved, event("d", 5, before={"id": "SECRET"}), flags=SOURCE)


def make_dms():
    weir("ingest", "t", land("id,ts,v\n1,5,loaded\n2,5,loaded\n", "LOAD00000001.csv"), *DMS)


def unpack(name):
    with tarfile.open(ARCHIVE) as archive:
        archive.extractall(filter="data")
    for folder in ("t", "in"):
        Path(name, folder).rename(folder)


def test_a_compressed_transaction_goes_on():
    unpack("mysql")
    late = [binlog_event("u", n, "late", pos=99, row=9) for n in (1, 4)]
    apply(*late, binlog_event("u", 2, "paid"), binlog_event("d", 3), flags=SOURCE)
    assert values() == {1: "new", 2: "paid"}


def test_a_transaction_of_sql_server_goes_on():
    unpack("sqlserver")
    apply(sqlserver_event("d", 1, change=1), sqlserver_event("u", 2, "new"), flags=SOURCE)
    assert values() == {1: "old", 2: "new"}


def test_a_missing_value_is_still_filled_and_a_purge_hashes_the_ledger():
    unpack("postgres")
    apply(event("d", 3, before={"id": "a"}), flags=SOURCE)
    weir("purge", "t", "--yes")
    assert files_holding("t", "SECRET") == []
    apply(event("u", 4, {"id": "SECRET", "v": "late"}), flags=SOURCE)
    assert values() == {"b": "a"}


def test_a_change_beats_the_full_load():
    unpack("dms")
    weir("ingest", "t", land("Op,id,ts,v\nU,1,3,second\n", "20250101-000000002.csv"), *DMS)
    weir("ingest", "t", land("Op,id,ts,v\nU,1,2,first\nD,2,2,\n", "20250101-000000001.csv"), *DMS)
    assert values() == {1: "second"}


if __name__ == "__main__":
    with tarfile.open(ARCHIVE, "w:gz") as made:
        for make in (make_mysql, make_sqlserver, make_postgres, make_dms):
            make()
            for folder in ("t", "in"):
                made.add(folder, f"{make.__name__.removeprefix('make_')}/{folder}")
                shutil.rmtree(folder)
