"""Each type's form, by both ways that a value can take: the copy and the log."""

from datetime import UTC, date, datetime
from decimal import Decimal

import duckdb
import pyarrow as pa
import pytest

TIME = pa.timestamp("us", "UTC")
NATIVE = {
    "bool": (pa.bool_(), {"t": True, "f": False}),
    "int2": (pa.int32(), {"-32768": -32768}),
    "int4": (pa.int32(), {"2147483647": 2**31 - 1}),
    "int8": (pa.int64(), {"-9223372036854775808": -(2**63)}),
    "oid": (pa.int64(), {"4294967295": 2**32 - 1}),
    "float4": (pa.float32(), {"0.1": 0.10000000149011612, "1e-45": 2**-149, "-inf": -float("inf")}),
    "float8": (
        pa.float64(),
        {"0.30000000000000004": 0.1 + 0.2, "5e-324": 5e-324, "NaN": float("nan")},
    ),
    "numeric(9,2)": (
        pa.decimal128(9, 2),
        {"-0.05": Decimal("-0.05"), "1e6": Decimal("1000000.00")},
    ),
    "numeric(38,0)": (pa.decimal128(38, 0), {"9" * 38: Decimal("9" * 38), "0": Decimal(0)}),
    "numeric(38,37)": (
        pa.decimal128(38, 37),
        {"-1e-37": Decimal("-1e-37"), f"9.{'9' * 37}": Decimal(f"9.{'9' * 37}")},
    ),
    "date": (pa.date32(), {"1969-12-31": date(1969, 12, 31), "0001-01-01": date.min}),
    "timestamp": (TIME, {"1500-02-28 23:59:59.12": datetime(1500, 2, 28, 23, 59, 59, 120000, UTC)}),
    "timestamptz": (TIME, {"2025-06-01 02:00:00.000001+02": datetime(2025, 6, 1, 0, 0, 0, 1, UTC)}),
    "bytea": (pa.binary(), {"\\x00ff": b"\0\xff", "": b"", "z" * 999: b"z" * 999}),
    "price": (pa.decimal128(5, 1), {"2.5": Decimal("2.5")}),
}
# As PostgreSQL prints them. A pair has what is typed first, if that differs.
TEXTS = {
    "text": ["", 'a "b", {c} \\ \n é', "NULL"],
    "varchar(5)": ["abc"],
    "char(4)": [("a", "a   ")],
    "name": ["abc"],
    '"char"': ["x"],
    "numeric": ["1.50", "NaN", "-Infinity", "1" * 60],
    "numeric(50,2)": ["1.25"],
    "numeric(5,-2)": ["12300"],
    "money": ["$1,234.50"],
    "time": ["24:00:00", "13:05:00.000001"],
    "timetz": ["13:05:00+05:30"],
    "interval": [("1 month -2 days 3.5 seconds", "P1M-2DT3.5S")],
    "uuid": ["a0eebc99-9c0b-4ef8-bb6d-6bb9bd380a11"],
    "json": ['{"b": 1,  "a": 1e400}'],
    "jsonb": ['{"a": [1.0, null]}'],
    "jsonpath": ['$."a"[*]'],
    "xml": ["<a>b</a>"],
    "inet": ["10.0.0.1", "::1/64"],
    "cidr": ["10.0.0.0/8"],
    "macaddr": ["08:00:2b:01:02:03"],
    "macaddr8": ["08:00:2b:01:02:03:04:05"],
    "bit(3)": ["010"],
    "varbit": ["00001"],
    "point": ["(0.1,2)"],
    "line": ["{1,2,3}"],
    "lseg": ["[(1,2),(3,4)]"],
    "box": ["(3,4),(1,2)"],
    "path": ["[(1,2),(3,4)]"],
    "polygon": ["((1,2),(3,4),(5,0))"],
    "circle": ["<(1,2),3>"],
    "tsvector": ["'a':1 'b':2"],
    "tsquery": ["'a' & !'b'"],
    "int4range": ["[1,5)", "empty"],
    "int8range": ["[1,)"],
    "numrange": ["(1.0,2.50]"],
    "daterange": ["[2025-01-01,infinity)"],
    "tsrange": ['["2025-01-01 00:00:00",)'],
    "tstzrange": ['["2025-01-01 00:00:00+00",)'],
    "int4multirange": ["{[1,3),[5,7)}"],
    "int8multirange": ["{}"],
    "nummultirange": ["{[1,2]}"],
    "datemultirange": ["{[2025-01-01,2025-02-01)}"],
    "tsmultirange": ["{(,)}"],
    "tstzmultirange": ["{(,)}"],
    "pg_lsn": ["16/B374D848"],
    "pg_snapshot": ["10:20:12"],
    "txid_snapshot": ["10:20:12"],
    "xid": ["5"],
    "xid8": ["5"],
    "cid": ["5"],
    "tid": ["(1,2)"],
    "aclitem": ["postgres=r/postgres"],
    "refcursor": ["a"],
    "int2vector": ["1 2"],
    "oidvector": ["1 2"],
    "regclass": ["pg_class"],
    "regtype": ["integer"],
    "regconfig": ["english"],
    "mood": ["glad"],
    "pair": ["(,)", '(1,"a b")'],
}
FORMS = NATIVE | {
    kind: (pa.string(), dict(each if isinstance(each, tuple) else (each, each) for each in texts))
    for kind, texts in TEXTS.items()
}
TYPES = """
    CREATE TYPE mood AS ENUM ('sad', 'glad'); CREATE TYPE pair AS (a int, b text);
    CREATE DOMAIN inner_price AS numeric(5, 1); CREATE DOMAIN price AS inner_price"""


