"""Puts the libraries that a wheel's programs need into it, such that they cannot meet any others.

auditwheel will not bundle libstdc++, of which Arrow needs a newer one than most systems have.
"""

import hashlib
import os
import platform
import shutil
import struct
import subprocess
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

from elftools.elf.elffile import ELFFile

PLATFORM = f"manylinux_2_28_{platform.machine()}"  # That of the sysroot in environment.yml.
LIBRARIES = "lakeweir.libs"
# A process must have only one unwinder, and any system's will do.
OF_THE_SYSTEM = {"libgcc_s.so.1"}
# base/shared_library.cc loads these by name, and only for the commands that need them.
ON_DEMAND = {name: f"weir-{name}" for name in ("libpq.so.5", "librdkafka.so.1")}

_UNIQUE, _WEAK = 10, 2
_SYMBOL_BYTES, _INFO_OFFSET = 24, 4
_PRIVATE_VERSIONS = {b"GLIBCXX_": b"WEIRCXX_", b"CXXABI_": b"WXXABI_"}


def _dynamic_tags(path: Path, kind: str) -> list[Any]:
    with path.open("rb") as file:
        return list(ELFFile(file).get_section_by_name(".dynamic").iter_tags(kind))


def _elf_hash(name: bytes) -> int:
    value = 0
    for byte in name:
        value = (value << 4) + byte
        value = (value ^ (value >> 24 & 0xF0)) & 0x0FFFFFFF
    return value


def _keep_cxx_private(path: Path) -> None:
    """Otherwise the loader would join our libstdc++ with that of pyarrow or Ray, and crash.

    It shares unique symbols among all libraries, so they become weak. It takes others from a
    library that was loaded as global, unless their versions differ, so those get other names.
    """
    with path.open("rb") as file:
        sections = {each.name: each.header for each in ELFFile(file).iter_sections()}
    image = bytearray(path.read_bytes())
    symbols, strings = sections[".dynsym"], sections[".dynstr"].sh_offset
    first = symbols.sh_offset + _INFO_OFFSET
    for info in range(first, first + symbols.sh_size, _SYMBOL_BYTES):
        if image[info] >> 4 == _UNIQUE:
            image[info] = _WEAK << 4 | image[info] & 0xF

    def word(at: int) -> int:
        return int(struct.unpack_from("<I", image, at)[0])

    def rename(name_at: int, hash_at: int) -> None:
        start = strings + word(name_at)
        name = bytes(image[start : image.index(0, start)])
        for public, private in _PRIVATE_VERSIONS.items():
            name = name.replace(public, private)
        image[start : start + len(name)] = name
        struct.pack_into("<I", image, hash_at, _elf_hash(name))

    if defined := sections.get(".gnu.version_d"):
        at = defined.sh_offset  # An Elf64_Verdef, whose first Verdaux has the name.
        for _ in range(defined.sh_info):
            rename(at + word(at + 12), at + 8)
            at += word(at + 16)
    if needed := sections.get(".gnu.version_r"):
        at = needed.sh_offset  # An Elf64_Verneed, with a Vernaux for each version.
        for _ in range(needed.sh_info):
            version = at + word(at + 8)
            for _ in range(word(at) >> 16):
                rename(version + 8, version)
                version += word(version + 12)
            at += word(at + 12)
    path.write_bytes(image)


def _copy_libraries(program: Path, target: Path) -> dict[Path, dict[str, str]]:
    """For the program and each library that it loads: the new names of those that it needs.

    No other package's library has such a name, and neither has another build of the same one.
    """
    (search,) = _dynamic_tags(program, "DT_RPATH")
    folders = [Path(folder) for folder in search.rpath.split(":") if folder]

    def find(name: str) -> Path | None:
        return next((each / name for each in folders if (each / name).exists()), None)

    names: dict[str, str] = {}
    files = [program]
    for name, new_name in ON_DEMAND.items():
        files.append(Path(shutil.copyfile(find(name) or name, target / new_name)))
    needs: dict[Path, dict[str, str]] = {}
    for file in files:
        needs[file] = {}
        for name in {tag.needed for tag in _dynamic_tags(file, "DT_NEEDED")} - OF_THE_SYSTEM:
            source = find(name)
            if source is None:
                continue
            if name not in names:
                digest = hashlib.sha256(b"weir" + source.read_bytes()).hexdigest()[:8]
                names[name] = name.replace(".so", f"-{digest}.so", 1)
                files.append(Path(shutil.copyfile(source, target / names[name])))
            needs[file][name] = names[name]
    return needs


def _relink(path: Path, names: dict[str, str], libraries: Path) -> None:
    if path.parent == libraries:
        subprocess.run(["strip", "--strip-unneeded", path], check=True)
    _keep_cxx_private(path)
    changes = ["--force-rpath", "--set-rpath", f"$ORIGIN/{os.path.relpath(libraries, path.parent)}"]
    for name, new_name in names.items():
        changes += ["--replace-needed", name, new_name]
    if path.parent == libraries:
        changes += ["--set-soname", path.name]
    subprocess.run(["patchelf", *changes, path], check=True)


def bundle(wheel: Path, folder: Path) -> Path:
    """Returns the new wheel, which is in `folder`."""

    def run_wheel(*arguments: object) -> None:
        subprocess.run([sys.executable, "-m", "wheel", *map(str, arguments)], check=True)

    with tempfile.TemporaryDirectory() as scratch:
        run_wheel("unpack", wheel, "--dest", scratch)
        (root,) = Path(scratch).iterdir()
        programs = [*root.glob("weir/*.so"), *root.glob("weir/bin/*")]
        libraries = root / LIBRARIES
        libraries.mkdir()
        needs: dict[Path, dict[str, str]] = {}
        for program in programs:
            needs |= _copy_libraries(program, libraries)
        with ThreadPoolExecutor() as pool:
            list(pool.map(lambda path: _relink(path, needs[path], libraries), needs))
        (tags,) = root.glob("*.dist-info/WHEEL")
        tags.write_text(tags.read_text().replace(f"linux_{platform.machine()}", PLATFORM))
        run_wheel("pack", root, "--dest-dir", scratch)
        (made,) = Path(scratch).glob("*.whl")
        return Path(shutil.move(made, folder / made.name))
