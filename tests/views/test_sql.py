"""Each operator and function against DuckDB, and what is refused."""

import datetime
import math
from decimal import Decimal

import pyarrow as pa
import pytest

from tests.support.command import assert_same_rows, run, write
from tests.support.samples import every_type
from tests.views.oracle import as_tuples, ask_duckdb, assert_same, create, query, refresh, rows_of

MOMENTS = [
    "2024-02-29 23:59:58.5",
    "1969-12-31 00:00:00",
    None,
    "2021-01-03 12:00:00",
    "2024-12-30 01:02:03",
]
ROWS = pa.table(
    {
        "id": [1, 2, 3, 4, 5],
        "i": pa.array([3, -2, 0, None, 12], pa.int32()),
        "m": pa.array(
            [Decimal("1.25"), Decimal("-2.55"), None, Decimal("0.05"), Decimal(1500)],
            pa.decimal128(9, 2),
        ),
        "f": [2.5, -1.5, math.nan, None, 1e20],
        "s": ["héllo wörld", "", None, "  a,b,c ", "50%_x"],
        "ts": pa.array(MOMENTS).cast(pa.timestamp("us")),
        "d": pa.array([text and text[:10] for text in MOMENTS]).cast(pa.date32()),
    }
)

SAME_AS_DUCKDB = """
i + 1; i - m; m * m * m; i / 4; m / 8; i % 2; m % 1; -i; -m; abs(m); abs(f); f * 2 - 1; 2 + 3 * -i
- - i; round(m, 1); round(m); round(m, -2); round(i, -1); round(f); round(f / 3, 2); floor(m)
ceil(m); floor(f); sign(m); sqrt(abs(i)); power(i, 2); exp(i); ln(id); log10(id); mod(id, 2)
greatest(i, id, 2); least(m, i); greatest(s, 'b'); f = f; f > 1e300; f IN (2.5, 'NaN')
i IN (3, NULL); i NOT IN (3, 12); i + 1 BETWEEN 0 AND 4; i < 2.5; m = 1.250; i > 0 AND m > 0
i > 0 OR m > 0; NOT i > 0; (i > 0) IS NOT TRUE; i IS NOT DISTINCT FROM NULL; d < '2024-02-29'
d < ts; CASE i WHEN 3 THEN 'x' WHEN 0 THEN s END; CASE WHEN i <> 0 THEN 6 % i ELSE m END
coalesce(i, m, 7); nullif(i, 3); if(i > 0, 1, 0.5); CAST(m AS INT); CAST(m AS DECIMAL(5, 1))
CAST(m AS DOUBLE); CAST(m AS VARCHAR); CAST(f AS VARCHAR); CAST(i AS BOOLEAN); i::VARCHAR
CAST(id / 2 AS INT); CAST(id / 8 AS DECIMAL(4, 2)); CAST(' 12 ' AS INT) + i; CAST(ts AS DATE)
CAST(ts AS VARCHAR); CAST(d AS VARCHAR); CAST(d AS TIMESTAMP); CAST(i > 0 AS VARCHAR)
CAST('1.005' AS DECIMAL(5, 2)); CAST(i > 0 AS INT); 12345678901234567890.5 + i; s || '!'
concat(s, i, '.'); upper(s); lower('ÀB'); length(s); substr(s, 2, 4); substr(s, 0, 2); substr(s, -3)
substr(s, 4, -2); substring(s FROM 2 FOR 1); left(s, 2); left(s, -2); right(s, 4); right(s, -2)
trim(s); ltrim(s); rtrim(s); trim(s, 'hé d'); lpad(s, 7, 'xé'); rpad(s, 7, '.')
replace(s, 'l', 'LL'); split_part(s, ',', 2); split_part(s, ',', -1); instr(s, 'w')
starts_with(s, 'hé'); ends_with(s, ' '); contains(s, ','); s LIKE 'h_llo%'; s LIKE '%l%l%d'
s LIKE '50!%%' ESCAPE '!'; s ILIKE 'HÉ%'; year(d); quarter(d); month(ts); day(d); dayofyear(d)
isodow(d); week(d); hour(ts); minute(ts); second(ts); extract(month FROM d); d + 3; d - 30
d - DATE '2024-01-01'; d + INTERVAL 1 YEAR; d - INTERVAL '1' MONTH; ts + INTERVAL '90 minutes'
d + INTERVAL 2 HOUR; date_trunc('week', ts); date_trunc('quarter', d); date_trunc('hour', ts)
last_day(d); make_date(2024, id, 29); date_part('doy', ts); date_diff('month', d, DATE '2025-01-01')
date_diff('day', ts, TIMESTAMP '2025-01-01 00:00:00'); date_diff('week', d, DATE '2025-01-01')
"""


