"""The keyword arguments that stand for the engine's options."""

import os
from collections.abc import Mapping, Sequence
from datetime import date, datetime
from typing import Literal, TypeAlias, TypedDict

Uri: TypeAlias = str | os.PathLike[str]
Names: TypeAlias = str | Sequence[str]
Time: TypeAlias = str | datetime | date

# `make docs` writes what follows from src/api/options.cc.


class FileFields(TypedDict, total=False):
    r"""
    input_format: csv is for any separator, and jsonl also for an array
    schema: Types for columns of text, such as 'zip string, fare decimal(9,2)'
    date_order: Whether 03/04/2025 is in April or in March
    decimal_mark: Whether 1,234 is over a thousand or just over one
    encoding: Such as windows-1251 or shift_jis
    separator: One character, or tab
    quoting: "a ""b"" c", "a \"b\" c", 'a "b" c', or no quotes
    skip_lines: How many are above the header
    header: The columns of CSV that has no header
    null: A word that is null in any column
    trim: Take the spaces off strings that are not in quotes
    """

    input_format: Literal["arrow", "avro", "csv", "jsonl", "parquet"] | None
    schema: str | None
    date_order: Literal["dmy", "mdy"] | None
    decimal_mark: Literal["comma", "point"] | None
    encoding: str | None
    separator: str | None
    quoting: Literal["backslash", "double", "none", "single"] | None
    skip_lines: int | None
    header: Names | None
    null: Names | None
    trim: bool | None


class IngestFields(TypedDict, total=False):
    r"""
    follow: Wait for more files, until stopped
    commit_every: A time, a size of input, or both: whichever comes first [30s,256M]
    checkpoint: The name under which the table knows the source [its absolute path]
    envelope: The input is Debezium's JSON events
    op_column: The column that holds I, U or D, as from AWS DMS
    remember_deletes: How late an event may come, and still not bring a deleted row back [7d]
    placeholder: Debezium's text for an unchanged value [__debezium_unavailable_value]
    merge_tables: Take the events of several tables, such as shards, as those of one
    """

    follow: bool | None
    commit_every: str | None
    checkpoint: str | None
    envelope: Literal["debezium"] | None
    op_column: str | None
    remember_deletes: str | None
    placeholder: str | None
    merge_tables: bool | None


class ReadFields(TypedDict, total=False):
    r"""
    columns: Only these columns
    where: Only rows that meet this condition
    limit: At most this many rows
    since: Only what was committed after this: an instant, a date, an RFC 3339 time or earliest
    until: Only what was committed up to this
    as_of: The table as it was then
    read_optimized: Base files only, without the logs
    meta: Include Hudi's five meta columns
    """

    columns: Names | None
    where: str | None
    limit: int | None
    since: Time | None
    until: Time | None
    as_of: Time | None
    read_optimized: bool | None
    meta: bool | None


class RefreshFields(TypedDict, total=False):
    r"""
    rebuild: When to start again from the tables' rows [auto: if state or history is gone]
    services: Whether to compact, cluster, clean and archive afterwards, if due [inline]
    catalog: thrift://HOST:PORT or jdbc:hive2://HOST:PORT
    database: The database there [default]
    name: The table's name there [its own]
    """

    rebuild: bool | Literal["always", "never", "auto"] | None
    services: bool | Literal["inline", "off"] | None
    catalog: str | None
    database: str | None
    name: str | None


class TableFields(TypedDict, total=False):
    r"""
    key: Columns that identify a row within its partition
    ordering_by: The row with the greater value wins [the later write wins]
    global_key: The key holds across partitions, so that rows can move
    partition_by: Columns whose values name folders
    table_type: Merge-on-read writes quicker, copy-on-write reads quicker [mor]
    table_version: 6 for Hudi 0.14 and later, 8 for 1.0, 9 for 1.1 [8]
    buckets: Place keys by hash, into this many file groups a partition
    other_writers: Once, for a table that Weir did not create: none if no other engine writes
        meanwhile, or locked if all take the lock (docs/reference/sharing.md)
    threads: Threads to use [one per core]
    options: hoodie.* options, such as those of a Spark job (docs/reference/options.md)
    storage_options: For S3, such as aws_region and aws_endpoint_url
    """

    key: Names | None
    ordering_by: Names | None
    global_key: bool | None
    partition_by: Names | None
    table_type: Literal["cow", "mor"] | None
    table_version: Literal[6, 8, 9] | None
    buckets: int | None
    other_writers: Literal["none", "locked"] | None
    threads: int | None
    options: Mapping[str, object] | None
    storage_options: Mapping[str, object] | None


class WriteFields(TypedDict, total=False):
    r"""
    dry_run: Say what would be done, and do nothing
    idempotency_key: Do nothing if a write with this key has been committed
    update_columns: Change only these columns of stored rows
    missing_columns: Keep or erase the stored values that an upsert's rows lack. The table
        remembers it, and until then refuses such a write
    bad_rows: Add bad rows to this file, with the reasons, and write the others
    services: Whether to compact, cluster, clean and archive afterwards, if due [inline]
    catalog: thrift://HOST:PORT or jdbc:hive2://HOST:PORT
    database: The database there [default]
    name: The table's name there [its own]
    """

    dry_run: bool | None
    idempotency_key: str | None
    update_columns: Names | None
    missing_columns: Literal["keep", "null"] | None
    bad_rows: Uri | None
    services: bool | Literal["inline", "off"] | None
    catalog: str | None
    database: str | None
    name: str | None
