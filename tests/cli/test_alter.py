"""`weir alter`: changes of columns and of the table's version."""

import contextlib
import json
import random
import shutil
import subprocess
import time
from datetime import UTC, date, datetime
from decimal import Decimal
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from tests.support.command import (
    KEEP_LOGS,
    SOAK,
    WEIR,
    assert_same_rows,
    files_under,
    read,
    run,
    to_stream,
    weir,
    write,
)
from tests.support.limited import Limited

ROWS = pa.table({"id": [1, 2, 3], "a": [10, 20, 30], "b": ["x", "y", None]})


def alter(*flags, table="t"):
    return json.loads(weir("alter", table, "--yes", "--json", *flags))


def contents(table="t"):
    return {path: path.read_bytes() for path in files_under(table)}


def refusal(*command, code=2, stdin=b""):
    """Returns the message, and makes sure that the table is as it was."""
    before = contents()
    done = run(*command, stdin=stdin)
    assert done.returncode == code, done.stderr.decode()
    assert contents() == before
    return done.stderr.decode()


def assert_sound(table="t"):
    assert json.loads(weir("check", table, "--json"))["faults"] == []


def assert_holds(expected, *flags):
    found = read("t", *flags)
    assert found.column_names == expected.column_names
    assert_same_rows(found, expected)


def last_completion(table="t"):
    return max(each["completion_time"] for each in json.loads(weir("timeline", table, "--json")))


def changes(*flags):
    found = pa.ipc.open_stream(weir("changes", "t", "--format=arrow", *flags)).read_all()
    return found.drop_columns(["_commit_time", "_completion_time"]).to_pylist()


def test_it_says_what_it_will_do_and_asks():
    write("upsert", "t", ROWS, "--key=id")
    said = refusal("alter", "t", "--drop=a", "--rename=b=c")
    assert "drop a, rename b to c, and rewrite 1 file group" in said
    assert "loses the values of a" in said
    assert "--yes" in said
    before = contents()
    assert alter("--drop=a", "--dry-run")["instant"] is None
    assert contents() == before
    # An addition rewrites and loses nothing.
    weir("alter", "t", "--add=c double")
    assert [path for path in contents() if path.suffix == ".parquet"] == [
        path for path in before if path.suffix == ".parquet"
    ]
    assert alter("--type=a long", "--rename=b=b", "--table-version=8")["changes"] == []


@pytest.mark.parametrize(
    ("flags", "saying"),
    [
        ([], "say what to change"),
        (["--drop=aa"], "no column 'aa'"),
        (["--add=A int"], "two columns named A"),
        (["--add=c"], "not a name and a type"),
        (["--add=c lung"], "did you mean long"),
        (["--add=a.c int"], "holds no struct"),
        (["--add=_hoodie_file_name int"], "reserves"),
        (["--add=_hoodie_is_deleted int"], "Hudi deletes the rows"),
        (["--rename=a"], "not an old name and a new one"),
        (["--rename=a=B"], "two columns named b"),
        (["--rename=a=s.a"], "cannot move"),
        (["--rename=a=c", "--drop=a"], "cannot both"),
        (["--drop=s", "--type=s.x string"], "cannot both"),
        (["--drop=s.x", "--drop=s.ts"], "would have no columns left"),
        (["--type=a date"], "cannot change from int64 to date"),
        (["--type=a array<long>"], "cannot change from int64"),
        (["--type=s struct<x int>"], "one by one"),
        (["--rename=id=k"], "key columns"),
        (["--type=id string"], "key columns"),
        (["--drop=p"], "partition columns"),
        (["--rename=s=r"], "s.ts is one of the table's ordering columns"),
        (["--drop=b"], "clustered by that"),
    ],
)
def test_refusals(flags, saying):
    rows = ROWS.append_column("p", [["p"] * 3]).append_column("s", [[{"x": 1, "ts": 1}] * 3])
    write("upsert", "t", rows, "--key=id", "--partition-by=p", "--ordering-by=s.ts")
    weir("config", "t", "hoodie.clustering.plan.strategy.sort.columns=b")
    assert saying.replace("'", '"') in refusal("alter", "t", "--yes", *flags).replace("'", '"')


