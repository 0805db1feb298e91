#!/usr/bin/env python3
"""Compares what Akin designs, optimizes and learns with Yosys and ABC, through the scorer in SHARED."""
import csv
import json
import os
import subprocess
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

SHARED = Path(os.environ["SHARED"])
DATA = SHARED / "data"
ROOT = Path(__file__).resolve().parent.parent
sys.dont_write_bytecode = True
sys.path.insert(0, str(SHARED / "tools"))

from elaborate import elaborate  # noqa: E402
from score import DEFAULT_CELLS, equivalence, read_cells, score  # noqa: E402

CELLS = read_cells(DEFAULT_CELLS)
# Sizes at which ABC can decide every design, multipliers included.
SIZES = {"multiplier": ["width=5"], "alu": ["width=8"], "barrel_shifter": ["width=16"], "popcount": ["width=13"]}
NETLISTS = [
    *(DATA / "epfl" / f"{name}.aig" for name in "adder bar cavlc ctrl dec i2c int2float max priority router".split()),
    *(DATA / "iscas" / f"{name}.bench" for name in "c17 c432 c499 c880 c1355 c1908 s27 s298 s1423 s5378".split()),
]


def akin(home, *arguments):
    command = [os.environ["AKIN"], *map(str, arguments), "--json"]
    done = subprocess.run(command, capture_output=True, text=True, env={**os.environ, "AKIN_HOME": str(home)})
    assert done.returncode == 0, f"{command}: {done.stderr}"
    return json.loads(done.stdout)


def scored(folder, oracle, *arguments):
    """Runs a job, and returns its area once the scorer and ABC agree with it."""
    netlist, steps = folder / "result.blif", folder / "steps.ron"
    report = akin(folder, *arguments, "-o", netlist, "--derivation", steps)
    theirs = score(netlist, CELLS)
    assert (report["area"], report["delay"]) == (theirs.area, round(theirs.delay, 6)), (report, theirs.area, theirs.delay)
    assert akin(folder, "check", steps)["verdict"] == "proved"
    assert oracle is None or equivalence(theirs.plain_blif, oracle) == "equal"
    return theirs.area


def baselines(name):
    lines = (line for line in (SHARED / "baselines" / name).read_text().splitlines() if not line.startswith("#"))
    return list(csv.DictReader(lines, delimiter="\t"))


def design_is_the_reference(folder, name, settings):
    elaborate(name, settings, folder / "oracle.blif")
    options = [word for setting in settings for word in ("--set", setting)]
    for objective in "area", "delay":
        scored(folder, folder / "oracle.blif", "design", ROOT / f"designs/{name}.ron", *options, "--objective", objective)


def netlist_keeps_its_function(folder, netlist):
    scored(folder, netlist, "optimize", netlist)


def deep_search_keeps_its_function(folder, netlist):
    annealed_area = scored(folder, netlist, "optimize", netlist, "--effort", "high")
    assert annealed_area < scored(folder, None, "optimize", netlist)
    # A limit of 0 has passed before the search starts, on any machine. One of 1 may end it at any point.
    assert scored(folder, netlist, "optimize", netlist, "--effort", "high", "--time-limit", 0) > annealed_area
    scored(folder, netlist, "optimize", netlist, "--effort", "high", "--time-limit", 1)


def fast_netlist_beats_the_peer(folder, name):
    netlist, row = DATA / f"epfl/{name}.aig", next(row for row in baselines("epfl.tsv") if row["circuit"] == name)
    scored(folder, netlist, "optimize", netlist, "--max-delay", row["delay"])


def small_netlist_beats_the_peer(folder, name):
    row = next(row for row in baselines("epfl.tsv") if row["circuit"] == name)
    assert (area := scored(folder, None, "optimize", DATA / f"epfl/{name}.aig")) < float(row["standard_area"]), area


def shipped_functions_are_the_generated_ones(folder):
    akin(folder, "rules", "generate", "-o", folder / "functions.ron")
    assert (folder / "functions.ron").read_text() == (ROOT / "libraries/functions.ron").read_text()


def xor_is_learned_once(folder):
    pair = [DATA / "iscas/c499.bench", DATA / "iscas/c1355.bench"]
    rules = akin(folder, "learn", *pair, "--by-position", "--bare")["rules"]
    assert [(rule["before_blocks"], rule["after_blocks"], rule["instances"]) for rule in rules] == [(1, 4, 104)], rules


def lesson_pays(folder, name, by_hand_area):
    before, after, target = (ROOT / f"designs/lessons/{name}.{part}.v" for part in ("before", "after", "target"))
    top = target.read_text().split()[1]
    # ABC cannot compare 16-bit multipliers of different structure.
    oracle = None if "*" in target.read_text() else folder / "oracle.blif"
    oracle and elaborate(top, [], oracle, target)
    cold = scored(folder, oracle, "design", target)
    akin(folder, "learn", before, after)
    taught = scored(folder, oracle, "design", target)
    assert taught <= min(cold, 1.05 * by_hand_area), (cold, taught, by_hand_area)
    assert name != "one-shifter" or taught <= 0.80 * cold, (cold, taught)


def checks():
    for row in baselines("designs.tsv"):
        usual = ["width=7", "depth=8"] if "depth" in row["settings"] else ["width=11"]
        yield design_is_the_reference, row["design"], SIZES.get(row["design"], usual)
    yield design_is_the_reference, "cam", ["width=32", "depth=64"]
    yield from ((netlist_keeps_its_function, netlist) for netlist in NETLISTS)
    yield deep_search_keeps_its_function, DATA / "epfl/int2float.aig"
    yield from ((fast_netlist_beats_the_peer, name) for name in ("adder", "priority"))
    # Half of `div` goes only if a long chain of merges holds.
    yield from ((small_netlist_beats_the_peer, name) for name in ("arbiter", "div", "sin"))
    yield (shipped_functions_are_the_generated_ones,)
    yield (xor_is_learned_once,)
    yield from ((lesson_pays, row["lesson"], float(row["by_hand_area"])) for row in baselines("lessons.tsv"))


def passes(check):
    function, *arguments = check
    with tempfile.TemporaryDirectory() as folder:
        try:
            function(Path(folder), *arguments)
        except (AssertionError, SystemExit) as failure:
            print(f"FAILED {function.__name__} {arguments}: {failure}", flush=True)
            return False
    return True


if __name__ == "__main__":
    with ThreadPoolExecutor(os.cpu_count()) as pool:
        results = list(pool.map(passes, checks()))
    print(f"cross-checks: {results.count(True)} passed, {results.count(False)} failed")
    sys.exit(not all(results))
