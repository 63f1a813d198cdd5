#!/usr/bin/env python3
"""Measures the time and memory of `errflow float` beside native code and LLVM's NSan.

Prints Markdown, and exits with 1 if a target is missed.
"""

import argparse
import os
import re
import shlex
import subprocess
import sys
import tempfile
from collections.abc import Sequence
from itertools import product
from pathlib import Path
from statistics import geometric_mean

import measuring
from measuring import CLANG, HERE, Cost, Meter, table, target

# Each kernel's default size, and the size that takes ten times the memory.
# blackscholes keeps no data, so it does ten times the work instead.
SIZES = {
    "matmul": (1100, 3479),
    "stencil": (600, 1898),
    "nbody": (1200, 12000),
    "cg": (500_000, 5_000_000),
    "lu": (1500, 4744),
    "blackscholes": (6_000_000, 60_000_000),
    "convolve": (800, 2530),
    "power": (1200, 3795),
    "gram": (900, 2847),
    "springs": (100_000, 1_000_000),
    "wave": (400_000, 4_000_000),
    "harmonic": (300_000, 3_000_000),
    "upwind": (300_000, 3_000_000),
    "quantise": (300_000, 3_000_000),
}

# At the default sizes MPFR and a traced run take minutes.
SMALL_SIZES = {"matmul": 500, "stencil": 200, "nbody": 400, "cg": 100_000, "lu": 700, "blackscholes": 300_000}
TRACED_SIZES = (
    SMALL_SIZES
    | {"convolve": 400, "power": 600, "gram": 450, "springs": 25_000, "wave": 100_000}
    | dict.fromkeys(["harmonic", "upwind", "quantise"], 75_000)
)

# NSan's fastest setting: the narrowest shadows, and no check on stores.
# With these shadows, vectorised code raises false alarms.
NSAN_FLAGS = shlex.split(
    "-g -fsanitize=numerical -ffp-contract=off -fno-vectorize -fno-slp-vectorize"
    " -mllvm -nsan-shadow-type-mapping=dll -mllvm -nsan-check-stores=0"
)

MOST_SLOWDOWN = 3.0
MOST_OF_ONE = 6.0
LEAST_SPEEDUP = 11.0
MOST_SLOWDOWNS = {"disturbed": 2.0, "traced": 25.0, "mpfr": 100.0}
MEMORY_FACTOR = 3.5
MEMORY_ALLOWANCE_MIB = 32


# For each kernel, the cost of each build: "native", "errflow" and perhaps "nsan".
Results = dict[str, dict[str, Cost]]


def sources(kernel: str) -> list[str]:
    """Gives a kernel's own file, and then what it is linked with."""
    source = next((HERE / "kernels").glob(f"{kernel}.c*"))
    shared = [str(source.with_name("arrays.c"))] * ("arrays.h" in source.read_text())
    return [str(source), *shared, *["-lstdc++"] * (source.suffix == ".cpp")]


