//! Differential tests: random circuits go through each job, and the results are compared by a reference simulator and,
//! in the ignored long test, by ABC. `AKIN_RANDOM_CASES` sets the number of cases for each job.

mod abc;
mod circuits;
mod comparison;
mod simulator;

use std::error::Error;
use std::panic::catch_unwind;

use akin::base::JobControl;
use akin::flow::{
    Effort, Objective, SynthesisContext, SynthesisParams, SynthesisResult, synthesize_circuit,
};
use akin::formats::ron;
use akin::ir::Circuit;
use akin::learning::{Learner, Precedent};
use akin::passes::recognition::PROOF_SEARCH;
use akin::rules::Library;
use akin::verify::{Derivation, PortPairing, Prover};
use fastrand::Rng;
use itertools::Itertools;

use self::circuits::generate_circuit;
use self::comparison::refines_in_simulation;
use crate::engine::common::{DEFAULT_WORKSPACE, parse_circuit};

/// Pairs of circuits, of which a job claims that the second refines the first.
type CircuitPairs = Vec<[Circuit; 2]>;
type Job = fn(&mut RandomCase) -> Result<CircuitPairs, Box<dyn Error>>;

struct RandomCase {
    circuit: Circuit,
    params: SynthesisParams,
    rng: Rng,
}

impl RandomCase {
    fn new(seed: u64) -> Self {
        let mut rng = Rng::with_seed(!seed);
        let default_effort = rng
            .choice([Effort::Low, Effort::Normal, Effort::Normal])
            .unwrap();
        let params = SynthesisParams {
            objective: if rng.u8(..3) == 0 {
                Objective::Delay
            } else {
                Objective::Area
            },
            max_delay: (rng.u8(..4) == 0).then(|| rng.f64() * 30.0),
            // High effort is slow, so only seeds beyond the default case counts select it.
            effort: if seed % 251 == 250 {
                Effort::High
            } else {
                default_effort
            },
            seed,
            ..SynthesisParams::default()
        };
        Self {
            circuit: generate_circuit(seed),
            params,
            rng,
        }
    }

    /// Returns the circuit as an AND-inverter netlist or as mapped cells, chosen at random.
    fn build_netlist(&mut self) -> Result<Circuit, Box<dyn Error>> {
        let bit_level = self.circuit.bit_blast();
        let params = SynthesisParams {
            effort: Effort::Low,
            ..self.params
        };
        Ok(match self.rng.bool() {
            true => bit_level.rebuild_circuit(&self.circuit, |builder, inputs| {
                builder.add_aig(&bit_level.aig, inputs).into_vec()
            }),
            false => DEFAULT_WORKSPACE
                .implement(&self.circuit, &params, &JobControl::default())?
                .circuit
                .into_value(),
        })
    }

    /// Asserts that the derivation replays to the result after a RON round trip, and pairs the original circuit with the
    /// result, in memory and as written to a Verilog file.
    fn check_result(
        &self,
        SynthesisResult {
            circuit,
            derivation,
            ..
        }: SynthesisResult,
    ) -> Result<CircuitPairs, Box<dyn Error>> {
        let loaded: Derivation = ron::parse(&ron::print_compactly(&derivation))?;
        assert!(
            loaded.check_stages(&Prover::new(PROOF_SEARCH), &JobControl::default())? == circuit,
            "the derivation replays to a different circuit"
        );

        let directory = tempfile::tempdir()?;
        let path = directory.path().join("result.v");
        DEFAULT_WORKSPACE.write(&circuit, &path, &Default::default())?;
        let written = DEFAULT_WORKSPACE.read(&path, &Default::default())?.circuit;
        Ok([circuit.into_value(), written]
            .map(|result| [self.circuit.clone(), result])
            .into())
    }

    fn run_design(&mut self) -> Result<CircuitPairs, Box<dyn Error>> {
        self.check_result(DEFAULT_WORKSPACE.implement(
            &self.circuit,
            &self.params,
            &JobControl::default(),
        )?)
    }

