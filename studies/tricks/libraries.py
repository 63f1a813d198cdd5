"""The math functions of musl 1.2.3 and glibc 2.36, set up to compile without their own build systems.

The sources come from Debian at run time and stay unedited, because the model-labelled `labels.csv`
names their lines. From the system's libm they need only `sqrt`, `fabs` and, in glibc, `<fenv.h>`.
"""

import subprocess
from dataclasses import dataclass, field
from pathlib import Path

import debian_source

SHIMS = Path(__file__).resolve().parent / "shims"
CFLAGS = ["-w", "-fno-builtin", "-ffp-contract=off"]


@dataclass(frozen=True)
class Function:
    name: str
    symbol: str
    ranges: list[str]
    """One `LO:HI` for each input argument, in order. Pointers to results have none."""
    more_ranges: list[list[str]] = field(default_factory=list)
    """Further values of `ranges`, for code paths that it misses."""


@dataclass(frozen=True)
class Library:
    name: str
    tree: Path
    sources: list[Path]
    cflags: list[str]
    header: Path
    functions: list[Function]


# For each function: its ranges, then its further ranges. Spaces separate the arguments.
SINE = ["-100:100", "-3:3", "1e9:1e15"]
PAPER_RANGES = {
    "acos": ["-0.999:0.999"],
    "acosh": ["1.001:20", "1e9:1e12"],
    "asin": ["-0.999:0.999"],
    "asinh": ["-20:20", "1e9:1e12"],
    "atan": ["-20:20"],
    "atan2": ["-10:11 -10:11"],
    "atanh": ["-0.999:0.999"],
    "cos": SINE,
    "cosh": ["-50:50", "700:710.4"],
    "exp": ["-50:50", "-700:700"],
    "exp2": ["-50:50", "-1020:1020"],
    "exp10": ["-20.3:20.4", "-300.3:300.4"],
    "log": ["0.013:10"],
    "log2": ["0.013:10"],
    "log10": ["0.013:10"],
    "log1p": ["-0.99:10"],
    "pow": ["0.1:10 -20:21", "5:10 230:300", "5:10 -300:-230"],
    "sin": SINE,
    "sinh": ["-50:50", "700:710.4"],
    "tan": SINE,
    "tanh": ["-10:10"],
}
PAPER_FUNCTIONS: list[str] = list(PAPER_RANGES)

WHOLE = ["-100.3:100.4"]
WIDE_WHOLE = [*WHOLE, "1e7:1e12"]
DIVISION = ["-100.3:100.4 0.37:9.1", "1e10:1e18 0.37:9.1"]
OTHER_RANGES = {
    "cbrt": ["-100:100"],
    "ceil": WHOLE,
    "copysign": ["-10:11 -10:11"],
    "erf": ["-5:5"],
    "erfc": ["-5:25"],
    "expm1": ["-50:50"],
    "floor": WHOLE,
    "fma": ["-10.1:11.3 -10.7:11.9 -10.3:11.1"],
    "fmaf": ["-10.1:11.3 -10.7:11.9 -10.3:11.1"],
    "fmod": DIVISION,
    "frexp": ["-100:100"],
    "gamma": ["0.013:50", "-20.99:-0.013"],
    "hypot": ["-10:11 -10:11"],
    "ilogb": ["0.01:100"],
    "j0": ["-50:50"],
    "j1": ["-50:50"],
    "jn": ["2:20 0.1:50"],
    "lgamma": ["0.013:50", "-40.99:-0.013"],
    "llrint": WIDE_WHOLE,
    "llround": WHOLE,
    "logb": ["0.01:100"],
    "lrint": WIDE_WHOLE,
    "modf": WHOLE,
    "nearbyint": WHOLE,
    "nextup": ["-100:101.3"],
    "remainder": DIVISION,
    "remquo": DIVISION,
    "rint": WHOLE,
    "round": WHOLE,
    "roundeven": WHOLE,
    "scalbln": ["-10:11 -100:100"],
    "scalbn": ["-10:11 -100:100"],
    "sincos": SINE,
    "trunc": WHOLE,
    "y0": ["0.013:50"],
    "y1": ["0.013:50"],
    "yn": ["2:20 0.1:50"],
}

# The prototypes that are not `double f(double x)`.
PROTOTYPES = {
    **dict.fromkeys(("copysign", "fmod", "hypot", "pow", "remainder"), "double {}(double x, double y)"),
    **dict.fromkeys(("gamma", "lgamma"), "double {}(double x, int *sign)"),
    **dict.fromkeys(("jn", "yn"), "double {}(int n, double x)"),
    **dict.fromkeys(("llrint", "llround"), "long long {}(double x)"),
    "atan2": "double {}(double y, double x)",
    "fma": "double {}(double x, double y, double z)",
    "fmaf": "float {}(float x, float y, float z)",
    "frexp": "double {}(double x, int *exponent)",
    "ilogb": "int {}(double x)",
    "lrint": "long {}(double x)",
    "modf": "double {}(double x, double *whole)",
    "remquo": "double {}(double x, double y, int *quotient)",
    "scalbln": "double {}(double x, long n)",
    "scalbn": "double {}(double x, int n)",
    "sincos": "void {}(double x, double *sine, double *cosine)",
}

