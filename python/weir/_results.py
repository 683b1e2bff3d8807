"""What calls return. Instants are Hudi's times, such as "20241231235959999"."""

import dataclasses
import inspect
import typing
from dataclasses import dataclass, field
from typing import Any, Literal, TypeVar

_Result = TypeVar("_Result")


@dataclass(frozen=True)
class ServiceResult:
    """What a service has done or, in a dry run, would do."""

    service: str
    instant: str | None
    file_groups: int
    """That were rewritten."""
    files_written: int
    bytes_written: int
    files_deleted: int
    bytes_deleted: int
    instants: int
    """That were archived, or undone."""
    obstacles: list[str]
    """Of a purge: why deleted rows may still be in some file."""


@dataclass(frozen=True)
class SyncedTable:
    """What a sync has done to one table of the catalog. The last four are partitions."""

    name: str
    created: bool
    altered: list[str]
    full: bool
    added: list[str]
    moved: list[str]
    touched: list[str]
    dropped: list[str]


@dataclass(frozen=True)
class ColumnChange:
    """A top-level column that a write has changed. A struct that gets a field has a new type."""

    name: str
    before: str | None
    """Its type, as Arrow spells it. None if it was added."""
    after: str | None
    """None if it is gone."""


@dataclass(frozen=True)
class WriteResult:
    """One commit. Its counts of the table's rows are None where the write cannot tell."""

    instant: str | None
    """None if there was nothing to commit."""
    completion_time: str | None = field(repr=False)
    input_rows: int
    inserted: int | None
    updated: int | None
    deleted: int | None
    repeated: bool
    """The idempotency key was known, and the times are those of the earlier commit."""
    retries: int = field(repr=False)
    file_groups_replaced: int = field(repr=False)
    files_written: int = field(repr=False)
    bytes_written: int = field(repr=False)
    spilled_bytes: int = field(repr=False)
    peak_memory_bytes: int = field(repr=False)
    """The most that Weir has held in this process so far."""
    seconds: float = field(repr=False)
    services: list[ServiceResult] = field(repr=False)
    synced: list[SyncedTable] = field(repr=False)
    service_error: str | None = field(repr=False)
    """Of a service or the sync afterwards. The commit stands."""
    bad_rows: int = field(repr=False)
    """That were set aside. They are not among the input rows."""
    skipped: int
    """Input rows that were superseded, older than the stored row, or deletes of absent keys."""
    column_changes: list[ColumnChange]
    notes: list[str]
    """What to know of a table that it has created."""


@dataclass(frozen=True)
class Progress:
    """How far a write has come."""

    input_rows: int
    tasks: int
    """That write files. There are none until all input has been read and looked up."""
    tasks_done: int


@dataclass(frozen=True)
class Instant:
    """One action on a table's timeline."""

    instant: str
    action: str
    state: Literal["requested", "inflight", "completed"]
    completion_time: str | None
    operation: str | None


@dataclass(frozen=True)
class TableInfo:
    """A table's shape, and the size of its current snapshot."""

    name: str
    table_type: Literal["mor", "cow"]
    table_version: int
    key: list[str]
    ordering_by: list[str]
    partition_by: list[str]
    buckets: int | None
    global_key: bool
    last_commit: str | None
    partitions: int
    base_files: int
    base_bytes: int
    log_files: int
    log_bytes: int
    groups_with_logs: int
    """The file groups that `compact` would merge."""
    small_groups: int
    """Those that `cluster` would."""
    commits_until_compaction: int | None
    """The write that will compact: 1 is the next. None if writes do not compact this table."""


@dataclass(frozen=True)
class FileSlice:
    """The files that hold one file group's rows, by their paths from the table's folder."""

    partition: str
    file_id: str
    base_file: str | None
    log_files: list[str]
    size: int


@dataclass(frozen=True)
class Savepoint:
    """A commit whose files are kept from the cleaner."""

    instant: str
    files: int
    comment: str


@dataclass(frozen=True)
class Fault:
    """Something that a check has found."""

    kind: Literal["duplicate", "missing", "orphaned", "hidden", "damaged"]
    path: str
    message: str


@dataclass(frozen=True)
class CheckResult:
    """A sound table has no faults."""

    faults: list[Fault]
    files: int
    rows: int


@dataclass(frozen=True)
class RefreshResult:
    """One commit to a view. A row that changes is deleted and inserted."""

    instant: str | None
    """None if no table had a new commit."""
    inserted: int | None
    deleted: int | None
    source_rows: int
    rebuilt: bool
    reason: str | None
    """For a rebuild that was needed."""
    seconds: float = field(repr=False)
    services: list[ServiceResult] = field(repr=False)
    synced: list[SyncedTable] = field(repr=False)
    service_error: str | None = field(repr=False)


@dataclass(frozen=True)
class ViewSource:
    """A table that a view reads, and the last commit that it has of that."""

    name: str
    path: str
    instant: str | None
    commits_behind: int | None
    problem: str | None


@dataclass(frozen=True)
class ViewInfo:
    """A view's query, and how far behind it is."""

    sql: str
    sources: list[ViewSource]
    last_refresh: str
    state_bytes: int
    problem: str | None
    """Why a refresh would rebuild or fail."""


def result_of(kind: type[_Result], report: dict[str, Any]) -> _Result:
    values = {}
    for name, hint in inspect.get_annotations(kind).items():
        inner = (*typing.get_args(hint), None)[0]
        is_nested = isinstance(inner, type) and dataclasses.is_dataclass(inner)
        values[name] = (
            [result_of(inner, one) for one in report[name]] if is_nested else report[name]
        )
    return kind(**values)
