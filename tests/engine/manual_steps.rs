//! Manual refinement and folding, dont_touch blocks, derivation summaries and origin tracing.

use akin::base::JobControl;
use akin::elaboration::{BodyStatement, Design};
use akin::flow::{Objective, SynthesisParams, explore_pareto_front};
use akin::formats::ron;
use akin::ir::Circuit;
use akin::passes::recognition::PROOF_SEARCH;
use akin::report::{CostMetric, summarize_derivation, trace_origins};
use akin::schematic::{Edit, PartId, Project, Site};
use akin::verify::{Derivation, Prover, Stage};
use akin::workspace::{Choice, EXAMPLES, Offer, OfferError};
use itertools::Itertools;

use crate::engine::common::{
    DEFAULT_WORKSPACE, check_equivalence, create_settings, list_cell_names, load_example,
    parse_circuit, parse_definition, synthesize_default, synthesize_with,
};

fn open_project(design: &Design) -> Project {
    Project::open(design, &DEFAULT_WORKSPACE.context().catalog, &[])
}

fn open_example(name: &str) -> Project {
    open_project(
        &ron::parse(
            EXAMPLES
                .iter()
                .find(|(example_name, _)| *example_name == name)
                .unwrap()
                .1,
        )
        .unwrap(),
    )
}

fn elaborate_project(project: &Project, values: &[(&str, i64)]) -> Circuit {
    project
        .circuit(
            &Site {
                settings: create_settings(values),
                ..Site::default()
            },
            &DEFAULT_WORKSPACE.context().catalog,
        )
        .unwrap()
}

fn select_parts(project: &Project, parts: impl IntoIterator<Item = PartId>) -> Choice {
    Choice {
        project: project.clone(),
        site: Site::default(),
        parts: parts.into_iter().collect(),
    }
}

fn list_alternatives(project: &Project, part: &str) -> Result<Vec<Offer>, OfferError> {
    let id = project
        .top()
        .parts()
        .find(|(_, candidate)| candidate.name() == part)
        .unwrap()
        .0;
    DEFAULT_WORKSPACE.alternatives(&select_parts(project, [id]), &JobControl::default())
}

fn apply_offer(project: &Project, offer: &Offer) -> (Project, Vec<PartId>) {
    project
        .edited(
            &Site::default(),
            &Edit::Swap(offer.step.swap.clone()),
            &DEFAULT_WORKSPACE.context().catalog,
        )
        .unwrap()
}

fn format_body(project: &Project) -> Vec<String> {
    project
        .design()
        .top
        .body
        .iter()
        .map(BodyStatement::to_string)
        .sorted()
        .collect()
}

#[test]
fn adder_alternatives_stay_generic_and_fold_back() {
    let adder = open_example("adder");
    let offers = list_alternatives(&adder, "sum").unwrap();
    let find_offer = |name: &str| offers.iter().find(|offer| offer.step.rule == name).unwrap();
    assert!(find_offer("sklansky").scores[1].delay < find_offer("Adder").scores[1].delay);
    assert!(find_offer("sklansky").scores[0].area > find_offer("Adder").scores[0].area);
    for offer in &offers {
        let (refined, new_parts) = apply_offer(&adder, offer);
        assert_ne!(format_body(&refined), format_body(&adder));
        let reopened = open_project(&ron::parse(&ron::print(&refined.design())).unwrap());
        assert!(
            check_equivalence(
                &elaborate_project(&reopened, &[("width", 5)]),
                &load_example("adder", &[("width", 5)])
            )
            .is_proved()
        );
        let previous_steps = std::slice::from_ref(&offer.step);
        let folds = DEFAULT_WORKSPACE
            .folds(
                &select_parts(&refined, new_parts),
                previous_steps,
                &JobControl::default(),
            )
            .unwrap();
        let (folded, _) = apply_offer(&refined, &folds[0]);
        assert_eq!(
            (format_body(&folded), folded.design().top.guard),
            (format_body(&adder), Vec::new()),
            "{}",
            offer.step.rule
        );
    }
}

