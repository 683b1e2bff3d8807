"""The sample tables of Apache Hudi-rs. There are none unless WEIR_SAMPLE_TABLES names them."""

import os
import zipfile
from pathlib import Path

SAMPLES = Path(os.environ.get("WEIR_SAMPLE_TABLES", os.devnull))
SAMPLE_NAMES = sorted(path.stem for path in SAMPLES.glob("*.zip"))


def unpack_sample(name, folder):
    with zipfile.ZipFile(SAMPLES / f"{name}.zip") as archive:
        archive.extractall(folder)
    return folder / name.split("_", 1)[1]
