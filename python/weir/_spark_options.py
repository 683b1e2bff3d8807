"""Sorts a Spark job's options into those that the engine has, can do without, or must refuse."""

import re
from dataclasses import dataclass, field

from weir import _native
from weir._errors import InvalidInputError, UnsupportedError, warn

_WRITE = "hoodie.datasource.write."
_BUCKETS = "hoodie.bucket.index.num.buckets"
_HASHED = "hoodie.bucket.index.hash.field"
_PARTITION = _WRITE + "partitionpath.field"
_MERGE_MODE = "hoodie.write.record.merge.mode"
_COMBINE = "hoodie.combine.before.insert"
_BUCKETS_OF_HUDI = "256"

# By the package's name for each.
_OPERATIONS = {
    "upsert": "upsert",
    "insert": "append",
    "bulk_insert": "append",
    "delete": "delete",
    "insert_overwrite": "overwrite_partitions",
    "insert_overwrite_table": "overwrite_table",
}
_CALLS = {
    "overwrite_partitions": 'overwrite(scope="partitions")',
    "overwrite_table": 'overwrite(scope="table")',
}
_GENERATORS = ("Simple", "Complex", "Nonpartitioned")
_GENERATORS_OF_SPARK = ("TimestampBased", "Custom")
_MERGE_MODES = {
    "DefaultHoodieRecordPayload": None,
    "OverwriteWithLatestAvroPayload": "COMMIT_TIME_ORDERING",
}

# Weir always works as with this value. Any other would change results.
_FIXED = {
    "className": "org.apache.hudi",
    _WRITE + "drop.partition.columns": "false",
    _WRITE + "insert.drop.duplicates": "false",
    "hoodie.base.file.format": "parquet",
    "hoodie.bloom.index.update.partition.path": "true",
    "hoodie.combine.before.delete": "true",
    _COMBINE: "true",
    "hoodie.combine.before.upsert": "true",
    "hoodie.datasource.hive_sync.create_managed_table": "false",
    "hoodie.datasource.hive_sync.sync_as_datasource": "true",
    "hoodie.datasource.insert.dup.policy": "none",
    "hoodie.datasource.query.type": "snapshot",
    "hoodie.index.bucket.engine": "simple",
    "hoodie.parquet.outputtimestamptype": "timestamp_micros",
    "hoodie.populate.meta.fields": "true",
    "hoodie.record.index.update.partition.path": "true",
    "hoodie.schema.on.read.enable": "false",
    "hoodie.simple.index.update.partition.path": "true",
    "hoodie.table.base.file.format": "parquet",
    "hoodie.table.cdc.enabled": "false",
    "hoodie.table.timeline.timezone": "utc",
}
# With either, Spark puts null in the columns that its input lacks.
_NULL_FOR_MISSING = (_WRITE + "reconcile.schema", "hoodie.write.set.null.for.missing.columns")
# These ask for what Weir does anyway.
_NEEDLESS = {
    ("hoodie.write.set.null.for.missing.columns", "false"),
    ("hoodie.metadata.enable", "false"),
    ("hoodie.write.auto.upgrade", "false"),
    ("hoodie.write.concurrency.mode", "optimistic_concurrency_control"),
    ("hoodie.write.concurrency.mode", "single_writer"),
}
# These change how fast Spark is, or how it lays out files, but no row.
_TUNING = re.compile(
    r"""hoodie\.(?!.*(merger|payload|merge\.strategy))(
        .*parallelism | .*\.async(\..*)? | .*storage\.level
        | (archive | bloom\.index | simple\.index | global\.simple\.index | index\.bloom
           | record\.index | bulkinsert\.sort | clustering | compact | compaction | copyonwrite
           | embed | filesystem\.view | logfile | memory | merge\.small | metadata | metrics
           | parquet\.dictionary | parquet\.page | parquet\.compression | write\.buffer
           | write\.executor | write\.markers | markers | consistency | storage\.layout)\..*
        | cleaner\.policy\.failed\.writes | clean\.failed\.writes\.policy | clean\.max\.commits
        | cleaner\.incremental\.mode | clean\.incremental\.enabled | commits\.archival\.batch
        | datasource\.write\.row\.writer\.enable | datasource\.write\.table\.name
        | datasource\.hive_sync\.use_jdbc | rollback\.using\.markers | enable\.data\.skipping
        | write\.auto\.upgrade | database\.name | datasource\.write\.streaming\.retry\..*
    )""",
    re.VERBOSE,
)
_REMEDIES = {
    "hoodie.datasource.query.type": "give read() since= or read_optimized=",
    "hoodie.datasource.read.begin.instanttime": "give read() since=",
    "hoodie.datasource.read.end.instanttime": "give read() until=",
    "as.of.instant": "give read() as_of=",
    "hoodie.table.cdc.enabled": "leave it out; Table.changes() needs no setting",
    "hoodie.write.lock.provider": "leave it out, and give Spark the lock of docs/sharing.md",
}


