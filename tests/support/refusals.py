"""Writes of text, and their refusals."""

import json

from tests.support.command import read, run, weir


def write_text(command, text, *flags):
    """To the table `t`. `text` may be rows for JSON. Returns the report."""
    return json.loads(weir(command, "t", "-", "--json", *flags, stdin=as_input(text)))


def as_input(text):
    return (text if isinstance(text, str) else "\n".join(map(json.dumps, text))).encode()


def rows_of_table(*columns):
    rows = read("t")
    tuples = zip(*(rows[name].to_pylist() for name in columns or rows.column_names), strict=True)
    return sorted(tuples, key=repr)


def refusal(*arguments, stdin=""):
    """The message of a command that must be refused, and must leave the table `t` as it is."""
    before = run("timeline", "t", "--json").stdout
    done = run(*arguments, stdin=as_input(stdin))
    assert done.returncode == 2, done.stdout + done.stderr
    assert run("timeline", "t", "--json").stdout == before
    return done.stderr.decode()
