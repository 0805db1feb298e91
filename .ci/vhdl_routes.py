#!/usr/bin/env python3
"""Compares Akin's own VHDL reader and its GHDL route with GHDL's simulator.

The entities come from tests/formats/vhdl and from seeded random expressions. Akin converts each to Verilog, whose trace
in Icarus Verilog must equal the simulator's wherever that is 0, 1 or Z. `--update` rewrites the checksums in expressions.tsv,
which `cargo test` compares with. Other arguments select entities by a part of their name.
"""

import os
import random
import subprocess
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from itertools import groupby
from pathlib import Path

FIXTURES = Path(__file__).resolve().parent.parent / "tests/formats/vhdl"
TABLE_PATH = FIXTURES / "expressions.tsv"
RANDOM_ENTITY_COUNT = 6
RANDOM_EXPRESSION_COUNT = 15
SEQUENTIAL_STEP_COUNT = 600
TIMEOUT_SECONDS = 120
CONTEXT = "library ieee; use ieee.std_logic_1164.all; use ieee.numeric_std.all;\n"
DESIGN_INPUTS = {"clk": 1, "r": 1, "e": 1, "a": 4, "b": 4}
EXPRESSION_INPUTS = {"e": 1, "b": 4, "a": 4}
# The routes that must read an entity. GHDL 2.0 refuses those of "own-only".
ROUTES = {"own": ["own", "ghdl"], "own-only": ["own"], "ghdl": ["ghdl"]}
# Akin's own reader hands over at a type declaration.
HANDOVER_DECLARATION = "type handover is (forced);"


@dataclass
class Expression:
    route: str
    package: str
    # 0 for a condition.
    width: int
    checksum: int
    text: str


@dataclass
class Entity:
    name: str
    route: str
    text: str
    inputs: dict[str, int]
    output_width: int
    expressions: list[Expression] = field(default_factory=list)


def run_tool(*arguments: str | Path, directory: Path, environment: dict[str, str] | None = None) -> str:
    result = subprocess.run(
        arguments,
        cwd=directory,
        env=os.environ | (environment or {}),
        capture_output=True,
        text=True,
        timeout=TIMEOUT_SECONDS,
        check=False,
    )
    if result.returncode != 0:
        raise RuntimeError(f"{Path(arguments[0]).name}: {(result.stderr + result.stdout)[-400:]}")
    return result.stdout


def create_expression_entity(name: str, expressions: list[Expression]) -> Entity:
    package = expressions[0].package
    statements = []
    offset = 0
    for expression in expressions:
        if expression.width == 0:
            statements.append(f"y({offset}) <= '1' when {expression.text} else '0';")
        elif package == "std_logic_arith" and not expression.text.startswith(("sh", "conv_signed", "conv_unsigned")):
            # Its operators are overloaded on the result type, so a conversion would be ambiguous.
            statements.append(f"y({offset + expression.width - 1} downto {offset}) <= {expression.text};")
        else:
            statements.append(
                f"y({offset + expression.width - 1} downto {offset}) <= std_logic_vector({expression.text});"
            )
        offset += max(expression.width, 1)
    text = (FIXTURES / "expression_frame.vhd").read_text()
    if package == "std_logic_arith":
        text = text.replace("to_integer", "conv_integer")
    elif package != "numeric_std":
        package = f"numeric_std.all, ieee.{package}"
    text = text.replace("PACKAGE_NAME", package).replace("OUTPUT_WIDTH", str(offset))
    text = text.replace("STATEMENTS", "\n".join(statements))
    return Entity(name, expressions[0].route, text, EXPRESSION_INPUTS, offset, expressions)


def read_expressions() -> list[Expression]:
    rows = [line.split("\t") for line in TABLE_PATH.read_text().splitlines()[1:]]
    return [
        Expression(route, package, int(width), int(checksum), text) for route, package, width, checksum, text in rows
    ]


def read_designs() -> list[Entity]:
    entities = []
    for section in (FIXTURES / "designs.txt").read_text().split("\n== ")[1:]:
        heading, body = section.split("\n", 1)
        route, name = heading.split()
        units, _, architecture = body.rpartition("\ntop\n")
        text = (
            f"{CONTEXT if units else ''}{units}\n{CONTEXT}entity top is port (clk, r, e : in std_logic; "
            "a, b : in std_logic_vector(3 downto 0); y : out std_logic_vector(3 downto 0)); end;\n"
            f"architecture rtl of top is\n{architecture}end;\n"
        )
        entities.append(Entity(name, route, text, DESIGN_INPUTS, 4))
    return entities


