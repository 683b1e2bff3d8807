"""Hudi takes a table that was written and compacted in parts for any other."""

import pyarrow as pa
import pytest

from tests.interop.agreement import assert_agree


@pytest.mark.wheel
def test_hudi_reads_what_workers_have_written(hudi, table, release, version):
    import weir
    from tests.python.rows import SHAPE, trips
    from tests.support.workers import Workers

    spread = weir.Table(table, **SHAPE, table_version=version)
    for rows in (trips(range(100)), trips(range(50, 150), 2)):
        Workers(spread, [rows], operation="upsert").write()
    expected = pa.concat_tables([trips(range(50)), trips(range(50, 150), 2)])
    assert_agree(hudi, table, expected)
    Workers(spread).compact()
    assert_agree(hudi, table, expected)
