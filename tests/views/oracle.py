"""Asks Weir and DuckDB the same SQL."""

import datetime
import json
import math
import subprocess
from pathlib import Path

import duckdb
import pyarrow as pa

from tests.support.command import WEIR, read, weir

CRASHED = 9


def table_flags(tables):
    return [f"--table={name}={path}" for name, path in tables.items()]


def query(sql, tables, *flags):
    rows = pa.ipc.open_stream(weir("query", sql, *table_flags(tables), "--format=arrow", *flags))
    rows = rows.read_all()
    rows.validate(full=True)
    return rows


def create(view, sql, tables, *flags):
    return json.loads(
        weir("view", "create", view, "--sql", sql, *table_flags(tables), "--json", *flags)
    )


def refresh(view, *flags):
    return json.loads(weir("view", "refresh", view, "--json", *flags))


def rows_of(view):
    return read(view).drop_columns("_weir_key")


def drive(may_crash=False, **request):
    """See driver.cc. Returns its report, or None if it has crashed."""
    command = [Path(WEIR).with_name("view_driver"), json.dumps(request, default=str)]
    done = subprocess.run(command, capture_output=True, timeout=300)
    if may_crash and done.returncode == CRASHED:
        return None
    assert done.returncode == 0, done.stderr.decode()
    return json.loads(done.stdout or "{}")


def ask_duckdb(sql, tables):
    """`tables` has Arrow tables."""
    with duckdb.connect(config={"threads": 1}) as connection:
        connection.execute("SET TimeZone = 'UTC'")
        for name, rows in tables.items():
            connection.register("given", rows)
            connection.execute(f"CREATE TABLE {name} AS FROM given")
        return connection.sql(sql).to_arrow_table()


def _plain(value):
    if isinstance(value, datetime.datetime):
        value = value.replace(tzinfo=None)
        return value.date().isoformat() if value.time() == datetime.time() else value.isoformat()
    if isinstance(value, float) and math.isnan(value):
        return "nan"
    return str(value) if isinstance(value, datetime.date | list | dict) else value


def as_tuples(rows):
    columns = [map(_plain, column.to_pylist()) for column in rows.columns]
    return list(zip(*columns, strict=True))


def _in_order(row):
    def rounded(value):
        return float(f"{value:.10g}") if isinstance(value, float) else value

    return [(value is None, isinstance(value, str), rounded(value)) for value in row]


def _is_close(found, expected):
    if isinstance(found, float) and isinstance(expected, float):
        return math.isclose(found, expected, rel_tol=1e-12)
    return found == expected


def is_same(found, expected, ordered=False):
    """As bags, unless they are `ordered`. Doubles may differ in their last digits."""
    found, expected = as_tuples(found), as_tuples(expected)
    if not ordered:
        found, expected = sorted(found, key=_in_order), sorted(expected, key=_in_order)
    return len(found) == len(expected) and all(
        len(ours) == len(theirs) and all(map(_is_close, ours, theirs))
        for ours, theirs in zip(found, expected, strict=True)
    )


def assert_same(found, expected, ordered=False):
    if not is_same(found, expected, ordered):
        ours, theirs = as_tuples(found), as_tuples(expected)
        extra, missing = set(ours) - set(theirs), set(theirs) - set(ours)
        raise AssertionError(
            f"{len(ours)} rows for {len(theirs)}; "
            f"extra {list(extra)[:5]}, missing {list(missing)[:5]}"
        )
