//! Technology mapping to the default cells, whose area is their transistor count.

use crate::engine::common::parse_circuit;
use crate::passes::harness::map_to_cells;
use crate::passes::text::{assert_text, format_cells};

fn map_circuit(required_time: Option<f64>, ports: &str, body: &str) -> String {
    let circuit = parse_circuit(ports, body);
    format_cells(map_to_cells(&circuit, required_time).get_circuit())
}

#[test]
fn area_mapping_selects_complex_gate() {
    let actual = map_circuit(None, "a, b, c, d -> y", "y = Or(And(a, b), And(c, d))");
    assert_text(
        &actual,
        "area 10, delay 3.3
         y = INV(AOI22(a, b, c, d))",
    );
}

#[test]
fn required_time_selects_faster_larger_cells() {
    let actual = map_circuit(Some(3.0), "a, b, c, d -> y", "y = Or(And(a, b), And(c, d))");
    assert_text(
        &actual,
        "area 12, delay 2.6
         y = NAND2(NAND2(a, b), NAND2(c, d))",
    );
}

#[test]
fn sum_and_carry_share_multi_output_cell() {
    let actual = map_circuit(
        None,
        "a, b, c -> s, k",
        "p = Xor(a, b); s = Xnor(p, c); k = Nor(And(a, b), And(p, c))",
    );
    assert_text(
        &actual,
        "area 24, delay 5.5
         k, s = FAI(a, b, c)",
    );
}

#[test]
fn sum_alone_gets_no_multi_output_cell() {
    let actual = map_circuit(None, "a, b, c -> s", "s = Xnor(Xor(a, b), c)");
    assert_text(
        &actual,
        "area 20, delay 6.3
         s = XOR2(c, XNOR2(a, b))",
    );
}
