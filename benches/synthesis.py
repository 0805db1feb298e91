#!/usr/bin/env python3
"""Runs Akin beside Yosys and ABC, one process at a time, and prints area, delay and time.

    benches/synthesis.py SHARED designs|verilog|large-cam|lessons [NAME...]

SHARED is the folder with the reference designs, baselines and tools. AKIN, YOSYS and ABC name the programs.
Areas and delays are the scorer's. Times are for whole processes, the least of a few runs.
"""
import resource
import sys
from pathlib import Path

sys.dont_write_bytecode = True

from harness import ELABORATED, ROOT, SCRATCH, SHARED, THEIRS, akin, baselines, least, main, options, ours  # noqa: E402
from abc_flows import run_flow  # noqa: E402
from elaborate import REFERENCE, elaborate  # noqa: E402


def peer(name, settings):
    return least(lambda: elaborate(name, settings, ELABORATED) + run_flow(ELABORATED, "standard-amap", THEIRS))


def designs():
    for row in baselines("designs.tsv"):
        name, settings = row["design"], row["settings"].split()
        command = ["design", ROOT / f"designs/{name}.ron", *options(settings)]
        (small, seconds), (fast, _), theirs = ours(*command), ours(*command, "--objective", "delay"), peer(name, settings)
        yield name, {
            "area": small.area, "area/peer": small.area / float(row["standard_area"]),
            "ms": 1000 * seconds, "peer ms": 1000 * theirs, "speed-up": theirs / seconds,
            "delay/peer": fast.delay / float(row["delay"]), "its area/peer": fast.area / float(row["delay_area"]),
        }


def verilog():
    for row in baselines("designs.tsv"):
        name, settings = row["design"], options(row["settings"].split())
        (read, seconds), (drawn, _) = ours("design", REFERENCE, "--top", name, *settings), ours("design", ROOT / f"designs/{name}.ron", *settings)
        yield name, {"area": read.area, "area/.ron": read.area / drawn.area, "ms": 1000 * seconds}


def large_cam():
    settings = ["width=64", "depth=1024"]
    result, seconds = ours("design", ROOT / "designs/cam.ron", *options(settings))
    megabytes = resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss / 1024
    theirs = peer("cam", settings)
    yield "cam", {"area": result.area, "MB": megabytes, "s": seconds, "peer s": theirs, "speed-up": theirs / seconds}


def lessons():
    for row in baselines("lessons.tsv"):
        before, after, target = (SHARED / f"data/lessons/{row['lesson']}.{part}.v" for part in ("before", "after", "target"))
        Path(SCRATCH.name, "personal.ron").unlink(missing_ok=True)
        (cold, _), seconds, (taught, _) = ours("design", target), akin("learn", before, after), ours("design", target)
        yield row["lesson"], {
            "cold": cold.area, "taught": taught.area, "taught/peer": taught.area / float(row["peer_area"]),
            "taught/by hand": taught.area / float(row["by_hand_area"]), "learning ms": 1000 * seconds,
        }


if __name__ == "__main__":
    main(globals())
