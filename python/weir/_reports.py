"""What calls return. Instants are Hudi's times, such as "20241231235959999"."""

from dataclasses import dataclass, field
from typing import Literal

# `make docs` writes what follows from src/api/reports.cc.


@dataclass(frozen=True)
class Stage:
    """What one stage of a job has cost. Scratch disk does not count."""

    name: str
    """The stage, such as input, lookup, write or commit."""
    seconds: float
    """The time that the stage took, by the clock."""
    requests: int
    """The requests to S3 or a catalog, and the operations on local files."""
    bytes_read: int
    """The bytes that the stage read, from input files too."""
    bytes_written: int
    """The bytes that the stage wrote."""


@dataclass(frozen=True)
class ServiceResult:
    """What a service has done or, in a dry run, would do."""

    service: str
    """The service: compact, clean, archive, cluster, purge or restore."""
    instant: str | None
    """The last instant that the service put on the timeline, if any."""
    file_groups: int
    """The number of file groups that the service rewrote."""
    files_written: int
    """The number of data files that the service wrote."""
    bytes_written: int
    """The size of the files that the service wrote."""
    files_deleted: int
    """The number of files that the service deleted."""
    bytes_deleted: int
    """The size of the files that the service deleted."""
    instants: int
    """The number of instants that were archived, or undone by a restore."""
    obstacles: list[str]
    """After a purge, the reasons why deleted rows may still be in some file."""
    service_error: str | None = field(repr=False)
    """Why publishing or the sync failed. The service stands all the same."""
    profile: list[Stage] = field(repr=False)
    """The time, requests and bytes of each stage. It is empty for a service that ran after a
    write, since the write's profile has it."""


@dataclass(frozen=True)
class SyncedTable:
    """What a sync has done to one table of the catalog."""

    name: str
    """The table's name in the catalog."""
    created: bool
    """Whether the sync created the table there."""
    removed: bool
    """Whether the sync removed it, as an Iceberg form that is gone."""
    altered: list[str]
    """What the sync changed: any of columns, location, format, properties and metadata."""
    full: bool
    """Whether the sync compared all partitions."""
    added: list[str]
    """The partitions that the sync added, by Hive's names for them."""
    moved: list[str]
    """The partitions whose location the sync corrected."""
    touched: list[str]
    """The partitions that the sync marked as written to."""
    dropped: list[str]
    """The partitions that the sync dropped."""


@dataclass(frozen=True)
class ColumnChange:
    """A top-level column that a write has changed."""

    name: str
    """The column's name."""
    before: str | None
    """The old type, as Arrow spells it. It is null for a new column."""
    after: str | None
    """The new type. It is null for a column that is gone. A struct that gets a field has a new
    type."""


@dataclass(frozen=True)
class WriteResult:
    """What one write has done. A count of rows is null where the write cannot tell."""

    instant: str | None
    """The commit's name: the time at which it began, as yyyyMMddHHmmssSSS. It is null if there
    was nothing to commit."""
    input_rows: int
    """The number of rows that were read from the input."""
    inserted: int | None
    """The number of rows that were inserted. It is null, as are `updated` and `deleted`, if rows
    went to the logs of buckets without a lookup."""
    updated: int | None
    """The number of rows that were updated. It is null for an overwrite. It is null for an
    append too, unless rows of its input have `_hoodie_is_deleted`."""
    deleted: int | None
    """The number of rows that were deleted. It is null whenever `updated` is."""
    skipped: int
    """The number of input rows that changed nothing: they lost to another input row, were older
    than the stored row or its delete, or deleted a key that the table lacks. Without a lookup,
    only the first kind is counted."""
    repeated: bool
    """Whether an earlier commit had the idempotency key. `instant` and `completion_time` are
    then those of the earlier commit."""
    column_changes: list[ColumnChange]
    """The columns that the commit added or gave another type."""
    notes: list[str]
    """Remarks on a table that this write has created."""
    completion_time: str | None = field(repr=False)
    """The time at which the commit completed, written as an instant is."""
    retries: int = field(repr=False)
    """How often the write started again because another writer came first."""
    services: list[ServiceResult] = field(repr=False)
    """What the services that were due did after the commit."""
    published: list[str] = field(repr=False)
    """The other formats that show the commit: iceberg, delta or both."""
    synced: list[SyncedTable] = field(repr=False)
    """What the sync to a catalog did after the commit."""
    service_error: str | None = field(repr=False)
    """Why a service, publishing or the sync failed. The commit stands all the same."""
    files_written: int = field(repr=False)
    """The number of data files that the commit wrote."""
    bytes_written: int = field(repr=False)
    """The size of the data files that the commit wrote."""
    spilled_bytes: int = field(repr=False)
    """The bytes that went to scratch disk, since they did not fit in memory."""
    peak_memory_bytes: int = field(repr=False)
    """The most memory that Weir has held in the process. The command reports its peak resident
    size."""
    seconds: float = field(repr=False)
    """The time from opening the table to the end of the services and the sync."""
    profile: list[Stage] = field(repr=False)
    """The time, requests and bytes of each stage of the job."""
    bad_rows: int = field(repr=False)
    """The number of bad rows that were set aside. `input_rows` does not count them."""
    file_groups_replaced: int = field(repr=False)
    """The number of file groups that an overwrite replaced."""


