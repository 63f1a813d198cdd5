#!/usr/bin/env python3
"""Times `errflow matrix` beside the same compiles and runs made by a bare loop.

Prints Markdown, and exits with 1 if a matrix takes more than 1.2 times their time divided by the cores.
"""

import json
import os
import subprocess
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from measuring import CLANG, HERE, parser, processor, run, table, target

# isort: split
from cold_cache import cold_cache

PROGRAM = HERE.parent / "tests/fixtures/matrix/truth/record_digest.c"
TARGETS = {"native": "", "i686": "i386", "powerpc": "ppc", "sparc64": "sparc64", "aarch64": "aarch64"}
LEVELS = ("0", "1", "2", "3", "s")
CORES = len(os.sched_getaffinity(0))
LIMIT = 1.2


def bare_cell(folder: Path, sources: list[Path], name: str, compiler: str, level: str) -> float:
    """The seconds that one cell's compile and run take, as a shell loop would make them."""
    triple, emulator = f"{name}-linux-gnu", TARGETS[name]
    if compiler == "gcc":
        command = [f"{triple}-gcc" if emulator else "gcc"]
    else:
        command = [CLANG, *([f"--target={triple}"] if emulator else [])]
    program, start = folder / f"{name}-{compiler}-{level}", time.monotonic()
    flags = [f"-O{level}", "-w", *(["-static"] if emulator else []), "-lm"]
    subprocess.run([*command, *sources, *flags, "-o", program], check=True, stderr=subprocess.DEVNULL)
    subprocess.run(
        [*([f"qemu-{emulator}"] if emulator else []), program], check=True, stdout=subprocess.DEVNULL
    )
    return time.monotonic() - start


def bare(folder: Path, sources: list[Path]) -> float:
    """All cells' seconds divided by the cores, with every core busy as it is under errflow."""
    cells = [(name, compiler, level) for name in TARGETS for compiler in ("gcc", "clang") for level in LEVELS]
    with ThreadPoolExecutor(CORES) as pool:
        return sum(pool.map(lambda cell: bare_cell(folder, sources, *cell), cells)) / CORES


def matrix(errflow: Path, folder: Path, sources: list[Path]) -> float:
    cells = ["--target", ",".join(TARGETS), "--opt", ",".join(LEVELS), "--no-causes"]
    with cold_cache() as environment:
        command: list[str | Path] = [errflow, "matrix", "--json", *sources, *cells]
        start = time.monotonic()
        done = subprocess.run(command, cwd=folder, env=environment, stdout=subprocess.PIPE, check=False)
        seconds, summary = time.monotonic() - start, json.loads(done.stdout)["summary"]
    if done.returncode > 1 or summary["failed"]:
        raise subprocess.CalledProcessError(done.returncode, done.args)
    return seconds


def benchmark() -> bool:
    arguments = parser(__doc__).parse_args()
    filler = "".join(
        f"unsigned mix{n}(unsigned x) {{ for (int i = 0; i < {n + 3}; i++) "
        f"x = x * {2 * n + 1}u ^ x >> {n % 13 + 1}; return x; }}\n"
        for n in range(100)
    )
    rows, ratios = [], []
    with tempfile.TemporaryDirectory() as name:
        subject, work = Path(name, "subject"), Path(name, "work")
        subject.mkdir()
        work.mkdir()
        (subject / "filler.c").write_text(filler)
        for title, sources in (
            ("One small file", [PROGRAM]),
            ("With 100 more functions", [PROGRAM, subject / "filler.c"]),
        ):
            pairs = [
                (bare(work, sources), matrix(arguments.errflow, subject, sources))
                for _ in range(arguments.repeats)
            ]
            floor, own = (min(times) for times in zip(*pairs, strict=True))
            ratios.append(own / floor)
            rows.append([title, f"{floor:.2f} s", f"{own:.2f} s", f"{own / floor:.2f}"])
    count = len(TARGETS) * 2 * len(LEVELS)
    table(f"{count} cells on {CORES} cores of {processor()}", ["Program", "Bare", "errflow", "Ratio"], rows)
    return target(f"At most {LIMIT} times the compiles and runs divided by the cores", max(ratios) <= LIMIT)


if __name__ == "__main__":
    run(benchmark)
