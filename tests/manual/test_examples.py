"""Runs the examples of each page in order, and compares what they print with what it shows."""

import contextlib
import io
import os
import re
import shlex
import socket
from pathlib import Path
from unittest import mock

import pytest

from bench import offline_duckdb
from tests.interop.judges import NEWEST
from tests.manual import schedulers
from tests.manual.pages import all_pages, examples_of, is_shown_by
from tests.manual.shell import Shell
from tests.support.command import ROOT, WEIR, read
from tools import local_s3

pytestmark = pytest.mark.wheel

SAMPLE = "docs/reference/README.md"
PROGRAM = """
#include <arrow/record_batch.h>
#include <arrow/type.h>
#include <arrow/util/key_value_metadata.h>
#include <weir/memory.h>
#include <weir/table.h>
arrow::Status Run() {{ {} return arrow::Status::OK(); }}
int main() {{ if (const arrow::Status status = Run(); !status.ok()) status.Abort(); }}
"""
PROJECT = """cmake_minimum_required(VERSION 3.29)
project(Own CXX)
add_executable(your_program main.cc)
"""
PEERS = {
    "metastore:": "hive",
    "glue://": "glue",
    "kafka://": "kafka",
    "postgresql://": "postgres",
    "import ray": "ray",
    "spark.read": "spark",
    "from airflow": "schedulers",
}


def code_of(page):
    return "".join(example.code for example in examples_of(page))


def with_peers(page):
    peers = [peer for sign, peer in PEERS.items() if sign in code_of(page)]
    return pytest.param(page, marks=[getattr(pytest.mark, peer) for peer in peers])


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return listener.getsockname()[1]


def places_for(page, request, port):
    """What takes the place of the addresses and folders that a page names."""
    metrics = f"127.0.0.1:{free_port()}"
    places = {
        "/tmp/": f"{Path.cwd()}/",
        "127.0.0.1:8815": f"127.0.0.1:{port}",
        "0.0.0.0:8815": f"127.0.0.1:{port}",
        "127.0.0.1:9090": metrics,
        "0.0.0.0:9090": metrics,
        "s3://lake/": request.getfixturevalue("s3_folder") + "/",
        "eu-north-1": local_s3.REGION,
        "/usr/local/bin/weir": WEIR,
        "duckdb.connect()": "offline_duckdb.connect(offline_duckdb.TABLE_FORMATS, threads=1)",
    }
    if "metastore:" in code_of(page):
        places["metastore:9083"] = f"127.0.0.1:{request.getfixturevalue('metastore')}"
    if "postgresql://" in code_of(page):
        places["postgresql://weir@localhost/shop"] = request.getfixturevalue("database").address
    if "glue://" in code_of(page):
        request.getfixturevalue("glue")
    if "kafka://" in code_of(page):
        places["localhost:9092"] = request.getfixturevalue("broker").address
    if "import ray" in code_of(page):
        request.getfixturevalue("cluster")
        places['"trips.parquet"'] = repr(str(Path("trips.parquet").absolute()))
    return places


