"""How a table shows in a notebook. Everything that comes from the table is escaped."""

from collections.abc import Iterable
from html import escape
from importlib.util import find_spec
from typing import TYPE_CHECKING

from weir import _native
from weir._errors import WeirError

if TYPE_CHECKING:
    import pyarrow

    from weir._reports import TableInfo, ViewInfo
    from weir._table import Table

_ROWS = 10
_COLUMNS = 50
_CELL_CHARACTERS = 60
# Counting rows opens every base file.
_MOST_FILES_TO_COUNT = 200

Facts = list[tuple[str, str]]


def _counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def _size(count: float) -> str:
    for unit in ("B", "KiB", "MiB", "GiB"):
        if count < 1024:
            return f"{count:.{unit != 'B':d}f} {unit}"
        count /= 1024
    return f"{count:.1f} TiB"


def _facts_of(info: "TableInfo") -> Facts:
    kind = "merge-on-read" if info.table_type == "mor" else "copy-on-write"
    files = _counted(info.base_files + info.log_files, "file")
    by = ", ".join(info.partition_by)
    facts = [
        ("Rows", "" if info.rows is None else f"{info.rows:,}"),
        ("Size", f"{_size(info.base_bytes + info.log_bytes)} in {files}"),
        ("Type", f"{kind}, table version {info.table_version}"),
        ("Key", ", ".join(info.key) + (" (global)" if info.global_key else "")),
        ("Ordering", ", ".join(info.ordering_by)),
        ("Partitions", f"{info.partitions:,}, by {by}" if by else ""),
        ("Buckets", str(info.buckets or "")),
        ("Last commit", info.last_commit or ""),
        *(("Held back", hold.message) for hold in info.holds),
    ]
    return [(name, value) for name, value in facts if value]


def facts_of_view(info: "ViewInfo") -> Facts:
    behind = [
        (f"Behind {each.name}", each.problem or _counted(each.commits_behind or 0, "commit"))
        for each in info.sources
    ]
    return [("SQL", info.sql), *behind]


def _cell(value: "pyarrow.Scalar") -> str:
    if not value.is_valid:
        return "<td><i>null</i></td>"
    try:
        text = str(value.as_py())
    except OverflowError:
        text = "(a date outside the years 1 to 9999)"
    return f"<td>{escape(text[:_CELL_CHARACTERS])}{'…' * (len(text) > _CELL_CHARACTERS)}</td>"


def _grid(rows: Iterable[Iterable[str]]) -> str:
    return "<table>" + "".join(f"<tr>{''.join(cells)}</tr>" for cells in rows) + "</table>"


def _preview(table: "Table", columns: list[tuple[str, str]]) -> str:
    shown = columns[:_COLUMNS]
    rows = [[f"<th>{escape(name)}<br><small>{escape(kind)}</small></th>" for name, kind in shown]]
    if shown and find_spec("pyarrow"):
        first = table.to_arrow(columns=[name for name, _ in shown], limit=_ROWS)
        rows += [[_cell(column[row]) for column in first.columns] for row in range(len(first))]
    more = len(columns) - len(shown)
    return _grid(rows) + (f"<p>and {_counted(more, 'more column')}</p>" if more else "")


def html_of(table: "Table") -> str:
    """A table that is missing or cannot be read shows the reason."""
    parts = [f"<p><b>{escape(repr(table))}</b></p>"]
    try:
        info = table.info()
        if info.base_files <= _MOST_FILES_TO_COUNT:
            info = table.info(count="auto")
        left = 'style="text-align: left"'
        facts = _facts_of(info) + table._more_facts()
        parts.append(
            _grid(
                (f"<th {left}>{escape(a)}</th>", f"<td {left}>{escape(b)}</td>") for a, b in facts
            )
        )
        parts.append(_preview(table, _native.schema(table._place).columns()))
    except WeirError as error:
        parts.append(f"<p>{escape(str(error))}</p>")
    # Jupyter would otherwise take text between two dollar signs for a formula.
    return f'<div class="tex2jax_ignore mathjax_ignore">{"".join(parts)}</div>'
