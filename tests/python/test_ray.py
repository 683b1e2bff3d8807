"""On a real cluster of two nodes."""

import contextlib
import os
import signal
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pyarrow as pa
import pytest
import ray

import weir
import weir.ray
from tests.python.rows import SHAPE, commits, ids, load, trips
from tests.support import sized_rows
from tests.support.command import SOAK, assert_same_rows, files_under
from tools.local_hive import listening
from tools.local_ray import descendants

pytestmark = pytest.mark.usefixtures("cluster")
LOOPBACK = {"0100007F", "0000000000000000FFFF00000100007F"}


def processes(cluster):
    return [pid for root in cluster for pid in (root, *descendants(root))]


def writes_in(pid, folder):
    with contextlib.suppress(OSError):
        for file in Path(f"/proc/{pid}/fd").iterdir():
            path = file.readlink()
            if path.match(f"{folder}/part=*/*") and file.lstat().st_mode & 0o200:
                return path
    return None


def kill_a_writer(cluster, folder, job):
    """Returns the file that it was in the middle of."""
    while not job.done():
        for pid in (pid for pid in processes(cluster) if writes_in(pid, folder)):
            os.kill(pid, signal.SIGSTOP)
            if file := writes_in(pid, folder):
                os.kill(pid, signal.SIGKILL)
                return file
            os.kill(pid, signal.SIGCONT)
    raise AssertionError(f"no worker was caught writing: {job.result()}")


def collect(dataset):
    return pa.concat_tables(ray.get(dataset.to_arrow_refs()))


@pytest.mark.disk
def test_a_killed_worker_leaves_the_table_that_one_process_gives(cluster, tmp_path):
    count = 400_000 if SOAK else 60_000
    for name in ("t", "alone"):
        weir.append(name, sized_rows.batches(count, 1000), **SHAPE)
        weir.Table(name).change_settings(
            {"hoodie.compact.inline": "false", "hoodie.parquet.small.file.limit": 0}
        )
    changes = list(sized_rows.batches(count, 1000, first=count // 2, version=1))
    expected = weir.upsert("alone", changes)
    dataset = ray.data.from_arrow([pa.table(batch) for batch in changes])
    with ThreadPoolExecutor(1) as pool:
        for call in (lambda: weir.ray.write("t", dataset), lambda: weir.ray.compact("t")):
            before = len(commits())
            job = pool.submit(call)
            torn = kill_a_writer(cluster, tmp_path / "t", job)
            result = job.result()
            assert (len(commits()), commits()[0].instant) == (before + 1, result.instant)
            assert (torn.exists(), weir.Table("t").check().faults) == (False, [])
            assert_same_rows(weir.Table("t").to_arrow(), weir.Table("alone").to_arrow())
            if isinstance(result, weir.WriteResult):
                assert (result.inserted, result.updated) == (expected.inserted, expected.updated)
    assert not any(each.log_files for each in weir.Table("t").files())
    assert len(ray.nodes()) == 2
    assert {address for pid in processes(cluster) for address, _ in listening(pid)} <= LOOPBACK


def test_a_compaction_that_is_due_runs_on_the_cluster(monkeypatch):
    orders, run = [], weir.ray.WorkerPool.run
    monkeypatch.setattr(
        weir.ray.WorkerPool, "run", lambda pool, order: orders.append(order) or run(pool, order)
    )
    load().change_settings({"hoodie.compact.inline.max.delta.commits": 2})
    result = weir.ray.write("t", ray.data.from_arrow(trips(range(5), 2)))
    assert [service.service for service in result.services] == ["compact"]
    assert '"compact"' in orders[-1]


def test_a_read_is_of_one_snapshot_in_several_tasks():
    table = load()
    table.upsert(trips(range(50), 2))
    options = {"where": "id > 9", "columns": ["fare", "id"]}
    dataset, expected = (
        weir.ray.read(table, override_num_blocks=3, **options),
        table.to_arrow(**options),
    )
    table.delete(where="TRUE")
    assert dataset.materialize().num_blocks() >= 3
    assert_same_rows(collect(dataset), expected)
    assert (weir.ray.read("t").count(), weir.ray.read("t").columns()) == (0, ["id", "part", "fare"])


def test_each_operation_on_s3(s3):
    names = ["AWS_ENDPOINT_URL", "AWS_ACCESS_KEY_ID", "AWS_SECRET_ACCESS_KEY"]
    storage = {"storage_options": {name: os.environ[name] for name in names}}
    table = weir.Table("s3://lake/ray", **storage)

    def write(dataset, **more):
        return weir.ray.write(table.uri, dataset, parts=2, **storage, **more)

    later_wins = ray.data.from_pandas([trips(range(9), fare).to_pandas() for fare in range(6)])
    assert write(later_wins.map(lambda row: row), key="id").inserted == 9
    assert_same_rows(table.to_arrow(), trips(range(9), 5))
    weir.ray.write(table, weir.ray.read(table.uri, where="id > 2", **storage), operation="delete")
    assert ids(table) == [0, 1, 2]
    assert write(ray.data.range(0)).instant is None
    write(ray.data.from_arrow(trips([7])), operation="overwrite", scope="table")
    assert ids(table) == [7]


def test_a_failed_job_commits_nothing():
    table = load()
    before = files_under("t")
    bad = pa.table({"id": [1, None], "part": [1, 1], "fare": [1, 1]})
    with pytest.raises(weir.InvalidInputError, match="block 2 of the input, row 2"):
        weir.ray.write("t", ray.data.from_arrow([trips([500]), bad]))
    with pytest.raises(weir.InvalidInputError, match="cannot set bad rows aside"):
        weir.ray.write("t", ray.data.from_arrow(bad), bad_rows="bad.jsonl")
    os.truncate(Path("t", table.files(where="part = 3")[0].base_file), 100)
    with pytest.raises(weir.CorruptError):
        weir.ray.write("t", ray.data.from_arrow(trips(range(200), 2)))
    assert files_under("t") == before


def test_a_new_table_takes_its_columns_from_all_blocks():
    def blocks(*values):
        return ray.data.from_arrow([pa.table({"id": [n], "x": [x]}) for n, x in enumerate(values)])

    with pytest.raises(weir.InvalidInputError, match="column x"):
        weir.ray.write("t", blocks(1, "007"), key="id")
    with pytest.raises(weir.InvalidInputError, match="block 2 of the input, row 1"):
        weir.ray.write("t", blocks(1, None), key="x")
    assert files_under(".") == []
    weir.ray.write("t", blocks(None, 5), key="id")
    assert weir.Table("t").to_arrow().sort_by("id")["x"].to_pylist() == [None, 5]
