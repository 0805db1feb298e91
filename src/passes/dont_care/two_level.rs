//! Two-level minimization of selections with don't-care cases, such as a `case` whose default is `x`.
//!
//! Each output bit is tabulated over the selection's inputs, and covered by expanding minterms to prime cubes against
//! the off-set, as in Espresso (Brayton, Hachtel, McMullen and Sangiovanni-Vincentelli, 1984).

use indexmap::IndexSet;
use itertools::Itertools;

use super::mux_arms::count_bit_fanouts;
use crate::aig::{Aig, Lit, Node, SimulationVector};
use crate::base::JobControl;
use crate::ir::{Bit, Block, BlockId, BlockType, Circuit, WordOperator};
use crate::verify::{
    BitLiteral, ExtractedCone, Prover, RewriteStage, RewriteStep, RuleInstance, SubcircuitBuilder,
};

/// A truth table of up to 14 variables.
type Table = SimulationVector<256>;

/// The rule name that a derivation records for these steps.
const RULE_NAME: &str = "use-dont-cares";
/// Bounds the size of one selection, and so the time spent on it.
const MAX_REGION_BLOCKS: usize = 600;
/// A function with more cubes than this is left to multi-level optimization.
const MAX_CUBES: usize = 48;
/// The cover must have this many times fewer gates than the selection, whose decoders may have other fanouts and which
/// logic optimization would shrink too.
const MIN_GATE_RATIO: usize = 2;

/// Returns a step for each selection in `circuit` that its don't-cares make much smaller.
pub fn minimize_selections(
    circuit: &Circuit,
    prover: &Prover,
    control: &JobControl,
) -> RewriteStage {
    let graph = SelectionGraph::new(circuit);
    let variables = Table::create_variables();
    let mut stage = RewriteStage::default();
    let dont_cares = circuit
        .iter_blocks()
        .filter(|block| block.block_type.is_dont_care());
    for root in dont_cares.map(|block| graph.find_root(block)).unique() {
        let minimized = graph
            .collect_region(circuit.get_block(root))
            .and_then(|blocks| minimize_region(circuit, blocks, root, &variables));
        if let Some((instance, step)) = minimized
            && prover
                .prove_equivalence(&instance.from, &instance.to, control)
                .is_proved()
        {
            stage.push_step(&instance, step);
        }
    }
    stage
}

struct SelectionGraph<'a> {
    circuit: &'a Circuit,
    /// For each block, the block that reads all its outputs, if each has no other fanout.
    sole_readers: Vec<Option<BlockId>>,
}

impl<'a> SelectionGraph<'a> {
    fn new(circuit: &'a Circuit) -> Self {
        let fanout_counts = count_bit_fanouts(circuit);
        let mut readers = vec![None; circuit.bit_count()];
        for block in circuit.iter_blocks() {
            for bit in block.inputs {
                readers[bit.index()] = Some(block.id).filter(|_| fanout_counts[bit.index()] == 1);
            }
        }
        let find_sole_reader = |block: Block| {
            let mut block_readers = block.iter_outputs().map(|bit| readers[bit.index()]);
            block_readers.all_equal_value().ok().flatten()
        };
        Self {
            circuit,
            sole_readers: circuit.iter_blocks().map(find_sole_reader).collect(),
        }
    }

    /// Returns the last block of the chain of bitwise blocks that starts at `block` and has no other fanouts.
    fn find_root(&self, block: Block) -> BlockId {
        let mut root = block.id;
        while let Some(reader) = self.sole_readers[root.index()]
            && is_bitwise(self.circuit.get_block(reader))
        {
            root = reader;
        }
        root
    }

    /// Returns the tree of bitwise blocks below `root`, its don't-cares, and the decoders of its selects.
    fn collect_region(&self, root: Block) -> Option<Vec<BlockId>> {
        let mut tree = IndexSet::from([root.id]);
        let mut decoders = IndexSet::new();
        let mut pending = root.inputs.to_vec();
        while let Some(bit) = pending.pop() {
            let Some(driver) = self.circuit.get_driver(bit) else {
                continue;
            };
            let is_private =
                self.sole_readers[driver.id.index()].is_some_and(|reader| tree.contains(&reader));
            if is_private && (is_bitwise(driver) || driver.block_type.is_dont_care()) {
                if tree.insert(driver.id) {
                    pending.extend(driver.inputs);
                }
            } else if self.is_decoder(driver) {
                decoders.insert(driver.id);
            } else if self.combines_decoders(driver) && decoders.insert(driver.id) {
                pending.extend(driver.inputs);
            }
            if tree.len() + decoders.len() > MAX_REGION_BLOCKS {
                return None;
            }
        }
        tree.extend(decoders);
        is_bitwise(root).then(|| tree.into_iter().collect())
    }

    /// Whether `block` compares a word with a constant.
    fn is_decoder(&self, block: Block) -> bool {
        match block.block_type {
            BlockType::Word {
                operator: WordOperator::Equal,
                ..
            } => {
                let is_constant =
                    |word: &&[Bit]| word.iter().all(|bit| bit.as_constant().is_some());
                block.get_input_signals().iter().any(is_constant)
            }
            BlockType::Word {
                operator: WordOperator::All | WordOperator::Any,
                ..
            } => !self.reads_flags(block),
            _ => false,
        }
    }

