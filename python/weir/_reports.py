"""What calls return. Instants are Hudi's times, such as "20241231235959999"."""

from dataclasses import dataclass, field
from typing import Literal

# `make docs` writes what follows from src/api/reports.cc.


@dataclass(frozen=True)
class ServiceResult:
    """What a service has done or, in a dry run, would do."""

    service: str
    instant: str | None
    """Its last on the timeline, if it has made any."""
    file_groups: int
    """Those that it rewrote."""
    files_written: int
    bytes_written: int
    files_deleted: int
    bytes_deleted: int
    instants: int
    """Those that it archived or undid."""
    obstacles: list[str]
    """Of a purge: why deleted rows may still be in some file."""


@dataclass(frozen=True)
class SyncedTable:
    """What a sync has done to one table of the catalog."""

    name: str
    created: bool
    altered: list[str]
    """Any of columns, location, format and properties."""
    full: bool
    """Whether all partitions were compared."""
    added: list[str]
    """This and the next three are partitions, by Hive's names for them."""
    moved: list[str]
    touched: list[str]
    dropped: list[str]


@dataclass(frozen=True)
class ColumnChange:
    """A top-level column that a write has changed."""

    name: str
    before: str | None
    """Its type, as Arrow spells it. A new column has none."""
    after: str | None
    """A column that is gone has none. A struct that gets a field has a new type."""


@dataclass(frozen=True)
class WriteResult:
    """One commit. A count of the table's rows is null where the write cannot tell."""

    instant: str | None
    """Hudi's time for it, as yyyyMMddHHmmssSSS. There is none if nothing changed."""
    input_rows: int
    """Rows that were read from the input."""
    inserted: int | None
    """A write to a bucket's log knows none of the three counts."""
    updated: int | None
    """An overwrite does not know this, nor does an append unless it deletes."""
    deleted: int | None
    """It is known where `updated` is."""
    skipped: int
    """Input rows that were superseded within the input, were older than the stored row or its
    delete, or deleted an absent key. Of rows for a bucket's log, only the first kind is known."""
    repeated: bool
    """The idempotency key was known. The times are then those of the earlier commit."""
    column_changes: list[ColumnChange]
    notes: list[str]
    """What to know of a table that it has created."""
    completion_time: str | None = field(repr=False)
    """When it completed, in the form of an instant."""
    retries: int = field(repr=False)
    """How often it lost to another writer."""
    services: list[ServiceResult] = field(repr=False)
    """What the services that were due did afterwards."""
    synced: list[SyncedTable] = field(repr=False)
    """What the sync did afterwards."""
    service_error: str | None = field(repr=False)
    """Why a service or the sync failed. The commit stands."""
    files_written: int = field(repr=False)
    """Data files."""
    bytes_written: int = field(repr=False)
    spilled_bytes: int = field(repr=False)
    """Written to scratch disk, since it did not fit in memory."""
    peak_memory_bytes: int = field(repr=False)
    """The most that Weir has held in the process. The command gives its resident size."""
    seconds: float = field(repr=False)
    """From opening the table to the end of the services and the sync."""
    bad_rows: int = field(repr=False)
    """Rows that were set aside. They are not among the input rows."""
    file_groups_replaced: int = field(repr=False)
    """By an overwrite."""


@dataclass(frozen=True)
class RefreshResult:
    """One commit to a view. A row that changes is deleted and inserted."""

    instant: str | None
    """There is none if no table had a new commit."""
    inserted: int | None
    deleted: int | None
    source_rows: int
    """The rows or changes that were read."""
    rebuilt: bool
    reason: str | None
    """Why a rebuild was needed."""
    completion_time: str | None = field(repr=False)
    """When it completed, in the form of an instant."""
    retries: int = field(repr=False)
    """How often it lost to another writer."""
    services: list[ServiceResult] = field(repr=False)
    """What the services that were due did afterwards."""
    synced: list[SyncedTable] = field(repr=False)
    """What the sync did afterwards."""
    service_error: str | None = field(repr=False)
    """Why a service or the sync failed. The commit stands."""
    files_written: int = field(repr=False)
    """Data files."""
    bytes_written: int = field(repr=False)
    spilled_bytes: int = field(repr=False)
    """Written to scratch disk, since it did not fit in memory."""
    peak_memory_bytes: int = field(repr=False)
    """The most that Weir has held in the process. The command gives its resident size."""
    seconds: float = field(repr=False)
    """From opening the table to the end of the services and the sync."""
    column_changes: list[ColumnChange] = field(repr=False)
    state_bytes_written: int = field(repr=False)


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
    """Of a file or a partition, from the table's folder."""
    message: str


@dataclass(frozen=True)
class CheckResult:
    """What a check has read and found. A sound table has no faults."""

    faults: list[Fault]
    files: int
    rows: int


@dataclass(frozen=True)
class Instant:
    """One action on a table's timeline."""

    instant: str
    action: str
    """Hudi's word, such as commit, deltacommit or clean."""
    state: Literal["requested", "inflight", "completed"]
    completion_time: str | None
    operation: str | None
    """Of a completed write, such as UPSERT."""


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
    rows: int | None
    """As many as a read gives, if they were counted. It is never an estimate."""
    base_rows: int | None
    """Those in base files, whatever the logs add or delete."""
    groups_with_logs: int
    """The file groups that a compaction would merge."""
    small_groups: int
    """The file groups that a clustering would merge."""
    compacts_inline: bool
    """Whether writes compact this table."""
    commits_until_compaction: int | None
    """The write that will compact: 1 is the next. Null unless writes compact by a count of
    commits."""


@dataclass(frozen=True)
class ViewSource:
    """A table that a view reads."""

    name: str
    path: str
    instant: str | None
    """The last of its commits that the view has."""
    commits_behind: int | None
    problem: str | None
    """Why it is not known how far the view is behind."""


@dataclass(frozen=True)
class ViewInfo:
    """A view's query, and how far behind it is."""

    sql: str
    sources: list[ViewSource]
    last_refresh: str
    state_bytes: int
    problem: str | None
    """Why a refresh would rebuild or fail."""
