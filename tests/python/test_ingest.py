"""Following a folder from Python."""

from pathlib import Path

import pytest

import weir


def land(name, text):
    Path("in").mkdir(exist_ok=True)
    Path("next").write_text(text)
    Path("next").rename(f"in/{name}")


def rows_of(table):
    return sorted((row["id"], row["v"]) for row in table.to_arrow().to_pylist())


def test_each_file_is_taken_once():
    table = weir.Table("t", key="id")
    land("1.csv", "id,v\n1,a\n2,NA\n")
    assert [commit.inserted for commit in table.ingest("in", null="NA")] == [2]
    assert table.ingest(Path("in")) == []
    land("2.csv", "id,v\n1,b\n")
    assert [commit.updated for commit in table.ingest("in", dry_run=True)] == [1]
    assert rows_of(table) == [(1, "a"), (2, None)]


def test_a_stream_of_changes_deletes():
    table = weir.Table("t", key="id", ordering_by="ts")
    land("1.csv", "Op,id,ts,v\nI,1,1,a\nI,2,1,b\nD,1,2,a\n")
    table.ingest("in", op_column="Op", remember_deletes="1d")
    assert rows_of(table) == [(2, "b")]


def test_it_follows_until_it_is_told_to_stop():
    table, commits = weir.Table("t", key="id"), []
    land("0.csv", "id,v\n0,a\n")

    def take(commit):
        commits.append(commit.inserted)
        land(f"{len(commits)}.csv", f"id,v\n{len(commits)},a\n")

    returned = table.ingest(
        "in",
        follow=True,
        commit_every="10ms",
        on_commit=take,
        should_stop=lambda: len(commits) == 3,
    )
    assert (returned, commits) == ([], [1, 1, 1])
    assert rows_of(table) == [(0, "a"), (1, "a"), (2, "a")]


def test_an_exception_of_a_callback_ends_it_and_keeps_the_commit():
    table = weir.Table("t", key="id")
    land("1.csv", "id,v\n1,a\n")
    with pytest.raises(ZeroDivisionError):
        table.ingest("in", follow=True, on_commit=lambda _: 1 / 0)
    assert table.ingest("in") == []
    assert rows_of(table) == [(1, "a")]


def test_a_refusal_names_arguments_and_leaves_the_users_text_alone():
    land("1.csv", "id,v\n1,a\n")
    with pytest.raises(weir.InvalidInputError, match="give either envelope= or op_column="):
        weir.Table("t", key="id").ingest("in", envelope="debezium", op_column="Op")
    with pytest.raises(weir.WeirError, match="no --key here"):
        weir.upsert("t", "no --key here.csv", key="id")