#[test]
fn arrays_slices_and_constants_refine_and_fold_back() {
    for (ports, statement) in [
        ("a: 4, b: 2 -> y: 2, c", "y, c = Adder(a[3:2], b, 1)"),
        (
            "a: 2, b: 2 -> y: 2, c: 2",
            "y, c = HalfAdder[2](each a, each b)",
        ),
        ("a: 2, b: 2 -> y: 2", "y = Xor(a, b)"),
    ] {
        let project = open_project(&Design::new(parse_definition(ports, statement), Vec::new()));
        let offer = list_alternatives(&project, "y").unwrap().remove(0);
        let (refined, new_parts) = apply_offer(&project, &offer);
        assert!(
            check_equivalence(
                &elaborate_project(&refined, &[]),
                &elaborate_project(&project, &[])
            )
            .is_proved()
        );
        let folds = DEFAULT_WORKSPACE
            .folds(
                &select_parts(&refined, new_parts),
                &[offer.step],
                &JobControl::default(),
            )
            .unwrap();
        assert_eq!(
            format_body(&apply_offer(&refined, &folds[0]).0),
            [statement]
        );
    }
}

#[test]
fn only_equivalent_gates_fold_into_full_adder() {
    let list_folds = |project: &Project| {
        DEFAULT_WORKSPACE
            .folds(
                &select_parts(project, project.top().ids()),
                &[],
                &JobControl::default(),
            )
            .unwrap()
    };
    let gates = open_example("full_adder");
    assert_eq!(
        format_body(&apply_offer(&gates, &list_folds(&gates)[0]).0),
        ["sum, cout = FullAdder(a, b, cin)"]
    );
    let non_adder = parse_definition(
        "a, b, c -> s, k",
        "s = Xor(Xor(a, b), c); k = Or(And(a, b), And(a, c))",
    );
    assert!(list_folds(&open_project(&Design::new(non_adder, Vec::new()))).is_empty());
}

#[test]
fn gates_fold_into_block_type_with_eight_inputs() {
    let formula = "y = Or(And(h, Xor(g, f), e), And(Not(d), c, Or(b, Not(a))))";
    let mut wide = parse_definition("a, b, c, d, e, f, g, h -> y", formula);
    wide.name = "Wide".into();
    let top = parse_definition(
        "h, g, f, e, d, c, p, q -> y",
        &formula.replace("(b,", "(p,").replace("(a)", "(q)"),
    );
    let gates = open_project(&Design::new(top, vec![wide]));
    let folds = DEFAULT_WORKSPACE
        .folds(
            &select_parts(&gates, gates.top().ids()),
            &[],
            &JobControl::default(),
        )
        .unwrap();
    assert_eq!(
        format_body(&apply_offer(&gates, &folds[0]).0),
        ["y = Wide(q, p, c, d, e, f, g, h)"]
    );
}

#[test]
fn redundant_dont_touch_cells_are_preserved() {
    let body = "p = INV(a, locked = 1); q = INV(a, locked = 1); y = INV(p, locked = 1); z = Not(q)";
    let specification = parse_circuit("a -> y, z", body);
    let result = synthesize_default(&specification);
    assert_eq!(list_cell_names(&result), ["INV"; 4]);
    assert_eq!(
        result
            .derivation
            .check_stages(&Prover::new(PROOF_SEARCH), &JobControl::default()),
        Ok(result.circuit)
    );
    assert!(
        synthesize_default(&parse_circuit(
            "a -> y, z",
            &body.replace("locked = 1", "locked = 0")
        ))
        .quality
        .cell_count
            < 4
    );
    let project = open_project(&Design::new(
        parse_definition("a -> y, z", body),
        Vec::new(),
    ));
    assert!(matches!(
        list_alternatives(&project, "y"),
        Err(OfferError::Locked(_))
    ));
}