    fn run_optimize(&mut self) -> Result<CircuitPairs, Box<dyn Error>> {
        let result = DEFAULT_WORKSPACE.optimize(
            &self.build_netlist()?,
            &self.params,
            &JobControl::default(),
        )?;
        self.check_result(result)
    }

    fn run_explain(&mut self) -> Result<CircuitPairs, Box<dyn Error>> {
        let explanation =
            DEFAULT_WORKSPACE.explain(&self.build_netlist()?, &JobControl::default())?;
        let blocks = [
            explanation.to_circuit(),
            explanation
                .to_derivation()
                .check_stages(&Prover::new(PROOF_SEARCH), &JobControl::default())?
                .into_value(),
        ];
        Ok(blocks.map(|blocks| [self.circuit.clone(), blocks]).into())
    }

    /// Learns rules from the circuit and its mapped or recognized form, then synthesizes with them. The two sides of
    /// each unconditional rule are also returned as a pair.
    fn run_learn(&mut self) -> Result<CircuitPairs, Box<dyn Error>> {
        let control = JobControl::default();
        let cell_table = DEFAULT_WORKSPACE.cell_table()?;
        let after = match self.rng.bool() {
            true => DEFAULT_WORKSPACE
                .implement(&self.circuit, &SynthesisParams::default(), &control)?
                .circuit
                .into_value(),
            false => DEFAULT_WORKSPACE
                .explain(&self.build_netlist()?, &control)?
                .to_circuit(),
        };
        let before = self.circuit.clone();
        let sources = Default::default();
        let precedent = Precedent {
            name: "random".into(),
            before,
            after,
            pairing: PortPairing::ByName,
            sources,
            reset: None,
        };
        let mut learner = Learner::new(
            [Library::load_defaults(), vec![Library::new("new")]].concat(),
            cell_table,
            &control,
        )?;
        let learned_rules = learner.analyze_precedent(&precedent)?.learned_rules;
        learner.add_rules(&learned_rules)?;
        learner.reanalyze_rules()?;
        let mut pairs = self.check_result(synthesize_circuit(
            &self.circuit,
            SynthesisContext {
                grammar: learner.grammar(),
                cell_table,
                params: self.params,
                control: &control,
            },
        )?)?;
        for rule in learned_rules
            .iter()
            .filter(|rule| rule.condition.is_empty())
        {
            let [left, right] = rule
                .generalized_sides
                .each_ref()
                .map(|side| learner.grammar().catalog().elaborate_definition(side, &[]));
            pairs.push(Circuit::align_supplied_clocks([left?, right?]));
        }
        Ok(pairs)
    }
}

fn get_case_count(default_count: u64) -> u64 {
    std::env::var("AKIN_RANDOM_CASES").map_or(default_count, |cases| cases.parse().unwrap())
}

/// Runs `job` on the case for `seed` and simulates the pairs that it returns. On a failure, prints the seed and returns
/// `None`.
fn run_case(job: Job, seed: u64) -> Option<CircuitPairs> {
    let pairs = catch_unwind(|| {
        let pairs = job(&mut RandomCase::new(seed)).unwrap_or_else(|error| panic!("{error}"));
        assert!(
            pairs.iter().all(|[a, b]| refines_in_simulation(a, b)),
            "the simulated outputs differ"
        );
        pairs
    });
    pairs
        .inspect_err(|_| eprintln!("failing seed: {seed}"))
        .ok()
}

fn assert_preserves_function(job: Job, default_count: u64) {
    let failures = (0..get_case_count(default_count))
        .filter(|seed| run_case(job, *seed).is_none())
        .collect_vec();
    assert!(failures.is_empty(), "seeds {failures:?}");
}