    /// Whether `block` is a gate or a reduction of constants and one-bit results, as the select of a default case is.
    fn combines_decoders(&self, block: Block) -> bool {
        let is_logic = is_bitwise(block)
            || matches!(
                block.block_type,
                BlockType::Word {
                    operator: WordOperator::All | WordOperator::Any,
                    ..
                }
            );
        is_logic && self.reads_flags(block)
    }

    fn reads_flags(&self, block: Block) -> bool {
        block.inputs.iter().all(|bit| {
            bit.as_constant().is_some()
                || self.circuit.get_driver(*bit).is_some_and(|driver| {
                    driver.iter_outputs().len() == 1 && !driver.block_type.has_boundary()
                })
        })
    }
}

fn is_bitwise(block: Block) -> bool {
    block.block_type.to_bit_slice().is_some()
}

/// Returns the step that replaces the outputs of `root` by their covers, if those are small enough.
fn minimize_region(
    circuit: &Circuit,
    mut blocks: Vec<BlockId>,
    root: BlockId,
    variables: &[Table],
) -> Option<(RuleInstance, RewriteStep)> {
    blocks.sort_unstable();
    let outputs = (circuit.get_block(root).iter_outputs())
        .map(BitLiteral::from)
        .collect_vec();
    let mut subcircuit = SubcircuitBuilder::new(circuit, &blocks, []);
    let output_bits = subcircuit.map_literals(&outputs);
    let region = subcircuit.into_circuit(&output_bits).bit_blast();
    let input_count = region.port_input_count();

    let mut minimized = Aig::new();
    let inputs = minimized.add_inputs(input_count);
    for output in &region.aig.outputs {
        let cone = ExtractedCone::from_roots(&region.aig, &[*output], |_| false);
        let get_input = |leaf: &Node| {
            inputs
                .get(region.aig.inputs().binary_search(leaf).ok()?)
                .copied()
        };
        let leaf_lits = cone.leaves.iter().map(get_input).collect_vec();
        let cover = create_cover(&mut minimized, &cone.aig, &leaf_lits, variables)?;
        minimized.outputs.push(cover);
    }

    let minimized = minimized.to_compacted();
    let mut zeroed = Aig::new();
    let mut zeroed_inputs = zeroed.add_inputs(input_count);
    zeroed_inputs.resize(region.aig.inputs().len(), Lit::FALSE);
    zeroed.outputs = zeroed.instantiate_aig(&region.aig, &zeroed_inputs);
    if MIN_GATE_RATIO * minimized.gate_count() >= zeroed.to_compacted().gate_count() {
        return None;
    }
    Some(RewriteStep::from_replacement(
        RULE_NAME,
        circuit,
        blocks,
        outputs,
        |subcircuit| {
            let inputs = subcircuit.list_input_bits();
            subcircuit.builder.add_aig(&minimized, &inputs)
        },
    ))
}

/// Adds to `aig` the smaller of the covers of the output of `cone` and of its complement. `leaf_lits` has a literal of
/// `aig` for each input of `cone`, or `None` for a don't-care.
fn create_cover(
    aig: &mut Aig,
    cone: &Aig,
    leaf_lits: &[Option<Lit>],
    variables: &[Table],
) -> Option<Lit> {
    let support = leaf_lits.iter().flatten().copied().collect_vec();
    let variables = variables.get(..support.len())?;
    let [low, high] = [Table::ZERO, Table::ONES].map(|dont_care| {
        let mut unused_variables = variables.iter().copied();
        let words = (leaf_lits.iter())
            .map(|lit| {
                lit.and_then(|_| unused_variables.next())
                    .unwrap_or(dont_care)
            })
            .collect_vec();
        cone.outputs[0].get_word(&cone.simulate_nodes(words))
    });
    let sets = [low & high, !low & !high];
    let (cubes, is_complement) = [false, true]
        .into_iter()
        .filter_map(|is_complement| {
            let [on_set, off_set] =
                [is_complement, !is_complement].map(|side| sets[usize::from(side)]);
            Some((find_prime_cover(on_set, off_set, variables)?, is_complement))
        })
        .min_by_key(|(cubes, _)| cubes.iter().map(Vec::len).sum::<usize>())?;

    let mut products = Vec::new();
    for cube in cubes {
        let lits = cube
            .iter()
            .map(|(variable, value)| support[*variable] ^ !value)
            .collect_vec();
        products.push(aig.create_nary_and(&lits));
    }
    Some(aig.create_nary_or(&products) ^ is_complement)
}

/// Returns cubes, each a list of variables with their values, that cover `on_set` and avoid `off_set`.
fn find_prime_cover(
    mut on_set: Table,
    off_set: Table,
    variables: &[Table],
) -> Option<Vec<Vec<(usize, bool)>>> {
    let tabulate_cube = |cube: &[(usize, bool)]| {
        cube.iter().fold(Table::ONES, |table, (variable, value)| {
            table & variables[*variable].invert_if(!value)
        })
    };
    let mut cubes = Vec::new();
    while let Some(minterm) = on_set.find_first_one() {
        if cubes.len() == MAX_CUBES {
            return None;
        }
        let mut cube = (variables.iter().map(|table| table.get_bit(minterm)))
            .enumerate()
            .collect_vec();
        // Negative literals are dropped first, which keeps the one active select of a one-hot code.
        cube.sort_by_key(|(_, value)| !value);
        for index in (0..cube.len()).rev() {
            let literal = cube.remove(index);
            if tabulate_cube(&cube).intersects_with(&off_set, false) {
                cube.insert(index, literal);
            }
        }
        on_set = on_set & !tabulate_cube(&cube);
        cubes.push(cube);
    }
    Some(cubes)
}
