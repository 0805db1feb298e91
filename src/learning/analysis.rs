//! Hall's Precedent Analysis: matches two equivalent circuits, explains their differences with the known rules, and turns
//! the unexplained residues into new rules.

use compact_str::format_compact;
use itertools::Itertools;

use super::correspondence::JointCircuit;
use super::explain::{ExplanationStep, ResidueExplainer};
use super::generalize::Generalizer;
use super::isolate::{MergePolicy, Residue, ResidueIsolation};
use super::isomorphism::are_pairs_isomorphic;
use super::learned_rule::{LearnedRule, make_type_name};
use crate::base::Name;
use crate::elaboration::{
    AssignTarget, BodyStatement, DecompileError, Definition, WireExpr, decompile_nested,
};
use crate::flow::SynthesisError;
use crate::ir::{BlockId, Circuit, SopTable};
use crate::rules::{Grammar, GrammarError, RuleOrigin, RuleValidity};
use crate::verify::{Counterexample, InducedRole, PortError, PortPairing, ResetInput};

/// Two circuits that are claimed to be equivalent.
#[derive(Clone, Debug)]
pub struct Precedent {
    /// The base name of the rules that are learned from this precedent.
    pub name: Name,
    pub before: Circuit,
    pub after: Circuit,
    pub pairing: PortPairing,
    /// The names of the source files of `before` and `after`.
    pub sources: [String; 2],
    /// The input of `before` through which both are reset before use. Only the comparison of the whole circuits relies
    /// on it, and no learned rule does.
    pub reset: Option<ResetInput>,
}

/// The correspondence between the two circuits of a precedent. Side 0 is `before`, and side 1 is `after`.
#[derive(Clone, Debug)]
pub struct PrecedentAnalysis {
    /// The circuits as they were compared: with aligned ports, inlined modules and merged duplicate blocks.
    pub sides: [Circuit; 2],
    /// Pairs of corresponding blocks, one of each side.
    pub matched_blocks: Vec<[BlockId; 2]>,
    pub differences: Vec<DifferingRegion>,
    pub learned_rules: Vec<LearnedRule>,
    /// The number of differing regions whose equivalence was neither proved nor refuted.
    pub undecided_count: usize,
}

/// A region in which the two circuits differ structurally.
#[derive(Clone, Debug)]
pub struct DifferingRegion {
    pub blocks: [Vec<BlockId>; 2],
    /// The applications of known rules that explain some or all of the difference.
    pub steps: Vec<ExplanationStep>,
    /// The rules learned from the unexplained remainder, as indices into [`PrecedentAnalysis::learned_rules`].
    pub rule_indices: Vec<usize>,
}

