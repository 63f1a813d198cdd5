#!/usr/bin/env python3
"""Measures the time and memory of `errflow float` beside native code and LLVM's NSan.

Prints Markdown, and exits with 1 if a target is missed.
"""

import argparse
import os
import platform
import shlex
import subprocess
import sys
import tempfile
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path
from statistics import geometric_mean

HERE = Path(__file__).resolve().parent
CLANG = "clang-22"

# Each kernel's default size, and the size that takes ten times the memory.
# blackscholes keeps no data, so it does ten times the work instead.
SIZES = {
    "matmul": (1100, 3479),
    "stencil": (600, 1898),
    "nbody": (1200, 12000),
    "cg": (500_000, 5_000_000),
    "lu": (1500, 4744),
    "blackscholes": (6_000_000, 60_000_000),
}

# At the default sizes MPFR takes minutes.
MPFR_SIZES = {"matmul": 500, "stencil": 200, "nbody": 400, "cg": 100_000, "lu": 700, "blackscholes": 300_000}

# NSan's fastest setting: the narrowest shadows, and no check on stores.
# With these shadows, vectorised code raises false alarms.
NSAN_FLAGS = shlex.split(
    "-g -fsanitize=numerical -ffp-contract=off -fno-vectorize -fno-slp-vectorize"
    " -mllvm -nsan-shadow-type-mapping=dll -mllvm -nsan-check-stores=0"
)

MOST_SLOWDOWN = 5.0
LEAST_SPEEDUP = 7.0
MOST_MPFR_SLOWDOWN = 100.0
MEMORY_FACTOR = 3.5
MEMORY_ALLOWANCE_MIB = 32


@dataclass(frozen=True)
class Cost:
    seconds: float
    mebibytes: float


# For each kernel, the cost of each build: "native", "errflow" and perhaps "nsan".
Results = dict[str, dict[str, Cost]]


class Bench:
    """Builds and runs kernels in one folder."""

    def __init__(self, folder: Path, errflow: Path) -> None:
        self.folder = folder
        self.compilers = {
            "native": [CLANG],
            "errflow": [str(errflow), "cc"],
            "mpfr": ["env", "ERRFLOW_ENGINE=mpfr", str(errflow), "cc"],
            "nsan": [CLANG, *NSAN_FLAGS],
        }
        self.call([CLANG, "-O2", HERE / "measure.c", "-o", "measure"])

    def call(self, command: Sequence[str | Path]) -> bytes:
        environment = os.environ | {
            "NSAN_OPTIONS": "halt_on_error=0",
            "ERRFLOW_OUT": str(self.folder / "out"),
        }
        return subprocess.check_output(command, cwd=self.folder, env=environment)

    def measure(self, kernel: str, size: int, builds: Sequence[str], repeats: int) -> dict[str, Cost]:
        """Gives each build's least time and greatest memory. Builds take turns, to share any drift."""
        print(f"{kernel} {size}", file=sys.stderr)
        for build in builds:
            self.call([*self.compilers[build], "-O2", HERE / "kernels" / f"{kernel}.c", "-lm", "-o", build])
        costs: dict[str, list[Cost]] = {build: [] for build in builds}
        expected = None
        for build in list(builds) * repeats:
            printed = self.call(["./measure", "cost", f"./{build}", str(size)])
            expected = expected or printed
            if printed != expected:
                sys.exit(f"{kernel}: the {build} build printed {printed!r}, not {expected!r}")
            seconds, kibibytes = map(float, (self.folder / "cost").read_text().split())
            costs[build].append(Cost(seconds, kibibytes / 1024))
        return {
            build: Cost(min(run.seconds for run in runs), max(run.mebibytes for run in runs))
            for build, runs in costs.items()
        }


def print_table(title: str, header: Sequence[str], rows: Iterable[Sequence[str]]) -> None:
    print(f"\n### {title}\n")
    for row in [header, ["---"] + ["---:"] * (len(header) - 1), *rows]:
        print(f"| {' | '.join(row)} |")


def print_target(target: str, met: bool) -> bool:
    print(f"\n{target}: {'met' if met else '**missed**'}.", flush=True)
    return met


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
    print_table("CPU time", ["Kernel", "Native", *pairs], rows)
    met = print_target(f"At most {MOST_SLOWDOWN:g} times native", means[0] <= MOST_SLOWDOWN)
    if with_nsan:
        met &= print_target(f"At least {LEAST_SPEEDUP:g} times faster than NSan", means[-1] >= LEAST_SPEEDUP)
    return met


