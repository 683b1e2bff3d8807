"""Mirroring tables of a real PostgreSQL from what real Debezium says of them."""

import itertools
import json
import random
import shutil
from dataclasses import dataclass
from datetime import UTC, date, datetime
from decimal import Decimal
from pathlib import Path

import pyarrow as pa
import pytest

from tests.support.command import SOAK, assert_same_rows, files_under, read, weir
from tools import local_debezium, local_postgres

pytestmark = pytest.mark.debezium

INSTANT = pa.timestamp("us", "UTC")
BY_CITY = ["--partition-by", "city"]


@dataclass
class Column:
    declared: str
    mirrored: pa.DataType
    selected: str = "{}"  # What PostgreSQL must compute to give the mirrored value.


def numeric(precision, scale):
    return Column(f"numeric({precision},{scale})", pa.decimal128(precision, scale), "{}::text")


def time_of_day(precision):
    return Column(f"time({precision})", pa.string(), "to_char({}, 'HH24:MI:SS.US')")


KEY = Column("int PRIMARY KEY", pa.int32())
TEXT = Column("text", pa.string())
# A delete's event has an empty string for it, not a null.
CITY = Column("text NOT NULL", pa.string())
LARGE = {
    "body": TEXT,
    "blob": Column("bytea", pa.binary()),
    "doc": Column("jsonb", pa.string(), "{}::text"),
    "pairs": Column("hstore", pa.string(), "replace(hstore_to_json({})::text, ' ', '')"),
    "words": Column("text[]", pa.list_(pa.string())),
    "counts": Column("int[]", pa.list_(pa.int32())),
    "totals": Column("bigint[]", pa.list_(pa.int64())),
    "uuids": Column("uuid[]", pa.list_(pa.string())),
    "blobs": Column("bytea[]", pa.list_(pa.binary())),
    "days": Column("date[]", pa.list_(pa.date32())),
}
TABLES = {
    "people": {
        "id": KEY,
        "city": CITY,
        "name": TEXT,
        "visits": Column("int NOT NULL DEFAULT 7", pa.int32()),
    },
    "documents": {"id": KEY, "city": CITY, "title": TEXT, **LARGE},
    "kinds": {
        "id": KEY,
        "small": Column("smallint", pa.int32()),
        "big": Column("bigint", pa.int64()),
        "flag": Column("boolean", pa.bool_()),
        "ratio": Column("double precision", pa.float64()),
        "price": numeric(10, 2),
        "whole": numeric(38, 0),
        "day": Column("date", pa.date32()),
        "at": Column("timestamp(6)", INSTANT),
        "at3": Column("timestamp(3)", INSTANT),
        "zoned": Column("timestamptz", INSTANT),
        "blob": Column("bytea", pa.binary()),
        "label": TEXT,
        "token": Column("uuid", pa.string()),
        "mood": Column("mood", pa.string()),
        "counts": Column("int[]", pa.list_(pa.int32())),
        "words": Column("text[]", pa.list_(pa.string())),
    },
    # These can be read only with the wrapper.
    "rare_kinds": {
        "id": KEY,
        "single": Column("real", pa.float32()),
        "ratio": Column("double precision", pa.float64()),
        # Debezium drops trailing zeros, and sends null for NaN.
        "exact": Column("numeric", pa.string(), "trim_scale(nullif({}, 'NaN'))::text"),
        "cash": Column("money", pa.decimal128(38, 2), "{}::numeric::text"),
        "clock3": time_of_day(3),
        "clock6": time_of_day(6),
        "clock_zoned": Column("timetz", pa.string(), "({} AT TIME ZONE 'UTC')::time || 'Z'"),
        "span": Column("interval", pa.int64(), "(extract(epoch FROM {}) * 1000000)::bigint"),
        "one_bit": Column("bit(1)", pa.bool_(), "{} = B'1'"),
        "bits": Column("bit(10)", pa.binary(), "reverse(int2send({}::int::smallint))"),
        "prices": Column("numeric(10,2)[]", pa.list_(pa.decimal128(10, 2)), "{}::text[]"),
        "moments": Column("timestamptz[]", pa.list_(INSTANT)),
    },
    "straddled": {"id": KEY, "name": TEXT},
    "reread": {"id": KEY, "name": TEXT},
}
ADDED = {"people": {"email": TEXT}}
BARE_SCHEMAS = {
    "people": "name string",
    "documents": "blob bytes",
    "kinds": "price decimal(10,2), whole decimal(38,0), day date, at timestamp(6), "
    "at3 timestamp(3), zoned timestamp(6), blob bytes",
}
# Without the wrapper these stay lists of base64 and of numbers.
NOT_IN_BARE = {"blobs", "days"}

