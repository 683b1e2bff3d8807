"""weir.Mirror."""

import pytest

import weir

ITEMS = "CREATE TABLE items (id int PRIMARY KEY, n int); INSERT INTO items VALUES (1, 0)"


def test_its_whole_life(database, tmp_path):
    database.run(f"{ITEMS}; CREATE TABLE keyless (n int)")
    address = database.address.replace("@", f":{database.password}@")
    mirror = weir.Mirror(address, tmp_path, table_type="cow")
    assert database.password not in repr(mirror)
    with pytest.raises(weir.InvalidInputError, match="name the others in tables="):
        mirror.run()
    (table,) = mirror.run(tables=["items"]).tables
    assert (table.name, table.state) == ("public.items", "following")

    commits = []
    database.run("UPDATE items SET n = 1")
    mirror.run(follow=True, on_commit=commits.append, should_stop=lambda: commits)
    assert [(each.table, each.is_copy, each.write.updated) for each in commits] == [
        ("public.items", False, 1)
    ]
    assert weir.Table(table.path).read().to_arrow().to_pylist() == [{"id": 1, "n": 1}]
    assert [(check.rows, check.ok) for check in mirror.verify()] == [(1, True)]
    slot = mirror.status().slot
    assert mirror.drop() == [f"slot {slot}", f"publication {slot}"]


def test_what_a_callback_raises_ends_it(database, tmp_path):
    database.run(ITEMS)
    with pytest.raises(ZeroDivisionError):
        weir.Mirror(database.address, tmp_path).run(follow=True, on_commit=lambda _: 1 / 0)
    with pytest.raises(weir.InvalidInputError, match="keys from the database"):
        weir.Mirror(database.address, tmp_path, key="n").run()
