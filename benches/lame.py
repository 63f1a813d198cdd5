#!/usr/bin/env python3
"""Times the build of LAME 3.100, one encoding and all of `errflow float`, beside plain clang.

Prints Markdown, and exits with 1 if a target is missed.
"""

import os
import shlex
import sys
import tempfile
from pathlib import Path

from measuring import HERE, Cost, Meter, parser, processor, run, table, target

# isort: split
import debian_source
from media_samples import write_music

SECONDS = 60
MOST_TO_BUILD = 2.5
MOST_TO_RUN = 4.0
MOST_IN_ALL = 3.0
DOWNLOADS = HERE.parent / "target/studies/downloads"


def whole_command(meter: Meter) -> bool:
    """Compares `errflow float`, from a cold cache, with the same build and run by plain clang."""
    build = f"./configure --disable-shared && make -j{len(os.sched_getaffinity(0))}"
    encode = "frontend/lame --quiet in.wav out.mp3"
    for tree in ("plain", "analysed"):
        debian_source.unpack("lame", "3.100", DOWNLOADS, meter.folder / tree)
        write_music(meter.folder / tree / "in.wav", 10)
    plain = meter.measure(["sh", "-c", f"exec 2>&1; cd plain; export CC=strict-clang; {build} && {encode}"])[
        0
    ]
    words = ["errflow", "float", "--cache", "cache", "-C", "analysed"]
    words += ["--build", build, "--run", encode, "--output", "out.mp3"]
    # It has findings, and so the status 1.
    whole = meter.measure(["sh", "-c", f"{shlex.join(words)} 2>&1; test $? = 1"])[0]
    ratio = whole.elapsed / plain.elapsed
    row = [f"{plain.elapsed:.1f} s", f"{whole.elapsed:.1f} s", f"{ratio:.1f}x"]
    table(
        "Configuring, building and encoding 10 s, by the clock", ["Native", "`errflow float`", "Ratio"], [row]
    )
    return target(f"At most {MOST_IN_ALL:g} times native", ratio <= MOST_IN_ALL)


def main() -> bool:
    options = parser(__doc__).parse_args()
    studies = HERE.parent / "studies"
    with tempfile.TemporaryDirectory(prefix="errflow-bench-") as name:
        folder = Path(name)
        # configure cannot take a compiler whose path has spaces, so both are found on PATH.
        (folder / "errflow").symlink_to(options.errflow)
        meter = Meter(folder, os.environ | {"PATH": f"{folder}:{studies}:{os.environ['PATH']}"})
        write_music(folder / "in.wav", SECONDS)
        builds: dict[str, Cost] = {}
        for build, compiler in {"native": "strict-clang", "shadowed": "errflow cc"}.items():
            debian_source.unpack("lame", "3.100", DOWNLOADS, folder / build)
            configure = f"./configure --disable-shared CC={shlex.quote(compiler)}"
            meter.call(["sh", "-c", f"cd {build} && {configure} 2>&1"])
            builds[build] = meter.measure(["sh", "-c", f"make -C {build} 2>&1"])[0]
        runs: dict[str, list[Cost]] = {build: [] for build in builds}
        for build in list(builds) * options.repeats:
            runs[build].append(
                meter.measure([f"{build}/frontend/lame", "--quiet", "in.wav", f"{build}.mp3"])[0]
            )
        if (folder / "native.mp3").read_bytes() != (folder / "shadowed.mp3").read_bytes():
            sys.exit("the two builds wrote different MP3 files")
        is_quick = whole_command(meter)

    steps = {
        "`make`": (builds, MOST_TO_BUILD),
        f"Encoding {SECONDS} s": ({build: Cost.of(costs) for build, costs in runs.items()}, MOST_TO_RUN),
    }
    rows, verdicts = [], []
    for step, (costs, most) in steps.items():
        native, shadowed = costs["native"].seconds, costs["shadowed"].seconds
        rows.append([step, f"{native:.2f} s", f"{shadowed:.2f} s", f"{shadowed / native:.1f}x"])
        verdicts.append((f"{step}: at most {most:g} times native", shadowed <= most * native))
    table(f"LAME's CPU time on {processor()}", ["Step", "Native", "errflow", "Ratio"], rows)
    return all([target(*verdict) for verdict in verdicts]) and is_quick


if __name__ == "__main__":
    run(main)
