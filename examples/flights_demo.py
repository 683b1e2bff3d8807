"""Loads a year's flight schedule, upserts what happened, and deletes what was cancelled.

Usage: flights_demo.py WEIR FLIGHTS_CSV FOLDER

The data is nycflights13 (CC0), from the US Bureau of Transportation Statistics.
"""

import csv
import json
import shutil
import subprocess
import sys
import time
from collections.abc import Iterable
from pathlib import Path

KEY = ["date", "flight", "origin"]
COLUMNS = [*KEY, "dest", "status", "delay", "revision"]

Row = dict[str, str]


def save(path: Path, columns: list[str], rows: Iterable[Row]) -> None:
    with path.open("w", newline="") as file:
        writer = csv.DictWriter(file, columns, extrasaction="ignore", lineterminator="\n")
        writer.writeheader()
        writer.writerows(rows)


def planned(source: Row) -> Row:
    return {
        "date": f"{source['year']}-{source['month']:0>2}-{source['day']:0>2}",
        "flight": source["carrier"] + source["flight"],
        "origin": source["origin"],
        "dest": source["dest"],
        "status": "scheduled",
        "delay": "0",
        "revision": "1",
    }


def prepare(source: Path, folder: Path) -> list[Row]:
    """Writes the three inputs, which the tutorial uses too, and returns the flights that flew."""
    with source.open(newline="") as file:
        flights = [(planned(row), row["dep_delay"]) for row in csv.DictReader(file)]
    flown = [
        row | {"status": "departed", "delay": delay, "revision": "2"}
        for row, delay in flights
        if delay != "NA"
    ]
    save(folder / "schedule.csv", COLUMNS, (row for row, _ in flights))
    save(folder / "actuals.csv", COLUMNS, flown)
    save(folder / "cancelled.csv", KEY, (row for row, delay in flights if delay == "NA"))
    return flown


def main(weir: Path, source: Path, folder: Path) -> None:
    shutil.rmtree(folder / "flights", ignore_errors=True)
    folder.mkdir(parents=True, exist_ok=True)
    print(f"Preparing the 2013 departures from New York in {folder}", flush=True)
    flown = prepare(source, folder)

    def step(title: str, command: str) -> None:
        print(f"\n# {title}\n$ weir {command}", flush=True)
        subprocess.run([weir, *command.split()], cwd=folder, check=True)

    shape = f"--key {','.join(KEY)} --ordering-by revision --partition-by origin"
    step("Load the schedule", f"append flights schedule.csv {shape}")
    step("Upsert the actual departures", "upsert flights actuals.csv")
    step("Delete the cancelled flights", "delete flights cancelled.csv")
    step("Look at a few", "read flights --limit 5 --format table")

    print("\n# Read it all\n$ weir read flights -o flights.csv", flush=True)
    start = time.perf_counter()
    command = ["read", "flights", "-o", "flights.csv", "--json"]
    report = json.loads(subprocess.check_output([weir, *command], cwd=folder))
    seconds, mebibytes = time.perf_counter() - start, report["peak_memory_bytes"] / 2**20
    print(f"{report['rows']:,} rows; {seconds:.2f} s, peak memory {mebibytes:.1f} MiB")

    def facts(rows: Iterable[Row]) -> list[list[str]]:
        return sorted([row[name] for name in COLUMNS] for row in rows)

    with (folder / "flights.csv").open(newline="") as file:
        if facts(csv.DictReader(file)) != facts(flown):
            sys.exit("The table differs from the source data.")
    print(f"\nThese are exactly the flights that flew. The Hudi table is in {folder / 'flights'}")
    print("To take these steps yourself, and a few more, follow docs/tutorial.md")


if __name__ == "__main__":
    main(Path(sys.argv[1]).resolve(), Path(sys.argv[2]), Path(sys.argv[3]))