@pytest.fixture(scope="module")
def tables(tmp_path_factory):
    table = tmp_path_factory.mktemp("sql") / "t"
    write("upsert", table, ROWS, "--key=id")
    return {"t": table}


@pytest.mark.parametrize("line", SAME_AS_DUCKDB.strip().splitlines(), ids=lambda line: line[:20])
def test_expressions(tables, line):
    values = line.split("; ")
    sql = f"SELECT {', '.join(values)} FROM t ORDER BY id"
    found, expected = query(sql, tables), ask_duckdb(sql, {"t": ROWS})
    for place, value in enumerate(values):
        print(value)
        assert_same(found.select([place]), expected.select([place]), ordered=True)


@pytest.mark.parametrize(
    "sql",
    [
        "SELECT 1, 'a', NULL",
        'select "I", t.`s` FROM T -- a comment\n/* another */ WHERE "id" > 1;',
        "SELECT * FROM t a JOIN (SELECT id, m AS z FROM t) b USING (id)",
        "SELECT b.*, a.id FROM t a, t c, t b WHERE a.id = b.i AND b.id = c.id",
        "SELECT id, id / total FROM t CROSS JOIN (SELECT sum(id) AS total FROM t)",
        "SELECT i % 2 AS odd, count(*) AS n FROM t GROUP BY odd HAVING n > 1",
        "SELECT year(d) + 1, max(s) FROM t GROUP BY year(d)",
        "SELECT i > 0, sum(m) FROM t GROUP BY ALL",
        "SELECT count(*), count(i), sum(i), min(s), avg(m) FROM t WHERE id > 99",
        "SELECT 1 FROM t WHERE FALSE HAVING count(*) = 0",
        (
            "WITH x(a) AS (SELECT i FROM t), y AS (SELECT a + 1 AS a FROM x) SELECT * "
            "FROM x UNION SELECT * FROM y"
        ),
        "SELECT NULL AS x FROM t UNION ALL (SELECT m FROM t)",
        (
            "SELECT a.id, b.one FROM t a LEFT JOIN (SELECT id, 1 AS one "
            "FROM t) b ON a.i = b.id WHERE b.one IS NULL"
        ),
        "SELECT s FROM t ORDER BY -id LIMIT 2",
        "SELECT i FROM t WHERE i <> 0 AND 6 % i = 0",
        "SELECT DISTINCT i + 1 FROM t ORDER BY -(i + 1) LIMIT 2",
        "SELECT DISTINCT count(*) FROM t GROUP BY i > 0 ORDER BY count(*) LIMIT 1",
        "SELECT i > 1 IS TRUE, i IN (3) IS NOT NULL FROM t",
        "SELECT id FROM t WHERE f > 2 OR m BETWEEN 0.05 AND 1.251 OR d = '1969-12-31'",
    ],
    ids=lambda sql: sql[:30],
)
def test_clauses(tables, sql):
    expected = ask_duckdb(sql.replace("`", '"'), {"t": ROWS})
    assert_same(query(sql, tables | {"unused": "nowhere"}), expected)


