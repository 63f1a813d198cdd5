#!/usr/bin/env python3
"""Times `errflow mutate` beside editing, `make` and running, and checks that the two agree.

Agreement is also checked on the tests' two files of awkward syntax. Prints Markdown, and exits
with 1 if a target is missed.
"""

import argparse
import os
import queue
import random
import shutil
import signal
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from measuring import CLANG, HERE, parser, processor, run, table, target
from mutation_jobs import JOBS, Campaign, Job

CORES = len(os.sched_getaffinity(0))
SPEED_UPS = {"libgsm": 25, "lua": 60}
SYNTAX = {"syntax.c": CLANG, "syntax.cpp": f"{CLANG.replace('clang', 'clang++')} -std=c++17"}
MANY = 10000
TIME_LIMIT = 2
SAME = ("identical-object", "not-executed", "not-infected", "masked")
SIGNALS = {signal.SIGABRT: "abort", signal.SIGSEGV: "segfault", signal.SIGFPE: "arithmetic-fault"}


def execute(job: Job, tree: Path) -> tuple[int, bytes]:
    """Under `timeout`, whose status for a run that it stopped is 124."""
    with (tree / "printed").open("w+b") as printed:
        command = [
            "timeout",
            str(TIME_LIMIT),
            "sh",
            "-c",
            f"ulimit -v 2000000; ulimit -f 200000; exec {job.run}",
        ]
        status = subprocess.call(
            command, cwd=tree, stdin=subprocess.DEVNULL, stdout=printed, stderr=subprocess.DEVNULL
        )
        printed.seek(0)
        return status, printed.read(1 << 20)


def by_hand(job: Job, tree: Path, build: str, right: bytes, mutant: dict[str, Any]) -> str:
    """The outcome of editing the text, building incrementally and running."""
    file = tree / mutant["file"]
    text = file.read_bytes()
    file.write_bytes(text[: mutant["start"]] + mutant["replacement"].encode() + text[mutant["end"] :])
    failed = subprocess.call(
        build, shell=True, cwd=tree, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL
    )
    file.write_bytes(text)
    if failed:
        return "compile-error"
    status, printed = execute(job, tree)
    if status < 0 or 128 < status < 160:
        return SIGNALS.get(signal.Signals(abs(status) % 128), "other-signal")
    if status:
        return "timeout" if status == 124 else "error-exit"
    return "same" if printed == right else "output-changed" if printed else "no-output"


def peer(job: Job, mutants: list[dict[str, Any]], compiler: str) -> tuple[list[str], float]:
    """Each mutant's outcome, and the seconds for one, with a built tree for each core."""
    trees: queue.Queue[Path] = queue.Queue()
    build = f"{job.build} CC='{compiler}'"
    for core in range(CORES):
        tree = job.tree.with_name(f"{job.tree.name}-peer{core}")
        shutil.rmtree(tree, ignore_errors=True)
        shutil.copytree(job.tree, tree)
        subprocess.run(build, shell=True, cwd=tree, check=True, capture_output=True)
        right = execute(job, tree)[1]
        trees.put(tree)

    def one(mutant: dict[str, Any]) -> str:
        tree = trees.get()
        outcome = by_hand(job, tree, build, right, mutant)
        trees.put(tree)
        return outcome

    start = time.monotonic()
    # In the order of their files, so that restoring one seldom costs a compile.
    with ThreadPoolExecutor(CORES) as pool:
        outcomes = list(pool.map(one, mutants))
    return outcomes, (time.monotonic() - start) / len(mutants)


def syntax_job(name: str, work: Path) -> Job:
    tree = work / f"mutation-{name}"
    tree.mkdir(parents=True, exist_ok=True)
    shutil.copy(HERE.parent / "tests/fixtures/mutate/syntax" / name, tree)
    (tree / "Makefile").write_text(f"program:\n\t{SYNTAX[name]} -w -O0 {name} -o $@\n")
    return Job(tree, "make -B", "./program")