def report_mpfr(results: Results) -> bool:
    ratios = {kernel: costs["mpfr"].seconds / costs["native"].seconds for kernel, costs in results.items()}
    mean = geometric_mean(ratios.values())
    rows = [[kernel, str(MPFR_SIZES[kernel]), f"{ratio:.0f}x"] for kernel, ratio in ratios.items()]
    header = ["Kernel", "Size", "MPFR / native"]
    print_table(
        "CPU time of the MPFR engine at 120 bits",
        header,
        [*rows, ["**Geometric mean**", "", f"**{mean:.0f}x**"]],
    )
    return print_target(f"At most {MOST_MPFR_SLOWDOWN:g} times native", mean <= MOST_MPFR_SLOWDOWN)


def report_memory(title: str, results: Results) -> bool:
    """Prints peak resident memory, and says whether it stays within the limit."""
    rows, met = [], True
    for kernel, costs in results.items():
        native, errflow = costs["native"], costs["errflow"]
        limit = MEMORY_FACTOR * native.mebibytes + MEMORY_ALLOWANCE_MIB
        met &= errflow.mebibytes <= limit
        sizes = (f"{size:.1f} MiB" for size in (native.mebibytes, errflow.mebibytes, limit))
        rows.append([kernel, *sizes, f"{errflow.seconds / native.seconds:.1f}x"])
    print_table(title, ["Kernel", "Native", "errflow", "Limit", "CPU time / native"], rows)
    return print_target(f"At most {MEMORY_FACTOR:g} times native plus {MEMORY_ALLOWANCE_MIB} MiB", met)


def processor() -> str:
    lines = Path("/proc/cpuinfo").read_text().splitlines()
    names = (line.partition(":")[2].strip() for line in lines if line.startswith("model name"))
    return next(names, platform.machine())


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "--errflow", type=Path, default=HERE.parent / "target/release/errflow", metavar="PATH"
    )
    parser.add_argument("--repeats", type=int, default=3, help="runs of each build (default: %(default)s)")
    parser.add_argument("--kernels", nargs="+", choices=SIZES, default=list(SIZES))
    parser.add_argument("--skip-mpfr", action="store_true", help="leave out the MPFR engine")
    parser.add_argument("--skip-nsan", action="store_true", help="leave out NSan, which takes minutes")
    parser.add_argument(
        "--skip-large", action="store_true", help="leave out the sizes with ten times the memory"
    )
    arguments = parser.parse_args()
    if arguments.repeats < 1:
        parser.error("--repeats must be at least 1")
    if not arguments.errflow.is_file():
        parser.error(f"{arguments.errflow} is missing; run `cargo build --release`, or give --errflow")
    return arguments


def main() -> int:
    arguments = parse_arguments()
    pair = ["native", "errflow"]
    builds = pair if arguments.skip_nsan else [*pair, "nsan"]
    with tempfile.TemporaryDirectory(prefix="errflow-bench-") as folder:
        bench = Bench(Path(folder), arguments.errflow.resolve())
        usual = {
            name: bench.measure(name, SIZES[name][0], builds, arguments.repeats) for name in arguments.kernels
        }
        print(f"{processor()}; {CLANG} -O2; user and system time, best of {arguments.repeats}.")
        met = report_time(usual, with_nsan=not arguments.skip_nsan)
        met &= report_memory("Peak memory", usual)
        if not arguments.skip_mpfr:
            met &= report_mpfr(
                {
                    name: bench.measure(name, MPFR_SIZES[name], ["native", "mpfr"], arguments.repeats)
                    for name in arguments.kernels
                }
            )
        if not arguments.skip_large:
            large = {name: bench.measure(name, SIZES[name][1], pair, 1) for name in arguments.kernels}
            met &= report_memory("Peak memory at ten times the size (one run)", large)
    return 0 if met else 1


if __name__ == "__main__":
    try:
        sys.exit(main())
    except (OSError, subprocess.CalledProcessError) as error:
        sys.exit(f"{error}\n`scripts/setup --tests` installs what the benchmark needs.")
