"""The packages that only some calls need."""

import importlib
from typing import Any


def need(module: str) -> Any:
    try:
        return importlib.import_module(module)
    except ImportError as missing:
        package = module.partition(".")[0]
        raise ImportError(f"this needs {package}; run `pip install {package}`") from missing
