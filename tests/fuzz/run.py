"""Makes seeds, then runs each fuzzer. Its corpus and what it finds stay in BUILD/corpus and BUILD.

To repeat a finding, give its file to the fuzzer: build/fuzz/bin/fuzz_log_file FILE.
"""

import argparse
import json
import os
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from hfile_seeds import hfile_seeds

Seed = tuple[str, bytes]  # The fuzzer's name and an input.

PRIMITIVES = ["null", "boolean", "int", "long", "float", "double", "bytes", "string"]
DECIMAL = {"logicalType": "decimal", "precision": 4, "scale": 2}


def record(name: str, *types: object) -> object:
    fields = [{"name": f"f{n}", "type": kind} for n, kind in enumerate(types)]
    return {"type": "record", "name": name, "fields": fields}


def array(items: object) -> object:
    return {"type": "array", "items": items}


# Each kind of type, with the encoding of a value.
VALUES: list[tuple[object, bytes]] = [
    ("null", b""),
    ("boolean", b"\x01"),
    ("float", bytes(4)),
    ("double", bytes(8)),
    ("string", b"\x04\xc3\xa9"),
    (["int", "string"], b"\x00\x02"),
    ({"type": "int", "logicalType": "date"}, b"\x02"),
    ({"type": "int", "logicalType": "time-millis"}, b"\x80\x80\x80\x01"),
    ({"type": "long", "logicalType": "time-micros"}, b"\x02"),
    ({"type": "long", "logicalType": "timestamp-micros"}, b"\x02"),
    ({"type": "bytes", **DECIMAL}, b"\x04\xff\xfe"),
    ({"type": "fixed", "name": "d", "size": 2, **DECIMAL}, b"\x01\x02"),
    ({"type": "fixed", "name": "x", "namespace": "a.b", "size": 10}, bytes(10)),
    ({"type": "enum", "name": "e", "symbols": ["A", "B"]}, b"\x02"),
    ({"type": "map", "values": "bytes"}, b"\x01\x08\x02k\x02v\x00"),
    (record("empty"), b""),
    (record("outer", record("inner", "int"), "inner"), b"\x02\x04"),
]


def made_seeds() -> Iterator[Seed]:
    for kind, value in VALUES:
        for column, encoded in [
            (kind, value),
            (array(["null", kind]), b"\x04\x00\x02" + value + b"\x00"),
            (array(array(kind)), b"\x02\x02" + value + b"\x00\x00"),
        ]:
            schema = json.dumps(record("r", column, "long"), separators=(",", ":")).encode()
            yield "avro_schema", schema
            yield "avro_record", schema + b"\n" + encoded + b"\x02"
    doubling = [record(f"t{n + 1}", f"t{n}", f"t{n}") for n in range(5)]
    yield "avro_schema", json.dumps(record("r", record("t0", "int"), *doubling)).encode()
    yield "properties", b"! a\r\nb : \\u00e9\\uD83D\\uDE00\\\n  \\t\xe9\n"
    # One delete with an int, a float, a double, a string, a decimal, and two ordering values.
    for ordering in [
        b"\x04\x02",
        b"\x08" + bytes(4),
        b"\x0a" + bytes(8),
        b"\x0e\x02a",
        b"\x12\x0e" + (10**15).to_bytes(7),
        b"\x18\x02\x04\x06\x02\x0e\x02a\x00",
    ]:
        yield "delete_block", (3).to_bytes(4) + bytes(4) + b"\x02\x02\x02k\x00" + ordering + b"\x00"


def page(kind: int, values: int, encoding: int, content: bytes) -> bytes:
    """A data page (0) or a dictionary (2), with numbers below 64."""
    sizes = bytes([0x15, 2 * kind, 0x15, 2 * len(content), 0x15, 2 * len(content)])
    own = bytes([0x4C if kind else 0x2C, 0x15, 2 * values, 0x15, 2 * encoding])
    return sizes + own + (b"" if kind else b"\x15\x06\x15\x06") + bytes(2) + content


