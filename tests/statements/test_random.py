"""Seeded random statements leave a table equal to DuckDB's."""

import json
import random
from concurrent.futures import ThreadPoolExecutor

import pyarrow.parquet as pq
import pytest

from tests.statements.random_statements import KEYS, Model, Statements, random_rows
from tests.statements.shapes import SHAPES, VIEW, on_tables
from tests.support.accounts import assert_settled, seeded
from tests.support.command import SOAK, read, weir, write
from tests.views.oracle import assert_same, create, drive, refresh, rows_of

SPILL = {"pressure": 2, "task_bytes": 16 << 10}


def add_copies(draw, shape, model, rows):
    """Of some keys: in the same file, where they are the same row, and in another file."""
    if shape not in ("copies", "keyless"):
        return
    weir("compact", "t")  # A log with deletes would make even a blind insert look its keys up.
    for fills in (True, False):
        weir("config", "t", f"hoodie.parquet.small.file.limit={fills * 100_000_000}")
        rows = rows.slice(3)
        pq.write_table(rows, "copies.parquet")
        if shape == "copies":
            drive(table="t", insert_blindly="copies.parquet")
        else:
            weir("append", "t", "copies.parquet")
    model.db.execute("DELETE FROM t")
    model.add(read("t"))
    assert len(set(model.rows()["id"].to_pylist())) < model.rows().num_rows


def load(draw, shape, table_type):
    flags, identity = SHAPES[shape]
    key = [flag.removeprefix("--key=").split(",") for flag in flags if flag.startswith("--key=")]
    required = key + [["n"]] * ("--ordering-by=n" in flags)
    model = Model(identity, required)
    version = f"--table-version={draw.choice([6, 8, 9])}"
    flags = [*flags, f"--table-type={table_type}", version]
    rows = random_rows(draw, draw.sample(range(KEYS), KEYS // 2), nulls_in="ksmfdb")
    write("append", "t", rows, *flags)
    model.add(rows)
    add_copies(draw, shape, model, rows)
    return model


def random_source(draw):
    keys = draw.sample(range(KEYS), draw.choice([0, 3, 8, 14]))
    keys += keys[:2] * (draw.random() < 0.2) + [None] * (draw.random() < 0.15)
    return random_rows(draw, keys, nulls_in="ksmfdbn" if draw.random() < 0.2 else "ksmfdb")


@on_tables(list(SHAPES))
def test_statements_equal_duckdbs(shape, table_type):
    draw = random.Random(f"{seeded().random()} {shape} {table_type}")
    model, statements = load(draw, shape, table_type), Statements(draw)
    create("view", VIEW, {"t": "t"})
    seen = {"refusals": 0, "changes": 0, "retries": 0, "spills": 0}
    for step in range(1000 if SOAK else 70):
        source, statement = random_source(draw), statements.statement()
        pq.write_table(source, "s.parquet")
        request = {"statement": statement.sql} | (SPILL if draw.random() < 0.5 else {})
        rival = statements.statement()
        if draw.random() < 0.4:
            request |= {"rival": rival.sql, "rival_at": draw.choice(["Lock", "Close"])}
        print(step, request)
        report = drive(table="t", inputs={"s": "s.parquet"}, **request)
        print(report)
        if "rival_error" in report:
            assert (model.run(rival, source) is None) == bool(report["rival_error"])
        assert report.get("changed") == model.run(statement, source)
        assert_same(read("t"), model.rows())

        seen["refusals"] += bool(report["error"])
        seen["changes"] += bool(report.get("changed"))
        seen["retries"] += bool(report.get("retries"))
        seen["spills"] += bool(report.get("spilled_bytes"))
        if step % 10 == 9:
            weir(draw.choice(["compact", "compact" if shape == "buckets" else "cluster"]), "t")
            assert not refresh("view")["rebuilt"]
            assert_same(rows_of("view"), model.db.sql(VIEW).to_arrow_table())
        if not KEYS // 4 < model.rows().num_rows < 5 * KEYS:
            rows = random_rows(draw, draw.sample(range(KEYS), KEYS // 2), nulls_in="ksmfdb")
            write("overwrite", "t", rows, "--where=TRUE")
            model.db.execute("DELETE FROM t")
            model.add(rows)
            add_copies(draw, shape, model, rows)
    seen["refusals"] += shape == "keyless"  # Little is refused there.
    assert all(seen.values()), seen
    if shape != "copies":
        assert_settled("t")


@pytest.mark.parametrize("table_type", ["mor", "cow"])
def test_rival_processes_lose_no_update(table_type):
    """Each adds to a counter, and numbers a new row after the greatest that it sees."""
    rows = random_rows(seeded(), [0], nulls_in="").select(["id"]).append_column("n", [[0]])
    write("upsert", "t", rows, "--key=id", f"--table-type={table_type}")
    statements = [
        "UPDATE t SET n = n + 1 WHERE id = 0",
        "MERGE INTO t USING (VALUES (0)) s(i) ON id = i WHEN MATCHED THEN UPDATE SET n = n + 1",
        "INSERT INTO t SELECT max(id) + 1, 0 FROM t",
    ] * 12
    with ThreadPoolExecutor(6) as pool:
        reports = pool.map(lambda sql: weir("query", sql, "--table=t=t", "--json"), statements)
        assert sum(json.loads(report)["retries"] for report in reports) > 0
    assert read("t").sort_by("id").to_pydict() == {"id": list(range(13)), "n": [24] + [0] * 12}
    assert_settled("t")
