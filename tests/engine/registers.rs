//! Clocks and registers in definitions: elaboration, decompilation, and the ports of written files.

use akin::elaboration::{Repetition, decompile_circuit, decompile_for_display};
use akin::formats::ron;
use akin::ir::{BlockType, Circuit, Clocking, Level, Register, Reset};
use fastrand::Rng;
use itertools::Itertools;
use serde_json::json;

use crate::engine::common::{
    DEFAULT_WORKSPACE, check_equivalence, parse_circuit, parse_definition,
};
use crate::engine::shell::Shell;

const HIERARCHY: &str = "module stage(input [4:1] d, input clock, output reg [4:1] q); always @(posedge clock) q <= d; endmodule
    module top(input [4:1] d, input clock, output [0:3] q); stage inner(d, clock, q); endmodule";
const CLOCKLESS: &str =
    ".model m\n.inputs a b\n.outputs y\n.latch t y 0\n.names a b t\n11 1\n.end\n";

fn list_port_names(circuit: &Circuit) -> String {
    circuit.ports().iter().map(|port| &port.net.name).join(" ")
}

fn read_circuit(shell: &Shell, name: &str) -> Circuit {
    DEFAULT_WORKSPACE
        .read(&shell.get_path(name), &Default::default())
        .unwrap()
        .circuit
}

/// Decompiles `circuit`, prints and parses the design, and elaborates it.
fn round_trip(circuit: &Circuit) -> Circuit {
    let catalog = &DEFAULT_WORKSPACE.context().catalog;
    let text = ron::print(&decompile_circuit(circuit, catalog).unwrap());
    catalog
        .elaborate_design(&ron::parse(&text).unwrap(), &[])
        .unwrap()
}

fn generate_register(rng: &mut Rng) -> Register {
    let width = rng.choice([1, 3, 62, 63, 64, 65, 130]).unwrap();
    let generate_bits = |rng: &mut Rng| {
        let fill = rng.choice([None, Some(false), Some(true)]).unwrap();
        (0..width)
            .map(|_| fill.unwrap_or_else(|| rng.bool()))
            .collect_vec()
    };
    let [known, initial, value] = [(); 3].map(|()| generate_bits(rng));
    let [clock, enable, active, set] =
        [(); 4].map(|()| rng.choice([Level::Low, Level::High]).unwrap());
    let reset = rng.bool().then(|| Reset {
        active,
        value: value.into(),
    });
    Register {
        initial: known
            .into_iter()
            .zip(initial)
            .map(|(is_known, bit)| is_known.then_some(bit))
            .collect(),
        clocking: rng
            .choice([Clocking::Edge(clock), Clocking::Latch(clock)])
            .unwrap(),
        enable: rng.bool().then_some(enable),
        set: (reset.is_some() && rng.bool()).then_some(set),
        reset,
        dont_touch: false,
    }
}

#[test]
fn every_register_round_trips_as_one_block() {
    let mut rng = Rng::with_seed(1);
    for _ in 0..200 {
        let block_type = BlockType::from_register(generate_register(&mut rng));
        let actual = round_trip(&Circuit::from_block_type(&block_type));
        assert_eq!(actual.block_types(), [block_type]);
    }
}

#[test]
fn registers_on_the_supplied_clock_are_spelled_as_delays() {
    for call in [
        "Delay(d)",
        "Delay(d, known = [1, 0], locked = 1)",
        "EnableDelay(d, e, enable_level = 0)",
        "EnableResetDelay(d, e, r, reset_value = 2, reset_level = 0)",
        "Register(d, e)",
    ] {
        let circuit = parse_circuit("d: 2, e, r -> q: 2", &format!("q = {call}"));
        assert_eq!(list_port_names(&circuit), "clk d e r q");
        let design = decompile_circuit(&circuit, &DEFAULT_WORKSPACE.context().catalog).unwrap();
        assert!(
            design.top.body[0]
                .to_string()
                .ends_with(&format!(" = {call}")),
            "{design:?}"
        );
        assert_eq!((design.version, design.top.inputs.len()), (1, 3));
    }
}

