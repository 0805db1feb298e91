//! Tests of Hall's Precedent Analysis and Rule Re-analysis.

use std::path::{Path, PathBuf};

use akin::base::JobControl;
use akin::flow::{Effort, SynthesisParams, SynthesisResult};
use akin::formats::ron;
use akin::ir::Circuit;
use akin::learning::{LearnError, Precedent, PrecedentAnalysis};
use akin::rules::{Library, RuleStatus, RuleValidity};
use akin::verify::PortPairing;
use akin::workspace::{Error, PrecedentFiles, Reanalysis, Setup, Workspace};
use itertools::Itertools;

use crate::engine::common::{
    DEFAULT_WORKSPACE, parse_circuit, parse_definition, synthesize_default, synthesize_with,
};

fn resolve_path(relative: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join(relative)
}

/// Learns into a library file in a temporary directory, which is initially empty.
struct LearnerFixture {
    home: tempfile::TempDir,
    setup: Setup,
}

impl LearnerFixture {
    fn new(setup: Setup) -> Self {
        Self {
            home: tempfile::tempdir().unwrap(),
            setup,
        }
    }

    /// Loads only `libraries`, without the built-in rules.
    fn with_libraries(libraries: &[&str]) -> Self {
        Self::new(Setup {
            bare: true,
            libraries: libraries
                .iter()
                .map(|library| resolve_path(library))
                .collect(),
            ..Setup::default()
        })
    }

    fn get_library_path(&self) -> PathBuf {
        self.home.path().join("learned.ron")
    }

    fn open_workspace(&self) -> Workspace {
        let mut setup = self.setup.clone();
        setup
            .libraries
            .extend(Some(self.get_library_path()).filter(|library| library.exists()));
        Workspace::open(setup).unwrap()
    }

    fn learn_precedent(
        &self,
        precedent: &Precedent,
        reanalysis: Reanalysis,
    ) -> Result<PrecedentAnalysis, Error> {
        self.open_workspace()
            .learn_with(
                precedent,
                Some(&self.get_library_path()),
                reanalysis,
                &JobControl::default(),
            )
            .map(|(analysis, _)| analysis)
    }

    fn learn_pair(&self, ports: &str, before: &str, after: &str) -> PrecedentAnalysis {
        self.learn_precedent(
            &create_precedent(parse_circuit(ports, before), parse_circuit(ports, after)),
            Reanalysis::Run,
        )
        .unwrap()
    }

    fn learn_file(&self, file: &str, reanalysis: Reanalysis) -> PrecedentAnalysis {
        let precedent = self
            .open_workspace()
            .read_precedent(
                &resolve_path(file),
                &Default::default(),
                PortPairing::ByName,
            )
            .unwrap();
        self.learn_precedent(&precedent, reanalysis).unwrap()
    }

    /// Whether the known rules transform `before` into `after`, so that no new rule is learned.
    fn can_derive(&self, ports: &str, before: &str, after: &str) -> bool {
        let workspace = self.open_workspace();
        let [before, after] = [before, after].map(|body| {
            workspace
                .context()
                .catalog
                .elaborate_definition(&parse_definition(ports, body), &[])
                .unwrap()
        });
        workspace
            .analyze(&create_precedent(before, after), &JobControl::default())
            .unwrap()
            .learned_rules
            .is_empty()
    }

    fn synthesize_circuit(&self, specification: &Circuit) -> SynthesisResult {
        synthesize_with(
            &self.open_workspace(),
            specification,
            &SynthesisParams::default(),
        )
    }
}

fn create_precedent(before: Circuit, after: Circuit) -> Precedent {
    Precedent {
        name: "trick".into(),
        before,
        after,
        pairing: PortPairing::ByName,
        sources: Default::default(),
        reset: None,
    }
}

fn format_sides(analysis: &PrecedentAnalysis) -> Vec<[String; 2]> {
    analysis
        .learned_rules
        .iter()
        .map(|rule| {
            rule.generalized_sides
                .each_ref()
                .map(|side| side.body.iter().join("; "))
        })
        .collect()
}

fn count_rule_uses(result: &SynthesisResult, rule: &str) -> usize {
    result
        .derivation
        .count_rewrites_by_rule()
        .into_iter()
        .find(|(name, _)| *name == rule)
        .map_or(0, |(_, count)| count)
}

const XOR_AS_NANDS: &str = "n = Nand(p, q); y = Nand(Nand(p, n), Nand(q, n))";

