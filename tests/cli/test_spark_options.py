"""The options of a Spark job, given to the command. tests/python has the rules in full."""

import json
from pathlib import Path

import pyarrow as pa
import pytest

from tests.support.command import files_under, read, run, weir

JOB = """
hoodie.datasource.write.operation=upsert
hoodie.datasource.write.recordkey.field=id
hoodie.datasource.write.keygenerator.class=org.apache.hudi.keygen.NonpartitionedKeyGenerator
hoodie.datasource.write.partitionpath.field=v
hoodie.index.type=BUCKET
hoodie.upsert.shuffle.parallelism=200
"""


@pytest.fixture(autouse=True)
def _job():
    Path("job").write_text(JOB)
    Path("in").mkdir()
    Path("in/1.csv").write_text("id,v,op\n1,a,I\n")


@pytest.mark.parametrize("command", [["upsert"], ["ingest"], ["ingest", "--op-column=op"]])
def test_they_shape_a_new_table_and_tuning_is_named_once(command):
    done = run(*command, "t", "in", "--config=job")
    assert (done.returncode, done.stderr.count(b"shuffle.parallelism")) == (0, 1), done.stderr
    info = json.loads(weir("info", "t", "--json"))
    assert (info["key"], info["partition_by"], info["buckets"]) == (["id"], [], 256)
    assert read("t", "--columns=id") == pa.table({"id": [1]}, read("t", "--columns=id").schema)


@pytest.mark.parametrize(
    ("command", "option", "words"),
    [
        ("append", "hoodie.table.name=t", b"asks for `weir upsert`"),
        ("upsert", "hoodie.datasource.query.type=incremental", b"read with --since"),
        ("upsert", "hoodie.compact.inlin=false", b"did you mean hoodie.compact.inline?"),
    ],
)
def test_one_that_may_change_results_is_refused(command, option, words):
    done = run(command, "t", "in", "--config=job", "--set", option)
    assert (done.returncode, words in done.stderr) == (2, True), done.stderr
    assert files_under("t") == []


def test_the_value_of_an_unknown_option_is_not_shown():
    done = run("upsert", "t", "in", "--key=id", "--set=fs.azure.account.key.a=DUMMY")
    assert (done.returncode, b"account.key" in done.stderr) == (2, True)
    assert b"DUMMY" not in done.stderr


def test_an_ingest_of_changes_checks_the_operation():
    option = "--set=hoodie.datasource.write.operation=insert_overwrite_table"
    done = run("ingest", "t", "in", "--key=id", "--op-column=op", option)
    assert (done.returncode, b"--scope table" in done.stderr) == (2, True), done.stderr
