#!/usr/bin/env python3
"""Compares the verdicts of `akin check` with Icarus Verilog, on mutants of random sequential designs.

    mutants.py [COUNT]

The designs mix two clocks, both edges, synchronous and asynchronous resets, enables, unknown initial values and assigned
x. For a proof, Icarus must see no difference on random inputs where the specification is known. For a refutation, it
replays the counterexample, and must see a difference from every power-up state of the specification, with its x as 0,
as 1 and as the mutant chose it; `akin simulate` must replay it too. At least 99 % of the mutants must be decided.
"""

import itertools
import json
import os
import random
import re
import subprocess
import sys
import tempfile
from collections import Counter
from dataclasses import dataclass, replace
from pathlib import Path

CLOCKS = ("clk0", "clk1")
DATA_INPUTS = ("a", "b", "c")
INACTIVE_RESETS = {"rst": 0, "rst_n": 1}
INPUTS = (*CLOCKS, *INACTIVE_RESETS, *DATA_INPUTS)
EDGES = tuple(f"{edge} {clock}" for edge in ("posedge", "negedge") for clock in CLOCKS)
RESET_STYLES = ("none", "synchronous", "asynchronous", "asynchronous_low")
RANDOM_EVENT_COUNT = 300
# Stands in an expression for an assigned x, or for what a design chooses instead.
DONT_CARE = "X"
MIN_DECIDED_FRACTION = 0.99

Inputs = dict[str, int]


@dataclass(frozen=True)
class Register:
    edge: str
    reset_style: str
    reset_value: int
    initial: int | None
    enable: str
    data: str
    # An inverted register stores the complement of its value.
    is_inverted: bool = False


@dataclass(frozen=True)
class Design:
    registers: tuple[Register, ...]
    outputs: tuple[str, str]
    choice: str = "1'bx"


def generate_expression(rng: random.Random, register_count: int, depth: int) -> str:
    if depth == 0:
        names = [*DATA_INPUTS, *(f"v{index}" for index in range(register_count))]
        return rng.choice(["", "~"]) + rng.choice(names)
    left, right = (generate_expression(rng, register_count, rng.randrange(depth)) for _ in range(2))
    return f"({left} {rng.choice('&|^')} {right})"


def insert_dont_care(rng: random.Random, register_count: int, expression: str, probability: float) -> str:
    if rng.random() >= probability:
        return expression
    condition = " & ".join(generate_expression(rng, register_count, 0) for _ in range(2))
    return f"(({condition}) ? {DONT_CARE} : {expression})"


def generate_register(rng: random.Random, register_count: int, edges: list[str], styles: list[str]) -> Register:
    return Register(
        edge=rng.choice(edges),
        reset_style=rng.choice(styles),
        reset_value=rng.randrange(2),
        initial=rng.choice([0, 1, None]),
        enable=rng.choice(["1'b1", generate_expression(rng, register_count, 1)]),
        data=generate_expression(rng, register_count, 3),
    )


def generate_design(rng: random.Random) -> Design:
    count = rng.randint(2, 7)
    edges, styles = rng.sample(EDGES, rng.randint(1, 3)), rng.sample(RESET_STYLES, rng.randint(1, 3))
    registers = tuple(generate_register(rng, count, edges, styles) for _ in range(count))
    outputs = (f"(v0 ^ {generate_expression(rng, count, 2)})", generate_expression(rng, count, 3))
    probability = rng.choice([0, 0.3])
    registers = tuple(
        replace(register, data=insert_dont_care(rng, count, register.data, probability)) for register in registers
    )
    return Design(registers, (outputs[0], insert_dont_care(rng, count, outputs[1], probability)))


