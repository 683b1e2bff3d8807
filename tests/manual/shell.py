"""A reader's terminal: one bash that keeps its variables and its servers from block to block."""

import contextlib
import os
import pty
import re
import select
import shlex
import signal
import subprocess
import sys
import termios
import tty
from pathlib import Path

from tests.support.command import ROOT, WEIR

DONE = "end-of-example"

# The tests and the benchmarks cannot run within a test, and test_install.py has the real pip.
START = f"""
set -euo pipefail
make() {{
    case ${{1-}} in "" | demo | wheel) ;; *) set -- --dry-run "$@" ;; esac
    env -u MAKEFLAGS make -C {shlex.quote(str(ROOT))} "$@" > /dev/null
}}
pip() {{ {sys.executable} -m pip "$@" --dry-run --quiet --no-index --no-deps; }}
stop_running() {{
    if [[ ${{running-}} ]]; then kill "$running"; wait "$running"; running=; fi
}}
leave_running() {{
    stop_running
    : > "$LOG"
    "$@" 2>> "$LOG" > "$LOG.out" &
    running=$!
    until grep -q '"started"' "$LOG"; do
        kill -0 "$running" || {{ cat "$LOG"; return 1; }}
        sleep 0.02
    done
}}
"""


def _as_script(code, port):
    code = code.replace("\\\n", " ")
    # A command that runs until it is stopped goes on beside the page, as in a second terminal.
    code = re.sub(r"(?m)^(?=weir (serve |[^#\n]*--follow)[^&\n]*$)", "leave_running ", code)
    code = re.sub(r"(?m)^(?=weir mirror .*--drop)", "stop_running; ", code)
    code = re.sub(r"weir serve (?!.*--listen)", f"weir serve --listen 127.0.0.1:{port} ", code)
    failing = r"(?m)^(.*?) +# exits with (\d)\b.*$"
    return re.sub(failing, r"status=0; \1 || status=$?; [[ $status == \2 ]]", code)


class Shell:
    def __init__(self, scratch, port):
        """`port` takes the place of the server's usual one."""
        self._script, self._port = scratch / "example.sh", port
        self._screen, terminal = pty.openpty()
        tty.setraw(terminal)
        termios.tcsetwinsize(terminal, (50, 100))
        path = f"{Path(WEIR).parent}{os.pathsep}{os.environ['PATH']}"
        self._bash = subprocess.Popen(
            ["bash"],
            stdin=subprocess.PIPE,
            stdout=terminal,
            stderr=terminal,
            env=os.environ | {"PATH": path, "TERM": "dumb", "LOG": str(scratch / "running.log")},
            start_new_session=True,
            text=True,
        )
        os.close(terminal)
        self.run(START)

    def run(self, code):
        """What it prints. Any command that fails ends the shell, and fails the test."""
        self._script.write_text(_as_script(code, self._port))
        print(f"source {self._script} < /dev/null; echo {DONE}", file=self._bash.stdin, flush=True)
        printed = b""
        while not printed.endswith(f"{DONE}\n".encode()):
            is_ready = select.select([self._screen], [], [], 1)[0]
            try:
                printed += os.read(self._screen, 65536) if is_ready else b""
            except OSError:  # Linux's way to say that nobody has the terminal open.
                is_ready = False
            assert is_ready or self._bash.poll() is None, f"{code}\n{printed.decode()}"
        return printed.decode().removesuffix(f"{DONE}\n")

    def folder(self):
        return Path(f"/proc/{self._bash.pid}/cwd").readlink()

    def __enter__(self):
        return self

    def __exit__(self, failure, *_):
        try:
            if failure is None:
                self.run("stop_running")
        finally:
            with contextlib.suppress(ProcessLookupError):
                os.killpg(self._bash.pid, signal.SIGKILL)
            self._bash.communicate()
            os.close(self._screen)
