"""Prints a study's tables, and whether it meets its targets."""

from collections.abc import Iterable, Sequence


def table(title: str, header: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    print(f"\n### {title}\n")
    for row in [header, ["---"] + ["---:"] * (len(header) - 1), *rows]:
        print(f"| {' | '.join(map(str, row))} |", flush=True)


def target(text: str, met: bool) -> bool:
    print(f"\n{text}: {'met' if met else '**missed**'}.", flush=True)
    return met