#[test]
fn invalid_clock_range_and_bit_list_are_reported() {
    for (fields, statement, expected) in [
        (
            r#"clock: "d""#,
            "q = Delay(d)",
            "the clock `d` is not a one-bit input",
        ),
        (
            r#"ranges: {"d": (left: 4, right: 1)}"#,
            "q = d",
            "4 indices for `d`",
        ),
        (
            "about: \"\"",
            "q = Delay(d, initial = [1])",
            "`initial` needs 2 items",
        ),
    ] {
        let text = format!(
            r#"Design(version: 2, top: (name: "t", inputs: ["d: 2"], outputs: ["q: 2"], {fields}, body: ["{statement}"]))"#
        );
        Shell::new()
            .with_file("t.ron", &text)
            .assert_refused("convert t.ron -o t.v", &["t.ron", expected]);
    }
}

#[test]
fn design_keeps_the_clock_and_the_port_ranges_of_its_source() {
    let shell = Shell::new().with_file("top.v", HIERARCHY);
    shell.run_json("convert top.v -o top.ron", 0);
    let [source, design] = ["top.v", "top.ron"].map(|name| read_circuit(&shell, name));
    assert_eq!(
        (design.ports(), design.clock()),
        (source.ports(), source.clock())
    );
    assert!(shell.read_file("top.ron").contains("version: 2"));
    assert!(check_equivalence(&source, &design).is_proved());
}

#[test]
fn drawing_of_a_hierarchy_omits_its_clock() {
    let source = read_circuit(&Shell::new().with_file("top.v", HIERARCHY), "top.v");
    let catalog = &DEFAULT_WORKSPACE.context().catalog;
    let design = decompile_for_display(&source, catalog, Repetition::Folded).design;
    assert!(
        design.top.inputs.iter().all(|port| port.name != "clock"),
        "{design:?}"
    );
    assert_eq!(
        design.blocks[0].body[0].to_string(),
        "q: 4 = Delay(d, known = 0)"
    );
    catalog.elaborate_design(&design, &[]).unwrap();
}

#[test]
fn library_block_on_a_second_clock_round_trips() {
    let catalog = &DEFAULT_WORKSPACE.context().catalog;
    let register = catalog
        .resolve_block_type("Register", &[], &[Some(2), Some(1)])
        .unwrap();
    let mut builder = akin::ir::CircuitBuilder::new("two");
    let other_clock = builder.add_input("other", 1)[0];
    let pins = builder.add_input("pins", 3);
    for (name, clock) in [("x", builder.get_or_supply_clock()), ("y", other_clock)] {
        let word = builder.add_block(&register, &[&[clock], &pins[..]].concat());
        builder.add_output(name, &word);
    }
    let circuit = builder.build_circuit().unwrap().with_clock_port();
    assert!(check_equivalence(&circuit, &round_trip(&circuit)).is_proved());
}

#[test]
fn formats_without_clocks_gain_no_port() {
    let shell = Shell::new().with_file("m.blif", CLOCKLESS);
    for output in ["out.blif", "out.aag", "out.bench"] {
        shell.run_json(&format!("optimize m.blif --effort low -o {output}"), 0);
        assert!(
            !shell.read_file(output).contains("clk"),
            "{}",
            shell.read_file(output)
        );
    }
    shell.run_json("convert m.blif -o out.v", 0);
    assert_eq!(list_port_names(&read_circuit(&shell, "out.v")), "clk a b y");
}

#[test]
fn supplied_clock_pairs_with_a_clock_of_any_name_and_position() {
    let format_module = |edge: &str| {
        format!(
            "module m(input a, b, tick, output reg y = 0); always @({edge} tick) y <= a & b; endmodule"
        )
    };
    let shell = Shell::new()
        .with_file("m.blif", CLOCKLESS)
        .with_file("rising.v", &format_module("posedge"))
        .with_file("falling.v", &format_module("negedge"));
    for options in ["", "--by-position"] {
        shell.run_json(&format!("check m.blif rising.v {options}"), 0);
        shell.run_json(&format!("check rising.v m.blif {options}"), 0);
        shell.run_json(&format!("check m.blif falling.v {options}"), 1);
    }
}

