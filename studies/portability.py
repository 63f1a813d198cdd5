#!/usr/bin/env python3
"""Runs `errflow matrix` on five MiBench-like packages from Debian, on every target at five levels.

Prints Markdown: for each program and target the share of runs that are not identical, and the causes.
"""

import json
import shutil
import subprocess
import sys
import time
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import command_line
import debian_source
import markdown_report
import media_samples

TARGETS = ("native", "i686", "powerpc", "sparc64", "aarch64", "windows")
LEVELS = ("0", "1", "2", "3", "s")
SAMPLES = ("tones", "noise", "sweep")
Cell = dict[str, Any]


@dataclass(frozen=True)
class Job:
    """One of a package's programs. Its command gets a sample's name, without a suffix, as `$1`."""

    name: str
    command: str


@dataclass(frozen=True)
class Study:
    errflow: Path
    work: Path

    def unpack(self, package: str, version: str) -> Path:
        tree = self.work / f"portability-{package}"
        debian_source.unpack(package, version, self.work / "downloads", tree)
        for sample in SAMPLES:
            media_samples.write_all(tree, sample)
        return tree

    def analyse(self, tree: Path, build: str, jobs: list[Job]) -> bool:
        """Each job and sample is a data set, so that a package is built once for each cell."""
        cases = "".join(f"{job.name}) shift; {job.command} ;;\n" for job in jobs)
        (tree / "job.sh").write_text(f"set -e\ncase $1 in\n{cases}esac\n")
        run = 'RUN="{runner}" EXE={exe} sh job.sh'
        lines = [f"build = {json.dumps(build)}", f"run = {json.dumps(run)}", 'outputs = ["out"]']
        for job in jobs:
            for sample in SAMPLES:
                lines += ["[[dataset]]", f'name = "{job.name}.{sample}"', f'args = "{job.name} {sample}"']
        (tree / "errflow.toml").write_text("\n".join(lines) + "\n")
        out, start = tree.with_name(f"{tree.name}-out"), time.monotonic()
        cells = ["--target", ",".join(TARGETS), "--compiler", "gcc", "--opt", ",".join(LEVELS)]
        command = [
            str(self.errflow),
            "matrix",
            "-C",
            str(tree),
            "--json",
            "--resume",
            "--out",
            str(out),
            *cells,
        ]
        report = json.loads(subprocess.run(command, stdout=subprocess.PIPE, check=False).stdout)
        if "cells" not in report:
            sys.exit(f"errflow could not analyse {tree.name}")
        print_tables(tree.name.removeprefix("portability-"), [job.name for job in jobs], report["cells"])
        builds, seconds = report["summary"]["builds"], time.monotonic() - start
        print(f"\n{builds} builds in {seconds:.0f} s. For details: `errflow report {out}`")
        return all(cell["verdict"] != "unavailable" for cell in report["cells"])


def share(cells: list[Cell]) -> str:
    """The share of data sets that are wrong; else `~` if some are only equivalent, and else `=`."""
    wrong = sum(cell["verdict"] in ("different", "failed") for cell in cells)
    marks = {"identical": "=", "equivalent": "~", "unavailable": "-"}
    return f"{wrong / len(cells):.0%}" if wrong else max(marks[cell["verdict"]] for cell in cells)


def print_tables(package: str, programs: list[str], cells: list[Cell]) -> None:
    rows = []
    for program in programs:
        for target in TARGETS:
            own = [c for c in cells if c["dataset"].split(".")[0] == program and c["target"] == target]
            if all(cell["verdict"] == "identical" for cell in own):
                continue
            shares = [share([cell for cell in own if cell["flags"] == f"-O{level}"]) for level in LEVELS]
            places = {
                cause["kind"] + (f" ({cause['file']}:{cause['line']})" if "line" in cause else "")
                for cell in own
                for cause in cell["causes"]
            }
            rows.append([program, target, *shares, ", ".join(sorted(places))])
        if not rows or rows[-1][0] != program:
            rows.append([program, "all", *"=" * len(LEVELS), ""])
    markdown_report.table(package, ["Program", "Target", *(f"-O{level}" for level in LEVELS), "Causes"], rows)


