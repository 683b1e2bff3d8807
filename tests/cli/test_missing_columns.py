"""Upserts whose rows lack columns or fields."""

import json
import os
import random
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from tests.support.command import SOAK, read, run, weir, write
from tests.support.refusals import as_input, refusal, rows_of_table, write_text

USERS = "id,city,name,email,tier\n1,Oslo,Ann,a@x,free\n2,Lima,Bo,,free\n"
KEEP, NULL = "--missing-columns=keep", "--missing-columns=null"
SHAPES = [
    "--table-type=mor",
    "--table-type=cow --partition-by=city",
    "--buckets=2 --partition-by=city",
    "--buckets=2 --table-type=cow",
    "--global-key --partition-by=city --table-version=6",
]


def load(*flags):
    write_text("upsert", USERS, "--key=id", *flags)


@pytest.mark.sampled(1)
@pytest.mark.parametrize("shape", SHAPES)
def test_a_stored_value_is_not_erased_unasked(shape):
    load(*shape.split())
    tiers = "id,city,tier\n1,Oslo,gold\n3,Oslo,gold\n"
    message = refusal("upsert", "t", "-", stdin=tiers)
    for words in ("'1' lacks name, email", "--missing-columns keep", "--missing-columns null"):
        assert words in message
    refusal("upsert", "t", "-", "--dry-run", stdin=tiers)
    write_text("upsert", tiers, KEEP)
    assert rows_of_table("id", "name", "email", "tier") == [
        (1, "Ann", "a@x", "gold"),
        (2, "Bo", None, "free"),
        (3, None, None, "gold"),
    ]


def test_what_erases_nothing_needs_no_flag():
    write_text(
        "upsert", "id,ts,a,b\n1,5,x,y\n2,5,x,\n3,5,x,y\n4,5,x,y\n", "--key=id", "--ordering-by=ts"
    )
    older, was_null, deleted, new = "1,4,z,", "2,6,z,", "3,6,,true", "5,6,z,"
    back_again = "4,6,,true\n4,7,z,"
    text = "\n".join(["id,ts,a,_hoodie_is_deleted", older, was_null, deleted, back_again, new])
    assert run("upsert", "t", "-", stdin=text.encode()).stderr == b""
    assert rows_of_table("id", "a", "b") == [
        (1, "x", "y"),
        (2, "z", None),
        (4, "z", None),
        (5, "z", None),
    ]


def test_the_table_remembers_the_answer():
    load()
    write_text("upsert", "id,tier\n1,gold\n", NULL, "--dry-run")
    refusal("upsert", "t", "-", stdin="id,tier\n1,gold\n")
    write_text("upsert", "id,tier\n1,gold\n", KEEP)
    write_text("upsert", "id,tier\n2,gold\n")
    assert rows_of_table("name", "tier") == [("Ann", "gold"), ("Bo", "gold")]
    setting = json.loads(weir("config", "t", "--json"))["weir.missing.columns"]
    assert setting == {"value": "keep", "stored": True}

    write_text("upsert", "id,tier\n1,once\n", "--set=weir.missing.columns=null")
    write_text("upsert", "id,tier\n2,kept\n")
    assert rows_of_table("name", "tier") == [("Bo", "kept"), (None, "once")]
    weir("config", "t", "--unset", "weir.missing.columns")
    refusal("upsert", "t", "-", stdin="id,tier\n2,erased\n")
    write_text("upsert", "id,tier\n2,erased\n", NULL)
    assert rows_of_table("name", "tier") == [(None, "erased"), (None, "once")]


def test_a_row_that_moves_takes_its_values_along():
    load("--partition-by=city", "--global-key")
    refusal("upsert", "t", "-", stdin="id,city\n1,Rome\n")
    assert write_text("upsert", "id,city\n1,Rome\n", KEEP)["updated"] == 1
    assert rows_of_table("city", "name") == [("Lima", "Bo"), ("Rome", "Ann")]


