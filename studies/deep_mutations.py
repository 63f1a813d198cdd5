#!/usr/bin/env python3
"""Runs `errflow mutate` on VIPS, libgsm, Lua and Icarus Verilog, for failed propagation and its depth.

Prints Markdown. The mutants are the published study's, and come only from code that the job runs. Beside
what `scripts/setup --tests` installs, VIPS needs libglib2.0-dev and libexpat1-dev, and Icarus needs bison,
flex and gperf.
"""

import functools
from pathlib import Path
from typing import Any

import command_line
import markdown_report
from mutation_jobs import JOBS

MUTANTS = {"vips": 1000, "libgsm": 1000, "lua": 1000, "icarus": 500}


def share(rate: dict[str, Any]) -> str:
    low, high = rate["interval"]
    return f"{rate['rate']:.0%} ({low:.0%} to {high:.0%})"


def study(name: str, paths: tuple[Path, Path]) -> bool:
    errflow, work = paths
    campaign = JOBS[name](work).mutate(errflow, "--paper", "--covered", "--mutants", str(MUTANTS[name]))
    summary = campaign.report["summary"]
    rates = [
        share(summary["failed_propagation"][base]) for base in ("of_all", "of_non_equivalent", "of_infected")
    ]
    medians = [f"{summary[group]['quartiles'][2]:.1f}" for group in ("masked_depths", "propagated_depths")]
    tests = "; ".join(
        f"beyond {test['deeper_than']}: {test['masked']} to {test['propagated']}, p = {test['p']:.2f}"
        for test in summary["sign_tests"]
    )
    header = ["Mutants", "Masked, of all", "Of non-equivalent", "Of infected", "Median depth, masked"]
    header += ["Propagated", "Sign tests", "Seconds", "MiB"]
    costs = [f"{campaign.seconds:.0f}", f"{campaign.mebibytes:.0f}"]
    markdown_report.table(name, header, [[summary["mutants"], *rates, *medians, tests, *costs]])
    for title in ("outcomes", "mechanisms", "variables"):
        print(
            f"\n{title.capitalize()}: {', '.join(f'{count} {key}' for key, count in summary[title].items())}."
        )
    for notice in summary["notices"]:
        print(f"\nNotice: {notice}")
    return not summary["notices"]


if __name__ == "__main__":
    parts = {name: functools.partial(study, name) for name in MUTANTS}
    command_line.run(
        __doc__,
        parts,
        lambda errflow, work: (errflow, work),
        noun="programs",
        work_help="where to keep sources and results",
    )
