//! The checker of adder claims: it accepts those of adder extraction, and rejects false ones.

use akin::aig::{Aig, Lit, ShapeGraph};
use akin::base::JobControl;
use akin::ir::Circuit;
use akin::passes::recognition::PROOF_SEARCH;
use akin::passes::recognition::find_adder_claims;
use akin::verify::{
    AdderClaimError, AdderClaims, AdderSource, BitAdder, CheckedAdders, PortPairing, ProofBudget,
    ProofSearch, Verdict, prove_equivalence,
};

use crate::engine::common::parse_circuit;
use crate::explain::common::*;

const PORTS: &str = "a: 12, b: 12 -> y: 24";

fn build_product() -> Circuit {
    parse_circuit(PORTS, "y = Multiply(a, b, width = 24)")
}

/// Builds a multiplier of gates whose final adder has carry lookahead.
fn build_lookahead_multiplier() -> Circuit {
    let rules = ["partial-products", "dadda", "kogge-stone"];
    convert_to_gates(&apply_rules(&build_product(), &rules))
}

/// Compares `netlist` with a product. SAT gets no conflicts, so only the algebra can prove it.
fn compare_with_product(netlist: &Circuit, adder_source: AdderSource) -> Verdict {
    prove_equivalence(
        &build_product(),
        netlist,
        PortPairing::ByPosition,
        ProofBudget(0),
        ProofSearch {
            find_adders: adder_source,
            ..PROOF_SEARCH
        },
        &JobControl::default(),
    )
    .unwrap()
}

/// Appends `adder` to `claims` as the driver of its outputs.
fn add_claim(claims: &mut AdderClaims, inputs: [Lit; 3], sum: Lit, carry: Option<Lit>) {
    let adder = BitAdder {
        inputs,
        sum,
        carry,
        is_local: true,
    };
    for output in adder.iter_outputs() {
        claims.drivers[output.node().index()] = Some(claims.adders.len() as u32);
    }
    claims.adders.push(adder);
}

/// Checks the claim about one full adder, after `corrupt_claims` has changed it.
fn check_full_adder(corrupt_claims: fn(&mut AdderClaims)) -> Option<AdderClaimError> {
    let mut aig = Aig::new();
    let inputs = [(); 3].map(|()| aig.add_input());
    let (sum, carry) = aig.create_full_adder(inputs[0], inputs[1], inputs[2]);
    aig.outputs = vec![sum, carry];
    let mut claims = AdderClaims {
        drivers: vec![None; aig.node_count()],
        ..AdderClaims::default()
    };
    add_claim(&mut claims, inputs, sum, Some(carry));
    corrupt_claims(&mut claims);
    CheckedAdders::from_claims(aig, claims).err()
}

#[test]
fn checker_accepts_true_adder_claim() {
    assert_eq!(check_full_adder(|_| {}), None);
}

#[test]
fn checker_rejects_false_adder_function() {
    let corruptions: [fn(&mut AdderClaims); 5] = [
        |claims| claims.adders[0].sum = !claims.adders[0].sum,
        |claims| claims.adders[0].carry = claims.adders[0].carry.map(|carry| !carry),
        |claims| claims.adders[0].inputs[1] = !claims.adders[0].inputs[1],
        |claims| claims.adders[0].inputs[2] = Lit::FALSE,
        // The sum is still correct with two inverted inputs, and only the carry is wrong.
        |claims| {
            let [a, b, c] = claims.adders[0].inputs;
            claims.adders[0].inputs = [!a, !b, c];
        },
    ];
    for corrupt_claims in corruptions {
        assert_eq!(
            check_full_adder(corrupt_claims),
            Some(AdderClaimError::Unproved)
        );
    }
}

#[test]
fn checker_rejects_false_carry_chain_lemma() {
    // If the lemma were assumed, it would define the carry for the BDD proof of the second copy.
    let error = check_full_adder(|claims| {
        claims.adders[0].carry = claims.adders[0].carry.map(|carry| !carry);
        claims.carry_chains = vec![vec![claims.adders[0]; 2]];
    });
    assert_eq!(error, Some(AdderClaimError::Unproved));
}