#[test]
fn dont_touch_adder_is_not_refined_for_delay() {
    let delay_params = SynthesisParams {
        objective: Objective::Delay,
        ..SynthesisParams::default()
    };
    let synthesize_adder = |dont_touch: u8| {
        let adder = parse_circuit(
            "a: 8, b: 8, c -> y: 8, k",
            &format!("y, k = Adder(a, b, c, locked = {dont_touch})"),
        );
        synthesize_with(&DEFAULT_WORKSPACE, &adder, &delay_params)
    };
    let unconstrained = synthesize_adder(0);
    let constrained = synthesize_adder(1);
    assert!(
        constrained.circuit.is_mapped()
            && constrained.derivation.list_refinement_rules().is_empty()
    );
    assert!(constrained.quality.delay > unconstrained.quality.delay);
}

#[test]
fn dont_touch_applies_to_registers_and_feedback() {
    let body = "y = Delay(Add(y, a, locked = 1), locked = 1); z = Or(a, {z[1:0], 0}, locked = 1)";
    let result = synthesize_default(&parse_circuit("a: 3 -> y: 3, z: 3", body).with_clock_port());
    assert!(result.circuit.is_mapped() && result.derivation.count_rewrites_by_rule()[0] == 4);
}

#[test]
fn each_cell_traces_to_its_source_block() {
    let body =
        "w, _ = Subtractor(a, b); x = Not(c); y = Delay(Equal(d, e)); z = Xor(f, g, locked = 1)";
    let ports = "a: 4, b: 4, c, d: 3, e: 3, f, g -> w: 4, x, y, z";
    let specification = parse_circuit(ports, body);
    let synthesis = synthesize_default(&parse_circuit(ports, body));
    let origins = trace_origins(
        &synthesis.derivation,
        DEFAULT_WORKSPACE.grammar().prover(),
        &JobControl::default(),
    )
    .unwrap();
    let netlist = &synthesis.circuit;
    let mut visited = Vec::new();
    for (port, expected) in netlist.iter_outputs().zip([
        &["Subtractor"][..],
        &["Not"],
        &["FlipFlop", "Equal"],
        &["LockedXor"],
    ]) {
        let mut cone = port
            .bits
            .iter()
            .filter_map(|bit| netlist.get_driver(*bit))
            .collect_vec();
        while let Some(cell) = cone.pop() {
            let origin = specification
                .get_block(origins[cell.id.index()].unwrap())
                .block_type
                .get_type_name();
            assert_eq!(
                origin,
                expected[usize::from(expected.len() > 1 && !cell.block_type.is_boundary())]
            );
            cone.extend(
                cell.inputs
                    .iter()
                    .filter_map(|bit| netlist.get_driver(*bit)),
            );
            visited.push(cell.id);
        }
    }
    assert_eq!(visited.into_iter().unique().count(), netlist.block_count());
}

#[test]
fn summary_entries_have_equivalent_snapshots() {
    let specification = parse_circuit(
        "a: 4, b: 4, s -> y: 4, k",
        "k = Less(a, b); y = Mux(Subtract(a, b), Add(a, b), s)",
    );
    let result = synthesize_default(&specification);
    let grammar = DEFAULT_WORKSPACE.grammar();
    let entries = summarize_derivation(
        &result.derivation,
        grammar,
        DEFAULT_WORKSPACE.cell_table().unwrap(),
        &JobControl::default(),
    )
    .unwrap();
    assert!(
        entries
            .iter()
            .any(|entry| entry.metric == CostMetric::GateCount)
    );
    assert_eq!(entries.last().unwrap().cost[1], result.quality.area);
    let passes = entries.iter().filter(|entry| entry.levels.is_some());
    assert!(
        passes
            .tuple_windows()
            .all(|(a, b)| a.cost[1] == b.cost[0] && a.subject != b.subject)
    );
    for entry in &entries {
        let (snapshot, changed) = entry
            .build_snapshot(&result.derivation, grammar.prover(), &JobControl::default())
            .unwrap();
        assert!(
            check_equivalence(&specification, &snapshot).is_proved(),
            "{}",
            entry.rule
        );
        assert!(
            !changed.is_empty() || entry.subject.starts_with("gate pass"),
            "{}",
            entry.rule
        );
    }
}

