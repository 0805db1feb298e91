//! Greedy covering of the graph with candidate blocks. A depth-first traversal from the outputs selects the largest
//! candidate that drives each net; the same covering within each selected block yields its children.

use std::cmp::Reverse;

use itertools::Itertools;
use rustc_hash::{FxHashMap, FxHashSet};
use smallvec::SmallVec;

use super::search::{BlockCandidate, BlockRecognizer};
use crate::aig::{Lit, Node};
use crate::base::Name;
use crate::verify::{BlockClaim, ProofMethod, Verified};

/// A block that is proved equivalent to some gates of the netlist.
#[derive(Clone, Debug)]
pub struct RecognizedBlock {
    pub claim: BlockClaim,
    /// The observation that suggested the block, as a sentence without the final period.
    pub evidence: Name,
    pub proof_method: Verified<ProofMethod>,
    /// Whether the block operates on words, unlike a full adder or a single XOR.
    pub is_word_level: bool,
    /// The smaller blocks that cover its gates.
    pub children: Vec<RecognizedBlock>,
    /// The gates between its input and output pins, sorted.
    pub gates: Vec<Node>,
}

/// A cover of the graph, or of one block's gates.
#[derive(Default)]
pub(crate) struct BlockSelection {
    /// Candidate indices: the blocks with registers, then the combinational ones in topological order.
    pub blocks: Vec<usize>,
    /// The gates that are needed in addition to `blocks`.
    pub(super) uncovered_gates: Vec<Node>,
}

pub(crate) struct BlockSelector<'s, 'a> {
    pub recognizer: &'s mut BlockRecognizer<'a>,
    /// The indices of the candidates that drive each node, largest first.
    candidates_by_output: FxHashMap<Node, SmallVec<[usize; 2]>>,
    /// For each candidate, whether it must not be selected.
    pub is_excluded: Vec<bool>,
    /// For each candidate, whether its proof has failed.
    pub is_unproved: Vec<bool>,
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum CoverElement {
    Block(usize),
    Gate(Node),
}

impl<'s, 'a> BlockSelector<'s, 'a> {
    pub fn new(recognizer: &'s mut BlockRecognizer<'a>) -> Self {
        let mut candidates_by_output: FxHashMap<Node, SmallVec<_>> = FxHashMap::default();
        let candidates = recognizer.candidates.iter().enumerate();
        for (index, candidate) in
            candidates.sorted_by_key(|(_, candidate)| Reverse(candidate.element_count()))
        {
            let has_registers = !candidate.claim.registers.is_empty();
            for output in candidate.claim.outputs.iter().flatten() {
                if has_registers || recognizer.is_gate(output.node()) {
                    candidates_by_output
                        .entry(output.node())
                        .or_default()
                        .push(index);
                }
            }
        }

        let candidate_count = recognizer.candidates.len();
        Self {
            recognizer,
            candidates_by_output,
            is_excluded: vec![false; candidate_count],
            is_unproved: vec![false; candidate_count],
        }
    }

    /// Proves the candidates in `blocks` that have no proof yet, and excludes those that fail. Returns whether all of
    /// `blocks` remain selectable.
    pub fn prove_blocks(&mut self, blocks: &[usize]) -> bool {
        for &index in blocks {
            if self.recognizer.candidates[index].proof_method.is_none() {
                let claim = self.recognizer.candidates[index].claim.clone();
                let proof_method = self.recognizer.prove_claim(&claim);
                self.is_excluded[index] = proof_method.is_none();
                self.is_unproved[index] = proof_method.is_none();
                self.recognizer.candidates[index].proof_method = proof_method;
            }
        }
        blocks.iter().all(|index| !self.is_excluded[*index])
    }

    /// Covers the gates of the candidate `parent`, or the whole graph. The selected blocks may be unproved.
    pub fn select_blocks(&mut self, parent: Option<usize>) -> BlockSelection {
        loop {
            let parent_candidate = parent.map(|index| &self.recognizer.candidates[index]);
            match self.try_select_blocks(parent_candidate) {
                Ok(selection) => return selection,
                Err(cyclic_index) => self.is_excluded[cyclic_index] = true,
            }
        }
    }

