"""One table, and all that can be done with it."""

import json
import os
import re
from collections.abc import Callable, Mapping
from typing import TYPE_CHECKING, Any, Literal, Unpack

from weir import _native, _spark_options
from weir._arguments import (
    Filters,
    Names,
    ReadArguments,
    Time,
    Uri,
    WriteArguments,
    check_names,
    names,
    not_empty,
    option_text,
    option_texts,
    time_text,
)
from weir._errors import InvalidInputError, NotFoundError, warn
from weir._filters import where_of
from weir._imports import need
from weir._input import input_of, take_file_arguments
from weir._messages import reworded
from weir._results import (
    CheckResult,
    FileSlice,
    Instant,
    Progress,
    Savepoint,
    ServiceResult,
    SyncedTable,
    TableInfo,
    WriteResult,
    result_of,
)
from weir._rows import Rows
from weir._scans import Scan, lazy_frame, read_request

if TYPE_CHECKING:
    import pandas
    import polars
    import pyarrow
    import pyarrow.dataset

_TABLE_TYPES = {"mor": "mor", "merge_on_read": "mor", "cow": "cow", "copy_on_write": "cow"}


def warn_of_services(report: dict[str, Any]) -> dict[str, Any]:
    if report["service_error"] is not None:
        report["service_error"] = reworded(report["service_error"])
        warn(f"the commit stands, but then: {report['service_error']}")
    return report