#[test]
fn summary_reports_specification_stage_as_unmapped() {
    let circuit = parse_circuit("a: 4, b: 4 -> y: 4", "y = Add(a, b)");
    let stages = vec![Stage::Specification(Box::new(circuit.clone()))];
    let derivation = Derivation::new(circuit, stages);
    let entries = summarize_derivation(
        &derivation,
        DEFAULT_WORKSPACE.grammar(),
        DEFAULT_WORKSPACE.cell_table().unwrap(),
        &JobControl::default(),
    )
    .unwrap();

    let entry = entries.iter().exactly_one().unwrap();
    assert_eq!(entry.rule, "replace with specification");
    assert_eq!(entry.subject, "Add");
    // The circuit is unchanged and has no cells, so both costs are the same area estimate.
    assert!(entry.cost[0] > 0.0);
    assert_eq!(entry.cost[1], entry.cost[0]);
}

#[test]
fn example_derivations_can_be_drawn_and_traced() {
    for (name, values) in [
        ("alu", &[("width", 3)][..]),
        ("cam", &[("width", 2), ("depth", 3)]),
        ("counter", &[("width", 3)]),
    ] {
        let result = synthesize_default(&load_example(name, values));
        let grammar = DEFAULT_WORKSPACE.grammar();
        assert!(
            trace_origins(&result.derivation, grammar.prover(), &JobControl::default())
                .unwrap()
                .iter()
                .all(Option::is_some),
            "{name}"
        );
        for entry in summarize_derivation(
            &result.derivation,
            grammar,
            DEFAULT_WORKSPACE.cell_table().unwrap(),
            &JobControl::default(),
        )
        .unwrap()
        {
            let (snapshot, changed) = entry
                .build_snapshot(&result.derivation, grammar.prover(), &JobControl::default())
                .unwrap();
            let document = DEFAULT_WORKSPACE.circuit_document(snapshot.clone());
            let owners = document
                .project
                .top()
                .owners_in_drawn(&snapshot, &document.source.unwrap().nets);
            assert!(
                changed.iter().all(|block| owners[block.index()].is_some()),
                "{name}: {}",
                entry.rule
            );
        }
    }
}

#[test]
fn rule_is_not_offered_if_another_instance_violates_its_guard() {
    let adder = open_example("adder").design().top;
    let top = parse_definition(
        "a: 4, c -> y: 4, k",
        "y, _ = adder(a, a, c); _, k = adder(c, c, c)",
    );
    let project = open_project(&Design::new(top, vec![adder]));
    let site = Site {
        sheet: project.block("adder").unwrap(),
        settings: create_settings(&[("width", 4)]),
    };
    let parts = project
        .sheet(site.sheet)
        .unwrap()
        .parts()
        .filter(|(_, part)| !part.form.is_port())
        .map(|(id, _)| id)
        .collect();
    let offers = DEFAULT_WORKSPACE
        .alternatives(
            &Choice {
                project,
                site,
                parts,
            },
            &JobControl::default(),
        )
        .unwrap();
    assert!(
        offers.iter().any(|offer| offer.step.rule == "Adder")
            && offers.iter().all(|offer| offer.step.rule != "sklansky")
    );
}

#[test]
fn pareto_front_trades_area_for_delay() {
    let adder = load_example("adder", &[("width", 6)]);
    let control = JobControl::default();
    let results = explore_pareto_front(&SynthesisParams::default(), &control, |params| {
        DEFAULT_WORKSPACE.implement(&adder, params, &control)
    })
    .unwrap();
    assert!(results.len() > 2);
    assert!(
        results
            .iter()
            .map(|(_, result)| &result.quality)
            .tuple_windows()
            .all(|(a, b)| a.area < b.area && a.delay > b.delay)
    );
}
