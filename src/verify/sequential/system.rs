//! The product machine of a specification and an implementation, and its unrolling over time steps.

use std::ops::Range;

use crate::aig::{Aig, Lit};

/// The value of one state bit at power-up.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum PowerUpValue {
    Known(bool),
    /// Unknown, in the implementation. A proof must hold for both values.
    Arbitrary,
    /// Unknown, in the specification. A proof may select the value, and a refutation must hold for both.
    Selectable,
}

/// A transition system whose property is that the two literals of each output pair are equal in every step after reset.
#[derive(Clone)]
pub struct TransitionSystem {
    /// Its inputs are `input_count` primary inputs followed by the current state. Its outputs are the next state.
    pub aig: Aig,
    pub input_count: usize,
    /// The primary inputs that are the specification's don't-cares. A proof may select their values in each step, and a
    /// refutation must hold for all.
    pub choice_inputs: Range<usize>,
    pub power_up: Vec<PowerUpValue>,
    /// The number of state bits that belong to the specification. They come first.
    pub specification_bit_count: usize,
    /// The steps between power-up and use. Each forces some primary inputs, and leaves the others free.
    pub reset_steps: Vec<Vec<Option<bool>>>,
    pub output_pairs: Vec<(Lit, Lit)>,
    /// False in a step that does not model the circuits exactly, because their latches had not settled. A proof must
    /// show that it is always true, and such a step refutes nothing.
    pub is_settled: Lit,
}

/// One execution of a [`TransitionSystem`].
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Trace {
    /// The value of each state bit. Only those of the arbitrary bits matter.
    pub power_up: Vec<bool>,
    /// The primary inputs of each step, reset steps included.
    pub inputs: Vec<Vec<bool>>,
}

impl TransitionSystem {
    /// Returns the literal of each state bit in [`Self::aig`].
    pub fn list_state_lits(&self) -> Vec<Lit> {
        self.aig.inputs()[self.input_count..]
            .iter()
            .map(|node| node.to_lit())
            .collect()
    }

    /// Returns a copy of [`Self::aig`] with no outputs and 0 for each choice input, and the literal of each input in it.
    /// Inputs and gates keep their order, on which it depends whether a gate can represent a state bit.
    fn create_graph_without_choices(&self) -> (Aig, Vec<Lit>) {
        let mut aig = Aig::new();
        let mut node_map = vec![Lit::FALSE];
        let mut inputs = Vec::new();
        for node in self.aig.iter_nodes().skip(1) {
            let lit = if let Some([a, b]) = self.aig.get_fanins(node) {
                aig.create_and(a.map_through(&node_map), b.map_through(&node_map))
            } else {
                let input = aig.add_input();
                let is_choice = self.choice_inputs.contains(&inputs.len());
                inputs.push(if is_choice { Lit::FALSE } else { input });
                inputs[inputs.len() - 1]
            };
            node_map.push(lit);
        }
        (aig, inputs)
    }

    /// Returns the system in which the outputs of `choices` drive the choice inputs, or `None` if it does not have the
    /// inputs of [`Self::aig`] and one output for each choice input.
    pub fn resolve_choices(&self, choices: &Aig) -> Option<Self> {
        let (mut aig, mut inputs) = self.create_graph_without_choices();
        if choices.inputs().len() != inputs.len()
            || choices.outputs.len() != self.choice_inputs.len()
        {
            return None;
        }
        let chosen = aig.instantiate_aig(choices, &inputs);
        inputs[self.choice_inputs.clone()].copy_from_slice(&chosen);
        let node_map = aig.append_aig(&self.aig, &inputs);
        let map_lit = |lit: &Lit| lit.map_through(&node_map);
        aig.outputs = self.aig.outputs.iter().map(map_lit).collect();
        Some(Self {
            aig,
            input_count: self.input_count,
            choice_inputs: 0..0,
            power_up: self.power_up.clone(),
            specification_bit_count: self.specification_bit_count,
            reset_steps: self.reset_steps.clone(),
            output_pairs: (self.output_pairs.iter())
                .map(|(expected, actual)| (map_lit(expected), map_lit(actual)))
                .collect(),
            is_settled: map_lit(&self.is_settled),
        })
    }

    /// Iterates over the pairs of literals that a proof must show equal in every step.
    pub fn iter_obligations(&self) -> impl Iterator<Item = (Lit, Lit)> {
        self.output_pairs
            .iter()
            .copied()
            .chain([(self.is_settled, Lit::TRUE)])
    }
}

/// Copies of a system's transition function, one for each step, in one combinational graph.
pub struct Unrolling<'a> {
    system: &'a TransitionSystem,
    pub aig: Aig,
    power_up: Vec<Lit>,
    /// The primary inputs of each step so far.
    pub inputs: Vec<Vec<Lit>>,
    /// The state after the last step.
    pub state: Vec<Lit>,
}

/// The literals of one step of an [`Unrolling`].
pub struct UnrolledStep {
    /// For each node of the system, its literal in the unrolling.
    pub node_map: Vec<Lit>,
    /// For each state bit that was merged, its own literal and the one that replaces it.
    pub merged_states: Vec<(Lit, Lit)>,
    /// The same for all other nodes. The step is exact where both lists hold pairs of equal literals.
    pub merged_gates: Vec<(Lit, Lit)>,
}

