#!/usr/bin/env python3
"""Reads generated Verilog modules by each route, and compares the results with Icarus Verilog and with each other.

    verilog_routes.py [COUNT]

The routes are Akin's built-in reader, slang, and Yosys's own reader. COUNT modules of random expressions, instances and
registers go through all three. COUNT more, with `case`, loops, latches and memories, go through the last two. Icarus
simulates each result beside its source, and must see the same value wherever the source's is known.
"""

import os
import random
import re
import shutil
import subprocess
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path

AKIN = os.environ["AKIN"]
YOSYS = shutil.which(os.environ.get("YOSYS", "yosys"))
CYCLE_COUNT = 200
OUTPUT_COUNT = 6
OUTPUT_WIDTH = 9
INPUT_DECLARATIONS = {"a": "[3:0]", "b": "signed [4:0]", "c": "[0:2]", "d": "signed [7:2]", "e": "[0:0]"}
INPUT_BIT_COUNT = 19
SELECTS = ("a[2:1]", "b[4]", "c[0:1]", "d[5-:3]", "a[c[1:2]]", "b[a[0]+:2]")
UNARY_OPERATORS = ("-", "~", "!", "&", "|", "^", "~^", "$signed", "$unsigned")
BINARY_OPERATORS = ("+", "-", "*", "&", "|", "^", "~^", "<", "<=", ">", ">=", "==", "!=", "&&", "||")
SHIFT_OPERATORS = ("<<", ">>", ">>>")
DIVISORS = ("4'sd3", "-4'sd3", "3'd4")
# Answers a request for slang as a Yosys before 0.69 does.
YOSYS_WITHOUT_SLANG = """#!/bin/sh
case "$*" in *"-f slang "*) echo "ERROR: No such frontend: slang" >&2; exit 1;; esac
exec "$REAL_YOSYS" "$@"
"""


@dataclass(frozen=True)
class Case:
    name: str
    body: str
    routes: tuple[str, ...]


def generate_operand(generator: random.Random) -> str:
    width = generator.randint(1, 6)
    literal = f"{width}'{generator.choice(('d', 'sd'))}{generator.getrandbits(width - 1)}"
    return generator.choice((*INPUT_DECLARATIONS, generator.choice(SELECTS), literal))


def generate_expression(generator: random.Random, depth: int = 3) -> str:
    if depth == 0:
        return generate_operand(generator)
    first, second, third = (generate_expression(generator, generator.randrange(depth)) for _ in range(3))
    binary = f"({first} {generator.choice(BINARY_OPERATORS)} {second})"
    forms = (
        binary,
        binary,
        f"({generator.choice(UNARY_OPERATORS)}({first}))",
        f"({first} {generator.choice(SHIFT_OPERATORS)} {generator.choice(('c', 'a[1:0]', '2'))})",
        f"({first} ? {second} : {third})",
        f"{{{first}, {{2{{{second}}}}}}}",
        f"({first} {generator.choice('/%')} {generator.choice(DIVISORS)})",
        f"(a ** {generator.choice(('2', 'c'))})",
    )
    return generator.choice(forms)


def generate_dataflow_body(generator: random.Random) -> str:
    """Returns module items within the subset of the built-in reader."""
    expressions = [generate_expression(generator) for _ in range(7)]
    return f"""
  assign y0 = {expressions[0]};
  assign y1 = {expressions[1]};
  assign y2 = {expressions[2]};
  wire [4:0] operand = {expressions[3]};
  wire [3:0] sum;
  offset #(.WIDTH(4), .STEP({generator.randrange(16)})) u(.y(sum), .a(operand[3:0]), .unused());
  assign y3 = {{operand, sum}};
  reg [8:0] state, delayed = {generator.getrandbits(9)};
  always @(posedge clk or negedge rst_n)
    if (rst_n == 1'b0) state <= {generator.getrandbits(9)};
    else if ({expressions[4]}) state <= state + {expressions[5]};
  always @(negedge clk) if (e) delayed[7:1] <= {expressions[6]};
  assign y4 = state, y5 = delayed;
"""


def generate_procedural_body(generator: random.Random) -> str:
    """Returns module items that only the external readers take.

    The write to part of a memory word adds a 0 of that width, since Yosys's own reader does not extend the operands.
    """
    expressions = [generate_expression(generator, 2) for _ in range(8)]
    first_address = generator.randrange(3)
    last_address = first_address + generator.randrange(1, 6)
    labels = generator.sample(range(16), 3)
    table = " ".join(f"{index}: entry = {generator.getrandbits(9)};" for index in range(generator.randint(12, 16)))
    return f"""
  reg [8:0] selected, total, held, entry, marks;
  integer i, j;
  always @* begin
    selected = {generator.choice(("0", "'bx"))};
    casez (a)
      4'b1?0?: selected = {expressions[0]};
      {labels[0]}, {labels[1]}: if (e) selected = {expressions[1]};
      {labels[2]}: case (c) 1: selected[3:0] = {expressions[2]}; default: selected = 7; endcase
    endcase
  end
  always @* begin
    total = 0;
    for (i = 0; i < 4; i = i + 1) if (a[i]) total = total + (b >>> i);
  end
  always @* case (a) {table} default: entry = 0; endcase
  always @* if (clk) held = {expressions[3]} ^ b;
  always @(posedge clk) if (!rst_n) marks <= 0; else marks[c] <= a === 4'b1x00 || {expressions[4]};
  reg [8:0] memory [{first_address}:{last_address}];
  initial for (j = {first_address}; j < {last_address}; j = j + 1) memory[j] = j * 37;
  always @(posedge clk) begin
    if (e) memory[c] <= {expressions[5]};
    if ({expressions[6]}) memory[a][5:2] <= 4'sd0 + {expressions[7]};
  end
  assign y0 = selected, y1 = total, y2 = held, y3 = entry, y4 = marks, y5 = memory[b[2:0]];
"""


