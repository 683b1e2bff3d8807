"""Weir and its peers, each doing the steps of the workload in its own best way."""

import json
import os
import subprocess
from abc import ABC, abstractmethod
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import duckdb
import pyarrow as pa
import pyarrow.parquet as pq

from bench.workload import COLUMNS
from tools import hudi_spark

# A folder, or the URI of one in a store.
Place = Path | str

BUCKETS = 2
BARELY_SHRINKING = ["_hoodie_record_key", "id", "lat", "lon", "started"]
RARELY_REPEATING = {
    "_hoodie_commit_seqno",
    "_hoodie_record_key",
    "id",
    "rider",
    "lat",
    "lon",
    "started",
}


def run_weir(*arguments: object) -> bytes:
    return subprocess.check_output([os.environ["WEIR"], *map(str, arguments)])


@dataclass(frozen=True)
class Setup:
    layout: str  # mor, buckets or cow
    threads: int
    scratch: Path
    memory: str = "unlimited"  # Only for Weir.
    has_upkeep: bool = False  # Whether the engine compacts and cleans on the way.

    @property
    def has_logs(self) -> bool:
        return self.layout != "cow"


def peak_resident_bytes(pid: int) -> int:
    words = Path(f"/proc/{pid}/status").read_text().split()
    return int(words[words.index("VmHWM:") + 1]) * 1024


class Engine(ABC):
    # Whether it is timed inside a process that has already run the workload at a small size.
    warm = True

    def __init__(self, setup: Setup) -> None:
        self.setup = setup

    @abstractmethod
    def load(self, table: Place, source: Path) -> None: ...

    @abstractmethod
    def upsert(self, table: Place, source: Path) -> None: ...

    @abstractmethod
    def delete(self, table: Place, source: Path) -> None: ...

    @abstractmethod
    def scan(self, table: Place) -> Any:
        """Reads all data columns."""

    def compact(self, table: Place) -> None:
        """Only for the layouts that have logs."""
        raise NotImplementedError

    def keep_up(self, table: Place) -> None:  # noqa: B027
        """What its manual asks a user to run now and then, where writes do not see to that."""

    def rows(self, table: Place, scanned: Any) -> Any:
        """The table as something that DuckDB can check."""
        return scanned

    def peak_bytes(self) -> int:
        return peak_resident_bytes(os.getpid())


class Weir(Engine):
    warm = False
    peak = 0

    def __init__(self, setup: Setup, program: str | None = None) -> None:
        super().__init__(setup)
        self.program = program or os.environ["WEIR"]
        self.services = [] if setup.has_upkeep else ["--services", "off"]

    def _command(self, *arguments: object) -> list[str]:
        common: list[object] = ["--memory", self.setup.memory, "--json", "-q"]
        if self.setup.threads < len(os.sched_getaffinity(0)):
            common += ["--threads", self.setup.threads]
        return [self.program, *map(str, (*arguments, *common))]

    def _note(self, report: bytes) -> None:
        self.peak = max(self.peak, json.loads(report)["peak_memory_bytes"])

    def _write(self, *arguments: object) -> None:
        self._note(subprocess.check_output(self._command(*arguments)))

    def load(self, table: Place, source: Path) -> None:
        shape = ["--key", "id", "--ordering-by", "ts", "--partition-by", "city"]
        shape += {
            "mor": [],
            "buckets": ["--buckets", str(BUCKETS)],
            "cow": ["--table-type", "cow"],
        }[self.setup.layout]
        self._write("append", table, source, *shape)

    def upsert(self, table: Place, source: Path) -> None:
        self._write("upsert", table, source, *self.services)

    def delete(self, table: Place, source: Path) -> None:
        self._write("delete", table, source, *self.services)

    def compact(self, table: Place) -> None:
        self._write("compact", table)

    def scan(self, table: Place, *flags: str) -> Any:
        command = self._command("read", table, "--format", "arrow", *flags)
        with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE) as weir:
            rows = pa.ipc.open_stream(weir.stdout).read_all()
            self._note(weir.communicate()[1])
        return rows

    def decode(self, table: Place) -> int:
        """Reads all data columns and drops them. Returns the number of rows."""
        command = self._command("read", table, "--format", "arrow", "-o", os.devnull)
        return int(json.loads(subprocess.check_output(command))["rows"])

    def base_files(self, table: Path) -> list[Path]:
        slices = json.loads(subprocess.check_output(self._command("files", table)))
        return [table / one["base"]["path"] for one in slices]

    def peak_bytes(self) -> int:
        return self.peak


class WeirInProcess(Weir):
    """The Python package, in a process that stays, as the peers are. Only for merge-on-read."""

    warm = True

    def __init__(self, setup: Setup) -> None:
        super().__init__(setup)
        import weir

        self.weir = weir

    def load(self, table: Place, source: Path) -> None:
        self.weir.append(table, source, key="id", ordering_by="ts", partition_by="city")

    def compact(self, table: Place) -> None:
        self.weir.Table(table).compact()

    def upsert(self, table: Place, source: Path) -> None:
        self.weir.upsert(table, source, services=self.setup.has_upkeep)

    def delete(self, table: Place, source: Path) -> None:
        self.weir.delete(table, source, services=self.setup.has_upkeep)

    def scan(self, table: Place, *flags: str) -> Any:
        return self.weir.Table(table).to_arrow()

    def peak_bytes(self) -> int:
        return peak_resident_bytes(os.getpid())


