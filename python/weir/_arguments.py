"""The arguments that several calls share."""

import inspect
import os
from collections.abc import Callable, Iterable, Mapping, Sequence
from datetime import UTC, date, datetime
from typing import Any, TypeAlias, TypeVar

from weir._errors import InvalidInputError
from weir._fields import FileFields, IngestFields, ReadFields, TableFields, WriteFields
from weir._results import Progress

Filter: TypeAlias = tuple[str, str, Any]
Filters: TypeAlias = Sequence[Filter] | Sequence[Sequence[Filter]]
_Documented = TypeVar("_Documented")


class WriteArguments(WriteFields, FileFields, total=False):
    progress: Callable[[Progress], object] | None


class IngestArguments(WriteArguments, IngestFields, total=False):
    pass


class AllArguments(TableFields, WriteArguments, total=False):
    pass


class ReadArguments(ReadFields, total=False):
    filters: Filters | None


def taking(*fields: type) -> Callable[[_Documented], _Documented]:
    """Adds the meanings of those arguments to a docstring."""

    def add(documented: _Documented) -> _Documented:
        lines = [line for each in fields for line in (inspect.getdoc(each) or "").splitlines()]
        own = inspect.cleandoc(documented.__doc__ or "")
        documented.__doc__ = "\n    ".join([f"{own}\n\nKeyword Args:", *lines])
        return documented

    return add


def check_names(given: Mapping[str, object], kind: type) -> None:
    known = kind.__annotations__
    if unknown := sorted(given.keys() - known.keys()):
        raise TypeError(f"there is no argument {unknown[0]!r}; there are {', '.join(known)}")


def table_part(given: Mapping[str, object]) -> tuple[Any, Any]:
    """Those of TableFields, and those of WriteArguments. It refuses any other."""
    check_names(given, AllArguments)
    own = {name: value for name, value in given.items() if name in TableFields.__annotations__}
    return own, {name: value for name, value in given.items() if name not in own}


def plain(given: Mapping[str, object]) -> dict[str, Any]:
    """A copy, with paths and times as text, and lists for iterables."""

    def text(value: object) -> object:
        if isinstance(value, datetime):
            time = value if value.tzinfo else value.replace(tzinfo=UTC)
            return time.astimezone(UTC).isoformat(timespec="milliseconds")
        if isinstance(value, date):
            return value.isoformat()
        if isinstance(value, Iterable) and not isinstance(value, str | bytes | Mapping):
            return list(value)
        return os.fspath(value) if isinstance(value, os.PathLike) else value

    return {name: text(value) for name, value in given.items()}


def not_empty(name: str, value: Any) -> Any:
    """The engine would take an empty value for one that is not given."""
    if value is not None and hasattr(value, "__len__") and len(value) == 0:
        raise InvalidInputError(f"{name} is empty; give a value, or None")
    return value


def option_text(value: object) -> str:
    if isinstance(value, list | tuple):
        return ",".join(value)
    return str(value).lower() if isinstance(value, bool) else str(value)


def option_texts(given: Mapping[str, object] | None) -> dict[str, str]:
    return {key: option_text(value) for key, value in (given or {}).items() if value is not None}