@pytest.mark.parametrize("form", ["json", "parquet"])
@pytest.mark.parametrize("flags", [[], ["--update-columns=home"]], ids=["whole", "named"])
def test_a_field_of_a_struct_is_missing_as_a_column_is(form, flags):
    home = {"city": "Oslo", "geo": {"lat": 1, "lon": 2}}
    write_text("upsert", [{"id": n, "home": home} for n in (1, 2)], "--key=id")
    rows = [{"id": 1, "home": {"geo": {"lat": 9}}}, {"id": 2, "home": None}]
    if form == "json":
        Path("in").write_bytes(as_input(rows))
    else:
        pq.write_table(pa.Table.from_pylist(rows), "in")
    assert "lacks home.city, home.geo.lon" in refusal("upsert", "t", "in", *flags)
    weir("upsert", "t", "in", KEEP, *flags)
    assert rows_of_table("id", "home") == [
        (1, {"city": "Oslo", "geo": {"lat": 9, "lon": 2}}),
        (2, None),
    ]


def test_a_member_that_a_json_row_lacks_is_missing_and_a_null_is_not():
    load()
    whole = {"id": 2, "city": "Lima", "name": None, "email": "b@x", "tier": "free"}
    rows = [{"id": 1, "tier": "gold"}, whole]
    assert "'1' lacks city, name, email" in refusal("upsert", "t", "-", stdin=rows)
    write_text("upsert", [*rows[:1], {"id": None}, whole], KEEP, "--bad-rows=bad")
    assert rows_of_table() == [(1, "Oslo", "Ann", "a@x", "gold"), tuple(whole.values())]


@pytest.mark.parametrize("is_new", [False, True])
def test_files_with_different_columns_do_not_erase_each_other(is_new):
    if not is_new:
        write_text("upsert", "id\n0\n", "--key=id")
    Path("a.csv").write_text("id,name\n0,Zoe\n1,Ann\n")
    pq.write_table(pa.table({"id": [1], "tier": ["gold"]}), "b.parquet")
    done = run("upsert", "t", "a.csv", "b.parquet", "--key=id")
    assert (done.returncode, b"'1' lacks name" in done.stderr) == (2, True)
    weir("upsert", "t", "a.csv", "b.parquet", "--key=id", KEEP)
    assert rows_of_table("id", "name", "tier") == [(0, "Zoe", None), (1, "Ann", "gold")]


def test_ingest_asks_too_but_a_change_is_a_whole_row():
    load()
    Path("in").mkdir()
    Path("in/1.csv").write_text("id,tier\n1,gold\n")
    assert "--missing-columns" in refusal("ingest", "t", "in")
    weir("ingest", "t", "in", KEEP)
    weir("ingest", "t", "-", "--op-column=op", stdin=b"op,id,tier\nU,2,gold\n")
    assert rows_of_table("id", "name", "tier") == [(1, "Ann", "gold"), (2, None, "gold")]


def test_an_overwrite_cannot_keep():
    load()
    assert "keeps nothing" in refusal("overwrite", "t", "-", "--scope=table", KEEP, stdin="id\n1\n")


@pytest.mark.parametrize("command", ["upsert", "append"])
def test_a_name_near_a_missing_one_is_a_slip(command):
    load()
    slip = "id,city,name,emial,tier\n3,Oslo,Cy,c@x,free\n"
    assert "new column emial and lacks email" in refusal(command, "t", "-", NULL, stdin=slip)
    report = write_text(command, slip, "--schema=emial string")
    assert report["column_changes"] == [{"name": "emial", "before": None, "after": "string"}]


def test_slips_in_fields_and_names_that_are_none():
    first = {"id": 1, "created_at": 1, "q1": 1, "sales_2024": 1, "home": {"street": "a"}}
    write_text("upsert", [first], "--key=id")
    slip = [{"id": 2, "home": {"stret": "b"}}]
    assert "home.stret and lacks home.street" in refusal("upsert", "t", "-", stdin=slip)
    new = {"updated_at": 1, "q2": 1, "sales_2025": 1, "home": {"street": "b", "streets": 2}}
    report = write_text("upsert", [{"id": 2} | new])
    assert {change["name"] for change in report["column_changes"]} == new.keys()