class Reader:
    """Does what a page says, with a method for each language. Each gives what is printed."""

    def __init__(self, page, shell, request):
        self._page, self._shell, self._request = page, shell, request
        self._scratch = request.getfixturevalue("tmp_path")
        self._names, self._statements, self._project = {"offline_duckdb": offline_duckdb}, "", ""

    def run_sh(self, code):
        from bench.__main__ import parse_arguments

        for arguments in re.findall(r'BENCH_ARGS="(.*?)"', code):
            parse_arguments(shlex.split(arguments))
        printed = self._shell.run(code)
        os.chdir(self._shell.folder())
        return printed

    def run_python(self, code):
        if "spark.read" in code:
            return self._request.getfixturevalue("referees")(NEWEST).run_script(code)
        if "from airflow" in code:
            return schedulers.run_dag(code, self._scratch / "airflow")
        with contextlib.redirect_stdout(io.StringIO()) as printed:
            exec(compile(code, self._page, "exec"), self._names)
        return printed.getvalue()

    def run_crontab(self, code):
        schedulers.run_crontab(code)

    def run_yaml(self, code):
        """It is the CronJob that loads a bucket's `incoming` into its `orders`."""
        table, incoming = re.findall(r'"(s3://.*?)"', code)
        key = incoming.removeprefix("s3://lake/")
        self._request.getfixturevalue("minio").put(f"{key}/day.csv", b"id,status\n1,new\n")
        schedulers.run_cron_job(code, self._scratch)
        assert read(table).to_pylist() == [{"id": 1, "status": "new"}]

    def run_cpp(self, code):
        self._statements += code

    def run_cmake(self, code):
        self._project += code

    def build_and_run_cpp(self):
        """On the package that the page's commands have installed."""
        if not self._statements:
            return
        Path("own").mkdir()
        Path("own/main.cc").write_text(PROGRAM.format(self._statements))
        Path("own/CMakeLists.txt").write_text(PROJECT + self._project)
        self._shell.run("""
            ENV=$PWD/.env/build; PATH=$ENV/bin:$PATH
            cmake -S own -B own/build -G Ninja -DCMAKE_PREFIX_PATH="$PWD/installed;$ENV" \\
                -DCMAKE_CXX_COMPILER=$ENV/bin/g++
            cmake --build own/build
            own/build/your_program
        """)


@pytest.fixture
def folder(tmp_path, monkeypatch):
    """An empty folder but for links to what a clone has, with the process put back afterwards."""
    import weir

    folder = tmp_path / "reader"
    folder.mkdir()
    monkeypatch.chdir(folder)
    for name in ("build", "dist", ".env", "examples"):
        Path(name).symlink_to(ROOT / name)
    (tmp_path / "aws").write_text("[profile lake]")
    with mock.patch.dict(os.environ):
        yield folder
    weir.configure()


@pytest.mark.parametrize("page", [with_peers(page) for page in all_pages() if code_of(page)])
@pytest.mark.usefixtures("s3", "folder")
def test_the_examples_of(page, request, tmp_path):
    os.environ["AWS_CONFIG_FILE"] = str(tmp_path / "aws")
    port = free_port()
    places = places_for(page, request, port)
    anywhere = re.compile("|".join(map(re.escape, places)))

    def placed(text):
        return anywhere.sub(lambda found: places[found[0]], text)

    starts_with_sample = page.startswith("docs/reference/") and page != SAMPLE
    examples = (examples_of(SAMPLE) if starts_with_sample else []) + examples_of(page)
    with Shell(tmp_path, port) as shell:
        reader = Reader(page, shell, request)
        for example in examples:
            code = placed(example.code)
            assert "0.0.0.0" not in code
            printed = getattr(reader, f"run_{example.language}")(code)
            if example.output is not None:
                assert is_shown_by(printed, placed(example.output)), f"{code}\nprints:\n{printed}"
        reader.build_and_run_cpp()


@pytest.mark.parametrize(
    ("printed", "shown", "is_shown"),
    [
        ("at 20270102112707123: 3 rows; 0.12 s", "at 20260101000000000: 3 rows; 5 ms", True),
        ("at 20270102112707123: 3 rows", "at 20260101000000000: 4 rows", False),
        ("2024-12-01 08:00:00", "2024-12-01 09:00:00", False),
        ("a\nb\nc", "a\n...", True),
        ("a\nb\nc", "a\nb", False),
        ("a\nb\nc", "a...c", False),
    ],
)
def test_only_what_varies_may_differ(printed, shown, is_shown):
    assert is_shown_by(printed, shown) == is_shown


@pytest.mark.parametrize("code", ["false", "true  # exits with 1", "(exit 2)  # exits with 1"])
def test_another_exit_code_fails_the_page(code, tmp_path):
    with pytest.raises(AssertionError), Shell(tmp_path, port=0) as shell:
        shell.run(code)
