#!/usr/bin/env python3
"""Times what the sandbox costs in a large folder, and what the cache saves on LAME 3.100.

Prints Markdown, and exits with 1 if a target is missed.
"""

import re
import shutil
import subprocess
import tempfile
import time
from pathlib import Path

from measuring import HERE, parser, processor, run, table, target

# isort: split
import debian_source
from cold_cache import cold_cache
from media_samples import write_music

FEW, MANY = 50, 50_000
MOST_TO_START = 2
SUBJECTS = {
    "A source file": ["roots.c"],
    "`--build`": ["--build", "cc roots.c -lm", "--run", "./a.out"],
}


def analyse(command: list[str | Path], tree: Path, environment: dict[str, str]) -> tuple[float, str]:
    """The seconds by the clock, and what `--verbose` said."""
    start = time.monotonic()
    words = [*command, "--verbose", "--out", tree.with_name("out")]
    done = subprocess.run(words, cwd=tree, env=environment, capture_output=True, text=True, check=False)
    if done.returncode > 1:
        raise subprocess.CalledProcessError(done.returncode, words)
    return time.monotonic() - start, done.stderr


def starting(errflow: Path, work: Path, repeats: int) -> bool:
    for count in (FEW, MANY):
        for index in range(count):
            file = work / f"{count}/data/{index // 500}/{index}.txt"
            file.parent.mkdir(parents=True, exist_ok=True)
            file.write_text(f"{index}\n")
        shutil.copy(HERE.parent / "examples/roots.c", work / str(count))

    def seconds(subject: list[str], count: int) -> float:
        with cold_cache() as environment:
            return analyse([errflow, "float", *subject], work / str(count), environment)[0]

    rows, ratios = [], []
    for title, subject in SUBJECTS.items():
        pairs = [(seconds(subject, FEW), seconds(subject, MANY)) for _ in range(repeats)]
        few, many = (min(times) for times in zip(*pairs, strict=True))
        ratios.append(many / few)
        rows.append([title, f"{few:.2f} s", f"{many:.2f} s", f"{many / few:.2f}"])
    header = ["Subject", f"{FEW} files", f"{MANY:,} files", "Ratio"]
    table(f"`errflow float` on {processor()}", header, rows)
    return target(f"At most {MOST_TO_START} times as long", max(ratios) <= MOST_TO_START)


def caching(errflow: Path, work: Path) -> bool:
    tree = work / "lame"
    debian_source.unpack("lame", "3.100", HERE.parent / "target/studies/downloads", tree)
    write_music(tree / "in.wav", 1)
    build, encode = "./configure --disable-shared && make", "frontend/lame --quiet in.wav out.mp3"
    command: list[str | Path] = [errflow, "float", "--build", build, "--run", encode]
    with cold_cache() as environment:
        runs = [analyse(command, tree, environment) for _ in range(2)]
    counts = [sum(map(int, re.findall(r"the build compiled (\d+) of", said))) for _, said in runs]
    rows = [
        [title, f"{seconds:.1f} s", count]
        for title, (seconds, _), count in zip(("First", "Second"), runs, counts, strict=True)
    ]
    table("`errflow float` on LAME", ["Run", "Time", "Sources compiled"], rows)
    return target("The second run compiles no source", counts[0] > 0 and counts[1] == 0)


def benchmark() -> bool:
    arguments = parser(__doc__).parse_args()
    with tempfile.TemporaryDirectory(prefix="errflow-bench-") as name:
        errflow, work = arguments.errflow, Path(name)
        return all([starting(errflow, work, arguments.repeats), caching(errflow, work)])


if __name__ == "__main__":
    run(benchmark)
