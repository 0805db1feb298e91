//! The entry points for equivalence proofs of whole circuits, and the verdict cache.

use std::sync::{Mutex, PoisonError};

use rustc_hash::FxHashMap;

use super::assumptions::is_nondeterministic;
use super::budget::ProofBudget;
use super::conditions::{ProofConditions, ProofScope};
use super::derivation::RuleInstance;
use super::logic_prover::prove_logic;
use super::port_map::{PortError, PortMap, PortPairing};
use super::proof_search::ProofSearch;
use super::switch_level::prove_at_switch_level;
use super::verdict::Verdict;
use crate::base::JobControl;
use crate::ir::Circuit;

/// Checks whether `second` refines `first` from power-up: whatever state `second` starts in, `first` has a start from
/// which the outputs are equal for all inputs. Without uninitialized registers, that is equivalence. The verdict is
/// undecided if `control` stops first. Fails if `pairing` does not pair their ports.
pub fn prove_equivalence(
    first: &Circuit,
    second: &Circuit,
    pairing: PortPairing,
    budget: ProofBudget,
    search: ProofSearch,
    control: &JobControl,
) -> Result<Verdict, PortError> {
    prove_under_conditions(
        [first, second],
        pairing,
        budget,
        ProofConditions::default(),
        search,
        control,
    )
}

/// Like [`prove_equivalence`], but the proof may rely on `conditions`.
pub fn prove_under_conditions(
    [first, second]: [&Circuit; 2],
    pairing: PortPairing,
    budget: ProofBudget,
    conditions: ProofConditions,
    search: ProofSearch,
    control: &JobControl,
) -> Result<Verdict, PortError> {
    if control.should_stop() {
        PortMap::from_circuits(first, second, pairing)?;
        Ok(Verdict::Undecided(()))
    } else if first.has_devices() || second.has_devices() {
        prove_at_switch_level([first, second], pairing, budget, search, control)
    } else {
        prove_logic(first, second, pairing, budget, conditions, search, control)
    }
}

/// Checks whether `circuit` refines `specification`, with ports paired by position.
pub fn prove_specification(
    circuit: &Circuit,
    specification: &Circuit,
    conditions: ProofConditions,
    search: ProofSearch,
    control: &JobControl,
) -> Result<Verdict, PortError> {
    // For deterministic circuits the relation is symmetric, and `circuit` then suggests the BDD variable order.
    let mut circuits = [circuit, specification].map(|side| side.clone().with_clock_port());
    if circuits.iter().any(is_nondeterministic) {
        circuits.reverse();
    }
    prove_under_conditions(
        circuits.each_ref(),
        PortPairing::ByPosition,
        ProofBudget::CHECK,
        conditions,
        search,
        control,
    )
}

/// Proves rule instances and caches the verdicts. The cache is keyed by the content of both
/// circuits, and is never loaded from a file.
#[derive(Debug)]
pub struct Prover {
    search: ProofSearch,
    conditions: ProofConditions,
    verdicts: Mutex<FxHashMap<[Circuit; 2], Verdict>>,
}

impl Prover {
    /// Creates a prover with an empty cache.
    pub fn new(search: ProofSearch) -> Self {
        let conditions = ProofConditions {
            scope: ProofScope::RuleInstance,
            ..ProofConditions::default()
        };
        Self {
            search,
            conditions,
            verdicts: Mutex::default(),
        }
    }

    /// Returns a prover that takes registers with no initial value to start at 0, and says so in its verdicts.
    pub fn to_zero_start(&self) -> Self {
        let mut prover = Self::new(self.search);
        prover.conditions.assumes_zero_start = true;
        prover
    }

    pub(super) fn conditions(&self) -> ProofConditions {
        self.conditions
    }

    pub fn search(&self) -> ProofSearch {
        self.search
    }

    /// Given that `instance.to` refines `instance.from`, returns whether the reverse holds too.
    pub fn is_reversible(&self, instance: &RuleInstance, control: &JobControl) -> bool {
        !is_nondeterministic(&instance.from)
            || self
                .prove_equivalence(&instance.to, &instance.from, control)
                .is_proved()
    }