class Bench:
    """Builds and runs kernels in one folder."""

    def __init__(self, folder: Path, errflow: Path) -> None:
        environment = {
            "NSAN_OPTIONS": "halt_on_error=0",
            "ERRFLOW_OUT": str(folder / "out"),
            "ERRFLOW_DISTURB": "1",
        }
        self.meter = Meter(folder, os.environ | environment)
        self.compilers = {
            "native": [CLANG],
            "errflow": [str(errflow), "cc"],
            "mpfr": ["env", "ERRFLOW_ENGINE=mpfr", str(errflow), "cc"],
            "traced": ["env", "ERRFLOW_TRACE=1", str(errflow), "cc"],
            "disturbed": ["env", "ERRFLOW_ENGINE=random", str(errflow), "cc"],
            "nsan": [CLANG, *NSAN_FLAGS],
        }

    def vectorised(self, kernel: str, build: str) -> dict[str, int]:
        """The width of each loop that clang vectorises, by its line."""
        command = [*self.compilers[build], "-O2", "-Rpass=loop-vectorize", "-c", sources(kernel)[0]]
        done = subprocess.run(command, cwd=self.meter.folder, check=True, capture_output=True, text=True)
        found = re.findall(r"\.c\w*:(\d+):\d+: .*vectorization width: (\d+)", done.stderr)
        return {line: int(width) for line, width in found}

    def scaling(self, repeats: int) -> dict[str, float]:
        """How many times faster each build is on two threads than on one, by the clock."""
        builds = ("native", "errflow")
        for build in builds:
            source = HERE / "kernels/threads.c"
            self.meter.call([*self.compilers[build], "-O2", "-pthread", source, "-lm", "-o", build])
        costs: dict[tuple[str, str], list[Cost]] = {pair: [] for pair in product(builds, "12")}
        for build, threads in list(costs) * repeats:
            costs[build, threads].append(self.meter.measure([f"./{build}", threads])[0])
        best = {pair: Cost.of(runs).elapsed for pair, runs in costs.items()}
        return {build: best[build, "1"] / best[build, "2"] for build in builds}

    def measure(self, kernel: str, size: int, builds: Sequence[str], repeats: int) -> dict[str, Cost]:
        """Gives each build's least time and greatest memory. Builds take turns, to share any drift."""
        print(f"{kernel} {size}", file=sys.stderr)
        for build in builds:
            self.meter.call([*self.compilers[build], "-O2", *sources(kernel), "-lm", "-o", build])
        costs: dict[str, list[Cost]] = {build: [] for build in builds}
        expected = None
        for build in list(builds) * repeats:
            cost, printed = self.meter.measure([f"./{build}", str(size)])
            expected = expected or printed
            if (printed != expected) != (build == "disturbed"):
                sys.exit(f"{kernel}: the {build} build printed {printed!r}, and the native one {expected!r}")
            costs[build].append(cost)
        return {build: Cost.of(runs) for build, runs in costs.items()}


def report_time(results: Results, with_nsan: bool) -> bool:
    """Prints CPU times as ratios, and says whether they meet the targets."""
    pairs = {"errflow / native": ("errflow", "native")}
    if with_nsan:
        pairs |= {"NSan / native": ("nsan", "native"), "NSan / errflow": ("nsan", "errflow")}
    ratios = {
        kernel: [costs[slow].seconds / costs[fast].seconds for slow, fast in pairs.values()]
        for kernel, costs in results.items()
    }
    means = [geometric_mean(column) for column in zip(*ratios.values(), strict=True)]
    rows = [
        [kernel, f"{results[kernel]['native'].seconds:.2f} s", *(f"{ratio:.1f}x" for ratio in row)]
        for kernel, row in ratios.items()
    ]
    rows.append(["**Geometric mean**", "", *(f"**{mean:.1f}x**" for mean in means)])
    table("CPU time", ["Kernel", "Native", *pairs], rows)
    met = target(f"At most {MOST_SLOWDOWN:g} times native", means[0] <= MOST_SLOWDOWN)
    met &= target(f"No kernel above {MOST_OF_ONE:g}", all(row[0] <= MOST_OF_ONE for row in ratios.values()))
    if with_nsan:
        met &= target(f"At least {LEAST_SPEEDUP:g} times faster than NSan", means[-1] >= LEAST_SPEEDUP)
    return met


def report_build(title: str, build: str, results: Results) -> bool:
    """Prints the CPU time of one of the builds that are not the default."""
    ratios = {kernel: costs[build].seconds / costs["native"].seconds for kernel, costs in results.items()}
    mean, most = geometric_mean(ratios.values()), MOST_SLOWDOWNS[build]
    rows = [[kernel, f"{ratio:.1f}x"] for kernel, ratio in ratios.items()]
    table(title, ["Kernel", "CPU time / native"], [*rows, ["**Geometric mean**", f"**{mean:.1f}x**"]])
    return target(f"At most {most:g} times native", mean <= most)


