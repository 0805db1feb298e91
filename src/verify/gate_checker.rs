//! Checks the gate-level stages of a derivation. Each step and each cell is proved over its cut: by
//! truth tables if the cut is small, and otherwise by SAT.

use itertools::Itertools;
use rayon::prelude::*;
use smallvec::SmallVec;

use super::budget::ProofBudget;
use super::derivation::{CellCover, CellInstance, GatePass, GateStep};
use super::error::{CheckError, ensure_running, ensure_valid};
use crate::aig::truth_table::{compose_tables, get_variable_word, word_count};
use crate::aig::{Aig, ConeTraversal, EditableAig, Lit, Node, NodeMarks};
use crate::base::JobControl;
use crate::ir::{BitLevelCircuit, BlockType, Circuit};
use crate::solver::{CecResult, SatResult, SatSolver, check_equivalence};
use crate::technology::Cell;

/// The most leaves of a cut that is proved by truth tables, each of which takes 2^n bits.
const MAX_LEAVES: usize = 16;
/// The conflict limit of the direct SAT attempt on a miter, before the costlier SAT sweeping.
const DIRECT_SAT_CONFLICTS: u32 = 5000;
/// The node count at which the pending miters are proved in parallel. It bounds their memory.
const BATCH_NODE_COUNT: usize = 1 << 18;

/// Proves that each step of `pass` preserves the function of `aig`, and returns the resulting AIG.
pub(super) fn check_gate_pass(
    aig: &Aig,
    pass: &GatePass,
    control: &JobControl,
) -> Result<Aig, CheckError> {
    if let Some(cover) = &pass.base_cover {
        check_cell_instances(aig, cover, control)?;
    }

    let mut editable = pass.build_initial_aig(aig);
    let first_added_index = editable.node_count() - pass.gates.len();
    let is_topological = (first_added_index..)
        .zip(&pass.gates)
        .all(|(index, fanins)| fanins.iter().all(|fanin| fanin.node().index() < index));
    ensure_valid(is_topological, || "a gate reads a later one".into())?;

    let mut evaluator = CutEvaluator::new(editable.node_count());
    let mut pending_miters = Vec::new();
    let mut pending_node_count = 0;
    let mut needs_global_proof = false;
    for (index, step) in pass.steps.iter().enumerate() {
        ensure_running(control)?;
        let format_error = || format_step_error(pass, index);
        ensure_valid(is_valid_step(step, &editable), format_error)?;

        if step.leaves.len() > MAX_LEAVES {
            let miter = evaluator
                .extract_miter(&editable, step)
                .ok_or_else(|| CheckError::Invalid(format_error()))?;
            pending_node_count += miter.node_count();
            pending_miters.push((index, miter));
        } else {
            let is_proved = evaluator.check_over_cut(&editable, &step.leaves, |evaluator| {
                step.iter_replacements().all(|(node, replacement)| {
                    evaluator.are_equal(&editable, [node.to_lit(), replacement])
                })
            });
            if !is_proved {
                // Only a step without a cut may defer to the global proof of the whole pass.
                ensure_valid(step.leaves.is_empty(), format_error)?;
                needs_global_proof = true;
            }
        }

        if pending_node_count > BATCH_NODE_COUNT {
            pending_node_count = 0;
            prove_pending_miters(pass, &mut pending_miters, control)?;
        }
        step.apply_replacements(&mut editable);
    }
    prove_pending_miters(pass, &mut pending_miters, control)?;

    let result = editable
        .to_aig()
        .ok_or_else(|| CheckError::Invalid("gate steps make a loop".into()))?;
    if needs_global_proof {
        prove_outputs_equal(aig, &result, control)?;
    }
    Ok(result)
}

fn get_rule_name(pass: &GatePass, step_index: usize) -> &str {
    pass.rules
        .get(pass.steps[step_index].rule as usize)
        .map_or("?", |name| name)
}

fn format_step_error(pass: &GatePass, step_index: usize) -> String {
    format!(
        "gate step {} (`{}`) does not keep its function",
        step_index + 1,
        get_rule_name(pass, step_index)
    )
}