SAMPLES = {
    "kinds": [
        r"""-32768, -9223372036854775808, true, 0.1, -12.34, 1e38 - 1, '2024-02-29',
            '1969-12-31 23:59:59.999999', '2024-02-29 01:02:03.456', '2024-02-29 01:02:03.45+02',
            '\x00ff10', E'"é\n😀\\', md5('a')::uuid, 'glad', '{1,NULL,-3}', '{a,NULL,""}'""",
        """32767, 9007199254740993, false, -1e300, 1.28, 1 - 1e38, '1500-01-01',
            '9999-12-31 23:59:59.999999', '1900-01-01', '1970-01-01 00:00+00',
            '', '', md5('b')::uuid, 'sad', '{}', '{}'""",
        ", ".join(["NULL"] * (len(TABLES["kinds"]) - 1)),
    ],
    "rare_kinds": [
        """1.1, 'NaN', -0.0150, -12.34, '01:02:03.456', '01:02:03.000007', '01:02:03.45+02',
            '-2 days 3.5 seconds', B'1', B'1000000011', '{1.5,NULL,-0.01}', '{2024-02-29}'""",
        """'Infinity', '-Infinity', 1e45, 0, '00:00', '24:00', '12:00:01+00',
            '0', B'0', B'0100000000', '{}', '{}'""",
        "'NaN', 0, 'NaN', " + ", ".join(["NULL"] * (len(TABLES["rare_kinds"]) - 4)),
    ],
}


def insert_samples(first_id):
    return "".join(
        f"INSERT INTO {table} VALUES ({first_id + n}, {row});"
        for table, rows in SAMPLES.items()
        for n, row in enumerate(rows)
    )


def insert_document(key, city):
    """Each large value is over 2 kB, and is the row's own."""
    text = "string_agg(hash, '')"
    return f"""
        INSERT INTO documents
        SELECT {key}, '{city}', 'draft', {text}, {text}::bytea, to_jsonb({text}),
            hstore('a', {text}), array_agg(hash), array_agg(n), array_agg(n * 10000000000),
            array_agg(hash::uuid), array_agg(hash::bytea), array_agg(date '2000-01-01' + n)
        FROM generate_series({key}, {key} + 600) AS n, md5(n::text) AS hash;"""


