#!/usr/bin/env python3
"""Runs `akin explain` on the circuits in SHARED, and on what ABC makes of them."""
import csv
import json
import os
import random
import subprocess
import sys
import tempfile
import time
from pathlib import Path

SHARED = Path(os.environ["SHARED"])
DATA = SHARED / "data"
ROOT = Path(__file__).resolve().parent.parent
ARRAY = DATA / "arithmetic" / "u_arrmul16.blif"
# The time limit is a benchmark of a release build on an idle machine, so CI does not apply it.
SECONDS = 10 if "--timed" in sys.argv else float("inf")
failures = []


def expect(holds, what):
    print("ok  " if holds else "FAIL", what, flush=True)
    if not holds:
        failures.append(what)


def akin(*arguments):
    start = time.monotonic()
    run = subprocess.run([os.environ["AKIN"], *map(str, arguments), "--json"], capture_output=True, timeout=120)
    return json.loads(run.stdout) | {"seconds": time.monotonic() - start}


def abc(script):
    subprocess.run([os.environ["ABC"], "-q", script], check=True, capture_output=True, timeout=120)


def statements(path):
    """The statements of a BLIF file, each as its words and the rows under it."""
    found = []
    for words in map(str.split, path.read_text().replace("\\\n", " ").splitlines()):
        if words and words[0].startswith("."):
            found.append((words, []))
        elif words and not words[0].startswith("#"):
            found[-1][1].append(" ".join(words))
    return found


def write(path, found):
    path.write_text("".join("\n".join([" ".join(words), *rows, ""]) for words, rows in found))
    return path


def shuffled(source, target):
    """Renames every net and shuffles the ports and gates. Returns the old name of each net."""
    found, chance = statements(source), random.Random(1)
    nets = sorted({net for words, _ in found for net in words[1:]})
    names = dict(zip(nets, (f"w{number}" for number in chance.sample(range(len(nets)), len(nets)))))
    found = [([words[0], *(names[net] for net in words[1:])], rows) for words, rows in found]
    ports = [([key, *chance.sample(nets, len(nets))], []) for key in (".inputs", ".outputs")
             for nets in [[net for words, _ in found if words[0] == key for net in words[1:]]]]
    gates = [it for it in found if it[0][0] == ".names"]
    write(target, [found[0], *ports, *chance.sample(gates, len(gates)), ([".end"], [])])
    return {new: old for old, new in names.items()}


def is_one_block(report, type_name, names):
    """Whether the netlist is one such block, each operand of which has the bits 0, 1, 2, ... of the old ports."""
    block, *others = report["instances"]
    operands = [[names.get(net, net).rstrip("]").split("[") for net in block["inputs"].get(pin, [])] for pin in "ab"]
    is_ordered = all([bit[-1] for bit in word] == list(map(str, range(len(word)))) for word in operands)
    # Addition cannot tell which operand a bit belongs to.
    is_parted = type_name == "Adder" or all(len({bit[0] for bit in word}) == 1 for word in operands)
    return not others and block["type"] == type_name and is_ordered and is_parted and not report["unexplained_gates"]


def naming(scratch):
    for path in [*sorted((DATA / "arithmetic").iterdir()), DATA / "epfl" / "other-formats" / "adder.blif"]:
        type_name = "Adder" if any(it in path.stem for it in ("u_rca", "u_cla", "u_cska", "adder")) else "Multiply"
        names = shuffled(path, scratch / "shuffled.blif")
        reports = [(akin("explain", path), {}), (akin("explain", scratch / "shuffled.blif"), names)]
        expect(all(is_one_block(it, type_name, names) for it, names in reports), f"{path.stem} is one {type_name}")
    report = akin("explain", DATA / "iscas" / "c6288.bench")
    types = [block["type"] for block in report["blocks"]]
    expect(types == ["Multiply"] and report["full_adders"] == 224, f"c6288: {types}, {report['full_adders']} full adders")
    for width, depth in (16, 16), (32, 256):
        sizes = "--set", f"width={width}", "--set", f"depth={depth}"
        akin("convert", ROOT / "designs" / "cam.ron", *sizes, "-o", scratch / f"cam{depth}.aig")
    akin("design", ROOT / "designs" / "cam.ron", "--set", "width=16", "--set", "depth=16", "-o", scratch / "cells.blif")
    selections = [DATA / "epfl" / f"{name}.aig" for name in ("bar", "dec", "priority", "max")]
    for path in *selections, scratch / "cam16.aig", scratch / "cam256.aig", scratch / "cells.blif":
        report = akin("explain", path)
        share, seconds = report["word_level_gates"] / report["gates"], report["seconds"]
        expect(share >= 0.9 and seconds < SECONDS, f"{path.stem}: {share:.1%} of {report['gates']} gates, {seconds:.1f} s")


