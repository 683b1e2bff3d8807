import contextlib

import pytest

from tests.support.command import WEIR
from tools import local_flight


@pytest.fixture
def lake(tmp_path, monkeypatch):
    """The folder that is served, which is also the current one."""
    folder = tmp_path / "lake"
    folder.mkdir()
    monkeypatch.chdir(folder)
    return folder


@pytest.fixture
def serve(lake):
    with contextlib.ExitStack() as servers:
        yield lambda *flags, root=lake, **more: servers.enter_context(
            local_flight.serve(WEIR, root, *flags, **more)
        )


@pytest.fixture
def server(serve):
    return serve()
