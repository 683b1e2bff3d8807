"""What the files of tests/sql expect is what DuckDB gives. Their README has the format."""

import datetime
import json
import os
import re
from decimal import Decimal
from pathlib import Path

import duckdb
import pytest

FOLDER = Path(__file__).parents[1] / "sql"


def cases_of(path):
    """Each line that is not indented, with the indented ones below it."""
    blocks = re.findall(r"^(.*)\n((?:  .*\n)*)", path.read_text(), re.MULTILINE)
    return [(head, [line[2:] for line in body.splitlines()]) for head, body in blocks]


@pytest.fixture(scope="module")
def oracle():
    with duckdb.connect(config={"threads": 1}) as connection:
        # It would otherwise go by statistics of its own, and gets NaN wrong there.
        connection.execute("PRAGMA disable_optimizer")
        for head, rows in cases_of(FOLDER / "tables.txt"):
            name, columns = re.sub(r"array<(\w+)>", r"\1[]", head).split(" ", 1)
            connection.execute(f"CREATE TABLE {name} ({columns})")
            for row in rows:
                # As a text, NaN is not taken for null.
                values = json.loads(row, parse_constant=str)
                values = [v.replace("\0", r"\x00") if isinstance(v, str) else v for v in values]
                marks = ", ".join("?" * len(values))
                connection.execute(f"INSERT INTO {name} VALUES ({marks})", values)
        yield connection


def shown(value):
    if value is None or isinstance(value, bool):
        return "NULL" if value is None else str(value).lower()
    if isinstance(value, float):
        return f"{value + 0.0:.12g}"
    if isinstance(value, Decimal):
        return re.sub(r"\.0*$|(\.\d*[1-9])0+$", r"\1", f"{value:f}")
    if isinstance(value, datetime.datetime):
        return value.isoformat(" ", "microseconds").removesuffix(" 00:00:00.000000")
    return f"'{value}'" if isinstance(value, str) else str(value)


def answer(oracle, kind, text, table):
    if kind == "query":
        lines = [" | ".join(map(shown, row)) for row in oracle.execute(text).fetchall()]
        return lines if "ORDER BY" in text else sorted(lines)
    sql = f"{text} FROM {table}" if kind == "value" else f"id FROM {table} WHERE {text}"
    rows = oracle.execute(f"SELECT {sql} ORDER BY id").fetchall()
    return [" | ".join(shown(value) for (value,) in rows) or "none"]


@pytest.mark.parametrize("path", sorted(FOLDER.glob("*.test")), ids=lambda path: path.stem)
def test_duckdb_gives_what_is_expected(oracle, path):
    table, lines = "t", []
    for head, expected in cases_of(path):
        kind, _, text = head.partition(" ")
        table = text if kind == "use" else table
        is_asked = kind in ("value", "where", "query")
        found = answer(oracle, kind, text, table) if is_asked else expected
        lines += [head, *(f"  {line}" for line in found)]
    if "WEIR_REWRITE" in os.environ:
        path.write_text("\n".join(lines) + "\n")
    assert path.read_text().splitlines() == lines