impl UnrolledStep {
    pub fn map_pair(&self, (first, second): (Lit, Lit)) -> (Lit, Lit) {
        (
            first.map_through(&self.node_map),
            second.map_through(&self.node_map),
        )
    }
}

impl<'a> Unrolling<'a> {
    /// Starts from the literals `power_up` of `aig`, with no step.
    pub fn new(system: &'a TransitionSystem, aig: Aig, power_up: Vec<Lit>) -> Self {
        Self {
            system,
            aig,
            state: power_up.clone(),
            power_up,
            inputs: Vec::new(),
        }
    }

    /// Starts from an unconstrained state.
    pub fn from_any_state(system: &'a TransitionSystem) -> Self {
        let mut aig = Aig::new();
        let state = aig.add_inputs(system.power_up.len());
        Self::new(system, aig, state)
    }

    /// Starts at power-up, and appends the reset steps.
    ///
    /// A selectable state bit starts at the value of its literal in `selections`, which has a literal of the system's
    /// graph for each state bit. Those are evaluated with the primary inputs and all selectable bits at 0, so they are
    /// functions of the implementation's power-up state alone.
    pub fn from_reset(system: &'a TransitionSystem, selections: &[Lit]) -> Self {
        let mut aig = Aig::new();
        let mut state = Vec::with_capacity(system.power_up.len());
        for value in &system.power_up {
            state.push(match value {
                PowerUpValue::Known(value) => Lit::from_bool(*value),
                PowerUpValue::Arbitrary => aig.add_input(),
                PowerUpValue::Selectable => Lit::FALSE,
            });
        }
        if system.power_up.contains(&PowerUpValue::Selectable) {
            let inputs = [vec![Lit::FALSE; system.input_count], state.clone()].concat();
            let selected = aig.instantiate_aig(&system.aig.extract_cones(selections), &inputs);
            for (index, value) in system.power_up.iter().enumerate() {
                if *value == PowerUpValue::Selectable {
                    state[index] = selected[index];
                }
            }
        }

        let mut unrolling = Self::new(system, aig, state);
        for forced_inputs in &system.reset_steps {
            let inputs = (forced_inputs.iter())
                .map(|forced| forced.map_or_else(|| unrolling.aig.add_input(), Lit::from_bool))
                .collect();
            unrolling.append_step_on(inputs, &[]);
        }
        unrolling
    }

    /// Appends a step on new primary inputs. See [`Self::append_step_on`].
    pub fn append_step(&mut self, representatives: &[Lit]) -> UnrolledStep {
        let inputs = self.aig.add_inputs(self.system.input_count);
        self.append_step_on(inputs, representatives)
    }

    /// Appends a step under speculative reduction: the fanouts of each node read its literal in `representatives`,
    /// which is that of the node itself or of an earlier one. Nodes past the end of `representatives` are not merged.
    pub fn append_step_on(&mut self, inputs: Vec<Lit>, representatives: &[Lit]) -> UnrolledStep {
        let graph = &self.system.aig;
        let mut node_map = Vec::with_capacity(graph.node_count());
        let mut merged_states = Vec::new();
        let mut merged_gates = Vec::new();
        let mut sources = inputs.iter().chain(&self.state).enumerate();
        node_map.push(Lit::FALSE);
        for node in graph.iter_nodes().skip(1) {
            let (lit, is_state) = match graph.get_fanins(node) {
                Some([a, b]) => (
                    self.aig
                        .create_and(a.map_through(&node_map), b.map_through(&node_map)),
                    false,
                ),
                None => {
                    let (index, lit) = sources
                        .next()
                        .expect("each input of the graph has a literal");
                    (*lit, index >= self.system.input_count)
                }
            };
            let replacement = match representatives.get(node.index()) {
                Some(representative) if representative.node() < node => {
                    representative.map_through(&node_map)
                }
                _ => lit,
            };
            if replacement != lit {
                let merged = if is_state {
                    &mut merged_states
                } else {
                    &mut merged_gates
                };
                merged.push((lit, replacement));
            }
            node_map.push(replacement);
        }
        self.state = graph
            .outputs
            .iter()
            .map(|next| next.map_through(&node_map))
            .collect();
        self.inputs.push(inputs);
        UnrolledStep {
            node_map,
            merged_states,
            merged_gates,
        }
    }

    /// Returns the first `step_count` steps of the execution in which the inputs of [`Self::aig`] have `pattern`.
    pub fn extract_trace(&self, pattern: &[bool], step_count: usize) -> Trace {
        let words: Vec<u64> = pattern.iter().copied().map(u64::from).collect();
        let values = self.aig.simulate_words(&words);
        let evaluate = |lits: &Vec<Lit>| {
            lits.iter()
                .map(|lit| lit.get_word(&values) & 1 == 1)
                .collect()
        };
        Trace {
            power_up: evaluate(&self.power_up),
            inputs: self.inputs[..step_count].iter().map(evaluate).collect(),
        }
    }
}