@pytest.mark.parametrize(
    ("sql", "ids"),
    [
        (
            "SELECT b.id FROM t a LEFT JOIN t b ON a.id = 5 AND 12 % a.i + 1 = b.id WHERE b.id > 0",
            [1],
        ),
        ("SELECT max(id) FROM t GROUP BY i HAVING max(id) = 1 AND 6 / i > 1", [1]),
        ("SELECT a.id FROM t a JOIN t b ON a.id = b.id WHERE b.id = 1 AND 6 / a.i > 1", [1]),
        ("SELECT a.id FROM t a LEFT JOIN t b ON a.id = b.id WHERE b.id = 1 AND ln(a.i) > 0", [1]),
        (
            (
                "SELECT id FROM (SELECT a.* FROM t a JOIN t b ON a.id = b.id + 4) "
                "WHERE CAST(left(s, 2) AS INT) > 1"
            ),
            [5],
        ),
    ],
    ids=["left key", "having", "join", "left join", "subquery"],
)
def test_a_row_that_is_left_out_makes_nothing_fail(tables, sql, ids):
    assert query(sql, tables)[0].to_pylist() == ids


def test_times_long_ago_become_text_with_four_digits_of_year(tables):
    long_ago = "add_months(d, -12 * 2029)"
    sql = f"SELECT {long_ago}::VARCHAR, {long_ago}::TIMESTAMP::VARCHAR FROM t WHERE id = 1"
    assert as_tuples(query(sql, tables)) == [("-0005-02-28", "-0005-02-28 00:00:00")]


def test_sparks_date_functions_and_the_types_of_results(tables):
    sql = (
        "SELECT date_add(d, 1), date_sub(d, 1), add_months(d, 12), datediff(d, "
        "'2024-02-01'), d + INTERVAL 1 DAY FROM t WHERE id = 1"
    )
    assert as_tuples(query(sql, tables)) == [
        ("2024-03-01", "2024-02-28", "2025-02-28", 28, "2024-03-01")
    ]
    found = query(
        "SELECT sum(i), sum(m), avg(m), max(m * m), min(m + i), min(i + 1), count(*) FROM t", tables
    )
    assert list(map(str, found.schema.types)) == [
        "int64",
        "decimal128(38, 2)",
        "double",
        "decimal128(18, 4)",
        "decimal128(13, 2)",
        "int32",
        "int64",
    ]


