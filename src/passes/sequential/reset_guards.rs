//! Finds the registers that a synchronous reset clears in a three-valued simulation of the source, but not of its netlist.
//!
//! Logic optimization preserves Boolean functions, and so may turn `!reset & f(q)` into a form such as `g(q) ^ h(q)`,
//! which stays `x` for as long as `q` is. No input is known to be the reset, so each input bit is held at each level
//! in turn, with all else unknown.

use rustc_hash::{FxHashMap, FxHashSet};

use super::storage_model::StorageModel;
use crate::aig::truth_table::{Cube, compute_isop};
use crate::aig::{Aig, Lit, Node, SimulationWord, TernaryWord};
use crate::ir::{Bit, BitLevelCircuit, Block, BlockType, Circuit};
use crate::technology::CellLibrary;

/// The most clock cycles through which a reset is followed, as it passes synchronizers and pipeline stages.
const MAX_RESET_CYCLES: usize = 16;
/// The input bits that one simulation word covers, with one pattern for each level.
const INPUTS_PER_WORD: usize = 32;

/// The fact that the register input `pin` has `value` whenever each bit of `condition` has its value. A gate that
/// forces it is redundant, except in three-valued simulation.
pub struct ResetGuard {
    pub pin: Bit,
    pub value: bool,
    pub condition: Vec<(Bit, bool)>,
}

/// Returns the guards that `netlist` lacks. It is a mapping of `reference` to cells, with the boundary elements in the
/// same order.
pub fn find_reset_guards(
    reference: &BitLevelCircuit,
    netlist: &Circuit,
    library: &CellLibrary,
) -> Vec<ResetGuard> {
    let mut comparison = ResetComparison::new(reference, netlist, library);
    if !comparison.has_unknown_state {
        return Vec::new();
    }
    let input_count = netlist.iter_input_bits().len();
    for first_input in (0..input_count).step_by(INPUTS_PER_WORD) {
        let mut sources = vec![TernaryWord::UNKNOWN; comparison.aig.inputs().len()];
        let held_inputs = sources[first_input..input_count].iter_mut();
        for (word, index) in held_inputs.zip(0..INPUTS_PER_WORD) {
            word.zeros = 1 << (2 * index);
            word.ones = 2 << (2 * index);
        }
        for _ in 0..MAX_RESET_CYCLES {
            if !comparison.compare_cycle(&mut sources) {
                break;
            }
        }
    }
    comparison.guards
}

struct ResetComparison<'a> {
    /// The reference logic, with the next state of each register.
    aig: Aig,
    netlist: &'a Circuit,
    /// The netlist's bit for each input of `aig` that is a port or a register output.
    source_bits: Vec<Option<Bit>>,
    /// For each register output, its index among the inputs of `aig` and its value in the next cycle.
    next_states: Vec<(usize, Lit)>,
    /// The register inputs that depend on state in the netlist, each with its literal in `aig`.
    pins: Vec<(Bit, Lit)>,
    /// For each block type of the netlist and each of its outputs, the covers of the function and of its complement.
    covers: Vec<Vec<[Vec<Cube>; 2]>>,
    has_unknown_state: bool,
    guards: Vec<ResetGuard>,
}

impl<'a> ResetComparison<'a> {
    fn new(reference: &BitLevelCircuit, netlist: &'a Circuit, library: &CellLibrary) -> Self {
        let mut aig = reference.aig.clone();
        let mut source_bits: Vec<Option<Bit>> = netlist.iter_input_bits().map(Some).collect();
        let mut next_states = Vec::new();
        let mut pins = Vec::new();
        let depends_on_state = mark_state_fanout(netlist);
        let mut has_unknown_state = false;
        let mut models = FxHashMap::default();
        let mut boundary_blocks = netlist.iter_blocks().filter(is_boundary);
        for (element, inputs, outputs) in reference.iter_boundary_pins() {
            let first_index = source_bits.len();
            source_bits.extend(outputs.iter().map(|_| None));
            if !element.block_type.is_boundary() {
                continue;
            }
            let block = boundary_blocks
                .next()
                .expect("a cover keeps every boundary element");
            let model = models
                .entry(block.type_index())
                .or_insert_with(|| StorageModel::from_block_type(block.block_type, library));
            let Some(model) = model else {
                continue;
            };
            has_unknown_state |= !model.has_initial_value;
            let state = outputs[model.state_output].to_lit() ^ model.is_state_inverted;
            let next_outputs = aig.instantiate_aig(&model.aig, &[inputs, &[state]].concat());
            for ((index, bit), next_output) in
                (first_index..).zip(block.iter_outputs()).zip(next_outputs)
            {
                source_bits[index] = Some(bit);
                next_states.push((index, next_output));
            }
            let pairs = block.inputs.iter().copied().zip(inputs.iter().copied());
            pins.extend(pairs.filter(|(bit, _)| depends_on_state[bit.index()]));
        }
        Self {
            aig,
            netlist,
            source_bits,
            next_states,
            pins,
            covers: netlist.block_types().iter().map(list_covers).collect(),
            has_unknown_state,
            guards: Vec::new(),
        }
    }

