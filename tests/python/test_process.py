"""The package as a guest in a process: memory, threads, signals and forks."""

import gc
import json
import signal
import subprocess
import sys
import textwrap
import weakref
from contextlib import suppress

import numpy
import pyarrow as pa
import pytest
from pyarrow import parquet

import weir
from tests.python.rows import SHAPE, commits, ids, load, trips
from tests.support import sized_rows
from tests.support.command import ROOT, SOAK

PRELUDE = f"""
import fcntl, json, os, signal, sys, threading, time
sys.path.insert(0, {str(ROOT)!r})
from contextlib import suppress
import pyarrow as pa
import weir
from tests.python.rows import SHAPE, ids, trips
from tests.support.sized_rows import batches

def kib(name):
    words = open("/proc/self/status").read().split()
    return int(words[words.index(name + ":") + 1])
"""


def script(code):
    return [sys.executable, "-c", PRELUDE + textwrap.dedent(code)]


def run(code):
    done = subprocess.run(
        script(code), capture_output=True, text=True, timeout=3000 if SOAK else 200
    )
    assert done.returncode == 0, done.stderr
    return json.loads(done.stdout)


@pytest.mark.disk
@pytest.mark.parametrize("threads", [1, 8])
def test_generators_far_larger_than_the_budget_stay_within_it(threads):
    """One thread loads half of the keys first, so that the upsert also has to look them up."""
    rows = (5_000_000 if SOAK else 400_000) // threads
    grown, spilled = run(f"""
        from concurrent.futures import ThreadPoolExecutor
        import pandas  # pyarrow would import it later.

        def upsert(number):
            if {threads} == 1:
                weir.append("t0", batches({rows} // 2, 1000, version=1), **SHAPE)
            rows = batches({rows}, 1000, batch_bytes=4_000_000 // {threads})
            result = weir.upsert(f"t{{number}}", rows, **SHAPE)
            assert result.inserted + result.updated == {rows}
            return result.spilled_bytes

        weir.configure(memory="256M")
        before = kib("VmRSS")  # So the generators' own memory counts too.
        with ThreadPoolExecutor({threads}) as pool:
            spilled = sum(pool.map(upsert, range({threads})))
        print(json.dumps([(kib("VmHWM") - before) // 1024, spilled]))
    """)
    print(f"grown by {grown} MiB")
    assert (grown <= 256, spilled > 0) == (True, True)
    for number in range(threads):
        total = weir.query("SELECT count(*), sum(version) FROM t", {"t": f"t{number}"})
        assert list(total.to_arrow().to_pylist()[0].values()) == [rows, 0]


def test_a_thread_does_not_wait_for_memory_that_its_own_reads_hold():
    """The other thread keeps the process from standing still, which would end a wait too."""
    weir.append("big", sized_rows.batches(100_000, 1000), **SHAPE)
    assert run("""
        weir.configure(memory="128M")
        def drip():
            while True:
                yield trips([1])
        def keep_busy():
            weir.upsert("other", drip(), dry_run=True, key="id")
        reads = [iter(weir.Table("big").read()) for _ in range(3)]
        first = next(reads[0])
        threading.Thread(target=keep_busy, daemon=True).start()
        time.sleep(1.5)
        print(weir.upsert("t", [next(each)[:1] for each in reads], key="id").input_rows)
    """)


def test_other_threads_run_during_a_call():
    """Only the other thread can give back the lock that the write waits for."""
    load()
    assert run("""
        lock = os.open("t/.hoodie", os.O_RDONLY)
        fcntl.flock(lock, fcntl.LOCK_EX)
        threading.Timer(0.3, os.close, [lock]).start()
        print(weir.upsert("t", trips([500])).inserted)
    """)


ENDLESS = 'weir.query("SELECT max(a.id + b.id) FROM t a JOIN t b ON a.k = b.k", {"t": "big"})'


@pytest.mark.parametrize(
    "call",
    [
        'weir.upsert("t", (trips([n]) for n in range(10**9)))',
        'weir.upsert("t", (time.sleep(600) for _ in "1"))',
        'fcntl.flock(os.open("t/.hoodie", 0), fcntl.LOCK_EX); weir.delete("t", where="TRUE")',
        f"{ENDLESS}.to_arrow()",
        f"with suppress(pa.ArrowInvalid): pa.table({ENDLESS})",
    ],
    ids=["input", "generator", "lock", "query", "foreign"],
)
def test_ctrl_c_ends_a_call(call):
    load()
    weir.append("big", {"id": range(300_000), "k": [1] * 300_000}, key="id")
    assert (
        run(f"""
        signal.signal(signal.SIGINT, signal.default_int_handler)
        threading.Timer(0.7, signal.pthread_kill, [threading.get_ident(), signal.SIGINT]).start()
        try:
            {call}
        except KeyboardInterrupt:
            print(len(ids(weir.Table("t"))))
    """)
        == 100
    )
    assert (len(commits()), weir.Table("t").check().faults) == (1, [])


