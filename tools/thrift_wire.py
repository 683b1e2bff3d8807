"""Thrift's binary protocol with no IDL, so that it shows all that a server sends.

A struct is a dict from field number to value, and a map is a dict with other keys.
"""

import socket
import struct
from typing import Any, BinaryIO

_NUMBERS = {2: ">?", 3: ">b", 4: ">d", 6: ">h", 8: ">i", 10: ">q"}
_STRING, _STRUCT, _MAP, _LIST = 11, 12, 13, 15
_CALL, _REPLY = 0x80010001, 0x80010002


class Short(int):
    """An i16. A plain int is an i32."""


class RemoteError(Exception):
    pass


def _unpack(layout: str, source: BinaryIO) -> Any:
    return struct.unpack(layout, source.read(struct.calcsize(layout)))[0]


def _read(kind: int, source: BinaryIO) -> Any:
    if kind in _NUMBERS:
        return _unpack(_NUMBERS[kind], source)
    if kind == _STRING:
        return source.read(_unpack(">i", source)).decode(errors="surrogateescape")
    if kind == _STRUCT:
        fields = {}
        while field_kind := _unpack(">b", source):
            number = _unpack(">h", source)
            fields[number] = _read(field_kind, source)
        return fields
    kinds = source.read(2 if kind == _MAP else 1)
    items = [[_read(each, source) for each in kinds] for _ in range(_unpack(">i", source))]
    return dict(map(tuple, items)) if kind == _MAP else [item for (item,) in items]


def _encode(value: Any) -> tuple[int, bytes]:
    """Maps and lists that are empty are taken to hold strings."""
    if isinstance(value, int):
        kind = 2 if isinstance(value, bool) else 6 if isinstance(value, Short) else 8
        return kind, struct.pack(_NUMBERS[kind], value)
    if isinstance(value, str):
        raw = value.encode(errors="surrogateescape")
        return _STRING, struct.pack(">i", len(raw)) + raw
    if isinstance(value, list):
        items = [_encode(item) for item in value]
        head = struct.pack(">bi", items[0][0] if items else _STRING, len(items))
        return _LIST, head + b"".join(raw for _, raw in items)
    if all(isinstance(key, str) for key in value):
        texts = b"".join(_encode(text)[1] for entry in value.items() for text in entry)
        return _MAP, struct.pack(">bbi", _STRING, _STRING, len(value)) + texts
    fields = [(number, *_encode(item)) for number, item in value.items()]
    return _STRUCT, b"".join(struct.pack(">bh", kind, n) + raw for n, kind, raw in fields) + b"\0"


class Client:
    def __init__(self, port: int) -> None:
        self._socket = socket.create_connection(("127.0.0.1", port), timeout=300)
        self._answers = self._socket.makefile("rb")

    def close(self) -> None:
        self._answers.close()
        self._socket.close()

    def call(self, method: str, *arguments: Any) -> Any:
        head = struct.pack(">I", _CALL) + _encode(method)[1] + struct.pack(">i", 0)
        self._socket.sendall(head + _encode(dict(enumerate(arguments, 1)))[1])
        kind = _unpack(">I", self._answers)
        _, _, result = (_read(part, self._answers) for part in (_STRING, 8, _STRUCT))
        if kind != _REPLY or result.keys() - {0}:
            raise RemoteError(result)
        return result.get(0)
