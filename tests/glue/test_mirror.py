"""Each table of a mirror is synced and published, here on S3."""

from tests.glue.catalog import Catalog
from tests.postgres.mirrors import Mirror


def test_every_table_is_synced_and_published(s3, glue, s3_folder, database):
    database.run("""
        CREATE SCHEMA sales; CREATE TABLE items (id int PRIMARY KEY, n int);
        CREATE TABLE sales.items (id int PRIMARY KEY); INSERT INTO items VALUES (1, 2)""")
    mirror = Mirror(database, s3_folder)
    mirror.run("--table-type=cow", "--table-version=6")
    # The tables have no changes, and are synced all the same.
    assert mirror.run("--catalog=glue://", "--publish=iceberg") == []
    public = Catalog(glue, "public")
    assert public.names() == Catalog(glue, "sales").names() == ["items", "items_iceberg"]

    database.run("ALTER TABLE items RENAME n TO m; INSERT INTO items VALUES (3, 4)")
    mirror.run()
    assert public.columns("items") == {"id": "int", "m": "int"}
    assert public.columns("items_iceberg") == {"id": "int", "m": "int"}
    mirror.assert_equal("items")

    Mirror(database, f"{s3_folder}-2").run(
        "--catalog=glue://", "--database=shop", "--table-type=cow"
    )
    assert Catalog(glue, "shop").names() == ["items", "sales_items"]
