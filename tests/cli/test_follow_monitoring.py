"""The log and the metrics of `ingest --follow` and `view refresh --follow`."""

import contextlib
import json
import math
import os
import signal
import socket
import subprocess
import time
import urllib.request
from pathlib import Path

import pytest

from tests.support.command import IMPATIENT, WEIR, holding_the_lock, run, weir
from tools.local_flight import parse_metrics

LISTEN = "--metrics-listen=127.0.0.1:0"
HOUR = 3600


class Follower:
    def __init__(self, process):
        self.process = process
        self.started = self.next_event("started")

    def next_event(self, wanted):
        """Every line on the way must be an event too."""
        for line in self.process.stderr:
            event = json.loads(line)
            assert list(event)[:3] == ["time", "level", "event"]
            if event["event"] == wanted:
                return event
        pytest.fail(f"it ended without the event {wanted}")

    def metrics(self):
        with urllib.request.urlopen(self.started["metrics"]) as answer:
            return parse_metrics(answer.read().decode())

    def metrics_once(self, is_so):
        deadline = time.monotonic() + 60
        while not is_so(metrics := self.metrics()):
            assert time.monotonic() < deadline, metrics
            time.sleep(0.05)
        return metrics


@contextlib.contextmanager
def following(*arguments):
    command = [WEIR, *arguments, "--follow", LISTEN]
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.DEVNULL, "stderr": subprocess.PIPE}
    with subprocess.Popen(command, **pipes) as process:
        try:
            follower = Follower(process)
            yield follower
            process.terminate()
            follower.next_event("stopped")
            assert process.wait() == 0
        finally:
            process.kill()


def arrive(name, text, age=0):
    Path("in/.new").write_text(text)
    os.utime("in/.new", (time.time() - age,) * 2)
    Path("in/.new").rename(f"in/{name}")


def test_an_ingest_of_a_folder():
    Path("in").mkdir()
    arrive("1.csv", "id,v\n1,a\n2,a\n", age=HOUR)
    with following("ingest", "t", "in", "--key=id", "--commit-every=1h", "--profile") as ingest:
        commit = ingest.next_event("commit")
        assert (commit["inserted"], commit["input_files"]) == (2, 1)
        assert HOUR <= commit["lag_seconds"] < 2 * HOUR
        assert "lookup" in [stage["name"] for stage in commit["profile"]]
        caught_up = ingest.metrics_once(lambda now: now["weir_lag_bytes"] == 0)
        assert caught_up["weir_lag_seconds"] == 0
        assert caught_up["weir_commits_total"] == 1
        assert caught_up['weir_commit_rows_total{outcome="inserted"}'] == 2
        assert caught_up['weir_stage_seconds_total{stage="write"}'] > 0
        assert caught_up["weir_memory_resident_bytes"] > 0

        # It waits for the next commit. However old the file is, it has only just come.
        arrive("2.csv", "id,v\n1,b\n", age=HOUR)
        behind = ingest.metrics_once(lambda now: now["weir_lag_bytes"] == 9)
        assert 0 < behind["weir_lag_seconds"] < HOUR
        ingest.metrics_once(lambda now: now["weir_lag_seconds"] > behind["weir_lag_seconds"])


def test_an_ingest_of_a_pipe():
    with following("ingest", "t", "-", "--key=id", "--commit-every=1h") as ingest:
        assert ingest.metrics()["weir_lag_seconds"] == 0
        ingest.process.stdin.write(b'{"id": 1}\n')
        ingest.process.stdin.flush()
        ingest.metrics_once(lambda now: now["weir_lag_bytes"] == 10 and now["weir_lag_seconds"] > 0)
    assert weir("read", "t") == b"id\n1\n"


