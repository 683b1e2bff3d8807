"""A Ray cluster of two nodes, all on loopback."""

import contextlib
import os
import select
import socket
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path
from unittest import mock

# Ray reads these when it is imported. The first keeps it from looking for this machine's address.
assert "ray" not in sys.modules, "import this module before Ray"
os.environ |= {"RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0", "RAY_USAGE_STATS_ENABLED": "0"}
os.environ["RAY_USAGE_STATS_REPORT_URL"] = ""  # Otherwise it reports that statistics are off.


def descendants(pid: int) -> list[int]:
    found = []
    for children in Path(f"/proc/{pid}/task").glob("*/children"):
        with contextlib.suppress(OSError):
            for child in map(int, children.read_text().split()):
                found += [child, *descendants(child)]
    return found


@contextlib.contextmanager
def run_cluster() -> Iterator[list[int]]:
    """Connects this process to it, and yields the ids of the processes that it has started."""
    import ray
    from ray.cluster_utils import Cluster

    # Its sockets need a short path.
    with (
        tempfile.TemporaryDirectory(prefix="ray") as home,
        socket.create_server(("127.0.0.1", 0)) as proxy,
    ):
        # Without this file, Ray asks each cloud's metadata service where it is, statistics or not.
        Path(home, "ray_bootstrap_config.yaml").write_text("provider: {type: local}")
        trap = f"http://127.0.0.1:{proxy.getsockname()[1]}"
        settings = {"HOME": home, "http_proxy": trap, "https_proxy": trap, "no_proxy": "127.0.0.1"}
        node = {"node_ip_address": "127.0.0.1", "num_cpus": 1, "object_store_memory": 500 << 20}
        cluster = Cluster()
        try:
            with mock.patch.dict(os.environ, settings | {"RAY_TMPDIR": home}):
                cluster.add_node(**node, include_dashboard=False)
                cluster.add_node(**node)
                ray.init(cluster.address, _node_ip_address="127.0.0.1", log_to_driver=False)
            ray.data.DataContext.get_current().enable_progress_bars = False
            nodes = cluster.list_all_nodes()
            yield [
                one.process.pid for n in nodes for kind in n.all_processes.values() for one in kind
            ]
        finally:
            ray.shutdown()
            cluster.shutdown()
        if select.select([proxy], [], [], 0)[0]:
            with proxy.accept()[0] as caller:
                raise RuntimeError(f"Ray has tried to reach another host: {caller.recv(300)!r}")