CREATE = [
    "CREATE EXTENSION hstore; CREATE TYPE mood AS ENUM ('glad', 'sad');",
    "CREATE TABLE signals (id text PRIMARY KEY, type text NOT NULL, data text);",
    *(
        f"CREATE TABLE {table} ({', '.join(f'{n} {c.declared}' for n, c in columns.items())});"
        for table, columns in TABLES.items()
    ),
    # A value that compresses well would stay in its row, and so be in every event.
    *(f"ALTER TABLE documents ALTER {name} SET STORAGE EXTERNAL;" for name in LARGE),
]
FILL = [
    """INSERT INTO people SELECT n, (ARRAY['Oslo', 'Lima'])[n % 2 + 1], 'person ' || n, n
       FROM generate_series(1, 8) AS n;""",
    *(insert_document(key, "Oslo") for key in range(1, 7)),
    insert_samples(1),
    "INSERT INTO straddled VALUES (1, 'old'), (2, 'old');",
    "INSERT INTO reread VALUES (1, 'old'), (2, 'old'), (3, 'old');",
]
# Each makes one file for each table that it changes.
STEPS = [
    """
    INSERT INTO people (id, city, name) VALUES (9, 'Oslo', 'Ada'), (10, 'Pune', NULL);
    COPY people FROM STDIN (FORMAT csv);\n11,Lima,Bo,0\n12,Pune,Cy,1\n\\.
    UPDATE people SET name = NULL WHERE id = 1;
    DELETE FROM people WHERE id = 2;
    UPDATE people SET city = 'Pune' WHERE id = 3;
    UPDATE people SET id = 104 WHERE id = 4;
    UPDATE documents SET title = 'final' WHERE id = 1;
    UPDATE documents SET body = 'short', blob = NULL, counts = '{95}' WHERE id = 2;
    UPDATE documents SET city = 'Lima' WHERE id = 3;
    UPDATE documents SET id = 104 WHERE id = 4;
    DELETE FROM documents WHERE id = 6;
    """
    + insert_samples(11),
    f"""
    BEGIN;
    UPDATE people SET visits = 50 WHERE id = 5;
    UPDATE people SET visits = 51, city = 'Oslo' WHERE id = 5;
    DELETE FROM people WHERE id = 6;
    INSERT INTO people VALUES (6, 'Lima', 'again', 0), (13, 'Oslo', 'brief', 0);
    DELETE FROM people WHERE id = 13;
    {insert_document(7, "Lima")}
    UPDATE documents SET body = reverse(body) WHERE id IN (1, 7);
    UPDATE documents SET title = 'twice' WHERE id IN (1, 2, 7);
    UPDATE documents SET id = 105, city = 'Pune' WHERE id = 5;
    UPDATE documents SET id = 205 WHERE id = 105;
    COMMIT;
    BEGIN; DELETE FROM people; ROLLBACK;
    """,
    """
    ALTER TABLE people ADD email text;
    UPDATE people SET email = 'ada@example.org' WHERE id = 9;
    UPDATE people SET id = 2, city = 'Lima' WHERE id = 10;
    DELETE FROM people WHERE id IN (3, 11);
    UPDATE documents SET id = 6 WHERE id = 104;
    UPDATE documents SET title = 'moved' WHERE id IN (3, 6);
    """,
]


def from_json(value, kind):
    if value is None:
        return None
    if pa.types.is_list(kind):
        return [from_json(item, kind.value_type) for item in value]
    if pa.types.is_binary(kind):
        return bytes.fromhex(value.removeprefix("\\x"))
    if pa.types.is_decimal(kind):
        return Decimal(value)
    if pa.types.is_floating(kind):
        return float(value)
    if pa.types.is_date(kind):
        return date.fromisoformat(value)
    if pa.types.is_timestamp(kind):
        return datetime.fromisoformat(value).replace(tzinfo=UTC)
    return value


def final_rows(database, table):
    columns = TABLES[table] | ADDED.get(table, {})
    selected = ", ".join(f"{c.selected.format(name)} AS {name}" for name, c in columns.items())
    rows = database.rows(f"SELECT {selected} FROM {table}")
    return pa.table(
        {
            name: pa.array([from_json(row[name], c.mirrored) for row in rows], c.mirrored)
            for name, c in columns.items()
        }
    )


def lines_in(folder):
    return [line for path in files_under(folder) for line in path.read_bytes().splitlines(True)]


def events_in(folder):
    return [event for event in map(json.loads, lines_in(folder)) if event]


def snapshot_again(database, debezium):
    """An incremental snapshot, across which one transaction stays open."""
    database.run("UPDATE reread SET name = 'earlier' WHERE id = 1")
    commit = database.begin("UPDATE reread SET name = 'meanwhile' WHERE id = 2")
    wanted = json.dumps({"data-collections": ["public.reread"]})
    database.run(f"INSERT INTO signals VALUES ('again', 'execute-snapshot', '{wanted}')")
    for _ in range(100):
        debezium.catch_up()
        if events_in(debezium.events("reread", "bare"))[-1]["op"] == "r":
            break
    commit()
    debezium.catch_up()


@dataclass
class Source:
    debezium: local_debezium.Debezium
    rows: dict[str, pa.Table]


