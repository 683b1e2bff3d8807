"""Values that Spark, on its defaults, reads rightly only from a file with the right footer."""

import math
from datetime import UTC, date, datetime

import pyarrow as pa

from tests.interop.agreement import assert_agree
from tests.support.command import weir, write


def test_a_filter_finds_nan(hudi, release, version, table):
    rows = pa.table({"id": [0, 1, 2], "d": [1.0, math.nan, 2.0]})
    write("upsert", table, rows, "--key=id", f"--table-version={version}")
    assert hudi.read(table, where="d > 100")["id"].to_pylist() == [1]


def test_old_dates_are_read_from_base_files_and_logs(hudi, release, version, table):
    def rows(*years):
        return pa.table(
            {
                "id": range(len(years)),
                "day": [date(year, 3, 10) for year in years],
                "t": [datetime(year + 399, 12, 30, tzinfo=UTC) for year in years],
            }
        )

    write("upsert", table, rows(1500, 1500), "--key=id", f"--table-version={version}")
    assert_agree(hudi, table, rows(1500, 1500))
    write("upsert", table, rows(1400))
    assert_agree(hudi, table, rows(1400, 1500))
    weir("compact", table)
    assert_agree(hudi, table, rows(1400, 1500))
