"""Weir and Spark write at the same time, with `--other-writers locked`."""

import itertools
import json
import random
import re
from concurrent.futures import ThreadPoolExecutor, wait

import pytest

from tests.interop.owned import ALL, COW, Owned
from tests.support.command import SOAK, read, run, to_stream, write
from tools.local_flight import wait_until

# Weir's rows may be older than Spark's, and Hudi 0.15 does not record what then happens.
LOCKED = ["--other-writers", "locked", "--set=hoodie.record.merge.mode=EVENT_TIME_ORDERING"]
before_1_1 = pytest.mark.parametrize("release", ["0.15.0", "1.0.2"] if SOAK else ["1.0.2"])


def shared_table(hudi, table, table_type):
    """Also returns the options that Weir's refusal asks Spark to have."""
    payload = "org.apache.hudi.common.model.DefaultHoodieRecordPayload"
    owned = Owned(hudi, table, table_type, {"hoodie.datasource.write.payload.class": payload})
    refusal = run("upsert", table, "-", stdin=to_stream(owned.rows({0: 1})))
    assert refusal.returncode == 2
    for_spark = refusal.stderr.decode().partition("The table remembers")[0]
    options = owned.options | dict(re.findall(r"(hoodie\.[\w.]+)=([\w.]+)", for_spark))
    # As patient as by default, but quicker to see that the lock is free.
    options["hoodie.write.lock.client.wait_time_ms_between_retry"] = "100"
    options["hoodie.write.lock.client.num_retries"] = "2500"
    owned.spark_upserts(range(12, 100), options)
    return owned, options


@pytest.mark.parametrize(("release", "table_type"), ALL if SOAK else ALL[-2:-1])
def test_both_write_at_once(hudi, release, table_type, table):
    owned, options = shared_table(hudi, table, table_type)
    seed = random.randrange(1 << 30)
    print("seed", seed)
    pauses, clock, acknowledged = random.Random(seed), itertools.count(10), []
    overlaps = 0

    def changes(own):
        """No later write has the id `own`, and so none can hide its loss."""
        return dict.fromkeys([own, own % 3], next(clock))

    def spark_writes():
        for own in range(10, 10 + (30 if SOAK else 4)):
            for attempt in itertools.count():
                try:
                    hudi.write_on_defaults(table, owned.rows(values := changes(own)), options)
                    break
                except RuntimeError as error:
                    if "HoodieWriteConflictException" not in str(error) or attempt == 50:
                        raise
            acknowledged.append(values)

    def is_spark_writing():
        pending = {path.name[:17] for path in owned.instants("*commit.requested")}
        beating = {path.name for path in (table / ".hoodie/.heartbeat").glob("[0-9]*")}
        return pending & beating - {path.name[:17] for path in owned.instants("*commit")}

    with ThreadPoolExecutor(1) as pool:
        spark = pool.submit(spark_writes)
        for own in range(50, 50 + (30 if SOAK else 8)):
            # Half of the writes begin within one of Spark's for certain, and half at any moment.
            if own % 2 == 0:
                wait_until(lambda: is_spark_writing() or spark.done(), 300)
                overlaps += not spark.done()
            else:
                wait([spark], timeout=pauses.uniform(0, 12 if SOAK else 3))
            write("upsert", table, owned.rows(values := changes(own)), *LOCKED)
            acknowledged.append(values)
        spark.result()
    for values in acknowledged:
        owned.model |= {key: max(ts, owned.model[key]) for key, ts in values.items()}
    owned.assert_agree()
    assert overlaps > 0, "no write began during one of Spark's"


@before_1_1
def test_a_write_that_spark_has_not_shown_yet(hudi, release, table, tmp_path):
    owned, options = shared_table(hudi, table, COW)

    def race(ts, wait_ms):
        """Weir writes id 3 while Spark, with an older instant, prepares id 6 for the same file."""
        gate = tmp_path / str(ts)
        gate.mkdir()
        flags = [*LOCKED, f"--set=weir.spark.start.wait_ms={wait_ms}"]
        with ThreadPoolExecutor(2) as pool:
            spark = pool.submit(hudi.write_on_defaults, table, owned.rows({6: ts}), options, gate)
            try:
                wait_until(lambda: (gate / "reached").exists() or spark.done())
                assert not spark.done(), spark.result()
                files = len(owned.data_files())
                ours = pool.submit(write, "upsert", table, owned.rows({3: ts}), *flags)
                wait_until(lambda: len(owned.data_files()) > files or ours.done())
                wait([ours], timeout=None if wait_ms == 0 else 0.2)
            finally:
                (gate / "open").touch()
            ours.result()
            owned.model[3] = ts
            return spark.exception()

    if failure := race(10, wait_ms=10_000):
        assert "HoodieWriteConflictException" in str(failure)
    else:
        owned.model[6] = 10
    owned.assert_agree()

    # Without the wait, Spark loses its write unawares, and only `weir check` can tell.
    assert race(20, wait_ms=0) is None
    assert read(table, "--where", "id = 6")["ts"].to_pylist() == [owned.model[6]]
    faults = json.loads(run("check", table, "--json").stdout)["faults"]
    assert [fault["kind"] for fault in faults] == ["hidden"]