def mutate_design(rng: random.Random, design: Design) -> Design:
    """Changes one field of one register, chooses a value for x, and inverts some registers so that they do not pair
    up by name."""
    registers = [replace(register, is_inverted=rng.random() < 0.3) for register in design.registers]
    index = rng.randrange(len(registers))
    field = rng.choice(["edge", "reset_style", "reset_value", "initial", "enable", "data"])
    donor = generate_register(rng, len(registers), list(EDGES), list(RESET_STYLES))
    registers[index] = replace(registers[index], **{field: getattr(donor, field)})
    return replace(design, registers=tuple(registers), choice=generate_expression(rng, len(registers), 1))


def get_stored_initial(register: Register) -> int | None:
    return None if register.initial is None else register.initial ^ register.is_inverted


def format_register(index: int, register: Register) -> str:
    """Uses only `?:` on internal signals, since `if` would hide an x."""
    name, sign = f"q{index}", "~" * register.is_inverted
    reset_value = f"1'b{register.reset_value ^ register.is_inverted}"
    next_value = f"({register.enable}) ? {sign}({register.data}) : {name}"
    process = {
        "none": f"always @({register.edge}) {name} <= {next_value};",
        "synchronous": f"always @({register.edge}) {name} <= rst ? {reset_value} : ({next_value});",
        "asynchronous": f"always @({register.edge} or posedge rst) if (rst) {name} <= {reset_value};",
        "asynchronous_low": f"always @({register.edge} or negedge rst_n) if (!rst_n) {name} <= {reset_value};",
    }[register.reset_style]
    if register.reset_style.startswith("asynchronous"):
        process += f" else {name} <= {next_value};"
    return f"assign v{index} = {sign}{name}; {process}"


def format_module(name: str, design: Design) -> str:
    lines = [f"module {name}(input {', '.join(INPUTS)}, output y0, y1);"]
    for index, register in enumerate(design.registers):
        initial = get_stored_initial(register)
        lines.append(f"reg q{index}{'' if initial is None else f' = {initial}'}; wire v{index};")
    lines += [format_register(index, register) for index, register in enumerate(design.registers)]
    lines += [f"assign y{index} = {expression};" for index, expression in enumerate(design.outputs)]
    return "\n".join([*lines, "endmodule\n"]).replace(DONT_CARE, design.choice)


def list_power_up_states(design: Design) -> list[tuple[int, ...]]:
    initial_values = map(get_stored_initial, design.registers)
    return list(itertools.product(*((0, 1) if value is None else (value,) for value in initial_values)))


def count_matching_states(directory: Path, specification: Design, state: list[int], events: list[Inputs]) -> int:
    """Simulates the implementation from `state`, beside the specification from each of its power-up states. Returns how
    many of those never give a known output that differs, after any of `events`."""
    (directory / "reference.v").write_text(format_module("specification", specification))
    states = list_power_up_states(specification)
    connections = ", ".join(f".{name}({name})" for name in INPUTS)
    instances = {"dut": state} | {f"spec{index}": values for index, values in enumerate(states)}
    lines = [f"module bench; reg {', '.join(INPUTS)}; reg [{len(states) - 1}:0] matching = -1;"]
    lines += [f"{'implementation' if name == 'dut' else 'specification'} {name}({connections});" for name in instances]
    lines.append("task compare; begin")
    lines += [
        f"if (|({{spec{index}.y0, spec{index}.y1}} ^ {{dut.y0, dut.y1}})) matching[{index}] = 0;"
        for index in range(len(states))
    ]
    lines.append("end endtask initial begin")
    # Clocks leave x with an edge, so the registers get their power-up values after that.
    lines += [f"{name} = {value};" for name, value in (events[0] | INACTIVE_RESETS).items()]
    lines.append("#1;")
    lines += [f"{name}.q{index} = {value};" for name, values in instances.items() for index, value in enumerate(values)]
    for event in events:
        assignments = " ".join(f"{name} = {value};" for name, value in event.items())
        lines.append(f"#1 {assignments} #1 compare;")
    lines.append('$display("%b", matching); end endmodule')
    (directory / "bench.v").write_text("\n".join(lines))
    sources = ["bench.v", "reference.v", "implementation.v"]
    subprocess.run(["iverilog", "-g2005", "-o", "simulation", *sources], cwd=directory, check=True)
    return subprocess.run(["vvp", "-n", "simulation"], cwd=directory, check=True, capture_output=True).stdout.count(
        b"1"
    )


