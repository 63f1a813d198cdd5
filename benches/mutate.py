#!/usr/bin/env python3
"""Times `errflow mutate` beside editing, `make` and running, and checks that the two agree.

Prints Markdown, and exits with 1 if a target is missed.
"""

import os
import queue
import random
import shutil
import signal
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

from measuring import CLANG, HERE, parser, processor, run, table, target
from mutation_jobs import JOBS, Job

CORES = len(os.sched_getaffinity(0))
SPEED_UPS = {"libgsm": 10, "lua": 20}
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
    if status < 0 or status > 128:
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


def benchmark() -> bool:
    options = parser(__doc__)
    options.add_argument("--programs", nargs="+", choices=SPEED_UPS, default=list(SPEED_UPS))
    options.add_argument("--mutants", type=int, default=2000)
    options.add_argument("--sample", type=int, default=300, help="mutants that the peer takes")
    options.add_argument("--compiler", default=f"{CLANG} -w", help="the peer's")
    arguments = options.parse_args()
    rows, disagreements, verdicts = [], [], []
    for name in arguments.programs:
        job, count = JOBS[name](HERE.parent / "target/studies"), arguments.mutants
        _, quick = job.mutate(arguments.errflow, "--mutants", str(count), "--no-explain")
        report, whole = job.mutate(arguments.errflow, "--mutants", str(count))
        chosen = sorted(random.Random(1).sample(range(count), arguments.sample))
        sample = [report["mutants"][index] for index in chosen]
        outcomes, each = peer(job, sample, arguments.compiler)
        differing = [
            [
                name,
                f"{mutant['file']}:{mutant['line']}",
                f"`{mutant['replacement'].strip()}`",
                mutant["outcome"],
                outcome,
            ]
            for mutant, outcome in zip(sample, outcomes, strict=True)
            if outcome != ("same" if mutant["outcome"] in SAME else mutant["outcome"])
        ]
        disagreements += differing
        summary, agreement, ratio = report["summary"], 1 - len(differing) / len(sample), each * count / quick
        explained = 1 - summary["mechanisms"].get("unknown", 0) / summary["outcomes"]["masked"]
        times = [f"{seconds:.1f} s" for seconds in (each * count, quick, whole)]
        rows.append([name, *times, f"{ratio:.1f}", f"{agreement:.1%}", f"{explained:.1%}"])
        print(*rows[-1], file=sys.stderr)
        verdicts += [
            (f"{name}: at least {SPEED_UPS[name]} times faster", ratio >= SPEED_UPS[name]),
            (f"{name}: explaining at most doubles the time", whole <= 2 * quick),
            (f"{name}: at least 99% agree", agreement >= 0.99),
            (f"{name}: at least 90% of masked mutants have a mechanism", explained >= 0.9),
        ]
    header = ["Program", "By hand", "`--no-explain`", "Explained", "Speed-up", "Agree", "With a mechanism"]
    table(f"{arguments.mutants} mutants on {CORES} cores of {processor()}", header, rows)
    table("Disagreements", ["Program", "Place", "Replacement", "errflow", "By hand"], disagreements)
    return all([target(*verdict) for verdict in verdicts])


if __name__ == "__main__":
    run(benchmark)
