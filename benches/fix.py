#!/usr/bin/env python3
"""Measures `errflow fix`: its formulas against mpmath on fresh points, and its programs with known answers.

Prints Markdown, and exits with 1 if a target is missed.
"""

import csv
import ctypes
import json
import math
import random
import shutil
import statistics
import subprocess
import tempfile
import time
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import mpmath

import measuring
from measuring import CLANG, HERE, Cost, Meter, table, target

FIXTURES = HERE.parent / "tests/fixtures"
POINTS = 2000
LEAST_BITS = 46
LEAST_SHARE = 0.99
MOST_SECONDS = 5.0
MOST_SLOWDOWN = 2.0


@dataclass(frozen=True)
class Repaired:
    """What came of one formula."""

    name: str
    method: str
    shares: list[float]
    cost: Cost
    slowdown: float

    def is_accurate(self) -> bool:
        return self.shares[1] >= LEAST_SHARE and "wider" not in self.method


def fix(meter: Meter, errflow: Path, arguments: list[str]) -> tuple[Cost, Any]:
    """Also gives the JSON document. Status 1 only says that something is left."""
    script = '"$@" || [ $? = 1 ]'
    cost, printed = meter.measure(["/bin/sh", "-c", script, "sh", errflow, "fix", "--json", *arguments])
    return cost, json.loads(printed)


def evaluate(meter: Meter, name: str, points: list[list[float]]) -> tuple[list[float], float]:
    """What the function `f` in f.c gives at each point, and the least time for all."""
    width = len(points[0])
    call = ", ".join(f"x[{width} * i + {index}]" for index in range(width))
    loop = f"void all(const double *x, double *y, int n) {{ for (int i = 0; i < n; i++) y[i] = f({call}); }}"
    (meter.folder / "all.c").write_text(f"double f({', '.join(['double'] * width)});\n{loop}\n")
    meter.call([CLANG, "-O2", "-shared", "-fPIC", "-Wl,-Bsymbolic", "f.c", "all.c", "-lm", "-o", name])
    library = ctypes.CDLL(str(meter.folder / name))
    inputs = (ctypes.c_double * (width * len(points)))(*(value for point in points for value in point))
    outputs = (ctypes.c_double * len(points))()
    times = []
    for _ in range(200):
        start = time.perf_counter()
        library.all(inputs, outputs, len(points))
        times.append(time.perf_counter() - start)
    return list(outputs), min(times)


def formula(meter: Meter, errflow: Path, row: dict[str, str]) -> Repaired:
    names, ranges = row["parameters"].split(), row["ranges"].split()
    head = ", ".join(f"double {name}" for name in names)
    (meter.folder / "f.c").write_text(
        f"#include <math.h>\n\ndouble f({head}) {{\n    return {row['body']};\n}}\n"
    )
    generator = random.Random(row["name"])
    ends = [[math.log(float(end)) for end in text.split(":")] for text in ranges]
    points = [[math.exp(generator.uniform(low, high)) for low, high in ends] for _ in range(POINTS)]
    functions = {**vars(mpmath), "pow": mpmath.power}
    with mpmath.workprec(400):
        exact = [dict(zip(names, map(mpmath.mpf, point), strict=True)) for point in points]
        truths = [eval(row["body"], functions, values) for values in exact]

    def share(values: list[float]) -> float:
        pairs = zip(values, truths, strict=True)
        return sum(bool(abs(value - truth) <= abs(truth) / 2**LEAST_BITS) for value, truth in pairs) / POINTS

    before, old_time = evaluate(meter, f"{row['name']}-before.so", points)
    cost, report = fix(meter, errflow, ["f.c", "--function", "f", *(f"--range={text}" for text in ranges)])
    subprocess.run(
        ["patch", "-s", "-p1"], input=report["patch"] or "", text=True, cwd=meter.folder, check=True
    )
    after, new_time = evaluate(meter, f"{row['name']}-after.so", points)
    method = ", ".join(repair["method"] for repair in report["repairs"]) or "none"
    return Repaired(row["name"], method, [share(before), share(after)], cost, new_time / old_time)


def formulas(meter: Meter, errflow: Path) -> bool:
    with (FIXTURES / "fix/formulas.csv").open() as file:
        results = [formula(meter, errflow, row) for row in csv.DictReader(file)]
    rows = [
        [
            result.name,
            result.method,
            *(f"{share:.1%}" for share in result.shares),
            f"{result.cost.elapsed:.1f} s",
            f"{result.cost.seconds:.1f} s",
            f"{result.slowdown:.2f}x",
        ]
        for result in results
    ]
    title = f"Share of {POINTS} log-uniform points with {LEAST_BITS} correct bits"
    table(title, ["Formula", "Method", "Before", "After", "`fix` takes", "CPU", "The code's time"], rows)
    accurate = sum(result.is_accurate() for result in results)
    seconds = statistics.median(result.cost.elapsed for result in results)
    slowdown = statistics.median(result.slowdown for result in results)
    return all(
        [
            target(f"{accurate} of {len(results)} formulas become accurate", accurate >= len(results) - 1),
            target(f"The median takes {seconds:.1f} s", seconds <= MOST_SECONDS),
            target(f"The median's code takes {slowdown:.2f} times as long", slowdown <= MOST_SLOWDOWN),
        ]
    )


def programs(meter: Meter, errflow: Path) -> bool:
    rows, repaired, needless = [], [], []
    with (FIXTURES / "truth/truth.csv").open() as file:
        for row in csv.DictReader(file):
            shutil.copy(FIXTURES / "truth" / row["file"], meter.folder)
            cost, report = fix(meter, errflow, [row["file"]])
            if row["expect"] != "error":
                needless.append(report["patch"] is not None)
                continue
            repaired.append(bool(report["repairs"]) and not report["unrepaired"])
            method = ", ".join(repair["method"] for repair in report["repairs"]) or "none"
            rows.append([row["file"], method, f"{cost.elapsed:.1f} s"])
    table("Programs with a known error", ["Program", "Method", "`fix` takes"], rows)
    return all(
        [
            target(f"{sum(repaired)} of {len(repaired)} are repaired", sum(repaired) >= len(repaired) - 2),
            target(f"{sum(needless)} of {len(needless)} sound programs get a patch", not any(needless)),
        ]
    )


def main() -> bool:
    errflow = measuring.parser(__doc__).parse_args().errflow
    with tempfile.TemporaryDirectory(prefix="errflow-bench-") as name:
        meter = Meter(Path(name))
        return all([formulas(meter, errflow), programs(meter, errflow)])


if __name__ == "__main__":
    measuring.run(main)
