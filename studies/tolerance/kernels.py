"""Five kernels: verdicts against each variable's fewest bits, and tuning beside delta debugging."""

import re
from collections.abc import Callable
from pathlib import Path

import markdown_report

from . import labelling
from .lab import Lab, Report

PROGRAMS = Path(__file__).parent / "programs"
# The accuracy in the paper's Table 4.
PUBLISHED = {"dct": "100%", "ep": "69.7%", "blackscholes": "79.6%", "cg": "76.5%", "lbm": "81.5%"}
TOLERANCES = ("1e-6", "1e-7", "1e-8")
# A verdict allows the output 3% for errors of 0.1%, and rounding to 8 bits is about that much on average.
SEARCH_TOLERANCE, BITS = "3e-2", 8

Chosen = frozenset[int]


def against_search(lab: Lab) -> bool:
    rows = []
    for name, published in PUBLISHED.items():
        source, options = PROGRAMS / f"{name}.c", ["--max-paths", "1"]
        seconds = lab.approx(source, *options)[1]
        report, longer = lab.approx(source, *options, "--search-bits", "--tolerance", SEARCH_TOLERANCE)
        reals = [variable for variable in report["variables"] if "fewest_bits" in variable]
        wrong = [own for own in reals if (own["verdict"] == "approximable") != (own["fewest_bits"] <= BITS)]
        names = ", ".join(f"{own['name']} ({own['verdict']}, {own['fewest_bits']})" for own in wrong)
        counts = [len(reals), sum(own["fewest_bits"] > BITS for own in reals)]
        accuracy = f"{1 - len(wrong) / len(reals):.1%}"
        rows.append([name, *counts, accuracy, published, f"{seconds:.1f} s", f"{longer:.1f} s", names])
    header = ["Kernel", "Reals", f"Need over {BITS} bits", "Accuracy", "Paper", "Time", "With the search"]
    markdown_report.table("Verdicts against the fewest bits", [*header, "Disagreements"], rows)
    return True


def delta_debug(count: int, passes: Callable[[Chosen], bool]) -> Chosen:
    """Zeller's ddmin, for a 1-minimal set of candidates that must stay doubles. Gives the others."""
    everything = frozenset(range(count))
    doubles, parts = ([] if passes(everything) else list(range(count))), 2
    while len(doubles) > 1:
        size = len(doubles)
        chunks = [doubles[size * index // parts : size * (index + 1) // parts] for index in range(parts)]
        rests = [[own for own in doubles if own not in chunk] for chunk in chunks]
        smaller = next((own for own in chunks + rests if passes(everything - set(own))), None)
        if smaller is None and parts >= size:
            break
        parts = 2 * parts if smaller is None else 2 if smaller in chunks else max(parts - 1, 2)
        doubles = doubles if smaller is None else smaller
        parts = min(parts, len(doubles))
    return everything - set(doubles)


def lowered(text: str, candidates: list[Report], chosen: Chosen) -> str:
    lines = text.splitlines()
    for own in (declaration for index in chosen for declaration in candidates[index]["declarations"]):
        lines[own["line"] - 1] = re.sub(rf"\bdouble(?= {own['name']}\b)", "float", lines[own["line"] - 1])
    return "\n".join(lines)


def compare_tuning(lab: Lab, source: Path, tolerance: str) -> list[int]:
    """The candidates; then how many errflow lowers, and its runs; then the same for delta debugging."""
    tuning = lab.approx(source, "--max-paths", "1", "--tune", "--tolerance", tolerance)[0]["tuning"]
    text, candidates, known = source.read_text(), tuning["candidates"], dict[Chosen, bool]()
    right = labelling.printed(labelling.build(text, lab.work))

    def passes(chosen: Chosen) -> bool:
        if chosen not in known:
            own = labelling.printed(labelling.build(lowered(text, candidates, chosen), lab.work))
            known[chosen] = labelling.relative_error(right, own) <= float(tolerance)
        return known[chosen]

    theirs, ours = (
        delta_debug(len(candidates), passes),
        [at for at, own in enumerate(candidates) if own["lowered"]],
    )
    runs = 1 + len(known)
    # What errflow chose counts only if the peer's own test passes it.
    return [len(candidates), len(ours) * passes(frozenset(ours)), tuning["runs"], len(theirs), runs]


def tuning(lab: Lab) -> bool:
    results = {
        (name, own): compare_tuning(lab, PROGRAMS / f"{name}.c", own)
        for name in PUBLISHED
        for own in TOLERANCES
    }
    totals = [sum(column) for column in zip(*results.values(), strict=True)]
    header = ["Kernel", "Tolerance", "Doubles", "errflow lowers", "Its runs", "ddmin lowers", "Its runs"]
    markdown_report.table(
        "Tuning", header, [*([*key, *row] for key, row in results.items()), ["All", "", *totals]]
    )
    few_runs = markdown_report.target("At most a tenth of the runs, in all", 10 * totals[2] <= totals[4])
    return (
        markdown_report.target("As many lowered in each", all(row[1] >= row[3] for row in results.values()))
        and few_runs
    )
