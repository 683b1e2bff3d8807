"""The sample tables of Apache Hudi-rs, in the folder that WEIR_SAMPLE_TABLES names.

Without them their tests are skipped, or fail if WEIR_REQUIRE_SAMPLE_TABLES is 1.
"""

import os
import zipfile
from pathlib import Path

import pytest

SAMPLES = Path(os.environ.get("WEIR_SAMPLE_TABLES", os.devnull))
SAMPLE_NAMES = sorted(path.stem for path in SAMPLES.glob("*.zip"))
ARE_REQUIRED = os.environ.get("WEIR_REQUIRE_SAMPLE_TABLES", "") not in ("", "0")
MISSING = f"the sample tables of hudi-rs are not in WEIR_SAMPLE_TABLES ({SAMPLES})"


def each_sample(*but, step=1):
    """Gives a test each `name` that has none of these words, or one in every `step` of them."""
    names = [name for name in SAMPLE_NAMES if not any(word in name for word in but)][::step]
    missing = pytest.param("missing", marks=pytest.mark.skipif(not ARE_REQUIRED, reason=MISSING))
    return pytest.mark.parametrize("name", names or [missing])


def unpack_sample(name, folder):
    if name not in SAMPLE_NAMES:
        pytest.fail(f"{MISSING}, and WEIR_REQUIRE_SAMPLE_TABLES is set", pytrace=False)
    with zipfile.ZipFile(SAMPLES / f"{name}.zip") as archive:
        archive.extractall(folder)
    return folder / name.split("_", 1)[1]
