//! Recognizes sequential blocks: registers with a load enable, counters, and words of content-addressable memory (CAM).

use indexmap::IndexMap;
use itertools::{Itertools, izip};
use rustc_hash::FxHashMap;

use super::search::{BlockRecognizer, RecognitionEffort};
use crate::aig::{Lit, Node};
use crate::ir::{BlockType, CircuitBuilder, Clocking, Register, Signal, WordOperator};
use crate::verify::BlockClaim;

/// A counter's enable, load and data nets are searched for within this many AIG levels of its register inputs.
const MAX_CONTROL_DEPTH: usize = 5;

const REGISTER_EVIDENCE: &str = "Its bits keep their values unless one net loads them";
const COUNTER_EVIDENCE: &str = "A register takes its own value plus one";
const CAM_WORD_EVIDENCE: &str = "Nothing reads a register but its comparison with a key";

/// The properties that all bits of a word register share.
#[derive(PartialEq, Eq, Hash)]
struct RegisterControls {
    bit_register: Register,
    /// The select of a feedback multiplexer on the data input.
    load: Option<Lit>,
    /// The nets on the clock, enable and reset pins.
    control_inputs: Vec<Lit>,
}

/// The index of a register bit in the graph's boundary elements, and its data input.
type RegisterBit = (usize, Lit);

