"""Builds libraries with `errflow cc`, once for each way to treat tricks, and samples their functions."""

import csv
import json
import os
import subprocess
import sys
import tempfile
from collections.abc import Callable, Iterable, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any, TypeVar

from . import libraries
from .libraries import Library

T = TypeVar("T")
R = TypeVar("R")
Report = dict[str, Any]
# A file's base name, and a line.
Line = tuple[str, int]


def in_parallel(job: Callable[[T], R], items: Iterable[T]) -> list[R]:
    with ThreadPoolExecutor(len(os.sched_getaffinity(0))) as pool:
        return list(pool.map(job, items))


def line_of(entry: Report) -> Line:
    return Path(entry["file"]).name, entry["line"]


@dataclass(frozen=True)
class Label:
    file: str
    lines: range
    pattern: str
    reached: bool

    def covers(self, line: Line) -> bool:
        return line[0] == self.file and line[1] in self.lines


def labels(library: Library) -> list[Label]:
    with (Path(__file__).parent / "labels.csv").open(newline="") as file:
        rows = [row for row in csv.DictReader(file) if row["library"] == library.name]
    return [
        Label(
            row["file"],
            range(int(row["first_line"]), int(row["last_line"]) + 1),
            row["pattern"],
            row["reached"] == "1",
        )
        for row in rows
    ]


class Lab:
    def __init__(self, errflow: Path, work: Path) -> None:
        self.errflow, self.work = errflow, work
        self.archives: dict[tuple[str, str], Path] = {}

    @cached_property
    def musl(self) -> Library:
        return libraries.musl(self.work)

    @cached_property
    def glibc(self) -> Library:
        return libraries.glibc(self.work)

    def build(self, library: Library, *modes: str) -> None:
        for mode in modes:
            if (library.name, mode) not in self.archives:
                self.archives[library.name, mode] = self.archive(library, mode)

    def archive(self, library: Library, mode: str) -> Path:
        print(f"building {library.name} with --tricks {mode}", file=sys.stderr)
        archive = self.work / f"{library.name}-{mode}.a"
        archive.unlink(missing_ok=True)
        command = [str(self.errflow), "cc", "-O2", "-ffunction-sections", "-c", *library.cflags]
        environment = os.environ | {"ERRFLOW_TRICKS": mode}
        with tempfile.TemporaryDirectory() as folder:
            jobs = [
                [*command, str(source), "-o", f"{index}.o"] for index, source in enumerate(library.sources)
            ]
            in_parallel(lambda job: subprocess.check_call(job, cwd=folder, env=environment), jobs)
            subprocess.check_call(["ar", "crs", archive, *sorted(Path(folder).iterdir())])
        return archive

    def sample(
        self, linked: Sequence[Library], mode: str, symbol: str, ranges: Sequence[str], *options: str
    ) -> Report:
        """Runs `errflow float --function` on libraries that are built already. The first has the function."""
        files = [linked[0].header, *(self.archives[library.name, mode] for library in linked)]
        with tempfile.TemporaryDirectory() as folder:
            command: list[str | Path] = [
                self.errflow,
                "float",
                "--json",
                "--no-trace",
                "--tricks",
                mode,
                *files,
            ]
            command += ["--function", symbol, *(f"--range={each}" for each in ranges), *options]
            done = subprocess.run(command, cwd=folder, stdout=subprocess.PIPE, check=False)
        if done.returncode not in (0, 1):
            raise subprocess.CalledProcessError(done.returncode, command)
        report: Report = json.loads(done.stdout)
        return report