    /// Repeats [`Self::select_blocks`] until every selected block is proved.
    pub(super) fn select_proved_blocks(&mut self, parent: Option<usize>) -> BlockSelection {
        loop {
            let selection = self.select_blocks(parent);
            if self.prove_blocks(&selection.blocks) {
                return selection;
            }
        }
    }

    /// Converts the proved candidate at `index` to a block, selecting its children recursively.
    pub(super) fn build_block_tree(&mut self, index: usize) -> RecognizedBlock {
        let child_indices = self.select_proved_blocks(Some(index)).blocks;
        let children = child_indices
            .into_iter()
            .map(|child_index| self.build_block_tree(child_index))
            .collect();

        let candidate = &self.recognizer.candidates[index];
        RecognizedBlock {
            claim: candidate.claim.clone(),
            evidence: candidate.evidence.clone(),
            proof_method: candidate
                .proof_method
                .clone()
                .expect("a selected candidate is proved"),
            is_word_level: candidate.is_word_level,
            children,
            gates: candidate.gates.clone(),
        }
    }

    /// Whether the candidate at `index` is not excluded, and is strictly contained in `parent` if there is one.
    fn can_select(&self, index: usize, parent: Option<&BlockCandidate>) -> bool {
        let candidate = &self.recognizer.candidates[index];
        let is_contained_in = |parent: &BlockCandidate| {
            candidate.element_count() < parent.element_count()
                && candidate
                    .claim
                    .registers
                    .iter()
                    .all(|register| parent.claim.registers.contains(register))
                && candidate
                    .gates
                    .iter()
                    .all(|gate| parent.gates.binary_search(gate).is_ok())
        };
        !self.is_excluded[index] && parent.is_none_or(is_contained_in)
    }

    /// Selects blocks with disjoint registers, largest first. Also returns the roots of the combinational cover: the
    /// outputs, and the inputs of the selected blocks and of the remaining boundary elements.
    fn select_stateful_blocks_and_roots(
        &self,
        parent: Option<&BlockCandidate>,
    ) -> (Vec<usize>, Vec<Lit>) {
        let elements = &self.recognizer.graph.elements;
        let candidates = &self.recognizer.candidates;
        let registers = match parent {
            Some(parent) => parent.claim.registers.clone(),
            None => (0..elements.len()).collect(),
        };
        let mut roots = match parent {
            Some(parent) => parent.claim.outputs.iter().flatten().copied().collect_vec(),
            None => self.recognizer.word_layout.output_ports.concat(),
        };

        let state_drivers = registers
            .iter()
            .flat_map(|index| &elements[*index].outputs)
            .filter_map(|output| self.candidates_by_output.get(&output.node()))
            .flatten()
            .copied();
        // Some blocks, such as a CAM word, have registers that are not among their outputs.
        let top_level_stateful = (0..candidates.len())
            .filter(|index| parent.is_none() && !candidates[*index].claim.registers.is_empty());
        let eligible_indices = state_drivers
            .chain(top_level_stateful)
            .unique()
            .filter(|index| self.can_select(*index, parent))
            .sorted_by_key(|index| (Reverse(candidates[*index].element_count()), *index));

        let mut selected_indices = Vec::new();
        let mut covered_registers: FxHashSet<usize> = FxHashSet::default();
        for index in eligible_indices {
            let claim = &candidates[index].claim;
            if claim
                .registers
                .iter()
                .all(|register| !covered_registers.contains(register))
            {
                covered_registers.extend(&claim.registers);
                roots.extend(&claim.inputs);
                selected_indices.push(index);
            }
        }
        for register in registers {
            if !covered_registers.contains(&register) {
                roots.extend(&elements[register].inputs);
            }
        }
        (selected_indices, roots)
    }

