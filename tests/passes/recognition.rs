//! Recognition of idioms and modules in a design, and of blocks in a gate-level netlist.

use akin::base::JobControl;
use akin::elaboration::Definition;
use akin::passes::datapath::{recognize_idioms, recognize_modules};
use akin::passes::recognition::recognize_blocks;
use akin::verify::Stage;

use crate::engine::common::{DEFAULT_WORKSPACE, parse_circuit, parse_definition};
use crate::passes::harness::{check_stages, create_area_refiner, get_grammar};
use crate::passes::text::{assert_text, format_circuit};

fn replace_idioms(ports: &str, body: &str) -> String {
    let circuit = parse_circuit(ports, body);
    let stage = recognize_idioms(
        &circuit,
        &mut create_area_refiner(),
        true,
        &JobControl::default(),
    )
    .unwrap();
    format_circuit(check_stages(&circuit, stage.map(Stage::Rewrite)).get_circuit())
}

/// Runs module recognition on one instance of a module `Custom`, with the 8-bit inputs `a` and `b` and the output `y`.
fn replace_module(module_body: &str) -> String {
    let ports = "a: 8, b: 8 -> y";
    let module = Definition {
        name: "Custom".into(),
        ..parse_definition(ports, module_body)
    };
    let catalog = DEFAULT_WORKSPACE.context().catalog.with_blocks([module]);
    let circuit = catalog
        .elaborate_definition(&parse_definition(ports, "y = Custom(a, b)"), &[])
        .unwrap();
    let stage =
        recognize_modules(&circuit, &mut create_area_refiner(), &JobControl::default()).unwrap();
    format_circuit(check_stages(&circuit, stage.map(Stage::Rewrite)).get_circuit())
}

fn replace_gates(ports: &str, body: &str) -> String {
    let netlist = parse_circuit(ports, body);
    let recognition = recognize_blocks(&netlist, get_grammar(), &JobControl::default());
    format_circuit(check_stages(&netlist, recognition.to_derivation().stages).get_circuit())
}

#[test]
fn long_or_chain_becomes_reductions() {
    let actual = replace_idioms(
        "a: 2, b: 2, c: 2, d: 2, e: 2, f: 2, g: 2, h: 2 -> y: 2",
        "y = Or(Or(Or(Or(Or(Or(Or(a, b), c), d), e), f), g), h)",
    );
    assert_text(
        &actual,
        "y = {Any({h[1], g[1], f[1], e[1], d[1], c[1], b[1], a[1]}), Any({h[0], g[0], f[0], e[0], d[0], c[0], b[0], a[0]})}",
    );
}

#[test]
fn short_or_chain_is_kept() {
    let actual = replace_idioms(
        "a: 2, b: 2, c: 2, d: 2 -> y: 2",
        "y = Or(Or(Or(a, b), c), d)",
    );
    assert_text(&actual, "y = Or(Or(Or(a, b), c), d)");
}

#[test]
fn address_comparisons_become_decoder() {
    let actual = replace_idioms(
        "address: 4, enable -> y: 16",
        "y = {And(Equal(address, number(i, 4)), enable) for i in 0..16}",
    );
    assert_text(&actual, "y = Decoder(address, enable)");
}

#[test]
fn module_that_compares_by_subtraction_becomes_less() {
    let actual = replace_module(
        "difference = Subtract(extend(b, 9), extend(a, 9)); y = And(difference[8], Any(difference[7:0]))",
    );
    assert_text(&actual, "y = Less(b, a)");
}

/// The module differs from `Less(b, a)` only where `a - b` is 128.
#[test]
fn module_that_equals_no_library_block_is_kept() {
    let actual = replace_module(
        "difference = Subtract(extend(b, 9), extend(a, 9)); y = And(difference[8], Any(difference[6:0]))",
    );
    assert_text(&actual, "y = Custom(a, b)");
}

#[test]
fn nand_gates_become_full_adder() {
    let actual = replace_gates(
        "a, b, c -> s, k",
        "g = Nand(a, b); p = Nand(Nand(a, g), Nand(b, g)); t = Nand(p, c); s = Nand(Nand(p, t), Nand(c, t)); k = Nand(g, t)",
    );
    assert_text(&actual, "s, k = FullAdder(a, b, c)");
}

#[test]
fn gates_with_shared_select_become_word_multiplexer() {
    let actual = replace_gates(
        "a: 4, b: 4, s -> y: 4",
        "y = {Nand(Nand(a[i], Not(s)), Nand(b[i], s)) for i in 0..4}",
    );
    assert_text(&actual, "y = Mux(a, b, s)");
}

#[test]
fn irregular_gates_become_no_block() {
    let actual = replace_gates("a, b, c -> y", "y = And(a, Nand(b, c))");
    assert_text(&actual, "y = And(a, Not(And(b, c)))");
}
