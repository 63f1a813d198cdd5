#!/usr/bin/env python3
"""Times `errflow mutate` beside its peers, and checks that its outcomes are those of editing by hand.

The peers are: for a program, editing, making and running only the mutants that are reached; for a test
suite, one build and the whole suite for each mutant that runs; for a small change, a clean build.
All use one job, and times are CPU seconds. Prints Markdown, and exits with 1 if a target is missed.
"""

import argparse
import os
import random
import shutil
import signal
import statistics
import subprocess
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from measuring import CLANG, HERE, parser, processor, run, table, target

# `measuring` puts the studies on the path.
from cold_cache import cold_cache  # isort: skip
from mutation_jobs import JOBS, SUITES, Campaign, Job, children_cpu  # isort: skip

Mutant = dict[str, Any]

SYNTAX = {"syntax.c": CLANG, "syntax.cpp": f"{CLANG.replace('clang', 'clang++')} -std=c++17"}
# Each is a suite, a file, a text from which on to look, and three lines' edits. Few tests run the first
# function of each suite, and nearly all run the second.
CHANGES = {
    "jansson-rare": (
        "jansson",
        "src/utf.c",
        "utf8_encode",
        ("< 0x800", "<= 0x7FF"),
        ("0xC0 +", "0xC0 |"),
        ("0x80 +", "0x80 |"),
    ),
    "jansson-hot": (
        "jansson",
        "src/load.c",
        "int lex_get_save",
        ("int c", "const int c"),
        ("c != STREAM_STATE_EOF", "!(c == STREAM_STATE_EOF)"),
        ("return c", "return c + 0"),
    ),
    "cjson-rare": (
        "cjson",
        "cJSON.c",
        "cJSON_GetArraySize(const",
        ("array == NULL", "!array"),
        ("child != NULL", "child"),
        ("size++", "size += 1"),
    ),
    "cjson-hot": (
        "cjson",
        "cJSON.c",
        "*buffer_skip_whitespace",
        ("<= 32", "< 33"),
        ("offset++", "offset += 1"),
        ("offset--", "offset -= 1"),
    ),
}
COMPILERS = {"CC": CLANG, "CXX": CLANG.replace("clang", "clang++")}
ONE_JOB = ("--jobs", "1")
SAME = ("identical-object", "not-executed", "not-infected", "masked")
SIGNALS = {signal.SIGABRT: "abort", signal.SIGSEGV: "segfault", signal.SIGFPE: "arithmetic-fault"}


