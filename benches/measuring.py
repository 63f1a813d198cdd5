"""What the benchmarks share: measuring a command, the command line, and the studies' tables."""

import argparse
import platform
import subprocess
import sys
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import NoReturn

HERE = Path(__file__).resolve().parent
sys.path.append(str(HERE.parent / "studies"))

from markdown_report import table, target  # noqa: E402

__all__ = ["CLANG", "HERE", "Cost", "Meter", "parser", "processor", "run", "table", "target"]

CLANG = "clang-22"


@dataclass(frozen=True)
class Cost:
    """User and system time, peak resident memory, and time by the clock."""

    seconds: float
    mebibytes: float
    elapsed: float

    @staticmethod
    def of(runs: Sequence["Cost"]) -> "Cost":
        """The least times and the greatest memory."""
        return Cost(
            min(run.seconds for run in runs),
            max(run.mebibytes for run in runs),
            min(run.elapsed for run in runs),
        )


class Meter:
    """Runs commands in one folder, and says what they cost."""

    def __init__(self, folder: Path, environment: Mapping[str, str] | None = None) -> None:
        self.folder = folder
        self.environment = environment
        self.call([CLANG, "-O2", HERE / "measure.c", "-o", "measure"])

    def call(self, command: Sequence[str | Path]) -> bytes:
        return subprocess.check_output(command, cwd=self.folder, env=self.environment)

    def measure(self, command: Sequence[str | Path]) -> tuple[Cost, bytes]:
        """Also gives what the command printed."""
        printed = self.call(["./measure", "cost", *command])
        seconds, kibibytes, elapsed = map(float, (self.folder / "cost").read_text().split())
        return Cost(seconds, kibibytes / 1024, elapsed), printed


def processor() -> str:
    lines = Path("/proc/cpuinfo").read_text().splitlines()
    names = (line.partition(":")[2].strip() for line in lines if line.startswith("model name"))
    return next(names, platform.machine())


def parser(description: str | None) -> argparse.ArgumentParser:
    """With the options that every benchmark has."""

    def program(text: str) -> Path:
        if not Path(text).is_file():
            raise argparse.ArgumentTypeError(f"{text} is missing; run `cargo build --release`")
        return Path(text).resolve()

    def count(text: str) -> int:
        if int(text) < 1:
            raise argparse.ArgumentTypeError("must be at least 1")
        return int(text)

    options = argparse.ArgumentParser(description=description)
    built = str(HERE.parent / "target/release/errflow")
    options.add_argument("--errflow", type=program, default=built, metavar="PATH")
    options.add_argument("--repeats", type=count, default=3, help="runs of each (default: %(default)s)")
    return options


def run(benchmark: Callable[[], bool]) -> NoReturn:
    """Exits with 1 if the benchmark misses a target."""
    try:
        sys.exit(0 if benchmark() else 1)
    except (OSError, subprocess.CalledProcessError) as error:
        sys.exit(f"{error}\n`scripts/setup --tests` installs what the benchmark needs.")
