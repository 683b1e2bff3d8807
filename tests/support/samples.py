"""Rows that several tests use."""

from datetime import UTC, date, datetime
from decimal import Decimal

import pyarrow as pa

_POINT = pa.struct([("x", pa.float64()), ("tags", pa.list_(pa.string()))])

# Each column's type, and values that sit at its edges.
_EVERY_TYPE = {
    "flag": (pa.bool_(), [True, False]),
    "small": (pa.int32(), [0, -(2**31), 2**31 - 1]),
    "big": (pa.int64(), [-1, -(2**63), 2**63 - 1]),
    "single": (pa.float32(), [1.5, -0.25, float("inf")]),
    "real": (pa.float64(), [0.1, -1e300, float("nan"), 5e-324]),
    "money": (pa.decimal128(9, 2), [Decimal("1234567.89"), Decimal("-0.01")]),
    "wide": (pa.decimal128(38, 10), [Decimal("-" + "9" * 28 + "." + "9" * 10), Decimal("1E-10")]),
    "text": (pa.string(), ["", "plain", 'a,"b"\n\\', "é日本😀", "NA", " padded "]),
    "blob": (pa.binary(), [b"", b"\x00\xff\x80", b"four"]),
    "day": (pa.date32(), [date(1969, 12, 31), date(2024, 2, 29)]),
    "moment": (
        pa.timestamp("us", "UTC"),
        [datetime(1969, 7, 20, 20, 17, 40, 1, UTC), datetime(2024, 1, 2, 3, 4, 5, 678901, UTC)],
    ),
    "numbers": (pa.list_(pa.int32()), [[], [1], [1, None, 3]]),
    "grid": (pa.list_(pa.list_(pa.int64())), [[[1, 2], [], [3]], [None, [4]], []]),
    "labels": (pa.map_(pa.string(), pa.int64()), [[], [("a", 1), ("é", None)]]),
    "point": (_POINT, [{"x": 1.5, "tags": ["a", "b"]}, {"x": None, "tags": None}]),
    "route": (pa.list_(_POINT), [[{"x": 2.5, "tags": []}, None], []]),
    "ledger": (
        pa.map_(pa.string(), pa.struct([("sum", pa.decimal128(12, 3)), ("on", pa.date32())])),
        [[("k", {"sum": Decimal("1.500"), "on": date(2020, 1, 1)}), ("none", None)]],
    ),
}


def every_type(ids, ts):
    """Rows whose values depend on both the id and `ts`."""
    columns = {"id": pa.array(ids, pa.int64()), "ts": pa.array([ts] * len(ids), pa.int64())}
    for name, (kind, values) in _EVERY_TYPE.items():
        choices = [*values, None]
        columns[name] = pa.array([choices[(n + ts) % len(choices)] for n in ids], kind)
    return pa.table(columns)