/// Whether every node that `step` refers to exists in `aig` and has not been replaced, the nodes
/// that it replaces are distinct gates, and none of them is also one of its replacements.
fn is_valid_step(step: &GateStep, aig: &EditableAig) -> bool {
    let is_current = |node: Node| {
        node.index() < aig.node_count() && aig.resolve_lit(node.to_lit()) == node.to_lit()
    };
    let is_valid_replacement = |(node, replacement): (Node, Lit)| {
        is_current(node)
            && is_current(replacement.node())
            && node != replacement.node()
            && aig.get_fanins(node).is_some()
    };
    let are_replacements_disjoint = || {
        let replaced_nodes = step
            .iter_replacements()
            .map(|(node, _)| node)
            .sorted()
            .collect_vec();
        replaced_nodes.is_sorted_by(|a, b| a < b)
            && step
                .iter_replacements()
                .all(|(_, replacement)| replaced_nodes.binary_search(&replacement.node()).is_err())
    };
    step.leaves.iter().all(|leaf| is_current(*leaf))
        && step.iter_replacements().all(is_valid_replacement)
        && (step.extra_replacements.is_empty() || are_replacements_disjoint())
}

/// Drains `miters` and proves them in parallel. Each comes with the index of its step in `pass`,
/// and the error names the first step that is not proved.
fn prove_pending_miters(
    pass: &GatePass,
    miters: &mut Vec<(usize, Aig)>,
    control: &JobControl,
) -> Result<(), CheckError> {
    let first_failure = miters
        .par_drain(..)
        .map(|(index, miter)| (index, prove_miter(&miter, control)))
        .find_first(|(_, result)| *result != CecResult::Unsat);
    match first_failure {
        None => Ok(()),
        Some((index, CecResult::Unknown)) => {
            Err(CheckError::Undecided(get_rule_name(pass, index).into()))
        }
        Some((index, _)) => Err(CheckError::Invalid(format_step_error(pass, index))),
    }
}

/// Compares the outputs of `miter` in consecutive pairs.
fn prove_miter(miter: &Aig, control: &JobControl) -> CecResult {
    if control.should_stop() {
        return CecResult::Unknown;
    }
    let pairs = miter.outputs.iter().copied().tuples().collect_vec();
    let mut solver = SatSolver::from_control(control);
    let is_proved_directly = pairs
        .iter()
        .all(|(a, b)| solver.solve_miter(miter, *a, *b, DIRECT_SAT_CONFLICTS) == SatResult::Unsat);
    if is_proved_directly {
        return CecResult::Unsat;
    }
    check_equivalence(miter, &pairs, ProofBudget::RULE.0, control)
}

/// Proves by SAT sweeping that the AIGs `before` and `after` a pass have equal outputs.
fn prove_outputs_equal(before: &Aig, after: &Aig, control: &JobControl) -> Result<(), CheckError> {
    let mut miter = Aig::with_capacity(before.node_count());
    let inputs = miter.add_inputs(before.inputs().len());
    let outputs_before = miter.instantiate_aig(before, &inputs);
    let outputs_after = miter.instantiate_aig(after, &inputs);
    let pairs = outputs_before.into_iter().zip(outputs_after).collect_vec();

    match check_equivalence(&miter, &pairs, ProofBudget::RULE.0, control) {
        CecResult::Unsat => Ok(()),
        CecResult::Sat(_) => Err(CheckError::Invalid(
            "gate steps with no cut change an output".into(),
        )),
        CecResult::Unknown => Err(CheckError::Undecided("merge-equal".into())),
    }
}

/// Proves that `cover` implements `bit_level`, and returns the mapped circuit with the ports of
/// `source`.
pub(super) fn check_cover(
    bit_level: &BitLevelCircuit,
    cover: &CellCover,
    source: &Circuit,
    control: &JobControl,
) -> Result<Circuit, CheckError> {
    check_cell_instances(&bit_level.aig, cover, control)?;
    cover.build_circuit(bit_level, source, |_, _| ())
}

