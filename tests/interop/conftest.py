import pytest

from tests.interop.judges import JUDGES, NEWEST, OWN_VERSIONS
from tests.support.command import SOAK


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
