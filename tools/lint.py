"""Checks layers, names of types, formatting, the chart, and what clang-tidy, ruff and mypy find."""

import argparse
import json
import re
import shlex
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
TOOLCHAIN = ROOT / ".env" / "build"

# A folder of src/ may include only itself and folders on earlier lines.
LAYERS = [
    ["base"],
    ["memory"],
    ["storage"],
    ["avro", "pages", "spine", "expr"],
    ["format"],
    ["scan", "sql"],
    ["write"],
    ["services"],
    ["table"],
    ["ingest", "catalog", "views"],
    ["stream"],
    ["front_end.h"],
    ["flight", "cli", "python"],
]
# These use the public headers, and just one of the others.
FRONT_ENDS = {"flight", "cli", "python"}
FRONT_END_HEADER = "front_end.h"
# The other public headers have the options and results that every layer speaks of.
FOLDER_OF_PUBLIC = {"weir/ingest.h": "stream", "weir/view.h": "views"}


# The time of day, randomness and waits come from base/, so that tests can set them and Ctrl-C ends
# them. Only what talks to the system itself has its own.
OWN_WORLD = re.compile(r"system_clock::now|random_device|mt19937|sleep_for|sleep_until")
MAY_HAVE_OWN_WORLD = {"base", "memory", "storage", "flight"}

TYPE_DEFINITION = re.compile(r"(?:struct|class|union|enum(?: class)?) (\w+)(?: final)?(?: :| \{|$)")


def cpp_files(*suffixes: str) -> list[Path]:
    folders = ["include", "src", "tests", "examples", "cmake", "tools"]
    return sorted(p for f in folders for p in (ROOT / f).rglob("*") if p.suffix in suffixes)


def may_include(folder: str, header: str) -> bool:
    level = {name: n for n, names in enumerate(LAYERS) for name in names}
    target = header.split("/")[0]
    target = FOLDER_OF_PUBLIC.get(header, target)
    if target in ("weir", folder) or (header in FOLDER_OF_PUBLIC and folder in FRONT_ENDS):
        return True
    if folder in FRONT_ENDS:
        return header == FRONT_END_HEADER
    return folder in level and target in level and level[target] < level[folder]


def check_layers() -> bool:
    sound = True
    for path in cpp_files(".h", ".cc"):
        relative = path.relative_to(ROOT)
        if relative.parts[0] not in ("src", "include"):
            continue
        own = OWN_WORLD.search(path.read_text())
        if own and relative.parts[1] not in MAY_HAVE_OWN_WORLD:
            print(f"{relative} may not use {own[0]}; take the Context's, or Pause")
            sound = False
        for header in re.findall(r'^#include "(.+?)"', path.read_text(), re.MULTILINE):
            if not may_include(relative.parts[1], header):
                print(f"{relative} may not include {header}; see docs/architecture.md")
                sound = False
    return sound


def check_type_names() -> bool:
    """Two types of one name link without a word, and may then run each other's destructors."""
    first: dict[str, Path] = {}
    sound = True
    for path in cpp_files(".h", ".cc"):
        spaces: list[str] = []
        for line in path.read_text().splitlines():
            if opened := re.fullmatch(r"namespace ?(\S*) \{", line):
                # Another library's, which is opened to declare a class, may close with no comment.
                spaces = [opened[1]] if opened[1].startswith("weir") else [*spaces, opened[1]]
            elif line.startswith("}  // namespace"):
                spaces = spaces[:-1]
            elif (defined := TYPE_DEFINITION.match(line)) and spaces and "" not in spaces:
                name = "::".join([*spaces, defined[1]])
                if first.setdefault(name, path) != path:
                    print(f"{first[name]} and {path} both define {name}; rename one")
                    sound = False
    return sound


def run(*command: object) -> bool:
    done = subprocess.run(list(map(str, command)), cwd=ROOT, capture_output=True, text=True)
    if done.returncode != 0:
        print(done.stdout + done.stderr, flush=True)
    return done.returncode == 0


def tidy(entry: dict[str, str]) -> bool:
    """Uses the build's flags and GCC's headers, but not its precompiled header."""
    flags = re.findall(r" (-[DI]\S+|-isystem \S+|-std=\S+)", entry["command"])
    gcc = next(TOOLCHAIN.glob("lib/gcc/*/*"))
    target = gcc.parent.name
    return run(
        *("clang-tidy", "--quiet", entry["file"], "--", *shlex.split(" ".join(flags))),
        *(f"--target={target}", f"--gcc-install-dir={gcc}"),
        *(f"--sysroot={TOOLCHAIN / target / 'sysroot'}", "-isystem", TOOLCHAIN / "include"),
    )


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--format", action="store_true", help="reformat instead of checking")
    parser.add_argument("--jobs", type=int, default=1)
    parser.add_argument("files", nargs="*", type=Path, help="give clang-tidy only these")
    options = parser.parse_args()
    if options.format:
        results = [
            run("clang-format", "-i", *cpp_files(".h", ".cc")),
            run("ruff", "check", "--select", "I", "--fix"),
            run("ruff", "format"),
        ]
        return 0 if all(results) else 1

    results = [
        check_layers(),
        check_type_names(),
        run("clang-format", "--dry-run", "--Werror", *cpp_files(".h", ".cc")),
        run("ruff", "format", "--check"),
        run("ruff", "check"),
        run("mypy"),
        run(sys.executable, "tools/chart.py", "--check"),
    ]
    database = json.loads((ROOT / "build" / "compile_commands.json").read_text())
    entries = {Path(entry["file"]): entry for entry in database}
    # Parsing headers takes most of the time, so each unit of the build is checked as a whole.
    for unit in [path for path in entries if path.parent.name == "Unity"]:
        for source in re.findall(r'^#include "(.+?)"', unit.read_text(), re.MULTILINE):
            entries[Path(source)] = entries[unit]
    sources = [path.resolve().with_suffix(".cc") for path in options.files] or cpp_files(".cc")
    units = {entries[source]["file"]: entries[source] for source in sources}
    with ThreadPoolExecutor(options.jobs) as pool:
        results += pool.map(tidy, units.values())
    print(f"lint: {results.count(False)} of {len(results)} checks found faults")
    return 0 if all(results) else 1


if __name__ == "__main__":
    sys.exit(main())
