"""Reads and writes Apache Hudi tables, without a JVM and inside a memory limit that holds.

>>> weir.upsert("trips", frame, key="id")
>>> weir.Table("trips").read(where="fare > 10").to_pandas()
"""

from weir import _native
from weir._errors import (
    CommitUnknownError,
    ConflictError,
    CorruptError,
    HistoryGoneError,
    InvalidInputError,
    NotFoundError,
    ResourceError,
    UnsupportedError,
    WeirError,
    WeirWarning,
)
from weir._functions import append, configure, create, delete, execute, overwrite, query, upsert
from weir._mirror import Mirror
from weir._reports import (
    AlterResult,
    CheckResult,
    ColumnChange,
    Fault,
    Instant,
    MirrorCheck,
    MirrorCommit,
    MirroredTable,
    MirrorStatus,
    PublishedForm,
    PublishResult,
    RefreshResult,
    Savepoint,
    ServiceResult,
    Stage,
    SyncedTable,
    TableInfo,
    UpkeepHold,
    ViewInfo,
    ViewSource,
    WriteResult,
)
from weir._results import FileSlice, Progress
from weir._rows import Rows
from weir._statements import TableMerger
from weir._table import Table
from weir._view import View

__version__: str = _native.version

__all__ = [
    "AlterResult",
    "CheckResult",
    "ColumnChange",
    "CommitUnknownError",
    "ConflictError",
    "CorruptError",
    "Fault",
    "FileSlice",
    "HistoryGoneError",
    "Instant",
    "InvalidInputError",
    "Mirror",
    "MirrorCheck",
    "MirrorCommit",
    "MirrorStatus",
    "MirroredTable",
    "NotFoundError",
    "Progress",
    "PublishResult",
    "PublishedForm",
    "RefreshResult",
    "ResourceError",
    "Rows",
    "Savepoint",
    "ServiceResult",
    "Stage",
    "SyncedTable",
    "Table",
    "TableInfo",
    "TableMerger",
    "UnsupportedError",
    "UpkeepHold",
    "View",
    "ViewInfo",
    "ViewSource",
    "WeirError",
    "WeirWarning",
    "WriteResult",
    "append",
    "configure",
    "create",
    "delete",
    "execute",
    "overwrite",
    "query",
    "upsert",
]

# Tracebacks and pickles then have the names that stay.
for _name in __all__:
    globals()[_name].__module__ = __name__