@dataclass(frozen=True)
class RefreshResult:
    """What one refresh has done to a view. A row that changes is deleted and inserted."""

    instant: str | None
    """The view's new commit. It is null if no source table had a new commit."""
    inserted: int | None
    """The number of rows that the view gained."""
    deleted: int | None
    """The number of rows that the view lost."""
    source_rows: int
    """The number of rows, or of changes, that were read from the source tables."""
    rebuilt: bool
    """Whether the view was worked out again from all rows of its source tables."""
    reason: str | None
    """Why a rebuild was needed."""
    completion_time: str | None = field(repr=False)
    """The time at which the commit completed, written as an instant is."""
    retries: int = field(repr=False)
    """How often the write started again because another writer came first."""
    services: list[ServiceResult] = field(repr=False)
    """What the services that were due did after the commit."""
    published: list[str] = field(repr=False)
    """The other formats that show the commit: iceberg, delta or both."""
    synced: list[SyncedTable] = field(repr=False)
    """What the sync to a catalog did after the commit."""
    service_error: str | None = field(repr=False)
    """Why a service, publishing or the sync failed. The commit stands all the same."""
    files_written: int = field(repr=False)
    """The number of data files that the commit wrote."""
    bytes_written: int = field(repr=False)
    """The size of the data files that the commit wrote."""
    spilled_bytes: int = field(repr=False)
    """The bytes that went to scratch disk, since they did not fit in memory."""
    peak_memory_bytes: int = field(repr=False)
    """The most memory that Weir has held in the process. The command reports its peak resident
    size."""
    seconds: float = field(repr=False)
    """The time from opening the table to the end of the services and the sync."""
    profile: list[Stage] = field(repr=False)
    """The time, requests and bytes of each stage of the job."""
    column_changes: list[ColumnChange] = field(repr=False)
    """The columns that the commit added or gave another type."""
    state_bytes_written: int = field(repr=False)
    """The bytes of state that the refresh stored for later refreshes."""
    lag_seconds: float = field(repr=False)
    """How long the oldest source commit had waited when the refresh ended. It is 0 after a
    rebuild."""


@dataclass(frozen=True)
class Savepoint:
    """A commit whose files are protected from cleaning."""

    instant: str
    """The commit's instant, which also names the savepoint."""
    files: int
    """The number of files that the savepoint protects."""
    comment: str
    """The note that was stored with the savepoint."""


@dataclass(frozen=True)
class Fault:
    """Something wrong that a check has found."""

    kind: Literal["duplicate", "missing", "orphaned", "hidden", "damaged"]
    """The kind of fault."""
    path: str
    """The file or partition, relative to the table's folder."""
    message: str
    """What is wrong."""


@dataclass(frozen=True)
class CheckResult:
    """What a check has read and found."""

    faults: list[Fault]
    """The faults. A sound table has none."""
    files: int
    """The number of files that were read."""
    rows: int
    """The number of rows that were read."""
    profile: list[Stage] = field(repr=False)
    """The time, requests and bytes of each stage of the job."""


