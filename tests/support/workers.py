"""Workers that do their tasks in this process, and as badly as a cluster ever does."""

import json

import numpy as np
import pyarrow as pa

from weir import _native
from weir._input import pieces


class Workers:
    """Every task runs twice. `meanwhile` is called when all have, before the commit."""

    parts = 3

    def __init__(self, table, blocks=(), meanwhile=lambda: None, **request):
        self.table, self.blocks, self.meanwhile, self.request = table, blocks, meanwhile, request
        self.rows, self.tasks = {}, []

    def write(self, **arguments):
        more = {"workers": self, "pieces": pieces(self.blocks[0][:1])} | self.request
        return self.table._write(more.pop("operation"), arguments, **more)

    def compact(self):
        return json.loads(_native.compact_with(self.table._place, self))

    def run(self, order):
        place, fields = self.table._place, json.loads(order)

        def given(rows):
            return self.request | {"pieces": pieces(rows)}

        if fields["step"] == "place":
            placed = [_native.place_rows(place, given(block), order) for block in self.blocks]
            self.rows = {}
            for block, (_, numbers) in zip(self.blocks, placed, strict=True):
                parts = np.frombuffer(numbers, np.int32)
                for part in set(parts.tolist()):
                    self.rows.setdefault(part, []).append(block.filter(pa.array(parts == part)))
            return [report for report, _ in placed]
        if fields["step"] == "write":
            self.tasks = [
                lambda n=n: _native.write_part(place, given(self.rows[n]), order, n)
                for n in self.rows
            ]
        else:
            self.tasks = [
                lambda n=n: _native.compact_part(place, order, n) for n in range(fields["parts"])
            ]
        reports = [(task(), task())[n % 2] for n, task in enumerate(self.tasks)]
        self.meanwhile()
        return reports
