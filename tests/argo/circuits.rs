//! Storage, reuse and replay of the plans of circuit designs.

use std::sync::LazyLock;

use akin::base::{JobControl, Name};
use akin::ebl::Macrorule;
use akin::expression::Value;
use akin::flow::{Effort, Objective, SynthesisParams, SynthesisResult};
use akin::formats::{ReadOptions, ron};
use akin::ir::{BlockType, Circuit};
use akin::passes::datapath::{DecisionGraph, SolutionSource};
use akin::verify::{Derivation, RewriteStage, RuleDirection, Stage};
use akin::workspace::{EXAMPLES, Setup, Workspace};
use itertools::Itertools;

use crate::argo::common::TestHome;

const AREA_PARAMS: SynthesisParams = SynthesisParams {
    effort: Effort::Low,
    objective: Objective::Area,
    max_delay: None,
    seed: 0,
    initial_values: akin::flow::InitialValuePolicy::Refuse,
};
const DELAY_PARAMS: SynthesisParams = SynthesisParams {
    objective: Objective::Delay,
    ..AREA_PARAMS
};

static COLD_WORKSPACE: LazyLock<Workspace> =
    LazyLock::new(|| Workspace::open(Setup::default()).unwrap());
static CAM_PLAN_WORKSPACE: LazyLock<Workspace> = LazyLock::new(|| {
    create_workspace_with_plan(&load_example("cam", "width = 8, depth = 4"), &AREA_PARAMS)
});

fn parse_settings(text: &str) -> Vec<(Name, Value)> {
    let parse_setting = |assignment: &str| {
        assignment
            .split_once(" = ")
            .map(|(name, value)| (name.into(), Value::Int(value.parse().unwrap())))
    };
    text.split(", ").filter_map(parse_setting).collect()
}

fn load_example(name: &str, parameters: &str) -> Circuit {
    let (_, text) = EXAMPLES
        .iter()
        .find(|(example_name, _)| *example_name == name)
        .unwrap();
    COLD_WORKSPACE
        .context()
        .catalog
        .elaborate_design(&ron::parse(text).unwrap(), &parse_settings(parameters))
        .unwrap()
}

fn synthesize_with(
    workspace: &Workspace,
    specification: &Circuit,
    params: &SynthesisParams,
) -> SynthesisResult {
    workspace
        .implement(specification, params, &JobControl::default())
        .unwrap()
}

/// Synthesizes `specification` and returns a workspace that has its plan stored.
fn create_workspace_with_plan(specification: &Circuit, params: &SynthesisParams) -> Workspace {
    let home = TestHome::new();
    let result = synthesize_with(&COLD_WORKSPACE, specification, params);
    let library = home.directory.path().join("plans.ron");
    COLD_WORKSPACE
        .remember_design(
            &result.derivation,
            params,
            Some(&library),
            &JobControl::default(),
        )
        .unwrap();
    Workspace::open(Setup {
        libraries: vec![library],
        ..Setup::default()
    })
    .unwrap()
}

/// Synthesizes `specification` with the stored plans of `warm` and without any, asserts that the circuits are
/// identical, and returns both results in that order.
fn synthesize_warm_and_cold(
    warm: &Workspace,
    specification: &Circuit,
    params: &SynthesisParams,
) -> [SynthesisResult; 2] {
    let [warm, cold] =
        [warm, &COLD_WORKSPACE].map(|workspace| synthesize_with(workspace, specification, params));
    assert!(
        warm.circuit == cold.circuit,
        "{}: {:?} against {:?}",
        specification.name(),
        warm.quality,
        cold.quality
    );
    [warm, cold]
}

/// Returns the distinct block type names of the subgoals whose provenance satisfies `filter`.
fn list_subgoal_types(
    result: &SynthesisResult,
    filter: impl Fn(&SolutionSource) -> bool,
) -> Vec<&str> {
    result
        .reuse
        .subgoals
        .iter()
        .filter(|subgoal| filter(&subgoal.provenance))
        .map(|subgoal| subgoal.block_type.get_type_name())
        .unique()
        .collect()
}

#[test]
fn small_cam_plan_is_reused_for_larger_cam() {
    let [warm, cold] = synthesize_warm_and_cold(
        &CAM_PLAN_WORKSPACE,
        &load_example("cam", "width = 11, depth = 16"),
        &AREA_PARAMS,
    );
    assert!(
        matches!(
            warm.reuse.whole_design,
            Some(SolutionSource::Macrorule { level: 0, .. })
        ),
        "{:?}",
        warm.reuse.whole_design
    );
    assert_eq!(
        list_subgoal_types(&warm, |source| *source == SolutionSource::Search),
        [""; 0]
    );
    assert!(
        warm.candidates_costed < cold.candidates_costed
            && cold.reuse.list_used_macrorules().is_empty()
    );
}