def report_vectors(bench: Bench, kernels: Sequence[str]) -> bool:
    rows, lost = [], 0
    for kernel in kernels:
        native, errflow = (bench.vectorised(kernel, build) for build in ("native", "errflow"))
        rows += [[f"{kernel}:{line}", width, errflow.get(line, 1)] for line, width in native.items()]
        lost += len(native.keys() - errflow.keys())
    table("Vector widths", ["Loop", "Native", "errflow"], rows)
    return target(f"All {len(rows)} loops that clang vectorises stay so", bool(rows) and not lost)


def report_threads(speed_ups: dict[str, float]) -> bool:
    rows = [[build, f"{speed_up:.2f}x"] for build, speed_up in speed_ups.items()]
    table("Two threads against one", ["Build", "Speed-up"], rows)
    return target("As good as native, within 5%", speed_ups["errflow"] >= 0.95 * speed_ups["native"])


def report_memory(title: str, results: Results) -> bool:
    """Prints peak resident memory, and says whether it stays within the limit."""
    rows, met = [], True
    for kernel, costs in results.items():
        native, errflow = costs["native"], costs["errflow"]
        limit = MEMORY_FACTOR * native.mebibytes + MEMORY_ALLOWANCE_MIB
        met &= errflow.mebibytes <= limit
        sizes = (f"{size:.1f} MiB" for size in (native.mebibytes, errflow.mebibytes, limit))
        rows.append([kernel, *sizes, f"{errflow.seconds / native.seconds:.1f}x"])
    table(title, ["Kernel", "Native", "errflow", "Limit", "CPU time / native"], rows)
    return target(f"At most {MEMORY_FACTOR:g} times native plus {MEMORY_ALLOWANCE_MIB} MiB", met)


def parse_arguments() -> argparse.Namespace:
    parser = measuring.parser(__doc__)
    parser.add_argument("--kernels", nargs="+", choices=SIZES, default=list(SIZES))
    parser.add_argument("--skip-mpfr", action="store_true", help="leave out MPFR and the traced run")
    parser.add_argument("--skip-nsan", action="store_true", help="leave out NSan, which takes minutes")
    parser.add_argument(
        "--skip-large", action="store_true", help="leave out the sizes with ten times the memory"
    )
    return parser.parse_args()


def main() -> bool:
    arguments = parse_arguments()
    pair = ["native", "errflow"]
    builds = [*pair, "disturbed", *([] if arguments.skip_nsan else ["nsan"])]
    with tempfile.TemporaryDirectory(prefix="errflow-bench-") as folder:
        bench = Bench(Path(folder), arguments.errflow)
        usual = {
            name: bench.measure(name, SIZES[name][0], builds, arguments.repeats) for name in arguments.kernels
        }
        print(f"{measuring.processor()}; {CLANG} -O2; user and system time, best of {arguments.repeats}.")
        met = report_time(usual, with_nsan=not arguments.skip_nsan)
        met &= report_build("One disturbed run", "disturbed", usual)
        met &= report_vectors(bench, arguments.kernels)
        met &= report_threads(bench.scaling(arguments.repeats))
        met &= report_memory("Peak memory", usual)
        slow = {
            "traced": ("A traced run, at smaller sizes", TRACED_SIZES),
            "mpfr": ("The MPFR engine at 120 bits, at smaller sizes", SMALL_SIZES),
        }
        for build, (title, sizes) in slow.items():
            names = [] if arguments.skip_mpfr else [name for name in sizes if name in arguments.kernels]
            small = {
                name: bench.measure(name, sizes[name], ["native", build], arguments.repeats) for name in names
            }
            met &= not small or report_build(title, build, small)
        if not arguments.skip_large:
            large = {name: bench.measure(name, SIZES[name][1], pair, 1) for name in arguments.kernels}
            met &= report_memory("Peak memory at ten times the size (one run)", large)
    return met


if __name__ == "__main__":
    measuring.run(main)