@pytest.mark.parametrize(
    ("sql", "words"),
    [
        (
            "SELECT i,\n  rank() OVER () FROM t",
            "line 2, character 10, 'OVER () FROM t': window functions",
        ),
        ("SELECT * FROM t a FULL JOIN t b ON a.i = b.i", "character 19, 'FULL JOIN"),
        ("SELECT i FROM t WHERE i IN (SELECT 1)", "character 29, 'SELECT 1)': a subquery"),
        ("SELECT i FROM t WHERE EXISTS (SELECT 1)", "a subquery"),
        ("SELECT i FROM t EXCEPT SELECT 1", "character 17"),
        ("WITH RECURSIVE r AS (SELECT 1) SELECT 1", "character 6"),
        (
            "SELECT 1 FROM t a JOIN t b ON a.i < b.i",
            "character 24, 't b ON a.i < b.i': a join needs an equality",
        ),
        ("SELECT 1 FROM t a LEFT JOIN t b ON a.i = b.i AND a.m < b.m", "character 50"),
        ("SELECT * FROM (SELECT i FROM t LIMIT 1)", "character 32"),
        ("SELECT s, count(*) FROM t GROUP BY i", "character 8, 's, count(*)"),
        ("SELECT sum(max(i)) FROM t", "character 12"),
        ("SELECT i FROM t a, t b WHERE a.i = b.i", "a.i or b.i"),
        ("SELECT fare FROM t", "no column 'fare'"),
        ("SELECT 1 FROM trips", "--table trips=PATH"),
        ("SELECT s + 1 FROM t", "needs a number"),
        ("SELECT i FROM t WHERE s = i", "do not go together"),
        ("SELECT i FROM t WHERE d > '2024-13-01'", "cannot be read as"),
        ("SELECT now()", "changes when no table does"),
        ("SELECT median(i) FROM t", "no function 'median'"),
        ("SELECT 1 UNION SELECT 1, 2", "must have 1 columns"),
        ("SELECT 1 FROM t OUTER JOIN t b USING (i)", "character 17"),
        ("SELECT 1 FROM t ASOF JOIN t b USING (i)", "character 17"),
        ("SELECT i ISNULL FROM t", "character 10"),
        ("SELECT 1_000", "only decimal digits"),
        ("SELECT CAST(s AS VARCHAR(3)) FROM t", "character 8"),
        ("WITH w AS (SELECT 1), W AS (SELECT 2) SELECT * FROM w", "this name twice"),
        ("SELECT DISTINCT i FROM t ORDER BY id", "only what is selected"),
        ("SELECT d + 1000000000 FROM t", "30,000 years"),
        ("SELECT 1" + " IS NULL" * 10_000, "more than 300 deep"),
        ("DELETE FROM t", "expected SELECT"),
        ("SELECT 1; SELECT 2", "character 11"),
        (
            "SELECT 2147483647 + i FROM t",
            "character 8, '2147483647 + i FROM t': a value is out of the range of int32",
        ),
        ("SELECT sum(9223372036854775807 - id) FROM t", "out of the range of int64"),
        ("SELECT CAST(m AS DECIMAL(3, 1)) FROM t", "out of the range of decimal128(3, 1)"),
        ("SELECT 1 / i FROM t", "divides by zero"),
        ("SELECT CAST(s AS INT) FROM t", "'héllo wörld' cannot be read as int32"),
        ("SELECT " + "(" * 101 + "1" + ")" * 101, "more than 100 deep"),
        ("SELECT " + "abs(" * 101 + "1" + ")" * 101, "more than 100 deep"),
        ("SELECT 1 FROM " + "(SELECT 1 FROM " * 101 + "t" + ")" * 101, "more than 100 deep"),
        ("SELECT 1" + " + i" * 20_000 + " FROM t", "more than 300 deep"),
        ("SELECT " + "nullif(" * 60 + "i" + ", 1)" * 60 + " FROM t", "200000 parts"),
        (
            "WITH w0 AS (SELECT 1)"
            + "".join(
                f", w{n + 1} AS (SELECT * FROM w{n} UNION ALL SELECT * FROM w{n})"
                for n in range(60)
            )
            + " SELECT * FROM w60",
            "200 SELECTs",
        ),
    ],
    ids=lambda text: text[:25],
)
def test_what_is_refused_has_its_place(tables, sql, words):
    done = run("query", sql, f"--table=t={tables['t']}")
    assert (done.returncode, words in done.stderr.decode()) == (2, True), done.stderr.decode()


def test_sums_of_doubles_and_wide_decimals_cancel_exactly():
    wide = pa.decimal128(38, 0)

    def put(**rows):
        numbers = [Decimal(n) for _, n in rows.values()]
        write(
            "upsert",
            "t",
            pa.table(
                {"id": list(rows), "f": [f for f, _ in rows.values()], "w": pa.array(numbers, wide)}
            ),
            "--key=id",
        )

    most = 10**38 - 1
    put(a=(1e300, most), b=(0.1, most), c=(5e-324, -most), d=(0.2, -5), e=(math.inf, 0))
    create("v", "SELECT sum(f) AS f, sum(w) AS w FROM t", {"t": "t"})
    assert as_tuples(rows_of("v")) == [(math.inf, most - 5)]
    put(a=(0.3, 0), e=(-1e-9, 0))
    refresh("v", "--rebuild=never")
    assert rows_of("v").to_pylist() == [{"f": math.fsum([0.3, 0.1, 5e-324, 0.2, -1e-9]), "w": -5}]


def test_every_type_passes_through_a_join_and_distinct():
    sql = "SELECT DISTINCT a.* FROM t a LEFT JOIN t b ON a.id = b.id AND b.point.x > 0"
    write("upsert", "t", every_type(range(24), 1), "--key=id")
    create("v", sql, {"t": "t"})
    write("upsert", "t", every_type(range(12, 36), 2))
    refresh("v", "--rebuild=never")
    expected = pa.concat_tables([every_type(range(12), 1), every_type(range(12, 36), 2)])
    assert_same_rows(rows_of("v"), expected)
    assert_same_rows(query(sql, {"t": "t"}), expected)
    assert query("SELECT min(moment) FROM t", {"t": "t"})[0][0].as_py() == datetime.datetime(
        1969, 7, 20, 20, 17, 40, 1, datetime.UTC
    )
