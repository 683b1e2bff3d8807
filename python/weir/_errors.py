"""The exceptions and warnings."""

import logging
import sys
import warnings
from typing import NoReturn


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
    """What the command prints as a warning, an option that is ignored, or a failed service."""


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


def fail(kind: int, message: bytes) -> NoReturn:
    raise _KINDS[kind](message.decode(errors="backslashreplace"))


def log(is_warning: bool, message: bytes) -> None:
    text = message.decode(errors="backslashreplace")
    if is_warning:
        warn(text)
    else:
        logging.getLogger("weir").info("%s", text)


def warn(message: str) -> None:
    """It points at the user's line."""
    level, frame = 1, sys._getframe()
    while frame.f_back and frame.f_globals.get("__package__") == "weir":
        level, frame = level + 1, frame.f_back
    warnings.warn(message, WeirWarning, stacklevel=level)
