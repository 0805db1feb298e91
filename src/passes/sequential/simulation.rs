//! Random simulation of a transition system, which finds shallow mismatches and candidate equivalences.

use crate::aig::{EquivalenceClasses, Lit, PatternGenerator};
use crate::verify::{Trace, TransitionSystem, Unrolling};

/// The number of steps that are simulated. Counters of up to eight bits wrap around within it.
const SIMULATED_STEPS: usize = 256;
/// A held input leaves its level in one step out of two to this power.
const GLITCH_RARITY_BITS: usize = 6;

/// Random inputs for 64 executions. Most inputs keep one level for long stretches in some executions, since a circuit
/// whose reset is active in every other step never leaves its first states.
pub(super) struct StimulusGenerator {
    patterns: PatternGenerator,
    rng: fastrand::Rng,
    /// For each input, the executions in which it seldom changes, and its usual level in those.
    held_levels: Vec<(u64, u64)>,
}

impl StimulusGenerator {
    pub fn new(input_count: usize) -> Self {
        // The first 16 executions have no held input.
        const HOLDING_EXECUTIONS: u64 = !0 << 16;
        let mut rng = fastrand::Rng::with_seed(0);
        let held_levels = (0..input_count)
            .map(|_| (rng.u64(..) & HOLDING_EXECUTIONS, rng.u64(..)))
            .collect();
        Self {
            patterns: PatternGenerator::new(0),
            rng,
            held_levels,
        }
    }

    pub fn generate_step(&mut self) -> Vec<u64> {
        let mut words = self.patterns.generate_words(self.held_levels.len());
        for (word, (is_held, level)) in words.iter_mut().zip(&self.held_levels) {
            let glitches = (0..GLITCH_RARITY_BITS).fold(!0, |mask, _| mask & self.rng.u64(..));
            *word = *word & !is_held | (level ^ glitches) & is_held;
        }
        words
    }
}

/// 64 random executions of a system, one in each bit position.
pub(super) struct RandomSimulation<'a> {
    system: &'a TransitionSystem,
    stimulus: StimulusGenerator,
    /// The reset steps, and the words on their inputs.
    reset: Unrolling<'a>,
    reset_words: Vec<u64>,
    input_history: Vec<Vec<u64>>,
    state: Vec<u64>,
}

impl<'a> RandomSimulation<'a> {
    pub fn new(system: &'a TransitionSystem, selections: &[Lit]) -> Self {
        let mut patterns = PatternGenerator::new(0);
        let reset = Unrolling::from_reset(system, selections);
        let reset_words = patterns.generate_words(reset.aig.inputs().len());
        let values = reset.aig.simulate_words(&reset_words);
        let state = reset
            .state
            .iter()
            .map(|lit| lit.get_word(&values))
            .collect();
        Self {
            system,
            stimulus: StimulusGenerator::new(system.input_count),
            reset,
            reset_words,
            input_history: Vec::new(),
            state,
        }
    }

    /// Simulates one step, and returns the word of each node in it.
    fn simulate_step(&mut self) -> Vec<u64> {
        let inputs = self.stimulus.generate_step();
        let values = self
            .system
            .aig
            .simulate_words(&[&inputs[..], &self.state].concat());
        self.state = self
            .system
            .aig
            .outputs
            .iter()
            .map(|next| next.get_word(&values))
            .collect();
        self.input_history.push(inputs);
        values
    }

    /// Returns the classes of the nodes that are equal in every step, or else a trace that violates the property.
    pub fn find_classes(mut self) -> Result<EquivalenceClasses, Trace> {
        let mut classes = None;
        for _ in 0..SIMULATED_STEPS {
            let values = self.simulate_step();
            let differences = find_differing_patterns(self.system.iter_obligations(), &values);
            if differences != 0 {
                return Err(self.extract_trace(differences.trailing_zeros()));
            }
            classes
                .get_or_insert_with(|| EquivalenceClasses::new(&values))
                .refine_classes(&values);
        }
        Ok(classes.expect("SIMULATED_STEPS is positive"))
    }

    /// Returns the classes of the nodes that are equal in the second half of the simulation, when most registers no
    /// longer hold their power-up values.
    pub fn find_late_classes(mut self) -> EquivalenceClasses {
        for _ in 0..SIMULATED_STEPS / 2 {
            self.simulate_step();
        }
        let mut classes = EquivalenceClasses::new(&self.simulate_step());
        for _ in 0..SIMULATED_STEPS / 2 {
            classes.refine_classes(&self.simulate_step());
        }
        classes
    }

    fn extract_trace(&self, pattern_index: u32) -> Trace {
        let extract_pattern = |words: &Vec<u64>| {
            words
                .iter()
                .map(|word| word >> pattern_index & 1 == 1)
                .collect::<Vec<_>>()
        };
        let mut trace = self
            .reset
            .extract_trace(&extract_pattern(&self.reset_words), self.reset.inputs.len());
        trace
            .inputs
            .extend(self.input_history.iter().map(extract_pattern));
        trace
    }
}

/// Returns the mask of the simulation patterns in `values` under which the literals of any of `pairs` differ.
pub(super) fn find_differing_patterns(
    pairs: impl IntoIterator<Item = (Lit, Lit)>,
    values: &[u64],
) -> u64 {
    pairs.into_iter().fold(0, |mask, (first, second)| {
        mask | first.get_word(values) ^ second.get_word(values)
    })
}