/// Checks that each instance in `cover` reads only constants, primary inputs and earlier instances,
/// that it computes the literals on its outputs, and that every output of `aig` is computed.
fn check_cell_instances(
    aig: &Aig,
    cover: &CellCover,
    control: &JobControl,
) -> Result<(), CheckError> {
    let editable = EditableAig::from_aig(aig);
    let mut evaluator = CutEvaluator::new(aig.node_count());
    let mut is_available = vec![false; 2 * aig.node_count()];
    is_available[Lit::FALSE.index()] = true;
    is_available[Lit::TRUE.index()] = true;
    for input in aig.inputs() {
        is_available[input.to_lit().index()] = true;
    }

    let are_cells_well_formed = cover
        .cells
        .iter()
        .all(|cell| BlockType::Cell(cell.clone()).is_well_formed());
    ensure_valid(are_cells_well_formed, || "a cell is damaged".into())?;

    for (index, instance) in cover.gates.iter().enumerate() {
        ensure_running(control)?;
        let is_proved = cover.cells.get(instance.cell as usize).is_some_and(|cell| {
            let output_nodes = instance.outputs.iter().flatten().map(|lit| lit.node());
            instance
                .inputs
                .iter()
                .all(|lit| is_available.get(lit.index()) == Some(&true))
                && output_nodes
                    .chain(instance.leaves.iter().copied())
                    .all(|node| node.index() < aig.node_count())
                && instance.leaves.len() <= MAX_LEAVES
                && evaluator.check_over_cut(&editable, &instance.leaves, |evaluator| {
                    evaluator.check_cell_function(&editable, cell, instance)
                })
        });
        ensure_valid(is_proved, || {
            format!("cell {} does not compute what it stands for", index + 1)
        })?;

        for lit in instance.outputs.iter().flatten() {
            is_available[lit.index()] = true;
        }
    }

    let are_outputs_available = aig.outputs.iter().all(|lit| is_available[lit.index()]);
    ensure_valid(are_outputs_available, || {
        "no cell computes one of the outputs".into()
    })
}

/// Evaluates cones over a cut, as truth tables or as the gates of a miter.
struct CutEvaluator {
    /// For each evaluated node, the offset of its truth table in `values`, or its literal in a miter.
    slots: NodeMarks<u32>,
    node_count: usize,
    /// The number of 64-bit words in each truth table.
    word_count: usize,
    values: Vec<u64>,
    traversal: ConeTraversal,
}

impl CutEvaluator {
    fn new(node_count: usize) -> Self {
        Self {
            slots: NodeMarks::default(),
            node_count,
            word_count: 1,
            values: Vec::new(),
            traversal: ConeTraversal::default(),
        }
    }

    /// Discards all truth tables, and assigns one variable to each of `leaves`.
    fn set_leaves(&mut self, leaves: &[Node]) {
        self.slots.clear(self.node_count);
        self.word_count = word_count(leaves.len());
        self.values.clear();

        for (variable, leaf) in leaves.iter().enumerate() {
            self.slots.insert(*leaf, self.values.len() as u32);
            self.values
                .extend((0..self.word_count).map(|word| get_variable_word(variable, word)));
        }
        self.slots.insert(Node::CONSTANT, self.values.len() as u32);
        self.values.extend(std::iter::repeat_n(0, self.word_count));
    }

    /// Computes the truth table of `root` over the current leaves, and returns its offset in
    /// `values`. Returns `None` if the cone has a cycle or reaches a primary input that is not a leaf.
    fn evaluate_cone(&mut self, aig: &EditableAig, root: Node) -> Option<usize> {
        let offset = self.traversal.evaluate_cone(
            root,
            &mut self.slots,
            |node| aig.get_fanins(node),
            |_, fanins| {
                let [(a, a_offset), (b, b_offset)] = fanins?;
                let offset = self.values.len();
                self.values.resize(offset + self.word_count, 0);
                let (earlier_tables, table) = self.values.split_at_mut(offset);
                let a_table = &earlier_tables[a_offset as usize..];
                let b_table = &earlier_tables[b_offset as usize..];
                for ((word, a_word), b_word) in table.iter_mut().zip(a_table).zip(b_table) {
                    *word = (a_word ^ a.inversion_mask()) & (b_word ^ b.inversion_mask());
                }
                Some(offset as u32)
            },
        )?;
        Some(offset as usize)
    }