class SparkHudi(Engine):
    def __init__(self, setup: Setup) -> None:
        super().__init__(setup)
        self.spark = hudi_spark.start_session(
            "1.2.0", setup.scratch, setup.threads, heap="4g", is_racing=True
        )
        table_type = "COPY_ON_WRITE" if setup.layout == "cow" else "MERGE_ON_READ"
        self.options = hudi_spark.QUIET_WRITER | {
            "hoodie.table.name": "trips",
            "hoodie.datasource.write.table.type": table_type,
            "hoodie.datasource.write.recordkey.field": "id",
            "hoodie.datasource.write.partitionpath.field": "city",
            "hoodie.datasource.write.hive_style_partitioning": "true",
            "hoodie.table.ordering.fields": "ts",
            "hoodie.parquet.compression.codec": "snappy",
            "hoodie.compact.inline": "false",
            "hoodie.clean.automatic": "false",
            "hoodie.index.type": "SIMPLE",
        }
        if setup.layout == "buckets":
            self.options["hoodie.index.type"] = "BUCKET"
            self.options["hoodie.bucket.index.num.buckets"] = str(BUCKETS)

    def _write(self, table: Place, source: Path, operation: str) -> None:
        writer = self.spark.read.parquet(str(source)).write.format("hudi").options(**self.options)
        writer.option("hoodie.datasource.write.operation", operation).mode("append").save(
            str(table)
        )

    def load(self, table: Place, source: Path) -> None:
        self._write(table, source, "bulk_insert")

    def upsert(self, table: Place, source: Path) -> None:
        self._write(table, source, "upsert")

    def delete(self, table: Place, source: Path) -> None:
        self._write(table, source, "delete")

    def compact(self, table: Place) -> None:
        options = ",".join(f"{key}={value}" for key, value in self.options.items())
        call = f"CALL run_compaction(op => 'run', path => '{table}', options => '{options}')"
        if not self.spark.sql(call).collect():
            raise AssertionError("Spark has compacted nothing")

    def scan(self, table: Place) -> Any:
        # Spark decodes every row but is spared turning them into Arrow.
        frame = self.spark.read.format("hudi").load(str(table)).select(*COLUMNS.split(", "))
        frame.write.format("noop").mode("overwrite").save()
        return frame

    def rows(self, table: Place, scanned: Any) -> Any:
        copy = self.setup.scratch / "spark_rows"
        scanned.write.mode("overwrite").parquet(str(copy))
        return duckdb.read_parquet(str(copy / "*.parquet"))

    def peak_bytes(self) -> int:
        return peak_resident_bytes(self.spark._jvm.ProcessHandle.current().pid())


class DeltaRs(Engine):
    MATCH = "t.id = s.id AND t.city = s.city"

    def __init__(self, setup: Setup) -> None:
        super().__init__(setup)
        os.environ["TOKIO_WORKER_THREADS"] = str(setup.threads)
        import deltalake

        self.delta = deltalake

    def _merge(self, table: Place, source: Path) -> Any:
        return self.delta.DeltaTable(table).merge(
            pq.read_table(source), self.MATCH, source_alias="s", target_alias="t"
        )

    def load(self, table: Place, source: Path) -> None:
        self.delta.write_deltalake(table, pq.read_table(source), partition_by=["city"])

    def upsert(self, table: Place, source: Path) -> None:
        merge = self._merge(table, source).when_matched_update_all("s.ts >= t.ts")
        merge.when_not_matched_insert_all().execute()

    def delete(self, table: Place, source: Path) -> None:
        self._merge(table, source).when_matched_delete("s.ts >= t.ts").execute()

    def scan(self, table: Place) -> Any:
        return self.delta.DeltaTable(table).to_pyarrow_table()


def scan_with_hudi_rs(table: Place) -> Any:
    from hudi import HudiReadOptions, HudiTableBuilder

    options = HudiReadOptions(projection=COLUMNS.split(", "))
    return pa.Table.from_batches(HudiTableBuilder.from_base_uri(str(table)).build().read(options))


def decode_with_arrow(files: list[Path], threads: int) -> int:
    """A file to a thread, streamed. A scanner or `read_table` is no quicker."""

    def count(path: Path) -> int:
        batches = pq.ParquetFile(path).iter_batches(columns=COLUMNS.split(", "), use_threads=False)
        return sum(batch.num_rows for batch in batches)

    with ThreadPoolExecutor(threads) as pool:
        return sum(pool.map(count, files))


class ArrowLimit:
    """What Arrow alone takes for a load's decoding and encoding, with nothing in between."""

    def __init__(self, setup: Setup, weir_table: Path) -> None:
        self.setup = setup
        pa.set_cpu_count(setup.threads)
        # Already split and with meta columns: the largest base file of each partition.
        self.parts = [
            pq.ParquetFile(max(folder.glob("*.parquet"), key=lambda p: p.stat().st_size)).read()
            for folder in weir_table.glob("city=*")
        ]

    def load(self, source: Path) -> None:
        pq.read_table(source)
        paths = [self.setup.scratch / f"part{n}.parquet" for n in range(len(self.parts))]
        with ThreadPoolExecutor(self.setup.threads) as pool:
            list(pool.map(self._encode, self.parts, paths))

    @staticmethod
    def _encode(rows: pa.Table, path: Path) -> None:
        """With the codecs and dictionaries that Weir ends up with, which spare Arrow work too."""
        names = rows.column_names
        codecs = dict.fromkeys(names, "snappy") | dict.fromkeys(BARELY_SHRINKING, "none")
        repeating = [name for name in names if name not in RARELY_REPEATING]
        pq.write_table(rows, path, compression=codecs, use_dictionary=repeating)