    /// Checks whether `second` refines `first` in any context, with ports paired by position. The verdict is
    /// undecided if the ports cannot be paired, or if it is not cached and `control` stops.
    pub fn prove_equivalence(
        &self,
        first: &Circuit,
        second: &Circuit,
        control: &JobControl,
    ) -> Verdict {
        let lock_verdicts = || self.verdicts.lock().unwrap_or_else(PoisonError::into_inner);
        let key = [first, second].map(|side| side.clone().with_clock_port());
        if let Some(verdict) = lock_verdicts().get(&key) {
            return verdict.clone();
        }

        let verdict = if first.iter_input_bits().len() == second.iter_input_bits().len() {
            prove_under_conditions(
                key.each_ref(),
                PortPairing::ByPosition,
                ProofBudget::RULE,
                self.conditions,
                self.search,
                control,
            )
            .unwrap_or(Verdict::Undecided(()))
        } else {
            Verdict::Undecided(())
        };
        if verdict.is_undecided() && control.should_stop() {
            // A later job, with more time, may decide it.
            return verdict;
        }
        lock_verdicts().entry(key).or_insert(verdict).clone()
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::elaboration::BlockCatalog;
    use crate::passes::recognition::PROOF_SEARCH;

    fn parse_circuit(text: &str) -> Circuit {
        BlockCatalog::from_primitives()
            .elaborate_definition(&ron::from_str(text).unwrap(), &[])
            .unwrap()
    }

    /// Compares two bodies over the inputs `a`, `b`, `c` and the output `y`, all `width` bits wide.
    fn prove_bodies(width: usize, first: &[&str], second: &[&str]) -> Verdict {
        let build_circuit = |body: &[&str]| {
            let ports = r#"inputs: ["a: w", "b: w", "c: w"], outputs: ["y: w"]"#;
            let text =
                format!(r#"(name: "t", parameters: ["w = {width}"], {ports}, body: {body:?})"#);
            parse_circuit(&text)
        };
        Prover::new(PROOF_SEARCH).prove_equivalence(
            &build_circuit(first),
            &build_circuit(second),
            &JobControl::default(),
        )
    }

    #[test]
    fn prove_wide_distributivity_by_polynomials() {
        let expanded = "y = Add(Multiply(a, b), Multiply(c, a))";
        let factored = "y = Multiply(a, Add(b, c))";
        assert!(prove_bodies(24, &[expanded], &[factored]).is_proved());
    }

    #[test]
    fn prove_square_of_sum_by_polynomials() {
        let expanded = "y = Add(Add(Multiply(a, a), Multiply(b, b)), Multiply({a[w - 2:0], 0}, b))";
        let factored = ["s = Add(a, b)", "y = Multiply(s, s)"];
        assert!(prove_bodies(14, &[expanded], &factored).is_proved());
    }

    #[test]
    fn refute_sum_with_truncated_carry() {
        let full_sum = "y = Add(extend(a[3:0], w), extend(b[3:0], w))";
        let truncated_sum = "y = extend(Add(a[3:0], b[3:0]), w)";
        let verdict = prove_bodies(8, &[full_sum], &[truncated_sum]);
        assert!(matches!(verdict, Verdict::Refuted(_)));

        // Random simulation misses the carry out of 40 bits, so the algebra must model it.
        let full_increment = "y = Add(extend(a[39:0], w), number(1, w))";
        let truncated_increment = "y = extend(Add(a[39:0], number(1, 40)), w)";
        let verdict = prove_bodies(48, &[full_increment], &[truncated_increment]);
        assert!(matches!(verdict, Verdict::Refuted(_)));
    }

    #[test]
    fn prove_carry_chain_by_bdds_with_zero_conflict_budget() {
        let build_circuit = |body: &str| {
            let text = format!(
                r#"(name: "t", inputs: ["a: 300", "b: 300"], outputs: ["y"], body: [{body}])"#
            );
            parse_circuit(&text)
        };
        let reference = build_circuit(r#""y = Less(a, b)""#);
        let control = JobControl::default();
        let prove_against_reference = |body: &str| {
            prove_equivalence(
                &reference,
                &build_circuit(body),
                PortPairing::ByName,
                ProofBudget(0),
                PROOF_SEARCH,
                &control,
            )
            .unwrap()
        };

        let split_comparator = r#""y = Mux(Less(a[299:150], b[299:150]), Less(a[149:0], b[149:0]), Equal(a[299:150], b[299:150]))""#;
        assert!(prove_against_reference(split_comparator).is_proved());

        let without_low_half = split_comparator.replace("Less(a[149:0], b[149:0])", "0");
        assert!(!prove_against_reference(&without_low_half).is_proved());
    }

    #[test]
    fn find_single_counterexample_by_sat() {
        let rare_mismatch = "y = Mux(a, b, Equal(c, number(0x123456789, w)))";
        let verdict = prove_bodies(40, &["y = a"], &[rare_mismatch]);
        let Verdict::Refuted(counterexample) = verdict else {
            panic!("expected a refutation, got {verdict:?}");
        };
        assert!(
            counterexample.to_string().contains("c = 0x123456789"),
            "{counterexample}"
        );
    }

    #[test]
    fn prove_retiming_only_with_matching_initial_value() {
        let output_register = ["y = Delay(Nand(a, b), initial = -1)"];
        let input_registers = ["y = Nand(Delay(a), Delay(b))"];
        assert!(prove_bodies(8, &output_register, &input_registers).is_proved());

        let wrong_initial_values = ["y = Nand(Delay(a, initial = 1), Delay(b, initial = 1))"];
        let verdict = prove_bodies(8, &output_register, &wrong_initial_values);
        assert!(
            matches!(verdict, Verdict::Refuted(counterexample) if counterexample.cycles.len() == 1)
        );
    }

    #[test]
    fn find_rare_sequential_counterexample_by_bmc() {
        let rare_mismatch = ["y = Delay(Delay(Mux(a, b, Equal(c, number(0x5a5a5a5a, w)))))"];
        let verdict = prove_bodies(32, &["y = Delay(Delay(a))"], &rare_mismatch);
        assert!(
            matches!(verdict, Verdict::Refuted(counterexample) if counterexample.cycles.len() >= 3)
        );
    }
}
