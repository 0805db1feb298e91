//! The plan of the CAM cell, reuse of its macrorules, and learning from transistor-level precedents.

use std::path::Path;

use akin::base::JobControl;
use akin::flow::SynthesisParams;
use akin::learning::{LearnError, Precedent};
use akin::passes::datapath::SolutionSource;
use akin::passes::transistor::build_derivation_plan;
use akin::verify::PortPairing;
use akin::workspace::{Error, Setup, Workspace};
use itertools::Itertools;
use tempfile::tempdir;

use crate::engine::common::parse_circuit;
use crate::transistors::{load_vhdl_cell, synthesize_transistors, synthesize_transistors_with};

fn open_workspace(home: &Path) -> Workspace {
    Workspace::open(Setup {
        home: Some(home.into()),
        ..Setup::default()
    })
    .unwrap()
}

fn create_workspace_with_cam_plan(home: &Path) -> Workspace {
    let derivation =
        synthesize_transistors(&load_vhdl_cell("cam_cell"), &["write", "key"]).derivation;
    open_workspace(home)
        .remember_design(
            &derivation,
            &SynthesisParams::default(),
            None,
            &JobControl::default(),
        )
        .unwrap();
    open_workspace(home)
}

#[test]
fn cam_cell_plan_has_argo_steps_and_abstraction_levels() {
    let plan = build_derivation_plan(
        &synthesize_transistors(&load_vhdl_cell("cam_cell"), &["write", "key"]).derivation,
    );
    let names = plan
        .steps
        .iter()
        .map(|step| step.name.as_str())
        .collect_vec();
    let expected_steps = [
        "equal-bits",
        "PassCascade",
        "xor-pass-network",
        "pass-transistor",
        "separate storage",
        "latch-by-loop",
        "InverterLoop",
        "static-nand2",
    ];
    assert!(
        expected_steps.iter().all(|step| names.contains(step)),
        "{names:?}"
    );
    assert_eq!(
        plan.iter_levels()
            .map(|level| level.steps.len())
            .collect_vec(),
        [13, 7, 4, 2, 1]
    );
}

#[test]
fn cam_cell_macrorules_are_reused_for_ternary_and_two_port_cells() {
    let home = tempdir().unwrap();
    let workspace = create_workspace_with_cam_plan(home.path());
    let mut used_macrorules = Vec::new();
    for name in ["ternary_cam_cell", "two_port_cam_cell"] {
        let cold = synthesize_transistors(&load_vhdl_cell(name), &[]);
        let warm = synthesize_transistors_with(
            &workspace,
            &load_vhdl_cell(name),
            &[],
            &SynthesisParams::default(),
        );
        assert_eq!(warm.circuit, cold.circuit);
        assert!(warm.candidates_costed < cold.candidates_costed);
        for subgoal in warm.reuse.subgoals.iter().filter(|subgoal| {
            ["Latch", "XOR2", "XNOR2"].contains(&subgoal.block_type.get_type_name())
        }) {
            let SolutionSource::Macrorule { name, source, .. } = &subgoal.provenance else {
                panic!("{subgoal:?}")
            };
            assert_eq!(source, "cam_cell");
            used_macrorules.push(
                workspace
                    .grammar()
                    .macrorule_store()
                    .find_by_name(name)
                    .unwrap()
                    .macrorule
                    .clone(),
            );
        }
    }
    let variant_counts = used_macrorules
        .iter()
        .into_group_map_by(|macrorule| &macrorule.when)
        .into_values()
        .map(|group| {
            group
                .iter()
                .map(|macrorule| &macrorule.parts)
                .unique()
                .count()
        });
    assert!(variant_counts.max() >= Some(2), "{used_macrorules:#?}");
}

#[test]
fn retracting_rule_disables_its_macrorules() {
    let home = tempdir().unwrap();
    let workspace = create_workspace_with_cam_plan(home.path());
    for rule in ["latch-by-loop", "latch-of-inverse"] {
        workspace.retract(rule).unwrap();
    }
    let result = synthesize_transistors_with(
        &open_workspace(home.path()),
        &load_vhdl_cell("cam_cell"),
        &[],
        &SynthesisParams::default(),
    );
    assert!(
        result
            .derivation
            .list_refinement_rules()
            .iter()
            .any(|rule| *rule == "static-latch")
    );
}

#[test]
fn learned_network_is_used_at_any_width() {
    let home = tempdir().unwrap();
    let ports = "a, b, c, d, e -> y";
    let count_learned_rules = |after: &str| {
        let before = parse_circuit(ports, "y = Nor(And(a, b, c), And(d, e))");
        let after = parse_circuit(ports, after);
        let precedent = Precedent {
            name: "aoi32".into(),
            before,
            after,
            pairing: PortPairing::ByName,
            sources: Default::default(),
            reset: None,
        };
        open_workspace(home.path())
            .learn(&precedent, None, &JobControl::default())
            .map(|(analysis, _)| analysis.learned_rules.len())
    };
    let network = "up = Junction(Pmos(a, 1), Pmos(b, 1), Pmos(c, 1)); \
        y = Junction(Pmos(d, up), Pmos(e, up), Nmos(a, Nmos(b, Nmos(c, 0))), Nmos(d, Nmos(e, 0)))";
    let Err(Error::Learn(LearnError::NotEquivalent(counterexample))) =
        count_learned_rules(&network.replace("Pmos(e, up), ", ""))
    else {
        panic!("expected `LearnError::NotEquivalent`")
    };
    assert!(counterexample.to_string().starts_with("`y` floats when"));
    assert_eq!(
        (count_learned_rules(network), count_learned_rules(network)),
        (Ok(1), Ok(0))
    );

    let wide = parse_circuit(
        "a: 4, b: 4, c: 4, d: 4, e: 4 -> y: 4",
        "y = Not(Or(And(d, e), And(a, And(b, c))))",
    );
    assert!(synthesize_transistors(&wide, &[]).quality.area > 40.0);
    assert_eq!(
        synthesize_transistors_with(
            &open_workspace(home.path()),
            &wide,
            &[],
            &SynthesisParams::default()
        )
        .quality
        .area,
        40.0
    );
}