def test_an_int_key_can_become_a_long():
    rows = pa.table({"id": pa.array([1, 2], pa.int32()), "v": [1, 2]})
    write("upsert", "t", rows, "--key=id", "--buckets=4")
    alter("--type=id long")
    write("upsert", "t", pa.table({"id": [2], "v": [3]}))
    assert_holds(pa.table({"id": [1, 2], "v": [1, 3]}))


NOON = datetime(2024, 1, 2, 12, tzinfo=UTC)


@pytest.mark.parametrize(
    ("old", "new_type", "new", "changed"),
    [
        (pa.array([2**31 - 1]), "int", 2**31 - 1, 2**31),
        (pa.array([2**53]), "double", 2.0**53, 2**53 + 1),
        (pa.array([1]), "boolean", True, 2),
        (pa.array([999]), "decimal(5, 2)", Decimal(999), 1000),
        (pa.array([3.0]), "long", 3, 3.5),
        (pa.array([-0.0]), "int", 0, float("nan")),
        (pa.array([0.5]), "float", 0.5, 0.1234567891),
        (pa.array([0.1]), "float", pa.scalar(0.1, pa.float32()).as_py(), 1e300),
        (pa.array([0.07]), "decimal(38, 18)", Decimal("0.07"), 1e-19),
        (pa.array([1e-5]), "decimal(9, 5)", Decimal("0.00001"), float("inf")),
        (pa.array([Decimal("0.07")], pa.decimal128(38, 18)), "double", 0.07, 1 - Decimal("1e-18")),
        (pa.array([Decimal("1.50")]), "decimal(2, 1)", Decimal("1.5"), Decimal("1.55")),
        (pa.array([" 007"]), "int", 7, "7.5"),
        (pa.array(["1.5e2"]), "long", 150, "many"),
        (pa.array(["1.5"]), "decimal(9, 2)", Decimal("1.5"), "1.505"),
        (pa.array(["0.10"]), "double", 0.1, "9007199254740993"),
        (pa.array(["TRUE"]), "boolean", True, ""),
        (pa.array(["2024-01-02"]), "date", NOON.date(), "2024-01-02 12:00:00"),
        (pa.array(["2024-01-02T13:00:00+01:00"]), "timestamp", NOON, "2024-01-02 12:00:00.0000001"),
        (pa.array([NOON.replace(hour=0)]), "date", NOON.date(), NOON),
        (pa.array([b"x"]), "string", "x", b"\xff"),
        (pa.array([date(2024, 1, 2)]), "timestamp", NOON.replace(hour=0), None),
        (pa.array([NOON]), "string", "2024-01-02 12:00:00", None),
        (pa.array([0.1]), "string", "0.1", None),
        (pa.array(["é"]), "bytes", "é".encode(), None),
    ],
)
def test_a_retype_changes_no_value(old, new_type, new, changed):
    values = pa.array([old[0].as_py(), None, changed], old.type)
    write("upsert", "t", pa.table({"id": [1, 2, 3], "v": values}), "--key=id", KEEP_LOGS)
    if changed is not None:
        assert "would not stay the same" in refusal("alter", "t", f"--type=v {new_type}")
        done = run("alter", "t", f"--type=v {new_type}", "--yes")
        assert done.returncode == 2
        assert read("t").schema.field("v").type == old.type
    # A value that a log has replaced is not in the way.
    write("upsert", "t", pa.table({"id": [3], "v": values[1:2]}), KEEP_LOGS)
    weir("alter", "t", f"--type=v {new_type}", "--dry-run")
    alter(f"--type=v {new_type}")
    assert read("t").sort_by("id")["v"].to_pylist() == [new, None, None]


