#!/usr/bin/env python3
"""Times every command and format as whole processes, and prints Markdown tables.

    benches/everything.py SHARED all|small|commands|formats|libraries|refusals|window [TEXT...]

SHARED is the folder with the reference data, and AKIN names the program. With TEXT, only the cases whose names hold
one of the texts run. A figure that misses its limit is bold, and makes the exit status 1.
"""
import math
import os
import shutil
import subprocess
import sys
from functools import cache
from pathlib import Path

sys.dont_write_bytecode = True

import inputs  # noqa: E402
from harness import NAMES, ROOT, SCRATCH, SHARED, SUITE, measure  # noqa: E402

SMALL_SECONDS = 0.030
REFUSAL_SECONDS = 1
REFUSAL_BYTES = 2 << 30
# Ten times the job may take this many times the CPU time or memory: n log n, and caches that no longer hold it.
MAX_GROWTH = 20
MAX_CPU_SECONDS = 20

DESIGNS, HOME = ROOT / "designs", Path(SCRATCH.name, "home")
FORMATS = ["aig", "aag", "bench", "blif", "v", "vhd", "json", "ron"]
LESSON = [DESIGNS / f"lessons/one-shifter.{side}.v" for side in ("before", "after")]
misses = []


@cache
def made(lines, extension, *sizes):
    """The file of one of `inputs`. It is dated back, since a library that has only just been written is not indexed."""
    path = Path(f"{lines.__name__}-{abs(hash(sizes))}.{extension}")
    with path.open("w") as file:
        file.writelines(f"{line}\n" for line in lines(*sizes))
    os.utime(path, (0, 0))
    return path


@cache
def written(command, source, extension, *options):
    """What a command makes of a file."""
    path = Path(f"{source.stem}-{command}-{abs(hash(options))}.{extension}")
    measure([command, source, *options, *(["--derivation", path] if extension == "steps" else ["-o", path])], HOME)
    return path


def best(arguments, runs, personal=None, **limits):
    """The least of each figure, over up to this many runs or two seconds. Each run starts with the same personal library."""
    costs = []
    shutil.rmtree(HOME, ignore_errors=True)
    HOME.mkdir()
    while len(costs) < runs and sum(cost.seconds for cost in costs) < 2:
        (HOME / "personal.ron").unlink(missing_ok=True)
        if personal:
            shutil.copy2(personal, HOME / "personal.ron")
        costs.append(measure(arguments, HOME, **{"max_seconds": MAX_CPU_SECONDS, **limits}))
    shutil.rmtree(HOME)
    return costs[0]._make(map(min, zip(*costs)))


def row(*cells):
    print("| " + " | ".join(map(str, cells)) + " |", flush=True)


def heading(*titles):
    row(*titles)
    print("|" + "---|" * len(titles))


def judged(name, text, is_within):
    if not is_within:
        misses.append(name)
    return text if is_within else f"**{text}**"


def milliseconds(name, cost, limit):
    return judged(name, f"{1000 * cost.seconds:.0f}", cost.seconds < limit), f"{1000 * cost.cpu_seconds:.0f}", f"{cost.megabytes:.0f}"


def wanted(cases):
    return (case for case in cases if not NAMES or any(text in case[0] for text in NAMES))


def single(cases, limit, runs):
    heading("Job", "ms", "CPU ms", "MB")
    for name, arguments in wanted(cases):
        row(name, *milliseconds(name, best(arguments, runs), limit))


def scaled(cases):
    """Each case has a name, a size with its unit, and a function from a size to arguments; and perhaps one to a library."""
    heading("Job", "Size", "s", "MB", "Ten times: s", "CPU s", "MB", "Growth")
    for name, size, unit, arguments, *library in wanted(cases):
        first, second = (best(arguments(n), 3, *(make(n) for make in library)) for n in (size, 10 * size))
        growth = max(second.cpu_seconds / first.cpu_seconds, second.megabytes / first.megabytes)
        figures = f"{first.seconds:.2f}", f"{first.megabytes:.0f}", f"{second.seconds:.2f}", f"{second.cpu_seconds:.2f}", f"{second.megabytes:.0f}"
        row(name, f"{size:,} {unit}", *figures, judged(name, f"{growth:.0f}", growth <= MAX_GROWTH))


def sized(design, **sizes):
    return [DESIGNS / f"{design}.ron", *(f"--set={name}={size}" for name, size in sizes.items())]


