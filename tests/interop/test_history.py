"""Hudi is right about tables whose retained commits are archived, with their old files in place."""

import json

from tests.interop.agreement import assert_hudi_rs_reads
from tests.interop.judges import judged
from tests.interop.test_services import COMPACT_NOW, SHORT_TIMELINE, Shared
from tests.support.accounts import timeline
from tests.support.command import assert_same_rows, read, run, weir, write


def data_files(table):
    return {path for path in table.glob("part=*/*_*") if "partition_metadata" not in path.name}


@judged(
    [("1.2.0", 9, "mor"), ("1.0.2", 8, "cow"), ("0.15.0", 6, "mor")],
    table_type=["mor", "cow"],
)
def test_hudi_goes_on_after_a_long_history(hudi, release, version, table_type, table):
    shared = Shared(hudi, table, version, "--table-type", table_type)
    past = {}

    def age(steps):
        """On default settings. A deleted row would come back with a file that is superseded."""
        for step in steps:
            done = write("upsert", table, shared.next_rows([step, 1998, 1999, 3000 + step]))
            past[done["instant"]] = shared.rows(shared.model)
            if step % 5 == 0:
                shared.delete(step)
            if step % 8 == 7:
                shared.serve("compact")

    age(range(45))
    first = min(past)
    assert timeline(table)[0]["instant"] > sorted(past)[20]
    shared.agree()
    assert_hudi_rs_reads(table, shared.rows(shared.model))

    # Hudi compacts beside the old files, and leaves them while its cleaner is off.
    compacts = COMPACT_NOW if table_type == "mor" else {}
    shared.hudi_upserts([0, 1, 4000], compacts | {"hoodie.clean.automatic": "false"})
    shared.agree()
    assert_same_rows(read(table, "--as-of", first), past[first])

    # Neither engine may archive the clustering while the files that it replaced exist.
    clustered = shared.serve("cluster", "--sort-by", "ts")["instant"]
    age(range(45, 105))
    assert timeline(table)[0]["instant"] == clustered
    shared.hudi_upserts([2, 4001], {"hoodie.clean.automatic": "false"})
    shared.agree()
    assert_same_rows(read(table, "--as-of", first), past[first])

    # Hudi's cleaner goes by its own retention, and finds the files of archived commits too.
    before = data_files(table)
    for number in range(2):
        shared.hudi_upserts([3, 4, 4002 + number], SHORT_TIMELINE | compacts)
    assert len(before & data_files(table)) <= 4
    shared.agree()
    assert b"cleaner" in run("read", table, "--as-of", first).stderr
    oldest = json.loads(weir("info", table, "--json"))["oldest_readable_commit"]
    assert oldest > max(past)
    weir("read", table, "--as-of", oldest)

    age(range(105, 140))
    shared.agree()
    weir("check", table)
