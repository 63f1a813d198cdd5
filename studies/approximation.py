#!/usr/bin/env python3
"""Sets `errflow approx` beside the figures that De Silva and others published for ApproxSymate.

Prints Markdown. The pictures of the edge detector go to the working folder.
"""

import shutil
import statistics
import struct
import zlib
from pathlib import Path

import command_line
import debian_source
import markdown_report
from tolerance import kernels, labelling
from tolerance.lab import FIXTURES, REPOSITORY, Lab, Score, full_name, pair_up, read_labels

# The accuracy in the paper's Table 2.
PUBLISHED = {
    "sor.c": "100%",
    "sparse.c": "100%",
    "montecarlo.c": "85.7%",
    "lu.c": "92.6%",
    "fft.c": "95.2%",
    "raytrace.c": "97.1%",
    "floodfill.c": "100%",
}
LEVELS = ("mild", "medium", "aggressive")


def workloads(lab: Lab) -> bool:
    rows, ours, theirs = [], list[tuple[bool, bool]](), list[tuple[bool, bool]]()
    for file, labels in read_labels(FIXTURES / "paper").items():
        report = lab.approx(FIXTURES / "paper" / file, "--max-paths", "200", "--explore-time", "60")[0]
        own = list(pair_up(report["variables"], labels).values())
        written = next(path for path in report["paths"] if path["datasets"])
        by_rule = list(pair_up(written["variables"], labels, "paper_verdict").values())
        by_path = [Score.of(pair_up(path["variables"], labels).values()).accuracy for path in report["paths"]]
        ours, theirs = ours + own, theirs + by_rule
        spread = f"{min(by_path):.0%}, {statistics.mean(by_path):.0%}"
        scores = [*Score.of(own).cells(), Score.of(by_rule).cells()[0], PUBLISHED.get(file, "")]
        rows.append([file, len(own), *scores, len(by_path), spread])
    rows.append(["All", len(ours), *Score.of(ours).cells(), Score.of(theirs).cells()[0], "95.8%", "", ""])
    header = ["Program", "Labels", "Accuracy", "Precision", "Recall", "The paper's rule", "The paper"]
    markdown_report.table("The paper's workloads", [*header, "Paths", "Accuracy by path: least, mean"], rows)
    return markdown_report.target("96%, 99% and 92%", Score.of(ours).meets_the_targets())


def harder(lab: Lab) -> bool:
    pairs, by_type, unlabelled = dict[str, tuple[bool, bool]](), [], []
    for source in sorted((FIXTURES / "hard").glob("*.c")):
        variables = lab.approx(source, "--max-paths", "1")[0]["variables"]
        found = {f"{function}:{name}": label for function, name, label in labelling.label(source, lab.work)}
        labels = {name: label == "approximable" for name, label in found.items() if label}
        unlabelled += [f"{source.name} {name}" for name in found if name not in labels]
        pairs |= {f"{source.name} {name}": pair for name, pair in pair_up(variables, labels).items()}
        by_type += [
            (own["holds"] == "real", labels[full_name(own)]) for own in variables if full_name(own) in labels
        ]
    rows = [
        ["errflow", *Score.of(pairs.values()).cells()],
        ["Reals are approximable", *Score.of(by_type).cells()],
    ]
    markdown_report.table(
        f"{len(pairs)} labels by injection", ["Rule", "Accuracy", "Precision", "Recall"], rows
    )
    print(f"\nDisagreements: {', '.join(name for name, pair in pairs.items() if pair[0] != pair[1])}.")
    print(f"\nBetween the bounds, and so without a label: {', '.join(unlabelled)}.")
    return markdown_report.target("96%, 99% and 92%", Score.of(pairs.values()).meets_the_targets())


