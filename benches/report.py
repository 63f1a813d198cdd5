#!/usr/bin/env python3
"""Times the HTML report of 100,000 mutants: writing it, and opening it in Chromium.

The mutants are those of a real campaign, repeated over many copies of its file. The peers are
Python reading the same stored results, and Chromium opening the report of that one campaign.
"""

import json
import shutil
import subprocess
import tempfile
import time
from collections.abc import Sequence
from pathlib import Path

from measuring import HERE, parser, processor, run, table, target

MUTANTS = 100_000
MOST_TO_WRITE = 5.0
MOST_TO_OPEN = 2.0
VIEWS = ["overview", "source", "mutate", "mutate?q=rounding"]


def seconds(command: Sequence[str | Path], output: Path, repeats: int) -> float:
    """The least wall-clock time."""

    def once() -> float:
        with output.open("wb") as file:
            began = time.perf_counter()
            subprocess.run(command, stdout=file, stderr=subprocess.DEVNULL, check=True)
            return time.perf_counter() - began

    return min(once() for _ in range(repeats))


def multiply(stored: Path) -> None:
    """Turns a campaign of one file into one of MUTANTS mutants, of which no two say the same."""
    results, sources = stored / "worker-0.jsonl", stored / "sources.json"
    mutants = [json.loads(line) for line in results.read_text().splitlines()]
    (lines,) = json.loads(sources.read_text()).values()
    with results.open("w") as file:
        for number in range(MUTANTS):
            copy, index = divmod(number, len(mutants))
            name = f"part{copy}/gauge.c"
            own = mutants[index] | {"id": f"{number:012x}", "file": name}
            own["executions"] *= number + 1
            if "masked_by" in own:
                own["masked_by"] = own["masked_by"] | {"file": name}
            print(json.dumps(own), file=file)
    copies = range(MUTANTS // len(mutants) + 1)
    sources.write_text(json.dumps({f"part{copy}/gauge.c": lines for copy in copies}))


def opening(page: Path, view: str, repeats: int) -> float:
    """From starting Chromium until it has drawn the page and saved a picture of it."""
    flags = ["--headless", "--no-sandbox", "--disable-gpu", "--disable-background-networking"]
    flags += [f"--user-data-dir={page.parent / 'profile'}", f"--screenshot={page.parent / 'shot.png'}"]
    return seconds(["chromium", *flags, f"{page.as_uri()}#{view}"], page.parent / "log", repeats)


def main() -> bool:
    options = parser(__doc__).parse_args()
    with tempfile.TemporaryDirectory() as name:
        folder, repeats = Path(name), options.repeats
        small, large, page = folder / "small", folder / "large", folder / "large.html"
        campaign = [options.errflow, "mutate", "-C", HERE.parent / "examples/gauge", "--out", small]
        subprocess.run([*campaign, "--mutants", "500"], stdout=subprocess.DEVNULL, check=True)
        shutil.copytree(small, large)
        multiply(large / "mutate")

        writing = seconds([options.errflow, "report", large, "--format", "html"], page, repeats)
        script = "import json, sys; [json.loads(line) for line in open(sys.argv[1])]"
        reading = seconds(["python3", "-c", script, large / "mutate/worker-0.jsonl"], folder / "log", repeats)
        times = {f"Writing {page.stat().st_size / 2**20:.0f} MiB": (writing, reading)}
        for view in VIEWS:
            peer = opening(small / "errflow-report.html", view, repeats)
            times[f"Opening `#{view}`"] = (opening(page, view, repeats), peer)

    print(processor())
    rows = [
        [step, f"{own:.2f} s", f"{peer:.2f} s", f"{own / peer:.1f}"] for step, (own, peer) in times.items()
    ]
    table("The HTML report", ["Step", "100,000 mutants", "Peer", "Ratio"], rows)
    slowest = max(own for own, _ in list(times.values())[1:])
    is_written = target(f"Written in under {MOST_TO_WRITE:.0f} s", writing < MOST_TO_WRITE)
    return target(f"Opened in under {MOST_TO_OPEN:.0f} s", slowest < MOST_TO_OPEN) and is_written


if __name__ == "__main__":
    run(main)
