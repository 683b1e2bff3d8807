"""Plans queries on a tree of 10 x 10 x 10 partitions, on a MinIO whose requests are made slow."""

import json
import os
import subprocess
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq

from bench.race import Timings
from tools import local_s3

DELAY = 0.020
# Each query's conditions, and how many partitions they keep.
QUERIES = {
    "unfiltered": ([], 1000),
    "10%": ([("a", "=", "3")], 100),
    "1%": ([("a", "=", "3"), ("b", "=", "4")], 10),
    "1%, by ranges": ([("a", ">", "8"), ("b", "<", "1")], 10),
    "one partition": ([("a", "=", "3"), ("b", "=", "4"), ("c", "=", "5")], 1),
}
Filters = list[tuple[str, str, str]]


def _make_tree(scratch: Path) -> Path:
    ids = range(1000)
    levels = {
        "a": [n // 100 for n in ids],
        "b": [n // 10 % 10 for n in ids],
        "c": [n % 10 for n in ids],
    }
    source, table = scratch / "tree.parquet", scratch / "tree"
    pq.write_table(pa.table({"id": ids} | levels), source)
    shape = ["--key", "id", "--partition-by", "a,b,c", "-q"]
    subprocess.check_call([os.environ["WEIR"], "append", table, source, *shape])
    return table


def _plan_with_weir(uri: str, filters: Filters) -> int:
    where = ["--where", " AND ".join(map(" ".join, filters))] if filters else []
    return len(
        json.loads(subprocess.check_output([os.environ["WEIR"], "files", uri, "--json", *where]))
    )


def _plan_with_hudi_rs(uri: str, filters: Filters) -> int:
    from hudi import HudiReadOptions, HudiTableBuilder

    table = HudiTableBuilder.from_base_uri(uri).build()
    return len(table.get_file_slices(HudiReadOptions(filters=filters)))


def race_planning(scratch: Path, runs: int) -> dict[str, Timings]:
    """The steps of each engine's timings are the queries."""
    results = {"weir": Timings(), "hudi-rs": Timings()}
    with local_s3.run_minio(scratch) as minio, local_s3.run_proxy(minio, DELAY) as proxy:
        uri = minio.upload(_make_tree(scratch), "tree")
        environment = local_s3.client_environment(proxy.server_port) | {"AWS_ALLOW_HTTP": "true"}
        os.environ.clear()
        os.environ.update(environment)
        for name, plan in [("weir", _plan_with_weir), ("hudi-rs", _plan_with_hudi_rs)]:
            plan(uri, [])  # Warms MinIO's cache, and loads the peer.
            for query, (filters, kept) in QUERIES.items():
                for _ in range(runs):
                    proxy.forget()
                    found = results[name].time(query, plan, uri, filters)
                    if found != kept:
                        raise AssertionError(
                            f"{name} planned {found} slices for {query}, not {kept}"
                        )
                results[name].requests[query] = len(proxy.requests)
    return results
