//! Recognition of each family of blocks, in several architectures.

use akin::base::Name;
use akin::ir::Circuit;

use crate::engine::common::{check_equivalence, parse_circuit};
use crate::explain::common::*;

const ADDER: (&str, &str) = ("a: 19, b: 19, c -> s: 19, o", "s, o = Adder(a, b, c)");

/// Asserts that the gates of `circuit` are recognized as exactly one block with a type in `type_names`, with the
/// original ports and with shuffled ones.
#[track_caller]
fn assert_recognized_as(circuit: &Circuit, type_names: &[&str]) {
    for netlist in [convert_to_gates(circuit), shuffle_ports(circuit)] {
        let recognition = recognize_default(&netlist);
        let is_single_match =
            matches!(&recognition.blocks[..], [only] if type_names.contains(&only.type_name()));
        assert!(
            is_single_match && recognition.unexplained_gate_count == 0,
            "{type_names:?}: {:?}",
            list_titles(&recognition)
        );
    }
}

#[test]
fn recognizes_adders_of_any_carry_structure() {
    for rules in [
        &[][..],
        &["ladner-fischer"],
        &["carry-select"],
        &["brent-kung"],
        &["sklansky"],
        &["kogge-stone"],
    ] {
        assert_recognized_as(
            &apply_rules(&parse_circuit(ADDER.0, ADDER.1), rules),
            &["Adder"],
        );
    }
    assert_recognized_as(
        &apply_rules(
            &parse_circuit("a: 13, b: 13, c -> s: 13, o", ADDER.1),
            &["ling"],
        ),
        &["Adder"],
    );
    let words = "a: 11, b: 11 -> y: 11";
    assert_recognized_as(
        &apply_rules(&parse_circuit(words, "y = Add(a, b)"), &["add", "sklansky"]),
        &["Add"],
    );
    assert_recognized_as(&parse_circuit(words, "y = Subtract(a, b)"), &["Subtract"]);
    assert_recognized_as(
        &parse_circuit("a: 9, s -> y: 9", "y = Increment(a, s)"),
        &["Increment"],
    );
}

#[test]
fn recovers_operand_bit_order() {
    let parse_bit_indices = |nets: &[Name]| {
        nets.iter()
            .map(|net| net[1..].parse().unwrap())
            .collect::<Vec<usize>>()
    };
    let adder = recognize_default(&shuffle_ports(&apply_rules(
        &parse_circuit("a: 9, b: 9 -> y: 9", "y = Add(a, b)"),
        &["add", "kogge-stone"],
    )));
    let [inputs, outputs] = adder.list_connections(&adder.blocks[0]);
    for (_, nets) in inputs.iter().chain(&outputs) {
        assert!(
            parse_bit_indices(nets)
                .into_iter()
                .map(|bit| bit % 9)
                .eq(0..9),
            "{nets:?}"
        );
    }
    let product = recognize_default(&shuffle_ports(&parse_circuit(
        "a: 7, b: 5 -> y: 12",
        "y = Multiply(a, b, width = 12)",
    )));
    let mut words: Vec<_> = product
        .list_connections(&product.blocks[0])
        .concat()
        .iter()
        .map(|(_, nets)| parse_bit_indices(nets))
        .collect();
    words.sort();
    assert_eq!(
        words,
        [
            Vec::from_iter(0..7),
            Vec::from_iter(0..12),
            Vec::from_iter(7..12)
        ]
    );
}

#[test]
fn recognizes_multipliers_of_any_tree_and_recoding() {
    let product = parse_circuit("a: 11, b: 11 -> y: 22", "y = Multiply(a, b, width = 22)");
    for rules in [
        &["array"][..],
        &["partial-products", "dadda", "sklansky"],
        &["booth"],
    ] {
        assert_recognized_as(&apply_rules(&product, rules), &["Multiply"]);
    }
    assert_eq!(
        recognize_default(&convert_to_gates(&apply_rules(&product, &["array"])))
            .count_blocks("FullAdder"),
        11 * 9
    );
    let signed = parse_circuit(
        "a: 8, b: 7 -> y: 15",
        "y = MultiplySigned(a, b, width = 15)",
    );
    assert_recognized_as(
        &apply_rules(&signed, &["baugh-wooley"]),
        &["MultiplySigned"],
    );
    assert_recognized_as(
        &parse_circuit("a: 8, b: 8 -> y: 8", "y = Multiply(a, b)"),
        &["Multiply"],
    );
}

#[test]
fn recognizes_population_counts_and_multi_operand_sums() {
    assert_recognized_as(
        &parse_circuit("a: 37 -> y: 6", "y = PopCount(a)"),
        &["PopCount"],
    );
    assert_recognized_as(
        &parse_circuit("a: 8, b: 8, c: 8 -> y: 8", "y = Add(Add(a, b), c)"),
        &["Sum"],
    );
}

#[test]
fn recognizes_comparators() {
    let ports = "a: 13, b: 13 -> y";
    for rules in [
        &[][..],
        &["less-by-pairs"],
        &["less-by-pairs", "carry-out-tree"],
    ] {
        assert_recognized_as(
            &apply_rules(&parse_circuit(ports, "y = Less(a, b)"), rules),
            &["Less"],
        );
    }
    assert_recognized_as(&parse_circuit(ports, "y = Equal(a, b)"), &["Equal"]);
    assert_recognized_as(
        &parse_circuit("a: 13, b: 13 -> e, l", "e, l = Comparator(a, b)"),
        &["Comparator"],
    );
}

