"""A pyarrow dataset whose scans are the engine's. DuckDB pushes its filters into such."""

from typing import Any, NoReturn

import pyarrow as pa
from pyarrow import dataset, fs

from weir._pushdown import fields_of_arrow, where_of_arrow
from weir._scans import Scan

# What goes round our methods to Arrow's C++ fails on this file, and so does not find zero rows.
_NO_FILE = "/dev/null/(Weir's dataset is read only by its own methods, such as scanner)"


class Dataset(dataset.FileSystemDataset):  # type: ignore[misc]
    """It has no fragments, so every method is its own."""

    def __init__(self, scan: Scan, test: Any = None) -> None:
        self._scan, self._test, self._shape = scan, test, scan.shape()
        form, files = dataset.IpcFileFormat(), fs.LocalFileSystem()
        schema = pa.schema(self._shape).remove_metadata()
        super().__init__([form.make_fragment(_NO_FILE, files)], schema, form, files)

    def __reduce__(self) -> tuple[Any, ...]:
        return Dataset, (self._scan, self._test)

    def __repr__(self) -> str:
        return f"<pyarrow dataset of {self._scan.table['path'].decode(errors='replace')!r}>"

    def _with(self, test: Any) -> Any:
        if test is None or self._test is None:
            return self._test if test is None else test
        return self._test & test

    def filter(self, expression: Any) -> "Dataset":
        return Dataset(self._scan, self._with(expression))

    def scanner(self, columns: Any = None, filter: Any = None, **options: Any) -> Any:
        types = dict(self._shape.columns())
        test, where, wanted = self._with(filter), None, None
        tested = [] if test is None else fields_of_arrow(test)
        if isinstance(columns, list) and tested is not None and {*columns, *tested} <= types.keys():
            wanted = list(dict.fromkeys([*columns, *tested])) or list(types)[:1]
        if test is not None:
            where = where_of_arrow(test, types)
        rows = pa.RecordBatchReader.from_stream(self._scan.narrowed(wanted, where).rows())
        return dataset.Scanner.from_batches(rows, columns=columns, filter=test, **options)

    def to_batches(self, *arguments: Any, **options: Any) -> Any:
        return self.scanner(*arguments, **options).to_batches()

    def to_table(self, *arguments: Any, **options: Any) -> pa.Table:
        return self.scanner(*arguments, **options).to_table()

    def head(self, num_rows: int, *arguments: Any, **options: Any) -> pa.Table:
        return self.scanner(*arguments, **options).head(num_rows)

    def count_rows(self, filter: Any = None, **options: Any) -> int:
        return sum(batch.num_rows for batch in self.to_batches([], filter, **options))

    def _refuse(self, *arguments: Any, **options: Any) -> NoReturn:
        raise NotImplementedError("Weir's dataset can only be scanned; call to_table() first")

    get_fragments = join = join_asof = replace_schema = sort_by = take = _refuse
