"""Which tests are slow, which share a worker, and which go first."""

import itertools

import pytest

from tests.interop.judges import NEWEST
from tests.support.peers import marked_peers

# The groups that take longest. The many short ones follow, so that the workers end together.
# Ray is the last of these, since its cluster keeps a core a little busy until its worker ends.
FIRST = [
    *("spark-newest", "hive", "spark-older", "kafka", "cli-test_memory", "views-test_random"),
    *("cli-test_damage_sweep", "flight-test_pressure", "cli-test_filters", "cli-test_crashes"),
    *(
        "manual-test_examples",
        "postgres-test_kills",
        "cli-test_mirror",
        "cli-test_rivals",
        "python-test_process",
    ),
    *(
        "cli-test_costs",
        "cli-test_s3",
        "cli-test_memory_extremes",
        "views-test_life",
        "python-test_install",
    ),
    *("interop-test_sample_tables", "cli-test_debezium", "views-test_sizes", "ray"),
]


def pytest_configure(config):
    config.addinivalue_line("markers", "slow: exhaustive or big, and so no part of `make check`")
    config.addinivalue_line("markers", "sampled(count): all but so many of its cases are slow")


def _mark_the_unsampled(items):
    """The cases that stay quick need no peer, and are spread from the first to the last."""
    sampled = [item for item in items if item.get_closest_marker("sampled")]
    for _, of_one_test in itertools.groupby(sampled, lambda item: item.function):
        cases = [case for case in of_one_test if not marked_peers(case)]
        for place, case in enumerate(cases):
            (count,) = case.get_closest_marker("sampled").args
            if place not in {n * (len(cases) - 1) // max(count - 1, 1) for n in range(count)}:
                case.add_marker("slow")


def _group_of(item):
    """Tests that share servers or tables go to the same worker, so that those are made once."""
    peers = marked_peers(item)
    for shared in ("hive", "ray", "glue", "kafka"):
        if shared in peers:
            return shared
    if "spark" in peers:
        release = item.callspec.params.get("release") if hasattr(item, "callspec") else None
        return "spark-newest" if release in (None, NEWEST) else "spark-older"
    return f"{item.path.parent.name}-{item.path.stem}"


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    _mark_the_unsampled(items)
    groups = {}
    for item in items:
        group = _group_of(item)
        item.add_marker(pytest.mark.xdist_group(group))
        groups.setdefault(group, []).append(item)
    rest = sorted(groups.keys() - FIRST, key=lambda group: (-len(groups[group]), group))
    items[:] = [item for group in FIRST + rest for item in groups.get(group, [])]
