"""The options and the exit status that every study has."""

import argparse
import subprocess
import sys
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import NoReturn, TypeVar

import debian_source

Setting = TypeVar("Setting")


def run(
    description: str | None,
    parts: Mapping[str, Callable[[Setting], bool]],
    prepare: Callable[[Path, Path], Setting],
    *,
    noun: str,
    work_help: str,
) -> NoReturn:
    """Runs the parts chosen with `--NOUN` on `prepare(errflow, work)`, and exits with 1 if one fails."""
    target = Path(__file__).resolve().parent.parent / "target"
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("--errflow", type=Path, default=target / "release/errflow", metavar="PATH")
    parser.add_argument("--work", type=Path, default=target / "studies", help=work_help)
    parser.add_argument(f"--{noun}", nargs="+", choices=parts, default=list(parts))
    arguments = parser.parse_args()
    try:
        if not arguments.errflow.is_file():
            parser.error(f"{arguments.errflow} is missing; run `cargo build --release`, or give --errflow")
        setting = prepare(arguments.errflow.resolve(), arguments.work.resolve())
        passed = [parts[name](setting) for name in getattr(arguments, noun)]
    except (OSError, subprocess.CalledProcessError, debian_source.SourceError) as error:
        sys.exit(str(error))
    sys.exit(0 if all(passed) else 1)
