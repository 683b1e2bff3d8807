"""Becomes the `weir` command. It is apart from the package, so that it loads no library."""

import os
import signal
import sys
from typing import NoReturn


def main() -> NoReturn:
    program = os.path.join(os.path.dirname(os.path.dirname(__file__)), "weir", "bin", "weir")
    for ignored_by_python in (signal.SIGPIPE, signal.SIGXFSZ):
        signal.signal(ignored_by_python, signal.SIG_DFL)
    os.execv(program, ["weir", *sys.argv[1:]])
