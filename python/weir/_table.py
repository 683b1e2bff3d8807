"""One table, and all that can be done with it."""

import itertools
import json
import os
import re
from collections.abc import Callable, Mapping
from typing import TYPE_CHECKING, Any, Literal, Unpack, overload

from weir import _native
from weir._arguments import (
    Filters,
    IngestArguments,
    ReadArguments,
    WriteArguments,
    check_names,
    not_empty,
    option_text,
    option_texts,
    plain,
    taking,
)
from weir._errors import InvalidInputError, warn
from weir._fields import (
    FileFields,
    IngestFields,
    Names,
    ReadFields,
    TableFields,
    Time,
    Uri,
    WriteFields,
)
from weir._filters import where_of
from weir._imports import need
from weir._input import check_no_file_arguments, input_of, is_read_once
from weir._notebook import Facts, html_of
from weir._reports import (
    AlterResult,
    CheckResult,
    Instant,
    PublishResult,
    Savepoint,
    ServiceResult,
    SyncedTable,
    TableInfo,
    WriteResult,
)
from weir._results import FileSlice, Progress, result_of
from weir._rows import Rows
from weir._scans import Scan, lazy_frame, read_request
from weir._statements import TableMerger, update_sql

if TYPE_CHECKING:
    import pandas
    import polars
    import pyarrow
    import pyarrow.dataset

_TABLE_TYPES = {"merge_on_read": "mor", "copy_on_write": "cow"}


def _pairs(name: str, given: Mapping[str, str] | None, between: str) -> list[str] | None:
    if given is not None and not isinstance(given, Mapping):
        raise TypeError(f"{name} must be a mapping from the names of columns")
    return [f"{column}{between}{value}" for column, value in given.items()] if given else None


def warn_of_services(report: dict[str, Any]) -> dict[str, Any]:
    if report["service_error"] is not None:
        warn(f"the commit stands, but then: {report['service_error']}")
    return report


def _write_request(arguments: Mapping[str, Any]) -> dict[str, Any]:
    given = plain(arguments)
    for path in ("bad_rows", "kafka_config"):
        if given.get(path) is not None:
            given[path] = os.path.expanduser(given[path])
    if (progress := given.pop("progress", None)) is not None:
        given["progress"] = lambda *counts: progress(Progress(*counts))
    return given


def sources_of(tables: Mapping[str, Any], like: "Table | None" = None) -> dict[str, dict[str, Any]]:
    """What SQL may name. A path is opened with the storage options of `like`."""
    sources = {}
    for name, source in tables.items():
        if isinstance(source, Table):
            sources[name] = source._place
        elif isinstance(source, str | os.PathLike):
            options = like._place["storage_options"] if like else None
            sources[name] = Table(source, storage_options=options)._place | {"may_be_files": True}
        else:
            sources[name] = input_of(source)
    return sources


def run_statement(
    sql: str, sources: dict[str, dict[str, Any]], arguments: WriteArguments
) -> WriteResult:
    check_names(arguments, WriteArguments)
    report = json.loads(_native.execute(sql, sources, _write_request(arguments)))
    return result_of(WriteResult, warn_of_services(report))


def _one_condition(where: str | None, predicate: str | None) -> str | None:
    if where is not None and predicate is not None:
        raise InvalidInputError("predicate is another name for where; give one")
    return not_empty("where", where) or not_empty("predicate", predicate) or None


