//! Reads circuits from text, and compares them by simulation.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use akin::base::FormatError;
use akin::base::Name;
use akin::elaboration::BlockCatalog;
use akin::formats;
use akin::formats::{Context, Format, ReadOptions, WriteOptions, Written};
use akin::ir::{Circuit, Net};
use akin::simulation::Simulator;
use akin::technology::CellLibrary;
use itertools::Itertools;

pub fn context() -> Context {
    Context {
        catalog: BlockCatalog::from_primitives(),
        cells: CellLibrary::default_cmos(),
    }
}

pub fn parse(format: Format, text: impl AsRef<[u8]>) -> Result<Circuit, FormatError> {
    akin::frontend::parse(text.as_ref(), format, &context(), &ReadOptions::default())
        .map(|read| read.circuit)
}

pub fn write(format: Format, circuit: &Circuit) -> Result<Written, FormatError> {
    formats::write(circuit, format, &context(), &WriteOptions::default())
}

/// The kinds of a circuit's own blocks, in alphabetical order.
pub fn blocks(circuit: &Circuit) -> String {
    circuit
        .iter_blocks()
        .map(|block| block.block_type.to_string())
        .sorted()
        .join(" ")
}

/// The outputs as one number, with the inputs as one number. The first port is the least significant.
pub fn evaluate(circuit: &Circuit, inputs: u64) -> u64 {
    let mut simulator = Simulator::new(circuit);
    simulator.set_inputs(
        (0..)
            .zip(circuit.iter_input_bits())
            .map(|(position, bit)| (bit, inputs >> position & 1 == 1)),
    );
    (0..)
        .zip(circuit.iter_output_bits())
        .map(|(position, bit)| u64::from(simulator.get_value(bit)) << position)
        .sum()
}

pub fn form(name: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR"))
        .join("tests/formats/forms")
        .join(name)
}

pub fn bit_names<'a>(nets: impl Iterator<Item = &'a Net>) -> Vec<Name> {
    nets.flat_map(Net::iter_named_bits)
        .map(|(name, _)| name)
        .collect()
}

/// The value of each output in each of many cycles. An input's values depend only on its name.
fn trace(circuit: &Circuit) -> BTreeMap<Name, Vec<bool>> {
    let seed = |name: &str| {
        name.bytes()
            .fold(7_u64, |seed, byte| seed.wrapping_mul(131) ^ u64::from(byte))
    };
    let inputs = circuit.iter_inputs().flat_map(Net::iter_named_bits);
    let mut inputs: Vec<_> = inputs
        .map(|(name, bit)| (bit, fastrand::Rng::with_seed(seed(&name))))
        .collect();
    let (mut simulator, mut trace) = (Simulator::new(circuit), BTreeMap::<Name, Vec<bool>>::new());
    for _ in 0..200 {
        simulator.set_inputs(inputs.iter_mut().map(|(bit, random)| (*bit, random.bool())));
        for (name, bit) in circuit.iter_outputs().flat_map(Net::iter_named_bits) {
            trace
                .entry(name)
                .or_default()
                .push(simulator.get_value(bit));
        }
        simulator.step_cycle();
    }
    trace
}

#[track_caller]
pub fn assert_same(found: &Circuit, expected: &Circuit, what: &str) {
    let (found, expected) = (trace(found), trace(expected));
    assert_eq!(
        Vec::from_iter(found.keys()),
        Vec::from_iter(expected.keys()),
        "the outputs of {what}"
    );
    for (name, values) in &expected {
        assert!(found[name] == *values, "output {name} differs in {what}");
    }
}
