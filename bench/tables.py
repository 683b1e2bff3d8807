"""Prints figures as Markdown, and says whether they meet their targets."""

from bench.race import Timings


def ratio(results: dict[str, Timings], step: str, ours: str, peer: str) -> float | None:
    mine, theirs = (results.get(name, Timings()).seconds(step) for name in (ours, peer))
    return theirs / mine if mine and theirs else None


def print_table(header: list[str], rows: list[list[str]]) -> None:
    for cells in [header, ["---"] * len(header), *rows]:
        print("| " + " | ".join(cells) + " |")
    print()


def print_verdict(step: str, achieved: float, peer: str, target: float) -> None:
    verdict = "met" if achieved >= target else "MISSED"
    print(f"Target {verdict}: {step}, {achieved:.2f}x as fast as {peer} (at least {target:.3g}x)")
