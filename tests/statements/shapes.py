"""The kinds of table that random changes are tried on."""

import itertools

from tests.support.covering import covering

# The flags of a table, and the columns that identify one of its rows.
SHAPES = {
    "plain": (["--key=id"], ["id"]),
    "partitioned": (["--key=id", "--partition-by=k", "--ordering-by=n"], ["id", "k"]),
    "global": (["--key=id", "--partition-by=k", "--global-key", "--ordering-by=n"], ["id"]),
    "buckets": (["--key=id", "--buckets=3", "--ordering-by=n"], ["id"]),
    "two_keys": (["--key=id,k", "--ordering-by=n"], ["id", "k"]),
    "copies": (["--key=id", "--partition-by=k", "--ordering-by=n"], ["id", "k"]),
    "keyless": (["--partition-by=k"], []),
}
VIEW = "SELECT k, b, count(*) AS rows, sum(n) AS total FROM t GROUP BY k, b"


def on_tables(shapes):
    """Gives a test a `shape` and a `table_type`. Outside the soak, the types take turns."""
    types = ["mor", "cow"]
    usual = list(zip(shapes, itertools.cycle(types)))
    return covering(("shape", "table_type"), shapes, types, usual=usual)