def page_seeds() -> Iterator[Seed]:
    for kind, value in enumerate([b"\x01\x00\x00\x00a", bytes(4), bytes(8), bytes(5)]):
        for is_nullable, levels in enumerate([b"", b"\x02\x00\x00\x00\x03\x1b"]):
            pages = page(2, 2, 0, value * 2) + page(0, 6, 8, levels + b"\x01\x03\x15") * 9
            pages += page(0, 6, 0, levels + value * 6)
            yield "parquet_chunk", bytes([kind + 4 * is_nullable]) + pages


def sql_seeds() -> Iterator[Seed]:
    for text in (Path(__file__).with_name("queries.sql")).read_text().split(";\n"):
        yield "sql", text.encode()


def written_seeds(weir: Path) -> Iterator[Seed]:
    row = {"id": "a", "ts": 1, "p": "x", "tags": ["é", None], "at": {"x": 1.5, "ok": True}}
    rows = "".join(json.dumps(row | {"id": key}) + "\n" for key in "abcd").encode()
    for version in ["6", "8", "9"]:
        with tempfile.TemporaryDirectory() as folder:
            table = Path(folder) / "t"
            new = ["--key=id", "--ordering-by=ts", "--partition-by=p", "--buckets=1"]
            new.append(f"--table-version={version}")
            for command, flags in [("upsert", new), ("upsert", []), ("delete", [])]:
                arguments = [command, str(table), "-", "-q", "--input-format=jsonl", *flags]
                subprocess.run([weir, *arguments], input=rows, check=True)
            yield "properties", (table / ".hoodie" / "hoodie.properties").read_bytes()
            logs = [path.read_bytes() for path in sorted(table.rglob(".*.log.*"))]
            for log in [*logs, b"".join(logs)]:
                yield "log_file", log
            for path in table.rglob("*commit"):
                if path.read_bytes().startswith(b"Obj"):
                    yield "avro_container", path.read_bytes()


def fuzz(build: Path, name: str, seconds: int) -> bool:
    log = build / f"{name}.log"
    corpus = build / "corpus" / name
    with log.open("w") as output:
        done = subprocess.run(
            [
                *(build / "bin" / f"fuzz_{name}", *([corpus] if seconds else corpus.iterdir())),
                *(f"-max_total_time={seconds}", "-max_len=8192", "-timeout=20"),
                *("-malloc_limit_mb=512", f"-dict={build / 'words'}"),
                f"-artifact_prefix={build / name}-",
            ],
            env=os.environ | {"ARROW_DEFAULT_MEMORY_POOL": "system"},
            stderr=output,
        )
    last_line = log.read_text(errors="replace").splitlines()[-1]
    outcome = last_line if seconds else "its seeds pass"
    print(f"{name}: {outcome if done.returncode == 0 else f'FAILED; see {log}'}", flush=True)
    return done.returncode == 0


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("weir", type=Path, help="the command, which writes some of the seeds")
    parser.add_argument("build", type=Path)
    parser.add_argument("names", nargs="*", help="run only these fuzzers")
    parser.add_argument(
        "--seconds", type=int, required=True, help="for each; 0 only runs the seeds"
    )
    parser.add_argument("--jobs", type=int, default=1)
    options = parser.parse_args()

    seeds = [*made_seeds(), *page_seeds(), *sql_seeds(), *hfile_seeds()]
    seeds += written_seeds(options.weir)
    for number, (name, content) in enumerate(seeds):
        corpus = options.build / "corpus" / name
        corpus.mkdir(parents=True, exist_ok=True)
        (corpus / f"seed-{number}").write_bytes(content)
    words = [json.dumps(kind) for kind in [*PRIMITIVES, *(kind for kind, _ in VALUES)]]
    words += ["#HUDI#", '"default":', '"namespace":', "\\uD800", "\\uDC00"]
    (options.build / "words").write_text("".join(json.dumps(word) + "\n" for word in words))

    names = options.names or sorted({name for name, _ in seeds})
    with ThreadPoolExecutor(options.jobs) as pool:
        results = list(pool.map(lambda name: fuzz(options.build, name, options.seconds), names))
    return 0 if all(results) else 1


if __name__ == "__main__":
    sys.exit(main())
