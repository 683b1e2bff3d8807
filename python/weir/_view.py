"""A table that holds the answer to a query."""

import json
from collections.abc import Mapping
from typing import Any, Unpack

from weir import _native
from weir._arguments import check_names, taking
from weir._fields import RefreshFields, TableFields, Uri
from weir._notebook import Facts, facts_of_view
from weir._reports import RefreshResult, ViewInfo
from weir._results import result_of
from weir._table import Table, warn_of_services


class _CreateArguments(TableFields, RefreshFields, total=False):
    pass


class View(Table):
    """A Hudi table that holds the answer to a query, and is refreshed from its tables' changes.

    It is read, serviced and synced like any Table, but takes no writes. Its storage options also
    hold for its tables.
    """

    def __repr__(self) -> str:
        return f"weir.View({self.uri!r})"

    def _more_facts(self) -> Facts:
        return facts_of_view(self.describe())

    def _call_view(self, call: str, /, **given: object) -> Any:
        return json.loads(_native.call_view(self._place, call, given))

    @classmethod
    def create(
        cls,
        uri: Uri,
        sql: str,
        tables: Mapping[str, Uri | Table],
        **arguments: Unpack[_CreateArguments],
    ) -> "View":
        """Creates the view and fills it. `tables` maps the names that the SQL uses to tables.

        It takes the arguments of Table, and those of refresh.
        """
        own: dict[str, Any] = dict(arguments)
        others = {name: own.pop(name) for name in RefreshFields.__annotations__ if name in own}
        view = cls(uri, **own)
        uris = {name: (t if isinstance(t, Table) else Table(t)).uri for name, t in tables.items()}
        warn_of_services(view._call_view("create", sql=sql, tables=uris, **others))
        return view

    @taking(RefreshFields)
    def refresh(self, **arguments: Unpack[RefreshFields]) -> RefreshResult:
        """Brings the view up to date with the new commits of its tables, in one commit.

        By default, Weir works the view out again from all rows only if it has to. `rebuild` forces
        or forbids that.
        """
        check_names(arguments, RefreshFields)
        report = self._call_view("refresh", **arguments)
        return result_of(RefreshResult, warn_of_services(report))

    def describe(self) -> ViewInfo:
        """Returns the view's query, and how far the view is behind its tables."""
        return result_of(ViewInfo, self._call_view("info"))

    def drop(self) -> None:
        """Deletes the view's files. It refuses a table that is not a view."""
        self._call_view("drop")