#[test]
fn repeated_difference_yields_one_rule() {
    let analysis = LearnerFixture::with_libraries(&[]).learn_pair(
        "a, b, c, d -> y, z",
        "p = And(a, b); q = Or(c, d); y = Xor(p, q); z = Nor(Xor(d, a), b)",
        &format!("p = And(b, a); q = Or(c, d); {XOR_AS_NANDS}; m = Nand(a, d); z = Nor(b, Nand(Nand(m, d), Nand(m, a)))"),
    );
    let [rule] = &analysis.learned_rules[..] else {
        panic!("{:?}", format_sides(&analysis))
    };
    assert_eq!(
        (
            rule.concrete_sides.each_ref().map(Circuit::block_count),
            rule.origin.instances
        ),
        ([1, 4], 2)
    );
    assert!(rule.induced_role.unwrap().is_fully_specified());
    assert_eq!(analysis.matched_blocks.len(), 3);
}

#[test]
fn known_rule_is_not_learned_again() {
    let learner = LearnerFixture::with_libraries(&[]);
    assert_eq!(
        learner
            .learn_pair("p, q -> y", "y = Xor(p, q)", XOR_AS_NANDS)
            .learned_rules
            .len(),
        1
    );
    let repeated = learner.learn_pair("p, q -> y", XOR_AS_NANDS, "y = Xor(q, p)");
    assert!(repeated.learned_rules.is_empty() && repeated.differences[0].steps[0].rule == "trick");
}

#[test]
fn inequivalent_precedent_yields_no_rule() {
    let learner = LearnerFixture::with_libraries(&[]);
    let ports = "a: 40 -> y";
    let rare_mismatch = create_precedent(
        parse_circuit(ports, "y = a[0]"),
        parse_circuit(ports, "y = Or(a[0], Equal(a, number(0x123456788, 40)))"),
    );
    assert!(matches!(
        learner.learn_precedent(&rare_mismatch, Reanalysis::Run),
        Err(Error::Learn(LearnError::NotEquivalent(_)))
    ));
    assert!(!learner.get_library_path().exists());
}

#[test]
fn role_rule_applies_only_where_its_condition_is_proved() {
    let learner = LearnerFixture::with_libraries(&[]);
    let format_carry = |gate: &str| format!("y = {gate}(And(a, b), And(Xor(a, b), c))");
    let analysis = learner.learn_pair("a, b, c -> y", &format_carry("Xor"), &format_carry("Or"));
    assert_eq!(format_sides(&analysis), [["y = Xor(a, b)", "y = Or(a, b)"]]);
    assert_eq!(
        (
            analysis.learned_rules[0].validity,
            analysis.learned_rules[0]
                .induced_role
                .unwrap()
                .count_dont_cares()
        ),
        (RuleValidity::Role, 1)
    );
    let exclusive = learner.synthesize_circuit(&parse_circuit(
        "a: 6, b: 6 -> y",
        "y = Xor(Less(a, b), Less(b, a))",
    ));
    assert_eq!(count_rule_uses(&exclusive, "trick"), 1);
    // Both operands are 1 for one of 2^40 input patterns, which random simulation does not find.
    let almost_exclusive = parse_circuit(
        "a: 20, b: 20 -> y",
        "y = Xor(Equal(a, number(0x5a5a5, 20)), Equal(b, number(0x12345, 20)))",
    );
    assert_eq!(
        count_rule_uses(&learner.synthesize_circuit(&almost_exclusive), "trick"),
        0
    );
}

#[test]
fn rule_generalizes_only_to_proved_operators() {
    let analysis = LearnerFixture::with_libraries(&[]).learn_pair(
        "a: 4, b: 4, n: 2 -> y: 4",
        "y = Add(ShiftLeft(a, n), ShiftLeft(b, n))",
        "y = ShiftLeft(Add(a, b), n)",
    );
    assert_eq!(analysis.learned_rules[0].operators, [["Add", "Subtract"]]);
}

#[test]
fn width_specific_identity_is_not_generalized() {
    // `a * a == a & 1` holds modulo 4, but at no greater width.
    let analysis = LearnerFixture::with_libraries(&[]).learn_pair(
        "a: 2 -> y: 2",
        "y = Multiply(a, a)",
        "y = And(a, number(1, 2))",
    );
    assert!(
        analysis.learned_rules[0].generalized_sides[0]
            .parameters
            .is_empty(),
        "{:?}",
        format_sides(&analysis)
    );
}

