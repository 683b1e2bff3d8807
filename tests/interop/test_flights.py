"""The main job on real data: Weir and Apache Hudi take turns on one table."""

import duckdb
import pytest

from tests.interop.agreement import META, assert_agree, assert_hudi_rs_reads, index_options
from tests.interop.judges import judged
from tests.support.command import ROOT, SOAK, assert_same_rows, write

KEY = "year, month, day, carrier, flight, origin"
ACTUALS = ["dep_time", "dep_delay", "arr_time", "arr_delay", "air_time"]


@pytest.fixture(scope="module")
def sql():
    """Queries over `flights`. Outside `make soak` that is one flight number in sixteen."""
    connection = duckdb.connect()
    connection.execute(f"""
        SET TimeZone = 'UTC';
        CREATE TABLE everything AS FROM read_csv('{ROOT}/.env/data/flights.csv', nullstr = 'NA');
        CREATE TABLE flights AS FROM everything WHERE {SOAK} OR hash(flight) % 16 = 0""")
    totals = "SELECT count(*), sum(distance), sum(arr_delay) FROM everything"
    assert connection.sql(totals).fetchone() == (336_776, 350_217_607, 2_257_174)

    def query(text, **tables):
        for name, rows in tables.items():
            connection.register(name, rows)
        return connection.sql(text).to_arrow_table()

    return query


def revision(number, where="true", replace=()):
    replaced = f"REPLACE ({', '.join(replace)})" if replace else ""
    return f"SELECT * {replaced}, {number}::BIGINT AS revision FROM flights WHERE {where}"


def upserted(sql, rows, changes):
    kept = f"FROM rows ANTI JOIN changes USING ({KEY})"
    return sql(f"{kept} UNION ALL FROM changes", rows=rows, changes=changes)


def write_with_weir(sql, table, flags):
    """Loads the schedule, adds what happened, and returns the rows that must result."""
    schedule = sql(revision(1, replace=[f"NULL::BIGINT AS {name}" for name in ACTUALS]))
    shape = ["--key", KEY, "--ordering-by", "revision", "--partition-by", "origin"]
    assert write("append", table, schedule, *shape, *flags)["inserted"] == schedule.num_rows

    flown = sql(revision(3, "dep_time IS NOT NULL"))
    report = write("upsert", table, flown)
    assert report["updated"] in (flown.num_rows, None)
    late = sql(revision(2, "dep_time IS NOT NULL AND day = 9", ["'LATE' AS dest"]))
    write("upsert", table, late)

    cancelled = sql(f"SELECT {KEY} FROM flights WHERE dep_time IS NULL")
    assert write("delete", table, cancelled)["deleted"] == cancelled.num_rows > 0
    reinstated = sql(revision(4, "dep_time IS NULL AND month = 2"))
    write("upsert", table, reinstated)
    return upserted(sql, flown, reinstated)


@judged(
    [
        ("1.2.0", 8, "mor", 0),
        ("1.2.0", 9, "cow", 3),
        ("1.0.2", 8, "cow", 0),
        ("0.15.0", 6, "mor", 3),
    ],
    table_type=["mor", "cow"],
    buckets=[0, 3],
)
def test_weir_and_hudi_take_turns(hudi, release, version, table_type, buckets, table, sql):
    flags = ["--table-type", table_type, "--table-version", version]
    expected = write_with_weir(sql, table, flags + (["--buckets", buckets] if buckets else []))
    before = assert_agree(hudi, table, expected)
    assert_hudi_rs_reads(table, expected)

    for turn, index in enumerate(["BUCKET"] if buckets else ["BLOOM", "SIMPLE"]):
        # Updates, keys that Weir deleted, and new keys.
        changed = revision(5 + turn, f"day = {8 + turn}", [f"'{index}' AS dest"])
        added = revision(5, "month = 1 AND day = 1", [f"{2014 + turn}::BIGINT AS year"])
        changes = sql(f"{changed} UNION ALL {added}")
        hudi.write(table, changes, index_options(index))
        expected = upserted(sql, expected, changes)
    after = assert_agree(hudi, table, expected)

    untouched = f"SELECT * EXCLUDE ({META[-1]}) FROM rows WHERE year = 2013 AND day NOT IN (8, 9)"
    assert_same_rows(sql(untouched, rows=after), sql(untouched, rows=before))

    # Weir must find its keys in the files that Hudi wrote.
    changes = sql(
        "SELECT * REPLACE (9::BIGINT AS revision) FROM rows WHERE day IN (1, 8)", rows=expected
    )
    assert write("upsert", table, changes)["inserted"] in (0, None)
    assert_agree(hudi, table, upserted(sql, expected, changes))
