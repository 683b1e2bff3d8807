"""What a user does first, with whatever is installed. The argument says what is imported first."""

import importlib
import sys
from pathlib import Path

for name in sys.argv[1].split(","):
    importlib.import_module(name)

import duckdb  # noqa: E402
import pandas as pd  # noqa: E402
import polars as pl  # noqa: E402
import pyarrow as pa  # noqa: E402

import weir  # noqa: E402

uri = sys.argv[2]
frame = pd.DataFrame({"id": [1, 2, 3], "city": ["Oslo", "Lima", "Oslo"], "fare": [1.0, 2.0, 3.0]})
weir.upsert(uri, frame, key="id", partition_by="city")
weir.upsert(uri, pl.DataFrame({"id": [1, 4], "city": ["Oslo", "Rome"], "fare": [10.0, 4.0]}))
weir.upsert(uri, duckdb.sql("SELECT 5::BIGINT AS id, 'Oslo' AS city, 5::DOUBLE AS fare"))
weir.delete(uri, pa.table({"id": [2]}))
table = weir.Table(uri)
table.compact()
dataset = table.to_pyarrow_dataset()
totals = [
    table.to_pandas(filters=[("city", "=", "Oslo")]).fare.sum(),
    table.scan_polars().filter(pl.col("city") == "Oslo").select("fare").sum().collect().item(),
    duckdb.sql("SELECT sum(fare) FROM dataset WHERE city = 'Oslo'").fetchall()[0][0],
    pa.table(weir.query("SELECT sum(fare) FROM t WHERE city = 'Oslo'", {"t": uri}))[0][0].as_py(),
]
assert totals == [18] * 4, totals
try:
    table.read(where="nope = 1")
except weir.InvalidInputError:
    print(Path("/proc/self/maps").read_text())
