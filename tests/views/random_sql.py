"""Random queries that mean the same to Weir and DuckDB, and random tables for them."""

import datetime
import itertools
from decimal import Decimal

import pyarrow as pa

from tests.support.command import weir, write

# Few values, so that rows repeat and join. Sums of these doubles are exact in any order.
COLUMNS = {
    "k": ("int", pa.int32(), [0, 1, 2, 3, 4, -1]),
    "n": ("int", pa.int64(), [1, 2, 3, 100, -7, 300]),
    "s": ("text", pa.string(), ["a", "b", "", "é\x00\x01", "ab" * 90, "ab" * 90 + "c"]),
    "m": (
        "decimal",
        pa.decimal128(9, 2),
        [Decimal(text) for text in ("1.25", "-0.01", "2", "99999.99")],
    ),
    "f": ("double", pa.float64(), [0.5, -0.25, 2.0, 0.0, -0.0, 2.0**20]),
    "d": (
        "date",
        pa.date32(),
        [datetime.date(2024, 2, 29), datetime.date(1969, 12, 31), datetime.date(2024, 12, 1)],
    ),
    "b": ("bool", pa.bool_(), [True, False]),
}
SCHEMA = pa.schema([("id", pa.int64()), *((name, kind) for name, (_, kind, _) in COLUMNS.items())])
TABLES = ("t1", "t2", "t3")

CONSTANTS = {
    "int": ["0", "1", "2", "3", "-7"],
    "text": ["'a'", "'b'", "''"],
    "decimal": ["1.25", "0.50", "-2.00"],
    "double": ["CAST(0.5 AS DOUBLE)", "2e0"],
    "date": ["DATE '2024-02-29'", "DATE '2000-01-01'"],
    "bool": ["TRUE", "FALSE"],
}
# A name in braces stands for an expression of that kind, and `any` for the same kind each time.
FORMS = {
    "int": [
        "{int} + {int}",
        "{int} - {int}",
        "{int} * 2",
        "{int} % 3",
        "abs({int})",
        "length({text})",
        "year({date})",
        "CAST({decimal} AS BIGINT)",
        "{date} - {date}",
    ],
    "text": [
        "{text} || {text}",
        "upper({text})",
        "substr({text}, 2, 3)",
        "CAST({int} AS VARCHAR)",
        "replace({text}, 'a', 'bb')",
    ],
    # All have one scale: beside a sum with fewer digits after the point, DuckDB rounds.
    "decimal": [
        "{decimal} + {decimal}",
        "{decimal} - CAST({int} AS INT)",
        "CAST({decimal} * 1.5 AS DECIMAL(18, 2))",
        "CAST(round({decimal}, 1) AS DECIMAL(18, 2))",
    ],
    "double": ["{double} + {double}", "{int} / 4", "{double} * 2", "floor({double})"],
    "date": ["{date} + 40", "last_day({date})", "CAST(date_trunc('month', {date}) AS DATE)"],
    "bool": [
        "{any} = {any}",
        "{any} < {any}",
        "{any} >= {any}",
        "{any} <> {any}",
        "{any} IS NULL",
        "{any} IS NOT NULL",
        "{any} IS DISTINCT FROM {any}",
        "{int} < {decimal}",
        "{int} IN (1, 2, 100)",
        "{int} NOT IN (1, NULL)",
        "{int} BETWEEN 1 AND {int}",
        "{text} LIKE 'a%'",
        "{bool} AND {bool}",
        "{bool} OR {bool}",
        "NOT {bool}",
    ],
}
CHOICES = [
    "CASE WHEN {bool} THEN {own} ELSE {own} END",
    "CASE WHEN {bool} THEN {own} END",
    "coalesce({own}, {own})",
    "nullif({own}, {own})",
]