# musl's public functions that the paper's functions call, its kernels, and its other files.
MUSL_CALLED = ["expm1", "floor", "modf", "scalbn"]
MUSL_KERNELS = ["__sin", "__cos", "__tan", "__sinl", "__cosl", "__tanl"]
MUSL_SUPPORT = """
    __cos __sin __tan __expo2 __rem_pio2 __rem_pio2_large exp_data log_data log2_data pow_data
    __math_divzero __math_invalid __math_oflow __math_uflow __math_xflow
"""

# glibc's functions in `e_NAME.c`, by the prefix of their symbol. The rest are `__NAME` in `s_NAME.c`.
GLIBC_IEEE = """
    acos acosh asin atan2 atanh cosh exp10 fmod gamma ilogb j0 j1 jn lgamma log10 remainder sinh y0 y1 yn
"""
GLIBC_PLAIN = "exp exp2 hypot log log2 pow"
GLIBC_SHARED_FILES = {"acos": "asin", "cos": "sin", "erfc": "erf", "y0": "j0", "y1": "j1", "yn": "jn"}
GLIBC_SUPPORT = """
    branred sincostab e_exp_data e_log_data e_log2_data e_pow_log_data
    gamma_product lgamma_neg lgamma_product math_err
"""
# Internal headers whose work `shims/glibc.h` does.
GLIBC_EMPTY_HEADERS = """
    fenv_private libm-alias-double libm-alias-finite libm-alias-float
    math-narrow-alias math-svid-compat shlib-compat sysdep
"""


def unpack(package: str, version: str, work: Path) -> Path:
    tree, downloads = work / f"{package}-{version}", work / "downloads"
    try:
        debian_source.unpack(package, version, downloads, tree)
    except subprocess.CalledProcessError:
        # apt also fails when a mirror lacks only Debian's patches, which are not needed.
        if not any(downloads.glob(f"{package}_{version}*.orig.tar.*z")):
            raise
        debian_source.unpack(package, version, downloads, tree)
    return tree


def function(name: str, symbol: str) -> Function:
    ranges, *more = (line.split() for line in (PAPER_RANGES | OTHER_RANGES)[name])
    return Function(name, symbol, ranges, more)


def prototype(name: str, symbol: str) -> str:
    return PROTOTYPES.get(name, "double {}(double x)").format(symbol) + ";"


def write(path: Path, lines: list[str]) -> Path:
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text("".join(f"{line}\n" for line in lines))
    return path


def write_header(path: Path, functions: list[Function]) -> Path:
    return write(path, [prototype(entry.name, entry.symbol) for entry in functions])


def musl(work: Path) -> Library:
    """Gives the paper's 21 functions, each with the prefix `musl_`."""
    work = work.resolve()
    tree = unpack("musl", "1.2.3", work)
    public = PAPER_FUNCTIONS + MUSL_CALLED
    renames = [f"#define {name} musl_{name}" for name in public + MUSL_KERNELS]
    names = write(work / "musl-include/names.h", renames + [prototype(name, name) for name in public])
    cflags = [*CFLAGS, "-std=c99", "-include", str(SHIMS / "musl.h"), "-include", str(names)]
    cflags += [f"-I{tree / folder}" for folder in ("src/internal", "arch/generic")]
    sources = [tree / f"src/math/{stem}.c" for stem in public + MUSL_SUPPORT.split()]
    functions = [function(name, f"musl_{name}") for name in PAPER_FUNCTIONS]
    return Library("musl", tree, sources, cflags, write_header(work / "musl.h", functions), functions)


def glibc_place(name: str) -> tuple[str, str]:
    """Gives a function's symbol and the stem of its file."""
    stem = GLIBC_SHARED_FILES.get(name, name)
    suffix = "_r" if name in ("gamma", "lgamma") else ""
    if name in GLIBC_IEEE.split():
        return f"__ieee754_{name}{suffix}", f"e_{stem}{suffix}"
    return f"__{name}", f"e_{stem}" if name in GLIBC_PLAIN.split() else f"s_{stem}"


def glibc(work: Path) -> Library:
    """Gives the numerical functions of `sysdeps/ieee754/dbl-64`, under their internal names.

    `gamma` is the magnitude of `tgamma`, with the sign as a second result.
    """
    work = work.resolve()
    tree = unpack("glibc", "2.36", work)
    include = work / "glibc-include"
    for stem in GLIBC_EMPTY_HEADERS.split():
        write(include / f"{stem}.h", [])
    generic = tree / "sysdeps/ieee754/dbl-64"
    cflags = [*CFLAGS, "-std=gnu11", "-include", str(SHIMS / "glibc.h"), f"-I{include}", f"-I{generic}"]
    # These come after the system's folders, so they supply only glibc's internal headers.
    cflags += [f"-idirafter{tree / folder}" for folder in ("sysdeps/generic", "math", "include")]
    places = {name: glibc_place(name) for name in PAPER_RANGES | OTHER_RANGES}
    stems = [*dict.fromkeys(stem for _, stem in places.values()), *GLIBC_SUPPORT.split()]
    sources = [generic / f"{stem}.c" for stem in stems]
    functions = [function(name, symbol) for name, (symbol, _) in places.items()]
    return Library("glibc", tree, sources, cflags, write_header(work / "glibc.h", functions), functions)
