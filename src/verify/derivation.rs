//! Derivations: the recorded steps that transform one circuit into another.
//!
//! A derivation contains every rule instance that it uses, so it can be checked without the rule
//! libraries or the search that produced it.

use std::sync::Arc;

use indexmap::{IndexMap, IndexSet};
use serde::{Deserialize, Serialize};
use smallvec::SmallVec;

use super::bit_literal::BitLiteral;
use super::boundary_mapping::BoundaryMapping;
use super::initial_values::{InitialValueRemoval, PowerUpReset};
use super::netlist_stage::NetlistStage;
use super::recognition::RecognitionStage;
use super::transistor_stage::TransistorStage;
use crate::aig::{Lit, Node};
use crate::base::{LATEST_FORMAT_VERSION, Name};
use crate::expression::Value;
use crate::ir::{Bit, BlockId, BlockType, Circuit};
use crate::technology::Cell;

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Derivation {
    #[serde(
        deserialize_with = "crate::base::deserialize_exact_version::<LATEST_FORMAT_VERSION, _>"
    )]
    pub version: u32,
    /// Whether the derivation was migrated from a version 1 file, whose proofs took registers with no initial value to
    /// start at 0.
    #[serde(skip)]
    pub is_from_version_1: bool,
    /// The refinements that the designer applied manually to reach `start`. They are part of the
    /// plan, and no proof depends on them.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    #[serde(rename = "by_hand")]
    pub manual_steps: Vec<RuleInstance>,
    pub start: Circuit,
    /// Any number of `Recognize`, `Specification`, `Inline`, `Choose` and `Rewrite` stages, optionally
    /// followed by one `Refine`, perhaps `PowerUpReset` and `Bind`, any number of `Gates`, and one `Cover`.
    ///
    /// Don't-touch blocks are mapped to cells after that, by a `Rewrite` and an `Inline`. In a
    /// derivation to transistors, `Latches` precedes the `Refine`, and `Transistors` is last. With a library file,
    /// `Netlist` is last.
    pub stages: Vec<Stage>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub enum Stage {
    /// Replaces the listed blocks with their definitions.
    #[serde(rename = "Open")]
    Inline(Vec<BlockId>),
    /// Drives each don't-care bit by the listed bit. See [`Circuit::replace_dont_cares`].
    Choose(Vec<Bit>),
    /// Applies word-level rules.
    Rewrite(RewriteStage),
    /// Bit-blasts the circuit to an AIG.
    Refine(Refinement),
    /// Restructures the AIG.
    Gates(GatePass),
    /// Maps the AIG to cells.
    Cover(CellCover),
    /// Replaces the circuit with one whose latches and flip-flops implement its registers.
    Latches(Box<Circuit>),
    /// Replaces cells and registers with transistors.
    Transistors(Box<TransistorStage>),
    /// Replaces gates with the blocks that they implement.
    Recognize(RecognitionStage),
    /// Replaces the whole circuit with an equivalent specification.
    #[serde(rename = "Meet")]
    Specification(Box<Circuit>),
    /// Removes the initial values of a word-level circuit.
    RemoveInitialValues(InitialValueRemoval),
    /// Replaces the initial values of a bit-level circuit by a reset.
    PowerUpReset(PowerUpReset),
    /// Maps the registers and three-state drivers of a bit-level circuit to cells.
    Bind(BoundaryMapping),
    /// Adds tie cells and port buffers to a mapped circuit.
    Netlist(NetlistStage),
}

/// Rewrite steps that are applied simultaneously to one word-level circuit.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(rename = "Rewrite")]
pub struct RewriteStage {
    pub instances: Vec<RuleInstance>,
    pub steps: Vec<RewriteStep>,
    /// The area saving that the search estimated for each step. No proof depends on it, so it is
    /// not serialized.
    #[serde(skip)]
    pub gains: Vec<f64>,
}

/// The direction in which a rule is applied.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename = "Way")]
pub enum RuleDirection {
    /// From the left side to the right.
    Forward,
    Backward,
}