def with_width():
    return [path for path in sorted(DESIGNS.glob("*.ron")) if '"width = ' in path.read_text()]


def small():
    c432, alu = SHARED / "data/iscas/c432.bench", DESIGNS / "alu.ron"
    designs = [(f"design {path.name}", ["design", path, "-o", "out.blif"]) for path in with_width()]
    single(designs, SMALL_SECONDS, 20)
    print()
    others = [
        ("design alu.ron for delay", ["design", alu, "--objective", "delay"]),
        ("design alu.ron on a Liberty library", ["design", alu, "--cells", SHARED / "data/cells/sg13g2_typ.lib"]),
        ("design cam_cell.vhd in transistors", ["design", DESIGNS / "cam_cell.vhd", "--target", "transistors", "-o", "out.sp"]),
        ("design cam.ron, and remember", ["design", DESIGNS / "cam.ron", "--remember"]),
        ("optimize c432", ["optimize", c432]),
        ("explain c432", ["explain", c432]),
        ("learn one-shifter", ["learn", *LESSON]),
        ("check alu.ron against its cells", ["check", alu, written("design", alu, "blif")]),
        ("check its derivation", ["check", written("design", alu, "steps")]),
        ("simulate full_adder.ron", ["simulate", DESIGNS / "full_adder.ron"]),
        ("solve safe-to-stack.ron", ["solve", DESIGNS / "safe-to-stack.ron"]),
        ("draw alu.ron", ["convert", alu, "-o", "out.svg"]),
        *((f"convert c432 from .{it} to .{it}", ["convert", written("convert", c432, it), "-o", f"out.{it}"]) for it in FORMATS),
        ("rules list", ["rules", "list"]),
        ("rules verify", ["rules", "verify"]),
        ("examples", ["examples"]),
        ("completions", ["completions", "bash"]),
    ]
    single(others, math.inf, 10)


def commands():
    datapath = lambda operators: made(inputs.datapath, "v", operators)  # noqa: E731
    row_of = lambda modules: made(inputs.modules, "v", modules)  # noqa: E731
    gates = lambda operators: written("convert", datapath(operators), "aig")  # noqa: E731
    tricks = lambda count: [made(inputs.tricks, "bench", count, factored) for factored in (False, True)]  # noqa: E731
    scaled([
        ("design an adder", 500, "bits", lambda n: ["design", *sized("adder", width=n)]),
        ("design an adder for delay", 100, "bits", lambda n: ["design", *sized("adder", width=n), "--objective", "delay"]),
        ("design an ALU", 50, "bits", lambda n: ["design", *sized("alu", width=n)]),
        ("design a comparator", 500, "bits", lambda n: ["design", *sized("comparator", width=n)]),
        ("design a counter", 500, "bits", lambda n: ["design", *sized("counter", width=n)]),
        ("design a multiplier", 1000, "partial products", lambda n: ["design", *sized("multiplier", width=math.isqrt(n))]),
        ("design a population count", 300, "bits", lambda n: ["design", *sized("popcount", width=n)]),
        ("design a priority encoder", 300, "bits", lambda n: ["design", *sized("priority_encoder", width=n)]),
        ("design a 24-bit CAM", 150, "rows", lambda n: ["design", *sized("cam", width=24, depth=n)]),
        ("design a 24-bit register file", 50, "rows", lambda n: ["design", *sized("register_file", width=24, depth=n)]),
        ("design a pipeline", 40, "operators", lambda n: ["design", datapath(n), "-o", "out.v"]),
        ("design distinct modules", 100, "modules", lambda n: ["design", row_of(n)]),
        ("design a 24-bit CAM in transistors", 30, "rows", lambda n: ["design", *sized("cam", width=24, depth=n), "--target", "transistors", "-o", "out.sp"]),
        ("optimize a pipeline's gates", 30, "operators", lambda n: ["optimize", gates(n)]),
        ("explain them", 30, "operators", lambda n: ["explain", gates(n)]),
        ("check a pipeline against its cells", 16, "operators", lambda n: ["check", datapath(n), written("design", datapath(n), "v")]),
        ("check distinct modules against their cells", 30, "modules", lambda n: ["check", row_of(n), written("design", row_of(n), "v")]),
        ("check a pipeline's derivation", 40, "operators", lambda n: ["check", written("design", datapath(n), "steps")]),
        ("learn one trick", 300, "places", lambda n: ["learn", *tricks(n)]),
        ("simulate a pipeline of 40 operators", 5000, "cycles", lambda n: ["simulate", datapath(40), "--vectors", made(inputs.vectors, "txt", n), "-o", "out.vcd"]),
        ("solve a problem", 10, "steps", lambda n: ["solve", made(inputs.walk, "ron", n)]),
        ("find rules in a pipeline", 1000, "operators", lambda n: ["rules", "find", datapath(n)]),
        ("draw a pipeline", 200, "operators", lambda n: ["convert", datapath(n), "-o", "out.svg"]),
    ])