class Model:
    """A table as Python's values. A type is a word, a dict of fields, or a list or tuple of one
    type, for a list or a map."""

    def __init__(self, draw):
        self.draw = draw
        point = {"x": "int", "y": "string"}
        self.types = {"a": "int", "b": "string", "c": "long", "n": ["int"]}
        self.types |= {"s": {"p": dict(point), "q": "int"}, "l": [dict(point)], "m": (dict(point),)}
        self.rows = {}

    def arrow_type(self, kind):
        if isinstance(kind, dict):
            return pa.struct({name: self.arrow_type(each) for name, each in kind.items()})
        if isinstance(kind, str):
            return {"int": pa.int32(), "long": pa.int64(), "string": pa.string()}[kind]
        items = self.arrow_type(kind[0])
        return pa.list_(items) if isinstance(kind, list) else pa.map_(pa.string(), items)

    def value(self, kind):
        if self.draw.random() < 0.15:
            return None
        if isinstance(kind, dict):
            return {name: self.value(each) for name, each in kind.items()}
        if isinstance(kind, str):
            number = self.draw.randrange(1000)
            return str(number) if kind == "string" else number
        items = [self.value(kind[0]) for _ in range(self.draw.randrange(3))]
        return items if isinstance(kind, list) else [(str(n), v) for n, v in enumerate(items)]

    def table(self, keys):
        schema = pa.schema([("id", pa.string()), *self.arrow_type(self.types)])
        return pa.Table.from_pylist([{"id": key} | self.rows[key] for key in keys], schema)

    def upsert(self, numbers):
        keys = [f"{number:030}" for number in numbers]
        for key in keys:
            self.rows[key] = {name: self.value(kind) for name, kind in self.types.items()}
        return self.table(keys)

    @classmethod
    def structs_in(cls, kind, values):
        """The innermost type of `kind`, and its values that are not null."""
        values = [value for value in values if value is not None]
        if isinstance(kind, list):
            return cls.structs_in(kind[0], [item for value in values for item in value])
        if isinstance(kind, tuple):
            return cls.structs_in(kind[0], [item for value in values for _, item in value])
        return kind, values

    def edit(self):
        """Makes a change at some depth, and returns its flag."""
        path, fields, records = "", self.types, list(self.rows.values())
        while True:
            name = self.draw.choice(list(fields))
            inner, values = self.structs_in(fields[name], [each[name] for each in records])
            if not isinstance(inner, dict) or self.draw.random() < 0.3:
                break
            path, fields, records = f"{path}{name}.", inner, values
        # From few names, so that those of dropped columns come back.
        free = self.draw.choice([each for each in "abcdefgxyz" if each not in fields] or ["w"])
        kind = self.draw.choice(["int", "long", "string"])
        action = self.draw.choice(["add", "drop", "rename", "type"])
        if action == "type" and isinstance(inner, str):
            is_list = isinstance(fields[name], list)
            fields[name] = [kind] if is_list else kind

            def cast(value):
                if isinstance(value, list):
                    return [cast(item) for item in value]
                return None if value is None else (str if kind == "string" else int)(value)

            for each in records:
                each[name] = cast(each[name])
            return f"--type={path}{name} {f'array<{kind}>' if is_list else kind}"
        if action == "drop" and len(fields) > 1:
            for each in [fields, *records]:
                del each[name]
            return f"--drop={path}{name}"
        if action == "rename":
            for each in [fields, *records]:
                renamed = {free if key == name else key: value for key, value in each.items()}
                each.clear()
                each.update(renamed)
            return f"--rename={path}{name}={free}"
        fields[free] = kind
        for each in records:
            each[free] = None
        return f"--add={path}{free} {kind}"