def literal(text, kind):
    return f"$text${text}$text$::{kind}"


def by_both_ways(database, mirror, columns, rows):
    """The table's rows from a copy, and the same from the log."""
    # None of these may change what the mirror gets.
    for setting in (
        "datestyle = 'German'",
        "timezone = 'Asia/Tokyo'",
        "extra_float_digits = -9",
        "bytea_output = 'escape'",
        "intervalstyle = 'sql_standard'",
    ):
        database.run(f"ALTER DATABASE {database.name} SET {setting}")
    declared = ", ".join(f"c{n} {kind}" for n, kind in enumerate(columns))
    values = ", ".join(f"({n}, {', '.join(row)})" for n, row in enumerate(rows))
    fill = "SET timezone = 'UTC'; INSERT INTO {} VALUES "
    database.run(f"""{TYPES}; CREATE TABLE copied (id int PRIMARY KEY, {declared});
        CREATE TABLE logged (LIKE copied INCLUDING ALL); {fill.format("copied")} {values}""")
    mirror.run()
    database.run(fill.format("logged") + values)
    copies = mirror.copies()
    assert all(check["ok"] for check in mirror.report("--verify"))
    return [mirror.rows(table).sort_by("id").drop(["id"]) for table in ("copied", "logged")], copies


@pytest.mark.parametrize("is_array", [False, True])
def test_every_built_in_type_has_a_lossless_form(database, mirror, is_array):
    # An array of these would be taken for one of two dimensions.
    forms = {
        k: form for k, form in FORMS.items() if not (is_array and k in ("int2vector", "oidvector"))
    }
    columns = []
    for kind, (stored, values) in forms.items():
        typed = [*(literal(text, kind) for text in values), "NULL"]
        if is_array:
            typed = [f"ARRAY[{', '.join(typed)}]::{kind}[]", "'{}'", "NULL"]
            columns.append(
                (
                    f"{kind}[]",
                    typed,
                    pa.array([[*values.values(), None], [], None], pa.list_(stored)),
                )
            )
        else:
            padding = 5 - len(values)
            columns.append(
                (
                    kind,
                    typed + ["NULL"] * (padding - 1),
                    pa.array([*values.values(), *[None] * padding], stored),
                )
            )
    kinds, typed, expected = zip(*columns, strict=True)
    tables, copies = by_both_ways(database, mirror, kinds, zip(*typed, strict=True))
    assert copies == set()
    for table in tables:
        for kind, found, wanted in zip(kinds, table.columns, expected, strict=True):
            assert (kind, found.type, repr(found.to_pylist())) == (
                kind,
                wanted.type,
                repr(wanted.to_pylist()),
            )


