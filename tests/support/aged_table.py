"""A table of long keys that takes random changes of every size, beside a model of its rows."""

import hashlib
import json
import os
import random

import pyarrow as pa

from tests.support.command import weir, write

SHAPE = ["--key", "id", "--ordering-by", "ts", "--partition-by", "part"]
SEED = int(os.environ.get("WEIR_SEED", "20130101"))


def key_of(number):
    """They sort as the numbers do, and are long enough to get an index of hashes."""
    return f"{number:012}-{hashlib.md5(str(number).encode()).hexdigest()[:20]}"


def rows_of(versions):
    """From each number's ordering value."""
    numbers = list(versions)
    return pa.table(
        {
            "id": pa.array(map(key_of, numbers), pa.string()),
            "ts": pa.array(versions.values(), pa.int64()),
            "part": pa.array([f"p{n % 2}" for n in numbers], pa.string()),
            "kind": pa.array(
                [None if n % 7 == 0 else f"k{(n + versions[n]) % 5}" for n in numbers]
            ),
            "value": pa.array([n * 0.37 + versions[n] for n in numbers], pa.float64()),
        },
    ).cast(SCHEMA)


SCHEMA = pa.schema(
    {"id": pa.string(), "ts": pa.int64(), "part": pa.string(), "kind": pa.string()}
    | {"value": pa.float64()}
)


class AgedTable:
    """Its rows have the numbers 0, 3, 6 and so on at first, so that new ones fall between them."""

    def __init__(self, path, count, *flags):
        print(f"WEIR_SEED={SEED}")
        self.path, self.draw, self.clock = path, random.Random(SEED), 1000
        self.model = {3 * n: self.draw.randrange(1, self.clock) for n in range(count)}
        self.deleted = {}
        self.load = write("upsert", path, rows_of(self.model), *SHAPE, *flags)

    def rows(self):
        return rows_of(self.model)

    def upsert(self, numbers, *flags, late=0.0):
        """A share of the rows is `late`: older than any, so that only new keys count."""
        self.clock += 1
        versions = {n: 0 if self.draw.random() < late else self.clock for n in numbers}
        report = write("upsert", self.path, rows_of(versions), *flags)
        wins = {
            n: ts for n, ts in versions.items() if ts >= self.model.get(n, self.deleted.get(n, 0))
        }
        if report["updated"] is not None:
            updated = len(wins.keys() & self.model.keys())
            assert (report["updated"], report["inserted"]) == (updated, len(wins) - updated)
        self.model |= wins
        return report

    def delete(self, numbers, *flags):
        self.clock += 1
        versions = dict.fromkeys(numbers, self.clock)
        report = write("delete", self.path, rows_of(versions).select(range(3)), *flags)
        assert report["deleted"] in (None, len(versions.keys() & self.model.keys()))
        self.deleted |= versions
        self.model = {n: ts for n, ts in self.model.items() if n not in versions}
        return report

    def change_a_few(self, among, *flags):
        numbers = self.draw.sample(among, 8)
        if self.draw.random() < 0.25:
            return self.delete(numbers, *flags)
        return self.upsert(numbers, *flags, late=0.2)

    def slices(self):
        return json.loads(weir("files", self.path, "--json"))
