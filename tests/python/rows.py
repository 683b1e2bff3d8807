"""Rows for the package's tests."""

import pyarrow as pa

import weir

SHAPE = {"key": "id", "partition_by": "part"}


def trips(ids, fare=1):
    ids = list(ids)
    return pa.table({"id": ids, "part": [n % 5 for n in ids], "fare": [fare * n for n in ids]})


def load(uri="t", count=100, **shape):
    weir.upsert(uri, trips(range(count)), **(SHAPE | shape))
    return weir.Table(uri)


def ids(rows):
    return sorted(pa.table(rows)["id"].to_pylist())


def commits(uri="t"):
    return [each for each in weir.Table(uri).history() if each.operation]
