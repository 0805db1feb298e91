#!/usr/bin/env python3
"""Converts each circuit in designs/ to Verilog and VHDL, which Icarus Verilog and GHDL must accept."""

import os
import subprocess
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

DESIGN_DIRECTORY = Path(__file__).resolve().parent.parent / "designs"
TIMEOUT_SECONDS = 120
CHECK_COMMANDS = {
    "out.v": ["iverilog", "-o", "simulation", "out.v"],
    "out.vhd": ["ghdl", "-s", "--warn-error", "-Wno-hide", "out.vhd"],
}


def list_circuits() -> list[Path]:
    """Leaves out the RON files that hold problems, precedents or libraries."""
    sources = [path for pattern in ("*.v", "*.vhd") for path in DESIGN_DIRECTORY.rglob(pattern)]
    designs = [path for path in DESIGN_DIRECTORY.glob("*.ron") if "top:" in path.read_text()]
    return sorted(sources + designs)


def check_circuit(source: Path) -> list[str]:
    """Returns a message for each command that fails."""
    failures = []
    with tempfile.TemporaryDirectory() as directory:
        for output, check_command in CHECK_COMMANDS.items():
            for command in ([Path(os.environ["AKIN"]).resolve(), "convert", source, "-o", output], check_command):
                result = subprocess.run(
                    command, cwd=directory, capture_output=True, text=True, timeout=TIMEOUT_SECONDS, check=False
                )
                if result.returncode != 0:
                    failures.append(f"{source.name} as {output}: {result.stderr[:300]}")
                    break
    return failures


def main() -> int:
    circuits = list_circuits()
    with ThreadPoolExecutor(os.cpu_count()) as executor:
        failures = [failure for failures in executor.map(check_circuit, circuits) for failure in failures]
    print(*failures, f"shipped-designs: {len(circuits)} circuits, {len(failures)} failures", sep="\n")
    return int(bool(failures) or not circuits)


if __name__ == "__main__":
    sys.exit(main())
