"""Flight SQL, through the ADBC and JDBC drivers."""

import subprocess
from datetime import UTC, date, datetime
from decimal import Decimal
from pathlib import Path

import adbc_driver_manager
import pyarrow as pa
import pytest
from pyarrow import flight

from tests.flight.clients import adbc, load, trips
from tests.support.command import assert_same_rows, read, weir, write
from tests.support.history import writes
from tests.support.samples import every_type
from tests.views.oracle import query
from tools import hudi_spark
from tools.local_flight import wait_until

KEY_HEADER = {"adbc.flight.sql.rpc.call_header.weir-key": "id"}


@pytest.fixture
def cursor(server):
    with adbc(server, **KEY_HEADER) as connection, connection.cursor() as cursor:
        yield cursor


def ask(cursor, sql, *parameters):
    cursor.execute(sql, parameters or None)
    return cursor.fetch_arrow_table()


def test_queries_equal_the_commands(cursor):
    write("upsert", "t", every_type(range(2000), 1), "--key=id")
    write("upsert", "t", every_type(range(0, 2000, 3), 2))
    load("db/u")
    assert_same_rows(ask(cursor, "SELECT * FROM T"), read("t"))
    for sql in [
        "SELECT id + 1 AS n, upper(text), 1, point.x FROM t WHERE id % 3 = 1 AND money > 0",
        "SELECT 1 FROM t WHERE id < 0",
        "SELECT part, count(*), max(text) FROM t JOIN db.u ON t.id = u.id GROUP BY 1",
        "SELECT id FROM t ORDER BY id DESC LIMIT 5 OFFSET 2",
        "SELECT 6 * 7 AS answer",
    ]:
        found, expected = ask(cursor, sql), query(sql, {"t": "t", "db.u": "db/u"})
        assert found.schema == expected.schema == cursor.adbc_execute_schema(sql)
        assert_same_rows(found, expected)
    assert ask(cursor, 'SELECT id FROM "db"."u" WHERE id > 9 LIMIT 33').num_rows == 33


@pytest.mark.sampled(4)
@pytest.mark.parametrize(
    "value",
    [
        *(None, True, -5, 2**63 - 1, -(2**63), 0.1, -1e300, float("inf"), Decimal("-12.50")),
        *(
            Decimal("1E-10"),
            Decimal("-1.5E-20"),
            "",
            "x'; SELECT 1 -- ?",
            "é\\'' $1\n",
            b"\x00\xff",
        ),
        *(date(1969, 12, 31), datetime(1969, 1, 2, 3, 4, 5, 678901, UTC)),
    ],
    ids=repr,
)
def test_a_parameter_stays_the_value_that_it_is(cursor, value):
    assert ask(cursor, "SELECT ? AS v, '?' AS w -- ?", value).to_pylist() == [
        {"v": value, "w": "?"}
    ]


def test_a_prepared_statement_runs_again_with_other_values(cursor):
    load()
    sql = "SELECT id FROM t WHERE fare > $1 AND id -$2 > $1 ORDER BY id LIMIT $3"
    assert cursor.adbc_prepare(sql).types == [pa.int64()] * 3
    assert ask(cursor, sql, 10, -1, 2)["id"].to_pylist() == [11, 12]
    assert ask(cursor, sql, 50, 5, 1)["id"].to_pylist() == [56]
    assert ask(cursor, "SELECT ? * ?", 100_000, 100_000)[0].to_pylist() == [10**10]
    assert ask(cursor, "SELECT id FROM t ORDER BY ?, id DESC LIMIT 1", 1)[0].to_pylist() == [99]


@pytest.mark.sampled(3)
@pytest.mark.parametrize(
    ("sql", "parameters", "words"),
    [
        ("SELECT nope FROM t", (), "character 8"),
        ("SELECT 1 FROM nope", (), "no table 'nope'"),
        ("SELECT 1 / (id - 99) FROM t", (), "divides by zero"),
        ("SELECT 1 / (max(id) - 99) FROM t", (), "divides by zero"),
        ("DROP TABLE t", (), "expected SELECT"),
        ("SELECT ?", (), "1 parameters, but 0"),
        ("SELECT ?", (1, 2), "1 parameters, but 2"),
        ("SELECT ?", ([1],), "parameter 1"),
    ],
)
def test_an_error_reaches_the_client(cursor, sql, parameters, words):
    load()
    with pytest.raises((adbc_driver_manager.Error, pa.ArrowException, OSError), match=words):
        ask(cursor, sql, *parameters)


