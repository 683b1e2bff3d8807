"""The exceptions, and the engine's messages in the package's words."""

import importlib
import logging
import re
import sys
import warnings
from typing import Any, NoReturn


class WeirError(Exception):
    """A call has failed. Unless it is a CommitUnknownError, nothing has been committed."""


class InvalidInputError(WeirError, ValueError):
    """An argument or a row is wrong. The message says how to mend it."""


class UnsupportedError(WeirError):
    """The table or an option needs a feature that Weir lacks."""


class NotFoundError(WeirError, FileNotFoundError):
    """There is no such table or file."""


class CorruptError(WeirError):
    """A file of the table is damaged."""


class ConflictError(WeirError):
    """Another writer came first, also in all retries. Trying again is safe."""


class CommitUnknownError(WeirError):
    """The commit may have happened. Look at the history, or repeat it with its idempotency key."""


class ResourceError(WeirError, OSError):
    """Storage, the network or the memory budget has failed."""


class HistoryGoneError(WeirError):
    """Cleaning or a restore has removed that time. Start again from the table as it is."""


class WeirWarning(UserWarning):
    """An option is ignored, or something has failed after a commit that stands."""


# In the order of weir::ErrorKind.
_KINDS = (
    InvalidInputError,
    UnsupportedError,
    NotFoundError,
    CorruptError,
    ConflictError,
    CommitUnknownError,
    ResourceError,
    HistoryGoneError,
)

_OF_CONFIGURE = ("memory", "spill-dir", "spill-limit")
_OF_CALLS = (
    *("catalog", "database", "full", "key", "name", "ordering-by", "rebuild", "script"),
    *("table-version", "take-over", "threads", "update-columns", "bad-rows", "input-format"),
    *("schema", "date-order", "decimal-mark", "encoding", "separator", "quoting", "skip-lines"),
    *("null", "trim", "buckets", "keep-files", "global-key", "other-writers"),
)
_FLAG = re.compile(rf"(?<=[ (])--({'|'.join(_OF_CONFIGURE + _OF_CALLS)})\b(?![-'])")
_COMMANDS = {
    "check": "Table.check()",
    "config": "Table.change_settings()",
    "metadata drop": "Table.drop_metadata()",
    "purge": "Table.purge()",
    "query": "weir.query()",
    "savepoint create": "Table.create_savepoint()",
    "savepoint list": "Table.savepoints()",
    "sync": "Table.sync()",
    "timeline": "Table.history()",
    "view create": "View.create()",
    "view drop": "View.drop()",
    "view refresh": "View.refresh()",
}


def reworded(message: str) -> str:
    """The engine's remedies name the command's flags."""

    def argument(flag: re.Match[str]) -> str:
        name = flag[1].replace("-", "_") + "="
        return f"weir.configure({name})" if flag[1] in _OF_CONFIGURE else name

    for command, call in _COMMANDS.items():
        message = message.replace(f"`weir {command}`", call)
    message = re.sub(
        r"(?<=[ (])(--date-order|--decimal-mark) (dmy|mdy|point|comma)\b", r'\1"\2"', message
    )
    message = re.sub(r"`--other-writers (none|locked)`", r'other_writers="\1"', message)
    message = re.sub(r"(?<= )--set (?=[\w.]+=)", "the option ", message)
    message = re.sub(r"(?<= with )--set\b", "options=", message)
    return _FLAG.sub(argument, message)


def fail(kind: int, message: bytes) -> NoReturn:
    raise _KINDS[kind](reworded(message.decode(errors="backslashreplace")))


def log(is_warning: bool, message: bytes) -> None:
    text = reworded(message.decode(errors="backslashreplace"))
    logging.getLogger("weir").log(logging.WARNING if is_warning else logging.INFO, "%s", text)


def warn(message: str) -> None:
    """It points at the user's line."""
    level, frame = 1, sys._getframe()
    while frame.f_back and frame.f_globals.get("__package__") == "weir":
        level, frame = level + 1, frame.f_back
    warnings.warn(message, WeirWarning, stacklevel=level)


def need(module: str) -> Any:
    try:
        return importlib.import_module(module)
    except ImportError as missing:
        package = module.partition(".")[0]
        raise ImportError(f"this needs {package}; run `pip install {package}`") from missing
