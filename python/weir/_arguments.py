"""The arguments that several calls share."""

import os
from collections.abc import Callable, Mapping, Sequence
from datetime import UTC, date, datetime
from typing import Any, Literal, TypeAlias, TypedDict

from weir._errors import InvalidInputError
from weir._results import Progress

Uri: TypeAlias = str | os.PathLike[str]
Names: TypeAlias = str | Sequence[str]
Time: TypeAlias = str | datetime | date
Filter: TypeAlias = tuple[str, str, Any]
Filters: TypeAlias = Sequence[Filter] | Sequence[Sequence[Filter]]


class TableArguments(TypedDict, total=False):
    """See Table."""

    key: Names | None
    ordering_by: Names | None
    partition_by: Names | None
    table_type: Literal["mor", "cow"] | None
    table_version: Literal[6, 8, 9] | None
    buckets: int | None
    global_key: bool
    other_writers: Literal["none", "locked"] | None
    threads: int | None
    storage_options: Mapping[str, object] | None
    options: Mapping[str, object] | None


class FileArguments(TypedDict, total=False):
    """How files are read. Each is the command's flag of that name."""

    input_format: Literal["parquet", "arrow", "avro", "csv", "jsonl"] | None
    schema: str | None
    date_order: Literal["dmy", "mdy"] | None
    decimal_mark: Literal["point", "comma"] | None
    encoding: str | None
    separator: str | None
    quoting: Literal["double", "backslash", "single", "none"] | None
    skip_lines: int | None
    header: Names | None
    null: str | Sequence[str] | None
    trim: bool


class WriteArguments(FileArguments, total=False):
    """See Table.upsert."""

    missing_columns: Literal["keep", "null"] | None
    bad_rows: Uri | None
    idempotency_key: str | None
    services: bool
    dry_run: bool
    progress: Callable[[Progress], object] | None


class AllArguments(TableArguments, WriteArguments, total=False):
    pass


class ReadArguments(TypedDict, total=False):
    """See Table.read."""

    columns: Names | None
    where: str | None
    filters: Filters | None
    limit: int | None
    as_of: Time | None
    since: Time | None
    until: Time | None
    read_optimized: bool
    meta: bool


def check_names(given: Mapping[str, object], kind: type) -> None:
    known = kind.__annotations__
    if unknown := sorted(given.keys() - known.keys()):
        raise TypeError(f"there is no argument {unknown[0]!r}; there are {', '.join(known)}")


def table_part(given: Mapping[str, object]) -> tuple[Any, Any]:
    """Those of TableArguments, and those of WriteArguments. It refuses any other."""
    check_names(given, AllArguments)
    own = {name: value for name, value in given.items() if name in TableArguments.__annotations__}
    return own, {name: value for name, value in given.items() if name not in own}


def names(given: Names | None) -> list[str] | None:
    if isinstance(given, str):
        return [name.strip() for name in given.split(",")]
    return None if given is None else list(given)


def not_empty(name: str, value: Any) -> Any:
    """The engine would take an empty value for one that is not given."""
    if value is not None and hasattr(value, "__len__") and len(value) == 0:
        raise InvalidInputError(f"{name} is empty; give a value, or None")
    return value


def time_text(given: Time | None) -> str | None:
    if isinstance(given, datetime):
        time = given if given.tzinfo else given.replace(tzinfo=UTC)
        return time.astimezone(UTC).isoformat(timespec="milliseconds")
    return given.isoformat() if isinstance(given, date) else given


def option_text(value: object) -> str:
    if isinstance(value, list | tuple):
        return ",".join(value)
    return str(value).lower() if isinstance(value, bool) else str(value)


def option_texts(given: Mapping[str, object] | None) -> dict[str, str]:
    return {key: option_text(value) for key, value in (given or {}).items() if value is not None}