@dataclass(frozen=True)
class Instant:
    """One action on a table's timeline."""

    instant: str
    """The action's name: the time at which it began, as yyyyMMddHHmmssSSS."""
    action: str
    """Hudi's word for the action, such as commit, deltacommit or clean."""
    state: Literal["requested", "inflight", "completed"]
    """Whether the action is planned, under way or done."""
    completion_time: str | None
    """The time at which the action completed."""
    operation: str | None
    """What kind of write a completed commit was, such as UPSERT."""
    inserted: int | None
    """The number of rows that a completed write inserted."""
    updated: int | None
    """The number of rows that a completed write updated."""
    deleted: int | None
    """The number of rows that a completed write deleted. It is null for an overwrite that
    replaced rows."""
    sent_to_buckets: int | None
    """The number of rows that a write put into the logs of buckets. The three counts above are
    then null."""


@dataclass(frozen=True)
class UpkeepHold:
    """Something that keeps cleaning or archival from going on."""

    kind: Literal["savepoint", "unfinished", "view"]
    """A savepoint, an unfinished action, or a view that is behind."""
    instant: str
    """The savepoint, the unfinished action, or the first commit that the view lacks."""
    message: str
    """What is held back, and how to release it."""


@dataclass(frozen=True)
class PublishedForm:
    """A table as the engines of another format see it."""

    format: Literal["iceberg", "delta"]
    """The format."""
    location: str | None
    """What an engine opens: the latest metadata file for Iceberg, and the table's folder for
    Delta."""
    version: int | None
    """The latest version, as the format counts them."""
    commit: str | None
    """The instant of the last commit that this version shows."""
    commits_behind: int | None
    """The number of later commits, which this version lacks. Archived ones are not counted."""
    problem: str | None
    """Why the form cannot be used as it is. The other fields are then null."""


@dataclass(frozen=True)
class PublishResult:
    """What a table is published as, after a call that publishes it."""

    published: list[PublishedForm]
    """The table's forms."""
    stopped: list[str]
    """The formats whose files the call has deleted."""
    files_written: int = field(repr=False)
    """The number of files that the call wrote."""
    bytes_written: int = field(repr=False)
    """The size of the files that the call wrote."""
    synced: list[SyncedTable] = field(repr=False)
    """What the sync to a catalog did afterwards."""
    service_error: str | None = field(repr=False)
    """Why the sync failed. The forms stand all the same."""
    profile: list[Stage] = field(repr=False)
    """The time, requests and bytes of each stage of the job."""


@dataclass(frozen=True)
class TableInfo:
    """How a table was created, and how large it is now."""

    name: str
    """The table's name."""
    table_type: Literal["mor", "cow"]
    """Merge-on-read or copy-on-write."""
    table_version: int
    """The version of Hudi's format: 6, 8 or 9."""
    key: list[str]
    """The key columns."""
    ordering_by: list[str]
    """The ordering columns. Without any, the later write wins."""
    partition_by: list[str]
    """The partition columns."""
    buckets: int | None
    """The number of buckets in each partition, if the table has buckets."""
    global_key: bool
    """Whether a key identifies a row in the whole table, and not just in its partition."""
    last_commit: str | None
    """The instant of the latest commit."""
    oldest_readable_commit: str | None
    """The instant of the commit from which on the table's past is sure to be readable."""
    partitions: int
    """The number of partitions."""
    base_files: int
    """The number of current base files."""
    base_bytes: int
    """The size of the current base files."""
    log_files: int
    """The number of current log files."""
    log_bytes: int
    """The size of the current log files."""
    rows: int | None
    """The number of rows that a read returns, if they were counted. It is never an estimate."""
    base_rows: int | None
    """The number of rows in the base files, whatever the logs add or delete."""
    groups_with_logs: int
    """The number of file groups that a compaction would merge."""
    small_groups: int
    """The number of file groups that a clustering would merge."""
    compacts_inline: bool
    """Whether writes compact this table."""
    commits_until_compaction: int | None
    """Which write will compact: 1 is the next. It is null unless compaction goes by a count of
    commits."""
    holds: list[UpkeepHold]
    """What keeps cleaning or archival from going on, oldest first."""
    published: list[PublishedForm]
    """The other formats that the table is published in."""


