//! Damaged, huge and deep files end in a circuit or a message.

use akin::formats::Format::*;
use akin::formats::{self, MAX_NESTING};
use akin::ir::{BlockType, CircuitBuilder, Gate};
use fastrand::Rng;

use crate::formats::common::{assert_same, context, evaluate, form, parse, write};
use crate::formats::random::{self, State};
use crate::formats::round_trip::FORMATS;

fn mutated(bytes: &[u8], random: &mut Rng) -> Vec<u8> {
    let (mut bytes, at) = (bytes.to_vec(), random.usize(..bytes.len()));
    let end = bytes.len().min(at + random.usize(1..12));
    match random.u8(..7) {
        0 => bytes.truncate(at),
        1 => drop(bytes.drain(at..end)),
        2 => bytes[at] = random.u8(..),
        3 => drop(bytes.splice(at..at, *b"4294967295")),
        4 => bytes.rotate_left(at),
        _ => bytes[at] = bytes[random.usize(..bytes.len())],
    }
    bytes
}

#[test]
fn mutated_netlists_never_panic() {
    let mut random = Rng::with_seed(1);
    for format in FORMATS {
        let bytes = write(format, &random::circuit(3, State::Plain))
            .unwrap()
            .bytes;
        let refused = (0..150)
            .filter(|_| parse(format, mutated(&bytes, &mut random)).is_err())
            .count();
        assert!(refused > 15, "{format:?} refused only {refused}");
    }
}

#[test]
fn mutated_forms_never_panic() {
    let (folder, mut random, mut refused) = (tempfile::tempdir().unwrap(), Rng::with_seed(2), 0);
    for row in std::fs::read_to_string(form("INDEX.tsv"))
        .unwrap()
        .lines()
        .skip(1)
    {
        let source = form(row.split('\t').next().unwrap());
        let (bytes, path) = (
            std::fs::read(&source).unwrap(),
            folder.path().join(source.file_name().unwrap()),
        );
        for _ in 0..40 {
            std::fs::write(&path, mutated(&bytes, &mut random)).unwrap();
            refused += usize::from(match formats::Format::of(&path) {
                Ok(format) => parse(format, std::fs::read(&path).unwrap()).is_err(),
                Err(_) => formats::read_cells(&path).is_err(),
            });
        }
    }
    assert!(refused > 1000, "only {refused} were refused");
}

#[test]
fn line_ends_and_a_byte_order_mark_change_nothing() {
    for format in FORMATS.into_iter().filter(|format| *format != Aiger) {
        let text = String::from_utf8(
            write(format, &random::circuit(4, State::Plain))
                .unwrap()
                .bytes,
        )
        .unwrap();
        let saved = format!("\u{feff}{}", text.trim_end().replace('\n', "\r\n"));
        assert_same(
            &parse(format, saved).unwrap(),
            &parse(format, text).unwrap(),
            &format!("{format:?}"),
        );
    }
}

#[test]
fn bare_carriage_returns_are_named() {
    let file = tempfile::Builder::new().suffix(".blif").tempfile().unwrap();
    std::fs::write(&file, ".model m\r.inputs a\r.outputs a\r").unwrap();
    let error = akin::frontend::read(file.path(), &context(), &Default::default()).unwrap_err();
    assert!(error.cause.contains("carriage return"), "{error}");
}

#[test]
fn a_deep_chain_needs_no_deep_stack() {
    let mut builder = CircuitBuilder::new("chain");
    let (a, b) = (builder.add_input("a", 1)[0], builder.add_input("b", 1)[0]);
    let end = (0..30_001).fold(a, |last, _| {
        builder.add_block(&BlockType::from_gate(Gate::Nand, 2), &[last, b])[0]
    });
    builder.add_output("y", &[end]);
    let chain = builder.build_circuit().unwrap();
    let check = move || {
        for format in [Verilog, Blif, Aiger, Bench] {
            assert_eq!(
                evaluate(
                    &parse(format, write(format, &chain).unwrap().bytes).unwrap(),
                    0b11
                ),
                0
            );
        }
    };
    std::thread::Builder::new()
        .stack_size(128 << 10)
        .spawn(check)
        .unwrap()
        .join()
        .unwrap();
}

#[test]
fn nesting_is_read_up_to_its_limit_and_refused_beyond() {
    for depth in [MAX_NESTING - 5, 50 * MAX_NESTING] {
        let nested = format!("{}a{}", "(".repeat(depth), ")".repeat(depth));
        for (format, text) in [
            (
                Verilog,
                format!("module m(input a, output y); assign y = {nested}; endmodule"),
            ),
            (
                Vhdl,
                format!(
                    "entity m is port (a: in bit; y: out bit); end; architecture r of m is begin y <= {nested}; end;"
                ),
            ),
        ] {
            match parse(format, text) {
                Ok(circuit) => assert!(depth < MAX_NESTING && evaluate(&circuit, 1) == 1),
                Err(error) => assert!(
                    depth > MAX_NESTING && error.cause.contains("nests more than"),
                    "{error}"
                ),
            }
        }
    }
}

#[test]
fn what_is_too_large_is_refused_before_it_is_built() {
    let module = |body: &str| format!("module m(input a, output y); {body} endmodule");
    let doubling: String = (0..60)
        .map(|n| {
            format!(
                ".model m{n}\n.inputs a\n.outputs y\n.subckt m{0} a=a y=t\n.subckt m{0} a=t y=y\n",
                n + 1
            )
        })
        .collect();
    for (format, text, cause) in [
        (
            Verilog,
            module("wire [2000000000:0] w; assign y = a;"),
            "limit",
        ),
        (Verilog, module("assign y = {2000000000{a}};"), "limit"),
        (
            Verilog,
            module("assign y = {100000{a}} / {100000{~a}};"),
            "more than",
        ),
        (
            Verilog,
            module("\n`define X `X `X\n assign y = `X;"),
            "without end",
        ),
        (
            Blif,
            doubling + ".model m60\n.inputs a\n.outputs y\n.names a y\n0 1",
            "more than",
        ),
        (Aiger, "aig 3000000000 3000000000 0 0 0\n".into(), "limit"),
    ] {
        let error = parse(format, text).unwrap_err();
        assert!(error.cause.contains(cause), "{error}");
    }
}