impl BlockRecognizer<'_> {
    /// Maps the output node of each register bit to its index in the graph's boundary elements.
    fn index_register_outputs(&self) -> FxHashMap<Node, usize> {
        self.graph
            .elements
            .iter()
            .enumerate()
            .filter(|(_, instance)| matches!(instance.element.block_type, BlockType::Register(_)))
            .map(|(index, instance)| (instance.outputs[0].node(), index))
            .collect()
    }

    /// Returns `(load, data)` if the next state of the register at `element_index` is `load ? data : state`.
    fn find_load_and_data(&self, element_index: usize) -> Option<(Lit, Lit)> {
        let instance = &self.graph.elements[element_index];
        match self.get_mux_inputs(instance.inputs[0])? {
            [state, data, load] if state == instance.outputs[0] => Some((load, data)),
            [data, state, hold] if state == instance.outputs[0] => Some((!hold, data)),
            _ => None,
        }
    }

    /// Groups register bits that have the same load or enable, and the same other controls, into word registers.
    pub(super) fn find_registers(&mut self) {
        if self.effort != RecognitionEffort::Thorough {
            return;
        }

        let mut groups: IndexMap<RegisterControls, Vec<RegisterBit>> = IndexMap::new();
        for (index, instance) in self.graph.elements.iter().enumerate() {
            let BlockType::Register(register) = &instance.element.block_type else {
                continue;
            };
            let (load, data) = self.find_load_and_data(index).unzip();
            if load.is_some() || register.enable.is_some() {
                let controls = RegisterControls {
                    bit_register: Register::clone(register),
                    load,
                    control_inputs: instance.inputs[1..].to_vec(),
                };
                let data = data.unwrap_or(instance.inputs[0]);
                groups.entry(controls).or_default().push((index, data));
            }
        }

        for (controls, bits) in groups.into_iter().filter(|(_, bits)| bits.len() > 1) {
            for word_bits in self.split_into_words(bits, |(_, data)| std::slice::from_ref(data)) {
                self.add_word_register(&controls, word_bits);
            }
        }
    }

    fn add_word_register(&mut self, controls: &RegisterControls, bits: Vec<RegisterBit>) {
        let (registers, data): (Vec<usize>, Vec<Lit>) = bits.into_iter().unzip();
        let state = registers
            .iter()
            .map(|index| self.graph.elements[*index].outputs[0])
            .collect_vec();
        let claim = match controls.load {
            Some(load) if is_simple_delay(&controls.bit_register) => {
                self.create_clocked_claim("Register", &registers, &[&data, &[load]])
            }
            load => {
                let block_type =
                    build_register_type(&controls.bit_register, data.len(), load.is_some());
                let inputs = data.iter().chain(&load).chain(&controls.control_inputs);
                Some(BlockClaim::new(block_type, inputs.copied().collect(), []))
            }
        };

        if let Some(mut claim) = claim {
            claim.outputs = state.iter().copied().map(Some).collect();
            claim.registers = registers;
            if let Some(candidate_index) = self.try_add_candidate(claim, REGISTER_EVIDENCE) {
                self.mark_unordered(candidate_index, data.len(), 1);
            }
        }
        self.word_layout.add_unordered_word(&state);
    }

    /// Like [`Self::create_claim`], for a library block type that contains the boundary elements `registers`. Returns
    /// `None` unless they are all the same simple delay on one clock. If they have no initial value, the block has none.
    fn create_clocked_claim(
        &self,
        type_name: &str,
        registers: &[usize],
        input_words: &[&[Lit]],
    ) -> Option<BlockClaim> {
        let (register, clock) = self.find_common_delay(registers)?;
        let mut claim = self.create_claim(type_name, input_words, &[])?;
        if register.initial[0].is_none() {
            claim.block_type = claim.block_type.to_uninitialized();
        }
        claim.inputs.insert(0, clock);
        claim.block_type.has_supplied_clock().then_some(claim)
    }

    /// Returns the type and the clock of the boundary elements `registers`, if they are all the same simple delay.
    fn find_common_delay(&self, registers: &[usize]) -> Option<(&Register, Lit)> {
        let instances = registers.iter().map(|index| &self.graph.elements[*index]);
        let (block_type, controls) = instances
            .map(|instance| (&instance.element.block_type, &instance.inputs[1..]))
            .all_equal_value()
            .ok()?;
        match block_type {
            BlockType::Register(register) if is_simple_delay(register) => {
                Some((register, controls[0]))
            }
            _ => None,
        }
    }

    /// Extends `Increment` candidates to counters, and combines `Register` and `Equal` candidates into CAM words.
    pub(super) fn find_counters_and_cam_words(&mut self) {
        let register_indices = self.index_register_outputs();
        if register_indices.is_empty() {
            return;
        }
        let list_claims = |type_name: &str| {
            let claims = self.candidates.iter().map(|candidate| &candidate.claim);
            claims
                .filter(|claim| claim.block_type.get_type_name() == type_name)
                .cloned()
                .collect_vec()
        };
        let increments = list_claims("Increment");
        let equalities = list_claims("Equal");
        let registers = list_claims("Register");

        for increment in &increments {
            self.recognize_counter(increment, &register_indices);
        }

        let registers_by_lsb: FxHashMap<Node, &BlockClaim> = registers
            .iter()
            .filter(|register| register.block_type.has_supplied_clock())
            .filter_map(|register| Some((register.outputs[0]?.node(), register)))
            .collect();
        for equality in &equalities {
            if let Some(register) = equality
                .inputs
                .iter()
                .find_map(|input| registers_by_lsb.get(&input.node()))
            {
                self.recognize_cam_word(register, equality);
            }
        }
    }

    /// Adds a counter whose state is the operand of `increment`, trying each interpretation of the lowest bits.
    fn recognize_counter(
        &mut self,
        increment: &BlockClaim,
        register_indices: &FxHashMap<Node, usize>,
    ) -> Option<usize> {
        let (&step, operand) = increment.inputs.split_last()?;
        let lsb = operand[0];
        let upper_bits = &operand[1..];

        // The first half adder is symmetric in `step` and `lsb`. In a free-running counter, both are state bits.
        let mut low_bit_choices = vec![vec![step, lsb], vec![lsb, step]];
        // One of the two may instead be a carry that is computed from the lowest state bit.
        for (carry, second_bit) in [(step, lsb), (lsb, step)] {
            for first_bit in self.list_shallow_fanins(carry) {
                low_bit_choices.push(vec![first_bit, second_bit]);
            }
        }
        low_bit_choices.extend([vec![lsb], vec![step]]);

        let is_state_bit =
            |lit: &Lit| !lit.is_inverted() && register_indices.contains_key(&lit.node());
        for low_bits in low_bit_choices {
            let state = [&low_bits[..], upper_bits].concat();
            if state.iter().all(is_state_bit) && state.iter().all_unique() {
                let registers = state
                    .iter()
                    .map(|lit| register_indices[&lit.node()])
                    .collect_vec();
                if let Some(candidate_index) = self.try_add_counter(&state, &registers) {
                    return Some(candidate_index);
                }
            }
        }
        None
    }

    /// Searches the shallow fanins of `registers`, whose outputs are `state`, for a counter's load, data and enable.
    fn try_add_counter(&mut self, state: &[Lit], registers: &[usize]) -> Option<usize> {
        self.find_common_delay(registers)?;
        let instances = registers.iter().map(|index| &self.graph.elements[*index]);
        let next_states = instances.map(|instance| instance.inputs[0]).collect_vec();
        let shallow_fanins = next_states
            .iter()
            .map(|next_state| self.list_shallow_fanins(*next_state))
            .collect_vec();
        let control_choices = &shallow_fanins[0];

        for &load in control_choices.iter().filter(|load| **load != Lit::TRUE) {
            let data: Option<Vec<Lit>> = izip!(&next_states, &shallow_fanins)
                .map(|(next_state, fanins)| self.find_loaded_data(*next_state, load, fanins))
                .collect();
            let Some(data) = data else {
                continue;
            };

            // With an enable that implies `load`, a plain register would match as a counter that never counts.
            let load_signature = self.signatures.get_signature(load);
            let is_active_without_load = |enable: &Lit| {
                izip!(self.signatures.get_signature(*enable), load_signature)
                    .any(|(enable_word, load_word)| enable_word & !load_word != 0)
            };
            let enables = control_choices
                .iter()
                .copied()
                .filter(is_active_without_load)
                .collect_vec();

            for enable in enables {
                if !self.consume_budget(100) {
                    return None;
                }
                let mut claim =
                    self.create_clocked_claim("Counter", registers, &[&[enable], &[load], &data])?;
                claim.outputs = state.iter().copied().map(Some).collect();
                claim.registers = registers.to_vec();
                if let Some(candidate_index) = self.try_add_candidate(claim, COUNTER_EVIDENCE) {
                    return Some(candidate_index);
                }
            }
        }
        None
    }

    /// Returns the first of `data_choices` that equals `next_state` in every simulated pattern in which `load` is 1.
    fn find_loaded_data(&self, next_state: Lit, load: Lit, data_choices: &[Lit]) -> Option<Lit> {
        let next_signature = self.signatures.get_signature(next_state);
        let load_signature = self.signatures.get_signature(load);
        data_choices.iter().copied().find(|data| {
            let data_signature = self.signatures.get_signature(*data);
            izip!(data_signature, next_signature, load_signature)
                .all(|(data_word, next_word, load_word)| (data_word ^ next_word) & load_word == 0)
        })
    }

    /// Returns both literals of the constant and of each node within [`MAX_CONTROL_DEPTH`] levels of fanin of `lit`,
    /// in topological order.
    fn list_shallow_fanins(&self, lit: Lit) -> Vec<Lit> {
        let mut nodes = vec![Node::CONSTANT];
        let mut frontier = vec![lit.node()];
        for _ in 0..MAX_CONTROL_DEPTH {
            frontier = frontier
                .iter()
                .filter_map(|node| self.get_aig().get_fanins(*node))
                .flatten()
                .map(Lit::node)
                .collect();
            nodes.extend(&frontier);
        }
        nodes.sort();
        nodes.dedup();
        nodes
            .into_iter()
            .flat_map(|node| [node.to_lit(), !node.to_lit()])
            .collect()
    }

    /// Adds a CAM word if `equality` compares the state of `register` with a key, and nothing else reads that state.
    fn recognize_cam_word(
        &mut self,
        register: &BlockClaim,
        equality: &BlockClaim,
    ) -> Option<usize> {
        let [_clock, data @ .., write_enable] = &register.inputs[..] else {
            return None;
        };
        let (a, b) = equality.inputs.split_at(equality.inputs.len() / 2);
        let compared_lits: FxHashMap<Lit, Lit> = a
            .iter()
            .zip(b)
            .flat_map(|(&a, &b)| [(a, b), (b, a), (!a, !b), (!b, !a)])
            .collect();
        let key: Vec<Lit> = register
            .outputs
            .iter()
            .map(|state_bit| compared_lits.get(state_bit.as_ref()?).copied())
            .collect::<Option<_>>()?;

        let mut claim = self.create_clocked_claim(
            "CamWord",
            &register.registers,
            &[&[*write_enable], data, &key],
        )?;
        claim.outputs.clone_from(&equality.outputs);
        claim.registers.clone_from(&register.registers);

        let (inputs, outputs) = claim.collect_literals(&self.graph);
        let outputs = outputs.into_iter().flatten().collect_vec();
        let gates = self.collect_internal_gates(&inputs, &outputs);
        let has_only_internal_fanouts = |node: Node| {
            self.get_fanouts(node)
                .iter()
                .all(|fanout| gates.binary_search(fanout).is_ok())
        };
        let is_block_output = |node: Node| {
            claim
                .outputs
                .iter()
                .flatten()
                .any(|output| output.node() == node)
        };
        let is_state_private =
            register.outputs.iter().flatten().all(|bit| {
                !self.is_graph_output(bit.node()) && has_only_internal_fanouts(bit.node())
            });
        if !is_state_private
            || !gates
                .iter()
                .all(|gate| is_block_output(*gate) || has_only_internal_fanouts(*gate))
        {
            return None;
        }
        self.try_add_candidate(claim, CAM_WORD_EVIDENCE)
    }
}