#[test]
fn checker_rejects_adder_literal_out_of_range() {
    let corruptions: [fn(&mut AdderClaims); 4] = [
        |claims| claims.adders[0].inputs[0] = Lit(1 << 30),
        |claims| claims.adders[0].carry = Some(Lit(u32::MAX)),
        |claims| claims.gates.push([Lit(2), Lit(1 << 30)]),
        |claims| {
            claims.carry_chains = vec![claims.adders.clone()];
            claims.carry_chains[0][0].sum = Lit(1 << 30);
        },
    ];
    for corrupt_claims in corruptions {
        assert_eq!(
            check_full_adder(corrupt_claims),
            Some(AdderClaimError::LiteralOutOfRange)
        );
    }
}

#[test]
fn checker_rejects_invalid_adder_driver() {
    let corruptions: [fn(&mut AdderClaims); 5] = [
        |claims| claims.drivers.truncate(2),
        |claims| claims.drivers[claims.adders[0].sum.node().index()] = Some(7),
        // Node 4 is an internal gate, and no output of the adder.
        |claims| claims.drivers[4] = Some(0),
        // The relation holds, but the adder would drive a primary input.
        |claims| {
            let input = claims.adders[0].inputs[0];
            add_claim(claims, [input, Lit::FALSE, Lit::FALSE], input, None);
        },
        // The relation holds, but both outputs would drive one node.
        |claims| {
            let sum = claims.adders[0].sum;
            add_claim(claims, [sum; 3], sum, Some(sum));
        },
    ];
    for corrupt_claims in corruptions {
        assert_eq!(
            check_full_adder(corrupt_claims),
            Some(AdderClaimError::InvalidDriver)
        );
    }
}

#[test]
fn checker_rejects_loop_of_true_adder_claims() {
    let self_loop = check_full_adder(|claims| {
        let sum = claims.adders[0].sum;
        add_claim(claims, [sum, Lit::FALSE, Lit::FALSE], sum, None);
    });
    assert_eq!(self_loop, Some(AdderClaimError::CombinationalLoop));

    // Node 6 is `a ^ b`, which the gates of the sum read, and it also equals `sum ^ c`.
    let loop_through_gates = check_full_adder(|claims| {
        let BitAdder { inputs, sum, .. } = claims.adders[0];
        claims.drivers.fill(None);
        add_claim(claims, [sum, inputs[2], Lit::FALSE], Lit(12), None);
    });
    assert_eq!(loop_through_gates, Some(AdderClaimError::CombinationalLoop));
}

#[test]
fn checker_rejects_each_inverted_lookahead_carry() {
    let shapes = ShapeGraph::from_aig(&build_lookahead_multiplier().bit_blast().aig);
    let claims = find_adder_claims(&shapes).unwrap();
    let check_claims = |claims| CheckedAdders::from_claims(shapes.aig.clone(), claims).err();
    assert_eq!(check_claims(claims.clone()), None);

    let mut lookahead_count = 0;
    for (index, adder) in claims.adders.iter().enumerate() {
        if let Some(carry) = adder.carry
            && !adder.is_local
        {
            let mut corrupted = claims.clone();
            corrupted.adders[index].carry = Some(!carry);
            assert_eq!(check_claims(corrupted), Some(AdderClaimError::Unproved));
            lookahead_count += 1;
        }
    }
    assert!(lookahead_count > 0);
}

#[test]
fn multiplier_proof_depends_on_adder_claims() {
    let netlist = build_lookahead_multiplier();
    assert!(compare_with_product(&netlist, find_adder_claims).is_proved());
    assert!(compare_with_product(&netlist, |_| None).is_undecided());
}

#[test]
fn false_adder_claim_does_not_hide_rare_mismatch() {
    /// Also claims that output 0 is `a[0] & b[0]`, which would make the netlist a multiplier.
    fn find_false_claims(shapes: &ShapeGraph) -> Option<AdderClaims> {
        let mut claims = find_adder_claims(shapes).unwrap();
        let [a, b] = [0, 12].map(|index| shapes.aig.inputs()[index].to_lit());
        let inputs = [shapes.aig.find_and(a, b).unwrap(), Lit::FALSE, Lit::FALSE];
        add_claim(&mut claims, inputs, shapes.aig.outputs[0], None);
        Some(claims)
    }

    let body = "p = Multiply(a, b, width = 24); y = {p[23:1], Xor(p[0], Equal({a, b}, number(0x9c5a37, 24)))}";
    let mutant = convert_to_gates(&parse_circuit(PORTS, body));
    assert!(!compare_with_product(&mutant, find_false_claims).is_proved());
}
