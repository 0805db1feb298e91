//! Conversion of registers to latches, and wiring of transistor networks.

use akin::passes::transistor::{LogicStyle, NetworkLibrary, build_wiring, convert_to_latches};
use akin::verify::Stage;

use crate::engine::common::parse_circuit;
use crate::passes::harness::{check_stages, get_grammar};
use crate::passes::text::{assert_text, format_circuit};

fn convert_registers(ports: &str, body: &str) -> String {
    let circuit = parse_circuit(ports, body);
    let latches = convert_to_latches(&circuit).unwrap();
    format_circuit(check_stages(&circuit, [Stage::Latches(Box::new(latches))]).get_circuit())
}

/// Prints the transistors that replace a netlist of cells. The pins of a transistor are its gate and then its source.
fn wire_transistors(style: LogicStyle, ports: &str, body: &str) -> String {
    let circuit = parse_circuit(ports, body);
    let mut networks = NetworkLibrary::new(get_grammar()).unwrap();
    let wiring = build_wiring(&circuit, &mut networks, &Default::default(), style).unwrap();
    let builder = check_stages(&circuit, [Stage::Transistors(Box::new(wiring))]);
    let transistors = builder.get_circuit().flatten_hierarchy();
    format!(
        "transistors {}\n{}",
        transistors.transistor_count(),
        format_circuit(&transistors)
    )
}

#[test]
fn register_becomes_master_and_slave_latch() {
    let actual = convert_registers("d -> q", "q = Delay(d)");
    assert_text(&actual, "q: 1 = Latch(Latch(d, OtherPhase(clk)), clk)");
}

/// `n6` is the gated clock. The multiplexer `n3` has no fanout left, so bit-blasting drops it.
#[test]
fn shared_load_condition_gates_clock() {
    let actual = convert_registers("d: 2, load -> q: 2", "q = Delay(Mux(q, d, load))");
    assert_text(
        &actual,
        "n3 = Mux({n10, n8}, d, load)
         n4: 1 = OtherPhase(clk)
         n6 = And(clk, Latch(load, n4), locked = 1)
         n8: 1 = Latch(Latch(d[0], n4), n6)
         n10: 1 = Latch(Latch(d[1], n4), n6)
         q = {n10, n8}",
    );
}

#[test]
fn load_condition_of_one_bit_does_not_gate_clock() {
    let actual = convert_registers("d, load -> q", "q = Delay(Mux(q, d, load))");
    assert_text(
        &actual,
        "n3 = Mux(q, d, load)
         q: 1 = Latch(Latch(n3, OtherPhase(clk)), clk)",
    );
}

#[test]
fn nand_becomes_parallel_pull_up_and_series_pull_down() {
    let actual = wire_transistors(LogicStyle::Any, "a, b -> y", "y = NAND2(a, b)");
    assert_text(
        &actual,
        "transistors 4
         y: 1 = Junction(Pmos(a, 1), Pmos(b, 1), Nmos(a, Nmos(b, 0)))",
    );
}

#[test]
fn multiplexer_becomes_transmission_gates() {
    let actual = wire_transistors(LogicStyle::Any, "a, b, s -> y", "y = MUX2(a, b, s)");
    assert_text(
        &actual,
        "transistors 6
         `static_not0.y`: 1 = Junction(Pmos(s, 1), Nmos(s, 0))
         y: 1 = Junction(n9, n12)
         n9: 1 = Junction(Pmos(s, a), Nmos(`static_not0.y`, a))
         n12: 1 = Junction(Pmos(`static_not0.y`, b), Nmos(s, b))",
    );
}

/// Every input drives only gate terminals.
#[test]
fn static_style_uses_no_pass_transistors() {
    let actual = wire_transistors(LogicStyle::Static, "a, b, s -> y", "y = MUX2(a, b, s)");
    assert_text(
        &actual,
        "transistors 12
         n3: 1 = Pmos(s, 1)
         n4: 1 = Nmos(s, 0)
         `static_not0.y`: 1 = Junction(n3, n4)
         n6: 1 = Pmos(a, 1)
         n7: 1 = Pmos(s, n6)
         n8: 1 = Pmos(b, 1)
         n9: 1 = Pmos(`static_not0.y`, n8)
         n10: 1 = Nmos(a, 0)
         n11: 1 = Nmos(`static_not0.y`, n10)
         n12: 1 = Nmos(b, 0)
         n13: 1 = Nmos(s, n12)
         `static_mux1.y_n`: 1 = Junction(n7, n9, n11, n13)
         n15: 1 = Pmos(`static_mux1.y_n`, 1)
         n16: 1 = Nmos(`static_mux1.y_n`, 0)
         y: 1 = Junction(n15, n16)",
    );
}
