"""The programs and inputs on which `errflow mutate` is measured, from Debian's source packages."""

import json
import re
import resource
import struct
import subprocess
import tempfile
import time
from collections.abc import Callable
from contextlib import nullcontext
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import debian_source
from cold_cache import cold_cache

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

# The published study took the files that profiles showed to be busiest: 37 of VIPS and 25 of gem5.
VIPS_FILES = """
arithmetic buf buffer cache connection conversion copy embed foreign gate generate header image init memory
object operation ppmload ppmsave rect reduceh reducev region reorder sbuf semaphore sequential shrinkh shrinkv
sinkdisc source target thread threadpool tilecache type util
"""
ICARUS_FILES = """
StringHeap arith compile elab_expr elab_scope elab_sig elaborate emit eval_tree event expr_synth logic
net_expr net_link net_scope netlist netmisc pform schedule symbols t-dll t-dll-api verinum vthread vvp_net
"""


def children_cpu() -> float:
    """Gives the CPU seconds of all the processes that this one has waited for."""
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime


@dataclass(frozen=True)
class Campaign:
    report: Report
    seconds: float
    cpu: float
    """The user and system seconds of errflow and all that it started."""
    mebibytes: float
    """The peak of errflow's own memory, without the compilers' and the mutants'."""


@dataclass(frozen=True)
class Job:
    tree: Path
    build: str
    run: str
    options: tuple[str, ...] = ()
    rebuild: str = ""
    """What builds it again after an edit, if `build` would do more."""

    def mutate(self, errflow: Path, *options: str, cache: dict[str, str] | None = None) -> Campaign:
        """Starts from an empty cache, unless it is given the environment of one."""
        used = children_cpu()
        subject = ["-C", str(self.tree), "--build", self.build, "--run", self.run, *self.options]
        out, start, peak = self.tree.with_name(f"{self.tree.name}-out"), time.monotonic(), 0
        command = [str(errflow), "mutate", "--json", "--out", str(out), *subject, *options]
        with (
            nullcontext(cache) if cache else cold_cache() as environment,
            tempfile.TemporaryFile() as printed,
            subprocess.Popen(command, stdout=printed, env=environment) as process,
        ):
            while process.poll() is None:
                status = Path(f"/proc/{process.pid}/status").read_text()
                peak = max([peak, *map(int, re.findall(r"VmHWM:\s*(\d+)", status))])
                time.sleep(0.05)
            seconds = time.monotonic() - start
            if process.returncode:
                raise subprocess.CalledProcessError(process.returncode, command)
            printed.seek(0)
            return Campaign(json.load(printed), seconds, children_cpu() - used, peak / 1024)


def unpack(work: Path, package: str, version: str) -> Path:
    tree = work / f"mutation-{package}"
    debian_source.unpack(package, version, work / "downloads", tree)
    return tree


def only(names: str, suffix: str) -> tuple[str, ...]:
    return tuple(f"--files={name}{suffix}" for name in names.split())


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
    """A thumbnail of a picture of the published study's size. `strip` drops a time stamp."""
    tree, width, height = unpack(work, "vips", "8.14.1"), 3264, 2448
    row = bytes((x * x // 4096 + 80 * colour) % 256 for x in range(width + height) for colour in range(3))
    rows = (row[3 * y : 3 * (y + width)] for y in range(height))
    (tree / "in.ppm").write_bytes(f"P6 {width} {height} 255\n".encode() + b"".join(rows))
    off = "introspection cplusplus examples deprecated nsgif analyze radiance"
    options = " ".join(f"-D{name}=false" for name in off.split())
    setup = f"meson setup b -Dauto_features=disabled {options} -Dbuildtype=plain -Ddefault_library=static"
    run = "b/tools/vipsthumbnail in.ppm -s 128 -o 'tn.ppm[strip]' --vips-concurrency=1"
    build = f"{setup} && ninja -C b tools/vipsthumbnail"
    return Job(tree, build, run, ("--output", "tn.ppm", "--no-explain", *only(VIPS_FILES, ".{c,cpp}")))


def icarus(work: Path) -> Job:
    """Like gem5, a simulator of circuits in C++. It compiles and simulates its example of a square root."""
    tree = unpack(work, "iverilog", "11.0")
    # Its macro for cross builds fails under today's autoconf.
    script = tree / "configure.in"
    script.write_text(script.read_text().replace("\nAX_PROG_CC_FOR_BUILD", "\nAC_SUBST(BUILD_EXEEXT)"))
    configure = "sh autoconf.sh && ./configure CC=cc CXX=c++ CFLAGS=-O0 CXXFLAGS=-O0"
    subprocess.run(configure, shell=True, cwd=tree, check=True, capture_output=True)
    for folder in (".", "tgt-vvp", "vvp", "vpi"):
        (tree / folder / "dep").mkdir()
    settings = "functor:cprop functor:nodangle flag:DLL=tgt-vvp/vvp.tgt module:vpi/system.vpi out:sqrt.vvp"
    (tree / "sqrt.conf").write_text("".join(f"{line}\n" for line in settings.split()))
    build = "make ivl && make -C tgt-vvp && make -C vvp vvp && make -C vpi system.vpi"
    run = "./ivl -C sqrt.conf -- examples/sqrt.vl && vvp/vvp -M vpi sqrt.vvp"
    return Job(tree, build, run, only(ICARUS_FILES, ".cc"))


def with_ctest(tree: Path, *settings: str) -> Job:
    build = f"cmake -S . -B b {' '.join(settings)} && cmake --build b"
    return Job(tree, build, "ctest --test-dir b", ("--judge", "exit"), "cmake --build b")


def jansson(work: Path) -> Job:
    return with_ctest(unpack(work, "jansson", "2.14"), "-DJANSSON_BUILD_DOCS=OFF")


def cjson(work: Path) -> Job:
    return with_ctest(unpack(work, "cjson", "1.7.15"))


def tinyxml2(work: Path) -> Job:
    return with_ctest(unpack(work, "tinyxml2", "9.0.0+dfsg"))


def snappy(work: Path) -> Job:
    """Its tests, with Debian's GoogleTest in place of the copy that its tarball lacks."""
    off = "SNAPPY_BUILD_TESTS SNAPPY_BUILD_BENCHMARKS HAVE_LIBZ HAVE_LIBLZO2 HAVE_LIBLZ4"
    library = "cmake -S . -B b -DCMAKE_BUILD_TYPE=Release " + " ".join(
        f"-D{name}=OFF" for name in off.split()
    )
    sources = "snappy_unittest.cc snappy-test.cc snappy_test_data.cc b/libsnappy.a"
    tests = f"$CXX -O1 -DHAVE_CONFIG_H -Ib -I. {sources} -lgtest_main -lgtest -o unittest"
    build = f"{library} && cmake --build b && {tests}"
    return Job(unpack(work, "snappy", "1.1.9"), build, "./unittest", ("--judge", "exit"))


SUITES: dict[str, Callable[[Path], Job]] = {
    "jansson": jansson,
    "cjson": cjson,
    "tinyxml2": tinyxml2,
    "snappy": snappy,
}
JOBS: dict[str, Callable[[Path], Job]] = {"libgsm": libgsm, "lua": lua, "vips": vips, "icarus": icarus}
