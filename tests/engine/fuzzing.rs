//! Mutation fuzzing of Akin's input files: each mutant must give an error or a correct result, never a panic.
//! `AKIN_FUZZ=N` runs N times as many cases, with N as the seed.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::Arc;

use akin::base::JobControl;
use akin::elaboration::Design;
use akin::flow::{Effort, SynthesisContext, SynthesisParams, synthesize_circuit};
use akin::formats::derivation::parse_derivation;
use akin::formats::{self, Format, ron, vectors};
use akin::passes::datapath::DecisionGraph;
use akin::passes::recognition::PROOF_SEARCH;
use akin::rules::{Grammar, Library};
use akin::schematic::{Project, Site};
use akin::simulation::SimulationTrace;
use akin::technology::CellLibrary;
use akin::verify::Prover;
use akin::workspace::{PROBLEMS, parse_problem};
use fastrand::Rng;
use itertools::Itertools;

use crate::engine::common::{DEFAULT_WORKSPACE, check_equivalence, load_example, parse_circuit};

const BOUNDARY_NUMBERS: [&str; 10] = [
    "0",
    "1",
    "2",
    "3",
    "7",
    "64",
    "-1",
    "2147483647",
    "4294967295",
    "9223372036854775807",
];

#[derive(Clone, Copy, PartialEq)]
enum TokenClass {
    Number,
    Word,
    Whitespace,
    Punctuation,
}

impl TokenClass {
    fn from_char(character: char) -> Self {
        if character.is_ascii_digit() {
            Self::Number
        } else if character.is_alphabetic() || character == '_' {
            Self::Word
        } else if character.is_whitespace() {
            Self::Whitespace
        } else {
            Self::Punctuation
        }
    }
}

/// Applies one or two mutations to `text`. Each replaces a token by another of its class, deletes it, or duplicates it.
fn mutate_text(text: &str, rng: &mut Rng) -> String {
    use TokenClass::{Number, Punctuation, Word};
    let chunks = text.chars().chunk_by(|&character| {
        let class = TokenClass::from_char(character);
        (class, (class == Punctuation).then_some(character))
    });
    let mut tokens = chunks
        .into_iter()
        .map(|((class, _), token)| (class, token.collect::<String>()))
        .collect_vec();

    for _ in 0..rng.usize(1..3) {
        // Mutated punctuation rarely parses, so most mutations are to numbers and words.
        let target_class = rng
            .choice([
                Number,
                Number,
                Number,
                Number,
                Word,
                Word,
                Word,
                Word,
                Punctuation,
            ])
            .unwrap();
        let indices = tokens
            .iter()
            .positions(|(class, _)| *class == target_class)
            .collect_vec();
        let Some((&index, &donor_index)) = rng.choice(&indices).zip(rng.choice(&indices)) else {
            continue;
        };
        tokens[index].1 = match rng.u8(..12) {
            0 => String::new(),
            1 if target_class != Number => tokens[index].1.repeat(2),
            2..6 if target_class == Number => rng.choice(BOUNDARY_NUMBERS).unwrap().into(),
            _ => tokens[donor_index].1.clone(),
        };
    }
    tokens.into_iter().map(|(_, token)| token).collect()
}

/// Calls `is_accepted` on mutants of `texts`. Asserts that none panics, and that more than 2% are accepted and more
/// than 2% rejected.
fn fuzz_inputs(texts: &[&str], case_count: usize, is_accepted: impl Fn(&str) -> bool) {
    let scale = std::env::var("AKIN_FUZZ").map_or(1, |scale| scale.parse().unwrap());
    let mut rng = Rng::with_seed(scale as u64);
    let mut counts = [0; 2];
    let mut panics = Vec::new();
    for original in texts.iter().cycle().take(case_count * scale) {
        let text = mutate_text(original, &mut rng);
        match catch_unwind(AssertUnwindSafe(|| is_accepted(&text))) {
            Ok(is_accepted) => counts[usize::from(is_accepted)] += 1,
            Err(_) => {
                let start = text
                    .chars()
                    .zip(original.chars())
                    .take_while(|(new, old)| new == old)
                    .count();
                panics.push(
                    text.chars()
                        .skip(start.saturating_sub(60))
                        .take(120)
                        .collect::<String>(),
                );
            }
        }
    }
    assert!(panics.is_empty(), "{panics:#?}");
    assert!(
        counts.iter().all(|count| *count > case_count * scale / 50),
        "refused and accepted: {counts:?}"
    );
}

