"""Damages and edits a table's files."""

import json
from pathlib import Path


def flip(path, at, bit=0):
    content = bytearray(Path(path).read_bytes())
    content[at] ^= 1 << bit
    Path(path).write_bytes(content)


def footer_start(content):
    return len(content) - 8 - int.from_bytes(content[-8:-4], "little")


def edit_commits(table, edit):
    """Rewrites the text of a version 6 table's commits as another writer would: with no seal."""
    for path in Path(table, ".hoodie").glob("*commit"):
        record = json.loads(path.read_text())
        record.pop("weir.crc32.v1", None)
        path.write_text(edit(json.dumps(record)))


def without_seal(content):
    """An Avro file of the timeline or a properties file, as another writer would have it."""
    return content.replace(b"weir.c1:", b"no seal:").replace(b"#weir.crc32.v1:", b"#")