def restructured(scratch):
    cells, path = DATA / "cells" / "cmos.genlib", scratch / "remapped.aig"
    abc(f"read_genlib {cells}; read {ARRAY}; strash; dc2; dch; amap -m; strash; write_aiger -s {path}")
    report = akin("explain", path)
    expect(report["full_adders"] >= 0.9 * 224, f"remapped multiplier: {report['full_adders']} of 224 full adders")
    expect(is_one_block(report, "Multiply", {}), "remapped multiplier is one Multiply")


def with_a_wrong_gate(source, target, chance):
    found = statements(source)
    chance.choice([rows for _, rows in found if rows == ["01 1", "10 1"] or rows == ["1- 1", "-1 1"]])[:] = ["10 1"]
    return write(target, found)


def proofs(scratch):
    chance = random.Random(2)
    for name in "u_dadda_rca16", "u_wallace_cla16":
        path = DATA / "arithmetic" / f"{name}.blif"
        report = akin("check", ARRAY, path, "--by-position")
        expect(report["verdict"] == "proved" and report["seconds"] < SECONDS, f"{name} proved in {report['seconds']:.2f} s")
        wrong = with_a_wrong_gate(path, scratch / "wrong.blif", chance)
        expect(akin("check", ARRAY, wrong, "--by-position")["verdict"] == "refuted", f"{name} with a wrong gate is refuted")
    for name in "u_cla32", "u_cska32", "u_arrmul8":
        path = DATA / "arithmetic" / f"{name}.blif"
        (real,), misses = akin("explain", path)["instances"], []
        for _ in range(10):
            report = akin("explain", with_a_wrong_gate(path, scratch / "wrong.blif", chance), "--against", path)
            if report["verdict"] == "refuted":
                misses.append(any(all(it[key] == real[key] for key in ("type", "outputs")) for it in report["instances"]))
        expect(misses and not any(misses), f"{len(misses)} near misses of {name} are not named as it")


def optimizing(scratch):
    rows = (line for line in (SHARED / "baselines" / "epfl.tsv").read_text().splitlines() if not line.startswith("#"))
    peer = next(row for row in csv.DictReader(rows, delimiter="\t") if row["circuit"] == "adder")
    for option, value in ("--objective", "delay"), ("--max-delay", float(peer["delay"]) - 0.5):
        ours = akin("optimize", DATA / "epfl" / "adder.aig", option, value)
        beats = ours["delay"] < float(peer["delay"]) and ours["area"] < float(peer["delay_area"])
        expect(beats, f"EPFL adder with {option} {value}: delay {ours['delay']}, area {ours['area']}")
    (scratch / "sum.v").write_text("module sum(input [31:0] a, b, output [32:0] y); assign y = a + b; endmodule")
    designed = akin("design", scratch / "sum.v")["area"]
    for name in "u_cla32", "u_cska32":
        area = akin("optimize", DATA / "arithmetic" / f"{name}.blif")["area"]
        expect(area <= designed, f"{name} for area: {area}, and a plain addition {designed}")


with tempfile.TemporaryDirectory() as folder:
    for check in naming, restructured, proofs, optimizing:
        check(Path(folder))
sys.exit(f"{len(failures)} checks failed" if failures else 0)
