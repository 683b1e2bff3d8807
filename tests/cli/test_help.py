"""Help, suggestions and completion."""

import re
import shlex
import subprocess
from pathlib import Path

import pyarrow as pa
import pytest

from tests.support.command import WEIR, run, weir, write


def helps(*command):
    """Each command that can be run, with its help."""
    text = weir(*command, "--help").decode()
    listed = re.search(r"SUBCOMMANDS:\n(.*?)\n\n", text, re.DOTALL)
    if not listed:
        return {command: text}
    names = re.findall(r"^  (\w+)", listed[1], re.MULTILINE)
    return {key: each for name in names for key, each in helps(*command, name).items()}


@pytest.fixture(scope="module")
def commands():
    found = helps()
    assert {("upsert",), ("view", "create"), ("completion",)} <= found.keys()
    return found


def flags_in(text):
    return set(re.findall(r"^ +(?:-\w, +)?(--[\w-]+)", text.split("Examples:")[0], re.MULTILINE))


def test_every_command_has_examples_that_parse(commands):
    Path("report.sql").write_text("SELECT 1")
    for command, text in commands.items():
        examples = text.split("Examples:\n")[1].strip().splitlines()
        assert examples, command
        for example in examples:
            words = shlex.split(example.split(" > ~")[0].split(' > "')[0])[1:]
            assert tuple(words[: len(command)]) == command
            if command[0] in ("help", "completion"):
                weir(*words)
            else:  # The file is opened once all flags have been taken, and before anything is done.
                assert b"cannot read absent" in run(*words, "--config", "absent").stderr, example


def test_help_is_a_command_too(commands):
    assert weir("help") == weir("--help")
    assert weir("help", "view", "create").decode() == commands["view", "create"]
    bare = run()
    assert (bare.returncode, bare.stdout, b"Examples:" in bare.stderr) == (2, b"", True)


@pytest.mark.sampled(6)
@pytest.mark.parametrize(
    ("arguments", "meant"),
    [
        ("upsret t in.csv", "upsert"),
        ("help raed", "read"),
        ("view refersh v", "refresh"),
        ("read t --colums id", "--columns"),
        ("read t --fromat=csv", "--format"),
        ("upsert t in.csv --partition city", "--partition-by"),
        ("upsert t in.csv --order-by ts", "--ordering-by"),
        ("overwrite t in.csv --scop table", "--scope"),
        ("view refresh v --folow", "--follow"),
        ("read t --format cvs", "csv"),
        ("completion bsh", "bash"),
        ("read t --columns id,ctiy", "city"),
        ("read t --where 'fares > 1'", "fare"),
        ("read t --where 'place.stret = 1'", "street"),
        ("delete t --where 'fares > 1'", "fare"),
        ("cluster t --sort-by citty", "city"),
        ("query 'SELECT ctiy FROM trips' --table trips=t", "city"),
        ("query 'SELECT a.ctiy FROM trips a' --table trips=t", "a.city"),
        ("query 'SELECT city FROM trip' --table trips=t", "trips"),
        ("query 'SELECT uper(city) FROM trips' --table trips=t", "upper"),
        ("config t hoodie.cleaner.hour.retained=1", "hoodie.cleaner.hours.retained"),
        ("read t --set hoodie.tabel.name=x", "hoodie.table.name"),
        ("frobnicate t", None),
        ("read t --frobnicate", None),
        ("read t --columns frobnicate", None),
    ],
)
def test_a_slip_gets_a_suggestion(arguments, meant):
    rows = pa.table({"id": [1], "city": ["Oslo"], "fare": [1.5], "place": [{"street": 1}]})
    write("upsert", "t", rows, "--key", "id")
    done = run(*shlex.split(arguments))
    hints = re.findall(r"did you mean (\S+)\?", done.stderr.decode())
    assert (done.returncode, hints) == (2, [meant] if meant else []), done.stderr


def offers(*words):
    """What bash completes the last of the words to."""
    script = f"""source <({shlex.quote(WEIR)} completion bash)
        COMP_WORDS=(weir "$@") COMP_CWORD=$#
        $(complete -p weir | cut -d' ' -f3)
        printf '%s\\n' "${{COMPREPLY[@]}}" """
    done = subprocess.run(["bash", "-c", script, "-", *words], capture_output=True, text=True)
    assert done.stderr == ""
    return set(done.stdout.splitlines()) - {""}


def test_bash_completes_all_that_help_lists(commands):
    assert offers("") == offers("help", "") == {command[0] for command in commands}
    for command, text in commands.items():
        if command != ("help",):
            assert offers(*command, "--") == flags_in(text), command


def test_bash_completes_choices_and_paths():
    Path("my trips").mkdir()
    Path("more.csv").touch()
    paths = {"my trips", "more.csv"}
    assert offers("view", "") == {"create", "refresh", "show", "drop"}
    assert offers("read", "view", "--format", "") == {"table", "csv", "jsonl", "parquet", "arrow"}
    assert offers("read", "t", "--format", "=", "j") == {"jsonl"}
    assert offers("upsert", "t", "--table-type", "=") == {"mor", "cow"}
    assert offers("completion", "z") == {"zsh"}
    assert offers("upsert", "m") == offers("read", "t", "-o", "m") == paths
    assert (
        offers("upsert", "t", "--json", "m") == offers("query", "--table", "t", "=", "m") == paths
    )
    assert offers("read", "t", "--limit", "") == offers("clean", "t", "--retain", "") == set()
