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
    input_format: The format of the input; csv covers any separator, and jsonl also a JSON array
    schema: Types for the input's columns, such as 'zip string, fare decimal(9,2)'
    date_order: Whether 03/04/2025 is in April or in March
    decimal_mark: Whether 1,234 is over a thousand or just over one
    encoding: The encoding of text input, such as windows-1251 or shift_jis
    separator: The separator of CSV: one character, or the word tab
    quoting: How CSV quotes a value: "a ""b"" c", "a \"b\" c", 'a "b" c', or no quotes
    skip_lines: The number of lines above the header of CSV
    header: The column names for CSV that has no header
    null: A word that stands for null in any column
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
    follow: Keep waiting for more files or messages, until stopped
    commit_every: Commit after this much time or this much input, whichever comes first
        [30s,256M]
    checkpoint: The name under which the table remembers what it has had of the source [the
        source's absolute path, or its topic]
    envelope: The input is Debezium's events
    op_column: The column that holds I, U or D, as from AWS DMS
    remember_deletes: How long deletes are remembered, so that a late event does not bring a
        deleted row back [7d]
    placeholder: Debezium's text for an unchanged value [__debezium_unavailable_value]
    merge_tables: Take the events of several tables, such as shards, as those of one
    kafka_config: A file of librdkafka's settings, such as those for TLS and SASL, as KEY=VALUE
        lines
    kafka_options: librdkafka's settings, which win over those of the file
    schema_registry: The registry that has the schemas of Avro messages
    key_format: Take each message's key as text, as a binary integer, or as bytes to store in
        hexadecimal [text, JSON and Avro are detected]
    skip_lost_messages: Go on after messages that Kafka has deleted before they were read
    keys_keep_partition: No key moves to another partition, so a table without an ordering column
        can take messages that come late
    """

    follow: bool | None
    commit_every: str | None
    checkpoint: str | None
    envelope: Literal["debezium"] | None
    op_column: str | None
    remember_deletes: str | None
    placeholder: str | None
    merge_tables: bool | None
    kafka_config: Uri | None
    kafka_options: Mapping[str, object] | None
    schema_registry: str | None
    key_format: Literal["hex", "integer", "text"] | None
    skip_lost_messages: bool | None
    keys_keep_partition: bool | None


class MirrorFields(TypedDict, total=False):
    r"""
    services: inline runs compaction, clustering, cleaning and archival after the commit if they
        are due, and off does not [inline]
    publish: Publish this commit and all later ones as iceberg, delta or both
        (docs/reference/publishing.md)
    catalog: The catalog: thrift://HOST:PORT, jdbc:hive2://HOST:PORT or glue://[REGION]
    database: The database in the catalog [the one named default]
    tables: The tables to mirror, each as TABLE, SCHEMA.TABLE, SCHEMA.* or *. The mirror
        remembers them [all]
    follow: Keep applying the database's changes, until stopped
    commit_every: Commit after this much time or this many changes, whichever comes first
        [10s,256M]
    allow_unlimited_wal: Accept that a stopped mirror can fill the database's disk, if
        max_slot_wal_keep_size sets no limit
    """

    services: bool | Literal["inline", "off"] | None
    publish: Names | None
    catalog: str | None
    database: str | None
    tables: Names | None
    follow: bool | None
    commit_every: str | None
    allow_unlimited_wal: bool | None


class ReadFields(TypedDict, total=False):
    r"""
    columns: Return only these columns
    where: Take only the rows that meet this SQL condition
    limit: Return at most this many rows
    since: Take only what was committed after this time: an instant, a date, an RFC 3339 time or
        earliest
    until: Take only what was committed up to this time
    as_of: Read the table as it was at this time
    read_optimized: Read only the base files, without the changes in the logs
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
    rebuild: When to work the view out again from all rows of its tables [auto: only if it has
        to]
    services: inline runs compaction, clustering, cleaning and archival after the commit if they
        are due, and off does not [inline]
    publish: Publish this commit and all later ones as iceberg, delta or both
        (docs/reference/publishing.md)
    catalog: The catalog: thrift://HOST:PORT, jdbc:hive2://HOST:PORT or glue://[REGION]
    database: The database in the catalog [the one named default]
    name: The table's name in the catalog [the table's own name]
    """

    rebuild: bool | Literal["always", "never", "auto"] | None
    services: bool | Literal["inline", "off"] | None
    publish: Names | None
    catalog: str | None
    database: str | None
    name: str | None


class TableFields(TypedDict, total=False):
    r"""
    key: The columns that identify a row within its partition
    ordering_by: Of two rows with one key, the one with the greater value in these columns wins
        [the later write wins]
    global_key: A key identifies a row in the whole table, so that a row can move to another
        partition
    partition_by: Keep the rows in a folder for each value of these columns, or for each
        year(ts), month(ts), day(ts) or hour(ts)
    table_type: Merge-on-read (mor) writes faster, and copy-on-write (cow) reads faster [mor]
    table_version: The version of Hudi's format: 6 opens in Hudi 0.14 and later, 8 in 1.0 and
        later, 9 in 1.1 and later [8, or 6 with a Glue catalog]
    buckets: Give each partition this many file groups, and place each key by its hash
    other_writers: Needed once for a table that Weir did not create: none if no other engine
        writes while Weir does, or locked if all of them take the table's lock
        (docs/reference/sharing.md)
    threads: The number of threads to use [one per core]
    options: hoodie.* options, such as those of a Spark job (docs/reference/options.md)
    storage_options: Settings for S3, such as aws_region and aws_endpoint_url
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
    if_unchanged_since: Fail as a conflict if another write has been committed after this instant
        or time
    update_columns: Change only these columns of stored rows
    missing_columns: Keep or erase the stored values of columns that an upsert's rows lack. The
        table remembers the answer, and refuses such a write until it has one
    bad_rows: Add bad rows to this file, with the reasons, and write the others
    services: inline runs compaction, clustering, cleaning and archival after the commit if they
        are due, and off does not [inline]
    publish: Publish this commit and all later ones as iceberg, delta or both
        (docs/reference/publishing.md)
    catalog: The catalog: thrift://HOST:PORT, jdbc:hive2://HOST:PORT or glue://[REGION]
    database: The database in the catalog [the one named default]
    name: The table's name in the catalog [the table's own name]
    """

    dry_run: bool | None
    idempotency_key: str | None
    if_unchanged_since: Time | None
    update_columns: Names | None
    missing_columns: Literal["keep", "null"] | None
    bad_rows: Uri | None
    services: bool | Literal["inline", "off"] | None
    publish: Names | None
    catalog: str | None
    database: str | None
    name: str | None
