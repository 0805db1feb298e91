//! Each block that is read, and each cell that is made of it, has its instance and its source line.

use std::collections::BTreeSet;
use std::hash::BuildHasher;

use akin::base::JobControl;
use akin::formats::{Format, Read};
use akin::ir::BlockType;
use akin::report::{SourceLocation, trace_source_locations};

use super::common::parse;
use super::verilog_shell::create_shell;
use crate::engine::common::{DEFAULT_WORKSPACE, synthesize_default};

/// `counter` is on a cycle, so it is inlined as soon as it is read.
const TOP: &str = "module top(input clk, input [1:0] a, b, c, d, output [1:0] q, y, z, output w);
  wire [1:0] next;
  counter state(clk, next, q);
  assign next = q ^ a;
  wrapper left(a, b, y), right(c, d, z);
  assign w = b[0] & d[1];
endmodule
";
const PARTS: &str = "module wrapper(input [1:0] a, b, output [1:0] y);
  adder inner(a, b, y);
endmodule
`include \"adder.vh\"
module counter(input clk, input [1:0] d, output reg [1:0] q);
  always @(posedge clk) q <= d;
endmodule
";
const ADDER: &str = "module adder(input [1:0] a, b, output [1:0] y);

  assign y = a + b;
endmodule
";

/// `prefix` is added to the top module's file.
fn read_design(prefix: &str) -> Read {
    let top = format!("{prefix} {TOP}");
    let shell = create_shell(&[
        ("rtl/top.v", &top),
        ("rtl/parts.v", PARTS),
        ("rtl/adder.vh", ADDER),
    ]);
    DEFAULT_WORKSPACE
        .read(&shell.get_path("rtl"), &Default::default())
        .unwrap()
}

fn format_location(SourceLocation { instance, span }: SourceLocation) -> String {
    let span = span.unwrap();
    let file = span.path.file_name().unwrap().display();
    format!(
        "{}({}) {file}:{}",
        instance.module, instance.path, span.line
    )
}

fn assert_locations(read: &Read) {
    let circuit = &read.circuit;
    let locate = |circuit, block| {
        format_location(SourceLocation::from_block(circuit, block, &read.source_map))
    };
    let locations: BTreeSet<String> = circuit
        .iter_blocks()
        .map(|block| locate(circuit, block.id))
        .collect();
    let expected_locations = [
        "counter(state) parts.v:6",
        "top() top.v:4",
        "top() top.v:6",
        "wrapper(left) top.v:5",
        "wrapper(right) top.v:5",
    ];
    assert_eq!(Vec::from_iter(locations), expected_locations);

    let modules: Vec<_> = circuit
        .block_types()
        .iter()
        .filter_map(|block_type| match block_type {
            BlockType::Composite(module) => Some(module.body()),
            _ => None,
        })
        .collect();
    let [wrapper] = modules[..] else {
        panic!("expected one type for both wrappers");
    };
    let inner_block = wrapper.iter_blocks().next().unwrap();
    assert_eq!(locate(wrapper, inner_block.id), "adder(inner) parts.v:2");

    let result = synthesize_default(circuit);
    let prover = DEFAULT_WORKSPACE.grammar().prover();
    let cell_locations = trace_source_locations(
        &result.derivation,
        &read.source_map,
        prover,
        &JobControl::default(),
    )
    .unwrap();
    assert_eq!(cell_locations.len(), result.circuit.block_count());
    let cell_locations: BTreeSet<String> =
        cell_locations.into_iter().map(format_location).collect();
    let expected_locations = [
        "adder(left.inner) adder.vh:3",
        "adder(right.inner) adder.vh:3",
        "counter(state) parts.v:6",
        "top() top.v:4",
        "top() top.v:6",
    ];
    assert_eq!(Vec::from_iter(cell_locations), expected_locations);
}

#[test]
fn the_built_in_reader_records_locations() {
    assert_locations(&read_design(""));
}

#[test]
#[ignore = "needs Yosys"]
fn both_yosys_routes_record_locations() {
    let slang_read = read_design("package p; endpackage");
    assert!(slang_read.notes.is_empty(), "{:?}", slang_read.notes);
    assert_locations(&slang_read);

    // Only Yosys's own reader accepts a comma after the last port.
    let native_read = read_design("(* blackbox *) module unused(input a,); endmodule");
    assert!(native_read.notes[0].contains("Yosys's own reader is used"));
    assert_locations(&native_read);
}

#[test]
fn lines_do_not_affect_equality_or_hashing() {
    let [first, second] =
        ["", "\n\n"].map(|prefix| parse(Format::Verilog, format!("{prefix}{ADDER}")).unwrap());
    let block = first.iter_blocks().next().unwrap().id;
    assert_eq!(
        [first.get_block_line(block), second.get_block_line(block)],
        [Some(3), Some(5)]
    );
    assert_eq!(first, second);
    let hasher = std::hash::RandomState::new();
    assert_eq!(hasher.hash_one(&first), hasher.hash_one(&second));
}
