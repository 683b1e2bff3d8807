"""Creates the conda-forge environment that a file describes, with no conda tool.

Usage: install.py ENVIRONMENT_YML PREFIX

It runs on the user's own Python, with the packages of requirements.txt.
"""

import asyncio
import os
import shutil
import subprocess
import sys
import time
from pathlib import Path

import rattler
import yaml  # type: ignore[import-untyped]
from rattler.exceptions import GatewayError, InstallerError, SolverError


async def install_packages(specs: list[str], prefix: Path) -> None:
    # The user's settings for rattler's tools, such as a mirror of conda-forge.
    client = rattler.Client.from_config(rattler.Config.load_from_default_locations("rattler"))
    records = await rattler.solve(
        ["conda-forge"],
        [rattler.MatchSpec(spec) for spec in specs],
        gateway=rattler.Gateway(client=client, show_progress=True),
        virtual_packages=rattler.VirtualPackage.detect(),
    )
    megabytes = sum(record.size or 0 for record in records) / 1e6
    print(
        f"  {len(records)} packages from conda-forge, {megabytes:.0f} MB unless cached", flush=True
    )
    await rattler.install(records, prefix, client=client, show_progress=True)


def main(file: Path, prefix: Path) -> None:
    start = time.monotonic()
    print(f"Installing {file} into {os.path.relpath(prefix)}", flush=True)
    wanted = yaml.safe_load(file.read_text())["dependencies"]
    shutil.rmtree(prefix, ignore_errors=True)
    try:
        asyncio.run(install_packages([spec for spec in wanted if isinstance(spec, str)], prefix))
    except GatewayError as error:
        sys.exit(f"{error}\nThe set-up needs conda.anaconda.org, or a mirror; see CONTRIBUTING.md.")
    except SolverError as error:
        sys.exit(f"{error}\nWeir needs Linux on x86-64, with glibc 2.28 or later.")
    except InstallerError as error:
        sys.exit(f"{error}\nCheck the network and the free disk space, and run it again.")
    if from_pypi := [name for part in wanted if isinstance(part, dict) for name in part["pip"]]:
        print(f"  from PyPI: {', '.join(from_pypi)}", flush=True)
        # -I keeps out the packages of the Python that runs this, and of a pip that called it.
        pip = [str(prefix / "bin/python"), "-I", "-m", "pip"]
        flags = ["--quiet", "--root-user-action=ignore", "--no-warn-script-location"]
        if subprocess.run([*pip, "install", *flags, *from_pypi]).returncode != 0:
            sys.exit("The set-up needs PyPI. Run it again to go on from here.")
    print(f"  done in {time.monotonic() - start:.0f} s", flush=True)


if __name__ == "__main__":
    main(Path(sys.argv[1]), Path(sys.argv[2]).absolute())
    # A thread of py-rattler's may still want the GIL, which aborts a Python that is shutting down.
    os._exit(0)
