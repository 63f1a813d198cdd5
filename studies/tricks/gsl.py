"""GSL's special functions: three false alarms that tricks in libm cause, and the search for worst inputs."""

import subprocess
import time
from collections.abc import Callable
from dataclasses import replace
from functools import cache
from typing import Any

import mpmath

from markdown_report import table, target

from .accuracy import errors
from .lab import Lab, in_parallel
from .libraries import Library, unpack, write

FILES = """
    airy bessel bessel_J0 bessel_J1 bessel_K0 bessel_I0 bessel_Y0 bessel_amp_phase clausen dawson
    elementary erfc exp expint gamma lambert log psi sinint
    synchrotron trig zeta pow_int
"""
MOST_SECONDS = 10


def synchrotron_1(x: Any) -> Any:
    def integrand(t: Any) -> Any:
        return mpmath.exp(-x * mpmath.cosh(t)) * mpmath.cosh(5 * t / 3) / mpmath.cosh(t)

    with mpmath.workprec(80):
        return x * mpmath.quad(integrand, [0, 0.5, 1, 2, 4, 8], method="gauss-legendre")


# Each function's range, its formula, and the reported and the actual error in the paper's Table 9.
ALARMS: dict[str, tuple[str, Callable[[Any], Any], str]] = {
    "exprel_2": ("0.002:0.1", lambda x: 2 * (mpmath.expm1(x) - x) / x**2, "2.9 / 5.3e-12"),
    "synchrotron_1": ("0.1:12", synchrotron_1, "5.4e-03 / 2.2e-13"),
    "synchrotron_2": ("0.1:12", lambda x: x * mpmath.besselk(mpmath.mpf(2) / 3, x), "3.7e-03 / 6.0e-15"),
}

# The ranges avoid GSL's errors, on which it aborts.
SEARCHED = {
    "airy_Ai": ["-20:20", "0"],
    "bessel_J0": ["0:50"],
    "bessel_K0": ["0.01:50"],
    "bessel_Y0": ["0.1:50"],
    "clausen": ["-10:10"],
    "dawson": ["-10:10"],
    "erfc": ["-5:20"],
    "expint_Ei": ["0.01:50"],
    "exprel_2": ["-10:10"],
    "lambert_W0": ["-0.36:100"],
    "lngamma": ["0.1:50"],
    "psi": ["0.1:50"],
    "synchrotron_1": ["0.01:50"],
    "zeta": ["1.01:30"],
}


@cache
def library(lab: Lab) -> Library:
    tree = unpack("gsl", "2.7.1", lab.work)
    subprocess.run("./configure && make -C gsl", shell=True, cwd=tree, check=True, capture_output=True)
    sources = [tree / f"specfunc/{stem}.c" for stem in FILES.split()]
    sources += [
        tree / name
        for name in (
            "err/error.c",
            "err/stream.c",
            "sys/infnan.c",
            "sys/fdiv.c",
            "sys/coerce.c",
            "sys/pow_int.c",
        )
    ]
    lines = ["typedef struct { double val, err; } result;"]
    for name in {**ALARMS, **SEARCHED}:
        mode = "unsigned mode, " if len(SEARCHED.get(name, [])) > 1 else ""
        lines.append(f"int gsl_sf_{name}_e(double x, {mode}result *out);")
    return Library(
        "gsl", tree, sources, ["-w", "-DHAVE_CONFIG_H", f"-I{tree}"], write(lab.work / "gsl.h", lines), []
    )


def false_alarms(lab: Lab) -> bool:
    """As in the paper, libm is analysed along with GSL, so its tricks count."""
    gsl = library(lab)
    names = write(
        lab.work / "gsl-on-glibc.h",
        [
            f'double {name}(double{", double" * (name == "pow")}) __asm__("__{name}");'
            for name in ("exp", "log", "pow")
        ],
    )
    sources = [
        source
        for source in gsl.sources
        if source.stem in ("exp", "synchrotron", "pow_int", "error", "stream", "infnan", "fdiv")
    ]
    gsl = replace(
        gsl,
        name="gsl-on-glibc",
        sources=sources,
        cflags=[*gsl.cflags, "-fno-builtin", "-include", str(names)],
    )
    modes = ("off", "paper", "auto")
    for each in (gsl, lab.glibc):
        lab.build(each, *modes)
    rows, met = [], True
    for name, (span, formula, published) in ALARMS.items():
        reports = [
            lab.sample([gsl, lab.glibc], mode, f"gsl_sf_{name}_e", [span], "--samples=300") for mode in modes
        ]
        expected = [formula(mpmath.mpf(sample["args"][0])) for sample in reports[0]["samples"]]
        claimed = [report["worst"]["relative_error"] for report in reports]
        actual = max(errors(reports[0], "native", expected))
        rows.append([name, span, *(f"{error:.1e}" for error in (*claimed, actual)), published])
        met &= not reports[-1]["findings"]
    print("\n## False alarms in GSL")
    table(
        "The largest relative error that each shadow claims",
        ["Function", "Range", "Naive", "`paper`", "`auto`", "Actual (mpmath)", "Published reported / actual"],
        rows,
    )
    return target("No finding with `auto`", met)


def search(lab: Lab) -> bool:
    gsl = library(lab)
    lab.build(gsl, "auto")

    def compare(name: str) -> tuple[float, float, float]:
        symbol, ranges = f"gsl_sf_{name}_e", SEARCHED[name]
        start = time.monotonic()
        found = lab.sample([gsl], "auto", symbol, ranges, "--search")["worst"]["relative_error"]
        seconds = time.monotonic() - start
        # In parts, since a report lists every sample.
        parts = (
            lab.sample(
                [gsl], "auto", symbol, ranges, "--sampling=random", "--samples=250000", f"--seed={seed}"
            )
            for seed in range(1, 5)
        )
        return max(part["worst"]["relative_error"] for part in parts), found, seconds

    results = dict(zip(SEARCHED, in_parallel(compare, SEARCHED), strict=True))
    print("\n## Search")
    rows = [
        [name, SEARCHED[name][0], f"{random:.2e}", f"{found:.2e}", f"{seconds:.1f} s"]
        for name, (random, found, seconds) in results.items()
    ]
    table(
        "The largest relative error found",
        ["Function", "Range", "A million random samples", "`--search`", "Its time"],
        rows,
    )
    met = all(found >= random and seconds <= MOST_SECONDS for random, found, seconds in results.values())
    return target(f"At least as large, within {MOST_SECONDS} s", met)
