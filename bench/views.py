"""Refreshes TPC-H views after small changes, beside rebuilding them and beside DuckDB."""

import json
import math
import os
import shutil
import subprocess
from collections import defaultdict
from pathlib import Path

import pyarrow as pa

from bench.engines import run_weir
from bench.race import Timings
from tools import tpch

ORDER_KEYS_PER_SCALE = 6_000_000
CHANGES = ["neighbouring", "scattered"]
SPILL_QUERY = "SELECT * FROM lineitem JOIN orders ON l_orderkey = o_orderkey"
SPILL_QUERY = f"SELECT count(DISTINCT l_comment || o_comment) AS n FROM ({SPILL_QUERY})"
MODERATE_PRESSURE = 1  # At which each inserted run of 10 MiB or more goes to disk.


def _check(view: Path, expected: pa.Table) -> None:
    found = pa.ipc.open_stream(run_weir("read", view, "--format=arrow")).read_all()
    found = found.select(expected.column_names).cast(expected.schema)
    order = [(name, "ascending") for name in expected.column_names]
    for ours, theirs in zip(
        found.sort_by(order).to_pylist(), expected.sort_by(order).to_pylist(), strict=True
    ):
        for name, value in theirs.items():
            is_close = isinstance(value, float) and math.isclose(ours[name], value, rel_tol=1e-12)
            if not is_close and ours[name] != value:
                raise AssertionError(f"{view} has {ours}, but DuckDB gives {theirs}")


def _orders_of(change: str, run: int, scale: float, base_scale: float) -> str:
    """A thousandth of the orders at the base scale."""
    if change == "scattered":
        step = round(1009 * scale / base_scale) | 1
        return f"l_orderkey % {step} = {run}"
    count = round(ORDER_KEYS_PER_SCALE * base_scale / 1000)
    first = (350 + 97 * run) % 1000 * count
    return f"l_orderkey >= {first} AND l_orderkey < {first + count}"


def _time_refresh(timings: Timings, step: str, view: Path, rebuild: str) -> None:
    """As a whole process, and as the process reports it, which leaves out its start."""
    command = ["view", "refresh", view, f"--rebuild={rebuild}", "--services=off", "--json"]
    report = json.loads(timings.time(step, run_weir, *command))
    timings.samples.setdefault(f"{step} inside", []).append(report["seconds"])


def _race_at(folder: Path, scale: float, base_scale: float, runs: int) -> dict[str, Timings]:
    is_base = scale == base_scale
    warehouse = tpch.Warehouse(os.environ["WEIR"], folder, scale)
    tables = [f"--table={name}={path}" for name, path in warehouse.tables.items()]
    results: dict[str, Timings] = defaultdict(Timings)
    for number, sql in tpch.QUERIES.items():
        run_weir("view", "create", folder / f"q{number}", "--sql", sql, *tables)
    for change in CHANGES:
        for run in range(runs):
            warehouse.change(_orders_of(change, run, scale, base_scale))
            for number in tpch.QUERIES:
                _time_refresh(results[f"q{number}"], change, folder / f"q{number}", "never")
    if is_base:
        # So that neither a rebuild nor DuckDB has logs to merge.
        run_weir("compact", warehouse.tables["lineitem"])
        warehouse.rewrite_parquet()
    for number, sql in tpch.QUERIES.items():
        view, timings = folder / f"q{number}", results[f"q{number}"]
        _check(view, warehouse.duckdb.sql(sql).to_arrow_table())
        for _ in range(runs if is_base else 0):
            timings.time("duckdb", lambda text: warehouse.duckdb.sql(text).to_arrow_table(), sql)
            _time_refresh(timings, "rebuild", view, "always")
    if is_base:
        results["spills"] = _race_spills(warehouse, runs)
    return results


def _race_spills(warehouse: tpch.Warehouse, runs: int) -> Timings:
    timings, view = Timings(), warehouse.folder / "spills"
    driver = Path(os.environ["WEIR"]).with_name("view_driver")
    request = {"view": view, "sql": SPILL_QUERY, "tables": warehouse.tables}
    for _ in range(runs):
        for name, more in (("by pressure", {}), ("always", {"pressure": MODERATE_PRESSURE})):
            shutil.rmtree(view, ignore_errors=True)
            command = [driver, json.dumps(request | more, default=str)]
            report = json.loads(timings.time(name, subprocess.check_output, command))
            timings.requests[name] = report["spilled_bytes"]
    _check(view, warehouse.duckdb.sql(SPILL_QUERY).to_arrow_table())
    return timings


def race_views(
    scratch: Path, scale: float, runs: int
) -> tuple[dict[str, Timings], dict[str, Timings]]:
    """At that scale, and at ten times it."""
    results = []
    for each in (scale, 10 * scale):
        folder = scratch / f"tpch{each}"
        results.append(_race_at(folder, each, scale, runs))
        shutil.rmtree(folder)
    return results[0], results[1]