class Table:
    """An Apache Hudi table in a folder or at an s3:// URI. The first write with rows creates it.

    Each call works on the snapshot that is current when it starts. A Table holds nothing open: it
    can be shared by threads, pickled and used after a fork.

    Args:
        key: The columns that identify a row within its partition. A new table needs them.
        ordering_by: Of two rows with one key, the greater wins; by default, the later.
        partition_by: The columns that name its folders.
        table_type: "mor", merge-on-read, which is the default, or "cow", copy-on-write.
        table_version: 6, 8, which is the default, or 9.
        buckets: File groups in each partition, chosen by a hash of the key.
        global_key: The key holds across partitions, so a row whose partition changes moves.
        other_writers: Needed once, before the first change to a table that Weir did not create:
            "none" if no other engine writes while Weir does, or "locked" if all take the lock.
        threads: For each call. The default is one for each core.
        storage_options: For S3, such as aws_region and aws_endpoint_url.
        options: `hoodie.*` options, such as those of a Spark job.

    A table remembers the arguments up to `other_writers`, and refuses a shape that is not its own.
    """

    def __init__(
        self,
        uri: Uri,
        *,
        key: Names | None = None,
        ordering_by: Names | None = None,
        partition_by: Names | None = None,
        table_type: Literal["mor", "cow"] | None = None,
        table_version: Literal[6, 8, 9] | None = None,
        buckets: int | None = None,
        global_key: bool = False,
        other_writers: Literal["none", "locked"] | None = None,
        threads: int | None = None,
        storage_options: Mapping[str, object] | None = None,
        options: Mapping[str, object] | None = None,
    ) -> None:
        if not isinstance(uri, str | os.PathLike):
            raise TypeError(f"the table's path comes first, not a {type(uri).__name__}")
        path = os.fspath(uri)
        if "\0" in path:
            raise InvalidInputError("the table's path has a null character")
        if table_type is not None and table_type.lower() not in _TABLE_TYPES:
            raise InvalidInputError(f'table_type must be "mor" or "cow", not {table_type!r}')
        is_uri = re.match(r"[A-Za-z][A-Za-z0-9+.-]*:/", path)
        self._uri = path if is_uri or not path else os.path.abspath(os.path.expanduser(path))
        self._spark = _spark_options.translate(option_texts(options))
        if other_writers is not None:
            self._spark.settings["weir.other.writers"] = other_writers
        self._place = {
            "path": os.fsencode(self._uri),
            "key": names(key),
            "ordering_by": names(ordering_by),
            "partition_by": names(partition_by),
            "table_type": table_type and _TABLE_TYPES[table_type.lower()],
            "table_version": table_version,
            "buckets": buckets,
            "global_key": global_key or self._spark.global_key,
            "threads": threads,
            "storage_options": option_texts(storage_options),
            "options": self._spark.settings,
        }

    @property
    def uri(self) -> str:
        return self._uri

    def __repr__(self) -> str:
        return f"weir.Table({self._uri!r})"

    def _call(self, call: str, /, **given: object) -> Any:
        return json.loads(_native.call_table(self._place, call, given))

    # Reads

    def read(self, **arguments: Unpack[ReadArguments]) -> Rows:
        """Streams the table's rows, in no particular order.

        Args:
            columns: By default, all data columns.
            where: A SQL condition, such as "city = 'Oslo' AND fare > 10".
            filters: Such as [("city", "=", "Oslo"), ("id", "in", [1, 2])], all of which must
                hold; or a list of such lists, one of which must.
            limit: The most rows.
            as_of: The table as it was then. A time is a datetime, which is in UTC if it has no
                zone, a date, an instant, RFC 3339 text, or "earliest".
            since: Only the rows that commits wrote which completed after this,
            until: and no later than this.
            read_optimized: Base files only, without what is in the logs.
            meta: Puts Hudi's five meta columns first.
        """
        return Scan.pinned(self._place, read_request(arguments)).rows()

    def changes(self, **arguments: Unpack[ReadArguments]) -> Rows:
        """Streams what each commit after `since` has changed, commit by commit.

        Three columns come first: _change (insert, update_before, update_after or delete),
        _commit_time and _completion_time. The result's next_since is where to go on from. The
        arguments are those of read.
        """
        return Scan.pinned(self._place, read_request(arguments) | {"changes": True}).rows()

    def to_arrow(self, **arguments: Unpack[ReadArguments]) -> "pyarrow.Table":
        """The same as read(...).to_arrow()."""
        return self.read(**arguments).to_arrow()

    to_pyarrow_table = to_arrow  # As delta-rs has it.

    def to_polars(self, **arguments: Unpack[ReadArguments]) -> "polars.DataFrame":
        """The same as read(...).to_polars()."""
        return self.read(**arguments).to_polars()

    def to_pandas(self, **arguments: Unpack[ReadArguments]) -> "pandas.DataFrame":
        """The same as read(...).to_pandas()."""
        return self.read(**arguments).to_pandas()

    def _open_scan(self, arguments: ReadArguments) -> Scan:
        if arguments.get("limit") is not None:
            raise InvalidInputError("a lazy scan takes no limit; put that in its query")
        return Scan.pinned(self._place, read_request(arguments))

    def scan_polars(self, **arguments: Unpack[ReadArguments]) -> "polars.LazyFrame":
        """The current snapshot, as a frame whose filters and columns are pushed into the scan."""
        return lazy_frame(self._open_scan(arguments))

    def to_pyarrow_dataset(self, **arguments: Unpack[ReadArguments]) -> "pyarrow.dataset.Dataset":
        """The current snapshot, as a dataset into which DuckDB pushes filters and columns."""
        need("pyarrow.dataset")
        from weir._dataset import Dataset

        return Dataset(self._open_scan(arguments))

    def __arrow_c_stream__(self, requested_schema: object = None) -> object:
        return self.read().__arrow_c_stream__(requested_schema)

    def schema(self) -> "pyarrow.Schema":
        """The data columns."""
        return need("pyarrow").schema(_native.schema(self._place))

    def info(self) -> TableInfo:
        """Its shape and size. This lists all its files."""
        return result_of(TableInfo, self._call("info"))

    def history(self, limit: int | None = None) -> list[Instant]:
        """The active timeline, newest first."""
        return [result_of(Instant, each) for each in self._call("history")[::-1][:limit]]

    def files(self, **arguments: Unpack[ReadArguments]) -> list[FileSlice]:
        """The file slices that such a read would open."""
        return [
            FileSlice(
                each["partition"],
                each["file_id"],
                each["base"] and each["base"]["path"],
                [log["path"] for log in each["logs"]],
                sum(file["bytes"] for file in (each["base"], *each["logs"]) if file),
            )
            for each in self._call("files", **read_request(arguments))
        ]

    def check(self) -> CheckResult:
        """Reads all current files, and looks for duplicate keys and missing or damaged files."""
        return result_of(CheckResult, self._call("check"))

    # Writes

    def _place_to_write(self) -> dict[str, Any]:
        """Some of Spark's options mean one thing for a new table, and another for a stored one."""
        if not self._spark.layout:
            return self._place
        try:
            stored = self._call("layout")
            self._spark.check_layout(stored)
            if "a global key" in self._spark.layout and not any(
                (stored["a global key"], stored["buckets"])
            ):
                # This answers what a table of Spark's leaves open.
                index = {"hoodie.index.type": "SIMPLE"}
                return self._place | {"options": self._spark.settings | index}
        except NotFoundError:
            self._spark.check_may_create()
            if self._place["buckets"] is None:
                return self._place | {"options": self._spark.settings_for_new_table()}
        return self._place

    def _write(self, operation: str, arguments: WriteArguments, **more: object) -> WriteResult:
        check_names(arguments, WriteArguments)
        self._spark.check_operation(operation)
        given: dict[str, Any] = {**arguments, **more, "operation": operation}
        for name in ("idempotency_key", "update_columns"):
            not_empty(name, given.get(name))
        take_file_arguments(given)
        given["repeated_key_remedy"] = self._spark.repeated_key_remedy
        progress: Callable[[Progress], object] | None = given.pop("progress", None)
        if progress is not None:
            given["progress"] = lambda *counts: progress(Progress(*counts))
        report = json.loads(_native.write(self._place_to_write(), given))
        report["notes"] = list(map(reworded, report["notes"]))
        return result_of(WriteResult, warn_of_services(report))

    def upsert(
        self, data: Any, *, update_columns: Names | None = None, **arguments: Unpack[WriteArguments]
    ) -> WriteResult:
        """Inserts new keys and replaces stored ones, in one commit.

        Args:
            data: A pandas, Polars, DuckDB or pyarrow table, any other Arrow stream, or a dict of
                columns; an iterable of those, or of dicts that are rows, which is read as it is
                needed; or the paths of Parquet, Arrow, Avro, CSV or JSON files. A row whose
                _hoodie_is_deleted is true deletes.
            update_columns: Stored rows keep their values in all other columns.
            missing_columns: Where a row lacks a column that has a stored value, "keep" keeps that
                and "null" erases it. The table remembers this; until then, such a write is refused.
            idempotency_key: If a commit with this key has ever completed, nothing is written.
            services: Whether the services that are due run after the commit. They do by default.
            dry_run: Counts the rows, but writes nothing.
            progress: Gets a Progress some times a second, on this thread. If it raises, that
                works like Ctrl-C: the write is cancelled, unless it has just committed.
            bad_rows: A file to which bad rows are added, with the reasons, instead of failing.

        For files, there are also input_format, schema, date_order, decimal_mark, encoding,
        separator, quoting, skip_lines, header, null and trim, which are the command's flags.
        """
        more = input_of(data) | {"update_columns": names(update_columns)}
        return self._write("upsert", arguments, **more)

    def append(self, data: Any, **arguments: Unpack[WriteArguments]) -> WriteResult:
        """As upsert, but refuses a key that is stored, and different rows with one key."""
        return self._write("append", arguments, **input_of(data))

    def overwrite(
        self,
        data: Any,
        *,
        scope: Literal["table", "partitions"],
        **arguments: Unpack[WriteArguments],
    ) -> WriteResult:
        """Puts `data` in the place of the whole table, or of the partitions that it has."""
        return self._write(overwrite_of(scope), arguments, **input_of(data))

    def delete(
        self,
        data: Any = None,
        *,
        where: str | None = None,
        filters: Filters | None = None,
        **arguments: Unpack[WriteArguments],
    ) -> WriteResult:
        """Deletes the keys that are in `data`, or the rows that meet `where` and `filters`.

        `data` needs only the key columns. Without the partition columns, every partition is
        searched. To delete all rows, give where="TRUE".
        """
        condition = where_of(not_empty("where", where), not_empty("filters", filters))
        if (data is None) == (condition is None):
            raise InvalidInputError("give either the keys to delete, or where= or filters=")
        given = {"where": condition} if data is None else input_of(data)
        return self._write("delete", arguments, **given)

    # Services. They are safe beside writers, and none asks before it destroys history.

    def _serve(self, service: str, /, **given: object) -> ServiceResult:
        return result_of(ServiceResult, self._call(service, **given))

    def compact(self, *, dry_run: bool = False) -> ServiceResult:
        """Merges the logs of every file group into a new base file."""
        return self._serve("compact", dry_run=dry_run)

    def clean(self, *, retain: int | str | None = None, dry_run: bool = False) -> ServiceResult:
        """Deletes the files that only the past beyond `retain` needs: commits, or such as "7d"."""
        text = None if retain is None else not_empty("retain", str(retain))
        return self._serve("clean", retain=text, dry_run=dry_run)

    def archive(self, *, dry_run: bool = False) -> ServiceResult:
        """Moves old instants off the active timeline."""
        return self._serve("archive", dry_run=dry_run)

    def cluster(self, *, sort_by: Names | None = None, dry_run: bool = False) -> ServiceResult:
        """Merges small files or, with `sort_by`, sorts all."""
        return self._serve("cluster", sort_by=names(sort_by), dry_run=dry_run)

    def purge(self, *, dry_run: bool = False) -> ServiceResult:
        """Removes deleted rows and all history from storage. Look at the result's obstacles."""
        return self._serve("purge", dry_run=dry_run)

    def create_savepoint(self, at: Time | None = None, *, comment: str = "") -> Savepoint:
        """Keeps the table as it was at a time, by default now, from the cleaner."""
        instant = time_text(not_empty("at", at))
        return result_of(
            Savepoint, self._call("create_savepoint", instant=instant, comment=comment)
        )

    def savepoints(self) -> list[Savepoint]:
        """Oldest first."""
        return [result_of(Savepoint, each) for each in self._call("savepoints")]

    def drop_savepoint(self, instant: str) -> Savepoint:
        """Lets the cleaner pass it."""
        return result_of(Savepoint, self._call("drop_savepoint", instant=instant))

    def restore(self, instant: str | None = None, *, dry_run: bool = False) -> ServiceResult:
        """Undoes, for good, all commits after a savepoint: by default the latest."""
        return self._serve("restore", instant=not_empty("instant", instant), dry_run=dry_run)

    def settings(self) -> dict[str, str]:
        """The options that the table can store for its writers, with the values that hold."""
        return dict(self._call("settings"))

    def change_settings(self, changes: Mapping[str, object]) -> None:
        """Stores all of them, or none. One that is None goes back to its default."""
        texts = {key: None if v is None else option_text(v) for key, v in changes.items()}
        self._call("change_settings", changes=texts)

    def drop_metadata(self, *, keep_files: bool = False, dry_run: bool = False) -> list[str]:
        """Removes Hudi's metadata table, without asking, and returns the names of its partitions.

        Spark reads the whole table to build a record, secondary or expression index again. With
        `keep_files`, its list of files stays, which Weir keeps current.
        """
        dropped: list[str] = self._call("drop_metadata", keep_files=keep_files, dry_run=dry_run)
        return dropped

    def sync(
        self,
        catalog: str | None = None,
        *,
        database: str | None = None,
        name: str | None = None,
        full: bool = False,
        take_over: bool = False,
        script: Uri | None = None,
        dry_run: bool = False,
    ) -> list[SyncedTable]:
        """Registers the table in Hive. From then on, every write syncs too.

        Args:
            catalog: thrift://HOST:PORT or jdbc:hive2://HOST:PORT. The table remembers it, and
                the database and name.
            full: Compares all partitions, and follows a table that has moved.
            take_over: Takes the name even from a table that is still where it was.
            script: A file that gets the statements, instead of the catalog.
        """
        target = {"catalog": catalog, "database": database, "name": name}
        flags = {"full": full, "take_over": take_over, "dry_run": dry_run}
        synced = self._call("sync", script=script and os.fspath(script), **target, **flags)
        return [result_of(SyncedTable, each) for each in synced]


def overwrite_of(scope: str) -> str:
    if scope not in ("table", "partitions"):
        raise InvalidInputError(f'scope must be "table" or "partitions", not {scope!r}')
    return f"overwrite_{scope}"
