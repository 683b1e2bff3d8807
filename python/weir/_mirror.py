"""The tables of a PostgreSQL database, kept current as Hudi tables."""

import json
from collections.abc import Callable
from typing import Any, Unpack

from weir import _native
from weir._arguments import check_names, plain, taking
from weir._errors import InvalidInputError
from weir._fields import MirrorFields, TableFields, Uri
from weir._reports import MirrorCheck, MirrorCommit, MirrorStatus
from weir._results import result_of
from weir._table import Table, warn_of_services


class Mirror:
    """The tables of a PostgreSQL database as Hudi tables, each in ROOT/SCHEMA/TABLE.

    It holds only its arguments, and each call connects anew.
    """

    def __init__(self, source: str, root: Uri, **arguments: Unpack[TableFields]) -> None:
        """Names a mirror. `source` is a postgresql:// address, and `root` a folder or an s3:// URI.

        The arguments are for every table. Keys come from the database, so there is no `key`,
        `ordering_by`, `partition_by`, `global_key` or `buckets`.
        """
        if str(root).startswith(("postgres://", "postgresql://")):
            raise InvalidInputError("the database comes first, and the root must be a folder")
        self._source = source
        self._root = Table(root, **arguments)

    def __repr__(self) -> str:
        return f"weir.Mirror(..., {self._root.uri!r})"

    def _call(self, call: str) -> Any:
        return json.loads(_native.call_mirror(self._root._place, self._source, call))

    @taking(MirrorFields)
    def run(
        self,
        *,
        on_commit: Callable[[MirrorCommit], object] | None = None,
        should_stop: Callable[[], object] | None = None,
        **arguments: Unpack[MirrorFields],
    ) -> MirrorStatus:
        """Copies the tables that it does not have yet, and applies the database's changes.

        It returns once it has caught up or, with `follow`, once it is stopped. However it ends, a
        later call goes on where it stopped.

        Args:
            on_commit: A function that is called with each commit, on this thread.
            should_stop: A function that is called several times a second. Once it returns true, the
                mirror ends after the commits of changes that it is making.
        """
        check_names(arguments, MirrorFields)

        def take(text: str) -> None:
            report = json.loads(text)
            warn_of_services(report["write"])
            if on_commit and report["write"]["instant"]:
                on_commit(result_of(MirrorCommit, report))

        place, given = self._root._place, plain(arguments)
        status = _native.run_mirror(place, self._source, given, take, should_stop or bool)
        return result_of(MirrorStatus, json.loads(status))

    def status(self) -> MirrorStatus:
        """Returns the lag, the WAL that the database keeps, and the state of each table."""
        return result_of(MirrorStatus, self._call("status"))

    def verify(self) -> list[MirrorCheck]:
        """Compares every row of each table with the database. A mirror may be running meanwhile."""
        return [result_of(MirrorCheck, check) for check in self._call("verify")]

    def drop(self) -> list[str]:
        """Removes the slot and the publication, and returns those that it found. Tables stay."""
        return list(self._call("drop"))
