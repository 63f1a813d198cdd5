#!/usr/bin/env python3
"""Repeats the study of Wang et al. (FSE 2016) on musl, glibc and GSL, and prints it as Markdown.

Exits with 1 if a target is missed.
"""

import command_line
from tricks import accuracy, detection, gsl
from tricks.lab import Lab

PARTS = {
    "accuracy": accuracy.study,
    "detection": detection.study,
    "false-alarms": gsl.false_alarms,
    "search": gsl.search,
}


if __name__ == "__main__":
    command_line.run(__doc__, PARTS, Lab, noun="parts", work_help="the folder for sources")
