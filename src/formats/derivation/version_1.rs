//! The syntax of version 1 derivations, as far as it can contain a register with no clock pin.

use std::sync::Arc;

use serde::Deserialize;

use crate::aig::Lit;
use crate::base::Name;
use crate::expression::Value;
use crate::ir::{
    BlackBox, BlockId, Gate, Level, Reset, SerializedCircuit, ShiftKind, Signedness, SopTable,
    WordOperator,
};
use crate::technology::Cell;
use crate::verify::{CellCover, GatePass, RewriteStep, RuleDirection, TransistorStage};

pub(super) type Circuit = SerializedCircuit<BlockType>;

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct Derivation {
    #[serde(
        rename = "version",
        deserialize_with = "crate::base::deserialize_exact_version::<1, _>"
    )]
    _version: u32,
    #[serde(default)]
    pub by_hand: Vec<Instance>,
    pub start: Circuit,
    pub stages: Vec<Stage>,
}

#[derive(Deserialize)]
pub(super) enum Stage {
    Open(Vec<BlockId>),
    Rewrite(Rewrite),
    Refine(Refinement),
    Gates(GatePass),
    Cover(CellCover),
    Latches(Circuit),
    Transistors(Box<TransistorStage>),
    Recognize(Recognition),
    Meet(Circuit),
}

#[derive(Deserialize)]
pub(super) struct Rewrite {
    pub instances: Vec<Instance>,
    pub steps: Vec<RewriteStep>,
}

#[derive(Deserialize)]
pub(super) struct Instance {
    pub rule: Name,
    pub way: RuleDirection,
    pub parameters: Vec<(Name, Value)>,
    pub from: Circuit,
    pub to: Circuit,
}

#[derive(Deserialize)]
pub(super) struct Refinement {
    pub implementations: Vec<Implementation>,
    pub parts: Vec<Option<usize>>,
}

#[derive(Deserialize)]
pub(super) struct Implementation {
    pub kind: BlockType,
    pub rule: Name,
    pub body: Circuit,
    pub parts: Vec<Option<usize>>,
}

#[derive(Deserialize)]
pub(super) struct Recognition {
    pub gates: Vec<[Lit; 2]>,
    pub claims: Vec<Claim>,
}

#[derive(Deserialize)]
pub(super) struct Claim {
    pub kind: BlockType,
    pub inputs: Vec<Lit>,
    pub outputs: Vec<Option<Lit>>,
    #[serde(default)]
    pub registers: Vec<usize>,
}

#[derive(Deserialize)]
pub(super) enum BlockType {
    Gate {
        gate: Gate,
        inputs: usize,
        width: usize,
    },
    Word {
        operator: WordOperator,
        width: usize,
    },
    Multiply {
        a: usize,
        b: usize,
        width: usize,
        signedness: Signedness,
    },
    Shift {
        shift: ShiftKind,
        width: usize,
        amount: usize,
    },
    BitSum {
        heights: Arc<[usize]>,
    },
    Table(Arc<SopTable>),
    Register(Register),
    Cell(Arc<Cell>),
    Composite(Box<Composite>),
    BlackBox(Arc<BlackBox>),
}

#[derive(Deserialize)]
pub(super) struct Composite {
    pub body: Circuit,
    pub parameters: Vec<(Name, Value)>,
}

#[derive(Deserialize)]
pub(super) struct Register {
    pub initial: Vec<Option<bool>>,
    pub clocking: Clocking,
    pub enable: Option<Level>,
    pub reset: Option<Reset>,
}

#[derive(Clone, Copy, Deserialize)]
pub(super) enum Clocking {
    /// The rising edge of one clock for the whole circuit. The register has no clock pin.
    Implicit,
    Edge(Level),
    Latch(Level),
}
