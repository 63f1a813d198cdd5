"""Which of glibc's tricks each detector finds (the paper's Tables 2 to 6), and what each costs."""

import time
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from statistics import fmean

from markdown_report import table, target

from .lab import Lab, Label, Line, Report, in_parallel, labels, line_of
from .libraries import Function

SAMPLES = "--samples=5000"
PATTERNS = ("rounding", "split", "bits")
LEAST_PERCENT = 95
MOST_SECONDS = 2
# For each threshold, the paper's precision with and without its filter, and its recall (Tables 5 and 6).
PUBLISHED = {
    "1e4": (61.5, 33.8, 100.0),
    "1e6": (75.0, 36.9, 100.0),
    "1e7": (77.1, 36.4, 97.9),
    "1e8": (83.3, 37.2, 93.8),
    "1e10": (85.4, 36.3, 85.4),
}


@dataclass(frozen=True)
class Run:
    function: Function
    ranges: list[str]
    tricks: dict[Line, str]
    worst: float
    seconds: float


def run(lab: Lab, function: Function, ranges: list[str], mode: str, *options: str) -> Run:
    start = time.monotonic()
    report: Report = lab.sample([lab.glibc], mode, function.symbol, ranges, SAMPLES, *options)
    tricks = {line_of(trick): trick["pattern"] for trick in report["tricks"]}
    return Run(
        function,
        ranges,
        tricks,
        report["summary"]["function"]["relative_error"]["max"],
        time.monotonic() - start,
    )


def run_all(lab: Lab, mode: str, *options: str) -> list[Run]:
    jobs = [
        (function, ranges)
        for function in lab.glibc.functions
        for ranges in (function.ranges, *function.more_ranges)
    ]
    return in_parallel(lambda job: run(lab, job[0], job[1], mode, *options), jobs)


def detected(runs: Iterable[Run]) -> dict[Line, str]:
    return {line: pattern for each in runs for line, pattern in each.tricks.items()}


@dataclass(frozen=True)
class Score:
    lines: int
    false: list[Line]
    found: set[Label]
    missed: list[Label]

    @classmethod
    def of(cls, runs: Sequence[Run], known: Sequence[Label]) -> "Score":
        lines = detected(runs)
        found = {label for label in known if label.reached and any(map(label.covers, lines))}
        false = sorted(line for line in lines if not any(label.covers(line) for label in known))
        return cls(
            len(lines), false, found, [label for label in known if label.reached and label not in found]
        )

    def precision(self) -> float:
        return 100 * (1 - len(self.false) / self.lines)

    def recall(self) -> float:
        return 100 * len(self.found) / (len(self.found) + len(self.missed))

    def row(self, name: str, by_paper: set[Label]) -> list[object]:
        counts = Counter(label.pattern for label in self.found)
        shares = (self.precision(), self.recall(), 100 * len(self.found & by_paper) / len(by_paper))
        return [
            name,
            *(counts[pattern] for pattern in PATTERNS),
            len(self.false),
            *(f"{share:.0f}%" for share in shares),
        ]


def print_counts(runs: Sequence[Run]) -> None:
    def counts(pairs: Iterable[tuple[str, int]]) -> str:
        return ", ".join(f"{name} {count}" for name, count in sorted(pairs) if count)

    names = {each.function.name for each in runs}
    by_function = {name: len(detected(each for each in runs if each.function.name == name)) for name in names}
    lines = detected(runs)
    having = sum(map(bool, by_function.values()))
    print(
        f"\n### What `auto` finds\n\n{len(lines)} lines, in {having} of {len(names)} functions",
        end=" ",
    )
    print(
        f"and {len({file for file, _ in lines})} files (published: 48, in 25 of 48 functions and 10 files).\n"
    )
    print(
        f"- By pattern: {counts(Counter(lines.values()).items())} (published: bits 2, rounding 44, split 2)."
    )
    print(f"- By file: {counts(Counter(file for file, _ in lines).items())}.")
    print(f"- By function, with what it calls: {counts(by_function.items())}.")


def print_costs(lab: Lab, runs: Sequence[Run]) -> None:
    """Takes each fix away, in the first function that has the trick, and shows the error then claimed."""

    def cost(line: Line) -> tuple[float, float]:
        first = next(each for each in runs if line in each.tricks)
        return first.worst, run(
            lab, first.function, first.ranges, "auto", f"--no-fix={line[0]}:{line[1]}"
        ).worst

    lines = detected(runs)
    costs = dict(zip(lines, in_parallel(cost, lines), strict=True))
    rows = []
    for pattern in PATTERNS:
        own = {line: costs[line] for line in sorted(lines) if lines[line] == pattern}
        harmful = [
            f"{file}:{line} {after:.0e}"
            for (file, line), (before, after) in own.items()
            if after > 2 * before
        ]
        rows.append([pattern, len(own), len(harmful), ", ".join(harmful)])
    header = ["Pattern", "Lines", "That at least double it", "The largest relative error then claimed"]
    table("What each trick costs without its fix", header, rows)


def study(lab: Lab) -> bool:
    print("\n## Detection in glibc")
    lab.build(lab.glibc, "auto", "paper")
    known, runs = labels(lab.glibc), run_all(lab, "auto")
    auto = Score.of(runs, known)
    print_counts(runs)

    paper = {
        (threshold, is_filtered): run_all(
            lab, "paper", f"--paper-inflation={threshold}", *([] if is_filtered else ["--paper-no-filter"])
        )
        for is_filtered in (True, False)
        for threshold in PUBLISHED
    }
    scores = {key: Score.of(each, known) for key, each in paper.items()}
    by_paper = set().union(*(score.found for score in scores.values()))
    rows = [[*auto.row("`auto`", by_paper), ""]]
    for (threshold, is_filtered), score in scores.items():
        with_filter, without, recall = PUBLISHED[threshold]
        name = f"`paper`, E = {threshold}" + ("" if is_filtered else ", no filter")
        rows.append(
            [*score.row(name, by_paper), f"{with_filter if is_filtered else without:.0f}% / {recall:.0f}%"]
        )
    header = [
        "Detector",
        "Rounding",
        "Split",
        "Bits",
        "False",
        "Precision",
        "Recall",
        "Recall of what `paper` ever finds",
        "Published precision / recall",
    ]
    table(
        f"Against the {len(auto.found) + len(auto.missed)} model-labelled tricks that the samples reach",
        header,
        rows,
    )
    false = ", ".join(f"{file}:{line}" for file, line in auto.false)
    missed = ", ".join(f"{label.file}:{label.lines[0]} ({label.pattern})" for label in auto.missed)
    print(f"\n- Listed by `auto`, but not labelled: {false or 'none'}.")
    print(f"- Missed by `auto`: {missed or 'none'}.")
    met = target(
        f"Precision and recall of `auto` at least {LEAST_PERCENT}%",
        min(auto.precision(), auto.recall()) >= LEAST_PERCENT,
    )
    print_costs(lab, runs)

    times = {
        "`auto`": [each.seconds for each in runs],
        "`paper`, E = 1e7": [each.seconds for each in paper["1e7", True]],
    }
    rows = [[name, f"{fmean(seconds):.2f} s", f"{max(seconds):.2f} s"] for name, seconds in times.items()]
    table(
        "Time for 5,000 samples of a function, with building its driver",
        ["Detector", "Mean", "Longest"],
        [*rows, ["Published", "205 s", ""]],
    )
    return target(f"`auto` at most {MOST_SECONDS} s", max(times["`auto`"]) <= MOST_SECONDS) and met
