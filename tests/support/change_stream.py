"""A naive database that gives its changes as Debezium does for PostgreSQL."""

import base64
import json
import random
from datetime import UTC, date, datetime, timedelta
from decimal import Decimal

import pyarrow as pa

UNCHANGED = "__debezium_unavailable_value"
CITIES = ["Oslo", "Lima", "São Paulo", None]
DECIMAL = {"scale": "2", "connect.decimal.precision": "10"}
FIELDS = [
    {"type": "int64", "field": "id"},
    {"type": "string", "field": "city"},
    {"type": "string", "field": "bio"},
    {"type": "bytes", "field": "photo"},
    {
        "type": "bytes",
        "name": "org.apache.kafka.connect.data.Decimal",
        "parameters": DECIMAL,
        "field": "price",
    },
    {"type": "int32", "name": "io.debezium.time.Date", "field": "day"},
    {"type": "int64", "name": "io.debezium.time.MicroTimestamp", "field": "at"},
    {"type": "int64", "field": "score"},  # It is added halfway.
]
TYPES = "price decimal(10, 2), day date, at timestamp(6), photo bytes"


def to_base64(raw):
    return base64.b64encode(raw).decode()


def event(op, lsn, after=None, before=None, **source):
    return {"before": before, "after": after, "source": {"lsn": lsn, **source}, "op": op}


class Database:
    """`moves_values` says whether any row may leave out unchanged values, also when it changes its
    key. Otherwise only a row of the snapshot does, under the key that it had there."""

    def __init__(self, seed, keys, moves_values):
        self.rng = random.Random(seed)
        self.keys, self.moves_values = keys, moves_values
        self.rows, self.lsn, self.has_score = {}, 1000, False
        self.snapshot_keys = set()

    def new_values(self):
        rng = self.rng
        return {
            "city": rng.choice(CITIES),
            "bio": rng.choice([None, f"bio {self.lsn}", f"bio {self.lsn}"]),
            "photo": rng.randbytes(3),
            "price": rng.randrange(-(10**9), 10**9),
            "day": rng.randrange(-20_000, 30_000),
            "at": rng.randrange(-(10**15), 2 * 10**15),
            "score": rng.randrange(100) if self.has_score else None,
        }

    def encoded(self, key, unchanged=()):
        row = {"id": key} | self.rows[key]
        row["photo"] = to_base64(UNCHANGED.encode() if "photo" in unchanged else row["photo"])
        row["price"] = to_base64(row["price"].to_bytes(4, "big", signed=True))
        if "bio" in unchanged:
            row["bio"] = UNCHANGED
        if not self.has_score:
            del row["score"]
        return row

    def snapshot(self, rows):
        for key in range(rows):
            self.rows[key] = self.new_values()
            self.snapshot_keys.add(key)
            yield [event("r", self.lsn, self.encoded(key))]

    def change(self):
        """The events of one statement. None is a tombstone."""
        rng = self.rng
        self.lsn += rng.randrange(1, 50)
        key, other, luck = rng.randrange(self.keys), rng.randrange(self.keys), rng.random()
        if key not in self.rows:
            self.rows[key] = self.new_values()
            return [event("c", self.lsn, self.encoded(key))]
        delete = [event("d", self.lsn, before={"id": key, "city": ""}), None]
        unchanged = [name for name in ("bio", "photo") if rng.random() < 0.5]
        if luck < 0.25:
            self.snapshot_keys.discard(key)
        if not self.moves_values and key not in self.snapshot_keys:
            unchanged = []
        if luck < 0.15:
            del self.rows[key]
            return delete
        if luck < 0.25 and other not in self.rows:
            self.rows[other] = self.rows.pop(key)
            row = self.encoded(other, unchanged)
            return [*delete, event("c", self.lsn, row)]
        self.rows[key] = self.new_values() | {name: self.rows[key][name] for name in unchanged}
        return [event("u", self.lsn, self.encoded(key, unchanged))]

    def files(self, events, count):
        """About `events` in `count` texts, in order, of which a few have schemas."""
        snapshot = self.snapshot(self.keys // 2)
        for number in range(count):
            self.has_score = number >= count // 2
            lines = []
            while len(lines) < events / count:
                lines += next(snapshot, None) or self.change()
            if number % 10 == 3:
                fields = FIELDS if self.has_score else FIELDS[:-1]
                schema = {"type": "struct", "fields": [{"fields": fields, "field": "after"}]}
                lines = [{"schema": line and schema, "payload": line} for line in lines]
            yield "".join(json.dumps(line, separators=(",", ":")) + "\n" for line in lines)

    def table(self):
        epoch = datetime(1970, 1, 1, tzinfo=UTC)
        return pa.Table.from_pylist(
            [
                {"id": key}
                | row
                | {
                    "price": Decimal(row["price"]).scaleb(-2),
                    "day": date(1970, 1, 1) + timedelta(row["day"]),
                    "at": epoch + timedelta(microseconds=row["at"]),
                }
                for key, row in self.rows.items()
            ]
        )


def binlog_event(op, key, v=None, *, file=1, pos=100, row=0, sent=None, **source):
    """As from MySQL. `sent` is when the connector sent it, in nanoseconds."""
    source |= {"file": f"binlog.{file:06}", "pos": pos, "row": row}
    return keyed_event(op, key, v, source, sent)


def sqlserver_event(op, key, v=None, *, commit=1, change=1, sent=None, **source):
    source |= {"commit_lsn": f"00000027:{commit:08x}:0005", "event_serial_no": 1}
    source["change_lsn"] = f"00000027:00000001:{change:04x}"
    return keyed_event(op, key, v, source, sent)


def keyed_event(op, key, v, source, sent):
    rows = {"before" if op == "d" else "after": {"id": key, "v": v}}
    return rows | {"source": source, "op": op} | ({} if sent is None else {"ts_ns": sent})


def with_schema(payload, *fields):
    """`fields` are those beside `id`."""
    after = {"fields": [{"type": "int64", "field": "id"}, *fields], "field": "after"}
    return {"schema": {"type": "struct", "fields": [after]}, "payload": payload}