class ByHand:
    """A built copy of a job's tree, in which mutants are edited, made and run."""

    def __init__(self, job: Job) -> None:
        # `__FILE__` holds the path, whose length thus decides how the program's other strings are aligned.
        self.job, self.tree = job, job.tree.with_name(job.tree.name.replace("mutation", "handmade"))
        self.is_suite = "exit" in job.options
        self.settings = f" CC='{CLANG} -w'" if job.build.startswith("make") else ""
        shutil.rmtree(self.tree, ignore_errors=True)
        shutil.copytree(job.tree, self.tree)
        start = children_cpu()
        if self.shell(job.build + self.settings):
            raise OSError(f"`{job.build}` fails in {self.tree}")
        built, self.limit = children_cpu(), 600
        self.right = self.execute()[1]
        self.build_seconds, self.run_seconds = built - start, children_cpu() - built
        self.limit = 1 + int(10 * self.run_seconds)
        # One short run is a poor measure of a time that is multiplied by hundreds.
        if self.run_seconds < 1:
            self.run_seconds = statistics.median(self.time_of_run() for _ in range(9))

    def time_of_run(self) -> float:
        start = children_cpu()
        self.execute()
        return children_cpu() - start

    def shell(self, command: str) -> int:
        quiet = subprocess.DEVNULL
        return subprocess.call(
            command, shell=True, cwd=self.tree, env=os.environ | COMPILERS, stdout=quiet, stderr=quiet
        )

    def execute(self) -> tuple[int, bytes]:
        """A limit on CPU time keeps a busy machine from changing an outcome."""
        limits = f"ulimit -v 2000000; ulimit -f 200000; ulimit -S -t {self.limit}"
        first_failure = " --stop-on-failure" if self.job.run.startswith("ctest") else ""
        status = self.shell(f"{limits}; exec timeout 900 {self.job.run}{first_failure} > printed")
        with (self.tree / "printed").open("rb") as printed:
            return status, printed.read(1 << 20)

    def outcome(self, mutant: Mutant) -> str:
        file = self.tree / mutant["file"]
        text = file.read_bytes()
        file.write_bytes(text[: mutant["start"]] + mutant["replacement"].encode() + text[mutant["end"] :])
        failed = self.shell((self.job.rebuild or self.job.build) + self.settings)
        file.write_bytes(text)
        if failed:
            return "compile-error"
        status, printed = self.execute()
        if self.is_suite:
            return "killed" if status else "same"
        if status < 0 or 128 < status < 160:
            number = signal.Signals(abs(status) % 128)
            return "timeout" if number == signal.SIGXCPU else SIGNALS.get(number, "other-signal")
        if status:
            return "error-exit"
        return "same" if printed == self.right else "output-changed" if printed else "no-output"

    def expected(self, mutant: Mutant) -> str:
        """What errflow's outcome is in this peer's words. A runner does not tell how a test failed."""
        outcome: str = mutant["outcome"]
        return "same" if outcome in SAME else "killed" if self.is_suite and mutant["killed_by"] else outcome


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

    def campaign(self, job: Job, count: int, *options: str) -> Campaign:
        count = self.arguments.mutants or count
        return job.mutate(self.arguments.errflow, "--mutants", str(count), *ONE_JOB, *options)

    def compare(self, name: str, peer: ByHand, mutants: list[Mutant]) -> float:
        """Holds a sample of the outcomes against the peer's. Gives the seconds that it needs for each."""
        chosen = random.Random(1).sample(range(len(mutants)), min(self.arguments.sample, len(mutants)))
        # In the order of their files, so that restoring one seldom costs a compile.
        sample, start = [mutants[index] for index in sorted(chosen)], children_cpu()
        differing = [
            [name, f"{one['file']}:{one['line']}", f"`{one['replacement'].strip()}`", one["outcome"], outcome]
            for one in sample
            if (outcome := peer.outcome(one)) != peer.expected(one)
        ]
        agreeing = len(sample) - len(differing)
        self.disagreements += differing
        self.agreements.append([name, f"{agreeing} of {len(sample)}"])
        self.verdicts.append((f"{name}: at least 99% agree", agreeing >= 0.99 * len(sample)))
        return (children_cpu() - start) / max(len(sample), 1)

    def speed(self, name: str, peer: float, errflow: float, least: float | None = None) -> None:
        self.speeds.append([name, f"{peer:.1f} s", f"{errflow:.1f} s", f"{peer / errflow:.2f}"])
        if least:
            self.verdicts.append((f"{name}: at least {least:.3g} times as fast", peer / errflow >= least))

    def syntax(self, name: str) -> None:
        job = syntax_job(name, self.arguments.work)
        campaign = self.campaign(job, self.arguments.sample, "--no-explain")
        self.compare(name, ByHand(job), campaign.report["mutants"])

    def program(self, name: str) -> None:
        job = JOBS[name](self.arguments.work)
        quick, whole, peer = self.campaign(job, 2000, "--no-explain"), self.campaign(job, 2000), ByHand(job)
        reached = [
            mutant for mutant in quick.report["mutants"] if mutant["executions"] or mutant["killed_by"]
        ]
        each = self.compare(name, peer, reached)
        by_hand = peer.build_seconds + len(reached) * each
        self.speed(f"{name}, --no-explain", by_hand, quick.cpu, 25)
        self.speed(name, by_hand, whole.cpu)
        summary, growth = whole.report["summary"], whole.cpu / quick.cpu
        explained = 1 - summary["mechanisms"].get("unknown", 0) / summary["outcomes"]["masked"]
        self.verdicts += [
            (f"{name}: explaining takes {growth:.2f} times as long, of at most 2", growth <= 2),
            (f"{name}: errflow needs {whole.mebibytes:.0f} MiB, of at most 500", whole.mebibytes < 500),
            (
                f"{name}: {explained:.0%} of masked mutants have a mechanism, of at least 90%",
                explained >= 0.9,
            ),
        ]

    def suite(self, name: str) -> None:
        job = SUITES[name](self.arguments.work)
        campaign, peer = self.campaign(job, 1000, "--no-explain"), ByHand(job)
        mutants = campaign.report["mutants"]
        running = sum(mutant["outcome"] == "masked" or bool(mutant["killed_by"]) for mutant in mutants)
        if name in ("jansson", "snappy"):
            by_hand = peer.build_seconds + running * peer.run_seconds
            self.speed(f"{name}, --no-explain", by_hand, campaign.cpu, 8)
            self.speed(name, by_hand, self.campaign(job, 1000).cpu)
        if job.rebuild:
            self.compare(name, peer, mutants)

    def change(self, part: str) -> None:
        """The cache is what a campaign on the unchanged code has left."""
        name, file, start, *edits = CHANGES[part]
        job, errflow = SUITES[name](self.arguments.work), self.arguments.errflow
        clean = ByHand(job).build_seconds
        git = "git init -q && git add . && git -c user.name=a -c user.email=a@example.org commit -qm start"
        subprocess.run(git, shell=True, cwd=job.tree, check=True)
        before, found, rest = (job.tree / file).read_text().partition(start)
        for old, new in edits:
            rest = rest.replace(old, new, 1)
        with cold_cache() as cache, cold_cache() as copy:
            job.mutate(errflow, "--mutants", "10", "--no-explain", *ONE_JOB, cache=cache)
            (job.tree / file).write_text(before + found + rest)
            folder, saved = cache["XDG_CACHE_HOME"], copy["XDG_CACHE_HOME"]
            shutil.copytree(folder, saved, dirs_exist_ok=True)
            quick = job.mutate(errflow, "--diff", "HEAD", "--no-explain", *ONE_JOB, cache=cache)
            shutil.rmtree(folder)
            shutil.copytree(saved, folder)
            whole = job.mutate(errflow, "--diff", "HEAD", *ONE_JOB, cache=cache)
        cold = job.mutate(errflow, "--diff", "HEAD", "--no-explain", *ONE_JOB)
        outcomes = [[(one["id"], one["outcome"]) for one in each.report["mutants"]] for each in (quick, cold)]
        self.verdicts.append(
            (f"{part}: {len(outcomes[0])} outcomes as from cold", outcomes[0] == outcomes[1])
        )
        self.speed(f"{part}, --no-explain", clean, quick.cpu, 1 / 0.6)
        self.speed(part, clean, whole.cpu, 1 / 0.6)


