#!/usr/bin/env python3
"""Checks transistor results with ngspice and ABC. Needs AKIN, YOSYS, ABC and SHARED in the environment."""

import json
import os
import random
import re
import subprocess
import sys
import tempfile
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
SUPPLY = 3.3


def run(*command, status=0):
    done = subprocess.run([str(word) for word in command], capture_output=True, text=True, timeout=300)
    if done.returncode != status:
        sys.exit(f"{command} ended with {done.returncode}, not {status}:\n{done.stdout[-2000:]}{done.stderr[-2000:]}")
    return done.stdout


def akin(*arguments, status=0):
    return json.loads(run(os.environ["AKIN"], *arguments, "--json", status=status))


def require(holds, otherwise):
    if not holds:
        sys.exit(otherwise)


def simulate_in_spice(design, settings, options, inputs, rows):
    """Compares the voltages that ngspice samples with what the logic simulator makes of the specification."""
    design = ROOT / "designs" / design
    count = akin("design", design, *settings, *options, "--target", "transistors", "-o", "made.ron")["transistors"]
    Path("vectors").write_text("\n".join(" ".join(map(str, line)) for line in [inputs, *rows]))
    logic = akin("simulate", design, *settings, "--vectors", "vectors")
    akin("simulate", "made.ron", "--vectors", "vectors", "-o", "bench.sp")
    samples = re.findall(r"^c(\d+)_p_(\w+?)(?:_(\d+))? *= *(\S+)", run("ngspice", "-b", "bench.sp"), re.M)
    outputs = set(logic["ports"]) - set(inputs)
    sampled = {(int(cycle), port) for cycle, port, _, _ in samples}
    require(sampled == {(cycle, port) for cycle in range(len(rows)) for port in outputs}, f"{design}: samples are missing")
    worst = 0
    for cycle, port, bit, volts in samples:
        expected = int(logic["cycles"][int(cycle)][logic["ports"].index(port)], 0) >> int(bit or 0) & 1
        worst = max(worst, abs(float(volts) - expected * SUPPLY) / SUPPLY)
        require(worst <= 0.1, f"{design}: {port}[{bit}] is at {volts} V in cycle {cycle}, and should be {expected}")
    print(f"{design.name} {' '.join(settings + options)}: {count} transistors, {len(samples)} samples, at worst {worst:.2%} off a rail")


def check_cell():
    rows = []
    for stored in (1, 0, 1):
        # The data is steady while write changes, and then turns against what was stored.
        rows += [(0, stored, 0, 0), (1, stored, 0, 0), (0, stored, 0, 0)]
        rows += [(0, 1 - stored, search, key) for search in (1, 0) for key in (0, 1)]
    for options in ([], ["--both-polarities", "write,key"]):
        simulate_in_spice("cam_cell.vhd", [], options, ["write", "data", "search", "key"], rows)


def check_seeded_faults():
    """Damages the cell that check_cell left behind."""
    sound = Path("made.ron").read_text()
    swapped = sound.replace("Nmos(", "Pmos(", 1)
    unrestored = re.sub(r"Pmos\(\w+, 1, weak = 1\)", "Pmos(1, 1)", sound)
    for name, text in [("a swapped device", swapped), ("a missing restorer", unrestored)]:
        require(text != sound, f"{name} could not be seeded")
        Path("faulty.ron").write_text(text)
        fault = akin("check", ROOT / "designs/cam_cell.vhd", "faulty.ron", status=1)["counterexample"]["fault"]
        print(f"{name}: {fault}")
    # The bench must be able to fail too.
    bench = Path("bench.sp").read_text()
    Path("faulty.sp").write_text(re.sub(r"^(M\d+ match \w+ vdd vdd) pch", r"\1 nch", bench, flags=re.M))
    run("ngspice", "-b", "faulty.sp", status=1)


def check_small_cam():
    choose = random.Random(0).randrange
    words = [5, 10, 15, 10]
    rows = [(1, address, word, word) for address, word in enumerate(words)]
    rows += [(0, choose(4), choose(16), key) for key in range(16)]
    for _ in range(20):
        write, address, word, key = choose(2), choose(4), choose(16), words[choose(4)]
        rows.append((write, address, word, key))
        words[address] = word if write else words[address]
    simulate_in_spice("cam.ron", ["--set", "width=4", "--set", "depth=4"], [], ["write", "address", "data", "key"], rows)


def check_large_cam():
    """ABC compares the logic that the transistors are proved to be with the reference in Verilog."""
    cam, settings = ROOT / "designs/cam.ron", ["--set", "width=32", "--set", "depth=64"]
    report = akin("design", cam, *settings, "--target", "transistors", "-o", "cam.ron", "--derivation", "steps.ron")
    require(report["transistors"] <= 14 * 32 * 64, f"the large CAM has {report['transistors']} transistors")
    akin("check", "steps.ron")
    akin("check", cam, "cam.ron", *settings)
    akin("convert", "cam.ron", "-o", "cam.blif", "--plain")
    reference = Path(os.environ["SHARED"]) / "reference/designs.v"
    script = f'read_verilog "{reference}"; chparam -set width 32 -set depth 64 cam; hierarchy -top cam; '
    run(os.environ["YOSYS"], "-q", "-p", script + "proc; flatten; techmap; opt_clean; write_blif reference.blif")
    answer = run(os.environ["ABC"], "-c", "dsec reference.blif cam.blif")
    require("Networks are equivalent" in answer, answer)
    print(f"cam.ron at 32 x 64: {report['transistors'] / (32 * 64):.2f} transistors for each bit, equal to the reference")


def main():
    for name in ("AKIN", "SHARED"):
        os.environ[name] = str(Path(os.environ[name]).resolve())
    with tempfile.TemporaryDirectory() as folder:
        os.chdir(folder)
        check_cell()
        check_seeded_faults()
        every_change = [(row & 1, row >> 1 & 1, row >> 2) for a in range(8) for b in range(a) for row in (a, b)]
        simulate_in_spice("full_adder.ron", [], [], ["a", "b", "cin"], every_change)
        check_small_cam()
        check_large_cam()
        for design in ("counter.ron", "alu.ron"):
            akin("design", ROOT / "designs" / design, "--set", "width=4", "--target", "transistors", "--bench", "bench.sp")
            print(design, re.search(r"PASS.*", run("ngspice", "-b", "bench.sp"))[0])


if __name__ == "__main__":
    main()
