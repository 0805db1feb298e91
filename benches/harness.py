"""What the benchmarks share. They are run as: SCRIPT SHARED SUITE [NAME...]."""
import csv
import math
import os
import resource
import signal
import subprocess
import sys
import tempfile
import time
from collections import namedtuple
from pathlib import Path
from statistics import geometric_mean

ROOT = Path(__file__).resolve().parent.parent
AKIN = os.path.abspath(os.environ.get("AKIN", ROOT / "target/release/akin"))
SHARED, SUITE, *NAMES = Path(sys.argv[1]).resolve(), *sys.argv[2:]
sys.path.insert(0, str(SHARED / "tools"))

from score import DEFAULT_CELLS, read_cells, score  # noqa: E402

SCRATCH = tempfile.TemporaryDirectory()
OURS, THEIRS, ELABORATED = (Path(SCRATCH.name, f"{name}.blif") for name in ("ours", "theirs", "elaborated"))
CELLS = read_cells(DEFAULT_CELLS)

Cost = namedtuple("Cost", "seconds cpu_seconds megabytes")


def least(run):
    """Repeats a run that is over in less than a second."""
    seconds = run()
    return min(seconds, run(), run()) if seconds < 1 else seconds


def measure(arguments, home, status=0, max_bytes=None, max_seconds=None):
    """One run of Akin, which must end with this status. One that is stopped for its CPU time took for ever."""
    cap = (lambda: resource.setrlimit(resource.RLIMIT_AS, (max_bytes, max_bytes))) if max_bytes else None
    command, environment = [AKIN, *map(str, arguments)], {**os.environ, "AKIN_HOME": str(home)}
    start = time.perf_counter()
    with subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE, env=environment, preexec_fn=cap) as process:
        if max_seconds:
            resource.prlimit(process.pid, resource.RLIMIT_CPU, (max_seconds, max_seconds))
        errors = process.stderr.read().decode()
        _, ending, usage = os.wait4(process.pid, 0)
        process.returncode = os.waitstatus_to_exitcode(ending)
    cost = Cost(time.perf_counter() - start, usage.ru_utime + usage.ru_stime, usage.ru_maxrss / 1024)
    if max_seconds and process.returncode == -signal.SIGKILL:
        return cost._replace(seconds=math.inf, cpu_seconds=math.inf)
    if process.returncode != status:
        sys.exit(f"{' '.join(command[:8])}: status {process.returncode}\n{errors}")
    return cost


def akin(*arguments):
    return measure(arguments, SCRATCH.name).seconds


def ours(*arguments):
    seconds = least(lambda: akin(*arguments, "-o", OURS))
    return score(OURS, CELLS), seconds


def options(settings):
    return [word for setting in settings for word in ("--set", setting)]


def baselines(name):
    lines = (line for line in (SHARED / "baselines" / name).read_text().splitlines() if not line.startswith("#"))
    return (row for row in csv.DictReader(lines, delimiter="\t") if not NAMES or next(iter(row.values())) in NAMES)


def main(suites):
    columns = {}
    for name, figures in suites[SUITE.replace("-", "_")]():
        print(f"{name:18}" + "  ".join(f"{column} {figure:.{3 if figure < 10 else 0}f}" for column, figure in figures.items()), flush=True)
        for column, figure in figures.items():
            columns.setdefault(column, []).append(figure)
    ratios = (f"{column} {geometric_mean(figures):.3f}" for column, figures in columns.items() if "/" in column or column == "speed-up")
    print(f"{'geometric mean':18}" + "  ".join(ratios))
