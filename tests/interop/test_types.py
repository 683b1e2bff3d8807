"""Every type, through base files and logs, in both directions."""

import pyarrow as pa
import pytest

from tests.interop.agreement import assert_agree, assert_hudi_rs_reads
from tests.interop.judges import judged
from tests.support.command import write
from tests.support.samples import every_type


@judged(
    [
        ("1.2.0", 8, "mor"),
        ("1.2.0", 9, "cow"),
        ("1.0.2", 8, "mor"),
        ("0.15.0", 6, "mor"),
        ("0.15.0", 6, "cow"),
    ],
    table_type=["mor", "cow"],
)
def test_every_type_survives_both_writers(hudi, release, version, table_type, table):
    flags = ["--key", "id", "--ordering-by", "ts", "--table-version", version]
    write("upsert", table, every_type(range(48), 1), *flags, "--table-type", table_type)
    write("upsert", table, every_type(range(12, 48), 2))
    carried_over = [every_type(range(12), 1), every_type(range(12, 24), 2)]
    expected = pa.concat_tables([*carried_over, every_type(range(24, 48), 2)])
    assert_agree(hudi, table, expected)
    assert_hudi_rs_reads(table, expected)

    hudi.write(table, every_type(range(24, 48), 3))
    assert_agree(hudi, table, pa.concat_tables([*carried_over, every_type(range(24, 48), 3)]))

    write("upsert", table, every_type(range(36, 48), 4))
    latest = [every_type(range(24, 36), 3), every_type(range(36, 48), 4)]
    assert_agree(hudi, table, pa.concat_tables(carried_over + latest))


@pytest.mark.parametrize("codec", ["zstd", "gzip", "uncompressed"])
def test_hudi_reads_each_codec(hudi, codec, table):
    rows = every_type(range(20), 1)
    write(
        "upsert", table, rows, "--key", "id", "--set", f"hoodie.parquet.compression.codec={codec}"
    )
    assert_agree(hudi, table, rows)