#[test]
fn learned_retiming_saves_registers_at_another_width() {
    let learner = LearnerFixture::with_libraries(&[]);
    let analysis = learner.learn_pair(
        "a: 3, b: 3 -> y: 3",
        "y = Add(Delay(a), Delay(b))",
        "y = Delay(Add(a, b))",
    );
    assert_eq!(analysis.learned_rules.len(), 1);
    let result = learner.synthesize_circuit(&parse_circuit(
        "p: 5, q: 5, s -> y: 5",
        "y = Mux(p, Add(Delay(q), Delay(Not(p))), s)",
    ));
    assert_eq!(
        result
            .circuit
            .iter_blocks()
            .filter(|block| block.block_type.is_boundary())
            .count(),
        5
    );
}

#[test]
fn hall_example_yields_only_the_unexplained_residue() {
    let learner = LearnerFixture::with_libraries(&["designs/precedents/hall/known.ron"]);
    let analysis = learner.learn_file("designs/precedents/hall/example.ron", Reanalysis::Run);
    let steps = analysis
        .differences
        .iter()
        .flat_map(|difference| &difference.steps)
        .map(|step| step.rule.as_str())
        .collect_vec();
    assert_eq!(steps, ["MUX", "zero-as-and", "buffer-as-or", "BUFFER"]);
    assert_eq!(analysis.learned_rules.len(), 1);
    let (block, rule) = analysis.learned_rules[0].to_library_entries();
    assert_eq!(rule.implements, Some(block.unwrap().name));
    assert_eq!(
        analysis.learned_rules[0]
            .concrete_sides
            .each_ref()
            .map(Circuit::block_count),
        [3, 2]
    );
}

#[test]
fn hall_general_rules_require_reanalysis_in_every_order() {
    for (order, reanalysis) in (1..=3)
        .permutations(3)
        .cartesian_product([Reanalysis::Run, Reanalysis::Skip])
    {
        let learner = LearnerFixture::with_libraries(&[]);
        for number in &order {
            let analysis = learner.learn_file(
                &format!("designs/precedents/hall/precedent-{number}.ron"),
                reanalysis,
            );
            assert!(
                analysis
                    .learned_rules
                    .iter()
                    .all(|rule| rule.validity == RuleValidity::Assumed)
            );
        }
        let derived = [
            learner.can_derive("x -> y", "y = f4(x)", "y = g4(x)"),
            learner.can_derive("x -> y", "y = f2(x)", "y = g2(x)"),
            learner.can_derive("z, w -> y", "y = g3(f1(z), w)", "y = f3(g1(z), w)"),
        ];
        assert_eq!(
            derived == [true; 3],
            reanalysis == Reanalysis::Run,
            "{order:?} {reanalysis:?} {derived:?}"
        );
    }
}

#[test]
fn replaced_rule_is_reactivated_when_its_replacement_is_retracted() {
    let learner = LearnerFixture::with_libraries(&[]);
    for number in 1..=3 {
        learner.learn_file(
            &format!("designs/precedents/hall/precedent-{number}.ron"),
            Reanalysis::Run,
        );
    }
    let get_status = || {
        learner
            .open_workspace()
            .rule("precedent-2")
            .unwrap()
            .1
            .status
            .clone()
    };
    let RuleStatus::Replaced(replacements) = get_status() else {
        panic!("the status is not `Replaced`")
    };
    learner.open_workspace().retract(&replacements[0]).unwrap();
    assert_eq!(get_status(), RuleStatus::Active);
    learner.open_workspace().restore(&replacements[0]).unwrap();
    assert_eq!(get_status(), RuleStatus::Replaced(replacements));
}

#[test]
fn gear_rules_are_learned_with_exact_ratios() {
    let learner = LearnerFixture::with_libraries(&["libraries/gears.ron"]);
    let analysis = learner.learn_file("designs/precedents/gears/reduce-once.ron", Reanalysis::Run);
    assert_eq!(analysis.differences[0].steps[0].rule, "idler");
    assert_eq!(
        analysis
            .learned_rules
            .iter()
            .map(|rule| (rule.validity, rule.concrete_sides[0].block_count()))
            .collect_vec(),
        [(RuleValidity::Behavior, 3)]
    );
    assert_eq!(
        learner
            .learn_file("designs/precedents/gears/planetary.ron", Reanalysis::Run)
            .learned_rules
            .len(),
        1
    );
    let parse_gear_train = |body| {
        learner
            .open_workspace()
            .context()
            .catalog
            .elaborate_definition(&parse_definition("a -> y", body), &[])
            .unwrap()
    };
    let inexact_ratio = create_precedent(
        parse_gear_train("y = Chain(a, driven = 3)"),
        parse_gear_train("y = Chain(a, driver = 333333333, driven = 1000000000)"),
    );
    assert!(matches!(
        learner.learn_precedent(&inexact_ratio, Reanalysis::Run),
        Err(Error::Learn(LearnError::NotEquivalent(_)))
    ));
}