    /// Copies the logic of `step` above its leaves into a new AIG. Each replaced node and its
    /// replacement are two consecutive outputs. Returns `None` if the leaves are not a cut.
    fn extract_miter(&mut self, aig: &EditableAig, step: &GateStep) -> Option<Aig> {
        let mut miter = Aig::new();
        self.slots.clear(self.node_count);
        for leaf in &step.leaves {
            self.slots.insert(*leaf, miter.add_input().0);
        }
        self.slots.insert(Node::CONSTANT, Lit::FALSE.0);

        let roots = step
            .iter_replacements()
            .flat_map(|(node, replacement)| [node.to_lit(), replacement]);
        for root in roots {
            let root_slot = self.traversal.evaluate_cone(
                root.node(),
                &mut self.slots,
                |node| aig.get_fanins(node),
                |_, fanins| {
                    let [a, b] = fanins?.map(|(fanin, slot)| Lit(slot) ^ fanin.is_inverted());
                    Some(miter.create_and(a, b).0)
                },
            )?;
            miter.outputs.push(Lit(root_slot) ^ root.is_inverted());
        }
        Some(miter)
    }

    /// Whether `check_claim` succeeds with all `leaves` as free variables. If it does not, it is
    /// retried without the leaves that are functions of the others, which excludes the combinations
    /// of leaf values that cannot occur.
    fn check_over_cut(
        &mut self,
        aig: &EditableAig,
        leaves: &[Node],
        check_claim: impl Fn(&mut Self) -> bool,
    ) -> bool {
        self.set_leaves(leaves);
        if check_claim(self) {
            return true;
        }

        let mut independent_leaves = leaves.to_vec();
        for position in (0..independent_leaves.len()).rev() {
            let leaf = independent_leaves.remove(position);
            self.set_leaves(&independent_leaves);
            if self.evaluate_cone(aig, leaf).is_none() {
                independent_leaves.insert(position, leaf);
            }
        }
        self.set_leaves(&independent_leaves);
        check_claim(self)
    }

    /// Whether `a` and `b` are the same function of the current leaves.
    fn are_equal(&mut self, aig: &EditableAig, [a, b]: [Lit; 2]) -> bool {
        let Some(a_offset) = self.evaluate_cone(aig, a.node()) else {
            return false;
        };
        let Some(b_offset) = self.evaluate_cone(aig, b.node()) else {
            return false;
        };
        (0..self.word_count).all(|word| {
            self.values[a_offset + word] ^ a.inversion_mask()
                == self.values[b_offset + word] ^ b.inversion_mask()
        })
    }

    /// Whether each used output of `instance` is the function that `cell` computes from the
    /// instance's inputs, for all values of the current leaves.
    fn check_cell_function(
        &mut self,
        aig: &EditableAig,
        cell: &Cell,
        instance: &CellInstance,
    ) -> bool {
        if instance.inputs.len() != cell.inputs.len()
            || instance.outputs.len() != cell.outputs.len()
        {
            return false;
        }

        let mut input_tables: SmallVec<[(usize, u64); 6]> = SmallVec::new();
        for lit in &instance.inputs {
            let Some(offset) = self.evaluate_cone(aig, lit.node()) else {
                return false;
            };
            input_tables.push((offset, lit.inversion_mask()));
        }

        for (output, pin) in instance.outputs.iter().zip(&cell.outputs) {
            let Some(lit) = output else {
                continue;
            };
            let Some(output_offset) = self.evaluate_cone(aig, lit.node()) else {
                return false;
            };
            for word in 0..self.word_count {
                let input_words: SmallVec<[u64; 6]> = input_tables
                    .iter()
                    .map(|(offset, mask)| self.values[offset + word] ^ mask)
                    .collect();
                let output_word = self.values[output_offset + word] ^ lit.inversion_mask();
                if output_word != compose_tables(pin.table, &input_words) {
                    return false;
                }
            }
        }
        true
    }
}
