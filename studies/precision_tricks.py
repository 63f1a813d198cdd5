#!/usr/bin/env python3
"""Repeats the study of Wang et al. (FSE 2016) on musl, glibc and GSL, and prints it as Markdown.

Exits with 1 if a target is missed.
"""

import argparse
import subprocess
import sys
from pathlib import Path

import debian_source
from tricks import accuracy, detection, gsl
from tricks.lab import Lab

PARTS = {
    "accuracy": accuracy.study,
    "detection": detection.study,
    "false-alarms": gsl.false_alarms,
    "search": gsl.search,
}


def main() -> int:
    target = Path(__file__).resolve().parent.parent / "target"
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--errflow", type=Path, default=target / "release/errflow", metavar="PATH")
    parser.add_argument("--work", type=Path, default=target / "studies", help="the folder for sources")
    parser.add_argument("--parts", nargs="+", choices=PARTS, default=list(PARTS))
    arguments = parser.parse_args()
    if not arguments.errflow.is_file():
        parser.error(f"{arguments.errflow} is missing; run `cargo build --release`, or give --errflow")
    lab = Lab(arguments.errflow.resolve(), arguments.work.resolve())
    met = [PARTS[name](lab) for name in arguments.parts]
    return 0 if all(met) else 1


if __name__ == "__main__":
    try:
        sys.exit(main())
    except (OSError, subprocess.CalledProcessError, debian_source.SourceError) as error:
        sys.exit(str(error))