def injection(lab: Lab) -> bool:
    rows, crashes = [], 0
    for file, labels in read_labels(FIXTURES / "paper").items():
        cells, labelled = [], ",".join(name for name, label in labels.items() if label)
        for level in LEVELS:
            options = ["--max-paths", "1", "--trials", "100", "--inject", level, "--inject-into", labelled]
            result = lab.approx(FIXTURES / "paper" / file, *options)[0]["injection"]
            ours, theirs = (float(result[part]["median_error"]) for part in ("approximable", "chosen"))
            cells.append(f"{ours:.1e} ({ours / theirs if theirs else 1 if ours == 0 else float('inf'):.2f})")
            crashes += result["approximable"]["crashes"] * (level == "mild")
        rows.append(
            [
                file,
                *cells,
                ", ".join(str(own["crashes"]) for own in (result["approximable"], result["critical"]) if own),
            ]
        )
    header = ["Program", *LEVELS, "Aggressive crashes: approximable, critical"]
    markdown_report.table("Median error in 100 runs (as a ratio to that of the labelled set)", header, rows)
    report = lab.approx(FIXTURES / "paper/quadratic.c", "--inject", "mild", "--trials", "500")[0]
    by_path = report["injection"]["paths"][0]
    rows = [
        [title, *(f"{by_path[part][measure]:.0%}" for measure in ("mean_error", "max_error"))]
        for title, part in (("On the tolerant path", "on_tolerant_paths"), ("On every path", "on_every_path"))
    ]
    markdown_report.table("500 errors in the quadratic's b", ["Injected", "Mean error", "Largest"], rows)
    return markdown_report.target("Mild injection crashes nothing", crashes == 0)


def write_side_by_side(pictures: list[bytes], side: int, file: Path) -> None:
    """Square PGM pictures, as one PNG."""
    pixels = [picture[-side * side :] for picture in pictures]
    rows = [(b"\xff" * 4).join(own[y * side : (y + 1) * side] for own in pixels) for y in range(side)]
    header = struct.pack(">IIBBBBB", len(rows[0]), side, 8, 0, 0, 0, 0)
    chunks = [b"IHDR" + header, b"IDAT" + zlib.compress(b"".join(b"\0" + row for row in rows)), b"IEND"]
    framed = (struct.pack(">I", len(own) - 4) + own + struct.pack(">I", zlib.crc32(own)) for own in chunks)
    file.write_bytes(b"\x89PNG\r\n\x1a\n" + b"".join(framed))


def edges(lab: Lab) -> bool:
    rows, pictures, outputs = [], [], lab.out / "approx/outputs"
    for block in ("flat", "edge"):
        options = ["--max-paths", "1", "--trials", "2", "--inject", "0.5", "--inject-into", block]
        trials = lab.approx(REPOSITORY / "examples/edges.c", *options)[0]["injection"]["chosen"]
        rows.append(
            [block, f"{trials['max_error']:.1%}", f"{trials['comparison']['metrics']['psnr']:.1f} dB"]
        )
        pictures.append((outputs / "injected/chosen/stdout").read_bytes())
    exact = (outputs / "exact/default/stdout").read_bytes()
    write_side_by_side([exact, *pictures], int(exact.split()[1]), lab.work / "edges.png")
    markdown_report.table(
        "Errors of 50% on one path of an edge detector", ["Path", "Output error", "PSNR"], rows
    )
    return True


def library(lab: Lab) -> bool:
    """GSL's solver for cubics, from its source as it is."""
    tree = lab.work / "approx-gsl"
    debian_source.unpack("gsl", "2.7.1", lab.work / "downloads", tree)
    subject = tree / "subject"
    (subject / "gsl").mkdir(parents=True)
    for file in [*tree.glob("gsl_*.h"), *tree.glob("*/gsl_*.h")]:
        shutil.copy(file, subject / "gsl")
    (subject / "config.h").touch()
    source = Path(shutil.copy(tree / "poly/solve_cubic.c", subject))
    options = ["--cflags", "-I.", "--function", "gsl_poly_solve_cubic", "--length", "1", "--inject", "mild"]
    report, seconds = lab.approx(source, *options, *(f"--range={name}=-10:10" for name in "abc"))
    rows = []
    for rank, path in enumerate(report["paths"], 1):
        critical = [own["name"] for own in path["variables"] if own["verdict"] == "critical"]
        witness = ", ".join(f"{path['witness'][name]:.3g}" for name in "abc")
        kept = ", ".join(f"{own['path_kept']:.0%}" for own in path["inputs"][:3])
        rows.append([rank, f"{path['probability']:.1%}", witness, kept, ", ".join(critical)])
    header = ["Path", "Probability", "a, b, c", "Path kept", "Critical"]
    markdown_report.table(f"gsl_poly_solve_cubic, in {seconds:.1f} s", header, rows)
    for notice in report["summary"]["notices"]:
        print(f"\nNotice: {notice}")
    return markdown_report.target(
        "Mild injection crashes nothing", not report["injection"]["approximable"]["crashes"]
    )


if __name__ == "__main__":
    command_line.run(
        __doc__,
        {
            "workloads": workloads,
            "harder": harder,
            "injection": injection,
            "edges": edges,
            "bits": kernels.against_search,
            "library": library,
        },
        Lab,
        noun="parts",
        work_help="where to keep sources, results and pictures",
    )
