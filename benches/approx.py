#!/usr/bin/env python3
"""Gives the CPU time of `errflow approx`, compiling included, beside that of a plain compile and run."""

import json
import shutil
import tempfile
from pathlib import Path
from typing import Any

from measuring import CLANG, HERE, Cost, Meter, parser, processor, run, table, target

# isort: split
from cold_cache import cold_cache

CASES = HERE.parent / "tests/fixtures/approx/paper"
# How many paths ApproxSymate explores, and its seconds, from Table 3 of its paper.
PUBLISHED = {
    "sor": (1, 2.7),
    "sparse": (1, 2.5),
    "montecarlo": (2, 2.1),
    "lu": (27, 4.3),
    "fft": (1, 4.7),
    "raytrace": (7, 18.9),
    "floodfill": (20, 5.5),
}
STEPS_FOR_A_MILLION = 10
TUNED = ("blackscholes", "cg", "lu", "matmul", "nbody", "stencil")


def described(speedup: dict[str, Any]) -> str:
    return f"{speedup['ratio']:.2f} ({speedup['interval']['low']:.2f} to {speedup['interval']['high']:.2f})"


def benchmark() -> bool:
    arguments = parser(__doc__).parse_args()
    with tempfile.TemporaryDirectory() as name:
        meter = Meter(Path(name))

        def measure(*command: str | Path) -> tuple[float, float, bytes]:
            """The least CPU time, the memory, and what was printed."""
            costs = []
            for _ in range(arguments.repeats):
                with cold_cache() as meter.environment:
                    cost, printed = meter.measure(command)
                    costs.append(cost)
            least = Cost.of(costs)
            return least.seconds, least.mebibytes, printed

        def plain(source: Path, *words: str) -> float:
            script = f'{CLANG} -O2 -I"$0" "$1" -lm && ./a.out {" ".join(words)}'
            return measure("/bin/sh", "-c", script, HERE.parent / "include", source)[0]

        def approx(source: Path, *words: str) -> tuple[float, float, bytes]:
            return measure(arguments.errflow, "approx", "--json", "--jobs", "1", source, *words)

        rows, firsts, wholes = [], list[float](), list[float]()
        for case, (paths, published) in PUBLISHED.items():
            source = CASES / f"{case}.c"
            floor, first = plain(source), approx(source, "--max-paths", "1")[0]
            whole, _, printed = approx(source, "--max-paths", str(paths))
            firsts, wholes = [*firsts, first], [*wholes, whole]
            found = f"{json.loads(printed)['summary']['paths']} of {paths}"
            rows.append(
                [
                    case,
                    f"{floor:.2f} s",
                    f"{first:.2f} s",
                    f"{first / floor:.1f}",
                    found,
                    f"{whole:.2f} s",
                    f"{published} s",
                ]
            )
        header = [
            "Program",
            "clang and a run",
            "One path",
            "Ratio",
            "Paths, of the paper's",
            "Those paths",
            "The paper",
        ]
        table(f"The paper's workloads, on {processor()}", header, rows)
        met = [
            target("One path in 1 s", max(firsts) <= 1),
            target("The paper's paths in 2 s", max(wholes) <= 2),
        ]

        rows, costs, source = [], {}, HERE / "kernels/diffusion.c"
        for millions in (1, 10, 100, 1000):
            steps = str(millions * STEPS_FOR_A_MILLION)
            seconds, mebibytes, printed = costs[millions] = approx(source, "--", steps)
            nodes = json.loads(printed)["summary"]["operations"]
            rows.append(
                [
                    str(millions),
                    f"{nodes / 1e6:.1f}",
                    f"{plain(source, steps):.2f} s",
                    f"{seconds:.2f} s",
                    f"{mebibytes:.0f} MiB",
                ]
            )
        table(
            "A long run",
            ["Operations, millions", "On the tape", "clang and a run", "errflow", "Memory"],
            rows,
        )
        met.append(target("Ten million in 10 s and 2 GiB", costs[10][0] < 10 and costs[10][1] < 2048))
        met.append(target("A billion in 60 s and 2 GiB", costs[1000][0] < 60 and costs[1000][1] < 2048))

        rows, ratios = [], list[float]()
        for kernel in TUNED:
            # Only the files in the subject's folder are patched.
            source = Path(shutil.copy(HERE / f"kernels/{kernel}.c", name))
            seconds, _, printed = approx(source, "--tune", "--rel", "1e-4")
            tuning, floor = json.loads(printed)["tuning"], plain(source)
            ratios.append(seconds / floor)
            speedup = described(tuning["speedup"]) if tuning["speedup"] else "no patch"
            rows.append(
                [kernel, speedup, f"{float(tuning['error']):.1e}", f"{seconds:.1f} s", f"{ratios[-1]:.0f}"]
            )
        table("Tuning within 1e-4", ["Kernel", "Speed-up", "Error", "errflow", "Builds and runs"], rows)
        met.append(target("Tuning in 60 times a build and a run", max(ratios) <= 60))
    return all(met)


if __name__ == "__main__":
    run(benchmark)
