"""Runs the examples of the README and the docs, page by page and in order."""

import os
import re
import shlex
import subprocess
import sys
from datetime import UTC, datetime
from pathlib import Path
from unittest import mock

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import weir
from bench.__main__ import parse_arguments
from tests.support.command import ROOT, WEIR
from tools import local_flight, local_s3

PAGES = {
    page.name: blocks
    for page in (ROOT / "README.md", *sorted(ROOT.glob("docs/*.md")))
    if (blocks := re.findall(r"^```(\w+)\n(.*?)^```", page.read_text(), re.MULTILINE | re.DOTALL))
}

# The tests and the benchmarks cannot run within a test, and test_install.py has the real pip.
SHELL = f"""
set -euo pipefail
make() {{
    case $1 in test | bench) set -- --dry-run "$@" ;; esac
    env -u MAKEFLAGS make -C {shlex.quote(str(ROOT))} "$@" > /dev/null
}}
pip() {{ {sys.executable} -m pip "$@" --dry-run --no-index --no-deps; }}
weir() {{
    case "$1 $*" in
        serve*)
            [[ $* == *--listen* ]] || set -- "$@" --listen 127.0.0.1:0
            coproc SERVER {{ exec {WEIR} "$@"; }}
            server=$SERVER_PID
            read -r started <&"${{SERVER[0]}}" && kill "$server" && wait "$server" ;;
        restore* | *"savepoint drop"* | *"view drop"*) {WEIR} "$@" --yes ;;
        *) {WEIR} "$@" ;;
    esac
}}
"""
PROGRAM = """
#include <arrow/record_batch.h>
#include <arrow/type.h>
#include <arrow/util/key_value_metadata.h>
#include <weir/memory.h>
#include <weir/table.h>
arrow::Status Run() {{ {} return arrow::Status::OK(); }}
int main() {{ if (const arrow::Status status = Run(); !status.ok()) status.Abort(); }}
"""


def lay_out_files(page):
    """What the examples take for granted."""
    started = [datetime(2024, 12, 2, tzinfo=UTC)] * 2
    trips = {"id": [1, 2], "ts": [1, 1], "city": ["Oslo", "Lima"], "fare": [11.0, 4.0]}
    for name, ids in [("trips", [1, 2]), ("day", [1, 2]), ("2024-12-31", [31, 32])]:
        pq.write_table(pa.table(trips | {"id": ids, "started": started}), f"{name}.parquet")
    if page != "README.md":
        weir.upsert("trips", "trips.parquet", key="id", ordering_by="ts", partition_by="city")
        weir.upsert("users", {"id": [1], "name": ["a"], "tier": [1], "discount": [1]}, key="id")
    Path("tiers.csv").write_text("id,tier,discount\n1,2,3\n")
    Path("report.sql").write_text("SELECT t.id FROM t JOIN c ON t.city = c.name")
    Path("aws").write_text("[profile lake]")
    for name in ("dist", ".env", "examples"):
        Path(name).symlink_to(ROOT / name)
    if page == "sql.md":
        weir.upsert("s3://lake/cities", {"name": ["Oslo"]}, key="name")
    if page == "server.md":
        making = (
            "openssl req -x509 -newkey rsa:2048 -nodes -subj /CN=weir -out cert.pem -keyout key.pem"
        )
        subprocess.run(making.split(), check=True, capture_output=True)


def run_shell(code):
    done = subprocess.run(["bash", "-c", SHELL + code], capture_output=True, text=True)
    assert done.returncode == 0, code + done.stdout + done.stderr


def with_peers(page):
    text = "".join(code for _, code in PAGES[page])
    signs = {"metastore:": pytest.mark.hive, "import ray": pytest.mark.ray}
    return pytest.param(page, marks=[mark for sign, mark in signs.items() if sign in text])


@pytest.mark.parametrize("page", [with_peers(page) for page in PAGES])
def test_the_examples_of(page, request, s3, minio, tmp_path, monkeypatch):
    lay_out_files(page)
    monkeypatch.setenv("AWS_CONFIG_FILE", str(tmp_path / "aws"))
    text = "".join(code for _, code in PAGES[page])
    # Only places and times are changed.
    changes = {
        "/tmp/": f"{tmp_path}/",
        "/data/lake": ".",
        "0.0.0.0:8815": "127.0.0.1:0",
        "0.0.0.0:9090": "127.0.0.1:0",
        "eu-north-1": local_s3.REGION,
        "2024-12-24T18:00:00Z": "2999-01-01T00:00:00Z",
        "20241231235959999": "$(weir savepoint list trips --json | grep -Eo '[0-9]{17}')",
        "--install build": f"--install {ROOT}/build",
    }
    if "metastore:" in text:
        changes["metastore:9083"] = f"127.0.0.1:{request.getfixturevalue('metastore')}"
    if "import ray" in text:
        request.getfixturevalue("cluster")
        changes['"trips.parquet"'] = repr(str(tmp_path / "trips.parquet"))
    with local_flight.serve(WEIR, tmp_path) as server, mock.patch.dict(os.environ):
        changes["127.0.0.1:8815"] = server.url.removeprefix("grpc://")
        names, statements, project = {}, "", ""
        for language, code in PAGES[page]:
            for old, new in changes.items():
                code = code.replace(old, new)
            assert "0.0.0.0" not in code
            if language == "python":
                exec(compile(code, page, "exec"), names)
            elif language == "sh":
                run_shell(code)
                for arguments in re.findall(r'BENCH_ARGS="(.*?)"', code):
                    parse_arguments(shlex.split(arguments))
            else:
                assert language in ("cpp", "cmake")
                statements += code if language == "cpp" else ""
                project += code if language == "cmake" else ""
    weir.configure()
    if statements:
        build_and_run(PROGRAM.format(statements), project)


def build_and_run(program, project):
    """On the package that the page's commands have installed."""
    Path("own").mkdir()
    Path("own/main.cc").write_text(program)
    start = "cmake_minimum_required(VERSION 3.29)\nproject(Own CXX)\n"
    Path("own/CMakeLists.txt").write_text(f"{start}add_executable(your_program main.cc)\n{project}")
    run_shell("""
        ENV=$PWD/.env/build; PATH=$ENV/bin:$PATH
        cmake -S own -B own/build -G Ninja -DCMAKE_PREFIX_PATH="$PWD/installed;$ENV" \\
            -DCMAKE_CXX_COMPILER=$ENV/bin/g++
        cmake --build own/build && own/build/your_program
    """)