@pytest.mark.parametrize("seed", range(40 if SOAK else 4))
def test_random_changes_give_the_rows_of_a_model(seed):
    print("seed", seed)
    draw = random.Random(seed)
    model = Model(draw)
    # The larger table has runs of pages that no log touches.
    count = 40_000 if seed % 4 == 0 else 60
    if count > 60 and seed % 8 == 0:
        model.types = {name: model.types[name] for name in "abcn"}
    shape = [f"--table-type={['mor', 'mor', 'cow', 'mor'][seed % 4]}"]
    shape += [f"--table-version={draw.choice([6, 8, 9])}"] + ["--buckets=3"] * (seed % 4 == 3)
    write("upsert", "t", model.upsert(range(count)), "--key=id", *shape)
    for _ in range(6 if count > 60 else 20):
        if draw.random() < 0.6:
            write("upsert", "t", model.upsert(draw.sample(range(70), 5)), KEEP_LOGS)
        stamps = read("t", "--meta").select(range(3))
        flag = model.edit() if draw.random() < 0.85 else f"--table-version={draw.choice([6, 8, 9])}"
        print(flag)
        alter(flag)
        expected, found = model.table(sorted(model.rows)), read("t", "--meta").sort_by("id")
        assert found.column_names[5:] == expected.column_names
        assert found.select(expected.column_names).equals(expected)
        assert_same_rows(found, stamps)
        assert_sound()


def stored_pages(column):
    """Of the table's one base file, which its rows must name."""
    (name,) = set(read("t", "--meta")["_hoodie_file_name"].to_pylist())
    path = Path("t", name)
    chunks = pq.read_metadata(path).row_group(0)
    (chunk,) = (
        chunks.column(n)
        for n in range(chunks.num_columns)
        if chunks.column(n).path_in_schema == column
    )
    start = chunk.dictionary_page_offset or chunk.data_page_offset
    return path.read_bytes()[start : start + chunk.total_compressed_size]


def test_a_rename_copies_pages_and_keeps_the_order_of_a_clustering():
    count = 30_000
    rows = pa.table({"id": range(count), "s": [{"x": -n, "y": n} for n in range(count)]})
    write("upsert", "t", rows, "--key=id")
    weir("cluster", "t", "--sort-by=s.x")
    before = stored_pages("s.x")
    # With this size, pages that were encoded anew would be smaller.
    alter("--rename=s.x=z", "--rename=s=r", "--set=hoodie.parquet.max.file.size=64K")
    assert stored_pages("r.z") == before
    assert read("t")["id"].to_pylist() == list(reversed(range(count)))


def test_the_past_has_the_columns_of_its_time_even_once_it_is_archived():
    keeps = ["--set=hoodie.clean.automatic=false"]
    first = write("upsert", "t", ROWS, "--key=id", *keeps)["instant"]
    alter("--rename=a=b", "--rename=b=a")
    assert_holds(ROWS, f"--as-of={first}")
    for number in range(3):
        write("upsert", "t", pa.table({"id": [9], "b": [number], "a": ["z"]}), *keeps)
    limits = ["--set=hoodie.keep.min.commits=2", "--set=hoodie.keep.max.commits=3"]
    assert json.loads(weir("archive", "t", "--json", *keeps, *limits))["instants"] > 1
    assert_holds(ROWS, f"--as-of={first}")


