"""Syncs 2,000 partitions to a real metastore, with Weir and with Hudi's HiveSyncTool."""

import contextlib
import os
import re
import shutil
import subprocess
from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

from bench.race import Timings
from tools import local_hive, thrift_proxy
from tools.thrift_wire import Client, Short

PARTITIONS = 2000
SMALL = 10
STEPS = ["add", "nothing new", "add 10", "touch", "move", "drop"]
WARM = "hudi, warm"  # In a JVM that stays. It sits out the long steps, where that matters little.
ALONE = "weir, URL alone"  # It reads through HiveServer2 too, as Hudi's tool cannot.
FULL_STEPS = ("move", "drop")
SYNC = "hoodie.datasource.hive_sync."
STORAGE, LOCATION, SKEW = 6, 2, 11  # Fields of Hive's structs.


def _write(table: Path, parts: range) -> None:
    command = [os.environ["WEIR"], "upsert", str(table), "-", "--key", "id", "--partition-by", "p"]
    command += ["--table-type", "cow", "--services", "off", f"--set={SYNC}enable=false", "-q"]
    rows = "id,p\n" + "".join(f"1,v{n}\n" for n in parts)
    subprocess.run(command, input=rows, text=True, check=True)


@contextlib.contextmanager
def _run_hudi(folder: Path) -> Iterator["subprocess.Popen[str]"]:
    """`folder` has the compiled launcher."""
    jars = local_hive.class_path(folder, local_hive.HUDI_JAR, local_hive.SPARK_JARS / "*")
    with (
        (folder / "hudi.log").open("a") as log,
        subprocess.Popen(
            [*local_hive.JAVA, *jars, "HudiSync"],
            cwd=folder,
            env=local_hive.JAVA_ENVIRONMENT,
            text=True,
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=log,
        ) as process,
    ):
        yield process


def _ask(hudi: "subprocess.Popen[str]", options: list[str]) -> bool:
    assert hudi.stdout is not None
    print(*options, sep="\t", file=hudi.stdin, flush=True)
    return hudi.stdout.readline() == "done\n"


@dataclass
class Servers:
    hive: Client  # Not delayed.
    warm_hudi: "subprocess.Popen[str]"
    options: list[str]  # Those that say where to sync to. Both tools take them.


class Contest:
    """Each tool has a database of its own, for the same table."""

    def __init__(self, table: Path, servers: Servers) -> None:
        self.table, self.servers = table, servers
        alone = [ALONE] if f"{SYNC}mode=jdbc" in servers.options else []
        self.results = {tool: Timings() for tool in ("hudi", WARM, "weir", *alone)}

    def database(self, tool: str) -> str:
        return re.sub(r"\W+", "_", f"{tool} {self.table.name}").lower()

    def sync(self, tool: str, step: str) -> bool:
        options = [*self.servers.options, f"{SYNC}database={self.database(tool)}", f"{SYNC}table=t"]
        options += [f"hoodie.meta.sync.touch.partitions.enabled={step == 'touch'}".lower()]
        if tool == ALONE:
            options += [f"{SYNC}metastore.uris="]
        if tool in ("weir", ALONE):
            command = [os.environ["WEIR"], "sync", str(self.table), "-q"]
            command += [f"--set={option}" for option in options]
            command += ["--full"] if step in FULL_STEPS else []
            password = {"WEIR_HIVE_PASSWORD": local_hive.PASSWORD}
            return subprocess.run(command, env=os.environ | password).returncode == 0
        options += [f"hoodie.datasource.meta.sync.base.path=file:{self.table}"]
        options += [f"{SYNC}partition_fields=p", f"{SYNC}password={local_hive.PASSWORD}"]
        options += [f"hoodie.meta.sync.incremental={step not in FULL_STEPS}"]
        if tool == WARM:
            return _ask(self.servers.warm_hudi, options)
        with _run_hudi(self.table.parent) as hudi:
            return _ask(hudi, options)

    def partitions(self, tool: str) -> Any:
        return self.servers.hive.call("get_partitions", self.database(tool), "t", Short(-1))

    def run(self, step: str, expected: range) -> None:
        wanted = {f"file:{self.table}/p=v{n}" for n in expected}
        for tool, timings in self.results.items():
            if tool == WARM and step not in STEPS[:3]:
                continue
            is_done = timings.time(step, partial(self.sync, tool, step))
            if is_done and {part[STORAGE][LOCATION] for part in self.partitions(tool)} == wanted:
                continue
            if tool in ("weir", ALONE):
                raise AssertionError(f"Weir failed the step {step}")
            del timings.samples[step]

    def misplace(self, tool: str) -> None:
        partitions = self.partitions(tool)
        for partition in partitions:
            partition[STORAGE][LOCATION] += "_old"
            del partition[STORAGE][SKEW]
        self.servers.hive.call("alter_partitions", self.database(tool), "t", partitions)

    def run_all(self, count: int) -> dict[str, Timings]:
        everything = range(count + SMALL)
        _write(self.table, range(count))
        self.run("add", range(count))
        self.run("nothing new", range(count))
        _write(self.table, range(count, count + SMALL))
        self.run("add 10", everything)
        _write(self.table, range(count))
        self.run("touch", everything)
        for tool in self.results.keys() - {WARM}:
            self.misplace(tool)
        self.run("move", everything)
        for n in range(count):
            shutil.rmtree(self.table / f"p=v{n}")
        self.run("drop", range(count, count + SMALL))
        return self.results


@contextlib.contextmanager
def _run_servers(folder: Path, mode: str, delay: int) -> Iterator[Servers]:
    with contextlib.ExitStack() as stack:

        def delayed(port: int) -> int:
            proxy = thrift_proxy.run_proxy(port, delay / 1000)
            return stack.enter_context(proxy).port if delay else port

        metastore = stack.enter_context(local_hive.run_metastore(folder))
        options = [f"{SYNC}mode={mode}"]
        options += [f"{SYNC}metastore.uris=thrift://127.0.0.1:{delayed(metastore)}"]
        if mode == "jdbc":
            (folder / "sql").mkdir()
            server = stack.enter_context(local_hive.run_sql_server(folder / "sql", metastore))
            options += [f"{SYNC}jdbcurl=jdbc:hive2://127.0.0.1:{delayed(server.sasl_port)}"]
        source = Path(shutil.copy(local_hive.LAUNCHERS / "HudiSync.java", folder))
        local_hive.compile_java(source, [local_hive.HUDI_JAR, local_hive.SPARK_JARS / "*"])
        hive = stack.enter_context(contextlib.closing(Client(metastore)))
        yield Servers(hive, stack.enter_context(_run_hudi(folder)), options)


def race_syncs(
    scratch: Path, modes: list[str], delays: list[int]
) -> Iterator[tuple[str, dict[str, Timings]]]:
    """A step that Hudi's tool fails has no time. The delays are in milliseconds."""
    for mode in modes:
        for delay in delays:
            folder = scratch / f"{mode}{delay}"
            folder.mkdir()
            with _run_servers(folder, mode, delay) as servers:
                Contest(folder / "warm_up", servers).run_all(PARTITIONS // 20)
                results = Contest(folder / "t", servers).run_all(PARTITIONS)
                yield f"{mode}, {delay} ms a call", results
