"""Checks layers, formatting, the chart, and what clang-tidy, ruff and mypy find.

clang-tidy skips each unit of the build that has passed before with the same text, headers included.
"""

import argparse
import functools
import hashlib
import json
import re
import shlex
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from tools import layers

ROOT = layers.ROOT
TOOLCHAIN = ROOT / ".env" / "build"
PASSED = ROOT / "build" / "tidy"
PRECOMPILED = PASSED / "precompiled.pch"
TIDY_SETTINGS = [ROOT / name for name in [".clang-tidy", ".ci/environment.yml", "environment.yml"]]


def cpp_files() -> list[Path]:
    folders = ["include", "src", "tests", "examples", "cmake", "tools"]
    return sorted(p for f in folders for p in (ROOT / f).rglob("*") if p.suffix in (".h", ".cc"))


def run(*command: object) -> bool:
    done = subprocess.run(list(map(str, command)), cwd=ROOT, capture_output=True, text=True)
    if done.returncode != 0:
        print(done.stdout + done.stderr, flush=True)
    return done.returncode == 0


def check_layers() -> bool:
    faults = list(layers.find_faults())
    for fault in faults:
        print(fault, flush=True)
    return not faults


@functools.cache
def included_by(file: Path) -> frozenset[Path]:
    """The file, and all of ours that it includes, however indirectly."""
    folders = [file.parent, ROOT / "src", ROOT / "include", ROOT / "tests"]
    headers = [folder / name for name in layers.includes_of(file.read_text()) for folder in folders]
    return frozenset([file]).union(*(included_by(path) for path in headers if path.is_file()))


def mark_of(unit: Path) -> Path:
    """The file whose presence says that the unit has passed as it is now."""
    text = b"".join(path.read_bytes() for path in [*TIDY_SETTINGS, *sorted(included_by(unit))])
    return PASSED / hashlib.sha256(text).hexdigest()


def toolchain_flags() -> list[object]:
    """Have Clang use GCC's headers."""
    gcc = next(TOOLCHAIN.glob("lib/gcc/*/*"))
    target = gcc.parent.name
    return [
        *("-std=c++20", f"--target={target}", f"--gcc-install-dir={gcc}", "-Wthread-safety"),
        *(f"--sysroot={TOOLCHAIN / target / 'sysroot'}", "-isystem", TOOLCHAIN / "include"),
    ]


def tidy(unit: Path, command: str) -> bool:
    mark = mark_of(unit)
    flags = shlex.split(" ".join(re.findall(r" (-[DI]\S+|-isystem \S+)", command)))
    flags += ["-UNDEBUG", "-include-pch", str(PRECOMPILED)]
    has_passed = run("clang-tidy", "--quiet", unit, "--", *toolchain_flags(), *flags)
    if has_passed:
        mark.touch()
    return has_passed


def units_to_tidy() -> dict[Path, str]:
    """Their commands, largest first. Parsing takes most of the time, so a unit is checked whole."""
    database = json.loads((ROOT / "build" / "compile_commands.json").read_text())
    commands = {Path(entry["file"]): entry["command"] for entry in database}
    sources = {path for path in cpp_files() if path.suffix == ".cc"}
    units = [unit for unit in commands if included_by(unit) & sources]
    if strays := sources.difference(*map(included_by, units)):
        sys.exit(f"CMake does not build {', '.join(map(str, sorted(strays)))}")
    units.sort(key=lambda unit: -len(included_by(unit) & sources))
    return {unit: commands[unit] for unit in units if not mark_of(unit).exists()}


def precompile() -> bool:
    PASSED.mkdir(exist_ok=True)
    return run(
        *("clang++", "--no-default-config", *toolchain_flags(), "-fpch-instantiate-templates"),
        *("-x", "c++-header", "cmake/precompiled.h", "-o", PRECOMPILED),
    )


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--format", action="store_true", help="reformat instead of checking")
    parser.add_argument("--jobs", type=int, default=1)
    options = parser.parse_args()
    if options.format:
        results = [
            run("clang-format", "-i", *cpp_files()),
            run("ruff", "check", "--select", "I", "--fix"),
            run("ruff", "format"),
        ]
        return 0 if all(results) else 1

    units = units_to_tidy()
    if units and not precompile():
        return 1
    with ThreadPoolExecutor(options.jobs) as pool:
        checks = [
            pool.submit(check_layers),
            pool.submit(run, "clang-format", "--dry-run", "--Werror", *cpp_files()),
            pool.submit(run, "ruff", "format", "--check"),
            pool.submit(run, "ruff", "check"),
            pool.submit(run, "mypy"),
            pool.submit(run, sys.executable, "tools/chart.py", "--check"),
            *(pool.submit(tidy, unit, command) for unit, command in units.items()),
        ]
    results = [check.result() for check in checks]
    print(f"lint: {results.count(False)} of {len(results)} checks found faults")
    return 0 if all(results) else 1


if __name__ == "__main__":
    sys.exit(main())
