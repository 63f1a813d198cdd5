#!/usr/bin/env python3
"""Runs `errflow float` on LAME 3.100 and GSL 2.7.1, each through its own `configure && make`.

Prints Markdown, and exits with 1 if LAME's output changes or GSL's tests fail.
"""

import json
import os
import re
import subprocess
import sys
import time
from collections import Counter
from dataclasses import dataclass
from pathlib import Path

import command_line
import debian_source
from media_samples import write_music

HERE = Path(__file__).resolve().parent
MAKE = f"make -j{len(os.sched_getaffinity(0))}"
# What the tests of GSL's special functions are linked with.
GSL_FOLDERS = (
    "gsl utils sys test err complex cheb block vector matrix permutation sort ieee-utils cblas blas linalg"
    " eigen poly specfunc"
)
KINDS = ("output", "branch", "conversion", "nan")


@dataclass(frozen=True)
class Study:
    errflow: Path
    work: Path

    def unpack(self, package: str, version: str, name: str) -> Path:
        tree = self.work / name
        debian_source.unpack(package, version, self.work / "downloads", tree)
        return tree

    def analyse(self, tree: Path, build: str, run: str, *options: str) -> Path:
        """Analyses a tree, prints a summary, and gives the folder with the program's outputs."""
        out, saved = self.work / f"{tree.name}-out", self.work / f"{tree.name}.json"
        subject = ["-C", str(tree), "--build", build, "--run", run, *options]
        start = time.monotonic()
        with saved.open("wb") as file:
            status = subprocess.call([self.errflow, "float", "--json", "--out", out, *subject], stdout=file)
        if status not in (0, 1):
            sys.exit(f"errflow exited with {status} on {tree.name}; what it found until then is in {saved}")
        print(
            f"Built and analysed in {time.monotonic() - start:.0f} s. For details: `errflow report {out}`\n"
        )
        print_summary(saved)
        return out / "float/outputs/default"


def print_summary(saved: Path) -> None:
    report = json.loads(saved.read_text())
    findings, notes = (Counter(entry["kind"] for entry in report[name]) for name in ("findings", "notes"))
    print("| Kind | Sites with findings | Sites with notes |\n|---|---:|---:|")
    for kind in KINDS:
        print(f"| {kind} | {findings[kind]} | {notes[kind]} |")
    print()
    for finding in report["findings"]:
        effect = finding["effect"]["description"] if finding["effect"] else finding["message"]
        print(f"- {finding['file']}:{finding['line']}: {effect}")
    for notice in report["summary"].get("notices", []):
        print(f"- Notice: {notice}")


def lame(study: Study) -> bool:
    """Whether LAME encodes to the same bytes under errflow as in a plain, strict build."""
    print("## LAME 3.100\n", flush=True)
    build, run = f"./configure --disable-shared && {MAKE}", "frontend/lame in.wav out.mp3"
    plain, tree = (study.unpack("lame", "3.100", name) for name in ("lame-plain", "lame"))
    for folder in (plain, tree):
        write_music(folder / "in.wav", 10)

    # configure cannot take a compiler whose path has spaces, so it is found on PATH.
    environment = os.environ | {"CC": "strict-clang", "PATH": f"{HERE}:{os.environ['PATH']}"}
    log = study.work / "lame-plain.log"
    start = time.monotonic()
    with log.open("wb") as file:
        if subprocess.call(
            f"{build} && {run}", shell=True, cwd=plain, env=environment, stdout=file, stderr=file
        ):
            sys.exit(f"the plain build of LAME failed; see {log}")
    print(f"The plain build and run took {time.monotonic() - start:.0f} s.", flush=True)

    outputs = study.analyse(tree, build, run, "--output", "out.mp3")
    expected = (plain / "out.mp3").read_bytes()
    same = (outputs / "files/out.mp3").read_bytes() == expected
    verb = "equals" if same else "**differs from**"
    print(f"- The MP3 file {verb} the plain build's {len(expected)} bytes.\n")
    return same


def gsl(study: Study) -> bool:
    """Whether GSL's special-function tests pass under errflow."""
    print("## GSL 2.7.1\n", flush=True)
    tree = study.unpack("gsl", "2.7.1", "gsl")
    # Debian's tarball lacks the manual, which the makefiles still want.
    (tree / "doc/Makefile.in").write_text("all:\n")
    libraries = " && ".join(f"{MAKE} -C {folder}" for folder in GSL_FOLDERS.split())
    build = f"./configure --disable-shared && {libraries} && {MAKE} -C specfunc test"
    outputs = study.analyse(tree, build, "specfunc/test", "--timeout", "3600")
    completed = re.search(r"Completed \[(\d+)/\1\]", (outputs / "stdout").read_text())
    print(f"- All {completed[1]} special-function tests pass.\n" if completed else "- The tests **fail**.\n")
    return completed is not None


if __name__ == "__main__":
    programs = {"lame": lame, "gsl": gsl}
    command_line.run(
        __doc__, programs, Study, noun="programs", work_help="the folder for sources and results"
    )
