"""Random statements that mean the same to Weir and DuckDB, and DuckDB as the model of a table."""

import re
from dataclasses import dataclass, field

import duckdb
import pyarrow as pa

from tests.views.random_sql import COLUMNS, SCHEMA, Queries

KEYS = 24
NAMES = SCHEMA.names
KINDS = {"id": "int"} | {name: kind for name, (kind, _, _) in COLUMNS.items()}


def random_rows(draw, keys, nulls_in=COLUMNS):
    def value(name, choices):
        return None if name in nulls_in and draw.random() < 0.15 else draw.choice(choices)

    rows = [
        {"id": key} | {name: value(name, choices) for name, (_, _, choices) in COLUMNS.items()}
        for key in keys
    ]
    return pa.Table.from_pylist(rows, SCHEMA)


@dataclass
class Statement:
    sql: str
    # Of a MERGE: a query for the table's rows that more than one source row would change.
    changed_twice: str = ""
    # Of a MERGE, for each IN: the column that it tests, and its subquery.
    members: list = field(default_factory=list)


class Values(Queries):
    def value(self, kind, scope, depth=2):
        """Weir takes a condition on nothing but texts for a name in the wrong quotes."""
        while True:
            value = super().value(kind, scope, depth)
            if kind != "bool" or "'" not in value or re.search(r"\b[stu]\.", value):
                return value


def scope_of(*aliases):
    return [(f"{alias}.{name}", kind) for alias in aliases for name, kind in KINDS.items()]


class Statements:
    """They change the table t, and may read it and the input s."""

    def __init__(self, draw):
        self.draw = draw
        self.values = Values(draw)
        self.members = []

    def statement(self):
        self.members = []
        return self.draw.choice([self.update, self.delete, self.insert, *[self.merge] * 4])()

    def condition(self, scope):
        draw = self.draw
        plain = self.values.value("bool", scope)
        if draw.random() < 0.75:
            return plain
        name = draw.choice(["id", "id", "k", "s"])
        tested = draw.choice([column for column, _ in scope if column.endswith(f".{name}")])
        where = self.values.value("bool", scope_of("u"))
        subquery = f"SELECT u.{name} FROM {draw.choice('sst')} u WHERE {where}"
        self.members.append((tested, subquery))
        member = f"{tested} {draw.choice(['IN', 'NOT IN'])} ({subquery})"
        return draw.choice([member, member, f"({member} OR {plain})", f"({plain} AND {member})"])

    def value(self, name, scope):
        value = self.values.value(KINDS[name], scope, 1)
        if name == "id":
            return self.draw.choice([f"{scope[0][0]} + 1", f"{KEYS} - {scope[0][0]}", value])
        # These keep the numbers small, so that no sum overflows however many statements follow.
        bounded = {"k": f"{value} % 5", "n": f"{value} % 1000", "m": f"{value} % 1000"}
        return bounded.get(name, f"left({value}, 200)" if name == "s" else value)

    def assignments(self, scope):
        names = self.draw.sample(NAMES[1:], self.draw.randint(1, 3))
        names += ["id"] * (self.draw.random() < 0.15)
        return "SET " + ", ".join(f"{name} = {self.value(name, scope)}" for name in names)

    def where(self):
        return f" WHERE {self.condition(scope_of('t'))}" if self.draw.random() < 0.9 else ""

    def update(self):
        return Statement(f"UPDATE t {self.assignments(scope_of('t'))}{self.where()}")

    def delete(self):
        some = f"id % 3 = {self.draw.randrange(3)}"
        return Statement(f"DELETE FROM t WHERE {some} AND {self.condition(scope_of('t'))}")

    def insert(self):
        draw = self.draw
        columns = ", ".join(NAMES)
        if draw.random() < 0.3:
            rows = [
                f"({key}, 1, {draw.randrange(300)}, 'v', 1.5, NULL, '2024-01-31', TRUE)"
                for key in draw.sample(range(2 * KEYS), 2)
            ]
            return Statement(f"INSERT INTO t ({columns}) VALUES {', '.join(rows)}")
        source = draw.choice(
            [
                f"SELECT {columns} FROM s WHERE id NOT IN (SELECT id FROM t)",
                f"SELECT {columns} FROM s WHERE {self.condition(scope_of('s'))}",
                f"SELECT id + {KEYS}, {columns.removeprefix('id, ')} FROM t WHERE id < 4",
            ]
        )
        return Statement(f"INSERT INTO t ({columns}) {source}")

    def clauses(self, scope, actions):
        count = self.draw.choice([0, 1, 1, 2])
        return [
            (
                self.condition(scope) if n + 1 < count or self.draw.random() < 0.6 else None,
                self.draw.choice(actions)(),
            )
            for n in range(count)
        ]

    def merge(self):
        draw = self.draw
        both, own, source = scope_of("t", "s"), scope_of("t"), scope_of("s")
        on = draw.choice(
            ["t.id = s.id"] * 3
            + ["t.id = s.id AND t.k = s.k"] * 3
            + ["s.id + 1 = t.id", "t.s = s.s AND t.d = s.d", "t.id % 12 = s.id"]
            + ["t.id = s.id AND t.k IS NOT DISTINCT FROM s.k"]
        )
        if draw.random() < 0.3:
            on += " AND " + self.values.value("bool", draw.choice([both, own, source]), 1)

        def insert_some():
            values = [self.value(name, source) for name in ("n", "k", "m")]
            return f"INSERT (id, n, k, m) VALUES (s.id, {', '.join(values)})"

        matched = self.clauses(
            both,
            [
                lambda: f"UPDATE {self.assignments(both)}",
                lambda: "UPDATE BY NAME",
                lambda: draw.choice(["DELETE", "DELETE", "DO NOTHING"]),
            ],
        )
        if draw.random() < 0.15:
            matched = [("s.n >= t.n", "UPDATE BY NAME")]
        new = self.clauses(
            source, [insert_some, lambda: "INSERT BY NAME", lambda: "INSERT BY NAME"]
        )
        gone = self.clauses(own, [lambda: f"UPDATE {self.assignments(own)}", lambda: "DELETE"])
        kinds = {"MATCHED": matched, "NOT MATCHED": new}
        if draw.random() < 0.4 or not (matched or new):
            kinds["NOT MATCHED BY SOURCE"] = gone or [("t.id = 1", "DELETE")]
        whens = [
            f"WHEN {kind}{f' AND {condition}' if condition else ''} THEN {action}"
            for kind, clauses in kinds.items()
            for condition, action in clauses
        ]
        acts = " ".join(
            f"WHEN {condition or 'TRUE'} THEN {action != 'DO NOTHING'}"
            for condition, action in matched
        )
        twice = f"""SELECT t.rowid FROM t JOIN s ON {on} WHERE CASE {acts} END
            GROUP BY 1 HAVING count(*) > 1"""
        return Statement(
            f"MERGE INTO t USING s ON {on} {' '.join(whens)}",
            twice if matched else "",
            self.members,
        )


