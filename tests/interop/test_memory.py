"""Hudi reads what Weir writes when memory is short."""

import json
import struct

from tests.interop.agreement import assert_agree
from tests.support.command import KEEP_LOGS, run, to_stream, write
from tests.support.sized_rows import batches, stream

MIB = 1 << 20


def block_sizes(log):
    """Each block starts with a magic and the size of what follows that."""
    content, sizes, at = log.read_bytes(), [], 0
    while at < len(content):
        magic, size = struct.unpack_from(">6sq", content, at)
        assert magic == b"#HUDI#"
        sizes.append(size)
        at += 14 + size
    return sizes


def test_hudi_reads_capped_log_blocks(hudi, table, release, version):
    rows = stream(batches(6000, 8000, partitions=1)).read_all()
    write("upsert", table, rows[:10], "--key", "id", "--buckets", 1, "--table-version", version)
    flags = ("--memory", "128M", "--set", "hoodie.logfile.max.size=20M", "--json", KEEP_LOGS)
    flags += ("--set", "hoodie.logfile.data.block.format=avro")
    done = run("upsert", table, "-", *flags, "--threads", 2, stdin=to_stream(rows))
    assert "log blocks were capped at 16.0 MiB instead of 256.0 MiB" in done.stderr.decode()
    assert json.loads(done.stdout)["spilled_bytes"] > 0

    first, second = (block_sizes(log) for log in sorted(table.glob(".*.log.*")))
    header_bytes = 2000
    assert [15.9 * MIB < size < 16 * MIB + header_bytes for size in first] == [True, True]
    assert len(second) == 1
    assert second[0] < 16 * MIB
    assert_agree(hudi, table, rows)