@dataclass
class Translated:
    settings: dict[str, str] = field(default_factory=dict)
    global_key: bool = False
    operation: str | None = None
    # What a stored table must be or not be, and the option that says so.
    layout: dict[str, tuple[bool, str]] = field(default_factory=dict)
    needs_sparks_table: str | None = None  # The option that does.
    # Where Spark would treat an input's rows with one key otherwise, they are refused with this.
    repeated_key_remedy: str = ""

    def check_may_create(self) -> None:
        if self.needs_sparks_table is not None:
            raise UnsupportedError(
                f"Weir creates no table with {self.needs_sparks_table}; let Spark write first"
            )

    def check_layout(self, stored: dict[str, bool]) -> None:
        for feature, (wanted, option) in self.layout.items():
            if stored[feature] != wanted:
                raise InvalidInputError(
                    f"the option {option} is for a table {'with' if wanted else 'without'} "
                    f"{feature}, unlike this one; leave it out, or write to a new table"
                )

    def settings_for_new_table(self) -> dict[str, str]:
        has_buckets, _ = self.layout.get("buckets", (False, ""))
        return ({_BUCKETS: _BUCKETS_OF_HUDI} if has_buckets else {}) | self.settings

    def check_operation(self, operation: str) -> None:
        if self.operation not in (None, operation):
            call = _CALLS.get(self.operation or "", f"{self.operation}()")
            raise InvalidInputError(f"the option {_WRITE}operation asks for {call}; call that")


def _refusal(key: str, value: str) -> UnsupportedError:
    remedy = _REMEDIES.get(key, "leave it out if you can do without it")
    shown = key if re.search("password|secret|token", key) else f"{key}={value}"
    return UnsupportedError(f"Weir lacks the option {shown}, which may change results; {remedy}")


def _take_index(options: dict[str, str], result: Translated) -> None:
    index = options.pop("hoodie.index.type", None)
    if index is not None and index.upper() == "BUCKET":
        result.layout["buckets"] = True, f"hoodie.index.type={index}"
        return
    options.pop(_HASHED, None)
    if index is None:
        return
    options.pop(_BUCKETS, None)
    result.global_key = index.upper() in ("GLOBAL_BLOOM", "GLOBAL_SIMPLE", "RECORD_INDEX")
    if not result.global_key and index.upper() not in ("BLOOM", "SIMPLE"):
        raise _refusal("hoodie.index.type", index)
    result.layout["a global key"] = result.global_key, f"hoodie.index.type={index}"


def _take_classes(options: dict[str, str], result: Translated) -> None:
    key = _WRITE + "keygenerator.class"
    generator = options.pop(key, "org.apache.hudi.keygen.SimpleKeyGenerator")
    known = re.fullmatch(r"org\.apache\.hudi\.keygen\.(\w+?)(Avro)?KeyGenerator", generator)
    if known is None or known[1] not in _GENERATORS + _GENERATORS_OF_SPARK:
        raise _refusal(key, generator)
    if known[1] in _GENERATORS_OF_SPARK:
        result.layout["partitions"] = True, f"{key}={generator}"
        result.needs_sparks_table = f"{key}={generator}"
    if known[1] == "Nonpartitioned":
        options.pop(_PARTITION, None)
        result.layout["partitions"] = False, f"{key}={generator}"
    for key in (_WRITE + "payload.class", "hoodie.compaction.payload.class"):
        if (payload := options.pop(key, None)) is None:
            continue
        name = payload.removeprefix("org.apache.hudi.common.model.")
        if name not in _MERGE_MODES:
            raise _refusal(key, payload)
        if mode := _MERGE_MODES[name]:
            options.setdefault(_MERGE_MODE, mode)
            if _WRITE + "precombine.field" in options:
                result.repeated_key_remedy = (
                    f"with {name}, Spark keeps the greatest and Weir the last, so drop one, or "
                    f"leave out {_WRITE}precombine.field"
                )
    ordering = options.pop("hoodie.payload.ordering.field", None)
    if ordering is not None and ordering != options.get(_WRITE + "precombine.field"):
        raise _refusal("hoodie.payload.ordering.field", ordering)


def translate(given: dict[str, str]) -> Translated:
    options, result, ignored = dict(given), Translated(), []
    if (operation := options.pop(_WRITE + "operation", None)) is not None:
        result.operation = _OPERATIONS.get(operation.lower())
        if result.operation is None:
            raise _refusal(_WRITE + "operation", operation)
    _take_index(options, result)
    _take_classes(options, result)
    if result.operation not in (None, "upsert", "delete") and _COMBINE not in options:
        result.repeated_key_remedy = (
            f"Spark's {operation} keeps both and Weir only one, so drop the other, or give "
            f"{_COMBINE}=true and an ordering column"
        )
    refused = []
    for key, value in options.items():
        if _native.is_option(key):
            result.settings[key] = value
        elif key in _NULL_FOR_MISSING and value.lower() == "true":
            result.settings.setdefault("weir.missing.columns", "null")
        elif value.lower() == _FIXED.get(key) or (key, value.lower()) in _NEEDLESS:
            continue
        elif key not in _FIXED and _TUNING.fullmatch(key):
            ignored.append(key)
        else:
            refused.append(str(_refusal(key, value)))
    if refused:
        raise UnsupportedError("\n".join(refused))
    if ignored:
        warn(f"Weir ignores these options, which only tune Spark: {', '.join(ignored)}")
    return result
