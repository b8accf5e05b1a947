"""Runs the programs that `build` made, which lie in the current folder."""
import json
import os
import re
import subprocess
import unittest
from pathlib import Path

HERE = Path(__file__).resolve().parent
BACK_END = os.environ["BACK_END"]
LAUNCHER = os.environ["LAUNCHER"]
SIMULATED = LAUNCHER != "env"
THREADS = 70  # two blocks, the second with part of a warp


def line_of(name, source="planted.c"):
    lines = (HERE / source).read_text().splitlines()
    return next(n for n, text in enumerate(lines, 1) if re.search(rf"line: {name}\b", text))


def planted(steps, threads=THREADS, size=100, alignment=0, program="./planted", chaos=()):
    return [LAUNCHER, *chaos, program, str(threads), str(size), str(alignment), *steps.split()]


def plain(command, options="", **more):
    return subprocess.run(command, env={**os.environ, "WARPHEAP_OPTIONS": f"heap_size=16M:{options}"}, capture_output=True, text=True,
                          errors="surrogateescape", timeout=300, check=False, **more)


def run(command, *flags, options="", **more):
    Path("report.json").unlink(missing_ok=True)
    result = plain(["warpheap", "run", "--json", "report.json", *flags, "--", *command], options, **more)
    result.report = json.loads(Path("report.json").read_text()) if Path("report.json").exists() else None
    return result


def only(*back_ends):
    return unittest.skipUnless(BACK_END in back_ends, f"not for {BACK_END}")
