"""Random views over random histories, against DuckDB's answers from scratch."""

import itertools
import os
import random
import shutil

import duckdb
import pyarrow as pa
import pytest

from tests.support.command import SOAK, run
from tests.views.oracle import (
    ask_duckdb,
    assert_same,
    create,
    drive,
    is_same,
    query,
    refresh,
    rows_of,
)
from tests.views.random_sql import Queries, Tables

# Every run goes to disk, in pages of a few rows, and many runs are merged.
SPILLING = {"pressure": 2, "task_bytes": 16 << 10}
MOST_ROWS = 3000


@pytest.fixture
def draw():
    seed = int(os.environ.get("WEIR_SEED", random.randrange(2**32)))
    print(f"WEIR_SEED={seed}")
    return random.Random(seed)


def some_queries(draw, tables, count):
    """With small answers that are not empty."""
    queries, rows = Queries(draw), tables.arrow()
    while count:
        sql = queries.query()
        try:
            size = ask_duckdb(sql, rows).num_rows
        except duckdb.OutOfRangeException:  # Its decimals are narrower than ours.
            continue
        if 0 < size < MOST_ROWS:
            count -= 1
            yield sql


@pytest.mark.slow
@pytest.mark.parametrize("round_number", range(20 if SOAK else 1))
@pytest.mark.parametrize("spills", [False, True])
def test_a_view_equals_the_answer_from_scratch(draw, tmp_path, spills, round_number):
    tables = Tables(draw, tmp_path)
    views = {tmp_path / f"v{n}": sql for n, sql in enumerate(some_queries(draw, tables, 8))}
    spilled = 0
    for step in range(7):
        rows = tables.arrow()
        for view, sql in views.items():
            print(step, view.name, sql)
            if spills:
                definition = {} if step else {"sql": sql, "tables": tables.paths}
                report = drive(view=view, threads=draw.randint(1, 2), **definition, **SPILLING)
                spilled += report["spilled_bytes"]
            elif step:
                refresh(view, "--rebuild=never")
            else:
                create(view, sql, tables.paths, f"--table-type={draw.choice(['mor', 'cow'])}")
            assert_same(rows_of(view), ask_duckdb(sql, rows))
        for _ in range(draw.randint(1, 5)):
            tables.change()
    assert (spilled > 0) == spills


@pytest.mark.slow
def test_a_query_gives_the_same_answer(draw, tmp_path):
    tables = Tables(draw, tmp_path, keys=30)
    for _ in range(6):
        tables.change()
    rows = tables.arrow()
    for number, sql in enumerate(some_queries(draw, tables, 2000 if SOAK else 60)):
        ordered = number % 3 == 0 and "avg(" not in sql
        if ordered:
            places = list(range(1, ask_duckdb(sql, rows).num_columns + 1))
            draw.shuffle(places)
            ways = ["", " DESC", " NULLS FIRST", " DESC NULLS FIRST"]
            sql += " ORDER BY " + ", ".join(f"{place}{draw.choice(ways)}" for place in places)
            sql += draw.choice(["", " LIMIT 5", " LIMIT 7 OFFSET 3"])
        print(sql)
        if number % 2:
            drive(sql=sql, tables=tables.paths, out="out.arrows", **SPILLING)
            found = pa.ipc.open_stream(pa.OSFile("out.arrows")).read_all()
        else:
            found = query(sql, tables.paths)
        assert_same(found, ask_duckdb(sql, rows), ordered)


@pytest.mark.slow
@pytest.mark.parametrize("action", ["create", "refresh", "rebuild"])
def test_a_crash_at_any_storage_call_loses_and_repeats_nothing(draw, tmp_path, action):
    live, saved, view = tmp_path / "live", tmp_path / "saved", tmp_path / "live/v"
    tables = Tables(draw, live)
    sql = (
        "SELECT a.s, count(*) AS c, sum(b.m) AS m, min(b.d) AS d "
        "FROM t1 a LEFT JOIN t2 b ON a.k = b.k GROUP BY 1"
    )
    sql += " UNION ALL SELECT s, n, m, d FROM t1"
    request = {"view": view, "threads": 1, "rebuild": action == "rebuild"}
    if action == "create":
        request |= {"sql": sql, "tables": tables.paths}
    else:
        create(view, sql, tables.paths)
    before = ask_duckdb(sql, tables.arrow())
    for name in ("t1", "t2"):
        tables.upsert(name, 8)
    after = ask_duckdb(sql, tables.arrow())
    shutil.copytree(live, saved)
    for call in itertools.count():
        print("call", call)
        shutil.rmtree(live)
        shutil.copytree(saved, live)
        if drive(may_crash=True, crash_at=call, **request) is not None:
            break
        if action == "create" and run("view", "show", view).returncode != 0:
            create(view, sql, tables.paths)
        else:
            found = rows_of(view)
            assert is_same(found, after) or (action != "create" and is_same(found, before))
            refresh(view, "--rebuild=never")
        assert_same(rows_of(view), after)
        # The state is right too if taking all rows away leaves none.
        assert run("delete", tables.paths["t1"], "--where=TRUE").returncode == 0
        assert refresh(view, "--rebuild=never")["deleted"] == after.num_rows
        assert rows_of(view).num_rows == 0
    assert call > 15
