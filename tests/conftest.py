import os
import uuid

import pytest

from tests.interop.referee import Referee
from tools import local_postgres, local_ray, local_s3

pytest.register_assert_rewrite(
    "tests.support.accounts",
    "tests.support.command",
    "tests.support.history",
    "tests.support.iceberg_entries",
    "tests.support.syncing",
    "tests.flight.clients",
    "tests.interop.agreement",
    "tests.interop.owned",
    "tests.postgres.mirrors",
    "tests.publish.agreement",
    "tests.publish.bounds",
)
pytest_plugins = ["tests.support.peers", "tests.support.schedule", "tests.support.scratch"]


@pytest.fixture(scope="session")
def minio(tmp_path_factory):
    with local_s3.run_minio(tmp_path_factory.mktemp("minio")) as server:
        yield server


@pytest.fixture(scope="session")
def postgres(tmp_path_factory):
    with local_postgres.run_postgres(tmp_path_factory.mktemp("postgres")) as first_database:
        yield first_database


@pytest.fixture(scope="session")
def metastore(tmp_path_factory):
    from tools import local_hive  # It needs Spark and the jars.

    with local_hive.run_metastore(tmp_path_factory.mktemp("metastore")) as port:
        yield port


@pytest.fixture(scope="session")
def broker(tmp_path_factory):
    from tools import local_kafka  # It needs confluent-kafka.

    with local_kafka.run_kafka(tmp_path_factory.mktemp("kafka")) as running:
        yield running


@pytest.fixture(scope="session")
def moto():
    from tools import local_glue  # It needs botocore.

    with local_glue.run_moto() as server:
        yield server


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


@pytest.fixture(scope="session")
def cluster():
    with local_ray.run_cluster() as processes:
        yield processes


def _set_environment(monkeypatch, wanted):
    for name in os.environ.keys() - wanted.keys():
        monkeypatch.delenv(name)
    for name, value in wanted.items():
        monkeypatch.setenv(name, value)


@pytest.fixture
def s3(minio, monkeypatch):
    """The proxy through which commands reach MinIO."""
    with local_s3.run_proxy(minio) as proxy:
        _set_environment(monkeypatch, local_s3.client_environment(proxy.server_port))
        yield proxy


@pytest.fixture
def s3_folder():
    """A folder of the bucket that no other test has.

    The bucket outlives the tests, and the name of `tmp_path` will not do: pytest gives it to a
    later test once it has removed the folder.
    """
    return f"s3://lake/{uuid.uuid4().hex}"


@pytest.fixture
def database(postgres, monkeypatch):
    """An empty one, whose password is in the environment. Ask for it after `s3` or `glue`."""
    for name in [name for name in os.environ if name.startswith("PG")]:
        monkeypatch.delenv(name)
    monkeypatch.setenv("PGPASSWORD", postgres.password)
    name = f"test_{uuid.uuid4().hex}"
    postgres.run(f"CREATE DATABASE {name}")
    yield local_postgres.Postgres(postgres.server, name)
    postgres.run(f"""
        SELECT pg_terminate_backend(pid, 10000) FROM pg_stat_activity WHERE datname = '{name}';
        DROP DATABASE {name}""")


@pytest.fixture
def glue(moto, request, monkeypatch):
    """The proxy through which commands reach moto, whose catalogs are empty."""
    from tools import local_glue

    moto.reset()
    with local_glue.run_proxy(moto) as proxy:
        if "s3" in request.fixturenames:
            request.getfixturevalue("s3")
        else:
            _set_environment(monkeypatch, local_s3.client_environment(proxy.server_port))
        monkeypatch.setenv("AWS_ENDPOINT_URL_GLUE", proxy.url)
        yield proxy
