"""Checks that Weir and its peers see the same table."""

import pyarrow as pa
from hudi import HudiTableBuilder

from tests.support.command import assert_same_rows, read

META = ["_hoodie_commit_time", "_hoodie_commit_seqno", "_hoodie_record_key"]
META += ["_hoodie_partition_path", "_hoodie_file_name"]


def assert_agree(hudi, table, expected):
    """Weir gives the expected rows, and Hudi gives Weir's, meta columns too. Returns them."""
    ours = read(table, "--meta")
    assert_same_rows(ours, expected)
    theirs = hudi.read(table)
    assert sorted(theirs.column_names) == sorted(ours.column_names)
    assert_same_rows(theirs, ours)
    return ours


def assert_hudi_rs_reads(table, expected):
    batches = HudiTableBuilder.from_base_uri(str(table)).build().read()
    assert_same_rows(pa.Table.from_batches([b for b in batches if b.num_rows]), expected)


def index_options(index):
    """A bucket index is named by the table itself."""
    return {} if index == "BUCKET" else {"hoodie.index.type": index}