#[test]
fn mutated_design_is_drawn_and_elaborated_without_panic() {
    let texts = [
        include_str!("version-1/design.ron"),
        include_str!("../../designs/alu.ron"),
    ];
    fuzz_inputs(&texts, 100, |text| {
        let Ok(design) = ron::parse::<Design>(text) else {
            return false;
        };
        let catalog = &DEFAULT_WORKSPACE.context().catalog;
        Project::open(&design, catalog, &[]).draw(&Site::default(), catalog);
        catalog.elaborate_design(&design, &[]).is_ok()
    });
}

#[test]
fn accepted_mutated_derivation_is_correct() {
    let prover = Prover::new(PROOF_SEARCH);
    fuzz_inputs(&[include_str!("version-1/derivation.ron")], 200, |text| {
        let Ok(derivation) = parse_derivation(text) else {
            return false;
        };
        let Ok(result) = derivation.check_stages(&prover, &JobControl::default()) else {
            return false;
        };
        assert!(check_equivalence(&derivation.start, &result).is_proved());
        DecisionGraph::from_derivation(&derivation).build_plan();
        true
    });
}

#[test]
fn mutated_library_never_gives_incorrect_result() {
    let ports = "a: 5, b: 5, n: 2, s -> y: 5, z, e";
    let body = "y = Add(Mux(ShiftLeft(a, n), ShiftRight(a, n), s), b); z = Less(a, b); e = CamWord(s, a, b)";
    let design = parse_circuit(ports, body);
    let params = SynthesisParams {
        effort: Effort::Low,
        ..SynthesisParams::default()
    };
    let texts = [
        include_str!("version-1/library.ron"),
        include_str!("../../libraries/selection.ron"),
        include_str!("../../libraries/adders.ron"),
    ];
    fuzz_inputs(&texts, 60, |text| {
        let Ok(mutant) = ron::parse::<Library>(text) else {
            return false;
        };
        let other_libraries = Library::load_defaults()
            .into_iter()
            .filter(|library| library.name != mutant.name)
            .collect_vec();
        let Ok(grammar) = Grammar::new(
            [other_libraries, vec![mutant]].concat(),
            &CellLibrary::default_cmos(),
            PROOF_SEARCH,
        ) else {
            return false;
        };
        let result = synthesize_circuit(
            &design,
            SynthesisContext {
                grammar: &grammar,
                cell_table: DEFAULT_WORKSPACE.cell_table().unwrap(),
                params,
                control: &JobControl::default(),
            },
        );
        let Ok(result) = result else {
            return false;
        };
        assert!(check_equivalence(&design, &result.circuit).is_proved());
        true
    });
}

#[test]
fn mutated_problem_does_not_panic() {
    fuzz_inputs(
        &PROBLEMS.iter().map(|(_, text)| *text).collect_vec(),
        200,
        |text| {
            let Ok(domain) = parse_problem(text) else {
                return false;
            };
            domain
                .solve_goal([], &JobControl::default())
                .map(|solution| domain.learn_macrorules(&solution.plan, &Default::default()))
                .is_ok()
        },
    );
}

#[test]
fn mutated_vectors_do_not_panic() {
    let adder = Arc::new(load_example("adder", &[("width", 2)]));
    let text = "a b cin sum cout # ports\n1 0x2 0 3 0\n0b11 - 1 - 1\n";
    fuzz_inputs(&[text], 300, |text| {
        vectors::run(text, &mut SimulationTrace::new(adder.clone())).is_ok()
    });
}

#[test]
fn mutated_netlist_does_not_panic() {
    let design = load_example("counter", &[("width", 3)]);
    let context = DEFAULT_WORKSPACE.context();
    for format in [
        Format::Verilog,
        Format::Vhdl,
        Format::Blif,
        Format::Bench,
        Format::AsciiAiger,
        Format::YosysJson,
    ] {
        let written = formats::write(&design, format, context, &Default::default()).unwrap();
        fuzz_inputs(&[&String::from_utf8(written.bytes).unwrap()], 100, |text| {
            akin::frontend::parse(text.as_bytes(), format, context, &Default::default()).is_ok()
        });
    }
}