def generate_number(generator: random.Random, prefix: str, depth: int) -> tuple[str, int]:
    """Returns an expression and its width. It is unsigned if `prefix` is "u", and signed if that is "s"."""
    if depth == 0:
        width = generator.randint(2, 4)
        return f"{prefix}{generator.choice('ab')}({width - 1} downto 0)", width
    left, width = generate_number(generator, prefix, depth - 1)
    right, right_width = generate_number(generator, prefix, generator.randrange(depth))
    integer = generator.choice([value for value in range(-20 if prefix == "s" else 1, 21) if value != 0])
    size = generator.randint(2, 6)
    return generator.choice(
        [
            (f"({left} {generator.choice('+-')} {right})", max(width, right_width)),
            (f"({left} * {right})", width + right_width),
            (f"({left} & {right})", width + right_width),
            (f"({left} {generator.choice(['+', '-', '/', 'mod', 'rem'])} ({integer}))", width),
            (f"({left} / {prefix}d)", width),
            (f"({left} {generator.choice(['mod', 'rem'])} {prefix}d)", 4),
            (f"resize({left}, {size})", size),
            (f"{generator.choice(['shift_left', 'shift_right'])}({left}, n)", width),
            (f"(not {left})", width),
        ]
    )


def generate_entity(seed: int) -> Entity:
    generator = random.Random(seed)
    expressions = []
    for _ in range(RANDOM_EXPRESSION_COUNT):
        prefix = generator.choice("us")
        text, width = generate_number(generator, prefix, generator.randint(1, 3))
        if generator.random() < 0.3:
            other = generator.choice([generate_number(generator, prefix, 1)[0], str(generator.randrange(40))])
            text, width = f"{text} {generator.choice(['=', '/=', '<', '<=', '>', '>='])} {other}", 0
        expressions.append(Expression("own", "numeric_std", width, 0, text))
    return create_expression_entity(f"random-{seed}", expressions)


def list_stimulus(entity: Entity) -> list[str]:
    """Returns the concatenated inputs of each step. With a clock, one port changes at a time, so nothing races."""
    bit_count = sum(entity.inputs.values())
    if "clk" not in entity.inputs:
        return [f"{value:0{bit_count}b}" for value in range(2**bit_count)]
    generator = random.Random(1)
    values = dict.fromkeys(entity.inputs, 0)
    steps = []
    for _ in range(SEQUENTIAL_STEP_COUNT):
        steps.append("".join(f"{values[name]:0{width}b}" for name, width in entity.inputs.items()))
        name = generator.choice(["clk", "clk", *entity.inputs])
        values[name] = int(generator.random() < 0.2) if name == "r" else generator.getrandbits(entity.inputs[name])
    return steps


def list_port_slices(entity: Entity) -> list[tuple[str, int, int]]:
    """Returns each input with its highest and lowest index in a step of the stimulus."""
    end = sum(entity.inputs.values())
    slices = []
    for name, width in entity.inputs.items():
        slices.append((name, end - 1, end - width))
        end -= width
    return slices


def simulate_source(entity: Entity, directory: Path) -> list[str]:
    ports = ", ".join(
        f"{name} => step({high})" if high == low else f"{name} => step({high} downto {low})"
        for name, high, low in list_port_slices(entity)
    )
    (directory / "tb.vhd").write_text(f"""
        library ieee; use ieee.std_logic_1164.all; use std.textio.all;
        entity tb is end;
        architecture generated of tb is
          signal step : std_logic_vector({sum(entity.inputs.values()) - 1} downto 0) := (others => '0');
          signal y : std_logic_vector({entity.output_width - 1} downto 0);
        begin
          dut : entity work.top port map ({ports}, y => y);
          process
            file stimulus : text open read_mode is "stimulus.txt";
            variable row : line;
            variable value : std_logic_vector(step'range);
          begin
            while not endfile(stimulus) loop
              readline(stimulus, row); read(row, value); step <= value; wait for 1 ns;
              write(row, to_string(y)); writeline(output, row);
            end loop;
            wait;
          end process;
        end;""")
    (directory / "source.vhd").write_text(entity.text)
    options = ["--std=08", "-fsynopsys", "-fexplicit", "source.vhd", "tb.vhd"]
    output = run_tool("ghdl", "-c", *options, "-r", "tb", "--asserts=disable", directory=directory)
    return output.split()