def merged(earlier, row):
    """A dict takes what it lacks from the earlier one."""
    if not isinstance(row, dict) or not isinstance(earlier, dict):
        return row
    return earlier | {name: merged(earlier.get(name), value) for name, value in row.items()}


def without_nulls(value):
    if not isinstance(value, dict):
        return value
    return {name: without_nulls(inner) for name, inner in value.items() if inner is not None}


@pytest.mark.parametrize(
    "shape", ["--table-type=cow", "--buckets=3", "--global-key --partition-by=p"]
)
def test_keeping_gives_what_writing_each_row_on_its_own_would(shape):
    seed = int(os.environ.get("WEIR_SEED", random.randrange(2**32)))
    print(f"WEIR_SEED={seed}")
    draw, model = random.Random(seed), {}

    def some_of(members):
        return {
            n: None if draw.random() < 0.1 else v for n, v in members.items() if draw.random() < 0.5
        }

    def random_row(step):
        # The long values make a key's rows span several chunks.
        number, padding = draw.randrange(1000), "x" * draw.choice([1, 20_000])
        inner = some_of({"c": number, "d": some_of({"e": [number], "f": str(number)})})
        row = {
            "id": min(draw.randrange(80), 60),
            "ts": 10 * step + draw.randrange(1, 10),
            "p": number % 3,
        }
        if draw.random() < 0.1:
            return row | {"_hoodie_is_deleted": True}
        return row | some_of({"a": number, "b": padding + str(number), "s": inner})

    whole = {"id": 99, "ts": 0, "p": 0, "a": 1, "b": "x", "s": {"c": 1, "d": {"e": [1], "f": "x"}}}
    write_text("upsert", [whole], "--key=id", "--ordering-by=ts", KEEP, *shape.split())
    model[99] = whole
    for step in range(20 if SOAK else 3):
        rows = [random_row(step) for _ in range(400)]
        write_text("upsert", rows, "--memory=128M", "--threads=4")
        for row in rows:
            earlier = model.get(row["id"], {"ts": -1})
            if row["ts"] >= earlier["ts"]:
                starts_anew = "_hoodie_is_deleted" in earlier | row
                model[row["id"]] = row if starts_anew else merged(earlier, row)
        live = {key: row for key, row in model.items() if "_hoodie_is_deleted" not in row}
        found = {row["id"]: without_nulls(row) for row in read("t").to_pylist()}
        assert found == {key: without_nulls(row) for key, row in live.items()}


def test_only_the_row_groups_of_the_keys_give_values():
    ids = range(200_000)
    rows = pa.table({"id": ids, "a": [f"a{n}" for n in ids], "b": ids})
    write("upsert", "t", rows, "--key=id", "--set=hoodie.parquet.block.size=256K")
    assert pq.ParquetFile(next(Path("t").glob("*.parquet"))).num_row_groups > 3
    for step, keys in enumerate([[7, 9999], [7, 3000]]):
        write("upsert", "t", pa.table({"id": keys, "b": [-step - 1] * 2}), KEEP)
    changed = read("t", "--where=b < 0").sort_by("id").to_pydict()
    assert changed == {"id": [7, 3000, 9999], "a": ["a7", "a3000", "a9999"], "b": [-2, -2, -1]}


@pytest.mark.parametrize("slip", ["Адрез", "Адрс"])
def test_a_slip_in_another_script_is_refused(slip):
    write("upsert", "t", pa.table({"id": [1], "Адрес": ["a"]}), "--key=id")
    done = run("upsert", "t", "-", KEEP, stdin=f"id,{slip}\n1,b\n".encode())
    assert (done.returncode, b"slip" in done.stderr) == (2, True)
