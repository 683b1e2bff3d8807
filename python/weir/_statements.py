"""The SQL behind Table.update and Table.merge, whose words are those of delta-rs."""

import re
from collections.abc import Callable, Iterable, Mapping
from typing import Any, Self

from weir._errors import InvalidInputError
from weir._filters import literal
from weir._reports import WriteResult


def quoted_name(name: str) -> str:
    return '"' + name.replace('"', '""') + '"'


def _path(column: str) -> str:
    """A dot leads into a struct. delta-rs wants backticks around a name with a space."""
    if re.fullmatch(r"`[^`]+`", column):
        return quoted_name(column[1:-1])
    return ".".join(map(quoted_name, column.split(".")))


def bracketed(what: str, sql: object) -> str:
    if not isinstance(sql, str):
        raise TypeError(f"{what} must be SQL in a str, not {sql!r}")
    if not sql.strip():
        raise InvalidInputError(f"{what} is empty; give SQL, or None")
    return f"({sql}\n)" if "--" in sql else f"({sql})"  # A comment runs to the end of its line.


def _values(updates: Mapping[str, str]) -> dict[str, str]:
    return {_path(name): bracketed(f"the value of {name}", sql) for name, sql in updates.items()}


def _set(values: Mapping[str, str]) -> str:
    if not values:
        raise InvalidInputError("there is no column to update; give at least one")
    return "SET " + ", ".join(f"{name} = {sql}" for name, sql in values.items())


def _all_but(left_out: Iterable[str] | None) -> str:
    names = [left_out] if isinstance(left_out, str) else list(left_out or ())
    return f"* EXCEPT ({', '.join(map(_path, names))})" if names else "*"


def update_sql(
    updates: Mapping[str, str] | None, new_values: Mapping[str, Any] | None, predicate: str | None
) -> str:
    constants = {_path(name): literal(value) for name, value in (new_values or {}).items()}
    expressions = _values(updates or {})
    if twice := constants.keys() & expressions.keys():
        raise InvalidInputError(f"{min(twice)} is in both updates and new_values; keep one")
    where = "" if predicate is None else f" WHERE {bracketed('predicate', predicate)}"
    return f"UPDATE target {_set(expressions | constants)}{where}"


class TableMerger:
    """A MERGE that is being put together. Table.merge makes one, and `execute` runs it.

    Each row gets the first of the clauses of its kind whose predicate it meets. Predicates and the
    values of `updates` are SQL.
    """

    def __init__(
        self,
        run: Callable[[str], WriteResult],
        aliases: tuple[str, str],
        predicate: str,
    ) -> None:
        self._run = run
        target, source = map(quoted_name, aliases)
        on = bracketed("predicate", predicate)
        self._lines = [f"MERGE INTO {target} USING {source} ON {on}"]

    def _when(self, rows: str, predicate: str | None, action: str) -> Self:
        condition = "" if predicate is None else f" AND {bracketed('predicate', predicate)}"
        self._lines.append(f"WHEN {rows}{condition} THEN {action}")
        return self

    def when_matched_update(self, updates: Mapping[str, str], predicate: str | None = None) -> Self:
        """Gives new values to some columns of the rows that a source row matches."""
        return self._when("MATCHED", predicate, f"UPDATE {_set(_values(updates))}")

    def when_matched_update_all(
        self, predicate: str | None = None, except_cols: Iterable[str] | None = None
    ) -> Self:
        """Gives the rows that a source row matches that row's values, column by column name."""
        return self._when("MATCHED", predicate, f"UPDATE SET {_all_but(except_cols)}")

    def when_matched_delete(self, predicate: str | None = None) -> Self:
        """Deletes the rows that a source row matches."""
        return self._when("MATCHED", predicate, "DELETE")

    def when_not_matched_insert(
        self, updates: Mapping[str, str], predicate: str | None = None
    ) -> Self:
        """Inserts a row with these values for each source row that matches none."""
        values = _values(updates)
        row = f"({', '.join(values)}) VALUES ({', '.join(values.values())})"
        return self._when("NOT MATCHED", predicate, f"INSERT {row}")

    def when_not_matched_insert_all(
        self, predicate: str | None = None, except_cols: Iterable[str] | None = None
    ) -> Self:
        """Inserts each source row that matches none."""
        return self._when("NOT MATCHED", predicate, f"INSERT {_all_but(except_cols)}")

    def when_not_matched_by_source_update(
        self, updates: Mapping[str, str], predicate: str | None = None
    ) -> Self:
        """Gives new values to some columns of the rows that no source row matches."""
        return self._when("NOT MATCHED BY SOURCE", predicate, f"UPDATE {_set(_values(updates))}")

    def when_not_matched_by_source_delete(self, predicate: str | None = None) -> Self:
        """Deletes the rows that no source row matches."""
        return self._when("NOT MATCHED BY SOURCE", predicate, "DELETE")

    def execute(self) -> WriteResult:
        """Runs the merge, as one commit."""
        if len(self._lines) == 1:
            raise InvalidInputError("the merge does nothing; call a when_ method before execute")
        return self._run("\n".join(self._lines))