@pytest.mark.parametrize("kind", ["mor", "cow"])
@pytest.mark.parametrize(
    ("flags", "name"),
    [(["--rename=a=c"], "c"), (["--type=a int"], "a"), (["--drop=a", "--add=a long"], "a")],
)
def test_changes_across_it_fail_only_if_they_use_the_column(kind, flags, name):
    write("upsert", "t", ROWS, "--key=id", f"--table-type={kind}")
    start = last_completion()
    write("upsert", "t", pa.table({"id": [1], "a": [11], "b": ["p"]}), KEEP_LOGS)
    before = last_completion()
    alter(*flags)
    after = last_completion()
    write("upsert", "t", pa.table({"id": [4], name: [40], "b": ["q"]}))
    said = refusal("changes", "t", f"--since={start}", code=1)
    assert f"--until '{before}'" in said
    assert f"--since '{after}'" in said
    refusal("changes", "t", f"--since={start}", "--columns=b", f"--where={name} > 0", code=1)
    others = changes(f"--since={start}", "--columns=b")
    assert [row["b"] for row in others] == ["x", "p", "q"]
    assert [row["a"] for row in changes(f"--since={start}", f"--until={before}")] == [10, 11]
    assert [row[name] for row in changes(f"--since={after}")] == [40]
    newer = read("t", f"--since={start}").sort_by("id")
    assert newer[name].to_pylist() == [None if "--drop=a" in flags else 11, 40]


def test_views_are_named_first_and_only_those_that_use_the_column_notice():
    write("upsert", "t", ROWS.select(["a", "id", "b"]).append_column("c", [[1, 2, 3]]), "--key=id")
    queries = {
        "other": "SELECT b FROM t",
        "count": "SELECT count(*) AS n FROM t",
        "sum": "SELECT sum(a) AS n FROM t",
        "broken": "SELECT id FROM t WHERE c > 1",
    }
    for name, sql in queries.items():
        weir("view", "create", name, "--table=t=t", "--sql", sql)
    write("upsert", "t", pa.table({"a": [40], "id": [4], "b": ["z"], "c": [4]}))
    flags = ["--drop=a", "--rename=c=a"]
    said = refusal("alter", "t", *flags)
    assert "sum will be rebuilt" in said
    assert "broken will fail to refresh" in said
    assert len(alter(*flags)["views"]) == 2

    def refresh(name):
        return json.loads(weir("view", "refresh", name, "--json"))

    for name in ["other", "count"]:
        assert json.loads(weir("view", "show", name, "--json"))["problem"] is None
        assert not refresh(name)["rebuilt"]
    assert read("count")["n"].to_pylist() == [4]
    assert "drop a, rename c to a" in refresh("sum")["reason"]
    assert read("sum")["n"].to_pylist() == [10]
    assert "rename c to a" in refusal("view", "refresh", "broken")
    assert "is a view" in refusal("alter", "sum", "--drop=n", "--yes")


def test_locked_columns_change_by_no_write():
    rows = pa.table({"id": [1], "n": pa.array([1], pa.int32()), "s": [{"x": 1}]})
    write("upsert", "t", rows, "--key=id")
    weir("config", "t", "weir.columns.locked=true")
    wider = [
        rows.append_column("c", [[1]]),
        rows.set_column(1, "n", [[2**40]]),
        rows.set_column(2, "s", [[{"x": 1, "y": 2}]]),
    ]
    for each in wider:
        for command in [["upsert"], ["overwrite", "--scope=table"]]:
            assert "weir alter" in refusal(*command, "t", "-", stdin=to_stream(each))
    write("upsert", "t", rows)
    alter("--add=c long")
    write("upsert", "t", wider[0])


def test_a_guessed_type_stays_one_under_a_new_name_and_not_once_it_is_chosen():
    Path("first.csv").write_text("id,zip,n\n1,1234,5\n")
    weir("upsert", "t", "first.csv", "--key=id")
    alter("--rename=zip=code", "--type=n decimal(38, 0)")
    Path("code.csv").write_text("id,code,n\n2,0123,5\n")
    refusal("upsert", "t", "code.csv")
    Path("n.csv").write_text("id,code,n\n2,123,05\n")
    weir("upsert", "t", "n.csv")


