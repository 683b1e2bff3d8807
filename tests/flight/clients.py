"""What the tests do with pyarrow's client and with ADBC."""

import json

import pyarrow as pa
from adbc_driver_flightsql import dbapi
from pyarrow import flight

from tests.support.command import WEIR, write
from tools.local_flight import command

SHAPE = ("--key=id", "--partition-by=part")

IS_SANITIZED = "san/" in WEIR


def budget(mib, pool=None, threads=None):
    """A sanitizer's memory would be taken off the budget, so then only the pool is as small."""
    flags = [f"--set=native.allocator.pool.flight.max={pool or mib // 4}M"]
    if IS_SANITIZED:
        return [*flags, "--memory=8G", f"--threads={threads or 32}"]
    return [*flags, f"--memory={mib}M", *([f"--threads={threads}"] if threads else [])]


def trips(ids, fare=1):
    ids = list(ids)
    return pa.table({"id": ids, "part": [n % 5 for n in ids], "fare": [fare * n for n in ids]})


def load(table="t", count=100, *flags):
    return write("upsert", table, trips(range(count)), *SHAPE, *flags)


def path(name):
    return flight.FlightDescriptor.for_path(*name.split("/"))


def rows_of(stream):
    """Not read_all, which takes a cancel for Ctrl-C."""
    rows = pa.Table.from_batches([chunk.data for chunk in stream], stream.schema)
    rows.validate(full=True)
    return rows


def fetch(client, info):
    parts = [rows_of(client.do_get(endpoint.ticket)) for endpoint in info.endpoints]
    assert all(part.schema.equals(info.schema, check_metadata=True) for part in parts)
    return pa.concat_tables(parts)


def get(client, **fields):
    return fetch(client, client.get_flight_info(command(**fields)))


def put(client, rows, options=None, ipc=None, **fields):
    """Returns the report."""
    options = options or flight.FlightCallOptions(write_options=ipc)
    writer, results = client.do_put(command(**fields), rows.schema, options)
    with writer:
        writer.write_table(rows)
        writer.write_metadata(b"commit")
        writer.done_writing()
        result = results.read()
    return json.loads(result.to_pybytes())


def adbc(server, **options):
    return dbapi.connect(server.url, db_kwargs=options, autocommit=True)
