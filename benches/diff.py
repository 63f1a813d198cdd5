#!/usr/bin/env python3
"""Measures the time and memory of `errflow diff` beside numdiff and cmp.

Prints Markdown, and exits with 1 if a target is missed.
"""

import random
import shutil
import tempfile
from pathlib import Path

import measuring
from measuring import Cost, Meter, table, target

# How the numbers are printed, and a relative tolerance that admits their changes.
SPELLINGS = {"%.15e": "1e-9", "%.4f": "1e-4"}
COLUMNS = 6

LEAST_SPEEDUP = 20.0
MOST_MIB = 64
MOST_SLOWDOWN = 1.5


def write_tables(folder: Path, size: int, spelling: str, tolerance: float) -> None:
    """Writes `a` and `b`, in which nearly every number differs, so that no line can be skipped."""
    generator = random.Random(0)
    line = " ".join([spelling] * COLUMNS) + "\n"
    with (folder / "a").open("w") as reference, (folder / "b").open("w") as candidate:
        while size > 0:
            row = [generator.choice((-1, 1)) * generator.uniform(10, 1000) for _ in range(COLUMNS)]
            size -= reference.write(line % tuple(row))
            candidate.write(line % tuple(number * (1 + tolerance / 10) for number in row))


def row(case: str, errflow: Cost, peer: str, cost: Cost) -> list[str]:
    figures = [f"{errflow.seconds:.3f} s", f"{errflow.mebibytes:.1f} MiB", peer, f"{cost.seconds:.3f} s"]
    return [case, *figures, f"{cost.seconds / errflow.seconds:.1f}x"]


def main() -> bool:
    parser = measuring.parser(__doc__)
    parser.add_argument("--megabytes", type=int, default=100, help="of each file (default: %(default)s)")
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory(prefix="errflow-bench-") as name:
        folder = Path(name)
        meter = Meter(folder)

        def cost(repeats: int, *command: str | Path) -> Cost:
            return Cost.of([meter.measure(["/usr/bin/env", *command])[0] for _ in range(repeats)])

        numeric = {}
        for spelling, tolerance in SPELLINGS.items():
            write_tables(folder, arguments.megabytes * 10**6, spelling, float(tolerance))
            numeric[f"Numbers as `{spelling}`"] = (
                cost(arguments.repeats, arguments.errflow, "diff", "a", "b", "--rel", tolerance),
                cost(1, "numdiff", "--relative-tolerance", tolerance, "a", "b"),
            )
        shutil.copyfile(folder / "a", folder / "b")
        same = cost(arguments.repeats, arguments.errflow, "diff", "a", "b")
        cmp = cost(arguments.repeats, "cmp", "a", "b")

    print(f"{measuring.processor()}; user and system time, best of {arguments.repeats}; numdiff runs once.")
    rows = [row(case, errflow, "numdiff", numdiff) for case, (errflow, numdiff) in numeric.items()]
    header = ["Case", "errflow", "Its memory", "Peer", "Its time", "Peer / errflow"]
    table(f"Two files of {arguments.megabytes} MB", header, [*rows, row("Identical", same, "cmp", cmp)])
    speedup = min(numdiff.seconds / errflow.seconds for errflow, numdiff in numeric.values())
    memory = max(errflow.mebibytes for errflow, _ in numeric.values())
    return all(
        [
            target(f"At least {LEAST_SPEEDUP:g} times faster than numdiff", speedup >= LEAST_SPEEDUP),
            target(f"Under {MOST_MIB} MiB", memory < MOST_MIB),
            target(f"At most {MOST_SLOWDOWN:g} times cmp", same.seconds <= MOST_SLOWDOWN * cmp.seconds),
        ]
    )


if __name__ == "__main__":
    measuring.run(main)