@pytest.mark.parametrize("flags", [["--rename=v=w"], ["--table-version=6"]])
def test_remembered_deletes_and_checkpoints_last(flags):
    Path("in").mkdir()
    Path("in/1.csv").write_text("id,ts,v\n1,1,1\n2,1,1\n")
    weir("ingest", "t", "in", "--key=id", "--ordering-by=ts")
    write("delete", "t", pa.table({"id": [1], "ts": [5]}))
    weir("delete", "t", "--where=id = 2")
    alter(*flags)
    weir("ingest", "t", "in")
    late = pa.table({"id": [1], "ts": [3], read("t").column_names[2]: [1]})
    write("upsert", "t", late)
    assert read("t").num_rows == 0


def test_an_ingest_that_is_running_does_not_bring_a_column_back():
    def apply(name, text, count):
        deadline = time.monotonic() + 120
        Path("next").write_text(text)
        Path("next").rename(f"in/{name}.csv")
        while run("read", "t", "--format=jsonl").stdout.count(b"\n") < count:
            assert ingest.poll() is None
            assert time.monotonic() < deadline
            time.sleep(0.02)

    Path("in").mkdir()
    command = [
        WEIR,
        "ingest",
        "t",
        "in",
        "--key=id",
        "--op-column=op",
        "--follow",
        "--commit-every=1s",
    ]
    with subprocess.Popen(command) as ingest:
        try:
            apply(1, "op,id,a,b\nI,1,1,1\n", 1)
            apply(2, "op,id,a,b\nI,2,2,2\n", 2)
            alter("--rename=a=c")
            apply(3, "op,id,c,b\nI,3,3,3\n", 3)
        finally:
            ingest.terminate()
    assert_holds(pa.table({name: [1, 2, 3] for name in ["id", "c", "b"]}))


@pytest.mark.parametrize(("old", "new"), [(8, 6), (6, 9)])
def test_a_new_timeline_has_no_past_but_knows_the_files(old, new):
    rows = ROWS.append_column("p", [["p", "q", "q"]])
    flags = ["--key=id", "--partition-by=p", f"--table-version={old}"]
    first = write("upsert", "t", rows, *flags)["instant"]
    weir("view", "create", "v", "--table=t=t", "--sql=SELECT sum(a) AS n FROM t")
    savepoint = json.loads(weir("savepoint", "create", "t", "--json"))["instant"]
    assert "savepoint drop" in refusal("alter", "t", f"--table-version={new}", "--yes")
    weir("savepoint", "drop", "t", savepoint, "--yes")
    write("upsert", "t", rows, KEEP_LOGS)
    assert "all of the table's past" in refusal("alter", "t", f"--table-version={new}")
    assert "will be rebuilt" in alter(f"--table-version={new}")["views"][0]
    assert_holds(rows)
    for past in [["read", f"--as-of={first}"], ["changes", "--since=earliest"]]:
        assert "its past ends at" in refusal(*past, "t", code=1)
    weir(
        "read", "t", f"--as-of={json.loads(weir('info', 't', '--json'))['oldest_readable_commit']}"
    )
    assert json.loads(weir("view", "refresh", "v", "--json"))["rebuilt"]

    alter("--table-version=6", table="v")
    since = last_completion()
    write("delete", "t", rows.slice(0, 1))
    assert [row["id"] for row in changes(f"--since={since}")] == [1]
    assert not json.loads(weir("view", "refresh", "v", "--json"))["rebuilt"]
    assert read("v")["n"].to_pylist() == [50]
    shutil.rmtree("t/p=q")
    assert "missing" in refusal("read", "t", code=1)


@pytest.mark.parametrize(
    ("shape", "new", "saying"),
    [
        (["--table-version=9", "--ordering-by=a,c"], 8, "several ordering columns"),
        (["--table-version=9", "--partition-by=a,c"], 6, "without the name of the key column"),
        (["--table-version=8", "--partition-by=a,c"], 9, "with the name of the key column"),
    ],
)
def test_a_version_that_would_key_or_order_otherwise_is_refused(shape, new, saying):
    write("upsert", "t", ROWS.append_column("c", [[1, 1, 1]]), "--key=id", *shape)
    assert saying in refusal("alter", "t", "--drop=b", f"--table-version={new}", "--yes", code=1)


