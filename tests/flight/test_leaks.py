"""What the server keeps from the network, and from its clients."""

import contextlib
import ctypes
import json
import shutil
import threading
from pathlib import Path

import pyarrow as pa
import pytest

from tests.flight.clients import get, load, put, trips
from tests.support.command import files_under, run, weir, write


@pytest.mark.parametrize(
    ("flags", "words"), [([], "--allow-clear-tokens"), (["--allow-clear-tokens"], "no folder")]
)
@pytest.mark.usefixtures("lake")
def test_tokens_from_other_machines_need_tls_or_a_flag(flags, words):
    """The missing root keeps the server from listening, whatever the guard says."""
    Path("tokens").write_text("read reader-0123456789")
    done = run("serve", "missing", "--listen=0.0.0.0:0", "--tokens=tokens", *flags)
    assert (done.returncode, words in done.stderr.decode()) == (2, True), done.stderr


def test_the_root_may_be_a_file_uri(serve, lake):
    load()
    assert get(serve(root=f"file:{lake}").client, table="t").num_rows == 100


def test_clients_see_paths_from_the_root_and_the_log_has_them_whole(serve, lake, tmp_path):
    # The usual spill folder is above all of these paths, and is concealed too.
    (tmp_path / "spill").mkdir()
    server = serve(f"--spill-dir={tmp_path / 'spill'}")
    load("db/t")
    load(tmp_path / "outside")
    weir("view", "create", "v", "--sql=SELECT id FROM t", "--table=t=../outside")
    damaged = next(Path("db/t").rglob("*.parquet"))
    damaged.write_bytes(b"damaged")
    told = [json.dumps(server.act("check", table="db/t"))]
    for call in (
        lambda: get(server.client, table="db/t"),
        lambda: get(server.client, sql="SELECT max(id) FROM db.t"),
        lambda: get(server.client, table="missing"),
        lambda: server.act("refresh", table="v", rebuild=True),
    ):
        with pytest.raises((pa.ArrowException, OSError)) as failure:
            call()
        told.append(str(failure.value))
    assert [text for text in told if str(tmp_path) in text] == []
    assert str(damaged) in told[1]
    assert str(lake / damaged) in json.dumps(server.events())


def test_a_purge_neither_opens_nor_names_a_view_outside_the_root(server, tmp_path):
    load()
    outside = tmp_path / "hidden" / "v"
    weir("view", "create", outside, "--sql=SELECT id FROM t", "--table=t=t")
    [obstacle] = server.act("purge", table="t", yes=True)["obstacles"]
    assert ("is outside" in obstacle, "hidden" in obstacle) == (True, False), obstacle


@contextlib.contextmanager
def swapping(left, right):
    """Exchanges two names over and over, so that neither is ever missing."""
    here, exchange = -100, 2
    rename, done = ctypes.CDLL(None).renameat2, threading.Event()

    def swap():
        while not done.is_set():
            for _ in range(2):
                rename(here, bytes(left), here, bytes(right), exchange)

    thread = threading.Thread(target=swap)
    thread.start()
    try:
        yield
    finally:
        done.set()
        thread.join()


@pytest.mark.slow
def test_a_folder_that_is_swapped_for_a_link_leads_nowhere(server, tmp_path):
    """The two folders have files of the same names, with other rows."""
    write("upsert", "t", trips([5], fare=1), "--key=id", "--partition-by=part")
    write("upsert", tmp_path / "other", trips([5], fare=100), "--key=id", "--partition-by=part")
    inside, outside = Path("t/part=0"), tmp_path / "outside"
    shutil.copytree(inside, outside)
    shutil.copy(next(tmp_path.glob("other/*/*.parquet")), next(outside.glob("*.parquet")))
    Path(".link").symlink_to(outside)
    before, fares = files_under(outside), set()
    with swapping(inside, Path(".link")):
        for attempt in range(200):
            with contextlib.suppress(pa.ArrowException, OSError):
                fares.update(get(server.client, table="t")["fare"].to_pylist())
                if attempt > 150:
                    put(server.client, trips([5], fare=1), table="t", services=False)
    assert (fares - {5}, files_under(outside)) == (set(), before)
    assert get(server.client, table="t", read_optimized=True)["fare"].to_pylist() == [5]