#[derive(Clone, Debug, PartialEq, thiserror::Error)]
pub enum LearnError {
    #[error(transparent)]
    Ports(#[from] PortError),
    #[error("the two circuits are not equivalent: {0}")]
    NotEquivalent(Box<Counterexample>),
    #[error(transparent)]
    Grammar(#[from] GrammarError),
    #[error(transparent)]
    Synthesis(#[from] SynthesisError),
    #[error("the name `{0}` is taken")]
    DuplicateName(Name),
    #[error("a rule needs a name, without a `/` in it")]
    InvalidName,
    #[error(
        "a precedent with transistors must show one network: only transistors and Not on one side, and on the other \
         a function of at most 6 bits, or one Latch or FlipFlop with its pins in order"
    )]
    NotANetwork,
    #[error("the lesson cannot be kept: {0}")]
    Describe(#[from] DecompileError),
}

/// Inlines the local modules of `circuit`. Keeps the block types in the catalog of `grammar`, because rules can name them.
pub(super) fn inline_modules(circuit: &Circuit, grammar: &Grammar) -> Circuit {
    circuit
        .inline_recursively(|block_type| !grammar.catalog().has_block_type(block_type))
        .into_owned()
}

impl PrecedentAnalysis {
    /// Isolates the differing regions of `joint`, explains them with `explainer`, and learns a rule from each residue that
    /// remains. The rules are named after `base_name`.
    pub(super) fn from_joint_circuit(
        joint: &JointCircuit,
        merge_policy: MergePolicy,
        base_name: &str,
        origin: &RuleOrigin,
        explainer: &ResidueExplainer,
    ) -> Result<Self, LearnError> {
        let ResidueExplainer {
            grammar, control, ..
        } = explainer;
        let isolation =
            ResidueIsolation::from_joint_circuit(joint, grammar.prover(), merge_policy, control);
        let (before, before_block_map) = joint.extract_side(0);
        let (after, after_block_map) = joint.extract_side(1);
        let block_maps = [before_block_map, after_block_map];

        // A block of the joint circuit that belongs to both sides matches itself.
        let identical_pairs = joint.circuit.iter_blocks().map(|block| [block.id; 2]);
        let matched_blocks = identical_pairs
            .chain(isolation.matched_blocks)
            .filter_map(|[before_id, after_id]| {
                Some([
                    *block_maps[0].get(&before_id)?,
                    *block_maps[1].get(&after_id)?,
                ])
            })
            .unique()
            .collect();
        let mut analysis = Self {
            sides: [before, after],
            matched_blocks,
            differences: Vec::new(),
            learned_rules: Vec::new(),
            undecided_count: isolation.undecided_count,
        };

        // The index of the first residue of each isomorphism class. It also indexes `analysis.differences`.
        let mut representatives: Vec<usize> = Vec::new();
        let residues = &isolation.residues;
        for (index, residue) in residues.iter().enumerate() {
            control.report_progress(
                "explaining the differences",
                0.5 + 0.3 * index as f32 / residues.len() as f32,
            );
            let blocks = [0, 1].map(|side| {
                residue.region.blocks[side]
                    .iter()
                    .filter_map(|id| block_maps[side].get(id))
                    .copied()
                    .collect()
            });
            let representative = representatives.iter().copied().find(|earlier| {
                are_pairs_isomorphic(
                    residues[*earlier].sides.each_ref(),
                    residue.sides.each_ref(),
                )
            });

            let difference = if let Some(representative) = representative {
                DifferingRegion {
                    blocks,
                    ..analysis.differences[representative].clone()
                }
            } else {
                representatives.push(index);
                let explanation = explainer.explain_residue(residue.clone())?;
                let induced_role = if explanation.steps.is_empty() {
                    residue.region.compute_induced_role(joint)
                } else {
                    None
                };
                let mut rule_indices = Vec::new();
                for unexplained in explanation.unexplained {
                    rule_indices.push(analysis.find_or_add_rule(
                        unexplained,
                        induced_role,
                        base_name,
                        origin,
                        explainer,
                    )?);
                }
                DifferingRegion {
                    blocks,
                    steps: explanation.steps,
                    rule_indices,
                }
            };

            for rule_index in &difference.rule_indices {
                analysis.learned_rules[*rule_index].origin.instances += 1;
            }
            analysis.differences.push(difference);
        }
        Ok(analysis)
    }

    /// Returns the index in `learned_rules` of a rule that covers `residue`. Adds a generalized rule if there is none.
    fn find_or_add_rule(
        &mut self,
        residue: Residue,
        induced_role: Option<InducedRole>,
        base_name: &str,
        origin: &RuleOrigin,
        explainer: &ResidueExplainer,
    ) -> Result<usize, LearnError> {
        let ResidueExplainer {
            grammar, control, ..
        } = explainer;
        let Residue {
            sides: concrete_sides,
            validity,
            proof,
            condition,
            ..
        } = residue;
        let is_isomorphic = |rule: &LearnedRule| {
            are_pairs_isomorphic(rule.concrete_sides.each_ref(), concrete_sides.each_ref())
        };
        if let Some(index) = self.learned_rules.iter().position(is_isomorphic) {
            return Ok(index);
        }

        let before = decompile_nested(&concrete_sides[0], grammar.catalog())?;
        let after = decompile_nested(&concrete_sides[1], grammar.catalog())?;
        let required_definitions = before
            .blocks
            .into_iter()
            .chain(after.blocks)
            .unique_by(|definition| definition.name.clone())
            .collect_vec();

        let mut generalized_sides = [before.top, after.top];
        let mut operators = Vec::new();
        if validity == RuleValidity::Behavior && required_definitions.is_empty() {
            let generalizer = Generalizer {
                catalog: grammar.catalog(),
                prover: grammar.prover(),
                control,
            };
            generalized_sides = generalizer.generalize_widths(generalized_sides);
            operators = generalizer.generalize_operators(&generalized_sides);
        }

        // An earlier residue may have been an instance of the same rule at another width.
        let has_same_bodies = |rule: &LearnedRule| {
            (0..2).all(|side| rule.generalized_sides[side].body == generalized_sides[side].body)
        };
        if !generalized_sides[0].parameters.is_empty()
            && let Some(index) = self.learned_rules.iter().position(has_same_bodies)
        {
            return Ok(index);
        }

        let name = find_unused_name(base_name, grammar, &self.learned_rules);
        let condition = match condition {
            Some(table) => vec![build_condition_statement(&table, &generalized_sides[0])],
            None => Vec::new(),
        };
        let origin = RuleOrigin {
            instances: 0,
            ..origin.clone()
        };
        self.learned_rules.push(LearnedRule {
            name,
            concrete_sides,
            generalized_sides,
            condition,
            operators,
            validity,
            proof,
            induced_role,
            origin,
            required_definitions,
        });
        Ok(self.learned_rules.len() - 1)
    }
}

/// Builds the condition of a role rule, `holds = ...`, from a `table` over the inputs of `side`.
fn build_condition_statement(table: &SopTable, side: &Definition) -> BodyStatement {
    let inputs = side
        .inputs
        .iter()
        .map(|port| WireExpr::Net(port.name.clone()))
        .collect_vec();
    BodyStatement::Assign(
        vec![AssignTarget::Net("holds".into(), None)],
        table.to_gate_expression(&inputs),
    )
}

/// Returns the first of `base_name`, `base_name-2`, `base_name-3` and so on that conflicts with nothing in `grammar` or
/// `learned_rules`, either as a rule name or as the derived block type name.
pub(super) fn find_unused_name(
    base_name: &str,
    grammar: &Grammar,
    learned_rules: &[LearnedRule],
) -> Name {
    let is_used = |name: &Name| {
        let type_name = make_type_name(name);
        grammar.iter_rules().any(|(_, rule)| rule.name == *name)
            || grammar.catalog().get_definition(&type_name).is_some()
            || learned_rules
                .iter()
                .any(|rule| make_type_name(&rule.name) == type_name)
    };
    let numbered = (2..).map(|number| format_compact!("{base_name}-{number}"));
    std::iter::once(Name::new(base_name))
        .chain(numbered)
        .find(|name| !is_used(name))
        .expect("the sequence of candidate names is infinite")
}