class Queries:
    def __init__(self, draw):
        self.draw = draw
        self.names = itertools.count()
        self.definitions = {}

    def query(self):
        self.definitions = {}
        parts = []
        for _ in range(self.draw.choice([0, 0, 0, 1, 2])):
            text, columns = self.union(1)
            name = f"w{next(self.names)}"
            parts.append(f"{name} AS ({text})")
            self.definitions[name] = columns
        return ("WITH " + ", ".join(parts) + " " if parts else "") + self.union(2)[0]

    def value(self, kind, scope, depth=2):
        draw = self.draw
        if depth == 0 or draw.random() < (0.15 if kind == "bool" else 0.6):
            columns = [name for name, own in scope if own == kind]
            return draw.choice(columns if columns and draw.random() < 0.8 else CONSTANTS[kind])
        named = {
            "own": kind,
            "any": draw.choice([own for _, own in scope if own != "average"] or ["int"]),
        }
        first, *rest = draw.choice(FORMS[kind] if draw.random() < 0.8 else CHOICES).split("{")
        for part in rest:
            name, after = part.split("}")
            first += self.value(named.get(name, name), scope, depth - 1) + after
        return f"({first})"

    def union(self, depth):
        text, columns = self.select(depth)
        while self.draw.random() < 0.2 and all(kind != "average" for _, kind in columns):
            source, scope = self.joined(depth - 1)
            values = ", ".join(self.value(kind, scope) for _, kind in columns)
            text += f" UNION {self.draw.choice(['ALL', 'ALL', ''])} SELECT {values} FROM {source}"
        return text, columns

    def select(self, depth):
        draw = self.draw
        source, scope = self.joined(depth)
        if draw.random() < 0.4:
            source += " WHERE " + self.value("bool", scope)
        kinds = draw.choices(list(CONSTANTS), k=draw.randint(1, 3))
        items = [(self.value(kind, scope), kind) for kind in kinds]
        start = "SELECT DISTINCT" if draw.random() < 0.2 else "SELECT"
        if draw.random() < 0.5:
            start, items = "SELECT", items[: draw.randint(0, 2)]
            if items:
                source += " GROUP BY " + ", ".join(str(n + 1) for n in range(len(items)))
            items += [self.aggregate(scope) for _ in range(draw.randint(1, 3))]
            if draw.random() < 0.3:
                source += " HAVING " + draw.choice(
                    ["count(*) > 1", f"max({self.value('int', scope)}) > 1"]
                )
        columns = [(f"c{next(self.names)}", kind) for _, kind in items]
        listed = ", ".join(
            f"{text} AS {name}" for (text, _), (name, _) in zip(items, columns, strict=True)
        )
        return f"{start} {listed} FROM {source}", columns

    def aggregate(self, scope):
        kind = self.draw.choice(list(CONSTANTS))
        value = self.value(kind, scope, 1)
        forms = [
            ("count(*)", "int"),
            (f"count({value})", "int"),
            (f"count(DISTINCT {value})", "int"),
            (f"min({value})", kind),
            (f"max({value})", kind),
        ]
        if kind in ("int", "decimal", "double"):
            total = f"CAST(sum({value}) AS BIGINT)" if kind == "int" else f"sum({value})"
            forms += [(total, kind)] * 3 + [(f"avg({value})", "average")]
        return self.draw.choice(forms)

    def source(self, depth):
        alias = f"s{next(self.names)}"
        text = self.draw.choice([*TABLES, *self.definitions])
        columns = self.definitions.get(
            text, [(name, kind) for name, (kind, _, _) in COLUMNS.items()]
        )
        if depth > 0 and self.draw.random() < 0.3:
            inner, columns = self.union(depth - 1)
            text = f"({inner})"
        return f"{text} {alias}", [(f"{alias}.{name}", kind) for name, kind in columns]

    def joined(self, depth):
        draw = self.draw
        text, scope = self.source(depth)
        for _ in range(draw.choice([0, 0, 1, 1, 1, 2]) if depth > 0 else draw.choice([0, 0, 1])):
            other, more = self.source(depth - 1)
            pairs = [
                f"{a} = {b}"
                for a, one in scope
                for b, two in more
                if one == two not in ("average", "bool")
            ]
            if not pairs:
                continue
            conditions = draw.sample(pairs, min(len(pairs), draw.choice([1, 1, 2])))
            kind = draw.choice(["JOIN", "LEFT JOIN"])
            if draw.random() < 0.3:
                conditions.append(
                    self.value(
                        "bool", draw.choice([scope, more] + [scope + more] * (kind == "JOIN")), 1
                    )
                )
            text, scope = f"{text} {kind} {other} ON {' AND '.join(conditions)}", scope + more
        return text, scope


class Tables:
    """Tables of random layouts, and a model of each."""

    def __init__(self, draw, folder, keys=20):
        self.draw, self.keys = draw, keys
        self.paths = {name: folder / name for name in TABLES}
        self.rows = {name: {} for name in TABLES}
        for name in TABLES:
            shape = [
                "--key=id",
                f"--table-type={draw.choice(['mor', 'mor', 'cow'])}",
                f"--table-version={draw.choice([6, 8, 9])}",
            ]
            shape += draw.choice([[], ["--buckets=2"], ["--partition-by=k", "--global-key"]])
            self.upsert(name, keys * 2 // 3, *shape)

    def arrow(self):
        return {
            name: pa.Table.from_pylist(list(rows.values()), SCHEMA)
            for name, rows in self.rows.items()
        }

    def random_rows(self, count):
        def value(choices):
            return None if self.draw.random() < 0.15 else self.draw.choice(choices)

        keys = self.draw.sample(range(self.keys), count)
        return {
            key: {"id": key} | {name: value(choices) for name, (_, _, choices) in COLUMNS.items()}
            for key in keys
        }

    def upsert(self, name, count, *flags, command="upsert"):
        rows = self.random_rows(count)
        write(command, self.paths[name], pa.Table.from_pylist(list(rows.values()), SCHEMA), *flags)
        self.rows[name] |= rows

    def change(self):
        draw = self.draw
        name, step, count = draw.choice(TABLES), draw.random(), draw.randint(1, self.keys // 2)
        if step < 0.55:
            self.upsert(name, count)
        elif step < 0.8:
            keys = range(self.keys) if step < 0.6 else draw.sample(range(self.keys), count)
            write("delete", self.paths[name], pa.table({"id": list(keys)}))
            self.rows[name] = {key: row for key, row in self.rows[name].items() if key not in keys}
        elif step < 0.85:
            self.rows[name] = {}
            self.upsert(name, count, "--scope=table", command="overwrite")
        else:
            weir("compact", self.paths[name])