#[test]
fn aiger_that_reads_its_clock_as_data_equals_its_source() {
    let source = "module m(input a, tick, output y); reg q = 0; always @(posedge tick) q <= a; assign y = q & tick; endmodule";
    let shell = Shell::new().with_file("m.v", source);
    shell.run_json("convert m.v -o m.aig", 0);
    shell.run_json("check m.aig m.v", 0);
    shell.run_json("check m.v m.aig", 0);
}

#[test]
fn rule_is_learned_from_registers_with_controls() {
    let format_module = |body: &str| {
        format!("module m(input clk, rst_n, input [2:0] a, b, output [2:0] y); {body} endmodule")
    };
    let shell = Shell::new()
        .with_file(
            "before.v",
            &format_module(
                "reg [2:0] p = 0, q = 0; assign y = p + q;
                 always @(negedge clk or negedge rst_n) if (!rst_n) begin p <= 0; q <= 0; end else begin p <= a; q <= b; end",
            ),
        )
        .with_file(
            "after.v",
            &format_module(
                "reg [2:0] s = 0; assign y = s; always @(negedge clk or negedge rst_n) if (!rst_n) s <= 0; else s <= a + b;",
            ),
        );
    let report = shell.run_json("learn before.v after.v --into learned.ron", 0);
    assert_eq!(report["rules"][0]["parameters"], json!(["width = 3"]));
    assert!(
        shell
            .read_file("learned.ron")
            .contains("clock_level = 0, reset_level = 0")
    );
    let report = shell.run_json("design before.v --library learned.ron --effort low", 0);
    assert_eq!(report["rewrites"]["before"], 1, "{report}");
}

#[test]
fn library_may_define_a_name_that_only_later_releases_build_in() {
    let library = r#"Library(version: 1, name: "own", blocks: [
        (name: "EnableFlipFlop", inputs: ["d", "e"], outputs: ["q"], body: ["q: 1 = Delay(Mux(q, d, e))"])])"#;
    let design = r#"Design(version: 1, top: (name: "t", inputs: ["d", "e"], outputs: ["q"], body: ["q = EnableFlipFlop(d, e)"]))"#;
    let shell = Shell::new()
        .with_file("own.ron", library)
        .with_file("t.ron", design);
    shell.run_json("design t.ron --library own.ron --effort low", 0);
}

#[test]
fn state_is_found_through_bodies_and_not_by_name() {
    let named_like_a_register = akin::elaboration::Definition {
        name: "NotAFlipFlop".into(),
        ..parse_definition("a -> y", "y = Not(a)")
    };
    let catalog = DEFAULT_WORKSPACE
        .context()
        .catalog
        .with_blocks([named_like_a_register]);
    let stateful_types = catalog.list_stateful_types();
    for (name, has_state) in [
        ("Latch", true),
        ("CamArray", true),
        ("Adder", false),
        ("NotAFlipFlop", false),
    ] {
        assert_eq!(stateful_types.contains(name), has_state, "{name}");
    }
}

#[test]
fn recognized_register_has_no_initial_value_that_its_netlist_lacks() {
    let format_module = |initial: &str| {
        format!(
            "module m(input clk, load, input [2:0] d, output reg [2:0] q {initial}); always @(posedge clk) if (load) q <= d; endmodule"
        )
    };
    let shell = Shell::new()
        .with_file("unknown.v", &format_module(""))
        .with_file("zero.v", &format_module("= 0"));
    shell.run_json("explain unknown.v --against zero.v", 1);
    let report = shell.run_json(
        "explain unknown.v --against unknown.v --derivation steps.ron",
        0,
    );
    assert_eq!(report["blocks"][0]["type"], "Register");
    shell.run_json("check steps.ron", 0);
}

#[test]
fn extra_input_is_named_beside_a_gated_clock() {
    let shell = Shell::new()
        .with_file("plain.v", "module m(input c, d, output reg q); always @(posedge c) q <= d; endmodule")
        .with_file(
            "gated.v",
            "module m(input c, d, gate, output reg q); wire g = c & gate; always @(posedge g) q <= d; endmodule",
        );
    shell.assert_refused(
        "check plain.v gated.v",
        &["only the second circuit has the input `gate`"],
    );
}
