"""Results from the engine's reports, and those that only the package has."""

import dataclasses
import inspect
import typing
from dataclasses import dataclass
from typing import Any, TypeVar

_Result = TypeVar("_Result")


@dataclass(frozen=True)
class Progress:
    """How far a write has come."""

    input_rows: int
    tasks: int
    """That write files. There are none until all input has been read and looked up."""
    tasks_done: int


@dataclass(frozen=True)
class FileSlice:
    """The files that hold one file group's rows, by their paths from the table's folder."""

    partition: str
    file_id: str
    base_file: str | None
    log_files: list[str]
    size: int


def result_of(kind: type[_Result], report: dict[str, Any]) -> _Result:
    values: dict[str, Any] = {}
    for name, hint in inspect.get_annotations(kind).items():
        inner = (*typing.get_args(hint), None)[0]
        is_nested = isinstance(inner, type) and dataclasses.is_dataclass(inner)
        if isinstance(hint, type) and dataclasses.is_dataclass(hint):
            values[name] = result_of(hint, report[name])
        elif is_nested:
            values[name] = [result_of(inner, one) for one in report[name]]
        else:
            values[name] = report[name]
    return kind(**values)