#[test]
fn recognizes_multiplexers_and_shifters() {
    let select = parse_circuit("w: 40, n: 3 -> y: 5", "y = Select(w, n, count = 8)");
    assert_recognized_as(&select, &["Select"]);
    assert_recognized_as(&apply_rules(&select, &["one-hot-select"]), &["Select"]);
    assert_recognized_as(
        &parse_circuit("a: 6, b: 6, s -> y: 6", "y = Mux(a, b, s)"),
        &["Mux"],
    );
    // With shuffled ports the bit order is ambiguous, so either shift direction is correct.
    let ports = "a: 16, n: 4 -> y: 16";
    assert_recognized_as(
        &apply_rules(
            &parse_circuit(ports, "y = ShiftLeft(a, n)"),
            &["shift-left", "shift-by-fours"],
        ),
        &["ShiftLeft", "ShiftRight"],
    );
    assert_recognized_as(
        &parse_circuit(ports, "y = RotateLeft(a, n)"),
        &["RotateLeft", "RotateRight"],
    );
    for name in ["ShiftLeft", "ShiftRight", "ShiftRightSigned"] {
        assert_eq!(
            recognize_default(&convert_to_gates(&parse_circuit(
                ports,
                &format!("y = {name}(a, n)")
            )))
            .blocks[0]
                .type_name(),
            name
        );
    }
}

#[test]
fn recognizes_decoders_and_encoders() {
    assert_recognized_as(
        &parse_circuit("n: 4, e -> y: 16", "y = Decoder(n, e)"),
        &["Decoder"],
    );
    assert_recognized_as(
        &parse_circuit("r: 16 -> i: 4, v", "i, v = PriorityEncoder(r)"),
        &["PriorityEncoder"],
    );
    assert_recognized_as(
        &apply_rules(
            &parse_circuit("r: 13 -> i: 4, v", "i, v = PriorityEncoder(r)"),
            &["encode-by-pairs"],
        ),
        &["PriorityEncoder"],
    );
}

#[test]
fn recognizes_sequential_blocks() {
    let counter = convert_to_gates(&parse_circuit("e, l, d: 6 -> q: 6", "q = Counter(e, l, d)"));
    assert_eq!(
        list_titles(&recognize_default(&counter)),
        ["Counter(width = 6)"]
    );
    let cam = convert_to_gates(&parse_circuit(
        "w, n: 2, d: 5, k: 5 -> i: 2, h",
        "i, h = PriorityEncoder(CamArray(w, n, d, k))",
    ));
    let recognition = recognize_default(&cam);
    let counts = ["CamWord", "Register", "Decoder", "PriorityEncoder"]
        .map(|name| recognition.count_blocks(name));
    assert_eq!(
        (counts, recognition.unexplained_gate_count),
        ([4, 4, 1, 1], 0),
        "{:?}",
        list_titles(&recognition)
    );
    assert!(check_equivalence(&cam, &recognition.to_circuit()).is_proved());
}

#[test]
fn recognizes_connected_blocks_and_reports_unexplained_gates() {
    let body = "m = Mux(a, b, s); y = Add(m, c); l = Less(y, a); z = And(And(l, s), c[2])";
    let netlist = convert_to_gates(&parse_circuit("a: 8, b: 8, c: 8, s -> y: 8, z", body));
    let recognition = recognize_default(&netlist);
    assert_eq!(
        list_titles(&recognition),
        ["Add(width = 8)", "Less(width = 8)", "Mux(width = 8)"]
    );
    assert_eq!(
        (
            recognition.unexplained_gate_count,
            recognition.list_unexplained_nets()
        ),
        (2, vec!["z".into()])
    );
    assert!(check_equivalence(&netlist, &recognition.to_circuit()).is_proved());
}

#[test]
fn mutated_adder_is_not_recognized_as_original() {
    let adder = apply_rules(
        &parse_circuit("a: 6, b: 6, c -> s: 6, o", ADDER.1),
        &["sklansky"],
    );
    let reference = recognize_default(&convert_to_gates(&adder));
    let mut inequivalent_count = 0;
    let pins = reference.list_connections(&reference.blocks[0]);
    for mutated_gate in 0..reference.gate_count {
        let netlist = build_gate_netlist(&adder, Some(mutated_gate));
        let recognition = recognize_default(&netlist);
        assert!(check_equivalence(&netlist, &recognition.to_circuit()).is_proved());
        if !check_equivalence(&netlist, &adder).is_proved() {
            assert!(
                !recognition
                    .blocks
                    .iter()
                    .any(|block| recognition.list_connections(block) == pins),
                "gate {mutated_gate}"
            );
            inequivalent_count += 1;
        }
    }
    assert!(inequivalent_count > 40);
}

#[test]
fn mismatch_missed_by_simulation_is_detected() {
    let body = "t, o = Adder(a, b, c); s = {Xor(t[18], Equal(a, number(0x5a5a5, 19))), t[17:0]}";
    let recognition = recognize_default(&convert_to_gates(&parse_circuit(ADDER.0, body)));
    let adder = recognition
        .blocks
        .iter()
        .find(|block| block.type_name() == "Adder")
        .unwrap();
    assert!(
        !recognition.list_connections(adder)[1][0]
            .1
            .contains(&"s[18]".into())
    );
}
