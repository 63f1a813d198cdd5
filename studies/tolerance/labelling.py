"""Labels a program's variables by injection, without errflow: it edits the text, builds it and runs it.

Each variable in turn is off by 0.1%, or an integer by 1, at every assignment and with random signs. The
programs keep to a style that patterns can read: one statement on a line, and braces round every body.
"""

import math
import re
import subprocess
from collections.abc import Iterator
from pathlib import Path

PATTERNS = 8
# The output's relative error up to which a variable is approximable, and from which it is critical.
HARMLESS, HARMFUL = 0.006, 0.08

TYPE = r"(?:unsigned char|short|int|double)"
FUNCTION = re.compile(rf"(?:static )?(?:void|{TYPE}) (\w+)\(")
DECLARATION = re.compile(rf"\b{TYPE} (\w+)(?=[\[ ;,)])")
PRELUDE = r"""#include <stdlib.h>
static int sign(void) {
    static int is_seeded;
    if (!is_seeded++) srand(atoi(getenv("PATTERN")));
    return rand() & 64 ? 1 : -1;
}
#define NUDGE(x) ((x) = _Generic((x), double: (x) * (1 + 0.001 * sign()), \
    unsigned char: (x) == 0 ? 1 : (x) == 255 ? 254 : (x) + sign(), default: (x) + sign()))
"""


def by_function(text: str) -> Iterator[tuple[str, str]]:
    function = ""
    for line in text.splitlines():
        heading = FUNCTION.match(line)
        function = heading[1] if heading else function
        yield function, line


def disturbed(text: str, function: str, name: str) -> str:
    lines, is_parameter = [], False
    for own, line in by_function(text):
        assigned = re.fullmatch(rf"\s*({TYPE} )?({name}(\[.*?\])?) [-+]?= .*;", line)
        if own != function:
            pass
        elif FUNCTION.match(line):
            is_parameter = name in DECLARATION.findall(line)
        elif line == "{" and is_parameter:
            line += f" NUDGE({name});"
        elif assigned and assigned[1] and assigned[3]:
            line += f" for (unsigned n_ = 0; n_ < sizeof {name} / sizeof *{name}; n_++) NUDGE({name}[n_]);"
        elif assigned:
            line += f" NUDGE({assigned[2]});"
        else:
            line = re.sub(rf"\b{name}\+\+\)", f"{name}++, NUDGE({name}))", line)
        lines.append(line)
    return PRELUDE + "\n".join(lines)


def printed(program: Path, pattern: int = 0) -> list[float] | None:
    try:
        run = subprocess.run([program], env={"PATTERN": str(pattern + 2)}, capture_output=True, timeout=2)
    except subprocess.TimeoutExpired:
        return None
    return None if run.returncode else [float(word) for word in run.stdout.split()]


def build(text: str, work: Path) -> Path:
    include, program = Path(__file__).parents[2] / "include", work / "approx-program"
    command = ["clang-22", "-w", "-xc", "-", f"-I{include}", "-lm", "-o", str(program)]
    subprocess.run(command, input=text, text=True, check=True)
    return program


def relative_error(right: list[float] | None, own: list[float] | None) -> float:
    if right is None or own is None or len(own) != len(right):
        return math.inf
    error = math.dist(right, own) / math.hypot(*right)
    return math.inf if math.isnan(error) else error


def label(source: Path, work: Path) -> Iterator[tuple[str, str, str | None]]:
    """Each variable's function, name and label. One between the two bounds gets none."""
    text = source.read_text()
    right = printed(build(text, work))
    names = [(function, name) for function, line in by_function(text) for name in DECLARATION.findall(line)]
    for function, name in dict.fromkeys(names):
        program = build(disturbed(text, function, name), work)
        error = max(relative_error(right, printed(program, pattern)) for pattern in range(PATTERNS))
        yield (
            function,
            name,
            "approximable" if error <= HARMLESS else "critical" if error >= HARMFUL else None,
        )
