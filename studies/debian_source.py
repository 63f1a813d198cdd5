"""Gets a program's upstream source from Debian, through this machine's own apt sources and without root."""

import shutil
import subprocess
from pathlib import Path


class SourceError(Exception):
    """A source could not be had."""


def source_lines() -> str:
    """Gives a `deb-src` line for each place that this machine gets Debian's main packages from."""
    template = "deb-src $(REPO_URI) $(RELEASE) main"
    filters = ["Created-By: Packages", "Origin: Debian", "Component: main"]
    lines = subprocess.check_output(["apt-get", "indextargets", "--format", template, *filters], text=True)
    if not lines.strip():
        raise SourceError("apt knows no Debian source; run `sudo apt-get update` first")
    return "".join(sorted(set(lines.splitlines(keepends=True))))


def download(package: str, folder: Path) -> None:
    """Downloads a source package with private lists, leaving the system's as they are."""
    apt = folder / "apt"
    for part in ("lists/partial", "cache", "parts"):
        (apt / part).mkdir(parents=True, exist_ok=True)
    (apt / "sources.list").write_text(source_lines())
    places = {
        "Dir::Etc::SourceList": "sources.list",
        "Dir::Etc::SourceParts": "parts",
        "Dir::State::Lists": "lists",
        "Dir::Cache": "cache",
    }
    command = ["apt-get", "-qq", *(f"-o{option}={apt / place}" for option, place in places.items())]
    subprocess.run([*command, "update"], check=True)
    # A mirror may have dropped Debian's patches for a version, which are not needed.
    subprocess.run([*command, "source", "--download-only", "--tar-only", package], cwd=folder, check=False)


def unpack(package: str, version: str, downloads: Path, tree: Path) -> None:
    """Makes `tree` a fresh copy of the upstream source, without Debian's patches."""
    pattern = f"{package}_{version}*.orig.tar.*[z2]"
    if not any(downloads.glob(pattern)):
        download(package, downloads)
    tarball = next(downloads.glob(pattern), None)
    if tarball is None:
        raise SourceError(f"apt did not give {package} {version}, which Debian 12 has")
    if tree.exists():
        shutil.rmtree(tree)
    tree.mkdir(parents=True)
    subprocess.run(["tar", "-xf", tarball, "-C", tree, "--strip-components=1", "--no-same-owner"], check=True)
