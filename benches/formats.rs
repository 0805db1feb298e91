//! Times reading and writing a million-gate netlist in each format, against Yosys on the same file.
//!
//! `cargo bench --no-default-features --bench formats [aig|blif|v]`, with `YOSYS` set if it is not on the PATH.

use std::path::Path;
use std::process::{Command, ExitCode};
use std::time::Instant;

use akin::elaboration::BlockCatalog;
use akin::formats::{self, Context, Format, ReadOptions, WriteOptions};
use akin::ir::{Bit, BlockType, Circuit, CircuitBuilder, Gate};
use akin::technology::CellLibrary;

#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

const GATES: usize = 1_000_000;
const WIDTH: usize = 1000;
const LEAST_SPEEDUP: f64 = 2.0;

/// Layers of `width` gates, each of which reads the gate above it and one more of that layer, or an input.
fn netlist(width: usize) -> Circuit {
    let (mut builder, mut random) = (CircuitBuilder::new("layers"), fastrand::Rng::with_seed(1));
    let inputs = builder.add_input("a", WIDTH);
    let mut layer = inputs[..width].to_vec();
    for _ in 0..GATES / width {
        let others = if width > 1 { &layer[..] } else { &inputs[1..] };
        let gate = |above: &Bit| {
            let gate = [Gate::And, Gate::Nand, Gate::Or, Gate::Nor][random.usize(..4)];
            builder.add_block(
                &BlockType::from_gate(gate, 2),
                &[*above, others[random.usize(..others.len())]],
            )[0]
        };
        layer = layer.iter().map(gate).collect();
    }
    builder.add_output("y", &layer);
    builder.build_circuit().unwrap()
}

fn save(circuit: &Circuit, path: &Path, context: &Context) {
    let written = formats::write(
        circuit,
        Format::of(path).unwrap(),
        context,
        &WriteOptions::default(),
    )
    .unwrap();
    std::fs::write(path, written.bytes).unwrap();
}

fn seconds(work: impl FnOnce()) -> f64 {
    let start = Instant::now();
    work();
    start.elapsed().as_secs_f64()
}

fn main() -> ExitCode {
    let context = Context {
        catalog: BlockCatalog::from_primitives(),
        cells: CellLibrary::default_cmos(),
    };
    let (folder, mut is_fast) = (tempfile::tempdir().unwrap(), true);
    let wanted: Vec<String> = std::env::args()
        .skip(1)
        .filter(|argument| !argument.starts_with('-'))
        .collect();
    println!("format\takin_chain_s\takin_s\tyosys_s\tspeedup");
    for (extension, script) in [
        ("aig", "read_aiger in.aig; write_aiger -symbols out.aig"),
        ("blif", "read_blif in.blif; write_blif out.blif"),
        ("v", "read_verilog in.v; write_verilog -noattr out.v"),
    ] {
        let [input, output] =
            ["in", "out"].map(|stem| folder.path().join(stem).with_extension(extension));
        if !wanted.is_empty() && !wanted.iter().any(|it| it == extension) {
            continue;
        }
        // Only Akin is timed on the chain, which is a million gates deep.
        let [chain, ours] = [1, WIDTH].map(|width| {
            save(&netlist(width), &input, &context);
            let read = || {
                akin::frontend::read(&input, &context, &ReadOptions::default())
                    .unwrap()
                    .circuit
            };
            seconds(|| save(&read(), &output, &context))
        });
        let mut yosys = Command::new(std::env::var_os("YOSYS").unwrap_or("yosys".into()));
        yosys.args(["-q", "-p", script]).current_dir(&folder);
        let theirs = seconds(|| assert!(yosys.status().expect("Yosys is installed").success()));
        println!(
            "{extension}\t{chain:.2}\t{ours:.2}\t{theirs:.2}\t{:.1}",
            theirs / ours
        );
        is_fast &= theirs >= LEAST_SPEEDUP * ours;
    }
    if is_fast {
        ExitCode::SUCCESS
    } else {
        ExitCode::FAILURE
    }
}
