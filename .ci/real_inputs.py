#!/usr/bin/env python3
"""Takes a real processor to sky130 cells and cosimulates it, and runs the fault scripts in SHARED that must pass."""

import json
import os
import subprocess
import sys
import tempfile
from pathlib import Path

SHARED = Path(os.environ["SHARED"])
DESIGN_NAME = "picorv32"
FAULT_CASES = (
    "proofs/check-bit-order",
    "proofs/check-ignores-clock",
    "proofs/check-transistors-clock-as-data",
    "proofs/check-undecided-with-reset",
    "proofs/derivation-own-cells",
    "proofs/dont-care",
    "proofs/lesson-invents-clock",
    "proofs/recoded-fsm",
    "proofs/reset-leaves-x",
    "proofs/set-falls-back-to-defaults",
    "proofs/time-limit-ignored",
    "proofs/unknown-start-counts-as-zero",
    "reading/after-layout",
    "reading/blackbox-parameters",
    "reading/compare-with-x",
    "reading/interface-on-top-module",
    "reading/interrupt-in-yosys",
    "reading/liberty-files",
    "reading/liberty-macro",
    "reading/liberty-syntax-and-tables",
    "reading/library-failures",
    "reading/limits-through-yosys",
    "reading/memory-depth",
    "reading/parameter-override-width",
    "reading/rom-default-then-file",
    "reading/set-reset-initial-value",
    "reading/several-files",
    "reading/sv-package",
    "reading/tristate-pin",
    "reading/two-readers-differ",
    "reading/undeclared-identifier",
    "reading/unobservable-undriven-nets",
    "reading/vectors-check-nothing",
    "reading/verilog-refusals",
    "reading/vhdl-component-default",
    "reading/vhdl-corner-cases",
    "reading/vhdl-rare-rules",
    "reading/vhdl-refusals",
    "reading/vhdl-sensitivity-list",
    "reading/vhdl-simulation-only",
    "reading/vhdl-std-logic-arith",
    "reading/vhdl-std-logic-signed",
    "reading/vhdl-unconstrained-range",
    "reading/vhdl-variable-index",
    "reading/wrong-top",
    "reading/yosys-warnings-dropped",
    "window/port-with-offset",
    "writing/abc-blif-and-bench",
    "writing/blif-parameter",
    "writing/cells-after-proof",
    "writing/inverting-flip-flops",
    "writing/isolation-cells",
    "writing/json-vhdl-generic-registers",
    "writing/keep-delay-line",
    "writing/liberty-unsafe-pins",
    "writing/optimize-is-worse",
    "writing/overwrites-input",
    "writing/ports-change-without-note",
    "writing/prune-after-move",
    "writing/set-reset-unmapped",
    "writing/special-outputs",
    "writing/synchronizer-retimed",
    "writing/tie-cells",
    "writing/transistor-logic-glitches",
    "writing/vhdl-gated-clock",
    "writing/written-files",
    "writing/zero-width-port",
)

sys.dont_write_bytecode = True
sys.path.insert(0, str(SHARED / "tools"))

from cosimulate import run_cosimulation
from signoff import PLATFORMS
from suites import DESIGNS


def check_processor() -> bool:
    design, platform = DESIGNS[DESIGN_NAME], PLATFORMS["sky130"]
    with tempfile.TemporaryDirectory() as directory:
        netlist = Path(directory, "netlist.v")
        options = ["--top", design.top, "--cells", platform.unpack_liberty(), "-o", netlist, "--json"]
        command = [os.environ["AKIN"], "design", *design.get_source_arguments(), *options]
        report = json.loads(subprocess.run(command, stdout=subprocess.PIPE, check=True).stdout)
        comparison = run_cosimulation(design, netlist, platform)
    print(f"{DESIGN_NAME}: {report['verdict']}, area {report['area']}, {comparison}", flush=True)
    return report["verdict"] == "proved" and comparison.compared > 0 and comparison.different == 0


def check_fault_case(name: str) -> bool:
    status = subprocess.run(["bash", SHARED / "data/faults" / name / "run.sh"], check=False).returncode
    print(f"{name}: status {status}", flush=True)
    return status == 0


if __name__ == "__main__":
    results = [check_processor(), *map(check_fault_case, FAULT_CASES)]
    print(f"real-inputs: {results.count(True)} passed, {results.count(False)} failed")
    sys.exit(not all(results))
