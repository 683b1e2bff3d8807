"""Seeded rows of a chosen size, and files of them."""

import itertools
import json

import numpy as np
import pyarrow as pa
import pyarrow.csv
import pyarrow.parquet as pq

SHAPE = ("--key", "id", "--partition-by", "part")


def batches(count, value_bytes, *, first=0, version=0, partitions=4, batch_bytes=4_000_000):
    """Rows with scattered keys and values that hardly compress."""
    random = np.random.default_rng([first, version, value_bytes])
    step = max(batch_bytes // (value_bytes + 40), 1)
    for start in range(first, first + count, step):
        numbers = np.arange(start, min(start + step, first + count), dtype=np.int64)
        size = len(numbers) * value_bytes
        letters = random.bit_generator.random_raw(size // 8 + 1).view(np.uint8)[:size] & 63
        letters += 48
        offsets = np.arange(len(numbers) + 1, dtype=np.int32) * value_bytes
        values = pa.StringArray.from_buffers(len(numbers), *map(pa.py_buffer, (offsets, letters)))
        yield pa.record_batch(
            {
                "id": numbers * 2654435761 % (1 << 32),
                "part": numbers % partitions,
                "version": np.full(len(numbers), version),
                "value": values,
            }
        )


def stream(*parts):
    rows = itertools.chain(*parts)
    first = next(rows)
    return pa.RecordBatchReader.from_batches(first.schema, itertools.chain([first], rows))


def save(name, rows, **parquet_options):
    """In the format of the name's extension. A Parquet file gets one row group."""
    if name.endswith(".parquet"):
        table = rows.read_all()
        pq.write_table(table, name, row_group_size=len(table), **parquet_options)
        assert pq.read_metadata(name).num_row_groups == 1
    elif name.endswith(".jsonl"):
        with open(name, "w") as file:
            file.writelines(json.dumps(row) + "\n" for batch in rows for row in batch.to_pylist())
    else:
        writer = pyarrow.csv.CSVWriter if name.endswith(".csv") else pa.ipc.new_stream
        with writer(name, rows.schema) as file:
            for batch in rows:
                file.write_batch(batch)
    return name