impl RuleDirection {
    pub fn to_opposite(self) -> Self {
        if self == Self::Forward {
            Self::Backward
        } else {
            Self::Forward
        }
    }
}

/// A rule with bound parameters and a direction, elaborated to two circuits.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename = "Instance")]
pub struct RuleInstance {
    pub rule: Name,
    #[serde(rename = "way")]
    pub direction: RuleDirection,
    pub parameters: Vec<(Name, Value)>,
    pub from: Circuit,
    pub to: Circuit,
    /// Whether `from` is not claimed to refine `to` in turn. Such an instance is never applied backward.
    /// [`DerivationBuilder`](super::DerivationBuilder) sets the mark.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub only_refines: bool,
}

/// One application of a rule instance. Its `to` side is instantiated on `inputs`, and drives the
/// fanouts of `outputs`.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename = "Step")]
pub struct RewriteStep {
    /// An index into [`RewriteStage::instances`].
    pub instance: usize,
    /// The blocks between `inputs` and `outputs`, in ascending order. Those that have other fanouts
    /// remain in the circuit.
    pub blocks: Vec<BlockId>,
    pub inputs: Vec<BitLiteral>,
    pub outputs: Vec<BitLiteral>,
}

/// The implementation that each block is bit-blasted with. Blocks that are implemented identically
/// share one entry.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Refinement {
    /// Each implementation refers only to earlier ones.
    pub implementations: Vec<Implementation>,
    /// For each block of the circuit, an index into `implementations`, or `None` if the block is
    /// bit-blasted from its built-in semantics.
    pub parts: Vec<Option<usize>>,
}

/// A circuit that implements a block type.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Implementation {
    #[serde(rename = "kind")]
    pub block_type: BlockType,
    /// The name of the grammar rule, or the name of the block type if `body` is its definition.
    pub rule: Name,
    pub body: Circuit,
    /// As in [`Refinement::parts`], for the blocks of `body`.
    pub parts: Vec<Option<usize>>,
}

/// A sequence of node replacements in an AIG. Steps are compact, since there may be millions.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct GatePass {
    /// If present, the steps apply to the gates of these cells instead of those of the AIG. See
    /// [`CellCover::expand_cells`].
    #[serde(default, skip_serializing_if = "Option::is_none")]
    #[serde(rename = "over")]
    pub base_cover: Option<CellCover>,
    /// The gates whose two fanins are swapped. That affects only the node numbering after the pass.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub swapped: Vec<Node>,
    /// The fanins of the AND gates that the pass adds. They are numbered after the existing nodes.
    pub gates: Vec<[Lit; 2]>,
    pub rules: Vec<Name>,
    pub steps: Vec<GateStep>,
}

/// The claim that `node` and `replacement` are the same function of `leaves` or, if `leaves` is
/// empty, of the primary inputs.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct GateStep {
    /// An index into [`GatePass::rules`].
    pub rule: u32,
    pub node: Node,
    #[serde(rename = "successor")]
    pub replacement: Lit,
    pub leaves: SmallVec<[Node; 6]>,
    /// Further nodes with their replacements, for a step that rewrites a multi-output region.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    #[serde(rename = "also")]
    pub extra_replacements: Vec<(Node, Lit)>,
}

/// A technology mapping: cell instances that together compute every output of an AIG.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(rename = "Cover")]
pub struct CellCover {
    pub cells: Vec<Arc<Cell>>,
    /// The instances, in topological order.
    pub gates: Vec<CellInstance>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename = "CoverGate")]
pub struct CellInstance {
    /// An index into [`CellCover::cells`].
    pub cell: u32,
    /// A cut that separates `outputs` from the primary inputs.
    pub leaves: SmallVec<[Node; 4]>,
    pub inputs: SmallVec<[Lit; 4]>,
    /// The literal that each output pin computes, or `None` if the pin is unused.
    pub outputs: SmallVec<[Option<Lit>; 2]>,
}