@taking(TableFields)
class Table:
    """An Apache Hudi table in a folder or at an s3:// URI. The first write with rows creates it.

    Each call works on the snapshot that is current when it starts. A Table holds nothing open: it
    can be shared by threads, pickled and used after a fork.

    An upsert needs a key for a new table. A table remembers the arguments that it was created with,
    such as `key` and `partition_by`, and refuses ones that contradict them. It also remembers
    `other_writers`.
    """

    def __init__(self, uri: Uri, **arguments: Unpack[TableFields]) -> None:
        """Names a table. Nothing is read or written until a method is called."""
        check_names(arguments, TableFields)
        if not isinstance(uri, str | os.PathLike):
            raise TypeError(f"the table's path comes first, not a {type(uri).__name__}")
        path = os.fspath(uri)
        if "\0" in path:
            raise InvalidInputError("the table's path has a null character")
        is_uri = re.match(r"[A-Za-z][A-Za-z0-9+.-]*:/", path)
        self._uri = path if is_uri or not path else os.path.abspath(os.path.expanduser(path))
        self._place: dict[str, Any] = plain(arguments) | {"path": os.fsencode(self._uri)}
        if isinstance(table_type := arguments.get("table_type"), str):
            self._place["table_type"] = _TABLE_TYPES.get(table_type.lower(), table_type.lower())
        self._place["threads"] = arguments.get("threads") or None
        self._place["storage_options"] = option_texts(arguments.get("storage_options"))
        options = self._place["options"] = option_texts(arguments.get("options"))
        for ignored in options.keys() - _native.check_table(self._place):
            del options[ignored]

    @property
    def uri(self) -> str:
        """The table's absolute path, or its URI."""
        return self._uri

    def __repr__(self) -> str:
        return f"weir.Table({self._uri!r})"

    def _repr_html_(self) -> str:
        return html_of(self)

    def _more_facts(self) -> Facts:
        return []

    def _call(self, call: str, /, **given: object) -> Any:
        return json.loads(_native.call_table(self._place, call, plain(given)))

    # Reads

    @taking(ReadFields)
    def read(self, **arguments: Unpack[ReadArguments]) -> Rows:
        """Streams the table's rows, in no particular order.

        `where` is SQL, such as "city = 'Oslo' AND fare > 10". A time is a datetime, which is in UTC
        if it has no zone, a date, an instant, RFC 3339 text, or "earliest".

        Args:
            filters: A list of conditions that must all hold, such as
                `[("city", "=", "Oslo"), ("id", "in", [1, 2])]`. In a list of such lists, a row
                must meet the conditions of one of them.
        """
        return Scan.pinned(self._place, read_request(arguments)).rows()

    def changes(self, **arguments: Unpack[ReadArguments]) -> Rows:
        """Streams what each commit after `since` has changed, commit by commit.

        Three columns come first: `_change` (insert, update_before, update_after or delete),
        `_commit_time` and `_completion_time`. Pass the result's `next_since` as `since` to get the
        later changes. The arguments are those of `read`.
        """
        return Scan.pinned(self._place, read_request(arguments) | {"changes": True}).rows()

    def to_arrow(self, **arguments: Unpack[ReadArguments]) -> "pyarrow.Table":
        """Reads the table into a pyarrow table. The arguments are those of `read`."""
        return self.read(**arguments).to_arrow()

    to_pyarrow_table = to_arrow  # As delta-rs has it.

    def to_polars(self, **arguments: Unpack[ReadArguments]) -> "polars.DataFrame":
        """Reads the table into a Polars frame. The arguments are those of `read`."""
        return self.read(**arguments).to_polars()

    def to_pandas(self, **arguments: Unpack[ReadArguments]) -> "pandas.DataFrame":
        """Reads the table into a pandas frame. The arguments are those of `read`."""
        return self.read(**arguments).to_pandas()

    def _open_scan(self, arguments: ReadArguments) -> Scan:
        if arguments.get("limit") is not None:
            raise InvalidInputError("a lazy scan takes no limit; put that in its query")
        return Scan.pinned(self._place, read_request(arguments))

    def scan_polars(self, **arguments: Unpack[ReadArguments]) -> "polars.LazyFrame":
        """Returns the table as a lazy frame, whose filters and columns are pushed into the scan."""
        return lazy_frame(self._open_scan(arguments))

    def to_pyarrow_dataset(self, **arguments: Unpack[ReadArguments]) -> "pyarrow.dataset.Dataset":
        """Returns the table as a dataset, into which DuckDB pushes filters and columns."""
        need("pyarrow.dataset")
        from weir._dataset import Dataset

        return Dataset(self._open_scan(arguments))

    def __arrow_c_stream__(self, requested_schema: object = None) -> object:
        return self.read().__arrow_c_stream__(requested_schema)

    def schema(self) -> "pyarrow.Schema":
        """Returns the table's columns, without Hudi's meta columns."""
        return need("pyarrow").schema(_native.schema(self._place))

    def info(self, *, count: Literal["none", "auto", "exact"] = "none") -> TableInfo:
        """Returns the table's key, type and size. It lists all files; `count` also opens them."""
        return result_of(TableInfo, self._call("info", count=count))

    def history(self, limit: int | None = None, *, since: Time | None = None) -> list[Instant]:
        """Returns the commits and other actions that have not been archived, newest first.

        With `since`, it returns those that completed after that time, archived or not.
        """
        entries = self._call("timeline", since=since)
        return [result_of(Instant, each) for each in entries[::-1][:limit]]

    def files(self, **arguments: Unpack[ReadArguments]) -> list[FileSlice]:
        """Returns the files that `read` would open with the same arguments."""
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

    def _write(self, operation: str, arguments: WriteArguments, **more: object) -> WriteResult:
        check_names(arguments, WriteArguments)
        given = _write_request(arguments) | more | {"operation": operation}
        if "files" not in given:
            check_no_file_arguments(given)
        report = json.loads(_native.write(self._place, given))
        return result_of(WriteResult, warn_of_services(report))

    @taking(WriteFields, FileFields)
    def upsert(self, data: Any, **arguments: Unpack[WriteArguments]) -> WriteResult:
        """Inserts new keys and replaces stored ones, in one commit.

        Args:
            data: A pandas, Polars, DuckDB or pyarrow table, any other Arrow stream, or a dict of
                columns; an iterable of those, or of dicts that are rows, which is read as it is
                needed; or the paths of Parquet, Arrow, Avro, CSV or JSON files. A row whose
                `_hoodie_is_deleted` is true deletes its key.
            progress: A function that is called with a Progress several times a second, on this
                thread. If it raises, the write is cancelled, unless it has just committed.
        """
        return self._write("upsert", arguments, **input_of(data))

    def append(self, data: Any, **arguments: Unpack[WriteArguments]) -> WriteResult:
        """Inserts new rows. It refuses a stored key, and different rows with one key.

        A table that is created without `key` keeps every row.
        """
        return self._write("append", arguments, **input_of(data))

    def overwrite(
        self,
        data: Any,
        *,
        scope: Literal["table", "partitions"] | None = None,
        where: str | None = None,
        predicate: str | None = None,
        **arguments: Unpack[WriteArguments],
    ) -> WriteResult:
        """Puts `data` in the place of the rows in `scope`, or of those that meet `where`.

        Args:
            scope: The whole table, or only the partitions that `data` has rows for.
            where: A condition in SQL, which each row of `data` must meet too.
            predicate: delta-rs's name for `where`.
        """
        condition = _one_condition(where, predicate)
        if (scope is None) == (condition is None):
            raise InvalidInputError("say what to replace, with either scope= or where=")
        given = {"scope": str(scope)} if condition is None else {"where": condition}
        return self._write("overwrite", arguments, **given, **input_of(data))

    def delete(
        self,
        data: Any = None,
        *,
        where: str | None = None,
        filters: Filters | None = None,
        predicate: str | None = None,
        **arguments: Unpack[WriteArguments],
    ) -> WriteResult:
        """Deletes the keys that are in `data`, or the rows that meet `where` and `filters`.

        `data` needs only the key columns. Without the partition columns, every partition is
        searched. To delete all rows, give where="TRUE". `predicate` is delta-rs's name for `where`.
        """
        condition = where_of(_one_condition(where, predicate), not_empty("filters", filters))
        if (data is None) == (condition is None):
            raise InvalidInputError("give either the keys to delete, or where= or filters=")
        if (
            isinstance(data, str)
            and re.search(r" [=<>!]|[=<>] ", data)
            and not os.path.exists(data)
        ):
            raise InvalidInputError(f"there is no file {data!r}; give a condition as predicate=")
        given = {"where": condition} if data is None else input_of(data)
        return self._write("delete", arguments, **given)

    def update(
        self,
        updates: Mapping[str, str] | None = None,
        new_values: Mapping[str, Any] | None = None,
        predicate: str | None = None,
        *,
        where: str | None = None,
        **arguments: Unpack[WriteArguments],
    ) -> WriteResult:
        """Gives new values to some columns of the rows that meet `predicate`, or of all rows.

        >>> trips.update({"fare": "fare * 1.1"}, predicate="city = 'Oslo'")

        Args:
            updates: SQL for the value of each column, which may use the row's old values.
            new_values: A Python value for each column.
            where: Another name for `predicate`.
        """
        sql = update_sql(updates, new_values, _one_condition(where, predicate))
        return run_statement(sql, {"target": self._place}, arguments)

    def merge(
        self,
        source: Any,
        predicate: str,
        source_alias: str = "source",
        target_alias: str = "target",
        **arguments: Unpack[WriteArguments],
    ) -> TableMerger:
        """Starts a MERGE of `source`, which is a Table or anything that upsert takes.

        >>> merger = trips.merge(frame, "target.id = source.id")
        >>> merger.when_matched_update_all().when_not_matched_insert_all().execute()

        Args:
            predicate: SQL that says which rows match. It calls them by the two aliases.
        """
        if source_alias.lower() == target_alias.lower():
            raise InvalidInputError("source_alias and target_alias are the same; change one")

        runs = itertools.count()

        def run(sql: str) -> WriteResult:
            if next(runs) > 0 and is_read_once(source):
                raise InvalidInputError("this merge has read its stream; keep the rows in a frame")
            sources = sources_of({target_alias: self, source_alias: source}, like=self)
            return run_statement(sql, sources, arguments)

        return TableMerger(run, (target_alias, source_alias), predicate)

    def revert(
        self, instant: str, *, dry_run: bool = False, if_unchanged_since: Time | None = None
    ) -> WriteResult:
        """Undoes one commit by a new one, and keeps the later commits.

        If those have changed any of its rows again, it raises a ConflictError that lists them.
        """
        given = {"dry_run": dry_run, "if_unchanged_since": if_unchanged_since}
        report = self._call("revert", instant=not_empty("instant", instant), **given)
        return result_of(WriteResult, warn_of_services(report))

    @taking(IngestFields)
    def ingest(
        self,
        source: Uri,
        *,
        on_commit: Callable[[WriteResult], object] | None = None,
        should_stop: Callable[[], object] | None = None,
        **arguments: Unpack[IngestArguments],
    ) -> list[WriteResult]:
        """Upserts the files of a folder or a glob that the table has not had yet, or a named pipe.

        Each commit records its files, so a later call goes on where this one stopped. It also
        takes the arguments of upsert, except idempotency_key.

        The source may also be "kafka://HOST:PORT/TOPIC". With a pattern or a list for TOPIC, this
        table's folder gets a table for each topic.

        Args:
            on_commit: A function that is called with the result of each commit, on this thread.
                Without it, the results are returned as a list.
            should_stop: A function that is called several times a second. Once it returns true, the
                ingest ends after the commit that it is making.
        """
        check_names(arguments, IngestArguments)
        commits: list[WriteResult] = []

        def take(report: str) -> None:
            result = result_of(WriteResult, warn_of_services(json.loads(report)))
            (on_commit or commits.append)(result)

        path = os.fsencode(os.path.expanduser(source))
        _native.ingest(self._place, path, _write_request(arguments), take, should_stop or bool)
        return commits

    def alter(
        self,
        *,
        add: Mapping[str, str] | None = None,
        rename: Mapping[str, str] | None = None,
        drop: Names | None = None,
        type: Mapping[str, str] | None = None,
        table_version: Literal[6, 8, 9] | None = None,
        dry_run: bool = False,
    ) -> AlterResult:
        """Changes the table's columns in one commit, and then its version, without asking.

        A dot in a name leads into a struct. A dry run says what would be rewritten and lost.

        Args:
            add: The new columns with their types, such as {"tip": "decimal(9, 2)"}.
            rename: The old names with the new ones.
            drop: A column to remove, or a list of them.
            type: Columns with their new types. It fails if a stored value would change.
        """
        report = self._call(
            "alter",
            add=_pairs("add", add, " "),
            rename=_pairs("rename", rename, "="),
            drop=drop,
            type=_pairs("type", type, " "),
            table_version=table_version,
            dry_run=dry_run,
        )
        return result_of(AlterResult, warn_of_services(report))

    # Services. They are safe beside writers, and none asks before it destroys history.

    def _serve(self, service: str, /, **given: object) -> ServiceResult:
        return result_of(ServiceResult, warn_of_services(self._call(service, **given)))

    def compact(self, *, dry_run: bool = False) -> ServiceResult:
        """Merges the logs of every file group into a new base file."""
        return self._serve("compact", dry_run=dry_run)

    def clean(self, *, retain: int | str | None = None, dry_run: bool = False) -> ServiceResult:
        """Deletes the old files that the retained history does not need.

        `retain` is how much history to keep: a number of commits, or a time such as "7d".
        """
        return self._serve("clean", retain=retain, dry_run=dry_run)

    def archive(self, *, dry_run: bool = False) -> ServiceResult:
        """Moves old instants off the active timeline."""
        return self._serve("archive", dry_run=dry_run)

    def cluster(self, *, sort_by: Names | None = None, dry_run: bool = False) -> ServiceResult:
        """Merges small files. With `sort_by`, it rewrites all files in that order."""
        return self._serve("cluster", sort_by=sort_by, dry_run=dry_run)

    def purge(self, *, dry_run: bool = False) -> ServiceResult:
        """Removes deleted rows and all history from storage. Look at the result's obstacles."""
        return self._serve("purge", dry_run=dry_run)

    def create_savepoint(
        self, at: Time | None = None, *, comment: str = "", dry_run: bool = False
    ) -> Savepoint:
        """Protects the table as it was at a time, by default now, so that it can be restored."""
        return result_of(
            Savepoint, self._call("savepoint create", at=at, comment=comment, dry_run=dry_run)
        )

    def savepoints(self) -> list[Savepoint]:
        """Returns the table's savepoints, oldest first."""
        return [result_of(Savepoint, each) for each in self._call("savepoint list")]

    def drop_savepoint(self, instant: str, *, dry_run: bool = False) -> Savepoint:
        """Removes a savepoint, so that its files can be cleaned."""
        return result_of(
            Savepoint, self._call("savepoint drop", savepoint=instant, dry_run=dry_run)
        )

    @overload
    def restore(self, instant: str | None = None, *, dry_run: bool = False) -> ServiceResult: ...

    @overload
    def restore(
        self, *, to: Time, dry_run: bool = False, if_unchanged_since: Time | None = None
    ) -> WriteResult: ...

    def restore(
        self,
        instant: str | None = None,
        *,
        to: Time | None = None,
        dry_run: bool = False,
        if_unchanged_since: Time | None = None,
    ) -> ServiceResult | WriteResult:
        """Brings back the table as it was at the time `to`, by a new commit.

        Without `to`, it undoes for good all commits after a savepoint: by default the latest.
        """
        given = {"dry_run": dry_run, "if_unchanged_since": if_unchanged_since}
        report = self._call(
            "restore", savepoint=not_empty("instant", instant), to=not_empty("to", to), **given
        )
        if to is None:
            return result_of(ServiceResult, report)
        return result_of(WriteResult, warn_of_services(report))

    def settings(self) -> dict[str, str]:
        """Returns the options that a table can store, with their current values."""
        return dict(self._call("settings"))

    def change_settings(self, changes: Mapping[str, object]) -> None:
        """Stores options in the table: all of them, or none. None restores an option's default."""
        texts = {key: None if v is None else option_text(v) for key, v in changes.items()}
        self._call("config", changes=texts)

    def drop_metadata(self, *, keep_files: bool = False, dry_run: bool = False) -> list[str]:
        """Removes Hudi's metadata table, without asking, and returns the names of its partitions.

        Spark reads the whole table to build a record, secondary or expression index again. With
        `keep_files`, its list of files stays, which Weir keeps current.
        """
        dropped: list[str] = self._call("metadata drop", keep_files=keep_files, dry_run=dry_run)
        return dropped

    def publish(self, formats: Names | None = None, *, stop: Names | None = None) -> PublishResult:
        """Lets engines read the table as Iceberg or Delta. From then on, every write publishes too.

        Without arguments it only catches up, as after another engine's writes.

        Args:
            formats: "iceberg", "delta" or a list of both. The table remembers them.
            stop: The formats to publish in no longer. Their files are deleted, without asking.
        """
        report = self._call("publish", formats=formats, stop=stop)
        return result_of(PublishResult, warn_of_services(report))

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
        """Registers the table in Hive or Glue. From then on, every write syncs too.

        Args:
            catalog: thrift://HOST:PORT, jdbc:hive2://HOST:PORT or glue://[REGION]. The table
                remembers it, and the database and name.
            full: Compares all partitions, and follows a table that has moved.
            take_over: Takes the name in the catalog away from another table that has it.
            script: A file to write the SQL statements to. The catalog is then not changed.
        """
        target = {"catalog": catalog, "database": database, "name": name}
        flags = {"full": full, "take_over": take_over, "dry_run": dry_run}
        synced = self._call("sync", script=script, **target, **flags)
        return [result_of(SyncedTable, each) for each in synced]
