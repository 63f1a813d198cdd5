#!/usr/bin/env python3
"""Runs `float`, `approx`, `matrix` and `mutate` on Debian's source packages, and checks that each tree stays.

Prints Markdown, and exits with 1 if an analysis fails or a tree changes.
"""

import hashlib
import os
import subprocess
import time
from functools import partial
from pathlib import Path

import command_line
import debian_source
import mutation_jobs
from media_samples import write_music
from mutation_jobs import Job


def checksum(tree: Path) -> str:
    """Of every name, mode, time and content. No program can put the time of a change back."""
    digest = hashlib.sha256()
    for path in [tree, *sorted(tree.rglob("*"))]:
        status = path.lstat()
        digest.update(os.fsencode(f"{path} {status.st_mode} {status.st_mtime_ns} {status.st_ctime_ns}\n"))
        digest.update(path.read_bytes() if path.is_file() else b"")
    return digest.hexdigest()


def lame(work: Path) -> Job:
    tree = work / "untouched-lame"
    debian_source.unpack("lame", "3.100", work / "downloads", tree)
    write_music(tree / "in.wav", 1)
    return Job(tree, "./configure --disable-shared && make", "frontend/lame --quiet in.wav -")


def lua(work: Path) -> Job:
    tree = mutation_jobs.unpack(work, "lua5.4", "5.4.4")
    (tree / "sum.lua").write_text("local s = 0\nfor i = 1, 9 do s = s + math.sqrt(i) / 3 end\nprint(s)\n")
    return Job(tree, "make linux", "src/lua sum.lua")


RUNS = {
    "float": (lame, []),
    "approx": (lua, []),
    "matrix": (mutation_jobs.libgsm, ["--target", "native,sparc64", "--compiler", "gcc", "--opt", "0,2"]),
    "mutate": (mutation_jobs.libgsm, ["--mutants", "200"]),
}


def study(analysis: str, paths: tuple[Path, Path]) -> bool:
    (errflow, work), (prepare, options) = paths, RUNS[analysis]
    job = prepare(work)
    before, start = checksum(job.tree), time.monotonic()
    subject = ["-C", str(job.tree), "--build", job.build, "--run", job.run]
    command = [str(errflow), analysis, *subject, *options, "--out", str(work / "untouched-out")]
    done = subprocess.run(command, stdout=subprocess.PIPE, text=True, check=False)
    seconds, is_same = time.monotonic() - start, checksum(job.tree) == before
    summaries = [line for line in done.stdout.splitlines() if line.startswith(f"{analysis}: ")]
    summary = summaries[-1] if summaries else f"{analysis} exited with {done.returncode}"
    state = "is unchanged" if is_same else "**has changed**"
    print(f"- {summary}. It took {seconds:.0f} s, and `{job.tree.name}` {state}.", flush=True)
    return is_same and done.returncode <= 1


if __name__ == "__main__":
    command_line.run(
        __doc__,
        {analysis: partial(study, analysis) for analysis in RUNS},
        lambda errflow, work: (errflow, work),
        noun="analyses",
        work_help="the folder for sources and results",
    )
