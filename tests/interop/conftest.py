import pytest

from tests.interop.judges import JUDGES, NEWEST, OWN_VERSIONS
from tests.interop.referee import Referee
from tests.support.command import SOAK


@pytest.fixture(scope="session")
def referees(tmp_path_factory):
    """Starts each release when it is first asked for, and keeps it."""
    started = {}

    def referee(release):
        if release not in started:
            started[release] = Referee(release, tmp_path_factory.mktemp("spark"))
        return started[release]

    yield referee
    for running in started.values():
        running.close()


@pytest.fixture
def hudi(referees, request):
    """The release that the test is parametrised with, or the newest."""
    has_release = "release" in request.fixturenames
    return referees(request.getfixturevalue("release") if has_release else NEWEST)


@pytest.fixture
def table(tmp_path):
    return tmp_path / "t"


def pytest_generate_tests(metafunc):
    if "release" in metafunc.fixturenames and not any(
        "release" in mark.args[0] for mark in metafunc.definition.iter_markers("parametrize")
    ):
        metafunc.parametrize(("release", "version"), JUDGES if SOAK else OWN_VERSIONS)
