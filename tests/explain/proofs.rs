//! Equivalence of multipliers with different architectures, and the checking of recognized blocks.

use akin::base::JobControl;
use akin::passes::recognition::{PROOF_SEARCH, RecognitionResult, SpecificationVerdict};
use akin::verify::{BlockClaim, Derivation, PortPairing, Prover, Stage, Verdict};

use crate::engine::common::{check_equivalence, parse_circuit};
use crate::explain::common::*;

#[test]
fn multipliers_of_different_architecture_are_proved_equivalent() {
    let product = parse_circuit("a: 14, b: 14 -> y: 28", "y = Multiply(a, b, width = 28)");
    let array = convert_to_gates(&apply_rules(&product, &["array"]));
    let tree = apply_rules(&product, &["partial-products", "dadda", "kogge-stone"]);
    assert!(check_equivalence(&array, &convert_to_gates(&tree)).is_proved());
    assert!(
        check_equivalence(
            &convert_to_gates(&apply_rules(&product, &["booth"])),
            &product
        )
        .is_proved()
    );
    assert!(matches!(
        check_equivalence(&array, &build_gate_netlist(&tree, Some(700))),
        Verdict::Refuted(_)
    ));
}

#[test]
fn product_msb_is_proved_only_under_valid_dont_cares() {
    let ports = "a: 14, b: 14 -> y: 28";
    let product = parse_circuit(ports, "y = Multiply(a, b, width = 28)");
    let build_with_msb = |msb: &str| {
        convert_to_gates(&parse_circuit(
            ports,
            &format!("p = Multiply(a, b, width = 28); y = {{{msb}, p[26:0]}}"),
        ))
    };
    // The top three bits of a product are all 1 only if both operands are large.
    let equivalent =
        build_with_msb("And(p[27], Or(Nand(p[26], p[25]), And(a[13], b[13], a[12], b[12])))");
    assert!(check_equivalence(&product, &equivalent).is_proved());
    let inequivalent = build_with_msb("And(p[27], Not(Equal({a, b}, number(0xf5a7e3c, 28))))");
    assert!(matches!(
        check_equivalence(&product, &inequivalent),
        Verdict::Refuted(_)
    ));
}

#[test]
fn algebraic_proof_detects_rare_mismatch() {
    let ports = "a: 12, b: 12 -> y: 24";
    let body = "p = Multiply(a, b, width = 24); y = {p[23:1], Xor(p[0], Equal({a, b}, number(0x9c5a37, 24)))}";
    let reference = parse_circuit(ports, "y = Multiply(a, b, width = 24)");
    let mutant = parse_circuit(ports, body);
    assert!(matches!(
        check_equivalence(&convert_to_gates(&reference), &convert_to_gates(&mutant)),
        Verdict::Refuted(_)
    ));
}

#[test]
fn specification_check_returns_derivation_or_counterexample() {
    let specification = parse_circuit(
        "a: 12, b: 12, c: 24 -> y: 24, z",
        "y = Multiply(a, b, width = 24); z = Less(y, c)",
    );
    let netlist = apply_rules(&specification, &["partial-products", "dadda", "brent-kung"]);
    let check_against_specification = |recognition: &RecognitionResult| {
        recognition
            .check_specification(
                &specification,
                PortPairing::ByName,
                None,
                &JobControl::default(),
            )
            .unwrap()
    };
    let recognition = recognize_default(&convert_to_gates(&netlist));
    assert!(check_against_specification(&recognition).is_proved());
    let derivation = recognition
        .to_specification_derivation(&specification, PortPairing::ByName)
        .unwrap();
    let stored: Derivation =
        akin::formats::ron::parse(&akin::formats::ron::print_compactly(&derivation)).unwrap();
    assert!(
        stored
            .check_stages(&Prover::new(PROOF_SEARCH), &JobControl::default())
            .unwrap()
            .block_types()
            .iter()
            .any(|block_type| block_type.get_type_name() == "Multiply")
    );
    let SpecificationVerdict::Refuted((_, unmatched)) =
        check_against_specification(&recognize_default(&build_gate_netlist(&netlist, Some(400))))
    else {
        panic!("not refuted")
    };
    assert_eq!(unmatched.outputs.len(), 1);
}

#[test]
fn checker_rejects_incorrect_claim() {
    let netlist = convert_to_gates(&parse_circuit(
        "a: 12, b: 12, l -> y: 12, q: 12",
        "y = Add(a, b); q = Register(a, l)",
    ));
    let derivation = recognize_default(&netlist).to_derivation();
    let corruptions: [fn(&mut BlockClaim); 4] = [
        |claim| claim.inputs.swap(3, 4),
        |claim| claim.outputs[11] = claim.outputs[11].map(|lit| !lit),
        |claim| claim.inputs[0].0 = 1 << 30,
        |claim| claim.registers = vec![0; 12],
    ];
    for (corrupt_claim, claim_index) in corruptions
        .into_iter()
        .flat_map(|corrupt_claim| [(corrupt_claim, 0), (corrupt_claim, 1)])
    {
        let mut corrupted = derivation.clone();
        let Stage::Recognize(recognition) = &mut corrupted.stages[0] else {
            panic!("the first stage is not `Stage::Recognize`")
        };
        corrupt_claim(&mut recognition.claims[claim_index]);
        assert!(
            corrupted
                .check_stages(&Prover::new(PROOF_SEARCH), &JobControl::default())
                .is_err()
        );
    }
    let mut corrupted = derivation;
    corrupted.stages.push(Stage::Specification(
        parse_circuit(
            "a: 12, b: 12, l -> y: 12, q: 12",
            "y = Subtract(a, b); q = Register(a, l)",
        )
        .into(),
    ));
    assert!(
        corrupted
            .check_stages(&Prover::new(PROOF_SEARCH), &JobControl::default())
            .is_err()
    );
}
