"""Six queries of TPC-H as views, and its tables as tpchgen-cli makes them.

They derive from the TPC-H benchmark, and no result here is comparable with a published one.
"""

import subprocess
from pathlib import Path

import duckdb

KEYS = {
    "lineitem": "l_orderkey,l_linenumber",
    "orders": "o_orderkey",
    "customer": "c_custkey",
    "supplier": "s_suppkey",
    "nation": "n_nationkey",
    "region": "r_regionkey",
}
REVENUE = "sum(l_extendedprice * (1 - l_discount))"
QUERIES = {
    1: f"""SELECT l_returnflag, l_linestatus, sum(l_quantity) AS sum_qty,
        sum(l_extendedprice) AS sum_base_price, {REVENUE} AS sum_disc_price,
        sum(l_extendedprice * (1 - l_discount) * (1 + l_tax)) AS sum_charge,
        avg(l_quantity) AS avg_qty, avg(l_extendedprice) AS avg_price,
        avg(l_discount) AS avg_disc, count(*) AS count_order
        FROM lineitem WHERE l_shipdate <= DATE '1998-12-01' - INTERVAL '90' DAY
        GROUP BY l_returnflag, l_linestatus""",
    3: f"""SELECT l_orderkey, {REVENUE} AS revenue, o_orderdate, o_shippriority
        FROM customer, orders, lineitem
        WHERE c_mktsegment = 'BUILDING' AND c_custkey = o_custkey AND l_orderkey = o_orderkey
        AND o_orderdate < DATE '1995-03-15' AND l_shipdate > DATE '1995-03-15'
        GROUP BY l_orderkey, o_orderdate, o_shippriority""",
    5: f"""SELECT n_name, {REVENUE} AS revenue
        FROM customer, orders, lineitem, supplier, nation, region
        WHERE c_custkey = o_custkey AND l_orderkey = o_orderkey AND l_suppkey = s_suppkey
        AND c_nationkey = s_nationkey AND s_nationkey = n_nationkey AND n_regionkey = r_regionkey
        AND r_name = 'ASIA' AND o_orderdate >= DATE '1994-01-01'
        AND o_orderdate < DATE '1994-01-01' + INTERVAL '1' YEAR
        GROUP BY n_name""",
    6: """SELECT sum(l_extendedprice * l_discount) AS revenue FROM lineitem
        WHERE l_shipdate >= DATE '1994-01-01' AND l_shipdate < DATE '1994-01-01' + INTERVAL '1' YEAR
        AND l_discount BETWEEN 0.06 - 0.01 AND 0.06 + 0.01 AND l_quantity < 24""",
    10: f"""SELECT c_custkey, c_name, {REVENUE} AS revenue, c_acctbal, n_name, c_address, c_phone,
        c_comment FROM customer, orders, lineitem, nation
        WHERE c_custkey = o_custkey AND l_orderkey = o_orderkey AND o_orderdate >= DATE '1993-10-01'
        AND o_orderdate < DATE '1993-10-01' + INTERVAL '3' MONTH AND l_returnflag = 'R'
        AND c_nationkey = n_nationkey
        GROUP BY c_custkey, c_name, c_acctbal, c_phone, n_name, c_address, c_comment""",
    12: """SELECT l_shipmode,
        sum(CASE WHEN o_orderpriority = '1-URGENT' OR o_orderpriority = '2-HIGH' THEN 1 ELSE 0 END)
        AS high_line_count,
        sum(CASE WHEN o_orderpriority <> '1-URGENT' AND o_orderpriority <> '2-HIGH'
            THEN 1 ELSE 0 END)
        AS low_line_count FROM orders, lineitem
        WHERE o_orderkey = l_orderkey AND l_shipmode IN ('MAIL', 'SHIP')
        AND l_commitdate < l_receiptdate AND l_shipdate < l_commitdate
        AND l_receiptdate >= DATE '1994-01-01'
        AND l_receiptdate < DATE '1994-01-01' + INTERVAL '1' YEAR
        GROUP BY l_shipmode""",
}


class Warehouse:
    """The tables in Weir, and the same rows in Parquet files that DuckDB knows by their names."""

    def __init__(self, weir: str, folder: Path, scale: float) -> None:
        self.weir, self.folder = weir, folder
        self.tables = {name: folder / name for name in KEYS}
        self.duckdb = duckdb.connect()
        self.changes = 0
        self.line_items = f"FROM '{folder}/lineitem.parquet'"
        command = ["tpchgen-cli", f"-s{scale}", "--format=parquet", f"--tables={','.join(KEYS)}"]
        subprocess.run([*command, f"--output-dir={folder}"], check=True, capture_output=True)
        for name, key in KEYS.items():
            file = folder / f"{name}.parquet"
            subprocess.run([weir, "append", folder / name, file, f"--key={key}", "-q"], check=True)
            self.duckdb.execute(f"CREATE VIEW {name} AS FROM '{file}'")

    def change(self, which_orders: str) -> None:
        """Changes the discount and quantity of the line items that meet the condition."""
        self.changes += 1
        changed = self.folder / f"change{self.changes}.parquet"
        new = f"""SELECT * REPLACE (
            CAST((l_discount + 0.03) % 0.11 AS DECIMAL(15, 2)) AS l_discount,
            CAST(l_quantity % 50 + 1 AS DECIMAL(15, 2)) AS l_quantity,
            CASE l_shipmode WHEN 'MAIL' THEN 'SHIP' ELSE 'MAIL' END AS l_shipmode)
            FROM lineitem WHERE {which_orders}"""
        self.duckdb.execute(f"COPY ({new}) TO '{changed}'")
        command = [self.weir, "upsert", str(self.tables["lineitem"]), str(changed)]
        subprocess.run([*command, "--services=off", "-q"], check=True)
        self._become(
            f"FROM ({self.line_items}) WHERE NOT ({which_orders}) UNION ALL FROM '{changed}'"
        )

    def rewrite_parquet(self) -> None:
        """Gives DuckDB all line items in one file again."""
        file = self.folder / f"lineitem{self.changes}.parquet"
        self.duckdb.execute(f"COPY ({self.line_items}) TO '{file}'")
        self._become(f"FROM '{file}'")

    def _become(self, line_items: str) -> None:
        self.line_items = line_items
        self.duckdb.execute(f"CREATE OR REPLACE VIEW lineitem AS {line_items}")