impl Derivation {
    pub fn new(start: Circuit, stages: Vec<Stage>) -> Self {
        Self {
            version: LATEST_FORMAT_VERSION,
            is_from_version_1: false,
            manual_steps: Vec::new(),
            start,
            stages,
        }
    }

    /// Counts the word-level steps of each rule, in order of first use.
    pub fn count_rewrites_by_rule(&self) -> IndexMap<&Name, usize> {
        let mut counts = IndexMap::new();
        for stage in &self.stages {
            let Stage::Rewrite(rewrite) = stage else {
                continue;
            };
            for step in &rewrite.steps {
                let rule = &rewrite.instances[step.instance].rule;
                *counts.entry(rule).or_default() += 1;
            }
        }
        counts
    }

    /// Sums the estimated area savings of the word-level steps of each rule. A negative estimate
    /// counts as 0.
    pub fn sum_area_saved_by_rule(&self) -> IndexMap<&Name, f64> {
        let mut savings = IndexMap::new();
        for stage in &self.stages {
            let Stage::Rewrite(rewrite) = stage else {
                continue;
            };
            for (step, gain) in rewrite.steps.iter().zip(&rewrite.gains) {
                let rule = &rewrite.instances[step.instance].rule;
                *savings.entry(rule).or_default() += gain.max(0.0);
            }
        }
        savings
    }

    /// Lists the grammar rules that refined blocks, outermost first. Definitions are omitted.
    pub fn list_refinement_rules(&self) -> IndexSet<&Name> {
        let mut rules = IndexSet::new();
        for stage in &self.stages {
            let Stage::Refine(refinement) = stage else {
                continue;
            };
            for implementation in refinement.implementations.iter().rev() {
                if implementation.rule != implementation.block_type.get_type_name() {
                    rules.insert(&implementation.rule);
                }
            }
        }

        if let Some(transistors) = self.get_transistor_stage() {
            for network in &transistors.networks {
                rules.extend(network.recipe.list_rules());
            }
        }
        rules
    }

    /// Returns the last stage, if the derivation ends in transistors.
    pub fn get_transistor_stage(&self) -> Option<&TransistorStage> {
        if let Stage::Transistors(transistors) = self.stages.last()? {
            Some(transistors)
        } else {
            None
        }
    }

    pub fn step_count(&self) -> usize {
        self.stages.iter().map(Stage::step_count).sum()
    }
}

impl RewriteStage {
    pub fn from_step(instance: RuleInstance, step: RewriteStep) -> Self {
        Self {
            instances: vec![instance],
            steps: vec![step],
            gains: Vec::new(),
        }
    }

    /// Appends `step` as an application of `instance`. Equal instances are stored once.
    pub fn push_step(&mut self, instance: &RuleInstance, mut step: RewriteStep) {
        if let Some(index) = self.instances.iter().position(|stored| stored == instance) {
            step.instance = index;
        } else {
            step.instance = self.instances.len();
            self.instances.push(instance.clone());
        }
        self.steps.push(step);
    }
}

impl Stage {
    /// The number of steps in the stage. A refinement has one for each distinct implementation,
    /// however many blocks share it.
    pub fn step_count(&self) -> usize {
        match self {
            Self::Inline(blocks) => blocks.len(),
            Self::Choose(_) => 1,
            Self::Rewrite(rewrite) => rewrite.steps.len(),
            Self::Refine(refinement) => refinement.implementations.len(),
            Self::Gates(pass) => pass.steps.len(),
            Self::Cover(cover) => cover.gates.len(),
            Self::Latches(_) => 1,
            Self::Transistors(transistors) => transistors.uses.len(),
            Self::Recognize(recognition) => recognition.claims.len(),
            Self::Specification(_)
            | Self::RemoveInitialValues(_)
            | Self::PowerUpReset(_)
            | Self::Netlist(_) => 1,
            Self::Bind(mapping) => mapping.uses.iter().flatten().count(),
        }
    }
}