@dataclass
class Results:
    arguments: argparse.Namespace
    speeds: list[list[str]] = field(default_factory=list)
    agreements: list[list[str]] = field(default_factory=list)
    disagreements: list[list[str]] = field(default_factory=list)
    verdicts: list[tuple[str, bool]] = field(default_factory=list)

    def compare(self, name: str, job: Job, campaign: Campaign) -> float:
        """Holds a sample of the outcomes against the peer's. Gives the seconds that it needs for each."""
        mutants = campaign.report["mutants"]
        chosen = random.Random(1).sample(range(len(mutants)), min(self.arguments.sample, len(mutants)))
        sample = [mutants[index] for index in sorted(chosen)]
        outcomes, each = peer(job, sample, self.arguments.compiler)
        differing = [
            [name, f"{own['file']}:{own['line']}", f"`{own['replacement'].strip()}`", own["outcome"], outcome]
            for own, outcome in zip(sample, outcomes, strict=True)
            if outcome != ("same" if own["outcome"] in SAME else own["outcome"])
        ]
        agreeing = len(sample) - len(differing)
        self.disagreements += differing
        self.agreements.append([name, f"{agreeing} of {len(sample)}"])
        self.verdicts.append((f"{name}: at least 99% agree", agreeing >= 0.99 * len(sample)))
        return each

    def syntax(self, name: str) -> None:
        job, count = syntax_job(name, self.arguments.work), str(self.arguments.sample)
        self.compare(name, job, job.mutate(self.arguments.errflow, "--mutants", count, "--no-explain"))

    def speed(self, name: str) -> None:
        job, errflow, count = JOBS[name](self.arguments.work), self.arguments.errflow, self.arguments.mutants
        quick = job.mutate(errflow, "--mutants", str(count), "--no-explain")
        whole = job.mutate(errflow, "--mutants", str(count))
        slow = count * self.compare(name, job, whole)
        summary, ratio = whole.report["summary"], slow / quick.seconds
        explained = 1 - summary["mechanisms"].get("unknown", 0) / summary["outcomes"]["masked"]
        memory = max(quick.mebibytes, whole.mebibytes)
        times = [f"{seconds:.1f} s" for seconds in (slow, quick.seconds, whole.seconds)]
        self.speeds.append([name, *times, f"{ratio:.1f}", f"{explained:.1%}", f"{memory:.0f} MiB"])
        print(*self.speeds[-1], file=sys.stderr)
        self.verdicts += [
            (f"{name}: at least {SPEED_UPS[name]} times faster", ratio >= SPEED_UPS[name]),
            (f"{name}: explaining at most doubles the time", whole.seconds <= 2 * quick.seconds),
            (f"{name}: errflow needs less than 500 MiB", memory < 500),
            (f"{name}: at least 90% of masked mutants have a mechanism", explained >= 0.9),
        ]

    def growth(self, _name: str) -> None:
        job, counts = JOBS["libgsm"](self.arguments.work), (self.arguments.mutants, MANY)
        few, many = (job.mutate(self.arguments.errflow, "--mutants", str(n), "--no-explain") for n in counts)
        growth = many.seconds / few.seconds
        self.verdicts += [
            (f"{MANY} mutants of libgsm take {growth:.2f} times as long", growth <= MANY / counts[0]),
            (f"errflow then needs {many.mebibytes:.0f} MiB, of at most 500", many.mebibytes < 500),
        ]


def benchmark() -> bool:
    parts = {
        **dict.fromkeys(SPEED_UPS, Results.speed),
        **dict.fromkeys(SYNTAX, Results.syntax),
        "growth": Results.growth,
    }
    options = parser(__doc__)
    options.add_argument("--parts", nargs="+", choices=parts, default=list(parts))
    options.add_argument("--mutants", type=int, default=2000)
    options.add_argument("--sample", type=int, default=300, help="mutants that the peer takes")
    options.add_argument("--compiler", default=f"{CLANG} -w", help="the peer's")
    work = str(HERE.parent / "target/studies")
    options.add_argument("--work", type=lambda text: Path(text).resolve(), default=work, help="for sources")
    results = Results(options.parse_args())
    for name in results.arguments.parts:
        parts[name](results, name)
    header = ["Program", "By hand", "`--no-explain`", "Explained", "Speed-up"]
    title = f"{results.arguments.mutants} mutants on {CORES} cores of {processor()}"
    for heading, columns, rows in [
        (title, [*header, "With a mechanism", "Memory"], results.speeds),
        ("Agreement", ["Program", "Agree"], results.agreements),
        ("Disagreements", ["Program", "Place", "Replacement", "errflow", "By hand"], results.disagreements),
    ]:
        if rows:
            table(heading, columns, rows)
    return all([target(*verdict) for verdict in results.verdicts])


if __name__ == "__main__":
    run(benchmark)