#[test]
fn cam_subplans_are_reused_in_other_designs() {
    for (name, reused, searched) in [
        ("tcam", "PriorityEncoder", "Any"),
        ("tlb", "CamWord", "Any"),
    ] {
        let [warm, cold] = synthesize_warm_and_cold(
            &CAM_PLAN_WORKSPACE,
            &load_example(name, "width = 6, depth = 8"),
            &AREA_PARAMS,
        );
        assert!(
            warm.reuse.whole_design.is_none() && warm.candidates_costed < cold.candidates_costed,
            "{name}"
        );
        assert!(
            list_subgoal_types(&warm, |source| source
                .get_source_design()
                .is_some_and(|design| design == "cam"))
            .contains(&reused),
            "{name}"
        );
        assert!(
            list_subgoal_types(&warm, |source| *source == SolutionSource::Search)
                .contains(&searched),
            "{name}"
        );
    }
}

#[test]
fn cam_plan_is_reused_for_behavioral_verilog() {
    let path = std::path::Path::new(env!("CARGO_MANIFEST_DIR")).join("designs/cache_tags.v");
    let options = ReadOptions {
        settings: parse_settings("width = 6"),
        ..ReadOptions::default()
    };
    let [warm, _] = synthesize_warm_and_cold(
        &CAM_PLAN_WORKSPACE,
        &COLD_WORKSPACE.read(&path, &options).unwrap().circuit,
        &AREA_PARAMS,
    );
    assert!(
        list_subgoal_types(&warm, |source| source.get_source_design().is_some()).contains(&"Equal")
    );
}

fn parse_verilog(text: &str) -> Circuit {
    let home = TestHome::new();
    home.write_file("design.v", text);
    COLD_WORKSPACE
        .read(
            &home.directory.path().join("design.v"),
            &ReadOptions::default(),
        )
        .unwrap()
        .circuit
}

#[test]
fn module_equivalent_to_library_block_reuses_its_plan() {
    let text = crate::argo::verilog::generate_cam(4, 32, false);
    let [warm, cold] =
        synthesize_warm_and_cold(&CAM_PLAN_WORKSPACE, &parse_verilog(&text), &AREA_PARAMS);
    assert!(
        list_subgoal_types(&warm, |source| source.get_source_design().is_some())
            .contains(&"PriorityEncoder")
    );
    assert!(
        5 * warm.candidates_costed <= cold.candidates_costed,
        "{}",
        cold.candidates_costed
    );
    // The modified encoder differs from a priority encoder for one of 2^32 input patterns.
    let near_miss = synthesize_with(
        &COLD_WORKSPACE,
        &parse_verilog(&text.replace("seen[31] ? 5'd31", "seen[31] ? 5'd30")),
        &AREA_PARAMS,
    );
    assert!(
        !list_subgoal_types(&near_miss, |_| true).contains(&"PriorityEncoder")
            && near_miss.quality.area > cold.quality.area
    );
}

#[test]
fn behavioral_decoder_and_one_hot_read_match_library_quality() {
    let [warm, _] = synthesize_warm_and_cold(
        &CAM_PLAN_WORKSPACE,
        &parse_verilog(&crate::argo::verilog::generate_tlb(6, 16)),
        &AREA_PARAMS,
    );
    let reference = synthesize_with(
        &COLD_WORKSPACE,
        &load_example("tlb", "width = 6, depth = 16"),
        &AREA_PARAMS,
    )
    .quality;
    assert!(
        warm.quality.area <= reference.area * 1.002 && warm.quality.delay <= reference.delay * 1.2,
        "{:?} {reference:?}",
        warm.quality
    );
    let reused = list_subgoal_types(&warm, |source| source.get_source_design().is_some());
    assert!(
        reused.contains(&"Decoder") && reused.contains(&"Equal"),
        "{reused:?}"
    );
}

#[test]
fn chain_with_internal_fanout_is_not_rewritten() {
    let count_rewrite_rules = |side_output: &str| {
        let format_chain = |words: std::ops::Range<usize>| {
            words
                .map(|index| format!("a[{}:{}]", 2 * index + 1, 2 * index))
                .join(" & ")
        };
        let first = format_chain(0..5);
        let second = format_chain(5..10);
        let text = format!(
            "module m(input [19:0] a, output [1:0] y, z); wire [1:0] h = {first};
             assign y = h & {second}, z = {side_output}; endmodule"
        );
        synthesize_with(&COLD_WORKSPACE, &parse_verilog(&text), &AREA_PARAMS)
            .derivation
            .count_rewrites_by_rule()
            .len()
    };
    assert_eq!([count_rewrite_rules("0"), count_rewrite_rules("h")], [1, 0]);
}

