"""Puts a command under the kernel's own memory limit."""

import contextlib
import os
import uuid
from collections.abc import Iterator
from pathlib import Path

MOUNT = Path("/sys/fs/cgroup")


def _own_group() -> tuple[Path, str]:
    """The folder of this process's memory cgroup, and the name of the limit's file."""
    lines = [line.split(":", 2) for line in Path("/proc/self/cgroup").read_text().splitlines()]
    for _, controllers, path in lines:
        if "memory" in controllers.split(","):
            own = MOUNT / "memory" / path.lstrip("/")
            return own if own.is_dir() else MOUNT / "memory", "memory.limit_in_bytes"
    return MOUNT / lines[-1][2].lstrip("/"), "memory.max"


@contextlib.contextmanager
def memory_cgroup(limit: int, required: bool) -> Iterator[list[str]]:
    """Yields what to put before a command to run it in a new group below our own.

    That takes rights which few users have. Without them it yields nothing, unless `required`.
    """
    parent, limit_file = _own_group()
    group = parent / f"weir-test-{uuid.uuid4().hex}"
    with contextlib.ExitStack() as stack:
        try:
            group.mkdir()
            stack.callback(os.rmdir, group)
            (group / limit_file).write_text(str(limit))
            prefix = ["sh", "-c", 'echo $$ > "$0" && exec "$@"', str(group / "cgroup.procs")]
        except OSError:
            if required:
                raise
            prefix = []
        yield prefix