def format_source(name: str, body: str) -> str:
    inputs = ", ".join(f"input {declaration} {port}" for port, declaration in INPUT_DECLARATIONS.items())
    outputs = ", ".join(f"y{index}" for index in range(OUTPUT_COUNT))
    return f"""module {name}(output [{OUTPUT_WIDTH}:1] {outputs}, input rst_n, clk, {inputs});{body}endmodule
module offset #(parameter WIDTH = 1, parameter [WIDTH-1:0] STEP = 0)
    (input [WIDTH-1:0] a, output [WIDTH-1:0] y, output unused);
  assign y = a + STEP;
endmodule
"""


def read_by_route(case: Case, route: str, directory: Path) -> Path:
    """Converts `case` to plain Verilog by `route`, and returns the file, whose modules are prefixed with `route`."""
    source = directory / f"{route}_source.v"
    result = directory / f"{route}.v"
    handover_trigger = "" if route == "builtin" else "generate endgenerate\n"
    source.write_text(format_source(f"{route}_top", case.body + handover_trigger))
    program = {"builtin": directory / "missing", "slang": YOSYS, "yosys": directory.parent / "yosys"}[route]
    environment = os.environ | {"YOSYS": str(program), "REAL_YOSYS": YOSYS}
    command = [AKIN, "convert", source, "--top", f"{route}_top", "-o", result]
    process = subprocess.run(command, env=environment, capture_output=True, text=True, check=False)
    if process.returncode != 0 or "own reader is used" in process.stderr:
        raise RuntimeError(f"{route}: {process.stderr}")
    result.write_text(re.sub(r"\boffset", f"{route}_offset", result.read_text()))
    return result


def format_testbench(routes: tuple[str, ...]) -> str:
    """Connects by position, so that the order of the ports is tested too."""
    width = OUTPUT_COUNT * OUTPUT_WIDTH
    instances = []
    for name in ("source", *routes):
        outputs = ", ".join(f"{name}[{index * OUTPUT_WIDTH}+:{OUTPUT_WIDTH}]" for index in range(OUTPUT_COUNT))
        ports = ", ".join((outputs, "rst_n", "clk", *INPUT_DECLARATIONS))
        instances.append(f"wire [{width - 1}:0] {name}; {name}_top {name}_instance({ports});")
    checks = (f'if ({route}[k] !== source[k]) $display("{route}: bit %0d at %0t", k, $time);' for route in routes)
    return f"""module tb;
  reg clk, rst_n; integer cycle, k, known_count = 0;
  {" ".join(f"reg {declaration} {port};" for port, declaration in INPUT_DECLARATIONS.items())}
  {" ".join(instances)}
  initial begin
    for (cycle = 0; cycle < {CYCLE_COUNT}; cycle = cycle + 1) begin
      #1 {{{", ".join(INPUT_DECLARATIONS)}}} = $random & {2**INPUT_BIT_COUNT - 1};
      rst_n = cycle % 50 != 0;
      #1 clk = 1;
      #1 clk = 0;
      #1 for (k = 0; k < {width}; k = k + 1)
        if (source[k] !== 1'bx) begin known_count = known_count + 1; {" ".join(checks)} end
    end
    if (known_count > {CYCLE_COUNT * width // 2}) $display("done");
  end
endmodule
"""


def find_difference(case: Case, directory: Path) -> str | None:
    directory.mkdir()
    try:
        results = [read_by_route(case, route, directory) for route in case.routes]
    except RuntimeError as error:
        return str(error)

    testbench = directory / "tb.v"
    testbench.write_text(format_source("source_top", case.body) + format_testbench(case.routes))
    simulation = directory / "simulation"
    subprocess.run(["iverilog", "-gstrict-expr-width", "-s", "tb", "-o", simulation, testbench, *results], check=True)
    trace = subprocess.run(["vvp", "-n", simulation], capture_output=True, text=True, check=True).stdout
    if trace != "done\n":
        return f"Icarus: {trace[:200]}"

    port_lists = {tuple(re.findall(r"(?:in|out)put.*", get_top_module(result))) for result in results}
    if len(port_lists) != 1:
        return f"the ports differ between the routes: {port_lists}"
    return None


def get_top_module(result: Path) -> str:
    """Returns the text of the top module in `result`, without the `reg` of its ports."""
    text = result.read_text()
    return text[text.index("_top") :].split("endmodule")[0].replace(" reg ", " ")


def main() -> None:
    count = int(sys.argv[1]) if len(sys.argv) > 1 else 20
    cases = []
    for seed in range(count):
        generator = random.Random(seed)
        cases.append(Case(f"dataflow_{seed}", generate_dataflow_body(generator), ("builtin", "slang", "yosys")))
        cases.append(Case(f"procedural_{seed}", generate_procedural_body(generator), ("slang", "yosys")))

    with tempfile.TemporaryDirectory() as directory, ThreadPoolExecutor(2) as pool:
        wrapper = Path(directory, "yosys")
        wrapper.write_text(YOSYS_WITHOUT_SLANG)
        wrapper.chmod(0o755)
        differences = list(pool.map(lambda case: find_difference(case, Path(directory, case.name)), cases))

    failures = [(case, difference) for case, difference in zip(cases, differences, strict=True) if difference]
    for case, difference in failures:
        print(f"{case.name}: {difference}\n{case.body}")
    print(f"verilog-routes: {len(cases) - len(failures)} passed, {len(failures)} failed")
    sys.exit(bool(failures))


if __name__ == "__main__":
    main()