def generate_events(rng: random.Random, starts_in_reset: bool) -> list[Inputs]:
    """Each event changes either clocks or other inputs, so that no race decides a value."""
    events = [{name: rng.randrange(2) for name in INPUTS}]
    if starts_in_reset:
        events[0] |= {name: 1 - value for name, value in INACTIVE_RESETS.items()}
    for _ in range(RANDOM_EVENT_COUNT):
        changes = {name: rng.randrange(2) for name in rng.choice([CLOCKS, DATA_INPUTS])}
        if DATA_INPUTS[0] in changes:
            changes |= {name: value ^ (rng.random() < 0.1) for name, value in INACTIVE_RESETS.items()}
        events.append(events[-1] | changes)
    return events


def list_counterexample_events(counterexample: dict) -> list[Inputs]:
    rows = [{name: int(value) for name, value in row.items()} for row in counterexample["cycles"]]
    if counterexample["is_event_based"]:
        return rows
    low, high = (dict.fromkeys(CLOCKS, level) for level in (0, 1))
    return [row | clocks for row in rows for clocks in (low, high, low)][:-2]


def check_mutant(seed: int, directory: Path) -> str:
    """Returns Akin's verdict, or "contradicted"."""
    rng = random.Random(seed)
    specification = generate_design(rng)
    implementation = mutate_design(rng, specification)
    (directory / "specification.v").write_text(format_module("specification", specification))
    (directory / "implementation.v").write_text(format_module("implementation", implementation))
    command = [os.environ["AKIN"], "check", "specification.v", "implementation.v", "--json"]
    command += ["--counterexample", "trace.txt"]
    report = json.loads(subprocess.run(command, cwd=directory, stdout=subprocess.PIPE, check=False).stdout)

    state = list(rng.choice(list_power_up_states(implementation)))
    if report["verdict"] == "proved":
        events = generate_events(rng, starts_in_reset=bool(report["assumptions"]))
        if count_matching_states(directory, specification, state, events) == 0:
            return "contradicted"
    elif report["verdict"] == "refuted":
        for name, value in report["counterexample"]["power_up"].items():
            state[int(re.fullmatch(r"[qv](\d+)", name)[1])] = int(value)
        events = list_counterexample_events(report["counterexample"])
        has_dont_care = specification.choice in format_module("specification", specification)
        for choice in ("1'b0", "1'b1", implementation.choice) if has_dont_care else ("1'b0",):
            if count_matching_states(directory, replace(specification, choice=choice), state, events) > 0:
                return "contradicted"
        replay = [os.environ["AKIN"], "simulate", "implementation.v", "--vectors", "trace.txt"]
        if subprocess.run(replay, cwd=directory, stdout=subprocess.DEVNULL, check=False).returncode != 1:
            return "contradicted"
    return report["verdict"]


def main() -> None:
    count = int(sys.argv[1]) if len(sys.argv) > 1 else 1000
    verdicts: Counter[str] = Counter()
    with tempfile.TemporaryDirectory() as directory:
        for seed in range(count):
            verdict = check_mutant(seed, Path(directory))
            verdicts[verdict] += 1
            if verdict not in ("proved", "refuted"):
                print(f"seed {seed}: {verdict}", flush=True)
    print(f"mutants: {dict(verdicts)}")
    decided_count = verdicts["proved"] + verdicts["refuted"]
    sys.exit(verdicts["contradicted"] > 0 or decided_count < MIN_DECIDED_FRACTION * count)


if __name__ == "__main__":
    main()
