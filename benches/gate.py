#!/usr/bin/env python3
"""Tries `errflow bench --against HEAD --fail-slower 10` beside a busy core, on changes of known cost.

Prints Markdown, and exits with 1 if a change that adds work passes, or one that adds none fails.
"""

import json
import subprocess
import sys
import tempfile
import time
from dataclasses import dataclass
from pathlib import Path
from statistics import median

import measuring
from measuring import table, target

LIMIT = 10
ADDED = 20

# Each is the work of one step, on `state` and `cells`.
KERNELS = {
    "arithmetic": "for (int i = 0; i < 200000; i++) state = mix(state);",
    "memory": "for (int i = 0; i < 40000; i++) state = mix(state + cells[state % CELLS]++);",
    "branches": """for (int i = 0; i < 2000; i++) cells[i] = state = mix(state);
    qsort(cells, 2000, sizeof *cells, order);
    state += cells[9];""",
}

# The extra steps change `spare`, which is not printed, so that both versions have one output.
PROGRAM = """#include <stdio.h>
#include <stdlib.h>
#define CELLS (1 << 15)
static unsigned long cells[CELLS];
volatile unsigned long spare = %(edit)d;
static unsigned long mix(unsigned long x) { return (x ^ x >> 29) * 0x9e3779b97f4a7c15 + 1; }
int order(const void *a, const void *b) {
    unsigned long x = *(const unsigned long *)a, y = *(const unsigned long *)b;
    return (x > y) - (x < y);
}
__attribute__((noinline)) static unsigned long step(unsigned long state) {
    %(kernel)s
    return state;
}
int main(void) {
    unsigned long state = 1;
    for (int i = 0; i < 100; i++) state = step(state);
    printf("%%lu\\n", state);
    for (int i = 0; i < %(extra)d; i++) spare = step(spare);
    return 0;
}
"""

# It uses both the core and the caches that it shares.
LOAD = "data = bytearray(8 << 20)\nwhile True: data.reverse(); sum(range(100000))"


@dataclass(frozen=True)
class Trial:
    """What one run of the gate said, and what it took."""

    failed: bool
    percent: float
    runs: int
    seconds: float


def attempt(errflow: Path, folder: Path, number: int, extra: int) -> Trial:
    """Commits one kernel, edits it, and asks the gate."""
    kernel = list(KERNELS.values())[number % len(KERNELS)]
    source = folder / "main.c"
    source.write_text(PROGRAM % {"kernel": kernel, "extra": 0, "edit": 1})
    git = ["git", "-c", "user.name=bench", "-c", "user.email=bench@example.org", "-c", "commit.gpgSign=false"]
    for command in (["init", "-q"], ["add", "main.c"], ["commit", "-qm", "Before", "--allow-empty"]):
        subprocess.run([*git, *command], cwd=folder, check=True)
    source.write_text(PROGRAM % {"kernel": kernel, "extra": extra, "edit": 2 + number})
    gate = ["--against", "HEAD", "--fail-slower", str(LIMIT), "--seed", str(number)]
    started = time.monotonic()
    words = [str(errflow), "bench", "main.c", *gate, "--no-diagnostics", "--json"]
    done = subprocess.run(words, cwd=folder, capture_output=True, text=True, check=False)
    if done.returncode > 1 or json.loads(done.stdout)["summary"]["wrong"]:
        sys.exit(done.stderr)
    result = json.loads(done.stdout)["results"][1]
    percent = 100 * (result["change"]["ratio"] - 1)
    return Trial(done.returncode == 1, percent, result["runs"], time.monotonic() - started)


def row(change: str, trials: list[Trial]) -> list[str]:
    percents = sorted(trial.percent for trial in trials)
    return [
        change,
        f"{sum(trial.failed for trial in trials)} of {len(trials)}",
        f"{percents[0]:+.1f}% to {percents[-1]:+.1f}%",
        f"{median(trial.runs for trial in trials):g}, at most {max(trial.runs for trial in trials)}",
        f"{median(trial.seconds for trial in trials):.1f} s",
    ]


def main() -> bool:
    parser = measuring.parser(__doc__)
    parser.set_defaults(repeats=20)
    arguments = parser.parse_args()
    trials: dict[int, list[Trial]] = {ADDED: [], 0: []}
    with (
        tempfile.TemporaryDirectory(prefix="errflow-bench-") as name,
        subprocess.Popen([sys.executable, "-c", LOAD]) as load,
    ):
        try:
            for number in range(arguments.repeats):
                for extra, done in trials.items():
                    done.append(attempt(arguments.errflow, Path(name), number, extra))
        finally:
            load.kill()

    print(f"{measuring.processor()}; one core is kept busy; kernels: {', '.join(KERNELS)}.")
    rows = [row(f"{ADDED}% more work", trials[ADDED]), row("No more work", trials[0])]
    table(f"The gate at {LIMIT}%", ["Change", "Failed", "Measured", "Runs of each", "Time"], rows)
    return all(
        [
            target("Fails every change that adds work", all(trial.failed for trial in trials[ADDED])),
            target("Passes every change that adds none", not any(trial.failed for trial in trials[0])),
        ]
    )


if __name__ == "__main__":
    measuring.run(main)
