"""Small HFiles without checksums, which would stop every mutation at the first block."""

import gzip
import json
import struct
from collections.abc import Iterator

FILE = {
    "type": "record",
    "name": "f",
    "fields": [{"name": "size", "type": "long"}, {"name": "isDeleted", "type": "boolean"}],
}
FIELDS = {
    "_hoodie_record_key": ["null", "string"],
    "key": "string",
    "type": "int",
    "filesystemMetadata": ["null", {"type": "map", "values": FILE}],
    "other": ["null", "bytes"],
}
SCHEMA = {
    "type": "record",
    "name": "r",
    "fields": [{"name": name, "type": kind} for name, kind in FIELDS.items()],
}
LISTING = b"\x00\x00\x04\x02\x04\x02a\x08\x00\x02b\x00\x01\x00\x00"


def varint(number: int) -> bytes:
    return bytes([number]) if number < 128 else bytes([number % 128 + 128]) + varint(number // 128)


def delimited(content: bytes) -> bytes:
    return varint(len(content)) + content


def hfile(is_gzip: bool, has_tags: bool) -> bytes:
    def block(magic: bytes, plain: bytes) -> bytes:
        body = gzip.compress(plain) if is_gzip else plain
        sizes = struct.pack(">iiqbii", len(body) + 4, len(plain), -1, 0, 16384, len(body) + 33)
        return magic + sizes + body + bytes(4)

    def cell(row: bytes) -> bytes:
        key = struct.pack(">h", len(row)) + row + bytes(10)
        tags = b"\x00\x01t" if has_tags else b""
        return struct.pack(">ii", len(key), len(LISTING)) + key + LISTING + tags + b"\x8f\xff"

    data = block(b"DATABLK*", cell(b"a") + cell(b"b")) + block(b"METABLKc", b"m")
    data += block(b"DATABLK*", cell(b"c"))
    info = {b"schema": json.dumps(SCHEMA).encode(), b"KEY_VALUE_VERSION": (1).to_bytes(4)}
    info |= {b"hfile.MAX_TAGS_LEN": (1).to_bytes(4)} if has_tags else {}
    pairs = [b"\x0a" + delimited(name) + b"\x12" + delimited(value) for name, value in info.items()]
    message = b"".join(b"\x0a" + delimited(pair) for pair in pairs)
    fields = {1: len(data), 2: len(data), 7: 3, 12: 1 if is_gzip else 2}
    trailer = b"".join(varint(field * 8) + varint(value) for field, value in fields.items())
    return (
        data + block(b"FILEINF2", b"PBUF" + delimited(message)) + b'TRABLK"$' + delimited(trailer)
    )


def hfile_seeds() -> Iterator[tuple[str, bytes]]:
    for is_gzip in (False, True):
        for has_tags in (False, True):
            yield "hfile", hfile(is_gzip, has_tags)