def test_an_interrupt_that_comes_too_late_names_the_commit():
    def interrupt(progress):
        if progress.tasks_done and len(commits()) == 2:
            signal.default_int_handler(signal.SIGINT, None)

    with pytest.raises(KeyboardInterrupt) as raised:
        load().delete(where="id = 1", progress=interrupt)
    assert commits()[0].instant in raised.value.__notes__[0]


@pytest.mark.usefixtures("s3")
def test_children_that_are_forked_amid_calls_work_and_hold_nobody_up():
    load()
    load("s3://lake/forks")
    assert (
        run("""
        weir.configure(memory="128M")
        def work(number):
            while not done:
                weir.upsert(f"busy{number}", batches(3000, 1000), **SHAPE)
                weir.Table(f"busy{number}").to_arrow()
        done, (hold, release), remote = False, os.pipe(), weir.Table("s3://lake/forks")
        threads = [threading.Thread(target=work, args=[n]) for n in range(3)]
        [thread.start() for thread in threads]
        rows, kept = weir.Table("t").read(), weir.Table("t").to_arrow()
        begun = iter(rows)
        next(begun), remote.info()
        children = []
        for number in range(25):
            time.sleep(0.03)
            if (child := os.fork()) == 0:
                signal.alarm(100)
                try:
                    next(begun)
                except weir.InvalidInputError:
                    del begun, kept
                    weir.upsert(f"child{number}", rows, key="id")
                    fine = ids(weir.Table(f"child{number}")) == ids(remote) == list(range(100))
                    os.read(hold, 1)
                    os._exit(0 if fine else 1)
                os._exit(2)
            children.append(child)
        done = True
        [thread.join() for thread in threads]
        work_again = [weir.delete(f"busy{n}", where="TRUE") for n in range(3)]
        os.write(release, b"x" * len(children))
        print(json.dumps([os.waitpid(child, 0)[1] for child in children]))
    """)
        == [0] * 25
    )


@pytest.mark.parametrize("key", ["id", "missing"])
def test_no_input_is_kept_after_a_call(key):
    arrays = []

    def batches():
        for number in range(3):
            array = numpy.arange(number * 5, number * 5 + 5)
            arrays.append(weakref.ref(array))
            yield pa.record_batch({"id": array})

    with suppress(weir.InvalidInputError):
        weir.upsert("t", batches(), key=key)
    gc.collect()
    assert {array() is None for array in arrays} == {True}


DAEMONS = {
    "writes": 'while True: weir.upsert("t", "rows.parquet"); begun.set()',
    "waits_for_input": 'weir.upsert("t", stalling())',
    "reads": 'while True: sum(1 for _ in weir.Table("t").read()); begun.set()',
    "queries": f"begun.set(); {ENDLESS}.to_arrow()",
    "queries_for_pyarrow": f"begun.set(); pa.table({ENDLESS})",
}


@pytest.mark.parametrize("daemon", DAEMONS)
def test_no_work_is_left_when_python_has_exited(daemon):
    """The process lingers after the libraries' static objects are gone, as on a busy machine."""
    count = 300_000
    load(count=count)
    parquet.write_table(trips(range(count)), "rows.parquet")
    weir.append("big", {"id": range(count), "k": [1] * count}, key="id")
    linger = (
        "import ctypes; libc = ctypes.CDLL(None);"
        "libc.__cxa_atexit(libc.sleep, ctypes.c_void_p(1), None)"
    )
    *python, code = script(f"""
        import numpy, pandas  # pyarrow would import pandas on the daemon thread.
        def stalling():
            for _ in range(3):  # Freeing NumPy's memory needs the GIL.
                yield pa.record_batch({{name: numpy.arange(5) for name in ("id", "part", "fare")}})
            begun.set()
            time.sleep(1000)
        def work():
            {DAEMONS[daemon]}
        begun = threading.Event()
        threading.Thread(target=work, daemon=True).start()
        unread = iter(weir.Table("t").read())
        next(unread)
        assert begun.wait(150)
        time.sleep(0.2)
    """)
    done = subprocess.run([*python, linger + code], capture_output=True, text=True, timeout=200)
    assert (done.returncode, done.stderr) == (0, "")
    assert ids(weir.Table("t")) == list(range(count))
    assert {each.state for each in weir.Table("t").history()} == {"completed"}
