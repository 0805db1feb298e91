#!/usr/bin/env python3
"""Runs `akin optimize` beside ABC, one process at a time, and prints area, delay and time.

    benches/optimization.py SHARED normal|high|delay|others|shuffled|scaling|larger|revision [NAME...]

SHARED is the folder with the data, baselines and tools. AKIN, YOSYS and ABC name the programs.
Areas and delays are the scorer's. Times are for whole processes, the least of a few runs.
"""
import random
import resource
import sys
from pathlib import Path

sys.dont_write_bytecode = True

from harness import CELLS, NAMES, OURS, ROOT, SCRATCH, SHARED, THEIRS, akin, baselines, least, main, ours  # noqa: E402
from abc_flows import run_flow  # noqa: E402
from elaborate import elaborate  # noqa: E402
from score import score  # noqa: E402

HIGH = ("--effort", "high")


def epfl(name):
    return SHARED / f"data/epfl/{name}.aig"


def scratch(name):
    return Path(SCRATCH.name, name)


def chosen(names):
    return [name for name in names if not NAMES or name in NAMES]


class Netlist:
    """An and-inverter graph without registers, with literals as in AIGER."""

    def __init__(self, inputs, gates, outputs):
        self.inputs, self.gates, self.outputs = inputs, gates, outputs

    @staticmethod
    def read(path):
        akin("convert", path, "-o", scratch("read.aag"))
        header, *lines = scratch("read.aag").read_text().splitlines()
        inputs, _, outputs, gates = map(int, header.split()[2:6])
        rows = [tuple(map(int, line.split())) for line in lines[: inputs + outputs + gates]]
        return Netlist([row[0] for row in rows[:inputs]], rows[inputs + outputs :], [row[0] for row in rows[inputs : inputs + outputs]])

    def write(self, name):
        header = f"aag {len(self.inputs) + len(self.gates)} {len(self.inputs)} 0 {len(self.outputs)} {len(self.gates)}"
        lines = [header, *map(str, self.inputs + self.outputs), *(f"{y} {a} {b}" for y, a, b in self.gates)]
        scratch(name).write_text("\n".join(lines) + "\n")
        return scratch(name)

    def add_inputs(self, count):
        first = len(self.inputs) + len(self.gates) + 1
        self.inputs += [2 * node for node in range(first, first + count)]
        return self.inputs[len(self.inputs) - count :]

    def graft(self, other, inputs):
        """Copies `other` with these literals on its inputs, and returns its outputs."""
        images = {0: 0, **dict(zip(other.inputs, inputs))}
        image = lambda lit: images[lit & ~1] ^ (lit & 1)  # noqa: E731
        for y, a, b in other.gates:
            images[y] = 2 * (len(self.inputs) + len(self.gates) + 1)
            self.gates.append((images[y], image(a), image(b)))
        return [image(output) for output in other.outputs]

    def shuffled(self, dice, with_ports):
        """The same function, with its gates in another topological order, and perhaps its ports in another order."""
        ranks = dict.fromkeys([0, *self.inputs], 0)
        for y, a, b in self.gates:
            ranks[y] = max(ranks[a & ~1], ranks[b & ~1]) + dice.uniform(0.01, 1)
        gates, copy = sorted(self.gates, key=lambda gate: ranks[gate[0]]), Netlist([], [], [])
        ports = lambda given: dice.sample(given, len(given)) if with_ports else given  # noqa: E731
        copy.outputs = copy.graft(Netlist(self.inputs, gates, ports(self.outputs)), ports(copy.add_inputs(len(self.inputs))))
        return copy

    def revised(self, dice, changes):
        """With one input inverted on a few gates."""
        changed = dice.sample(range(len(self.gates)), changes)
        return Netlist(self.inputs, [(y, a ^ (at in changed), b) for at, (y, a, b) in enumerate(self.gates)], self.outputs)


