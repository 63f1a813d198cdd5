#!/usr/bin/env python3
"""Measures what `errflow float` costs on the same kernels in C, Fortran and Rust, and with MPI.

Prints Markdown, and exits with 1 if a target is missed. It needs flang 22, rustc and MPICH.
"""

import os
import sys
import tempfile
from pathlib import Path

import measuring
from measuring import CLANG, HERE, Cost, Meter, table, target

SIZES = {"matmul": 1100, "stencil": 600, "nbody": 1200}
MOST_BESIDE_C = 1.3


def compilers(errflow: Path, source: str) -> list[list[str]]:
    """Gives the plain compiler and errflow's, with their flags."""
    if source == "halo.c":
        return [["env", f"MPICH_CC={name}", "mpicc.mpich", "-O2"] for name in (CLANG, f"{errflow} cc")]
    plain, ours, flags = {
        ".c": (CLANG, "cc", ["-O2", "-lm"]),
        ".f90": ("flang-22", "fortran", ["-O2"]),
        ".rs": ("rustc", "rustc", ["--edition=2021", "-Copt-level=2"]),
    }[Path(source).suffix]
    return [[plain, *flags], [str(errflow), ours, *flags]]


def slowdown(meter: Meter, errflow: Path, source: str, size: int, repeats: int) -> float:
    """Gives errflow's least CPU time over the plain build's. The two take turns."""
    print(source, file=sys.stderr)
    costs: dict[str, list[Cost]] = {"native": [], "errflow": []}
    for build, compiler in zip(costs, compilers(errflow, source), strict=True):
        meter.call([*compiler, HERE / "kernels" / source, "-o", build])
    launcher = ["mpirun.mpich", "-n", "2"] if source == "halo.c" else []
    outputs = set()
    for build in list(costs) * repeats:
        cost, printed = meter.measure([*launcher, f"./{build}", str(size)])
        costs[build].append(cost)
        outputs.add(printed)
    if len(outputs) > 1:
        sys.exit(f"{source}: the builds printed {outputs}")
    return Cost.of(costs["errflow"]).seconds / Cost.of(costs["native"]).seconds


def main() -> bool:
    arguments = measuring.parser(__doc__).parse_args()
    rows, worst = [], 0.0
    with tempfile.TemporaryDirectory() as folder:
        meter = Meter(Path(folder), os.environ | {"ERRFLOW_OUT": f"{folder}/out"})
        for kernel, size in SIZES.items():
            sources = [f"{kernel}.c", f"{kernel}.f90", f"{kernel}.rs"] + ["halo.c"] * (kernel == "stencil")
            ratios = [
                slowdown(meter, arguments.errflow, source, size, arguments.repeats) for source in sources
            ]
            rows += [
                [name, f"{ratio:.1f}x", f"{ratio / ratios[0]:.2f}"]
                for name, ratio in zip(sources, ratios, strict=True)
            ]
            worst = max(worst, max(ratios) / ratios[0])
    table("CPU time", ["Kernel", "errflow / native", "Beside C"], rows)
    return target(f"At most {MOST_BESIDE_C:g} times what C costs", worst <= MOST_BESIDE_C)


if __name__ == "__main__":
    measuring.run(main)