def test_no_built_in_type_is_left_out_above(database):
    tested = ", ".join(f"'{kind}'::regtype" for kind in FORMS)
    rows = database.run(f"""{TYPES};
        SELECT typname FROM pg_type
        WHERE oid < 10000 AND typtype IN ('b', 'r', 'm') AND typarray <> 0 AND oid NOT IN ({tested})
            AND typname NOT LIKE 'reg%' AND typname <> 'gtsvector'""").split()
    assert rows == []


def test_infinite_and_far_times(database, mirror):
    texts = ["infinity", "-infinity", "0044-03-15 12:00:00 BC", "123456-12-31 23:59:59.5"]
    rows = [[literal(text, "date"), literal(text, "timestamp")] for text in texts]
    tables, copies = by_both_ways(database, mirror, ["date", "timestamp"], rows)
    assert copies == set()
    for table in tables:
        assert duckdb.from_arrow(
            table.cast(pa.schema({"c0": pa.date32(), "c1": pa.timestamp("us")}))
        ).project("c0::text, c1::text").fetchall() == [
            ("infinity", "infinity"),
            ("-infinity", "-infinity"),
            ("0044-03-15 (BC)", "0044-03-15 (BC) 12:00:00"),
            ("123456-12-31", "123456-12-31 23:59:59.5"),
        ]


@pytest.mark.parametrize(
    ("kind", "usual", "odd"),
    [
        ("numeric(5,2)", "1.50", "NaN"),
        ("int[]", "{1,2}", "{{1,2},{3,4}}"),
        ("text[]", "{a}", "[0:1]={a,b}"),
        ("timestamp", "2025-01-01 00:00:00", "294276-12-31 23:59:59"),
    ],
)
def test_a_value_that_does_not_fit_makes_its_column_a_string(database, mirror, kind, usual, odd):
    rows = [[literal(usual, kind)], [literal(odd, kind)]]
    tables, copies = by_both_ways(database, mirror, [kind], rows)
    assert copies == {"public.logged"}
    assert "column c0 has a value that does not fit" in mirror.remarks
    assert [table["c0"].to_pylist() for table in tables] == [[usual, odd]] * 2


@pytest.mark.parametrize(
    ("kind", "one", "other"),
    [
        ("uuid", "a0eebc99-9c0b-4ef8-bb6d-6bb9bd380a11", "a0eebc99-9c0b-4ef8-bb6d-6bb9bd380a12"),
        ("timestamptz", "2025-01-01 00:00:00.000001", "2025-01-01 00:00:00.000002"),
        ("date", "infinity", "2025-01-01"),
        ("bytea", "\\xfe", "\\xff"),
        ("numeric", "1.0", "2"),
        ("numeric(20,10)", "0.0000000001", "0"),
        ("float4", "0.1", "0.2"),
        ("float8", "0.1", "NaN"),
        ("int[]", "{1}", "{1,2}"),
    ],
)
def test_keys_of_any_type(database, mirror, kind, one, other):
    database.run(f"""CREATE TABLE keyed (id {kind} PRIMARY KEY, n int);
        INSERT INTO keyed VALUES ('{one}', 1), ('{other}', 2)""")
    mirror.run()
    database.run("UPDATE keyed SET n = 3 WHERE n = 1")
    assert mirror.copies() == set()
    assert sorted(mirror.rows("keyed")["n"].to_pylist()) == [2, 3]
    database.run("DELETE FROM keyed WHERE n = 2")
    assert mirror.copies() == set()
    assert mirror.rows("keyed")["n"].to_pylist() == [3]