def slices(parts, counts):
    """Copies of the parts. Each reads some outputs of the copy before it, and otherwise inputs of its own."""
    whole, linked = Netlist([], [], []), []
    for part in parts * counts:
        linked = linked[: len(part.inputs) // 4]
        outputs = whole.graft(part, linked + whole.add_inputs(len(part.inputs) - len(linked)))
        whole.outputs, linked = whole.outputs + outputs, outputs[::-1]
    return whole


def beside_abc(path, flow):
    result, seconds = ours("optimize", path)
    theirs = least(lambda: run_flow(path, flow, THEIRS))
    # A peer that was stopped at its time limit has written nothing, and has no time to compare.
    return result.area, {"s": seconds, **({"peer s": theirs, "speed-up": theirs / seconds} if THEIRS.exists() else {})}


def normal():
    for row in baselines("epfl.tsv"):
        area, times = beside_abc(epfl(row["circuit"]), "standard-nf" if row["standard-amap"] == "-" else "standard-amap")
        yield row["circuit"], {"area": area, "area/standard": area / float(row["standard_area"]), **times}


def high():
    for row in baselines("epfl.tsv"):
        result, seconds = ours("optimize", epfl(row["circuit"]), *HIGH)
        yield row["circuit"], {"area": result.area, "area/best": result.area / float(row["best_area"]), "s": seconds}


def delay():
    for row in (row for row in baselines("epfl.tsv") if row["delay"] != "-"):
        result, seconds = ours("optimize", epfl(row["circuit"]), "--objective", "delay")
        ratios = {"delay/peer": result.delay / float(row["delay"]), "area/peer": result.area / float(row["delay_area"])}
        yield row["circuit"], {"delay": result.delay, **ratios, "s": seconds}


def made_by_yosys(name, settings):
    elaborate(name, settings, scratch(f"{name}.blif"))
    return scratch(f"{name}.blif")


def others():
    """ISCAS circuits, and the netlists that Yosys makes of the reference designs."""
    iscas = {path.stem: path for path in sorted(SHARED.glob("data/iscas/*.bench"))}
    for name in chosen(iscas):
        area, times = beside_abc(iscas[name], "standard-amap")
        areas = [score(THEIRS, CELLS).area]
        for flow in ("map", "standard-emap", "standard-nf"):
            run_flow(iscas[name], flow, THEIRS)
            areas += [score(THEIRS, CELLS).area] if THEIRS.exists() else []
        yield name, {"area": area, "area/standard": area / min(areas), **times}
    for row in baselines("designs.tsv"):
        area, times = beside_abc(made_by_yosys(row["design"], row["settings"].split()), "standard-amap")
        yield row["design"], {"area": area, "area/standard": area / float(row["standard_area"]), **times}


def shuffled():
    for row in baselines("epfl.tsv"):
        netlist = Netlist.read(path := epfl(row["circuit"]))
        copies = [netlist, *(netlist.shuffled(random.Random(1), with_ports) for with_ports in (False, True))]
        given = ours("optimize", path)[0].area
        areas = [ours("optimize", copy.write("copy.aag"))[0].area / given for copy in copies]
        yield row["circuit"], {"area": given, **dict(zip(["copy/given", "and gates/given", "and ports/given"], areas))}


def scaling():
    parts = [Netlist.read(SHARED / f"data/iscas/{name}.bench") for name in ("c432", "c880", "c1908", "c3540", "c6288")]
    earlier = None
    for gates in (100_000, 1_000_000):
        netlist = slices(parts, round(gates / 100_000) * round(100_000 / sum(len(part.gates) for part in parts)))
        path = netlist.write("large.aag")
        seconds = min(akin("optimize", path, "-o", OURS) for _ in range(3))
        megabytes = resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss / 1024
        yield f"{len(netlist.gates)} gates", {"s": seconds, "MB": megabytes, **({"s/earlier": seconds / earlier} if earlier else {})}
        earlier = seconds


def transfer(taught, targets, command="optimize"):
    """What high effort gains on the targets, and how much of that normal effort keeps after high effort on `taught`.
    Each circuit is a list of arguments."""

    def total(*effort):
        runs = [ours(command, *target, *effort) for target in targets]
        return sum(result.area for result, _ in runs), sum(seconds for _, seconds in runs)

    scratch("personal.ron").unlink(missing_ok=True)
    (cold, cold_seconds), (deep, _) = total(), total(*HIGH)
    akin(command, *taught, *HIGH, "--remember")
    warm, seconds = total()
    kept = 100 * (cold - warm) / (cold - deep) if deep < cold else float("nan")
    return {"cold": cold, "high": deep, "taught": warm, "% kept": kept, "time/cold": seconds / cold_seconds}


def larger():
    """From one slice to eight; and from 8 bits to 32, of a design and of the netlists that Yosys makes."""
    for name in chosen(["cavlc", "ctrl", "int2float", "router"]):
        part = Netlist.read(epfl(name))
        yield name, transfer([slices([part], 1).write("small.aag")], [[slices([part], 8).write("large.aag")]])
    for name in chosen(["barrel_shifter"]):
        small, large = ([ROOT / f"designs/{name}.ron", f"--set=width={width}"] for width in (8, 32))
        yield name, transfer(small, [large], "design")
    for name in chosen(["alu", "comparator", "popcount", "priority_encoder"]):
        small = made_by_yosys(name, ["width=8"]).rename(scratch("small.blif"))
        yield name, transfer([small], [[made_by_yosys(name, ["width=32"])]])


def revision():
    """Three revisions of each circuit, with three gates changed in each."""
    for name in chosen(["arbiter", "cavlc", "ctrl", "i2c", "int2float", "priority", "router"]):
        netlist = Netlist.read(epfl(name))
        revisions = [[netlist.revised(random.Random(seed), 3).write(f"new{seed}.aag")] for seed in (1, 2, 3)]
        yield name, transfer([netlist.write("old.aag")], revisions)


if __name__ == "__main__":
    main(globals())