    /// Returns the largest selectable combinational candidate that drives `node`, or else the gate itself. Returns
    /// `None` if `node` is not a gate or lies outside `parent`.
    fn select_driver(&self, node: Node, parent: Option<&BlockCandidate>) -> Option<CoverElement> {
        // Gates that recognizers added have no fanout and are in no candidate's list of gates.
        let contains_node = |parent: &BlockCandidate| {
            parent.gates.binary_search(&node).is_ok()
                || !self.recognizer.graph.shapes.has_fanout(node)
        };
        if !self.recognizer.is_gate(node) || !parent.is_none_or(contains_node) {
            return None;
        }

        let mut driver_indices = self
            .candidates_by_output
            .get(&node)
            .into_iter()
            .flatten()
            .copied();
        let block_index = driver_indices.find(|index| {
            self.recognizer.candidates[*index]
                .claim
                .registers
                .is_empty()
                && self.can_select(*index, parent)
        });
        Some(block_index.map_or(CoverElement::Gate(node), CoverElement::Block))
    }

    /// Covers `parent`, or the whole graph, in one traversal. If the selected blocks form a combinational loop, fails
    /// with the index of the smallest block on it.
    fn try_select_blocks(&self, parent: Option<&BlockCandidate>) -> Result<BlockSelection, usize> {
        let aig = self.recognizer.get_aig();
        let candidates = &self.recognizer.candidates;
        let (stateful_blocks, roots) = self.select_stateful_blocks_and_roots(parent);
        let stateful_outputs = stateful_blocks
            .iter()
            .flat_map(|index| candidates[*index].claim.outputs.iter().flatten());
        let parent_inputs = parent.into_iter().flat_map(|parent| &parent.claim.inputs);
        let mut finished: FxHashSet<CoverElement> = stateful_outputs
            .chain(parent_inputs)
            .map(|lit| CoverElement::Gate(lit.node()))
            .collect();

        let mut selection = BlockSelection {
            blocks: stateful_blocks,
            uncovered_gates: Vec::new(),
        };
        let mut stack = roots.into_iter().rev().collect_vec();
        // The current DFS path. An element is finished when `stack` shrinks back to the length stored with it.
        let mut path: Vec<(CoverElement, usize)> = Vec::new();
        let mut path_elements = FxHashSet::default();
        loop {
            if let Some((element, _)) =
                path.pop_if(|(_, stack_length)| *stack_length == stack.len())
            {
                path_elements.remove(&element);
                finished.insert(element);
                match element {
                    CoverElement::Block(index) => selection.blocks.push(index),
                    CoverElement::Gate(node) => selection.uncovered_gates.push(node),
                }
                continue;
            }

            let Some(node) = stack.pop().map(Lit::node) else {
                return Ok(selection);
            };
            if finished.contains(&CoverElement::Gate(node)) {
                continue;
            }
            let Some(driver) = self
                .select_driver(node, parent)
                .filter(|driver| !finished.contains(driver))
            else {
                finished.insert(CoverElement::Gate(node));
                continue;
            };

            if !path_elements.insert(driver) {
                let cycle = path
                    .iter()
                    .map(|(element, _)| *element)
                    .skip_while(|element| *element != driver);
                let cycle_blocks = cycle.filter_map(|element| match element {
                    CoverElement::Block(index) => Some(index),
                    CoverElement::Gate(_) => None,
                });
                let smallest_block =
                    cycle_blocks.min_by_key(|index| candidates[*index].element_count());
                return Err(
                    smallest_block.expect("the AIG is acyclic, so every cycle contains a block")
                );
            }

            path.push((driver, stack.len()));
            match driver {
                CoverElement::Block(index) => {
                    stack.extend(candidates[index].claim.inputs.iter().rev())
                }
                CoverElement::Gate(gate) => {
                    stack.extend(aig.get_fanins(gate).into_iter().flatten())
                }
            }
        }
    }
}
