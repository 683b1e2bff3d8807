"""A copy and a transaction that are larger than memory."""

import json

import duckdb
import pytest

from tests.postgres.mirrors import large, with_large_values
from tests.support.command import SOAK
from tests.support.limited import Limited

pytestmark = [pytest.mark.disk, pytest.mark.slow]
ROWS = 1_000_000 if SOAK else 50_000


@pytest.fixture(autouse=True)
def in_own_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def test_they_spill_and_a_transaction_is_one_commit(database, mirror):
    limited = Limited(128, threads=2)

    def commits():
        code, output, errors = limited.run(*mirror.arguments, "--commit-every=32M")
        assert code == 0, errors
        writes = [json.loads(line)["write"] for line in output.splitlines()]
        assert all(write["peak_memory_bytes"] < limited.limit for write in writes)
        return writes

    def fill(first):
        return f"""INSERT INTO docs SELECT n, 0, {large("n")}
            FROM generate_series({first}, {first + ROWS - 1}) n"""

    database.run(f"{with_large_values('docs')}; {fill(1)}")
    assert sum(write["input_rows"] for write in commits()) == ROWS
    database.run(f"BEGIN; {fill(ROWS + 1)}; UPDATE docs SET n = 1 WHERE id % 2 = 0; COMMIT")
    (write,) = commits()
    assert (write["inserted"], write["updated"]) == (ROWS, ROWS // 2)
    assert write["spilled_bytes"] > limited.limit
    code, output, errors = limited.run(*mirror.arguments, "--verify")
    assert (code, json.loads(output)[0]["rows"]) == (0, 2 * ROWS), errors
    sample = mirror.rows("docs", "--where", "id % 1000 < 2")
    wrong = duckdb.from_arrow(sample).filter(
        "body IS DISTINCT FROM repeat(md5(id::text), 100) OR n = id % 2"
    )
    assert (sample.num_rows, wrong.fetchall()) == (ROWS // 250, [])


def test_a_row_that_is_too_large_is_refused_and_not_lost(database, mirror):
    database.run("CREATE TABLE docs (id int PRIMARY KEY, body text)")
    mirror.run()
    database.run("INSERT INTO docs VALUES (1, repeat('x', 20 << 20))")
    code, _, errors = Limited(128, threads=2).run(*mirror.arguments)
    assert (code, "raise --memory" in errors) == (1, True), errors
    assert "raise --memory" in mirror.report("--status")["problem"]
    mirror.run("--memory=1G")
    assert len(mirror.rows("docs")["body"][0].as_py()) == 20 << 20


def test_many_tables(database, mirror):
    count, columns = 1500 if SOAK else 150, ", ".join(f"c{n} int" for n in range(50))
    database.run(
        "".join(f"CREATE TABLE t{n} (id int PRIMARY KEY, {columns});" for n in range(count))
    )
    limited = Limited(128, threads=2)
    for change in ("", "".join(f"INSERT INTO t{n} VALUES (1);" for n in range(count))):
        database.run(change)
        code, output, errors = limited.run(*mirror.arguments)
        peaks = [json.loads(line)["write"]["peak_memory_bytes"] for line in output.splitlines()]
        assert (code, len(peaks)) == (0, count), errors
        assert max(peaks) < limited.limit
