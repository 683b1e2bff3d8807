"""The trips workload: its input files, and the rows that must be there in the end."""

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
    folder: Path
    rows: int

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


def _write(path: Path, numbers: str, ts: int, columns: str = COLUMNS) -> None:
    """Writes version `ts` of the trips whose numbers the query `numbers` gives."""
    trips = f"""
        SELECT md5(n::VARCHAR)::UUID::VARCHAR AS id,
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
    connection = duckdb.connect()
    connection.execute("SET TimeZone = 'UTC'")
    connection.execute("SET enable_progress_bar = false")
    batches = connection.sql(f"SELECT {columns} FROM ({trips})").to_arrow_reader(ROW_GROUP_ROWS)
    with pq.ParquetWriter(path, batches.schema, compression="snappy") as writer:
        for batch in batches:
            writer.write_batch(batch)


def generate(folder: Path, rows: int) -> Workload:
    """The keys are random, so every batch touches every file."""
    work = Workload(folder, rows)
    folder.mkdir(parents=True, exist_ok=True)

    def share(per_thousand: int, ts: int) -> str:
        return (
            f"SELECT n FROM range({rows}) t(n) WHERE {_random('pick', ts)} % 1000 < {per_thousand}"
        )

    _write(work.load, f"FROM range({rows})", 1)
    new = rows // 1000
    for n, path in enumerate(work.small):
        inserts = f"FROM range({rows + n * new}, {rows + (n + 1) * new})"
        _write(path, f"{share(10, n + 2)} UNION ALL {inserts}", n + 2)
    _write(work.large, share(200, 10), 10)
    _write(work.delete, share(2, 11), 11, "id, ts, city")
    return work


def fingerprint(rows: Any) -> tuple[int, int]:
    """The count and an order-free hash of anything that DuckDB can scan."""
    columns = COLUMNS.replace("started", "epoch_us(started)").replace("city", "city::VARCHAR")
    count, total = duckdb.sql(f"SELECT count(*), sum(hash({columns})) FROM rows").fetchall()[0]
    return int(count), int(total)


def expected_fingerprint(work: Workload) -> tuple[int, int]:
    files = [str(path) for path in (work.load, *work.small, work.large)]
    return fingerprint(
        duckdb.sql(f"""
            SELECT * FROM read_parquet({files})
            WHERE id NOT IN (SELECT id FROM read_parquet({[str(work.delete)]}))
            QUALIFY row_number() OVER (PARTITION BY id ORDER BY ts DESC) = 1""")
    )