def benchmark() -> bool:
    parts = {
        **dict.fromkeys(("libgsm", "lua"), Results.program),
        **dict.fromkeys(SUITES, Results.suite),
        **dict.fromkeys(CHANGES, Results.change),
        **dict.fromkeys(SYNTAX, Results.syntax),
    }
    options = parser(__doc__)
    options.add_argument("--parts", nargs="+", choices=parts, default=list(parts))
    options.add_argument("--mutants", type=int, help="default: 2000 for a program, 1000 for a suite")
    options.add_argument("--sample", type=int, default=300, help="mutants that are edited by hand")
    work = str(HERE.parent / "target/studies")
    options.add_argument("--work", type=lambda text: Path(text).resolve(), default=work, help="for sources")
    results = Results(options.parse_args())
    for name in results.arguments.parts:
        parts[name](results, name)
    for heading, columns, rows in [
        (f"CPU time on {processor()}", ["Program", "Peer", "errflow", "Speed-up"], results.speeds),
        ("Agreement", ["Program", "Agree"], results.agreements),
        ("Disagreements", ["Program", "Place", "Replacement", "errflow", "By hand"], results.disagreements),
    ]:
        if rows:
            table(heading, columns, rows)
    return all([target(*verdict) for verdict in results.verdicts])


if __name__ == "__main__":
    run(benchmark)