    /// Records the guards that one cycle needs, and advances the state in `sources`. Returns whether it changed.
    fn compare_cycle(&mut self, sources: &mut [TernaryWord]) -> bool {
        let expected = self.aig.simulate_nodes(sources.iter().copied());
        let actual = self.simulate_netlist(sources);
        for index in 0..self.pins.len() {
            let (pin, lit) = self.pins[index];
            let known_patterns = lit.get_word(&expected).get_known_mask();
            let mut lost_patterns = known_patterns & !actual[pin.index()].get_known_mask();
            while lost_patterns != 0 {
                let pattern = lost_patterns.trailing_zeros();
                lost_patterns &= lost_patterns - 1;
                let is_active = |guard: &ResetGuard| {
                    let has_value = |(bit, value): &(Bit, bool)| {
                        actual[bit.index()].get_value(pattern) == Some(*value)
                    };
                    guard.pin == pin && guard.condition.iter().all(has_value)
                };
                if !self.guards.iter().any(is_active) {
                    self.guards.push(ResetGuard {
                        pin,
                        value: lit.get_word(&expected).get_value(pattern) == Some(true),
                        condition: self.justify_value(lit.node(), &expected, pattern),
                    });
                }
            }
        }

        let mut has_changed = false;
        for (index, next_state) in &self.next_states {
            let word = next_state.get_word(&expected);
            has_changed |= sources[*index] != word;
            sources[*index] = word;
        }
        has_changed
    }

    /// Returns the word of each bit of the netlist.
    fn simulate_netlist(&self, sources: &[TernaryWord]) -> Vec<TernaryWord> {
        let mut words = vec![TernaryWord::UNKNOWN; self.netlist.bit_count()];
        words[Bit::ZERO.index()] = TernaryWord::from_binary(0);
        words[Bit::ONE.index()] = TernaryWord::from_binary(!0);
        for (bit, word) in self.source_bits.iter().zip(sources) {
            if let Some(bit) = bit {
                words[bit.index()] = *word;
            }
        }
        for block in self.netlist.iter_blocks() {
            for (output, covers) in block.iter_outputs().zip(&self.covers[block.type_index()]) {
                // A cell's simulation model may be written in either form, so both must give a value.
                let [function, complement] = covers
                    .each_ref()
                    .map(|cubes| simulate_cover(cubes, block.inputs, &words));
                words[output.index()] = TernaryWord {
                    zeros: function.zeros & complement.ones,
                    ones: function.ones & complement.zeros,
                };
            }
        }
        words
    }

    /// Returns sources whose values alone give `root` the known value that it has in `words` under `pattern`.
    fn justify_value(&self, root: Node, words: &[TernaryWord], pattern: u32) -> Vec<(Bit, bool)> {
        let get_value = |lit: Lit| lit.get_word(words).get_value(pattern);
        let mut condition = Vec::new();
        let mut visited = FxHashSet::from_iter([Node::CONSTANT]);
        let mut pending = vec![root];
        while let Some(node) = pending.pop() {
            if !visited.insert(node) {
                continue;
            }
            if let Some(fanins) = self.aig.get_fanins(node) {
                let controlling = fanins
                    .into_iter()
                    .find(|lit| get_value(*lit) == Some(false));
                match controlling {
                    Some(fanin) => pending.push(fanin.node()),
                    None => pending.extend(fanins.map(Lit::node)),
                }
            } else if let Ok(index) = self.aig.inputs().binary_search(&node) {
                condition.extend(self.source_bits[index].zip(get_value(node.to_lit())));
            }
        }
        condition.sort_unstable();
        condition
    }
}

fn is_boundary(block: &Block) -> bool {
    block.block_type.is_boundary()
}

/// Marks the bits of `netlist` that depend on a boundary element.
fn mark_state_fanout(netlist: &Circuit) -> Vec<bool> {
    let mut is_marked = vec![false; netlist.bit_count()];
    for block in netlist.iter_blocks().filter(is_boundary) {
        for output in block.iter_outputs() {
            is_marked[output.index()] = true;
        }
    }
    for block in netlist.iter_blocks() {
        if block.inputs.iter().any(|bit| is_marked[bit.index()]) {
            for output in block.iter_outputs() {
                is_marked[output.index()] = true;
            }
        }
    }
    is_marked
}

/// Returns the covers of each output of a cell, and nothing for any other block.
fn list_covers(block_type: &BlockType) -> Vec<[Vec<Cube>; 2]> {
    let BlockType::Cell(cell) = block_type else {
        return Vec::new();
    };
    cell.outputs
        .iter()
        .map(|output| [output.table, !output.table].map(compute_isop))
        .collect()
}

fn simulate_cover(cubes: &[Cube], inputs: &[Bit], words: &[TernaryWord]) -> TernaryWord {
    let one = TernaryWord::from_binary(!0);
    let mut complement = one;
    for cube in cubes {
        let mut product = one;
        for (variable, input) in inputs.iter().enumerate() {
            if (cube.positive | cube.negative) >> variable & 1 == 1 {
                let is_negative = cube.negative >> variable & 1 == 1;
                product = product.intersect_with(words[input.index()].invert_if(is_negative));
            }
        }
        complement = complement.intersect_with(product.invert_if(true));
    }
    complement.invert_if(true)
}