def formats():
    def cases(extension):
        def stored(lines, source, size):
            return written("convert", made(lines, source, size), extension)

        def copy(*source):
            return lambda n: ["convert", stored(*source, n), "-o", f"out.{extension}"]

        yield f"read .{extension}", 30_000, "gates", lambda n: ["convert", stored(inputs.layers, "bench", n), "-o", "out.aig"]
        yield f"write .{extension}", 30_000, "gates", lambda n: ["convert", written("convert", made(inputs.layers, "bench", n), "aig"), "-o", f"out.{extension}"]
        yield f"both, .{extension}, of one chain", 10_000, "gates", copy(inputs.chain, "bench")
        yield f"both, .{extension}, of ports", 3000, "registers", copy(inputs.ports, "bench")
        if extension in ("v", "json", "ron"):
            yield f"both, .{extension}, of words", 2000, "operators", copy(inputs.datapath, "v")
            yield f"both, .{extension}, of modules", 500, "modules", copy(inputs.modules, "v")

    scaled(case for extension in FORMATS for case in cases(extension))


def libraries():
    rules, alu = lambda count: made(inputs.library, "ron", count), DESIGNS / "alu.ron"  # noqa: E731
    scaled([
        ("design alu.ron", 1000, "rules", lambda n: ["design", alu], rules),
        ("rules list", 1000, "rules", lambda n: ["rules", "list"], rules),
        ("rules retract", 1000, "rules", lambda n: ["rules", "retract", "lesson7"], rules),
        ("rules rename", 1000, "rules", lambda n: ["rules", "rename", "lesson7", "other"], rules),
        ("rules export", 300, "rules", lambda n: ["rules", "export", "-o", HOME / f"copy-{n}.ron"], rules),
        ("rules verify", 100, "rules", lambda n: ["rules", "verify", *(f"lesson{at}" for at in range(n))], rules),
        ("learn one-shifter", 1000, "rules", lambda n: ["learn", *LESSON], rules),
        ("explain c432", 1000, "rules", lambda n: ["explain", SHARED / "data/iscas/c432.bench"], rules),
        ("design alu.ron on genlib", 200, "cells", lambda n: ["design", alu, "--cells", made(inputs.genlib, "genlib", n)]),
        ("design alu.ron on Liberty", 200, "cells", lambda n: ["design", alu, "--cells", made(inputs.liberty, "lib", n)]),
    ])


def refusals():
    """The slowest refusal of each design, over sizes from just too large to larger than any number."""
    heading("Design", "Slowest to refuse", "ms", "CPU ms", "MB")
    limits = {"status": 2, "max_bytes": REFUSAL_BYTES, "max_seconds": 2}
    cases = []
    for path in with_width():
        names = [name for name in ("width", "depth") if f'"{name} = ' in path.read_text()]
        cases.append((path.name, [(f"{name}={size}", [path, "--set", f"{name}={size}"]) for name in names for size in (10**6, 2 * 10**6, 4 * 10**6, 2**62, -1)]))
    adder = DESIGNS / "lessons/add-or-subtract.before.v"
    cases.append(("runaway rules", [(f"Add({it})", [adder, "--library", made(inputs.runaway, "ron", it)]) for it in ("{0, a}, {0, b}", "{a, a}, {b, b}", "b, a")]))
    for name, tries in wanted(cases):
        cost, label = max((best(["design", *arguments], 1, **limits), label) for label, arguments in tries)
        row(name, f"`{label}`", *milliseconds(name, cost, REFUSAL_SECONDS))


def window():
    subprocess.run(["cargo", "bench", "--quiet", "--bench", "schematic"], cwd=ROOT, check=True)


if __name__ == "__main__":
    os.chdir(SCRATCH.name)
    for group in (small, commands, formats, libraries, refusals, window):
        if SUITE in ("all", group.__name__):
            print(f"\n## {group.__name__.capitalize()}\n", flush=True)
            group()
    sys.exit(f"\nOver the limit: {'; '.join(misses)}" if misses else 0)