@pytest.fixture(scope="module")
def source(tmp_path_factory):
    folder = tmp_path_factory.mktemp("debezium")
    settings = {"signal.data.collection": "public.signals"}
    in_flight = "UPDATE straddled SET name = 'new' WHERE id = 1"
    with local_postgres.run_postgres(folder) as database:
        database.run("\n".join(CREATE + FILL))
        with local_debezium.run_debezium(folder, database, settings, in_flight) as debezium:
            for step in STEPS:
                database.run(step)
                debezium.catch_up()
            snapshot_again(database, debezium)
        return Source(debezium, {table: final_rows(database, table) for table in TABLES})


@pytest.fixture(params=["wrapped", "bare"])
def form(request):
    return request.param


def ingest(folder, table, form, *flags):
    schema = ["--schema", BARE_SCHEMAS[table]] if form == "bare" and table in BARE_SCHEMAS else []
    weir("ingest", "t", folder, "--envelope", "debezium", "--key", "id", *schema, *flags)


def assert_mirrored(source, table, form):
    found, expected = read("t"), source.rows[table]
    assert set(found.column_names) == {*expected.column_names, "_weir_position"}
    assert found["_weir_position"].type == pa.string()
    if form == "bare":
        expected = expected.drop_columns(list(NOT_IN_BARE & set(expected.column_names)))
    for field in expected.schema:
        if form == "wrapped" or f" {field.name} " in f" {BARE_SCHEMAS.get(table, '')}":
            assert found[field.name].type == field.type, field.name
    assert_same_rows(found, expected)


@pytest.mark.parametrize("flags", [[], BY_CITY], ids=["flat", "partitioned"])
@pytest.mark.parametrize("table", ["people", "documents"])
class TestChanges:
    def test_all_at_once(self, source, table, form, flags):
        ingest(source.debezium.events(table, form), table, form, *flags)
        assert_mirrored(source, table, form)

    def test_file_by_file(self, source, table, form, flags):
        Path("in").mkdir()
        for path in files_under(source.debezium.events(table, form)):
            shutil.copy(path, "in")
            ingest("in", table, form, *flags)
        assert_mirrored(source, table, form)


@pytest.mark.parametrize(
    ("seed", "flags"), [(1, []), (2, BY_CITY), (3, BY_CITY)][: 3 if SOAK else 2]
)
def test_changes_in_any_order(source, form, seed, flags):
    """Each LSN is a commit, which keeps a key change's delete and create together."""
    files = {}
    for line in lines_in(source.debezium.events("people", form)):
        if event := json.loads(line):
            lsn = event.get("payload", event)["source"]["lsn"]
        files.setdefault(lsn, []).append(line)
    Path("in").mkdir()
    for n, lines in enumerate(random.Random(seed).sample(list(files.values()), len(files))):
        Path(f"in/{n:04}.jsonl").write_bytes(b"".join(lines))
        ingest("in", "people", form, *flags)
    assert_mirrored(source, "people", form)


@pytest.mark.parametrize(
    ("table", "form"), [("kinds", "wrapped"), ("kinds", "bare"), ("rare_kinds", "wrapped")]
)
def test_types(source, table, form):
    ingest(source.debezium.events(table, form), table, form)
    assert_mirrored(source, table, form)


@pytest.mark.parametrize("table", ["straddled", "reread"])
def test_a_transaction_that_is_open_during_a_snapshot_wins(source, table, form):
    ingest(source.debezium.events(table, form), table, form)
    assert_mirrored(source, table, form)


def test_the_events_have_the_hard_cases(source):
    def events(table):
        return events_in(source.debezium.events(table, "bare"))

    *_, snapshot, update = events("straddled")
    assert update["source"]["lsn"] < snapshot["source"]["lsn"]

    *_, snapshot, update = events("reread")
    assert snapshot["source"]["lsn"] is None
    assert update["source"]["lsn"] < int(json.loads(snapshot["source"]["sequence"])[1])

    delete, create = next(
        pair for pair in itertools.pairwise(events("documents")) if pair[0]["op"] == "d"
    )
    assert delete["source"]["lsn"] == create["source"]["lsn"]
    assert delete["before"]["city"] == ""
    assert all(0 < len(create["after"][name]) < 100 for name in LARGE)