def simulate_conversion(entity: Entity, route: str, step_count: int, directory: Path) -> list[str]:
    text = entity.text
    if route == "ghdl":
        text = text.replace("architecture rtl of top is", f"architecture rtl of top is {HANDOVER_DECLARATION}")
    (directory / "source.vhd").write_text(text)
    environment = {"GHDL": str(directory / "missing")} if route == "own" else {}
    akin = Path(os.environ["AKIN"]).resolve()
    run_tool(akin, "convert", "source.vhd", "--top", "top", "-o", "top.v", directory=directory, environment=environment)
    ports = ", ".join(f".{name}(step[{high}:{low}])" for name, high, low in list_port_slices(entity))
    (directory / "tb.v").write_text(f"""
        module tb;
          reg [{sum(entity.inputs.values()) - 1}:0] step = {{1'b0, {sum(entity.inputs.values()) - 1}'bx}}, steps [0:{step_count - 1}];
          wire [{entity.output_width - 1}:0] y;
          top dut({ports}, .y(y));
          initial begin
            $readmemb("stimulus.txt", steps);
            for (int index = 0; index < {step_count}; index++) begin step = steps[index]; #1 $display("%b", y); end
          end
        endmodule""")
    run_tool("iverilog", "-g2012", "-o", "simulation", "top.v", "tb.v", directory=directory)
    return run_tool("vvp", "-n", "simulation", directory=directory).split()


def split_columns(entity: Entity, trace: list[str]) -> list[list[str]]:
    """Returns the trace of each expression, or the whole trace of a design."""
    columns = []
    end = entity.output_width
    for width in [max(expression.width, 1) for expression in entity.expressions] or [end]:
        columns.append([row[end - width : end] for row in trace])
        end -= width
    return columns


def compute_checksum(column: list[str]) -> int:
    checksum = 0
    for value in column:
        checksum = (checksum * 31 + int(value, 2)) % 2**32
    return checksum


def check_entity(entity: Entity) -> list[str]:
    """Returns a message for each difference."""
    failures = []
    stimulus = list_stimulus(entity)
    labels = [expression.text for expression in entity.expressions] or ["y"]
    with tempfile.TemporaryDirectory() as name:
        directory = Path(name)
        (directory / "stimulus.txt").write_text("\n".join(stimulus) + "\n")
        try:
            expected_trace = simulate_source(entity, directory)
        except RuntimeError as error:
            return [f"{entity.name}: {error}"]
        if len(expected_trace) != len(stimulus) or not any(set(row) <= set("01") for row in expected_trace):
            return [f"{entity.name}: GHDL's trace is incomplete or all unknown: {expected_trace[:9]}"]
        expected_columns = split_columns(entity, expected_trace)
        for expression, column in zip(entity.expressions, expected_columns, strict=False):
            expression.checksum = compute_checksum(column)
        for route in ROUTES[entity.route]:
            try:
                columns = split_columns(entity, simulate_conversion(entity, route, len(stimulus), directory))
            except RuntimeError as error:
                failures.append(f"{entity.name}, route {route}: {error}")
                continue
            for label, expected_column, column in zip(labels, expected_columns, columns, strict=True):
                for step, expected, actual in zip(stimulus, expected_column, column, strict=True):
                    if any(
                        left in "01Z" and left != right.upper() for left, right in zip(expected, actual, strict=True)
                    ):
                        failures.append(
                            f"{entity.name}, route {route}: {label} is {actual} at {step}, expected {expected}"
                        )
                        break
    return failures


def main() -> int:
    filters = [argument for argument in sys.argv[1:] if argument != "--update"]
    expressions = read_expressions()
    groups = groupby(expressions, lambda expression: f"{expression.package}-{expression.route}")
    entities = [create_expression_entity(name, list(group)) for name, group in groups]
    entities += read_designs()
    entities += map(generate_entity, range(RANDOM_ENTITY_COUNT))
    entities = [entity for entity in entities if not filters or any(text in entity.name for text in filters)]
    with ThreadPoolExecutor(os.cpu_count()) as executor:
        failures = [failure for failures in executor.map(check_entity, entities) for failure in failures]
    if "--update" in sys.argv:
        rows = ["\t".join(map(str, vars(expression).values())) for expression in expressions]
        TABLE_PATH.write_text("\n".join([TABLE_PATH.read_text().splitlines()[0], *rows, ""]))
    elif expressions != read_expressions():
        failures.append(f"the checksums in {TABLE_PATH.name} differ from GHDL's; run with --update")
    print(*failures, f"vhdl-routes: {len(entities)} entities, {len(failures)} failures", sep="\n")
    return int(bool(failures))


if __name__ == "__main__":
    sys.exit(main())
