"""Puts the tests' folders in memory, where a small write takes a quarter less time.

They stay on disk in the soak, if TMPDIR or --basetemp names a place, and if there is little room.
"""

import os
import tempfile
from pathlib import Path

import pytest

from tests.support.command import SOAK

MEMORY = Path("/dev/shm")
ROOM = 4 << 30


def _has_room():
    try:
        folder = os.statvfs(MEMORY)
        available = Path("/proc/meminfo").read_text().split("MemAvailable:")[1].split()[0]
    except OSError:
        return False
    return (
        os.access(MEMORY, os.W_OK)
        and not folder.f_flag & os.ST_NOEXEC
        and folder.f_bavail * folder.f_frsize > ROOM
        and int(available) << 10 > 3 * ROOM  # The JVMs need the rest.
    )


def pytest_configure(config):
    config.addinivalue_line("markers", "disk: its tmp_path is on disk, and not in memory")
    if not SOAK and "TMPDIR" not in os.environ and _has_room():
        os.environ.setdefault("PYTEST_DEBUG_TEMPROOT", str(MEMORY))


def assert_on_disk():
    """A file in memory counts against the cgroup of the process that writes it."""
    was_moved = os.environ.get("PYTEST_DEBUG_TEMPROOT") == str(MEMORY)
    assert not (was_moved and Path.cwd().is_relative_to(MEMORY)), "the test needs the mark `disk`"


@pytest.fixture
def tmp_path(tmp_path, request):
    if request.node.get_closest_marker("disk") and tmp_path.is_relative_to(MEMORY):
        with tempfile.TemporaryDirectory(prefix="weir-test-") as folder:
            yield Path(folder).resolve()
    else:
        yield tmp_path
