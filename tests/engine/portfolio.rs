//! The portfolio of alternative runs. Its guarantees for a loose delay limit and for a stopped job are tested in
//! `optimize.rs`.

use akin::base::JobControl;
use akin::flow::SynthesisParams;
use akin::learning::Precedent;
use akin::verify::PortPairing;
use akin::workspace::{Setup, Workspace};

use crate::engine::common::{DEFAULT_WORKSPACE, parse_circuit, synthesize_with};

#[test]
fn learned_rule_never_makes_result_worse() {
    let home = tempfile::tempdir().unwrap();
    let setup = Setup {
        home: Some(home.path().into()),
        ..Setup::default()
    };
    let ports = "a: 4, b: 4, c: 4, s -> y: 4";
    let precedent = Precedent {
        name: "share-adder".into(),
        before: parse_circuit(ports, "y = Mux(Add(a, b), Add(a, c), s)"),
        after: parse_circuit(ports, "y = Add(a, Mux(b, c, s))"),
        pairing: PortPairing::ByName,
        sources: Default::default(),
        reset: None,
    };
    Workspace::open(setup.clone())
        .unwrap()
        .learn(&precedent, None, &JobControl::default())
        .unwrap();
    let workspace = Workspace::open(setup).unwrap();

    // The rule saves an adder, but puts the remaining one after the comparator on the critical path.
    let specification = parse_circuit(
        "a: 8, b: 8, c: 8, p: 8, q: 8 -> y: 8",
        "y = Mux(Add(a, b), Add(a, c), Less(p, q))",
    );
    let synthesize_both = |params: SynthesisParams| {
        [&*DEFAULT_WORKSPACE, &workspace]
            .map(|workspace| synthesize_with(workspace, &specification, &params))
    };

    let [baseline, learned] = synthesize_both(SynthesisParams::default());
    assert!(learned.quality.area < baseline.quality.area);

    // No result meets a limit of 0, so the fastest one wins.
    let [baseline, learned] = synthesize_both(SynthesisParams {
        max_delay: Some(0.0),
        ..SynthesisParams::default()
    });
    assert_eq!(learned.quality, baseline.quality);
    // The rule fired in a first run, which a run without it then beat.
    assert!(learned.candidates_costed > baseline.candidates_costed);
}
