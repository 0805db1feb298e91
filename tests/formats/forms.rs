//! The awkward but real files in `forms/`, each against its reference.

use std::sync::Arc;

use akin::base::FileError;
use akin::formats;
use akin::formats::{Context, Format, ReadOptions, WriteOptions};
use akin::ir::{CellExpansion, Circuit};

use crate::formats::common::{assert_same, bit_names, context, form};

/// Reads a form together with the library or netlist that it needs.
fn read_form(file: &str, needs: &str) -> Result<(Circuit, Context), FileError> {
    let is_library = file.ends_with("lib");
    let (netlist, library) = if is_library {
        (needs, file)
    } else {
        (file, needs)
    };
    let mut context = context();
    if library != "-" {
        context.cells = Arc::new(formats::read_cells(&form(library))?);
    }
    let circuit = akin::frontend::read(&form(netlist), &context, &ReadOptions::default())?.circuit;
    let expanded = context
        .cells
        .expand_instances(&circuit, CellExpansion::All)
        .unwrap()
        .into_owned();
    Ok((expanded, context))
}

#[test]
fn every_good_form_equals_its_reference() {
    let index = std::fs::read_to_string(form("INDEX.tsv")).unwrap();
    let rows = index
        .lines()
        .skip(1)
        .map(|row| Vec::from_iter(row.split('\t')));
    for row in rows.filter(|row| !row[0].starts_with("refuse/")) {
        let (circuit, context) = read_form(row[0], row[3]).unwrap();
        let mut reference =
            std::fs::read_to_string(form(row[0]).with_extension("expected.blif")).unwrap();
        let parse = |text: &[u8]| {
            akin::frontend::parse(text, Format::Blif, &context, &ReadOptions::default())
                .unwrap()
                .circuit
        };
        if row[1].contains("POSITION") {
            let named = parse(reference.as_bytes());
            let ports = |circuit: &Circuit| bit_names(circuit.ports().iter().map(|port| &port.net));
            let renames: Vec<_> = ports(&named).into_iter().zip(ports(&circuit)).collect();
            let renamed = |word: &str| {
                renames
                    .iter()
                    .find(|(old, _)| old == word)
                    .map_or(word, |(_, new)| new)
                    .to_owned()
            };
            let line = |line: &str| Vec::from_iter(line.split(' ').map(renamed)).join(" ") + "\n";
            reference = reference.lines().map(line).collect();
        }
        let reference = parse(reference.as_bytes());
        assert_same(&circuit, &reference, row[0]);
        let verilog = formats::write(
            &circuit,
            Format::Verilog,
            &context,
            &WriteOptions::default(),
        )
        .unwrap();
        akin::frontend::parse(
            &verilog.bytes,
            Format::Verilog,
            &context,
            &ReadOptions::default(),
        )
        .unwrap();
        let plain = formats::write(
            &circuit,
            Format::Blif,
            &context,
            &WriteOptions { plain: true },
        )
        .unwrap();
        assert_same(&parse(&plain.bytes), &reference, row[0]);
    }
}

#[test]
fn every_bad_form_is_refused_with_its_cause() {
    for (file, needs, message) in [
        (
            "combinational-loop.blif",
            "-",
            ":4: combinational loop through `pong`, `ping` (lines 4 and 6)",
        ),
        (
            "undriven-net.bench",
            "-",
            ":5: `carry_n` has no driver; did you mean `carry_in`?",
        ),
        (
            "truncated-binary.aig",
            "-",
            ": the file ends early, in AND 2 of 3, at byte offset 19",
        ),
        (
            "four-billion-nodes.aig",
            "-",
            ":1: the header claims 4000000000 ANDs, which cannot fit in a file of 36 bytes",
        ),
        (
            "delta-below-zero.aig",
            "-",
            ": AND 1 (literal 6): delta 9 is out of range",
        ),
        (
            "two-drivers.v",
            "-",
            ":5: `y[1]` has two drivers (lines 4 and 5)",
        ),
        (
            "recursive-module.v",
            "-",
            ":8: instance `u`: recursive instantiation: ping -> pong -> ping",
        ),
        (
            "unknown-cell.v",
            "-",
            ":4: instance `u3`: unknown cell `NAND2_Q7`: define it in the sources, or supply its library with --cells",
        ),
        (
            "index-out-of-range.v",
            "-",
            ":4: `a[0]` is outside `a[4:1]`",
        ),
        (
            "width-mismatch.json",
            "-",
            ":11: cell `masker`: port A has 1 bit, but A_WIDTH is 2",
        ),
        (
            "function-names-missing-pin.lib",
            "liberty/pin-name-list.netlist.v",
            ":22: cell `F1`: pin `Y`: unknown pin `C`",
        ),
        (
            "cover-row-too-short.blif",
            "-",
            ":6: `y` has 3 inputs, but the row has 2",
        ),
    ] {
        let error = read_form(&format!("refuse/{file}"), needs)
            .unwrap_err()
            .to_string();
        assert!(error.contains(message), "{error}");
    }
}