#[test]
fn simulation_distinguishes_clocks_edges_controls_and_power_up_states() {
    let refines = |specification: &str, implementation: &str| {
        let [specification, implementation] = [specification, implementation]
            .map(|register| parse_circuit("d, c, k, e -> q", &format!("q = {register}")));
        refines_in_simulation(&specification, &implementation)
    };
    for other in [
        "FlipFlop(d, k)",
        "FlipFlop(d, c, clock_level = 0)",
        "EnableFlipFlop(d, c, e)",
        "ResetFlipFlop(d, c, e)",
        "FlipFlop(d, c, initial = 1)",
        "FlipFlop(d, c, known = 0)",
    ] {
        assert!(refines(other, other), "{other}");
        assert!(!refines("FlipFlop(d, c)", other), "{other}");
    }
    assert!(refines(
        "FlipFlop(d, c, known = 0)",
        "FlipFlop(d, c, initial = 1)"
    ));
    assert!(refines(
        "FlipFlop(d, c, clock_level = 0)",
        "FlipFlop(d, Not(c))"
    ));
    assert!(!refines(
        "ResetFlipFlop(d, c, e)",
        "FlipFlop(And(d, Not(e)), c)"
    ));
}

#[test]
fn design_preserves_function() {
    assert_preserves_function(RandomCase::run_design, 48);
}

#[test]
fn optimize_preserves_function() {
    assert_preserves_function(RandomCase::run_optimize, 24);
}

#[test]
fn explain_preserves_function() {
    assert_preserves_function(RandomCase::run_explain, 24);
}

#[test]
fn learned_rules_are_valid_and_preserve_function() {
    assert_preserves_function(RandomCase::run_learn, 6);
}

#[test]
fn learned_guard_may_constrain_any_width_parameter() {
    assert!(run_case(RandomCase::run_learn, 158).is_some());
}

#[test]
#[ignore = "takes minutes in a release build, and needs ABC"]
fn abc_agrees_on_ten_thousand_circuits() {
    let build_delay_chain = |initial| {
        parse_circuit(
            "a: 2 -> y: 2",
            &format!("y = Delay(Delay(a, initial = {initial}))"),
        )
    };
    let build_operator =
        |operator| parse_circuit("a: 2, b: 2 -> y: 2", &format!("y = {operator}(a, b)"));
    assert_eq!(
        abc::prove_pairs(&[
            &[build_delay_chain(0), build_delay_chain(1)],
            &[build_operator("Add"), build_operator("Xor")]
        ]),
        [false; 2]
    );

    let jobs: [(&str, Job); 4] = [
        ("design", RandomCase::run_design),
        ("optimize", RandomCase::run_optimize),
        ("explain", RandomCase::run_explain),
        ("learn", RandomCase::run_learn),
    ];
    let case_count = get_case_count(2500);
    let mut failures = Vec::new();
    for ((name, job), first_seed) in jobs.into_iter().zip((0..).step_by(case_count as usize)) {
        let mut comparison_count = 0;
        for seeds in &(first_seed..first_seed + case_count).chunks(250) {
            let claims = seeds.map(|seed| (seed, run_case(job, seed))).collect_vec();
            failures.extend(
                claims
                    .iter()
                    .filter(|(_, pairs)| pairs.is_none())
                    .map(|(seed, _)| (name, *seed)),
            );
            let claims = claims
                .iter()
                .flat_map(|(seed, pairs)| pairs.iter().flatten().map(move |pair| (*seed, pair)));
            let claims = claims.filter(|(_, pair)| pair.iter().all(abc::is_supported));
            let (seeds, pairs): (Vec<_>, Vec<_>) = claims.unzip();
            let unproved = seeds
                .into_iter()
                .zip(abc::prove_pairs(&pairs))
                .filter(|(_, is_proved)| !is_proved);
            failures.extend(unproved.map(|(seed, _)| (name, seed)));
            comparison_count += pairs.len();
        }
        println!("{name}: {case_count} circuits, {comparison_count} comparisons by ABC");
    }
    assert!(failures.is_empty(), "{failures:?}");
}
