"""The programs and inputs on which `errflow mutate` is measured, from Debian's source packages."""

import json
import struct
import subprocess
import time
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import debian_source

Report = dict[str, Any]

DEEP_LUA = """local function nest(n)
  if n == 0 then return 1 end
  local ok, v = pcall(nest, n - 1)
  return (v * 31 + #(string.gsub("ab", "%a", function(c) return c .. n end))) % 65521
end
local sum = 0
for i = 1, 40 do
  local f = load("return " .. ("("):rep(i) .. i .. ("+1)"):rep(i))
  sum = sum + nest(i) + f()
end
print(sum)
"""


@dataclass(frozen=True)
class Job:
    tree: Path
    build: str
    run: str
    options: tuple[str, ...] = ()

    def mutate(self, errflow: Path, *options: str) -> tuple[Report, float]:
        """The report, and the seconds that it took."""
        subject = ["-C", str(self.tree), "--build", self.build, "--run", self.run, *self.options]
        out, start = self.tree.with_name(f"{self.tree.name}-out"), time.monotonic()
        printed = subprocess.check_output([errflow, "mutate", "--json", "--out", out, *subject, *options])
        return json.loads(printed), time.monotonic() - start


def unpack(work: Path, package: str, version: str) -> Path:
    tree = work / f"mutation-{package}"
    debian_source.unpack(package, version, work / "downloads", tree)
    return tree


def libgsm(work: Path) -> Job:
    tree, state, samples = unpack(work, "libgsm", "1.0.22"), 1, []
    for index in range(80000):
        state = (state * 1103515245 + 12345) % 2**32
        samples.append((index * (3 + index // 8000) % 200 - 100) * 80 + (state >> 16 & 1023) - 512)
    (tree / "in.raw").write_bytes(struct.pack("<80000h", *samples))
    return Job(tree, "make all", "bin/toast -l -c < in.raw")


def lua(work: Path) -> Job:
    tree = unpack(work, "lua5.4", "5.4.4")
    (tree / "deep.lua").write_text(DEEP_LUA)
    return Job(tree, "make linux", "src/lua deep.lua")


def vips(work: Path) -> Job:
    """A thumbnail of a picture of the published study's size. `strip` drops a time stamp.

    Its work is done in threads, which are not traced.
    """
    tree, width, height = unpack(work, "vips", "8.14.1"), 3264, 2448
    row = bytes((x * x // 4096 + 80 * colour) % 256 for x in range(width + height) for colour in range(3))
    rows = (row[3 * y : 3 * (y + width)] for y in range(height))
    (tree / "in.ppm").write_bytes(f"P6 {width} {height} 255\n".encode() + b"".join(rows))
    off = "introspection cplusplus examples deprecated nsgif analyze radiance"
    options = " ".join(f"-D{name}=false" for name in off.split())
    setup = f"meson setup b -Dauto_features=disabled {options} -Dbuildtype=plain -Ddefault_library=static"
    run = "b/tools/vipsthumbnail in.ppm -s 128 -o 'tn.ppm[strip]' --vips-concurrency=1"
    build = f"{setup} && ninja -C b tools/vipsthumbnail"
    return Job(tree, build, run, ("--output", "tn.ppm", "--no-explain"))


def ninja(work: Path) -> Job:
    """A C++ program: the build tool, planning a build of 300 steps."""
    tree = unpack(work, "ninja-build", "1.11.1")
    rules = "rule cc\n  command = cc $flags -c $in -o $out\n  description = CC $out\n"
    steps = "".join(
        f"build o{n}.o: cc plan.ninja{f' | o{n // 2}.o o{n // 3}.o' if n else ''}\n  flags = -DN={n}\n"
        for n in range(300)
    )
    (tree / "plan.ninja").write_text(f"{rules}{steps}")
    build = "cmake -G Ninja -B b -DBUILD_TESTING=OFF -DCMAKE_BUILD_TYPE=None && ninja -C b ninja"
    return Job(tree, build, "b/ninja -f plan.ninja -t commands && b/ninja -f plan.ninja -t targets all")


JOBS: dict[str, Callable[[Path], Job]] = {"libgsm": libgsm, "lua": lua, "vips": vips, "ninja": ninja}
