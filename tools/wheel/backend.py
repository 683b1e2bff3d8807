"""The build backend: scikit-build-core, on Weir's own toolchain, for a wheel that needs no more."""

import hashlib
import os
import subprocess
import tempfile
from pathlib import Path
from typing import Any

from bundle import bundle
from scikit_build_core import build
from scikit_build_core.build import build_sdist, get_requires_for_build_sdist

__all__ = ["build_sdist", "build_wheel", "get_requires_for_build_sdist"]

TOOLCHAIN = Path(".env/build")


def _install_toolchain() -> None:
    """Not in pip's temporary folder: the libraries remember their path, and read files there."""
    name = hashlib.sha256(Path("environment.yml").read_bytes()).hexdigest()[:16]
    cache = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "lakeweir" / name
    if not (cache / ".installed").exists():
        subprocess.run(["bash", "tools/install-env", "environment.yml", cache], check=True)
        (cache / ".installed").touch()
    TOOLCHAIN.parent.mkdir(exist_ok=True)
    TOOLCHAIN.unlink(missing_ok=True)
    TOOLCHAIN.symlink_to(cache)


def build_wheel(
    wheel_directory: str, config_settings: Any = None, metadata_directory: str | None = None
) -> str:
    if TOOLCHAIN.is_symlink() or not (TOOLCHAIN / ".installed").exists():
        _install_toolchain()
    programs = TOOLCHAIN.absolute() / "bin"
    os.environ["PATH"] = f"{programs}{os.pathsep}{os.environ['PATH']}"
    os.environ["CMAKE_EXECUTABLE"] = str(programs / "cmake")
    os.environ.setdefault("CMAKE_BUILD_PARALLEL_LEVEL", str(len(os.sched_getaffinity(0))))
    with tempfile.TemporaryDirectory() as folder:
        plain = Path(folder, build.build_wheel(folder, config_settings, metadata_directory))
        return bundle(plain, Path(wheel_directory)).name
