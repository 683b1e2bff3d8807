import pytest

from tests.postgres.mirrors import Mirror


@pytest.fixture
def mirror(database, tmp_path):
    return Mirror(database, tmp_path / "lake")
