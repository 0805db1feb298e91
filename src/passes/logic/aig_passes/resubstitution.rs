//! Window-based resubstitution (Mishchenko and Brayton, "Scalable logic synthesis using a simple
//! circuit structure", 2006). Re-expresses each gate over other nodes of its window, with no more
//! new gates than its maximum fanout-free cone (MFFC) contains.

use smallvec::SmallVec;

use super::editor::AigEditor;
use super::params::PassParams;
use super::window::ReconvergenceWindow;
use crate::aig::{Aig, Lit, Node, SimulationVector};
use crate::passes::logic::resynthesis::{Formula, FormulaEvaluator, ResynthesisEngine};
use crate::verify::GatePass;

/// Runs one pass with windows of `6 + log2(WORDS)` leaves. Each step adds at most `max_new_gates`.
pub(super) fn resubstitute_aig<const WORDS: usize>(
    aig: &Aig,
    max_new_gates: i32,
    params: &PassParams,
) -> GatePass {
    let mut editor = AigEditor::new(aig);
    let mut window = ReconvergenceWindow::<WORDS>::new();
    let mut resynthesis = ResynthesisEngine::default();
    for (root, _) in aig.iter_gates() {
        if !editor.rehash_gate(root) {
            continue;
        }
        window.compute_reconvergence_cut(&editor, root);

        let leaves = window.leaves.clone();
        let best_formula = editor.with_dereferenced_mffc(root, &leaves, |editor, mffc_size| {
            let root_table = window.collect_divisors(editor, root);
            let max_level = if params.preserve_depth {
                editor.get_level(root.to_lit())
            } else {
                u32::MAX
            };
            window
                .divisors
                .retain(|divisor| editor.get_level(divisor.to_lit()) <= max_level);

            // A formula of n literals has n - 1 gates.
            let literal_limit =
                1 + (mffc_size as i32 - params.min_gain).min(max_new_gates) as usize;
            let mut evaluator = ShortestFormulaEvaluator {
                editor,
                divisors: &window.divisors,
                root,
                max_level,
                literal_limit,
                best_formula: None,
            };
            let divisor_tables: SmallVec<[&SimulationVector<WORDS>; 128]> = window
                .divisors
                .iter()
                .map(|divisor| window.get_node_table(*divisor))
                .collect();
            resynthesis.enumerate_formulas(
                &divisor_tables,
                [root_table, !root_table],
                &mut evaluator,
            );
            evaluator.best_formula
        });

        if let Some(formula) = best_formula {
            let replacement = formula.build_gates(
                |lit| resolve_divisor(lit, &window.divisors),
                |a, b| editor.create_and(a, b),
            );
            editor.substitute_node(root, replacement, "resubstitute", &window.leaves);
        }
    }
    editor.into_pass()
}

/// Converts a formula literal, whose node is an index into `divisors`, to an AIG literal.
fn resolve_divisor(lit: Lit, divisors: &[Node]) -> Lit {
    divisors[lit.node().index()].to_lit() ^ lit.is_inverted()
}

/// Keeps the first of the shortest formulas that meet `max_level` and do not hash to `root`.
struct ShortestFormulaEvaluator<'a> {
    editor: &'a AigEditor,
    divisors: &'a [Node],
    root: Node,
    max_level: u32,
    literal_limit: usize,
    best_formula: Option<Formula>,
}

impl FormulaEvaluator for ShortestFormulaEvaluator<'_> {
    fn get_literal_limit(&self) -> usize {
        self.literal_limit
    }

    fn evaluate_formula(&mut self, formula: &Formula) {
        // Gates that do not exist yet get temporary node indices from `editor.node_count()` up.
        let editor = self.editor;
        let get_level = |lit: Lit, new_gate_levels: &[u32]| match lit
            .node()
            .index()
            .checked_sub(editor.node_count())
        {
            Some(offset) => new_gate_levels[offset],
            None => editor.get_level(lit),
        };
        let mut new_gate_levels = SmallVec::<[u32; 8]>::new();
        let mut contains_root = false;
        let create_and = |a: Lit, b: Lit| {
            if let Some(existing) = editor.find_and(a, b) {
                contains_root |= existing.node() == self.root;
                return existing;
            }
            let level = 1 + get_level(a, &new_gate_levels).max(get_level(b, &new_gate_levels));
            new_gate_levels.push(level);
            Node((editor.node_count() + new_gate_levels.len() - 1) as u32).to_lit()
        };
        let output = formula.build_gates(|lit| resolve_divisor(lit, self.divisors), create_and);

        if !contains_root
            && formula.literal_count() <= self.literal_limit
            && get_level(output, &new_gate_levels) <= self.max_level
        {
            self.literal_limit = formula.literal_count() - 1;
            self.best_formula = Some(formula.clone());
        }
    }
}
