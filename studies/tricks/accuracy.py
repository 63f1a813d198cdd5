"""How close each kind of shadow comes to mpmath, on the paper's 21 functions (its Tables 7 and 8)."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from math import comb
from statistics import fmean
from typing import Any

import mpmath

from markdown_report import table, target

from .lab import Lab, Report, in_parallel, labels, line_of
from .libraries import PAPER_FUNCTIONS, Function, Library

mpmath.mp.prec = 250

SAMPLES = "--samples=1000"
# Errors closer than this differ only by the shadow's own rounding.
TIE = 1e-27
LEAST_GAIN = 20
LEAST_FUNCTIONS = 19
FORMULAS: dict[str, Callable[..., Any]] = {
    "exp2": lambda x: 2**x,
    "exp10": lambda x: 10**x,
    "log2": lambda x: mpmath.log(x, 2),
    "pow": mpmath.power,
}
# The paper's Table 7, on glibc 2.19: original precision, high precision, and automatic fix at E = 1e7.
PUBLISHED = {
    "acos": (4.1e-17, 9.7e-20, 1.6e-19),
    "acosh": (4.4e-17, 5.5e4, 1.0e-17),
    "asin": (4.0e-17, 2.1e-19, 2.1e-19),
    "asinh": (4.4e-17, 7.5e3, 1.3e-17),
    "atan": (3.6e-17, 4.0e-19, 4.0e-19),
    "atan2": (4.1e-17, 1.4e-18, 1.4e-18),
    "atanh": (4.9e-17, 3.4e-17, 3.4e-17),
    "cos": (3.7e-17, 2.6e-3, 2.3e-21),
    "cosh": (4.4e-17, 9.5e-7, 4.3e-22),
    "exp": (4.1e-17, 9.5e-7, 1.9e-25),
    "exp2": (4.1e-17, 3.2e-4, 6.0e-20),
    "exp10": (7.0e-17, 1.3e-6, 8.5e-23),
    "log": (4.1e-17, 1.1e1, 8.6e-21),
    "log2": (4.4e-17, 6.4e-18, 6.4e-18),
    "log10": (4.3e-17, 8.1e-18, 8.1e-18),
    "log1p": (4.3e-17, 1.3e-17, 1.3e-17),
    "pow": (3.8e-17, 8.5e-7, 2.5e-16),
    "sin": (3.6e-17, 4.3e-2, 7.7e-21),
    "sinh": (4.7e-17, 5.3e-7, 1.8e-17),
    "tan": (3.9e-17, 1.4e13, 1.7e-17),
    "tanh": (6.0e-18, 1.7e-19, 2.5e-19),
}


@dataclass(frozen=True)
class Measured:
    name: str
    errors: dict[str, list[float]]
    """Of each sample, for the native result and each kind of shadow."""
    findings: dict[str, int]

    def mean(self, kind: str) -> float:
        return fmean(self.errors[kind])

    def gain(self) -> float:
        return self.mean("native") / self.mean("auto")


def truths(name: str, report: Report) -> list[Any]:
    formula = FORMULAS.get(name) or getattr(mpmath, name)
    return [formula(*map(mpmath.mpf, sample["args"])) for sample in report["samples"]]


def errors(report: Report, field: str, expected: Sequence[Any]) -> list[float]:
    pairs = zip(report["samples"], expected, strict=True)
    return [float(abs(mpmath.mpf(sample[field]) / truth - 1)) for sample, truth in pairs if truth]


def measure(lab: Lab, library: Library, function: Function) -> Measured:
    def run(mode: str, *options: str) -> Report:
        return lab.sample([library], mode, function.symbol, function.ranges, SAMPLES, *options)

    reports = {mode: run(mode) for mode in ("off", "paper", "auto")}
    # The paper's "FOD" fixes the detected instruction only where that is a true trick.
    known, detected = labels(library), map(line_of, reports["paper"]["tricks"])
    false = [line for line in detected if not any(label.covers(line) for label in known)]
    reports["last"] = run("paper", *(f"--no-fix={file}:{line}" for file, line in false))
    expected = truths(function.name, reports["auto"])
    found = {kind: errors(report, "shadow", expected) for kind, report in reports.items()}
    found["native"] = errors(reports["auto"], "native", expected)
    return Measured(function.name, found, {kind: len(report["findings"]) for kind, report in reports.items()})


def sign_test(ours: Sequence[float], theirs: Sequence[float]) -> str:
    """How often each is the more accurate, and the one-sided p-value for the first."""
    wins = sum(a < b - TIE for a, b in zip(ours, theirs, strict=True))
    losses = sum(a > b + TIE for a, b in zip(ours, theirs, strict=True))
    if not wins + losses:
        return "same"
    tail = sum(comb(wins + losses, count) for count in range(losses + 1))
    return f"{wins}:{losses} ({mpmath.nstr(mpmath.mpf(tail) / 2 ** (wins + losses), 1)})"


def report(library: Library, results: Sequence[Measured]) -> bool:
    published = library.name == "glibc"
    header = ["Function", "Native", "Naive", "`paper`", "Last only", "`auto`", "Native / `auto`"]
    rows = [
        [
            result.name,
            *(f"{result.mean(kind):.1e}" for kind in ("native", "off", "paper", "last", "auto")),
            f"{result.gain():.3g}",
            *([" / ".join(f"{figure:.1e}" for figure in PUBLISHED[result.name])] if published else []),
        ]
        for result in results
    ]
    extra = ["Published native / naive / fixed"] if published else []
    table(f"{library.name}: mean relative error", header + extra, rows)
    pairs = [("auto", "native"), ("auto", "off"), ("auto", "paper"), ("paper", "native")]
    table(
        f"{library.name}: sign test, as wins:losses (p)",
        ["Function", "`auto` : native", "`auto` : naive", "`auto` : `paper`", "`paper` : native"],
        [
            [result.name, *(sign_test(result.errors[a], result.errors[b]) for a, b in pairs)]
            for result in results
        ],
    )
    alarmed = {
        kind: sum(result.findings[kind] > 0 for result in results) for kind in ("off", "paper", "auto")
    }
    print("\nFunctions with a finding: {off} naive, {paper} `paper`, {auto} `auto`.".format(**alarmed))
    met = target("No finding with `auto`", alarmed["auto"] == 0)
    count = sum(result.gain() >= LEAST_GAIN for result in results)
    print(f"\nThe shadow is at least {LEAST_GAIN} times closer than the native result on {count} functions.")
    return met if published else target(f"On {LEAST_FUNCTIONS} or more", count >= LEAST_FUNCTIONS) and met


def study_library(lab: Lab, library: Library) -> bool:
    lab.build(library, "auto", "off", "paper")
    functions = [function for function in library.functions if function.name in PAPER_FUNCTIONS]
    return report(library, in_parallel(lambda function: measure(lab, library, function), functions))


def study(lab: Lab) -> bool:
    print("\n## Accuracy")
    met = [study_library(lab, library) for library in (lab.musl, lab.glibc)]
    return all(met)