#[test]
fn every_example_rule_applies_to_its_target_and_saves_area() {
    for files in ["designs/lessons", "designs/more-lessons"]
        .map(|directory| PrecedentFiles::in_folder(&resolve_path(directory)).unwrap())
        .concat()
    {
        let learner = LearnerFixture::new(Setup::default());
        let precedent = files
            .read(&DEFAULT_WORKSPACE, &Default::default(), PortPairing::ByName)
            .unwrap();
        assert_eq!(
            learner
                .learn_precedent(&precedent, Reanalysis::Run)
                .unwrap()
                .learned_rules
                .len(),
            1,
            "{}",
            precedent.name
        );
        let target = DEFAULT_WORKSPACE
            .read(
                &files
                    .before
                    .with_file_name(format!("{}.target.v", precedent.name)),
                &Default::default(),
            )
            .unwrap();
        let low_effort = SynthesisParams {
            effort: Effort::Low,
            ..SynthesisParams::default()
        };
        let [baseline, improved] =
            [&DEFAULT_WORKSPACE, &learner.open_workspace()].map(|workspace| {
                workspace
                    .implement(&target.circuit, &low_effort, &JobControl::default())
                    .unwrap()
            });
        assert!(
            count_rule_uses(&improved, &precedent.name) > 0
                && improved.quality.area < baseline.quality.area,
            "{}",
            precedent.name
        );
    }
}

#[test]
fn built_in_learned_rules_match_their_precedents() {
    let learner = LearnerFixture::new(Setup::default());
    for files in PrecedentFiles::in_folder(&resolve_path("designs/lessons")).unwrap() {
        learner
            .learn_precedent(
                &files
                    .read(&DEFAULT_WORKSPACE, &Default::default(), PortPairing::ByName)
                    .unwrap(),
                Reanalysis::Run,
            )
            .unwrap();
    }
    let load_library =
        |path: PathBuf| ron::parse::<Library>(&std::fs::read_to_string(path).unwrap()).unwrap();
    let learned = load_library(learner.get_library_path());
    let shipped = load_library(resolve_path("libraries/lessons.ron"));
    assert_eq!(
        (learned.blocks, learned.rules),
        (shipped.blocks, shipped.rules)
    );
}

#[test]
fn unprofitable_rule_is_not_applied() {
    let learner = LearnerFixture::new(Setup::default());
    learner.learn_pair(
        "a: 4, b: 4, n: 2 -> y: 4",
        "y = Xor(ShiftLeft(a, n), ShiftLeft(b, n))",
        "y = ShiftLeft(Xor(a, b), n)",
    );
    let shared = parse_circuit(
        "a: 8, b: 8, n: 3 -> y: 8, p: 8, q: 8",
        "p = ShiftLeft(a, n); q = ShiftLeft(b, n); y = Xor(p, q)",
    );
    assert_eq!(
        learner.synthesize_circuit(&shared).quality.area,
        synthesize_default(&shared).quality.area
    );
}

#[test]
fn concurrent_learning_preserves_rules_and_comments() {
    let learner = LearnerFixture::with_libraries(&[]);
    let original_text =
        "// Mine.\nLibrary(version: 1, name: \"mine\", rules: [\n  // None yet.\n] /* so far */)\n";
    std::fs::write(learner.get_library_path(), original_text).unwrap();
    std::thread::scope(|scope| {
        scope.spawn(|| learner.learn_pair("p, q -> y", "y = Xor(p, q)", XOR_AS_NANDS));
        scope.spawn(|| {
            learner.learn_pair(
                "p, q, r -> y",
                "y = Or(And(p, q), And(p, r))",
                "y = And(p, Or(q, r))",
            )
        });
    });
    learner
        .open_workspace()
        .rename("trick-2", "other \"trick\"")
        .unwrap();
    assert_eq!(
        learner
            .open_workspace()
            .grammar()
            .iter_rules()
            .map(|(_, rule)| rule.name.as_str())
            .collect_vec(),
        ["trick", "other \"trick\""]
    );
    let text = std::fs::read_to_string(learner.get_library_path()).unwrap();
    assert!(
        ["// Mine.", "// None yet.", "/* so far */"]
            .iter()
            .all(|comment| text.contains(comment)),
        "{text}"
    );
}