@contextlib.contextmanager
def editing_the_commit():
    """Gives the values and the Avro fields in the one commit of a table of version 6."""
    (commit,) = Path("t/.hoodie").glob("*.deltacommit")
    record = json.loads(commit.read_text())
    del record["weir.crc32.v1"]
    extra = record["extraMetadata"]
    schema = json.loads(extra["schema"])
    yield extra, schema["fields"]
    extra["schema"] = json.dumps(schema)
    commit.write_text(json.dumps(record))


def test_columns_that_share_an_avro_type_change_apart_and_keep_what_else_it_says():
    point = [{"x": 1, "y": 2}]
    rows = pa.table({"id": [1], "a": point, "b": point, "c": point, "My Time": [NOON]})
    write("upsert", "t", rows, "--key=id", "--table-version=6")
    with editing_the_commit() as (_, fields):
        shared = fields[1]["type"][1]
        shared["fields"][0]["doc"] = "east"
        fields[2]["type"][1] = fields[3]["type"][1] = f"{shared['namespace']}.{shared['name']}"
    alter("--drop=a.y", "--rename=b.x=z", "--type=my time string", "--rename=My Time=at noon")
    expected = {"id": 1, "a": {"x": 1}, "b": {"z": 1, "y": 2}, "c": point[0]}
    assert read("t").to_pylist() == [expected | {"at_noon": "2024-01-02 12:00:00"}]
    assert max(Path("t/.hoodie").glob("*.deltacommit")).read_text().count("east") == 3


def test_a_name_that_another_engine_has_dropped_brings_no_values_back():
    write("upsert", "t", ROWS, "--key=id", "--table-version=6", "--other-writers=locked")
    # As Spark drops a column: from the schema in a commit, and from no file.
    with editing_the_commit() as (extra, fields):
        fields.pop()
        extra["streamer.checkpoint"] = "7"
    soon = "--set=weir.spark.start.wait_ms=0"
    assert alter("--add=c string", soon)["file_groups"] == 0
    assert alter("--add=b string", soon)["file_groups"] == 1
    assert read("t")["b"].null_count == 3
    alter("--table-version=8")
    alter("--table-version=6")
    (commit,) = Path("t/.hoodie").glob("*.deltacommit")
    assert json.loads(commit.read_text())["extraMetadata"]["streamer.checkpoint"] == "7"


def test_on_s3(s3, minio):
    write("upsert", "t", ROWS, "--key=id")
    uri = minio.upload(Path("t"), "altered")
    write("upsert", uri, ROWS.slice(0, 1), KEEP_LOGS)
    alter("--rename=a=c", "--table-version=6", table=uri)
    write("delete", uri, ROWS.select(["id"]).slice(0, 1))
    alter("--table-version=9", table=uri)
    assert_same_rows(read(uri), ROWS.rename_columns(["id", "c", "b"]).slice(1))
    assert_sound(uri)


@pytest.mark.slow
@pytest.mark.disk
def test_a_table_larger_than_the_budget_is_altered_within_it():
    limited, draw = Limited(128, threads=2), random.Random(1)
    count = 1_000_000 if SOAK else 200_000
    texts = pa.array([draw.randbytes(400).hex() for _ in range(count)])
    rows = pa.table({"id": range(count), "n": range(count), "text": texts})
    write("upsert", "t", rows, "--key=id")
    limited.report("alter", "t", "--rename=text=hex", "--type=n string", "--yes")
    rows = read("t")
    write("upsert", "t", rows.take(list(range(0, count, 3))), KEEP_LOGS)
    limited.report("alter", "t", "--type=hex bytes", "--type=n long", "--yes")
    found = read("t").sort_by("id")
    assert found["n"].equals(found["id"])
    assert found["hex"].equals(pa.chunked_array([texts.cast(pa.binary())]))
