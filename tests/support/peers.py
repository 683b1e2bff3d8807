"""Marks each test with the peers that it needs, and with `peer` if there is any.

The marks follow from a test's fixtures and its folder. One that starts a peer in another way says
so itself. Libraries that run in the test's process, such as DuckDB and hudi-rs, are not peers.
"""

from pathlib import Path

import pytest

TESTS = Path(__file__).resolve().parents[1]

PEERS = {
    "spark": "Apache Hudi on Spark",
    "hive": "a Hive server",
    "debezium": "Debezium on PostgreSQL",
    "postgres": "PostgreSQL",
    "kafka": "a Kafka broker",
    "jvm": "Java, and the jars that `make peers` fetches",
    "minio": "MinIO",
    "glue": "moto, which stands in for AWS Glue",
    "ray": "a Ray cluster",
    "schedulers": "Airflow, and the schema of Kubernetes",
    "wheel": "Weir's Python package, built and installed",
}
BY_FIXTURE = {
    "hudi": "spark",
    "referees": "spark",
    "metastore": "hive",
    "minio": "minio",
    "moto": "glue",
    "postgres": "postgres",
    "broker": "kafka",
    "cluster": "ray",
}
# Their modules can't even be imported without the peer.
BY_FOLDER = {TESTS / "glue": "glue", TESTS / "hive": "hive", TESTS / "python": "wheel"}
BY_FOLDER |= {TESTS / "kafka": "kafka"}
ON_THE_JVM = {"spark", "hive", "debezium", "kafka"}


def marked_peers(item):
    return {mark.name for mark in item.iter_markers()} & PEERS.keys()


def _peers_of(fixtures):
    return {BY_FIXTURE[name] for name in fixtures if name in BY_FIXTURE}


def pytest_addoption(parser):
    parser.addoption(
        "--no-peers",
        action="store_true",
        help="only the tests that need no peer; unlike -m 'not peer', it imports none either",
    )


def pytest_configure(config):
    config.addinivalue_line("markers", "peer: needs any of the peers below")
    for name, peer in PEERS.items():
        config.addinivalue_line("markers", f"{name}: needs {peer}")


def pytest_ignore_collect(collection_path, config):
    return True if config.getoption("no_peers") and collection_path in BY_FOLDER else None


def pytest_itemcollected(item):
    peers = marked_peers(item) | _peers_of(item.fixturenames)
    peers |= {peer for folder, peer in BY_FOLDER.items() if folder in item.path.parents}
    peers |= {"jvm"} if peers & ON_THE_JVM else set()
    for name in sorted(peers | {"peer"}) if peers else ():
        item.add_marker(name)


def pytest_collection_modifyitems(config, items):
    if config.getoption("no_peers"):
        config.hook.pytest_deselected(items=[item for item in items if marked_peers(item)])
        items[:] = [item for item in items if not marked_peers(item)]


@pytest.fixture(autouse=True)
def _peers_are_marked(request):
    """Collection does not see a fixture that a test asks for while it runs."""
    yield
    if unmarked := _peers_of(request.fixturenames) - marked_peers(request.node):
        pytest.fail(f"this test needs the marks {sorted(unmarked)}", pytrace=False)
