"""The trips workload: its input files, and the rows that must be there in the end."""

import random
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import duckdb
import pyarrow.parquet as pq

duckdb.execute("SET enable_progress_bar = false")

SMALL_UPSERTS = 5
ROW_GROUP_ROWS = 2**20  # pyarrow's default.
COLUMNS = "id, ts, city, rider, driver, status, passengers, fare, lat, lon, started"


@dataclass(frozen=True)
class Workload:
    """With `is_timed`, keys grow with time and changes favour recent rows. Otherwise both are
    random, so every batch touches every file."""

    folder: Path
    rows: int
    is_timed: bool = False

    @property
    def load(self) -> Path:
        return self.folder / "load.parquet"

    @property
    def small(self) -> list[Path]:
        return [self.folder / f"small{n}.parquet" for n in range(SMALL_UPSERTS)]

    @property
    def large(self) -> Path:
        return self.folder / "large.parquet"

    @property
    def delete(self) -> Path:
        return self.folder / "delete.parquet"


def _random(tag: str, ts: int) -> str:
    """SQL for a number that depends only on the trip, the version and the tag."""
    return f"(hash(n::VARCHAR || '{tag}{ts}') >> 1)::BIGINT"


def _trips(work: Workload, numbers: str, ts: int) -> str:
    """SQL for version `ts` of the trips whose numbers the query `numbers` gives."""
    digits = "md5(n::VARCHAR)"
    if work.is_timed:  # As in a UUID of version 7, whose first 12 digits are its time.
        digits = f"printf('%012x', n * 1000) || right({digits}, 20)"
    return f"""
        SELECT ({digits})::UUID::VARCHAR AS id,
               {ts}::BIGINT AS ts,
               'city' || {_random("city", 0)} % 8 AS city,
               'rider-' || {_random("rider", ts)} % 1000000 AS rider,
               'driver-' || {_random("driver", ts)} % 50000 AS driver,
               ['requested', 'started', 'completed', 'cancelled'][{_random("status", ts)} % 4 + 1]
                   AS status,
               ({_random("passengers", ts)} % 6 + 1)::INTEGER AS passengers,
               ({_random("fare", ts)} % 20000 * 0.01)::DECIMAL(10, 2) AS fare,
               {_random("lat", ts)} / 2 ** 63 * 180 - 90 AS lat,
               {_random("lon", ts)} / 2 ** 63 * 360 - 180 AS lon,
               make_timestamptz(1700000000000000 + {_random("started", ts)} % 30000000000000)
                   AS started
        FROM ({numbers}) AS numbers(n)"""


def _connect() -> duckdb.DuckDBPyConnection:
    connection = duckdb.connect()
    connection.execute("SET TimeZone = 'UTC'")
    connection.execute("SET enable_progress_bar = false")
    return connection


def _write(path: Path, trips: str, columns: str = COLUMNS) -> None:
    batches = _connect().sql(f"SELECT {columns} FROM ({trips})").to_arrow_reader(ROW_GROUP_ROWS)
    with pq.ParquetWriter(path, batches.schema, compression="snappy") as writer:
        for batch in batches:
            writer.write_batch(batch)


def generate_load(work: Workload) -> None:
    work.folder.mkdir(parents=True, exist_ok=True)
    _write(work.load, _trips(work, f"FROM range({work.rows})", 1))


def generate(folder: Path, rows: int, is_timed: bool = False) -> Workload:
    work = Workload(folder, rows, is_timed)

    def share(part: float, ts: int) -> str:
        """With time, a row's chance falls from a half, exponentially with its age."""
        chance = f"exp((n - {rows}) / {2 * part * rows}) / 2" if is_timed else part
        return f"SELECT n FROM range({rows}) t(n) WHERE {_random('pick', ts)} / 2 ** 63 < {chance}"

    generate_load(work)
    new = rows // 1000
    for n, path in enumerate(work.small):
        inserts = f"FROM range({rows + n * new}, {rows + (n + 1) * new})"
        _write(path, _trips(work, f"{share(0.01, n + 2)} UNION ALL {inserts}", n + 2))
    _write(work.large, _trips(work, share(0.2, 10), 10))
    _write(work.delete, _trips(work, share(0.002, 11), 11), "id, ts, city")
    return work


def generate_commits(work: Workload, count: int, updates: int, inserts: int) -> list[Path]:
    """The input of small commits that follow the load. With time, an updated row's age is
    exponential, and on average a hundredth of the table."""
    draw, connection = random.Random(1), _connect()
    paths = [work.folder / f"commit{n}.parquet" for n in range(count)]
    for n, path in enumerate(paths):
        stored = work.rows + n * inserts
        numbers = set(range(stored, stored + inserts))
        while len(numbers) < inserts + updates:
            age = draw.expovariate(100 / work.rows) if work.is_timed else draw.randrange(stored)
            numbers.add(stored - 1 - int(age) % stored)
        trips = _trips(work, f"SELECT unnest({sorted(numbers)})::BIGINT", n + 2)
        pq.write_table(connection.sql(trips).to_arrow_table(), path)
    return paths


def fingerprint(rows: Any) -> tuple[int, int]:
    """The count and an order-free hash of anything that DuckDB can scan."""
    columns = COLUMNS.replace("started", "epoch_us(started)").replace("city", "city::VARCHAR")
    count, total = duckdb.sql(f"SELECT count(*), sum(hash({columns})) FROM rows").fetchall()[0]
    return int(count), int(total)


def fingerprint_after(upserts: list[Path], delete: Path | None = None) -> tuple[int, int]:
    deleted = f"id IN (SELECT id FROM read_parquet({[str(delete)]}))" if delete else "false"
    return fingerprint(
        duckdb.sql(f"""
            SELECT * FROM read_parquet({list(map(str, upserts))}) WHERE NOT ({deleted})
            QUALIFY row_number() OVER (PARTITION BY id ORDER BY ts DESC) = 1""")
    )


def expected_fingerprint(work: Workload) -> tuple[int, int]:
    return fingerprint_after([work.load, *work.small, work.large], work.delete)