def test_the_listings(server):
    load("t")
    load("db/t_1")
    weir("view", "create", "db/v", "--sql=SELECT count(*) AS n FROM t", "--table=t=t")

    def listed(**filters):
        (catalog,) = connection.adbc_get_objects(**filters).read_all().to_pylist()
        return [
            (s["db_schema_name"], t["table_name"], t["table_type"], len(t["table_columns"]))
            for s in catalog["catalog_db_schemas"]
            for t in s["db_schema_tables"]
        ]

    with adbc(server) as connection:
        everything = [("", "t", "TABLE", 3), ("db", "t_1", "TABLE", 3), ("db", "v", "VIEW", 2)]
        assert listed() == everything
        assert listed(db_schema_filter="d_", table_name_filter="t%") == everything[1:2]
        assert listed(table_types_filter=["VIEW"]) == everything[2:]
        assert connection.adbc_get_table_schema("t_1", db_schema_filter="db") == read("t").schema
        assert connection.adbc_get_table_types() == ["TABLE", "VIEW"]
        assert connection.adbc_get_info()["vendor_name"] == "Weir"
    assert {event["level"] for event in server.events()} == {"info"}


def test_bulk_ingest_in_each_mode(cursor):
    def ingest(ids, mode, fare=1):
        return cursor.adbc_ingest("t", trips(ids, fare), mode, db_schema_name="db")

    with pytest.raises(adbc_driver_manager.Error, match="no table db/t"):
        ingest([1], "append")
    assert ingest(range(5), "create") == 5
    with pytest.raises(adbc_driver_manager.Error, match="ALREADY_EXISTS"):
        ingest([1], "create")
    ingest([4, 5], "append", fare=2)
    ingest([6], "create_append")
    assert_same_rows(read("db/t"), pa.concat_tables([trips([0, 1, 2, 3, 6]), trips([4, 5], 2)]))
    ingest([9], "replace")
    assert_same_rows(read("db/t"), trips([9]))


@pytest.mark.parametrize("flags", [[], ["--read-only"]])
def test_the_server_says_whether_it_is_read_only(serve, flags):
    read_only = 3  # FLIGHT_SQL_SERVER_READ_ONLY
    kind = b"type.googleapis.com/arrow.flight.protocol.sql.CommandGetSqlInfo"
    command = bytes([0x0A, len(kind), *kind, 0x12, 3, 0x0A, 1, read_only])
    client = serve(*flags).client
    info = client.get_flight_info(flight.FlightDescriptor.for_command(command))
    facts = client.do_get(info.endpoints[0].ticket).read_all().to_pylist()
    assert facts == [{"info_name": read_only, "value": bool(flags)}]


def test_an_ingest_whose_source_fails_commits_nothing(serve):
    """The driver then leaves its stream open."""

    def batches():
        yield from trips([200]).to_batches() * 2
        wait_until(lambda: server.metrics()["weir_streams_active"] == 1)
        raise ValueError("the source has failed")

    load()
    server = serve("--set=arrow.flight.channel.ready_timeout=2s")
    source = pa.RecordBatchReader.from_batches(trips([0]).schema, batches())
    with (
        adbc(server) as connection,
        connection.cursor() as cursor,
        pytest.raises((adbc_driver_manager.Error, ValueError), match="the source has failed"),
    ):
        cursor.adbc_ingest("t", source, "append")
    wait_until(lambda: any(event.get("method") == "DoPut" for event in server.events()))
    assert len(writes("t")) == 1


@pytest.mark.jvm
def test_jdbc(serve, tmp_path):
    load("db/t")
    (tmp_path / "tokens").write_text("write 0123456789abcdef")
    server = serve("--tokens", tmp_path / "tokens")
    url = server.url.replace("grpc://", "jdbc:arrow-flight-sql://") + "/?useEncryption=false"
    java = ["java", "-XX:TieredStopAtLevel=1", "--add-opens=java.base/java.nio=ALL-UNNAMED"]
    java += ["-cp", hudi_spark.JARS / "flight-sql/*", Path(__file__).with_name("JdbcCheck.java")]
    assert subprocess.check_output([*java, url, "0123456789abcdef"], text=True).splitlines() == [
        *("Weir", "db t TABLE", "id part fare", "id part", "", "100", "11 12", "51 52", "3", "2")
    ]
    assert read("db/t").sort_by("id")["fare"].to_pylist() == [*range(2, 97), 98, 99, 100]
