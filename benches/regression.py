#!/usr/bin/env python3
"""Records the netlists and run times of one Akin binary, and compares two records.

    regression.py record SHARED AKIN DIRECTORY [FILTER...]
    regression.py compare BEFORE_DIRECTORY AFTER_DIRECTORY

The cases are the shipped designs, the EPFL and ISCAS circuits under 30,000 gates, and two processors on sky130.
A FILTER selects the cases whose names contain it. `compare` exits with status 1 if any netlist differs.
"""

import argparse
import json
import os
import resource
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path
from statistics import geometric_mean

ROOT = Path(__file__).resolve().parent.parent
MAX_GATE_COUNT = 30_000
# The delay objective is several times slower, so it runs only on the smaller netlists.
MAX_DELAY_GATE_COUNT = 4_000
PROCESSORS = ("picorv32", "vexriscv_min")
METRICS = ("area", "delay", "seconds", "cpu_seconds")

Case = tuple[str, list[str]]


def count_gates(netlist: Path) -> int:
    """Returns the AND count in the header of an AIGER file, or the number of assignments in a .bench file."""
    content = netlist.read_bytes()
    return int(content.split(maxsplit=6)[5]) if netlist.suffix == ".aig" else content.count(b"=")


def list_cases(shared: Path) -> Iterator[Case]:
    """Yields the name of each case's output file, and its arguments for Akin."""
    designs = ROOT / "designs"
    sources = [path for pattern in ("*.ron", "*.v", "*.vhd", "lessons/*.target.v") for path in designs.glob(pattern)]
    for source in sorted(sources):
        if source.name == "safe-to-stack.ron":
            continue
        # The VHDL examples hold latches, and exist to be designed down to transistors.
        if source.suffix == ".vhd":
            yield f"transistors.{source.stem}.sp", ["design", str(source), "--target", "transistors"]
            continue
        for objective in ("area", "delay"):
            yield f"design-{objective}.{source.stem}.blif", ["design", str(source), "--objective", objective]

    for netlist in sorted([*shared.glob("data/epfl/*.aig"), *shared.glob("data/iscas/*.bench")]):
        gate_count = count_gates(netlist)
        if gate_count < MAX_GATE_COUNT:
            yield f"optimize-area.{netlist.stem}.blif", ["optimize", str(netlist)]
        if gate_count < MAX_DELAY_GATE_COUNT:
            yield f"optimize-delay.{netlist.stem}.blif", ["optimize", str(netlist), "--objective", "delay"]

    sys.dont_write_bytecode = True
    sys.path.insert(0, str(shared / "tools"))
    from signoff import PLATFORMS
    from suites import DESIGNS

    cells = str(PLATFORMS["sky130"].unpack_liberty())
    options = ["--cells", cells, "--initial-values", "ignore"]
    for name in PROCESSORS:
        design = DESIGNS[name]
        yield f"sky130.{name}.v", ["design", *design.get_source_arguments(), "--top", design.top, *options]


def get_child_cpu_seconds() -> float:
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime


def run_case(akin: Path, arguments: list[str], output_path: Path) -> dict[str, float]:
    """Runs `akin` with an empty AKIN_HOME, and returns the value of each of METRICS."""
    with tempfile.TemporaryDirectory() as home:
        command = [str(akin), *arguments, "-o", str(output_path), "--json"]
        start_seconds, start_cpu_seconds = time.perf_counter(), get_child_cpu_seconds()
        process = subprocess.run(command, capture_output=True, env={**os.environ, "AKIN_HOME": home}, check=False)
        seconds, cpu_seconds = time.perf_counter() - start_seconds, get_child_cpu_seconds() - start_cpu_seconds
    if process.returncode != 0:
        sys.exit(f"{' '.join(command)}: status {process.returncode}\n{process.stderr.decode()}")
    report = json.loads(process.stdout)
    return {"area": report["area"], "delay": report["delay"], "seconds": seconds, "cpu_seconds": cpu_seconds}


def record_results(shared: Path, akin: Path, directory: Path, filters: list[str]) -> None:
    directory.mkdir(parents=True, exist_ok=True)
    results = {}
    for name, arguments in list_cases(shared):
        if not filters or any(text in name for text in filters):
            results[name] = run_case(akin, arguments, directory / name)
    (directory / "results.json").write_text(json.dumps(results, indent=1))


def compare_results(before_directory: Path, after_directory: Path) -> bool:
    """Prints the ratios of after to before on the cases in `after_directory`. Returns whether all are identical."""
    before = json.loads((before_directory / "results.json").read_text())
    after = json.loads((after_directory / "results.json").read_text())

    def compute_ratio(name: str, metric: str) -> float:
        return after[name][metric] / before[name][metric] if before[name][metric] else 1.0

    def format_ratios(names: list[str]) -> str:
        means = (geometric_mean(compute_ratio(name, metric) for name in names) for metric in METRICS)
        return "  ".join(f"{metric} {mean:.4f}" for metric, mean in zip(METRICS, means, strict=True))

    changed = [
        name for name in after if (before_directory / name).read_bytes() != (after_directory / name).read_bytes()
    ]
    for name in changed:
        print(f"{name:46}{format_ratios([name])}")
    print(f"{len(after) - len(changed)} of {len(after)} netlists are byte-identical. Geometric means:")
    for group in dict.fromkeys(name.split(".")[0] for name in after):
        print(f"{group:46}{format_ratios([name for name in after if name.startswith(f'{group}.')])}")
    print(f"{'all':46}{format_ratios(list(after))}")
    totals = (sum(results[name]["seconds"] for name in after) for results in (before, after))
    print("Total seconds: {:.1f} before, {:.1f} after".format(*totals))
    return not changed


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    commands = parser.add_subparsers(dest="command", required=True)
    record = commands.add_parser("record")
    for name in ("shared", "akin", "directory"):
        record.add_argument(name, type=Path)
    record.add_argument("filters", nargs="*")
    compare = commands.add_parser("compare")
    for name in ("before", "after"):
        compare.add_argument(name, type=Path)
    args = parser.parse_args()
    if args.command == "record":
        record_results(args.shared.resolve(), args.akin.resolve(), args.directory, args.filters)
    else:
        sys.exit(not compare_results(args.before, args.after))


if __name__ == "__main__":
    main()