@dataclass(frozen=True)
class ViewSource:
    """A table that a view reads."""

    name: str
    """The table's name in the view's SQL."""
    path: str
    """The table's folder or URI."""
    instant: str | None
    """The table's last commit that the view has taken in."""
    commits_behind: int | None
    """The number of later commits, which the view lacks."""
    seconds_behind: float | None
    """The age of the oldest commit that the view lacks, or 0 if it lacks none."""
    problem: str | None
    """Why Weir cannot tell how far the view is behind."""


@dataclass(frozen=True)
class ViewInfo:
    """A view's query, and how far the view is behind its tables."""

    sql: str
    """The view's query."""
    sources: list[ViewSource]
    """The tables that the query reads."""
    last_refresh: str
    """The instant of the view's latest refresh."""
    state_bytes: int
    """The size of the state that the view keeps for its refreshes."""
    problem: str | None
    """Why the next refresh would have to rebuild, or would fail."""


@dataclass(frozen=True)
class AlterResult:
    """What a change of columns or version has done or, in a dry run, would do."""

    instant: str | None
    """The last commit that the change made, if any."""
    changes: list[str]
    """The changes, in words. It is empty if the table was as asked."""
    losses: list[str]
    """What the table loses by the changes."""
    views: list[str]
    """What becomes of each view that the changes affect."""
    file_groups: int
    """The number of file groups that are rewritten."""
    bytes_rewritten: int
    """The size of those file groups before the change."""
    bytes_written: int = field(repr=False)
    """The size of the data files that the change wrote."""
    synced: list[SyncedTable] = field(repr=False)
    """What the sync to a catalog did after the change."""
    service_error: str | None = field(repr=False)
    """Why publishing or the sync failed. The change stands all the same."""
    profile: list[Stage] = field(repr=False)
    """The time, requests and bytes of each stage of the job."""


@dataclass(frozen=True)
class MirrorCommit:
    """One commit of a mirror to one of its tables."""

    table: str
    """The table as the database names it, such as public.orders."""
    is_copy: bool
    """Whether the rows were read from the table, and not from the log."""
    write: WriteResult
    """What the commit has written."""


@dataclass(frozen=True)
class MirroredTable:
    """One table of a mirror."""

    name: str
    """The table as the database names it."""
    path: str
    """Where the Hudi table is."""
    state: Literal["following", "copying", "stopped"]
    """Whether the table gets its changes, is being copied or waits for that, or has a problem."""
    problem: str | None
    """Why the table is stopped, with the remedy."""


@dataclass(frozen=True)
class MirrorStatus:
    """How far a mirror is behind, and what it costs its database."""

    source: str
    """The database's address, without a password."""
    slot: str
    """The name of the mirror's replication slot, and of its publication."""
    is_running: bool
    """Whether a mirror is streaming from the slot."""
    position: str
    """The tables that follow have every transaction that was committed before this LSN."""
    lag_bytes: int
    """The WAL that the server has written since the slot's position."""
    lag_seconds: float
    """The time since the tables were last known to have everything, or 0 if they have it now."""
    retained_wal_bytes: int
    """The WAL that the server keeps for the slot."""
    safe_wal_bytes: int | None
    """How much more the server may write before it gives up the slot, if there is a limit."""
    tables: list[MirroredTable]
    """The tables that the mirror has, or is to have."""
    problem: str | None
    """Why the mirror cannot go on, with the remedy."""


@dataclass(frozen=True)
class MirrorCheck:
    """How one table of a mirror compares with its source."""

    table: str
    """The table as the database names it."""
    ok: bool
    """Whether the table has been compared, and no row differs."""
    rows: int
    """The number of rows in the source."""
    missing: int
    """The number of rows that only the source has."""
    extra: int
    """The number of rows that only the Hudi table has."""
    different: int
    """The number of keys whose rows have other values."""
    skipped: int
    """The number of keys that changed during the comparison."""
    keys: list[str]
    """The keys of the first ten rows that are missing, extra or different."""
    problem: str | None
    """Why the rows could not be compared."""
