//! Reading Liberty libraries.

use std::io::Write;
use std::sync::Arc;

use akin::formats::{self, Context, Format, ReadOptions};
use akin::ir::{CellExpansion, Circuit};
use akin::technology::CellLibrary;

use crate::formats::common::{context, evaluate, form};

fn small() -> Context {
    Context {
        cells: Arc::new(formats::read_cells(&form("../small.lib")).unwrap()),
        ..context()
    }
}

fn verilog(text: &str) -> Circuit {
    let context = small();
    let read = akin::frontend::parse(
        text.as_bytes(),
        Format::Verilog,
        &context,
        &ReadOptions::default(),
    )
    .unwrap();
    context
        .cells
        .expand_instances(&read.circuit, CellExpansion::All)
        .unwrap()
        .into_owned()
}

#[test]
fn only_usable_small_cells_are_offered_with_their_delays() {
    let [nor] = &small().cells.cells[..] else {
        panic!("more than the NOR gate")
    };
    assert_eq!(
        (nor.outputs[0].table & 15, &nor.outputs[0].delays[..]),
        (1, &[2.0, 0.5][..])
    );
}

#[test]
fn a_netlist_may_use_wide_and_avoided_cells() {
    let circuit = verilog(
        "module m(input [7:0] a, output y); FREE u (.A(a[7]), .B(t), .Y(y));
        AND7 v (.A(a[0]), .B(a[1]), .C(a[2]), .D(a[3]), .E(a[4]), .F(a[5]), .G(a[6]), .Y(t)); endmodule",
    );
    assert_eq!(
        [0x7f, 0xff, 0x80, 0x3f].map(|inputs| evaluate(&circuit, inputs)),
        [1, 0, 1, 0]
    );
}

const INVERTER: &str = r#"cell (INV) { area : 1; pin (A) { direction : input; capacitance : 1; }
    pin (Y) { direction : output; function : "!A";
        timing () { related_pin : "A"; cell_rise (by_load) { values ("0, 8"); } } } }"#;
const TEMPLATE: &str = r#"lu_table_template (by_load) { variable_1 : total_output_net_capacitance; index_1 ("0, 8"); }"#;

/// Writes `files`, and reads those whose names start with `top` as one library.
fn read_files(files: &[(&str, &[u8])]) -> Result<CellLibrary, String> {
    let directory = tempfile::tempdir().unwrap();
    let mut paths = Vec::new();
    for (name, bytes) in files {
        let path = directory.path().join(name);
        std::fs::write(&path, bytes).unwrap();
        paths.extend(name.starts_with("top").then_some(path));
    }
    formats::read_cell_files(&paths).map_err(|error| error.to_string())
}

fn read_library(members: &str) -> CellLibrary {
    read_files(&[("top.lib", format!("library (l) {{ {members} }}").as_bytes())]).unwrap()
}

#[test]
fn files_with_other_units_are_converted_to_those_of_the_first() {
    let first = format!(
        r#"library (a) {{ time_unit : "1ns"; capacitive_load_unit (1, pf); {TEMPLATE} {INVERTER} }}"#
    );
    let second = format!(r#"library (b) {{ time_unit : "1ps"; capacitive_load_unit (1, ff); {TEMPLATE} {INVERTER} }}"#)
        .replace("INV", "INV2")
        .replace("capacitance : 1", "capacitance : 1000")
        .replace("0, 8", "0, 8000");
    let library = read_files(&[
        ("top1.lib", first.as_bytes()),
        ("top2.lib", second.as_bytes()),
    ])
    .unwrap();
    for name in ["INV", "INV2"] {
        let delay = library.find_cell(name).unwrap().outputs[0].delays[0];
        assert!((delay - 4.0).abs() < 1e-9, "{name}: {delay}");
    }
}

#[test]
fn compressed_files_and_included_files_are_read() {
    let mut encoder = flate2::write::GzEncoder::new(Vec::new(), flate2::Compression::fast());
    encoder
        .write_all(br#"library (l) { comment : "a \"quoted\" word"; include_file (gates.inc); }"#)
        .unwrap();
    let compressed = encoder.finish().unwrap();
    let library = read_files(&[
        ("top.lib.gz", &compressed),
        ("gates.inc", INVERTER.as_bytes()),
    ])
    .unwrap();
    assert!(library.has_cell("INV"));

    let error = read_files(&[("top.lib.gz", &compressed)]).unwrap_err();
    assert!(
        error.contains("top.lib.gz:1: include_file: there is no file"),
        "{error}"
    );
    let error = read_files(&[("top.lib.gz", &compressed[..20])]).unwrap_err();
    assert!(error.contains("the gzip data is damaged"), "{error}");
    let error = read_files(&[("top.lib", b"library (l) { include_file (top.lib); }")]).unwrap_err();
    assert!(error.contains("include_file nests more than"), "{error}");
}

#[test]
fn two_functions_for_one_cell_name_are_refused() {
    let first = format!("library (a) {{ {INVERTER} }}");
    let same = read_files(&[("top.lib", first.repeat(2).as_bytes())]).unwrap();
    assert_eq!(same.cells.len(), 1);
    let error = read_files(&[
        ("top1.lib", first.as_bytes()),
        ("top2.lib", first.replace("!A", "A").as_bytes()),
    ])
    .unwrap_err();
    assert!(
        error.contains("top2.lib:1: cell `INV` is already defined"),
        "{error}"
    );
}

#[test]
fn special_cells_are_readable_but_never_selected() {
    for (original, replacement) in [
        ("area : 1;", "is_isolation_cell : true;"),
        ("area : 1;", "is_level_shifter : TRUE;"),
        ("area : 1;", "retention_cell : balloon;"),
        ("area : 1;", "pg_pin (KEEP) { pg_type : backup_power; }"),
        ("area : 1;", "pin (UNUSED) { direction : input; }"),
        (
            "direction : output;",
            "direction : output; driver_type : open_drain;",
        ),
    ] {
        let library = read_library(&INVERTER.replace(original, replacement));
        assert!(
            library.cells.is_empty() && library.has_cell("INV"),
            "{replacement}"
        );
    }
    let library =
        read_library(&INVERTER.replace("area : 1;", "pin (VDD, VSS) { direction : inout; }"));
    assert_eq!(library.cells[0].inputs, ["A"]);
}
