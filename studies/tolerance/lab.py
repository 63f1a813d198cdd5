"""Runs `errflow approx`, and scores its verdicts against labels."""

import csv
import json
import subprocess
import time
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

REPOSITORY = Path(__file__).resolve().parents[2]
FIXTURES = REPOSITORY / "tests/fixtures/approx"

Report = dict[str, Any]
# By `function:name`, whether it is approximable.
Labels = Mapping[str, bool]


@dataclass(frozen=True)
class Lab:
    errflow: Path
    work: Path

    @property
    def out(self) -> Path:
        return self.work / "approx-out"

    def approx(self, source: Path, *options: str) -> tuple[Report, float]:
        """The report, and the seconds that it took."""
        self.work.mkdir(parents=True, exist_ok=True)
        command: list[str | Path] = [self.errflow, "approx", "--json", "--out", self.out, "-C", source.parent]
        start = time.monotonic()
        printed = subprocess.check_output([*command, source.name, *options])
        return json.loads(printed), time.monotonic() - start


@dataclass(frozen=True)
class Score:
    accuracy: float
    precision: float
    recall: float

    @staticmethod
    def of(pairs: Iterable[tuple[bool, bool]]) -> "Score":
        """Each pair is a verdict and a label."""
        both = list(pairs)
        hits = both.count((True, True))
        claimed, wanted = (max(1, sum(pair[side] for pair in both)) for side in (0, 1))
        return Score((hits + both.count((False, False))) / len(both), hits / claimed, hits / wanted)

    def cells(self) -> list[str]:
        return [f"{share:.1%}" for share in (self.accuracy, self.precision, self.recall)]

    def meets_the_targets(self) -> bool:
        return self.accuracy >= 0.96 and self.precision >= 0.99 and self.recall >= 0.92


def full_name(variable: Report) -> str:
    return ":".join(part for part in (variable["function"], variable["name"]) if part)


def read_labels(folder: Path) -> dict[str, dict[str, bool]]:
    """By file."""
    labels: dict[str, dict[str, bool]] = {}
    for row in csv.DictReader((folder / "labels.csv").read_text().splitlines()):
        labels.setdefault(row["file"], {})[f"{row['function']}:{row['variable']}"] = (
            row["label"] == "approximable"
        )
    return labels


def pair_up(
    variables: Iterable[Report], labels: Labels, column: str = "verdict"
) -> dict[str, tuple[bool, bool]]:
    """For each labelled variable among these, its verdict and its label."""
    named = ((full_name(variable), variable[column] == "approximable") for variable in variables)
    return {name: (verdict, labels[name]) for name, verdict in named if name in labels}
