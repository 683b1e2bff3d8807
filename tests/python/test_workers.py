"""A write in parts, whose tasks all run twice, against the same write in one process."""

import os
import random
from pathlib import Path

import pyarrow as pa
import pytest

import weir
from tests.python.rows import SHAPE, commits, ids, load, trips
from tests.support.command import SOAK, assert_same_rows, files_under
from tests.support.workers import Workers


@pytest.mark.parametrize(
    "shape",
    [
        {},
        {"table_type": "cow", "ordering_by": "fare"},
        {"table_version": 6},
        {"table_version": 6, "buckets": 4},
        {"table_type": "cow", "buckets": 4},
        {"global_key": True, "table_version": 9},
        {"partition_by": None},
    ],
    ids=str,
)
def test_a_random_history_gives_what_one_process_gives(shape):
    seed = int(os.environ.get("WEIR_SEED", random.randrange(2**32)))
    print(f"WEIR_SEED={seed}")
    draw = random.Random(seed)
    spread, alone = (weir.Table(name, **SHAPE | shape) for name in ("spread", "alone"))

    def block(step, columns):
        keys = draw.choices(range(200), k=draw.randrange(1, 60))
        rows = {"id": keys, "part": [draw.randrange(4) for _ in keys]}
        rows["fare"] = [draw.randrange(5) for _ in keys]
        if draw.random() < 0.2:
            rows[f"new{step}"] = keys
        return pa.table({name: rows[name] for name in columns or rows})

    for step in range(14 if SOAK else 9):
        request, columns = {"operation": "upsert"}, None
        if step > 0:
            request, columns = draw.choice(
                [(request, None)] * 3
                + [
                    ({"operation": "delete"}, draw.choice([["id"], ["id", "part"]])),
                    ({"operation": "upsert", "update_columns": ["fare"]}, ["id", "part", "fare"]),
                    ({"operation": "overwrite", "scope": "table"}, None),
                    ({"operation": "overwrite", "scope": "partitions"}, None),
                ]
            )
        if "global_key" in shape and "overwrite" in request["operation"]:
            continue
        blocks = [block(step, columns) for _ in range(3)]
        if "overwrite" in request["operation"]:  # Which takes a key only once.
            blocks = [
                rows.set_column(0, "id", [range(60 * n, 60 * n + len(rows))])
                for n, rows in enumerate(blocks)
            ]
        else:
            request["missing_columns"] = draw.choice(["keep", "null"])
        found = Workers(spread, blocks, **request).write()
        more = {
            "update_columns": request.get("update_columns"),
            "missing_columns": request.get("missing_columns"),
            "scope": request.get("scope"),
            "pieces": weir._input.pieces(blocks),
        }
        expected = alone._write(request["operation"], {}, **more)
        for count in ("input_rows", "inserted", "updated", "deleted", "skipped", "service_error"):
            assert getattr(found, count) == getattr(expected, count), (step, count)
        assert spread.schema() == alone.schema()
        assert_same_rows(spread.to_arrow(), alone.to_arrow())
        assert spread.check().faults == []
    Workers(spread).compact()
    assert not any(each.log_files for each in spread.files())
    assert_same_rows(spread.to_arrow(), alone.to_arrow())
    assert (spread.check().faults, files_under("spread/.hoodie/.temp")) == ([], [])


@pytest.mark.parametrize("uri", ["t", "s3://lake/workers"])
@pytest.mark.usefixtures("s3")
def test_a_task_that_runs_after_the_commit_leaves_nothing(uri):
    workers = Workers(load(uri), [trips(range(90, 120), 2)], operation="upsert")
    workers.write()
    for task in workers.tasks:
        with pytest.raises(weir.ConflictError, match="has ended"):
            task()
    assert (ids(weir.Table(uri)), weir.Table(uri).check().faults) == (list(range(120)), [])


@pytest.mark.parametrize("version", [6, 8])
def test_a_failed_job_leaves_nothing(version):
    table = load(table_version=version)
    before = files_under("t")
    with pytest.raises(ZeroDivisionError):
        Workers(table, [trips(range(90, 120), 2)], lambda: 1 / 0, operation="upsert").write()
    assert files_under("t") == before


@pytest.mark.parametrize(("rival", "retries"), [(505, 1), (501, 0)])
def test_a_rival_in_its_partitions_makes_it_start_again(rival, retries):
    table, once = load(), iter([rival])
    workers = Workers(
        table,
        [trips([505], 2)],
        lambda: table.upsert([trips([n]) for n in once]),
        operation="upsert",
    )
    assert workers.write().retries == retries
    assert table.to_arrow(where="id = 505")["fare"].to_pylist() == [1010]
    assert (len(commits()), table.check().faults) == (3, [])


def test_an_append_and_its_repetition():
    table = load()
    workers = Workers(table, [trips(range(100, 150))], operation="append")
    assert [workers.write(idempotency_key="k").repeated for _ in "12"] == [False, True]
    assert ids(table) == list(range(150))
    assert len(list(Path("t").glob("*/*.parquet"))) == 10
