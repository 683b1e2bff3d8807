"""The build backend: scikit-build-core, on Weir's own toolchain, for a wheel that needs no more."""

import fcntl
import hashlib
import os
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import Any

from bundle import bundle
from scikit_build_core import build
from scikit_build_core.build import build_sdist, get_requires_for_build_sdist

__all__ = [
    "build_sdist",
    "build_wheel",
    "get_requires_for_build_sdist",
    "get_requires_for_build_wheel",
]

TOOLCHAIN = Path(".env/build")
INSTALLER = Path("tools/environments")


def _cached_environment(description: str) -> Path:
    """Not in pip's temporary folder: the libraries remember their path, and read files there."""
    name = hashlib.sha256(description.encode()).hexdigest()[:16]
    prefix = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "lakeweir" / name
    prefix.parent.mkdir(parents=True, exist_ok=True)
    with prefix.with_suffix(".lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)  # Another build may be installing it.
        if not (prefix / ".installed").exists():
            file = prefix.with_suffix(".yml")
            file.write_text(description)
            subprocess.run([sys.executable, INSTALLER / "install.py", file, prefix], check=True)
            (prefix / ".installed").touch()
    return prefix


def _python_headers() -> Path:
    """conda-forge's, for this Python, since many systems keep theirs in a package of its own."""
    major, minor = sys.version_info[:2]
    abi = f"python_abi={major}.{minor}=*_cp{major}{minor}{sys.abiflags}"
    prefix = _cached_environment(f"dependencies: [python, {abi}]")
    return prefix / f"include/python{major}.{minor}{sys.abiflags}"


def get_requires_for_build_wheel(config_settings: Any = None) -> list[str]:
    return (INSTALLER / "requirements.txt").read_text().split()


def build_wheel(
    wheel_directory: str, config_settings: Any = None, metadata_directory: str | None = None
) -> str:
    if TOOLCHAIN.is_symlink() or not (TOOLCHAIN / ".installed").exists():
        toolchain = _cached_environment(Path("environment.yml").read_text())
        TOOLCHAIN.parent.mkdir(exist_ok=True)
        TOOLCHAIN.unlink(missing_ok=True)
        TOOLCHAIN.symlink_to(toolchain)
    programs = TOOLCHAIN.absolute() / "bin"
    os.environ["PATH"] = f"{programs}{os.pathsep}{os.environ['PATH']}"
    os.environ["CMAKE_EXECUTABLE"] = str(programs / "cmake")
    os.environ.setdefault("CMAKE_BUILD_PARALLEL_LEVEL", str(len(os.sched_getaffinity(0))))
    settings = {
        "cmake.define.Python_INCLUDE_DIR": str(_python_headers()),
        **(config_settings or {}),
    }
    with tempfile.TemporaryDirectory() as folder:
        plain = Path(folder, build.build_wheel(folder, settings, metadata_directory))
        return bundle(plain, Path(wheel_directory)).name