def test_input_without_a_whole_row_is_no_lag():
    Path("in").mkdir()
    arrive("1.csv", "id,v\n", age=HOUR)
    for source in ("in", "-"):
        with following("ingest", "t", source, "--key=id", "--commit-every=50ms") as ingest:
            ingest.process.stdin.write(b"id,v\n")
            ingest.process.stdin.flush()
            time.sleep(0.5)  # So that the lag of 0 is not just that of the start.
            ingest.metrics_once(lambda now: now["weir_lag_seconds"] == now["weir_lag_bytes"] == 0)


def test_an_ingest_that_is_stopped_with_files_to_go_does_not_pass_for_done():
    Path("in").mkdir()
    for number in range(300):
        arrive(f"{number}.csv", f"id\n{number}\n")
    command = [WEIR, "ingest", "t", "in", "--key=id"]
    with subprocess.Popen([*command, "--commit-every=1h,1B"], stdout=subprocess.PIPE) as ingest:
        ingest.stdout.readline()
        ingest.terminate()
        ingest.communicate()
    assert ingest.returncode == -signal.SIGTERM
    weir(*command[1:])
    assert len(weir("read", "t").splitlines()) == 301


def test_a_refresh_that_keeps_losing_says_so():
    weir("upsert", "t", "-", "--key=id", stdin=b"id\n1\n")
    weir("view", "create", "v", "--table=t=t", "--sql=SELECT id FROM t")
    weir("upsert", "t", "-", stdin=b"id\n2\n")
    with holding_the_lock("v"), following("view", "refresh", "v", IMPATIENT) as refresh:
        assert "holds the lock" in refresh.next_event("conflict")["message"]


def test_a_view_that_falls_behind():
    weir("upsert", "t", "-", "--key=id", stdin=b"id\n1\n")
    weir("view", "create", "v", "--table=t=t", "--sql=SELECT id FROM t")
    weir("upsert", "t", "-", stdin=b"id\n2\n")
    with following("view", "refresh", "v", "--every=1h") as refresh:
        commit = refresh.next_event("commit")
        assert (commit["inserted"], commit["deleted"], commit["rebuilt"]) == (1, 0, False)
        assert commit["lag_seconds"] > 0
        now = refresh.metrics()
        assert (now["weir_lag_commits"], now["weir_lag_seconds"]) == (0, 0)

        before = time.time()
        for row in (b"3", b"4"):
            weir("upsert", "t", "-", stdin=b"id\n" + row)
        behind = refresh.metrics_once(lambda now: now["weir_lag_commits"] == 2)
        assert 0 < behind["weir_lag_seconds"] <= time.time() - before + 0.01
        (source,) = json.loads(weir("view", "show", "v", "--json"))["sources"]
        assert source["seconds_behind"] >= behind["weir_lag_seconds"]

        Path("t").rename("moved")
        refresh.metrics_once(lambda now: math.isnan(now["weir_lag_seconds"]))


def events_of(done):
    return [json.loads(line) for line in done.stderr.splitlines()]


def test_a_failure_is_the_last_event_and_quiet_keeps_it():
    weir("upsert", "t", "-", "--key=id", stdin=b"id\n1\n")
    done = run(
        "ingest", "t", "-", "--follow", "--quiet", f"--spill-dir={Path.cwd()}", stdin=b"id\nx\n"
    )
    (event,) = events_of(done)
    assert (event["event"], event["level"], event["exit_code"]) == ("failed", "warning", 2)
    assert done.returncode == 2
    assert "line 2" in event["message"]
    early = run("ingest", "t", "-", "--follow", "--memory=1M")
    assert [event["event"] for event in events_of(early)] == ["failed"]


def test_an_address_that_cannot_be_had_commits_nothing():
    with socket.create_server(("127.0.0.1", 0)) as taken:
        listen = f"--metrics-listen=127.0.0.1:{taken.getsockname()[1]}"
        done = run("ingest", "t", "-", "--key=id", "--follow", listen, stdin=b"id\n1\n")
    assert done.returncode == 1
    assert "cannot listen" in events_of(done)[-1]["message"]
    assert not Path("t").exists()
    assert b"--follow" in run("ingest", "t", "-", LISTEN).stderr