class Model:
    """A table in DuckDB, with Weir's rules for keys and ordering values."""

    def __init__(self, identity, required):
        """Each row needs a value in one column of each list in `required`."""
        self.identity, self.required = identity, required
        self.db = duckdb.connect(config={"threads": 1})
        self.db.register("given", SCHEMA.empty_table())
        self.db.execute("CREATE TABLE t AS SELECT *, NULL::VARCHAR AS was FROM given")

        self.db.execute(
            """CREATE MACRO is_in(x, xs) AS CASE WHEN xs IS NULL THEN FALSE WHEN x IS NULL THEN NULL
            WHEN list_contains(xs, x) THEN TRUE WHEN list_count(xs) = len(xs) THEN FALSE END"""
        )

    def without_subqueries(self, sql, members):
        """DuckDB fails on some subqueries in a WHEN, so their values go into variables."""
        for n, (tested, subquery) in enumerate(members):
            self.db.execute(f"SET VARIABLE v{n} = (SELECT list(x) FROM ({subquery}) q(x))")
            test = f"is_in({tested}, getvariable('v{n}'))"
            sql = sql.replace(f"{tested} IN ({subquery})", test)
            sql = sql.replace(f"{tested} NOT IN ({subquery})", f"(NOT {test})")
        return sql

    def add(self, rows):
        self.db.register("given", rows)
        self.db.execute("INSERT INTO t BY NAME FROM given")

    def rows(self):
        return self.db.sql("SELECT * EXCLUDE (was) FROM t").to_arrow_table()

    def run(self, statement, source):
        """Returns how many rows it has changed, or None if Weir must refuse it."""
        db = self.db
        place = f"[{', '.join(self.identity)}]::VARCHAR"
        db.register("given", source)
        db.execute("CREATE OR REPLACE TABLE s AS FROM given")
        db.execute(f"UPDATE t SET was = {place}")
        twice = self.without_subqueries(statement.changed_twice, statement.members)
        sql = self.without_subqueries(statement.sql, statement.members)
        if twice and db.sql(twice).fetchall():
            return None
        db.begin()
        (changed,) = db.execute(sql).fetchone()
        faults = [
            f"bool_or({' AND '.join(f'{n} IS NULL' for n in names)})" for names in self.required
        ]
        if self.identity:
            faults.append(f"count(*) > 1 AND bool_or(was IS DISTINCT FROM {place})")
        if db.sql(
            f"SELECT 1 FROM t GROUP BY {place} HAVING {' OR '.join(faults or ['FALSE'])}"
        ).fetchall():
            db.rollback()
            return None
        db.commit()
        return changed