#[test]
fn untested_sizes_fall_back_to_abstraction_or_search() {
    let [warm, _] = synthesize_warm_and_cold(
        &CAM_PLAN_WORKSPACE,
        &load_example("cam", "width = 40, depth = 2"),
        &AREA_PARAMS,
    );
    assert!(
        list_subgoal_types(&warm, |source| *source == SolutionSource::Search).contains(&"CamWord")
    );
    assert!(
        list_subgoal_types(&warm, |source| source.get_source_design().is_some()).contains(&"Equal")
    );
}

#[test]
fn plan_is_reused_only_under_its_objective() {
    let [warm, _] =
        synthesize_warm_and_cold(&CAM_PLAN_WORKSPACE, &load_example("cam", ""), &DELAY_PARAMS);
    assert!(warm.reuse.list_used_macrorules().is_empty());
    let [warm, cold] = synthesize_warm_and_cold(
        &create_workspace_with_plan(&load_example("adder", "width = 4"), &DELAY_PARAMS),
        &load_example("adder", "width = 13"),
        &DELAY_PARAMS,
    );
    assert!(
        !warm.reuse.list_used_macrorules().is_empty()
            && warm.candidates_costed <= cold.candidates_costed
    );
}

#[test]
fn new_competing_rule_invalidates_stored_plan() {
    let home = TestHome::new();
    home.run_json("design designs/cam.ron --effort low --remember");
    let get_plan_source = |options: &str| {
        let report = home.run_json(&format!("design designs/cam.ron --effort low{options}"));
        let parts = report["parts"].as_array().unwrap();
        parts
            .iter()
            .find(|part| part["block"].as_str().unwrap().starts_with("CamWord"))
            .unwrap()["from"]
            .clone()
    };
    let competing_rule =
        r#"(name: "by-xor", implements: "Equal", right: ["y = Not(Any(Xor(a, b)))"])"#;
    home.write_file(
        "rival.ron",
        &format!(r#"Library(version: 1, name: "rival", rules: [{competing_rule}])"#),
    );
    assert_eq!(get_plan_source(""), "cam");
    assert!(get_plan_source(" --library ~/rival.ron").is_null());
}

#[test]
fn precedent_derivation_guides_architecture_choice() {
    let fast = synthesize_with(
        &COLD_WORKSPACE,
        &load_example("adder", "width = 8"),
        &DELAY_PARAMS,
    )
    .derivation;
    let adder = load_example("adder", "width = 12");
    let adder_rule = fast.list_refinement_rules()[0];
    let unguided = synthesize_with(&COLD_WORKSPACE, &adder, &AREA_PARAMS);
    let guided = COLD_WORKSPACE
        .implement_like(&adder, &fast, &AREA_PARAMS, &JobControl::default())
        .unwrap();
    assert!(
        guided
            .derivation
            .list_refinement_rules()
            .contains(adder_rule)
            && !unguided
                .derivation
                .list_refinement_rules()
                .contains(adder_rule)
    );
    assert!(guided.quality.delay < unguided.quality.delay);
    assert!(
        list_subgoal_types(&guided, |source| *source
            == SolutionSource::Replayed("adder".into()))
        .contains(&"Adder")
    );
    let cam = load_example("cam", "");
    assert!(
        COLD_WORKSPACE
            .implement_like(&cam, &fast, &AREA_PARAMS, &JobControl::default())
            .unwrap()
            .circuit
            == synthesize_with(&COLD_WORKSPACE, &cam, &AREA_PARAMS).circuit
    );
}

#[test]
fn precedent_rewrite_is_replayed_even_if_unprofitable() {
    let home = TestHome::new();
    let format_design = |ports: &str, body: &str| {
        format!("Design(version: 1, top: (name: \"d\", {ports}, body: [{body}]))")
    };
    let format_ports = |width| {
        format!(
            r#"inputs: ["a: {width}", "b: {width}", "c: {width}", "s"], outputs: ["y: {width}"]"#
        )
    };
    let shared = r#""y = Add(a, Mux(b, c, s))""#;
    let duplicated = r#""y = Mux(Add(a, b), Add(a, c), s)""#;
    let rule = format!(
        r#"(name: "share", parameters: ["w = 4"], {}, left: [{duplicated}], right: [{shared}])"#,
        format_ports("w")
    );
    home.write_file(
        "share.ron",
        &format!(r#"Library(version: 1, name: "share", rules: [{rule}])"#),
    );
    home.write_file("new.ron", &format_design(&format_ports("6"), shared));
    let workspace = Workspace::open(Setup {
        libraries: vec![home.directory.path().join("share.ron")],
        ..Setup::default()
    })
    .unwrap();
    let grammar = workspace.grammar();
    let old = ron::parse(&format_design(&format_ports("4"), shared)).unwrap();
    let old = grammar.catalog().elaborate_design(&old, &[]).unwrap();
    let rule_match = grammar
        .find_matches(
            &old,
            |rule| grammar.get_rule(rule).name == "share",
            &JobControl::default(),
        )
        .unwrap()
        .remove(0);
    let manual_stage = RewriteStage::from_step(rule_match.instance, rule_match.steps[0].clone());
    home.write_file(
        "old.ron",
        &ron::print(&Derivation::new(old, vec![Stage::Rewrite(manual_stage)])),
    );
    let get_rewrites = |options| {
        home.run_json(&format!(
            "design ~/new.ron --library ~/share.ron --effort low{options}"
        ))["rewrites"]
            .clone()
    };
    assert!(get_rewrites("")["share"].is_null());
    assert_eq!(get_rewrites(" --like ~/old.ron")["share"], 1);
    home.write_file(
        "old.ron",
        &home
            .read_file("old.ron")
            .replace("instance: 0", "instance: 7"),
    );
    assert_eq!(
        home.run_with_status("design ~/new.ron --like ~/old.ron").0,
        2
    );
}

#[test]
fn design_plan_is_trimmed_to_its_root() {
    let plan = DecisionGraph::from_derivation(
        &synthesize_with(&COLD_WORKSPACE, &load_example("cam", ""), &AREA_PARAMS).derivation,
    )
    .build_plan();
    let sizes = plan
        .iter_levels()
        .map(|level| level.steps.len())
        .collect_vec();
    assert!(
        sizes.len() > 3 && sizes.is_sorted_by(|a, b| a > b) && sizes.last() == Some(&1),
        "{sizes:?}"
    );
}

/// Applies the rule of `part` to `block_type`, then the linked parts recursively to the resulting blocks. Returns each
/// refined type with its body, or `None` if a part applies to no block.
fn apply_parts(
    macrorule: &Macrorule,
    part: usize,
    block_type: &BlockType,
) -> Option<Vec<(BlockType, Circuit)>> {
    let grammar = COLD_WORKSPACE.grammar();
    let body = match (grammar.find_rule(&macrorule.parts[part]), block_type) {
        (Some((rule, _)), _) if grammar.get_refinement_rules(block_type).contains(&rule) => grammar
            .elaborate_side(rule, RuleDirection::Forward, &block_type.get_parameters())
            .unwrap()?,
        (None, BlockType::Composite(composite))
            if block_type.get_type_name() == macrorule.parts[part] =>
        {
            composite.body().clone()
        }
        _ => return None,
    };
    let mut refined = vec![(block_type.clone(), body.clone())];
    for link in macrorule.links.iter().filter(|link| link.from == part) {
        let descendants = body
            .block_types()
            .iter()
            .filter_map(|block_type| apply_parts(macrorule, link.to, block_type))
            .concat();
        if descendants.is_empty() {
            return None;
        }
        refined.extend(descendants);
    }
    Some(refined)
}

#[test]
fn applying_a_macrorule_equals_applying_its_parts() {
    let mut rng = fastrand::Rng::with_seed(3);
    let mut max_part_count = 0;
    for _ in 0..24 {
        let (block, input_count) = rng
            .choice([
                ("CamWord", 3),
                ("CamWord", 3),
                ("Equal", 2),
                ("PriorityEncoder", 1),
            ])
            .unwrap();
        let settings = parse_settings(&format!("width = {}", rng.usize(1..=32)));
        let block_type = COLD_WORKSPACE
            .context()
            .catalog
            .resolve_block_type(block, &settings, &vec![None; input_count])
            .unwrap();
        let [warm, _] = synthesize_warm_and_cold(
            &CAM_PLAN_WORKSPACE,
            &Circuit::from_block_type(&block_type),
            &AREA_PARAMS,
        );
        let SolutionSource::Macrorule { name, .. } = &warm.reuse.subgoals[0].provenance else {
            panic!("{block_type} was not solved by a macrorule")
        };
        let macrorule = &CAM_PLAN_WORKSPACE
            .grammar()
            .macrorule_store()
            .find_by_name(name)
            .unwrap()
            .macrorule;
        let applied = warm.derivation.stages.iter().filter_map(|stage| {
            if let Stage::Refine(refinement) = stage {
                Some(refinement)
            } else {
                None
            }
        });
        let applied = applied
            .flat_map(|refinement| &refinement.implementations)
            .collect_vec();
        for (block_type, body) in apply_parts(macrorule, 0, &block_type).unwrap() {
            assert!(
                applied
                    .iter()
                    .any(|implementation| implementation.block_type == block_type
                        && implementation.body == body),
                "{name} at {block_type}"
            );
        }
        max_part_count = max_part_count.max(macrorule.parts.len());
    }
    assert!(max_part_count >= 3, "{max_part_count}");
}
