"""Checks that each folder of src/ keeps to its place among the layers, and to its namespace."""

import re
from collections.abc import Iterator
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent

# A folder may include only itself and those before it. docs/architecture.md draws them.
LAYERS = [
    *("base", "memory", "columns", "storage", "config"),
    *("codec", "spine", "schema", "sql", "hudi", "state", "input", "scan", "index"),
    *("txn", "metadata", "adopt", "write", "publish", "services", "engine"),
    *("distributed", "query", "statements", "views", "ingest", "mirror", "catalog", "api"),
    "monitor",
]
# Everybody speaks in their terms, so their namespaces are inline.
VOCABULARY = LAYERS[: LAYERS.index("codec")]
# Where the folder's name would say too little, or is that of a library.
NAMESPACES = {
    "codec/avro": "avro",
    "codec/bloom": "bloom",
    "codec/hfile": "hfile",
    "codec/parquet": "pq",
    "ingest/kafka": "ingest::kafka",
    "publish/delta": "publish::delta",
    "publish/iceberg": "publish::iceberg",
}
# The lowest folder that may include a public header, if that is not the lowest of all.
PUBLIC = {
    "weir/table.h": "engine",
    "weir/view.h": "query",
    "weir/statement.h": "statements",
    "weir/ingest.h": "ingest",
    "weir/mirror.h": "mirror",
}

# Only storage/ may include its back ends. The others reach them through a Location.
PRIVATE = ("storage/aws/", "storage/local/", "storage/s3/")
KNOWS_HUDI = re.compile(r"hoodie|hudi", re.IGNORECASE)

# A front end has the public headers, these folders, and the headers that are named for it.
OF_FRONT_ENDS = ["weir", *VOCABULARY, "api", "monitor"]
FRONT_ENDS = {
    "cli": ["codec/parquet/writer.h", "input/types/text_words.h"],
    "flight": [
        "distributed/read_parts.h",
        "input/binary_readers.h",
        "query/run_query.h",
        "statements/run_statement.h",
    ],
    "python": ["distributed/read_parts.h", "distributed/worker_pool.h", "engine/profiled_reader.h"],
}

# The time of day, randomness and waits come from base/, so that tests can set them and Ctrl-C ends
# them. Only what talks to the system itself has its own.
OWN_WORLD = re.compile(r"system_clock::now|random_device|mt19937|sleep_for|sleep_until")
MAY_HAVE_OWN_WORLD = {"base", "memory", "storage", "flight"}

# What the engine's messages must leave to base/remedy.h. The registry's help is the exception.
WORDS_OF_THE_COMMAND = re.compile(r'`weir \w+|(?<=[ ("])--(?!long|xa?-s3|drop")[a-z]+')
# For each kind of remedy: the table that must have its name, and what comes before a name there.
REMEDIES = {
    "Option": ("api/options.cc", r"\bt\.\w+\(\s*"),
    "CallTo": ("api/commands.cc", r"\{k\w+, "),
}
STRING = re.compile(r'//.*|\'"\'|("(?:[^"\\\n]|\\.)*")')


def includes_of(text: str) -> list[str]:
    return re.findall(r'^#include "(.+?)"', text, re.MULTILINE)


def may_include(folder: str, header: str) -> bool:
    target = header.split("/")[0]
    if target == folder:
        return True
    if header.startswith(PRIVATE):
        return False
    if folder in FRONT_ENDS:
        return target in OF_FRONT_ENDS or header in FRONT_ENDS[folder]
    if target == "weir":
        target = PUBLIC.get(header, LAYERS[0])
    return {folder, target} <= {*LAYERS} and LAYERS.index(target) <= LAYERS.index(folder)


def namespace_of(path: Path) -> str:
    name = NAMESPACES.get("/".join(path.parts[:2]), path.parts[0])
    return f"weir::inline {name}" if name in VOCABULARY else f"weir::{name}"


def faults_of_words(path: Path, text: str) -> Iterator[str]:
    if "arrow::internal" in text and path != Path("base/arrow_internal.h"):
        yield "must take arrow::internal's names from base/arrow_internal.h"
    is_engine = path.parts[0] in LAYERS and path.parts[0] not in ("api", "config", "monitor")
    if is_engine and (words := WORDS_OF_THE_COMMAND.search("".join(STRING.findall(text)))):
        yield f"says {words[0]}; leave that to Option or CallTo"
    for call, (table, entry) in REMEDIES.items():
        for name in re.findall(rf'\b{call}\(\s*"([^"]*)"', text):
            if not re.search(f'{entry}"{name}"', (ROOT / "src" / table).read_text()):
                yield f"names {name}, which {table} lacks"


def find_faults() -> Iterator[str]:
    for base in [ROOT / "src", ROOT / "include"]:
        for file in sorted([*base.rglob("*.h"), *base.rglob("*.cc")]):
            path, text = file.relative_to(base), file.read_text()
            folder = path.parts[0]
            if (own := OWN_WORLD.search(text)) and folder not in MAY_HAVE_OWN_WORLD:
                yield f"{path} may not use {own[0]}; take the Context's, or Pause"
            if folder == "storage" and KNOWS_HUDI.search(text):
                yield f"{path} may know nothing of Hudi; let its caller name the files"
            for header in includes_of(text):
                if not may_include(folder, header):
                    yield f"{path} may not include {header}; see docs/architecture.md"
            yield from (f"{path} {fault}" for fault in faults_of_words(path, text))
            wanted = f"namespace {namespace_of(path)} {{"
            if folder != "weir" and path.suffix == ".h" and wanted not in text:
                yield f"{path} lacks `{wanted}`"
