"""Five kernels: verdicts against each variable's fewest bits."""

from pathlib import Path

import markdown_report

from .lab import Lab

PROGRAMS = Path(__file__).parent / "programs"
# The accuracy in the paper's Table 4.
PUBLISHED = {"dct": "100%", "ep": "69.7%", "blackscholes": "79.6%", "cg": "76.5%", "lbm": "81.5%"}
# A verdict allows the output 3% for errors of 0.1%, and rounding to 8 bits is about that much on average.
SEARCH_TOLERANCE, BITS = "3e-2", 8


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