/// Whether `bit_register` is equivalent to `Delay`, the storage element of the library's block types.
fn is_simple_delay(bit_register: &Register) -> bool {
    bit_register.clocking == Clocking::RISING
        && bit_register.enable.is_none()
        && bit_register.reset.is_none()
        && bit_register.initial[0] != Some(true)
}

/// Builds a block type of `width` copies of `bit_register`, for registers that the library's `Register` cannot
/// express. With `has_load`, a feedback multiplexer holds the state while the `load` pin is 0.
fn build_register_type(bit_register: &Register, width: usize, has_load: bool) -> BlockType {
    let mut word_register = Register {
        initial: smallvec::smallvec![bit_register.initial[0]; width],
        ..bit_register.clone()
    };
    if let Some(reset) = &mut word_register.reset {
        reset.value = smallvec::smallvec![reset.value[0]; width];
    }
    let storage_type = BlockType::from_register(word_register);

    let mut builder = CircuitBuilder::new("Register");
    let mut next_state = builder.add_input("data", width);
    let feedback = builder.create_wires(width);
    if has_load {
        let load = builder.add_input("load", 1);
        next_state =
            builder.create_word_operator(WordOperator::Mux, &[&feedback, &next_state, &load]);
    }
    let mut control_inputs = Signal::new();
    for pin in storage_type.get_input_pins().into_iter().skip(1) {
        control_inputs.extend(builder.add_input(pin.name, 1));
    }
    let state = builder.add_block(&storage_type, &[next_state, control_inputs].concat());
    builder
        .connect_bits(&feedback, &state)
        .expect("the feedback wires have no driver yet");
    builder.add_output("word", &state);

    let body = builder
        .build_circuit()
        .expect("the only cycle passes through a register");
    BlockType::from_body(body, vec![("width".into(), width.into())])
}