def configure(options: str) -> str:
    return f"./configure --host={{host}} --disable-shared --disable-dependency-tracking {options}"


def lame(study: Study) -> bool:
    tree = study.unpack("lame", "3.100")
    build = configure("--disable-decoder --disable-gtktest --disable-analyzer-hooks --disable-cpml")
    encode = Job("lame", "$RUN frontend/lame$EXE --quiet -t $1.wav out")
    return study.analyse(tree, f"{build} && make -C libmp3lame && make -C frontend", [encode])


def libgsm(study: Study) -> bool:
    tree = study.unpack("libgsm", "1.0.22")
    # toast.c needs POSIX, so a filter of our own stands in for it, with the same input routines.
    shutil.copy(Path(__file__).with_name("gsm_filter.c"), tree)
    flags = "-DSASR -DWAV49 -DNeedFunctionPrototypes=1 -Iinc"
    files = "gsm_filter.c src/toast_lin.c src/toast_ulaw.c lib/libgsm.a"
    build = f"make ./lib/libgsm.a && cc {flags} {files} -o filter"
    jobs = [
        Job("gsm_linear", "$RUN ./filter$EXE l $1.raw out"),
        Job("gsm_ulaw", "$RUN ./filter$EXE u $1.raw out"),
    ]
    return study.analyse(tree, build, jobs)


def libmad(study: Study) -> bool:
    tree = study.unpack("libmad", "0.15.1b")
    for sample in SAMPLES:
        subprocess.run(["lame", "--quiet", tree / f"{sample}.wav", tree / f"{sample}.mp3"], check=True)
    shutil.copy(Path(__file__).with_name("mad_filter.c"), tree)
    files = "bit decoder fixed frame huffman layer12 layer3 stream synth timer version"
    sources = " ".join(f"{name}.c" for name in files.split())
    build = f"cc -DFPM_64BIT -DHAVE_ASSERT_H -DSIZEOF_INT=4 {sources} mad_filter.c -o filter"
    return study.analyse(tree, build, [Job("mad", "$RUN ./filter$EXE $1.mp3 out")])


def libjpeg(study: Study) -> bool:
    tree = study.unpack("libjpeg-turbo", "2.1.5")
    options = "-DWITH_SIMD=0 -DENABLE_SHARED=0 -DWITH_TURBOJPEG=0 -DCMAKE_INSTALL_PREFIX=/opt"
    build = f"cmake -G Ninja -B b {options} && ninja -C b -j1 cjpeg-static djpeg-static"
    decode = "$RUN b/cjpeg-static$EXE -outfile in.jpg $1.ppm; $RUN b/djpeg-static$EXE -outfile out in.jpg"
    jobs = [
        Job("jpeg_c", "$RUN b/cjpeg-static$EXE -progressive -optimize -outfile out $1.ppm"),
        Job("jpeg_c_float", "$RUN b/cjpeg-static$EXE -dct float -quality 98 -outfile out $1.ppm"),
        Job("jpeg_d", decode),
    ]
    return study.analyse(tree, build, jobs)


def tiff(study: Study) -> bool:
    tree = study.unpack("tiff", "4.5.0")
    codecs = "cxx zlib libdeflate pixarlog jpeg old-jpeg jbig lerc lzma zstd webp"
    options = " ".join(
        f"-D{name}=OFF" for name in [*codecs.split(), "BUILD_SHARED_LIBS", "tiff-docs", "tiff-tests"]
    )
    tools = ["tiff2bw", "tiff2rgba", "tiffdither", "tiffmedian"]
    build = f"cmake -G Ninja -B b {options} && ninja -C b -j1 {' '.join(tools)}"
    jobs = [
        Job(tool, f"$RUN b/tools/{tool}$EXE $1{'-grey' if tool == 'tiffdither' else ''}.tif out")
        for tool in tools
    ]
    return study.analyse(tree, build, jobs)


PACKAGES: dict[str, Callable[[Study], bool]] = {
    "libgsm": libgsm,
    "libmad": libmad,
    "libjpeg": libjpeg,
    "tiff": tiff,
    "lame": lame,
}

if __name__ == "__main__":
    command_line.run(__doc__, PACKAGES, Study, noun="packages", work_help="where to keep sources and results")
