//! Recognizes the word-level blocks of a gate-level netlist that are worth refining again.

use itertools::Itertools;
use rustc_hash::FxHashMap;

use super::block_selection::BlockSelector;
use super::search::{BlockRecognizer, RecognitionEffort};
use crate::aig::{Aig, Node};
use crate::base::JobControl;
use crate::ir::{BlockType, Circuit, WordOperator};
use crate::rules::{Grammar, GrammarError, SubjectCircuit};
use crate::timing::OptimizationGoal;
use crate::verify::RecognitionStage;

/// Logic optimization finds savings of less than this fraction of the gates by itself.
const MIN_SAVING_RATIO: f64 = 0.06;
/// A tree takes about this many levels of gates to halve its inputs.
const TREE_LEVELS_PER_HALVING: u32 = 2;
/// A block with this many levels more than such a tree is a chain that a faster architecture can replace.
const MAX_EXCESS_LEVELS: u32 = 6;

/// Returns the stage that replaces gates of `netlist` by blocks. Returns `None` unless the blocks promise fewer gates,
/// fewer levels under a timing `goal`, or a match for one of the user's rules.
pub(crate) fn recognize_improvable_blocks(
    netlist: &Circuit,
    grammar: &Grammar,
    goal: OptimizationGoal,
    control: &JobControl,
) -> Result<Option<RecognitionStage>, GrammarError> {
    if control.should_stop() || !is_gate_level(netlist.block_types(), grammar) {
        return Ok(None);
    }
    let mut recognizer = BlockRecognizer::new(
        netlist,
        &netlist.bit_blast(),
        grammar,
        RecognitionEffort::Fast,
        control,
    );
    recognizer.run_recognizers();
    let mut selector = BlockSelector::new(&mut recognizer);
    let matches_user_rule = selector.matches_user_rule(netlist)?;
    // A block whose proof fails is excluded, and the selection is repeated.
    let blocks = loop {
        if !matches_user_rule && !selector.retain_improvable_blocks(goal) {
            return Ok(None);
        }
        let blocks = selector.select_blocks(None).blocks;
        if selector.prove_blocks(&blocks) {
            break blocks;
        }
    };
    let claims = blocks
        .into_iter()
        .map(|index| recognizer.candidates[index].claim.clone())
        .collect();
    Ok(Some(RecognitionStage::new(
        &recognizer.graph,
        recognizer.original_node_count,
        claims,
    )))
}

/// Returns whether bit-blasting `block_types` loses no block that the grammar could refine, and no `dont_touch`.
fn is_gate_level(block_types: &[BlockType], grammar: &Grammar) -> bool {
    block_types.iter().all(|block_type| match block_type {
        BlockType::Composite(module) => {
            !block_type.has_dont_touch()
                && !grammar.catalog().has_block_type(block_type)
                && is_gate_level(module.body().block_types(), grammar)
        }
        BlockType::Word { operator, .. } => {
            matches!(
                operator,
                WordOperator::Mux | WordOperator::All | WordOperator::Any | WordOperator::Parity
            )
        }
        BlockType::Multiply { .. } | BlockType::Shift { .. } | BlockType::BitSum { .. } => false,
        BlockType::Gate { .. }
        | BlockType::Table(_)
        | BlockType::Register(_)
        | BlockType::Cell(_)
        | BlockType::BlackBox(_) => true,
    })
}

impl BlockSelector<'_, '_> {
    /// Returns whether a width-generic rule of the user's matches the selected blocks.
    fn matches_user_rule(&mut self, netlist: &Circuit) -> Result<bool, GrammarError> {
        let grammar = self.recognizer.grammar;
        if self.recognizer.candidates.len() < 2 || !grammar.has_user_rules() {
            return Ok(false);
        }
        let blocks = self.select_blocks(None).blocks;
        let claims = blocks
            .iter()
            .map(|index| &self.recognizer.candidates[*index].claim)
            .collect_vec();
        let Ok(circuit) = self
            .recognizer
            .graph
            .assemble_circuit(netlist, &claims, |_| None)
        else {
            return Ok(false);
        };
        let is_generic_user_rule = |id| {
            let rule = grammar.get_rule(id);
            rule.is_user_rule() && !rule.left.parameters.is_empty()
        };
        let subject = SubjectCircuit::new(&circuit);
        let matches = grammar.pattern_index().find_candidate_matches(
            grammar,
            &subject,
            is_generic_user_rule,
        )?;
        Ok(!matches.is_empty())
    }

    /// Excludes the blocks that refinement is unlikely to improve. Returns whether the rest is worth a synthesis run.
    fn retain_improvable_blocks(&mut self, goal: OptimizationGoal) -> bool {
        self.is_excluded.clone_from(&self.is_unproved);
        let selected = if self.recognizer.candidates.is_empty() {
            Vec::new()
        } else {
            self.select_blocks(None).blocks
        };
        self.is_excluded.fill(true);

        let mut total_saving = 0;
        let mut has_deep_block = false;
        for index in selected {
            let saving = self.estimate_gate_saving(index);
            let block = &self.recognizer.candidates[index];
            let max_depth =
                || TREE_LEVELS_PER_HALVING * block.claim.inputs.len().ilog2() + MAX_EXCESS_LEVELS;
            let is_deep = goal.is_timing_driven() && self.compute_depth(&block.gates) > max_depth();
            if is_deep || saving as f64 >= MIN_SAVING_RATIO * block.gates.len() as f64 {
                self.is_excluded[index] = false;
                total_saving += saving;
            }
            has_deep_block |= is_deep;
        }
        let gate_count = self.recognizer.graph.shapes.aig.gate_count();
        has_deep_block
            || total_saving > 0 && total_saving as f64 >= MIN_SAVING_RATIO * gate_count as f64
    }

    /// Returns how many more gates the candidate at `index` has in the netlist than its reference semantics need,
    /// given its constant inputs and unused outputs.
    fn estimate_gate_saving(&mut self, index: usize) -> usize {
        let block_type = self.recognizer.candidates[index].claim.block_type.clone();
        let model = self.recognizer.get_model(&block_type);
        let block = &self.recognizer.candidates[index];
        let mut aig = Aig::new();
        let inputs = (block.claim.inputs.iter())
            .map(|input| {
                if input.is_constant() {
                    *input
                } else {
                    aig.add_input()
                }
            })
            .collect_vec();
        let used_outputs = (aig
            .instantiate_aig(&model.aig, &inputs)
            .into_iter()
            .zip(&block.claim.outputs))
        .filter_map(|(output, net)| net.map(|_| output))
        .collect_vec();
        block
            .gates
            .len()
            .saturating_sub(aig.extract_cones(&used_outputs).gate_count())
    }

    /// Returns the number of levels among `gates`, which are in topological order.
    fn compute_depth(&self, gates: &[Node]) -> u32 {
        let mut levels: FxHashMap<Node, u32> = FxHashMap::default();
        for gate in gates {
            let fanins = self
                .recognizer
                .get_aig()
                .get_fanins(*gate)
                .into_iter()
                .flatten();
            let fanin_level = fanins
                .filter_map(|fanin| levels.get(&fanin.node()))
                .max()
                .unwrap_or(&0);
            levels.insert(*gate, fanin_level + 1);
        }
        levels.into_values().max().unwrap_or(0)
    }
}
